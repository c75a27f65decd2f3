"""Pictures of what a model does with data."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._core import Array
from .._estimators.pipelines import unwrap
from .._fit.model import Model
from ._style import COLOURS, axes, class_style, legend

_GRID = 400  # points along each side


def _plane_metrics(model: Model, n_axes: int) -> list[Array]:
    """Return each prototype's Ω for offsets within the plane of the leading axes."""
    if not model.metric.is_local:
        return [np.eye(n_axes)] * len(model.prototypes)
    back = np.linalg.pinv(model.view[:n_axes])
    return [np.linalg.qr(model.omega[k] @ back).R for k in model.metric.matrix_of]


def _regions(ax: Axes, model: Model, V: Array, n_axes: int) -> None:
    """Shade each point of the plane by its nearest prototype, as if it matched that prototype in all further axes."""
    extent = (*ax.get_xlim(), *ax.get_ylim())
    across = np.linspace(*ax.get_xlim(), _GRID)
    up = np.linspace(*ax.get_ylim(), _GRID)
    grid = np.stack(np.meshgrid(across, up), axis=-1)[..., :n_axes]

    nearest = np.zeros((_GRID, _GRID), int)
    best = np.full((_GRID, _GRID), np.inf)
    for c, v, omega in zip(model.metric.labels, V, _plane_metrics(model, n_axes), strict=True):
        d = (((grid - v[:n_axes]) @ omega.T) ** 2).sum(axis=-1)
        nearest[d < best] = c
        best = np.minimum(d, best)

    colours = to_rgba_array([class_style(c)["color"] for c in range(len(model.classes))], alpha=0.15)
    ax.imshow(colours[nearest], extent=extent, origin="lower", aspect="auto", zorder=0)


def discriminant(estimator: BaseEstimator, X: ArrayLike, y: ArrayLike | None = None, ax: Axes | None = None) -> Axes:
    """Draw the rows, the prototypes (stars) and the decision regions on the two leading axes of Λ.

    The regions ignore all further axes, so with many classes they are only a guide. The rows that
    the full model gets wrong are ringed. Without `y`, rows are coloured by their prediction. If Λ has
    rank one, the rows are spread vertically at random. If they are the training rows, which look
    better separated than new ones would, the picture says so.
    """
    found = unwrap(estimator)
    model = found.model
    predicted = found.estimator.predict(found.prepared(X))
    y = predicted if y is None else np.asarray(y)
    if y.shape != predicted.shape or not np.isin(y, model.classes).all():
        raise ValueError(
            f"y must hold one of the labels {model.classes.tolist()} for each of the {len(predicted)} rows."
        )

    numbers = found.numbers(X)
    ax = axes(ax, 4.6)
    draw_plane(ax, model, model.transform(numbers)[:, :2], y, predicted, found.was_trained_on(numbers))
    return ax


def draw_plane(ax: Axes, model: Model, Z: Array, y: Array, predicted: Array, is_training: bool) -> None:
    """Draw the discriminant plot, for rows that are projected already."""
    V = model.transform(model.prototypes)[:, :2]
    is_flat = Z.shape[1] == 1 or np.ptp(Z[:, 1]) <= 1e-9 * np.ptp(Z[:, 0])
    if is_flat:
        Z = np.c_[Z[:, 0], np.random.default_rng(0).uniform(-1, 1, len(Z))]
        V = np.c_[V[:, 0], np.zeros(len(V))]

    size = np.clip(6000 / len(Z), 3, 18)
    labels = model.classes.tolist()
    handles = []
    for c, label in enumerate(model.classes):
        style = class_style(c)
        rows = Z[y == label]
        handles.append(ax.scatter(rows[:, 0], rows[:, 1], s=size, alpha=0.75, linewidths=0, **style))
        stars = V[model.metric.labels == c]
        ax.scatter(stars[:, 0], stars[:, 1], s=260, marker="*", color=style["color"], edgecolors="black", zorder=3)
    wrong = Z[y != predicted]
    if len(wrong):
        rings = ax.scatter(wrong[:, 0], wrong[:, 1], s=4 * size, facecolors="none", edgecolors="black", linewidths=0.7)
        handles.append(rings)
        labels.append("misclassified")

    _regions(ax, model, V, n_axes=1 if is_flat else 2)
    ax.set_xlabel("first axis of Λ (training rows)" if is_training else "first axis of Λ")
    ax.set_ylabel("no second axis: random spread" if is_flat else "second axis of Λ")
    legend(ax, handles, labels)


def learning_curve(estimator: BaseEstimator, ax: Axes | None = None) -> Axes:
    """Draw the objective against the iterations or epochs of the fit."""
    history = unwrap(estimator).estimator.cost_history_
    ax = axes(ax)
    ax.plot(history, color=COLOURS[0])
    ax.set(xlabel="iteration", ylabel="objective")
    return ax

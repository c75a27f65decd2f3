"""Pictures of what a model does with data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from .._core import Array
from .._estimators.pipelines import unwrap
from .._validation.result import Validation
from ._style import COLOURS, axes, class_style, legend


def _regions(ax: Axes, model: Any, V: Array, n_axes: int) -> None:
    """Shade each point of the plane by its nearest prototype, as if it matched that prototype in all further axes."""
    _, _, labels, matrix_of = model._geometry()
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    grid = np.stack(np.meshgrid(np.linspace(left, right, 400), np.linspace(bottom, top, 400)), axis=-1)[..., :n_axes]
    nearest, best = np.zeros((400, 400), int), np.full((400, 400), np.inf)
    back = np.linalg.pinv(model._view()[:n_axes]) if model._omega.ndim == 3 else None
    for j, v in enumerate(V):
        metric: Any = np.eye(n_axes) if back is None else np.linalg.qr(model._omega[matrix_of[j]] @ back, mode="r")
        d = (((grid - v[:n_axes]) @ metric.T) ** 2).sum(axis=-1)
        nearest[d < best], best = labels[j], np.minimum(d, best)
    colours = to_rgba_array([class_style(c)["color"] for c in range(len(model.classes_))], alpha=0.15)
    ax.imshow(colours[nearest], extent=(left, right, bottom, top), origin="lower", aspect="auto", zorder=0)


def discriminant(estimator: Any, X: ArrayLike, y: ArrayLike | None = None, ax: Axes | None = None) -> Axes:
    """Draw the rows, the prototypes (stars) and the decision regions on the two leading axes of Λ.

    The regions ignore all further axes, so with many classes they are only a guide. The rows that
    the full model gets wrong are ringed. Without `y`, rows are coloured by their prediction. If Λ has
    rank one, the rows are spread vertically at random.
    """
    model, _, before = unwrap(estimator)
    X = X if before is None else before.transform(X)
    Z, predicted = np.asarray(model.transform(X))[:, :2], model.predict(X)
    y = predicted if y is None else np.asarray(y)
    if y.shape != predicted.shape or not np.isin(y, model.classes_).all():
        raise ValueError(f"y must hold one of the labels {model.classes_.tolist()} for each of the {len(Z)} rows.")
    V = model._projection()(model.prototypes_)[:, :2]
    flat = Z.shape[1] == 1 or np.ptp(Z[:, 1]) <= 1e-9 * np.ptp(Z[:, 0])
    if flat:
        Z, V = np.c_[Z[:, 0], np.random.default_rng(0).uniform(-1, 1, len(Z))], np.c_[V[:, 0], np.zeros(len(V))]
    ax, size, handles = axes(ax, 4.6), np.clip(6000 / len(Z), 3, 18), []
    for c, label in enumerate(model.classes_):
        handles.append(
            ax.scatter(Z[y == label, 0], Z[y == label, 1], s=size, alpha=0.75, linewidths=0, **class_style(c))
        )
        stars, colour = V[model.prototype_labels_ == label], class_style(c)["color"]
        ax.scatter(stars[:, 0], stars[:, 1], s=260, marker="*", color=colour, edgecolors="black", zorder=3)
    labels = model.classes_.tolist()
    if (wrong := y != predicted).any():
        handles.append(
            ax.scatter(Z[wrong, 0], Z[wrong, 1], s=4 * size, facecolors="none", edgecolors="black", linewidths=0.7)
        )
        labels.append("misclassified")
    _regions(ax, model, V, 1 if flat else 2)
    ax.set(xlabel="first axis of Λ", ylabel="no second axis: random spread" if flat else "second axis of Λ")
    legend(ax, handles, labels)
    return ax


def learning_curve(estimator: Any, ax: Axes | None = None) -> Axes:
    """Draw the objective against the iterations or epochs of the fit."""
    history, ax = unwrap(estimator)[0].cost_history_, axes(ax)
    ax.plot(history, color=COLOURS[0])
    ax.set(xlabel="iteration", ylabel="objective")
    return ax


def roc(validation: Validation, ax: Axes | None = None) -> Axes:
    """Draw the averaged ROC curve of each class against the rest; of two classes, that of the second."""
    ax, rates, handles = axes(ax), validation.roc.index.to_numpy(), []
    first = 1 if validation.roc.shape[1] == 2 else 0
    for c in range(first, validation.roc.shape[1]):
        mean, std, colour = validation.roc.iloc[:, c], validation.roc_std.iloc[:, c], class_style(c)["color"]
        handles += ax.plot(np.r_[0, rates], np.r_[0, mean], color=colour)
        ax.fill_between(rates, mean - std, np.minimum(mean + std, 1), color=colour, alpha=0.2, linewidth=0)
    ax.plot([0, 1], [0, 1], ":", color=COLOURS[-1])
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    legend(ax, handles, list(validation.roc.columns[first:]))
    return ax


def reject_curve(source: Any, ax: Axes | None = None) -> Axes:
    """Draw accuracy against the share of rows rejected, from a validation or the table of ``model.reject_curve``."""
    curve, ax = source.reject_curve if isinstance(source, Validation) else source, axes(ax)
    curve = curve[curve["rejected"] <= 0.9]  # beyond that, too few rows are left to mean anything
    ax.plot(curve["rejected"], curve["accuracy"], color=COLOURS[0])
    ax.set(xlabel="share of rows rejected", ylabel="accuracy on the rest")
    return ax

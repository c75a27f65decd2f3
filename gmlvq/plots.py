"""Pictures of a model.

Each picture draws into `ax`, or into a new figure, and returns the axes. A `source` is a fitted
model, a pipeline or search that ends in one, or a :class:`~gmlvq.Validation`, which adds error
bars of one standard deviation. Of more than `top` features, the most relevant are shown.
A name of more than 40 characters loses its middle.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from ._core import Array
from ._core.checks import check_integer
from ._core.metric import stacked
from ._estimators.base import Estimator
from ._estimators.pipelines import Unwrapped, unwrap
from ._estimators.state import Fitted

if TYPE_CHECKING:
    from ._toolkit.plots import calibration, held_out_scores, roc, selection

__all__ = [
    "calibration",
    "class_style",
    "discriminant",
    "eigenvalues",
    "held_out_scores",
    "learning_curve",
    "prototypes",
    "reject_curve",
    "relevance_matrix",
    "relevances",
    "roc",
    "selection",
]

# Okabe and Ito's colours, and three of Tol's, which colour-blind readers can tell apart.
# Markers tell further classes apart.
COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#332288",
    "#882255",
    "#999933",
    "#8C8C8C",
)
_MARKERS = "os^Dv<>phPX"
_GRID = 400  # points along each side of the decision regions
_STROKE: dict[str, Any] = {
    "marker": "|",
    "linestyle": "",
    "markersize": 10,
    "markeredgewidth": 1.6,
}


def __getattr__(name: str) -> Any:
    """Load the pictures of a validation and of a selection on demand."""
    if name in __all__:
        return getattr(import_module("gmlvq._toolkit.plots"), name)
    raise AttributeError(f"module 'gmlvq.plots' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]


# What a model has learned.


def _is_validation(source: Any) -> bool:
    return hasattr(source, "relevance_matrix")


def _unwrap(source: Any) -> Unwrapped:
    return unwrap(source.estimator if _is_validation(source) else source)


def leading(values: Any, top: int) -> Array:
    """Return the places of the largest values, in descending order."""
    return np.argsort(-np.asarray(values), kind="stable")[: check_integer("top", top)]


def _bars(table: pd.DataFrame, top: int) -> tuple[pd.Series, Array | None]:
    """Return the largest means, and any error bars, which do not reach below zero."""
    shown = table.iloc[leading(table["mean"], top)]
    return shown["mean"], np.array(
        [np.minimum(shown["std"], shown["mean"]), shown["std"]]
    ) if "std" in shown else None


def _name_features(ax: Axes, names: Sequence, n_all: int) -> None:
    name_rows(ax, names)
    if len(names) < n_all:
        ax.set_ylabel(f"{len(names)} most relevant of {n_all} features")


def relevances(source: Any, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw the relevance profile, the diagonal of Λ, in descending order."""
    found = _unwrap(source)
    table = (
        source.relevances
        if _is_validation(source)
        else pd.DataFrame({"mean": found.model.relevances}, found.names)
    )
    means, errors = _bars(table, top)

    ax = axes(ax, 1.2 + 0.2 * len(means))
    ax.barh(range(len(means)), means, xerr=errors, color=COLOURS[0], ecolor=COLOURS[1])
    _name_features(ax, means.index, len(table))
    ax.set_xlabel("relevance")
    return ax


def lambda_among(model: Fitted, features: Array) -> Array:
    """Return the rows and columns of Λ, or of the mean Λ, that belong to some features."""
    rows = (
        np.diag(model.omega[features])
        if model.metric.is_diagonal
        else stacked(model.omega)[:, features]
    )
    return rows.T @ rows / model.metric.n_matrices


def relevance_matrix(
    source: Any, ax: Axes | None = None, *, top: int = 30, spread: bool = False
) -> Axes:
    """Draw Λ, or the mean of local matrices. With `spread`, draw a validation's standard deviations of it."""
    found = _unwrap(source)
    if _is_validation(source):
        shown = np.sort(leading(np.diag(source.relevance_matrix), top))
        matrix = (source.relevance_matrix_std if spread else source.relevance_matrix).iloc[
            shown, shown
        ]
        names = list(matrix.index)
    elif spread:
        raise ValueError(f"spread=True needs a Validation; got {type(source).__name__}.")
    else:
        shown = np.sort(leading(found.model.relevances, top))
        matrix = lambda_among(found.model, shown)
        names = [found.names[i] for i in shown]

    ax = axes(ax, 5.4)
    limit = np.abs(np.nan_to_num(matrix)).max()
    image = ax.imshow(
        matrix, cmap="Reds" if spread else "RdBu_r", vmin=0 if spread else -limit, vmax=limit
    )
    ax.figure.colorbar(
        image,
        ax=ax,
        shrink=0.8,
        label="standard deviation of the entry" if spread else "entry of Λ",
    )
    _name_features(ax, names, len(found.names))
    ax.set_xticks(
        range(len(names)), shortened(names), rotation=90, fontsize="small", **as_typed(names)
    )
    return ax


def eigenvalues(source: Any, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw the leading eigenvalues of Λ, or the mean spectrum of local matrices."""
    spectrum = stacked(_unwrap(source).model.eigenvalues).mean(axis=0)
    table = source.eigenvalues if _is_validation(source) else pd.DataFrame({"mean": spectrum})
    means, errors = _bars(table, top)

    ax = axes(ax)
    ax.bar(range(1, len(means) + 1), means, yerr=errors, color=COLOURS[0], ecolor=COLOURS[1])
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.set(xlabel="index", ylabel="eigenvalue of Λ", xlim=(0.4, len(means) + 0.6))
    if len(means) < len(table):
        ax.set_xlabel(f"index (first {len(means)} of {len(table)})")
    return ax


def prototypes(source: Any, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw each prototype's features, in standard deviations from the training mean, the most relevant on top.

    A validation adds the class means, as upright strokes.
    """
    found = _unwrap(source)
    model = found.model
    W, spread, class_means, relevance = model.prototypes, None, None, model.relevances
    if _is_validation(source):
        W, spread, class_means = (
            source.prototypes.to_numpy(),
            source.prototypes_std.to_numpy(),
            source.class_means,
        )
        relevance = source.relevances["mean"].reindex(found.names, fill_value=0)
    shown = leading(relevance, top)
    mean = model.standardizer.mean[shown]
    std = model.standardizer.divisor[shown]

    ax = axes(ax, 1.6 + 0.22 * len(shown))
    ax.axvline(0, color=COLOURS[-1], linewidth=0.8)
    keys = {}
    # The markers are staggered, so that they do not hide each other.
    heights = np.add.outer(np.linspace(-0.2, 0.2, len(W)), range(len(shown)))
    for j, c in enumerate(model.metric.labels):
        error = None if spread is None else spread[j, shown] / std
        keys[c] = ax.errorbar(
            (W[j, shown] - mean) / std,
            heights[j],
            xerr=error,
            linestyle="",
            markersize=5,
            **class_style(c),
        )[0]

    handles = list(keys.values())
    labels = model.classes.tolist()
    if class_means is not None:
        for c, class_mean in enumerate(class_means.to_numpy()[:, shown]):
            ax.plot(
                (class_mean - mean) / std,
                heights[model.metric.labels == c].mean(axis=0),
                **class_style(c) | _STROKE,
            )
        handles.append(Line2D([], [], color="black", **_STROKE))
        labels.append("class mean")

    _name_features(ax, [found.names[i] for i in shown], len(found.names))
    ax.set_xlabel("standard deviations from the mean")
    ax.grid(axis="y", alpha=0.3)
    legend(ax, handles, labels)
    return ax


# What a model does with samples.


def discriminant(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the samples, the prototypes (stars) and the decision regions on the two leading axes of Λ.

    The regions ignore all further axes, so with many classes they are only a guide. The samples that
    the full model gets wrong are ringed. Without `y`, samples are coloured by their prediction. If Λ has
    rank one, they are spread vertically at random. If they are the training samples, which look
    better separated than new ones would, the picture says so.
    """
    found = unwrap(estimator)
    model = found.model
    predicted = found.estimator.predict(found.prepared(X))
    y = predicted if y is None else np.asarray(y)
    if y.shape != predicted.shape or not np.isin(y, model.classes).all():
        raise ValueError(
            f"y must hold one of the labels {model.classes.tolist()} for each of the {len(predicted)} samples."
        )

    numbers = found.numbers(X)
    ax = axes(ax, 4.6)
    draw_plane(
        ax, model, model.transform(numbers)[:, :2], y, predicted, found.was_trained_on(numbers)
    )
    return ax


def draw_plane(
    ax: Axes, model: Fitted, Z: Array, y: Array, predicted: Array, is_training: bool
) -> None:
    """Draw the discriminant plot, for samples that are projected already."""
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
        points = Z[y == label]
        handles.append(
            ax.scatter(points[:, 0], points[:, 1], s=size, alpha=0.75, linewidths=0, **style)
        )
        stars = V[model.metric.labels == c]
        ax.scatter(
            stars[:, 0],
            stars[:, 1],
            s=260,
            marker="*",
            color=style["color"],
            edgecolors="black",
            zorder=3,
        )
    wrong = Z[y != predicted]
    if len(wrong):
        rings = ax.scatter(
            wrong[:, 0],
            wrong[:, 1],
            s=4 * size,
            facecolors="none",
            edgecolors="black",
            linewidths=0.7,
        )
        handles.append(rings)
        labels.append("misclassified")

    _regions(ax, model, V[:, : 1 if is_flat else 2])
    ax.set_xlabel("first axis of Λ (training samples)" if is_training else "first axis of Λ")
    ax.set_ylabel("no second axis: random spread" if is_flat else "second axis of Λ")
    legend(ax, handles, labels)


def _regions(ax: Axes, model: Fitted, V: Array) -> None:
    """Shade each point of the plane by its nearest prototype, as if it matched that prototype in all further axes."""
    extent = (*ax.get_xlim(), *ax.get_ylim())
    grid = np.dstack(
        np.meshgrid(np.linspace(*extent[:2], _GRID), np.linspace(*extent[2:], _GRID))
    )[..., : V.shape[1]]
    omegas = np.eye(V.shape[1])[None]  # for offsets within the plane
    if model.metric.is_local:
        omegas = np.linalg.qr(model.omega @ np.linalg.pinv(model.projection[: V.shape[1]])).R

    nearest = np.zeros((_GRID, _GRID), int)
    least = np.inf
    for c, k, v in zip(model.metric.labels, model.metric.matrix_of, V, strict=True):
        d = (((grid - v) @ omegas[k].T) ** 2).sum(axis=-1)
        nearest[d < least] = c
        least = np.minimum(d, least)

    colours = to_rgba_array(
        [class_style(c)["color"] for c in range(len(model.classes))], alpha=0.15
    )
    ax.imshow(colours[nearest], extent=extent, origin="lower", aspect="auto", zorder=0)


def learning_curve(
    estimator: BaseEstimator,
    ax: Axes | None = None,
    *,
    training: tuple | None = None,
    validation: tuple | None = None,
) -> Axes:
    """Draw the objective of a fitted model against its iterations or epochs.

    Given a pair (X, y) for `training`, fit a copy of the estimator to that instead, and draw the error rate after each
    iteration: on those samples, and on the pair (X, y) for `validation` if there is one. A pipeline or a search is
    fitted once more beforehand, to settle its other steps.
    """
    if training is None:
        if validation is not None:
            raise ValueError(
                "To draw the validation error, pass training=(X, y) too, since the model is fitted anew."
            )
        history = unwrap(estimator).model.cost_history
        ax = axes(ax)
        ax.plot(history, color=COLOURS[0])
        ax.set(xlabel="iteration", ylabel="objective")
        return ax

    pairs = [training] if validation is None else [training, validation]
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise ValueError("training and validation must each be a pair (X, y).")
    if not isinstance(estimator, Estimator):
        found = unwrap(clone(estimator).fit(*training))
        estimator = found.estimator
        pairs = [(found.prepared(X), y) for X, y in pairs]
    errors = []

    def record(model: Estimator) -> None:
        errors.append([1 - model.score(X, y) for X, y in pairs])
        if estimator.callback is not None:
            estimator.callback(model)

    clone(estimator).set_params(callback=record).fit(*pairs[0])

    ax = axes(ax)
    ax.set_prop_cycle(color=COLOURS)
    lines = ax.plot(range(1, len(errors) + 1), np.reshape(errors, (-1, len(pairs))))
    ax.set(xlabel="iteration", ylabel="error rate", ylim=(0, None))
    legend(ax, lines, ["training", "validation"][: len(lines)])
    return ax


def reject_curve(source: Any, ax: Axes | None = None) -> Axes:
    """Draw accuracy against the share of samples rejected, from a validation or the table of ``model.reject_curve``."""
    curve = source.reject_curve if _is_validation(source) else source
    # Beyond 90%, too few samples are left to mean anything.
    curve = curve[curve["rejected"] <= 0.9]
    ax = axes(ax)
    ax.plot(curve["rejected"], curve["accuracy"], color=COLOURS[0])
    ax.set(xlabel="share of samples rejected", ylabel="accuracy on the rest")
    return ax


# Colours, and text that appears as it was typed.


def class_style(c: int) -> dict[str, Any]:
    """Return the ``color`` and ``marker`` of class number `c`, for drawing more into a picture."""
    return {"color": COLOURS[c % len(COLOURS)], "marker": _MARKERS[c % len(_MARKERS)]}


def axes(ax: Axes | None, height: float = 3.6) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(6.4, height), layout="constrained")[1]


@cache
def _family_with(character: str) -> str | None:
    installed = font_manager.fontManager.ttflist
    for font in sorted(
        installed, key=lambda font: (font.name != "DejaVu Sans", "Sans" not in font.name)
    ):
        with suppress(OSError, RuntimeError):
            if "Last Resort" not in font.name and font_manager.get_font(
                font.fname
            ).get_char_index(ord(character)):
                return font.name
    return None


def shortened(names: Iterable) -> list[str]:
    """Cut the middle out of any name that would leave no room for the plot."""
    return [
        name if len(name) <= 40 else f"{name[:22]}…{name[-15:]}" for name in map(str, names)
    ]


def as_typed(texts: Iterable) -> dict[str, Any]:
    """Return text properties that switch formulas off, and add an installed font for any script in the texts."""
    extra = {
        _family_with(character)
        for text in texts
        for character in str(text)
        if not character.isascii()
    }
    return {
        "parse_math": False,
        "usetex": False,
        "fontfamily": [*rcParams["font.family"], *sorted(filter(None, extra))],
    }


def name_rows(ax: Axes, names: Sequence) -> None:
    """Write the names down the vertical axis, at 0, 1, and so on."""
    ax.set_yticks(range(len(names)), shortened(names), fontsize="small", **as_typed(names))
    ax.set_ylim(len(names) - 0.5, -0.5)


def legend(ax: Axes, handles: Sequence, labels: Sequence) -> None:
    """Put the legend above the axes, unless it has too many entries to read."""
    if len(labels) <= 14:
        names = shortened(labels)
        widths = np.cumsum(sorted((len(name) + 6 for name in names), reverse=True))
        columns = max(int((widths <= 56).sum()), 1)
        box = ax.legend(
            handles,
            ["-"] * len(labels),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=columns,
            frameon=False,
            columnspacing=1,
            handletextpad=0.3,
        )
        for text, name in zip(box.get_texts(), names, strict=True):
            text.set(text=name, **as_typed([name]))
        for handle in box.legend_handles:
            # A crowded plot's dots are too small for a key.
            if isinstance(handle, PathCollection):
                handle.set_sizes([36])

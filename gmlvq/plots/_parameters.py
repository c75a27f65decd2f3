"""Pictures of what a model has learned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._core import Array
from .._core.checks import check_integer
from .._estimators.pipelines import unwrap
from .._validation.result import Validation
from ._style import COLOURS, as_typed, axes, class_style, legend, shortened


def _model(source: Any) -> tuple[Any, list[str]]:
    return unwrap(source.estimator if isinstance(source, Validation) else source)[:2]


def _leading(relevances: Array, top: int) -> Array:
    return np.argsort(-relevances, kind="stable")[: check_integer("top", top)]


def _name_rows(ax: Axes, names: list[str], n_all: int) -> None:
    ax.set_yticks(range(len(names)), shortened(names), fontsize="small", **as_typed(names))
    ax.set_ylim(len(names) - 0.5, -0.5)
    if len(names) < n_all:
        ax.set_ylabel(f"{len(names)} most relevant of {n_all} features")


def relevances(source: Any, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw the relevance profile, the diagonal of Λ, in descending order."""
    model, names = _model(source)
    values, spread = model.feature_importances_, None
    if isinstance(source, Validation):
        names = list(source.relevances.index)
        values, spread = source.relevances[["mean", "std"]].to_numpy().T
    shown = _leading(values, top)
    ax = axes(ax, 1.2 + 0.2 * len(shown))
    ax.barh(
        range(len(shown)),
        values[shown],
        xerr=None if spread is None else spread[shown],
        color=COLOURS[0],
        ecolor=COLOURS[1],
    )
    _name_rows(ax, [names[i] for i in shown], len(names))
    ax.set_xlabel("relevance")
    return ax


def relevance_matrix(source: Any, ax: Axes | None = None, *, top: int = 30, spread: bool = False) -> Axes:
    """Draw Λ, or the mean of local matrices. With `spread`, draw a validation's standard deviations of it."""
    model, names = _model(source)
    n_all = len(names)
    if isinstance(source, Validation):
        names = list(source.relevance_matrix.index)
        shown = np.sort(_leading(np.diag(source.relevance_matrix), top))
        matrix = (source.relevance_matrix_std if spread else source.relevance_matrix).to_numpy()[np.ix_(shown, shown)]
    elif spread:
        raise ValueError(f"spread=True needs a Validation; got {type(source).__name__}.")
    else:
        shown = np.sort(_leading(model.feature_importances_, top))
        matrix = model._lambda_of(shown)
    names, limit = [names[i] for i in shown], np.abs(np.nan_to_num(matrix)).max()
    ax = axes(ax, 5.4)
    image = ax.imshow(matrix, cmap="Reds" if spread else "RdBu_r", vmin=0 if spread else -limit, vmax=limit)
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label="standard deviation of the entry" if spread else "entry of Λ")
    _name_rows(ax, names, n_all)
    ax.set_xticks(range(len(names)), shortened(names), rotation=90, fontsize="small", **as_typed(names))
    return ax


def eigenvalues(source: Any, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw the leading eigenvalues of Λ, or the mean spectrum of local matrices."""
    values, spread = np.atleast_2d(_model(source)[0].eigenvalues_).mean(axis=0), None
    if isinstance(source, Validation):
        values, spread = source.eigenvalues.to_numpy().T
    shown, ax = _leading(values, top), axes(ax)
    ax.bar(
        shown + 1, values[shown], yerr=None if spread is None else spread[shown], color=COLOURS[0], ecolor=COLOURS[1]
    )
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.set(
        xlabel="index" if len(shown) == len(values) else f"index (first {len(shown)} of {len(values)})",
        ylabel="eigenvalue of Λ",
    )
    ax.set_xlim(0.4, len(shown) + 0.6)
    return ax


def prototypes(source: Any, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw each prototype's features, in standard deviations from the training mean, the most relevant on top."""
    model, names = _model(source)
    values, spread, ranking = model.prototypes_, None, model.feature_importances_
    if isinstance(source, Validation):
        values, spread = source.prototypes.to_numpy(), source.prototypes_std.to_numpy()
        ranking = source.relevances["mean"].reindex(names, fill_value=0).to_numpy()
    shown, std = _leading(ranking, top), np.where(model._columns.std > 0, model._columns.std, np.inf)
    ax, handles = axes(ax, 1.6 + 0.22 * len(shown)), {}
    ax.axvline(0, color=COLOURS[-1], linewidth=0.8)
    for j, c in enumerate(np.searchsorted(model.classes_, model.prototype_labels_)):
        rows = np.arange(len(shown)) + 0.4 * (j / (len(values) - 1) - 0.5)
        error = None if spread is None else (spread[j] / std)[shown]
        handles[c] = ax.errorbar(
            ((values[j] - model.mean_) / std)[shown], rows, xerr=error, linestyle="", markersize=5, **class_style(c)
        )
    _name_rows(ax, [names[i] for i in shown], len(names))
    ax.set_xlabel("standard deviations from the mean")
    ax.grid(axis="y", alpha=0.3)
    legend(ax, list(handles.values()), model.classes_.tolist())
    return ax

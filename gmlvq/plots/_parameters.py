"""Pictures of what a model has learned."""

from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from sklearn.base import BaseEstimator

from .._core.checks import check_integer
from .._findings import Findings, leading, portrait_of
from ._style import COLOURS, as_typed, axes, class_style, legend, name_rows, shortened

Source: TypeAlias = BaseEstimator | Findings

_STROKE: dict[str, Any] = {"markersize": 10, "markeredgewidth": 1.6}


def _name_features(ax: Axes, names: list[str], n_all: int) -> None:
    name_rows(ax, names)
    if len(names) < n_all:
        ax.set_ylabel(f"{len(names)} most relevant of {n_all} features")


def relevances(source: Source, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw the relevance profile, the diagonal of Λ, in descending order."""
    portrait = portrait_of(source)
    shown = leading(portrait.relevances.mean, check_integer("top", top))
    values = portrait.relevances[shown]

    ax = axes(ax, 1.2 + 0.2 * len(shown))
    ax.barh(range(len(shown)), values.mean, xerr=values.bars_above_zero, color=COLOURS[0], ecolor=COLOURS[1])
    _name_features(ax, [portrait.features[i] for i in shown], len(portrait.features))
    ax.set_xlabel("relevance")
    return ax


def relevance_matrix(source: Source, ax: Axes | None = None, *, top: int = 30, spread: bool = False) -> Axes:
    """Draw Λ, or the mean of local matrices. With `spread`, draw a validation's standard deviations of it."""
    portrait = portrait_of(source)
    names, part = portrait.matrix(check_integer("top", top))
    matrix = part.std if spread else part.mean
    if matrix is None:
        raise ValueError(f"spread=True needs a Validation; got {type(source).__name__}.")

    ax = axes(ax, 5.4)
    limit = np.abs(np.nan_to_num(matrix)).max()
    if spread:
        image = ax.imshow(matrix, cmap="Reds", vmin=0, vmax=limit)
        label = "standard deviation of the entry"
    else:
        image = ax.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit)
        label = "entry of Λ"
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label=label)
    _name_features(ax, names, len(portrait.columns))
    ax.set_xticks(range(len(names)), shortened(names), rotation=90, fontsize="small", **as_typed(names))
    return ax


def eigenvalues(source: Source, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw the leading eigenvalues of Λ, or the mean spectrum of local matrices."""
    spectrum = portrait_of(source).eigenvalues
    shown = leading(spectrum.mean, check_integer("top", top))
    values = spectrum[shown]

    ax = axes(ax)
    ax.bar(shown + 1, values.mean, yerr=values.bars_above_zero, color=COLOURS[0], ecolor=COLOURS[1])
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.set(xlabel="index", ylabel="eigenvalue of Λ", xlim=(0.4, len(shown) + 0.6))
    if len(shown) < len(spectrum.mean):
        ax.set_xlabel(f"index (first {len(shown)} of {len(spectrum.mean)})")
    return ax


def prototypes(source: Source, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw each prototype's features, in standard deviations from the training mean, the most relevant on top.

    A validation adds the class means, as upright strokes.
    """
    portrait = portrait_of(source)
    model = portrait.model
    shown = leading(portrait.column_relevances, check_integer("top", top))
    mean = model.columns.mean[shown]
    std = np.where(model.columns.std > 0, model.columns.std, np.inf)[shown]

    ax = axes(ax, 1.6 + 0.22 * len(shown))
    ax.axvline(0, color=COLOURS[-1], linewidth=0.8)
    handles = {}
    offsets = np.linspace(-0.2, 0.2, len(model.prototypes))  # so that the markers of one row do not hide each other
    for j, c in enumerate(model.metric.labels):
        values = portrait.prototypes[j, shown]
        error = None if values.std is None else values.std / std
        rows = np.arange(len(shown)) + offsets[j]
        scores = (values.mean - mean) / std
        marks = ax.errorbar(scores, rows, xerr=error, linestyle="", markersize=5, **class_style(c))
        handles[c] = marks.lines[0]

    keys = list(handles.values())
    labels = model.classes.tolist()
    if portrait.findings is not None and portrait.findings.class_means is not None:
        for c, class_mean in enumerate(portrait.findings.class_means.to_numpy()[:, shown]):
            rows = np.arange(len(shown)) + offsets[model.metric.labels == c].mean()
            ax.plot((class_mean - mean) / std, rows, "|", color=class_style(c)["color"], **_STROKE)
        keys.append(Line2D([], [], marker="|", linestyle="", color="black", **_STROKE))
        labels.append("class mean")

    _name_features(ax, [portrait.columns[i] for i in shown], len(portrait.columns))
    ax.set_xlabel("standard deviations from the mean")
    ax.grid(axis="y", alpha=0.3)
    legend(ax, keys, labels)
    return ax

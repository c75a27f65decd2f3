"""Pictures of a validation and of a selection, which `gmlvq.plots` offers, and the report's figures."""

import io
import textwrap
import warnings
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from .. import plots
from .._core.checks import check_integer
from .._estimators.explain import plain
from .._estimators.pipelines import unwrap
from ..plots import COLOURS, as_typed, axes, class_style, legend, name_rows, shortened
from .performance import MOST_DRAWN, predictions_of
from .selection import QUORUM, StabilitySelection

_LINE = 20  # characters of a name, in the report


def roc(validation: Any, ax: Axes | None = None) -> Axes:
    """Draw the held-out ROC curve of each class against the rest; of two classes, that of the positive one."""
    labels = validation.roc.columns.tolist()
    shown = list(range(len(labels)))
    if len(labels) == 2:
        shown = [1 if validation.positive is None else labels.index(validation.positive)]
    rates = validation.roc.index.to_numpy()

    ax = axes(ax)
    handles = []
    for c in shown:
        mean = validation.roc.iloc[:, c]
        std = validation.roc_std.iloc[:, c]
        colour = class_style(c)["color"]
        handles += ax.plot(np.r_[0, rates], np.r_[0, mean], color=colour)
        ax.fill_between(
            rates,
            (mean - std).clip(0),
            (mean + std).clip(0, 1),
            color=colour,
            alpha=0.2,
            linewidth=0,
        )
    ax.plot([0, 1], [0, 1], ":", color=COLOURS[-1])
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    legend(ax, handles, [labels[c] for c in shown])
    return ax


def calibration(validation: Any, ax: Axes | None = None) -> Axes:
    """Draw how often a class was the truth against the probability that it was given, with 95% intervals.

    With two classes that is the positive class, and with more it is each sample's predicted class.
    """
    predictions_of(validation)
    bins = validation.calibration
    bars = [bins["observed"] - bins["low"], bins["high"] - bins["observed"]]
    ax = axes(ax)
    ax.plot([0, 1], [0, 1], ":", color=COLOURS[-1])
    ax.errorbar(
        bins["predicted"],
        bins["observed"],
        bars,
        marker="o",
        color=COLOURS[0],
        ecolor=COLOURS[1],
    )
    _label_probability(ax, validation, otherwise="the likeliest class")
    ax.set_ylabel("share of samples in that class")
    return ax


def held_out_scores(validation: Any, ax: Axes | None = None) -> Axes:
    """Draw each sample's held-out probability, grouped by its true class.

    With two classes it is the probability of the positive class, and with more that of the true class. A sample
    that was held out several times gets its mean. At most 2,000 are drawn.
    """
    labels = validation.roc.columns
    by_sample = predictions_of(validation).reset_index(drop=True).groupby("row")
    truth = labels.get_indexer(by_sample["truth"].first())
    p = by_sample[[f"p_{label}" for label in labels]].mean().to_numpy()
    named = truth if validation.positive is None else labels.get_loc(validation.positive)
    shown = p[np.arange(len(p)), named]

    rng = np.random.default_rng(0)
    drawn = rng.permutation(len(p))[:MOST_DRAWN]
    ax = axes(ax, 1.6 + 0.3 * len(labels))
    for c in range(len(labels)):
        members = drawn[truth[drawn] == c]
        height = c + rng.uniform(-0.35, 0.35, len(members))
        ax.scatter(
            shown[members],
            height,
            s=np.clip(6000 / len(drawn), 3, 18),
            alpha=0.75,
            linewidths=0,
            **class_style(c),
        )
    if validation.positive is not None:
        ax.axvline(0.5, linestyle=":", color=COLOURS[-1])
    name_rows(ax, labels.tolist())
    _label_probability(ax, validation, otherwise="the true class")
    return ax


def _label_probability(ax: Axes, validation: Any, otherwise: str) -> None:
    name = otherwise if validation.positive is None else shortened([validation.positive])[0]
    ax.set_xlabel(f"probability of {name}", **as_typed([name]))
    ax.set_xlim(-0.03, 1.03)


def selection(selector: StabilitySelection, ax: Axes | None = None, *, top: int = 20) -> Axes:
    """Draw each feature's frequency as a bar and its own AUC as a dot, beside its bound and its direction.

    A number in brackets after a name is its set among `near_copies_`.
    """
    if not isinstance(selector, StabilitySelection):
        raise TypeError(
            f"Expected a StabilitySelection; got {type(selector).__name__}. Of a pipeline, pass that step."
        )
    check_is_fitted(selector)
    table = selector.table_
    shown = table.head(check_integer("top", top))
    rows = np.arange(len(shown))

    ax = axes(ax, 1.5 + 0.22 * len(shown))
    keys: dict[str, object] = {}
    for name, colour, chosen in (
        ("selected", 4, shown["selected"]),
        ("not selected", -1, ~shown["selected"]),
    ):
        if chosen.any():
            keys[name] = ax.barh(
                rows[chosen], shown["frequency"][chosen], color=COLOURS[colour]
            )
    keys["frequency needed"] = ax.axvline(QUORUM, color="black", linewidth=0.8, linestyle="--")
    (keys["AUC alone"],) = ax.plot(
        shown["auc"], rows, "o", color=COLOURS[5], markersize=4, clip_on=False
    )

    set_of = {
        name: f" [{number}]"
        for number, names in selector.near_copies_["features"].items()
        for name in names
    }
    name_rows(ax, [f"{name}{set_of.get(name, '')}" for name in shown.index])
    bounds = [
        "< 0.01" if bound < 0.01 else plain(bound, bound / 10) for bound in shown["bound"]
    ]
    notes = (shown["direction"].fillna("level") + "; bound " + bounds).str.replace(
        " inf$", " ∞", regex=True
    )
    ax.secondary_yaxis("right").set_yticks(
        rows, shortened(notes), fontsize="small", **as_typed(notes)
    )

    n_selected = table["selected"].sum()
    ax.set(xlim=(0, 1), xlabel="frequency, and AUC")
    ax.set_ylabel(
        f"{n_selected:,} of {len(table):,} selected" if n_selected else "the list is empty"
    )
    legend(ax, list(keys.values()), list(keys))
    return ax


def _confusion(validation: Any, ax: Axes) -> None:
    counts = validation.confusion.to_numpy()
    percent = 100 * counts / counts.sum(axis=1, keepdims=True).clip(1)
    numbers = range(1, len(counts) + 1)
    # The scale runs beyond 100, so that every cell is pale enough for black text.
    ax.imshow(percent, cmap="Blues", vmin=0, vmax=160, aspect="auto")
    if len(counts) <= 12:
        for (true, predicted), value in np.ndenumerate(percent):
            ax.text(predicted, true, f"{value:.0f}", ha="center", va="center", fontsize="small")
    name_rows(
        ax, [f"{number}: {label}" for number, label in enumerate(validation.confusion, start=1)]
    )
    ax.set(xticks=range(len(counts)), xticklabels=numbers, xlabel="predicted class")


def _plane(validation: Any, ax: Axes, samples: tuple) -> None:
    Z, y, predicted = samples
    plots.draw_plane(ax, unwrap(validation.estimator).model, Z, y, predicted, is_training=False)
    ax.set(xlabel="first axis", ylabel="second axis")


def _wrapped(name: str) -> str:
    """Break a name into lines, at spaces and underscores."""
    return textwrap.fill(name.replace("_", "_ "), _LINE).replace("_ ", "_")


def figure(name: str, source: Any, **options: Any) -> Markup:
    """Return a picture as SVG, so small that it can be read on a phone, and stands beside another on paper."""
    draw: Any = {"confusion": _confusion, "plane": _plane}.get(name) or getattr(plots, name)
    # The text stays text in the SVG, so the browser's fonts serve any script.
    settings = {
        "svg.fonttype": "none",
        "svg.hashsalt": name,
        "font.size": 9.5,
        "axes.formatter.useoffset": False,
    }
    file = io.StringIO()
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Figure(layout="constrained")
        ax = draw(source, canvas.subplots(), **options) or canvas.axes[0]
        height = 2.9
        if ax.yaxis_inverted():  # it lists names
            names = [_wrapped(label.get_text()) for label in ax.get_yticklabels()]
            ax.set_yticks(ax.get_yticks(), names, linespacing=0.95, **as_typed(names))
            height = max(height, 1 + 0.33 * len(names))

        # A legend and a label get the whole width, since long names may have made the axes narrow.
        if key := ax.get_legend():
            key.set_loc("upper center")
            key.set_bbox_to_anchor((0.5, 1), canvas.transFigure)
            key.set_in_layout(False)
            room = key.get_window_extent().height / canvas.dpi
            height += room
            canvas.set_layout_engine("constrained", rect=(0, 0, 1, 1 - room / height))
        label = textwrap.fill(ax.get_xlabel(), 2 * _LINE)
        if len(label) > _LINE:
            canvas.supxlabel(label, fontsize="medium", **as_typed([label]))
            ax.set_xlabel("")
        canvas.set_size_inches(3.6, height)
        canvas.savefig(
            file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return Markup("<svg" + file.getvalue().partition("<svg")[2])

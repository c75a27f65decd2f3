"""Pictures of a validation's held-out samples, and of a selection. `gmlvq.plots` offers them."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_integer
from ..plots import COLOURS, as_typed, axes, class_style, legend, name_rows, shortened
from .selection.estimator import StabilitySelection
from .selection.tables import bound_in_words
from .selection.votes import QUORUM
from .validation.findings import MOST_DRAWN, Findings, present


def roc(validation: Findings, ax: Axes | None = None) -> Axes:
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
        ax.fill_between(rates, (mean - std).clip(0), (mean + std).clip(0, 1), color=colour, alpha=0.2, linewidth=0)
    ax.plot([0, 1], [0, 1], ":", color=COLOURS[-1])
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    legend(ax, handles, [labels[c] for c in shown])
    return ax


def calibration(validation: Findings, ax: Axes | None = None) -> Axes:
    """Draw how often a class was the truth against the probability that it was given, with 95% intervals.

    The class is the positive one of two, and otherwise each row's likeliest.
    """
    bins = present(validation.calibration)
    bars = [bins["observed"] - bins["low"], bins["high"] - bins["observed"]]
    ax = axes(ax)
    ax.plot([0, 1], [0, 1], ":", color=COLOURS[-1])
    ax.errorbar(bins["predicted"], bins["observed"], bars, marker="o", color=COLOURS[0], ecolor=COLOURS[1])
    _label_probability(ax, validation, otherwise="the likeliest class")
    ax.set_ylabel("share of rows in that class")
    return ax


def held_out_scores(validation: Findings, ax: Axes | None = None) -> Axes:
    """Draw each row's held-out probability, by its true class: that of the positive class of two, or else of its own.

    A row that was held out several times gets its mean. Of more than 2,000 rows, a sample is drawn.
    """
    predictions = present(validation.predictions)
    labels = validation.roc.columns
    by_row = predictions.reset_index(drop=True).groupby("row")
    truth = labels.get_indexer(by_row["truth"].first())
    p = by_row[[f"p_{label}" for label in labels]].mean().to_numpy()
    named = truth if validation.positive is None else labels.get_loc(validation.positive)
    shown = p[np.arange(len(p)), named]

    rng = np.random.default_rng(0)
    drawn = rng.permutation(len(p))[:MOST_DRAWN]
    ax = axes(ax, 1.6 + 0.3 * len(labels))
    for c in range(len(labels)):
        rows = drawn[truth[drawn] == c]
        height = c + rng.uniform(-0.35, 0.35, len(rows))
        ax.scatter(shown[rows], height, s=np.clip(6000 / len(drawn), 3, 18), alpha=0.75, linewidths=0, **class_style(c))
    if validation.positive is not None:
        ax.axvline(0.5, linestyle=":", color=COLOURS[-1])
    name_rows(ax, labels.tolist())
    _label_probability(ax, validation, otherwise="the true class")
    return ax


def _label_probability(ax: Axes, validation: Findings, otherwise: str) -> None:
    name = otherwise if validation.positive is None else shortened([validation.positive])[0]
    ax.set_xlabel(f"probability of {name}", **as_typed([name]))
    ax.set_xlim(-0.03, 1.03)


def selection(selector: StabilitySelection, ax: Axes | None = None, *, top: int = 20) -> Axes:
    """Draw each feature's frequency as a bar and its own AUC as a dot, beside its bound and its direction.

    A number in brackets after a name is its set among `near_copies_`.
    """
    if not isinstance(selector, StabilitySelection):
        raise TypeError(f"Expected a StabilitySelection; got {type(selector).__name__}. Of a pipeline, pass that step.")
    check_is_fitted(selector)
    table = selector.table_
    shown = table.head(check_integer("top", top))
    rows = np.arange(len(shown))

    ax = axes(ax, 1.5 + 0.22 * len(shown))
    keys: dict[str, object] = {}
    for name, colour, chosen in (("selected", 4, shown["selected"]), ("not selected", -1, ~shown["selected"])):
        if chosen.any():
            keys[name] = ax.barh(rows[chosen], shown["frequency"][chosen], color=COLOURS[colour])
    keys["frequency needed"] = ax.axvline(QUORUM, color="black", linewidth=0.8, linestyle="--")
    (keys["AUC alone"],) = ax.plot(shown["auc"], rows, "o", color=COLOURS[5], markersize=4, clip_on=False)

    set_of = {name: f" [{number}]" for number, names in selector.near_copies_["features"].items() for name in names}
    name_rows(ax, [f"{name}{set_of.get(name, '')}" for name in shown.index])
    notes = (shown["direction"].fillna("level") + "; bound " + shown["bound"].map(bound_in_words)).tolist()
    ax.secondary_yaxis("right").set_yticks(rows, shortened(notes), fontsize="small", **as_typed(notes))

    n_selected = table["selected"].sum()
    ax.set(xlim=(0, 1), xlabel="frequency, and AUC")
    ax.set_ylabel(f"{n_selected:,} of {len(table):,} selected" if n_selected else "the list is empty")
    legend(ax, list(keys.values()), list(keys))
    return ax

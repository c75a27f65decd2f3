"""The picture of a selection."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_integer
from .._selection.estimator import StabilitySelection
from .._selection.tables import bound_in_words
from .._selection.votes import QUORUM
from ._style import COLOURS, as_typed, axes, legend, name_rows, shortened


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

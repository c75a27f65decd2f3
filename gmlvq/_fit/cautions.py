"""What a user should hear about a fit that went through. Each function returns a message, or None."""

import numpy as np
from scipy.stats import hypergeom

from .._core import Array
from .._core.table import Table, block_sum, sums_by
from .description import Description
from .settings import Data, Settings
from .training import Record

_UNEVEN = 0.5  # between a column's share of gaps in one class, and in the others
_CHANCE = 0.01  # that gaps at random raise an alarm anywhere in the table


def _gaps_by_class(X: Array, y: Array, weight: Array, n_classes: int) -> Array:
    return sums_by(y, n_classes, np.isnan(X), np.ones(len(X)))


def telling_gaps(data: Data, description: Description, names: list[str] | None) -> str | None:
    """Gaps are filled as if they were missing at random. Report a column in which they follow the class."""
    if not description.has_gaps:
        return None
    return _gaps_that_follow_a_class(data, names, _CHANCE)


def telling_gaps_in_batch(data: Data, names: list[str] | None) -> str | None:
    """Do the same for one of a stream's many batches, which must hardly ever raise a false alarm."""
    assert isinstance(data.table, Table)
    if not np.isnan(data.table.X).any():
        return None
    return _gaps_that_follow_a_class(data, names, _CHANCE / 1000)


def _gaps_that_follow_a_class(data: Data, names: list[str] | None, chance: float) -> str | None:
    gaps = block_sum(data.table, _gaps_by_class, len(data.classes))
    sizes = data.sizes[:, None]
    totals = gaps.sum(axis=0)
    inside = gaps / sizes
    outside = (totals - gaps) / (data.n_rows - sizes)

    # Fisher's exact test, of each class against the rest.
    classes, columns = np.nonzero(np.abs(inside - outside) > _UNEVEN)
    found = gaps[classes, columns]
    urn = (data.n_rows, totals[columns], data.sizes[classes])
    chances = np.minimum(hypergeom.sf(found - 1, *urn), hypergeom.cdf(found, *urn))
    is_telling = chances < chance / gaps.size
    if not is_telling.any():
        return None

    # Of two classes both tell the same, so name the one that has the gaps.
    emptiest = np.where(is_telling, inside[classes, columns], -1).argmax()
    c = classes[emptiest]
    column = columns[emptiest]
    name = repr(names[column]) if names else str(column)
    n_others = len(set(columns[is_telling])) - 1
    others = f" The same goes for {n_others} more column(s)." if n_others else ""
    return (
        f"Column {name} is missing in {inside[c, column]:.0%} of the class {data.classes.tolist()[c]!r} and in "
        f"{outside[c, column]:.0%} of the other rows, so the gap itself tells the class.{others} The gaps are filled "
        "as if they were random, so a class that lacks the column gets a prototype with the other rows' value. "
        "Drop the column, or add one that marks the gap."
    )


def lost_classes(hits: Array, data: Data, description: Description, settings: Settings) -> str | None:
    """The cost counts errors, so the cheapest way with a rare class can be to give it up."""
    if settings.max_iter == 0:
        return None
    lost = np.flatnonzero((hits == 0) & (data.sizes > 0))
    if not len(lost):
        return None
    c = lost[0]
    others = f", nor any of {len(lost) - 1} more class(es)" if len(lost) > 1 else ""
    remedy = 'Give the class more weight, as by class_weight="balanced".'
    if description.class_weights[c] >= (1 - 1e-9) / np.count_nonzero(data.sizes):
        remedy = (
            "It has its full share of the weight, so this model cannot tell it from the others. Try more "
            "prototypes_per_class, a smaller beta or LGMLVQ, or merge it with the class that it is taken for."
        )
    return (
        f"The model classifies none of the {data.sizes[c]} training sample(s) of the class "
        f"{data.classes.tolist()[c]!r} correctly{others}, so that class's prototype does not describe it. {remedy}"
    )


def cut_off(record: Record, settings: Settings) -> str | None:
    was_meant_to_end = settings.solver.converges and settings.tol > 0 and settings.max_iter != 0
    if record.converged or not was_meant_to_end:
        return None
    return f"The cost was still falling when {record.stop_reason}. Raise max_iter or tol."

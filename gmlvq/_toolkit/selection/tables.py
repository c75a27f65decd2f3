"""What a selection shows: a row for each feature, and its result in words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._core import Array
from ..._core.blocks import sums_by
from ..numbers import counted
from .rows import Sample
from .votes import Votes, bounds, frequencies

_MOST_NAMED = 12


def feature_table(sample: Sample, votes: Votes, names: list[str], false_positives: float) -> pd.DataFrame:
    """Return a row for each column, in the order of X."""
    bound = bounds(votes.of_columns)
    direction, auc = _on_their_own(sample)
    columns = {
        "selected": bound <= false_positives,
        "frequency": frequencies(votes.of_columns, false_positives),
        "bound": bound,
        "proposed": np.isfinite(votes.of_columns).mean(axis=0),
        "direction": direction,
        "auc": auc,
    }
    return pd.DataFrame(columns, pd.Index(names, name="feature"))


def _on_their_own(sample: Sample) -> tuple[list[str | None], Array]:
    """Name the class that stands out most in each column, and return its AUC against the rest."""
    y = sample.table.y
    n_classes = len(sample.classes)
    ones = np.ones(len(y))

    # Mann and Whitney's U, from the ranks of the measured values.
    measured = pd.DataFrame(np.where(sample.is_measured, sample.adjusted, np.nan))
    rank_sums = sums_by(y, n_classes, measured.rank().fillna(0).to_numpy(), ones)
    n_inside = sums_by(y, n_classes, sample.is_measured, ones)
    n_pairs = n_inside * (n_inside.sum(axis=0) - n_inside)
    wins = rank_sums - n_inside * (n_inside + 1) / 2
    excess = (wins - n_pairs / 2) / np.maximum(n_pairs, 1)

    outstanding = (excess if n_classes == 2 else np.abs(excess)).argmax(axis=0)
    excess = excess[outstanding, np.arange(len(outstanding))]
    labels = sample.classes[outstanding].tolist()
    directions = [
        f"{'high' if amount > 0 else 'low'} in {label}" if amount else None
        for label, amount in zip(labels, excess, strict=True)
    ]
    return directions, 0.5 + np.abs(excess)


def surest_first(features: pd.DataFrame) -> pd.DataFrame:
    return features.sort_values(["bound", "proposed"], ascending=[True, False])


def bound_in_words(bound: float) -> str:
    if bound < 0.01:
        return "< 0.01"
    return f"{float(f'{bound:.2g}'):g}" if np.isfinite(bound) else "∞"


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(f"“{name}”" for name in names[:_MOST_NAMED]) + more


def outcome(table: pd.DataFrame, false_positives: float, has_lost_sets: bool) -> str:
    selected = table.index[table["selected"]].tolist()
    if not selected:
        cause = "" if has_lost_sets else " The features may be unrelated to the class, or the rows too few to show it."
        return (
            f"The list is empty: none of the {counted(len(table), 'feature')} can be claimed with a bound of "
            f"{false_positives:g} on the false ones. That is a result.{cause}"
        )
    return (
        f"Selected {len(selected):,} of {counted(len(table), 'feature')}: {_listed(selected)}. "
        f"The expected number of false entries is at most {false_positives:g}."
    )


def on_a_lost_set(members: Sequence[str], has_stand_in: bool) -> str:
    remedy = "The first stands in for them." if has_stand_in else "To keep one for a panel, set stand_ins=True."
    return (
        f"The near-copies {_listed(members)} pass as a set, with a bound of its own, but share their votes, so that "
        f"none is selected by itself. {remedy}"
    )

"""What a selection shows: a row for each feature, the sets of near-copies, and a sentence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from .._core import Array
from .._core.table import sums_by
from .._numbers import counted
from .rows import Sample
from .votes import Proposal, Votes, bounds, frequencies

_ALIKE = 0.8  # the least correlation within the classes, between any two of a set of near-copies
_MOST_NAMED = 12


def near_copies(sample: Sample, proposals: Sequence[Proposal]) -> Array:
    """Return the number of each column's set, or −1. A column that was never proposed has no vote to share."""
    set_of = np.full(sample.table.X.shape[1], -1)
    columns = np.unique(np.concatenate([proposal.columns for proposal in proposals]))
    if len(columns) > 1:
        tree = linkage(squareform(1 - sample.correlations(columns), checks=False), "complete")
        clusters = fcluster(tree, 1 - _ALIKE, "distance")
        has_company = np.bincount(clusters)[clusters] > 1
        set_of[columns[has_company]] = np.unique(clusters[has_company], return_inverse=True)[1]
    return set_of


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


def set_table(sample: Sample, votes: Votes, set_of: Array, features: pd.DataFrame, limit: float) -> pd.DataFrame:
    """Return the sets of near-copies that reach the bound as a whole, or that have a selected member."""
    bound = bounds(votes.of_sets)
    frequency = frequencies(votes.of_sets, limit)
    rows = []
    for number in np.argsort(bound, kind="stable"):
        places = np.flatnonzero(set_of == number)
        members = features.iloc[places].sort_values(["bound", "proposed"], ascending=[True, False])
        n_selected = int(members["selected"].sum())
        if n_selected or bound[number] <= limit:
            correlation = sample.correlations(places).min()
            rows.append((tuple(members.index), n_selected, correlation, frequency[number], bound[number]))
    columns = ["features", "n_selected", "correlation", "frequency", "bound"]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="set"), columns)


def bound_in_words(bound: float) -> str:
    if bound < 0.01:
        return "< 0.01"
    return f"{float(f'{bound:.2g}'):g}" if np.isfinite(bound) else "none"


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(f"“{name}”" for name in names[:_MOST_NAMED]) + more


def outcome(table: pd.DataFrame, false_positives: float) -> str:
    selected = table.index[table["selected"]].tolist()
    if not selected:
        return (
            f"The list is empty: none of the {counted(len(table), 'feature')} can be claimed with a bound of "
            f"{false_positives:g} on the false ones. That is a result. The features may be unrelated to the class, "
            "or the rows too few to show it."
        )
    return (
        f"Selected {len(selected):,} of {counted(len(table), 'feature')}: {_listed(selected)}. "
        f"On average, at most {false_positives:g} of the entries of such a list would be false."
    )


def on_lost_sets(sets: pd.DataFrame) -> list[str]:
    return [
        f"The near-copies {_listed(members)} tell the class as a set, but share their votes, so that none is "
        "selected. Claim the set; or keep one of them, or their mean, and select again."
        for members in sets["features"][sets["n_selected"] == 0]
    ]

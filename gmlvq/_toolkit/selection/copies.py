"""Sets of near-copies. They share their votes, and each explains the others away, so that all can be lost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from ..._core import Array
from .rows import Sample
from .tables import surest_first
from .votes import Proposal, bounds, frequencies

# The least correlation within the classes between any two of a set. A few close copies can be lost, or many loose ones.
_CLOSE = 0.8
_LOOSE = 0.5
_STRICTER = 10  # times, for a loose set, of which any correlated table has many


def find_sets(sample: Sample, proposals: Sequence[Proposal]) -> Array:
    """Return a row for each set that marks its columns, the close sets first.

    A column that was never proposed has no vote to share.
    """
    columns = np.unique(np.concatenate([proposal.columns for proposal in proposals]))
    sets = np.zeros((0, len(columns)), bool)
    if len(columns) > 1:
        tree = linkage(squareform(1 - sample.correlations(columns), checks=False), "complete")
        for least in (_CLOSE, _LOOSE):
            clusters = fcluster(tree, 1 - least, "distance")
            with_company = np.flatnonzero(np.bincount(clusters) > 1)
            sets = np.vstack([sets, clusters == with_company[:, None]])
    among_all = np.zeros((len(sets), sample.table.X.shape[1]), bool)
    among_all[:, columns] = sets
    return among_all


def set_table(sample: Sample, sets: Array, scores: Array, features: pd.DataFrame, limit: float) -> pd.DataFrame:
    """Return the close sets that have a selected member, and any set that reaches the bound without one."""
    is_selected = features["selected"].to_numpy()
    rows: list[tuple[tuple[str, ...], int, float, float, float]] = []
    for members, frequency, bound in zip(sets, frequencies(scores, limit), bounds(scores), strict=True):
        n_selected = int(is_selected[members].sum())
        if not (n_selected or bound <= limit):
            continue
        correlation = sample.correlations(members).min()
        if correlation >= _CLOSE or (not n_selected and bound <= limit / _STRICTER):
            names = tuple(surest_first(features[members]).index)
            rows = [row for row in rows if not set(row[0]) <= set(names)]  # a loose set replaces its parts
            rows.append((names, n_selected, correlation, frequency, bound))

    table = pd.DataFrame(rows, columns=["features", "n_selected", "correlation", "frequency", "bound"])
    return table.sort_values("bound").set_axis(pd.RangeIndex(1, len(rows) + 1, name="set"))

"""Columns that a stream's first batch could not measure, because it had too few different values of them."""

from dataclasses import replace

import numpy as np

from .._core import Array
from .columns import Columns
from .description import Description

_TINY = 4  # rows, below which a deviation can be wrong many times over
_ENOUGH = 100  # values, after which a column keeps its mean and deviation


def first_counts(description: Description) -> Array:
    """Return the number of values behind each column's units. One that is well measured counts as settled."""
    is_rough = (description.known < 0.5) | (description.n_rows < _TINY)
    counts = np.where(is_rough, description.known * description.n_rows, _ENOUGH)
    counts[description.columns.std == 0] = 0
    return counts


def remeasured(columns: Columns, counts: Array | None, X: Array) -> tuple[Columns, Array]:
    """Pool a batch's values into the units of the columns that are not settled, and return the new counts too."""
    if counts is None:
        counts = np.where(columns.std > 0, _ENOUGH, 0.0)
    late = np.flatnonzero(counts < _ENOUGH)
    late = late[~np.isnan(X[:, late]).all(axis=0)]
    if not len(late):
        return columns, counts

    offsets = X[:, late] - columns.mean[late]
    n_new = np.count_nonzero(~np.isnan(offsets), axis=0)
    shift = np.nanmean(offsets, axis=0)
    variance = np.nanvar(offsets, axis=0)

    # A constant may have stood in for a measurement, so it is forgotten once the column varies.
    was_constant = columns.std[late] == 0
    n_old = np.where(was_constant & (variance > 0), 0, counts[late])
    share = n_new / (n_old + n_new)
    pooled = (1 - share) * (columns.std[late] ** 2 + share * shift**2) + share * variance

    mean = columns.mean.copy()
    mean[late] += share * shift
    std = columns.std.copy()
    std[late] = np.sqrt(pooled) * (np.sqrt(pooled) > 1e-12 * np.abs(mean[late]))  # less is rounding error
    counts = counts.copy()
    counts[late] = np.where(std[late] > 0, n_old + n_new, 1)
    return replace(columns, mean=mean, std=std), counts

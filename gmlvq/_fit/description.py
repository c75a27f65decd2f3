"""What a fit first learns from the data: the columns' units, and how they vary together."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._core import Array
from .._core.memory import require_memory
from .._core.table import Rows, Table, block_sum, map_rows, sums_by
from .blindness import NothingVaries
from .columns import Columns
from .settings import Data

RANK_TOL = 1e-10  # a direction with less of the leading variance than this is rounding error
_ROUNDING = 2 * np.finfo(float).eps


@dataclass(frozen=True)
class Description:
    """The columns, and the shape of the standardised data."""

    columns: Columns
    extremes: Array  # the least and the greatest value of each column, as two rows
    n_rows: int
    known: Array  # the share of each column that is no gap
    has_gaps: bool
    axes: Array  # the principal axes, as rows
    variances: Array  # along them
    class_means: Array
    class_weights: Array


def describe(data: Data) -> Description:
    """Measure the columns in a few passes over the table."""
    extremes = extremes_of(data.table)
    middle, reach = _ranges(extremes)
    varies = reach > 0
    if not varies.any():
        raise NothingVaries(
            f"All {len(reach)} feature(s) are constant or missing, so the classes cannot be told apart. "
            "Add one that varies."
        )

    unit = np.where(varies, reach, 1)  # in which no square overflows
    first = block_sum(data.table, _moment, middle, unit, 1)
    mean = middle + unit * first.mean
    second = block_sum(data.table, _moment, mean, unit, 2)
    std = reach * np.sqrt(second.mean)

    # Gaps are filled with the means at first, and then twice with what the covariance so far expects.
    columns = Columns(mean, std, F=np.zeros((1, len(mean))))
    spread = _spread(data, columns)
    ridge = 0.02 + min(varies.sum() / data.n_rows, 2)  # shrinks more, the fewer rows there are to a column
    for _ in range(2 if first.n_gaps else 1):
        shares = spread.variances / (spread.variances + ridge)
        columns = replace(columns, F=np.sqrt(shares)[:, None] * spread.axes)
        if first.n_gaps:
            spread = _spread(data, columns)

    return Description(
        columns=columns,
        extremes=extremes,
        n_rows=data.n_rows,
        known=first.weight,
        has_gaps=first.n_gaps > 0,
        axes=spread.axes,
        variances=spread.variances,
        class_means=spread.class_means,
        class_weights=spread.class_weights,
    )


def _extremes(part: Table) -> Array:
    if not len(part.X):
        return np.full((2, part.X.shape[1]), np.nan)
    return np.array([np.fmin.reduce(part.X, axis=0), np.fmax.reduce(part.X, axis=0)], dtype=float)


def extremes_of(table: Rows) -> Array:
    """Return each column's least and greatest value, which are NaN if it was never measured."""
    of_parts = np.concatenate(table.each(_extremes))
    return np.array([np.fmin.reduce(of_parts), np.fmax.reduce(of_parts)])


def _ranges(extremes: Array) -> tuple[Array, Array]:
    """Return the middle of each column's range and its half width, which is zero if it is only rounding."""
    low, high = np.where(np.isnan(extremes), 0, extremes)
    reach = high / 2 - low / 2  # halved first, lest it overflow
    reach[reach <= _ROUNDING * np.maximum(-low, high)] = 0
    return low / 2 + high / 2, reach


class _Moment(NamedTuple):
    """A sum over each column's known values."""

    total: Array
    weight: Array
    n_gaps: int

    @property
    def mean(self) -> Array:
        return self.total / np.where(self.weight > 0, self.weight, 1)


def _moment(X: Array, y: Array, weight: Array, origin: Array, unit: Array, power: int) -> _Moment:
    terms = X - origin
    terms /= unit
    if power == 2:
        terms *= terms
    total = weight @ terms
    if not np.isnan(total).any():
        return _Moment(total, np.full(len(total), weight.sum()), 0)
    gaps = np.isnan(terms)
    return _Moment(weight @ np.where(gaps, 0, terms), weight @ ~gaps, int(gaps.sum()))


class _Spread(NamedTuple):
    axes: Array
    variances: Array
    class_sums: Array
    class_weights: Array

    @property
    def class_means(self) -> Array:
        return self.class_sums / np.where(self.class_weights > 0, self.class_weights, 1)[:, None]


class _Products(NamedTuple):
    covariance: Array
    class_sums: Array
    class_weights: Array


def _products(X: Array, y: Array, weight: Array, columns: Columns, n_classes: int) -> _Products:
    Z = columns.standardised(X)
    class_sums = sums_by(y, n_classes, Z, weight)
    Z *= np.sqrt(weight)[:, None]
    return _Products(Z.T @ Z, class_sums, np.bincount(y, weight, n_classes))


def principal_axes(root: Array, least: float = 1e-13) -> tuple[Array, Array]:
    """Return the variances and the axes of the covariance rootᵀ root, by way of the smaller of two matrices."""
    if len(root) >= root.shape[1]:
        return _leading(root.T @ root, least)
    variances, vectors = _leading(root @ root.T, least)
    return variances, (vectors / np.sqrt(variances)[:, None]) @ root


def _leading(covariance: Array, least: float) -> tuple[Array, Array]:
    """Return the eigenvalues that are more than rounding error, and their eigenvectors as rows."""
    variances, vectors = np.linalg.eigh(covariance)
    keep = variances > least * variances[-1]
    return variances[keep], vectors.T[keep]


def _spread(data: Data, columns: Columns) -> _Spread:
    N = len(columns.mean)
    if isinstance(data.table, Table) and data.n_rows < N:
        return _wide_spread(data.table, columns, len(data.classes))
    require_memory(20 * N * N, f"The covariance of {N} columns", "Use fewer columns, or pass a wide table in memory.")
    products = block_sum(data.table, _products, columns, len(data.classes))
    variances, axes = _leading(products.covariance, RANK_TOL)
    return _Spread(axes * (columns.std > 0), variances, products.class_sums, products.class_weights)


def _wide_spread(table: Table, columns: Columns, n_classes: int) -> _Spread:
    P, N = table.X.shape
    require_memory(3 * P * N + 4 * P * P, "Finding the span of the data", "Use fewer rows or columns.")
    Z = map_rows(table.X, columns.standardised, (N,))
    class_sums = sums_by(table.y, n_classes, Z, table.weight)
    Z *= np.sqrt(table.weight)[:, None]
    variances, axes = principal_axes(Z, RANK_TOL)
    return _Spread(axes, variances, class_sums, np.bincount(table.y, table.weight, n_classes))

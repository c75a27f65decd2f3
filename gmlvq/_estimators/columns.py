"""What a fit learns about the columns: their units, how they vary together, and so how to fill gaps."""

from dataclasses import dataclass, replace

import numpy as np

from .._core import Array
from .._core.machine import require_memory
from .._core.table import Rows, Table, block_sum, map_rows, sums_by

_RANK_TOL = 1e-10  # a direction with less of the leading variance than this is rounding error


@dataclass(frozen=True)
class Columns:
    """Means, standard deviations (zero for a constant column) and the model for gaps.

    That model is a Gaussian on the standardised columns, with precision proportional to I − FᵀF.
    """

    mean: Array
    std: Array
    F: Array

    def standardised(self, X: Array) -> Array:
        """Return standard scores, with each gap replaced by its expectation given the rest of its row."""
        Z = X - self.mean
        Z /= np.where(self.std > 0, self.std, np.inf)
        if np.vdot(Z, Z) < 1e200:
            return Z
        gaps = np.isnan(Z)
        Z = np.where(gaps, 0, Z).clip(-1e100, 1e100)  # so that no outlier overflows a distance
        rows = gaps.any(axis=1)
        Z[rows] += self._expected(Z[rows], gaps[rows])
        return Z

    def _expected(self, Z: Array, gaps: Array) -> Array:
        """Minimise z(I − FᵀF)zᵀ over each row's gaps, by conjugate gradients on all rows at once."""
        fill = np.zeros_like(Z)
        direction = residual = gaps * (Z @ self.F.T @ self.F)
        size = (residual**2).sum(axis=1, keepdims=True)
        enough = 1e-24 * size
        for _ in range(200):
            if not (active := size > enough).any():
                break
            image = gaps * (direction - direction @ self.F.T @ self.F)
            step = active * size / np.where(active, (direction * image).sum(axis=1, keepdims=True), 1)
            fill += step * direction
            residual = residual - step * image
            size, old = (residual**2).sum(axis=1, keepdims=True), size
            direction = residual + active * size / np.where(active, old, 1) * direction
        return fill


@dataclass(frozen=True)
class Spread:
    """The principal axes (rows) and variances of the standardised data, and each class's mean and weight."""

    axes: Array
    variances: Array
    class_means: Array
    class_weights: Array


def _extremes(part: Table) -> tuple[Array, Array]:
    if not len(part.X):
        return (np.full(part.X.shape[1], np.nan),) * 2
    return np.fmin.reduce(part.X, axis=0).astype(float), np.fmax.reduce(part.X, axis=0).astype(float)


def _power_sums(X: Array, y: Array, weight: Array, origin: Array, unit: Array, power: int) -> tuple[Array, Array, int]:
    terms = (X - origin) / unit
    terms = terms if power == 1 else terms * terms
    total = weight @ terms
    if not np.isnan(total).any():
        return total, np.full(len(total), weight.sum()), 0
    gaps = np.isnan(terms)
    return weight @ np.where(gaps, 0, terms), weight @ ~gaps, int(gaps.sum())


def column_moment(table: Rows, origin: Array, unit: Array, power: int) -> tuple[Array, bool]:
    """Return the mean of ((x − origin)/unit)^power over each column's known values, and whether any is unknown."""
    total, known, n_gaps = block_sum(table, _power_sums, origin, unit, power)
    return total / np.where(known > 0, known, 1), n_gaps > 0


def _scatter(X: Array, y: Array, weight: Array, columns: Columns, n_classes: int) -> tuple[Array, Array, Array]:
    Z = columns.standardised(X)
    sums, masses = sums_by(y, n_classes, Z, weight)
    Z *= np.sqrt(weight)[:, None]
    return Z.T @ Z, sums, masses


def _spread(table: Rows, columns: Columns, n_classes: int) -> Spread:
    N = len(columns.mean)
    if isinstance(table, Table) and len(table.X) < N:  # wide: the P×P matrix has the same eigenvalues
        require_memory(
            3 * table.X.size + 4 * len(table.X) ** 2, "Finding the span of the data", "Use fewer rows or columns."
        )
        Z = map_rows(table.X, columns.standardised, (N,))
        sums, masses = sums_by(table.y, n_classes, Z, table.weight)
        Z *= np.sqrt(table.weight)[:, None]
        variances, vectors = np.linalg.eigh(Z @ Z.T)
        keep = variances > _RANK_TOL * variances[-1]
        axes = (vectors[:, keep] / np.sqrt(variances[keep])).T @ Z
    else:
        require_memory(
            20 * N * N, f"The covariance of {N} columns", "Use fewer columns, or pass a wide table in memory."
        )
        scatter, sums, masses = block_sum(table, _scatter, columns, n_classes)
        variances, vectors = np.linalg.eigh(scatter)
        keep = variances > _RANK_TOL * variances[-1]
        axes = vectors[:, keep].T * (columns.std > 0)
    return Spread(axes, variances[keep], sums / np.where(masses > 0, masses, 1)[:, None], masses)


def describe(table: Rows, n_rows: int, n_classes: int) -> tuple[Columns, Spread]:
    """Measure the columns in a few passes over the table."""
    lows, highs = zip(*table.each(_extremes), strict=True)
    low, high = np.nan_to_num(np.fmin.reduce(lows)), np.nan_to_num(np.fmax.reduce(highs))
    varies = high / 2 - low / 2 > 2 * np.finfo(float).eps * np.maximum(-low, high)
    if not varies.any():
        raise ValueError(
            f"All {len(low)} feature(s) are constant or missing, so the classes cannot be told apart. "
            "Add one that varies."
        )
    middle, unit = low / 2 + high / 2, np.where(varies, high / 2 - low / 2, 1)  # units in which no square overflows
    shift, has_gaps = column_moment(table, middle, unit, 1)
    mean = middle + shift * unit
    std = varies * unit * np.sqrt(column_moment(table, mean, unit, 2)[0])
    columns = Columns(mean, std, np.zeros((1, len(mean))))
    spread = _spread(table, columns, n_classes)
    # The covariance is shrunk towards I, the more the fewer rows there are to a column.
    ridge = 0.02 + min(varies.sum() / n_rows, 2)
    for _ in range(2 if has_gaps else 1):
        columns = replace(columns, F=np.sqrt(spread.variances / (spread.variances + ridge))[:, None] * spread.axes)
        if has_gaps:
            spread = _spread(table, columns, n_classes)
    return columns, spread

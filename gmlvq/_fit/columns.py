"""The columns' units, and how to fill their gaps."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from .._core import Array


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
        entries = Z.ravel(order="K")
        if entries @ entries < 1e200:  # neither a gap nor a wild value
            return Z

        gaps = np.isnan(Z)
        Z = np.where(gaps, 0, Z).clip(-1e100, 1e100)  # so that no outlier overflows a distance
        rows = gaps.any(axis=1)
        Z[rows] += self._expected(Z[rows], gaps[rows])
        return Z

    def reading_only(self, used: Array) -> "Columns":
        """Return the model that fills a gap in a used column as this one does if all the others are gaps too.

        That is the Gaussian's marginal, whose precision is a Schur complement.
        """
        others = self.F[:, ~used]
        root = np.linalg.cholesky(np.eye(len(others)) - others @ others.T)
        F = np.zeros_like(self.F)
        F[:, used] = solve_triangular(root, self.F[:, used], lower=True)
        return replace(self, F=F)

    def _expected(self, Z: Array, gaps: Array) -> Array:
        """Minimise z(I − FᵀF)zᵀ over each row's gaps, by conjugate gradients on all rows at once."""
        fill = np.zeros_like(Z)
        residual = gaps * (Z @ self.F.T @ self.F)
        direction = residual
        size = _row_products(residual, residual)
        enough = 1e-24 * size
        for _ in range(200):
            active = size > enough
            if not active.any():
                break
            image = gaps * (direction - direction @ self.F.T @ self.F)
            step = size / np.where(active, _row_products(direction, image), np.inf)
            fill += step * direction
            residual = residual - step * image

            old_size = np.where(active, size, np.inf)
            size = _row_products(residual, residual)
            direction = residual + size / old_size * direction
        return fill


def _row_products(A: Array, B: Array) -> Array:
    return (A * B).sum(axis=1, keepdims=True)

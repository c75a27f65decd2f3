"""The coordinates in which a fit works.

A row goes from the user's units to *scaled* columns, in which Ω is defined; from there to an
orthonormal basis of the *span* of the data; and for a quasi-Newton solver on to *working*
coordinates, in which the classes are round. Vectors are rows throughout.
"""

import numpy as np

from .._core import Array
from .columns import Columns, Spread

_SHRINKAGE = 0.01  # added to the within-class variances, in units of a column's total variance


class Coordinates:
    """The maps between the three spaces. Without `rotate`, the span is that of all columns that vary."""

    def __init__(
        self,
        columns: Columns,
        scale: Array,
        spread: Spread | None = None,
        *,
        rotate: bool = False,
        whiten: bool = False,
    ) -> None:
        self.columns, self.scale = columns, scale
        self.stretch = columns.std / scale
        self.varying = np.flatnonzero(columns.std)
        self.size = len(self.varying)
        self.basis: Array | None = None
        self.to_working: Array | None = None
        self.from_working: Array | None = None
        self._direct: Array | None = None
        if spread is None or not rotate:
            return
        axes = spread.axes * self.stretch
        if len(axes) < self.size:
            self.size = len(axes)
            is_standardised = (self.stretch[self.varying] == 1).all()
            self.basis = axes if is_standardised else np.linalg.qr(axes.T)[0].T * (columns.std > 0)
        if whiten:
            means = spread.class_means @ spread.axes.T
            within = np.diag(spread.variances + _SHRINKAGE) - (means.T * spread.class_weights) @ means
            root = np.linalg.cholesky(within)
            self.from_working = root.T @ self.into_span(axes)
            self.to_working = np.linalg.inv(self.from_working)
            self._direct = spread.axes.T @ np.linalg.inv(root).T

    def into_span(self, scaled: Array) -> Array:
        return scaled[..., self.varying] if self.basis is None else scaled @ self.basis.T

    def out_of_span(self, vectors: Array) -> Array:
        if self.basis is not None:
            return vectors @ self.basis
        scaled = np.zeros((*vectors.shape[:-1], len(self.scale)))
        scaled[..., self.varying] = vectors
        return scaled

    def rows(self, X: Array) -> Array:
        """From the user's units to working coordinates."""
        Z = self.columns.standardised(X)
        return self.into_span(Z * self.stretch) if self._direct is None else Z @ self._direct

    def points_in(self, points: Array) -> Array:
        """From the span to working coordinates."""
        return points if self.to_working is None else points @ self.to_working

    def points_out(self, points: Array) -> Array:
        return points if self.from_working is None else points @ self.from_working

    def omega_in(self, omega: Array) -> Array:
        """From the span to working coordinates, so that every distance stays as it is."""
        return omega if self.from_working is None else omega @ self.from_working.T

    def omega_out(self, omega: Array) -> Array:
        return omega if self.to_working is None else omega @ self.to_working.T

    def lift(self, entrywise: bool) -> Array | None:
        """Return the matrix that takes a working Ω to the span, or for an entrywise penalty to the columns."""
        lift = None if self.to_working is None else self.to_working.T
        if entrywise and self.basis is not None:
            return (self.basis if lift is None else lift @ self.basis)[:, self.varying]
        return lift

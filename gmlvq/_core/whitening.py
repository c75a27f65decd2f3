"""The coordinates in which a solver works.

A sample goes from the user's units to *scaled* features (x − mean)/scale, in which Ω is defined. From there it goes
to an orthonormal basis of the *span* of the data, and by whitening on to *working* coordinates, in which the classes
are round. Ω goes the opposite way, so that every distance stays as it is.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import Array
from .metric import IDENTITY
from .preprocessing import Statistics

# Added to the variances within the classes, some of which are zero in wide data.
_SHRINKAGE = 0.01


@dataclass(frozen=True, eq=False)
class Space:
    """The maps between those coordinates. Without a `basis`, the span is that of the features that vary.

    A vector x in the span has the working coordinates x @ whitening, and Ω has Ω @ unwhitening.T.
    """

    statistics: Statistics
    scale: Array
    basis: Array | None = None
    whitening: Array = IDENTITY
    unwhitening: Array = IDENTITY

    @cached_property
    def std(self) -> Array:
        """The standard deviations of the scaled features."""
        return self.statistics.standardizer.std / self.scale

    @cached_property
    def varying(self) -> Array:
        return np.flatnonzero(self.std)

    @property
    def size(self) -> int:
        """The dimension of the span."""
        return len(self.varying if self.basis is None else self.basis)

    def scaled(self, X: Array) -> Array:
        return (X - self.statistics.standardizer.mean) / self.scale

    def to_span(self, scaled: Array) -> Array:
        return scaled[..., self.varying] if self.basis is None else scaled @ self.basis.T

    def from_span(self, vectors: Array) -> Array:
        if self.basis is not None:
            return vectors @ self.basis
        scaled = np.zeros((*vectors.shape[:-1], len(self.scale)))
        scaled[..., self.varying] = vectors
        return scaled

    def from_scores(self, Z: Array) -> Array:
        """Take standard scores to the span."""
        return self.to_span(Z * self.std)

    def covariance_root(self) -> Array:
        """Return a matrix whose rootᵀ root is the covariance of the data in the span."""
        return np.sqrt(self.statistics.variances)[:, None] * self.from_scores(
            self.statistics.axes
        )

    def transform(self, X: Array) -> Array:
        """Take samples all the way, from the user's units to working coordinates."""
        return self.from_scores(self.statistics.standardizer.transform(X)) @ self.whitening


def in_span(space: Space) -> Space:
    """Confine Ω to the span of the data. A part outside it would change no training distance."""
    axes = space.statistics.axes
    if len(axes) == space.size:  # the features that vary are a basis already
        return space
    if (space.std[space.varying] != 1).any():  # scaled axes are no longer orthonormal
        axes = np.linalg.qr((axes * space.std).T).Q.T * (space.std > 0)
    return replace(space, basis=axes)


def whiten(space: Space) -> Space:
    """Return the space in which the covariance within the classes, the total less that between them, is about I."""
    statistics = space.statistics
    means = statistics.class_means @ statistics.axes.T
    between = (means.T * statistics.class_weights) @ means
    within = np.diag(statistics.variances + _SHRINKAGE) - between

    root = np.linalg.cholesky(within).T @ space.from_scores(statistics.axes)
    # If the basis spans only a part of the data, a square root will do.
    if len(root) > space.size:
        root = np.linalg.qr(root).R
    return replace(space, whitening=np.linalg.inv(root), unwhitening=root)

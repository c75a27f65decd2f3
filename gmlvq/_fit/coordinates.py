"""The coordinates in which a fit works.

A row goes from the user's units to *scaled* columns, in which Ω is defined; from there to an
orthonormal basis of the *span* of the data; and for a solver that wants it on to *working*
coordinates, in which the classes are round. The scaled columns are the standard scores, unless
`standardize` is off. The span leaves out any directions to ignore. Vectors are rows throughout.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._core import Array
from .._core.linear import IDENTITY, LinearMap
from .._core.memory import require_memory
from .._core.problem import Parameters
from .._core.table import Block
from .blindness import Ignored
from .columns import Columns
from .description import Description
from .settings import Settings

_SHRINKAGE = 0.01  # added to the variances within the classes, some of which are zero in wide data


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The maps between those spaces. Without a `basis`, the span is that of the columns that vary."""

    columns: Columns
    scale: Array
    ignored: Ignored
    basis: Array | None = None
    to_working: LinearMap = IDENTITY
    from_working: LinearMap = IDENTITY

    @cached_property
    def stretch(self) -> Array:
        """The factors from standard scores to scaled columns."""
        return self.columns.std / self.scale

    @cached_property
    def varying(self) -> Array:
        return np.flatnonzero(self.columns.std)

    @property
    def size(self) -> int:
        """The dimension of the span."""
        return len(self.varying if self.basis is None else self.basis)

    @property
    def is_whitened(self) -> bool:
        return self.to_working is not IDENTITY

    def scaled(self, points: Array) -> Array:
        """From the user's units to scaled columns."""
        return (points - self.columns.mean) / self.scale

    def into_span(self, scaled: Array) -> Array:
        if self.basis is None:
            return self.ignored.removed_from(scaled)[..., self.varying]
        return scaled @ self.basis.T

    def out_of_span(self, vectors: Array) -> Array:
        if self.basis is not None:
            return vectors @ self.basis
        scaled = np.zeros((*vectors.shape[:-1], len(self.scale)))
        scaled[..., self.varying] = vectors
        return scaled

    def working(self, parameters: Parameters) -> Parameters:
        """Take prototypes and Ω from the span to working coordinates, so that every distance stays as it is."""
        omega = self.from_working.T(parameters.omega)
        return Parameters(self.to_working(parameters.W), np.ascontiguousarray(omega))

    def omega_in_span(self, omega: Array) -> Array:
        return self.to_working.T(omega)

    def route(self) -> Block:
        """Return the function that takes rows all the way, from the user's units to working coordinates."""
        standardised = self.columns.standardised
        if self.to_working.matrix is None:
            return lambda X: self.into_span(standardised(X) * self.stretch)
        # The same steps, multiplied out.
        matrix = np.ascontiguousarray((self.out_of_span(self.to_working.matrix.T) * self.stretch).T)
        return lambda X: standardised(X) @ matrix

    def lift(self, to_columns: bool) -> LinearMap:
        """Return the map that takes a working Ω to the span, or on to the columns that vary."""
        lift = self.to_working.T
        if not to_columns or self.basis is None:
            return lift
        basis = self.basis[:, self.varying]
        return LinearMap(basis if lift.matrix is None else lift.matrix @ basis)


def scaled_columns(columns: Columns, settings: Settings) -> Coordinates:
    """Return the coordinates that only scale the columns."""
    scale = _scale(columns, settings)
    return Coordinates(columns, scale, Ignored.among(settings.ignored, columns, scale))


def _scale(columns: Columns, settings: Settings) -> Array:
    if settings.standardize:
        return np.where(columns.std > 0, columns.std, 1)
    # One factor for all columns leaves the model as it is.
    factor = columns.std.max() if settings.precondition else 1.0
    if settings.has_noise:  # which is meant for features whose mean variance is one
        shares = columns.std[columns.std > 0] / columns.std.max()
        factor = columns.std.max() * np.sqrt(np.mean(shares**2))
    return np.full(len(columns.std), factor)


def choose_coordinates(description: Description, settings: Settings) -> Coordinates:
    coordinates = scaled_columns(description.columns, settings)
    if settings.metric.is_diagonal or settings.has_noise:  # another basis would mix the features
        return coordinates
    coordinates = _in_the_span(coordinates, description)
    if settings.precondition:
        return _whitened(coordinates, description)
    return coordinates


def _in_the_span(coordinates: Coordinates, description: Description) -> Coordinates:
    axes = description.axes
    if len(axes) == coordinates.size:  # the columns that vary are a basis already
        return beside_the_ignored(coordinates)
    if (coordinates.stretch[coordinates.varying] != 1).any():  # stretched axes are no longer orthonormal
        axes = np.linalg.qr((axes * coordinates.stretch).T).Q.T
        axes *= description.columns.std > 0
    return beside_the_ignored(replace(coordinates, basis=axes))


def beside_the_ignored(coordinates: Coordinates) -> Coordinates:
    """Return coordinates in which no Ω can see the directions to ignore, so that a solver needs no constraint."""
    if not coordinates.ignored:
        return coordinates
    require_memory(6 * coordinates.size * len(coordinates.scale), "Ignoring a direction", "Use fewer columns.")
    span = coordinates.out_of_span(np.eye(coordinates.size))
    return replace(coordinates, basis=coordinates.ignored.rest_of(span))


def _whitened(coordinates: Coordinates, description: Description) -> Coordinates:
    # Along the principal axes, the covariance within the classes is the total less that between them.
    means = description.class_means @ description.axes.T
    between = (means.T * description.class_weights) @ means
    within = np.diag(description.variances + _SHRINKAGE) - between

    axes = coordinates.into_span(description.axes * coordinates.stretch)
    from_working = np.linalg.cholesky(within).T @ axes
    if len(from_working) > coordinates.size:  # some directions are ignored, and a square root will do
        from_working = np.linalg.qr(from_working).R
    to_working = np.linalg.inv(from_working)
    return replace(coordinates, to_working=LinearMap(to_working), from_working=LinearMap(from_working))

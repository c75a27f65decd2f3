"""A linear map of rows that costs nothing where it is the identity."""

from dataclasses import dataclass

from . import Array


@dataclass(frozen=True, eq=False)
class LinearMap:
    """Multiplies rows by a matrix, or without one leaves them as they are."""

    matrix: Array | None = None

    def __call__(self, rows: Array) -> Array:
        if self.matrix is None:
            return rows
        return rows @ self.matrix

    @property
    def T(self) -> "LinearMap":
        if self.matrix is None:
            return self
        return LinearMap(self.matrix.T)


IDENTITY = LinearMap()

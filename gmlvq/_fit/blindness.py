"""The directions that a model is to ignore. Each row of Ω stays at right angles to them."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.linalg import qr

from .._core import Array
from .._core.metric import column_lengths
from .columns import Columns

_ROUNDING = 1e-12  # in a vector of length one


class NothingVaries(ValueError):
    """The samples do not differ in anything that a model may see."""


@dataclass(frozen=True, eq=False)
class Ignored:
    """An orthonormal basis of those directions, as rows. There may be none."""

    axes: Array = field(default_factory=lambda: np.empty((0, 0)))

    @classmethod
    def of(cls, directions: Array | None, scale: Array) -> Self:
        """Take directions from the user's units to columns that are divided by `scale`, which may be infinite."""
        if directions is None:
            return cls()
        scaled = directions / scale
        largest = np.abs(scaled).max(axis=1, keepdims=True)
        return cls(_orthonormal(scaled / np.where(largest > 0, largest, 1)))

    @classmethod
    def among(cls, directions: Array | None, columns: Columns, scale: Array) -> Self:
        """Do so for the columns that vary, of which something must be left."""
        ignored = cls.of(directions, np.where(columns.std > 0, scale, np.inf))
        ignored._require_room(int(np.count_nonzero(columns.std)) - len(ignored))
        return ignored

    def _require_room(self, n_dimensions: int) -> None:
        if n_dimensions <= 0:
            raise NothingVaries(
                f"The rows vary only along the {len(self)} direction(s) to ignore, so nothing is left to tell the "
                "classes by. Ignore fewer directions, or add columns that can measure the shift, such as a reference."
            )

    def __len__(self) -> int:
        return len(self.axes)

    def within(self, columns: Array) -> "Ignored":
        """Return what an Ω must ignore if it reads only these columns."""
        if not self:
            return self
        return Ignored(_orthonormal(self.axes[:, columns]))

    def helpers(self, n_columns: int) -> Array:
        """Mark as many columns as there are directions, which together can cancel any of them most cheaply."""
        marks = np.zeros(n_columns, bool)
        if self:
            _, pivots = qr(self.axes, mode="r", pivoting=True)
            marks[pivots[: len(self)]] = True
        return marks

    def removed_from(self, rows: Array) -> Array:
        if not self:
            return rows
        return rows - rows @ self.axes.T @ self.axes

    def blinded(self, omega: Array) -> Array:
        """Return the nearest Ω that ignores these directions, and reads no further column."""
        if not self:
            return omega
        used = column_lengths(omega) > 0
        blind = np.zeros_like(omega)
        blind[..., used] = self.within(used).removed_from(omega[..., used])
        return blind * (column_lengths(blind) > 1e-14)

    def rest_of(self, basis: Array) -> Array:
        """Return an orthonormal basis for what the projection leaves of another one's span."""
        rest = _orthonormal(self.removed_from(basis), least=1e-5)
        self._require_room(len(rest))
        return self.removed_from(rest)  # a short remnant has magnified its rounding errors


def _orthonormal(rows: Array, least: float = _ROUNDING) -> Array:
    _, sigma, axes = np.linalg.svd(rows, full_matrices=False)
    return axes[sigma > least] * rows.any(axis=0)  # an empty column stays exactly empty

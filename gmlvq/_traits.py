"""What a penalty has not declared about itself, found by trying it."""

from dataclasses import dataclass

import numpy as np

from ._core import Array
from ._core.memory import require_memory
from .penalties import Penalty

_MOST_PROBED = 1000  # columns


@dataclass(frozen=True)
class _AsMatrix(Penalty):
    penalty: Penalty

    def raw(self, omega: Array) -> tuple[float, Array]:
        remedy = "Let its raw take the diagonal as a vector, and declare takes_diagonal = True."
        require_memory(4 * len(omega) ** 2, f"{type(self.penalty).__name__} on a full matrix", remedy)
        value, gradient = self.penalty.raw(np.diag(omega))
        return value, np.diag(gradient)


def _pull(penalty: Penalty, diagonal: Array) -> Array | None:
    """Return the direction of the gradient, or None if the penalty fails on this form or does nothing."""
    try:
        with np.errstate(all="ignore"):
            value, gradient = penalty(diagonal)
    except Exception:  # the user's code, on a shape that it may never have been meant for
        return None
    length = np.linalg.norm(gradient)
    if gradient.shape != diagonal.shape or not (np.isfinite(value) and 1e-12 < length < np.inf):
        return None
    return gradient / length


def for_diagonals(penalty: Penalty, size: int) -> Penalty:
    """Return the penalty itself if it reads a vector as a diagonal, and otherwise a form that hands it the matrix.

    One that does not say is tried on both. A formula for matrices may well run on a vector, and mean something else.
    """
    if getattr(penalty, "takes_diagonal", False):
        return penalty
    probe = np.linspace(1, 2, min(size, _MOST_PROBED))
    on_matrix = _pull(_AsMatrix(penalty), probe)
    on_vector = _pull(penalty, probe)
    if on_matrix is None:
        return penalty
    if on_vector is not None and np.allclose(on_vector, on_matrix, atol=1e-6):
        return penalty
    return _AsMatrix(penalty)


def ignores_rotation(penalty: Penalty, omega: Array) -> bool:
    """Tell whether the penalty depends on Λ alone, so that Ω and a rotation of it have one value."""
    if penalty.spectral:
        return True
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(len(omega), len(omega)))).Q
    value, _ = penalty(omega)
    rotated, _ = penalty(rotation @ omega)
    return bool(np.isclose(value, rotated, rtol=1e-9, atol=1e-12))

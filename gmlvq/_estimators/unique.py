"""From where the solver stopped to the one form that stands for all equivalent models."""

from collections.abc import Iterator

import numpy as np

from .._core import Array
from .._core.cost import distances, project_prototypes
from .._core.objective import Objective
from .._core.table import block_sum, sums_by
from .coordinates import Coordinates

_NEGLIGIBLE = (1e-4, 1e-8, 1e-14)  # eigenvalues of Λ below these are tried as zeros, the boldest cut first


def _changed(
    X: Array, y: Array, weight: Array, W: Array, labels: Array, matrix_of: Array, old: Array, new: Array
) -> tuple[int]:
    before, after = (labels[distances(X, W, omega, matrix_of).argmin(axis=1)] for omega in (old, new))
    return (int((before != after).sum()),)


def _won(
    X: Array, y: Array, weight: Array, W: Array, labels: Array, matrix_of: Array, omega: Array
) -> tuple[Array, ...]:
    nearest_of_class = np.where(labels == y[:, None], distances(X, W, omega, matrix_of), np.inf).argmin(axis=1)
    return sums_by(nearest_of_class, len(W), X, weight)


def _cuts(sigma: Array) -> Iterator[Array]:
    dropped = 0
    for level in _NEGLIGIBLE:
        keep = sigma**2 > level * (sigma**2).sum(axis=-1, keepdims=True)
        if (~keep).sum() not in (0, dropped):
            dropped = int((~keep).sum())
            yield keep


def unique_form(
    objective: Objective, theta: Array, cost: float, frame: Coordinates, slack: float
) -> tuple[Array, Array, float]:
    """Return the prototypes and Ω, in the span of the data, and their cost.

    A solver only approaches a zero eigenvalue, so tiny ones are set to zero, provided that no
    training prediction changes and the objective rises by no more than `slack`. Along the null
    space, each prototype then moves to the mean of the examples of its class that it wins.
    """
    W, omega = objective.unpack(theta)
    table, model = objective._table, (W, objective._labels, objective._matrix_of)
    if omega.ndim == 3:
        omega = omega / np.linalg.norm(frame.omega_out(omega), axis=(1, 2), keepdims=True)
    if omega.ndim == 1:
        sigma = np.abs(omega)
    else:
        U, sigma, Vt = np.linalg.svd(frame.omega_out(omega), full_matrices=False)
    for keep in _cuts(sigma):
        trimmed = omega * keep if omega.ndim == 1 else (U * keep[..., None, :]) @ (U.mT @ omega)
        new_cost = objective(objective.pack(W, trimmed))[0]
        if new_cost <= cost + slack and not block_sum(table, _changed, *model, omega, trimmed)[0]:
            omega, sigma, cost = trimmed, sigma * keep, new_cost
            break

    sigma = sigma / np.linalg.norm(sigma, axis=-1, keepdims=True)
    if sigma.shape[-1] < frame.size or not sigma.all():
        sums, masses = block_sum(table, _won, *model, omega)
        same_class = objective._labels == objective._labels[:, None]
        idle = masses == 0  # such a prototype takes its whole class as the model to look like
        sums[idle], masses[idle] = same_class[idle] @ sums, same_class[idle] @ masses
        shift = frame.points_out(sums / np.where(masses > 0, masses, np.inf)[:, None] - W * (masses > 0)[:, None])
        if omega.ndim == 1:
            shift *= sigma == 0
        else:
            seen = Vt * (sigma > 0)[..., None]
            shift -= project_prototypes(
                project_prototypes(shift, seen, objective._matrix_of), seen.mT, objective._matrix_of
            )
        W = W + frame.points_in(shift)
    return frame.points_out(W), sigma if omega.ndim == 1 else sigma[..., None] * Vt, cost


def oriented(omega: Array, W: Array, labels: Array) -> Array:
    """Fix each row's sign: later classes lie on its positive side, or failing that its largest entry is positive."""
    trend = (labels - labels.mean()) @ W
    along = omega @ trend
    size = np.abs(omega)
    first_largest = (size >= (1 - 1e-6) * size.max(axis=-1, keepdims=True)).argmax(axis=-1)
    largest = np.take_along_axis(omega, first_largest[..., None], axis=-1)[..., 0]
    decisive = np.abs(along) > 1e-3 * np.linalg.norm(omega, axis=-1) * np.linalg.norm(W - W.mean(axis=0))
    return omega * np.where(np.where(decisive, along, largest) < 0, -1, 1)[..., None] + 0.0

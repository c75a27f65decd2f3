"""Keeping the prototypes near their classes, which noise in the margin drives them away from.

During the descent a penalty holds them. Afterwards they are drawn back, as far as that moves no
decision boundary. Chapter 10 derives both.
"""

import numpy as np
from scipy.linalg import null_space

from .._core import Array
from .._core.problem import Parameters, Problem
from .predictions import means_of_won_rows

_STIFFNESS = 5e-4  # next to nothing within one standard deviation, and more than a fit can gain beyond two
_LEAST_SCALE = 0.05  # at s = 0 the prototypes would coincide


def prototype_penalty(offsets: Array) -> tuple[float, Array]:
    """Return the penalty and its gradient, for prototypes so many standard deviations from their samples' means."""
    cubes = offsets * offsets * offsets
    return _STIFFNESS * float(np.vdot(cubes, offsets)), 4 * _STIFFNESS * cubes


def drawn_back(problem: Problem, parameters: Parameters) -> Parameters:
    """Return the prototypes with the same borders that lie nearest to their rows, as far as Ω sees them.

    Replace each w by sw + t, with one s > 0 and one t. All borders stay if (s − 1)‖Ωw‖² + 2 Ωt·Ωw
    is the same for every prototype, which is linear in s − 1 and t.
    """
    W, omega = parameters
    sigma, axes = _seen(omega, problem.metric.is_diagonal)
    along = W @ axes.T
    wanted = (means_of_won_rows(problem, parameters) - W) @ axes.T

    V = along * sigma
    conditions = np.column_stack([np.vecdot(V, V), 2 * V * sigma])
    allowed = null_space(conditions - conditions.mean(axis=0), rcond=1e-12)

    # Along the axes, prototype j moves by moves[j] @ (s − 1, t).
    moves = np.stack([np.column_stack([w, np.eye(len(w))]) for w in along])
    best, *_ = np.linalg.lstsq(moves.reshape(along.size, -1) @ allowed, wanted.ravel())
    change = allowed @ best
    if 1 + change[0] < _LEAST_SCALE:
        change *= (_LEAST_SCALE - 1) / change[0]
    return Parameters(W + (moves @ change) @ axes, omega)


def _seen(omega: Array, is_diagonal: bool) -> tuple[Array, Array]:
    """Return the singular values of Ω that are not zero, and their axes as rows."""
    if is_diagonal:
        used = np.flatnonzero(omega)
        return np.abs(omega[used]), (used[:, None] == np.arange(len(omega))).astype(float)
    _, sigma, axes = np.linalg.svd(omega, full_matrices=False)
    keep = sigma > 1e-12 * sigma[0]
    return sigma[keep], axes[keep]

"""Keeping the prototypes near their classes, which noise in the margin drives them away from.

During the descent a penalty holds them. Afterwards they are drawn back, as far as that moves no
decision boundary. Chapter 10 derives both.
"""

import numpy as np

from .._core import Array
from .._core.problem import Parameters, Problem
from .predictions import means_of_won_rows

_STIFFNESS = 5e-4  # next to nothing within one standard deviation, and more than a fit can gain beyond two
_LEAST_SCALE = 0.05  # at 1 + a = 0 the prototypes would coincide


def prototype_penalty(offsets: Array) -> tuple[float, Array]:
    """Return the penalty and its gradient, for prototypes so many standard deviations from their samples' means."""
    cubes = offsets * offsets * offsets
    return _STIFFNESS * float(np.vdot(cubes, offsets)), 4 * _STIFFNESS * cubes


def drawn_back(problem: Problem, parameters: Parameters, seen: Array) -> Parameters:
    """Return the prototypes with the same decision boundaries that lie nearest to their samples, as far as Ω sees.

    The rows of `seen` are an orthonormal basis of what it sees. Move each prototype by a times its offset w
    from their centre, and by one vector t. The boundaries stay if a‖Ωw‖² + 2 Ωt·Ωw is the same for all.
    """
    W, omega = parameters
    metric = problem.metric
    offsets = metric.back(metric.forth(W - W.mean(axis=0), seen), seen)
    wanted = metric.back(metric.forth(means_of_won_rows(problem, parameters) - W, seen), seen)

    # In these units of a and t, the best allowed move is the projection of the best of all.
    units = np.append(np.linalg.norm(offsets) or 1.0, np.full(W.shape[1], np.sqrt(len(W))))
    best = np.append(np.vdot(offsets, wanted), wanted.sum(axis=0)) / units
    mapped = metric.forth(offsets, omega)
    conditions = np.column_stack([np.vecdot(mapped, mapped), 2 * metric.back(mapped, omega)]) / units
    conditions -= conditions.mean(axis=0)
    change = (best - np.linalg.pinv(conditions, rtol=1e-12) @ (conditions @ best)) / units

    if 1 + change[0] < _LEAST_SCALE:
        change *= (_LEAST_SCALE - 1) / change[0]
    return Parameters(W + change[0] * offsets + change[1:], omega)

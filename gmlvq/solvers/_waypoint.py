"""Batch descent that sets its own step sizes by comparing each step with the mean of the latest positions."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from .._core import Array
from .._core.checks import check_integer, check_number
from .._core.objective import Objective
from ._base import DivergenceError, Solver, Steps


@dataclass(frozen=True, kw_only=True)
class Waypoint(Solver):
    """Waypoint gradient descent, after Papari, Bunte and Biehl.

    The prototypes and Ω each take a step of a set length against their gradient, and Ω is
    normalised. If the mean of a block's latest positions is no worse than its new position, the
    block jumps to that mean and its step shrinks.

    Parameters
    ----------
    step_prototypes, step_omega : float
        The first step lengths. The defaults suit standardised data.
    waypoints : int
        How many positions are averaged.
    grow : float
        Multiplies both lengths at each iteration.
    shrink : float
        Divides a block's length when it jumps.
    """

    step_prototypes: float = 1.0
    step_omega: float = 2.0
    waypoints: int = 5
    grow: float = 1.1
    shrink: float = 1.5
    default_max_iter = 200

    def __post_init__(self) -> None:
        check_number("step_prototypes", self.step_prototypes, above=0)
        check_number("step_omega", self.step_omega, above=0)
        check_integer("waypoints", self.waypoints, 2)
        check_number("shrink", self.shrink, above=check_number("grow", self.grow, least=1))

    def steps(
        self, objective: Objective, theta: Array, max_iter: int, rng: np.random.Generator
    ) -> Steps:
        blocks = objective.blocks
        lengths = np.array([self.step_prototypes, self.step_omega], dtype=float)
        trail: deque[Array] = deque(maxlen=self.waypoints)
        theta = objective.normalized(theta)
        cost, gradient = objective(theta)
        while True:
            yield theta, cost
            trail.append(theta)
            stepped = theta.copy()
            for block, length in zip(blocks, lengths, strict=False):
                stepped[block] -= (
                    length * gradient[block] / (np.linalg.norm(gradient[block]) or 1)
                )
            theta = stepped = objective.normalized(stepped)
            cost, gradient = objective(theta)

            if len(trail) == self.waypoints:
                mean = objective.normalized(np.mean(trail, axis=0))
                for b, block in enumerate(blocks):
                    jumped = stepped.copy()
                    jumped[block] = mean[block]
                    if objective(jumped)[0] <= cost:
                        theta = theta.copy()
                        theta[block] = mean[block]
                        lengths[b] /= self.shrink
                if theta is not stepped:
                    cost, gradient = objective(theta)
                lengths *= self.grow
            if not np.isfinite(cost):
                raise DivergenceError(
                    f"The cost became {cost}. Lower step_prototypes={self.step_prototypes:g}."
                )

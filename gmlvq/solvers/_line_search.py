"""The search for a step length that meets the Wolfe conditions."""

import math
from typing import NamedTuple

from .._core import Array
from ._base import Function

DECREASE = 1e-4  # c₁
CURVATURE = {"weak": 0.9, "strong": 0.1}  # c₂


class Step(NamedTuple):
    """A move ηp, with the cost and the gradient where it ends."""

    move: Array
    cost: float
    gradient: Array


class _End(NamedTuple):
    """One end of the bracket in which a good step length lies."""

    eta: float
    cost: float
    slope: float


def wolfe_search(
    objective: Function, theta: Array, cost: float, slope: float, p: Array, eta: float, kind: str = "weak"
) -> Step | None:
    """Return a step that lowers the cost enough and, if it can, meets the other Wolfe condition too; or None.

    The strong conditions also refuse a slope that has turned steeply upward. Across a kink it may
    jump from steeply down to steeply up, and before a wall it may never flatten. Then the step
    that comes nearest is returned.
    """
    flat_enough = -CURVATURE[kind] * slope
    low = _End(0.0, cost, slope)
    high = None
    too_short = None
    too_long = None
    for _ in range(30):
        move = eta * p
        step = Step(move, *objective(theta + move))
        here = _End(eta, step.cost, float(step.gradient @ p))

        fell_enough = here.cost < cost and here.cost <= cost + DECREASE * eta * slope
        if not (fell_enough and math.isfinite(here.slope)):
            high = here
        elif here.slope < -flat_enough:
            low = here
            too_short = step
        elif kind == "strong" and here.slope > flat_enough:
            high = here
            too_long = step
        else:
            return step

        if high is None:
            eta *= 4
            continue
        width = high.eta - low.eta
        fall = -low.slope * width
        if fall < 1e-16 * abs(cost):
            break
        most = 0.5 if too_long is None else 0.9
        eta = low.eta + width * _fraction(fall, high.cost - low.cost, most)
    return too_long or too_short


def _fraction(fall: float, rise: float, most: float) -> float:
    """Return how far into the bracket a parabola is lowest, but stay well inside it.

    Across the bracket, the parabola's tangent at the near end falls by `fall`, and it rises by `rise`.
    """
    bend = rise + fall
    if bend <= 0:
        return most
    lowest = fall / (2 * bend)
    return min(lowest, most) if lowest > 0.1 else 0.1

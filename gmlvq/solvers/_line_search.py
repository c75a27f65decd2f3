"""The search for a step length that meets the Wolfe conditions."""

import math

from .._core import Array
from ._base import Function

DECREASE = 1e-4  # c₁
CURVATURE = {"weak": 0.9, "strong": 0.1}  # c₂


def wolfe_search(
    objective: Function,
    theta: Array,
    cost: float,
    slope: float,
    p: Array,
    eta: float,
    kind: str = "weak",
) -> tuple[Array, float, Array] | None:
    """Return the step ηp, cost and gradient at a point that meets the Wolfe conditions, or None.

    The strong conditions also refuse a slope that has turned steeply upward. Across a kink it
    may jump from steeply down to steeply up, and then the step that comes nearest is returned.
    """
    flat_enough = -CURVATURE[kind] * slope
    low = 0.0
    cost_low = cost
    slope_low = slope
    high = math.inf
    cost_high = math.inf
    overshot = None
    for _ in range(30):
        step = eta * p
        new_cost, gradient = objective(theta + step)
        new_slope = float(gradient @ p)

        fell_enough = new_cost < cost and new_cost <= cost + DECREASE * eta * slope
        if not (fell_enough and math.isfinite(new_slope)):  # too far
            high = eta
            cost_high = new_cost
        elif new_slope < -flat_enough:  # not far enough
            low = eta
            cost_low = new_cost
            slope_low = new_slope
        elif kind == "strong" and new_slope > flat_enough:  # well past the lowest point
            high = eta
            cost_high = new_cost
            overshot = step, new_cost, gradient
        else:
            return step, new_cost, gradient

        if high == math.inf:
            eta *= 4
            continue
        fall = -slope_low * (high - low)
        if fall < 1e-16 * abs(cost):
            break
        eta = low + (high - low) * _fraction(fall, cost_high - cost_low, 0.5 if overshot is None else 0.9)
    return overshot


def _fraction(fall: float, rise: float, most: float) -> float:
    """Return how far into the bracket a parabola is lowest, but stay well inside it.

    Across the bracket, the parabola's tangent at the near end falls by `fall`, and it rises by `rise`.
    """
    bend = rise + fall
    if bend <= 0:
        return most
    lowest = fall / (2 * bend)
    return min(lowest, most) if lowest > 0.1 else 0.1

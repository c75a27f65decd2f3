"""BFGS and L-BFGS, which differ only in how they remember the curvature, and their line search."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dsymv, dsyr2

from .._core import Array
from .._core.checks import check_choice, check_integer, check_number
from .._core.kernel import compiled, dot
from ._base import Function, Solver, Steps

DECREASE = 1e-4  # c₁
CURVATURE = {"weak": 0.9, "strong": 0.1}  # c₂


def wolfe_line_search(
    objective: Function,
    theta: Array,
    cost: float,
    slope: float,
    p: Array,
    eta: float,
    kind: str = "weak",
) -> tuple[Array, float, Array] | None:
    """Return a step ηp with the cost and the gradient where it ends, or None if no step lowers the cost enough.

    The step meets Armijo's condition E(θ + ηp) ≤ E + c₁η·slope, and if it can, has a new slope of at least c₂·slope.
    The strong conditions also refuse a slope that has turned steeply upward. At a non-differentiable point it may jump
    from steeply down to steeply up, and before a wall it may never flatten. Then the nearest miss is returned.
    """
    flat_enough = -CURVATURE[kind] * slope
    low, low_cost, low_slope = 0.0, cost, slope  # the ends of a bracket in which a good η lies
    high = high_cost = math.inf
    too_short = too_long = None
    for _ in range(30):
        move = eta * p
        new_cost, gradient = objective(theta + move)
        new_slope = float(gradient @ p)
        step = move, new_cost, gradient

        fell_enough = new_cost < cost and new_cost <= cost + DECREASE * eta * slope
        if not (fell_enough and math.isfinite(new_slope)):
            high, high_cost = eta, new_cost
        elif new_slope < -flat_enough:
            low, low_cost, low_slope = eta, new_cost, new_slope
            too_short = step
        elif kind == "strong" and new_slope > flat_enough:
            high, high_cost = eta, new_cost
            too_long = step
        else:
            return step

        if high == math.inf:
            eta *= 4
            continue
        fall = -low_slope * (high - low)
        if fall < 1e-16 * abs(cost):
            break
        # Go to the minimum of the parabola through both ends, but stay well inside the bracket.
        bend = high_cost - low_cost + fall
        lowest = math.inf if bend <= 0 else fall / (2 * bend)
        eta = low + (high - low) * min(max(0.1, lowest), 0.9 if too_long else 0.5)
    return too_long or too_short


class _DenseMemory:
    """The inverse Hessian's approximation C, of which BLAS keeps one triangle up to date in place."""

    def __init__(self, n: int) -> None:
        self.C = np.eye(n, order="F")

    def times(self, gradient: Array) -> Array:
        return dsymv(1.0, self.C, gradient)

    def update(self, s: Array, y: Array) -> None:
        # (I − ρsyᵀ) C (I − ρysᵀ) + ρssᵀ, multiplied out, is C + suᵀ + usᵀ.
        rho = 1 / (s @ y)
        Cy = self.times(y)
        u = 0.5 * rho * (1 + rho * (y @ Cy)) * s - rho * Cy
        self.C = dsyr2(1.0, s, u, a=self.C, overwrite_a=True)


@compiled
def two_loop(q: Array, S: Array, Y: Array, rho: Array, count: int, scale: float) -> Array:
    """Overwrite q by Cq, for the C that starts at scale·I. Pair t lies in row t modulo the memory."""
    rows = np.arange(max(count - len(S), 0), count) % len(S)  # the oldest first
    alpha = np.empty(len(S))
    for i in rows[::-1]:
        alpha[i] = rho[i] * dot(S[i], q)
        _add(q, -alpha[i], Y[i])
    q *= scale
    for i in rows:
        _add(q, alpha[i] - rho[i] * dot(Y[i], q), S[i])
    return q


@compiled
def _add(q: Array, factor: float, a: Array) -> None:
    for n in range(len(q)):
        q[n] += factor * a[n]


class _LimitedMemory:
    """The last few pairs (s, y), which stand for C."""

    def __init__(self, n: int, size: int, rescale: bool) -> None:
        self.S = np.empty((size, n))
        self.Y = np.empty((size, n))
        self.rho = np.empty(size)
        self.count = 0
        self.scale = 1.0
        self.rescale = rescale

    def times(self, gradient: Array) -> Array:
        return two_loop(
            np.array(gradient, dtype=float), self.S, self.Y, self.rho, self.count, self.scale
        )

    def update(self, s: Array, y: Array) -> None:
        i = self.count % len(self.S)
        sy = s @ y
        self.S[i] = s
        self.Y[i] = y
        self.rho[i] = 1 / sy
        self.count += 1
        if self.rescale:
            self.scale = float(sy / (y @ y))


@dataclass(frozen=True, kw_only=True)
class QuasiNewton(Solver):
    """Descent along p = −C∇E, where C learns the inverse Hessian from each step s and change y of the gradient."""

    step_tol: float = 1e-6
    line_search: str = "weak"
    default_max_iter = 1000
    wants_whitening = True
    converges = True

    def __post_init__(self) -> None:
        check_number("step_tol", self.step_tol, least=0)
        check_choice("line_search", self.line_search, CURVATURE)

    @abstractmethod
    def _memory(self, n: int) -> _DenseMemory | _LimitedMemory: ...

    def steps(
        self, objective: Function, theta: Array, max_iter: int, rng: np.random.Generator
    ) -> Steps:
        memory = self._memory(len(theta))
        cost, gradient = objective(theta)
        yield theta, cost
        # Nothing is known of the curvature yet: try a step of length one.
        eta = float(1 / np.linalg.norm(gradient))
        while gradient.any():
            p = -memory.times(gradient)
            found = wolfe_line_search(
                objective, theta, cost, float(gradient @ p), p, eta, self.line_search
            )
            if found is None:
                return "no step lowers the cost further: a minimum to rounding error, or a non-differentiable point"
            s, cost, new_gradient = found
            y = new_gradient - gradient
            # The Wolfe conditions ensure sᵀy > 0, unless the search had to give up on them.
            if s @ y > 0:
                memory.update(s, y)
            theta = theta + s
            gradient = new_gradient
            eta = 1.0
            yield theta, cost
            if s @ s < self.step_tol**2:
                return f"the step was shorter than step_tol={self.step_tol:g}"
        return "the gradient is zero"


@dataclass(frozen=True, kw_only=True)
class BFGS(QuasiNewton):
    """BFGS with a Wolfe line search. Its matrix has as many rows and columns as there are parameters.

    Parameters
    ----------
    step_tol : float
        Stop after a step shorter than this.
    line_search : {"weak", "strong"}
        Which Wolfe conditions a step must meet: the weak ones with c₂ = 0.9, or the strong ones
        with c₂ = 0.1. The strong search takes more evaluations for each step, and spares BFGS
        many steps. Where a non-differentiable point rules the strong conditions out, it settles for the weak ones.
    """

    def _memory(self, n: int) -> _DenseMemory:
        return _DenseMemory(n)


@dataclass(frozen=True, kw_only=True)
class LBFGS(QuasiNewton):
    """Limited-memory BFGS with a Wolfe line search.

    Parameters
    ----------
    step_tol : float
        Stop after a step shorter than this.
    line_search : {"weak", "strong"}
        As for :class:`BFGS`. L-BFGS rescales itself, and gains little from the strong search.
    memory : int
        How many of the latest steps to remember.
    rescale : bool
        Start each recursion from (sᵀy / yᵀy) I rather than I.

    Examples
    --------
    >>> from gmlvq.solvers import LBFGS
    >>> result = LBFGS().minimize(lambda x: ((x - 3) @ (x - 3), 2 * (x - 3)), [0.0, 1.0])
    >>> result.theta.round(6).tolist(), result.converged
    ([3.0, 3.0], True)
    """

    memory: int = 20
    rescale: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("memory", self.memory)

    def _memory(self, n: int) -> _LimitedMemory:
        return _LimitedMemory(n, self.memory, self.rescale)

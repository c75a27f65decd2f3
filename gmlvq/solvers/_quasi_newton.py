"""BFGS and L-BFGS, which differ only in how they remember the curvature."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dsymv, dsyr2

from .._core import Array
from .._core.checks import check_integer, check_number
from .._core.compiler import compiled
from .._core.memory import require_memory
from ._base import Function, Solver, Steps
from ._line_search import CURVATURE, wolfe_search


class _DenseMemory:
    """The inverse Hessian's approximation C, of which BLAS keeps one triangle up to date in place."""

    def __init__(self, n: int) -> None:
        require_memory(n * n, f"BFGS's {n}×{n} matrix", 'Use L-BFGS (solver="lbfgs"), or lower n_components.')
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
def two_loop(q: Array, S: Array, Y: Array, rho: Array, count: int, scale: float) -> None:
    """Overwrite q by Cq, for the C that starts at scale·I. Pair t lies in row t modulo the memory."""
    first = max(count - len(S), 0)
    alpha = np.empty(len(S))
    for t in range(count - 1, first - 1, -1):
        i = t % len(S)
        sq = 0.0
        for n in range(len(q)):
            sq += S[i, n] * q[n]
        alpha[i] = a = rho[i] * sq
        for n in range(len(q)):
            q[n] -= a * Y[i, n]
    for n in range(len(q)):
        q[n] *= scale
    for t in range(first, count):
        i = t % len(S)
        yq = 0.0
        for n in range(len(q)):
            yq += Y[i, n] * q[n]
        b = alpha[i] - rho[i] * yq
        for n in range(len(q)):
            q[n] += b * S[i, n]


class _LimitedMemory:
    """The last few pairs (s, y), which stand for C."""

    def __init__(self, n: int, size: int, rescale: bool) -> None:
        require_memory((2 * size + 8) * n, f"L-BFGS on {n} parameters", "Lower n_components, or the solver's memory.")
        self.S = np.empty((size, n))
        self.Y = np.empty((size, n))
        self.rho = np.empty(size)
        self.count = 0
        self.scale = 1.0
        self.rescale = rescale

    def times(self, gradient: Array) -> Array:
        q = np.array(gradient, dtype=float)
        two_loop(q, self.S, self.Y, self.rho, self.count, self.scale)
        return q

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
    step_tol: float = 1e-6
    line_search: str = "weak"  # also the value of a solver that was pickled without this field
    default_max_iter = 1000
    wants_whitening = True
    converges = True

    def __post_init__(self) -> None:
        check_number("step_tol", self.step_tol, least=0)
        if not isinstance(self.line_search, str) or self.line_search not in CURVATURE:
            raise ValueError(f"line_search must be one of {list(CURVATURE)}; got {self.line_search!r}.")

    @abstractmethod
    def _memory(self, n: int) -> _DenseMemory | _LimitedMemory: ...

    def steps(self, objective: Function, theta: Array, max_iter: int, rng: np.random.Generator) -> Steps:
        memory = self._memory(len(theta))
        cost, gradient = objective(theta)
        yield theta, cost
        eta = float(1 / np.linalg.norm(gradient))  # nothing is known of the curvature yet: try a step of length one
        while gradient.any():
            p = -memory.times(gradient)
            found = wolfe_search(objective, theta, cost, float(gradient @ p), p, eta, self.line_search)
            if found is None:
                return "no step lowers the cost further: a minimum to rounding error, or a kink"
            s, cost, new_gradient = found
            y = new_gradient - gradient
            if s @ y > 0:  # as the Wolfe conditions ensure, unless the search had to give up on them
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
        many steps. Where a kink rules the strong conditions out, it settles for the weak ones.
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

"""Two savings for tables with many columns, on which an iteration is dear. Chapter 9 explains both.

Under a negative β the solver descends on Tr Ω, which needs no decomposition, and equals the
nuclear norm at the symmetric root of Λ. And it stops once the errors have settled, unless
they are so many that it must be on a plateau.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._core import Array
from .._core.problem import Parameters
from ..penalties import Penalty
from ..solvers import Objective, Result, Solver
from ..solvers._base import WINDOW, recent_change
from .predictions import count_discriminant_hits, count_hits, count_reversals
from .problem import Posed
from .settings import Settings

Callback = Callable[[Array, float], None]

_FEW = 0.005  # of the rows. In a large table some always lie on a border, and keep crossing it.
_LEEWAY = 0.05  # of the rows, by which a model near its best may trail the linear discriminant


def applies(problem: Posed, settings: Settings) -> bool:
    coordinates = problem.coordinates
    return settings.solver.converges and coordinates.has_many_columns and coordinates.is_whitened


def descend(
    problem: Posed, parameters: Parameters, gamma: float, settings: Settings, report: Callback | None
) -> Result:
    """Minimise the objective. If that ends on a plateau, try once more from the linear discriminant's metric."""
    least_hits = count_discriminant_hits(problem) - _LEEWAY * problem.n_rows
    descent = _Descent(problem, gamma, settings, report, least_hits)
    result = descent.run(parameters)

    end = descent.objective(parameters, penalty=None).unpack(result.theta)
    is_stuck = result.converged and descent.is_on_a_plateau(end)
    if not (is_stuck and is_square(problem)):
        return result

    retry = descent.run(discriminant_start(problem, parameters))
    return retry if retry.cost_history[-1] < result.cost_history[-1] else result


def discriminant_start(problem: Posed, parameters: Parameters) -> Parameters:
    """Give a square Ω the linear discriminant's metric, which in whitened coordinates is the Euclidean one."""
    identity = np.broadcast_to(np.eye(problem.coordinates.size), parameters.omega.shape)
    size = np.linalg.norm(parameters.omega) / np.linalg.norm(identity)
    return Parameters(parameters.W, size * identity)


@dataclass(frozen=True)
class _Descent:
    """All that stays the same from one run of the solver to the next."""

    problem: Posed
    gamma: float
    settings: Settings
    report: Callback | None
    least_hits: float  # a model that gets fewer rows right cannot be near its best

    @property
    def little(self) -> float:
        """A change in the cost that is near enough to none, once the errors have settled."""
        return min(100 * self.settings.tol, 1e-3)

    def objective(self, start: Parameters, penalty: Penalty | None) -> Objective:
        return Objective(self.problem, start, self.gamma, penalty, self.settings.beta)

    def is_on_a_plateau(self, parameters: Parameters) -> bool:
        return bool(count_hits(self.problem, parameters).sum() < self.least_hits)

    def run(self, start: Parameters) -> Result:
        """Descend by way of the penalty's minorant, if that leads to the same minimum.

        On that way the history and the progress bar show an upper bound. The last entry is the objective itself.
        """
        solver = self.settings.solver
        max_iter = solver.default_max_iter if self.settings.max_iter is None else self.settings.max_iter
        exact = self.objective(start, self.settings.penalty)
        minorant = minorant_for(self.problem, self.settings)
        if minorant is None:
            return self._until_settled(solver, exact, exact.start, max_iter)

        bound = self.objective(symmetric(self.problem, start), minorant)
        first = self._until_settled(solver, bound, bound.start, max_iter)

        omega = bound.unpack(first.theta).omega
        bounding, _ = bound.penalty_term(omega)
        actual, _ = exact.penalty_term(omega)
        gap = bounding - actual
        history = np.append(first.cost_history[:-1], first.cost_history[-1] - gap)
        if abs(gap) < self.little or not first.converged:
            return replace(first, cost_history=history)

        # The bound is loose here, as it is if an eigenvalue of Ω has changed its sign. Go on without it.
        rest = self._until_settled(first.solver, exact, first.theta, max_iter - first.n_iter)
        message = rest.message if rest.converged else f"max_iter={max_iter} was reached"
        return replace(rest, cost_history=np.append(history, rest.cost_history[1:]), message=message)

    def _have_settled(self, old: Parameters, new: Parameters) -> bool:
        are_steady = count_reversals(self.problem, old, new) <= _FEW * self.problem.n_rows
        return are_steady and not self.is_on_a_plateau(new)

    def _until_settled(self, solver: Solver, objective: Objective, start: Array, max_iter: int) -> Result:
        """Run the solver, but stop once its iterations gain little and the errors have settled."""
        history: list[float] = []
        trail: deque[Array] = deque(maxlen=WINDOW + 1)

        def watch(theta: Array, cost: float) -> None:
            if self.report is not None:
                self.report(theta, cost)
            history.append(cost)
            trail.append(theta.copy())
            gains_little = recent_change(history) < self.little
            if gains_little and self._have_settled(old=objective.unpack(trail[0]), new=objective.unpack(theta)):
                raise StopIteration(f"the errors had settled, and the cost changed by less than {self.little:g}")

        tol = self.settings.tol
        try:
            return solver.minimize(
                objective, start, max_iter=max_iter, tol=tol, callback=watch, random_state=self.settings.rng
            )
        except StopIteration as stop:  # from a solver with a loop of its own
            return Result(trail[-1], np.array(history), converged=True, message=stop.value, solver=solver)


def is_square(problem: Posed) -> bool:
    return problem.n_components >= problem.coordinates.size


def minorant_for(problem: Posed, settings: Settings) -> Penalty | None:
    """Return a cheaper penalty that leads to the same minimum from a symmetric start, if there is one."""
    penalty = settings.penalty
    if penalty is None or not penalty.spectral:
        return None
    is_reward = settings.beta < 0
    return penalty.minorant() if is_reward and is_square(problem) else None


def symmetric(problem: Posed, parameters: Parameters) -> Parameters:
    """Rotate Ω, which changes no distance, into the symmetric root of Λ."""
    in_span = problem.lift(parameters.omega)
    if _is_euclidean(in_span):  # the usual start, which is its own root
        return parameters
    U, _, Vt = np.linalg.svd(in_span)
    rotation = (U @ Vt).mT
    return Parameters(parameters.W, rotation @ parameters.omega)


def _is_euclidean(omega: Array) -> bool:
    """Whether Ω, or each local one, is a positive multiple of the identity."""
    corner = omega[..., :1, :1]
    return bool((corner > 0).all()) and np.allclose(omega, corner * np.eye(omega.shape[-1]))

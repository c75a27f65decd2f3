"""Two savings for tables with many columns, on which an iteration is dear. Chapter 9 explains both."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._core import Array
from .._core.problem import Parameters
from ..penalties import Penalty
from ..solvers import Objective, Result
from ..solvers._base import WINDOW, recent_change
from .predictions import count_reversals
from .problem import Posed
from .settings import Settings

Callback = Callable[[Array, float], None]

_FEW = 0.005  # of the rows. In a large table some always lie on a border, and keep crossing it.
_SLACK = 100  # once the errors have settled, so many times tol is near enough


def applies(problem: Posed, settings: Settings) -> bool:
    return settings.solver.converges and problem.coordinates.is_wide


def descend(
    problem: Posed, parameters: Parameters, gamma: float, settings: Settings, report: Callback | None
) -> Result:
    """Minimise the objective, by way of the penalty's minorant if that has the same minima."""
    exact = Objective(problem, parameters, gamma, settings.penalty, settings.beta)
    minorant = _minorant(problem, settings)
    if minorant is None:
        return _until_settled(problem, exact, exact.start, settings, report)

    bound = Objective(problem, _symmetric(problem, parameters), gamma, minorant, settings.beta)
    first = _until_settled(problem, bound, bound.start, settings, report)
    _, omega = bound.unpack(first.theta)
    bounding, _ = bound.penalty_term(omega)
    actual, _ = exact.penalty_term(omega)
    first.cost_history[-1] += actual - bounding
    if abs(actual - bounding) < _SLACK * settings.tol or not first.converged:
        return first

    # The bound is loose here, as it is if an eigenvalue of Ω has changed its sign. Go on without it.
    max_iter = settings.solver.default_max_iter if settings.max_iter is None else settings.max_iter
    rest = _until_settled(problem, exact, first.theta, replace(settings, max_iter=max_iter - first.n_iter), report)
    message = rest.message if rest.converged else f"max_iter={max_iter} was reached"
    return replace(rest, cost_history=np.append(first.cost_history, rest.cost_history[1:]), message=message)


def _minorant(problem: Posed, settings: Settings) -> Penalty | None:
    is_square = not problem.metric.is_diagonal and problem.n_components >= problem.coordinates.size
    if settings.penalty is None or settings.beta > 0 or not (is_square and settings.penalty.spectral):
        return None
    return settings.penalty.minorant()


def _symmetric(problem: Posed, parameters: Parameters) -> Parameters:
    """Rotate Ω, which changes no distance, into the symmetric root of Λ."""
    in_span = problem.lift(parameters.omega)
    if np.allclose(in_span, in_span[..., :1, :1] * np.eye(problem.coordinates.size)) and in_span.flat[0] > 0:
        return parameters  # the usual start
    U, _, Vt = np.linalg.svd(in_span)
    return Parameters(parameters.W, (U @ Vt).mT @ parameters.omega)


class _Settled(Exception):
    """Ends a run from within its callback."""


def _until_settled(
    problem: Posed, objective: Objective, start: Array, settings: Settings, report: Callback | None
) -> Result:
    """Run the solver, but stop once its iterations gain little and hardly change which rows are wrong."""
    history: list[float] = []
    trail: deque[Array] = deque(maxlen=WINDOW + 1)
    little = _SLACK * settings.tol

    def watch(theta: Array, cost: float) -> None:
        if report is not None:
            report(theta, cost)
        history.append(cost)
        trail.append(theta.copy())
        if recent_change(history) < little:
            old = Parameters(*objective.unpack(trail[0]))
            new = Parameters(*objective.unpack(theta))
            if count_reversals(problem, old, new) <= _FEW * problem.n_rows:
                raise _Settled

    try:
        return settings.solver.minimize(
            objective, start, max_iter=settings.max_iter, tol=settings.tol, callback=watch, random_state=settings.rng
        )
    except _Settled:
        message = f"the errors had settled, and the cost changed by less than {_SLACK} times tol={settings.tol:g}"
        return Result(trail[-1], np.array(history), True, message, settings.solver)

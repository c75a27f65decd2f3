"""Two savings for tables with many columns, on which an iteration is dear. Chapter 9 explains both.

Under a negative β the solver descends on Tr Ω, which needs no decomposition, and equals the
nuclear norm at the symmetric root of Λ. And it stops once the errors have settled.
"""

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
_TOL_FACTOR = 100  # once the errors have settled, so many times tol is near enough


def applies(problem: Posed, settings: Settings) -> bool:
    return settings.solver.converges and problem.coordinates.has_many_columns


def descend(
    problem: Posed, parameters: Parameters, gamma: float, settings: Settings, report: Callback | None
) -> Result:
    """Minimise the objective, by way of the penalty's minorant if that leads to the same minimum.

    On that way the history and the progress bar show an upper bound. The last entry is the objective itself.
    """
    exact = Objective(problem, parameters, gamma, settings.penalty, settings.beta)
    minorant = _minorant(problem, settings)
    if minorant is None:
        return _until_settled(problem, exact, exact.start, settings, report)

    bound = Objective(problem, _symmetric(problem, parameters), gamma, minorant, settings.beta)
    first = _until_settled(problem, bound, bound.start, settings, report)

    omega = bound.unpack(first.theta).omega
    bounding, _ = bound.penalty_term(omega)
    actual, _ = exact.penalty_term(omega)
    gap = bounding - actual
    history = np.append(first.cost_history[:-1], first.cost_history[-1] - gap)
    if abs(gap) < _TOL_FACTOR * settings.tol or not first.converged:
        return replace(first, cost_history=history)

    # The bound is loose here, as it is if an eigenvalue of Ω has changed its sign. Go on without it.
    max_iter = settings.solver.default_max_iter if settings.max_iter is None else settings.max_iter
    remaining = replace(settings, solver=first.solver, max_iter=max_iter - first.n_iter)
    rest = _until_settled(problem, exact, first.theta, remaining, report)
    message = rest.message if rest.converged else f"max_iter={max_iter} was reached"
    return replace(rest, cost_history=np.append(history, rest.cost_history[1:]), message=message)


def _minorant(problem: Posed, settings: Settings) -> Penalty | None:
    penalty = settings.penalty
    if penalty is None or not penalty.spectral:
        return None
    is_reward = settings.beta < 0
    is_square = not problem.metric.is_diagonal and problem.n_components >= problem.coordinates.size
    return penalty.minorant() if is_reward and is_square else None


def _symmetric(problem: Posed, parameters: Parameters) -> Parameters:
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


class _Settled(Exception):
    """Ends a run from within its callback."""


def _until_settled(
    problem: Posed, objective: Objective, start: Array, settings: Settings, report: Callback | None
) -> Result:
    """Run the solver, but stop once its iterations gain little and hardly change which rows are wrong."""
    history: list[float] = []
    trail: deque[Array] = deque(maxlen=WINDOW + 1)
    little = _TOL_FACTOR * settings.tol

    def watch(theta: Array, cost: float) -> None:
        if report is not None:
            report(theta, cost)
        history.append(cost)
        trail.append(theta.copy())
        if recent_change(history) < little:
            old = objective.unpack(trail[0])
            new = objective.unpack(theta)
            if count_reversals(problem, old, new) <= _FEW * problem.n_rows:
                raise _Settled

    solver = settings.solver.tuned(objective, start, settings.rng)
    try:
        return solver.minimize(
            objective, start, max_iter=settings.max_iter, tol=settings.tol, callback=watch, random_state=settings.rng
        )
    except _Settled:
        message = f"the errors had settled, and the cost changed by less than {_TOL_FACTOR} times tol={settings.tol:g}"
        return Result(theta=trail[-1], cost_history=np.array(history), converged=True, message=message, solver=solver)

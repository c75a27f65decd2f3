"""Running the solver, once for each value of γ."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from tqdm import tqdm

from .._core import Array
from .._core.problem import Parameters
from ..penalties import Penalty
from ..solvers import Objective, Result, Solver
from ..solvers._base import Callback
from .noise import NoiseMargin
from .problem import Posed
from .settings import Settings


@dataclass(frozen=True)
class Record:
    """How training went. The settings are those of its last stage."""

    cost_history: Array
    converged: bool
    stop_reason: str
    solver: Solver
    gamma: float | None
    penalty: Penalty | None
    beta: float


@dataclass(frozen=True)
class Run:
    """Where training ended, in working coordinates, and on which objective."""

    parameters: Parameters
    objective: Objective
    record: Record


def train(problem: Posed, parameters: Parameters, settings: Settings, noise: NoiseMargin | None = None) -> Run:
    descend = noise.descend if noise else partial(_descend, problem)
    history: list[float] = []
    for gamma in settings.gammas:
        with _progress(settings.verbose, gamma) as report:
            objective, result = descend(parameters, gamma or 0.0, settings, report)
        parameters = objective.unpack(result.theta)
        if result.solver is not settings.solver:  # it has chosen its rates
            settings = replace(settings, solver=result.solver)
        # A later stage starts where the last one ended, which is no iteration.
        history.extend(result.cost_history[1:] if history else result.cost_history)

    record = Record(
        cost_history=np.array(history),
        converged=result.converged,
        stop_reason=result.message,
        solver=result.solver,
        gamma=gamma,
        penalty=settings.penalty,
        beta=noise.beta if noise else settings.beta,
    )
    return Run(parameters, objective, record)


def _descend(
    problem: Posed, start: Parameters, gamma: float, settings: Settings, report: Callback | None
) -> tuple[Objective, Result]:
    objective = Objective(problem, start, gamma, settings.penalty, settings.beta)
    return objective, settings.solver.minimize(
        objective,
        objective.start,
        max_iter=settings.max_iter,
        tol=settings.tol,
        callback=report,
        random_state=settings.rng,
    )


@contextmanager
def _progress(verbose: bool, gamma: float | None) -> Iterator[Callback | None]:
    if not verbose:
        yield None
        return
    with tqdm(desc=f"gamma={gamma}", initial=-1) as bar:

        def report(theta: Array, cost: float) -> None:
            bar.set_postfix(cost=cost, refresh=False)
            bar.update()

        yield report

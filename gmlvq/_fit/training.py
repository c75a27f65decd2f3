"""Running the solver, once for each value of γ."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from .._core import Array
from .._core.problem import Parameters
from ..penalties import Penalty
from ..solvers import Objective, Solver
from . import wide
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


def train(problem: Posed, parameters: Parameters, settings: Settings) -> Run:
    solver = settings.solver
    history: list[float] = []
    for gamma in settings.gammas:
        objective = Objective(problem, parameters, gamma or 0.0, settings.penalty, settings.beta)
        with _progress(settings.verbose, gamma) as report:
            if wide.applies(problem, settings):
                result = wide.descend(problem, parameters, gamma or 0.0, settings, report)
            else:
                result = solver.minimize(
                    objective,
                    objective.start,
                    max_iter=settings.max_iter,
                    tol=settings.tol,
                    callback=report,
                    random_state=settings.rng,
                )
        parameters = Parameters(*objective.unpack(result.theta))
        solver = result.solver  # with any rates that it has chosen
        # A later stage starts where the last one ended, which is no iteration.
        history.extend(result.cost_history[1:] if history else result.cost_history)

    record = Record(np.array(history), result.converged, result.message, solver, gamma, settings.penalty, settings.beta)
    return Run(parameters, objective, record)


@contextmanager
def _progress(verbose: bool, gamma: float | None) -> Iterator[wide.Callback | None]:
    if not verbose:
        yield None
        return
    with tqdm(desc=f"gamma={gamma}", initial=-1) as bar:

        def report(theta: Array, cost: float) -> None:
            bar.set_postfix(cost=cost, refresh=False)
            bar.update()

        yield report

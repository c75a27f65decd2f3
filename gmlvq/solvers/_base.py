"""The loop that all solvers share: take steps, record the cost, and say why it ended."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._core import Array
from .._core.checks import check_floats, check_integer, check_number

Function = Callable[[Array], tuple[float, Array]]  # from θ to the value and the gradient
Steps = Generator[tuple[Array, float], None, str]
_WINDOW = 5  # iterations, over which a change of the cost is measured


class DivergenceError(ArithmeticError):
    """A run has left the region where its parameters mean anything. The message names the rates to lower."""


@dataclass(frozen=True)
class Result:
    """What a solver found.

    Attributes
    ----------
    theta : array
        The last point.
    cost_history : array
        The objective at the start and after each iteration or epoch.
    converged : bool
        False if the run was cut off by `max_iter`.
    message : str
        Why the run stopped.
    solver : Solver
        The solver, with any settings that it chose for itself filled in.
    """

    theta: Array
    cost_history: Array
    converged: bool
    message: str
    solver: "Solver"

    @property
    def n_iter(self) -> int:
        """The number of iterations or epochs."""
        return len(self.cost_history) - 1


class Solver(ABC):
    """The base of all solvers. A subclass defines :meth:`steps`, and may declare the traits below."""

    #: The limit that applies when `max_iter` is None.
    default_max_iter: ClassVar[int] = 100
    #: Whether an estimator should pose its problem in whitened coordinates, unless `precondition` is off.
    wants_whitening: ClassVar[bool] = False
    #: Whether a run is meant to end by itself. An estimator then warns if `max_iter` cuts it off.
    converges: ClassVar[bool] = False
    #: Whether it calls :meth:`Objective.examples`. If so, it needs the data in memory, and the sigmoid.
    needs_examples: ClassVar[bool] = False

    @abstractmethod
    def steps(
        self, objective: Any, theta: Array, max_iter: int, rng: np.random.Generator
    ) -> Steps:
        """Yield θ and its cost before the first iteration and after each iteration; return a reason to stop early."""

    def tuned(self, objective: Any, theta: Array, rng: np.random.Generator) -> "Solver":
        """Return the solver that is to run, with any settings that it chooses for itself filled in."""
        return self

    def minimize(
        self,
        objective: Function,
        start: ArrayLike,
        *,
        max_iter: int | None = None,
        tol: float = 0.0,
        callback: Callable[[Array, float], object] | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> Result:
        """Minimise `objective` from the vector `start`.

        Parameters
        ----------
        objective : Objective or callable
            Returns the value and the gradient at θ.
        start : array
            Left unchanged.
        max_iter : int, optional
            The most iterations or epochs.
        tol : float
            Stop when five iterations in a row have changed the cost by less than this in all.
        callback : callable, optional
            Called with θ and its cost before the first iteration and after each iteration. As in SciPy, it
            can end the run by raising `StopIteration`, whose argument becomes the message.
        random_state : int or Generator, optional
            Orders the samples for the stochastic solvers.

        Returns
        -------
        Result
        """
        max_iter = (
            self.default_max_iter
            if max_iter is None
            else check_integer("max_iter", max_iter, 0)
        )
        tol = check_number("tol", tol, least=0)
        theta = check_floats("start", start, 1).copy()
        rng = np.random.default_rng(random_state)

        history: list[float] = []
        with np.errstate(all="ignore"):  # a trial step may overflow, and is then rejected
            solver = self.tuned(objective, theta, rng)
            steps = solver.steps(objective, theta, max_iter, rng)
            try:
                while len(history) <= max_iter:
                    theta, cost = next(steps)
                    if not history and not np.isfinite(cost):
                        raise ValueError(
                            f"The initial cost is {cost}. Either the distances overflow, so that the data need "
                            "standardising, or the penalty rules the initial Ω out, as the log-determinant does if its "
                            "rows are dependent."
                        )
                    history.append(cost)
                    if callback is not None:
                        callback(theta, cost)
                    recent = history[-_WINDOW - 1 :]
                    if len(recent) > _WINDOW and max(recent) - min(recent) < tol:
                        raise StopIteration(f"the cost changed by less than tol={tol:g}")
            except StopIteration as stop:
                return Result(
                    theta,
                    np.array(history),
                    True,
                    stop.value or "the callback ended it",
                    solver,
                )
        return Result(
            theta, np.array(history), False, f"max_iter={max_iter} was reached", solver
        )

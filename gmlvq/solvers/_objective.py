"""The function that solvers minimise: the cost and a penalty, of one vector of parameters."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._core import Array
from .._core.arguments import read_arguments
from .._core.checks import check_gamma, check_number
from .._core.linear import IDENTITY
from .._core.problem import Parameters, Problem
from .._core.table import Table, effective_size
from .._core.threads import both
from .._traits import for_diagonals
from ..penalties import Penalty, Sparse

_LARGE = 2**14  # entries of Ω, from which on the penalty is worth a thread of its own


@dataclass(frozen=True, eq=False)
class Examples:
    """What a solver needs to learn from one example at a time, in the coordinates of θ.

    Attributes
    ----------
    X, y, weight : array
        The rows, their class numbers, and their weights, whose mean is one.
    labels, matrix_of : array
        Each prototype's class number, and the number of its matrix.
    gamma : float
        γ, or zero for the identity.
    metric : {"shared", "local", "diagonal", "fixed"}
        That of GMLVQ, LGMLVQ, GRLVQ or GLVQ.
    penalized : bool
        Whether the objective has a penalty.
    """

    X: Array
    y: Array
    weight: Array
    labels: Array
    matrix_of: Array
    gamma: float
    metric: str
    penalized: bool


class Objective:
    """The mean cost plus β times a penalty, as a function of θ = (W.ravel(), Ω.ravel()).

    Build one with :meth:`from_arrays`. Calling it with θ returns the value and the gradient.

    Examples
    --------
    >>> from gmlvq.solvers import Objective
    >>> objective = Objective.from_arrays([[0.0], [3.0]], [0, 1], [[1.0], [2.0]], [0, 1], [[1.0]])
    >>> value, gradient = objective(objective.start)
    >>> round(value, 6), gradient.shape
    (-0.6, (3,))
    """

    def __init__(self, problem: Problem, start: Parameters, gamma: float, penalty: Penalty | None, beta: float) -> None:
        self._problem = problem
        self._start = start
        self._gamma = gamma
        self._penalty = penalty
        self._beta = beta
        if penalty is not None and problem.metric.is_diagonal:
            self._penalty = for_diagonals(penalty, len(start.omega))

    @classmethod
    def from_arrays(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        prototypes: ArrayLike,
        prototype_labels: ArrayLike,
        omega: ArrayLike,
        gamma: float | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        penalty: Penalty | None = None,
        beta: float | None = None,
    ) -> "Objective":
        """Return the objective on the data exactly as given, starting at the given parameters.

        The arguments are those of :func:`gmlvq.cost_and_gradient`, and an object from
        :mod:`gmlvq.penalties` with its weight.
        """
        table, metric, start = read_arguments(X, y, prototypes, prototype_labels, omega, sample_weight)
        problem = Problem(table, metric, IDENTITY)
        if penalty is None:
            return cls(problem, start, check_gamma(gamma), None, 0.0)
        if not hasattr(penalty, "default_beta"):
            raise ValueError(f"penalty must be None or an object from gmlvq.penalties; got {penalty!r}.")
        if beta is None:
            beta = penalty.default_beta
        weight = check_number("beta", beta)
        if isinstance(penalty, Sparse):
            n_classes = int(metric.labels.max()) + 1
            weight *= penalty.unit(effective_size(table), start.W.shape[1], n_classes, metric.is_diagonal)
        return cls(problem, start, check_gamma(gamma), penalty, weight)

    @property
    def start(self) -> Array:
        """The starting point θ."""
        return self.pack(*self._start)

    def pack(self, prototypes: Array, omega: Array) -> Array:
        """Join the prototypes and Ω into θ."""
        return np.concatenate([prototypes, omega], axis=None)

    def unpack(self, theta: Array) -> Parameters:
        """Return the pair of the prototypes and Ω, as views of θ."""
        W, omega = self._start
        return Parameters(W=theta[: W.size].reshape(W.shape), omega=theta[W.size :].reshape(omega.shape))

    def __call__(self, theta: Array) -> tuple[float, Array]:
        problem = self._problem
        W, omega = self.unpack(theta)
        cost_term = partial(
            problem.metric.evaluate, problem.table, W, omega, self._gamma, problem.lift, self.noise_term
        )
        if self._penalty is None or isinstance(self._penalty, Sparse):
            value, in_W, in_omega = cost_term()
            return value, self.pack(in_W, in_omega)
        terms = both(cost_term, partial(self.penalty_term, omega), at_once=omega.size >= _LARGE)
        value, in_W, in_omega = terms[0]
        penalty, gradient = terms[1]
        return value + penalty, self.pack(in_W, in_omega + gradient)

    def noise_term(self, omega: Array) -> tuple[float, Array | float]:
        """Return what the noise margin adds to both distances, and its gradient in Ω. Other penalties add nothing."""
        if not isinstance(self._penalty, Sparse):
            return 0.0, 0.0
        lift = self._problem.lift
        value, gradient = self._penalty.raw(lift(omega))
        return self._beta * value, self._beta * lift.T(gradient)

    def penalty_term(self, omega: Array) -> tuple[float, Array]:
        """Return β times the penalty, and its gradient in Ω. The noise margin adds no such term."""
        if self._penalty is None or isinstance(self._penalty, Sparse):
            return 0.0, np.zeros_like(omega)
        lift = self._problem.lift
        value, gradient = self._penalty(lift(omega))
        if not value < np.inf:  # an Ω that the penalty rules out must not become a reward under a negative β
            return np.inf, np.zeros_like(omega)
        return self._beta * value, self._beta * lift.T(gradient)

    @property
    def blocks(self) -> list[slice]:
        """The parts of θ that are trained: the prototypes, and Ω unless it is fixed."""
        split = self._start.W.size
        if self._problem.metric.is_learned:
            return [slice(split), slice(split, None)]
        return [slice(split)]

    def normalized(self, theta: Array) -> Array:
        """Return θ with Ω, or each local matrix, divided by its norm. That leaves the value as it is."""
        W, omega = self.unpack(theta)
        return self.pack(W, omega / self._problem.metric.norm(omega))

    def examples(self) -> Examples:
        """Return the rows themselves. They must be in memory."""
        table = self._problem.table
        metric = self._problem.metric
        if not isinstance(table, Table):
            raise TypeError("A stochastic solver needs an Objective whose rows are in memory.")
        if isinstance(self._penalty, Sparse):
            raise ValueError("A stochastic solver cannot follow the noise margin. Use BFGS or L-BFGS.")
        return Examples(
            X=table.X,
            y=table.y,
            weight=table.weight * len(table.X),
            labels=metric.labels,
            matrix_of=metric.matrix_of,
            gamma=self._gamma,
            metric=metric.name,
            penalized=self._penalty is not None,
        )

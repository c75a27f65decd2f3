"""Solvers that learn from one example at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, product

import numpy as np

from .._core import Array
from .._core.checks import check_flag, check_integer, check_number
from .._core.objective import Objective
from .._core.table import Table
from . import _loops
from ._base import DivergenceError, Solver, Steps

RATES = (100.0, 10.0, 5.0, 1.0, 0.1, 0.05, 0.01, 0.005, 0.001, 5e-4, 1e-4)
_VARIANTS = ("l", "b1", "b2")


class _Examples:
    """An objective as the compiled loops take it."""

    def __init__(self, objective: Objective, penalty_every: int) -> None:
        table = getattr(objective, "_table", None)
        if not isinstance(table, Table):
            raise TypeError(
                f"A stochastic solver needs an Objective whose rows are in memory; got {type(objective).__name__}."
            )
        omega = objective._omega
        self.objective, self.n = objective, len(table.X)
        self.rows = (table.X, table.y, table.weight * self.n)
        K, M, N = (1,) * (3 - omega.ndim) + omega.shape
        self.shape = (K, M, N)
        matrix_of = objective._matrix_of if omega.ndim == 3 else np.zeros_like(objective._labels)
        self.model = (objective._labels, matrix_of, omega.ndim == 1, objective._gamma)
        self.learn_omega = float(not objective._fixed_metric)
        # Python sees Ctrl-C only between compiled calls, so each is kept to a fraction of a second.
        self.stride = max(10**8 // (len(matrix_of) * omega.size + 100), 1)
        if objective._penalty is not None:
            self.stride = min(self.stride, penalty_every)
        self.centre = table.X.mean(axis=0)
        self.radius = np.abs(
            np.vstack([table.X.min(axis=0), table.X.max(axis=0), objective._prototypes]) - self.centre
        ).max()

    def drift(self, theta: Array) -> Array:
        if self.objective._penalty is None:
            return np.empty(0)
        return self.objective._penalty_term(self.objective.unpack(theta)[1])[1].ravel()

    def runs(self, theta: Array, order: Array) -> Iterator[tuple[Array, Array]]:
        """Cut an epoch into runs of examples, each with the penalty's gradient at the θ that it starts from."""
        for first in range(0, len(order), self.stride):
            yield order[first : first + self.stride], self.drift(theta)

    def runaway(self, theta: Array, before: Array) -> str | None:
        """Name the block, if any, that has blown up. The cost is bounded, so it cannot show that."""
        (W, omega), (_, old) = self.objective.unpack(theta), self.objective.unpack(before)
        if np.isfinite(W).all() and np.abs(W - self.centre).max() > 100 * self.radius:
            return "prototypes"
        if not np.abs(omega).max() < 1e6 * np.abs(old).max():
            return "omega"
        return None if np.isfinite(W).all() else "prototypes"


@dataclass(frozen=True, kw_only=True)
class SGD(Solver):
    """Stochastic gradient descent. In epoch t of T, both rates are divided by 1 + t/T.

    Parameters
    ----------
    rate_prototypes, rate_omega : float, optional
        The learning rates. One that is None is chosen from eleven values between 100 and 0.0001,
        by the cost after two epochs.
    normalize : bool
        Divide Ω by its norm after every step.
    penalty_every : int
        Recompute the penalty's gradient, which may take a matrix decomposition, every so many steps.

    Raises
    ------
    DivergenceError
        If a rate is so high that the prototypes leave the data, Ω blows up, or the run ends
        clearly worse than it began.
    """

    rate_prototypes: float | None = None
    rate_omega: float | None = None
    normalize: bool = False
    penalty_every: int = 50

    def __post_init__(self) -> None:
        for name in ("rate_prototypes", "rate_omega"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least=0)
        check_flag("normalize", self.normalize)
        check_integer("penalty_every", self.penalty_every)

    def _epoch(self, examples: _Examples, theta: Array, order: Array, decay: float = 1.0) -> Array:
        assert self.rate_prototypes is not None and self.rate_omega is not None
        before, theta = theta, theta.copy()
        W, omega = examples.objective.unpack(theta)
        rates = (self.rate_prototypes / decay, self.rate_omega * examples.learn_omega / decay)
        loop = _loops.shared_sgd_steps if omega.ndim == 2 else _loops.sgd_steps
        for run, drift in examples.runs(theta, order):
            loop(
                *examples.rows,
                run,
                W,
                omega.reshape(examples.shape),
                examples.model,
                drift,
                *rates,
                bool(self.normalize),
            )
        if block := examples.runaway(theta, before):
            if self.rate_omega and not np.isfinite(W).all():  # NaN has spread, so see whether the prototypes go alone
                replace(self, rate_omega=0.0)._epoch(examples, before, order, decay)
            raise self._diverged(block if self.rate_omega else "prototypes", "blew up")
        return theta

    def _diverged(self, block: str, how: str) -> DivergenceError:
        return DivergenceError(f"SGD diverged: {block} {how}. Lower rate_{block}={getattr(self, 'rate_' + block):g}.")

    def _tuned(self, objective: Objective, theta: Array, rng: np.random.Generator) -> "SGD":
        if self.rate_prototypes is not None and self.rate_omega is not None:
            return self
        examples = _Examples(objective, self.penalty_every)
        first, second = rng.permutation(examples.n), rng.permutation(examples.n)

        def trial(solver: SGD) -> float:
            try:
                cost = objective(solver._epoch(examples, solver._epoch(examples, theta, first), second))[0]
            except DivergenceError:
                return np.inf
            return cost if np.isfinite(cost) else np.inf

        for_W = RATES if self.rate_prototypes is None else [self.rate_prototypes]
        for_omega = [0.0] if objective._fixed_metric else RATES if self.rate_omega is None else [self.rate_omega]
        grid = [replace(self, rate_prototypes=a, rate_omega=b) for a, b in product(for_W, for_omega)]
        return min(reversed(grid), key=trial)  # of equals, the gentlest

    def steps(self, objective: Objective, theta: Array, max_iter: int, rng: np.random.Generator) -> Steps:
        examples, start = _Examples(objective, self.penalty_every), theta
        first = cost = objective(theta)[0]
        for epoch in count():
            yield theta, cost
            theta = self._epoch(examples, theta, rng.permutation(examples.n), 1 + epoch / max_iter)
            cost = objective(theta)[0]
            if not np.isfinite(cost) or (epoch + 1 == max_iter > 1 and cost > first + 0.1):
                (W0, omega0), (W, omega) = objective.unpack(start), objective.unpack(theta)
                W_is_worse = objective(objective.pack(W, omega0))[0] > objective(objective.pack(W0, omega))[0]
                raise self._diverged(
                    "prototypes" if W_is_worse else "omega", f"took the cost from {first:.3g} to {cost:.3g}"
                )
        raise AssertionError("unreachable")


@dataclass(frozen=True)
class VSGD(Solver):
    """SGD with the adaptive rates of Schaul, Zhang and LeCun: signal to noise, over curvature.

    Parameters
    ----------
    variant : {"l", "b1", "b2"}
        A rate for each parameter ("l"), or one for the prototypes and one for Ω, from the block's
        largest ("b1") or mean ("b2") curvature.
    n_start : int
        How many examples give the first averages. It is also their first memory τ.
    slow_start : float
        Inflates the first estimate of the gradient's second moment.
    penalty_every : int
        As for :class:`SGD`. The curvature estimate leaves the penalty out, so variant "l" limits
        the rates for Ω to what the penalty's gradient can bear.
    """

    variant: str = "l"
    n_start: int = 100
    slow_start: float = 2.0
    penalty_every: int = 50

    def __post_init__(self) -> None:
        if self.variant not in _VARIANTS:
            raise ValueError(f"variant must be one of {_VARIANTS}; got {self.variant!r}.")
        check_integer("n_start", self.n_start, 2)
        check_number("slow_start", self.slow_start, least=1)
        check_integer("penalty_every", self.penalty_every)

    def _first_averages(self, examples: _Examples, theta: Array, rows: Array) -> tuple[Array, Array, Array, Array]:
        (X, y, weight), drift = examples.rows, examples.drift(theta)

        def moments(point: Array) -> tuple[Array, Array]:
            one, first, second = np.empty_like(theta), np.zeros_like(theta), np.zeros_like(theta)
            for mu in rows:
                _loops.example_gradient(
                    X[mu], y[mu], weight[mu], point, examples.shape, examples.model, drift, examples.learn_omega, one
                )
                first += one
                second += one**2
            return first / len(rows), second / len(rows)

        g, v = moments(theta)
        h = np.abs((moments(theta + g)[0] - g) / np.where(g == 0, np.inf, g))
        return g, self.slow_start * v, h, np.full_like(g, len(rows))

    def steps(self, objective: Objective, theta: Array, max_iter: int, rng: np.random.Generator) -> Steps:
        examples = _Examples(objective, self.penalty_every)
        yield theta, objective(theta)[0]
        averages = self._first_averages(examples, theta, rng.permutation(examples.n)[: self.n_start])
        variant = _VARIANTS.index(self.variant)
        while True:
            before, theta = theta, theta.copy()
            for run, drift in examples.runs(theta, rng.permutation(examples.n)):
                _loops.vsgd_steps(
                    *examples.rows,
                    run,
                    theta,
                    examples.shape,
                    examples.model,
                    drift,
                    examples.learn_omega,
                    *averages,
                    variant,
                )
            cost = objective(theta)[0]
            if (block := examples.runaway(theta, before)) or not np.isfinite(cost):
                raise DivergenceError(
                    f"vSGD-{self.variant} diverged: {block or 'the cost'} blew up. Lower its first rates by raising "
                    f"slow_start={self.slow_start:g}, or use another solver."
                )
            yield theta, cost

"""Solvers that learn from one example at a time."""

from dataclasses import dataclass, replace
from itertools import count, product
from typing import ClassVar, NamedTuple

import numpy as np

from .._core import Array
from .._core.checks import check_flag, check_integer, check_number
from . import _loops
from ._base import DivergenceError, Solver, Steps
from ._epochs import Epochs
from ._objective import Objective

_VARIANTS = ("l", "b1", "b2")


@dataclass(frozen=True, kw_only=True)
class SGD(Solver):
    """Stochastic gradient descent. In epoch i of n, both rates are divided by 1 + i/n.

    Parameters
    ----------
    rate_prototypes, rate_omega : float, optional
        The learning rates. One that is None is chosen from `rates_to_try`, by the cost after two epochs.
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
    #: The candidates for a rate that is not given.
    rates_to_try: ClassVar[tuple[float, ...]] = (100.0, 10.0, 5.0, 1.0, 0.1, 0.05, 0.01, 0.005, 0.001, 5e-4, 1e-4)
    needs_examples = True

    def __post_init__(self) -> None:
        for name in ("rate_prototypes", "rate_omega"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least=0)
        check_flag("normalize", self.normalize)
        check_integer("penalty_every", self.penalty_every)

    def _epoch(self, epochs: Epochs, before: Array, order: Array, decay: float = 1.0) -> Array:
        assert self.rate_prototypes is not None and self.rate_omega is not None
        rate_W = self.rate_prototypes / decay
        rate_omega = self.rate_omega * epochs.learn_omega / decay
        loop = _loops.shared_sgd_steps if epochs.examples.metric == "shared" else _loops.sgd_steps

        theta = before.copy()
        W, omega = epochs.objective.unpack(theta)
        stack = omega.reshape(epochs.shape)
        for run, drift in epochs.runs(theta, order):
            loop(*epochs.rows, run, W, stack, epochs.layout, drift, rate_W, rate_omega, bool(self.normalize))

        block = epochs.runaway(theta, before)
        if block is None:
            return theta
        if not self.rate_omega:
            block = "prototypes"
        elif not np.isfinite(W).all():  # NaN has spread, so see whether the prototypes go alone
            replace(self, rate_omega=0.0)._epoch(epochs, before, order, decay)
        raise self._diverged(block, "blew up")

    def _diverged(self, block: str, how: str) -> DivergenceError:
        rate = getattr(self, f"rate_{block}")
        return DivergenceError(f"SGD diverged: {block} {how}. Lower rate_{block}={rate:g}.")

    def _candidates(self, rate: float | None) -> tuple[float, ...]:
        if rate is None:
            return self.rates_to_try
        return (rate,)

    def tuned(self, objective: Objective, theta: Array, rng: np.random.Generator) -> "SGD":
        if self.rate_prototypes is not None and self.rate_omega is not None:
            return self
        epochs = Epochs(objective, self.penalty_every)
        orders = [rng.permutation(epochs.n) for _ in range(2)]

        def trial(solver: SGD) -> float:
            end = theta
            try:
                for order in orders:
                    end = solver._epoch(epochs, end, order)
            except DivergenceError:
                return np.inf
            cost, _ = objective(end)
            return cost if np.isfinite(cost) else np.inf

        for_W = self._candidates(self.rate_prototypes)
        for_omega = self._candidates(self.rate_omega if epochs.learn_omega else 0.0)
        grid = [replace(self, rate_prototypes=a, rate_omega=b) for a, b in product(for_W, for_omega)]
        return min(reversed(grid), key=trial)  # of equals, the gentlest

    def steps(self, objective: Objective, theta: Array, max_iter: int, rng: np.random.Generator) -> Steps:
        epochs = Epochs(objective, self.penalty_every)
        start = theta
        first_cost, _ = objective(theta)
        yield theta, first_cost
        for epoch in count():
            theta = self._epoch(epochs, theta, rng.permutation(epochs.n), 1 + epoch / max_iter)
            cost, _ = objective(theta)
            ends_worse = epoch + 1 == max_iter > 1 and cost > first_cost + 0.1
            if ends_worse or not np.isfinite(cost):
                how = f"took the cost from {first_cost:.3g} to {cost:.3g}"
                raise self._diverged(_worse_block(objective, start, theta), how)
            yield theta, cost
        raise AssertionError("unreachable")


def _worse_block(objective: Objective, start: Array, end: Array) -> str:
    """Name the block whose move alone gives the higher cost."""
    old_W, old_omega = objective.unpack(start)
    W, omega = objective.unpack(end)
    with_W, _ = objective(objective.pack(W, old_omega))
    with_omega, _ = objective(objective.pack(old_W, omega))
    return "prototypes" if with_W > with_omega else "omega"


class _Averages(NamedTuple):
    """vSGD's running means of the gradient, its square and the curvature, and their memory."""

    g: Array
    v: Array
    h: Array
    tau: Array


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
    needs_examples = True

    def __post_init__(self) -> None:
        if self.variant not in _VARIANTS:
            raise ValueError(f"variant must be one of {_VARIANTS}; got {self.variant!r}.")
        check_integer("n_start", self.n_start, 2)
        check_number("slow_start", self.slow_start, least=1)
        check_integer("penalty_every", self.penalty_every)

    def _first_averages(self, epochs: Epochs, theta: Array, rows: Array) -> _Averages:
        X, y, weight = epochs.rows
        drift = epochs.drift(theta)

        def moments(point: Array) -> tuple[Array, Array]:
            one = np.empty_like(theta)
            first = np.zeros_like(theta)
            second = np.zeros_like(theta)
            for mu in rows:
                _loops.example_gradient(
                    X[mu], y[mu], weight[mu], point, epochs.shape, epochs.layout, drift, epochs.learn_omega, one
                )
                first += one
                second += one**2
            return first / len(rows), second / len(rows)

        g, v = moments(theta)
        shifted, _ = moments(theta + g)
        h = np.abs((shifted - g) / np.where(g == 0, np.inf, g))
        return _Averages(g, self.slow_start * v, h, tau=np.full_like(g, len(rows)))

    def steps(self, objective: Objective, theta: Array, max_iter: int, rng: np.random.Generator) -> Steps:
        epochs = Epochs(objective, self.penalty_every)
        cost, _ = objective(theta)
        yield theta, cost

        averages = self._first_averages(epochs, theta, rng.permutation(epochs.n)[: self.n_start])
        variant = _VARIANTS.index(self.variant)
        while True:
            before = theta
            theta = theta.copy()
            for run, drift in epochs.runs(theta, rng.permutation(epochs.n)):
                _loops.vsgd_steps(
                    *epochs.rows, run, theta, epochs.shape, epochs.layout, drift, epochs.learn_omega, *averages, variant
                )

            cost, _ = objective(theta)
            block = epochs.runaway(theta, before)
            if block or not np.isfinite(cost):
                raise DivergenceError(
                    f"vSGD-{self.variant} diverged: {block or 'the cost'} blew up. Lower its first rates by raising "
                    f"slow_start={self.slow_start:g}, or use another solver."
                )
            yield theta, cost

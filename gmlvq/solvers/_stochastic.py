"""Solvers that learn from one sample at a time: SGD and vSGD, the thesis's algorithms 1 and 2."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._core import Array
from .._core.checks import check_choice, check_flag, check_integer, check_number
from .._core.kernel import compiled, dot, margin, sigmoid, winners
from .._core.objective import Objective
from ._base import DivergenceError, Solver, Steps

_VARIANTS = ("l", "b1", "b2")
_TINY = 1e-150  # keeps a parameter that has never had a gradient from dividing zero by zero


class _Problem(NamedTuple):
    """An objective as the compiled loops take it. Ω has the shape (K, M, N), and a diagonal (1, 1, N)."""

    X: Array
    y: Array
    weight: Array
    labels: Array
    matrix_of: Array
    gamma: float
    shape: tuple[int, ...]
    is_diagonal: bool
    is_learned: bool


@compiled
def add_gradients(
    problem: _Problem,
    order: Array,
    theta: Array,
    drift: Array,
    out: Array,
    times_W: float,
    times_omega: float,
    normalize: bool,
) -> Array:
    """Add multiples of each sample's gradients in W and Ω to `out`. If that is θ itself, these are steps of SGD.

    With z = x − w and u = Ωz, a winner adds χΩᵀu to the gradient in w, and −χuzᵀ to that in Ω.
    `drift` is the penalty's gradient, or empty. With `normalize`, each matrix in `out` is kept at norm one.
    """
    X, y, weight, labels, matrix_of, gamma, (K, M, N), is_diagonal, is_learned = problem
    L = len(labels)
    W = theta[: L * N].reshape(L, N)
    omega = theta[L * N :].reshape(K, M, N)
    to_W = out[: L * N].reshape(L, N)
    to_omega = out[L * N :].reshape(K, M, N)
    entries = out[L * N :].reshape(K, M * N)
    times_omega *= is_learned
    Z = np.empty((L, N))
    U = np.empty((L, N if is_diagonal else M))
    d = np.empty((1, L))
    size = np.ones(K)  # ‖Ω‖², by which a local matrix's distances are divided

    for mu in order:
        for k in range(K if K > 1 else 0):
            matrix = omega[k].reshape(M * N)
            size[k] = dot(matrix, matrix)
        for j, k in enumerate(matrix_of):
            for n in range(N):
                Z[j, n] = X[mu, n] - W[j, n]
            total = 0.0
            for m in range(U.shape[1]):
                u = 0.0
                if is_diagonal:
                    u = omega[0, 0, m] * Z[j, m]
                else:
                    for n in range(N):
                        u += omega[k, m, n] * Z[j, n]
                U[j, m] = u
                total += u * u
            d[0, j] = total / size[k]

        plus, minus = winners(d, 0, labels, y[mu])
        e, chi_plus, chi_minus = margin(d[0, plus], d[0, minus])
        slope = weight[mu] * sigmoid(gamma, e)[1]
        chi_plus *= slope / size[matrix_of[plus]]
        chi_minus *= slope / size[matrix_of[minus]]
        both = ((plus, chi_plus), (minus, chi_minus))

        if is_diagonal:
            for n in range(N):
                for j, chi in both:
                    to_W[j, n] += times_W * chi * omega[0, 0, n] * U[j, n]
                for j, chi in both:
                    to_omega[0, 0, n] -= times_omega * chi * U[j, n] * Z[j, n]
        else:
            for j, chi in both:  # the prototypes first, while Ω is still the old one
                k = matrix_of[j]
                for m in range(M):
                    factor = times_W * chi * U[j, m]
                    for n in range(N):
                        to_W[j, n] += factor * omega[k, m, n]
            for j, chi in both:
                k = matrix_of[j]
                for m in range(M):
                    if K > 1:  # the derivative of the division by ‖Ω‖²
                        for n in range(N):
                            to_omega[k, m, n] += times_omega * chi * d[0, j] * omega[k, m, n]
                    factor = times_omega * chi * U[j, m]
                    for n in range(N):
                        to_omega[k, m, n] -= factor * Z[j, n]

        for k in range(K):
            for i in range(M * N if len(drift) else 0):
                entries[k, i] += times_omega * drift[k * M * N + i]
            if normalize:
                factor = dot(entries[k], entries[k]) ** -0.5
                for i in range(M * N):
                    entries[k, i] *= factor
    return out


@compiled
def _gradient(problem: _Problem, mu: int, theta: Array, drift: Array) -> Array:
    return add_gradients(
        problem, np.full(1, mu), theta, drift, np.zeros_like(theta), 1.0, 1.0, False
    )


@compiled
def vsgd_steps(
    problem: _Problem, order: Array, theta: Array, drift: Array, averages: Array, variant: int
) -> None:
    """Take one step of vSGD for each sample, in place. Variants 0, 1 and 2 are l, b1 and b2.

    g, v and h are running means, with the memory τ, of the gradient, its square and the curvature.
    The rate is g²/(vh), for each parameter or summed over a block.
    """
    g, v, h, tau = averages[0], averages[1], averages[2], averages[3]
    split = len(problem.labels) * problem.X.shape[1]
    # A single entry's h can be all but zero, and knows nothing of the penalty. Under this floor
    # the penalty's gradient, which is held for the whole run, moves Ω by a tenth at most.
    floor = np.zeros_like(theta)
    floor[split:] = (
        10 * len(order) * np.sqrt(dot(drift, drift) / dot(theta[split:], theta[split:]))
    )

    for mu in order:
        now = _gradient(problem, mu, theta, drift)
        shifted = _gradient(problem, mu, theta + g, drift)
        for i in range(len(theta)):
            new = 1 / tau[i]
            h[i] += new * (abs(shifted[i] - now[i]) / (abs(g[i]) + _TINY) * (g[i] != 0) - h[i])
            g[i] += new * (now[i] - g[i])
            v[i] += new * (now[i] ** 2 - v[i])
        if variant == 0:
            for i in range(len(theta)):
                signal = g[i] ** 2 / (v[i] + _TINY)
                theta[i] -= signal / (max(h[i], floor[i]) + _TINY) * (h[i] > 0) * now[i]
                tau[i] = (1 - signal) * tau[i] + 1
            continue
        for block in (slice(0, split), slice(split, len(theta))):
            signal = dot(g[block], g[block]) / (v[block].sum() + _TINY)
            curvature = h[block].max() if variant == 1 else h[block].mean()
            theta[block] -= (signal / curvature if curvature > 0 else 0.0) * now[block]
            tau[block] = (1 - signal) * tau[block.start] + 1


class _Epochs:
    """Cuts epochs into runs for the compiled loops, and watches where they lead."""

    def __init__(self, objective: Objective, penalty_every: int) -> None:
        if not isinstance(objective, Objective):
            raise TypeError(
                f"A stochastic solver needs an Objective; got {type(objective).__name__}."
            )
        self.objective = objective
        self.examples = examples = objective.examples()
        W, omega = objective.parameters
        self.problem = _Problem(
            examples.X,
            examples.y,
            examples.weight,
            examples.labels,
            examples.matrix_of,
            examples.gamma,
            np.array(omega, ndmin=3).shape,
            objective.metric.is_diagonal,
            objective.metric.is_learned,
        )
        self.n_samples = len(examples.X)

        # Python sees Ctrl-C only between compiled calls, so each is kept to a fraction of a second.
        self.stride = max(10**8 // (len(W) * omega.size + 100), 1)
        if examples.penalized:
            self.stride = min(self.stride, penalty_every)

        self.centre = examples.X.mean(axis=0)
        self.radius = np.abs(
            np.vstack([examples.X.min(axis=0), examples.X.max(axis=0), W]) - self.centre
        ).max()

    def drift(self, theta: Array) -> Array:
        """Return the penalty's gradient, which is empty if there is none."""
        if not self.examples.penalized:
            return np.empty(0)
        _, gradient = self.objective.penalty_term(self.objective.unpack(theta).omega)
        return gradient.ravel()

    def runs(self, order: Array) -> Iterator[Array]:
        return (
            order[first : first + self.stride] for first in range(0, len(order), self.stride)
        )

    def has_blown_up(self, theta: Array, before: Array) -> bool:
        """Tell whether the prototypes have left the data or Ω has exploded. The cost is bounded, and cannot show it."""
        W, omega = self.objective.unpack(theta)
        is_near = np.abs(W - self.centre).max() <= 100 * self.radius
        return not (
            is_near
            and np.abs(omega).max() < 1e6 * np.abs(self.objective.unpack(before).omega).max()
        )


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
    rates_to_try: ClassVar[tuple[float, ...]] = (
        100.0,
        10.0,
        5.0,
        1.0,
        0.1,
        0.05,
        0.01,
        0.005,
        0.001,
        5e-4,
        1e-4,
    )
    needs_examples = True

    def __post_init__(self) -> None:
        for name in ("rate_prototypes", "rate_omega"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least=0)
        check_flag("normalize", self.normalize)
        check_integer("penalty_every", self.penalty_every)

    def _epoch(self, epochs: _Epochs, before: Array, order: Array, decay: float = 1.0) -> Array:
        factors = np.array([self.rate_prototypes, self.rate_omega], float) / -decay
        theta = before.copy()
        for run in epochs.runs(order):
            add_gradients(
                epochs.problem,
                run,
                theta,
                epochs.drift(theta),
                theta,
                factors[0],
                factors[1],
                bool(self.normalize),
            )
        if epochs.has_blown_up(theta, before):
            raise self._diverged("the parameters blew up")
        return theta

    def _diverged(self, how: str) -> DivergenceError:
        return DivergenceError(
            f"SGD diverged: {how}. Lower rate_prototypes={self.rate_prototypes:g} or rate_omega={self.rate_omega:g}."
        )

    def tuned(self, objective: Objective, theta: Array, rng: np.random.Generator) -> "SGD":
        if self.rate_prototypes is not None and self.rate_omega is not None:
            return self
        epochs = _Epochs(objective, self.penalty_every)
        first, second = (rng.permutation(epochs.n_samples) for _ in range(2))

        def trial(solver: SGD) -> float:
            try:
                cost, _ = objective(
                    solver._epoch(epochs, solver._epoch(epochs, theta, first), second)
                )
            except DivergenceError:
                return np.inf
            return cost if np.isfinite(cost) else np.inf

        given = (self.rate_prototypes, self.rate_omega if objective.metric.is_learned else 0.0)
        candidates = (self.rates_to_try if rate is None else [rate] for rate in given)
        grid = [replace(self, rate_prototypes=a, rate_omega=b) for a, b in product(*candidates)]
        return min(reversed(grid), key=trial)  # of equals, the gentlest

    def steps(
        self, objective: Objective, theta: Array, max_iter: int, rng: np.random.Generator
    ) -> Steps:
        epochs = _Epochs(objective, self.penalty_every)
        first_cost, _ = objective(theta)
        yield theta, first_cost
        for epoch in range(max_iter):
            theta = self._epoch(
                epochs, theta, rng.permutation(epochs.n_samples), 1 + epoch / max_iter
            )
            cost, _ = objective(theta)
            ends_worse = epoch + 1 == max_iter > 1 and cost > first_cost + 0.1
            if ends_worse or not np.isfinite(cost):
                raise self._diverged(f"the cost went from {first_cost:.3g} to {cost:.3g}")
            yield theta, cost
        return "all epochs are done"


@dataclass(frozen=True)
class VSGD(Solver):
    """SGD with the adaptive rates of Schaul, Zhang and LeCun: signal to noise, over curvature.

    Parameters
    ----------
    variant : {"l", "b1", "b2"}
        A rate for each parameter ("l"), or one for the prototypes and one for Ω, from the block's
        largest ("b1") or mean ("b2") curvature.
    n_start : int
        How many samples give the first averages. It is also their first memory τ.
    slow_start : float
        Inflates the first estimate of the gradient's second moment.
    penalty_every : int
        As for :class:`SGD`. The curvature estimate leaves the penalty out, so variant "l" limits
        the rates for Ω by the size of the penalty's gradient.
    """

    variant: str = "l"
    n_start: int = 100
    slow_start: float = 2.0
    penalty_every: int = 50
    needs_examples = True

    def __post_init__(self) -> None:
        check_choice("variant", self.variant, _VARIANTS)
        check_integer("n_start", self.n_start, 2)
        check_number("slow_start", self.slow_start, least=1)
        check_integer("penalty_every", self.penalty_every)

    def _first_averages(self, epochs: _Epochs, theta: Array, order: Array) -> Array:
        """Return g, v, h and τ of `vsgd_steps`, as rows."""
        drift = epochs.drift(theta)

        def moment(point: Array, power: int) -> Any:
            gradients = (_gradient(epochs.problem, mu, point, drift) for mu in order)
            return sum(gradient**power for gradient in gradients) / len(order)

        g = moment(theta, 1)
        h = np.abs((moment(theta + g, 1) - g) / np.where(g == 0, np.inf, g))
        return np.array([g, self.slow_start * moment(theta, 2), h, np.full_like(g, len(order))])

    def steps(
        self, objective: Objective, theta: Array, max_iter: int, rng: np.random.Generator
    ) -> Steps:
        epochs = _Epochs(objective, self.penalty_every)
        cost, _ = objective(theta)
        yield theta, cost

        averages = self._first_averages(
            epochs, theta, rng.permutation(epochs.n_samples)[: self.n_start]
        )
        while True:
            before = theta
            theta = theta.copy()
            for run in epochs.runs(rng.permutation(epochs.n_samples)):
                vsgd_steps(
                    epochs.problem,
                    run,
                    theta,
                    epochs.drift(theta),
                    averages,
                    _VARIANTS.index(self.variant),
                )

            cost, _ = objective(theta)
            if epochs.has_blown_up(theta, before) or not np.isfinite(cost):
                raise DivergenceError(
                    f"vSGD-{self.variant} diverged: the parameters blew up. Lower its first rates by raising "
                    f"slow_start={self.slow_start:g}, or use another solver."
                )
            yield theta, cost

"""The noise margin: how much noise the data bear, and the descent by reweighting. Chapter 10 derives both.

The group lasso's (Σ‖ωₙ‖)² is the least Σ‖ωₙ‖²/ηₙ over weights η that sum to one. With η held fixed, each feature
just has noise of a variance of its own. A round whitens that smooth problem, and takes a few iterations on it.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from .._core import Array
from .._core.linear import IDENTITY, LinearMap
from .._core.metric import column_lengths
from .._core.problem import Parameters, Problem
from .._core.table import block_map, effective_size
from ..penalties import Sparse
from ..solvers import Objective, Result
from ..solvers._base import Callback
from .blindness import Ignored
from .description import Description, principal_axes
from .predictions import means_of_won_rows
from .problem import Posed
from .prototypes import prototype_penalty
from .settings import Settings

_ROUND = 12  # iterations
_LOOSENESS = 200  # times tol: the share of its lead over guessing that a round must add, for another to follow
_OVERSHOOT = 1.5  # hastens a useless feature on its way to zero. At two, the weights would swing for ever.
_NEGLIGIBLE = 1e-2  # of the longest column of Ω
_BALANCE = 3.0  # ‖Ω‖ in a round's coordinates, which sets the curvature in Ω against that in the prototypes
_DIAGONAL_BALANCE = 20.0  # a weight that reaches zero stays there, so the prototypes must have moved first
_STRONGEST = 100.0  # β. Beyond it the features hardly change, and the cost gets too flat to descend on.
_VARIANCES = np.logspace(-10, 8, 181)  # beyond any axis's variance, which can be as great as the number of features
_DEGREE = 1.4  # what a degree of freedom counts for. At one, wide data can seem to bear no noise at all.


def bearable_noise(variances: Array, covariances: Array, class_weights: Array, n_samples: float) -> float:
    """Return the most noise under which ridge regression of the labels is within a standard error of its best.

    The score is that of generalised cross-validation. The data have these `variances` along their
    principal axes, and along them these `covariances` with each class's indicator.
    """
    explained = (covariances**2).sum(axis=0) / variances
    unexplained = max(1 - class_weights @ class_weights - explained.sum(), 1e-14)
    lost = _VARIANCES[:, None] / (variances + _VARIANCES[:, None])
    residual = unexplained + lost**2 @ explained
    n_free = n_samples - 1 - _DEGREE * (1 - lost).sum(axis=1)
    score = residual / np.maximum(n_free, 1e-9) ** 2
    is_near_best = score <= score.min() * (1 + np.sqrt(2 / n_samples))
    return float(_VARIANCES[is_near_best][-1])


class _Whitening(NamedTuple):
    """The maps between the features and coordinates in which the data and their noise together are white."""

    forth: LinearMap
    back: LinearMap
    noise: Array  # the noise's variance along each of those coordinates

    @classmethod
    def of(cls, variances: Array, axes: Array, deviations: Array) -> Self:
        """The principal axes are those of the data in units of the noise's `deviations`."""
        share = variances.max() / (1 + variances.max())  # so that the data keep their size under any noise
        total = share * (1 + variances)
        spread = np.sqrt(total)[:, None]
        return cls(LinearMap((axes / spread / deviations).T), LinearMap(axes * spread * deviations), 1 / total)


class _Round(Objective):
    """The cost under noise of fixed variances, plus the prototype penalty."""

    def __init__(
        self, problem: Problem, start: Parameters, gamma: float, whitening: _Whitening, means: Array, units: Array
    ) -> None:
        super().__init__(problem, start, gamma, None, 0.0)
        self._whitening = whitening
        self._means = means
        self._units = units

    def noise_term(self, omega: Array) -> tuple[float, Array]:
        weighted = omega * self._whitening.noise
        return float(np.vdot(weighted, omega)), 2 * weighted

    def offsets(self, theta: Array) -> Array:
        """Return how far each prototype lies from the mean of its samples, in the features."""
        return self._whitening.back(self.unpack(theta).W - self._means)

    def __call__(self, theta: Array) -> tuple[float, Array]:
        cost, gradient = super().__call__(theta)
        penalty, slopes = prototype_penalty(self.offsets(theta) / self._units)
        slopes = self._whitening.back.T(slopes / self._units)
        gradient[: slopes.size] += slopes.ravel()
        return cost + penalty, gradient


@dataclass(frozen=True, eq=False)
class NoiseMargin:
    """A problem in the features that vary, with its noise level τ."""

    problem: Posed
    penalty: Sparse
    beta: float
    tau: float
    root: Array  # of the features' covariance, which is rootᵀ root
    ignored: Ignored
    variances: Array  # along the principal axes
    axes: Array

    @classmethod
    def of(cls, problem: Posed, description: Description, settings: Settings) -> Self:
        assert isinstance(settings.penalty, Sparse)
        coordinates = problem.coordinates
        variances = description.variances
        axes = coordinates.into_span(description.axes * coordinates.stretch)
        root = np.sqrt(variances)[:, None] * axes
        if coordinates.ignored or not settings.standardize:  # those axes are no longer orthonormal
            variances, axes = principal_axes(root)

        n_samples = effective_size(problem.table)
        weights = description.class_weights
        unit = partial(settings.penalty.unit, n_samples, coordinates.size, len(weights))
        beta = min(settings.beta, _STRONGEST)
        if settings.limits_beta:
            means = coordinates.into_span(description.class_means * coordinates.stretch)
            bearable = bearable_noise(variances, weights[:, None] * means @ axes.T, weights, n_samples)
            beta *= min(1, 2 * bearable / unit())
        tau = beta * unit(problem.metric.is_diagonal)
        ignored = coordinates.ignored.within(coordinates.varying)
        return cls(problem, settings.penalty, beta, tau, root, ignored, variances, axes)

    def discriminant(self, W: Array) -> Array:
        """Return the first Ω: the linear discriminant of the prototypes, under equal noise in all features."""
        N = W.shape[1]
        metric = self.problem.metric
        if metric.is_diagonal:
            return np.full(N, N**-0.5)
        variance = self._variances(np.ones(N))
        forth = _Whitening.of(self.variances / variance[0], self.axes, np.sqrt(variance)).forth
        M = self.problem.n_components
        if not metric.is_local:  # so many rows are enough for any decision boundaries
            M = min(M, len(W) - 1)
        offsets = forth(W - W.mean(axis=0))
        return forth.T(np.linalg.svd(offsets, full_matrices=len(W) < M).Vh[:M])

    def objective(self, start: Parameters, gamma: float) -> Objective:
        return Objective(self.problem, start, gamma, self.penalty, self.tau)

    def descend(
        self, start: Parameters, gamma: float, settings: Settings, report: Callback | None
    ) -> tuple[Objective, Result]:
        """Descend in rounds. Before its last entry the history shows their objectives, which are upper bounds."""
        solver = settings.solver
        max_iter = solver.default_max_iter if settings.max_iter is None else settings.max_iter
        if not max_iter:
            exact = self.objective(start, gamma)
            return exact, solver.minimize(exact, exact.start, max_iter=0)

        W, omega = start
        lengths = column_lengths(omega)
        weights = lengths + lengths.mean()  # so that a feature which the start lacks can come in
        helpers = self.ignored.helpers(len(weights))
        used = np.ones(len(weights), bool)
        guessing = 0.5 if gamma else 0.0
        cost = np.inf
        history: list[float] = []
        while True:
            n_iterations = min(_ROUND, max_iter - max(len(history) - 1, 0))
            minimize = partial(solver.minimize, max_iter=n_iterations, callback=report)
            (W, omega), result = self._round(Parameters(W, omega), used, weights, gamma, minimize)
            history.extend(result.cost_history[1:] if history else result.cost_history)

            before, cost = cost, result.cost_history[-1]
            converged = abs(before - cost) <= _LOOSENESS * settings.tol * abs(guessing - cost)
            if converged or len(history) > max_iter:
                break
            lengths = column_lengths(omega)
            used = (lengths >= _NEGLIGIBLE * lengths.max()) | helpers
            weights *= (lengths / weights) ** _OVERSHOOT  # the best weights for this Ω are the lengths
            weights = np.maximum(weights / weights.max(), 1e-6)

        exact = self.objective(Parameters(W, self.ignored.blinded(omega)), gamma)
        history[-1] = exact(exact.start)[0]
        message = f"a round changed the cost too little for tol={settings.tol:g}"
        if not converged:
            message = f"max_iter={max_iter} was reached"
        return exact, Result(exact.start, np.array(history), bool(converged), message, solver)

    def _variances(self, weights: Array) -> Array:
        return self.tau * (self.penalty.ridge + weights.sum() / weights)

    def _round(
        self, parameters: Parameters, used: Array, weights: Array, gamma: float, minimize: partial[Result]
    ) -> tuple[Parameters, Result]:
        """Run the solver on the used features alone. Return all features, with Ω normalised."""
        metric = self.problem.metric
        coordinates = self.problem.coordinates
        whitening, first = self._entered(parameters.omega, used, self._variances(weights[used]))
        forth = whitening.forth
        route = partial(_in_round, used=used, forth=forth)
        table = block_map(self.problem.table, route, len(whitening.noise), len(metric.labels)).kept()
        lift = IDENTITY
        if metric.is_local:  # it only has to keep the norm of each matrix
            lift = LinearMap(np.linalg.qr(np.asarray(forth.matrix)).R.T)

        W = means_of_won_rows(self.problem, parameters)
        size = (_DIAGONAL_BALANCE if metric.is_diagonal else _BALANCE) * np.sqrt(metric.n_matrices)
        start = Parameters(route(parameters.W), first * (size / np.linalg.norm(first)))
        units = coordinates.stretch[coordinates.varying[used]]
        objective = _Round(Problem(table, metric, lift), start, gamma, whitening, route(W), units)
        result = minimize(objective, objective.start)

        W[:, used] += objective.offsets(result.theta)
        in_use = forth.T(objective.unpack(result.theta).omega)
        omega = np.zeros((*in_use.shape[:-1], len(used)))
        omega[..., used] = in_use / metric.norm(in_use)
        return Parameters(W, omega), result

    def _entered(self, omega: Array, used: Array, variances: Array) -> tuple[_Whitening, Array]:
        """Return a round's coordinates, and in them the Ω that projects the noisy data most nearly as this one does.

        So the features that stay make up for those that go, as they must if together they cancel a common offset.
        """
        if self.problem.metric.is_diagonal:  # another basis would mix the features
            return _Whitening(IDENTITY, IDENTITY, variances), omega[used]
        deviations = np.sqrt(variances)
        root = self.root[:, used]
        rescaled = root / deviations
        if self.ignored:
            rescaled = Ignored.of(self.ignored.axes[:, used], deviations).removed_from(rescaled)
        whitening = _Whitening.of(*principal_axes(rescaled), deviations)

        first = whitening.forth(omega @ self.root.T @ root + omega[..., used] * variances)
        if first.shape[-2] > first.shape[-1]:  # fewer rows give the same distances
            first = np.linalg.qr(first).R
        return whitening, first


def _in_round(X: Array, used: Array, forth: LinearMap) -> Array:
    return forth(X[:, used])

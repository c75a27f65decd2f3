"""The noise margin, which is penalty="auto" and "sparse". Chapter 9 of the book derives its strength and its descent.

The group lasso's (Σ‖ωₙ‖)² is the least Σ‖ωₙ‖²/ηₙ over weights η that sum to one. With η held fixed, each feature
just has noise of a variance of its own. A round whitens that smooth problem, and takes a few iterations on it.
Noise drives the prototypes away from their classes. So a penalty holds them, and in the end they are moved back.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from scipy.linalg import qr, solve_triangular

from .._core import Array
from .._core.blocks import effective_size
from .._core.canonical import voronoi_means
from .._core.fit import BALANCE
from .._core.initialization import euclidean_omega
from .._core.metric import IDENTITY, Metric, Parameters, column_norms
from .._core.model import Model
from .._core.objective import Objective
from .._core.preprocessing import Standardizer, principal_axes
from .._core.whitening import Space
from ..penalties import Sparse
from .nuisance import InvariantTrainer, basis_of, orthonormal, project_out, require_dimensions

_ROUND = 12  # iterations
_LOOSENESS = 200  # times tol: the share of its lead over guessing that a round must add, for another to follow
_OVERSHOOT = 1.5  # hastens a useless feature on its way to zero. At two, the weights would swing for ever.
_NEGLIGIBLE = 1e-2  # of the longest column of Ω
# ‖Ω‖ for a diagonal. A weight that reaches zero stays there, so the prototypes must have moved first.
_DIAGONAL_BALANCE = 20.0
# Beyond this β the features hardly change, and the cost gets too flat to descend on.
_STRONGEST = 100.0
# The noise variances to try. An axis's own can be as great as the number of features.
_VARIANCES = np.logspace(-10, 8, 181)
_DEGREE = 1.4  # what a degree of freedom counts for. At one, the noise limit of wide data can seem to be zero.
_STIFFNESS = 5e-4  # next to nothing within one standard deviation, and more than a fit can gain beyond two
_LEAST_SCALE = 0.05  # at 1 + a = 0 the prototypes would coincide


def noise_limit(
    variances: Array, covariances: Array, class_weights: Array, n_samples: float
) -> float:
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


def _whitening(variances: Array, axes: Array, noise: Array) -> tuple[Array, Array, Array]:
    """Return the maps to and from coordinates in which data plus noise are white, and the noise's variances there.

    The principal axes are those of the data in units of the noise's standard deviations.
    """
    # This factor lets the data keep their size under any noise.
    share = variances.max() / (1 + variances.max())
    total = share * (1 + variances)
    spread = np.sqrt(np.outer(total, noise))
    return (axes / spread).T, axes * spread, 1 / total


class _Round(Objective):
    """The cost under noise of fixed variances, plus the prototype penalty."""

    noise: Array
    means: Array  # of each prototype's samples
    unwhitening: Array
    std: Array

    def noise_term(self, omega: Array) -> tuple[float, Array]:
        weighted = omega * self.noise
        return float(np.vdot(weighted, omega)), 2 * weighted

    def offsets(self, theta: Array) -> Array:
        """Return how far each prototype lies from the mean of its samples, in the features."""
        return (self.unpack(theta).W - self.means) @ self.unwhitening

    def __call__(self, theta: Array) -> tuple[float, Array]:
        cost, gradient = super().__call__(theta)
        scores = self.offsets(theta) / self.std
        cubes = scores * scores * scores
        gradient[: self.means.size] += (
            4 * _STIFFNESS * cubes / self.std @ self.unwhitening.T
        ).ravel()
        return cost + _STIFFNESS * float(np.vdot(cubes, scores)), gradient


@dataclass(frozen=True, eq=False, kw_only=True)
class _Features(Space):
    """The features that vary, less their parts along the `ignored` axes. Another basis could not leave one out."""

    ignored: Array

    def to_span(self, scaled: Array) -> Array:
        return super().to_span(project_out(scaled, self.ignored))


@dataclass
class NoiseMarginTrainer(InvariantTrainer):
    is_sparse: bool  # the user asked for few features, and so needs to measure no others
    limits_beta: bool  # to the noise limit of the data

    def common_scale(self, std: Array) -> float:
        """The noise is meant for features whose mean variance is one."""
        return std.max() * np.sqrt(np.mean((std[std > 0] / std.max()) ** 2))

    def choose_space(self, space: Space) -> Space:
        ignored = self.ignored_axes(space)
        require_dimensions(space.size - len(ignored))
        self.ignored_in_span = space.to_span(ignored)
        return _Features(space.statistics, space.scale, ignored=ignored)

    def prepare(self, *data: Any) -> None:
        """Also settle the rows of Ω, and the noise level τ."""
        super().prepare(*data)
        space = self.space
        statistics = space.statistics
        rank = min(len(statistics.axes), space.size - len(self.ignored_in_span))
        # L − 1 rows are enough for any decision boundaries between L prototypes.
        if self.is_sparse and not self.metric.is_local:
            rank = min(len(self.metric.labels) - 1, space.size)
        self.n_components = self.options.n_components or rank

        self.root = space.covariance_root()
        self.variances = statistics.variances
        self.axes = space.from_scores(statistics.axes)
        # Projected or rescaled, those axes are no longer orthonormal.
        if len(self.ignored_in_span) or not self.options.standardize:
            self.variances, self.axes = principal_axes(self.root)

        n_samples = effective_size(self.samples)
        weights = statistics.class_weights
        self.penalty = cast(Sparse, self.options.penalty)
        unit = partial(self.penalty.unit, n_samples, space.size, len(weights))
        self.beta = min(self.beta, _STRONGEST)
        if self.limits_beta:
            # With imputed values, the mean of the standard scores is not quite zero.
            offsets = statistics.class_means - weights @ statistics.class_means
            covariances = weights[:, None] * space.from_scores(offsets) @ self.axes.T
            self.beta *= min(
                1, 2 * noise_limit(self.variances, covariances, weights, n_samples) / unit()
            )
        self.tau = self.beta * unit(self.metric.is_diagonal)

    def _noise(self, weights: Array) -> Array:
        """Return the variance τ(ridge + 1/ηₙ) of each feature's noise, for η in proportion to the weights."""
        return self.tau * (self.penalty.ridge + weights.sum() / weights)

    def initial_omega(self, W: Array) -> Array:
        """Return the linear discriminant of the prototypes, under equal noise in all features."""
        noise = self._noise(np.ones(W.shape[1]))
        whitening, _, _ = _whitening(self.variances / noise[0], self.axes, noise)
        if self.metric.is_local:  # where further rows can curve a decision boundary
            return (
                euclidean_omega(W @ whitening, self.root @ whitening, self.n_components)
                @ whitening.T
            )
        M = min(self.n_components, len(W) - 1)
        offsets = (W - W.mean(axis=0)) @ whitening
        return np.linalg.svd(offsets, full_matrices=False).Vh[:M] @ whitening.T

    def objective(self, parameters: Parameters) -> Objective:
        objective = super().objective(parameters)
        objective.beta = self.tau
        return objective

    def minimize(self, parameters: Parameters) -> Parameters:
        """Descend in rounds, each on a working set of features. Their objectives are upper bounds of the true one."""
        tol = self.options.tol
        max_iter = (
            self.solver.default_max_iter
            if self.options.max_iter is None
            else self.options.max_iter
        )
        if not max_iter:
            return super().minimize(parameters)

        lengths = column_norms(parameters.omega)
        # No weight is zero, so that a feature which the initial Ω lacks can come in.
        weights = lengths + lengths.mean()
        working_set = np.ones(len(weights), bool)
        # As many features as there are directions to ignore always stay: those that cancel them most cheaply.
        n_ignored = len(self.ignored_in_span)
        kept = (
            qr(self.ignored_in_span, mode="r", pivoting=True)[1][:n_ignored]
            if n_ignored
            else []
        )
        (guessing,), _ = self.options.activation(self.gamma or 0.0, np.zeros(1))
        last_entry = max(len(self.history), 1) + max_iter
        cost = np.inf
        while True:
            n_left = last_entry - max(len(self.history), 1)
            parameters = self._round(
                parameters, working_set, self._noise(weights[working_set]), min(_ROUND, n_left)
            )
            if self.is_stopped:
                return parameters
            before, cost = cost, self.history[-1]
            self.converged = bool(abs(before - cost) <= _LOOSENESS * tol * abs(guessing - cost))
            if self.converged or len(self.history) >= last_entry:
                break
            lengths = column_norms(parameters.omega)
            working_set = lengths >= _NEGLIGIBLE * lengths.max()
            working_set[kept] = True
            # The best weights for this Ω are the lengths.
            weights *= (lengths / weights) ** _OVERSHOOT
            weights = np.maximum(weights / weights.max(), 1e-6)

        self.stop_reason = (
            f"a round changed the cost too little for tol={tol:g}"
            if self.converged
            else f"max_iter={max_iter} was reached"
        )
        return parameters

    def _round(
        self, parameters: Parameters, working_set: Array, noise: Array, max_iter: int
    ) -> Parameters:
        """Run the solver on the working set alone. Return all features, with Ω normalised."""
        metric = self.metric
        whitening = unwhitening = lift = IDENTITY
        omega = parameters.omega[..., working_set]
        if not metric.is_diagonal:  # where another basis would mix the features
            root = self.root[:, working_set]
            ignored = basis_of(self.ignored_in_span[:, working_set], np.sqrt(noise))
            # Start from the Ω that projects the noisy data most nearly as the last one does. So the features
            # that stay make up for those that go, as they must if together they cancel a common offset.
            omega = parameters.omega @ self.root.T @ root + omega * noise
            variances, axes = principal_axes(project_out(root / np.sqrt(noise), ignored))
            whitening, unwhitening, noise = _whitening(variances, axes, noise)
            omega = omega @ whitening
            if omega.shape[-2] > omega.shape[-1]:  # fewer rows give the same distances
                omega = np.linalg.qr(omega).R
        if metric.is_local:  # it only has to keep the norm of each matrix
            lift = np.linalg.qr(whitening).R.T

        def whitened(X: Array) -> Array:
            return X[:, working_set] @ whitening

        size = (_DIAGONAL_BALANCE if metric.is_diagonal else BALANCE) * np.sqrt(
            metric.n_matrices
        )
        start = Parameters(whitened(parameters.W), omega * (size / np.linalg.norm(omega)))
        samples = self.samples.transformed(whitened, len(noise))
        means = voronoi_means(self.samples, metric, parameters)
        objective = _Round(
            samples, metric, start, self.gamma, lift=lift, activation=self.options.activation
        )
        objective.noise = noise
        objective.means = whitened(means)
        objective.unwhitening = unwhitening
        objective.std = self.space.std[self.space.varying[working_set]]

        def unpack(theta: Array) -> Parameters:
            W = means.copy()
            W[:, working_set] += objective.offsets(theta)
            in_use = objective.unpack(theta).omega @ whitening.T
            omega = np.zeros((*in_use.shape[:-1], len(working_set)))
            omega[..., working_set] = in_use / metric.norm(in_use)
            return Parameters(W, omega)

        return self.run_solver(objective, unpack, max_iter, tol=0.0)

    def canonical_model(self, parameters: Parameters) -> Model:
        W, omega = parameters
        # Take the nearest Ω that ignores those directions, and reads no further feature.
        if len(self.ignored_in_span):
            omega = project_out(
                omega, orthonormal(self.ignored_in_span * (column_norms(omega) > 0))
            )
            omega *= column_norms(omega) > 1e-14
        model = super().canonical_model(Parameters(W, omega))
        # It must make no difference whether an unused feature is measured.
        if self.is_sparse:
            return replace(
                model, standardizer=_marginal(model.standardizer, column_norms(model.omega) > 0)
            )
        return model

    def place_prototypes(self, W: Array, means: Array, omega: Array, row_space: Array) -> Array:
        if not self.metric.is_local and self.options.max_iter != 0:
            W = drawn_back(self.metric, W, means, omega, row_space)
        return super().place_prototypes(W, means, omega, row_space)


def drawn_back(metric: Metric, W: Array, means: Array, omega: Array, row_space: Array) -> Array:
    """Return the prototypes with the same decision boundaries that lie nearest to the means, as far as Ω sees.

    Move each by a times its offset w from their centre, and by one vector t.
    The boundaries stay if a‖Ωw‖² + 2 Ωt·Ωw is the same for all.
    """
    offsets = metric.times_lambda(W - W.mean(axis=0), row_space)
    wanted = metric.times_lambda(means - W, row_space)

    # In these units of a and t, the best allowed move is the projection of the best of all.
    units = np.append(np.linalg.norm(offsets) or 1.0, np.full(W.shape[1], np.sqrt(len(W))))
    best = np.append(np.vdot(offsets, wanted), wanted.sum(axis=0)) / units
    normals = metric.times_lambda(offsets, omega)
    conditions = np.column_stack([np.vecdot(normals, offsets), 2 * normals]) / units
    conditions -= conditions.mean(axis=0)
    change = (best - np.linalg.pinv(conditions, rtol=1e-12) @ (conditions @ best)) / units

    if 1 + change[0] < _LEAST_SCALE:
        change *= (_LEAST_SCALE - 1) / change[0]
    return W + change[0] * offsets + change[1:]


def _marginal(standardizer: Standardizer, is_used: Array) -> Standardizer:
    """Return the model that imputes a used feature as this one does if all the unused ones are missing too.

    That is the Gaussian's marginal, whose precision is a Schur complement.
    """
    unused = standardizer.F[:, ~is_used]
    root = np.linalg.cholesky(np.eye(len(unused)) - unused @ unused.T)
    F = np.zeros_like(standardizer.F)
    F[:, is_used] = solve_triangular(root, standardizer.F[:, is_used], lower=True)
    return replace(standardizer, F=F)

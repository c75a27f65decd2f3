"""Fitting a model: whiten the samples, initialise, minimise for each γ, and take the canonical form.

The solver works in whitened coordinates within the span of the data, which whitening.py defines.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from ..penalties import Penalty
from ..solvers import Solver
from . import Array
from .blocks import Samples
from .canonical import canonical_omega, in_features, voronoi_means
from .initialization import class_centres, euclidean_omega, given_omega, warm_start
from .metric import IDENTITY, Metric, Parameters
from .model import Model
from .objective import Objective
from .preprocessing import Statistics
from .whitening import Space, in_span, whiten

# Gets the cost, and a function that builds the model so far.
Callback = Callable[[float, Callable[[], Model]], None]

BALANCE = 3.0  # ‖Ω‖ in whitened coordinates, which sets the curvature in Ω against that in the prototypes


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to fit, and how. `GMLVQ` documents most of these."""

    metric: Metric
    n_components: int | None
    standardize: bool

    activation: Callable  # from γ and the margins e to φ(e) and φ′(e)
    gammas: list[float | None]
    penalty: Penalty | None
    beta: float

    prototypes_init: Array | None
    omega_init: Array | None
    # Takes samples, their weights, a number k and a generator rng, and returns k centres.
    cluster: Callable

    trainer: Callable[..., "Trainer"]
    solver: Solver
    precondition: bool
    max_iter: int | None
    tol: float
    rng: np.random.Generator


def fit_model(
    samples: Samples,
    statistics: Statistics,
    options: Options,
    init: Model | None = None,
    callback: Callback | None = None,
) -> Model:
    """Minimise the cost, starting from the class means or from the model `init`."""
    trainer = options.trainer(options, callback)
    trainer.prepare(samples, statistics)
    parameters = trainer.initialize(init)
    for gamma in options.gammas:
        trainer.gamma = gamma
        parameters = trainer.minimize(parameters)
        if trainer.is_stopped:
            break
    return trainer.canonical_model(parameters)


@dataclass
class Trainer:
    """The stages of one fit, and its progress. A variant of GMLVQ overrides the stages in which it differs."""

    options: Options
    callback: Callback | None

    def __post_init__(self) -> None:
        self.metric = self.options.metric
        self.solver = self.options.solver  # until it has chosen its rates
        self.gamma = self.options.gammas[0]
        self.beta = self.options.beta
        self.history: list[float] = []
        self.converged = False
        self.stop_reason = "training goes on"
        self.is_stopped = False  # by the callback

    def prepare(self, samples: Samples, statistics: Statistics) -> None:
        """Choose the working coordinates, and take the samples there."""
        std = statistics.standardizer.std
        scale = (
            np.where(std > 0, std, 1)
            if self.options.standardize
            else np.full(len(std), self.common_scale(std))
        )
        self.space = self.choose_space(Space(statistics, scale))
        self.samples = samples.transformed(self.space.transform, self.space.size)
        self.n_components = self.options.n_components or self.space.size

    def common_scale(self, std: Array) -> float:
        """Return what all features are divided by if they are not standardised. It leaves the model as it is."""
        return std.max() if self.options.precondition else 1.0

    def choose_space(self, space: Space) -> Space:
        if self.metric.is_diagonal:  # another basis would mix the features
            return space
        space = self.choose_span(space)
        return whiten(space) if self.options.precondition else space

    def choose_span(self, space: Space) -> Space:
        return in_span(space)

    def initialize(self, init: Model | None) -> Parameters:
        """Return the first prototypes and Ω, in working coordinates."""
        W, omega = warm_start(self.space, init) if init else self._cold_start()
        # One matrix can start every local one.
        shape = self.metric.shape(*np.atleast_2d(omega).shape[-2:])
        omega = np.broadcast_to(omega, shape) @ self.space.unwhitening.T
        if self.space.whitening is not IDENTITY:
            omega *= BALANCE * np.sqrt(self.metric.n_matrices) / np.linalg.norm(omega)
        return Parameters(W @ self.space.whitening, omega)

    def _cold_start(self) -> Parameters:
        options = self.options
        space = self.space
        if options.prototypes_init is None:
            cluster = partial(options.cluster, rng=options.rng)
            W = class_centres(self.samples, space, self.metric.labels, cluster)
        else:
            W = space.to_span(space.scaled(options.prototypes_init))

        if options.omega_init is not None:
            return Parameters(W, given_omega(space, self.metric, options.omega_init))
        if self.metric.is_diagonal:
            return Parameters(W, np.full(space.size, space.size**-0.5))
        return Parameters(W, self.initial_omega(W))

    def initial_omega(self, W: Array) -> Array:
        return euclidean_omega(W, self.space.covariance_root(), self.n_components)

    def objective(self, parameters: Parameters) -> Objective:
        space = self.space
        penalty = self.options.penalty
        lift = space.whitening.T  # takes Ω back to the coordinates in which it is penalised
        # The singular values are the same in every orthonormal basis. Any other penalty must see the features.
        if penalty is not None and not penalty.spectral and space.basis is not None:
            lift = lift @ space.basis[:, space.varying]
        return Objective(
            self.samples,
            self.metric,
            parameters,
            self.gamma,
            penalty,
            self.beta,
            lift,
            self.options.activation,
        )

    def minimize(self, parameters: Parameters) -> Parameters:
        """Minimise the objective at the present γ."""
        objective = self.objective(parameters)
        return self.run_solver(
            objective, objective.unpack, self.options.max_iter, self.options.tol
        )

    def run_solver(
        self, objective: Objective, unpack: Callable, max_iter: int | None, tol: float
    ) -> Parameters:
        """Run the solver once, and record its iterations. `unpack` takes a θ of this objective to the parameters."""
        iteration = count()

        def record(theta: Array, cost: float) -> None:
            is_start = next(iteration) == 0
            if not (is_start and self.history):  # a later run starts where the last one ended
                self.history.append(cost)
            if self.callback and not is_start:
                self.is_stopped = True  # if it raises StopIteration
                self.callback(cost, lambda: self.canonical_model(unpack(theta)))
                self.is_stopped = False

        rng = self.options.rng
        result = self.solver.minimize(
            objective,
            objective.start,
            max_iter=max_iter,
            tol=tol,
            callback=record,
            random_state=rng,
        )
        self.solver = result.solver
        self.converged = result.converged
        self.stop_reason = result.message
        return unpack(result.theta)

    def canonical_model(self, parameters: Parameters) -> Model:
        """Return the model in the canonical form, and in the user's units."""
        space = self.space
        sigma, eigenvectors, cost = canonical_omega(self.objective(parameters), space)
        omega = sigma * eigenvectors
        working = Parameters(parameters.W, omega @ space.unwhitening.T)
        means = voronoi_means(self.samples, self.metric, working) @ space.unwhitening
        row_space = (sigma > 0) * eigenvectors
        W = self.place_prototypes(parameters.W @ space.unwhitening, means, omega, row_space)
        prototypes, omega = in_features(
            space, self.metric, Parameters(W, omega), self.n_components
        )
        return Model(
            metric=self.metric,
            prototypes=prototypes,
            omega=omega,
            standardizer=space.statistics.standardizer,
            scale=space.scale if self.options.standardize else np.ones_like(space.scale),
            cost_history=np.append(self.history[:-1], cost),
            converged=self.converged,
            stop_reason=self.stop_reason,
            solver=self.solver,
            gamma=self.gamma,
            penalty=self.options.penalty,
            beta=self.beta,
        )

    def place_prototypes(self, W: Array, means: Array, omega: Array, row_space: Array) -> Array:
        """Move each prototype along the null space of Ω to the mean of its samples. `row_space` is orthonormal."""
        return means - self.metric.times_lambda(means - W, row_space)

"""The function that solvers minimise: the cost and a penalty, of one vector of parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..penalties import Penalty, Sparse
from . import Array, kernel
from .blocks import Samples, effective_size
from .checks import check_floats, check_gamma, check_number, check_weights
from .metric import IDENTITY, Diagonal, Local, Metric, Parameters


def sigmoid(gamma: float, e: Array) -> tuple[Array, Array]:
    """Return φ(e) = 1/(1 + exp(−γe)) and φ′(e), or with γ = 0 the identity's.

    Unlike the compiled function, this one is pickled by its name, so that a cluster's workers need not compile it anew.
    """
    return kernel.sigmoid(gamma, e)


def swish(gamma: float, e: Array) -> tuple[Array, Array]:
    """Return φ(e) = e/(1 + exp(−γe)) and φ′(e)."""
    gate, slope = sigmoid(gamma, e)
    return e * gate, gate + e * slope


def softplus(gamma: float, e: Array) -> tuple[Array, Array]:
    """Return φ(e) = ln(1 + exp(γe)) and φ′(e)."""
    gate, _ = sigmoid(gamma, e)
    return np.logaddexp(0, gamma * e), gamma * gate


@dataclass(frozen=True, eq=False)
class Examples:
    """What a solver needs to learn from one sample at a time, in the coordinates of θ.

    Attributes
    ----------
    X, y, weight : array
        The samples, their class numbers, and their weights, whose mean is one.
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

    def __init__(
        self,
        samples: Samples,
        metric: Metric,
        parameters: Parameters,
        gamma: float | None,
        penalty: Penalty | None = None,
        beta: float = 0.0,
        lift: Array = IDENTITY,
        activation: Callable = sigmoid,
    ) -> None:
        """The samples' weights sum to one. If they are whitened, Ω @ lift is the Ω that is penalised and normalised."""
        self.samples = samples
        self.metric = metric
        self.parameters = parameters
        self.gamma = check_gamma(gamma)
        self.penalty = penalty
        self.beta = beta
        self.lift = lift
        self.activation = activation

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
        samples, metric, start = read_arguments(
            check_floats("X", X, 2), y, prototypes, prototype_labels, omega, sample_weight
        )
        if penalty is None:
            return cls(samples, metric, start, gamma)
        if not isinstance(penalty, Penalty):
            raise ValueError(
                f"penalty must be None or an object from gmlvq.penalties; got {penalty!r}."
            )
        beta = penalty.default_beta if beta is None else check_number("beta", beta)
        if isinstance(penalty, Sparse):
            n_classes = int(metric.labels.max()) + 1
            beta *= penalty.unit(
                effective_size(samples), start.W.shape[1], n_classes, metric.is_diagonal
            )
        return cls(samples, metric, start, gamma, penalty, beta)

    @property
    def start(self) -> Array:
        """The starting point θ."""
        return self.pack(*self.parameters)

    def pack(self, prototypes: Array, omega: Array) -> Array:
        """Join the prototypes and Ω into θ."""
        return np.concatenate([prototypes, omega], axis=None)

    def unpack(self, theta: Array) -> Parameters:
        """Return the pair of the prototypes and Ω, as views of θ."""
        W, omega = self.parameters
        return Parameters(
            theta[: W.size].reshape(W.shape), theta[W.size :].reshape(omega.shape)
        )

    def __call__(self, theta: Array) -> tuple[float, Array]:
        W, omega = self.unpack(theta)
        activation = partial(self.activation, self.gamma)
        cost, in_W, in_omega = self.metric.evaluate(
            self.samples, W, omega, activation, self.noise_term, self.lift
        )
        if self.penalty is not None:
            penalty, gradient = self.penalty_term(omega)
            cost += penalty
            in_omega += gradient
        return cost, self.pack(in_W, in_omega)

    def noise_term(self, omega: Array) -> tuple[float, Array | float]:
        """Return what the noise margin adds to both distances, and its gradient in Ω. Other penalties add nothing."""
        if isinstance(self.penalty, Sparse):
            return self._weighted(self.penalty.raw, omega)
        return 0.0, 0.0

    def penalty_term(self, omega: Array) -> tuple[float, Array]:
        """Return β times the penalty, and its gradient in Ω. The noise margin adds no such term."""
        if self.penalty is None or isinstance(self.penalty, Sparse):
            return 0.0, np.zeros_like(omega)
        return self._weighted(self.penalty, omega)

    def _weighted(self, penalty: Callable, omega: Array) -> tuple[float, Array]:
        value, gradient = penalty(omega @ self.lift)
        # An Ω that the penalty rules out must not become a reward under a negative β.
        if not value < np.inf:
            return np.inf, np.zeros_like(omega)
        return self.beta * value, self.beta * (gradient @ self.lift.T)

    @property
    def blocks(self) -> list[slice]:
        """The parts of θ that are trained: the prototypes, and Ω unless it is fixed."""
        split = self.parameters.W.size
        return [slice(split), slice(split, None)] if self.metric.is_learned else [slice(split)]

    def normalized(self, theta: Array) -> Array:
        """Return θ with Ω, or each local matrix, divided by its norm. That leaves the value as it is."""
        W, omega = self.unpack(theta)
        return self.pack(W, omega / self.metric.norm(omega))

    def examples(self) -> Examples:
        """Return the samples themselves. They must be in memory."""
        samples = self.samples
        if not samples.in_memory:
            raise ValueError(
                "This solver needs the data in memory. Use a batch solver, or partial_fit on each chunk."
            )
        if isinstance(self.penalty, Sparse):
            raise ValueError(
                "A stochastic solver cannot follow the noise margin. Use BFGS or L-BFGS."
            )
        return Examples(
            samples.X,
            samples.y,
            samples.weight * len(samples.X),
            self.metric.labels,
            self.metric.matrix_of,
            self.gamma,
            self.metric.name,
            penalized=self.penalty is not None,
        )


def read_arguments(
    X: Array,
    y: Any,
    prototypes: Any,
    prototype_labels: Any,
    omega: Any,
    sample_weight: Any = None,
) -> tuple[Samples, Metric, Parameters]:
    """Check the arguments of `from_arrays` against each other. The shape of Ω tells the metric."""
    W = check_floats("prototypes", prototypes, 2)
    omega = check_floats("omega", omega, 1, 2, 3)
    for name, array in (("prototypes", W), ("omega", omega)):
        if array.shape[-1] != X.shape[1]:
            raise ValueError(
                f"{name} has shape {array.shape}, but X has {X.shape[1]} features."
            )
    y = np.asarray(y)
    for name, array, n in (
        ("y", y, len(X)),
        ("prototype_labels", np.asarray(prototype_labels), len(W)),
    ):
        if array.shape != (n,):
            raise ValueError(f"{name} must have shape ({n},); got {array.shape}.")

    classes, labels = np.unique(prototype_labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"prototype_labels must hold two classes or more; got only {classes.tolist()}."
        )
    numbers = np.searchsorted(classes[:-1], y)
    is_unknown = classes[numbers] != y
    if is_unknown.any():
        raise ValueError(
            f"Sample {is_unknown.argmax()} has the label {y[is_unknown].tolist()[0]!r}, which no prototype has."
        )

    metric = (Diagonal, Metric, Local)[omega.ndim - 1](labels, per_class=len(omega) != len(W))
    if metric.is_local and metric.n_matrices != len(omega):
        raise ValueError(
            f"omega must hold a matrix for each prototype or for each class; got {len(omega)}."
        )
    if not omega.reshape(metric.n_matrices, -1).any(axis=1).all():
        raise ValueError("omega is zero, so that every distance is zero.")

    weight = check_weights(sample_weight, len(X))
    if not weight.any():
        raise ValueError("sample_weight is zero for every sample.")
    weight = weight / weight.max()  # so that the sum cannot overflow
    return (
        Samples(X, numbers, weight / weight.sum(), n_outputs=len(W)),
        metric,
        Parameters(W, omega),
    )

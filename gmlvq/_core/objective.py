"""The function that solvers minimise: the cost and a penalty, of one vector of parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import Array
from .checks import check_floats, check_gamma, check_number, check_weights
from .cost import evaluate, matrix_numbers
from .machine import threads
from .table import Rows, Table

if TYPE_CHECKING:
    from ..penalties import Penalty


@dataclass(frozen=True, eq=False)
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

    _table: Rows  # its weights sum to one
    _prototypes: Array
    _labels: Array
    _omega: Array
    _gamma: float
    _penalty: "Penalty | None" = None
    _beta: float = 0.0
    _fixed_metric: bool = False
    _lift: Array | None = None  # in other coordinates, Ω @ _lift is the matrix to penalise and normalise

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
        penalty: "Penalty | None" = None,
        beta: float | None = None,
    ) -> "Objective":
        """Return the objective on the data exactly as given, starting at the given parameters.

        The arguments are those of :func:`gmlvq.cost_and_gradient`, and an object from
        :mod:`gmlvq.penalties` with its weight.
        """
        objective = unscreened(X, y, prototypes, prototype_labels, omega, gamma, sample_weight)
        check_floats("X", X, 2)
        if penalty is None:
            return objective
        if not hasattr(penalty, "default_beta"):
            raise ValueError(f"penalty must be None or an object from gmlvq.penalties; got {penalty!r}.")
        return replace(
            objective, _penalty=penalty, _beta=penalty.default_beta if beta is None else check_number("beta", beta)
        )

    @property
    def start(self) -> Array:
        """The starting point θ."""
        return self.pack(self._prototypes, self._omega)

    @property
    def _matrix_of(self) -> Array:
        return matrix_numbers(self._omega, self._labels)

    def pack(self, prototypes: Array, omega: Array) -> Array:
        """Join the prototypes and Ω into θ."""
        return np.concatenate([np.ravel(prototypes), np.ravel(omega)])

    def unpack(self, theta: Array) -> tuple[Array, Array]:
        """Return the prototypes and Ω as views of θ."""
        n = self._prototypes.size
        return theta[:n].reshape(self._prototypes.shape), theta[n:].reshape(self._omega.shape)

    def __call__(self, theta: Array) -> tuple[float, Array]:
        W, omega = self.unpack(theta)
        penalty: Callable[[], tuple[float, Array]] = partial(self._penalty_term, omega)
        if self._penalty is not None and omega.size >= 2**14:  # a large matrix is slow to decompose
            penalty = threads.aside(penalty)
        cost, grad_W, grad_omega = self._cost(W, omega)
        if self._penalty is not None:
            value, gradient = penalty()
            cost, grad_omega = cost + value, grad_omega + gradient
        return cost, self.pack(grad_W, 0 * omega if self._fixed_metric else grad_omega)

    def _cost(self, W: Array, omega: Array) -> tuple[float, Array, Array]:
        if omega.ndim < 3:
            return evaluate(self._table, W, self._labels, omega, self._gamma, self._matrix_of)
        # The sizes of local matrices do not cancel in e, so each is normalised.
        lifted = self._lifted(omega)
        norm = np.linalg.norm(lifted, axis=(1, 2), keepdims=True)
        cost, grad_W, G = evaluate(self._table, W, self._labels, omega / norm, self._gamma, self._matrix_of)
        radial = (G * omega).sum(axis=(1, 2), keepdims=True) / norm**2
        return cost, grad_W, (G - radial * self._lowered(lifted)) / norm

    def _penalty_term(self, omega: Array) -> tuple[float, Array]:
        assert self._penalty is not None
        value, gradient = self._penalty(self._lifted(omega))
        # An Ω that the penalty rules out, such as zero, must not become a reward under a negative β.
        return self._beta * value if value < np.inf else np.inf, self._beta * self._lowered(gradient)

    def _lifted(self, omega: Array) -> Array:
        return omega if self._lift is None else omega @ self._lift

    def _lowered(self, gradient: Array) -> Array:
        return gradient if self._lift is None else gradient @ self._lift.T


def unscreened(
    X: Any, y: Any, prototypes: Any, prototype_labels: Any, omega: Any, gamma: Any, sample_weight: Any
) -> Objective:
    """Check all arguments but the finiteness of X, which takes a pass of its own, and return their objective."""
    X, W = check_floats("X", X, 2, finite=False), check_floats("prototypes", prototypes, 2)
    omega = check_floats("omega", omega, 1, 2, 3)
    y, prototype_labels = np.asarray(y), np.asarray(prototype_labels)
    for name, array in (("prototypes", W), ("omega", omega)):
        if array.shape[-1] != X.shape[1]:
            raise ValueError(f"{name} has shape {array.shape}, but X has {X.shape[1]} columns.")
    for name, array, n in (("y", y, len(X)), ("prototype_labels", prototype_labels, len(W))):
        if array.shape != (n,):
            raise ValueError(f"{name} must have shape ({n},); got {array.shape}.")
    classes, labels = np.unique(prototype_labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"prototype_labels must hold two classes or more; got only {classes.tolist()}.")
    codes = np.searchsorted(classes, y).clip(max=len(classes) - 1)
    if (unknown := classes[codes] != y).any():
        raise ValueError(
            f"Row {unknown.argmax()} of y has the label {y[unknown].tolist()[0]!r}, which no prototype has."
        )
    if omega.ndim == 3 and len(omega) not in (len(W), len(classes)):
        raise ValueError(f"omega must hold a matrix for each prototype or for each class; got {len(omega)}.")
    if not (omega.any(axis=(1, 2)).all() if omega.ndim == 3 else omega.any()):
        raise ValueError("omega is zero, so that every distance is zero.")
    weight = check_weights(sample_weight, len(X))
    if not weight.any():
        raise ValueError("sample_weight is zero for every row.")
    weight = weight / weight.max()  # so that the sum cannot overflow
    return Objective(Table(X, codes, weight / weight.sum()), W, labels, omega, check_gamma(gamma))


def cost_and_gradient(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    omega: ArrayLike,
    gamma: float | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> tuple[float, Array, Array]:
    """Return the mean of φ(e) over the examples, and its gradients in the prototypes and Ω.

    Here e = (d₊ − d₋)/(d₊ + d₋), where d₊ and d₋ are the distances ‖Ω(x − w)‖² to the nearest
    prototype of the right class and of a wrong class. Where both are zero, e is zero.

    Parameters
    ----------
    X : array of shape (P, N)
        The examples.
    y : array of shape (P,)
        Their labels.
    prototypes : array of shape (L, N)
        At least one for each label in `y`.
    prototype_labels : array of shape (L,)
        Their labels.
    omega : array of shape (M, N), (N,) or (K, M, N)
        A matrix, the diagonal of one, or local matrices: one for each prototype, or for each
        class in sorted order. Each local matrix is divided by its Frobenius norm.
    gamma : float, optional
        The steepness of the sigmoid φ. With None, φ is the identity.
    sample_weight : array of shape (P,), optional
        Weights for the mean.

    Returns
    -------
    cost : float
    grad_prototypes : array of the shape of `prototypes`
    grad_omega : array of the shape of `omega`

    Examples
    --------
    >>> from gmlvq import cost_and_gradient
    >>> cost, grad_prototypes, _ = cost_and_gradient([[0.0]], ["a"], [[1.0], [2.0]], ["a", "b"], [[1.0]])
    >>> cost, grad_prototypes.round(2).tolist()
    (-0.6, [[0.64], [-0.32]])
    """
    objective = unscreened(X, y, prototypes, prototype_labels, omega, gamma, sample_weight)
    table, W = objective._table, objective._prototypes
    assert isinstance(table, Table)
    centre = W.mean(axis=0)
    if np.abs(centre).max() > 30 * np.abs(W - centre).max():  # far from the origin, the products would lose digits
        objective, W = replace(objective, _table=replace(table, X=table.X - centre)), W - centre
    with threads.held(), np.errstate(all="ignore"):
        cost, grad_W, grad_omega = objective._cost(W, objective._omega)
    if not (np.isfinite(cost) and np.isfinite(grad_omega).all()):
        check_floats("X", X, 2)
        raise ValueError("The distances overflow. Scale X and the prototypes, or omega, down.")
    return cost, grad_W, grad_omega

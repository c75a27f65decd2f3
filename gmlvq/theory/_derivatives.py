"""The cost and its first and second derivatives, at arrays of the user's own.

All but `cost_and_gradient` are written as the book derives them, rather than for speed.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import expit

from .._core import Array
from .._core.checks import check_floats, check_gamma
from .._core.metric import IDENTITY
from .._core.objective import read_arguments, sigmoid
from .._estimators.diagnostics import require_memory
from .._estimators.parallel import computing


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
    """Return the mean of φ(e) over the samples, and its gradients in the prototypes and Ω.

    Here e = (d₊ − d₋)/(d₊ + d₋), where d₊ and d₋ are the distances ‖Ω(x − w)‖² to the nearest
    prototype of the right class and of a wrong class. Where both are zero, e is zero.

    Parameters
    ----------
    X : array of shape (P, N)
        The samples.
    y : array of shape (P,)
        Their labels.
    prototypes : array of shape (L, N)
        At least one for each label in `y`.
    prototype_labels : array of shape (L,)
        Their labels.
    omega : array of shape (M, N), (N,) or (n_matrices, M, N)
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
    # The result will show whether X is finite, which saves a pass.
    X = check_floats("X", X, 2, finite=False)
    samples, metric, (W, omega) = read_arguments(
        X, y, prototypes, prototype_labels, omega, sample_weight
    )
    centre = W.mean(axis=0)
    # Far from the origin, the products would lose digits.
    if np.abs(centre).max() > 30 * np.abs(W - centre).max():
        samples.X = X - centre
        W = W - centre

    activation = partial(sigmoid, check_gamma(gamma))
    with computing():
        cost, in_W, in_omega = metric.evaluate(
            samples, W, omega, activation, lambda _: (0.0, 0.0), IDENTITY
        )
    if not (np.isfinite(cost) and np.isfinite(in_omega).all()):
        check_floats("X", X, 2)
        raise ValueError("The distances overflow. Scale X and the prototypes, or omega, down.")
    return cost, in_W, in_omega


class Point:
    """Every sample's winners and scalar derivatives at one (W, Ω). A leading axis of two runs over + and −."""

    def __init__(
        self,
        X: Any,
        y: Any,
        W: Any,
        labels: Any,
        omega: Any,
        gamma: float | None,
        ndims: tuple = (2,),
    ) -> None:
        self.X = check_floats("X", X, 2)
        samples, metric, (self.W, self.omega) = read_arguments(
            self.X, y, W, labels, check_floats("omega", omega, *ndims)
        )
        matrices = self.omega / metric.norm(self.omega) if metric.is_local else self.omega[None]

        centre = self.X.mean(axis=0)
        self.distances = np.empty((len(self.X), len(self.W)))
        for k, matrix in enumerate(matrices):
            own = metric.matrix_of == k
            self.distances[:, own] = cdist(
                (self.X - centre) @ matrix.T, (self.W[own] - centre) @ matrix.T, "sqeuclidean"
            )
        self.correct = metric.labels == samples.y[:, None]
        self.winner = np.array(
            [
                np.where(side, self.distances, np.inf).argmin(axis=1)
                for side in (self.correct, ~self.correct)
            ]
        )
        self.z = self.X - self.W[self.winner]

        d_plus, d_minus = self.distances[np.arange(len(self.X)), self.winner]
        S = np.where(d_plus + d_minus > 0, d_plus + d_minus, np.inf)
        e = (d_plus - d_minus) / S
        slope = np.ones_like(e)  # φ′
        bend = np.zeros_like(e)  # φ″
        if gamma := check_gamma(gamma):
            phi = expit(gamma * e)
            slope = gamma * phi * (1 - phi)
            bend = gamma * slope * (1 - 2 * phi)
        e_s = np.array([2 * d_minus, -2 * d_plus]) / S**2
        e_st = (
            np.array(
                [[-4 * d_minus, 2 * (d_plus - d_minus)], [2 * (d_plus - d_minus), 4 * d_plus]]
            )
            / S**3
        )
        self.first = slope * e_s  # ∂φ/∂d_s
        self.second = bend * e_s[:, None] * e_s[None, :] + slope * e_st  # ∂²φ/∂d_s∂d_t

    def chi(self) -> Array:
        chi = np.zeros_like(self.distances)
        chi[np.arange(len(chi)), self.winner] = -2 * self.first
        return chi

    def hessian_times(self, vector: Array) -> Array:
        """Differentiate the gradient along the vector, by the product rule. The prefix d marks a derivative."""
        omega = self.omega
        dW = vector[: self.W.size].reshape(self.W.shape)
        d_omega = vector[self.W.size :].reshape(omega.shape)
        u = self.z @ omega.T
        du = self.z @ d_omega.T - (dW @ omega.T)[self.winner]
        d_first = np.einsum("stp,tp->sp", self.second, 2 * np.vecdot(u, du))
        d_force = d_first[..., None] * u + self.first[..., None] * du

        # Each winner's term goes to its prototype's row.
        wins = np.eye(len(self.W))[self.winner].mT
        force = (wins @ (self.first[..., None] * u)).sum(axis=0)
        in_W = -2 * ((wins @ d_force).sum(axis=0) @ omega + force @ d_omega)
        in_omega = 2 * ((d_force.mT @ self.z).sum(axis=0) - force.T @ dW)
        return np.append(in_W, in_omega) / len(self.X)


def scatter(X: Array, W: Array, chi: Array) -> Array:
    """Return the mean over the samples of Σⱼ χⱼ zⱼzⱼᵀ."""
    require_memory(3 * X.shape[1] ** 2, "The pseudo-covariance Γ", "Use fewer features.")
    mu, j = np.nonzero(chi)
    z = X[mu] - W[j]
    return (z.T * chi[mu, j]) @ z / len(X)


def combinations(X: Array, chi: Array) -> Array:
    total = chi.sum(axis=0)
    return chi.T @ X / np.where(total == 0, np.nan, total)[:, None]


def weights(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    omega: ArrayLike,
    gamma: float | None = None,
) -> Array:
    """Return the P×L weights χ: −4φ′d₋/S² at a sample's w₊, 4φ′d₊/S² at its w₋, and zero elsewhere.

    Examples
    --------
    >>> from gmlvq import theory
    >>> theory.weights([[0.0]], [0], [[1.0], [2.0]], [0, 1], [[1.0]]).round(2).tolist()
    [[-0.64, 0.16]]
    """
    return Point(X, y, prototypes, prototype_labels, omega, gamma, ndims=(2, 3)).chi()


def pseudo_covariances(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    omega: ArrayLike,
    gamma: float | None = None,
) -> tuple[Array, Array, Array]:
    """Return Γ, Γ⁺ and Γ⁻. The gradient in Ω is ΩΓ, where Γ = Γ⁺ − Γ⁻ is the mean of −Σⱼ χⱼ zⱼzⱼᵀ."""
    point = Point(X, y, prototypes, prototype_labels, omega, gamma)
    chi = point.chi()
    plus = scatter(point.X, point.W, -chi * point.correct)
    minus = scatter(point.X, point.W, chi * ~point.correct)
    return plus - minus, plus, minus


def combination_prototypes(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    omega: ArrayLike,
    gamma: float | None = None,
) -> Array:
    """Return w_LC = Σχx / Σχ for each prototype, or NaN where its weights sum to zero."""
    point = Point(X, y, prototypes, prototype_labels, omega, gamma, ndims=(2, 3))
    return combinations(point.X, point.chi())


def hessian(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    omega: ArrayLike,
    gamma: float | None = None,
) -> Array:
    """Return the Hessian of the cost over ``prototypes.ravel()`` and then ``omega.ravel()``.

    At a tie between two winners there is no Hessian, and this is that of the first one's side.
    """
    point = Point(X, y, prototypes, prototype_labels, omega, gamma)
    n = point.W.size + point.omega.size
    require_memory(
        2 * n * n, f"The {n}×{n} Hessian", "Use hessian_vector_product, or fewer rows of omega."
    )
    return np.array([point.hessian_times(unit) for unit in np.eye(n)])


def hessian_vector_product(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    omega: ArrayLike,
    vector: ArrayLike,
    gamma: float | None = None,
) -> Array:
    """Return the Hessian times `vector`, in the time of a few gradients, without forming it."""
    point = Point(X, y, prototypes, prototype_labels, omega, gamma)
    vector = check_floats("vector", vector, 1)
    n = point.W.size + point.omega.size
    if len(vector) != n:
        raise ValueError(
            f"vector must have {n} entries, one for each parameter; got {len(vector)}."
        )
    return point.hessian_times(vector)

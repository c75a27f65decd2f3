"""First and second derivatives, written as the book derives them rather than for speed."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import expit

from .._core import Array
from .._core.arguments import read_arguments
from .._core.checks import check_floats, check_gamma
from .._core.memory import require_memory


class Point:
    """Every example's winners and scalar derivatives at one (W, Ω). A leading axis of two runs over + and −."""

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        prototypes: ArrayLike,
        prototype_labels: ArrayLike,
        omega: ArrayLike,
        gamma: float | None,
        may_be_local: bool = False,
    ) -> None:
        omega = check_floats("omega", omega, *((2, 3) if may_be_local else (2,)))
        table, metric, (self.W, self.omega) = read_arguments(X, y, prototypes, prototype_labels, omega)
        check_gamma(gamma)
        self.X = table.X
        self.matrix_of = metric.matrix_of
        matrices = omega / metric.norm(omega) if metric.is_local else omega[None]

        centre = self.X.mean(axis=0)
        self.distances = np.empty((len(self.X), len(self.W)))
        for k, matrix in enumerate(matrices):
            own = self.matrix_of == k
            Z = (self.X - centre) @ matrix.T
            V = (self.W[own] - centre) @ matrix.T
            self.distances[:, own] = cdist(Z, V, "sqeuclidean")
        self.correct = metric.labels == table.y[:, None]
        self.winner = np.array(
            [np.where(side, self.distances, np.inf).argmin(axis=1) for side in (self.correct, ~self.correct)]
        )
        self.z = self.X - self.W[self.winner]
        self.u = np.empty((*self.winner.shape, omega.shape[-2]))
        for k, matrix in enumerate(matrices):
            own = self.matrix_of[self.winner] == k
            self.u[own] = self.z[own] @ matrix.T

        d_plus, d_minus = (self.u**2).sum(axis=2)
        S = np.where(d_plus + d_minus > 0, d_plus + d_minus, np.inf)
        e = (d_plus - d_minus) / S
        slope = np.ones_like(e)  # φ′
        bend = np.zeros_like(e)  # φ″
        if gamma is not None:
            phi = expit(gamma * e)
            slope = gamma * phi * (1 - phi)
            bend = gamma * slope * (1 - 2 * phi)
        e_s = np.array([2 * d_minus, -2 * d_plus]) / S**2
        e_st = np.array([[-4 * d_minus, 2 * (d_plus - d_minus)], [2 * (d_plus - d_minus), 4 * d_plus]]) / S**3
        self.first = slope * e_s  # ∂φ/∂d_s
        self.second = bend * e_s[:, None] * e_s[None, :] + slope * e_st  # ∂²φ/∂d_s∂d_t

    def chi(self) -> Array:
        chi = np.zeros_like(self.distances)
        chi[np.arange(len(chi)), self.winner] = -2 * self.first
        return chi

    def by_prototype(self, terms: Array) -> Array:
        """Add each winner's term to its prototype's row, and divide by P."""
        total = np.zeros((len(self.W), *terms.shape[2:]))
        np.add.at(total, self.winner, terms)
        return total / len(self.X)


def scatter(X: Array, W: Array, chi: Array) -> Array:
    """Return the mean over the examples of Σⱼ χⱼ zⱼzⱼᵀ."""
    require_memory(3 * X.shape[1] ** 2, "The pseudo-covariance Γ", "Use fewer columns.")
    rows, j = np.nonzero(chi)
    z = X[rows] - W[j]
    return (z.T * chi[rows, j]) @ z / len(X)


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
    """Return the P×L weights χ: −4φ′d₋/S² at an example's w₊, 4φ′d₊/S² at its w₋, and zero elsewhere.

    Examples
    --------
    >>> from gmlvq import theory
    >>> theory.weights([[0.0]], [0], [[1.0], [2.0]], [0, 1], [[1.0]]).round(2).tolist()
    [[-0.64, 0.16]]
    """
    return Point(X, y, prototypes, prototype_labels, omega, gamma, may_be_local=True).chi()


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
    point = Point(X, y, prototypes, prototype_labels, omega, gamma, may_be_local=True)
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
    omega = point.omega
    P, N = point.X.shape
    L = len(point.W)
    n = L * N + omega.size
    require_memory(2 * n * n + 2000 * n, f"The {n}×{n} Hessian", "Use hessian_vector_product, or fewer rows of omega.")
    H = np.zeros((n, n))
    for first in range(0, P, 256):  # the products of first derivatives of the distances
        rows = slice(first, first + 256)
        z = point.z[:, rows]
        u = point.u[:, rows]
        in_W = (point.winner[:, rows, None] == np.arange(L))[..., None] * (-2 * u @ omega)[:, :, None, :]
        in_omega = 2 * u[..., :, None] * z[..., None, :]
        J = np.concatenate([block.reshape(2, -1, block[0, 0].size) for block in (in_W, in_omega)], axis=2)
        H += J.reshape(-1, n).T @ np.einsum("stp,tpi->spi", point.second[..., rows] / P, J).reshape(-1, n)

    # The second derivatives of the distances.
    W_part = slice(L * N)
    omega_part = slice(L * N, None)
    pulls = point.by_prototype(point.first[..., None] * point.z)
    cross = np.einsum("lp,jm->jplm", omega, pulls) + np.einsum("pm,jl->jplm", np.eye(N), pulls @ omega.T)
    cross = -2 * cross.reshape(L * N, omega.size)
    H[W_part, W_part] += np.kron(np.diag(point.by_prototype(point.first)), 2 * omega.T @ omega)
    H[omega_part, omega_part] += np.kron(np.eye(len(omega)), scatter(point.X, point.W, -point.chi()))
    H[W_part, omega_part] += cross
    H[omega_part, W_part] += cross.T
    return H


def hessian_vector_product(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    omega: ArrayLike,
    vector: ArrayLike,
    gamma: float | None = None,
) -> Array:
    """Return the Hessian times `vector`, at the price of a few gradients and without forming it."""
    point = Point(X, y, prototypes, prototype_labels, omega, gamma)
    vector = check_floats("vector", vector, 1)
    W = point.W
    omega = point.omega
    z = point.z
    u = point.u
    if len(vector) != W.size + omega.size:
        raise ValueError(f"vector must have {W.size + omega.size} entries, one for each parameter; got {len(vector)}.")
    # Differentiate the gradient along the vector, by the product rule.
    dW = vector[: W.size].reshape(W.shape)
    d_omega = vector[W.size :].reshape(omega.shape)
    du = z @ d_omega.T - (dW @ omega.T)[point.winner]
    d_first = np.einsum("stp,tp->sp", point.second, 2 * (u * du).sum(axis=2))
    force = point.by_prototype(point.first[..., None] * u)
    d_force = d_first[..., None] * u + point.first[..., None] * du
    in_W = -2 * (point.by_prototype(d_force) @ omega + force @ d_omega)
    in_omega = 2 * ((d_force.mT @ z).sum(axis=0) / len(point.X) - force.T @ dW)
    return np.concatenate([in_W.ravel(), in_omega.ravel()])

"""The distance d(x, w) = ‖Ω(x − w)‖² and the gradient of the cost, for each shape of Ω.

A metric does not hold Ω. It knows how an Ω of its shape projects, is normalised and is differentiated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from . import Array
from .blocks import Samples, Transform
from .kernel import forces, local_distances, margins, shared_ranking

Activation = Callable[[Array], tuple[Array, Array]]  # from the margins e to φ(e) and φ′(e)
# From Ω to the r that is added to both distances, and its gradient.
Noise = Callable[[Array], tuple[float, Any]]


class Parameters(NamedTuple):
    """What a solver moves: the prototypes and Ω."""

    W: Array
    omega: Array


class _Identity:
    """The identity matrix of any size, which costs nothing to multiply by."""

    __array_ufunc__ = None  # so that NumPy leaves the product to this class

    def __matmul__(self, other: Array) -> Array:
        return other

    __rmatmul__ = __matmul__

    @property
    def T(self) -> "_Identity":
        return self


IDENTITY: Any = _Identity()


def stacked(omega: Array) -> Array:
    """Return all rows of Ω as one matrix. A diagonal becomes a single row."""
    return omega.reshape(-1, omega.shape[-1])


def column_norms(omega: Array) -> Array:
    """Return √Λₙₙ for each feature, summed under the root over any local matrices."""
    return np.linalg.norm(stacked(omega), axis=0)


def _linear_ranking(normals: Array, V: Array, X: Array) -> Array:
    return shared_ranking(X @ normals, V)


def _transposed(matrix: Array) -> Array:
    """BLAS has a faster way for small matrices if none of them is a transposed view."""
    return matrix.T.copy() if matrix.size < 2**14 else matrix.T


@dataclass(frozen=True, eq=False)
class Metric:
    """One M×N matrix for all prototypes: GMLVQ. Prototype j has the class number `labels[j]`."""

    labels: Array
    per_class: bool = False  # whether a class's prototypes share their local matrix

    name = "shared"
    is_learned = True
    is_diagonal = False
    is_local = False

    @cached_property
    def matrix_of(self) -> Array:
        """The number of each prototype's matrix."""
        if not self.is_local:
            return np.zeros_like(self.labels)
        return self.labels if self.per_class else np.arange(len(self.labels))

    @cached_property
    def n_matrices(self) -> int:
        return int(self.matrix_of.max()) + 1

    def shape(self, M: int, N: int) -> tuple[int, ...]:
        """Return the shape of an Ω with M rows and N columns."""
        return (M, N)

    def norm(self, omega: Array) -> Array:
        """Return the Frobenius norm ‖Ω‖ = √(Tr Λ)."""
        return np.sqrt(np.vdot(omega, omega))

    def svd(self, omega: Array) -> tuple[Array, Array]:
        """Return the singular values σ as a column, and the eigenvectors of Λ as rows. Their product is an Ω."""
        _, sigma, eigenvectors = np.linalg.svd(omega, full_matrices=False)
        return sigma[..., None], eigenvectors

    def project(self, X: Array, omega: Array) -> Array:
        """Return Ωx for each row x."""
        return X @ _transposed(stacked(omega))

    def project_back(self, U: Array, omega: Array) -> Array:
        """Return Ωᵀu for each row u."""
        return U @ stacked(omega)

    def outer(self, U: Array, X: Array) -> Array:
        """Return Σuxᵀ over the rows, in those entries of Ω that are learned."""
        return U.T @ X

    def times_lambda(self, W: Array, omega: Array) -> Array:
        """Return Λw for a vector w of each prototype."""
        return self.project_back(self.project(W, omega), omega)

    def distances(self, X: Array, W: Array, omega: Array) -> Array:
        """Return the P×L distances. For precision, X and W should lie around the origin."""
        Z = self.project(X, omega)
        return np.maximum(
            np.vecdot(Z, Z)[:, None] + self._ranking(Z, self.project(W, omega)), 0
        )

    def ranking(self, W: Array, omega: Array) -> Transform:
        """Return the function x ↦ d(x, w) − xᵀΛx, which sorts the prototypes as d does, and is linear in x."""
        V = self.project(W, omega)
        normals = self.project_back(V, omega).T.copy()
        return partial(_linear_ranking, normals, V)

    def _ranking(self, Z: Array, V: Array) -> Array:
        """Return the same for projected samples and prototypes."""
        return shared_ranking(Z @ _transposed(V), V)

    def evaluate(
        self,
        samples: Samples,
        W: Array,
        omega: Array,
        activation: Activation,
        noise: Noise,
        lift: Array,
    ) -> tuple[float, Array, Array]:
        """Return the cost E = Σφ(e), weighted, and its gradients ∂E/∂W = AΩ and ∂E/∂Ω = RᵀX + AᵀW.

        `forces` defines A and R. Local matrices share the noise of their mean Λ, and only they need `lift`.
        """
        V = self.project(W, omega)
        r, r_gradient = noise(omega)
        of_block = partial(self.block_sums, V, omega, activation, r / self.n_matrices)
        cost, A, RX, in_noise = samples.sum(of_block)
        in_W = self.project_back(A, omega)
        in_omega = (RX + self.outer(A, W)).reshape(omega.shape)
        return cost, in_W, in_omega + in_noise / self.n_matrices * r_gradient

    def block_sums(
        self, V: Array, omega: Array, activation: Activation, r: float, block: Samples
    ) -> tuple:
        """Return what a block adds to the cost, to A, to RᵀX and to the slope in r: three matrix products."""
        Z = self.project(block.X, omega)
        ranking = self._ranking(Z, V)
        pair, e, chi = margins(Z, V, ranking, block.y, self.labels, self.matrix_of, r)
        phi, slope = activation(e)
        cost, A, in_noise = forces(Z, V, pair, chi, block.weight, phi, slope, self.matrix_of)
        R = Z  # which has been overwritten
        return cost, A, self.outer(R, block.X), in_noise


class Diagonal(Metric):
    """One weight for each feature, held as a vector: GRLVQ."""

    name = "diagonal"
    is_diagonal = True

    def shape(self, M: int, N: int) -> tuple[int, ...]:
        return (N,)

    def svd(self, omega: Array) -> tuple[Array, Array]:
        return np.abs(omega), np.ones(len(omega))

    def project(self, X: Array, omega: Array) -> Array:
        return np.multiply(X, omega, order="C")

    def project_back(self, U: Array, omega: Array) -> Array:
        return U * omega

    def outer(self, U: Array, X: Array) -> Array:
        return np.einsum("pn,pn->n", U, X) if self.is_learned else np.zeros(X.shape[1])


class Euclidean(Diagonal):
    """A diagonal that is not trained: GLVQ."""

    name = "fixed"
    is_learned = False


class Local(Metric):
    """A stack of M×N matrices, one for each prototype or for each class: LGMLVQ."""

    name = "local"
    is_local = True

    def shape(self, M: int, N: int) -> tuple[int, ...]:
        return (self.n_matrices, M, N)

    def norm(self, omega: Array) -> Array:
        return np.linalg.norm(omega, axis=(1, 2), keepdims=True)

    def times_lambda(self, W: Array, omega: Array) -> Array:
        own = omega[self.matrix_of]
        return (W[:, None] @ own.mT @ own)[:, 0]

    def distances(self, X: Array, W: Array, omega: Array) -> Array:
        return self.ranking(W, omega)(X)

    def ranking(self, W: Array, omega: Array) -> Transform:
        """Return the distances themselves, since under different matrices they share no term."""
        V = self.project(W, omega)
        return lambda X: self._ranking(self.project(X, omega), V)

    def _ranking(self, Z: Array, V: Array) -> Array:
        return local_distances(Z, V, self.matrix_of)

    def evaluate(
        self,
        samples: Samples,
        W: Array,
        omega: Array,
        activation: Activation,
        noise: Noise,
        lift: Array,
    ) -> tuple[float, Array, Array]:
        """The sizes of local matrices do not cancel in e, so each is divided by its norm.

        That is the norm of Ω @ lift, which is Ω without any whitening. It takes the radial part out of the gradient G.
        """
        lifted = omega @ lift
        norm = self.norm(lifted)
        cost, in_W, G = super().evaluate(samples, W, omega / norm, activation, noise, lift)
        radial = (G * omega).sum(axis=(1, 2), keepdims=True) / norm**2
        return cost, in_W, (G - radial * (lifted @ lift.T)) / norm

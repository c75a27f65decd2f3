"""The three shapes of Ω, and all that depends on them.

A metric does not hold Ω. It knows how an Ω of its shape projects, is normalised and is
differentiated. Where a stage of the fit differs by shape, it asks `is_diagonal` or `is_local`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np

from . import Array
from .cost import affine, diagonal_block, local_block, shared_block, under_each_matrix
from .kernel import local_distances
from .linear import LinearMap
from .memory import require_memory
from .spectrum import DiagonalSpectrum, MatrixSpectrum, Spectrum
from .table import Rows, block_sum

Noise = Callable[[Array], tuple[float, Array | float]]  # from Ω to what is added to both distances, and its gradient


def no_noise(omega: Array) -> tuple[float, float]:
    return 0.0, 0.0


def column_lengths(omega: Array) -> Array:
    """Return √Λⱼⱼ for each column of a matrix, of a diagonal that is given as a vector, or of a whole stack."""
    rows = omega.reshape(-1, omega.shape[-1])
    return np.sqrt(np.einsum("mn,mn->n", rows, rows))


class Evaluation(NamedTuple):
    """The cost, and its gradients in the prototypes and in Ω."""

    cost: float
    in_W: Array
    in_omega: Array


@dataclass(frozen=True, eq=False)
class Metric(ABC):
    """Prototype j has the class number `labels[j]`, and measures with matrix number `matrix_of[j]`."""

    labels: Array
    matrix_of: Array

    name: ClassVar[str]
    start_axes: ClassVar[tuple[int, ...]]  # how many a given start for Ω may have
    is_learned: ClassVar[bool] = True
    is_diagonal: ClassVar[bool] = False
    is_local: ClassVar[bool] = False

    @classmethod
    def of(cls, labels: Array, per_class: bool = False) -> Self:
        """Return the metric for prototypes of these classes."""
        return cls(labels, np.zeros(len(labels), int))

    @property
    def n_matrices(self) -> int:
        return int(self.matrix_of.max()) + 1

    @abstractmethod
    def shape(self, M: int, N: int) -> tuple[int, ...]:
        """Return the shape of an Ω with M rows and N columns."""

    @abstractmethod
    def forth(self, W: Array, omega: Array) -> Array:
        """Return Ωw for a vector w of each prototype."""

    @abstractmethod
    def back(self, U: Array, omega: Array) -> Array:
        """Return Ωᵀu for a vector u of each prototype."""

    @abstractmethod
    def evaluate(self, table: Rows, W: Array, omega: Array, gamma: float, lift: LinearMap, noise: Noise) -> Evaluation:
        """Return the weighted sum of φ(e), and its gradients.

        `lift` takes Ω from the table's coordinates, which may be whitened, to those in which Tr Λ is to be one.
        `noise` is homogeneous of degree two in Ω. Local matrices share that of their mean Λ.
        """

    def norm(self, omega: Array) -> Array:
        """Return what Ω is divided by to make Tr Λ = 1."""
        return np.sqrt(np.vdot(omega, omega))

    def distances(self, X: Array, W: Array, omega: Array) -> Array:
        """Return the P×L distances. For precision, X and W should lie around the origin."""
        Z = self.forth(X, omega)
        V = self.forth(W, omega)
        rest = Z @ (-2 * V.T) + (V * V).sum(axis=1)
        return np.maximum(np.vecdot(Z, Z)[:, None] + rest, 0)

    def ranking(self, W: Array, omega: Array) -> Callable[[Array], Array]:
        """Return a function from rows to their distances, less any term that a row's distances share.

        Under one Ω they share ‖Ωx‖², and what is left is linear in x.
        """
        V = self.forth(W, omega)
        normals = np.ascontiguousarray(-2 * self.back(V, omega).T)
        return partial(affine, normals=normals, offsets=(V * V).sum(axis=1))

    def by_class(self, distances: Array) -> Array:
        """Keep the distance of each class's nearest prototype."""
        n_classes = self.labels[-1] + 1
        if len(self.labels) == n_classes:
            return distances
        firsts = np.searchsorted(self.labels, np.arange(n_classes))
        return np.minimum.reduceat(distances, firsts, axis=1)

    def spectrum(self, omega: Array) -> Spectrum:
        return MatrixSpectrum(omega)

    def eigenvalues(self, omega: Array) -> Array:
        """Return those of each Λ in descending order, for an Ω whose rows are its scaled eigenvectors."""
        return (omega**2).sum(axis=-1)

    def matrices(self, omega: Array) -> Array:
        """Return such an Ω as a matrix, or as a stack of them."""
        return omega

    def lambda_among(self, omega: Array, features: Array) -> Array:
        """Return the rows and columns of Λ, or of the mean Λ, that belong to some features."""
        rows = omega[..., features].reshape(-1, len(features))
        return rows.T @ rows / self.n_matrices

    def reordered(self, omega: Array, order: Array) -> Array:
        """Return Ω for the prototypes in another order, in which each keeps its class."""
        return omega


class Shared(Metric):
    """One M×N matrix for all prototypes: GMLVQ."""

    name = "shared"
    start_axes = (2,)

    def shape(self, M: int, N: int) -> tuple[int, ...]:
        return (M, N)

    def forth(self, W: Array, omega: Array) -> Array:
        return W @ omega.T

    def back(self, U: Array, omega: Array) -> Array:
        return U @ omega

    def evaluate(self, table: Rows, W: Array, omega: Array, gamma: float, lift: LinearMap, noise: Noise) -> Evaluation:
        V = self.forth(W, omega)
        r, of_r = noise(omega)
        cost, A, RX, in_r = block_sum(table, shared_block, V, self.labels, omega, gamma, r)
        return Evaluation(cost, A @ omega, RX + A.T @ W + in_r * of_r)


class Diagonal(Metric):
    """One weight for each feature, held as a vector: GRLVQ."""

    name = "diagonal"
    start_axes = (1,)
    is_diagonal = True

    def shape(self, M: int, N: int) -> tuple[int, ...]:
        return (N,)

    def forth(self, W: Array, omega: Array) -> Array:
        return W * omega

    def back(self, U: Array, omega: Array) -> Array:
        return U * omega

    def evaluate(self, table: Rows, W: Array, omega: Array, gamma: float, lift: LinearMap, noise: Noise) -> Evaluation:
        V = self.forth(W, omega)
        r, of_r = noise(omega)
        cost, A, RX, in_r = block_sum(table, diagonal_block, V, self.labels, omega, gamma, r, self.is_learned)
        if not self.is_learned:
            return Evaluation(cost, A * omega, np.zeros(len(omega)))
        return Evaluation(cost, A * omega, RX + (A * W).sum(axis=0) + in_r * of_r)

    def spectrum(self, omega: Array) -> Spectrum:
        return DiagonalSpectrum(omega)

    def eigenvalues(self, omega: Array) -> Array:
        return np.sort(omega**2)[::-1]

    def matrices(self, omega: Array) -> Array:
        require_memory(len(omega) ** 2, "A diagonal omega_ as a full matrix", "Read feature_importances_ instead.")
        return np.diag(omega)[np.argsort(-omega, kind="stable")]

    def lambda_among(self, omega: Array, features: Array) -> Array:
        return np.diag(omega[features] ** 2)


class Fixed(Diagonal):
    """A diagonal that is not trained: GLVQ."""

    name = "fixed"
    is_learned = False


class Local(Metric):
    """A stack of M×N matrices, one for each prototype or for each class: LGMLVQ."""

    name = "local"
    start_axes = (2, 3)
    is_local = True

    @classmethod
    def of(cls, labels: Array, per_class: bool = False) -> Self:
        if per_class:
            return cls(labels, labels)
        return cls(labels, np.arange(len(labels)))

    def shape(self, M: int, N: int) -> tuple[int, ...]:
        return (self.n_matrices, M, N)

    def forth(self, W: Array, omega: Array) -> Array:
        return np.einsum("jmn,jn->jm", omega[self.matrix_of], W)

    def back(self, U: Array, omega: Array) -> Array:
        return np.einsum("jm,jmn->jn", U, omega[self.matrix_of])

    def evaluate(self, table: Rows, W: Array, omega: Array, gamma: float, lift: LinearMap, noise: Noise) -> Evaluation:
        # The sizes of local matrices do not cancel in e, so each is normalised.
        lifted = lift(omega)
        norm = self.norm(lifted)
        unit = omega / norm

        V = self.forth(W, unit)
        total, of_total = noise(unit)
        cost, A, G, in_r = block_sum(table, local_block, V, self.labels, unit, gamma, total / len(unit), self.matrix_of)
        G += in_r / len(unit) * of_total
        for j, k in enumerate(self.matrix_of):
            G[k] += np.outer(A[j], W[j])

        # Dividing by the norm takes the radial part out of the gradient.
        radial = (G * omega).sum(axis=(1, 2), keepdims=True) / norm**2
        return Evaluation(cost, self.back(A, unit), (G - radial * lift.T(lifted)) / norm)

    def norm(self, omega: Array) -> Array:
        return np.linalg.norm(omega, axis=(1, 2), keepdims=True)

    def distances(self, X: Array, W: Array, omega: Array) -> Array:
        return local_distances(under_each_matrix(X, omega), self.forth(W, omega), self.matrix_of)

    def ranking(self, W: Array, omega: Array) -> Callable[[Array], Array]:
        return partial(self.distances, W=W, omega=omega)

    def reordered(self, omega: Array, order: Array) -> Array:
        moved = np.empty_like(omega)
        moved[self.matrix_of] = omega[self.matrix_of[order]]
        return moved

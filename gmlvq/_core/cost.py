"""What one block of rows adds to the cost and its gradient, for each shape of Ω.

V holds the projected prototypes. Row j of A is the sum of χu over the times that prototype j
wins, and row μ of R is −(χ₊u₊ + χ₋u₋).
"""

from typing import NamedTuple

import numpy as np

from . import Array
from .compiler import compiled
from .kernel import local_pass, shared_pass


class Sums(NamedTuple):
    cost: float
    A: Array
    RX: Array  # RᵀX, in the shape of Ω
    in_noise: float  # the cost's slope in a number that is added to both distances


@compiled
def _add_to_rows(values: Array, offsets: Array) -> None:
    for mu in range(len(values)):
        for j in range(len(offsets)):
            values[mu, j] += offsets[j]


def affine(X: Array, normals: Array, offsets: Array) -> Array:
    """Return X @ normals + offsets. On rows as short as these, NumPy's addition takes longer than the product."""
    values = X @ normals
    _add_to_rows(values, offsets)
    return values


def _transposed(matrix: Array) -> Array:
    """BLAS has a faster way for small matrices if none of them is a transposed view."""
    return matrix.T.copy() if matrix.size < 2**14 else matrix.T


def _ranking(Z: Array, V: Array) -> Array:
    """Return ‖v‖²/2 − z·v, which sorts the prototypes as their distances do."""
    return affine(Z, _transposed(-V), 0.5 * np.vecdot(V, V))


def shared_block(
    X: Array, y: Array, weight: Array, V: Array, labels: Array, omega: Array, gamma: float, noise: float
) -> Sums:
    """Return a block's cost, its A and its RᵀX: three matrix products and one pass."""
    Z = X @ _transposed(omega)
    ranking = _ranking(Z, V)
    A = np.zeros(V.shape)
    cost, in_noise = shared_pass(Z, V, ranking, y, weight, labels, gamma, noise, A)
    R = Z  # the pass has overwritten it
    return Sums(cost, A, R.T @ X, in_noise)


def diagonal_block(
    X: Array,
    y: Array,
    weight: Array,
    V: Array,
    labels: Array,
    omega: Array,
    gamma: float,
    noise: float,
    is_learned: bool,
) -> Sums:
    """Do the same where Ω is a diagonal, so that only the diagonal of RᵀX counts, and only if Ω is learned."""
    Z = X * omega
    A = np.zeros(V.shape)
    cost, in_noise = shared_pass(Z, V, _ranking(Z, V), y, weight, labels, gamma, noise, A)
    R = Z
    RX = np.einsum("pn,pn->n", R, X) if is_learned else np.zeros(len(omega))
    return Sums(cost, A, RX, in_noise)


def under_each_matrix(X: Array, omega: Array) -> Array:
    """Return Z, where Z[μ, k] is row μ as local matrix k projects it."""
    K, M, N = omega.shape
    Z = X @ omega.reshape(K * M, N).T
    return Z.reshape(len(X), K, M)


def local_block(
    X: Array,
    y: Array,
    weight: Array,
    V: Array,
    labels: Array,
    omega: Array,
    gamma: float,
    noise: float,
    matrix_of: Array,
) -> Sums:
    """Do the same for local matrices, each of which has its own R."""
    K, M, N = omega.shape
    Z = under_each_matrix(X, omega)
    A = np.zeros(V.shape)
    R = np.zeros(Z.shape)
    cost, in_noise = local_pass(Z, V, matrix_of, y, weight, labels, gamma, noise, A, R)
    RX = R.reshape(len(X), K * M).T @ X
    return Sums(cost, A, RX.reshape(K, M, N), in_noise)

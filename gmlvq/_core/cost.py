"""Distances, the cost and its gradient.

Ω comes in three shapes: (N,) is a diagonal, (M, N) one shared matrix, and (K, M, N) local
matrices, of which prototype j uses number `matrix_of[j]`.
"""

import numpy as np

from . import Array
from .kernel import local_distances, local_pass, shared_pass
from .table import Rows, block_sum


def matrix_numbers(omega: Array, labels: Array) -> Array:
    """Return `matrix_of`: local matrices belong to one prototype each, or else to one class each."""
    return np.arange(len(labels)) if len(omega) == len(labels) else labels


def project(X: Array, omega: Array) -> Array:
    """Return Ωx for each row x; with local matrices, one result for each matrix."""
    if omega.ndim == 1:
        return X * omega
    columns = omega.reshape(-1, omega.shape[-1]).T
    if columns.size < 2**14:  # BLAS has a faster way for small matrices if neither is transposed
        columns = np.ascontiguousarray(columns)
    return (X @ columns).reshape(len(X), *omega.shape[:-1])


def project_prototypes(W: Array, omega: Array, matrix_of: Array) -> Array:
    """Return Ωw for each prototype w, under its own matrix."""
    return project(W, omega) if omega.ndim < 3 else np.einsum("jmn,jn->jm", omega[matrix_of], W)


def distances(X: Array, W: Array, omega: Array, matrix_of: Array) -> Array:
    """Return the P×L distances. For precision, X and W should lie around the origin."""
    Z, V = project(X, omega), project_prototypes(W, omega, matrix_of)
    if omega.ndim == 3:
        return local_distances(Z, V, matrix_of)
    return np.maximum(np.vecdot(Z, Z)[:, None] + (Z @ (-2 * V.T) + (V * V).sum(axis=1)), 0)


def shared_block(
    X: Array, y: Array, weight: Array, V: Array, labels: Array, omega: Array, gamma: float
) -> tuple[float, Array, Array]:
    """Return a block's cost, its A and its RᵀX: three matrix products and one pass."""
    Z = project(X, omega)
    ranking = Z @ np.ascontiguousarray(-V.T)
    ranking += 0.5 * np.vecdot(V, V)  # ‖v‖²/2 − z·v sorts as the distances do
    A = np.zeros(V.shape)
    cost = shared_pass(Z, V, ranking, y, weight, labels, gamma, A)
    R = Z  # the pass has overwritten it
    return cost, A, R.T @ X if omega.ndim == 2 else np.einsum("pn,pn->n", R, X)


def _local_block(
    X: Array, y: Array, weight: Array, V: Array, labels: Array, omega: Array, gamma: float, matrix_of: Array
) -> tuple[float, Array, Array]:
    Z = project(X, omega)
    A, R = np.zeros_like(V), np.zeros_like(Z)
    cost = local_pass(Z, V, matrix_of, y, weight, labels, gamma, A, R)
    return cost, A, (R.reshape(len(X), omega[..., 0].size).T @ X).reshape(omega.shape)


def evaluate(
    table: Rows, W: Array, labels: Array, omega: Array, gamma: float, matrix_of: Array
) -> tuple[float, Array, Array]:
    """Return the weighted sum of φ(e) over the table, and its gradients in W and Ω."""
    V = project_prototypes(W, omega, matrix_of)
    if omega.ndim == 3:
        cost, A, grad_omega = block_sum(table, _local_block, V, labels, omega, gamma, matrix_of)
        for j, k in enumerate(matrix_of):
            grad_omega[k] += np.outer(A[j], W[j])
        return cost, np.einsum("jm,jmn->jn", A, omega[matrix_of]), grad_omega
    cost, A, RX = block_sum(table, shared_block, V, labels, omega, gamma)
    if omega.ndim == 1:
        return cost, A * omega, RX + (A * W).sum(axis=0)
    return cost, A @ omega, RX + A.T @ W

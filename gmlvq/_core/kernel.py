"""The compiled loops over samples, from their distances to their share of the gradient.

Z holds the projected samples z = Ωx, and V the projected prototypes v = Ωw. With K local matrices, a row
of either has all K projections side by side, and prototype j measures with number `matrix_of[j]`.

Numba's cache watches only a function's own file. After a change here, delete `solvers/__pycache__` too.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from . import Array

# Sums may be reordered, which lets loops vectorise. NaN and infinity keep their meaning.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def compiled(function: Callable) -> Any:
    """Compile a function on its first use."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # there is no folder to write the cache to
        return numba.njit(**_OPTIONS)(function)


@compiled
def dot(a: Array, b: Array) -> float:
    """Return a·b. Numba's own product would wake the threads of a second BLAS."""
    total = 0.0
    for n in range(len(a)):
        total += a[n] * b[n]
    return total


@compiled
def sigmoid(gamma: float, e: Any) -> tuple[Any, Any]:
    """Return φ(e) = 1/(1 + exp(−γe)) and φ′(e), of a number or an array. With γ = 0, φ is the identity."""
    if not gamma:
        return e, 0 * e + 1
    phi = 1.0 / (1.0 + np.exp(-gamma * e))
    return phi, gamma * phi * (1.0 - phi)


@compiled
def margin(d_plus: float, d_minus: float) -> tuple[float, float, float]:
    """Return e = (d₊ − d₋)/(d₊ + d₋), and −2 ∂e/∂d₊ and −2 ∂e/∂d₋. Times φ′(e), those two are the weights χ."""
    total = d_plus + d_minus
    if total < 1e-290:  # on both prototypes at once: undecided, and pulled nowhere
        return 0.0, 0.0, 0.0
    factor = 4.0 / total
    return (d_plus - d_minus) / total, -factor * (d_minus / total), factor * (d_plus / total)


@compiled
def winners(distances: Array, mu: int, labels: Array, label: int) -> tuple[int, int]:
    """Return the numbers of w₊ and w₋: the nearest prototype to sample μ with its label, and the nearest without."""
    plus = minus = 0
    d_plus = d_minus = np.inf
    for j in range(len(labels)):  # without branches, which the processor could not predict
        right = distances[mu, j] if labels[j] == label else np.inf
        wrong = np.inf if labels[j] == label else distances[mu, j]
        plus = j if right < d_plus else plus
        minus = j if wrong < d_minus else minus
        d_plus = min(right, d_plus)
        d_minus = min(wrong, d_minus)
    return plus, minus


@compiled
def shared_ranking(products: Array, V: Array) -> Array:
    """Overwrite the products z·v by ‖v‖² − 2z·v. That is d − ‖z‖², so it sorts the prototypes as d does."""
    for j in range(len(V)):
        length = dot(V[j], V[j])
        for mu in range(len(products)):
            products[mu, j] = length - 2 * products[mu, j]
    return products


@compiled
def local_distances(Z: Array, V: Array, matrix_of: Array) -> Array:
    """Return d = ‖z − v‖² for every sample and prototype, each under that prototype's matrix."""
    Zs = _by_matrix(Z, matrix_of)
    Vs = _by_matrix(V, matrix_of)
    distances = np.empty((len(Z), len(V)))
    for mu in range(len(Z)):
        for j, k in enumerate(matrix_of):
            d = 0.0
            for m in range(Zs.shape[2]):
                d += (Zs[mu, k, m] - Vs[j, k, m]) ** 2
            distances[mu, j] = d
    return distances


@compiled
def _by_matrix(Z: Array, matrix_of: Array) -> Array:
    K = matrix_of.max() + 1
    return Z.reshape(len(Z), K, Z.shape[1] // K)


@compiled
def margins(
    Z: Array, V: Array, ranking: Array, y: Array, labels: Array, matrix_of: Array, noise: float
) -> tuple[Array, Array, Array]:
    """Return each sample's two winners, its margin e, and its two weights χ/φ′.

    `ranking` sorts the prototypes as their distances do. The noise r is added to both distances.
    Short loops let the processor overlap successive samples, which one long loop does not.
    """
    Zs = _by_matrix(Z, matrix_of)
    Vs = _by_matrix(V, matrix_of)
    pair = np.empty((len(Z), 2), np.uint32)
    for mu in range(len(Z)):
        pair[mu, 0], pair[mu, 1] = winners(ranking, mu, labels, y[mu])

    d = np.empty((2, len(Z)))
    for mu in range(len(Z)):
        plus = pair[mu, 0]
        minus = pair[mu, 1]
        k_plus = matrix_of[plus]
        k_minus = matrix_of[minus]
        d_plus = d_minus = noise
        for m in range(Zs.shape[2]):
            d_plus += (Zs[mu, k_plus, m] - Vs[plus, k_plus, m]) ** 2
            d_minus += (Zs[mu, k_minus, m] - Vs[minus, k_minus, m]) ** 2
        d[0, mu] = d_plus
        d[1, mu] = d_minus

    chi = np.empty((2, len(Z)))
    e = np.empty(len(Z))
    for mu in range(len(Z)):
        e[mu], chi[0, mu], chi[1, mu] = margin(d[0, mu], d[1, mu])
    return pair, e, chi


@compiled
def forces(
    Z: Array,
    V: Array,
    pair: Array,
    chi: Array,
    weight: Array,
    phi: Array,
    slope: Array,
    matrix_of: Array,
) -> tuple[float, Array, float]:
    """Return the weighted sum of φ(e), the matrix A, and that sum's slope in the noise r. Overwrite Z by R.

    With u = z − v for a winner, row j of A is Σχu over the samples that prototype j wins,
    and row μ of R is −(χ₊u₊ + χ₋u₋). `slope` is φ′(e).
    """
    Zs = _by_matrix(Z, matrix_of)
    Vs = _by_matrix(V, matrix_of)
    A = np.zeros(Vs.shape)
    cost = in_noise = 0.0
    for mu in range(len(Z)):
        cost += weight[mu] * phi[mu]
        chi[0, mu] *= weight[mu] * slope[mu]
        chi[1, mu] *= weight[mu] * slope[mu]
        in_noise -= (chi[0, mu] + chi[1, mu]) / 2

    for k in range(Zs.shape[1]):
        for mu in range(len(Z)):
            plus = pair[mu, 0]
            minus = pair[mu, 1]
            chi_plus = chi[0, mu] * (matrix_of[plus] == k)
            chi_minus = chi[1, mu] * (matrix_of[minus] == k)
            for m in range(Zs.shape[2]):
                pull = chi_plus * (Zs[mu, k, m] - Vs[plus, k, m])
                push = chi_minus * (Zs[mu, k, m] - Vs[minus, k, m])
                A[plus, k, m] += pull
                A[minus, k, m] += push
                Zs[mu, k, m] = -(pull + push)
    return cost, A.reshape(V.shape), in_noise

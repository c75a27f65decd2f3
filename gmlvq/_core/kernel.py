"""The compiled passes over the rows. In this file γ = 0 stands for the identity in place of the sigmoid."""

import math

import numpy as np

from . import Array
from .compiler import compiled


@compiled
def example_terms(d_plus: float, d_minus: float, gamma: float) -> tuple[float, float, float]:
    """Return one example's cost φ(e) and its weights χ = −2 ∂φ/∂d, with which ∂φ/∂w = χΛ(x − w)."""
    total = d_plus + d_minus
    if total < 1e-290:  # on both prototypes at once: undecided, and pulled nowhere
        return (0.5 if gamma else 0.0), 0.0, 0.0
    e = (d_plus - d_minus) / total
    phi = e
    slope = 1.0
    if gamma:
        phi = 1.0 / (1.0 + math.exp(-gamma * e))
        slope = gamma * phi * (1.0 - phi)
    factor = 4.0 * slope / total
    return phi, -factor * (d_minus / total), factor * (d_plus / total)


@compiled
def winners(distances: Array, mu: int, labels: Array, label: int) -> tuple[int, int]:
    """Return the nearest prototype to row μ that has the label, and the nearest that has not."""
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
def nearest(distances: Array) -> Array:
    """Return each row's nearest prototype. On rows as short as these, NumPy's argmin takes longer than the product."""
    found = np.empty(len(distances), np.intp)
    for mu in range(len(distances)):
        best = 0
        least = distances[mu, 0]
        for j in range(1, distances.shape[1]):
            best = j if distances[mu, j] < least else best
            least = min(distances[mu, j], least)
        found[mu] = best
    return found


@compiled
def shared_pass(
    Z: Array, V: Array, ranking: Array, y: Array, weight: Array, labels: Array, gamma: float, noise: float, A: Array
) -> tuple[float, float]:
    """Return the summed cost of the projected rows Z against the projected prototypes V, and its slope in the noise.

    The noise is added to both distances. With u = z − v for a winner, add χu to its row of A, and
    overwrite z by −(χ₊u₊ + χ₋u₋). Four short loops let the processor overlap successive rows,
    which one long loop does not.
    """
    B, M = Z.shape
    pair = np.empty((B, 2), np.uint32)
    for mu in range(B):
        pair[mu, 0], pair[mu, 1] = winners(ranking, mu, labels, y[mu])

    d = np.empty((B, 2))
    for mu in range(B):
        d_plus = d_minus = noise
        for m in range(M):
            d_plus += (Z[mu, m] - V[pair[mu, 0], m]) ** 2
            d_minus += (Z[mu, m] - V[pair[mu, 1], m]) ** 2
        d[mu, 0] = d_plus
        d[mu, 1] = d_minus

    cost = 0.0
    in_noise = 0.0
    chi = np.empty((B, 2))
    for mu in range(B):
        phi, chi[mu, 0], chi[mu, 1] = example_terms(d[mu, 0], d[mu, 1], gamma)
        cost += weight[mu] * phi
        in_noise -= weight[mu] * (chi[mu, 0] + chi[mu, 1]) / 2

    for mu in range(B):
        plus = pair[mu, 0]
        minus = pair[mu, 1]
        chi_plus = weight[mu] * chi[mu, 0]
        chi_minus = weight[mu] * chi[mu, 1]
        for m in range(M):
            pull = chi_plus * (Z[mu, m] - V[plus, m])
            push = chi_minus * (Z[mu, m] - V[minus, m])
            A[plus, m] += pull
            A[minus, m] += push
            Z[mu, m] = -(pull + push)
    return cost, in_noise


@compiled
def local_distances(Z: Array, V: Array, matrix_of: Array) -> Array:
    """Return all distances, where Z[μ, k] is row μ as matrix k projects it."""
    distances = np.empty((len(Z), len(V)))
    for mu in range(len(Z)):
        for j in range(len(V)):
            k = matrix_of[j]
            d = 0.0
            for m in range(V.shape[1]):
                d += (Z[mu, k, m] - V[j, m]) ** 2
            distances[mu, j] = d
    return distances


@compiled
def local_pass(
    Z: Array, V: Array, matrix_of: Array, y: Array, weight: Array, labels: Array, gamma: float, noise: float,
    A: Array, R: Array,
) -> tuple[float, float]:  # fmt: skip
    """As `shared_pass` for local matrices, writing −χu to R under the winner's own matrix."""
    distances = local_distances(Z, V, matrix_of)
    cost = 0.0
    in_noise = 0.0
    for mu in range(len(Z)):
        plus, minus = winners(distances, mu, labels, y[mu])
        phi, chi_plus, chi_minus = example_terms(distances[mu, plus] + noise, distances[mu, minus] + noise, gamma)
        cost += weight[mu] * phi
        in_noise -= weight[mu] * (chi_plus + chi_minus) / 2
        for j, chi in ((plus, weight[mu] * chi_plus), (minus, weight[mu] * chi_minus)):
            k = matrix_of[j]
            for m in range(V.shape[1]):
                force = chi * (Z[mu, k, m] - V[j, m])
                A[j, m] += force
                R[mu, k, m] -= force
    return cost, in_noise

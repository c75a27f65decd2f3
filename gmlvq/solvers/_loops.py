"""The compiled loops over single examples.

Ω always has three axes here, (K, M, N). A diagonal is passed with shape (1, 1, N) and a flag.
`drift` is the gradient of the penalty, which the caller refreshes, or empty.
"""

from typing import NamedTuple

import numpy as np

from .._core import Array
from .._core.compiler import compiled
from .._core.kernel import example_terms, winners


class Layout(NamedTuple):
    """The prototypes' classes, the matrix of each, whether Ω is diagonal, and γ."""

    labels: Array
    matrix_of: Array
    diagonal: bool
    gamma: float


@compiled
def _measure(x: Array, W: Array, omega: Array, layout: Layout, Z: Array, U: Array, d: Array, size: Array) -> None:
    """Fill Z with x − w, U with Ωz and d with the distances, dividing those by ‖Ω‖² if it is local."""
    K, M, N = omega.shape
    if K > 1:
        for k in range(K):
            total = 0.0
            for m in range(M):
                for n in range(N):
                    total += omega[k, m, n] ** 2
            size[k] = total
    for j in range(len(W)):
        k = layout.matrix_of[j]
        total = 0.0
        for n in range(N):
            Z[j, n] = x[n] - W[j, n]
        if layout.diagonal:
            for n in range(N):
                total += (omega[0, 0, n] * Z[j, n]) ** 2
        else:
            for m in range(M):
                u = 0.0
                for n in range(N):
                    u += omega[k, m, n] * Z[j, n]
                U[j, m] = u
                total += u * u
        d[0, j] = total / size[k]


@compiled
def add_gradient(
    x: Array, label: int, weight: float, W: Array, omega: Array, layout: Layout,
    to_W: Array, times_W: float, to_omega: Array, times_omega: float, Z: Array, U: Array, d: Array, size: Array,
) -> None:  # fmt: skip
    """Add multiples of one example's two gradients to `to_W` and `to_omega`, which may be W and Ω themselves."""
    labels, matrix_of, diagonal, gamma = layout
    K, M, N = omega.shape
    _measure(x, W, omega, layout, Z, U, d, size)
    plus, minus = winners(d, 0, labels, label)
    _, chi_plus, chi_minus = example_terms(d[0, plus], d[0, minus], gamma)
    k_plus = matrix_of[plus]
    k_minus = matrix_of[minus]
    chi_plus *= weight / size[k_plus]
    chi_minus *= weight / size[k_minus]
    if diagonal:
        for n in range(N):
            o = omega[0, 0, n]
            z_plus = Z[plus, n]
            z_minus = Z[minus, n]
            to_W[plus, n] += times_W * chi_plus * o * o * z_plus
            to_W[minus, n] += times_W * chi_minus * o * o * z_minus
            to_omega[0, 0, n] -= times_omega * o * (chi_plus * z_plus**2 + chi_minus * z_minus**2)
        return
    for j, k, chi in ((plus, k_plus, chi_plus), (minus, k_minus, chi_minus)):  # χΩᵀu, while Ω is still the old one
        for m in range(M):
            a = times_W * chi * U[j, m]
            for n in range(N):
                to_W[j, n] += a * omega[k, m, n]
    for j, k, chi in ((plus, k_plus, chi_plus), (minus, k_minus, chi_minus)):  # −χuzᵀ
        for m in range(M):
            if K > 1:  # the derivative of the division by ‖Ω‖²
                for n in range(N):
                    to_omega[k, m, n] += times_omega * chi * d[0, j] * omega[k, m, n]
            a = times_omega * chi * U[j, m]
            for n in range(N):
                to_omega[k, m, n] -= a * Z[j, n]


@compiled
def sgd_steps(
    X: Array, y: Array, weight: Array, order: Array, W: Array, omega: Array, layout: Layout, drift: Array,
    rate_W: float, rate_omega: float, normalize: bool,
) -> None:  # fmt: skip
    """Take one step of Algorithm 1 for each example in `order`, in place."""
    K, M, N = omega.shape
    Z = np.empty((len(W), N))
    U = np.empty((len(W), M))
    d = np.empty((1, len(W)))
    size = np.ones(K)
    entries = omega.reshape(K, M * N)
    for mu in order:
        add_gradient(X[mu], y[mu], weight[mu], W, omega, layout, W, -rate_W, omega, -rate_omega, Z, U, d, size)
        for k in range(K):
            if len(drift):
                for i in range(M * N):
                    entries[k, i] -= rate_omega * drift[k * M * N + i]
            if normalize:
                total = 0.0
                for i in range(M * N):
                    total += entries[k, i] ** 2
                factor = 1 / np.sqrt(total)
                for i in range(M * N):
                    entries[k, i] *= factor


@compiled
def shared_sgd_steps(
    X: Array, y: Array, weight: Array, order: Array, W: Array, omega: Array, layout: Layout, drift: Array,
    rate_W: float, rate_omega: float, normalize: bool,
) -> None:  # fmt: skip
    """Do as `sgd_steps` for one full matrix, in half the time.

    Rows are padded with zeros to whole vector registers. Ω is normalised only at the end: on
    the way, O holds a multiple of it, and a step on c·Ω at c² times the rate is the same step.
    """
    L = len(W)
    _, M, N = omega.shape
    width = (N + 15) // 16 * 16
    O = np.zeros((M, width))
    Z = np.zeros((L, width))
    U = np.empty((L, M))
    d = np.empty((1, L))
    pull = np.zeros(width)
    push = np.zeros(width)
    back_plus = np.zeros(width)
    back_minus = np.zeros(width)
    entries = O.reshape(M * width)
    c2 = 1.0
    for m in range(M):
        for n in range(N):
            O[m, n] = omega[0, m, n]
    for mu in order:
        for j in range(L):
            for n in range(N):
                Z[j, n] = X[mu, n] - W[j, n]
        for j in range(0, L, 2):  # two prototypes for each reading of O
            k = min(j + 1, L - 1)
            d_j = 0.0
            d_k = 0.0
            for m in range(M):
                a = b = 0.0
                for n in range(width):
                    a += O[m, n] * Z[j, n]
                    b += O[m, n] * Z[k, n]
                U[j, m] = a
                U[k, m] = b
                d_j = d_j + a * a
                d_k = d_k + b * b
            d[0, j] = d_j
            d[0, k] = d_k
        plus, minus = winners(d, 0, layout.labels, y[mu])
        _, chi_plus, chi_minus = example_terms(d[0, plus], d[0, minus], layout.gamma)
        for n in range(width):
            pull[n] = rate_omega * c2 * weight[mu] * chi_plus * Z[plus, n]
            push[n] = rate_omega * c2 * weight[mu] * chi_minus * Z[minus, n]
            back_plus[n] = back_minus[n] = 0.0
        for m in range(M):
            a = U[plus, m]
            b = U[minus, m]
            for n in range(width):
                old = O[m, n]
                back_plus[n] += a * old
                back_minus[n] += b * old
                O[m, n] = old + a * pull[n] + b * push[n]
        for n in range(N):
            W[plus, n] -= rate_W * weight[mu] * chi_plus * back_plus[n]
            W[minus, n] -= rate_W * weight[mu] * chi_minus * back_minus[n]
        for m in range(M if len(drift) else 0):
            for n in range(N):
                O[m, n] -= rate_omega * np.sqrt(c2) * drift[m * N + n]
        if normalize:
            c2 = 0.0
            for i in range(M * width):
                c2 += entries[i] ** 2
            if not 1e-20 < c2 < 1e20:
                for i in range(M * width):
                    entries[i] /= np.sqrt(c2)
                c2 = 1.0
    for m in range(M):
        for n in range(N):
            omega[0, m, n] = O[m, n] / np.sqrt(c2)


@compiled
def example_gradient(
    x: Array, label: int, weight: float, theta: Array, shape: tuple[int, int, int], layout: Layout, drift: Array,
    learn_omega: float, out: Array,
) -> None:  # fmt: skip
    """Write one example's gradient in θ to `out`."""
    L = len(layout.labels)
    K, M, N = shape
    for i in range(len(out)):
        out[i] = 0.0
    for i in range(len(drift)):
        out[L * N + i] = drift[i]
    W = theta[: L * N].reshape(L, N)
    omega = theta[L * N :].reshape(shape)
    to_W = out[: L * N].reshape(L, N)
    to_omega = out[L * N :].reshape(shape)
    Z = np.empty((L, N))
    U = np.empty((L, M))
    d = np.empty((1, L))
    size = np.ones(K)
    add_gradient(x, label, weight, W, omega, layout, to_W, 1.0, to_omega, learn_omega, Z, U, d, size)


_TINY = 1e-150  # keeps a parameter that has never had a gradient from dividing zero by zero


@compiled
def _local_update(
    theta: Array, now: Array, shifted: Array, g: Array, v: Array, h: Array, tau: Array, least: Array
) -> None:
    for i in range(len(theta)):
        new = 1 / tau[i]
        h[i] += new * (abs(shifted[i] - now[i]) / (abs(g[i]) + _TINY) * (g[i] != 0) - h[i])
        g[i] += new * (now[i] - g[i])
        v[i] += new * (now[i] ** 2 - v[i])
        signal = g[i] ** 2 / (v[i] + _TINY)
        theta[i] -= signal / (max(h[i], least[i]) + _TINY) * (h[i] > 0) * now[i]
        tau[i] = (1 - signal) * tau[i] + 1


@compiled
def _block_update(
    theta: Array, now: Array, shifted: Array, g: Array, v: Array, h: Array, tau: Array, largest: bool
) -> None:
    new = 1 / tau[0]
    g_squared = 0.0
    length = 0.0
    h_sum = 0.0
    for i in range(len(theta)):
        h[i] += new * (abs(shifted[i] - now[i]) / (abs(g[i]) + _TINY) * (g[i] != 0) - h[i])
        g[i] += new * (now[i] - g[i])
        v[i] += new * (now[i] ** 2 - v[i])
        g_squared += g[i] ** 2
        length += v[i]
        h_sum += h[i]
    curvature = h.max() if largest else h_sum / len(theta)
    signal = g_squared / (length + _TINY)
    rate = signal / curvature if curvature > 0 else 0.0
    for i in range(len(theta)):
        theta[i] -= rate * now[i]
    tau[0] = (1 - signal) * tau[0] + 1


@compiled
def vsgd_steps(
    X: Array, y: Array, weight: Array, order: Array, theta: Array, shape: tuple[int, int, int], layout: Layout,
    drift: Array, learn_omega: float, g: Array, v: Array, h: Array, tau: Array, variant: int,
) -> None:  # fmt: skip
    """Take one step of Algorithm 2 for each example in `order`, in place. Variants 0, 1, 2 are l, b1, b2."""
    now = np.empty(len(theta))
    shifted = np.empty(len(theta))
    probe = np.empty(len(theta))
    split = len(layout.labels) * shape[2]
    least = np.zeros(len(theta))
    if len(drift):
        # A single entry's h can be all but zero, and knows nothing of the penalty. Under this floor
        # the penalty's gradient, which is held for the whole run, moves Ω by a tenth at most.
        pull = size = 0.0
        for i in range(len(drift)):
            pull += drift[i] ** 2
            size += theta[split + i] ** 2
        for i in range(split, len(theta)):
            least[i] = 10 * len(order) * np.sqrt(pull / size)
    for mu in order:
        for i in range(len(theta)):
            probe[i] = theta[i] + g[i]
        example_gradient(X[mu], y[mu], weight[mu], theta, shape, layout, drift, learn_omega, now)
        example_gradient(X[mu], y[mu], weight[mu], probe, shape, layout, drift, learn_omega, shifted)
        if variant == 0:
            _local_update(theta, now, shifted, g, v, h, tau, least)
        else:
            for a, b in ((0, split), (split, len(theta))):
                _block_update(theta[a:b], now[a:b], shifted[a:b], g[a:b], v[a:b], h[a:b], tau[a:b], variant == 1)

"""GMLVQ from scratch, gathered from the cells of the book that are marked @save.

W, labels, omega = fit(X, y)
predictions = predict(X_new, W, labels, omega)
"""

# 2.5 GMLVQ from scratch

import numpy as np


def distances(X, W, omega):
    """Return the P×L distances from every sample to every prototype."""
    mapped_X, mapped_W = X @ omega.T, W @ omega.T
    return np.sum((mapped_X[:, None] - mapped_W) ** 2, axis=2)


def predict(X, W, labels, omega):
    nearest = distances(np.asarray(X), W, omega).argmin(axis=1)
    return labels[nearest]


def winners(d, y, labels):
    """Return each sample's two winners, by their numbers, and its distances to them."""
    is_own = labels == y[:, None]
    own, other = np.where(is_own, d, np.inf), np.where(is_own, np.inf, d)
    return own.argmin(axis=1), other.argmin(axis=1), own.min(axis=1), other.min(axis=1)


def sigmoid(e, gamma):
    """Return φ(e) and its slope φ′(e). If gamma is None, φ is the identity."""
    if gamma is None:
        return e, np.ones_like(e)
    phi = 1 / (1 + np.exp(-gamma * e))
    return phi, gamma * (1 - phi) * phi


def cost(d, y, labels, gamma, activation=sigmoid):
    _, _, d_plus, d_minus = winners(d, y, labels)
    phi, _ = activation((d_plus - d_minus) / (d_plus + d_minus), gamma)
    return phi.mean()


def weights(d, y, labels, gamma, activation=sigmoid):
    """Return the P×L weights χ, which are zero except at each sample's two winners."""
    plus, minus, d_plus, d_minus = winners(d, y, labels)
    S = d_plus + d_minus
    _, slope = activation((d_plus - d_minus) / S, gamma)
    chi = np.zeros(d.shape)
    samples = np.arange(len(d))
    chi[samples, plus] = -4 * slope * d_minus / S**2
    chi[samples, minus] = 4 * slope * d_plus / S**2
    return chi


def evaluate(X, y, W, labels, omega, gamma, activation=sigmoid):
    """Return the cost, its gradient in W, and its gradient in Ω."""
    d = distances(X, W, omega)
    chi = weights(d, y, labels, gamma, activation)
    grad_W, grad_omega = np.zeros(W.shape), np.zeros(omega.shape)
    for j, w in enumerate(W):
        z = X - w  # one offset in each row
        weighted = chi[:, [j]] * z / len(X)
        grad_W[j] = omega.T @ omega @ weighted.sum(axis=0)
        grad_omega -= omega @ (weighted.T @ z)
    return cost(d, y, labels, gamma, activation), grad_W, grad_omega


def pack(W, omega):
    return np.vstack([W, omega]).ravel()


def unpack(theta, L, N):
    return np.split(theta.reshape(-1, N), [L])


def as_objective(X, y, labels, gamma, evaluate=evaluate):
    """Return the function from θ to the cost and its gradient, on all samples or on some."""

    def objective(theta, some=slice(None)):
        W, omega = unpack(theta, len(labels), X.shape[1])
        f, grad_W, grad_omega = evaluate(X[some], y[some], W, labels, omega, gamma)
        return f, pack(grad_W, grad_omega)

    return objective


def initialise(X, y):
    """Return a prototype at each class mean, their labels, and the Euclidean metric."""
    labels = np.unique(y)
    W = np.array([X[y == label].mean(axis=0) for label in labels])
    N = X.shape[1]
    return W, labels, np.eye(N) / np.sqrt(N)


def descend(objective, theta, iterations=300):
    """Yield the path of gradient descent. Its learning rate adapts by trial and error."""
    f, g = objective(theta)
    eta = 1.0
    for _ in range(iterations):
        trial = theta - eta * g
        trial_f, trial_g = objective(trial)
        if trial_f < f:
            theta, f, g = trial, trial_f, trial_g
            eta = eta * 1.2
        else:
            eta = eta / 2
        yield theta


def normalise(omega):
    return omega / np.linalg.norm(omega)


def train(X, y, gamma, solver=descend, evaluate=evaluate):
    """Return the trained prototypes, their labels and Ω."""
    W, labels, omega = initialise(X, y)
    objective = as_objective(X, y, labels, gamma, evaluate)
    *_, theta = solver(objective, pack(W, omega))  # the end of its path
    W, omega = unpack(theta, *W.shape)
    return W, labels, normalise(omega)


# 3.2 Uniqueness


def projector(A):
    """Return A†A for a symmetric matrix A that has no negative eigenvalue."""
    eigenvalues, vectors = np.linalg.eigh(A)
    kept = vectors[:, eigenvalues > 1e-12 * eigenvalues.max()]  # the rest is rounding
    return kept @ kept.T


def project_prototypes(W, omega, centre=0):
    return centre + (W - centre) @ projector(omega.T @ omega)


def symmetric_root(omega):
    eigenvalues, vectors = np.linalg.eigh(omega.T @ omega)
    roots = np.sqrt(eigenvalues.clip(0))  # a zero may have been rounded to below zero
    return vectors @ np.diag(roots) @ vectors.T


def project_omega(X, omega, centre=0):
    centred = X - centre
    return omega @ projector(centred.T @ centred)


# 3.3 The new optimisation problem


def canonical_form(X, W, omega, centre=0):
    """Apply all four projections, and return the prototypes and Ω."""
    omega = project_omega(X, omega, centre)  # this one must come first
    return project_prototypes(W, omega, centre), symmetric_root(normalise(omega))


# 4.1.1–4.1.2 Stochastic methods


def sgd(objective, theta, P, rates, epochs, rng):
    """Yield θ after each epoch. `rates` is one number, or one for each parameter."""
    for i in range(epochs):
        for mu in rng.permutation(P):
            _, g = objective(theta, [mu])
            theta = theta - rates / (1 + i / epochs) * g
        yield theta


def ratio(a, b):
    """Return a/b, and zero for a parameter that has had no gradient yet."""
    return np.divide(a, b, out=np.zeros_like(a), where=b != 0)


def secant_curvature(objective, theta, some, shift):
    change = objective(theta + shift, some)[1] - objective(theta, some)[1]
    return np.abs(ratio(change, shift))


def local(g_bar, g2_bar, h_bar):
    """Return each parameter's share of signal, and its curvature."""
    return ratio(g_bar**2, g2_bar), h_bar


def vsgd(objective, theta, P, epochs, rng, estimate=local, probe=secant_curvature):
    """Yield θ after each epoch."""
    first = rng.permutation(P)[:100]
    gradients = np.array([objective(theta, [mu])[1] for mu in first])
    g_bar, g2_bar = gradients.mean(axis=0), 2 * np.mean(gradients**2, axis=0)  # step 1
    h_bar, n_avg = probe(objective, theta, first, g_bar), len(first)  # step 2
    for _ in range(epochs):  # step 3
        for mu in rng.permutation(P):
            _, g = objective(theta, [mu])
            h_bar = h_bar + (probe(objective, theta, [mu], g_bar) - h_bar) / n_avg
            g_bar = g_bar + (g - g_bar) / n_avg
            g2_bar = g2_bar + (g**2 - g2_bar) / n_avg
            signal, curvature = estimate(g_bar, g2_bar, h_bar)
            theta = theta - ratio(signal, curvature) * g
            n_avg = (1 - signal) * n_avg + 1
        yield theta


# 4.1.3–4.1.4 Quasi-Newton methods


def bfgs_update(C, s, q):
    rho = 1 / (s @ q)
    J = np.eye(len(s)) - rho * np.outer(q, s)
    return J.T @ C @ J + rho * np.outer(s, s)


def line_search(objective, theta, f, g, v, strong=False):
    """Return an η at which the step ηv meets the Wolfe conditions. f and g are taken at θ."""
    flat = (0.1 if strong else 0.9) * abs(g @ v)
    eta, too_short, too_long = 1.0, 0.0, np.inf
    for _ in range(30):
        new_f, new_g = objective(theta + eta * v)
        has_fallen = new_f <= f + 1e-4 * eta * (g @ v)
        if not has_fallen or (strong and new_g @ v > flat):
            too_long = eta
        elif new_g @ v < -flat:
            too_short = eta
        else:
            return eta
        eta = 4 * eta if too_long == np.inf else (too_short + too_long) / 2
    return too_short


def bfgs(objective, theta, iterations=1000, search=line_search, update=bfgs_update):
    """Yield θ after each iteration."""
    f, g = objective(theta)
    C = np.eye(len(theta))
    for _ in range(iterations):
        v = -C @ g
        s = search(objective, theta, f, g, v) * v
        theta, old_g = theta + s, g
        f, g = objective(theta)
        q = g - old_g
        if s @ q > 0:
            C = update(C, s, q)
        yield theta
        if np.linalg.norm(s) < 1e-6:
            return


def two_loop(g, pairs, scale=1.0):
    """Return Cg, for the C that the pairs (s, q) make of `scale` times the identity."""
    kept = []
    for s, q in reversed(pairs):  # step 1
        a = s @ g / (s @ q)
        kept.append(a)
        g = g - a * q
    u = scale * g  # step 2
    for (s, q), a in zip(pairs, reversed(kept), strict=True):  # step 3
        u = u + (a - q @ u / (s @ q)) * s
    return u


def lbfgs(objective, theta, iterations=1000, search=line_search, memory=20):
    """Yield θ after each iteration."""
    f, g = objective(theta)
    pairs, scale = [], 1.0
    for _ in range(iterations):
        v = -two_loop(g, pairs, scale)
        s = search(objective, theta, f, g, v) * v
        theta, old_g = theta + s, g
        f, g = objective(theta)
        q = g - old_g
        if s @ q > 0:
            pairs = [*pairs, (s, q)][-memory:]
            scale = s @ q / (q @ q)
        yield theta
        if np.linalg.norm(s) < 1e-6:
            return


def fit(X, y, gamma=10):
    """Train GMLVQ, and return the prototypes, their labels and Ω, all in the units of X."""
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    mean = X.mean(axis=0)
    scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)  # a constant has no spread
    standardised = (X - mean) / scale
    W, labels, omega = train(standardised, y, gamma, lbfgs)
    W, omega = canonical_form(standardised, W, omega)
    return mean + W * scale, labels, normalise(omega / scale)


# 5 Spectral regularisation


def nuclear_norm(omega):
    """Return the sum of the singular values, and its gradient."""
    U, sigma, Vt = np.linalg.svd(omega, full_matrices=False)
    return sigma.sum(), U @ Vt


def penalised(penalty, beta):
    """Return a function like `evaluate`, for the cost F = f + βR(Ω/‖Ω‖)."""

    def evaluate_penalised(X, y, W, labels, omega, gamma):
        f, grad_W, grad_omega = evaluate(X, y, W, labels, omega, gamma)
        unit = normalise(omega)
        R, G = penalty(unit)
        grad_R = (G - np.sum(G * unit) * unit) / np.linalg.norm(omega)
        return f + beta * R, grad_W, grad_omega + beta * grad_R

    return evaluate_penalised


# A.2 The Hessian


def distance_derivatives(x, W, omega, j):
    """Return the gradient and the Hessian in θ of the distance from x to prototype j."""
    L, (M, N) = len(W), omega.shape
    z = x - W[j]
    first, second = np.zeros((L + M, N)), np.zeros((L + M, N, L + M, N))
    first[j] = -2 * omega.T @ omega @ z
    second[j, :, j] = 2 * omega.T @ omega
    for l, o in enumerate(omega, start=L):  # the rows of Ω follow the prototypes
        first[l] = 2 * (o @ z) * z
        second[l, :, l] = 2 * np.outer(z, z)
        second[j, :, l] = -2 * (np.outer(o, z) + (o @ z) * np.eye(N))
        second[l, :, j] = second[j, :, l].T
    return first.ravel(), second.reshape(first.size, first.size)


def hessian(X, y, W, labels, omega, gamma):
    """Return the Hessian of the cost in θ."""
    found = winners(distances(X, W, omega), y, labels)
    H = 0
    for x, plus, minus, d_plus, d_minus in zip(X, *found, strict=True):
        S, diff = d_plus + d_minus, d_plus - d_minus
        phi, slope = sigmoid(diff / S, gamma)
        bend = 0 if gamma is None else gamma * slope * (1 - 2 * phi)  # φ″
        e_j = np.array([2 * d_minus, -2 * d_plus]) / S**2
        e_jk = np.array([[-4 * d_minus, 2 * diff], [2 * diff, 4 * d_plus]]) / S**3
        phi_jk = bend * np.outer(e_j, e_j) + slope * e_jk
        both = [distance_derivatives(x, W, omega, j) for j in (plus, minus)]
        first, second = map(np.array, zip(*both, strict=True))
        H = H + first.T @ phi_jk @ first  # the cost bends
        H = H + np.tensordot(slope * e_j, second, axes=1)  # the distances bend
    return H / len(X)

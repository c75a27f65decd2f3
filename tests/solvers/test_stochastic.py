"""The compiled loops, step for step against plain NumPy."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gmlvq.penalties import Nuclear
from gmlvq.solvers import SGD, VSGD, DivergenceError, Objective
from reference import OMEGA_SHAPES, iris_start, problem


def setting(kind, penalty, n_rows=12):
    """Return the objective, the gradient for one example, and the penalty's gradient."""
    X, y, *model = problem(kind, n_rows=n_rows)
    weight = np.linspace(0.5, 1.5, n_rows)
    objective = Objective.from_arrays(X, y, *model, 2.0, sample_weight=weight, penalty=penalty, beta=0.1)
    singles = [Objective.from_arrays(X[[mu]], y[[mu]], *model, 2.0) for mu in range(n_rows)]

    def drift(theta):
        W, omega = objective.unpack(theta)
        return objective.pack(0 * W, 0.1 * penalty(omega)[1] if penalty else 0 * omega)

    return objective, lambda mu, theta: weight[mu] * singles[mu](theta)[1], drift


@pytest.mark.parametrize("kind", OMEGA_SHAPES)
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(("penalty", "every"), [(None, 50), (Nuclear(), 1), (Nuclear(), 5)])
def test_sgd_step_for_step(kind, normalize, penalty, every):
    objective, gradient, drift = setting(kind, penalty)
    theta, rng = objective.start, np.random.default_rng(1)
    rates = np.where(np.arange(len(theta)) < 20, 0.1, 0.03)
    for epoch in range(3):
        for step, mu in enumerate(rng.permutation(12)):
            if step % every == 0:
                held = drift(theta)
            theta = theta - rates / (1 + epoch / 3) * (gradient(mu, theta) + held)
            if normalize:
                omega = objective.unpack(theta)[1]
                omega /= np.linalg.norm(omega, axis=(1, 2) if omega.ndim == 3 else None, keepdims=True)
    solver = SGD(rate_prototypes=0.1, rate_omega=0.03, normalize=normalize, penalty_every=every)
    assert_allclose(solver.minimize(objective, objective.start, max_iter=3, random_state=1).theta, theta, atol=1e-10)


@pytest.mark.parametrize("variant", ["l", "b1", "b2"])
@pytest.mark.parametrize("kind", ["diagonal", "limited", "per class"])
@pytest.mark.parametrize("penalty", [None, Nuclear()])
def test_vsgd_step_for_step(variant, kind, penalty):
    objective, gradient, drift = setting(kind, penalty, 20)
    theta, rng = objective.start, np.random.default_rng(1)

    def ratio(a, b):
        return np.divide(a, b, out=np.zeros_like(theta), where=b != 0)

    def by_block(function, values):
        return np.concatenate([np.full(len(block), function(block)) for block in np.split(values, [20])])

    rows = rng.permutation(20)
    first = np.array([gradient(mu, theta) + drift(theta) for mu in rows])
    g, v, tau = first.mean(axis=0), 2 * (first**2).mean(axis=0), 20
    h = abs(ratio(np.mean([gradient(mu, theta + g) + drift(theta) for mu in rows], axis=0) - g, g))
    for mu in rng.permutation(20):
        now = gradient(mu, theta) + drift(theta)
        h = h + (abs(ratio(gradient(mu, theta + g) - gradient(mu, theta), g)) - h) / tau
        g, v = g + (now - g) / tau, v + (now**2 - v) / tau
        signal = ratio(g**2, v) if variant == "l" else by_block(np.sum, g**2) / by_block(np.sum, v)
        curvature = h if variant == "l" else by_block(np.max if variant == "b1" else np.mean, h)
        if variant == "l":
            floor = 10 * np.linalg.norm(drift(theta)) / np.linalg.norm(theta[20:])
            curvature = np.r_[h[:20], np.maximum(h[20:], floor) * (h[20:] > 0)]
        theta, tau = theta - ratio(signal, curvature) * now, (1 - signal) * tau + 1
    result = VSGD(variant, penalty_every=1).minimize(objective, objective.start, max_iter=1, random_state=1)
    assert_allclose(result.theta, theta, rtol=1e-6, atol=1e-7)


def test_the_grid_search_fills_in_only_the_missing_rates_and_picks_good_ones():
    objective = Objective.from_arrays(*iris_start())

    def run(solver):
        return solver.minimize(objective, objective.start, max_iter=2, random_state=0)

    def final_cost(a, b):
        try:
            return run(SGD(rate_prototypes=a, rate_omega=b)).cost_history[-1]
        except DivergenceError:
            return np.inf

    chosen = run(SGD()).solver
    costs = [final_cost(*rates) for rates in product(SGD.rates_to_try, SGD.rates_to_try)]
    assert len(costs) == 121 and final_cost(chosen.rate_prototypes, chosen.rate_omega) <= np.sort(costs)[20]
    partial = run(SGD(rate_omega=0.0123)).solver
    assert partial.rate_omega == 0.0123 and partial.rate_prototypes in SGD.rates_to_try


@pytest.mark.parametrize(("name", "rate"), list(product(["rate_prototypes", "rate_omega"], [1e9, 1e300])))
def test_divergence_names_the_rate_to_lower(name, rate):
    objective = Objective.from_arrays(*iris_start())
    solver = replace(SGD(rate_prototypes=0.01, rate_omega=0.001), **{name: rate})
    with pytest.raises(DivergenceError, match=f"Lower .*{name}="):
        solver.minimize(objective, objective.start, max_iter=5, random_state=0)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [(SGD, "rate_omega", -1), (SGD, "normalize", 1), (VSGD, "variant", "g"), (VSGD, "n_start", 1)],
)
def test_bad_parameters(kind, name, value):
    with pytest.raises(ValueError, match=f"{name} must .* got {value!r}"):
        kind(**{name: value})

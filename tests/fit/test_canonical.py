"""Equivalent solutions come out as one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gmlvq import GMLVQ
from gmlvq.solvers import LBFGS, Objective
from reference import assert_same_model, blobs, distances

X, y = blobs(100, n_classes=2)
TABLES = {"plain": X, "dependent": np.c_[X, X[:, 0], X[:, 1] - 2 * X[:, 2]], "far": X + 1e6}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("options", [{"penalty": None}, {"penalty": "nuclear", "beta": -0.05}])
def test_five_starts_give_one_model(name, options):
    table, rng, models = TABLES[name], np.random.default_rng(0), []
    N = table.shape[1]
    for _ in range(5):
        W = [table[y == c].mean(axis=0) + 0.3 * rng.normal(size=N) for c in (0, 1)]
        start = dict(prototypes_init=W, omega_init=np.eye(N) + 0.2 * rng.normal(size=(N, N)))
        models.append(GMLVQ(gamma=None, tol=0, solver=LBFGS(step_tol=1e-10), **start, **options).fit(table, y))
    for model in models[1:]:
        assert_same_model(model, models[0], 1e-4)
        assert_allclose(model.transform(table)[:, 0], models[0].transform(table)[:, 0], atol=1e-3)


def test_the_unique_form_keeps_the_solvers_predictions_and_cost():
    table, labels = blobs(gap=1.5)
    table, W, omega = table - table.mean(axis=0), np.eye(3, 4), np.eye(2, 4)
    objective = Objective.from_arrays(table, labels, W, range(3), omega)
    raw = LBFGS().minimize(objective, objective.start, max_iter=10)
    model = GMLVQ(gamma=None, penalty=None, max_iter=10, tol=0, standardize=False, precondition=False)
    model.set_params(prototypes_init=W, omega_init=omega).fit(table, labels)
    W, omega = objective.unpack(raw.theta)
    assert_array_equal(model.predict(table), distances(table, W, None, omega).argmin(axis=1))
    assert model.cost_history_[-1] == pytest.approx(raw.cost_history[-1])


def test_where_the_metric_leaves_it_free_a_prototype_looks_like_its_class():
    model = GMLVQ(n_components=1, prototypes_init=X[:2] + 2, standardize=False).fit(X, y)
    free = np.eye(4) - model.lambda_
    assert_allclose(model.prototypes_ @ free, [X[y == c].mean(axis=0) @ free for c in (0, 1)], atol=1e-9)


def test_omega_holds_the_scaled_eigenvectors():
    model = GMLVQ().fit(*blobs())
    assert_allclose(model.eigenvalues_, np.linalg.eigvalsh(model.lambda_)[::-1], atol=1e-12)
    assert_allclose(model.omega_ @ model.omega_.T, np.diag(model.eigenvalues_), atol=1e-12)
    assert_allclose(model.feature_importances_, np.diag(model.lambda_))
    assert np.trace(model.lambda_) == pytest.approx(1)


def test_the_first_axis_does_not_flip_between_samples():
    for seed in range(8):
        table, labels = blobs(n_classes=2, seed=seed)
        axis = GMLVQ().fit_transform(table, labels)[:, 0]
        assert axis[labels == 1].mean() > axis[labels == 0].mean()

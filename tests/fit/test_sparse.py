"""The noise margin under penalty="sparse": its cost, the features that it keeps, and its prototypes."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import orth
from sklearn.datasets import load_breast_cancer, load_wine

import reference
from gmlvq import GMLVQ, GRLVQ, load, save, theory, validate
from gmlvq._core.metric import Diagonal, Metric
from gmlvq._estimators.sparse import drawn_back
from gmlvq._estimators.state import get_state
from gmlvq.penalties import Sparse
from gmlvq.solvers import SGD, Objective
from reference import blobs

both_models = pytest.mark.parametrize("model", [GMLVQ, GRLVQ])


def kept(model):
    return np.flatnonzero(model.feature_importances_).tolist()


@pytest.mark.parametrize("kind", ["diagonal", "square", "limited", "per class"])
@pytest.mark.parametrize("smoothing", [0, 0.01])
def test_the_objective_is_the_definition(kind, smoothing):
    X, y, W, labels, omega = reference.problem(kind)
    weight = 1 + np.arange(len(y)) % 4
    penalty = Sparse(ridge=2, smoothing=smoothing)
    objective = Objective.from_arrays(X, y, W, labels, omega, 3, sample_weight=weight, penalty=penalty, beta=0.1)
    n_rows = weight.sum() ** 2 / (weight**2).sum()
    tau = 0.1 * (0.8 if kind == "diagonal" else 16) * np.sqrt(np.log(8) / n_rows) / 2

    def defined(theta):
        W, omega = objective.unpack(theta)
        relevances = (np.atleast_2d(omega) ** 2).sum(axis=-2)
        if kind == "per class":
            relevances = np.mean(relevances / relevances.sum(axis=1, keepdims=True), axis=0)
        floor = np.sqrt(smoothing * relevances.sum())
        noise = tau * (2 * relevances.sum() + (np.sqrt(relevances + floor**2) - floor).sum() ** 2)
        return reference.cost(X, y, W, labels, omega, 3, weight, noise)

    value, gradient = objective(objective.start)
    assert value == pytest.approx(defined(objective.start), abs=1e-12)
    assert_allclose(gradient, reference.finite_differences(defined, objective.start), atol=1e-8)
    assert objective(objective.pack(W, 7 * omega))[0] == pytest.approx(value, abs=1e-12)


@both_models
@pytest.mark.parametrize(("n_rows", "n_columns", "n_classes"), [(200, 30, 2), (90, 1500, 3), (400, 60, 8)])
def test_the_relevance_lies_on_the_planted_columns(model, n_rows, n_columns, n_classes):
    X, y = blobs(n_rows, n_columns, n_classes)
    fitted = model(penalty="sparse").fit(X, y)
    assert fitted.feature_importances_[:n_classes].sum() > 0.9
    assert len(kept(fitted)) < 0.75 * n_columns
    assert fitted.score(*blobs(600, n_columns, n_classes, seed=1)) > 0.88

    means = [X[y == c].mean(axis=0) for c in range(n_classes)]
    assert np.abs((fitted.prototypes_ - means) / fitted.scale_).max() < 2
    assert model is GRLVQ or fitted.omega_.shape == (n_classes - 1, n_columns)


def test_a_column_that_only_cancels_noise_comes_in():
    """Its class means are equal, so it has hardly any weight at the start."""
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = rng.normal(size=(600, 300))
    for c in (0, 1):
        X[y == c, 1] -= X[y == c, 1].mean()
    X[:, 0] = 2 * y + 0.5 * X[:, 0] + 1.5 * X[:, 1]
    fitted = GMLVQ(penalty="sparse").fit(X, y)
    assert set(np.argsort(-fitted.feature_importances_)[:2]) == {0, 1}
    assert fitted.score(X, y) > 0.92  # the first feature alone allows 0.74


def test_two_prototypes_a_class_find_an_interaction():
    rng = np.random.default_rng(0)
    X, corners = rng.normal(size=(300, 12)), rng.choice([-2, 2], size=(300, 2))
    X[:, [3, 8]] += corners
    fitted = GMLVQ(penalty="sparse", prototypes_per_class=2, random_state=0).fit(X, corners.prod(axis=1))
    assert fitted.feature_importances_[[3, 8]].sum() > 0.98


def test_a_greater_beta_keeps_fewer_columns():
    X, y = blobs(200, 40, 2, gap=1.5)
    sizes = [len(kept(GMLVQ(penalty="sparse", beta=beta).fit(X, y))) for beta in (0.1, 1, 10, 100, 10_000)]
    assert sizes[0] > sizes[1] > sizes[2] >= max(sizes[3:])


def test_prototypes_stay_near_in_each_columns_own_deviations():
    X, y = load_wine(return_X_y=True)
    fitted = GMLVQ(penalty="sparse", standardize=False).fit(X, y)
    assert np.abs((fitted.prototypes_ - [X[y == c].mean(axis=0) for c in range(3)]) / X.std(axis=0)).max() < 2


@both_models
def test_unused_columns_need_not_be_measured(model):
    X, y = blobs(200, 30, 2)
    fitted = model(penalty="sparse").fit(X, y)
    is_unused = fitted.feature_importances_ == 0
    assert is_unused.sum() > 10 and not fitted.scorecard().iloc[1:][is_unused].to_numpy().any()
    X[::3, 0] = np.nan
    with warnings.catch_warnings(action="error"):
        for value in (np.nan, 1e6):
            assert_allclose(fitted.predict_proba(np.where(is_unused, value, X)), fitted.predict_proba(X), atol=1e-12)


def test_a_gap_is_filled_as_a_dense_model_fills_it_without_the_unused_columns():
    X, y = load_wine(return_X_y=True)
    sparse, dense = GMLVQ(penalty="sparse", beta=4).fit(X, y), GMLVQ().fit(X, y)
    is_used = sparse.feature_importances_ > 0
    X[:, sparse.feature_importances_.argmax()] = np.nan
    expected = get_state(dense).standardizer.transform(np.where(is_used, X, np.nan))
    assert not is_used.all()
    assert_allclose(sparse.transform(X), expected @ sparse.omega_.T, atol=1e-9)


@pytest.mark.parametrize("shape", [(4,), (1, 4), (2, 4)])
@pytest.mark.parametrize("n_prototypes", [2, 3, 6])
def test_drawing_back_moves_no_border_and_brings_no_prototype_farther(shape, n_prototypes):
    rng, labels = np.random.default_rng(0), np.arange(n_prototypes)
    means = rng.normal(size=(n_prototypes, 4))
    omega, far = rng.normal(size=shape), 4 * means
    metric = (Diagonal if omega.ndim == 1 else Metric)(labels)
    seen = np.ones(4) if omega.ndim == 1 else orth(omega.T).T
    W = drawn_back(metric, far, means, omega, seen)

    probes = 5 * rng.normal(size=(2000, 4))
    before, after = (reference.distances(probes, each, labels, omega).argmin(axis=1) for each in (far, W))
    assert_array_equal(before, after)
    is_free = n_prototypes <= np.linalg.matrix_rank(omega if omega.ndim == 2 else np.diag(omega)) + 1
    assert (np.linalg.norm(W - means) < 0.999 * np.linalg.norm(far - means)) == is_free


@both_models
def test_units_and_constant_columns_change_nothing(model):
    X, y = blobs(150, 12)
    plain = model(penalty="sparse").fit(X, y)
    changed = model(penalty="sparse").fit(np.c_[X * np.logspace(-5, 5, 12) + 3, np.ones(150)], y)
    assert_allclose(changed.feature_importances_, [*plain.feature_importances_, 0], atol=1e-3)

    shared = [model(penalty="sparse", standardize=False).fit(X * unit, y) for unit in (1e-4, 1e4)]
    assert_allclose(shared[0].feature_importances_, shared[1].feature_importances_, atol=1e-3)
    assert kept(shared[0]) != list(range(12))


@both_models
def test_a_warm_start_and_annealing_end_in_the_same_place(model):
    """A diagonal has a local minimum for each set of columns, and so agrees only roughly."""
    X, y = blobs(200, 30, 2)
    cold = model(penalty="sparse", tol=1e-8).fit(X, y)
    warm = model(penalty="sparse", beta=30, tol=1e-8, warm_start=True).fit(X, y).set_params(beta=None).fit(X, y)
    annealed = model(penalty="sparse", gamma=(7, 10), tol=1e-8).fit(X, y)
    for other in (warm, annealed):
        assert_allclose(other.feature_importances_, cold.feature_importances_, atol=0.15 if model is GRLVQ else 0.02)


def test_max_iter_counts_all_rounds():
    X, y = blobs(200, 80, 4, gap=1)
    with pytest.warns(match="max_iter=20 was reached"):
        fitted = GMLVQ(penalty="sparse", max_iter=20).fit(X, y)
    assert fitted.n_iter_ == 20 and not fitted.converged_


@both_models
def test_it_is_saved_and_pickled(model, tmp_path):
    X, y = blobs(120, 20)
    fitted = model(penalty=Sparse(ridge=1), beta=2).fit(X, y)
    save(fitted, tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        assert (copy.penalty_, copy.beta_, kept(copy)) == (Sparse(ridge=1), 2, kept(fitted))
        assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))


@pytest.mark.parametrize("penalty", ["auto", "sparse"])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_missing_values_among_collinear_features_leave_the_noise_as_it_is(penalty, seed):
    X, y = load_breast_cancer(return_X_y=True)
    incomplete = np.where(np.random.default_rng(seed).random(X.shape) < 0.05, np.nan, X)
    model = GMLVQ(penalty=penalty, calibration="training")
    assert model.fit(incomplete, y).beta_ == pytest.approx(model.fit(X, y).beta_, rel=0.3)


def test_the_report_describes_it(tmp_path):
    X, y = blobs(100, 20, 2)
    result = validate(GMLVQ(penalty="sparse"), pd.DataFrame(X).add_prefix("c"), y, cv=3, progress=False)
    assert f"used {len(kept(result.estimator))} of its 20 features" in result.methods
    result.to_html(tmp_path / "report.html")
    assert "of the 20 features had a relevance above zero" in (tmp_path / "report.html").read_text(encoding="utf-8")


X, y = blobs()


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: GMLVQ(penalty="sparse", solver="sgd").fit(X, y), "batch solver.*SGD"),
        (lambda: GMLVQ(penalty="sparse", solver="waypoint").fit(X, y), "batch solver.*Waypoint"),
        (lambda: GMLVQ(penalty="sparse").partial_fit(X, y), "partial_fit cannot use it"),
        (lambda: GMLVQ(penalty="sparse", beta=-1).fit(X, y), "must not be negative"),
        (lambda: theory.stationarity(GMLVQ(penalty="sparse").fit(X, y), X, y), "penalty=None for the thesis"),
        (lambda: Sparse(ridge=-1), "ridge"),
    ],
)
def test_what_is_not_built_is_refused_by_name(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()


def test_a_stochastic_solver_refuses_the_objective():
    objective = Objective.from_arrays(X, y, X[:3], y[:3], np.ones((2, 4)), penalty=Sparse())
    with pytest.raises(ValueError, match="cannot follow the noise margin"):
        SGD().minimize(objective, objective.start)

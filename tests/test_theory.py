"""Derivatives, projections and the stationarity report."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm
from sklearn.linear_model import LogisticRegression

from gmlvq import GLVQ, GMLVQ, GRLVQ, LGMLVQ, cost_and_gradient, theory
from gmlvq.solvers import LBFGS, Objective
from reference import MODELS, blobs, cost, distances, finite_differences, problem

EXACT = dict(gamma=None, penalty=None, tol=0, solver=LBFGS(step_tol=1e-12), max_iter=3000, random_state=0)


@pytest.mark.parametrize(("kind", "n_rows"), [("square", 30), ("limited", 300)])
@pytest.mark.parametrize("gamma", [None, 4.0])
def test_hessian_and_its_product_agree_with_finite_differences(kind, n_rows, gamma):
    point = problem(kind, n_rows=n_rows)
    objective = Objective.from_arrays(*point, gamma)
    expected = finite_differences(lambda theta: objective(theta)[1], objective.start)
    assert_allclose(theory.hessian(*point, gamma), expected, rtol=0, atol=1e-7)
    vector = np.random.default_rng(0).normal(size=len(expected))
    assert_allclose(theory.hessian_vector_product(*point, vector, gamma), expected @ vector, rtol=0, atol=1e-7)


def test_a_huge_hessian_is_refused_but_its_product_works():
    X, y = blobs(6, 1500)
    point = X, y, X[:3] + 1, y[:3], np.eye(1500)
    with pytest.raises(MemoryError, match="hessian_vector_product"):
        theory.hessian(*point)
    # The gradient in Ω has degree −1 in Ω, and that in the prototypes degree 0.
    product = theory.hessian_vector_product(*point, np.r_[np.zeros(4500), np.eye(1500).ravel()])
    assert_allclose(product, np.r_[np.zeros(4500), -cost_and_gradient(*point)[2].ravel()], atol=1e-12)


@pytest.mark.parametrize("gamma", [None, 4.0])
def test_weights_and_pseudo_covariances_give_the_gradient(gamma):
    X, _, W, _, omega = point = problem()
    _, in_W, in_omega = cost_and_gradient(*point, gamma)
    chi, (Gamma, plus, minus) = theory.weights(*point, gamma), theory.pseudo_covariances(*point, gamma)
    assert ((chi < 0).sum(axis=1) == 1).all() and ((chi > 0).sum(axis=1) == 1).all()
    assert_allclose(omega @ Gamma, in_omega, atol=1e-12)
    assert_allclose(Gamma, plus - minus)
    assert np.linalg.eigvalsh([plus, minus]).min() > 0
    pull = chi.mean(axis=0)[:, None] * (theory.combination_prototypes(*point, gamma) - W)
    assert_allclose(np.nan_to_num(pull) @ omega.T @ omega, in_W, atol=1e-12)


def test_single_projections():
    X, y, W, labels, omega = problem("limited")
    assert_allclose(theory.normalize(omega), omega / np.sqrt(np.trace(omega.T @ omega)))
    square = problem()[4]
    assert_allclose(theory.symmetric_root(square), sqrtm(square.T @ square), atol=1e-10)
    seen = np.linalg.pinv(omega) @ omega
    assert_allclose(theory.project_prototypes(W, omega), W @ seen)
    assert_allclose(theory.project_prototypes(W, omega, X[0]), X[0] + (W - X[0]) @ seen)
    X[:, 3] = 5
    assert_allclose(theory.project_omega(X, omega), omega * [1, 1, 1, 0], atol=1e-12)
    assert_allclose(theory.project_omega(X, omega, centred=False), omega)


@pytest.mark.parametrize("centred", [True, False])
def test_equivalent_models_have_one_unique_form(centred):
    X, y, W, labels, omega = problem("limited")
    copy, idle = np.c_[np.eye(4), np.eye(4)[0]], np.array([1, 0, 0, 0, -1])
    X, W, omega = X @ copy, W @ copy, omega @ copy
    first = theory.unique_form(X, W, omega, centred=centred)
    assert cost(X, y, first[0], labels, first[1]) == pytest.approx(cost(X, y, W, labels, omega))
    unseen = np.linalg.svd(omega @ copy.T)[2][-1] @ copy
    other = 3 * np.array([[0.6, 0.8], [-0.8, 0.6]]) @ omega + np.outer([1, 2], idle)
    for same in (
        theory.unique_form(X, W + unseen, other, centred=centred),
        theory.unique_form(X, *first, centred=centred),
    ):
        assert_allclose(np.vstack(same), np.vstack(first), atol=1e-9)


def test_the_centred_form_commutes_with_a_shift():
    X, _, W, _, omega = problem("limited")
    assert_allclose(theory.unique_form(X + 50, W + 50, omega)[0], theory.unique_form(X, W, omega)[0] + 50)


@pytest.mark.parametrize(
    "options",
    [{}, {"gamma": 2, "penalty": "nuclear", "beta": -0.02}, {"class_weight": "balanced"}, {"class_weight": {0: 3}}],
)
def test_a_smooth_minimum(options):
    X, y = blobs(81, n_classes=2)
    weight = 1 + np.arange(81) % 3
    report = theory.stationarity(GMLVQ(**EXACT | options).fit(X, y, weight), X, y, weight)
    assert report.kind == "smooth" and report.further_row is None and not len(report.tied_examples)


def test_an_unfinished_fit_is_not_stationary():
    X, y = blobs()
    report = theory.stationarity(GMLVQ(**EXACT | {"max_iter": 1}).fit(X, y), X, y)
    assert report.kind == "not stationary" and "max_iter" in str(report)


def test_a_minimum_on_a_kink():
    X, y = blobs(150, gap=4)
    model = GMLVQ(**EXACT).fit(X, y)
    report = theory.stationarity(model, X, y)
    assert report.kind == "kink" and report.shared_residual < 1e-3 < report.prototype_residual + report.omega_residual
    d = distances(X / model.scale_, model.prototypes_ / model.scale_, model.prototype_labels_, model.omega_)
    wrong = d[y[:, None] != np.arange(3)].reshape(-1, 2)[report.tied_examples]
    assert_allclose(wrong[:, 0], wrong[:, 1], rtol=1e-3)


def test_the_further_row_lowers_the_cost():
    X, y = blobs(120, n_classes=4, gap=6)
    model = GMLVQ(**EXACT, n_components=1).fit(X, y)
    row = theory.stationarity(model, X, y).further_row
    Z, W, labels = X / model.scale_, model.prototypes_ / model.scale_, model.prototype_labels_
    moved = W + np.outer((theory.combination_prototypes(Z, y, W, labels, model.omega_) - W) @ row, row)
    assert cost(Z, y, moved, labels, np.vstack([model.omega_, 1e-3 * row])) < cost(Z, y, W, labels, model.omega_)


def exact(kind, **options):
    return kind(**{name: value for name, value in (EXACT | options).items() if name in kind().get_params()})


def uneven(n_rows=80, seed=0):
    """Two classes of different shapes, on which local matrices differ."""
    X, y = blobs(n_rows, n_classes=2, seed=seed, gap=1.5)
    return X * np.array([[2, 0.5, 1, 1], [0.5, 2, 1, 3]])[y], y


@pytest.mark.parametrize("ownership", ["per prototype", "per class"])
def test_weights_of_local_matrices_give_the_gradient(ownership):
    X, y, W, labels, omega = point = problem(ownership)
    own = omega[range(5) if ownership == "per prototype" else labels]
    metrics = own.mT @ own / (own**2).sum(axis=(1, 2), keepdims=True)
    pull = theory.weights(*point, 4.0).mean(axis=0)[:, None] * (theory.combination_prototypes(*point, 4.0) - W)
    expected = finite_differences(lambda W: cost(X, y, W, labels, omega, 4.0), W)
    assert_allclose(np.einsum("jmn,jn->jm", metrics, np.nan_to_num(pull)), expected, atol=1e-8)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(
    "options", [{}, {"gamma": 2, "penalty": "nuclear"}, {"penalty": "logdet"}, {"standardize": False}]
)
def test_every_model_is_stationary_once_it_has_converged_and_not_before(kind, options):
    X, y = uneven()
    X, weight = np.c_[X, np.ones(80)], 1 + np.arange(80) % 3
    done, begun = (exact(kind, **options, max_iter=n).fit(X, y, weight) for n in (3000, 1))
    report = theory.stationarity(done, X, y, weight)
    assert report.kind == "smooth" and report.further_row is None
    assert theory.stationarity(begun, X, y, weight).kind == "not stationary"
    assert theory.stationarity(done, X, y).kind == "not stationary"  # for other weights


def test_a_diagonal_is_judged_under_a_penalty_on_its_entries():
    X, y = uneven()
    assert theory.stationarity(exact(GRLVQ, penalty="scad", beta=0.05).fit(X, y), X, y).kind == "smooth"


@pytest.mark.parametrize("options", [{}, {"prototypes_per_class": 2, "matrix_per": "class"}])
def test_a_local_multiplier_is_the_slope_in_the_size_of_its_matrix(options):
    X, y = uneven()
    model = exact(LGMLVQ, standardize=False, **options).fit(X, y)
    report, labels = theory.stationarity(model, X, y), model.prototype_labels_
    d, right = distances(X, model.prototypes_, labels, model.omega_), y[:, None] == labels

    def resized(sizes):
        plus, minus = (np.where(side, d * sizes[labels] ** 2, np.inf).min(axis=1) for side in (right, ~right))
        return np.mean((plus - minus) / (plus + minus))

    assert report.kind != "not stationary"
    assert_allclose(report.multipliers, finite_differences(resized, np.ones(2)), atol=1e-3)
    assert abs(report.multipliers[0]) > 0.01
    assert_allclose(report.gamma_eigenvalues[:, 0], report.multipliers, atol=1e-4)


@pytest.mark.parametrize("kind", [GLVQ, GRLVQ, LGMLVQ])
def test_the_other_models_also_rest_on_kinks(kind):
    reports = []
    for seed in range(5):
        X, y = blobs(150, seed=seed, gap=2)
        reports.append(theory.stationarity(exact(kind, solver="bfgs").fit(X, y), X, y))
    kinks = [report for report in reports if report.kind == "kink"]
    assert len(kinks) >= 3
    assert all(r.shared_residual < 0.1 * max(r.prototype_residual, r.omega_residual) for r in kinks)


def test_the_further_row_of_a_local_matrix_lowers_the_cost():
    X, y = blobs(120, n_classes=4, gap=6)
    model = exact(LGMLVQ, n_components=1, standardize=False).fit(X, y)
    report, W = theory.stationarity(model, X, y), model.prototypes_.copy()
    k, row = report.further_matrix, report.further_row
    before = cost(X, y, W, range(4), model.omega_)
    W[k] += (theory.combination_prototypes(X, y, W, range(4), model.omega_)[k] - W[k]) @ row * row
    widened = np.concatenate([model.omega_, 1e-3 * np.eye(4)[k][:, None, None] * row], axis=1)
    assert cost(X, y, W, range(4), widened) < before and f"matrix {k}" in str(report)


def test_a_feature_that_is_switched_off_but_would_help_is_named():
    X, y = blobs(80, n_classes=2)
    model = exact(GRLVQ, standardize=False).fit(X * [1, 0, 1, 1], y)  # it has never seen the second feature vary
    report = theory.stationarity(model, X, y)
    assert np.abs(report.further_row).tolist() == [0, 1, 0, 0] and "A further feature" in str(report)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "got LogisticRegression"),
        (GMLVQ(penalty="scad", beta=0.02), "rotation"),
        (LGMLVQ(penalty="scad", beta=0.02), "rotation"),
    ],
)
def test_the_report_refuses_what_it_cannot_judge(model, message):
    X, y = blobs()
    with pytest.raises(ValueError, match=message):
        theory.stationarity(model.fit(X, y), X, y)


def test_a_report_that_the_first_release_pickled_gets_its_multiplier():
    fields = {"kind": "smooth", "tied_examples": np.empty(0), "gamma_eigenvalues": np.zeros(2), "further_row": None}
    residuals = dict.fromkeys(["prototype_residual", "omega_residual", "shared_residual"], 0.0)
    report = object.__new__(theory.Stationarity)
    report.__setstate__(fields | residuals)
    assert "multipliers=array([0.])" in repr(report)

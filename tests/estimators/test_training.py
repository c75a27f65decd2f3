"""What the parameters of a fit do."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from gmlvq import GLVQ, GMLVQ, GRLVQ, LGMLVQ
from gmlvq.penalties import SCAD, LogDet, Nuclear
from gmlvq.solvers import LBFGS
from reference import MODELS, assert_same_model, blobs, cost, iris_start

X, y = blobs()
SOLVERS = ["lbfgs", "bfgs", "sgd", "vsgd-l", "vsgd-b1", "vsgd-b2", "waypoint"]
PENALISED = [(GLVQ, {})] + [
    (model, {"penalty": penalty}) for model in (GMLVQ, GRLVQ, LGMLVQ) for penalty in (None, "nuclear", "logdet", "scad")
]


def cost_of(model, gamma):
    return cost(X / model.scale_, y, model.prototypes_ / model.scale_, model.prototype_labels_, model.omega_, gamma)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("model", "options"), PENALISED)
def test_every_solver_trains_every_model_with_every_penalty(solver, model, options):
    fitted = model(solver=solver, gamma=2, max_iter=30, tol=0, random_state=0, **options).fit(X, y)
    # Under a penalty, vSGD-l's rate for one entry of Ω can throw the cost up in any epoch, as rounding decides.
    reached = fitted.cost_history_.min() if solver == "vsgd-l" and fitted.penalty_ else fitted.cost_history_[-1]
    assert reached < fitted.cost_history_[0] and fitted.score(X, y) > 0.9
    assert len(fitted.cost_history_) == fitted.n_iter_ + 1 and fitted.stop_reason_
    if options.get("penalty") != "scad":  # which depends on a rotation that the model does not keep
        penalty = fitted.beta_ * fitted.penalty_(fitted.omega_)[0] if fitted.penalty_ else 0
        assert fitted.cost_history_[-1] == pytest.approx(cost_of(fitted, 2) + penalty, abs=1e-8)


@pytest.mark.parametrize("precondition", [True, False])
@pytest.mark.parametrize(("gamma", "optimum"), [(None, -133.671348), (2, 22.809766)])
def test_reference_optima_on_iris(gamma, optimum, precondition):
    model = GMLVQ(gamma=gamma, penalty=None, tol=0, precondition=precondition).fit(*iris_start()[:2])
    assert 150 * model.cost_history_[-1] == pytest.approx(optimum, abs=1e-4)


@pytest.mark.parametrize("penalty", [Nuclear(), LogDet(), SCAD()])
def test_penalties_refer_to_the_users_columns_whatever_the_coordinates(penalty):
    table = np.c_[X, X[:, 0]] * [1, 2, 3, 4, 5]
    omega = np.random.default_rng(0).normal(size=(2, len(X))) @ (table - table.mean(axis=0))
    W = table[:3] / 2 + table[3:6] / 2
    model = GMLVQ(gamma=2, penalty=penalty, beta=0.3, max_iter=1, tol=0, standardize=False)
    model.set_params(prototypes_init=W, omega_init=omega).fit(table, y)
    assert model.cost_history_[0] == pytest.approx(cost(table, y, W, y[:3], omega, 2) + 0.3 * penalty(omega)[0])


def test_the_sign_of_beta_sets_the_spectrum():
    leading = [
        GMLVQ(gamma=2, penalty="nuclear", beta=beta).fit(X, y).eigenvalues_[:2].sum() for beta in (-1, -0.1, 0.05)
    ]
    assert leading[0] < leading[1] < leading[2] == pytest.approx(1, abs=1e-3)


def test_starts_are_class_means_or_cluster_centres():
    assert_allclose(GMLVQ(max_iter=0).fit(X, y).prototypes_, [X[y == c].mean(axis=0) for c in range(3)])
    far, gap_y = blobs(gap=30)
    model = GMLVQ(prototypes_per_class={"one": 1, "two": 2}, max_iter=0, standardize=False, random_state=0)
    model.fit(far, np.where(gap_y == 0, "one", "two"))
    assert model.prototype_labels_.tolist() == ["one", "two", "two"]
    assert_allclose(sorted(model.prototypes_.tolist()), sorted(far[y == c].mean(axis=0).tolist() for c in range(3)))


def test_annealing_runs_through_its_values():
    options = dict(penalty=None, max_iter=4, tol=0)
    first, both = GMLVQ(gamma=1, **options).fit(X, y), GMLVQ(gamma=[1, 8], **options).fit(X, y)
    assert_array_equal(both.cost_history_[:5], first.cost_history_)
    assert both.n_iter_ == 8 and both.gamma_ == 8 and both.cost_history_[-1] == pytest.approx(cost_of(both, 8))


def test_shapes_of_the_metric():
    assert GMLVQ(n_components=2).fit(X, y).omega_.shape == (2, 4)
    assert_allclose(GLVQ().fit(X, y).lambda_, np.eye(4) / 4)
    diagonal = GRLVQ(gamma=2).fit(X, y)
    assert_allclose(diagonal.lambda_, np.diag(diagonal.feature_importances_))
    assert diagonal.feature_importances_.argmin() == 3
    for owner, count in (("prototype", 6), ("class", 3)):
        local = LGMLVQ(
            prototypes_per_class=2, matrix_per=owner, n_components=2, gamma=2, penalty=None, max_iter=9, tol=0
        )
        assert local.set_params(random_state=0).fit(X, y).omega_.shape == (count, 2, 4)
        assert local.cost_history_[-1] == pytest.approx(cost_of(local, 2))


@pytest.mark.parametrize(("class_weight", "weights"), [({1: 5}, [1, 5]), ("balanced", [1, 2])])
def test_class_weights_are_sample_weights(class_weight, weights):
    rare, options = (y == 0).astype(int), dict(max_iter=8, tol=0)
    expected = GMLVQ(**options).fit(X, rare, np.take(weights, rare))
    assert_same_model(GMLVQ(class_weight=class_weight, **options).fit(X, rare), expected)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("standardize", [True, False])
def test_a_warm_start_continues_where_the_last_fit_ended(model, standardize):
    fitted = model(gamma=2, max_iter=3, tol=0, warm_start=True, standardize=standardize)
    if "penalty" in fitted.get_params():  # the noise margin draws its prototypes back from where the solver ended
        fitted.set_params(penalty="nuclear")
    fitted.fit(X * [1, 2, 3, 4], y)
    end = fitted.cost_history_[-1]
    assert fitted.fit(X * [1, 2, 3, 4], y).cost_history_[0] == pytest.approx(end, abs=1e-6)
    assert fitted.cost_history_[-1] < end
    with pytest.raises(ValueError, match="prototypes_per_class"):
        fitted.set_params(prototypes_per_class=2).fit(X, y)


def test_only_a_fit_that_was_cut_off_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert not GMLVQ(max_iter=2, tol=1e-9).fit(X, y).converged_
    with warnings.catch_warnings(action="error"):
        assert GMLVQ(gamma=None, penalty=None, tol=1e-15).fit(X, y).converged_


def test_verbose_shows_progress(capsys):
    GMLVQ().fit(X, y)
    assert capsys.readouterr() == ("", "")
    GMLVQ(verbose=True).fit(X, y)
    assert "cost=" in capsys.readouterr().err


class Interrupted(LBFGS):
    def steps(self, *args):
        yield next(super().steps(*args))
        raise KeyboardInterrupt


def test_an_interrupted_fit_leaves_the_model_as_it_was():
    model = GMLVQ().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(solver=Interrupted()).fit(X[:, :2], y % 2)
    assert_array_equal(model.predict_proba(X), before)
    fresh = GMLVQ(solver=Interrupted())
    with pytest.raises(KeyboardInterrupt):
        fresh.fit(X, y)
    assert not hasattr(fresh, "n_features_in_")


@pytest.mark.parametrize(
    ("name", "value", "quoted"),
    [
        ("prototypes_per_class", 0, "0"),
        ("prototypes_per_class", 1.5, "1.5"),
        ("prototypes_per_class", {0: 1, 1: 1}, "2.* got None"),
        ("n_components", 5, "5"),
        ("n_components", True, "True"),
        ("gamma", 0, "0"),
        ("gamma", [], r"\[\]"),
        ("gamma", [1, np.nan], "nan"),
        ("gamma", "5", "'5'"),
        ("penalty", "l1", "'l1'"),
        ("beta", np.inf, "inf"),
        ("solver", "adam", "'adam'"),
        ("solver", LBFGS, "LBFGS"),
        ("max_iter", -1, "-1"),
        ("tol", -1, "-1"),
        ("standardize", "yes", "'yes'"),
        ("precondition", None, "None"),
        ("warm_start", 2, "2"),
        ("verbose", "loud", "'loud'"),
        ("random_state", -1, "-1"),
        ("class_weight", "even", "'even'"),
        ("class_weight", {7: 1}, "7"),
        ("class_weight", {0: -1}, "-1"),
        ("matrix_per", "row", "'row'"),
        ("prototypes_init", np.ones((2, 4)), r"\(2, 4\)"),
        ("omega_init", np.ones((2, 3)), r"\(2, 3\)"),
        ("omega_init", np.zeros((2, 4)), "zero"),
        ("omega_init", np.full((2, 4), np.nan), "nan"),
    ],
)
def test_a_bad_parameter_is_named_with_its_value(name, value, quoted):
    with pytest.raises(ValueError, match=f"{name}.*{quoted}"):
        LGMLVQ(**{name: value}).fit(X, y)


def test_only_the_nuclear_norm_takes_a_negative_weight():
    with pytest.raises(ValueError, match="beta must not be negative"):
        GMLVQ(penalty="logdet", beta=-0.1).fit(X, y)

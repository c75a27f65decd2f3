"""Activation functions other than the sigmoid."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import load_iris

from gmlvq import GMLVQ, GRLVQ, LGMLVQ, load, save, theory, validate
from reference import MODELS, assert_same_model, blobs, model_distances

X, y = blobs()
DEFINITIONS = {"swish": lambda e: e * expit(3 * e), "softplus": lambda e: np.log1p(np.exp(3 * e))}


def tanh(e):
    return np.tanh(e), 1 - np.tanh(e) ** 2


def iris_optimum(activation, gamma):
    model = GMLVQ(activation=activation, gamma=gamma, penalty=None, tol=1e-13).fit(*load_iris(return_X_y=True))
    return 150 * model.cost_history_[-1], model.feature_importances_


# The figures are those of sklvq 0.1.2, with L-BFGS on the standardised data.
@pytest.mark.parametrize(
    ("activation", "gamma", "summed_cost", "relevances"),
    [
        ("swish", 1, -37.342500518, [0.02539, 0.01478, 0.66158, 0.29825]),
        ("softplus", 2, 25.941700776, [0.02596, 0.01504, 0.66745, 0.29154]),
    ],
)
def test_it_reaches_the_optimum_of_sklvq(activation, gamma, summed_cost, relevances):
    cost, found = iris_optimum(activation, gamma)
    assert cost == pytest.approx(summed_cost, abs=1e-6)
    assert_allclose(found, relevances, atol=2e-5)


def test_under_a_steeper_swish_it_ends_no_higher_than_sklvq():
    assert iris_optimum("swish", 2)[0] <= -19.691549


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("solver", ["lbfgs", "bfgs", "waypoint"])
@pytest.mark.parametrize("name", DEFINITIONS)
def test_the_cost_is_the_mean_of_the_definition_and_falls(name, solver, kind):
    model = kind(activation=name, gamma=3, solver=solver, max_iter=20, tol=0)
    model.set_params(**{"penalty": None} if hasattr(model, "penalty") else {}).fit(X, y)
    distances = model_distances(model, X)
    is_own = y[:, None] == model.prototype_labels_
    d_plus, d_minus = distances[is_own], np.where(is_own, np.inf, distances).min(axis=1)
    assert model.cost_history_[-1] == pytest.approx(DEFINITIONS[name]((d_plus - d_minus) / (d_plus + d_minus)).mean())
    assert model.cost_history_[-1] < model.cost_history_[0]


@pytest.mark.parametrize("kind", [GMLVQ, GRLVQ, LGMLVQ])
@pytest.mark.parametrize("penalty", [None, "auto"])
@pytest.mark.parametrize("name", ["sigmoid", *DEFINITIONS])
def test_a_function_with_numerical_slopes_gives_the_same_model(name, penalty, kind):
    phi = DEFINITIONS.get(name, lambda e: expit(3 * e))
    short = dict(penalty=penalty, max_iter=8, tol=0)
    own = kind(activation=lambda e: (phi(e), (phi(e + 1e-5) - phi(e - 1e-5)) / 2e-5), **short)
    assert_same_model(own.fit(X, y), kind(activation=name, gamma=3, **short).fit(X, y), 1e-5)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: GMLVQ(activation="relu").fit(X, y), "activation must be one of"),
        (lambda: GMLVQ(activation="swish", solver="sgd").fit(X, y), "'swish' needs a batch solver.*SGD"),
        (lambda: GMLVQ(activation=tanh, solver="vsgd-l").fit(X, y), "needs a batch solver.*VSGD"),
        (lambda: GMLVQ(activation="swish").partial_fit(X, y), "'swish' .* partial_fit"),
        (lambda: GMLVQ(activation="softplus", gamma=None).fit(X, y), "needs a number for gamma"),
        (lambda: GMLVQ(activation=tanh, gamma=[1, 2]).fit(X, y), "cannot be annealed"),
        (lambda: GMLVQ(activation=lambda e: (np.log(e), 1 / e)).fit(X, y), "must return finite values"),
        (lambda: GMLVQ(activation=np.tanh).fit(X, y), "must return two arrays"),
        (lambda: GMLVQ(activation=lambda e: (e[:1], e[:1])).fit(X, y), "must return two arrays"),
        (lambda: theory.stationarity(GMLVQ(activation="swish", penalty=None).fit(X, y), X, y), "activation='swish'"),
    ],
)
def test_what_is_not_built_is_refused_by_name(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_name_can_be_saved_and_a_function_only_pickled(tmp_path):
    save(GMLVQ(activation="swish").fit(X, y), tmp_path / "model")
    assert load(tmp_path / "model").activation == "swish"
    model = GMLVQ(activation=tanh).fit(X, y)
    with pytest.raises(TypeError, match="Cannot save activation=.*pickle"):
        save(model, tmp_path / "model")
    assert pickle.loads(pickle.dumps(model)).score(X, y) == model.score(X, y)


def test_the_methods_paragraph_names_it():
    methods = validate(GMLVQ(activation="swish"), X, y, cv=2, progress=False).methods
    assert "swish function" in methods and "sigmoid" not in methods

"""Watching a fit, one iteration at a time."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gmlvq import GLVQ, GMLVQ, GRLVQ, LGMLVQ, load, plots, save
from reference import assert_same_model, blobs

X, y = blobs(gap=1.5)
X = pd.DataFrame(X * [1, 100, 0.01, 5] + [0, 1000, 3, -40], columns=list("abcd"))
SETTINGS = [
    GMLVQ(),
    GMLVQ(penalty=None, prototypes_per_class=2),
    GMLVQ(penalty="sparse", ignore=[1, 100, 0, 0]),
    GRLVQ(),
    LGMLVQ(),
    GLVQ(solver="waypoint"),
]


@pytest.mark.parametrize("model", SETTINGS, ids=repr)
def test_each_model_is_that_of_a_fit_which_is_cut_off_there(model):
    seen = []
    model = clone(model).set_params(tol=0, max_iter=15, random_state=0, calibration="training")
    watched = clone(model).set_params(callback=seen.append).fit(X, y)
    assert [each.n_iter_ for each in seen] == list(range(1, watched.n_iter_ + 1))
    assert_array_equal(watched.predict_proba(X), clone(model).fit(X, y).predict_proba(X))
    for n in (1, 7, 14):
        cut_off = clone(model).set_params(max_iter=n).fit(X, y)
        assert_same_model(seen[n - 1], cut_off, 1e-9)
        assert_allclose(seen[n - 1].predict_proba(X), cut_off.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("solver", ["lbfgs", "sgd", "vsgd-l"])
def test_it_runs_through_all_values_of_gamma_and_not_in_the_calibration(solver):
    seen = []
    GMLVQ(solver=solver, gamma=[1, 4], max_iter=3, tol=0, callback=seen.append, random_state=0).fit(X, y)
    assert [model.gamma_ for model in seen] == [1, 1, 1, 4, 4, 4]


@pytest.mark.parametrize("penalty", ["auto", None])
def test_it_can_end_the_fit(penalty):
    def stop(model):
        if model.n_iter_ == 4:
            raise StopIteration

    model = GMLVQ(penalty=penalty, gamma=[2, 10], callback=stop).fit(X, y)
    assert (model.n_iter_, model.gamma_, model.stop_reason_) == (4, 2, "the callback ended it")


def test_an_error_in_it_leaves_the_model_as_it_was():
    model = GMLVQ().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ZeroDivisionError):
        model.set_params(callback=lambda model: 1 / 0).fit(X[::2], y[::2])
    assert_array_equal(model.predict_proba(X), before)


def test_online_learning_calls_it_after_each_batch():
    seen = []
    model = GMLVQ(callback=seen.append, random_state=0).partial_fit(X, y).partial_fit(X, y)
    assert [each.n_iter_ for each in seen] == [1, 2]
    assert_same_model(seen[1], model, 0)


def test_it_can_save_checkpoints(tmp_path):
    model = GMLVQ(callback=lambda model: save(model, tmp_path / "latest"), calibration="training").fit(X, y)
    assert_same_model(load(tmp_path / "latest"), model, 1e-12)


def test_the_learning_curve_ends_where_a_callback_ends_the_fit():
    def stop(model):
        if model.n_iter_ == 3:
            raise StopIteration

    ax = plots.learning_curve(GMLVQ(callback=stop), training=(X, y))
    assert ax.lines[0].get_xdata().tolist() == [1, 2, 3]
    plt.close(ax.figure)


def test_what_is_refused(tmp_path):
    with pytest.raises(ValueError, match="callback must be"):
        GMLVQ(callback=[]).fit(X, y)
    with pytest.raises(TypeError, match="Cannot save callback=.*None"):
        save(GMLVQ(callback=id).fit(X, y), tmp_path / "model")
    with pytest.raises(ValueError, match="training="):
        plots.learning_curve(GMLVQ(), validation=(X, y))
    with pytest.raises(ValueError, match="must each be a pair"):
        plots.learning_curve(GMLVQ(), training=(X, y), validation=X)


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: make_pipeline(StandardScaler(), model)])
def test_the_learning_curve_draws_the_error_rates(wrap):
    training, validation = (X[:45], y[:45]), (X[45:], y[45:])
    ax = plots.learning_curve(wrap(GMLVQ(max_iter=9, tol=0)), training=training, validation=validation)
    for n in (1, 9):
        model = GMLVQ(max_iter=n, tol=0).fit(*training)
        for line, (samples, labels) in zip(ax.lines, (training, validation), strict=True):
            assert_allclose(line.get_xydata()[n - 1], [n, np.mean(model.predict(samples) != labels)], atol=1e-12)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["training", "validation"]
    plt.close(ax.figure)

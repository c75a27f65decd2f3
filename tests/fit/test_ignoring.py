"""Directions to ignore, given or learned from a nuisance."""

import pickle
import warnings

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space, subspace_angles
from sklearn.linear_model import LinearRegression

from gmlvq import GLVQ, GMLVQ, GMLVQCV, GRLVQ, LGMLVQ, load, save, theory
from reference import blobs, hospitals

MODELS = {
    "default": GMLVQ,
    "sparse": lambda **more: GMLVQ(penalty="sparse", **more),
    "sparse, plain": lambda **more: GMLVQ(penalty="sparse", precondition=False, standardize=False, **more),
    "sparse, several": lambda **more: GMLVQ(penalty="sparse", prototypes_per_class=2, random_state=0, **more),
    "untrained": lambda **more: GMLVQ(penalty="sparse", max_iter=0, **more),
    "low rank": lambda **more: GMLVQ(n_components=2, standardize=False, **more),
    "sgd": lambda **more: GMLVQ(solver="sgd", max_iter=5, random_state=0, **more),
    "local": LGMLVQ,
    "search": lambda **more: GMLVQCV(cv=2, random_state=0, **more),
}


def assert_blind(model, X, directions):
    amounts = 300 * np.random.default_rng(1).normal(size=(len(X), len(directions)))
    shifted = X + amounts @ directions
    with warnings.catch_warnings(action="error"):  # a row that is only shifted is not far out
        assert_array_equal(model.predict(shifted), model.predict(X))
        for output in (model.predict_proba, model.decision_function, model.transform, model.certainty):
            assert_allclose(output(shifted), output(X), atol=1e-7)
        shares = [model.explain(np.asarray(rows)[0]).features["share"].sort_index() for rows in (X, shifted)]
    assert_allclose(*shares, atol=1e-7)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("shape", [(120, 8), (30, 70)])
def test_a_shift_along_an_ignored_direction_changes_nothing(name, shape):
    X, y = blobs(*shape)
    units = np.geomspace(0.5, 2, shape[1])
    directions = np.random.default_rng(0).normal(size=(2, shape[1])) * units
    model = MODELS[name](ignore=directions).fit(X * units, y)
    assert_blind(model, X * units, directions)
    assert_array_equal(model.ignored_, directions)
    assert model.score(X * units, y) > 0.7


def test_ignoring_is_fitting_the_projected_rows():
    X, y = blobs(200, 6)
    direction = np.arange(6.0)
    room = null_space([direction])
    settings = {"penalty": "nuclear", "standardize": False, "tol": 1e-10}
    ours = GMLVQ(ignore=direction, **settings).fit(X, y)
    projected = GMLVQ(**settings).fit(X @ room, y)
    assert ours.cost_history_[-1] == pytest.approx(projected.cost_history_[-1], abs=1e-6)
    assert_allclose(ours.lambda_, room @ projected.lambda_ @ room.T, atol=2e-3)


@pytest.mark.parametrize("name", ["default", "sparse", "local"])
def test_odd_directions(name):
    X, y = blobs(120, 7)
    X[:, 6] = 5
    first, *_, constant = np.eye(7)
    directions = np.array([first, 1e-200 * first, 0 * first, constant, 1e200 * (first + np.eye(7)[4])])
    model = MODELS[name](ignore=directions).fit(X, y)
    assert_allclose(model.feature_importances_[[0, 4, 6]], 0, atol=1e-25)
    assert model.score(X, y) > 0.8


def test_a_sparse_model_keeps_a_column_that_only_cancels_the_shift():
    """The helper is not among the first columns tried, and its weight is far below the usual cut."""
    X, y = blobs(200, 150, n_classes=2)
    X[:, 1] = np.random.default_rng(5).normal(size=200)
    direction = np.zeros(150)
    direction[[0, 149]] = 1, 2000
    model = GMLVQ(penalty="sparse", ignore=direction).fit(X, y)
    assert model.feature_importances_[0] > 0.9 and 0 < model.feature_importances_[149] < 1e-6
    assert_blind(model, X, direction[None])


def test_a_sparse_model_reads_no_other_columns_for_a_dense_direction():
    X, y, site = hospitals(400, 0.5)
    model = GMLVQ(penalty="sparse", beta=3).fit(X, y, nuisance=site)
    is_used = model.feature_importances_ > 0
    assert is_used.sum() < 15
    assert_allclose(model.predict_proba(np.where(is_used, X, np.nan)), model.predict_proba(X))


@pytest.mark.parametrize("name", ["default", "sparse"])
def test_classes_that_differ_in_nothing_else(name):
    X = np.tile(np.random.default_rng(0).normal(size=(20, 3)), (2, 1))
    y = np.repeat([0, 1], 20)
    X[:, 0] += 5 * y
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        assert MODELS[name](ignore=[1, 0, 0]).fit(X, y).score(X, y) == 0.5


def test_a_wild_value_is_still_reported():
    X, y = blobs(120, 8)
    model = GMLVQ(ignore=np.ones(8)).fit(X, y)
    with pytest.warns(UserWarning, match="far outside.*'x0'"):
        model.predict(X[:1] + 1000 * np.eye(8)[0])


def test_streams_dask_and_warm_starts():
    X, y, site = hospitals(400, 0.8)
    direction = np.arange(20.0)[None]
    stream = GMLVQ(ignore=direction, random_state=0).partial_fit(X[:200], y[:200]).partial_fit(X[200:], y[200:])
    chunked = GMLVQ(ignore=direction).fit(da.from_array(X, (100, 20)), da.from_array(y, 100))
    warm = GMLVQ(warm_start=True).fit(X, y).set_params(ignore=direction).fit(X, y)
    for model in (stream, chunked, warm):
        assert_blind(model, X, direction)
        assert_array_equal(model.ignored_, direction)

    learned = GMLVQ(random_state=0).fit(X, y, nuisance=site)
    directions = learned.ignored_
    assert_blind(learned.partial_fit(X, y), X, directions)
    with pytest.raises(ValueError, match="in memory.*ignored_"):
        GMLVQ().fit(da.from_array(X), da.from_array(y), nuisance=site)


@pytest.mark.parametrize("name", ["default", "sparse", "local", "search"])
@pytest.mark.parametrize("seed", range(3))
def test_a_confounded_shift_that_reverses_costs_about_two_points_at_most(name, seed):
    X, y, site = hospitals(600, 0.85, seed)
    X_new, y_new, _ = hospitals(6000, 0.15, 100 + seed)
    clean = MODELS[name]().fit(*hospitals(600, 0.85, seed, shift=0)[:2])
    of_clean = clean.score(*hospitals(6000, 0.15, 100 + seed, shift=0)[:2])
    assert MODELS[name]().fit(X, y, nuisance=site).score(X_new, y_new) > of_clean - 0.025
    assert MODELS[name]().fit(X, y).score(X_new, y_new) < of_clean - 0.05


def test_the_directions_are_the_slopes_of_a_regression_on_nuisance_and_class():
    rng = np.random.default_rng(0)
    X, y = blobs(300, 40)
    people = pd.DataFrame({"site": rng.choice(list("abc"), 300), "age": rng.normal(50 + 5 * y, 10)})
    design = pd.get_dummies(people, drop_first=True)[["site_b", "site_c", "age"]].to_numpy(float)
    X = X + design @ rng.normal(size=(3, 40))
    weight = np.arange(300) % 4.0
    slopes = LinearRegression().fit(np.hstack([design, np.eye(3)[y]]), X, weight).coef_.T[:3]
    assert_allclose(GMLVQ(max_iter=0).fit(X, y, weight, people).ignored_, slopes, atol=1e-9)


def learned(X, y, nuisance):
    return GMLVQ(max_iter=0).fit(X, y, nuisance=nuisance).ignored_


def test_every_way_to_write_the_sites_gives_the_same_directions():
    X, y = blobs(150, 40)
    site = np.random.default_rng(0).integers(3, size=150)
    names = np.array(["a", "b", "c"])[site]
    expected = learned(X, y, names)
    assert expected.shape == (2, 40)
    forms = [site, 100.0 + 7 * site, names.tolist(), names[:, None], pd.Categorical(names), pl.Series(names)]
    forms += [pd.Series(site, range(150, 0, -1), "Int64"), pl.DataFrame({"site": names}), np.eye(3)[site]]
    forms += [pd.Categorical(names, ["0", "a", "b", "c"]), np.column_stack([site, np.ones(150)])]
    for form in forms:
        found = learned(X, y, form)
        assert np.linalg.matrix_rank(found) == 2 and subspace_angles(found.T, expected.T).max() < 1e-7


def test_whole_numbers_that_may_be_codes_or_quantities_must_be_declared():
    X, y = blobs(300, 400)
    rng = np.random.default_rng(0)
    without_six = np.delete(np.arange(1, 24), 5)
    for levels in (np.arange(60, 80), np.arange(101.0, 123), without_six):
        values = rng.choice(levels, 300)
        with pytest.raises(ValueError, match='codes or quantities.*"category".*"Float64"'):
            learned(X, y, values)
        assert len(learned(X, y, pd.Series(values, dtype="Float64"))) == 1
        assert len(learned(X, y, pd.Series(values, dtype="category"))) == len(levels) - 1
    assert len(learned(X, y, rng.integers(1, 26, 300))) == 24
    assert len(learned(X, y, rng.integers(1000, 9000, 300))) == 1
    assert len(learned(X, y, [["a", 0.5], ["b", 1.7], ["a", 2.5], ["b", 0.1]] * 75)) == 2


@pytest.mark.parametrize("n_samples", [70, 157, 196, 400])
def test_batches_without_an_effect_are_not_ignored_at_any_size_and_a_real_one_is(n_samples):
    X, y = blobs(n_samples, 62, 2)
    batch = np.random.default_rng(1).permutation(n_samples) % 20
    assert len(learned(X, y, batch)) == 0
    found = learned(X + np.outer(batch % 2, np.ones(62)), y, batch)
    assert len(found) == 1 and subspace_angles(found.T, np.ones((62, 1))).max() < 0.35


@pytest.mark.parametrize("shift", [0, 1.5])
def test_cases_that_are_more_ill_at_one_site_do_not_lose_the_illness(shift):
    def study(n_samples, agreement, seed):
        X, y, site = hospitals(n_samples, agreement, seed, shift)
        X[:, :4] += 0.65 * (y * site)[:, None]
        return X, y, site

    X_new, y_new, _ = study(4000, 0.5, 100)
    studies = (study(400, 0.7, seed) for seed in range(5))
    assert np.mean([GMLVQ().fit(X, y, nuisance=site).score(X_new, y_new) for X, y, site in studies]) > 0.9


def test_rows_without_a_nuisance_or_a_measurement_do_not_count_for_the_directions():
    X, y, site = hospitals(200, 0.7)
    gappy = np.where(np.arange(200) < 20, None, site)
    assert_allclose(learned(X, y, gappy), learned(X[20:], y[20:], site[20:]), atol=1e-9)
    X[:20] = np.nan
    with pytest.warns(UserWarning, match="no measurement"):
        assert_allclose(learned(X, y, site), learned(X[20:], y[20:], site[20:]), atol=1e-9)


def test_many_batches_along_one_direction_leave_the_others():
    rng = np.random.default_rng(0)
    X, y = blobs(900, 8)
    batch = rng.integers(30, size=900)
    direction = np.arange(8.0)
    found = learned(X + np.outer(rng.normal(size=30)[batch], direction), y, batch)
    assert len(found) <= 2 and subspace_angles(found.T, direction[:, None]).max() < 0.05
    assert len(learned(X, y, np.zeros(900))) == 0


def test_a_nuisance_that_is_the_class_is_refused():
    X, y = blobs(120, 8)
    age = np.random.default_rng(0).normal(size=120)
    own_site = np.where(y == 2, "c", np.where(age > 0, "a", "b"))
    all_but_one = np.append(1 - (y[0] == 0), y[1:] == 0)
    for nuisance in (y, own_site, all_but_one, y + 0.01 * age):
        with pytest.raises(ValueError, match="'site' cannot be told from the class"):
            GMLVQ().fit(X, y, nuisance=pd.DataFrame({"age": age**2, "site": nuisance}))
    with pytest.raises(ValueError, match="cannot be told from the class"):  # only their difference is
        GMLVQCV().fit(X, y, nuisance=np.column_stack([age, age + y]))


@pytest.mark.parametrize(
    ("arguments", "nuisance", "message"),
    [
        ({"ignore": np.ones(3)}, None, "each of the 4 feature"),
        ({"ignore": [1, 0, 0, np.nan]}, None, "ignore must be finite"),
        ({"ignore": "site"}, None, "ignore must be an array"),
        ({"ignore": np.eye(4)}, None, "nothing is left"),
        ({"ignore": np.eye(4), "penalty": "sparse"}, None, "nothing is left"),
        ({}, np.ones(89), "each of the 90 samples"),
        ({}, "site", "each of the 90 samples"),
        ({}, np.full(90, np.nan), "missing in every"),
        ({}, np.append(np.arange(89) / 3, np.inf), "infinite in sample 89"),
        ({}, np.arange(90).astype(str), "90 categories"),
        ({}, pd.date_range("2020", periods=90), "dates"),
    ],
)
def test_bad_input_is_named(arguments, nuisance, message):
    with pytest.raises(ValueError, match=message):
        GMLVQ(**arguments).fit(*blobs(), nuisance=nuisance)


@pytest.mark.parametrize("model", [GRLVQ, GLVQ, lambda **more: GMLVQCV(metrics="diagonal", **more)])
def test_a_diagonal_metric_is_refused(model):
    X, y = blobs()
    with pytest.raises(ValueError, match="cannot ignore a direction"):
        model(ignore=np.ones(4)).fit(X, y)
    with pytest.raises(ValueError, match="cannot ignore a direction"):
        model().fit(X, y, nuisance=np.arange(90) % 2)


@pytest.mark.parametrize("name", ["default", "search"])
def test_names_are_matched_and_a_stored_model_keeps_it_all(name, tmp_path):
    X, y, site = hospitals(200, 0.7)
    X = pd.DataFrame(X).add_prefix("m")
    direction = pd.Series(np.arange(20.0), X.columns)
    model = MODELS[name](ignore=direction[::-1]).fit(X, y, nuisance=site)
    assert_array_equal(model.ignored_[0], direction)

    save(model, tmp_path / "model")
    for stored in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert stored.ignored_.shape == (2, 20)
        assert_array_equal(stored.ignored_, model.ignored_)
        assert_array_equal(stored.predict_proba(X), model.predict_proba(X))
        assert_array_equal(stored.fit(X[["m3", "m1", "m2"]], y).ignored_, [[3, 1, 2]])
    with pytest.raises(ValueError, match="no entry for the feature 'm0'"):
        MODELS[name](ignore=direction[1:]).fit(X, y)


def test_a_dense_model_warns_if_the_rows_are_too_few_for_the_direction():
    X, y, site = hospitals(200, 0.85)
    wide = np.hstack([X, np.random.default_rng(1).normal(size=(200, 200))])
    with pytest.warns(UserWarning, match="much of it may stay"):
        GMLVQ(penalty="nuclear").fit(wide, y, nuisance=site)
    with warnings.catch_warnings(action="error"):
        GMLVQ(penalty="nuclear").fit(X, y, nuisance=site)
        GMLVQ().fit(wide, y, nuisance=site)
        GMLVQ(penalty="sparse").fit(wide, y, nuisance=site)
        GMLVQ(penalty="nuclear").fit(wide, y, nuisance=np.arange(200) // 100)


def test_the_stationarity_report_refuses_a_constrained_model():
    X, y = blobs()
    with pytest.raises(ValueError, match="ignore"):
        theory.stationarity(GMLVQ(penalty=None, ignore=np.ones(4)).fit(X, y), X, y)

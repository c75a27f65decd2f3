"""The default penalty, on data whose truth is known."""

import warnings

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import balanced_accuracy_score

from gmlvq import GMLVQ, GRLVQ, LGMLVQ, theory
from gmlvq.penalties import Sparse
from gmlvq.solvers import LBFGS
from reference import blobs

WINE, CULTIVAR = load_wine(return_X_y=True)
each_model = pytest.mark.parametrize("model", [GMLVQ, GRLVQ, LGMLVQ])


@each_model
@pytest.mark.parametrize(
    "options",
    [{}, {"prototypes_per_class": 2, "random_state": 0}, {"class_weight": {0: 3}}],
    ids=str,
)
def test_a_shuffled_copy_gets_little_relevance(model, options):
    doubled = np.hstack([WINE, np.random.default_rng(0).permutation(WINE)])
    assert model(**options).fit(doubled, CULTIVAR).feature_importances_[13:].sum() < 0.1


def test_so_it_does_with_missing_values_bfgs_a_low_rank_given_starts_and_dask():
    rng = np.random.default_rng(0)
    doubled = np.hstack([WINE, rng.permutation(WINE)])
    only_the_copy = np.eye(26)[13:]
    models = [
        GMLVQ().fit(np.where(rng.random(doubled.shape) < 0.1, np.nan, doubled), CULTIVAR),
        GMLVQ(solver="bfgs").fit(doubled, CULTIVAR),
        GMLVQ(n_components=1).fit(doubled, CULTIVAR),
        GMLVQ(prototypes_init=doubled[[0, 70, 150]], omega_init=only_the_copy).fit(doubled, CULTIVAR),
        GMLVQ().fit(da.from_array(doubled, (100, 26)), CULTIVAR),
    ]
    for model in models:
        assert model.penalty_ == Sparse()
        assert model.feature_importances_[13:].sum() < 0.1


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("slope", [0, 500])
def test_a_large_common_baseline_is_cancelled(seed, slope):
    rng, y = np.random.default_rng(seed), np.arange(2400) % 2
    X = rng.normal(size=(2400, 40))
    X[:, :3] += 2 * y[:, None]
    X += 500 * rng.normal(size=(2400, 1)) + slope * rng.normal(size=(2400, 1)) * np.linspace(-1, 1, 40)
    assert GMLVQ().fit(X[:400], y[:400]).score(X[400:], y[400:]) > (0.89 if slope else 0.92)


@pytest.mark.parametrize("seed", range(10))
def test_a_sparse_model_finds_the_feature_under_an_offset(seed):
    rng, y = np.random.default_rng(seed), np.arange(2100) % 2
    X = rng.normal(size=(2100, 10)) + 20 * rng.normal(size=(2100, 1))
    X[:, 0] += 3 * y
    model = GMLVQ(penalty="sparse").fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.87
    assert model.feature_importances_.argmax() == 0


@pytest.mark.parametrize("penalty", ["auto", "sparse"])
def test_classes_that_differ_in_the_ratios_of_their_sizes(penalty):
    rng = np.random.default_rng(0)
    shapes = 1 + 0.08 * rng.normal(size=(6, 6))
    y = rng.choice(6, 1160, p=[0.35, 0.2, 0.15, 0.1, 0.1, 0.1])
    X = rng.lognormal(3, 0.3, (1160, 1)) * shapes[y] * rng.lognormal(0, 0.01, (1160, 6))
    model = GMLVQ(penalty=penalty, class_weight="balanced").fit(X[:160], y[:160])
    assert balanced_accuracy_score(y[160:], model.predict(X[160:])) > 0.98


@pytest.mark.parametrize("penalty", ["auto", "sparse"])
@pytest.mark.parametrize("seed", range(3))
def test_each_of_several_prototypes_looks_like_its_class(penalty, seed):
    model = GMLVQ(penalty=penalty, prototypes_per_class=2, random_state=seed).fit(WINE, CULTIVAR)
    for prototype, label in zip(model.prototypes_, model.prototype_labels_, strict=True):
        class_mean = WINE[CULTIVAR == label].mean(axis=0)
        assert np.abs((prototype - class_mean) / WINE.std(axis=0)).max() < 2.5  # each stands for a part of it


def test_more_samples_keep_no_more_useless_features():
    def n_useless(n_samples, seed):
        X, y = np.random.default_rng(seed).normal(size=(n_samples, 40)), np.arange(n_samples) % 2
        X[:, :4] += y[:, None]
        return np.count_nonzero(GMLVQ(penalty="sparse", calibration="training").fit(X, y).feature_importances_[4:])

    few, more, many = (np.mean([n_useless(n, seed) for seed in range(20)]) for n in (150, 1500, 15_000))
    assert many < few < 12
    assert more < few + 2  # a mean of twenty is uncertain by about one


@pytest.mark.parametrize("penalty", ["auto", "sparse"])
def test_very_wide_data_get_their_full_noise(penalty):
    X, y = blobs(30, 20_000, 2, gap=6)
    model = GMLVQ(penalty=penalty, calibration="training").fit(X, y)
    assert model.feature_importances_[:2].sum() > 0.4
    assert np.count_nonzero(model.feature_importances_) < 200


def test_local_relevances_do_not_pile_up_on_pixels_that_hardly_vary():
    pixels, digit = (part[::2] for part in load_digits(return_X_y=True))
    is_mostly_blank = (pixels > 0).mean(axis=0) < 0.3

    def share(**options):
        model = LGMLVQ(n_components=16, max_iter=48, tol=0, calibration="training", **options)
        return model.fit(pixels, digit).feature_importances_[is_mostly_blank].sum()

    assert share() < 0.05
    assert share(standardize=False) < 0.05
    assert share(standardize=False, penalty=None) > 0.9


def test_a_nuisance_is_mostly_removed_from_wide_data():
    """The example of chapter 11, in which the hospitals swap their roles and 16% is the least error rate."""

    def study(n_samples, agreement, seed):
        rng, y = np.random.default_rng(seed), np.arange(n_samples) % 2
        hospital = np.where(rng.random(n_samples) < agreement, y, 1 - y)
        shift = np.r_[0, 0, np.resize([1, -1], 12), np.zeros(6), np.resize([0.3, -0.3], 500)]
        return (
            rng.normal(size=(n_samples, 520)) + np.outer(y, np.arange(520) < 4) + np.outer(hospital, shift),
            y,
            hospital,
        )

    X, y, hospital = study(800, 0.9, seed=0)
    with warnings.catch_warnings(action="error"):
        model = GMLVQ().fit(X, y, nuisance=hospital)
    assert model.score(*study(2000, 0.1, seed=1)[:2]) > 0.68


@each_model
@pytest.mark.parametrize("shape", [(90, 6), (20, 50)])
def test_the_outputs_have_the_shapes_of_any_other_penalty(model, shape):
    X, y = blobs(*shape)
    X[:, -1] = X[:, 0]
    auto, nuclear = (model(penalty=penalty).fit(X, y) for penalty in ("auto", "nuclear"))
    assert auto.omega_.shape == nuclear.omega_.shape
    assert auto.transform(X).shape == nuclear.transform(X).shape


@each_model
def test_where_the_noise_margin_cannot_apply_there_is_no_penalty(model):
    X, y = blobs()
    fits = [
        lambda **options: model(solver="sgd", max_iter=3, random_state=0, **options).fit(X, y),
        lambda **options: model(solver="waypoint", max_iter=10, **options).fit(X, y),
        lambda **options: model(random_state=0, **options).partial_fit(X, y),
    ]
    for fit in fits:
        assert (fit().penalty_, fit().beta_) == (None, 0)
        assert_array_equal(fit().omega_, fit(penalty=None).omega_)


@pytest.mark.parametrize("beta", [-0.05, 0, 0.01])
def test_a_beta_alone_is_that_of_the_nuclear_norm(beta):
    alone, named = GMLVQ(beta=beta), GMLVQ(penalty="nuclear", beta=beta)
    assert_array_equal(alone.fit(WINE, CULTIVAR).omega_, named.fit(WINE, CULTIVAR).omega_)


def test_the_reported_beta_gives_the_same_model():
    auto = GMLVQ().fit(WINE, CULTIVAR)
    given = GMLVQ(penalty="sparse", beta=auto.beta_).fit(WINE, CULTIVAR)
    assert_allclose(auto.lambda_, given.lambda_, atol=1e-9)


def test_the_stationarity_report_names_the_thesis_model():
    with pytest.raises(ValueError, match="penalty=None for the thesis"):
        theory.stationarity(GMLVQ().fit(WINE, CULTIVAR), WINE, CULTIVAR)


def test_a_solver_that_wraps_minimize_runs_every_round():
    results = []

    class Logging(LBFGS):
        def minimize(self, *args, **options):
            results.append(super().minimize(*args, **options))
            return results[-1]

    model = GMLVQ(solver=Logging()).fit(WINE, CULTIVAR)
    assert sum(result.n_iter for result in results) == model.n_iter_


def test_local_matrices_of_limited_rank_do_not_depend_on_rounding():
    X, y = load_digits(return_X_y=True)
    model = LGMLVQ(n_components=16, max_iter=3, tol=0, calibration="training")
    first, second = (model.fit(X[::4] * factor, y[::4]).lambda_ for factor in (1, 1 + 1e-13))
    assert np.abs(first - second).max() < 1e-8

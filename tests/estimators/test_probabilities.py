"""Calibrating on held-out rows, and the warning for rows far from all training data."""

import pickle
import warnings

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gmlvq import GLVQ, GMLVQ, GMLVQCV, GRLVQ, load, save, validate
from reference import MODELS, model_distances

RNG = np.random.default_rng(0)
NOISE, LABELS = RNG.normal(size=(1060, 50)), np.arange(1060) % 2
X, y = NOISE[:60], LABELS[:60]


def loss_on_new_noise(model):
    return log_loss(LABELS[60:], model.predict_proba(NOISE[60:]))


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_of_noise_claims_nothing_and_predicts_as_it_would_have(kind):
    honest, plain = (kind(calibration=rows).fit(X, y) for rows in ("auto", "training"))
    assert loss_on_new_noise(honest) < np.log(2) + 0.04 < loss_on_new_noise(plain)
    assert_array_equal(honest.prototypes_, plain.prototypes_)
    assert_array_equal(honest.predict_proba(NOISE).argmax(axis=1), plain.predict(NOISE))


@pytest.mark.parametrize("kind", MODELS)
def test_a_clear_signal_still_gets_confident_answers(kind):
    table = NOISE + 1.0 * LABELS[:, None]
    assert log_loss(LABELS[60:], kind().fit(table[:60], y).predict_proba(table[60:])) < (
        0.15 if kind is GRLVQ else 0.04  # a diagonal keeps few of the fifty equal features
    )


@pytest.mark.parametrize("n_columns", [20, 200])
def test_an_offset_in_each_row_does_not_make_them_timid(n_columns):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(1060, n_columns)) + 30 * rng.normal(size=(1060, 1))
    table[:, :10] += 2.5 * LABELS[:, None]
    assert log_loss(LABELS[100:], GMLVQ().fit(table[:100], LABELS[:100]).predict_proba(table[100:])) < 0.2


def test_neither_a_start_from_the_same_rows_nor_copies_of_rows_leak():
    first = GMLVQ(warm_start=True).fit(X, y)
    given = GMLVQ(prototypes_init=first.prototypes_, omega_init=first.omega_).fit(X, y)
    copied = GMLVQ().fit(np.tile(X, (3, 1)), np.tile(y, 3))
    for model in (first.fit(X, y), given, copied):
        assert loss_on_new_noise(model) < np.log(2) + 0.04


def test_an_unknown_calibration_is_refused():
    with pytest.raises(ValueError, match="calibration must be one of .*'training'.; got False"):
        GMLVQ(calibration=False).fit(X, y)


@pytest.mark.parametrize("kind", MODELS)
def test_along_one_feature_the_probability_only_rises(kind):
    labels = LABELS[:200]
    model = kind().fit(NOISE[:200, :1] + labels[:, None], labels)
    assert (np.diff(model.predict_proba(np.linspace(-3, 4, 200)[:, None])[:, 1]) > 0).all()


def test_the_probabilities_rank_the_samples_as_the_margin_does():
    table, labels = load_breast_cancer(return_X_y=True)
    model = GMLVQ().fit(table, labels)
    distances = model_distances(model, table)
    margin = distances[:, 0] - distances[:, 1]
    assert_array_equal(model.predict_proba(table)[:, 1].argsort(), margin.argsort())


@pytest.mark.parametrize("n_samples", [50, 99, 100, 400, 5000])
def test_confidence_on_noise_is_near_a_half_at_every_size(n_samples):
    confidences = []
    for seed in range(10):
        table = np.random.default_rng(seed).normal(size=(n_samples, 10))
        model = GMLVQ().fit(table, np.arange(n_samples) % 2)
        confidences.append(model.predict_proba(NOISE[:, :10]).max(axis=1).mean())
    assert np.mean(confidences) < 0.57


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "fit",
    [
        lambda *data, groups: GMLVQ().fit(*data, groups=groups),
        lambda *data, groups: GMLVQCV(metrics="full", random_state=0).fit(*data, groups=groups),
        lambda *data, groups: validate(GMLVQ(), *data, cv=2, groups=groups, progress=False).estimator,
        lambda *data, groups: (
            validate(make_pipeline(StandardScaler(), GMLVQ()), *data, cv=2, groups=groups, progress=False).estimator
        ),
    ],
    ids=["fit", "search", "validate", "pipeline"],
)
def test_a_patients_visits_are_held_out_together(fit):
    patient = np.tile(np.arange(40), 3)
    visits = NOISE[patient] + 0.05 * np.random.default_rng(1).normal(size=(120, 50))
    without_groups = GMLVQ().fit(visits, LABELS[patient])
    with_groups = fit(visits, LABELS[patient], groups=patient)
    assert loss_on_new_noise(with_groups) < np.log(2) + 0.1 < loss_on_new_noise(without_groups)
    assert with_groups.predict_proba(NOISE[60:]).max() < 0.99


def test_samples_that_agree_by_chance_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    answers = rng.integers(0, 2, (1000, 2))
    labels = np.where(rng.random(1000) < 0.8, answers[:, 0], 1 - answers[:, 0])
    assert GMLVQ().fit(answers, labels).predict_proba(answers).max(axis=1).mean() == pytest.approx(0.8, abs=0.04)


def test_a_large_dataset_with_a_rare_class_is_calibrated_on_a_part():
    rng = np.random.default_rng(0)
    is_rare = rng.random(40_000) < 0.05
    table = rng.normal(size=(40_000, 2)) + np.outer(is_rare, [4, 0])
    truth = expit(4 * table[:, 0] - 8 + np.log(0.05 / 0.95))
    assert log_loss(is_rare, GMLVQ().fit(table, is_rare).predict_proba(table)) < 1.15 * log_loss(is_rare, truth)


def test_the_halves_leave_the_users_generator_alone():
    generators = [np.random.default_rng(0), np.random.default_rng(0)]
    for generator, rows in zip(generators, ("auto", "training"), strict=True):
        GLVQ(prototypes_per_class=3, calibration=rows, random_state=generator).fit(X, y)
    assert generators[0].random() == generators[1].random()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_degenerate_tables(kind, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, rng.integers(2, 4))
    labels = np.repeat(np.arange(len(sizes)), sizes)
    table = rng.integers(-1, 2, (len(labels), rng.integers(1, 4))) * 1.0
    table[0, 0] = -table[-1, 0] or 1
    model = kind(prototypes_per_class=dict(enumerate(sizes)) if seed % 2 else 1, random_state=0).fit(table, labels)
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)


def test_dask_files_and_pickles_give_the_same_probabilities(tmp_path):
    table = X + 0.4 * y[:, None]
    model = GMLVQ(max_iter=10, tol=0).fit(table, y)
    save(model, tmp_path / "model")
    chunked = GMLVQ(max_iter=10, tol=0).fit(da.from_array(table, (25, 50)), y)
    for other in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), chunked):
        assert_allclose(other.predict_proba(NOISE), model.predict_proba(NOISE), atol=1e-6)
        with pytest.warns(UserWarning, match="far outside"):
            other.predict(1000 * table)


WINE, CULTIVAR = load_wine(return_X_y=True, as_frame=True)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function", "transform", "certainty"])
@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (
            WINE[:1].assign(magnesium=127_000),
            "1 of 1 sample.*'magnesium' is 127000 in sample 0, but ran from 70 to 162",
        ),
        (WINE[:1] / 1000, "1 of 1 sample"),
        (WINE[:20].assign(alcohol=WINE["alcohol"] / 2), "20 of 20 sample.*'alcohol'"),
    ],
    ids=["one value", "a whole row", "a whole column"],
)
def test_wrong_units_get_a_warning(method, rows, words):
    with pytest.warns(UserWarning, match=words):
        getattr(GLVQ().fit(WINE, CULTIVAR), method)(rows)


def test_new_rows_from_the_same_source_get_none_even_in_a_stream():
    table, labels = load_breast_cancer(return_X_y=True)
    with warnings.catch_warnings(action="error"):
        GLVQ().fit(table[::3], labels[::3]).predict(table)
        GLVQ().fit(X + 50 * X[:, :1], y).predict(NOISE + 50 * NOISE[:, :1])
        GLVQ().fit(np.c_[X, np.zeros(60)], y).predict(np.c_[NOISE, np.full(1060, 1e9)])
        GLVQ().partial_fit(X, y).partial_fit(X + 30, y).predict(X + 30)


def test_an_empty_row_can_be_taken_for_the_mean():
    model = GMLVQ(empty_rows="mean").fit(X, y)
    assert_allclose(model.predict_proba(np.full((1, 50), np.nan)), model.predict_proba([X.mean(axis=0)]))
    with pytest.raises(ValueError, match="holds inf"):
        model.predict(np.full((1, 50), np.inf))


def test_a_sparse_model_notices_what_it_lacks():
    table, labels = load_breast_cancer(return_X_y=True)
    model = GMLVQ(penalty="sparse").fit(table, labels)
    relevances = model.feature_importances_
    without_any = np.where(relevances > 0, np.nan, table)
    with pytest.raises(ValueError, match="Sample 0 has no measurement of any feature that the model uses"):
        model.predict(without_any)

    table[5, np.argsort(-relevances)[:6]] = np.nan
    with pytest.warns(UserWarning, match=f"1 of 569 sample.*Sample 5 lacks .* 'x{relevances.argmax()}'"):
        model.predict(table)
    with warnings.catch_warnings(action="error"):
        model.set_params(empty_rows="mean")
        assert_allclose(model.predict_proba(without_any[:1]), model.predict_proba([model.mean_]))

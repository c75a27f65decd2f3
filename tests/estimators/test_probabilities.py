"""Calibrating on held-out rows, and the warning for rows far from all training data."""

import pickle
import warnings

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import log_loss

from gmlvq import GLVQ, GMLVQ, load, save
from reference import MODELS, blobs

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
    assert log_loss(LABELS[60:], kind().fit(table[:60], y).predict_proba(table[60:])) < 0.04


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


def test_a_tall_table_is_calibrated_on_its_training_rows_unless_asked():
    table, labels = blobs(gap=2)
    auto, plain, held = (GMLVQ(calibration=rows).fit(table, labels) for rows in ("auto", "training", "held-out"))
    assert auto.temperature_ == plain.temperature_ != held.temperature_
    with pytest.raises(ValueError, match="calibration must be 'auto', 'held-out' or 'training'; got False"):
        GMLVQ(calibration=False).fit(table, labels)


def test_a_tight_class_and_a_wide_one_get_their_own_factors():
    rng = np.random.default_rng(0)
    table = np.where(LABELS == 0, 0.3, 2.0)[:, None] * rng.normal(size=(1060, 2)) + [3, 0] * LABELS[:, None]
    model = GMLVQ().fit(table[:500], LABELS[:500])
    with_factors = log_loss(LABELS[500:], model.predict_proba(table[500:]))
    model.class_factors_ = None
    assert with_factors < 0.95 * log_loss(LABELS[500:], model.predict_proba(table[500:]))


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
        (WINE[:1].assign(magnesium=127_000), "1 of 1 row.*'magnesium' is 127000 in row 0, but ran from 70 to 162"),
        (WINE[:1] / 1000, "1 of 1 row"),
        (WINE[:20].assign(alcohol=WINE["alcohol"] / 2), "20 of 20 row.*'alcohol'"),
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

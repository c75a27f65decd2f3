"""Learning from a stream."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_wine

from gmlvq import GMLVQ, load, save
from gmlvq.solvers import SGD
from reference import MODELS, SMOOTH_MODELS, blobs

X, y = blobs(1200, 5)
X = X + 3 * np.random.default_rng(1).normal(size=(1200, 1))  # common noise, which only a matrix can cancel


@pytest.mark.parametrize("model", MODELS)
def test_a_stream_does_about_as_well_as_a_batch_fit(model):
    stream = model(gamma=5, random_state=0)
    for rows in np.split(np.arange(1200), 12) * 2:
        stream.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    assert stream.score(X, y) > model(gamma=5).fit(X, y).score(X, y) - 0.04
    assert stream.n_iter_ == 24 == len(stream.cost_history_) - 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("options", [{}, {"solver": "sgd", "max_iter": 10}, {"standardize": False}])
def test_a_fit_can_be_continued_row_by_row(model, options):
    fitted = model(gamma=5, random_state=0, **options).fit(X[:300], y[:300])
    before = fitted.score(X, y)
    for row in range(300, 330):
        fitted.partial_fit(X[[row]], y[[row]])
    assert fitted.score(X, y) > before - 0.05


@pytest.mark.parametrize("model", MODELS)
def test_a_column_that_starts_to_vary_late_can_become_relevant(model):
    table, labels = blobs(900, 3, 2, gap=5)
    table[:, 1], table[:100, 0] = table[:, 2] ** 2, 0
    stream = model(gamma=2, solver=SGD(rate_prototypes=0.1, rate_omega=0.03), random_state=0)
    for rows in np.split(np.arange(900), 9):
        stream.partial_fit(table[rows], labels[rows])
    assert stream.score(table[100:], labels[100:]) > 0.9


def test_refusals():
    with pytest.raises(ValueError, match="Class 3 .* first batch"):
        GMLVQ().partial_fit(X, y, classes=range(4))
    with pytest.raises(ValueError, match="class_weight='balanced'"):
        GMLVQ(class_weight="balanced").partial_fit(X, y)
    model = GMLVQ().partial_fit(X[:30], y[:30])
    with pytest.raises(ValueError, match="label 3"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="differs"):
        model.partial_fit(X, y, classes=[0, 1])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("options", [{}, {"standardize": False}])
@pytest.mark.parametrize("loader", [load_breast_cancer, load_wine])
def test_a_batch_of_one_class_does_not_undo_a_fit(model, options, loader):
    table, labels = loader(return_X_y=True)
    fitted = model(random_state=0, **options).fit(table, labels)
    before = fitted.score(table, labels)
    rows = np.resize(np.flatnonzero(labels == 1), 100)
    assert fitted.partial_fit(table[rows], labels[rows]).score(table, labels) > before - 0.03


def test_a_first_batch_that_lacks_a_class_does_not_choose_the_rates():
    means = [X[y == c].mean(axis=0) for c in range(3)]
    model = GMLVQ(prototypes_init=means, random_state=0).partial_fit(X[y == 0][:150], y[y == 0][:150], range(3))
    assert model.score(X, y) > GMLVQ(max_iter=0).fit(X, y).score(X, y) - 0.1


@pytest.mark.parametrize("model", SMOOTH_MODELS)
@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize("at_first", [np.nan, 0.0, [141.0, 141.1] + [np.nan] * 98], ids=["gaps", "zeros", "two values"])
@pytest.mark.filterwarnings("ignore:Column")
def test_a_column_that_comes_late_is_centred_and_scaled_when_it_appears(model, batch, at_first):
    table, labels = blobs(400, 3, 2, gap=2.2)
    table[:, 2] = 140 + 5 * table[:, 2]
    table[:100, 2] = at_first
    stream = model(gamma=5, random_state=0).partial_fit(table[:100], labels[:100])
    for rows in np.arange(100, 300).reshape(-1, batch):
        stream.partial_fit(table[rows], labels[rows])
    assert stream.mean_[2] == pytest.approx(table[100:200, 2].mean(), abs=0.3)
    assert stream.scale_[2] == pytest.approx(table[100:200, 2].std(), rel=0.05)
    at_once = model(gamma=5).fit(table[100:300], labels[100:300])
    assert stream.score(table[300:], labels[300:]) > at_once.score(table[300:], labels[300:]) - 0.06


@pytest.mark.parametrize("model", MODELS)
def test_a_warm_start_also_centres_a_column_that_was_missing(model):
    table = X[:300] + [0, 0, 0, 0, 1e4]
    fitted = model(gamma=5, warm_start=True).fit(table * [1, 1, 1, 1, np.nan], y[:300])
    assert abs(fitted.set_params(max_iter=0).fit(table, y[:300]).prototypes_[:, 4] - 1e4).max() < 3


def moved_by(weight, path=None):
    """Return how far a second batch with this weight moves the prototypes."""
    model = GMLVQ(solver=SGD(rate_prototypes=1e-5, rate_omega=0), random_state=0).partial_fit(X[:900], y[:900])
    if path:
        save(model, path)
        model = load(path)
    before = model.prototypes_
    return model.partial_fit(X[900:930], y[900:930], sample_weight=np.full(30, weight)).prototypes_ - before


@pytest.mark.parametrize("weight", [1e-6, 0.5, 3, 1e3])
def test_a_batch_counts_as_its_weight_compares_with_the_mean_so_far(weight, tmp_path):
    relative = weight / np.average([1, weight], weights=[900, 30])
    expected = relative * moved_by(1)
    assert_allclose(moved_by(weight, tmp_path / "model"), expected, atol=0.02 * abs(expected).max())


def test_the_unit_of_the_weights_does_not_matter():
    models = [GMLVQ(random_state=0), GMLVQ(random_state=0)]
    for model, unit in zip(models, (1, 1e-9), strict=True):
        for i, rows in enumerate(np.split(np.arange(240), 4)):
            model.partial_fit(X[rows], y[rows], sample_weight=np.full(60, unit * (i + 1)))
    assert_allclose(models[0].predict_proba(X), models[1].predict_proba(X), atol=1e-6)


def test_class_weights_count_with_one_row_a_call_as_they_do_within_a_batch():
    table, labels = blobs(500, 2, 2, gap=1)

    def share_of_class_1(class_weight, batch):
        model = GMLVQ(gamma=5, class_weight=class_weight, random_state=0).partial_fit(table[:20], labels[:20])
        for rows in np.arange(20, 500).reshape(-1, batch):
            model.partial_fit(table[rows], labels[rows])
        return model.predict(table).mean()

    weighted = share_of_class_1({1: 10}, 20)
    assert share_of_class_1(None, 20) < weighted - 0.08
    assert share_of_class_1({1: 10}, 1) == pytest.approx(weighted, abs=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_columns_that_are_constant_at_first_neither_cap_the_rank_nor_choose_the_rates(seed):
    first = X[:300].copy()
    first[:, 2:] = 1
    stream = GMLVQ(penalty="nuclear", random_state=seed).partial_fit(first, y[:300])
    assert stream.omega_.shape == (5, 5)
    for rows in np.split(np.arange(1200), 6) * 3:
        stream.partial_fit(X[rows], y[rows])
    assert stream.eigenvalues_[2] > 1e-3
    assert stream.score(X, y) > 0.95


def test_a_first_batch_of_two_rows_does_not_fix_the_units():
    X, y = load_breast_cancer(return_X_y=True)
    first = [np.argmax(y == 0), np.argmax(y == 1)]
    stream = GMLVQ(random_state=0).partial_fit(X[first], y[first])
    for rows in np.array_split(np.random.default_rng(0).permutation(len(X)), 28):
        stream.partial_fit(X[rows], y[rows])
    assert np.median(np.abs(np.log(stream.scale_ / X.std(axis=0)))) < 0.15

"""Memory: wide and tall tables, and requests that cannot fit."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

from gmlvq import GMLVQ, GRLVQ, LGMLVQ
from gmlvq._estimators.parallel import computing
from reference import MODELS, blobs


def peak_of(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", MODELS)
def test_wide_data_needs_no_square_array(kind):
    (X, y), model = blobs(30, 8000), kind(max_iter=5, tol=0)
    X[0, 0] = np.nan

    def work():
        model.fit(X, y).transform(X)
        return model.predict_proba(X), model.explain(X[0]), model.eigenvalues_, model.feature_importances_

    assert peak_of(work) < 8 * 8000**2 / 6
    assert model.score(X, y) == 1


def test_a_wide_stream_needs_no_square_array():
    (X, y), model = blobs(30, 2000), GMLVQ(random_state=0)
    GMLVQ().partial_fit(X[:, :4], y)  # compiling takes memory too
    assert peak_of(lambda: model.partial_fit(X, y).partial_fit(X, y)) < 8 * 2000**2 / 2
    assert model.omega_.shape == (29, 2000) and model.score(X, y) == 1


def test_training_in_the_span_is_training_on_all_columns():
    X, y = blobs(12, 20)
    wide, tall = (GMLVQ(penalty="nuclear", max_iter=5, tol=0).fit(np.tile(X, (n, 1)), np.tile(y, n)) for n in (1, 2))
    assert wide.omega_.shape == (11, 20)
    assert_allclose(wide.lambda_, tall.lambda_, atol=1e-7)
    assert_allclose(wide.prototypes_, tall.prototypes_, atol=1e-7)


@pytest.mark.parametrize(("penalty", "n_copies"), [(None, 1), ("auto", 2)])
def test_tall_data_are_copied_to_fit_and_not_at_all_to_predict(penalty, n_copies):
    (X, y), model = blobs(200_000, 40), GMLVQ(penalty=penalty, max_iter=15, tol=0)
    model.fit(X[:100], y[:100])
    with computing(parallel=False):  # each further thread holds a block of its own
        assert peak_of(lambda: model.fit(X, y)) < (n_copies + 0.5) * X.nbytes
        assert peak_of(lambda: model.predict(X)) < 0.25 * X.nbytes


@pytest.mark.parametrize(
    ("model", "shape", "remedy"),
    [
        (GMLVQ(penalty=None, solver="bfgs"), (300, 100), "lbfgs"),
        (LGMLVQ(prototypes_per_class=50), (300, 100), "Lower n_components"),
        (GRLVQ(prototypes_per_class=1500), (4500, 100), "prototypes_per_class"),
    ],
)
def test_a_fit_that_cannot_fit_is_refused_before_it_allocates(monkeypatch, model, shape, remedy):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    X, y = blobs(*shape)

    def attempt():
        with pytest.raises(MemoryError, match=remedy):
            model.fit(X, y)

    assert peak_of(attempt) < 2e7


@pytest.mark.parametrize("kind", [GMLVQ, GRLVQ])
def test_a_relevance_matrix_that_cannot_fit_is_refused(monkeypatch, kind):
    model = kind(max_iter=1, tol=0).fit(*blobs(9, 8000))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(MemoryError, match="feature_importances_"):
        _ = model.lambda_


@pytest.mark.filterwarnings("ignore:The model classifies none")
def test_memory_grows_with_the_table_and_not_with_the_square_of_the_classes():
    def peak(n_classes):
        X, y = blobs(20 * n_classes, 10, n_classes)
        with computing(parallel=False):
            return peak_of(lambda: GMLVQ(max_iter=1, tol=0).fit(X, y).predict(X))

    peak(3)  # compiling takes memory too
    small, large = peak(500), peak(1000)
    assert large < min(2.5 * small, 1e8)

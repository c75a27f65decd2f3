"""The four models as scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from gmlvq import GMLVQ
from reference import MODELS, SMOOTH_MODELS, assert_same_model, blobs

INEXACT = {
    "check_sample_weight_equivalence_on_dense_data": "A weight is no count: the noise and the temperature allow for "
    "the number of samples, and an iterative fit amplifies the rounding of a reordered sum."
}


@parametrize_with_checks([model() for model in MODELS], expected_failed_checks=lambda model: INEXACT)
def test_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", SMOOTH_MODELS)
def test_integer_weights_act_like_repeated_rows(model):
    (X, y), counts = blobs(n_classes=2), np.arange(90) % 3
    weighted = model(max_iter=8, tol=0).fit(X, y, counts)
    repeated = model(max_iter=8, tol=0).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_same_model(weighted, repeated)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=0.05)


def test_a_search_over_a_pipeline_finds_that_xor_needs_two_prototypes():
    X = np.tile([[1, 1], [1, -1], [-1, -1], [-1, 1]], (20, 1)) + np.random.default_rng(0).normal(0, 0.2, (80, 2))
    pipeline, y = make_pipeline(StandardScaler(), GMLVQ(random_state=0)), np.tile(["same", "differ"], 40)
    search = GridSearchCV(pipeline, {"gmlvq__prototypes_per_class": [1, 2]}, cv=2).fit(X, y)
    assert search.best_params_ == {"gmlvq__prototypes_per_class": 2} and search.best_score_ > 0.95


@pytest.mark.parametrize("model", MODELS)
def test_frames_set_output_and_pickling(model):
    X, y = blobs()
    frame = pd.DataFrame(X, range(100, 190), list("abcd"))
    fitted = model().set_output(transform="pandas").fit(frame, y)
    out = pickle.loads(pickle.dumps(fitted)).transform(frame)
    assert list(out) == [f"{model.__name__.lower()}{i}" for i in range(4)] and out.index.equals(frame.index)
    assert_allclose(out, model().fit_transform(X, y), atol=1e-6)
    assert_array_equal(fitted.feature_names_in_, list("abcd"))


@pytest.mark.parametrize("name", ["omega_", "lambda_", "eigenvalues_", "feature_importances_", "mean_"])
def test_attributes_need_a_fit(name):
    with pytest.raises(NotFittedError):
        getattr(GMLVQ(), name)

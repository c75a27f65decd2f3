"""Predictions, probabilities, certainty and explanations, against the documented distance."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gmlvq import GMLVQ, LGMLVQ
from reference import MODELS, blobs, model_distances

X, y = blobs(gap=2)
X = X * [1, 10, 0.1, 3] + 7


@pytest.fixture(scope="module", params=[(kind, flag) for kind in MODELS for flag in (True, False)], ids=str)
def model(request):
    kind, standardize = request.param
    return kind(prototypes_per_class=2, standardize=standardize, max_iter=20, tol=0, random_state=0).fit(X, y)


def class_distances(model):
    return model_distances(model, X).reshape(len(X), 3, 2).min(axis=2)


def test_predictions_and_probabilities(model):
    d = class_distances(model)
    assert_array_equal(model.predict(X), d.argmin(axis=1))
    unit = 1 if model.standardize else X.var(axis=0).max()
    excess = (d - d.min(axis=1, keepdims=True)) / unit
    odds = (1 + excess / model.tail_) ** (-model.tail_ / model.temperature_)
    assert_allclose(model.predict_proba(X), odds / odds.sum(axis=1, keepdims=True), atol=1e-9)
    assert_allclose(softmax(model.decision_function(X), axis=1), model.predict_proba(X), atol=1e-9)


def test_transform(model):
    Z, scaled = model.transform(X), (X - X.mean(axis=0)) / model.scale_
    if isinstance(model, LGMLVQ):
        assert_allclose(Z @ Z.T, scaled @ model.lambda_.mean(axis=0) @ scaled.T, atol=1e-9)
    else:
        assert_allclose(Z, scaled @ model.omega_.T, atol=1e-9)


@pytest.mark.parametrize("size", [1e6, 1e150, 1.7e308])
@pytest.mark.filterwarnings("ignore:.*far outside")
def test_outliers_get_finite_probabilities_that_agree_with_predict(model, size):
    rows = size * np.vstack([np.eye(4), -np.eye(4), np.ones(4)])
    p = model.predict_proba(rows)
    assert_allclose(p.sum(axis=1), 1)
    assert_array_equal(p.argmax(axis=1), model.predict(rows))
    assert np.isfinite(model.certainty(rows)).all()


def test_certainty_and_rejection(model):
    first, second, _ = np.sort(class_distances(model)).T
    certainty, correct = model.certainty(X), model.predict(X) == y
    assert_allclose(certainty, (second - first) / (second + first), atol=1e-9)
    for threshold, rejected, accuracy in model.reject_curve(X, y).to_numpy()[::20]:
        kept = certainty >= threshold
        assert (rejected, accuracy) == pytest.approx((1 - kept.mean(), correct[kept].mean()))
        assert model.predict_or_reject(X, threshold).tolist() == np.where(kept, model.predict(X), None).tolist()
    with pytest.raises(ValueError, match="threshold .* 50"):
        model.predict_or_reject(X, 50)


def test_an_explanation_splits_the_margin(model):
    for x, d in zip(X[:5], model_distances(model, X), strict=False):
        why = model.explain(x)
        assert why.prototype == d.argmin() and why.label == model.predict([x])[0] != why.rival_label
        assert d[why.rival] == d[model.prototype_labels_ != why.label].min()
        assert why.margin == pytest.approx(d[why.rival] - d.min()) == why.features["contribution"].sum()
        assert why.features["share"].sum() == pytest.approx(1)
        assert why.certainty == pytest.approx(model.certainty([x])[0])


def test_an_explanation_names_the_telling_column():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = GMLVQ().set_output(transform="pandas").fit(frame, X[:, 2] > 7.1)
    features = model.explain(frame.iloc[X[:, 2].argmax()].replace(X[X[:, 2].argmax(), 0], np.nan)).features
    assert features.index[0] == "c" and np.isnan(features.loc["a", "value"])
    with pytest.raises(ValueError, match="one sample"):
        model.explain(frame)


def test_separable_data_does_not_make_it_overconfident():
    table, labels = blobs(20, n_classes=2, gap=8)
    p = GMLVQ().fit(table, labels).predict_proba(table).max(axis=1)
    assert 0.8 < p.mean() < 0.99


def test_the_brier_score_is_near_that_of_logistic_regression():
    table, labels = blobs(600, n_classes=2, gap=1.5)
    ours, theirs = (
        brier_score_loss(labels, cross_val_predict(model, table, labels, method="predict_proba")[:, 1])
        for model in (GMLVQ(), LogisticRegression())
    )
    assert ours < 1.1 * theirs


def test_the_defaults_compete_with_logistic_regression():
    table, labels = load_breast_cancer(return_X_y=True)
    ours, theirs = (
        np.mean(cross_val_predict(model, table, labels) != labels)
        for model in (GMLVQ(), make_pipeline(StandardScaler(), LogisticRegression()))
    )
    assert ours < theirs + 0.02


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("shape", [(90, 4), (12, 30)], ids=["tall", "wide"])
def test_the_eigenvectors_are_orthonormal_and_belong_to_the_eigenvalues(kind, shape):
    model = kind().fit(*blobs(*shape))
    vectors, values = model.eigenvectors_, model.eigenvalues_[..., None]
    assert_allclose(vectors @ model.lambda_, values * vectors, atol=1e-12)
    assert_allclose(vectors @ vectors.mT - np.eye(vectors.shape[-2]), 0, atol=1e-12)
    assert_allclose(np.sqrt(values) * vectors, model.omega_, atol=1e-12)


@pytest.mark.parametrize("counts", [[2, 1, 3], (2, 1, 3), np.array([2, 1, 3]), pd.Series({"c": 3, "a": 2, "b": 1})])
def test_a_list_of_prototype_counts_follows_the_sorted_classes(counts):
    samples, numbers = blobs()
    labels = np.array(["c", "a", "b"])[numbers]
    assert GMLVQ(prototypes_per_class=counts).fit(samples, labels).prototype_labels_.tolist() == list("aabccc")
    with pytest.raises(ValueError, match="prototypes_per_class.*(each of the classes|got None)"):
        GMLVQ(prototypes_per_class=counts[:2]).fit(samples, labels)

"""Missing values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from gmlvq import GMLVQ
from reference import MODELS, assert_same_model, blobs

X, y = blobs()


def test_a_gap_is_filled_by_its_gaussian_expectation():
    table = X @ np.random.default_rng(0).normal(size=(4, 4))
    model, gappy = GMLVQ().fit(table, y), table.copy()
    gappy[:, :2] = np.nan
    Z, shrunk = (table - table.mean(axis=0)) / table.std(axis=0), np.corrcoef(table.T) + (0.02 + 4 / 90) * np.eye(4)
    Z[:, :2] = Z[:, 2:] @ np.linalg.solve(shrunk[2:, 2:], shrunk[2:, :2])
    assert_allclose(model.transform(gappy), Z @ model.omega_.T, atol=1e-8)


def test_it_does_about_as_well_as_median_imputation():
    table, labels = load_breast_cancer(return_X_y=True)
    table[np.random.default_rng(0).random(table.shape) < 0.4] = np.nan
    ours, theirs = (
        cross_val_score(model, table, labels, cv=4, scoring="neg_brier_score").mean()
        for model in (GMLVQ(), make_pipeline(SimpleImputer(strategy="median"), GMLVQ()))
    )
    assert ours > theirs - 0.005


@pytest.mark.parametrize("model", MODELS)
def test_a_column_missing_in_a_class_or_altogether(model):
    table = np.c_[X, np.full(90, np.nan)]
    table[y == 0, 3] = np.nan
    fitted = model().fit(table, y)
    assert (
        fitted.score(table, y) > 0.9 and fitted.feature_importances_[4] == 0 and np.isfinite(fitted.prototypes_).all()
    )
    assert_allclose(fitted.predict_proba(np.c_[table[:, :4], 1e3 * y]), fitted.predict_proba(table))


def test_an_empty_row_is_left_out_of_training_and_refused_in_prediction():
    table = np.insert(X, 7, np.nan, axis=0)
    with pytest.warns(UserWarning, match="sample 7") as caught:
        model = GMLVQ().fit(table, np.insert(y, 7, 0))
    assert caught[0].filename == __file__
    assert_same_model(model, GMLVQ().fit(X, y))
    for method in (model.predict, model.predict_proba, model.transform):
        with pytest.raises(ValueError, match="Sample 7 has no measurement"):
            method(table)


def test_a_masked_array_has_gaps():
    mask = np.eye(90, 4, dtype=bool)
    assert_same_model(GMLVQ().fit(np.ma.array(X, mask=mask), y), GMLVQ().fit(np.where(mask, np.nan, X), y))

"""What `cross_validate` takes around one of our models, `validate` takes too, or refuses with the remedy."""

import warnings

import joblib
import numpy as np
import polars as pl
import pytest
import sklearn
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection as selection
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE, RFECV, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from gmlvq import GLVQ, GMLVQ, GRLVQ, validate
from reference import cases_and_controls

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUIET = dict(progress=False, n_jobs=1)
X, y = cases_and_controls()
CV = selection.StratifiedKFold(3)
NOISE = np.random.default_rng(0).normal(size=(60, 1000))
TEXTS = [f"{'fever' if label == 'case' and i % 4 else 'calm'} word{i % 7} word{i % 3}" for i, label in enumerate(y)]
model = GMLVQ(max_iter=8, tol=0)
WRAPPED = {
    "calibrated": (CalibratedClassifierCV(model, cv=2), X),
    "calibrated once": (CalibratedClassifierCV(model, cv=2, ensemble=False), X),
    "fixed threshold": (selection.FixedThresholdClassifier(model, threshold=0.8), X),
    "tuned threshold": (selection.TunedThresholdClassifierCV(model, cv=2, thresholds=10), X),
    "elimination": (RFE(model, n_features_to_select=4), X),
    "resampled": (resampling_pipeline(StandardScaler(), RandomOverSampler(random_state=0), model), X),
    "sparse": (make_pipeline(TruncatedSVD(3, random_state=0), model), sparse.coo_matrix(X.clip(0))),
    "texts": (make_pipeline(TfidfVectorizer(), TruncatedSVD(3, random_state=0), model), TEXTS),
    "polars": (make_pipeline(StandardScaler(), SelectKBest(k=3), model), pl.DataFrame(X.to_dict("list"))),
    "polars' own": (make_pipeline(FunctionTransformer(lambda X: X.select("e", "a")), model), pl.from_pandas(X)),
    "nested": (make_pipeline(make_pipeline(StandardScaler(), "passthrough"), make_pipeline(PCA(3), model)), X),
    "lists": (model, X.to_numpy().tolist()),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_the_outermost_estimator_answers(name, tmp_path):
    estimator, table = WRAPPED[name]
    result = validate(estimator, table, y, CV, **QUIET)
    held_out = result.predictions.sort_values("row")
    assert_array_equal(held_out["prediction"], selection.cross_val_predict(estimator, table, y, cv=CV))
    p = selection.cross_val_predict(estimator, table, y, cv=CV, method="predict_proba")
    assert_allclose(held_out[["p_case", "p_control"]], p)
    assert result.prototypes.notna().all(axis=None) and result.relevances["mean"].sum() == pytest.approx(1)
    if name in ("calibrated", "elimination", "polars", "texts"):
        result.to_html(tmp_path / "report.html")
    assert ("not the nearest prototype's" in result.methods) == ("calibrated" in name or "threshold" in name)
    assert ("resampled by RandomOverSampler" in result.methods) == (name == "resampled")
    if name in ("elimination", "polars"):
        assert result.relevances.index[0] == "e" and len(result.relevances) == 6


@pytest.mark.parametrize(
    ("estimator", "error", "remedy"),
    [
        (BaggingClassifier(model, 2), TypeError, "among validate's baselines"),
        (selection.GridSearchCV(model, {"gamma": [2]}, cv=2, refit=False), TypeError, "refit=True"),
        (FrozenEstimator(GLVQ().fit(X, y)), ValueError, 'cv="prefit"'),
    ],
)
def test_other_wrappers_are_refused_with_the_remedy(estimator, error, remedy):
    with pytest.raises(error, match=remedy):
        validate(estimator, X, y, **QUIET)


def test_masks_and_weights():
    masks = [(np.arange(60) % 3 != k, np.arange(60) % 3 == k) for k in range(3)]
    params = {"sample_weight": np.where(y == "case", 20.0, 1)}
    result = validate(model, X, y, masks, params=params, **QUIET)
    assert_allclose(1 - result.scores["error"], selection.cross_val_score(model, X, y, cv=masks, params=params))


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_workers_keep_scikit_learns_configuration(backend):
    pipeline = make_pipeline(FunctionTransformer(np.negative), SelectKBest(k=3), model)
    with sklearn.config_context(transform_output="pandas"):
        alone = validate(pipeline, X, y, CV, **QUIET)
        with joblib.parallel_config(backend):
            shared = validate(pipeline, X, y, CV, n_jobs=2, progress=False)
    assert shared.relevances.index.equals(alone.relevances.index) and len(alone.relevances) == 6
    assert_allclose(shared.relevances, alone.relevances)


def test_names_pass_a_step_that_gives_none():
    pipeline = make_pipeline(FunctionTransformer(np.log), SelectKBest(k=2), GMLVQ())
    expected = validate(make_pipeline(SelectKBest(k=2), GMLVQ()), X, y, CV, **QUIET).relevances["mean"]
    assert expected.index[0] == "e"
    assert_allclose(validate(pipeline, np.exp(X), y, CV, **QUIET).relevances["mean"][expected.index], expected, 1e-4)
    assert validate(pipeline, np.exp(X.to_numpy()), y, CV, **QUIET).relevances.index[0] == "x4"


class Widest(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.chosen_ = np.argsort(X.std(axis=0))[-3:]
        return self

    def transform(self, X):
        return X[:, self.chosen_]


@pytest.mark.parametrize("steps", [(SelectKBest(k=3), FunctionTransformer(np.negative)), (Widest(),)])
def test_columns_that_change_without_names_are_refused(steps):
    with pytest.raises(ValueError, match="feature_names_out"):
        validate(make_pipeline(*steps, model), NOISE, y, CV, **QUIET)


@pytest.mark.parametrize(
    "selector",
    [
        SelectKBest(k=5),
        make_pipeline(SelectKBest(k=50), StandardScaler(), SelectKBest(k=5)),
        make_column_transformer((SelectKBest(k=4), slice(1, None)), remainder="passthrough"),
        make_union(make_pipeline(StandardScaler(), SelectKBest(k=5))),
    ],
)
def test_ranks_are_among_all_candidates_and_every_chosen_column_is_listed(selector):
    result = validate(make_pipeline(selector, model), NOISE, y, CV, **QUIET)
    assert len(result.relevances) == 1000
    assert (result.relevances["rank_95%"] > 400).sum() >= 997
    final = result.estimator[-1].prototypes_
    in_no_fold = result.relevances.loc[result.prototypes.columns, "mean"].to_numpy() == 0
    assert in_no_fold.any() and result.prototypes.notna().all(axis=None)
    assert_allclose(result.prototypes.to_numpy()[:, in_no_fold], final[:, in_no_fold])


@pytest.mark.parametrize(
    "estimator", [RFECV(model, cv=2, step=2), make_pipeline(RFE(model, n_features_to_select=1, step=5), model)]
)
def test_a_row_that_lacks_the_chosen_columns_gets_the_mean_rows_answer(estimator):
    gappy = X.assign(e=X.e + 3 * (y == "case"))
    gappy.loc[[3, 30, 50], "e"] = np.nan
    result = validate(estimator, gappy, y, CV, **QUIET)
    assert len(result.predictions) == 60
    assert (result.predictions.loc[[30, 50], "prediction"] == "control").all()
    assert any("sample 3, had none of the selected features" in caution for caution in result.cautions)
    assert "Left out" not in " ".join(result.cautions)


@pytest.mark.parametrize("inner", [3, selection.GroupKFold(3)])
@pytest.mark.parametrize("is_in_pipeline", [False, True])
def test_a_search_gets_the_groups(inner, is_in_pipeline):
    rng, groups = np.random.default_rng(0), np.arange(120) % 24
    table, labels = rng.normal(size=(24, 8))[groups] + 0.01 * rng.normal(size=(120, 8)), groups % 2
    search = selection.GridSearchCV(GRLVQ(max_iter=3, tol=0, random_state=0), {"prototypes_per_class": [8]}, cv=inner)
    estimator = make_pipeline(StandardScaler(), search) if is_in_pipeline else search
    result = validate(estimator, table, labels, 2, groups, baselines={"same": estimator}, **QUIET)
    fitted = result.estimator[-1] if is_in_pipeline else result.estimator
    assert fitted.best_score_ < 0.7 < selection.cross_val_score(fitted.best_estimator_, table, labels).mean()
    assert repr(fitted.cv) == repr(inner)


@pytest.mark.parametrize(
    ("estimator", "remedy"),
    [
        (selection.GridSearchCV(model, {"gamma": [2]}, cv=CV), "StratifiedGroupKFold"),
        (resampling_pipeline(RandomOverSampler(), RFECV(model)), "outermost"),
    ],
)
def test_a_search_that_cannot_respect_the_groups_is_refused(estimator, remedy):
    with pytest.raises(ValueError, match=remedy):
        validate(estimator, X, y, 2, np.arange(60) % 12, **QUIET)


def test_the_folds_warn_once_for_each_kind():
    with pytest.warns(sklearn.exceptions.ConvergenceWarning) as caught:
        result = validate(GMLVQ(max_iter=2), X, y, 5, **QUIET)
    of_final, of_folds = (each for each in caught if each.category is sklearn.exceptions.ConvergenceWarning)
    assert f"In 5 of 5 folds, as in this one: {of_final.message}" == str(of_folds.message)
    assert result.cautions == tuple(str(each.message) for each in caught)


def test_a_step_may_give_a_warning_that_takes_no_text():
    def old(X):
        versions = {"current_sklearn_version": "2", "original_sklearn_version": "1"}
        warnings.warn(sklearn.exceptions.InconsistentVersionWarning(estimator_name="Old", **versions), stacklevel=1)
        return X

    result = validate(make_pipeline(FunctionTransformer(old), model), X, y, CV, **QUIET)
    assert any("unpickle estimator Old" in caution for caution in result.cautions)


def test_a_threshold_around_a_fitted_model_needs_no_fit_of_its_own():
    fitted = GLVQ().fit(X[::2], y[::2])
    for inner in (fitted, FrozenEstimator(fitted)):
        strict = selection.FixedThresholdClassifier(inner, threshold=0.8)
        result = validate(strict, X[1::2], y[1::2], "prefit", baselines={"same": strict})
        assert_array_equal(result.predictions["prediction"] == "control", fitted.predict_proba(X[1::2])[:, 1] >= 0.8)


def test_the_final_model_still_refuses_an_empty_sample():
    result = validate(GMLVQ(penalty="sparse"), X.mask(np.eye(60, 6, dtype=bool)), y, CV, **QUIET)
    with pytest.raises(ValueError, match="no measurement"):
        result.estimator.predict(X[:1] * np.nan)

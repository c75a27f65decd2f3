"""What `validate` takes from each fold, against scikit-learn's cross-validation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, recall_score
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, StratifiedKFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from gmlvq import GMLVQ, validate
from reference import MODELS, blobs

X, y = blobs(gap=2)
FRAME = pd.DataFrame(X, range(200, 110, -1), list("abcd"))
SHORT = dict(gamma=2, max_iter=8, tol=0, random_state=0)
QUIET = dict(progress=False, n_jobs=1)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("labels", [y, np.where(y == 0, "ill", "well")], ids=["three classes", "two classes"])
def test_every_table_agrees_with_scikit_learn(kind, labels):
    model, cv = kind(**SHORT), StratifiedKFold(4)
    result = validate(model, FRAME, pd.Series(labels, FRAME.index), cv, **QUIET)
    scoring = ["accuracy", "balanced_accuracy", "roc_auc_ovr"]
    theirs = cross_validate(model, FRAME, labels, cv=cv, scoring=scoring, return_estimator=True)
    scores = np.transpose([1 - theirs["test_accuracy"], theirs["test_balanced_accuracy"], theirs["test_roc_auc_ovr"]])
    assert_allclose(result.scores, scores, atol=1e-12)
    assert_allclose(result.summary["std"], scores.std(axis=0, ddof=1), atol=1e-9)
    predicted = cross_val_predict(model, FRAME, labels, cv=cv)
    assert_array_equal(result.confusion, confusion_matrix(labels, predicted))
    recalls = [recall_score(labels[test], predicted[test], average=None) for _, test in cv.split(X, labels)]
    assert_allclose(result.class_rates["sensitivity_std"], np.std(recalls, axis=0, ddof=1))
    assert np.trapezoid(result.roc.mean(axis=1), result.roc.index) == pytest.approx(
        result.summary.loc["auc", "mean"], abs=0.01
    )

    folds = theirs["estimator"]
    profiles = np.array([fold.feature_importances_ for fold in folds])
    assert_allclose(result.relevances.loc[list("abcd"), "mean"], profiles.mean(axis=0))
    assert_allclose(result.relevances.loc[list("abcd"), "std"], profiles.std(axis=0, ddof=1), atol=1e-12)
    assert_allclose(result.prototypes, np.mean([fold.prototypes_ for fold in folds], axis=0))
    assert_allclose(result.relevance_matrix, np.reshape([fold.lambda_ for fold in folds], (-1, 4, 4)).mean(axis=0))
    if np.ptp(profiles) > 1e-9:
        assert result.stability == pytest.approx(spearmanr(profiles.T)[0][np.triu_indices(4, 1)].mean())
    assert not hasattr(model, "classes_")


def test_the_default_is_ten_times_five_folds_with_a_progress_bar(capsys):
    result = validate(GMLVQ(max_iter=1, tol=0), X, y, n_jobs=1)
    assert len(result.scores) == 50 and result.confusion.sum(axis=1).tolist() == [300] * 3
    assert "/50" in capsys.readouterr().err


def test_two_processes_give_the_same_result():
    one, two = (validate(GMLVQ(**SHORT), X, y, 3, n_jobs=n, progress=False) for n in (1, 2))
    assert_allclose(one.scores, two.scores)
    assert_allclose(one.relevances, two.relevances)


@pytest.mark.parametrize("table", [FRAME, X], ids=["frame", "array"])
def test_features_selected_in_each_fold_are_matched_by_name(table):
    pipeline, cv = make_pipeline(StandardScaler(), SelectKBest(k=2), GMLVQ(**SHORT)), KFold(6)
    cv = [(test, train) for train, test in cv.split(X)]  # small training sets, which disagree
    result = validate(pipeline, table, y, cv, **QUIET)
    expected = np.zeros((6, 4))
    for row, fold in zip(
        expected, cross_validate(pipeline, table, y, cv=cv, return_estimator=True)["estimator"], strict=True
    ):
        row[fold[1].get_support()] = fold[2].feature_importances_
    assert len(np.unique(expected > 0, axis=0)) > 1
    names = list("abcd") if table is FRAME else ["x0", "x1", "x2", "x3"]
    assert_allclose(result.relevances["mean"].reindex(names, fill_value=0), expected.mean(axis=0))


def test_a_search_over_a_pipeline_that_encodes_text():
    encode = make_column_transformer(
        (OneHotEncoder(), ["sex"]), remainder="passthrough", verbose_feature_names_out=False
    )
    search = GridSearchCV(make_pipeline(encode, GMLVQ(**SHORT)), {"gmlvq__gamma": [1, 5]}, cv=2)
    frame, cv = FRAME.assign(sex=["f", "m"] * 45), StratifiedKFold(3)
    result = validate(search, frame, y, cv, **QUIET)
    assert_allclose(1 - result.scores["error"], cross_validate(search, frame, y, cv=cv)["test_score"])
    assert set(result.relevances.index) == {*"abcd", "sex_f", "sex_m"}


def test_prototypes_are_matched_before_they_are_averaged():
    table, cluster = blobs(120, 5, 4, gap=12)
    table = table[:, ::-1]  # the first column, by which a model sorts its prototypes, is noise
    result = validate(GMLVQ(prototypes_per_class=2, **SHORT | {"max_iter": 0}), table, cluster // 2, 4, **QUIET)
    assert result.prototypes_std.to_numpy().max() < 0.5


def test_groups_stop_a_leak():
    rng, groups = np.random.default_rng(0), np.arange(160) % 40
    table, labels = rng.normal(size=(40, 60))[groups], groups % 2
    leaky, honest = (
        validate(GMLVQ(**SHORT), table, labels, 4, g, **QUIET).scores["error"].mean() for g in (None, groups)
    )
    assert leaky < 0.1 and honest > 0.3
    with pytest.raises(ValueError, match="both sides"):
        validate(GMLVQ(**SHORT), table, labels, list(KFold(3).split(table)), groups, **QUIET)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_empty_rows_and_a_class_of_one_row(n_classes):
    table, labels = np.vstack([X, np.full(4, np.nan), [0, 0, 0, 9]]), np.r_[y % n_classes, 0, 9]
    result = validate(GMLVQ(**SHORT), table, labels, 3, **QUIET)
    assert result.confusion.to_numpy().sum() == 91 and result.confusion.loc[9, 9] == 0
    assert result.summary.notna().to_numpy().all()


def test_leave_one_out_and_a_single_split(tmp_path):
    result = validate(GMLVQ(**SHORT), X[:12], y[:12], LeaveOneOut(), **QUIET)
    assert (
        result.scores["error"].tolist()
        == (cross_val_predict(GMLVQ(**SHORT), X[:12], y[:12], cv=LeaveOneOut()) != y[:12]).tolist()
    )
    result.to_html(tmp_path / "report.html")
    single = validate(GMLVQ(**SHORT), X, y, [(range(60), range(60, 90))], **QUIET)
    assert single.scores["error"][0] == pytest.approx(1 - GMLVQ(**SHORT).fit(X[:60], y[:60]).score(X[60:], y[60:]))
    single.to_html(tmp_path / "report.html")


def test_masked_entries_are_gaps_in_every_fold():
    mask = np.eye(90, 4, dtype=bool)
    tables = np.ma.array(np.where(mask, 1e9, X), mask=mask), np.where(mask, np.nan, X)
    assert_allclose(*(validate(GMLVQ(**SHORT), table, y, 3, **QUIET).prototypes for table in tables))


def test_refusals():
    with pytest.raises(TypeError, match="LogisticRegression"):
        validate(LogisticRegression(), X, y)
    with pytest.raises(ValueError, match="groups must"):
        validate(GMLVQ(), X, y, groups=[1, 2])
    with pytest.raises(ValueError, match="cv must .* 1"):
        validate(GMLVQ(), X, y, cv=1)

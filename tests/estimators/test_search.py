"""GMLVQCV: what it chooses, on which rows, and that it then serves as a model."""

import pickle

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from gmlvq import GMLVQCV, LGMLVQ, StabilitySelection, load, plots, save, validate
from gmlvq._toolkit.search import compare
from reference import blobs, cases_and_controls

INEXACT = {
    "check_sample_weight_equivalence_on_dense_data": "A weight is no count, here or in the four models.",
    "check_class_weight_classifiers": "On noise, under weights of 10⁷ to one, the choice among the candidates is luck.",
}
QUICK = dict(metrics=["sparse", "diagonal"], random_state=0)


@parametrize_with_checks([GMLVQCV(cv=2)], expected_failed_checks=lambda model: INEXACT)
def test_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def fitted():
    X, y = cases_and_controls(40, 60)
    return GMLVQCV(random_state=0).fit(X, y), X, y


def test_a_few_telling_columns_among_many_get_the_sparse_metric():
    search = GMLVQCV(random_state=0).fit(*blobs(150, 60, 2, gap=2))
    n_used = np.count_nonzero(search.feature_importances_)
    assert search.best_params_["penalty"] == "sparse" and len(search.prototypes_) == 2
    assert f"a sparse metric on {n_used} of 60 features, with 2 prototypes for 2 classes" in search.choice_


def test_a_chessboard_gets_more_prototypes():
    rng = np.random.default_rng(0)
    X, corners = rng.normal(size=(700, 8)), rng.choice([-2, 2], size=(700, 2))
    X[:, :2] += corners
    y = corners.prod(axis=1)
    search = GMLVQCV(random_state=0).fit(X[:200], y[:200])
    assert len(search.prototypes_) > 2 and search.score(X[200:], y[200:]) > 0.9


def test_classes_that_differ_only_in_shape_get_local_metrics():
    y = np.arange(300) % 2
    X = np.random.default_rng(0).normal(size=(300, 10)) * np.where(np.arange(10) % 2 == y[:, None], 2, 1)
    assert isinstance(GMLVQCV(random_state=0).fit(X, y).best_estimator_, LGMLVQ)
    assert not isinstance(GMLVQCV(metrics=["full", "sparse"]).fit(X, y).best_estimator_, LGMLVQ)


def test_a_tie_is_a_shortfall_within_its_standard_error():
    best = np.array([0.9, 0.7, 0.8, 0.6, 0.9])
    steady, wavering = best - 0.01, best - [0.06, -0.04, 0.05, -0.05, 0.03]
    trials = pd.DataFrame({"scores": [steady, wavering, best], "error": 0.1, "evidence": 10})
    assert compare(trials, False)["as_good_as_best"].tolist() == [False, True, True]


def test_the_scores_are_scikit_learns_for_the_same_model_and_folds():
    X, y = blobs(120, 6, gap=1.5)
    weight, folds = 1 + np.arange(120) % 4, StratifiedKFold(3)
    search = GMLVQCV(metrics="diagonal", cv=folds, scoring="f1_macro", class_weight={0: 3}, random_state=0).fit(X, y)
    expected = cross_val_score(search.best_estimator_, X, y, cv=folds, scoring="f1_macro")
    assert_allclose(search.cv_results_.filter(like="split").iloc[search.best_index_], expected)
    assert search.best_score_ == pytest.approx(expected.mean())

    search.set_params(scoring="accuracy", class_weight=None).fit(X, y, weight)
    model = search.best_estimator_
    expected = [
        clone(model).fit(X[train], y[train], weight[train]).score(X[test], y[test], weight[test])
        for train, test in folds.split(X, y)
    ]
    assert_allclose(search.cv_results_.filter(like="split").iloc[search.best_index_], expected)


def test_groups_keep_it_from_learning_the_patients():
    """Each patient has six near-copies and a label at random, so nothing can be learned about a new one."""
    rng, patients = np.random.default_rng(0), np.arange(240) // 6
    X, y = rng.normal(size=(40, 10))[patients] + 0.05 * rng.normal(size=(240, 10)), patients % 2
    leaky, honest = GMLVQCV(random_state=0).fit(X, y), GMLVQCV(random_state=0).fit(X, y, groups=patients)
    assert leaky.cv_results_["error"].min() < 0.05 and honest.cv_results_["error"].min() > 0.25
    with pytest.raises(ValueError, match="both sides of a split"):
        GMLVQCV(cv=KFold(3, shuffle=True, random_state=0)).fit(X, y, groups=patients)


@pytest.mark.parametrize("shape", [(60, 200), (120, 10)])
def test_on_noise_it_says_so_and_claims_little(shape):
    search = GMLVQCV(random_state=0).fit(*blobs(*shape, 2, gap=0))
    assert "no candidate clearly beat guessing" in search.choice_ and search.best_index_ == 0
    assert search.predict_proba(blobs(300, shape[1], 2, seed=1, gap=0)[0]).max(axis=1).mean() < 0.65


def test_where_guessing_is_hard_to_beat_a_candidate_that_trails_it_is_not_taken():
    """Under these weights, always answering 0 is nearly perfect."""
    trials = pd.DataFrame({"scores": [[0.6] * 3, [0.98] * 3], "error": [0.05, 0], "evidence": [-25, -1]})
    assert compare(trials, False)["as_good_as_best"].tolist() == [False, True]


def test_folds_without_a_score_are_reported():
    X, y = cases_and_controls(2, 48)
    with pytest.warns(UserWarning, match="finite scores in only 2 of 5 folds"):
        GMLVQCV(scoring="roc_auc", class_weight="balanced", **QUICK).fit(X, y)


def test_a_log_loss_is_scored_in_the_folds_that_have_every_class():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(UserWarning, match="finite scores in only 4 of 5 folds"):
        assert GMLVQCV(scoring="neg_log_loss", **QUICK).fit(X[:104], y[:104]).score(X[:104], y[:104]) > 0.95
    with pytest.raises(ValueError, match="Stratify the folds"):
        GMLVQCV(cv=KFold(3)).fit(X, y)


def test_the_search_and_the_selector_run_under_joblibs_multiprocessing():
    X, y = blobs()
    with joblib.parallel_config("multiprocessing"):
        assert GMLVQCV(n_jobs=2, cv=2, **QUICK).fit(X, y).score(X, y) > 0.9
        assert StabilitySelection(n_splits=2, n_jobs=2, random_state=0).fit(X, y).get_support()[:3].all()


def test_validate_refuses_groups_that_only_the_search_would_get():
    with pytest.raises(ValueError, match="Pass them as groups="):
        validate(GMLVQCV(), *blobs(), params={"groups": np.arange(90) // 3})


def test_rows_without_weight_or_measurements_take_no_part():
    X, y = blobs(90, 5)
    splits = list(StratifiedKFold(3).split(X, y))
    plain = GMLVQCV(cv=splits, **QUICK).fit(X, y)

    spoiled = np.vstack([np.full(5, np.nan), np.full(5, 1e3), X])
    shifted = [(np.r_[0, train + 2], np.r_[1, test + 2]) for train, test in splits]
    with pytest.warns(UserWarning, match="no measurement at all") as caught:
        search = GMLVQCV(cv=shifted, **QUICK).fit(spoiled, np.r_[0, 9, y], np.r_[1, 0, np.ones(90)])
    assert len(caught) == 1
    pd.testing.assert_frame_equal(search.cv_results_, plain.cv_results_)


def test_a_class_of_one_row_is_always_trained_on():
    X, y = blobs(61, 4, 2)
    X[-1], y[-1] = -8, 7
    assert GMLVQCV(**QUICK).fit(X, y).classes_.tolist() == [0, 1, 7]


def test_processes_give_the_same_result_and_a_bar_counts_the_fits(capsys):
    X, y = blobs()
    alone = GMLVQCV(**QUICK).fit(X, y)
    assert not capsys.readouterr().err
    shared = GMLVQCV(n_jobs=2, verbose=True, **QUICK).fit(X, y)
    assert "10/10" in capsys.readouterr().err
    pd.testing.assert_frame_equal(alone.cv_results_, shared.cv_results_, atol=1e-4)


def test_it_answers_as_its_winner_does(fitted):
    search, X, _ = fitted
    best = search.best_estimator_
    for method in ("predict", "predict_proba", "decision_function", "transform", "certainty"):
        assert_array_equal(getattr(search, method)(X), getattr(best, method)(X))
    assert_array_equal(search.lambda_, best.lambda_)
    assert search.explain(X.iloc[0]).features.index[0] == "e"
    assert plots.relevances(search).get_yticklabels()[0].get_text() == "e"
    plt.close()


def test_it_is_saved_and_pickled_whole(fitted, tmp_path):
    search, X, _ = fitted
    search = pickle.loads(pickle.dumps(search)).set_output(transform="pandas")
    save(search, tmp_path / "search")
    loaded = load(tmp_path / "search")
    assert (loaded.choice_, loaded.best_params_) == (search.choice_, search.best_params_)
    assert loaded.get_params() == search.get_params()
    pd.testing.assert_frame_equal(loaded.cv_results_, search.cv_results_)
    pd.testing.assert_frame_equal(loaded.transform(X), search.transform(X))
    assert_array_equal(loaded.predict_proba(X), fitted[0].predict_proba(X))

    with pytest.raises(TypeError, match="save the best_estimator_"):
        save(search.set_params(cv=KFold()), tmp_path / "search")
    with pytest.raises(NotFittedError):
        save(GMLVQCV(), tmp_path / "search")


def test_validate_nests_it_and_says_so(tmp_path):
    X, y = cases_and_controls(30, 30)
    result = validate(GMLVQCV(**QUICK), X, y, cv=3, groups=np.arange(60) // 2, progress=False)
    assert result.relevances.index[0] == "e" and "inner cross-validation (GMLVQCV)" in result.methods
    result.to_html(tmp_path / "report.html")
    assert result.estimator.choice_ in result.methods and "GMLVQCV" in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize(
    ("options", "groups", "words"),
    [
        ({"metrics": ["dense"]}, None, "metrics must name"),
        ({"metrics": []}, None, "metrics must name"),
        ({"cv": 1}, None, "cv must be"),
        ({"cv": []}, None, "used up"),
        ({"cv": "five"}, None, "cv must be"),
        ({"scoring": ["accuracy"]}, None, "scoring must be"),
        ({"scoring": lambda model, X, y: np.nan}, None, "no finite score"),
        ({"class_weight": "even"}, None, "class_weight must be"),
        ({}, np.zeros(90), "No sample can be held out"),
        ({}, np.zeros(9), r"groups must have shape \(90,\)"),
        ({}, np.r_[np.arange(89), np.nan], "group of sample 89 is missing"),
    ],
)
def test_a_failed_fit_names_the_cause_and_changes_nothing(options, groups, words):
    X, y = blobs()
    search = GMLVQCV(metrics="diagonal").fit(X, y)
    before = search.predict_proba(X)
    with pytest.raises(ValueError, match=words):
        search.set_params(**options).fit(-X, y, groups=groups)
    assert_array_equal(search.predict_proba(X), before)


def test_a_notebook_shows_what_was_chosen_and_on_how_many_features():
    X, y = np.random.default_rng(0).normal(size=(60, 7)), np.arange(60) % 2
    X[:, 0] += 9 * y
    search = GMLVQCV(metrics="sparse", random_state=0)
    assert "text/html" in search._repr_mimebundle_()
    assert search.fit(X, y).choice_ in search._repr_mimebundle_()["text/html"]
    n_used = np.count_nonzero(search.feature_importances_)
    assert f"on {n_used} of 7 features" in search.best_estimator_._repr_mimebundle_()["text/html"]

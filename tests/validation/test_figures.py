"""The figures of a validation pool all held-out rows, as scikit-learn's `cross_val_predict` and metrics do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.calibration import calibration_curve
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from gmlvq import GLVQ, GMLVQ, validate
from reference import blobs, cases_and_controls

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUIET = dict(progress=False, n_jobs=1)
X, y = cases_and_controls()


def random_study(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(6, 25, rng.integers(2, 5))
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    table = rng.normal(size=(len(labels), 4)) + 1.5 * np.eye(4)[labels]
    groups = rng.integers(0, rng.integers(8, 20), len(labels))
    k = int(rng.integers(3, 7))
    splitter = [
        selection.KFold(k, shuffle=True, random_state=seed),
        selection.StratifiedKFold(k),
        selection.LeaveOneOut(),
        selection.GroupKFold(k),
        selection.StratifiedGroupKFold(k),
        selection.LeaveOneGroupOut(),
    ][seed % 6]
    return table, labels, splitter, groups if seed % 6 > 2 else None


@pytest.mark.parametrize("seed", range(18))
def test_every_row_counts_under_any_splitter(seed):
    table, labels, cv, groups = random_study(seed)
    model = GMLVQ(max_iter=5, tol=0)
    result = validate(model, table, labels, cv, groups, **QUIET)
    params = {} if groups is None else {"groups": groups}
    predicted, p = (
        selection.cross_val_predict(model, table, labels, groups=groups, cv=cv, params=params, method=method)
        for method in ("predict", "predict_proba")
    )

    auc = metrics.roc_auc_score(labels, p[:, 1] if p.shape[1] == 2 else p, multi_class="ovr")
    expected = [np.mean(predicted != labels), metrics.balanced_accuracy_score(labels, predicted), auc]
    assert_allclose(result.summary["mean"], expected)
    assert (result.summary["low"] <= expected).all() and (result.summary["high"] >= expected).all()
    assert_array_equal(result.confusion, metrics.confusion_matrix(labels, predicted))

    rates = result.class_rates
    (negatives, false_alarms), _ = metrics.multilabel_confusion_matrix(labels, predicted).transpose(1, 2, 0)
    assert_allclose(rates["sensitivity"], metrics.recall_score(labels, predicted, average=None))
    assert_allclose(rates["precision"], metrics.precision_score(labels, predicted, average=None, zero_division=np.nan))
    assert_allclose(rates["specificity"], negatives / (negatives + false_alarms))
    losses = [metrics.log_loss(labels, p), metrics.brier_score_loss(labels, p)]
    assert_allclose(result.probability_scores["mean"], losses)

    held_out = result.predictions.sort_values("row")
    assert_array_equal(held_out[["row", "truth", "prediction"]].T, [range(len(labels)), labels, predicted])
    assert_allclose(held_out.filter(like="p_"), p)


def test_leave_one_out_gives_the_pooled_balanced_accuracy():
    summary = validate(GMLVQ(), X, y, selection.LeaveOneOut(), **QUIET).summary
    predicted = selection.cross_val_predict(GMLVQ(), X, y, cv=selection.LeaveOneOut())
    assert summary.loc["balanced_accuracy", "mean"] == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert 0.5 < summary.loc["auc", "mean"] < 0.8


def test_a_model_that_finds_no_case_is_at_chance_and_says_so():
    result = validate(GMLVQ(class_weight={"case": 1e-3}), *cases_and_controls(3, 57), 5, **QUIET)
    assert result.class_rates.loc["case", "sensitivity"] == 0
    assert result.summary.loc["balanced_accuracy", "mean"] == pytest.approx(0.5, abs=0.02)
    assert result.summary.loc["balanced_accuracy", "standard_error"] > 0.1
    assert any("No held-out sample of class “case”" in caution for caution in result.cautions)


def test_one_fold_with_both_classes_does_not_stand_for_all():
    patients = np.r_[np.arange(15), 14, np.arange(15, 59)]
    result = validate(GMLVQ(), X, y, selection.LeaveOneGroupOut(), patients, positive="case", **QUIET)
    assert result.scores["auc"].count() == 1 and result.roc_std.isna().all(axis=None)
    held_out = result.predictions
    auc = metrics.roc_auc_score(held_out["truth"] == "case", held_out["score"])
    assert result.summary.loc["auc", "mean"] == pytest.approx(auc)
    assert result.summary.loc["error", "mean"] == pytest.approx(1 - np.trace(result.confusion) / 60)


def test_predictions_tell_the_row_the_repeat_and_the_fold():
    cv = selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    frame = X.set_axis([f"patient {i}" for i in range(60)])
    held_out = validate(GLVQ(), frame, y, cv, **QUIET).predictions
    for number, (_, test) in enumerate(cv.split(X, y)):
        rows = held_out[(held_out["repeat"] == number // 3) & (held_out["fold"] == number % 3)]
        assert rows["row"].tolist() == test.tolist() and rows.index.equals(frame.index[test])


def test_chance_is_what_guessing_gets():
    baselines = {"prior": DummyClassifier()}
    result = validate(GLVQ(), X, y, 3, baselines=baselines, **QUIET)
    assert_allclose(result.summary["chance"], result.comparison.loc["prior"].iloc[:3])
    prior = np.tile([0.25, 0.75], (60, 1))
    guessed = [metrics.log_loss(y, prior), metrics.brier_score_loss(y, prior)]
    assert_allclose(result.probability_scores["chance"], guessed)


def test_on_a_cohort_the_intervals_are_clopper_pearsons_and_delongs():
    table, labels = blobs(500, 4, 2, gap=1)
    model = GLVQ().fit(table[:100], labels[:100])
    table, labels = table[100:], labels[100:]
    summary = validate(model, table, labels, "prefit").summary
    exact = stats.binomtest(int((model.predict(table) != labels).sum()), 400).proportion_ci(method="exact")
    assert_allclose(summary.loc["error", ["low", "high"]], exact, atol=1e-3)

    scores = model.decision_function(table)
    wins = scores[labels == 1, None] > scores[labels == 0]
    variance = wins.mean(axis=1).var(ddof=1) / 200 + wins.mean(axis=0).var(ddof=1) / 200
    assert summary.loc["auc", "standard_error"] == pytest.approx(np.sqrt(variance), rel=0.01)


def test_copies_within_a_group_do_not_narrow_an_interval():
    model, copies = GLVQ().fit(X[::2], y[::2]), np.repeat(np.arange(1, 60, 2), 5)
    once = validate(model, X[1::2], y[1::2], "prefit").summary
    grouped = validate(model, X.iloc[copies], y[copies], "prefit", copies).summary
    assert_allclose(grouped["standard_error"], once["standard_error"], rtol=0.1)
    ungrouped = validate(model, X.iloc[copies], y[copies], "prefit").summary
    assert_allclose(grouped["low"], once["low"], atol=0.05)
    assert (ungrouped["low"] > grouped["low"] + 0.05).all()


def test_the_intervals_hold_the_truth_in_a_small_simulation():
    held = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        labels = np.arange(4060) % 2
        table = rng.normal(size=(4060, 3)) + 0.8 * labels[:, None]
        result = validate(GLVQ(max_iter=2, tol=0), table[:60], labels[:60], 3, **QUIET)
        low, high = result.summary.loc["error", ["low", "high"]]
        held.append(low <= 1 - result.estimator.score(table[60:], labels[60:]) <= high and high - low < 0.4)
    assert np.mean(held) >= 0.93


def test_baselines_share_the_folds_and_get_the_corrected_test():
    cv = selection.RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    baselines = {"logistic": LogisticRegression(), "svm": SVC(), "GMLVQ": GMLVQ()}
    comparison = validate(GMLVQ(), X, y, cv, baselines=baselines, **QUIET).comparison
    assert comparison.index.tolist() == ["GMLVQ (validated)", *baselines]
    for figure, scoring in {"error": "accuracy", "balanced_accuracy": "balanced_accuracy"}.items():
        ours = selection.cross_val_score(GMLVQ(), X, y, cv=cv, scoring=scoring)
        for name in ("logistic", "svm"):
            gaps = ours - selection.cross_val_score(baselines[name], X, y, cv=cv, scoring=scoring)
            t = stats.ttest_1samp(gaps, 0).statistic / np.sqrt(1 + 10 / 4)
            assert comparison.loc[name, f"{figure}_p"] == pytest.approx(2 * stats.t.sf(abs(t), 9))
            sign = 1 if figure == "error" else -1
            assert comparison.loc[name, f"{figure}_difference"] == pytest.approx(sign * gaps.mean())
            reach = comparison.loc[name, f"{figure}_high"] - comparison.loc[name, f"{figure}_difference"]
            assert reach == pytest.approx(stats.t.isf(0.025, 9) * gaps.mean() / t)
        assert comparison.loc["GMLVQ", f"{figure}_p"] == 1
    for figure in ("error", "balanced_accuracy", "auc"):
        assert_allclose(comparison[f"{figure}_difference"][1:], comparison[figure][1:] - comparison[figure].iloc[0])
    accuracy = selection.cross_val_score(SVC(), X, y, cv=cv).mean()
    assert comparison.loc["svm", "error"] == pytest.approx(1 - accuracy)


def test_on_a_cohort_baselines_are_paired_by_row():
    ours, theirs = GMLVQ().fit(X[::2], y[::2]), DummyClassifier().fit(X[::2], y[::2])
    result = validate(ours, X[1::2], y[1::2], "prefit", baselines={"prior": theirs})
    errors = [1.0 * (model.predict(X[1::2]) != y[1::2]) for model in (ours, theirs)]
    assert result.comparison.loc["prior", "error_p"] == pytest.approx(stats.ttest_rel(*errors).pvalue)
    assert_array_equal(result.estimator.prototypes_, ours.prototypes_)
    assert result.summary.loc["error", "mean"] == errors[0].mean()


def test_two_areas_are_compared_by_delongs_variance():
    table, labels = blobs(300, 4, 2, gap=1)
    ours, theirs = GLVQ().fit(table[:20], labels[:20]), LogisticRegression().fit(table[:100], labels[:100])
    table, labels = table[100:], labels[100:]
    row = validate(ours, table, labels, "prefit", baselines={"logistic": theirs}).comparison.loc["logistic"]
    scores = np.array([model.decision_function(table) for model in (theirs, ours)])
    change = np.subtract(*1.0 * (scores[:, labels == 1, None] > scores[:, None, labels == 0]))
    variance = change.mean(axis=1).var(ddof=1) / 100 + change.mean(axis=0).var(ddof=1) / 100
    assert row["auc_p"] == pytest.approx(2 * stats.t.sf(abs(change.mean()) / np.sqrt(variance), 199))


def test_two_large_groups_among_small_ones_do_not_fool_the_interval():
    sizes = np.r_[30, 30, np.resize([1, 2, 3, 4], 22)]
    groups = np.repeat(np.arange(24), sizes)
    model = GLVQ().fit([[-1.0], [1.0]], [0, 1])
    held = []
    for rng in map(np.random.default_rng, range(100)):
        noise = rng.normal(size=(24, 1))[groups] + 0.5 * rng.normal(size=(len(groups), 1))
        summary = validate(model, noise, groups % 2, "prefit", groups).summary
        held.append((summary["low"] <= 0.5) & (summary["high"] >= 0.5))
    assert np.mean(held, axis=0).min() >= 0.92


@pytest.mark.parametrize(("n_features", "n_copies"), [(5, 3), (40, 3), (10, 12)])
def test_replicates_without_groups_get_a_warning(n_features, n_copies):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(30), n_copies)
    table = rng.normal(size=(30, n_features))[patient] + 0.05 * rng.normal(size=(len(patient), n_features))
    with pytest.warns(UserWarning, match="groups="):
        validate(GLVQ(), table, patient % 2, 2, **QUIET)
    independent = rng.normal(size=table.shape)
    assert "groups=" not in repr(validate(GLVQ(), independent, patient % 2, 2, **QUIET))


def test_a_feature_that_is_the_label_is_named():
    is_case = y == "case"
    days = np.where(is_case, 0, 60) + np.arange(60.0) % 50
    for leak in (1.0 - is_case, days, np.where(np.arange(60) % 7, is_case, np.nan)):
        with pytest.warns(UserWarning, match="“survived” gives the class away"):
            validate(GMLVQ(), X.assign(survived=leak), y, 2, **QUIET)
    assert validate(GMLVQ(), *load_iris(return_X_y=True), 2, **QUIET).cautions == ()


def test_grouped_folds_are_stratified_and_differ_between_repeats():
    groups = np.arange(60) // 3
    held_out = validate(GLVQ(max_iter=0), X, y, groups=groups, **QUIET).predictions
    assert (held_out.query("truth == 'case'").groupby(["repeat", "fold"]).size() == 3).all()
    assert len(set(held_out.query("fold == 0").groupby("repeat")["group"].agg(frozenset))) == 10


def test_a_cohort_that_is_the_training_set_or_in_other_units_is_pointed_out():
    model = GMLVQ().fit(X, y)
    for cohort, words in [
        (X, "very samples"),
        (X.assign(a=0.0), "very samples"),
        (X.assign(c=1000 * X.c), "Feature 'c'"),
    ]:
        with pytest.warns(UserWarning, match=words):
            assert any(words in caution for caution in validate(model, cohort, y, "prefit").cautions)
    controls = validate(model, X[15:], y[15:], "prefit")
    assert controls.summary.loc["auc"][["mean", "low", "high"]].isna().all()
    assert "No sample of class “case” was tested" in " ".join(controls.cautions)


@pytest.mark.parametrize("positive", ["case", "control"])
def test_the_positive_class_sets_the_calibration_and_the_threshold(positive):
    result = validate(GMLVQ(), X, y, 5, positive=positive, **QUIET)
    is_positive, p = result.predictions["truth"] == positive, result.predictions[f"p_{positive}"]
    false, true, thresholds = metrics.roc_curve(is_positive, p, drop_intermediate=False)
    for wanted in (0.6, 0.8, 0.95, 1):
        i = np.argmax(true >= wanted)
        found = result.threshold(wanted)
        assert_allclose(found[["threshold", "sensitivity", "specificity"]], [thresholds[i], true[i], 1 - false[i]])

    # Our bins are scikit-learn's five, moved by half of one.
    observed, predicted = calibration_curve(is_positive, (p + 0.1) / 1.2, n_bins=6)
    assert_allclose(result.calibration[["predicted", "observed"]].T, [1.2 * predicted - 0.1, observed])


def test_the_permutation_test_tells_signal_from_noise():
    signal = validate(GLVQ(), *blobs(40, 3, 2), 2, n_permutations=19, **QUIET)
    assert signal.permutation_p == 1 / 20 and not signal.cautions
    noise = [np.random.default_rng(seed).normal(size=(40, 3)) for seed in range(40)]
    labels = np.arange(40) % 2
    model = GLVQ().fit(noise[0][:20], labels[:20])
    p_values = [validate(model, table, labels, "prefit", n_permutations=99).permutation_p for table in noise[1:]]
    assert 0.4 < np.mean(p_values) < 0.7 and np.mean(np.less_equal(p_values, 0.05)) < 0.13


@pytest.mark.parametrize("is_one_mixed", [False, True])
def test_shuffles_keep_a_groups_labels_together(is_one_mixed):
    groups = np.repeat(np.arange(4), 10)
    labels = groups % 2
    labels[0] = is_one_mixed
    model = GLVQ().fit([[0.0], [1.0]], [0, 1])
    result = validate(model, labels[:, None] * 1.0, labels, "prefit", groups, n_permutations=3999)
    # Of the six ways to label two groups in four, one is the real one. The odd row must find its place too.
    assert result.permutation_p == pytest.approx(1 / 120 if is_one_mixed else 1 / 6, rel=0.4)


def test_noise_is_called_chance_and_signal_is_not():
    noise = np.random.default_rng(0).normal(size=(60, 300))
    assert "relevances and prototypes mean nothing" in repr(validate(GMLVQ(), noise, np.arange(60) % 2, 5, **QUIET))
    assert validate(GMLVQ(), *blobs(), 5, **QUIET).cautions == ()


def test_leaks_that_the_splits_cannot_stop_are_pointed_out():
    frozen = make_pipeline(FrozenEstimator(SelectKBest(k=2).fit(X, y)), GLVQ())
    result = validate(frozen, X, y, 3, **QUIET)
    assert "frozen SelectKBest" in " ".join(result.cautions) and "except the frozen SelectKBest" in result.methods

    thrice = np.tile(np.arange(60), 3)
    for table, groups, is_leak in [(X, None, True), (X, thrice, False), (X > 0, None, False)]:
        cautions = validate(GLVQ(), table.iloc[thrice], y[thrice], 3, groups, **QUIET).cautions
        assert ("100% of the samples have a copy" in " ".join(cautions)) == is_leak


def test_folds_that_differ_in_their_classes_are_pointed_out():
    batches = np.repeat(range(4), 30)
    labels = np.concatenate([np.arange(30) < n for n in (5, 8, 22, 25)])
    table = np.random.default_rng(2).normal(size=(120, 3)) + 0.5 * labels[:, None]
    result = validate(GMLVQ(), table, labels, selection.LeaveOneGroupOut(), batches, **QUIET)
    assert f"Within the folds the AUC averages {result.scores['auc'].mean():.2f}" in " ".join(result.cautions)
    assert "only guesses" in " ".join(validate(GLVQ(), X[5:25], y[5:25], selection.LeaveOneOut(), **QUIET).cautions)


def test_a_class_of_two_patients_widens_the_interval_and_is_pointed_out():
    patients = np.repeat(range(22), 10)
    labels = patients < 2
    table = np.random.default_rng(0).normal(size=(220, 1)) + np.where(labels, 9, 0)[:, None]
    table[20:60:4] = 9
    result = validate(GLVQ().fit([[0], [9]], [False, True]), table, labels, "prefit", patients)
    assert result.summary.loc["balanced_accuracy", "low"] < 0.7
    assert "fewer than 10 groups of class “True”" in " ".join(result.cautions)


def test_baselines_get_the_weights_or_the_methods_say_that_they_did_not():
    baselines = {"same": GLVQ(), "piped": make_pipeline(GLVQ())}
    params = {"sample_weight": np.where(y == "case", 9.0, 1)}
    result = validate(GLVQ(), X, y, 3, baselines=baselines, params=params, **QUIET)
    assert result.comparison.loc["same", "error_difference"] == 0 != result.comparison.loc["piped", "error_difference"]
    assert "“piped” did not get sample_weight" in result.methods


def test_twelve_rows_cannot_give_a_p_of_zero():
    result = validate(GLVQ(), *blobs(12, 3, 2, gap=30), 3, baselines={"guess": DummyClassifier()}, **QUIET)
    assert result.comparison.loc["guess", "auc_p"] == pytest.approx(stats.binomtest(12, 12).pvalue)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: validate(GMLVQ(), *cases_and_controls(1, 59)), "without the class 'case'.*two samples"),
        (lambda: validate(GMLVQ(), X, y, groups=np.where(y == "case", 99, range(60))), "'case'.*in two groups"),
        (lambda: validate(GMLVQ(), X, y, [(range(40), range(30, 60))]), "sample 30, or its group, on both sides"),
        (lambda: validate(GMLVQ(), X, y, positive="Case"), "positive= .* got 'Case'"),
        (lambda: validate(GMLVQ(), *blobs(), positive=1), "y == that class"),
        (lambda: validate(GMLVQ(), *blobs(), positive="case"), "set it to None"),
        (lambda: validate(GLVQ(), X, y, 2, **QUIET).threshold(0.9), "positive="),
        (lambda: validate(GLVQ(), X, y, 2, positive="case", **QUIET).threshold(90), "between 0 and 1"),
        (lambda: validate(GMLVQ(), X, y, baselines=[SVC()]), "must map names"),
        (lambda: validate(GMLVQ(), X, y, baselines={"line": LinearRegression()}), "'line'.* must be a classifier"),
        (lambda: validate(GMLVQ(), X, y, "prefit"), "fitted already"),
        (lambda: validate(GMLVQ().fit(X, y), X, pd.Series(y).str.title(), "prefit"), "not one of the model's"),
        (lambda: validate(GMLVQ().fit(X, y), X[list("bacdef")], y, "prefit"), "same order"),
        (lambda: validate(GMLVQ(), X, y[1:]), "60 samples, but y has 59"),
    ],
)
def test_refusals_name_their_cause(call, words):
    with pytest.raises(ValueError, match=words):
        call()

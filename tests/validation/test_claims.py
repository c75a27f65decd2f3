"""Validating with a nuisance, and with a selection."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFECV
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, StratifiedKFold, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from gmlvq import GMLVQ, GMLVQCV, StabilitySelection, validate
from gmlvq._estimators.pipelines import unwrap
from gmlvq._toolkit.confounding import shuffles
from reference import blobs, hospitals

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUIET = {"progress": False, "n_jobs": 1}


def panel(bound=0.1):
    return make_pipeline(StabilitySelection(bound, n_splits=3, random_state=0), GMLVQ())


def test_each_fold_learns_the_directions_from_its_own_rows():
    X, y, site = hospitals(200, 0.8)
    splits = list(StratifiedKFold(3).split(X, y))
    result = validate(GMLVQ(), X, y, splits, nuisance=site, baselines={"plain": GMLVQ()}, **QUIET)
    by_hand = [GMLVQ().fit(X[a], y[a], nuisance=site[a]).predict_proba(X[b])[:, 1] for a, b in splits]
    assert_allclose(result.predictions["p_1"], np.concatenate(by_hand))
    plain = np.concatenate([GMLVQ().fit(X[a], y[a]).predict(X[b]) != y[b] for a, b in splits])
    assert result.comparison.loc["plain", "error"] == pytest.approx(
        np.average(plain, weights=result.predictions.weight)
    )
    assert "baselines were trained without" in result.methods and "ignored 1 direction" in result.methods


def test_a_shift_is_gone_from_the_view_and_a_wider_spread_is_not(tmp_path):
    X, y, site = hospitals(600, 0.7)
    age = np.random.default_rng(1).normal(60, 10, 600)
    X[:, 14:] += age[:, None] / 10
    nuisance = pd.DataFrame({"<b>site": site, "age": age})
    result = validate(GMLVQ(), X, y, 3, nuisance=nuisance, **QUIET)
    table = result.nuisance
    assert table["kind"].tolist() == ["categories", "covariate"]
    assert (table["in_columns"] > 0.5).all() and (table["low"] < 0).all() and (table["high"] < 0.3).all()
    assert not result.cautions

    result.to_html(tmp_path / "report.html")
    for page in ((tmp_path / "report.html").read_text(encoding="utf-8"), result._repr_html_()):
        assert "&lt;b&gt;site" in page and "<b>site" not in page

    X[:, 19] = np.where(site, np.resize([8, 8, -8, -8], 600), 0) + X[:, 19] / 10
    X = X[:, [0, 1, 19]]
    spread = validate(GMLVQ(penalty=None, max_iter=0), X, y, 3, nuisance=site, **QUIET)
    assert spread.nuisance.loc["nuisance", "low"] > 0.5 and "can still be told" in spread.cautions[0]


def test_the_score_is_that_of_the_nearest_row_of_the_class_in_another_group():
    X, y, site = hospitals(120, 0.7)
    groups = np.arange(120) // 4
    model = GMLVQ().fit(*hospitals(200, 0.9, seed=1)[:2])
    result = validate(model, X, y, "prefit", groups, nuisance=site, **QUIET)
    view = model.transform(X)
    wrong = chance = 0
    for i in range(120):
        others = np.flatnonzero((y == y[i]) & (groups != groups[i]))
        wrong += site[others[np.linalg.norm(view[others] - view[i], axis=1).argmin()]] != site[i]
        chance += np.mean(site[others] != site[i])
    assert result.nuisance.loc["nuisance", "in_view"] == pytest.approx(1 - wrong / chance)
    assert "regressing" not in result.methods


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), make_pipeline(GMLVQ())),
        GridSearchCV(make_pipeline(StandardScaler(), GMLVQ()), {"gmlvq__gamma": [5]}, cv=2),
        CalibratedClassifierCV(GMLVQ(), cv=2),
        GMLVQCV(metrics="sparse", cv=2),
        panel(),
        FixedThresholdClassifier(GMLVQ(), threshold=0.3),
        TunedThresholdClassifierCV(GMLVQ(), cv=2, thresholds=5),
        RFECV(GMLVQ(), cv=2, step=6, min_features_to_select=14),
    ],
)
@pytest.mark.parametrize("is_routing", [False, True])
def test_the_nuisance_and_the_groups_reach_a_wrapped_model(estimator, is_routing):
    X, y, site = hospitals(240, 0.7)
    with config_context(enable_metadata_routing=is_routing):
        result = validate(estimator, X, y, 2, np.arange(240) % 120, nuisance=site, **QUIET)
    assert unwrap(result.estimator).estimator.ignored_.shape[0] == 1


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (GMLVQ(), "sample_weight"),
        (make_pipeline(StandardScaler(), GMLVQ()), "gmlvq__sample_weight"),
        (GridSearchCV(make_pipeline(StandardScaler(), GMLVQ()), {"gmlvq__gamma": [10]}, cv=2), "gmlvq__sample_weight"),
        (GridSearchCV(GMLVQ(), {"gamma": [10]}, cv=2), "sample_weight"),
    ],
)
def test_weights_arrive_beside_a_nuisance(estimator, name):
    X, y, site = hospitals(120, 0.7)
    weight = 1 + 4.0 * y
    result = validate(estimator, X, y, 2, nuisance=site, params={name: weight}, **QUIET)
    assert_allclose(result.estimator.predict_proba(X), GMLVQ().fit(X, y, weight, site).predict_proba(X), atol=0.02)


def test_a_shuffled_frame_keeps_its_nuisance():
    X, y, site = hospitals(120, 0.7)
    index = np.random.default_rng(0).permutation(120)
    result = validate(GMLVQ(), pd.DataFrame(X, index), y, 2, nuisance=pd.Series(site, index), **QUIET)
    assert_allclose(result.summary, validate(GMLVQ(), X, y, 2, nuisance=site, **QUIET).summary)


def only_the_site(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(200) % 2
    site = np.where(rng.random(200) < 0.85, y, 1 - y)
    return rng.normal(size=(200, 20)) + site[:, None], y, site


def test_where_only_the_site_tells_the_class_nothing_beats_chance():
    baselines = {"unadjusted": GMLVQ()}
    results = [
        validate(GMLVQ(), X, y, 3, nuisance=site, baselines=baselines, **QUIET)
        for X, y, site in map(only_the_site, range(12))
    ]
    assert sum("does not beat chance beyond the nuisance" not in repr(result) for result in results) <= 1
    assert_allclose(np.mean([result.comparison["auc"] for result in results], axis=0), 0.5, atol=0.06)
    assert validate(GMLVQ(), *only_the_site(0)[:2], 3, **QUIET).summary.loc["auc", "low"] > 0.6


def test_the_weights_give_each_site_the_same_shares_of_the_classes_and_the_metrics_use_them():
    X, y = blobs(300, 4, 3, gap=1)
    rng = np.random.default_rng(0)
    site = np.where(rng.random(300) < 0.5, y, rng.integers(3, size=300)).astype(str).astype(object)
    site[:30:3] = "only one class"
    site[30:60] = None
    result = validate(GMLVQ(), X, y, 3, nuisance=site, **QUIET)
    held_out = result.predictions.sort_values("row")
    weight = held_out["weight"]
    shares = pd.crosstab(site.astype(str), y, weight.to_numpy(), aggfunc="sum", normalize="index")
    assert_allclose(shares.loc[list("012")], 1 / 3, atol=1e-3)
    assert weight[:30:3].max() < 1e-2

    p = held_out.filter(like="p_")
    expected = [
        metrics.zero_one_loss(y, held_out["prediction"], sample_weight=weight),
        metrics.balanced_accuracy_score(y, held_out["prediction"], sample_weight=weight),
        metrics.roc_auc_score(y, p, multi_class="ovr", sample_weight=weight),
    ]
    assert_allclose(result.summary["mean"], expected)
    assert result.probability_scores["mean"].iloc[0] == pytest.approx(metrics.log_loss(y, p, sample_weight=weight))
    assert result.reject_curve["accuracy"][0] == pytest.approx(1 - expected[0])


def test_labels_are_shuffled_within_the_strata_of_the_nuisance():
    X, y, site = only_the_site(0)
    age = np.random.default_rng(1).normal(y)
    nuisance = pd.DataFrame({"site": pd.Categorical(site), "age": age})
    for groups in (np.arange(200), np.arange(200) // 2):
        shuffled = next(shuffles(y, groups, nuisance, 0))
        assert (shuffled != y).any()
        assert_array_equal(*(pd.crosstab([site, pd.qcut(age, 5)], labels) for labels in (y, shuffled)))

    # This model reads nothing but the site.
    model = GMLVQ().fit(X, site)
    assert validate(model, X, y, "prefit", n_permutations=99).permutation_p == 0.01
    cohorts = map(only_the_site, range(1, 21))
    p = [validate(model, X, y, "prefit", nuisance=site, n_permutations=19).permutation_p for X, y, site in cohorts]
    assert np.mean(p) > 0.35 and np.sum(np.less_equal(p, 0.05)) <= 3


def test_classes_that_never_meet_at_one_site_are_refused():
    X, y = blobs(180, 4, 3)
    site = (y + np.arange(180) // 90) % 3
    with pytest.raises(ValueError, match="No value of the nuisance has samples of every class"):
        validate(GMLVQ(), X, y, 2, nuisance=site, **QUIET)


def test_every_fold_reads_a_nuisance_as_the_final_model_does():
    """Without its one fractional value, the dose would be read as four categories."""
    X, y = blobs(120, 40, 2)
    dose = np.arange(120.0) // 2 % 4
    dose[0] = 0.5
    X += np.random.default_rng(0).normal(size=(4, 40))[dose.astype(int)]
    train, test = np.arange(20, 120), np.arange(20)
    result = validate(GMLVQ(), X, y, [(train, test)], nuisance=dose, **QUIET)
    by_hand = GMLVQ().fit(X[train], y[train], nuisance=dose[train] + 0.5)
    assert len(by_hand.ignored_) == len(result.estimator.ignored_) == 1
    assert_allclose(result.predictions["p_1"], by_hand.predict_proba(X[test])[:, 1], atol=1e-4)


def test_unrelated_categories_cost_no_accuracy():
    rng = np.random.default_rng(0)
    X, y = blobs(196, 62, 2, gap=1.6)
    X += 0.6 * rng.normal(size=(196, 3)) @ rng.normal(size=(3, 62))
    plain, adjusted = (
        validate(GMLVQ(), X, y, 5, nuisance=nuisance, **QUIET).predictions.eval("truth == prediction").mean()
        for nuisance in (None, rng.integers(60, 80, 196).astype(str))
    )
    assert adjusted > plain - 0.03


def test_groups_reach_the_selector_or_are_refused():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 5)
    y = patient % 2
    X = rng.normal(size=(60, 40))[patient] + 0.2 * rng.normal(size=(300, 40))
    X[:, 0] += 3 * y
    assert validate(panel(), X, y, 2, patient, **QUIET).estimator[0].get_support(indices=True).tolist() == [0]
    selector, model = panel()
    branched = validate(make_pipeline(make_union(selector), model), X, y, 2, patient, **QUIET)
    assert branched.estimator[-1].n_features_in_ == 1 < selector.fit(X, y).get_support().sum()
    with pytest.raises(ValueError, match="cannot pass through a resampler"):
        validate(resampling(RandomOverSampler(), selector, model), X, y, 2, patient, **QUIET)
    assert len(validate(resampling(RandomOverSampler(), model), X, y, 2, patient, **QUIET).predictions) == 300


def test_a_fold_with_an_empty_list_counts_as_a_guess(tmp_path):
    X, y = blobs(120, 8, 2)
    X[:60, :2] = np.random.default_rng(3).normal(size=(60, 2))
    X[60:, :2] *= 3
    early, late = np.arange(60), np.arange(60, 120)
    result = validate(
        panel(0.01), X, y, [(early, late), (late, early)], n_permutations=2, baselines={"same": panel(0.01)}, **QUIET
    )
    assert result.comparison.loc["same", "auc"] == result.summary.loc["auc", "mean"]
    guessed = result.predictions.loc[late]
    assert_array_equal(guessed[["prediction", "p_1", "score"]], [[0, 0.5, 0]] * 60)
    assert any(
        "60 sample(s), such as sample 60, were in a fold that selected no" in caution for caution in result.cautions
    )

    result.to_html(tmp_path / "report.html")
    assert (
        "Selected features" in (tmp_path / "report.html").read_text(encoding="utf-8")
        and "bound of 0.01" in result.methods
    )
    with pytest.raises(ValueError, match="list is empty"):
        validate(panel(0.01), X[:60], y[:60], 2, **QUIET)

"""Validating with a nuisance, and with a selection."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from gmlvq import GMLVQ, GMLVQCV, StabilitySelection, validate
from gmlvq._estimators.pipelines import unwrap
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
    assert result.comparison.loc["plain", "error"] == pytest.approx(plain.mean())
    assert "baselines were not adjusted" in result.methods and "ignored 1 direction" in result.methods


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
    for page in ((tmp_path / "report.html").read_text(), result._repr_html_()):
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
    ],
)
def test_the_nuisance_reaches_a_wrapped_model(estimator):
    X, y, site = hospitals(240, 0.7)
    result = validate(estimator, X, y, 2, nuisance=site, **QUIET)
    assert unwrap(result.estimator).estimator.ignored_.shape[0] == 1


def test_groups_reach_the_selector_or_are_refused():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 5)
    y = patient % 2
    X = rng.normal(size=(60, 40))[patient] + 0.2 * rng.normal(size=(300, 40))
    X[:, 0] += 3 * y
    assert validate(panel(), X, y, 2, patient, **QUIET).estimator[0].get_support(indices=True).tolist() == [0]
    selector, model = panel()
    for unreachable in (make_pipeline(make_union(selector), model), resampling(RandomOverSampler(), selector, model)):
        with pytest.raises(ValueError, match="cannot reach the StabilitySelection"):
            validate(unreachable, X, y, 2, patient, **QUIET)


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
    assert any("In 1 of 2 folds no column was selected" in caution for caution in result.cautions)

    result.to_html(tmp_path / "report.html")
    assert "The selected features" in (tmp_path / "report.html").read_text() and "bound of 0.01" in result.methods
    with pytest.raises(ValueError, match="list is empty"):
        validate(panel(0.01), X[:60], y[:60], 2, **QUIET)

"""The selection with a bound on its false entries."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from experiments import designs
from gmlvq import GMLVQ, StabilitySelection, load, plots, save
from gmlvq._toolkit.folds import Split
from gmlvq._toolkit.selection import _propose, p_value
from reference import blobs, hospitals

pytestmark = pytest.mark.filterwarnings("ignore:The list is empty", "ignore:No features were selected")


def select(X, y, bound=0.1, **arguments):
    return StabilitySelection(bound, n_splits=5, random_state=0).fit(X, y, **arguments)


def chosen(selector):
    return selector.get_support(indices=True).tolist()


@parametrize_with_checks([StabilitySelection(n_splits=2)])
def test_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("n_rows", "n_columns", "n_classes"), [(120, 30, 2), (90, 800, 3), (300, 40, 6)])
def test_it_finds_the_planted_columns(n_rows, n_columns, n_classes):
    X, y = blobs(n_rows, n_columns, n_classes)
    assert chosen(select(X, y)) == list(range(n_classes))


@pytest.mark.parametrize("spread", [0.3, 3])
def test_alone_a_feature_gets_students_test_or_welchs_whichever_is_stricter(spread):
    is_case = np.arange(60) < 10
    x = np.random.default_rng(0).normal(size=60) * np.where(is_case, spread, 1) + is_case
    t = min(stats.ttest_ind(x[is_case], x[~is_case], equal_var=is_pooled).statistic for is_pooled in (True, False))
    weights = np.where(is_case, 1 / 10, 1 / 50)
    expected = stats.t.sf(t, np.sum(weights**2) ** 2 / np.sum(weights**4) - 1)
    alone = np.empty((60, 0)), np.arange(60)
    assert p_value(x, 1.0 * is_case, *alone) == pytest.approx(expected)
    assert p_value(x, -1.0 * is_case, *alone) == pytest.approx(1 - expected)


@pytest.mark.parametrize("kind", ["unequal variances", "skewed", "covariates"])
def test_false_features_pass_the_test_no_more_often_than_its_level(kind):
    rng = np.random.default_rng(0)
    is_case = 1.0 * (np.arange(100) < 10)
    covariates = rng.normal(size=(100, 3)) + is_case[:, None]
    noise = rng.normal(size=(4000, 100))
    features = {
        "unequal variances": noise * (1 + is_case),
        "skewed": np.exp(noise),
        "covariates": noise + covariates[:, 0],
    }
    given = covariates[:, : 3 * (kind == "covariates")]
    p = np.array([p_value(x, is_case, given, np.arange(100)) for x in features[kind]])
    assert np.mean(p < 0.01) < 0.015 and np.mean(p > 0.99) < 0.015 and 0.3 < np.mean(p < 0.5) < 0.6


def test_a_feature_that_its_partners_explain_or_a_pattern_that_they_do_is_not_confirmed():
    X, y = blobs(60, 2, 2)
    assert p_value(X[:, 1], 1.0 * y, X[:, [1, 1]], np.arange(60)) > 0.4
    assert p_value(X[:, 1], 1.0 * y, y[:, None], np.arange(60)) == 1


@pytest.mark.parametrize("name", designs.STRAINS)
def test_the_strict_bound_holds_under_strain(name):
    n_false = 0
    for seed in range(4):
        X, y, is_useful, groups, _ = designs.STRAINS[name](seed, 3000 if name == "correlated triples" else 200)
        support = select(X, y, 0.05, groups=groups).get_support()
        n_false += support[~is_useful].sum()
        assert support[is_useful].all()
    assert n_false <= 1


def test_a_feature_that_follows_a_true_one_is_not_claimed_in_a_small_dataset():
    drawn = [designs.triples(seed, 200) for seed in range(15)]
    assert sum(select(X, y, 0.05).get_support()[5:].sum() for X, y, *_ in drawn) <= 1


def test_the_partners_know_nothing_of_the_confirming_half():
    X, y = blobs(80, 10, 2)
    split = Split(np.arange(40), np.arange(40, 80))
    _, dataset = StabilitySelection()._read(X, y, None, None)
    before = _propose(dataset, split)
    dataset.samples.X[40:] = 3 * dataset.samples.X[40:, :1]
    for each, again in zip(before, _propose(dataset, split), strict=True):
        assert_array_equal(each, again)


def test_the_bound_holds_on_correlated_noise():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    tables = rng.normal(size=(40, 60, 25)) + rng.normal(size=(40, 60, 1))
    selector = StabilitySelection(0.5, n_splits=2, random_state=0)
    assert np.mean([selector.fit(X, y).get_support().sum() for X in tables]) <= 0.5


def test_a_neighbour_that_adds_nothing_is_left_out_and_a_helper_is_not():
    X, y = blobs(600, 10, 2, gap=2)
    X[:, 2] += X[:, 0]
    X[:, 1] += 2 * X[:, 3]
    selector = select(X, y)
    assert chosen(selector) == [0, 1, 3]
    assert selector.table_.loc["x2", "auc"] > 0.8 and selector.table_.loc["x3", "auc"] < 0.56


def test_the_table_agrees_with_itself_and_with_other_bounds():
    X, y = blobs(80, 30, 3, gap=1)
    X[::7, 1] = np.nan
    X[:, 2] *= -1
    X[:, 29] = 4
    labels = np.array(["a", "b", "c"])[y]
    selector = select(X, labels, 1)
    table = selector.table_
    assert table["bound"].is_monotonic_increasing and (table["frequency"] <= table["proposed"]).all()
    assert_array_equal(table["selected"], table["frequency"] >= 0.2)
    assert set(selector.get_feature_names_out()) == set(table.index[table["selected"]])
    for bound in (table["bound"].iloc[4], 0.999 * table["bound"].iloc[4]):
        assert set(select(X, labels, bound).get_feature_names_out()) == set(table.index[table["bound"] <= bound])

    assert table.loc[["x0", "x1", "x2"], "direction"].tolist() == ["high in a", "high in b", "low in c"]
    known = ~np.isnan(X[:, 1])
    expected = [roc_auc_score(y[known] == 1, X[known, 1]), roc_auc_score(y == 2, -X[:, 2]), 0.5]
    assert_allclose(table.loc[["x1", "x2", "x29"], "auc"], expected)
    assert pd.isna(table.loc["x29", "direction"])


def test_an_empty_list_says_so():
    X, y = blobs(60, 10, 2, gap=0)
    with pytest.warns(UserWarning, match="list is empty.*That is a result"):
        selector = select(X, y)
    assert "empty" in selector.summary_ and selector.transform(X).shape == (60, 0)
    assert plots.selection(selector).get_ylabel() == "the list is empty"
    with pytest.raises(ValueError, match="list is empty"):
        make_pipeline(selector, GMLVQ()).fit(X, y)


@pytest.mark.parametrize(("n_copies", "noise"), [(2, 0), (12, 0.2), (25, 0.6)])
def test_near_copies_are_not_lost_in_silence(n_copies, noise):
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 40))
    X[:, :n_copies] = (rng.normal(size=200) + 1.3 * y)[:, None] + noise * X[:, :n_copies]
    with pytest.warns(UserWarning, match="pass only as sets"):
        selector = select(X, y)
    (found,) = selector.near_copies_.itertuples()
    assert found.n_selected == 0 and found.bound < 0.01
    assert len(found.features) > 1 and set(found.features) <= {f"x{n}" for n in range(n_copies)}

    with warnings.catch_warnings(action="error"):
        selector.set_params(stand_ins=True).fit(X, y)
    assert found.features[0] in selector.get_feature_names_out() and "its representative" in selector.summary_
    assert not selector.table_.loc[found.features[0], "selected"]


def test_repeated_visits_are_no_evidence():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 6)
    X = rng.normal(size=(40, 50))[patient] + 0.2 * rng.normal(size=(240, 50))
    assert len(chosen(select(X, patient % 2))) > 3
    assert chosen(select(X, patient % 2, groups=patient.astype(str))) == []


def test_what_only_the_site_moves_is_not_claimed():
    X, y, site = hospitals(500, 0.9, shift=1)
    assert set(chosen(select(X, y))) - {0, 1, 2, 3}
    adjusted = select(X, y, nuisance=site)
    assert chosen(adjusted) == [0, 1, 2, 3] and adjusted.table_.loc["x5", "auc"] < 0.6
    with pytest.warns(UserWarning, match="Left out 5 sample.*nuisance"):
        assert chosen(select(X, y, nuisance=np.where(np.arange(500) < 5, np.nan, site))) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="cannot be told from the class"):
        select(X, y, nuisance=y)


def test_an_ignored_column_is_not_claimed():
    X, y = blobs(150, 10, 3)
    assert chosen(StabilitySelection(0.01, n_splits=5, ignore=np.eye(10)[1], random_state=0).fit(X, y)) == [0, 2]


def test_units_jobs_and_class_weights(capsys):
    X, y = blobs(200, 12, 2, gap=1.5)
    keep = (y == 0) | (np.arange(200) < 40)
    X, y = X[keep], y[keep]
    settings = {"n_splits": 5, "class_weight": "balanced", "random_state": 0}
    plain = StabilitySelection(**settings).fit(X, y)
    other = StabilitySelection(**settings, n_jobs=2, verbose=True).fit(1024 * X, y)
    pd.testing.assert_frame_equal(plain.table_, other.table_)
    assert "10/10" in capsys.readouterr().err
    assert not select(X, y, 1).table_["proposed"].sort_index().equals(plain.table_["proposed"].sort_index())


def test_columns_in_another_order_are_refused_whatever_their_names():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=[400, 450, 500, 550])
    with pytest.raises(ValueError, match="Feature 0 is '550'"):
        select(frame, y).transform(frame.iloc[:, ::-1])


def test_the_panel_becomes_a_saved_model_with_its_names(tmp_path):
    X, y = blobs(120, 12, 2)
    X = pd.DataFrame(X).add_prefix("$m$")
    pipeline = make_pipeline(StabilitySelection(0.1, n_splits=5, random_state=0), GMLVQ())
    pipeline.set_output(transform="pandas").fit(X, y)
    save(pipeline[-1], tmp_path / "panel")
    panel = load(tmp_path / "panel")
    assert panel.feature_names_in_.tolist() == ["$m$0", "$m$1"]
    assert_array_equal(panel.predict(X[panel.feature_names_in_]), pickle.loads(pickle.dumps(pipeline)).predict(X))

    ax = plots.selection(pipeline[0], top=5)
    table = pipeline[0].table_.head(5)
    assert_allclose([bar.get_width() for bar in ax.patches], table["frequency"])
    assert [label.get_text() for label in ax.get_yticklabels()] == table.index.tolist()
    assert not any(label.get_parse_math() for label in ax.get_yticklabels())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"false_positives": 0}, "false_positives"),
        ({"n_splits": 0}, "n_splits"),
        ({"class_weight": "x"}, "class_weight"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        StabilitySelection(**arguments).fit(*blobs())

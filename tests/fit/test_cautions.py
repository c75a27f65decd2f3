"""Warnings for a fit that goes through but would mislead, and silence otherwise."""

import warnings

import numpy as np
import pandas as pd
import pytest

from gmlvq import GMLVQ, LGMLVQ
from reference import MODELS, blobs


def rare_class():
    y = np.where(np.arange(5000) % 101 == 0, "rare", "common")
    return np.random.default_rng(0).normal(size=(5000, 10)) + 0.2 * (y == "rare")[:, None], y


def test_a_class_that_was_given_up_is_named_with_a_remedy_that_works():
    X, y = rare_class()
    with pytest.warns(UserWarning, match="none of the 50 .* 'rare' .*class_weight") as caught:
        assert "rare" not in GMLVQ().fit(X, y).predict(X[y == "rare"])
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert GMLVQ(class_weight="balanced").fit(X, y).score(X[y == "rare"], y[y == "rare"]) > 0.5


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("measured", [0, 4])
@pytest.mark.parametrize("model", MODELS)
def test_a_column_that_was_hardly_measured_in_controls_is_named(model, measured, method):
    X, codes = blobs(60, n_classes=2)
    y = np.array(["case", "control"])[codes]
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame.loc[np.flatnonzero(y == "control")[measured:], "d"] = np.nan
    with pytest.warns(UserWarning, match="Feature 'd' .* 'control' .* its absence tells the class"):
        getattr(model(random_state=0), method)(frame, y)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_gaps_at_random_raise_no_alarm_even_in_small_classes(share):
    for seed in range(20):
        X, y = blobs(24, 30, 6, seed=seed)
        X[np.random.default_rng(seed + 100).random(X.shape) < share] = np.nan
        with warnings.catch_warnings(action="error"):
            GMLVQ(max_iter=0).fit(X, y)


@pytest.mark.filterwarnings("error")
def test_local_matrices_whose_sizes_drift_apart_in_training_raise_no_false_alarm():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 400)
    y = np.arange(400) % 2
    ring = 3 * y[:, None] * np.c_[np.cos(angle), np.sin(angle)] + 0.3 * rng.normal(size=(400, 2))
    X = np.c_[ring, 0.01 * rng.normal(size=400)]
    assert LGMLVQ(standardize=False).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("n_classes", [3, 5])
def test_a_column_that_only_one_of_many_classes_has_is_named(n_classes):
    X, y = blobs(150, 4, n_classes)
    X[y > 0, 3] = np.nan
    with pytest.warns(UserWarning, match="Feature 3 .* its absence tells the class"):
        GMLVQ().fit(X, y)


def test_telling_gaps_in_a_later_batch_are_named_too():
    X, y = blobs(200, n_classes=2)
    stream = GMLVQ(random_state=0).partial_fit(X[:100], y[:100])
    X[y == 0, 1] = np.nan
    with pytest.warns(UserWarning, match="Feature 1 is missing in 100% of the class 0"):
        stream.partial_fit(X[100:], y[100:])


def test_a_class_that_is_lost_despite_its_weight_gets_other_advice():
    X = np.tile(np.random.default_rng(0).normal(size=(30, 2)), (3, 1))
    y = np.repeat([0, 1, 2], 30)
    X[y == 2] += 10
    with pytest.warns(UserWarning, match="full share of the weight.*merge it") as warned:
        GMLVQ(class_weight="balanced", max_iter=1, tol=0).fit(X, y)
    assert "balanced" not in str(warned[0].message)

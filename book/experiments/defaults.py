"""Tries γ, the penalties and tolerances on some datasets, and the defaults of all models on more."""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gmlvq

from .recording import Row, record
from .tables import HELD_OUT, TUNING, table

PENALTIES = ["auto", "sparse", "nuclear", None]


def build(model: str, settings: Row) -> Any:
    if model == "logistic":
        return make_pipeline(
            SimpleImputer(strategy="median"),
            StandardScaler(),
            LogisticRegression(max_iter=2000),
        )
    if model == "median + GMLVQ":
        return make_pipeline(SimpleImputer(strategy="median"), gmlvq.GMLVQ(**settings))
    estimator = getattr(gmlvq, model)()
    return estimator.set_params(
        **{key: value for key, value in settings.items() if key in estimator.get_params()}
    )


def cross_validated(name: str, model: str, gaps: float = 0.0, **settings: Any) -> Row:
    """Return the error over two rounds of five folds, with a share `gaps` of the values erased."""
    X, y = table(name)
    erased = np.random.default_rng(0).random(X.shape) < gaps
    X = np.where(erased & ~erased.all(axis=1, keepdims=True), np.nan, X)
    folds = [StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(2)]
    estimator = build(model, settings | {"calibration": "training"})
    return {"error": np.mean([cross_val_predict(estimator, X, y, cv=cv) != y for cv in folds])}


def on_copies(name: str, model: str, penalty: str | None) -> Row:
    """Return the relevance on an appended copy of the features whose samples are shuffled."""
    X, y = table(name)
    copy = np.random.default_rng(0).permutation(X)
    estimator = build(model, {"penalty": penalty, "calibration": "training"})
    estimator.fit(np.hstack([X, copy]), y)
    return {"useless": estimator.feature_importances_[X.shape[1] :].sum()}


def tasks(names: list[str], model: str, *settings: Row) -> list[Row]:
    return [{"name": name, "model": model, **setting} for setting in settings for name in names]


def final_tasks() -> list[Row]:
    complete = [
        task
        for model in ("LGMLVQ", "GMLVQ", "GRLVQ", "GLVQ", "logistic")
        for task in tasks(TUNING + HELD_OUT, model, {"gaps": 0.0})
    ]
    return complete + [
        task
        for model in ("GMLVQ", "median + GMLVQ")
        for task in tasks(TUNING + HELD_OUT, model, {"gaps": 0.2})
    ]


if __name__ == "__main__":
    penalties = [{"penalty": penalty} for penalty in PENALTIES]
    grid = [
        {"gamma": gamma} | penalty for gamma in (None, 5.0, 10.0, 20.0) for penalty in penalties
    ]
    record("defaults_grid", cross_validated, tasks(TUNING, "GMLVQ", *grid))
    tolerances = [{"tol": tol} for tol in (1e-3, 1e-4, 1e-5, 1e-6)]
    record("defaults_tolerance", cross_validated, tasks(TUNING, "GMLVQ", *tolerances))
    record("defaults_test", cross_validated, final_tasks())
    doubled = [
        task
        for model in ("GMLVQ", "GRLVQ", "LGMLVQ")
        for task in tasks(TUNING, model, *penalties)
    ]
    record("defaults_copies", on_copies, doubled)

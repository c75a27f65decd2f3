"""Chooses γ and the penalty on one set of tables, tries tolerances, and tests the defaults on another."""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gmlvq

from .recording import Row, load, record
from .tables import HELD_OUT, TUNING, table

PENALTIES = [
    (None, 0.0),
    ("nuclear", -0.005),
    ("nuclear", -0.02),
    ("nuclear", -0.05),
    ("nuclear", -0.1),
    ("logdet", 0.002),
    ("logdet", 0.01),
]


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


def best(results: str) -> Row:
    """Return the settings with the lowest mean error."""
    keys = ["gamma", "penalty", "beta", "tol"]
    winner = load(results).groupby(keys, dropna=False)["error"].mean().idxmin()
    return {
        key: None if value != value else value if isinstance(value, str) else float(value)
        for key, value in zip(keys, winner, strict=True)
    }


def tasks(names: list[str], model: str, *settings: Row) -> list[Row]:
    return [{"name": name, "model": model, **setting} for setting in settings for name in names]


def final_tasks() -> list[Row]:
    chosen = best("defaults_grid") | {"tol": gmlvq.GMLVQ().tol}
    everything = TUNING + HELD_OUT
    whole = [
        task
        for model in ("LGMLVQ", "GMLVQ", "GRLVQ", "GLVQ", "logistic")
        for task in tasks(everything, model, chosen | {"gaps": 0.0})
    ]
    return whole + [
        task
        for model in ("GMLVQ", "median + GMLVQ")
        for task in tasks(everything, model, chosen | {"gaps": 0.2})
    ]


if __name__ == "__main__":
    grid = [
        {"gamma": gamma, "penalty": penalty, "beta": beta, "tol": 1e-4}
        for gamma in (None, 5.0, 10.0, 20.0)
        for penalty, beta in PENALTIES
    ]
    record("defaults_grid", cross_validated, tasks(TUNING, "GMLVQ", *grid))
    tolerances = [
        best("defaults_grid") | {"tol": tol} for tol in (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
    ]
    record("defaults_tolerance", cross_validated, tasks(TUNING, "GMLVQ", *tolerances))
    record("defaults_test", cross_validated, final_tasks())

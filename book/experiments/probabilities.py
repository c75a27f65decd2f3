"""How good the probabilities are on real datasets."""

import warnings

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import gmlvq

from .defaults import build
from .recording import Row, record
from .tables import HELD_OUT, TUNING, Data, table

DATASETS = [*TUNING, *HELD_OUT, "ad_data", "meats", "golub", "pd_speech"]
MODELS = ["GMLVQ", "LGMLVQ", "GRLVQ", "GLVQ"]
SIZES = [1000, 100]


def cut(name: str, most: int) -> Data:
    """Return at most so many rows, without any class that is too small for five folds."""
    X, y = table(name, most)
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    keep = sizes[codes] >= 5
    return X[keep], y[keep]


def estimator(model: str) -> BaseEstimator:
    if model == "GMLVQ, training samples":
        return gmlvq.GMLVQ(calibration="training")
    return build(model, {})


def quality(name: str, most: int, model: str) -> Row:
    """Judge the held-out probabilities of two rounds of five folds."""
    X, y = cut(name, most)
    rounds = [StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(2)]
    with warnings.catch_warnings(action="ignore"):
        p = np.vstack(
            [
                cross_val_predict(estimator(model), X, y, cv=cv, method="predict_proba")
                for cv in rounds
            ]
        )
    truth = np.tile(np.unique(y) == y[:, None], (len(rounds), 1))
    is_claim = p > 0.99
    return {
        "log_loss": -np.log(p[truth].clip(1e-15)).mean(),
        "brier": ((p - truth) ** 2).sum(axis=1).mean(),
        "claims": is_claim.sum(),
        "wrong_claims": (is_claim & ~truth).sum(),
    }


def tasks(models: list[str]) -> list[Row]:
    return [
        {"name": name, "most": most, "model": model}
        for name in DATASETS
        for most in SIZES
        for model in models
        if most == SIZES[0] or len(table(name)[1]) > most
    ]


if __name__ == "__main__":
    yardsticks = ["logistic", "GMLVQ, training samples"]
    record("probabilities", quality, tasks(MODELS + yardsticks))

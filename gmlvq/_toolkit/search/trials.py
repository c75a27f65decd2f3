"""Trying one candidate on every fold."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core import Array
from ..._core.blocks import Samples, concatenate
from ..._estimators.base import Estimator
from ..._estimators.calibration import as_excesses, maximum_likelihood, mean_margin, probabilities
from ..._estimators.parallel import computing
from ..._estimators.state import get_state
from .candidates import Candidate
from .folds import Folds

Scorer = Callable[..., float]


@dataclass(frozen=True)
class Trial:
    """What the held-out rows say of a candidate."""

    scores: Array  # of each fold; higher is better
    error: float
    evidence: float  # the logarithm of how much likelier it makes the labels than the classes' shares do
    calibration: tuple[float, float]  # the temperature and the tail, in units of the mean margin


def try_out(candidate: Candidate, folds: Folds, shared: Mapping[str, Any], scorer: Scorer | None) -> Trial:
    """Fit the candidate to each fold, calibrate it on the held-out rows of all folds, and then score it on its own."""
    with warnings.catch_warnings(action="ignore"):  # the fit to all rows will say what matters
        models = [_fitted(candidate, folds, train, shared) for train, _ in folds.splits]
        tests = [folds.table[test] for _, test in folds.splits]
        margins = [margin_of(model, folds.table[train]) for model, (train, _) in zip(models, folds.splits, strict=True)]
        held_out = list(map(_excesses, models, tests, margins))
        calibration = maximum_likelihood(held_out)
        for model, margin in zip(models, margins, strict=True):
            recalibrate(model, calibration, margin)

        # The mean of these is a smooth accuracy. Counting errors would often pick the luckier of two candidates.
        of_truth = list(map(_probabilities_of_the_truth, models, tests))
        if scorer is None:
            scores = [np.average(p, weights=test.weight) for p, test in zip(of_truth, tests, strict=True)]
        else:
            scores = [_score(scorer, model, folds, test) for model, (_, test) in zip(models, folds.splits, strict=True)]

    pooled = concatenate(held_out)
    error = np.average(pooled.X.argmin(axis=1) != pooled.y, weights=pooled.weight)
    return Trial(np.array(scores), float(error), _evidence(np.concatenate(of_truth), pooled), calibration)


def _fitted(candidate: Candidate, folds: Folds, rows: Array, shared: Mapping[str, Any]) -> Estimator:
    X = folds.table.X[rows]
    y = folds.labels[rows]
    model = candidate.built_for(y, X.shape[1], shared).set_params(empty_rows="mean")
    return model.fit(X, y, nuisance=folds.nuisance_of(rows), **folds.weighted(rows))


def _score(scorer: Scorer, model: Estimator, folds: Folds, rows: Array) -> float:
    labels = folds.labels[rows]
    try:
        return float(scorer(model, folds.table.X[rows], labels, **folds.weighted(rows)))
    except Exception as error:
        lacking = np.setdiff1d(folds.data.classes, labels).tolist()
        if lacking:
            error.add_note(f"The fold that was scored has no row of the class {lacking[0]!r}. scoring=None needs none.")
        error.add_note("A scorer gets the model, an array of rows, their labels and any sample_weight, for one number.")
        raise


def _evidence(of_truth: Array, rows: Samples) -> float:
    weight = rows.weight / rows.weight.sum()
    shares = np.bincount(rows.y, weight)[rows.y]
    n_rows = 1 / (weight @ weight)
    return float(n_rows * weight @ np.log(np.maximum(of_truth, 1e-15) / shares))


def margin_of(estimator: Estimator, training: Samples) -> float:
    with computing():
        return mean_margin(as_excesses(get_state(estimator), training))


def recalibrate(estimator: Estimator, calibration: tuple[float, float], margin: float) -> None:
    estimator.temperature_, estimator.tail_ = (value * margin for value in calibration)


def _excesses(estimator: Estimator, rows: Samples, margin: float) -> Samples:
    with computing():
        return as_excesses(get_state(estimator), rows, margin)


def _probabilities_of_the_truth(estimator: Estimator, rows: Samples) -> Array:
    with computing():
        return probabilities(get_state(estimator), rows.X)[np.arange(len(rows.y)), rows.y]

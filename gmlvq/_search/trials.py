"""Trying one candidate on every fold."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core import Array
from .._core.table import Table, joined
from .._core.threads import computing
from .._estimators.base import Estimator, adopt, fit_of, header_of, model_of
from .._fit.calibration import Calibration
from .candidates import Candidate
from .folds import Folds

Scorer = Callable[..., float]


@dataclass(frozen=True)
class Trial:
    """What the held-out rows say of a candidate."""

    scores: Array  # of each fold; higher is better
    error: float
    calibration: Calibration


def try_out(candidate: Candidate, folds: Folds, shared: Mapping[str, Any], scorer: Scorer | None) -> Trial:
    """Fit the candidate to each fold, calibrate it on the held-out rows of all folds, and then score it on its own."""
    X = folds.table.X
    y = folds.labels
    with warnings.catch_warnings(action="ignore"):  # the fit to all rows will say what matters
        fitted = [
            candidate.built_for(y[train], X.shape[1], shared).fit(X[train], y[train], **folds.weighted(train))
            for train, _ in folds.splits
        ]
        tests = [test for _, test in folds.splits]
        held_out = [_distances(model, folds.table[test]) for model, test in zip(fitted, tests, strict=True)]
        calibration = Calibration.of(held_out, folds.data.n_rows)

        scores = []
        for model, test in zip(fitted, tests, strict=True):
            recalibrate(model, calibration)
            if scorer is None:
                scores.append(_probability_of_the_truth(model, folds.table[test]))
            else:
                scores.append(scorer(model, X[test], y[test], **folds.weighted(test)))

    pooled = joined(held_out)
    error = np.average(pooled.X.argmin(axis=1) != pooled.y, weights=pooled.weight)
    return Trial(np.array(scores, float), float(error), calibration)


def recalibrate(estimator: Estimator, calibration: Calibration) -> None:
    fit = fit_of(estimator)
    adopt(estimator, header_of(estimator), replace(fit, model=calibration.applied_to(fit.model)))


def _distances(estimator: Estimator, rows: Table) -> Table:
    """Return the rows as their distances to the classes, in units of the model's tail."""
    model = model_of(estimator)
    with computing():
        return Table(model.metric.by_class(model.distances(rows.X)) / model.tail, rows.y, rows.weight)


def _probability_of_the_truth(estimator: Estimator, rows: Table) -> float:
    """A smooth accuracy. Counting errors is so noisy that it often picks the luckier of two candidates."""
    probabilities = estimator.predict_proba(rows.X)
    return float(np.average(probabilities[np.arange(len(rows.y)), rows.y], weights=rows.weight))

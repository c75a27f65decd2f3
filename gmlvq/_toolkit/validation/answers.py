"""What any classifier says of some rows, with class numbers for labels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..._core import Array
from ..._estimators.diagnostics import GuessWarning


@dataclass(frozen=True)
class Answers:
    """Both tables have a column for each class, and are NaN if the classifier does not give them."""

    predicted: Array
    probabilities: Array
    scores: Array  # by which the rows are ranked


def answers_of(estimator: BaseEstimator, X: ArrayLike, classes: Array) -> Answers:
    # Far rows are reported once, under their numbers in the whole table.
    with warnings.catch_warnings(action="ignore", category=GuessWarning):
        predicted = np.searchsorted(classes, estimator.predict(X))
        probabilities = np.full((len(predicted), len(classes)), np.nan)
        has_probabilities = hasattr(estimator, "predict_proba")
        if has_probabilities:
            probabilities[:] = 0  # for a class that the training rows lacked
            probabilities[:, np.searchsorted(classes, estimator.classes_)] = estimator.predict_proba(X)

        scores = probabilities
        if hasattr(estimator, "decision_function"):
            if len(classes) == 2:  # log-odds do not saturate as probabilities do
                scores = np.outer(estimator.decision_function(X), [-1, 1])
            elif not has_probabilities and np.shape(decisions := estimator.decision_function(X)) == scores.shape:
                scores = decisions
    return Answers(predicted, probabilities, scores)


def pooled(parts: Sequence[Answers]) -> Answers:
    return Answers(
        predicted=np.concatenate([part.predicted for part in parts]),
        probabilities=np.concatenate([part.probabilities for part in parts]),
        scores=np.concatenate([part.scores for part in parts]),
    )

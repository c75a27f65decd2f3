"""Fits one fold, and takes from it what the summary needs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing

from .._core import Array
from .._estimators.pipelines import Unwrapped, unwrap
from .._findings import leading
from .._fit.model import Model

_MATRIX_FEATURES = 200  # of a wider table, only the most relevant features' part of Λ is kept


@dataclass(frozen=True)
class Split:
    train: Array
    test: Array


@dataclass(frozen=True)
class Reference:
    """The model of all rows, with which the folds are lined up."""

    model: Model
    names: list[str]

    @property
    def matrix_names(self) -> list[str]:
        return [self.names[i] for i in np.sort(leading(self.model.relevances, _MATRIX_FEATURES))]


@dataclass(frozen=True)
class Fold:
    truth: Array
    predicted: Array
    scores: Array
    certainty: Array
    test_over_train: float
    relevances: pd.Series
    matrix: Array
    eigenvalues: Array
    prototypes: Array


def run_fold(estimator: BaseEstimator, X: ArrayLike, y: Array, split: Split, reference: Reference) -> Fold:
    found = unwrap(clone(estimator).fit(_safe_indexing(X, split.train), y[split.train]))
    model = found.model
    held_out = found.prepared(_safe_indexing(X, split.test))
    classes = reference.model.classes

    # A step of the pipeline may choose other columns in each fold, so columns are matched by name.
    places = pd.Index(found.names).get_indexer(reference.matrix_names)
    is_there = places >= 0
    return Fold(
        truth=np.searchsorted(classes, y[split.test]),
        predicted=np.searchsorted(classes, found.estimator.predict(held_out)),
        scores=_scores(found, held_out, classes),
        certainty=found.estimator.certainty(held_out),
        test_over_train=len(split.test) / len(split.train),
        relevances=pd.Series(model.relevances, found.names),
        matrix=model.metric.lambda_among(model.omega, places) * np.outer(is_there, is_there),
        eigenvalues=model.mean_eigenvalues,
        prototypes=_matched_prototypes(found, reference),
    )


def _scores(found: Unwrapped, held_out: ArrayLike, classes: Array) -> Array:
    if len(classes) == 2:  # log-odds do not saturate as probabilities do
        return found.estimator.decision_function(held_out)[:, None] * [-1, 1]
    probabilities = found.estimator.predict_proba(held_out)
    scores = np.zeros((len(probabilities), len(classes)))
    scores[:, np.searchsorted(classes, found.model.classes)] = probabilities
    return scores


def _matched_prototypes(found: Unwrapped, reference: Reference) -> Array:
    """Return the fold's prototypes in the places of the reference's nearest ones, with NaN for what it lacks."""
    prototypes = pd.DataFrame(found.model.prototypes, columns=found.names).reindex(columns=reference.names).to_numpy()
    unit = np.sqrt(reference.model.relevances) / reference.model.scale
    matched = np.full_like(reference.model.prototypes, np.nan)
    for label in found.model.classes:
        ours = prototypes[found.model.prototype_labels == label]
        places = np.flatnonzero(reference.model.prototype_labels == label)
        theirs = reference.model.prototypes[places]
        filled = np.where(np.isnan(ours), theirs.mean(axis=0), ours)
        rows, columns = linear_sum_assignment(cdist(filled * unit, theirs * unit))
        matched[places[columns]] = ours[rows]
    return matched

"""Choosing among the candidates that were tried, and saying so."""

import warnings

import numpy as np
import pandas as pd

from ..._core import Array
from ..._estimators.state import Fitted
from ..numbers import counted
from .candidates import Candidate
from .trials import Trial

_TRIFLE = 1e-3  # of a typical score. So small a difference is none, however steady it is.
_CLEAR = 4.0  # the evidence from which on a candidate beats guessing: odds of some 50 to 1, since many were tried
_WORDS = {
    "sparse": "a sparse metric",
    "diagonal": "a diagonal metric",
    "full": "a full metric",
    "local": "local metrics",
}


def results_of(candidates: list[Candidate], trials: list[Trial], has_own_scoring: bool) -> pd.DataFrame:
    """Return a row for each candidate, in the order of the candidates: the easiest to read first."""
    scores = _comparable(np.array([trial.scores for trial in trials]))
    evidence = np.array([trial.evidence for trial in trials])
    beats_guessing = evidence > _CLEAR
    as_good_as_best = _as_good_as_best(scores)
    if not (beats_guessing.any() or has_own_scoring):
        # The best is then merely the luckiest, and whatever does not trail guessing is as good.
        as_good_as_best |= evidence > -_CLEAR
    results = pd.DataFrame(
        {
            "metric": [candidate.metric for candidate in candidates],
            "error": [trial.error for trial in trials],
            "mean_test_score": scores.mean(axis=1),
            "std_test_score": scores.std(axis=1),
            "as_good_as_best": as_good_as_best,
            "beats_guessing": beats_guessing,
        },
        pd.Index([candidate.name for candidate in candidates], name="candidate"),
    )
    for fold, column in enumerate(scores.T):
        results[f"split{fold}_test_score"] = column
    return results


def _comparable(scores: Array) -> Array:
    """Keep the folds in which every candidate has a finite score."""
    is_finite = np.isfinite(scores).all(axis=0)
    cause = "An AUC, for one, needs every class among a fold's test rows."
    if not is_finite.any():
        raise ValueError(f"scoring gave no finite score in any fold. {cause}")
    if not is_finite.all():
        message = f"scoring gave finite scores in only {is_finite.sum()} of {scores.shape[1]} folds, which alone count."
        warnings.warn(f"{message} {cause}", stacklevel=4)
    return scores[:, is_finite]


def _as_good_as_best(scores: Array) -> Array:
    """Mark those that trail the best by at most one standard error of their differences from it, fold by fold."""
    n_folds = scores.shape[1]
    shortfalls = scores[scores.mean(axis=1).argmax()] - scores
    standard_errors = shortfalls.std(axis=1) / np.sqrt(max(n_folds - 1, 1))
    return shortfalls.mean(axis=1) <= standard_errors + _TRIFLE * np.abs(scores).mean()


def chosen_place(results: pd.DataFrame) -> int:
    return int(results["as_good_as_best"].argmax())


def sentence(results: pd.DataFrame, model: Fitted) -> str:
    metric = _WORDS[results["metric"].iloc[chosen_place(results)]]
    features = f"{np.count_nonzero(model.relevances):,} of {counted(len(model.relevances), 'feature')}"
    prototypes = f"{len(model.prototypes)} prototypes for {len(model.classes)} classes"
    return f"It chose {metric} on {features}, with {prototypes}{_reason(results)}."


def _reason(results: pd.DataFrame) -> str:
    n_as_good = results["as_good_as_best"].sum()
    if not results["beats_guessing"].any():
        return ", but no candidate clearly beat guessing, so read nothing into that"
    if len(results) == 1:
        return ", which was the only candidate"
    if n_as_good == 1:
        return f": the best of {len(results)} candidates"
    return f": of {len(results)} candidates, the easiest to read among the {n_as_good} that scored about equally well"

"""Choosing among the candidates that were tried, and saying so."""

import numpy as np
import pandas as pd

from .._core import Array
from .._fit.model import Model
from .candidates import Candidate
from .trials import Trial

_TRIFLE = 1e-3  # of a typical score. So small a difference is none, however steady it is.
_WORDS = {
    "sparse": "a sparse metric",
    "diagonal": "a diagonal metric",
    "full": "a full metric",
    "local": "local metrics",
}


def results_of(candidates: list[Candidate], trials: list[Trial]) -> pd.DataFrame:
    """Return a row for each candidate, in the order of the candidates: the easiest to read first."""
    scores = np.array([trial.scores for trial in trials])
    scores = scores[:, np.isfinite(scores).all(axis=0)]
    if not scores.size:
        raise ValueError("scoring gave no finite score in any fold. An AUC, for one, needs every class in a test fold.")

    results = pd.DataFrame(
        {
            "metric": [candidate.metric for candidate in candidates],
            "error": [trial.error for trial in trials],
            "mean_test_score": scores.mean(axis=1),
            "std_test_score": scores.std(axis=1),
            "as_good_as_best": _as_good_as_best(scores),
        },
        pd.Index([candidate.name for candidate in candidates], name="candidate"),
    )
    for fold, column in enumerate(scores.T):
        results[f"split{fold}_test_score"] = column
    return results


def _as_good_as_best(scores: Array) -> Array:
    """Mark those that trail the best by at most one standard error of their differences from it, fold by fold."""
    n_folds = scores.shape[1]
    shortfalls = scores[scores.mean(axis=1).argmax()] - scores
    standard_errors = shortfalls.std(axis=1) / np.sqrt(max(n_folds - 1, 1))
    return shortfalls.mean(axis=1) <= standard_errors + _TRIFLE * np.abs(scores).mean()


def chosen_place(results: pd.DataFrame) -> int:
    return int(results["as_good_as_best"].argmax())


def sentence(results: pd.DataFrame, model: Model) -> str:
    chosen = results.iloc[chosen_place(results)]
    n_used = np.count_nonzero(model.relevances)
    n_features = len(model.relevances)
    features = f"all {n_features:,}" if n_used == n_features else f"{n_used:,} of the {n_features:,}"

    n_as_good = results["as_good_as_best"].sum()
    reason = f"the best of {len(results)} candidates"
    if n_as_good > 1:
        reason = f"of {len(results)} candidates, the easiest to read among the {n_as_good} that tie for the best score"
    return (
        f"It chose {_WORDS[chosen['metric']]} on {features} features, with {len(model.prototypes)} prototypes "
        f"for {len(model.classes)} classes: {reason}."
    )

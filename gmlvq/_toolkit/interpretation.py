"""What the folds' models have learned, lined up with the final model, as means and spreads."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .._core import Array
from .._estimators.pipelines import Unwrapped, names_in, names_out
from ..plots import lambda_among, leading

_MATRIX_FEATURES = 200  # of a wider dataset, only the most relevant features' part of Λ is kept


class Learned(NamedTuple):
    relevances: pd.Series
    matrix: Array
    eigenvalues: Array
    prototypes: Array


def _matrix_names(final: Unwrapped) -> list[str]:
    return [final.names[i] for i in np.sort(leading(final.model.relevances, _MATRIX_FEATURES))]


def line_up(fold: Unwrapped, final: Unwrapped, held_out: Any) -> Learned:
    """Match the features by name, since a step of a pipeline may choose others in each fold."""
    _require_names(fold, final, held_out)
    model = fold.model
    places = pd.Index(fold.names).get_indexer(_matrix_names(final))
    return Learned(
        pd.Series(model.relevances, fold.names),
        lambda_among(model, places) * np.outer(places >= 0, places >= 0),
        np.atleast_2d(model.eigenvalues).mean(axis=0),
        _matched_prototypes(fold, final),
    )


def _require_names(fold: Unwrapped, final: Unwrapped, X: Any) -> None:
    """Each name must stand for one feature. If it is only a position, that must be the same in every fold."""
    if len(set(fold.names)) < len(fold.names):
        raise ValueError(
            f"Two features are both named {pd.Series(fold.names).mode()[0]!r}. Rename one."
        )
    for (step, taker), names in zip(
        pairwise([*fold.before, fold.estimator]), fold.inputs, strict=False
    ):
        if names_in(taker) or names_out(step, names):
            continue
        ours, theirs = (
            pd.DataFrame(each.numbers(X), columns=each.names) for each in (fold, final)
        )
        if (ours.corrwith(theirs) < 0.9).any():
            raise ValueError(
                f"The pipeline's {type(step).__name__} does not name its output, and the model is given other "
                "features in each fold, so their relevances cannot be matched. Give a FunctionTransformer "
                'feature_names_out="one-to-one", or a step of your own the method get_feature_names_out.'
            )


def _matched_prototypes(fold: Unwrapped, final: Unwrapped) -> Array:
    """Return the fold's prototypes in the places of the final model's nearest ones, with NaN for what it lacks."""
    prototypes = (
        pd.DataFrame(fold.model.prototypes, columns=fold.names)
        .reindex(columns=final.names)
        .to_numpy()
    )
    unit = np.sqrt(final.model.relevances) / final.model.scale
    unit[np.isnan(prototypes[0])] = 0
    matched = np.full_like(final.model.prototypes, np.nan)
    for label in fold.model.classes:
        ours = prototypes[fold.model.prototype_labels == label]
        places = np.flatnonzero(final.model.prototype_labels == label)
        distances = cdist(np.nan_to_num(ours) * unit, final.model.prototypes[places] * unit)
        rows, columns = linear_sum_assignment(distances)
        matched[places[columns]] = ours[rows]
    return matched


def _rejected(final: Unwrapped, seen: pd.Index) -> list[str]:
    """Return the features that competed in a selection, and that no model was given."""

    def bare(names: Any) -> set[str]:  # without the prefix of a branch
        return {name.rpartition("__")[2] for name in names}

    chosen = bare(seen)
    candidates = next((names for names in final.inputs if chosen <= bare(names)), [])
    return [name for name in candidates if not bare([name]) <= chosen]


def _mean_and_std(
    values: Sequence[Array], index: Any, columns: list[str]
) -> list[pd.DataFrame]:
    """Average over the folds in which a value is defined."""
    both = np.nanmean(values, axis=0), np.nanstd(values, axis=0, ddof=1)
    return [pd.DataFrame(each, index, columns) for each in both]


def interpret(folds: Sequence[Learned], final: Unwrapped) -> dict[str, Any]:
    """Return those fields of a validation that describe the model."""
    profiles, matrices, spectra, prototypes = zip(*folds, strict=True)

    # A feature that a fold lacks had no say there. Such features share the middle of their ranks.
    by_fold = pd.concat(profiles, axis=1)
    seen = pd.Index(final.names).union(by_fold.index, sort=False)
    by_fold = by_fold.reindex([*seen, *_rejected(final, seen)]).fillna(0)
    ranks = by_fold.round(12).rank(ascending=False)
    relevances = pd.DataFrame({"mean": by_fold.mean(axis=1), "std": by_fold.std(axis=1)})
    relevances["rank"] = (
        relevances["mean"].round(12).rank(ascending=False, method="min").astype(int)
    )
    relevances["rank_5%"], relevances["rank_95%"] = np.percentile(ranks, [5, 95], axis=1)
    relevances["used"] = (by_fold > 0).mean(axis=1)
    correlations = np.atleast_2d(np.corrcoef(ranks.to_numpy().T))

    eigenvalues = pd.DataFrame(map(pd.Series, spectra)).fillna(0).agg(["mean", "std"]).T
    eigenvalues.index += 1
    names = _matrix_names(final)
    matrix, matrix_std = _mean_and_std(matrices, names, names)
    mean, std = _mean_and_std(
        prototypes, pd.Index(final.model.prototype_labels, name="class"), final.names
    )
    return {
        "relevances": relevances.sort_values("rank", kind="stable"),
        "stability": float(correlations[np.triu_indices(len(folds), 1)].mean()),
        "relevance_matrix": matrix,
        "relevance_matrix_std": matrix_std,
        "eigenvalues": eigenvalues,
        # In a feature that only the final model was given, its value stands.
        "prototypes": mean.where(mean.notna(), final.model.prototypes),
        "prototypes_std": std,
    }

"""From the folds to tables of means and spreads."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import auc, roc_curve

from .._core import Array
from .._estimators.rejection import reject_curve
from .folds import Fold, Reference
from .result import Validation

_FALSE_POSITIVE_RATES = pd.Index(np.linspace(0, 1, 101), name="false positive rate")


def summarise(estimator: BaseEstimator, folds: list[Fold], reference: Reference) -> Validation:
    classes = reference.model.classes
    labels = pd.Index(reference.model.prototype_labels, name="class")
    in_matrix = reference.matrix_names

    # A rate with no cases is NaN, as it should be.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        counts = np.array([_confusion(fold, len(classes)) for fold in folds])
        rates = _rates(counts)
        curves, areas = zip(*(_roc(fold) for fold in folds), strict=True)
        scores = pd.DataFrame(
            {
                "error": 1 - counts.trace(axis1=1, axis2=2) / counts.sum(axis=(1, 2)),
                "balanced_accuracy": np.nanmean(rates["sensitivity"], axis=1),
                "auc": np.nanmean(areas, axis=1),
            }
        )
        roc, roc_std = _mean_and_std(curves, _FALSE_POSITIVE_RATES, classes)
        matrix, matrix_std = _mean_and_std([fold.matrix for fold in folds], in_matrix, in_matrix)
        prototypes, prototypes_std = _mean_and_std([fold.prototypes for fold in folds], labels, reference.names)

        # A feature that a fold dropped had no say.
        profiles = pd.concat([fold.relevances for fold in folds], axis=1).fillna(0)
        ranks = profiles.round(12).rank(ascending=False)
        correlations = np.atleast_2d(np.corrcoef(ranks.to_numpy().T))

        certainty = np.concatenate([fold.certainty for fold in folds])
        is_correct = np.concatenate([fold.truth == fold.predicted for fold in folds])
        confusion = pd.DataFrame(counts.sum(axis=0), classes, classes)
        return Validation(
            estimator=estimator,
            scores=scores,
            summary=_summary(scores, folds),
            class_rates=_class_rates(rates, classes),
            confusion=confusion.rename_axis(index="true", columns="predicted"),
            roc=roc,
            roc_std=roc_std,
            reject_curve=reject_curve(certainty, is_correct),
            relevances=_relevances(profiles, ranks),
            stability=float(correlations[np.triu_indices(len(folds), 1)].mean()),
            relevance_matrix=matrix,
            relevance_matrix_std=matrix_std,
            eigenvalues=_eigenvalues(folds),
            prototypes=prototypes,
            prototypes_std=prototypes_std,
        )


def _mean_and_std(
    values: Sequence[Array], index: pd.Index | list[str], columns: Array | list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Average over the folds in which a value is defined."""
    mean = np.nanmean(values, axis=0)
    std = np.nanstd(values, axis=0, ddof=1)
    return pd.DataFrame(mean, index, columns), pd.DataFrame(std, index, columns)


def _confusion(fold: Fold, C: int) -> Array:
    return np.bincount(fold.truth * C + fold.predicted, minlength=C * C).reshape(C, C)


def _rates(counts: Array) -> dict[str, Array]:
    """Return each rate for every fold and class."""
    hits = counts.diagonal(axis1=1, axis2=2)
    actual = counts.sum(axis=2)
    called = counts.sum(axis=1)
    others = actual.sum(axis=1, keepdims=True) - actual
    return {"sensitivity": hits / actual, "specificity": 1 - (called - hits) / others, "precision": hits / called}


def _class_rates(rates: dict[str, Array], classes: Array) -> pd.DataFrame:
    table = pd.DataFrame(index=pd.Index(classes, name="class"))
    for name, rate in rates.items():
        table[name] = np.nanmean(rate, axis=0)
        table[f"{name}_std"] = np.nanstd(rate, axis=0, ddof=1)
    return table


def _roc(fold: Fold) -> tuple[Array, Array]:
    """Return each class's curve as a column, and the areas under them. Both are NaN if one side has no row."""
    n_classes = fold.scores.shape[1]
    curves = np.full((len(_FALSE_POSITIVE_RATES), n_classes), np.nan)
    areas = np.full(n_classes, np.nan)
    for c in range(n_classes):
        is_positive = fold.truth == c
        if is_positive.any() and not is_positive.all():
            false, true, _ = roc_curve(is_positive, fold.scores[:, c])
            curves[:, c] = np.interp(_FALSE_POSITIVE_RATES, false, true)
            areas[c] = auc(false, true)
    return curves, areas


def _summary(scores: pd.DataFrame, folds: list[Fold]) -> pd.DataFrame:
    overlap = np.mean([fold.test_over_train for fold in folds])  # Nadeau and Bengio's correction
    standard_error = scores.std() * np.sqrt(1 / len(folds) + overlap)
    return pd.DataFrame({"mean": scores.mean(), "std": scores.std(), "standard_error": standard_error})


def _relevances(profiles: pd.DataFrame, ranks: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame({"mean": profiles.mean(axis=1), "std": profiles.std(axis=1)})
    table["rank"] = table["mean"].round(12).rank(ascending=False, method="min").astype(int)
    table["rank_5%"] = np.percentile(ranks, 5, axis=1)
    table["rank_95%"] = np.percentile(ranks, 95, axis=1)
    return table.sort_values("rank", kind="stable")


def _eigenvalues(folds: list[Fold]) -> pd.DataFrame:
    spectra = pd.DataFrame([pd.Series(fold.eigenvalues) for fold in folds]).fillna(0)
    spectra.columns += 1
    return pd.DataFrame({"mean": spectra.mean(), "std": spectra.std()})

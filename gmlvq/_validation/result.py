"""From the folds to tables of means and spreads."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import auc, roc_curve

from .._core import Array
from .._estimators.fitted import reject_curve
from .._estimators.pipelines import unwrap

_FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)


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


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """What :func:`validate` found. It shows itself in a notebook, and :mod:`gmlvq.plots` draws it with error bars.

    Means and standard deviations are over the folds. For local metrics, Λ is the mean matrix and
    the eigenvalues are the mean spectrum.

    Attributes
    ----------
    estimator
        A copy fitted to all rows.
    scores : DataFrame
        Each fold's error, balanced accuracy and AUC (for several classes, the mean of one against the rest).
    summary : DataFrame
        Their ``mean``, ``std`` and ``standard_error``. The last allows for the overlap of the training sets.
    class_rates : DataFrame
        Each class's sensitivity, specificity and precision, each with its ``_std``.
    confusion : DataFrame
        Counts over all folds. Rows are true classes, columns predicted ones.
    roc, roc_std : DataFrame
        Each class's true positive rate, by false positive rate.
    reject_curve : DataFrame
        As from ``model.reject_curve``, on the test rows of all folds.
    relevances : DataFrame
        ``mean`` and ``std``, and the ``rank`` of the mean with its 5th and 95th percentiles over
        the folds, the most relevant feature first.
    stability : float
        The mean rank correlation between two folds' relevances: one if they always agree.
    relevance_matrix, relevance_matrix_std : DataFrame
        Λ, for at most the 200 most relevant features.
    eigenvalues : DataFrame
        ``mean`` and ``std``.
    prototypes, prototypes_std : DataFrame
        In the units that the model sees. Each fold's are first matched to those of `estimator`.
    """

    estimator: Any
    scores: pd.DataFrame
    summary: pd.DataFrame
    class_rates: pd.DataFrame
    confusion: pd.DataFrame
    roc: pd.DataFrame
    roc_std: pd.DataFrame
    reject_curve: pd.DataFrame
    relevances: pd.DataFrame
    stability: float
    relevance_matrix: pd.DataFrame
    relevance_matrix_std: pd.DataFrame
    eigenvalues: pd.DataFrame
    prototypes: pd.DataFrame
    prototypes_std: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Validation over {len(self.scores)} folds: error {self.summary.loc['error', 'mean']:.3f}>"

    def _repr_html_(self) -> str:
        from .report import brief

        return brief(self)

    def to_html(self, path: str | os.PathLike[str], title: str = "Validation report") -> None:
        """Write all tables and figures to one page that needs no other file and no network."""
        from .report import page

        Path(path).write_text(page(self, title), encoding="utf-8")


def _mean_and_std(values: list[Any]) -> tuple[Array, Array]:
    """Average over the folds in which a value is defined."""
    return np.nanmean(values, axis=0), np.nanstd(values, axis=0, ddof=1)


def _roc(fold: Fold, c: int) -> tuple[Array, float]:
    if len(np.unique(positive := fold.truth == c)) < 2:
        return _FALSE_POSITIVE_RATES * np.nan, np.nan
    false, true, _ = roc_curve(positive, fold.scores[:, c])
    return np.interp(_FALSE_POSITIVE_RATES, false, true), auc(false, true)


def _performance(folds: list[Fold], classes: Array) -> dict[str, Any]:
    C = len(classes)
    counts = np.array([np.bincount(fold.truth * C + fold.predicted, minlength=C * C).reshape(C, C) for fold in folds])
    hits = counts.diagonal(axis1=1, axis2=2)
    actual = counts.sum(axis=2)
    called = counts.sum(axis=1)
    n = counts.sum(axis=(1, 2))
    rates = {
        "sensitivity": hits / actual,
        "specificity": 1 - (called - hits) / (n[:, None] - actual),
        "precision": hits / called,
    }
    class_rates = pd.DataFrame(index=pd.Index(classes, name="class"))
    for name, rate in rates.items():
        class_rates[name], class_rates[f"{name}_std"] = _mean_and_std(list(rate))
    rocs = [[_roc(fold, c) for c in range(C)] for fold in folds]
    areas = np.nanmean([[area for _, area in fold] for fold in rocs], axis=1)
    curves = _mean_and_std([np.transpose([curve for curve, _ in fold]) for fold in rocs])
    roc, roc_std = (
        pd.DataFrame(part, pd.Index(_FALSE_POSITIVE_RATES, name="false positive rate"), classes) for part in curves
    )

    scores = pd.DataFrame(
        {"error": 1 - hits.sum(axis=1) / n, "balanced_accuracy": np.nanmean(rates["sensitivity"], axis=1), "auc": areas}
    )
    overlap = np.mean([fold.test_over_train for fold in folds])  # Nadeau and Bengio's correction
    summary = pd.DataFrame(
        {"mean": scores.mean(), "std": scores.std(), "standard_error": scores.std() * np.sqrt(1 / len(folds) + overlap)}
    )
    confusion = pd.DataFrame(counts.sum(axis=0), pd.Index(classes, name="true"), pd.Index(classes, name="predicted"))
    rejects = reject_curve(
        np.concatenate([f.certainty for f in folds]), np.concatenate([f.truth == f.predicted for f in folds])
    )
    return dict(
        scores=scores,
        summary=summary,
        class_rates=class_rates,
        confusion=confusion,
        roc=roc,
        roc_std=roc_std,
        reject_curve=rejects,
    )


def _interpretation(folds: list[Fold], estimator: Any, matrix_names: list[str]) -> dict[str, Any]:
    model, names, _ = unwrap(estimator)
    # A feature that a fold dropped had no say.
    profiles = pd.concat([fold.relevances for fold in folds], axis=1).fillna(0)
    ranks = profiles.round(12).rank(ascending=False)
    relevances = pd.DataFrame({"mean": profiles.mean(axis=1), "std": profiles.std(axis=1)})
    relevances["rank"] = relevances["mean"].round(12).rank(ascending=False, method="min").astype(int)
    relevances["rank_5%"], relevances["rank_95%"] = np.percentile(ranks, [5, 95], axis=1)
    stability = np.atleast_2d(np.corrcoef(ranks.to_numpy().T))[np.triu_indices(len(folds), 1)].mean()

    matrix, matrix_std = (
        pd.DataFrame(part, matrix_names, matrix_names) for part in _mean_and_std([fold.matrix for fold in folds])
    )
    spectra = pd.DataFrame([pd.Series(fold.eigenvalues) for fold in folds]).fillna(0).rename(columns=lambda i: i + 1)
    labels = pd.Index(model.prototype_labels_, name="class")
    prototypes, prototypes_std = (
        pd.DataFrame(part, labels, names) for part in _mean_and_std([fold.prototypes for fold in folds])
    )
    return dict(
        relevances=relevances.sort_values("rank", kind="stable"),
        stability=float(stability),
        relevance_matrix=matrix,
        relevance_matrix_std=matrix_std,
        eigenvalues=pd.DataFrame({"mean": spectra.mean(), "std": spectra.std()}),
        prototypes=prototypes,
        prototypes_std=prototypes_std,
    )


def summarise(estimator: Any, folds: list[Fold], matrix_names: list[str]) -> Validation:
    # A rate with no cases is NaN, as it should be.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return Validation(
            estimator,
            **_performance(folds, unwrap(estimator)[0].classes_),
            **_interpretation(folds, estimator, matrix_names),
        )

"""What the folds' models have learned, as means and spreads."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._core import Array
from .folds import Fold, Reference


def profiles(folds: Sequence[Fold], reference: Reference) -> pd.DataFrame:
    """Return each fold's relevances as a column. A feature that a fold lacks had no say there."""
    table = pd.concat([fold.relevances for fold in folds], axis=1)
    return table.reindex(pd.Index(reference.names).union(table.index, sort=False)).fillna(0)


def _ranks(profiles: pd.DataFrame) -> pd.DataFrame:
    """Tied features, such as all that a selector rejected, get the middle of the ranks that they share."""
    return profiles.round(12).rank(ascending=False)


def relevances(profiles: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame({"mean": profiles.mean(axis=1), "std": profiles.std(axis=1)})
    table["rank"] = table["mean"].round(12).rank(ascending=False, method="min").astype(int)
    table["rank_5%"], table["rank_95%"] = np.percentile(_ranks(profiles), [5, 95], axis=1)
    return table.sort_values("rank", kind="stable")


def stability(profiles: pd.DataFrame) -> float:
    correlations = np.atleast_2d(np.corrcoef(_ranks(profiles).to_numpy().T))
    return float(correlations[np.triu_indices(profiles.shape[1], 1)].mean())


def relevance_matrix(folds: Sequence[Fold], reference: Reference) -> tuple[pd.DataFrame, pd.DataFrame]:
    names = reference.matrix_names
    return _mean_and_std([fold.matrix for fold in folds], names, names)


def prototypes(folds: Sequence[Fold], reference: Reference) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Where no fold has a value, as in a column that only the model of all rows was given, that model's stands."""
    labels = pd.Index(reference.model.prototype_labels, name="class")
    mean, std = _mean_and_std([fold.prototypes for fold in folds], labels, reference.names)
    return mean.where(mean.notna(), reference.model.prototypes), std


def _mean_and_std(
    values: Sequence[Array], index: pd.Index | list[str], columns: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Average over the folds in which a value is defined."""
    mean = np.nanmean(values, axis=0)
    std = np.nanstd(values, axis=0, ddof=1)
    return pd.DataFrame(mean, index, columns), pd.DataFrame(std, index, columns)


def eigenvalues(folds: Sequence[Fold]) -> pd.DataFrame:
    spectra = pd.DataFrame([pd.Series(fold.eigenvalues) for fold in folds]).fillna(0)
    spectra.columns += 1
    return pd.DataFrame({"mean": spectra.mean(), "std": spectra.std()})


def class_means(numbers: Array, y: Array, reference: Reference) -> pd.DataFrame:
    """Average each class's measured values."""
    means = pd.DataFrame(numbers, columns=reference.names).groupby(y).mean()
    return means.reindex(pd.Index(reference.model.classes, name="class"))

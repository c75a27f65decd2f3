"""The tables of a validation, and the one value from which plots draw either those or a single model."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ._core import Array
from ._estimators.pipelines import unwrap
from ._fit.model import Model

Part = TypeVar("Part")

MOST_DRAWN = 2000  # rows, in a picture of a validation


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """The fields of :class:`gmlvq.Validation`, which describes them."""

    estimator: BaseEstimator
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
    # A result that the first release made has none of these.
    class_means: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    positive: Hashable = None
    probability_scores: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    comparison: pd.DataFrame | None = None
    permutation_p: float | None = None
    nuisance: pd.DataFrame | None = None
    cautions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Estimate:
    """Some values, and their standard deviations between folds if there were folds."""

    mean: Array
    std: Array | None = None

    @property
    def bars_above_zero(self) -> Array | None:
        """The lengths of error bars, down and up, for values that cannot be negative."""
        if self.std is None:
            return None
        return np.array([np.minimum(self.std, self.mean), self.std])

    def __getitem__(self, index: Array | tuple[Array | int, ...]) -> "Estimate":
        return Estimate(self.mean[index], None if self.std is None else self.std[index])


@dataclass(frozen=True)
class Portrait:
    """What a model has learned. Folds of a pipeline may have chosen features beyond the model's `columns`."""

    model: Model
    columns: list[str]
    features: list[str]
    relevances: Estimate  # of the features
    column_relevances: Array
    eigenvalues: Estimate
    prototypes: Estimate
    findings: Findings | None

    def matrix(self, top: int) -> tuple[list[str], Estimate]:
        """Return the most relevant features, in the table's order, and their part of Λ."""
        if self.findings is None:
            shown = np.sort(leading(self.relevances.mean, top))
            part = self.model.metric.lambda_among(self.model.omega, shown)
            return [self.columns[i] for i in shown], Estimate(part)
        table = self.findings.relevance_matrix
        shown = np.sort(leading(np.diag(table), top))
        whole = Estimate(table.to_numpy(), self.findings.relevance_matrix_std.to_numpy())
        return list(table.index[shown]), whole[np.ix_(shown, shown)]


def present(part: Part | None) -> Part:
    if part is None:
        raise ValueError("This result is from gmlvq 1.0, which kept no held-out predictions. Run validate again.")
    return part


def leading(values: Array, top: int) -> Array:
    """Return the places of the largest values, in descending order."""
    return np.argsort(-values, kind="stable")[:top]


def portrait_of(source: BaseEstimator | Findings) -> Portrait:
    if not isinstance(source, Findings):
        found = unwrap(source)
        model = found.model
        return Portrait(
            model=model,
            columns=found.names,
            features=found.names,
            relevances=Estimate(model.relevances),
            column_relevances=model.relevances,
            eigenvalues=Estimate(model.mean_eigenvalues),
            prototypes=Estimate(model.prototypes),
            findings=None,
        )
    found = unwrap(source.estimator)
    return Portrait(
        model=found.model,
        columns=found.names,
        features=list(source.relevances.index),
        relevances=_estimate(source.relevances),
        column_relevances=source.relevances["mean"].reindex(found.names, fill_value=0).to_numpy(),
        eigenvalues=_estimate(source.eigenvalues),
        prototypes=Estimate(source.prototypes.to_numpy(), source.prototypes_std.to_numpy()),
        findings=source,
    )


def _estimate(table: pd.DataFrame) -> Estimate:
    return Estimate(table["mean"].to_numpy(), table["std"].to_numpy())

"""The tables of a validation."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd
from sklearn.base import BaseEstimator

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


def present(part: Part | None) -> Part:
    if part is None:
        raise ValueError("This result is from gmlvq 1.0, which kept no held-out predictions. Run validate again.")
    return part

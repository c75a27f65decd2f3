"""The facts of a validation that are no results."""

import platform
import re
from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..._core import Array
from ..numbers import percent
from .performance import Trial
from .sample import Sample
from .splits import Split

_LIBRARIES = {"gmlvq": "gmlvq", "scikit-learn": "sklearn", "NumPy": "numpy", "SciPy": "scipy", "pandas": "pandas"}


@dataclass(frozen=True)
class Data:
    class_sizes: pd.Series
    n_columns: int
    n_left_out: int
    gap_share: float
    n_rows_with_gaps: int
    n_groups: int | None
    class_units: pd.Series  # the groups that have each class, or else its rows

    @property
    def n_rows(self) -> int:
        return int(self.class_sizes.sum())

    @property
    def gaps_in_words(self) -> str:
        return percent(self.gap_share, 1) if self.gap_share >= 0.001 else "less than 0.1%"


@dataclass(frozen=True)
class Study:
    data: Data
    scheme: str | None  # None for a model that came fitted
    splits: list[Split]
    has_every_class_in_every_fold: bool
    trial: Trial
    positive: int | None

    # Rows on the two leading axes of the final model, their labels, and what that model makes of them.
    plane: Array
    plane_truth: Array
    plane_predicted: Array

    model_saw_gaps: bool
    is_positive_certain: bool
    baselines: dict[str, str]
    fit_params: list[str]
    baselines_without_params: list[str]
    frozen_steps: list[str]
    n_permutations: int
    versions: dict[str, str]
    nuisances: tuple[str, ...] = ()

    @property
    def software(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.versions.items())

    @property
    def is_external(self) -> bool:
        return self.scheme is None

    @property
    def n_tested(self) -> int:
        return len(np.unique(self.trial.design.rows))


def data_of(sample: Sample) -> Data:
    usable = sample.is_usable
    n_gaps = sample.n_gaps[usable]
    return Data(
        class_sizes=pd.Series(sample.y[usable]).value_counts().sort_index(),
        n_columns=sample.n_columns,
        n_left_out=int((~usable).sum()),
        gap_share=float(n_gaps.mean() / sample.n_columns),
        n_rows_with_gaps=int(np.count_nonzero(n_gaps)),
        n_groups=None if sample.groups is None else len(np.unique(sample.units[usable])),
        class_units=pd.Series(sample.units[usable]).groupby(sample.y[usable]).nunique(),
    )


def versions() -> dict[str, str]:
    libraries = {name: import_module(module).__version__ for name, module in _LIBRARIES.items()}
    return libraries | {"Python": platform.python_version()}


def spelled_out(estimator: BaseEstimator) -> str:
    """Return the call that makes the estimator, on one line."""
    without_addresses = re.sub(r" at 0x[0-9a-f]+", "", repr(estimator))
    return " ".join(without_addresses.split())

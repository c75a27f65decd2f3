"""What a fit is asked to do, and with which data."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from .._core import Array
from .._core.metric import Metric
from .._core.table import Rows
from ..penalties import Penalty, Sparse
from ..solvers import Solver


@dataclass(frozen=True, kw_only=True)
class Settings:
    """An estimator's parameters, checked and turned into objects."""

    # The model.
    metric: type[Metric]
    matrix_per_class: bool
    prototypes_per_class: int | Mapping[Hashable, int]
    n_components: int | None
    standardize: bool
    ignored: Array | None = None  # directions, as rows in the user's units. They are read with the data.

    # The objective.
    gammas: list[float | None]
    penalty: Penalty | None
    beta: float
    limits_beta: bool = False  # to the noise that the data bear
    is_sparse: bool = False  # the user asked for few features, and so needs to measure no others

    # The way to its minimum.
    prototypes_init: Array | None
    omega_init: Array | None
    solver: Solver
    precondition: bool  # asked for, and wanted by the solver
    max_iter: int | None
    tol: float
    verbose: bool
    rng: np.random.Generator

    # The probabilities.
    calibration: str

    @property
    def has_noise(self) -> bool:
        """Whether the penalty is the noise margin, under which a fit picks features and so must stay in them."""
        return isinstance(self.penalty, Sparse)


@dataclass(frozen=True)
class Nuisance:
    """A column for each covariate, and for each category but the first. A gap is NaN."""

    design: Array
    titles: list[str]  # of the variable that each column belongs to

    def __getitem__(self, rows: Array) -> "Nuisance":
        return replace(self, design=self.design[rows])

    @property
    def is_known(self) -> Array:
        return np.isnan(self.design).sum(axis=1) == 0


@dataclass(frozen=True)
class Data:
    """The usable rows, with class numbers for labels and with weights that sum to one."""

    table: Rows
    classes: Array
    sizes: Array  # the rows of each class
    mean_weight: float  # of a row, in the user's terms
    nuisance: Nuisance | None = None
    groups: Array | None = None  # numbered in the order in which they first appear

    @property
    def n_rows(self) -> int:
        return int(self.sizes.sum())

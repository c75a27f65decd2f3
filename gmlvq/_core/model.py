"""A fitted model, and what it makes of samples in the user's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..penalties import Penalty
from ..solvers import Solver
from . import Array
from .blocks import Transform
from .canonical import oriented
from .metric import Metric, Parameters, stacked
from .preprocessing import Standardizer


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """The distance from x to a prototype w is d = ‖Ω(x − w)/scale‖², and the nearest prototype gives the class."""

    metric: Metric
    prototypes: Array  # in the user's units, sorted by class
    omega: Array  # in the canonical form
    standardizer: Standardizer
    scale: Array

    # How training went, and the settings of its last stage.
    cost_history: Array
    converged: bool
    stop_reason: str
    solver: Solver
    gamma: float | None
    penalty: Penalty | None
    beta: float

    @property
    def eigenvalues(self) -> Array:
        """Those of each Λ, in descending order."""
        squares = self.omega**2
        return np.sort(squares)[::-1] if self.metric.is_diagonal else squares.sum(axis=-1)

    @property
    def n_components(self) -> int:
        return self.eigenvalues.shape[-1]

    @cached_property
    def relevances(self) -> Array:
        """The diagonal of Λ, or of the mean of local matrices."""
        squares = stacked(self.omega**2).sum(axis=0)
        return squares / squares.sum()

    @cached_property
    def _std(self) -> Array:
        return self.standardizer.std / self.scale

    @cached_property
    def on_scores(self) -> Parameters:
        """The prototypes and Ω for standard scores. So that nothing overflows, they give the distances d/unit."""
        return Parameters(
            self.standardizer.transform(self.prototypes),
            self.omega * (self._std / self._std.max()),
        )

    @property
    def unit(self) -> float:
        """The variance of the widest scaled feature."""
        return float(self._std.max() ** 2)

    @cached_property
    def _ranking(self) -> Transform:
        return self.metric.ranking(*self.on_scores)

    def distances(self, X: Array) -> Array:
        """Return d/unit for each prototype."""
        return self.metric.distances(self.standardizer.transform(X), *self.on_scores)

    def ranking(self, X: Array) -> Array:
        """Return those distances less any term that they share, which is faster and keeps an outlier's digits."""
        return self._ranking(self.standardizer.transform(X))

    def by_class(self, distances: Array) -> Array:
        """Keep the distance of each class's nearest prototype."""
        labels = self.metric.labels
        if len(labels) == labels[-1] + 1:  # each class has one
            return distances
        _, firsts = np.unique(labels, return_index=True)
        return np.minimum.reduceat(distances, firsts, axis=1)

    def classify(self, X: Array) -> Array:
        """Return the class number of the nearest prototype."""
        return self.metric.labels[self.ranking(X).argmin(axis=1)]

    def certainty(self, X: Array) -> Array:
        """Return (d₂ − d₁)/(d₂ + d₁) for the two nearest classes."""
        first, second = np.partition(self.by_class(self.distances(X)), 1)[:, :2].T
        return (second - first) / np.maximum(second + first, 1e-300)

    @cached_property
    def projection(self) -> Array:
        """The Ω that `transform` applies. Local matrices share the leading axes of their mean Λ."""
        if not self.metric.is_local:
            return self.omega
        K, M, _ = self.omega.shape
        omega = np.multiply(*self.metric.svd(stacked(self.omega) / np.sqrt(K)))
        return oriented(omega[:M], self.on_scores.W * self._std, self.metric.labels)

    def transform(self, X: Array) -> Array:
        """Return Ω(x − mean)/scale, with the most relevant coordinate first."""
        Z = self.metric.project(self.standardizer.transform(X) * self._std, self.projection)
        return Z[:, np.argsort(-self.omega, kind="stable")] if self.metric.is_diagonal else Z

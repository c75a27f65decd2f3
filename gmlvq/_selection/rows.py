"""The rows that a selection works on, and their random halves."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._core import Array
from .._core.memory import require_memory
from .._core.table import Table
from .._estimators.header import Header
from .._estimators.labels import are_usable, class_factors, encode, group_numbers, labelled
from .._estimators.nuisance import read_nuisance
from .._fit import cautions
from .._fit.blindness import Ignored
from .._fit.description import describe
from .._fit.nuisance import effects_on, refuse_confounded, within_classes


@dataclass(frozen=True)
class Sample:
    table: Table  # standard scores with their gaps filled, class numbers, and the weights of the classes
    is_measured: Array
    classes: Array
    units: Array  # the number of each row's group
    design: Array  # of the nuisance; it may have no column

    def __getitem__(self, rows: Array) -> "Sample":
        return Sample(self.table[rows], self.is_measured[rows], self.classes, self.units[rows], self.design[rows])

    def only(self, columns: Array) -> "Sample":
        table = replace(self.table, X=self.table.X[:, columns])
        return replace(self, table=table, is_measured=self.is_measured[:, columns])

    @property
    def _unweighted(self) -> Table:
        return replace(self.table, weight=np.ones(len(self.units)))

    @cached_property
    def adjusted(self) -> Array:
        """The columns, less what the nuisance adds to them within a class."""
        if not self.design.shape[1]:
            return self.table.X
        return self.table.X - self.design @ effects_on(self._unweighted, self.design)

    @cached_property
    def _deviations(self) -> Array:
        residuals = within_classes(self.adjusted, self._unweighted)
        return residuals / np.maximum(np.linalg.norm(residuals, axis=0), 1e-8)

    def correlations(self, columns: Array) -> Array:
        """Return how closely some columns vary together within the classes, from 0 to 1."""
        deviations = self._deviations[:, columns]
        return np.minimum(np.abs(deviations.T @ deviations), 1)

    def random_half(self, rng: np.random.Generator) -> Array:
        """Mark half of the groups. A group counts as one of its rarest class, and each class is halved."""
        y = self.table.y
        rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))
        strata = np.full(self.units.max() + 1, len(rarity))
        np.minimum.at(strata, self.units, rarity[y])
        order = np.lexsort((rng.random(len(strata)), strata))
        return np.isin(self.units, order[::2])


def read_sample(
    X: Array,
    header: Header,
    y: ArrayLike,
    *,
    class_weight: object,
    groups: ArrayLike | None,
    nuisance: ArrayLike | None,
    ignore: Array | None,
) -> Sample:
    require_memory(6 * X.size, "A selection", "Use fewer rows or columns.")
    given = labelled(X, y, None)
    is_usable = are_usable(given, header.names)
    units = group_numbers(groups, len(X))
    factors = None if nuisance is None else read_nuisance(nuisance, len(X))
    if factors is not None and not factors.is_known.all():
        given = replace(given, weight=given.weight * factors.is_known)
        is_usable &= factors.is_known
        warnings.warn(f"Left out {np.count_nonzero(~factors.is_known)} row(s) whose nuisance has a gap.", stacklevel=3)

    # Without the classes' weights, so that neither the units nor the filled gaps know any label.
    data = encode(given, header.names, None, None)
    assert isinstance(data.table, Table)
    description = describe(data)
    if gaps := cautions.telling_gaps(data, description, header.names):
        warnings.warn(gaps, stacklevel=3)
    design = np.empty((data.n_rows, 0))
    if factors is not None:
        refuse_confounded(data.table, factors[is_usable])
        design = factors.design[is_usable]

    columns = description.columns
    ignored = Ignored.among(ignore, columns, columns.std)
    scores = ignored.removed_from(columns.standardised(data.table.X))
    scores[:, scores.std(axis=0) < 1e-10] = 0  # a column that is itself a direction to ignore
    weight = class_factors(class_weight, data.classes, data.sizes)[data.table.y]
    _, units = np.unique(units[is_usable], return_inverse=True)
    return Sample(Table(scores, data.table.y, weight), ~np.isnan(data.table.X), data.classes, units, design)

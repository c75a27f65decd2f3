"""The rows that a selection works on, and their random halves."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._core import Array
from ..._core.blocks import Samples
from ..._core.preprocessing import feature_statistics
from ..._estimators.diagnostics import require_memory, warn_of_informative_missingness
from ..._estimators.input import Header, class_factors, read_data
from ..._estimators.nuisance import (
    basis_of,
    check_confounding,
    design_matrix,
    effects_on,
    project_out,
    read_directions,
    require_dimensions,
    within_classes,
)


@dataclass(frozen=True)
class Sample:
    table: Samples  # standard scores with their gaps filled, class numbers, and the weights of the classes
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
    def _unweighted(self) -> Samples:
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


def read_sample(selector: Any, X: Any, y: Any, groups: Any, nuisance: Any) -> tuple[Sample, Header]:
    # Without the classes' weights, so that neither the units nor the filled gaps know any label.
    data = read_data(selector, X, y, None, nuisance, groups)
    design = pd.DataFrame(index=range(data.n_samples))
    if nuisance is not None:
        assert data.is_usable is not None
        design = design_matrix(nuisance, len(data.is_usable))
        is_known = design.notna().all(axis=1).to_numpy()
        if not is_known.all():
            warnings.warn(f"Left out {np.count_nonzero(~is_known)} row(s) whose nuisance has a gap.", stacklevel=3)
            data = read_data(selector, X, y, is_known, nuisance, groups)
        design = design[data.is_usable]
        check_confounding(data.samples, design)
    warn_of_informative_missingness(data)

    samples = data.samples
    require_memory(6 * samples.X.size, "A selection", "Use fewer rows or columns.")
    standardizer = feature_statistics(samples, len(data.classes)).standardizer
    ignored = basis_of(read_directions(selector.ignore, data.header), standardizer.divisor)
    require_dimensions(int(np.count_nonzero(standardizer.std)) - len(ignored))
    scores = project_out(standardizer.transform(samples.X), ignored)
    scores[:, scores.std(axis=0) < 1e-10] = 0  # a column that is itself a direction to ignore
    weight = class_factors(selector.class_weight, data.classes, data.sizes)[samples.y]
    _, units = np.unique(np.arange(data.n_samples) if data.groups is None else data.groups, return_inverse=True)
    sample = Sample(
        Samples(scores, samples.y, weight), ~np.isnan(samples.X), data.classes, units, design.to_numpy(float)
    )
    return sample, data.header

"""How much of a nuisance is left in held-out rows: how well a row's nearest neighbour of its class gives it away.

Both rows are held out, and of the same fold. In the training rows the nuisance is gone by
construction, so a probe that learned from those would find nothing, whatever is left.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import euclidean_distances

from ..._core import Array
from ..._estimators.state import Fitted
from .sample import Sample

_MOST_ROWS = 2000  # of a fold
_SHARED = 2  # times the variance, since two rows are often each other's neighbour
_Z = 1.96


@dataclass(frozen=True)
class Traces:
    """Each row's error in each nuisance, if it is guessed from another row: any, or the nearest. NaN if none can."""

    rows: Array
    by_chance: Array
    in_columns: Array
    in_view: Array


def traces_of(model: Fitted, numbers: Array, sample: Sample, rows: Array) -> Traces | None:
    if sample.nuisance is None:
        return None
    taken = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]
    rows = rows[taken]
    numbers = numbers[taken]
    y = sample.y[rows]
    units = sample.units[rows]
    are_comparable = (y[:, None] == y) & (units[:, None] != units)

    in_columns = euclidean_distances(model.standardizer.transform(numbers))
    in_view = euclidean_distances(model.transform(numbers))
    errors = np.full((3, len(rows), sample.nuisance.shape[1]), np.nan)
    for k, (_, values) in enumerate(sample.nuisance.iloc[rows].items()):
        losses = np.where(are_comparable, _losses(values), np.nan)
        has_other = ~np.isnan(losses).all(axis=1)
        losses = losses[has_other]
        errors[0, has_other, k] = np.nanmean(losses, axis=1)
        errors[1, has_other, k] = _at_the_nearest(losses, in_columns[has_other])
        errors[2, has_other, k] = _at_the_nearest(losses, in_view[has_other])
    return Traces(rows, *errors)


def _losses(values: pd.Series) -> Array:
    """Return the error of guessing each row's value from each other's: one for a wrong category, or a square."""
    if values.dtype == "category":
        codes = values.cat.codes.where(values.notna()).to_numpy(float)
        return np.sign(np.abs(codes[:, None] - codes))
    return np.subtract.outer(values.to_numpy(), values.to_numpy()) ** 2


def _at_the_nearest(losses: Array, distances: Array) -> Array:
    nearest = np.where(np.isnan(losses), np.inf, distances).argmin(axis=1)
    return losses[np.arange(len(losses)), nearest]


def summary(folds: Sequence[Traces], sample: Sample) -> pd.DataFrame | None:
    """Return the share of the error by chance that the neighbour saves. The interval counts each group once."""
    if sample.nuisance is None:
        return None
    kinds = ["categories" if dtype == "category" else "covariate" for dtype in sample.nuisance.dtypes]
    table = pd.DataFrame({"kind": kinds}, sample.nuisance.columns.rename("nuisance"))
    table[["in_columns", "in_view", "low", "high"]] = np.nan
    if not folds:
        return table

    units = sample.units[np.concatenate([fold.rows for fold in folds])]

    def by_unit(errors: list[Array]) -> Array:
        return pd.DataFrame(np.concatenate(errors)).groupby(units).sum().to_numpy()

    by_chance = by_unit([fold.by_chance for fold in folds])
    in_view = by_unit([fold.in_view for fold in folds])
    total = by_chance.sum(axis=0)
    left = in_view.sum(axis=0) / total
    standard_error = np.sqrt(_SHARED * ((in_view - left * by_chance) ** 2).sum(axis=0)) / total

    table["in_columns"] = 1 - by_unit([fold.in_columns for fold in folds]).sum(axis=0) / total
    table["in_view"] = 1 - left
    table["low"] = 1 - left - _Z * standard_error
    table["high"] = np.minimum(1 - left + _Z * standard_error, 1)
    return table

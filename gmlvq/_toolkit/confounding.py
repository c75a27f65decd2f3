"""Judging a model beyond a nuisance: the samples' weights, shuffles within strata, and what the model still sees."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import scale

from .._core import Array
from .._estimators.nuisance import design_matrix
from .._estimators.state import Fitted

_N_BINS = 5  # of a covariate, within which labels are shuffled
_MOST_PROBED = 2000  # samples of a fold
_SHARED = 2  # times the variance, since two samples are often each other's neighbour


def overlap_weights(nuisance: pd.DataFrame, y: Array) -> Array:
    """Return weights under which the nuisance says nothing of the class, and the classes keep their shares.

    A sample weighs more, the less its nuisance predicts its class. Where a class is absent, the others
    weigh nothing, since they cannot be compared with it.
    """
    _, numbers, sizes = np.unique(y, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return np.ones(len(y))
    design = design_matrix(nuisance, len(y)).to_numpy()
    design = scale(
        SimpleImputer(add_indicator=True, keep_empty_features=True).fit_transform(design)
    )
    design = np.hstack([design, design**2])
    # With next to no penalty, this gives each category its own shares of the classes.
    p = (
        LogisticRegression(C=1e4, solver="newton-cg", tol=1e-8)
        .fit(design, y)
        .predict_proba(design)
    )
    inverses = 1 / p.clip(1e-12)
    weights = inverses[np.arange(len(y)), numbers] / inverses.sum(axis=1)
    if weights.sum() < 0.5:  # one sample of each class, at one value, would give 1
        raise ValueError(
            "No value of the nuisance has samples of every class, so the classes cannot be compared beyond it. "
            "Merge small sites, or validate fewer classes at a time."
        )
    weights *= sizes[numbers]
    return weights / weights.mean()


def shuffles(
    y: Array, groups: Array, nuisance: pd.DataFrame | None, seed: int | None
) -> Iterator[Array]:
    """Yield the labels in random orders that keep their pattern within the groups and the nuisance's strata.

    If each group has one label, groups of the same strata swap those. Otherwise groups with as many samples
    in each stratum swap their sets of labels, and each set is shuffled.
    """
    strata = np.zeros(len(y), int)
    for _, values in () if nuisance is None else nuisance.items():
        if values.dtype != "category":
            values = np.ceil(_N_BINS * values.rank(pct=True))
        strata = len(y) * strata + pd.factorize(values, use_na_sentinel=False)[0]
        strata, _ = pd.factorize(strata)

    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    is_pure = np.array_equal(y[firsts][groups], y)
    patterns = (
        pd.Series(strata)
        .sort_values()
        .groupby(pd.Series(groups))
        .agg(frozenset if is_pure else tuple)
    )
    kinds, _ = pd.factorize(patterns)

    rng = np.random.default_rng(seed)
    while True:
        donors = np.empty_like(kinds)
        donors[np.argsort(kinds)] = np.lexsort((rng.random(len(kinds)), kinds))
        shuffled = y[firsts][donors][groups]
        if not is_pure:
            shuffled[np.lexsort((strata, donors[groups]))] = y[
                np.lexsort((rng.random(len(y)), strata, groups))
            ]
        yield shuffled


def probe(
    model: Fitted, numbers: Array, y: Array, groups: Array, nuisance: pd.DataFrame
) -> pd.DataFrame:
    """Return the errors of guessing each held-out sample's nuisance from others of its class: any, or the nearest.

    Both samples are held out. In the training samples the nuisance is gone by construction, so a probe
    that learned from those would find nothing, whatever is left.
    """
    taken = np.random.default_rng(0).permutation(len(y))[:_MOST_PROBED]
    numbers, y, groups = numbers[taken], y[taken], groups[taken]
    are_comparable = (y[:, None] == y) & (groups[:, None] != groups)
    distances = {
        "in_columns": euclidean_distances(model.standardizer.transform(numbers)),
        "in_view": euclidean_distances(model.transform(numbers)),
    }
    errors = {}
    for name, values in nuisance.iloc[taken].items():
        is_category = values.dtype == "category"
        coded = (values.cat.codes.where(values.notna()) if is_category else values).to_numpy(
            float
        )
        squares = np.where(are_comparable, np.subtract.outer(coded, coded) ** 2, np.nan)
        losses = np.sign(squares) if is_category else squares
        errors["by_chance", name] = np.nanmean(losses, axis=1)
        for space, distance in distances.items():
            nearest = np.where(np.isnan(losses), np.inf, distance).argmin(axis=1)
            errors[space, name] = losses[np.arange(len(y)), nearest]
    return pd.DataFrame(errors, groups)


def what_is_left(probes: Sequence[pd.DataFrame], nuisance: pd.DataFrame) -> pd.DataFrame:
    """Return the share of the error by chance that the nearest sample saves. The interval counts each group once."""
    kinds = np.where(nuisance.dtypes == "category", "categories", "covariate")
    table = pd.DataFrame({"kind": kinds}, nuisance.columns.rename("nuisance"))
    errors = pd.concat(probes).groupby(level=0).sum()
    total = errors["by_chance"].sum()
    left = errors["in_view"].sum() / total
    deviations = errors["in_view"] - left * errors["by_chance"]
    reach = 1.96 * np.sqrt(_SHARED * (deviations**2).sum()) / total
    return table.assign(
        in_columns=1 - errors["in_columns"].sum() / total,
        in_view=1 - left,
        low=1 - left - reach,
        high=np.minimum(1 - left + reach, 1),
    )

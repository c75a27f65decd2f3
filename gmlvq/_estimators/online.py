"""Online learning: one pass of SGD over each batch of samples."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._core import Array
from .._core.fit import Options, fit_model
from .._core.model import Model
from .._core.objective import sigmoid
from .._core.preprocessing import Standardizer, Statistics, extremes_of
from .._core.whitening import Space
from ..penalties import Sparse
from ..solvers import SGD
from .calibration import calibrate
from .input import Data
from .nuisance import InvariantTrainer
from .state import Fitted, fields_of

_SAMPLES_TO_TUNE = 100  # on fewer, the best rates are those that forget all other samples
_LONGEST_STEP = 10  # times the usual. A batch that weighs more is taken in several passes.
_TINY = 4  # samples, below which a standard deviation can be wrong many times over
_ENOUGH = 100  # values, after which a feature keeps its mean and standard deviation


class _OnlineTrainer(InvariantTrainer):
    def choose_span(self, space: Space) -> Space:
        """Later batches may leave the span of this one."""
        return self.without_ignored(space)


def online_options(estimator: Any, options: Options, ignored: Array) -> Options:
    """Return the options for one pass of the user's SGD, or of one with no rates yet.

    Left to itself Ω grows, which tames too high a rate. But each batch starts from a normalised Ω,
    so online learning needs rates that were chosen, and are used, with normalisation.
    """
    if isinstance(estimator.class_weight, str):
        raise ValueError(
            f"class_weight={estimator.class_weight!r} needs all samples at once. Give partial_fit a mapping instead."
        )
    if options.activation is not sigmoid:
        raise ValueError(
            f"activation={estimator.activation!r} needs a batch solver, but partial_fit runs SGD. Use fit."
        )
    if isinstance(options.penalty, Sparse):
        if estimator.penalty != "auto":
            raise ValueError(
                'penalty="sparse" needs all samples at once, so partial_fit cannot use it. Use fit.'
            )
        options = replace(options, penalty=None, beta=0.0)
    sgd = options.solver if isinstance(options.solver, SGD) else SGD()
    return replace(
        options,
        trainer=partial(_OnlineTrainer, ignored=ignored),
        solver=replace(sgd, normalize=True),
        gammas=options.gammas[-1:],
        precondition=False,
        max_iter=1,
    )


def first_batch(data: Data, statistics: Statistics, options: Options) -> Model:
    std = statistics.standardizer.std
    n_varying = np.count_nonzero(std)
    if options.n_components is None:
        # Later batches can add no row to Ω, so features that are constant so far count too.
        # But Ω never has more entries than the first batch.
        n_components = (
            len(statistics.axes)
            if data.n_samples < n_varying
            else min(len(std), data.n_samples)
        )
        options = replace(options, n_components=n_components)

    is_typical = (
        data.n_samples >= _SAMPLES_TO_TUNE and data.sizes.all() and n_varying > len(std) / 2
    )
    if not is_typical:  # and so it cannot choose the rates for all
        options = _with_rates(options, _cautious(std, options, np.inf))
    return fit_model(data.samples, statistics, options)


def next_batch(data: Data, past: Fitted, options: Options, ignored: Array) -> Fitted:
    standardizer, values_seen = _remeasured(past.standardizer, past.values_seen, data.samples.X)
    # Ω keeps its entries while a feature's first, rough standard deviation is corrected.
    is_corrected = (
        options.standardize
        & (standardizer.std != past.standardizer.std)
        & (standardizer.std > 0)
    )
    init = replace(past, scale=np.where(is_corrected, standardizer.std, past.scale))

    # Rates that were tuned on this batch would be those that forget the earlier ones.
    rates = past.solver
    if not (isinstance(rates, SGD) and rates.normalize):
        labels = past.metric.labels
        between = np.where(
            labels == labels[:, None], np.inf, past.unit * past.distances(past.prototypes)
        )
        rates = _cautious(standardizer.std, options, float(np.median(between.min(axis=1))))
    sgd: Any = _with_rates(options, rates).solver

    samples_seen = past.samples_seen + data.n_samples
    share = data.n_samples / samples_seen
    mean_weight = (1 - share) * (
        past.mean_weight or data.mean_weight
    ) + share * data.mean_weight
    importance = data.mean_weight / mean_weight  # what a sample of this batch counts for
    n_passes = math.ceil(importance / _LONGEST_STEP)
    factor = (
        math.sqrt(past.first_batch / (past.first_batch + past.samples_seen))
        * importance
        / n_passes
    )
    slowed = replace(
        sgd, rate_prototypes=factor * sgd.rate_prototypes, rate_omega=factor * sgd.rate_omega
    )

    statistics = Statistics(
        standardizer, extremes_of(np.vstack([past.extremes, data.samples.X]))
    )
    model = fit_model(
        data.samples,
        statistics,
        replace(options, solver=slowed, gammas=options.gammas * n_passes),
        init,
    )

    # The batch has a say in 1/T. Twice its share of the weight makes each batch count in proportion to its place,
    # so that the early ones, which met a model that was hardly trained, are soon outvoted.
    say = min(2 * importance * share, 1)
    sharpness = (
        say / calibrate(model, data, tail=past.tail)["temperature"]
        + (1 - say) / past.temperature
    )
    history = np.append(past.cost_history, model.cost_history[-1])
    return replace(
        past,
        **fields_of(replace(model, solver=sgd, cost_history=history), Model),
        extremes=statistics.extremes,
        ignored=ignored,
        temperature=1 / sharpness,
        class_factors=None,
        samples_seen=samples_seen,
        mean_weight=mean_weight,
        values_seen=values_seen,
    )


def _cautious(std: Array, options: Options, d_rival: float) -> SGD:
    """Return rates that are safe without a trial, if opposing prototypes have the squared distance `d_rival`.

    A step grows as the distances shrink, and a trained metric can make them far smaller than the features' variance.
    """
    variance = 1.0 if options.standardize else float(np.mean(std[std > 0] ** 2))
    distance = min(d_rival, variance) or variance
    return SGD(rate_prototypes=0.05 * distance, rate_omega=0.002 * distance / variance)


def _with_rates(options: Options, source: Any) -> Options:
    """Take the rates that are not set from another solver."""
    sgd: Any = options.solver
    rates = {
        name: getattr(source, name)
        for name in ("rate_prototypes", "rate_omega")
        if getattr(sgd, name) is None
    }
    return replace(options, solver=replace(sgd, **rates))


def values_seen(statistics: Statistics, n_samples: int) -> Array:
    """Return the number of values behind each feature's units. One that is well measured counts as settled."""
    is_rough = (statistics.observed < 0.5) | (n_samples < _TINY)
    return np.where(is_rough, statistics.observed * n_samples, _ENOUGH) * (
        statistics.standardizer.std > 0
    )


def _remeasured(
    standardizer: Standardizer, counts: Array, X: Array
) -> tuple[Standardizer, Array]:
    """Pool a batch's values into the units of the features that are not settled, and return the new counts too."""
    mean, std, counts = np.array([standardizer.mean, standardizer.std, counts])
    rough = np.flatnonzero(counts < _ENOUGH)
    rough = rough[~np.isnan(X[:, rough]).all(axis=0)]
    offsets = X[:, rough] - mean[rough]
    n_new = np.count_nonzero(~np.isnan(offsets), axis=0)
    shift = np.nanmean(offsets, axis=0)
    variance = np.nanvar(offsets, axis=0)

    # A constant may have stood in for a measurement, so it is forgotten once the feature varies.
    n_old = np.where((std[rough] == 0) & (variance > 0), 0, counts[rough])
    share = n_new / (n_old + n_new)
    pooled = np.sqrt((1 - share) * (std[rough] ** 2 + share * shift**2) + share * variance)

    mean[rough] += share * shift
    std[rough] = pooled * (pooled > 1e-12 * np.abs(mean[rough]))  # less is rounding error
    counts[rough] = np.where(std[rough] > 0, n_old + n_new, 1)
    return replace(standardizer, mean=mean, std=std), counts

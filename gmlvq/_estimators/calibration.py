"""Probabilities, and their calibration on held-out samples.

A class's *excess* Δ is how much farther it is than the nearest. The log-odds against it are (s/T) ln(1 + Δ/s),
with the temperature T and the tail s.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from .._core import Array
from .._core.blocks import Samples, concatenate
from .._core.fit import Options, fit_model
from .._core.model import Model
from .._core.preprocessing import NoVariance, feature_statistics
from .._pickles import format_2_excesses
from ..solvers import LBFGS
from .input import Data
from .state import Fitted

_N_CALIBRATING = 1024  # samples; two numbers need no more
_N_TRAINING = 2048  # samples for the two folds' models, or if that is more
_PER_FEATURE = 50  # so many for each feature of each matrix. Then a model of half of them is nearly as good as any.
_TOL = 1e-3  # the margins have their size long before the relevances are settled
_PRIOR = 0.25  # one over the variance of ln T and of ln s, which in units of the mean margin are expected to be zero
# The golden ratio in 32 bits. Its multiples pick samples evenly, and fall into step with no pattern of labels.
_GOLDEN = 2654435769
_NEARLY_ONE = 1 - 1e-15


def excesses(model: Model, X: Array) -> Array:
    by_class = model.by_class(model.ranking(X))
    return by_class - by_class[np.arange(len(X)), by_class.argmin(axis=1), None]


def _softened(excess: Array, tail: float) -> Array:
    """Return s ln(1 + Δ/s), which for an infinite tail is Δ."""
    return excess if tail == np.inf else tail * np.log1p(excess / tail)


def logits(model: Fitted, X: Array) -> Array:
    """Return the log-probabilities, less that of the predicted class."""
    excess = excesses(model, X)
    factors: Any = 1
    if model.class_factors is not None:
        excess, factors = format_2_excesses(model, X, excess)
    return _softened(excess, model.tail) * (factors / -model.temperature)


def probabilities(model: Fitted, X: Array) -> Array:
    logarithms = logits(model, X)
    odds = np.exp(logarithms)
    # Near a decision boundary the odds round to even, but the predicted class must keep its lead.
    odds[(odds > _NEARLY_ONE) & (logarithms < 0)] = _NEARLY_ONE
    return odds / odds.sum(axis=1, keepdims=True)


def decision_values(model: Fitted, X: Array) -> Array:
    """Return the log-odds of the second of two classes, or logits that are zero between the best two."""
    values = logits(model, X)
    if len(model.classes) == 2:
        return values[:, 1] - values[:, 0]
    return values - np.partition(values, -2)[:, -2:].mean(axis=1, keepdims=True)


def calibrate(
    model: Model, data: Data, held_out: Sequence[Samples] = (), tail: float | None = None
) -> dict[str, Any]:
    """Return the temperature and the tail for the `held_out` excesses, or without any for the training samples."""
    n_samples = data.n_samples
    training = concatenate(
        data.samples.each(
            lambda part: as_excesses(model, _thinned(part, _N_CALIBRATING / n_samples))
        )
    )
    margin = mean_margin(training)
    temperature, tail = maximum_likelihood(
        held_out or [replace(training, X=training.X / margin)], tail and tail / margin
    )
    return {"temperature": temperature * margin, "tail": tail * margin}


def maximum_likelihood(
    parts: Sequence[Samples], tail: float | None = None
) -> tuple[float, float]:
    """Return T, and s unless it is given, for excesses in units of the mean margin of the model that measured them."""
    samples = concatenate(parts)
    weight = samples.weight / samples.weight.sum()
    n_samples = 1 / (weight @ weight)

    # Hard targets would send T to zero on separable data. So each sample gives its nearest wrong class
    # 1/(P + 2), the error rate that Laplace's rule expects after P successes.
    one_hot = np.eye(samples.X.shape[1], dtype=bool)
    is_own = one_hot[samples.y]
    is_rival = one_hot[np.where(is_own, np.inf, samples.X).argmin(axis=1)]
    doubt = 1 / (n_samples + 2)
    targets = (1 - doubt) * is_own + doubt * is_rival

    def loss(logarithms: Array) -> tuple[float, Array]:
        temperature, free_tail = np.exp(logarithms)
        against = _softened(samples.X, tail or free_tail) / temperature
        odds = np.exp(-against)
        totals = odds.sum(axis=1)
        value = weight @ (np.vecdot(targets, against) + np.log(totals))

        slopes = weight[:, None] * (targets - odds / totals[:, None])
        in_temperature = -np.vdot(slopes, against)
        in_tail = (
            0
            if tail
            else np.vdot(
                slopes, against - samples.X / (1 + samples.X / free_tail) / temperature
            )
        )
        prior = _PRIOR / n_samples * logarithms
        return value + prior @ logarithms / 2, prior + [in_temperature, in_tail]

    best = minimize(
        loss, [-1.0, 0.0], jac=True, method="L-BFGS-B", bounds=[(-20, 20)] * 2, tol=1e-5
    )
    temperature, free_tail = np.exp(best.x).tolist()
    return temperature, tail or free_tail


def as_excesses(model: Model, samples: Samples, unit: float = 1.0) -> Samples:
    return replace(samples, X=excesses(model, samples.X) / unit)


def mean_margin(samples: Samples) -> float:
    """Return the mean excess of the second nearest class, for samples that are given as their excesses."""
    return float(np.average(np.partition(samples.X, 1)[:, 1], weights=samples.weight)) or 1.0


def _are_picked(part: Samples, share: Any) -> Array:
    """Mark an evenly spread share of the samples, which does not depend on how the data are cut into parts."""
    phases = np.arange(len(part.X), dtype=np.uint32)
    phases += part.offset % 2**32
    phases *= _GOLDEN  # which wraps round, and so leaves the fractional part
    return phases < share * 2.0**32


def _thinned(part: Samples, share: Any) -> Samples:
    return part[_are_picked(part, share)]


def held_out_excesses(data: Data, options: Options) -> Iterator[Samples]:
    """Yield the excesses of each half of the samples under a model of the other, in units of its mean margin."""
    # Of a large dataset, the large classes are thinned out.
    metric = options.metric
    n_wanted = max(
        _N_TRAINING,
        _PER_FEATURE * max(data.header.n_features_in * metric.n_matrices, len(metric.labels)),
    )
    shares = np.minimum(
        n_wanted * np.maximum(1 / data.n_samples, 0.5 / len(data.sizes) / data.sizes), 1
    )
    samples = concatenate(data.samples.each(lambda part: _thinned(part, shares[part.y])))
    samples.weight /= shares[samples.y]
    groups = (
        _duplicates(samples.X)
        if data.groups is None
        else data.groups[_are_picked(data.samples, shares[data.samples.y])]
    )

    share = _N_CALIBRATING / len(groups)
    in_second_half = _halves(samples.y, groups)
    for is_held_out in (~in_second_half, in_second_half):
        is_held_out = is_held_out & ~are_needed_in_training(samples.y, groups, ~is_held_out)
        if not is_held_out.any():
            continue
        training = samples[~is_held_out]
        try:
            model = _fit_half(training, options)
        except NoVariance:
            continue
        margin = mean_margin(as_excesses(model, _thinned(training, share)))
        yield as_excesses(model, _thinned(samples[is_held_out], share), margin)


def are_needed_in_training(y: Array, groups: Array, training: Array) -> Array:
    """Mark the samples of each group that has a class which the `training` samples lack."""
    return np.isin(groups, groups[~np.isin(y, y[training])])


def _duplicates(X: Array) -> Array:
    """Group each sample with its copies, unless the features have so few values that samples agree by chance."""
    firsts: dict[int, int] = {}
    groups = np.array(
        [firsts.setdefault(hash(x.tobytes()), number) for number, x in enumerate(X)]
    )
    if len(firsts) == len(X):
        return groups
    n_values = 1 + np.count_nonzero(
        np.diff(np.sort(X.astype(float), axis=0), axis=0) > 0, axis=0
    )
    has_more_pairs_than_patterns = 2 * np.log(len(X)) > np.log(n_values).sum()
    return np.arange(len(X)) if has_more_pairs_than_patterns else groups


def _halves(y: Array, groups: Array) -> Array:
    """Mark the middle two quarters of each class. A group counts for the class of its first sample.

    That keeps neighbours together, and still evens out a trend.
    """
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    is_middle = np.zeros(len(firsts), bool)
    for c in np.unique(y):
        members = np.flatnonzero(y[firsts] == c)
        is_middle[members[len(members) // 4 :][: len(members) // 2]] = True
    return is_middle[numbers]


def _fit_half(samples: Samples, options: Options) -> Model:
    """Fit a model like the whole one, but from no given initialisation, which may have seen the held-out samples."""
    counts = np.minimum(np.bincount(options.metric.labels), np.bincount(samples.y))
    options = replace(
        options,
        metric=replace(options.metric, labels=np.repeat(np.arange(len(counts)), counts)),
        prototypes_init=None,
        omega_init=None,
        solver=LBFGS(),
        precondition=True,
        tol=max(options.tol, _TOL),
        # The user's generator must go on as it would without the halves.
        rng=np.random.default_rng(0),
    )
    samples = replace(samples, weight=samples.weight / samples.weight.sum())
    return fit_model(samples, feature_statistics(samples, len(counts)), options)

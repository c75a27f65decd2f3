"""What the whole validation finds when the labels are shuffled."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator

from ..._core import Array
from .fitting import fit_or_guess
from .sample import Sample
from .splits import Scheme, class_left_untrained


def shuffled(sample: Sample, rng: np.random.Generator) -> Array:
    """Return the labels in a random order that keeps their pattern within the groups.

    If each group has one label, the groups swap those. Otherwise groups of one size swap their
    sets of labels, and each set is shuffled within its group.
    """
    usable = np.flatnonzero(sample.is_usable)
    labels = sample.y[usable]
    _, firsts, units, sizes = np.unique(
        sample.units[usable], return_index=True, return_inverse=True, return_counts=True
    )

    y = sample.y.copy()
    if np.array_equal(labels[firsts][units], labels):
        y[usable] = rng.permutation(labels[firsts])[units]
        return y
    in_order = np.lexsort((units, sizes[units]))
    at_random = np.lexsort((rng.random(len(units)), rng.permutation(len(sizes))[units], sizes[units]))
    y[usable[in_order]] = labels[at_random]
    return y


def refitted_score(y: Array, estimator: BaseEstimator, sample: Sample, scheme: Scheme) -> float:
    """Return the balanced accuracy that validating on these labels gives."""
    sample = replace(sample, y=y)
    with warnings.catch_warnings(action="ignore"):  # a model of noise has much to complain of
        splits = scheme.splits(sample)
        if class_left_untrained(sample, splits):  # counting it as a success errs on the safe side
            return 1.0
        predicted = [
            fit_or_guess(estimator, sample, split.train).predict(sample.features(split.test)) for split in splits
        ]
    rows = np.concatenate([split.test for split in splits])
    return score(y[rows], np.concatenate(predicted))


def score(truth: Array, predicted: Array) -> float:
    return float(np.mean([np.mean(predicted[truth == label] == label) for label in np.unique(truth)]))


def p_value(observed: float, under_shuffling: list[float]) -> float | None:
    """The real labels count as one of the shuffles, so that the result is never zero."""
    if not under_shuffling:
        return None
    n_as_good = sum(value >= observed - 1e-12 for value in under_shuffling)
    return float((1 + n_as_good) / (1 + len(under_shuffling)))

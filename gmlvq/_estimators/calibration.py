"""Probabilities: a softmax of the negative class distances, at a temperature fitted to the training rows."""

from collections.abc import Callable

import numpy as np

from .._core import Array
from .._core.table import Rows, Table

_SAMPLE = 1024  # rows; one number needs no more


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _sample(part: Table, function: Callable[[Array], Array], share: float) -> tuple[Array, Array, Array]:
    # Multiples of the golden ratio pick rows evenly, and fall into step with no pattern of labels.
    rows = np.flatnonzero((part.offset + np.arange(len(part.X))) * 0.6180339887498949 % 1 < share)
    return function(part.X[rows]), part.y[rows], part.weight[rows]


def fit_temperature(table: Rows, class_distances: Callable[[Array], Array], sizes: Array) -> float:
    """Return the temperature of greatest likelihood for targets that allow for some error.

    Hard targets would send the temperature to zero on separable data. So each row gives its
    nearest rival class 1/(P + 2), the error rate that Laplace's rule expects after P successes.
    """
    share = max(_SAMPLE, 20 * len(sizes)) / sizes.sum()
    D, y, weight = (np.concatenate(items) for items in zip(*table.each(_sample, class_distances, share), strict=True))
    D, weight, doubt = np.ascontiguousarray(D.T), weight / weight.sum(), 1 / (sizes.sum() + 2)
    D -= D.min(axis=0)
    own, rival = D[y, np.arange(len(y))], np.where(np.arange(len(D))[:, None] == y, np.inf, D).min(axis=0)
    unit = float(weight @ (own + rival)) or 1.0  # a typical margin
    D, target = D / unit, max(weight @ ((1 - doubt) * own + doubt * rival) / unit, 1e-12)
    # The likelihood is greatest where the expected distance meets the target. That expectation
    # falls about exponentially with the sharpness 1/T, so Newton's method works on its logarithm.
    sharpness = 3.0
    for _ in range(30):
        p = np.exp(-sharpness * D)
        p *= D / p.sum(axis=0)
        mean = p.sum(axis=0)
        expected, variance = max(weight @ mean, 1e-300), max(weight @ ((p * D).sum(axis=0) - mean**2), 1e-300)
        step = np.log(expected / target) * expected / variance
        sharpness = min(max(sharpness + step, sharpness / 3), 3 * sharpness)
        if abs(step) < 0.01 * sharpness or not 1e-3 < sharpness < 1e6:
            break
    return unit / float(sharpness)

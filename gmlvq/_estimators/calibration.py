"""Probabilities: a softmax of the negative class distances, at a temperature fitted to the training rows."""

from collections.abc import Callable

import numpy as np

from .._core import Array
from .._core.table import Rows, Table

_SAMPLE = 4096  # rows; one number needs no more


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _sample(part: Table, function: Callable[[Array], Array], stride: int) -> tuple[Array, Array, Array]:
    rows = slice(-part.offset % stride, None, stride)
    return function(part.X[rows]), part.y[rows], part.weight[rows]


def fit_temperature(table: Rows, class_distances: Callable[[Array], Array], sizes: Array, n_features: int) -> float:
    """Return the temperature of greatest likelihood for targets that allow for some error.

    Hard targets would send the temperature to zero on separable data. So a row keeps a share
    of doubt that grows with the number of features that were free to fit it, and falls with the
    number of rows.
    """
    stride = (int(sizes.sum()) // _SAMPLE) | 1
    D, y, weight = (np.concatenate(items) for items in zip(*table.each(_sample, class_distances, stride), strict=True))
    D = D - D.min(axis=1, keepdims=True)
    unit = float(D.mean()) or 1.0
    D, weight, C = D / unit, weight / weight.sum(), len(sizes)
    doubt = DOUBT(sizes.sum(), n_features, C)
    own = D[np.arange(len(y)), y]
    rival = np.where(np.arange(C) == y[:, None], np.inf, D).min(axis=1)
    target = weight @ ((1 - doubt) * own + doubt * rival)
    # The likelihood is greatest where the expected distance meets the target. That expectation is
    # a falling function of the sharpness 1/T, and Newton's method climbs to the root from below.
    sharpness = 1e-3
    for _ in range(50):
        p = softmax(-sharpness * D)
        mean = (p * D).sum(axis=1)
        variance = weight @ ((p * D * D).sum(axis=1) - mean**2)
        step = (weight @ mean - target) / max(variance, 1e-12)
        sharpness = min(max(sharpness + step, sharpness / 2, 1e-3), 1e6)
        if abs(step) < 1e-3 * sharpness or sharpness in (1e-3, 1e6):
            break
    return unit / float(sharpness)

def DOUBT(P, N, C):
    return 1 / (P / C + 2)

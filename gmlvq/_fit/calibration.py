"""Fitting the temperature T, by which a class's probability is proportional to exp(−d/T)."""

import math
from dataclasses import replace

import numpy as np

from .._core import Array
from .._core.compiler import compiled
from .._core.kernel import nearest
from .._core.table import Table
from .model import Model
from .settings import Data

_SAMPLE = 1024  # rows; one number needs no more
# The golden ratio in 32 bits. Its multiples pick rows evenly, and fall into step with no pattern of labels.
_GOLDEN = 2654435769


def calibrate(model: Model, data: Data) -> Model:
    """Return the model at the temperature of greatest likelihood, for targets that allow for some error.

    Hard targets would send the temperature to zero on separable data. So each row gives its
    nearest rival class 1/(P + 2), the error rate that Laplace's rule expects after P successes.
    """
    samples = data.table.each(_sample, model, _SAMPLE / data.n_rows)
    y = np.concatenate([sample.y for sample in samples])
    weight = np.concatenate([sample.weight for sample in samples])
    weight /= weight.sum()
    D = np.concatenate([sample.X for sample in samples])

    rows = np.arange(len(D))
    D -= D[rows, nearest(D)][:, None]
    own = D[rows, y]
    others = D.copy()
    others[rows, y] = np.inf
    rival = others[rows, nearest(others)]
    doubt = 1 / (data.n_rows + 2)
    target = weight @ ((1 - doubt) * own + doubt * rival)

    unit = float(weight @ (own + rival)) or 1.0  # a typical margin
    sharpness = _sharpness(D / unit, weight, max(target / unit, 1e-12))
    return replace(model, temperature=unit / sharpness)


def _sample(part: Table, model: Model, share: float) -> Table:
    """Return a share of the rows, each as its distances to the classes."""
    rows: slice | Array = slice(None)
    if share < 1:
        phases = np.arange(len(part.X), dtype=np.uint32)
        phases += part.offset % 2**32
        phases *= _GOLDEN  # which wraps round, and so leaves the fractional part
        rows = np.flatnonzero(phases < int(share * 2**32))
    return Table(model.by_class(model.ranking(part.X[rows])), part.y[rows], part.weight[rows])


def _sharpness(D: Array, weight: Array, target: float) -> float:
    """Return the 1/T at which the expected distance meets the target, which is where the likelihood is greatest.

    That expectation falls about exponentially with 1/T, so Newton's method works on its logarithm.
    """
    sharpness = 3.0
    for _ in range(30):
        expected, variance = _moments(D, weight, sharpness)
        step = math.log(expected / target) * expected / variance
        sharpness = min(max(sharpness + step, sharpness / 3), 3 * sharpness)
        if abs(step) < 0.01 * sharpness or not 1e-3 < sharpness < 1e6:
            break
    return float(sharpness)


@compiled
def _moments(D: Array, weight: Array, sharpness: float) -> tuple[float, float]:
    """Return the mean over the rows of the distance's expectation and of its variance, under the probabilities."""
    expected = variance = 1e-300
    for mu in range(len(D)):
        total = first = second = 0.0
        for d in D[mu]:
            odds = math.exp(-sharpness * d)
            total += odds
            first += odds * d
            second += odds * d * d
        expected += weight[mu] * first / total
        variance += weight[mu] * max(second / total - (first / total) ** 2, 0.0)
    return expected, variance

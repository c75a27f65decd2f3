"""Fitting the temperature T and the tail d₀, by which a class's probability is proportional to (1 + d/d₀)^(−d₀/T)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core import Array
from .._core.compiler import compiled
from .._core.kernel import nearest
from .._core.table import Table, joined
from .model import Model, softened
from .settings import Data

_SAMPLE = 1024  # rows; two numbers need no more
_GAIN = 1.2  # in the log-odds, of the finished model of all rows over a brief one of half of them
# The golden ratio in 32 bits. Its multiples pick rows evenly, and fall into step with no pattern of labels.
_GOLDEN = 2654435769


def calibrate(model: Model, data: Data, held_out: Sequence[Table] = ()) -> Model:
    """Return the model with its tail, and at the temperature of greatest likelihood.

    That is the likelihood of the `held_out` rows, or without any that of the training rows. Held-out
    rows come as their distances to the classes, in units of the tail of the model that measured them.
    """
    training = _class_distances(model, data)
    tail = tail_of(training)
    if held_out:
        temperature = tail * _temperature(joined(held_out), 1.0, data.n_rows) / _GAIN
    else:
        temperature = _temperature(training, tail, data.n_rows)
    return replace(model, temperature=temperature, tail=tail)


def recalibrate(model: Model, data: Data, tail: float) -> Model:
    """Return the model with the given tail, at the temperature that suits the training rows."""
    temperature = _temperature(_class_distances(model, data), tail, data.n_rows)
    return replace(model, temperature=temperature, tail=tail)


def tail_of(distances: Table) -> float:
    """Return d₀, which is half the mean distance from a training row to its two nearest classes."""
    two_nearest = np.partition(distances.X, 1, axis=1)[:, :2]
    mean = distances.weight @ two_nearest.mean(axis=1) / distances.weight.sum()
    return float(mean / 2) or 1.0


def _class_distances(model: Model, data: Data) -> Table:
    return joined(data.table.each(_sample, model, _SAMPLE / data.n_rows))


def _sample(part: Table, model: Model, share: float) -> Table:
    """Return a share of the rows, each as its distances to the classes."""
    if share < 1:
        phases = np.arange(len(part.X), dtype=np.uint32)
        phases += part.offset % 2**32
        phases *= _GOLDEN  # which wraps round, and so leaves the fractional part
        part = part[phases < int(share * 2**32)]
    return replace(part, X=model.metric.by_class(model.distances(part.X)))


def _temperature(distances: Table, tail: float, n_rows: int) -> float:
    """Maximise the likelihood, for targets that allow for some error.

    Hard targets would send the temperature to zero on separable data. So each row gives its
    nearest rival class 1/(P + 2), the error rate that Laplace's rule expects after P successes.
    """
    y = distances.y
    weight = distances.weight / distances.weight.sum()
    rows = np.arange(len(y))
    least = distances.X[rows, nearest(distances.X)][:, None]
    D = softened(distances.X - least, least, tail)

    own = D[rows, y]
    others = D.copy()
    others[rows, y] = np.inf
    rival = others[rows, nearest(others)]
    doubt = 1 / (n_rows + 2)
    target = weight @ ((1 - doubt) * own + doubt * rival)

    unit = float(weight @ (own + rival)) or 1.0  # a typical margin
    D /= unit
    return unit / _sharpness(D, weight, max(target / unit, 1e-12))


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

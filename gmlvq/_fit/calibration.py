"""Fitting what turns distances into probabilities: the tail d₀, the temperature T, and each class's factors."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core import Array
from .._core.compiler import compiled
from .._core.kernel import nearest
from .._core.table import Table, joined
from .model import Model, softened
from .settings import Data

_SAMPLE = 1024  # rows; so few numbers need no more
_GAIN = 1.2  # in the log-odds, of the finished model of all rows over a brief one of half of them
_PRIOR = 16.0  # one over the variance that is expected of the logarithm of a class's factor
# The golden ratio in 32 bits. Its multiples pick rows evenly, and fall into step with no pattern of labels.
_GOLDEN = 2654435769


class Calibration(NamedTuple):
    """What held-out rows say of the probabilities of models like those that measured them."""

    temperature: float  # in units of the tail
    class_factors: Array

    @classmethod
    def of(cls, held_out: Sequence[Table], n_rows: int, gain: float = 1.0) -> "Calibration":
        """The rows come as their distances to the classes, in units of the tail of the model that measured them."""
        evidence = _evidence(joined(held_out), 1.0, n_rows)
        # A few held-out rows may by bad luck show no signal at all, which a prior in proportion to 1/T allows for.
        temperature = _temperature(evidence, prior=1 / evidence.n_rows)
        return cls(temperature / gain, _class_factors(evidence, temperature))

    def applied_to(self, model: Model) -> Model:
        return replace(model, temperature=self.temperature * model.tail, class_factors=self.class_factors)


def calibrate(model: Model, data: Data, held_out: Sequence[Table] = ()) -> Model:
    """Return the model with its tail, and at the temperature of greatest likelihood.

    That is the likelihood of the rows that were `held_out` from models of half the table, or
    without any that of the training rows.
    """
    training = _class_distances(model, data)
    tail = tail_of(training)
    if held_out:
        return Calibration.of(held_out, data.n_rows, _GAIN).applied_to(replace(model, tail=tail))
    evidence = _evidence(training, tail, data.n_rows)
    temperature = _temperature(evidence)
    return replace(model, temperature=temperature, tail=tail, class_factors=_class_factors(evidence, temperature))


def recalibrate(model: Model, data: Data, tail: float) -> Model:
    """Return the model with the given tail, at the temperature that suits the training rows."""
    temperature = _temperature(_evidence(_class_distances(model, data), tail, data.n_rows))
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
    return Table(model.metric.by_class(model.distances(part.X)), part.y, part.weight)


class _Evidence(NamedTuple):
    """The rows whose likelihood is to be greatest.

    Hard targets would send the temperature to zero on separable data. So each row gives its
    nearest rival class 1/(P + 2), the error rate that Laplace's rule expects after P successes.
    """

    D: Array  # the softened distances to the classes, less the least
    winner: Array
    own: Array
    rival: Array
    doubt: float
    weight: Array  # sums to one

    @property
    def n_rows(self) -> float:
        """How many rows of equal weight would tell as much."""
        return float(1 / (self.weight @ self.weight))


def _evidence(distances: Table, tail: float, n_rows: int) -> _Evidence:
    rows = np.arange(len(distances.X))
    winner = nearest(distances.X)
    least = distances.X[rows, winner][:, None]
    D = softened(distances.X - least, least, tail)

    others = D.copy()
    others[rows, distances.y] = np.inf
    weight = distances.weight / distances.weight.sum()
    return _Evidence(D, winner, distances.y, nearest(others), 1 / (n_rows + 2), weight)


def _temperature(evidence: _Evidence, prior: float = 0.0) -> float:
    D, _, own, rival, doubt, weight = evidence
    rows = np.arange(len(D))
    to_own = weight @ D[rows, own]
    to_rival = weight @ D[rows, rival]
    target = (1 - doubt) * to_own + doubt * to_rival
    unit = float(to_own + to_rival) or 1.0  # a typical margin
    return unit / _sharpness(D / unit, weight, max(target / unit, 1e-12), prior)


def _sharpness(D: Array, weight: Array, target: float, prior: float) -> float:
    """Return the 1/T at which the expected distance meets the target, which is where the likelihood is greatest.

    That expectation falls about exponentially with 1/T, so Newton's method works on its logarithm.
    The log-likelihood of a row has `prior` times ln(1/T) added to it.
    """
    sharpness = 3.0
    for _ in range(30):
        expected, variance = _moments(D, weight, sharpness)
        expected += prior / sharpness
        variance += prior / sharpness**2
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


def _class_factors(evidence: _Evidence, temperature: float) -> Array:
    """Return each class's two factors on the log-odds: for when it wins, and for when it loses.

    Classes differ in their spread, and so in what a margin is worth. A normal prior on the
    logarithms keeps the factors near one, unless many rows ask otherwise. One Newton step for
    each row of factors comes close enough to their best values.
    """
    factors = np.ones((2, evidence.D.shape[1]))
    for side in (0, 1):
        slope, curvature = _derivatives(*evidence, factors, temperature, side)
        step = slope / (curvature + _PRIOR / evidence.n_rows)
        factors[side] = np.exp(step.clip(-0.5, 0.5))
    return factors


@compiled
def _derivatives(
    D: Array, winner: Array, own: Array, rival: Array, doubt: float, weight: Array, factors: Array, T: float, side: int
) -> tuple[Array, Array]:
    """Return the log-likelihood's slope and expected curvature, in the logarithms of one row of the factors."""
    C = D.shape[1]
    slope = np.zeros(C)
    curvature = np.zeros(C)
    z = np.empty(C)
    odds = np.empty(C)
    for mu in range(len(D)):
        total = 0.0
        for c in range(C):
            z[c] = factors[0, winner[mu]] * factors[1, c] * D[mu, c] / T
            odds[c] = math.exp(-z[c])
            total += odds[c]
        for c in range(C):
            p = odds[c] / total
            target = (1 - doubt) * (c == own[mu]) + doubt * (c == rival[mu])
            owner = c if side else winner[mu]
            slope[owner] += weight[mu] * z[c] * (p - target)
            curvature[owner] += weight[mu] * z[c] ** 2 * p * (1 - p)
    return slope, curvature

"""Fitting the temperature T, by which a class's probability is proportional to exp(−d/T)."""

from dataclasses import replace

import numpy as np

from .._core import Array
from .._core.table import Table
from .model import Model
from .settings import Data

_SAMPLE = 1024  # rows; one number needs no more
_GOLDEN = 0.6180339887498949  # its multiples pick rows evenly, and fall into step with no pattern of labels


def calibrate(model: Model, data: Data) -> Model:
    """Return the model at the temperature of greatest likelihood, for targets that allow for some error.

    Hard targets would send the temperature to zero on separable data. So each row gives its
    nearest rival class 1/(P + 2), the error rate that Laplace's rule expects after P successes.
    """
    samples = data.table.each(_sample, model, _SAMPLE / data.n_rows)
    y = np.concatenate([sample.y for sample in samples])
    weight = np.concatenate([sample.weight for sample in samples])
    weight /= weight.sum()
    D = np.ascontiguousarray(np.concatenate([sample.X for sample in samples]).T)  # a row for each class
    D -= D.min(axis=0)

    own = D[y, np.arange(len(y))]
    rival = np.where(np.arange(len(D))[:, None] == y, np.inf, D).min(axis=0)
    doubt = 1 / (data.n_rows + 2)
    target = weight @ ((1 - doubt) * own + doubt * rival)

    unit = float(weight @ (own + rival)) or 1.0  # a typical margin
    sharpness = _sharpness(D / unit, weight, max(target / unit, 1e-12))
    return replace(model, temperature=unit / sharpness)


def _sample(part: Table, model: Model, share: float) -> Table:
    """Return a share of the rows, each as its distances to the classes."""
    rows: slice | Array = slice(None)
    if share < 1:
        phases = (part.offset + np.arange(len(part.X))) * _GOLDEN
        rows = np.flatnonzero(phases - np.floor(phases) < share)
    return Table(model.by_class(model.ranking(part.X[rows])), part.y[rows], part.weight[rows])


def _sharpness(D: Array, weight: Array, target: float) -> float:
    """Return the 1/T at which the expected distance meets the target, which is where the likelihood is greatest.

    That expectation falls about exponentially with 1/T, so Newton's method works on its logarithm.
    """
    sharpness = 3.0
    for _ in range(30):
        odds = np.exp(-sharpness * D)
        total = odds.sum(axis=0)
        odds *= D
        mean = odds.sum(axis=0) / total
        odds *= D
        square = odds.sum(axis=0) / total

        expected = max(weight @ mean, 1e-300)
        variance = max(weight @ (square - mean**2), 1e-300)
        step = np.log(expected / target) * expected / variance
        sharpness = min(max(sharpness + step, sharpness / 3), 3 * sharpness)
        if abs(step) < 0.01 * sharpness or not 1e-3 < sharpness < 1e6:
            break
    return float(sharpness)

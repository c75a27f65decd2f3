"""Fitting what turns differences of distances into probabilities: the temperature T and the tail s."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize

from .._core import Array
from .._core.table import Table, joined
from .model import Model, softened
from .settings import Data

_SAMPLE = 1024  # samples; two numbers need no more
_PRIOR = 0.25  # one over the variance of ln T and of ln s, which in units of the mean margin are expected to be zero
# The golden ratio in 32 bits. Its multiples pick samples evenly, and fall into step with no pattern of labels.
_GOLDEN = 2654435769


class Calibration(NamedTuple):
    """The temperature and the tail, in units of a model's mean margin on its training samples."""

    temperature: float
    tail: float

    @classmethod
    def of(cls, evidence: Sequence[Table], tail: float | None = None) -> Self:
        """Return the likeliest values, or only the temperature's for a given tail.

        The samples come as their `excesses`, in units of the mean margin of the model that measured them.
        """
        samples = joined(evidence)
        weight = samples.weight / samples.weight.sum()
        n_samples = 1 / (weight @ weight)
        targets = _targets(samples, n_samples)

        def loss(logarithms: Array) -> tuple[float, Array]:
            temperature, free_tail = np.exp(logarithms)
            against = softened(samples.X, tail or free_tail) / temperature
            odds = np.exp(-against)
            totals = odds.sum(axis=1)
            value = weight @ (np.vecdot(targets, against) + np.log(totals))

            slopes = weight[:, None] * (targets - odds / totals[:, None])
            in_temperature = -np.vdot(slopes, against)
            in_tail = 0 if tail else np.vdot(slopes, against - samples.X / (1 + samples.X / free_tail) / temperature)
            prior = _PRIOR / n_samples * logarithms
            return value + prior @ logarithms / 2, np.array([in_temperature, in_tail]) + prior

        best = minimize(loss, [-1.0, 0.0], jac=True, method="L-BFGS-B", bounds=[(-20, 20)] * 2, tol=1e-5)
        temperature, free_tail = np.exp(best.x).tolist()
        return cls(temperature, tail or free_tail)

    def applied_to(self, model: Model, margin: float) -> Model:
        return replace(model, temperature=self.temperature * margin, tail=self.tail * margin)


def _targets(samples: Table, n_samples: float) -> Array:
    """Hard targets would send the temperature to zero on separable data.

    So each sample gives its nearest wrong class 1/(P + 2), the error rate that Laplace's rule expects of P successes.
    """
    classes = np.arange(samples.X.shape[1])
    is_own = samples.y[:, None] == classes
    is_rival = np.where(is_own, np.inf, samples.X).argmin(axis=1)[:, None] == classes
    doubt = 1 / (n_samples + 2)
    return (1 - doubt) * is_own + doubt * is_rival


def calibrate(model: Model, data: Data, held_out: Sequence[Table] = (), tail: float | None = None) -> Model:
    """Return the model calibrated on samples that were `held_out`, or without any on its training samples."""
    training = joined(data.table.each(excesses_of_some, model, data.n_rows))
    margin = mean_margin(training)
    evidence = held_out or [replace(training, X=training.X / margin)]
    return Calibration.of(evidence, tail and tail / margin).applied_to(model, margin)


def excesses(model: Model, samples: Table, unit: float = 1.0) -> Table:
    """Return each sample as its distances to the classes, less the least of them."""
    return Table(model.excesses(samples.X) / unit, samples.y, samples.weight)


def mean_margin(excesses: Table) -> float:
    """Return by how much the second nearest class is farther than the nearest, on average."""
    margins = np.partition(excesses.X, 1, axis=1)[:, 1]
    return float(np.average(margins, weights=excesses.weight)) or 1.0


def are_picked(part: Table, share: float | Array) -> Array:
    """Mark an evenly spread share of the samples, which does not depend on how the data are cut into parts."""
    phases = np.arange(len(part.X), dtype=np.uint32)
    phases += part.offset % 2**32
    phases *= _GOLDEN  # which wraps round, and so leaves the fractional part
    return phases < share * 2.0**32


def excesses_of_some(part: Table, model: Model, n_in_all: int, unit: float = 1.0) -> Table:
    """Return the excesses of this part's share of enough samples."""
    return excesses(model, part[are_picked(part, _SAMPLE / n_in_all)], unit)

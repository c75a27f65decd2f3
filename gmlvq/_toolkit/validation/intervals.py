"""Figures from held-out predictions, each with a 95% interval. The book's page on validation has the method."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..._core import Array

# Cross-validated predictions depend on each other, since each row trains the models that judge the others.
OVERLAP = 1.5  # the factor on a variance which allows for that
_Z = stats.norm.isf(0.025)


@dataclass(frozen=True)
class Design:
    """Which row each prediction is of, and of which independent unit: that row, or its group."""

    rows: Array
    units: Array
    overlap: float

    def by_unit(self, values: Array, among: Array) -> Array:
        return np.bincount(self.units[among], values, self.units.max() + 1)


@dataclass(frozen=True)
class Figure:
    """A value, and how much each unit pulls it away from where the others would have it."""

    value: float
    pulls: Array
    n_rows: float
    n_units: float
    overlap: float

    @property
    def standard_error(self) -> float:
        if self.n_units <= 1:
            return np.nan
        return float(np.sqrt(self.overlap * (self.pulls @ self.pulls) * self.n_units / (self.n_units - 1)))

    @property
    def n_independent(self) -> float:
        """How many independent rows a share rests on: as many as would vary as much, but no more than there are."""
        if not self.standard_error > 1e-12:  # no unit differs, and so the rows of one may be as alike as copies
            return self.n_units
        return min(self.overlap * self.value * (1 - self.value) / self.standard_error**2, self.n_rows)

    @property
    def share_error(self) -> float:
        """The standard error of a share of so many rows, which a lucky sample cannot make too small."""
        return float(np.sqrt(self.overlap * self.value * (1 - self.value) / self.n_independent))

    def share_interval(self) -> tuple[float, float]:
        """Return Wilson's score interval for so many rows."""
        if not self.n_units:
            return np.nan, np.nan
        n = self.n_independent / self.overlap
        n *= min(_quantile(self.n_rows) / _quantile(self.n_units), 1) ** 2  # few groups tell their variance poorly
        p = self.value
        middle = (n * p + _Z**2 / 2) / (n + _Z**2)
        reach = _Z * np.sqrt(n * p * (1 - p) + _Z**2 / 4) / (n + _Z**2)
        return float(np.clip(middle - reach, 0, p)), float(np.clip(middle + reach, p, 1))

    def loss_interval(self, mistake: float) -> tuple[float, float]:
        """Return a gamma interval, since a loss is positive and skewed.

        It allows for one more unit with the loss of a confident `mistake`, which a small sample may just have missed.
        """
        unseen = mistake / self.n_units
        variance = (self.standard_error * _quantile(self.n_units) / _Z) ** 2 + unseen**2

        def gamma(mean: float, share: float) -> float:
            return float(stats.gamma.ppf(share, mean**2 / variance, scale=variance / mean))

        low = gamma(self.value, 0.025) if self.value > 0 else 0.0
        return low, gamma(self.value + unseen, 0.975)


def _quantile(n: float) -> float:
    return float(stats.t.isf(0.025, max(n - 1, 1)))


def mean(values: Array, design: Design, among: Array | None = None) -> Figure:
    """Average a value over the predictions, or over those that `among` marks."""
    if among is None:
        among = np.ones(len(values), bool)
    chosen = values[among]
    value = float(chosen.mean()) if len(chosen) else np.nan
    return Figure(
        value=value,
        pulls=design.by_unit((chosen - value) / len(chosen), among),
        n_rows=_n_distinct(design.rows[among]),
        n_units=_n_distinct(design.units[among]),
        overlap=design.overlap,
    )


def _n_distinct(numbers: Array) -> int:
    return int(np.count_nonzero(np.bincount(numbers)))


def area(scores: Array, is_positive: Array, design: Design) -> Figure:
    """Return the AUC. It is the mean, over either side's rows, of the share of the other side's that they beat."""
    n_positive = is_positive.sum()
    n_negative = len(scores) - n_positive
    others_below = stats.rankdata(scores)
    for side in (is_positive, ~is_positive):
        others_below[side] -= stats.rankdata(scores[side])
    shares = np.where(is_positive, others_below / n_negative, 1 - others_below / n_positive)

    both = average([mean(shares, design, is_positive), mean(shares, design, ~is_positive)])
    return Figure(both.value, 2 * both.pulls, both.n_rows, both.n_units, both.overlap)  # each side moves it in full


def average(figures: Sequence[Figure]) -> Figure:
    """Average the figures of the classes that have rows. The smallest classes decide how much is known."""
    known = [figure for figure in figures if figure.n_rows] or figures
    pulls = np.mean([figure.pulls for figure in known], axis=0)
    return Figure(
        value=float(np.mean([figure.value for figure in known])),
        pulls=pulls,
        n_rows=_worth(figure.n_independent for figure in known),
        n_units=min(_worth(figure.n_units for figure in known), len(pulls)),
        overlap=known[0].overlap,
    )


def _worth(sizes: Iterable[float]) -> float:
    """Return how many rows, in classes of equal size, would give as precise an average."""
    inverses = 1 / np.fromiter(sizes, float)
    return float(len(inverses) ** 2 / inverses.sum())

"""Whether two classifiers differ, which were tried on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from . import performance
from .intervals import Figure
from .performance import Trial
from .splits import Split


@dataclass(frozen=True)
class Entrant:
    """A classifier's predictions, pooled and by fold."""

    pooled: Trial
    folds: list[Trial]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return performance.scores(self.folds)

    @property
    def has_every_class_in_every_fold(self) -> bool:
        return all(fold.prevalence.all() for fold in self.folds)


class _Difference(NamedTuple):
    value: float
    standard_error: float
    degrees_of_freedom: float


def compare(name: str, ours: Entrant, baselines: Mapping[str, Entrant], splits: Sequence[Split]) -> pd.DataFrame:
    """Return a row for ours and for each baseline: its figures, and how each differs from ours."""
    while name in baselines:
        name += " (validated)"
    our_figures = performance.headline(ours.pooled)
    rows = {name: {figure: found.value for figure, found in our_figures.items()}}

    for title, baseline in baselines.items():
        their_figures = performance.headline(baseline.pooled)
        rows[title] = {figure: found.value for figure, found in their_figures.items()}
        for figure, our_figure in our_figures.items():
            if len(splits) > 1 and (ours.has_every_class_in_every_fold or figure == "error"):
                gap = _over_the_folds(baseline.scores[figure] - ours.scores[figure], splits)
            else:
                gap = _over_the_units(their_figures[figure], our_figure)
            test = _t_test(gap, n_units=our_figure.n_units)
            rows[title] |= {f"{figure}_{part}": value for part, value in test.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("classifier")


def _over_the_folds(differences: pd.Series, splits: Sequence[Split]) -> _Difference:
    """With Nadeau and Bengio's correction for the overlap of the training sets."""
    k = len(splits)
    test_over_train = sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)
    variance = differences.var() * (1 / k + test_over_train)
    return _Difference(differences.mean(), np.sqrt(variance), k - 1)


def _over_the_units(theirs: Figure, ours: Figure) -> _Difference:
    """For one test set, or for folds too small to have the figure."""
    gap = replace(ours, value=theirs.value - ours.value, pulls=theirs.pulls - ours.pulls)
    return _Difference(gap.value, gap.standard_error, gap.n_units - 1)


def _t_test(gap: _Difference, n_units: float) -> dict[str, float]:
    t = 0.0 if abs(gap.value) < 1e-12 else np.divide(abs(gap.value), gap.standard_error)
    p = 2 * stats.t.sf(t, gap.degrees_of_freedom)
    least_p = 2 * 0.5**n_units  # of all units favouring the same classifier by luck
    reach = stats.t.isf(0.025, gap.degrees_of_freedom) * gap.standard_error
    return {"difference": gap.value, "low": gap.value - reach, "high": gap.value + reach, "p": np.maximum(p, least_p)}

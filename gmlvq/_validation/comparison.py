"""Whether two classifiers differ, which were tried on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from .._core import Array
from . import performance
from .intervals import Figure, difference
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


def compare(name: str, ours: Entrant, baselines: Mapping[str, Entrant], splits: Sequence[Split]) -> pd.DataFrame:
    """Return a row for ours and for each baseline: its figures, and the p-values of their differences from ours."""
    figures = performance.headline(ours.pooled)
    have_all_classes = all(fold.prevalence.all() for fold in ours.folds)

    while name in baselines:
        name += " (validated)"

    values = {figure: found.value for figure, found in figures.items()}
    rows = {name: values | {f"p_{figure}": np.nan for figure in figures}}
    for title, baseline in baselines.items():
        theirs = performance.headline(baseline.pooled)
        differences = ours.scores - baseline.scores
        row = {figure: found.value for figure, found in theirs.items()}
        for figure in figures:
            if len(splits) > 1 and (have_all_classes or figure == "error"):
                row[f"p_{figure}"] = _corrected_t_test(differences[figure].to_numpy(), splits)
            else:
                row[f"p_{figure}"] = _paired_by_unit(difference(figures[figure], theirs[figure]))
        rows[title] = row
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("classifier")


def _corrected_t_test(differences: Array, splits: Sequence[Split]) -> float:
    """Nadeau and Bengio's test, which allows for the overlap of the training sets."""
    k = len(splits)
    test_over_train = sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)
    variance = differences.var(ddof=1) * (1 / k + test_over_train)
    return _two_sided(differences.mean(), np.sqrt(variance), k - 1)


def _paired_by_unit(gap: Figure) -> float:
    """For one test set, or for folds too small to have the figure."""
    return _two_sided(gap.value, gap.standard_error, gap.n_units - 1)


def _two_sided(value: float, standard_error: float, degrees_of_freedom: float) -> float:
    if abs(value) < 1e-12:
        return 1.0
    return float(2 * stats.t.sf(np.divide(abs(value), standard_error), degrees_of_freedom))

"""What parameters in working coordinates predict for the training rows."""

from collections.abc import Callable

import numpy as np

from .._core import Array
from .._core.problem import Parameters, Problem
from .._core.table import block_sum

Ranking = Callable[[Array], Array]


def _changed(X: Array, y: Array, weight: Array, labels: Array, old: Ranking, new: Ranking) -> int:
    before = labels[old(X).argmin(axis=1)]
    after = labels[new(X).argmin(axis=1)]
    return int(np.count_nonzero(before != after))


def count_changes(problem: Problem, old: Parameters, new: Parameters) -> int:
    """Return the number of rows that get another class."""
    metric = problem.metric
    return block_sum(problem.table, _changed, metric.labels, metric.ranking(*old), metric.ranking(*new))


def _hits(X: Array, y: Array, weight: Array, labels: Array, ranking: Ranking) -> Array:
    predicted = labels[ranking(X).argmin(axis=1)]
    return np.bincount(y[predicted == y], minlength=labels[-1] + 1)


def count_hits(problem: Problem, parameters: Parameters) -> Array:
    """Return, for each class, the number of its rows that are classified correctly."""
    return block_sum(problem.table, _hits, problem.metric.labels, problem.metric.ranking(*parameters))

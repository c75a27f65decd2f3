"""What parameters in working coordinates predict for the training rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._core import Array
from .._core.kernel import nearest
from .._core.problem import Parameters, Problem
from .._core.table import Block, block_sum, sums_by


def _classify(X: Array, labels: Array, ranking: Block) -> Array:
    return labels[nearest(ranking(X))]


def _classifier(problem: Problem, parameters: Parameters) -> Block:
    metric = problem.metric
    W, omega = parameters
    if metric.is_local:  # the solver lets their sizes drift apart, and the model has them equal
        omega = omega / metric.norm(problem.lift(omega))
    return partial(_classify, labels=metric.labels, ranking=metric.ranking(W, omega))


def _changed(X: Array, y: Array, weight: Array, old: Block, new: Block) -> int:
    return int(np.count_nonzero(old(X) != new(X)))


def count_changes(problem: Problem, old: Parameters, new: Parameters) -> int:
    """Return the number of rows that get another class."""
    return block_sum(problem.table, _changed, _classifier(problem, old), _classifier(problem, new))


def _hits(X: Array, y: Array, weight: Array, classify: Block, n_classes: int) -> Array:
    return np.bincount(y, classify(X) == y, n_classes)


def count_hits(problem: Problem, parameters: Parameters) -> Array:
    """Return, for each class, the number of its rows that are classified correctly."""
    n_classes = problem.metric.labels[-1] + 1
    return block_sum(problem.table, _hits, _classifier(problem, parameters), n_classes)


class _Won(NamedTuple):
    """The weighted sum of the samples that each prototype wins, and their weight."""

    sums: Array
    weights: Array


def _won(X: Array, y: Array, weight: Array, labels: Array, ranking: Block) -> _Won:
    L = len(labels)
    nearest_of_class = y
    if L > labels[-1] + 1:  # some class has several prototypes
        nearest_of_class = nearest(np.where(labels == y[:, None], ranking(X), np.inf))
    return _Won(sums_by(nearest_of_class, L, X, weight), np.bincount(nearest_of_class, weight, L))


def means_of_won_rows(problem: Problem, parameters: Parameters) -> Array:
    """Return, for each prototype, the mean of the rows of its class to which it is nearer than its mates."""
    labels = problem.metric.labels
    won = block_sum(problem.table, _won, labels, problem.metric.ranking(*parameters))
    means = won.sums / won.weights[:, None]
    for j in np.flatnonzero(won.weights == 0):  # it wins nothing, and so looks like its whole class, if that is there
        mates = labels == labels[j]
        weight = won.weights[mates].sum()
        means[j] = won.sums[mates].sum(axis=0) / weight if weight else parameters.W[j]
    return means

"""One half of the rows proposes columns, and the other half confirms them. A bound follows from how often."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._core import Array
from ..._estimators.models import GMLVQ
from ...penalties import Sparse
from .confirmation import Half
from .rows import Sample

QUORUM = 0.2  # the share of the halves that must confirm a column

_RIDGE = 0.3  # little, so that a true feature's neighbours stay out
_TOL = 1e-6  # a looser fit leaves features on the verge of zero, and each further proposal costs power
_NOTICEABLE = 2.0  # standard errors of a correlation


class Proposal(NamedTuple):
    """The columns that a sparse model keeps, the most relevant first, and each one's weight in each class's score."""

    columns: Array
    patterns: Array


def propose(sample: Sample, is_proposing: Array) -> Proposal:
    half = sample[is_proposing]
    y = half.table.y
    if len(np.unique(y)) < 2 or not np.ptp(half.adjusted, axis=0).max() > 1e-10:
        return Proposal(np.empty(0, int), np.empty(0))
    model = GMLVQ(penalty=Sparse(ridge=_RIDGE), tol=_TOL, calibration="training")
    with warnings.catch_warnings(action="ignore"):  # a poor proposal mostly costs power
        model.fit(half.adjusted, y, half.table.weight)

    relevances = model.feature_importances_
    columns = np.argsort(-relevances, kind="stable")[: np.count_nonzero(relevances)]
    weights = model.scorecard().iloc[1 + columns].reindex(columns=range(len(sample.classes)), fill_value=0)
    return Proposal(columns, weights.to_numpy())


@dataclass(frozen=True)
class Votes:
    """For each half, the p-values times the number of proposals; infinite for what it did not propose."""

    of_columns: Array
    of_sets: Array  # of near-copies


def vote(sample: Sample, halves: Sequence[Array], proposals: Sequence[Proposal], sets: Array) -> Votes:
    """Test each proposal on the rows that did not make it.

    A set of near-copies is tested by its most relevant proposal, without the others for partners.
    """
    of_columns = np.full((len(halves), sets.shape[1]), np.inf)
    of_sets = np.full((len(halves), len(sets)), np.inf)
    noticeable = _NOTICEABLE / math.sqrt(sample.units.max() + 1)

    for b, (is_proposing, (columns, patterns)) in enumerate(zip(halves, proposals, strict=True)):
        if not len(columns) or is_proposing.all():
            continue
        other = Half.of(sample.only(columns)[~is_proposing])
        # Allowing for a column that has nothing to do with it would only cost power.
        are_partners = sample.correlations(columns) > noticeable
        np.fill_diagonal(are_partners, False)

        for j, column in enumerate(columns):
            of_columns[b, column] = len(columns) * other.p_value(j, are_partners[j], patterns[j])
        members = sets[:, columns]
        for k in np.flatnonzero(members.any(axis=1)):
            leader = int(members[k].argmax())
            outsiders = are_partners[leader] & ~members[k]
            of_sets[b, k] = len(columns) * other.p_value(leader, outsiders, patterns[leader])
    return Votes(of_columns, of_sets)


def frequencies(scores: Array, false_positives: float) -> Array:
    return np.mean(scores / QUORUM <= false_positives, axis=0)


def bounds(scores: Array) -> Array:
    """Return the least `false_positives` at which the frequency reaches the quorum."""
    n_needed = math.ceil(round(QUORUM * len(scores), 9))
    return np.sort(scores, axis=0)[n_needed - 1] / QUORUM

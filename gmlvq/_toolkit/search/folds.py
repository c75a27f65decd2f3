"""The rows that a search tunes on, and their splits."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from ..._core import Array
from ..._core.blocks import Samples
from ..._core.checks import check_integer
from ..._estimators.calibration import are_needed_in_training
from ..._estimators.input import Data, as_numbers, as_pandas, group_numbers, read_labels
from ..._estimators.nuisance import read_nuisance

_FOLDS = 5
_ENOUGH = 2500  # held-out rows, after which the default scheme tries no further fold

Split = tuple[Array, Array]


@dataclass(frozen=True)
class Folds:
    """The usable rows, and the places of each fold's training and test rows among them."""

    data: Data
    table: Samples  # of `data`, with class numbers, and with weights that include those of the classes
    sample_weight: Array | None  # as given
    nuisance: pd.DataFrame | None
    splits: list[Split]

    @property
    def labels(self) -> Array:
        return self.data.classes[self.table.y]

    def weighted(self, rows: Array) -> dict[str, Array]:
        """Return the argument that hands a fit or a scorer the weights of some rows, if there are any."""
        if self.sample_weight is None:
            return {}
        return {"sample_weight": self.sample_weight[rows]}

    def nuisance_of(self, rows: Array) -> pd.DataFrame | None:
        return None if self.nuisance is None else self.nuisance.iloc[rows]


def read_folds(data: Data, X: Any, y: Any, sample_weight: Any, groups: Any, nuisance: Any, cv: Any, seed: int) -> Folds:
    """Split the usable rows. The other arguments are as the user gave them."""
    is_usable = data.is_usable
    assert is_usable is not None
    units = group_numbers(groups, len(is_usable))[is_usable]
    if cv is None or isinstance(cv, int | np.integer):
        splits = _stratified(data.samples.y, units, cv, seed)
    else:
        splits = [
            _among(is_usable, split) for split in _given_splits(cv, as_numbers(as_pandas(X)), read_labels(y), groups)
        ]

    splits = [_trained_on_every_class(split, data.samples.y, units) for split in splits]
    splits = [(train, test) for train, test in splits if len(test)]
    if not splits:
        raise ValueError(
            "No row can be held out so that every class is still trained on. That takes a class with two rows, "
            "in two groups. Collect more, or use GMLVQ, which does not tune itself."
        )
    weights = None if sample_weight is None else np.asarray(sample_weight, float)[is_usable]
    nuisances = None if nuisance is None else read_nuisance(nuisance, len(is_usable))[is_usable]
    return Folds(data, data.samples, weights, nuisances, splits)


def _stratified(y: Array, units: Array, n_folds: int | np.integer | None, seed: int) -> list[Split]:
    """Return shuffled folds that keep each unit's rows together. A tiny table gets fewer than were asked for."""
    n_units = len(np.unique(units))
    wanted = _FOLDS if n_folds is None else check_integer("cv", n_folds, 2)
    possible = min(wanted, n_units, int(np.bincount(y).max()))
    if possible < 2:
        return []

    kind = StratifiedKFold if n_units == len(y) else StratifiedGroupKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The groups parameter is ignored")
        splits = list(kind(possible, shuffle=True, random_state=seed).split(y, y, units))
    if n_folds is None:
        return splits[: max(math.ceil(possible * _ENOUGH / len(y)), 2)]
    return splits


def _given_splits(cv: Any, X: Array, y: Array, groups: ArrayLike | None) -> list[Split]:
    if isinstance(cv, str | float):
        raise ValueError(f"cv must be None, a number of folds, a splitter or a list of splits; got {cv!r}.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")  # an error follows, if it matters
        try:
            splits = list(check_cv(cv).split(X, y, groups))
        except ValueError as error:
            error.add_note("That was in cv, which is to yield pairs of training rows and test rows.")
            raise
    if not splits:
        raise ValueError("cv yields no split. If it is a generator, it is used up: make it a list.")
    return splits


def _among(is_usable: Array, split: Split) -> Split:
    """Renumber the rows of a split, which may be masks, as places among the usable ones."""
    places = np.where(is_usable, np.cumsum(is_usable) - 1, -1)
    train, test = (places[side] for side in split)
    return train[train >= 0], test[test >= 0]


def _trained_on_every_class(split: Split, y: Array, units: Array) -> Split:
    """Move a class that the training rows lack over to them, with the whole of each unit that has it."""
    train, test = split
    if np.isin(units[test], units[train]).any():
        raise ValueError(
            "cv puts a row, or the rows of a group, on both sides of a split, so the search would tune itself on a "
            "leak. Give it a number of folds, or a splitter such as StratifiedGroupKFold."
        )
    is_moved = are_needed_in_training(y, units, train)
    return np.union1d(train, np.flatnonzero(is_moved)), test[~is_moved[test]]

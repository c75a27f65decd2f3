"""Splitting the rows, and refusing splits that would mislead."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, StratifiedKFold, check_cv

from ..._core import Array
from ..._core.checks import check_integer
from .sample import Sample

Splitting: TypeAlias = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | Literal["prefit"] | None


@dataclass(frozen=True)
class Split:
    train: Array
    test: Array
    repeat: int = 0
    fold: int = 0  # within its repeat


@dataclass(frozen=True)
class Scheme:
    """A way to split, which can be applied to shuffled labels too."""

    splitters: list[BaseCrossValidator]
    description: str

    def splits(self, sample: Sample) -> list[Split]:
        """Return the splits of the usable rows. A new repeat begins whenever a row is tested again."""
        found: list[Split] = []
        repeat = fold = 0
        was_tested = np.zeros(len(sample.y), bool)
        for sides in self._sides(sample):
            train, test = (_usable(sample, side) for side in sides)
            if not len(test):
                continue
            self._refuse_overlap(sample, train, test)
            if was_tested[test].any():
                repeat += 1
                fold = 0
                was_tested[:] = False
            found.append(Split(train, test, repeat, fold))
            fold += 1
            was_tested[test] = True
        if not found:
            raise ValueError(f"There is no split with a row to test, under {self.description}.")
        return found

    def _sides(self, sample: Sample) -> list[tuple[ArrayLike, ArrayLike]]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # the cautions name it, and only once
            return [sides for splitter in self.splitters for sides in splitter.split(sample.X, sample.y, sample.groups)]

    def _refuse_overlap(self, sample: Sample, train: Array, test: Array) -> None:
        both = np.intersect1d(train, test)
        if len(both):
            raise ValueError(f"Row {both[0]} is on both sides of a split, under {self.description}. Hold it out.")
        group = shared_group(sample.groups, train, test)
        if group is not None:
            raise ValueError(
                f"Group {group!r} is on both sides of a split, under {self.description}. "
                "Use a splitter that respects groups, such as StratifiedGroupKFold, or a number of folds."
            )


def _usable(sample: Sample, side: ArrayLike) -> Array:
    """Return the numbers of the usable rows, of some that are given by number or by a mask."""
    if not np.size(side):
        return np.empty(0, int)
    rows = np.arange(len(sample.y))[np.asarray(side)]
    return rows[sample.is_usable[rows]]


def shared_group(groups: Array | None, train: Array, test: Array) -> object:
    """Return a group that has rows on both sides, or None."""
    if groups is None:
        return None
    in_training = set(groups[train].tolist())
    return next((group for group in groups[test].tolist() if group in in_training), None)


def choose_scheme(cv: Splitting, has_groups: bool, seed: int | None) -> Scheme:
    if isinstance(cv, str):
        raise ValueError(f'cv must be None, a number of folds, a splitter, a list of splits or "prefit"; got {cv!r}.')
    if not (cv is None or isinstance(cv, int | np.integer)):
        return Scheme([check_cv(cv)], _name_of(cv))

    n_folds = 5 if cv is None else check_integer("cv", cv, 2)
    n_repeats = 10 if cv is None else 1
    kind = StratifiedGroupKFold if has_groups else StratifiedKFold
    rng = np.random.default_rng(seed)
    splitters = [kind(n_folds, shuffle=True, random_state=int(rng.integers(2**31))) for _ in range(n_repeats)]
    repeats = f"{n_repeats} repeats of " if n_repeats > 1 else ""
    return Scheme(splitters, f"{repeats}stratified {n_folds}-fold cross-validation (seed {seed})")


def _name_of(cv: object) -> str:
    if not hasattr(cv, "split"):
        return "the splits that were given"
    call = " ".join(repr(cv).split())
    is_readable = not any(clutter in call for clutter in ("array(", " at 0x"))
    return call if is_readable else type(cv).__name__


def class_left_untrained(sample: Sample, splits: list[Split]) -> str | None:
    """Describe the class for lack of which some split has only one class to train on."""
    for split in splits:
        trained = np.unique(sample.y[split.train])
        if len(trained) < 2:
            classes, sizes = np.unique(sample.y[sample.is_usable], return_counts=True)
            c = np.where(np.isin(classes, trained), np.inf, sizes).argmin()
            n_groups = len(np.unique(sample.units[sample.y == classes[c]]))
            grouped = "" if sample.groups is None else f" in {n_groups} group(s)"
            return f"The class {classes[c].item()!r} has only {sizes[c]} row(s){grouped}"
    return None

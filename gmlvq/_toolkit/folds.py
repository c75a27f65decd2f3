"""The one splitter, and the one loop over folds, of the search, the selection and the validation."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from .._core import Array
from .._core.checks import check_integer
from .._estimators.input import group_numbers

_WORTH_PROCESSES = 6.0  # seconds of work; starting the processes takes a few


class Split(NamedTuple):
    """The positions of one fold's training samples and test samples."""

    train: Array
    test: Array
    repeat: int = 0
    fold: int = 0  # within its repeat


def make_splits(
    cv: Any, X: Any, y: Array, groups: Any, is_usable: Array, seeds: Iterable[int]
) -> list[Split]:
    """Split the usable samples, and refuse a split that has a sample or a group on both sides.

    `cv` is a splitter, a list of splits, or a number of stratified folds, which are drawn once for
    each seed. A new repeat begins whenever a sample is tested again.
    """
    numbers = group_numbers(groups, len(y))
    with warnings.catch_warnings():
        # The callers say more plainly that a class is small, and ignored groups are refused below.
        warnings.filterwarnings("ignore", "The least populated class|The groups parameter")
        if np.isscalar(cv):
            n_folds = check_integer("cv", cv, 2)
            pairs = list(_stratified(n_folds, y, numbers, np.flatnonzero(is_usable), seeds))
        else:
            pairs = list(check_cv(cv).split(X, y, groups))

    splits = []
    repeat = fold = 0
    was_tested = np.zeros(len(y), bool)
    for pair in pairs:
        train, test = (_usable(side, is_usable) for side in pair)
        if not len(test):
            continue
        shared = test[np.isin(numbers[test], numbers[train])]
        if len(shared):
            raise ValueError(
                f"cv puts sample {shared[0]}, or its group, on both sides of a split, which is a leak. "
                "Give it a number of folds, or a splitter such as StratifiedGroupKFold."
            )
        if was_tested[test].any():
            repeat, fold = repeat + 1, 0
            was_tested[:] = False
        splits.append(Split(train, test, repeat, fold))
        fold += 1
        was_tested[test] = True
    if not splits:
        raise ValueError(
            "No sample can be held out. That takes a class with two samples, in two groups. "
            "If cv is a generator, it may be used up: make it a list."
        )
    return splits


def _usable(side: Any, is_usable: Array) -> Array:
    """Return the positions of the usable samples, among some that are given by position or by a mask."""
    positions = np.arange(len(is_usable))[np.asarray(side).tolist()]
    return positions[is_usable[positions]]


def _stratified(
    n_folds: int, y: Array, groups: Array, positions: Array, seeds: Iterable[int]
) -> Iterator[list[Array]]:
    """Yield shuffled folds that keep each group together. A tiny dataset gets fewer than `n_folds`."""
    _, y, sizes = np.unique(y[positions], return_inverse=True, return_counts=True)
    distinct, groups = np.unique(groups[positions], return_inverse=True)
    n_folds = min(n_folds, len(distinct), sizes.max())
    for seed in seeds if n_folds > 1 else ():
        if len(distinct) == len(y):
            pairs = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y)
        else:
            # We shuffle, since under its own shuffle this splitter does not stratify in scikit-learn 1.6.
            shuffled = np.random.default_rng(seed).permutation(len(distinct))[groups]
            pairs = StratifiedGroupKFold(n_folds).split(y, y, shuffled)
        yield from ([positions[side] for side in pair] for pair in pairs)


def run_folds(function: Callable, folds: Sequence, n_jobs: Any, title: str | None) -> list:
    """Return `function(fold)` for each fold, with a progress bar if that has a title.

    With ``n_jobs="auto"``, the first fold's time decides whether the others get all cores.
    """
    backend, configured = get_active_backend()

    def results(n_jobs: Any) -> Iterator:
        start = time.perf_counter()
        yield function(folds[0])
        if n_jobs == "auto":
            seconds_left = (time.perf_counter() - start) * (len(folds) - 1)
            n_jobs = configured or (-1 if seconds_left > _WORTH_PROCESSES else 1)
        return_as = "generator" if backend.supports_return_generator else "list"
        yield from Parallel(n_jobs, return_as=return_as)(map(delayed(function), folds[1:]))

    # Folds that catch their warnings in threads may leave the filters changed.
    with warnings.catch_warnings():
        found = results(n_jobs)
        return list(tqdm(found, title, len(folds), unit="fit") if title else found)

"""Splits the rows, and runs the folds."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, StratifiedKFold, check_cv
from tqdm import tqdm

from .._core import Array
from .._core.checks import check_integer
from .._estimators.features import as_pandas, as_vector, unmasked
from .._estimators.pipelines import unwrap
from .folds import Fold, Reference, Split, run_fold
from .result import Validation
from .summary import summarise

Splitting: TypeAlias = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | None

_WORTH_PROCESSES = 6.0  # seconds of work; starting the workers takes a few


def _splitters(cv: Splitting, has_groups: bool, seed: int | None) -> list[BaseCrossValidator]:
    if not (cv is None or isinstance(cv, int | np.integer)):
        return [check_cv(cv)]
    n_folds = 5 if cv is None else check_integer("cv", cv, 2)
    n_repeats = 10 if cv is None else 1
    kind = StratifiedGroupKFold if has_groups else StratifiedKFold
    rng = np.random.default_rng(seed)
    return [kind(n_folds, shuffle=True, random_state=int(rng.integers(2**31))) for _ in range(n_repeats)]


def _splits(cv: Splitting, X: ArrayLike, y: Array, groups: ArrayLike | None, seed: int | None) -> Iterator[Split]:
    if groups is not None:
        groups = np.asarray(as_vector(groups))
        if groups.shape != y.shape or pd.isna(groups).any():
            raise ValueError(
                f"groups must name a group for each of the {len(y)} rows; got shape {groups.shape}, or a gap."
            )

    for splitter in _splitters(cv, groups is not None, seed):
        for train, test in splitter.split(X, y, groups):
            both = [] if groups is None else np.intersect1d(groups[train], groups[test]).tolist()
            if both:
                raise ValueError(
                    f"cv={cv!r} puts group {both[0]!r} on both sides of a split. Use a splitter that respects groups."
                )
            yield Split(np.asarray(train), np.asarray(test))


def _folds(
    estimator: BaseEstimator, X: ArrayLike, y: Array, splits: list[Split], reference: Reference, n_jobs: int | None
) -> Iterator[Fold]:
    first, *rest = splits
    start = time.perf_counter()
    yield run_fold(estimator, X, y, first, reference)
    if n_jobs is None:
        seconds_left = (time.perf_counter() - start) * len(rest)
        n_jobs = -1 if seconds_left > _WORTH_PROCESSES else 1
    # Joblib shares the cores' BLAS threads out among its workers, and a fit uses no more than its share.
    jobs = (delayed(run_fold)(estimator, X, y, split, reference) for split in rest)
    yield from Parallel(n_jobs, return_as="generator")(jobs)


def validate(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    cv: Splitting = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    *,
    progress: bool = True,
    random_state: int | None = 0,
) -> Validation:
    """Cross-validate a model's predictions, and its relevances and prototypes with them.

    Parameters
    ----------
    estimator
        One of the four models, or a pipeline or a search that ends in one. It is not changed.
    X, y : array or DataFrame, and array
        Rows with no measurement at all are left out.
    cv : int, splitter or list of splits, optional
        None is ten repeats of stratified five-fold cross-validation, and an integer is one
        round of so many shuffled, stratified folds.
    groups : array, optional
        Rows of one group, such as one patient, stay on one side of every split.
    n_jobs : int, optional
        Worker processes. None uses all cores if the work outweighs starting them.
    progress : bool
        Show a progress bar.
    random_state : int, optional
        Seeds the splits.

    Returns
    -------
    Validation

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from gmlvq import GMLVQ, validate
    >>> result = validate(GMLVQ(), *load_wine(return_X_y=True, as_frame=True), cv=5, progress=False)
    >>> bool(result.summary.loc["error", "mean"] < 0.05), result.confusion.shape
    (True, (3, 3))
    """
    X = unmasked(as_pandas(X))
    whole = clone(estimator).fit(X, y)
    found = unwrap(whole)
    repeated = pd.Index(found.names).duplicated()
    if repeated.any():
        raise ValueError(f"Two columns are both named {found.names[repeated.argmax()]!r}. Rename one.")
    reference = Reference(found.model, found.names)

    table = X if hasattr(X, "iloc") else np.asarray(X)
    labels = np.array(np.ravel(y).tolist())
    is_empty = np.asarray(pd.isna(table)).reshape(len(labels), -1).all(axis=1)
    usable = ~is_empty & np.isin(labels, found.model.classes)
    splits = [
        Split(split.train[usable[split.train]], split.test[usable[split.test]])
        for split in _splits(cv, X, labels, groups, random_state)
        if usable[split.test].any()
    ]
    if not splits:
        raise ValueError(f"cv={cv!r} gives no split with a row to test.")

    folds = _folds(estimator, table, labels, splits, reference, n_jobs)
    bar = tqdm(folds, total=len(splits), desc="validate", unit="fold", disable=not progress, leave=False)
    return summarise(whole, list(bar), reference)

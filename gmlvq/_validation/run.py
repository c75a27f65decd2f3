"""Fits the folds, and takes from each what the summary needs."""

import time
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing
from tqdm import tqdm

from .._core import Array
from .._core.checks import check_integer
from .._estimators.pipelines import unwrap
from .result import Fold, Validation, summarise

_MATRIX_FEATURES = 200  # of a wider table, only the most relevant features' part of Λ is kept
_WORTH_PROCESSES = 6.0  # seconds of work; starting the workers takes a few


def _splits(cv: Any, X: Any, y: Array, groups: Any, seed: Any) -> list[tuple[Array, Array]]:
    if groups is not None and (np.shape(groups) != y.shape or pd.isna(np.asarray(groups)).any()):
        raise ValueError(
            f"groups must name a group for each of the {len(y)} rows; got shape {np.shape(groups)}, or a gap."
        )
    if cv is None or isinstance(cv, int | np.integer):
        kind, rng = StratifiedKFold if groups is None else StratifiedGroupKFold, np.random.default_rng(seed)
        n_folds, n_repeats = (5, 10) if cv is None else (check_integer("cv", cv, 2), 1)
        splitters = [kind(n_folds, shuffle=True, random_state=int(rng.integers(2**31))) for _ in range(n_repeats)]
    else:
        splitters = [check_cv(cv)]
    splits = [split for splitter in splitters for split in splitter.split(X, y, groups)]
    for train, test in splits if groups is not None else ():
        if len(both := np.intersect1d(np.asarray(groups)[train], np.asarray(groups)[test])):
            raise ValueError(
                f"cv={cv!r} puts group {both.tolist()[0]!r} on both sides of a split. "
                "Use a splitter that respects groups."
            )
    return splits


def _fold(estimator: Any, X: Any, y: Array, train: Array, test: Array, reference: dict[str, Any]) -> Fold:
    estimator = clone(estimator).fit(_safe_indexing(X, train), y[train])
    (model, names, before), classes = unwrap(estimator), reference["classes"]
    seen = _safe_indexing(X, test) if before is None else before.transform(_safe_indexing(X, test))
    scores = np.zeros((len(test), len(classes)))
    if len(classes) == 2:  # log-odds do not saturate as probabilities do
        scores = model.decision_function(seen)[:, None] * [-1, 1]
    else:
        scores[:, np.searchsorted(classes, model.classes_)] = model.predict_proba(seen)

    # A step of the pipeline may choose other columns in each fold, so columns are matched by name.
    prototypes = pd.DataFrame(model.prototypes_, columns=names).reindex(columns=reference["names"]).to_numpy()
    matched = np.full_like(reference["prototypes"], np.nan)
    for label in model.classes_:
        ours, theirs = np.flatnonzero(model.prototype_labels_ == label), np.flatnonzero(reference["labels"] == label)
        target, unit = reference["prototypes"][theirs], reference["unit"]
        rows, columns = linear_sum_assignment(
            cdist(np.where(np.isnan(prototypes[ours]), target.mean(axis=0), prototypes[ours]) * unit, target * unit)
        )
        matched[theirs[columns]] = prototypes[ours[rows]]
    at = pd.Index(names).get_indexer(reference["matrix_names"])
    return Fold(
        truth=np.searchsorted(classes, y[test]),
        predicted=np.searchsorted(classes, model.predict(seen)),
        scores=scores,
        certainty=model.certainty(seen),
        test_over_train=len(test) / len(train),
        relevances=pd.Series(model.feature_importances_, names),
        matrix=model._lambda_of(at) * np.outer(at >= 0, at >= 0),
        eigenvalues=np.atleast_2d(model.eigenvalues_).mean(axis=0),
        prototypes=matched,
    )


def validate(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    cv: Any = None,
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
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    whole = clone(estimator).fit(X, y)
    model, names, _ = unwrap(whole)
    if (repeated := pd.Index(names).duplicated()).any():
        raise ValueError(f"Two columns are both named {names[repeated.argmax()]!r}. Rename one.")
    table, labels = X if hasattr(X, "iloc") else np.asarray(X), np.array(np.ravel(y).tolist())
    measured = ~np.asarray(pd.isna(table)).reshape(len(labels), -1).all(axis=1) & np.isin(labels, model.classes_)
    splits = [
        (train[measured[train]], test[measured[test]])
        for train, test in (map(np.asarray, split) for split in _splits(cv, X, labels, groups, random_state))
    ]
    if not (splits := [split for split in splits if len(split[1])]):
        raise ValueError(f"cv={cv!r} gives no split with a row to test.")
    top = np.sort(np.argsort(-model.feature_importances_, kind="stable")[:_MATRIX_FEATURES])
    reference = {
        "classes": model.classes_,
        "labels": model.prototype_labels_,
        "prototypes": model.prototypes_,
        "names": names,
    }
    reference |= {"matrix_names": [names[i] for i in top], "unit": np.sqrt(model.feature_importances_) / model.scale_}

    with tqdm(total=len(splits), desc="validate", unit="fold", disable=not progress, leave=False) as bar:
        start = time.perf_counter()
        folds = [_fold(estimator, table, labels, *splits[0], reference)]
        bar.update()
        if n_jobs is None:
            n_jobs = -1 if (time.perf_counter() - start) * (len(splits) - 1) > _WORTH_PROCESSES else 1
        # Joblib shares the cores' BLAS threads out among its workers, and a fit uses no more than its share.
        for fold in Parallel(n_jobs, return_as="generator")(
            delayed(_fold)(estimator, table, labels, *split, reference) for split in splits[1:]
        ):
            folds.append(fold)
            bar.update()
    return summarise(whole, folds, reference["matrix_names"])

"""Fitting a copy of any estimator to some rows, so that the groups also hold in the splits that it makes itself."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.validation import has_fit_parameter

from ..._core import Array
from ..._estimators.base import Predictor
from ..._estimators.input import NoFeatures, class_factors
from ...penalties import Sparse
from ..selection.estimator import StabilitySelection
from .sample import Sample
from .splits import shared_group


def fit_to(estimator: BaseEstimator, sample: Sample, rows: Array) -> BaseEstimator:
    copy = clone(estimator)
    X = sample.features(rows)
    y = sample.y[rows]
    asked = {}
    if sample.groups is not None:
        asked = _inner_schemes(copy)
        copy.set_params(**{name: _inner_splits(name, cv, X, y, sample.groups[rows]) for name, cv in asked.items()})
    copy.fit(X, y, **sample.params_of(rows) | _handed_on(copy, sample, rows))
    return copy.set_params(**asked)  # the lists of rows would be wrong for any other table


class Guesser(DummyClassifier):
    """Answers by the classes' shares. It gives log-odds too, since those of the other folds are pooled with them."""

    def decision_function(self, X: ArrayLike) -> Array:
        return logit(self.predict_proba(X)[:, -1])


def fit_or_guess(estimator: BaseEstimator, sample: Sample, rows: Array) -> BaseEstimator:
    """If a selector keeps no column, the fold still counts, with the answer that needs none."""
    try:
        return fit_to(estimator, sample, rows)
    except NoFeatures:
        models = [part for part in _parts(estimator).values() if isinstance(part, Predictor)]
        classes, codes, sizes = np.unique(sample.y[rows], return_inverse=True, return_counts=True)
        weight = class_factors(models[-1].class_weight, classes, sizes)[codes]
        return Guesser().fit(sample.features(rows), sample.y[rows], weight)


def _handed_on(estimator: BaseEstimator, sample: Sample, rows: Array) -> dict[str, Any]:
    """Return the arguments by which the nuisance and the groups reach our models and selectors."""
    is_resampled = any(hasattr(part, "fit_resample") for part in _parts(estimator).values())
    arguments = {}
    for prefix, _ in _recipients(estimator):
        if sample.nuisance is not None:
            arguments[f"{prefix}nuisance"] = sample.nuisance.iloc[rows]
        if sample.groups is not None and not is_resampled:
            arguments[f"{prefix}groups"] = sample.groups[rows]
    return arguments


def _recipients(estimator: object, prefix: str = "") -> Iterator[tuple[str, BaseEstimator]]:
    """A pipeline hands an argument to the step that it is named after, and other wrappers hand all on as they are."""
    if isinstance(estimator, Predictor | StabilitySelection):
        yield prefix, estimator
    elif isinstance(estimator, Pipeline):
        for name, step in estimator.steps:
            yield from _recipients(step, f"{prefix}{name}__")
    elif hasattr(estimator, "estimator"):
        yield from _recipients(estimator.estimator, prefix)


def refuse_unreachable(estimator: BaseEstimator, sample: Sample) -> None:
    """A selector that missed the groups would break its bound, and nothing would show it."""
    if sample.groups is None and sample.nuisance is None:
        return
    concerned = (StabilitySelection,) if sample.nuisance is None else (StabilitySelection, Predictor)
    reached = [part for _, part in _recipients(estimator)]
    parts = _parts(estimator).values()
    is_resampled = any(hasattr(part, "fit_resample") for part in parts)
    for part in parts:
        if isinstance(part, concerned) and (is_resampled or part not in reached):
            raise ValueError(
                f"groups and nuisance cannot reach the {type(part).__name__} through a resampler, or within a branch. "
                "Make it a step of a plain pipeline, and use class_weight in place of resampling."
            )


@contextmanager
def recording(prefix: str = "") -> Iterator[list[Warning]]:
    """Hold warnings back, and yield a list that has them once the block has ended."""
    warned: list[Warning] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield warned
    warned += [entry.category(f"{prefix}{entry.message}") for entry in caught]


def _parts(estimator: BaseEstimator) -> dict[str, Any]:
    """Return the estimator and all that is nested in it, each under the prefix of its parameters."""
    nested = {f"{name}__": part for name, part in estimator.get_params().items() if isinstance(part, BaseEstimator)}
    return {"": estimator} | nested


def _inner_schemes(estimator: BaseEstimator) -> dict[str, Any]:
    """Return the `cv` of each part that splits the rows, under its full name."""
    parts = _parts(estimator)
    # A target encoder takes no list of splits, and chooses nothing by them.
    splitting = {
        prefix: part
        for prefix, part in parts.items()
        if "cv" in part.get_params(deep=False) and not isinstance(part, TargetEncoder)
    }
    for prefix, part in splitting.items():
        is_nested = any(prefix.startswith(other) and prefix != other for other in splitting)
        is_resampled = any(hasattr(step, "fit_resample") and not at.startswith(prefix) for at, step in parts.items())
        if is_nested or is_resampled:
            raise ValueError(
                f"groups cannot reach the {type(part).__name__}, which splits rows that another step has already "
                "split or resampled, and would tune itself on a leak. Keep one search, and make it the outermost step."
            )
    return {f"{prefix}cv": part.cv for prefix, part in splitting.items()}


def _inner_splits(name: str, cv: Any, X: Any, y: Array, groups: Array) -> list[tuple[Array, Array]]:
    splitter = cv
    if cv is None or isinstance(cv, int | np.integer):
        splitter = StratifiedGroupKFold(cv or 5)
    if hasattr(splitter, "split") and not isinstance(splitter, str):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            splits = list(splitter.split(X, y, groups))
        if all(shared_group(groups, *split) is None for split in splits):
            return splits
    raise ValueError(
        f"The estimator's own {name}={cv!r} does not respect groups, so it would tune itself on a leak. "
        "Give it a number of folds, or a splitter such as StratifiedGroupKFold."
    )


def refuse_frozen(estimator: BaseEstimator) -> None:
    if any(is_classifier(part) for part in frozen_parts(estimator)):
        raise ValueError(
            "A FrozenEstimator is not refitted in the folds, so no row would be held out from it. Pass the "
            'estimator within it; or, to test it on rows that it has never seen, pass cv="prefit".'
        )


def frozen_parts(estimator: BaseEstimator) -> list[BaseEstimator]:
    return [part.estimator for part in _parts(estimator).values() if isinstance(part, FrozenEstimator)]


def for_baseline(sample: Sample, baseline: BaseEstimator) -> Sample:
    """Keep those arguments of `fit` that the baseline takes too. It gets no nuisance, and so shows what that does."""
    params = {name: value for name, value in sample.params.items() if has_fit_parameter(baseline, name)}
    return replace(sample, params=params, nuisance=None)


def answering_every_row(estimator: BaseEstimator) -> BaseEstimator:
    """Return a copy whose models do not refuse a sample that has none of the features which were selected."""
    penalty = getattr(estimator, "penalty", Sparse())  # a search may choose that one
    if isinstance(estimator, Predictor) and penalty != "sparse" and not isinstance(penalty, Sparse):
        return estimator
    ours = [prefix for prefix, part in _parts(estimator).items() if isinstance(part, Predictor)]
    return clone(estimator).set_params(**{f"{prefix}empty_rows": "mean" for prefix in ours})

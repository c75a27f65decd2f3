"""The samples to validate on, and fitting any estimator to some of them, with their groups and their nuisance."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.metrics import recall_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._core import Array
from .._estimators import input as inputs
from .._estimators.base import Predictor
from .._estimators.nuisance import read_nuisance
from . import confounding
from .folds import Split, make_splits
from .search import GMLVQCV
from .selection import StabilitySelection


@dataclass
class Cohort:
    X: Any  # of the kind that the user gave, since a pipeline's steps may count on that
    y: Array
    groups: Array | None
    nuisance: pd.DataFrame | None
    params: Mapping  # for `fit`
    missing: pd.DataFrame  # marks the missing values, under the index of X

    @cached_property
    def usable(self) -> Array:
        """The positions of the samples that have some value."""
        return np.flatnonzero(~self.missing.all(axis=1))

    @cached_property
    def group_numbers(self) -> Array:
        return inputs.group_numbers(self.groups, len(self.y))

    @cached_property
    def weight(self) -> Array:
        weight = np.ones(len(self.y))
        if self.nuisance is not None:
            weight[self.usable] = confounding.overlap_weights(
                self.nuisance.iloc[self.usable], self.y[self.usable]
            )
        return weight

    def features(self, positions: Array) -> Any:
        return _safe_indexing(self.X, positions)

    def seen_by(self, baseline: BaseEstimator) -> Self:
        """A baseline gets those arguments that its `fit` takes. It gets no nuisance, and so shows what that does."""
        params = {
            name: value
            for name, value in self.params.items()
            if has_fit_parameter(baseline, name)
        }
        return replace(self, params=params, nuisance=None)

    def splits(self, cv: Any, seed: int | None) -> list[Split]:
        cv, n_repeats = (5, 10) if cv is None else (cv, 1)
        seeds = np.random.default_rng(seed).integers(2**31, size=n_repeats)
        return make_splits(
            cv, self.X, self.y, self.groups, ~self.missing.to_numpy().all(axis=1), seeds
        )

    def shuffles(self, seed: int | None) -> Iterator[Self]:
        nuisance = None if self.nuisance is None else self.nuisance.iloc[self.usable]
        for labels in confounding.shuffles(
            self.y[self.usable], self.group_numbers[self.usable], nuisance, seed
        ):
            y = self.y.copy()
            y[self.usable] = labels
            yield replace(self, y=y)

    def balanced_accuracy(self, positions: Array, predicted: Array) -> float:
        truth, weight = self.y[positions], self.weight[positions]
        # The mean recall of the classes that have samples. An external cohort may lack one.
        return recall_score(
            truth, predicted, labels=np.unique(truth), average="macro", sample_weight=weight
        )

    def fit(self, estimator: BaseEstimator, positions: Array) -> BaseEstimator:
        """Fit a copy. The groups and the nuisance find their way through any wrappers by scikit-learn's routing."""

        def cut(arguments: Mapping) -> dict:
            return {
                name: _safe_indexing(value, positions)
                if np.shape(value)[:1] == self.y.shape
                else value
                for name, value in arguments.items()
            }

        copy = clone(estimator)
        X, y = self.features(positions), self.y[positions]
        if self.groups is None and self.nuisance is None:
            return copy.fit(X, y, **cut(self.params))

        was_routing = get_config()["enable_metadata_routing"]
        with config_context(enable_metadata_routing=True):
            if not was_routing:
                _request(copy, self.params)
            own = {} if self.groups is None else _inner_schemes(copy)
            copy.set_params(**{name: _by_groups(name, cv) for name, cv in own.items()})
            _allow_for_resampling(copy, own, self.nuisance is not None)
            wanted = get_routing_for_object(copy).consumes("fit", ["groups", "nuisance"])
            copy.fit(
                X, y, **cut(self.params), **cut({name: getattr(self, name) for name in wanted})
            )
        return copy.set_params(**own)

    def fit_or_guess(self, estimator: BaseEstimator, positions: Array) -> BaseEstimator:
        """If no feature is selected, the fold still counts, with a prediction by the classes' shares."""
        try:
            return self.fit(estimator, positions)
        except inputs.NoFeatures:
            *_, model = parts(estimator, Predictor).values()
            y = self.y[positions]
            classes, numbers, sizes = np.unique(y, return_inverse=True, return_counts=True)
            return DummyClassifier().fit(
                y, y, inputs.class_factors(model.class_weight, classes, sizes)[numbers]
            )

    def facts(self) -> dict[str, Any]:
        missing = self.missing.to_numpy()[self.usable]
        groups = pd.Series(self.group_numbers[self.usable])
        by_class = groups.groupby(self.y[self.usable])
        return {
            "class_sizes": by_class.size(),
            "class_groups": by_class.nunique(),
            "n_groups": None if self.groups is None else groups.nunique(),
            "n_features": missing.shape[1],
            "n_left_out": len(self.y) - len(missing),
            "n_incomplete": missing.any(axis=1).sum(),
            "missing_share": missing.mean(),
            "fit_params": list(self.params),
            "nuisances": [] if self.nuisance is None else list(self.nuisance),
        }


def read_cohort(X: Any, y: Any, groups: Any, nuisance: Any, params: Mapping) -> Cohort:
    """Read what does not depend on the estimator. X may be anything that a pipeline turns into numbers."""
    inputs.require_same_order(X, **{**params, "y": y, "groups": groups, "nuisance": nuisance})
    if any(name.endswith("groups") for name in params):
        raise ValueError(
            "params has groups, but validate's own folds would split them, which flatters the model. "
            "Pass them as groups=, which also reaches a search within the estimator."
        )
    if issparse(X):
        X = X.tocsr()
        missing = pd.DataFrame(np.broadcast_to(False, X.shape), copy=False)
    else:
        values = inputs.unmasked(inputs.as_pandas(X))
        if not isinstance(values, pd.DataFrame | pd.Series | list):
            values = np.asarray(values)
        missing = pd.DataFrame(values).isna()
        X = X if hasattr(X, "with_columns") else values  # a frame of Polars stays one

    labels = np.array(inputs.read_labels(y).tolist())
    if len(missing) != len(labels):
        raise ValueError(f"X has {len(missing)} samples, but y has {len(labels)} labels.")
    if groups is not None:
        groups = np.asarray(inputs.as_pandas(groups))
        inputs.group_numbers(groups, len(labels))
    if nuisance is not None:
        nuisance = read_nuisance(nuisance, len(labels)).set_axis(missing.index)
    return Cohort(X, labels, groups, nuisance, params, missing)


# The parts of an estimator.


def parts(estimator: BaseEstimator, kind: Any = BaseEstimator) -> dict[str, Any]:
    """Return the estimator and all that is nested in it, if of a kind, each under the prefix of its parameters."""
    found = {"": estimator} | {
        f"{name}__": part for name, part in estimator.get_params().items()
    }
    return {prefix: part for prefix, part in found.items() if isinstance(part, kind)}


def predicting_every_sample(estimator: BaseEstimator) -> BaseEstimator:
    """Return a copy whose models do not refuse a sample that has none of the selected features."""
    settings = {f"{prefix}empty_rows": "mean" for prefix in parts(estimator, Predictor)}
    return clone(estimator).set_params(**settings)


def _request(estimator: BaseEstimator, params: Mapping) -> None:
    """Have each argument of `fit` go where it would without routing: to the step that it names, or to our model."""
    for key in params:
        step, _, name = key.rpartition("__")
        for prefix, part in parts(estimator, BaseEstimator if step else Predictor).items():
            if not step or f"__{prefix}".endswith(f"__{step}__"):
                part.set_fit_request(**{name: key})
            if key == "sample_weight":
                part.set_score_request(sample_weight=True)


def _inner_schemes(estimator: BaseEstimator) -> dict[str, Any]:
    """Return the `cv` of each part that splits the samples, under its full name."""
    # Our search keeps groups together by itself, and a target encoder chooses nothing by its splits.
    return {
        f"{prefix}cv": part.cv
        for prefix, part in parts(estimator).items()
        if "cv" in part.get_params() and not isinstance(part, Predictor | TargetEncoder)
    }


def _by_groups(name: str, cv: Any) -> Any:
    if isinstance(cv, int | np.integer | None):
        return StratifiedGroupKFold(cv or 5)
    if not get_routing_for_object(cv).consumes("split", ["groups"]):
        raise ValueError(
            f"The estimator's own {name}={cv!r} does not respect groups, so it would tune itself on a leak. "
            "Give it a number of folds, or a splitter such as StratifiedGroupKFold."
        )
    return cv


def _allow_for_resampling(estimator: BaseEstimator, schemes: dict, has_nuisance: bool) -> None:
    """After a resampler, groups and nuisance no longer match the samples. Only a calibration can do without."""
    for prefix, part in parts(estimator).items():
        if not hasattr(part, "fit_resample"):
            continue
        are_outside = all(prefix.startswith(name.removesuffix("cv")) for name in schemes)
        if has_nuisance or parts(estimator, StabilitySelection | GMLVQCV) or not are_outside:
            raise ValueError(
                "groups and nuisance cannot pass through a resampler, to a step that needs them. Use class_weight in "
                "place of resampling, or make a search the outermost step."
            )
        for model in parts(estimator, Predictor).values():
            model.set_fit_request(groups=False)

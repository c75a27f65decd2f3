"""Finding our model inside pipelines, searches and scikit-learn's other wrappers."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core import Array
from .._core.preprocessing import extremes_of
from .base import Estimator
from .input import as_numbers, as_pandas
from .state import Fitted, get_state


@dataclass(frozen=True)
class Unwrapped:
    """The fitted estimator at the end, its state, the steps before it, and the wrappers around it."""

    estimator: Estimator
    model: Fitted
    before: list
    wrappers: list  # the outermost first

    @cached_property
    def inputs(self) -> list[list[str]]:
        """The names of the features that each step takes, and then of those that the model takes."""
        takers = [*self.before, self.estimator]
        inputs = [names_in(takers[0]) or _numbered("x", takers[0])]
        for step, taker in pairwise(takers):
            # Features without a name are called x0, x1, … only if those can be the user's own.
            are_own = inputs[-1] == inputs[0] and len(inputs[0]) in (
                0,
                len(_numbered("x", taker)),
            )
            prefix = "x" if are_own else type(step).__name__.lower()
            inputs.append(
                names_in(taker) or names_out(step, inputs[-1]) or _numbered(prefix, taker)
            )
        return inputs

    @property
    def names(self) -> list[str]:
        return self.inputs[-1]

    def prepared(self, X: Any) -> Any:
        """Return X as the estimator is given it."""
        for step in self.before:
            X = step.transform(X)
        return X

    def numbers(self, X: Any) -> Array:
        """Return X as the model sees it."""
        return as_numbers(as_pandas(self.prepared(X)))

    def was_trained_on(self, numbers: Array) -> bool:
        """Tell whether these seem to be the training samples, by being as many and having the same extremes."""
        are_as_many = (
            np.count_nonzero(~np.isnan(numbers).all(axis=1)) == self.model.samples_seen
        )
        return are_as_many and np.allclose(
            extremes_of(numbers), self.model.extremes, rtol=1e-9, atol=0, equal_nan=True
        )


def names_in(step: Any) -> list[str] | None:
    return (
        get_state(step).names
        if isinstance(step, Estimator)
        else list(getattr(step, "feature_names_in_", []))
    )


def names_out(step: Any, names: list[str]) -> list[str] | None:
    try:
        return [str(name) for name in step.get_feature_names_out(names or None)]
    except AttributeError:  # of the step, or of a part of it
        return None


def _numbered(prefix: str, step: Any) -> list[str]:
    return [f"{prefix}{i}" for i in range(getattr(step, "n_features_in_", 0))]


def transformers_in(step: Any) -> list:
    """Return the step, or those steps of a pipeline, that act on a sample to predict. A resampler does not."""
    if isinstance(step, Pipeline):
        return [found for _, part in step.steps for found in transformers_in(part)]
    return [step] if hasattr(step, "transform") else []


def unwrap(estimator: Any) -> Unwrapped:
    before = []
    wrappers = []
    while not isinstance(estimator, Estimator):
        wrappers.append(estimator)
        if isinstance(estimator, Pipeline):
            before += transformers_in(estimator[:-1])
            estimator = estimator[-1]
        elif isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        elif isinstance(estimator, RFE | FixedThresholdClassifier | TunedThresholdClassifierCV):
            before += [estimator] if isinstance(estimator, RFE) else []
            # A fixed threshold needs no fit of its own.
            estimator = getattr(estimator, "estimator_", estimator.estimator)
        elif isinstance(estimator, CalibratedClassifierCV):
            check_is_fitted(estimator)
            estimator = estimator.calibrated_classifiers_[0].estimator
        else:
            raise TypeError(
                "Expected one gmlvq model, alone or within a pipeline, a search that was fitted with refit=True, RFE, "
                f"a calibrator or a threshold; got {type(estimator).__name__}. To score another model, pass it among "
                "validate's baselines."
            )
    return Unwrapped(estimator, get_state(estimator), before, wrappers)

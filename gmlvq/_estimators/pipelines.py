"""Finding our model inside pipelines, searches and scikit-learn's other wrappers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core import Array
from .._fit.model import Model
from .base import Estimator, fit_of, header_of, model_of
from .features import as_numbers, as_pandas
from .lineage import Lineage, flattened, trace


@dataclass(frozen=True)
class Unwrapped:
    """The fitted estimator at the end, its model, the steps before it, and the columns that they hand it."""

    estimator: Estimator
    model: Model
    before: list[BaseEstimator]
    lineage: Lineage
    is_one_of_several: bool  # which a calibrator averages

    @property
    def names(self) -> list[str]:
        return self.lineage.names

    def prepared(self, X: ArrayLike) -> ArrayLike:
        """Return X as the estimator is given it."""
        for step in self.before:
            X = step.transform(X)
        return X

    def numbers(self, X: ArrayLike) -> Array:
        """Return X as the model sees it."""
        return as_numbers(as_pandas(self.prepared(X)))

    def was_trained_on(self, numbers: Array) -> bool:
        """Tell whether these seem to be the training rows, by being as many and having the same extremes."""
        n_measured = np.count_nonzero(~np.isnan(numbers).all(axis=1))
        if self.model.extremes is None or n_measured != fit_of(self.estimator).stream.rows_seen:
            return False
        extremes = [np.fmin.reduce(numbers), np.fmax.reduce(numbers)]
        return np.allclose(extremes, self.model.extremes, rtol=1e-9, atol=0, equal_nan=True)


def unwrap(estimator: BaseEstimator) -> Unwrapped:
    before: list[BaseEstimator] = []
    is_one_of_several = False
    while not isinstance(estimator, Estimator):
        is_one_of_several |= len(getattr(estimator, "calibrated_classifiers_", ())) > 1
        steps, estimator = _peeled(estimator)
        before += steps
    model = model_of(estimator)
    return Unwrapped(estimator, model, before, trace(before, header_of(estimator)), is_one_of_several)


def _peeled(outer: BaseEstimator) -> tuple[list[BaseEstimator], BaseEstimator]:
    """Return the steps by which a wrapper prepares the rows, and the estimator within it."""
    if isinstance(outer, Pipeline):
        return flattened([step for _, step in outer.steps[:-1]]), outer[-1]
    if isinstance(outer, FrozenEstimator):
        return [], outer.estimator
    if hasattr(outer, "best_estimator_"):
        return [], outer.best_estimator_

    if isinstance(outer, RFE | FixedThresholdClassifier | TunedThresholdClassifierCV):
        check_is_fitted(outer)
        inner = getattr(outer, "estimator_", outer.estimator)  # a fixed threshold needs no fit of its own
        return [outer] if isinstance(outer, RFE) else [], inner
    if isinstance(outer, CalibratedClassifierCV):
        check_is_fitted(outer)
        return [], outer.calibrated_classifiers_[0].estimator

    remedy = "To score it all the same, pass it among validate's baselines, beside a plain model."
    if getattr(outer, "refit", True) is False:
        remedy = "Set refit=True, so that the search keeps a model."
    raise TypeError(
        "Expected one gmlvq model, alone or within a pipeline, a fitted search, RFE, a calibrator or a threshold; "
        f"got {type(outer).__name__}. {remedy}"
    )

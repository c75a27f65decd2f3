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
    wrappers: list[BaseEstimator]  # the outermost first

    @property
    def names(self) -> list[str]:
        return self.lineage.names

    @property
    def is_one_of_several(self) -> bool:
        """Whether a calibrator averages further models with this one."""
        return any(len(getattr(wrapper, "calibrated_classifiers_", ())) > 1 for wrapper in self.wrappers)

    @property
    def overruled_by(self) -> str | None:
        """The kind of wrapper that decides the class by a rule of its own, if there is one."""
        deciders = CalibratedClassifierCV | FixedThresholdClassifier | TunedThresholdClassifierCV
        return next((type(wrapper).__name__ for wrapper in self.wrappers if isinstance(wrapper, deciders)), None)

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
    wrappers = []
    while not isinstance(estimator, Estimator):
        wrappers.append(estimator)
        steps, estimator = _peeled(estimator)
        before += steps
    model = model_of(estimator)
    return Unwrapped(estimator, model, before, trace(before, header_of(estimator)), wrappers)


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

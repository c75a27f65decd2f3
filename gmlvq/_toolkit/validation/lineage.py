"""What the steps and the wrappers around a model mean for the reading of its figures."""

from collections.abc import Iterator

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import FeatureUnion
from sklearn.utils import _safe_indexing

from ..._estimators.pipelines import Unwrapped, names_in, names_out, transformers_in


def is_one_of_several(found: Unwrapped) -> bool:
    """Tell whether a calibrator averages further models with this one."""
    return any(len(getattr(wrapper, "calibrated_classifiers_", ())) > 1 for wrapper in found.wrappers)


def overruled_by(found: Unwrapped) -> str | None:
    """Return the kind of wrapper that decides the class by a rule of its own, if there is one."""
    deciders = CalibratedClassifierCV | FixedThresholdClassifier | TunedThresholdClassifierCV
    return next((type(wrapper).__name__ for wrapper in found.wrappers if isinstance(wrapper, deciders)), None)


def unnamed_by(found: Unwrapped) -> str | None:
    """Return the last kind of step that did not name its output, so that the names are only positions."""
    for step, names, taker in reversed(
        list(zip(found.before, found.inputs, [*found.before[1:], found.estimator], strict=False))
    ):
        if not (names_in(taker) or names_out(step, names)):
            return type(step).__name__
    return None


def rejected_by(found: Unwrapped) -> list[str]:
    """Return the features that a selector rejected in favour of those that the model takes."""
    return _rejected_along(found.before, found.inputs)


def _rejected_along(steps: list[BaseEstimator], inputs: list[list[str]]) -> list[str]:
    rejected: list[str] = []
    for step, before, after in zip(steps, inputs, inputs[1:], strict=False):
        earlier = rejected if set(after) <= set(before) else []  # which still competed with these
        rejected = [*_rejected(step, before), *earlier]
    return rejected


def _rejected(step: BaseEstimator, names: list[str]) -> Iterator[str]:
    if isinstance(step, SelectorMixin):
        yield from (name for name, is_kept in zip(names, step.get_support(), strict=False) if not is_kept)
    for title, branch, given in _branches(step, names):
        prefix = f"{title}__" if step.verbose_feature_names_out else ""
        parts = transformers_in(branch)
        inputs = [given]
        for part in parts:
            inputs.append(names_out(part, inputs[-1]) or [])
        yield from (prefix + name for name in _rejected_along(parts, inputs))


def _branches(step: BaseEstimator, names: list[str]) -> Iterator[tuple[str, BaseEstimator, list[str]]]:
    """Yield the parts of a step that work side by side, each with its title and the columns that it is given."""
    if isinstance(step, FeatureUnion):
        yield from ((title, branch, names) for title, branch in step.transformer_list)
    if isinstance(step, ColumnTransformer):
        for title, branch, columns in step.transformers_:
            given = _safe_indexing(pd.DataFrame(columns=names), columns, axis=1)
            if isinstance(given, pd.DataFrame) and len(given.columns):
                yield title, branch, list(given.columns)

"""What a fit leaves behind, and the one table of the attributes that hold it in an estimator, a pickle and a file."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core import Array
from .._core.model import Model
from .input import Header


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted(Model, Header):
    classes: Array
    prototype_labels: Array
    extremes: Array  # the least and the greatest training value of each feature, as two rows
    ignored: Array  # the directions that Ω does not see, as rows in the user's units

    # The probabilities.
    temperature: float
    tail: float
    class_factors: Array | None = None  # only in a model of format 2

    # What online learning needs to go on.
    samples_seen: int
    first_batch: int  # its samples
    mean_weight: float | None  # of a sample
    values_seen: Array  # on which each feature's mean and standard deviation rest


# The attribute that holds each field. The metric follows from the estimator's class.
_PRIVATE = ("omega", "standardizer", "names", "extremes", "ignored")
_ONLINE = ("samples_seen", "first_batch", "mean_weight", "values_seen")
ATTRIBUTES = {
    field.name: f"_{field.name}" if field.name in _PRIVATE + _ONLINE else f"{field.name}_"
    for field in fields(Fitted)
    if field.name != "metric"
}


def get_state(estimator: Any) -> Fitted:
    """Return the state of an estimator, or of a search's best one, or raise scikit-learn's error if there is none."""
    check_is_fitted(estimator)
    estimator = getattr(estimator, "best_estimator_", estimator)
    attributes = {"feature_names_in_": None} | vars(estimator)
    state = {name: attributes[attribute] for name, attribute in ATTRIBUTES.items()}
    labels = np.searchsorted(state["classes"], state["prototype_labels"])
    return Fitted(
        metric=estimator._metric(labels, per_class=len(state["omega"]) != len(labels)), **state
    )


def set_state(estimator: Any, fitted: Fitted) -> Any:
    """Write a fit into the estimator, all at once, and return the estimator."""
    attributes = {attribute: getattr(fitted, name) for name, attribute in ATTRIBUTES.items()}
    vars(estimator).update(attributes, n_iter_=len(fitted.cost_history) - 1)
    if fitted.feature_names_in is None:
        del estimator.feature_names_in_
    return estimator


def fields_of(value: Any, kind: type) -> dict[str, Any]:
    """Return those fields of a value that belong to one part of the state: `Model` or `Header`."""
    return {field.name: getattr(value, field.name) for field in fields(kind)}

"""From the arrays that the public functions take to a problem and a point in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import Array
from .checks import check_floats, check_weights
from .metric import Diagonal, Local, Metric, Shared
from .problem import Parameters
from .table import Table

_KIND_BY_AXES: dict[int, type[Metric]] = {1: Diagonal, 2: Shared, 3: Local}


class Arguments(NamedTuple):
    table: Table
    metric: Metric
    parameters: Parameters


def _class_numbers(y: Array, classes: Array) -> Array:
    numbers = np.searchsorted(classes, y).clip(max=len(classes) - 1)
    unknown = classes[numbers] != y
    if unknown.any():
        label = y[unknown].tolist()[0]
        raise ValueError(f"Row {unknown.argmax()} of y has the label {label!r}, which no prototype has.")
    return numbers


def _metric(omega: Array, labels: Array) -> Metric:
    """Tell the metric by the shape of Ω. Local matrices belong to one prototype each, or else to one class each."""
    metric = _KIND_BY_AXES[omega.ndim].of(labels, per_class=len(omega) != len(labels))
    if metric.is_local and metric.n_matrices != len(omega):
        raise ValueError(f"omega must hold a matrix for each prototype or for each class; got {len(omega)}.")
    if not omega.reshape(metric.n_matrices, -1).any(axis=1).all():
        raise ValueError("omega is zero, so that every distance is zero.")
    return metric


def _shares(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    weight = check_weights(sample_weight, n_rows)
    if not weight.any():
        raise ValueError("sample_weight is zero for every row.")
    weight = weight / weight.max()  # so that the sum cannot overflow
    return weight / weight.sum()


def read_arguments(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    omega: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    screen: bool = True,
) -> Arguments:
    """Check the arguments against each other. Only with `screen` is X checked to be finite, which takes a pass."""
    X = check_floats("X", X, 2, finite=screen)
    W = check_floats("prototypes", prototypes, 2)
    omega = check_floats("omega", omega, *_KIND_BY_AXES)
    for name, array in (("prototypes", W), ("omega", omega)):
        if array.shape[-1] != X.shape[1]:
            raise ValueError(f"{name} has shape {array.shape}, but X has {X.shape[1]} columns.")

    y = np.asarray(y)
    prototype_labels = np.asarray(prototype_labels)
    for name, array, n in (("y", y, len(X)), ("prototype_labels", prototype_labels, len(W))):
        if array.shape != (n,):
            raise ValueError(f"{name} must have shape ({n},); got {array.shape}.")
    classes, labels = np.unique(prototype_labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"prototype_labels must hold two classes or more; got only {classes.tolist()}.")

    table = Table(X, _class_numbers(y, classes), _shares(sample_weight, len(X)), n_outputs=len(W))
    return Arguments(table, _metric(omega, labels), Parameters(W, omega))

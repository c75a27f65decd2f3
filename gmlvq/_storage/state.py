"""A fitted estimator's state under the names that the file format gives it, and the checks on one that was read."""

from dataclasses import asdict
from typing import Any

import numpy as np

from .._core import Array
from .._core.checks import check_integer, check_number
from .._estimators.base import Estimator, adopt, fit_of, header_of, metric_of, output_of
from .._estimators.header import Header
from .._fit.model import Model
from .._fit.stream import Fit, Stream
from .._fit.training import Record


def state_of(estimator: Estimator) -> dict[str, Any]:
    fit = fit_of(estimator)
    header = header_of(estimator)
    state = {
        "n_features_in": header.n_columns,
        "names": header.names,
        "feature_names_in": header.feature_names,
        "output": output_of(estimator),
        "classes": fit.model.classes,
        "prototypes": fit.model.prototypes,
        "prototype_labels": fit.model.prototype_labels,
        "omega": fit.model.omega,
        "columns": fit.model.columns,
        "scale": fit.model.scale,
        "temperature": fit.model.temperature,
        "tail": None if fit.model.tail == np.inf else fit.model.tail,  # JSON has no infinity
        "class_factors": fit.model.class_factors,
        "extremes": fit.model.extremes,
        "ignored": fit.model.ignored,
    }
    return state | vars(fit.record) | asdict(fit.stream)


def restore(estimator: Estimator, state: dict[str, Any]) -> None:
    """Make the estimator a fitted one. What version 1 may lack is read with `get`."""
    header = Header(state["n_features_in"], state["names"], state.get("feature_names_in"))
    model = Model(
        classes=state["classes"],
        metric=metric_of(estimator, state["classes"], state["prototype_labels"], state["omega"]),
        prototypes=state["prototypes"],
        omega=state["omega"],
        columns=state["columns"],
        scale=state["scale"],
        temperature=check_number("temperature", state["temperature"], above=0),
        tail=np.inf if state.get("tail") is None else check_number("tail", state["tail"], above=0),
        class_factors=state.get("class_factors"),
        extremes=state.get("extremes"),
        ignored=state.get("ignored"),
    )
    record = Record(
        cost_history=state["cost_history"],
        converged=state["converged"],
        stop_reason=state["stop_reason"],
        solver=state["solver"],
        gamma=state["gamma"],
        penalty=state["penalty"],
        beta=state["beta"],
    )
    stream = Stream(
        rows_seen=check_integer("rows_seen", state["rows_seen"]),
        first_batch=check_integer("first_batch", state["first_batch"]),
        mean_weight=state.get("mean_weight"),
        values_seen=state.get("values_seen"),
    )

    _check_labels(model, state["prototype_labels"])
    _check_shapes(model, header)
    _check_values(model)
    if stream.mean_weight is not None:
        check_number("mean_weight", stream.mean_weight, above=0)
    adopt(estimator, header, Fit(model, record, stream))
    estimator.set_output(**(state.get("output") or {}))


def _check_labels(model: Model, prototype_labels: Array) -> None:
    is_sorted = np.array_equal(np.sort(prototype_labels), prototype_labels)
    if not (is_sorted and np.array_equal(np.unique(prototype_labels), model.classes)):
        raise ValueError("its prototypes' labels are not its classes in order")


def _check_shapes(model: Model, header: Header) -> None:
    N = header.n_columns
    columns = model.columns
    vectors = [model.scale, columns.mean, columns.std, columns.F[0], header.titles]
    agree = (
        all(np.shape(vector) == (N,) for vector in vectors)
        and model.prototypes.shape == (len(model.metric.labels), N)
        and model.omega.shape == model.metric.shape(model.n_components, N)
        and (model.class_factors is None or model.class_factors.shape == (2, len(model.classes)))
        and (model.extremes is None or model.extremes.shape == (2, N))
        and (model.ignored is None or model.ignored.shape[1:] == (N,))
    )
    if not agree:
        raise ValueError("the shapes of its arrays disagree")


def _check_values(model: Model) -> None:
    columns = model.columns
    for array in (model.prototypes, model.omega, model.scale, columns.mean, columns.std, columns.F):
        if not np.isfinite(array).all():
            raise ValueError("its arrays are not finite")
    if model.ignored is not None and not np.isfinite(model.ignored).all():
        raise ValueError("its ignored directions are not finite")
    if model.scale.min() <= 0 or columns.std.min() < 0 or not columns.std.any():
        raise ValueError("its columns' scales are not positive")
    if model.class_factors is not None and not ((model.class_factors > 0) & (model.class_factors < np.inf)).all():
        raise ValueError("its classes' factors are not positive")
    if not model.metric.norm(model.omega).all():
        raise ValueError("its omega is zero")

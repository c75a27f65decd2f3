"""All that it takes to open what earlier releases pickled or saved: their module paths, and migrations of state."""

import sys
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

import numpy as np

from ._core import Array, metric
from ._core.objective import Objective

FORMAT = 3  # of a saved file

# Where the classes are now that a pickle may name by an old module. Some also have another name.
_MOVED = {
    "_core.linear": {"LinearMap": "_pickles.Fields"},
    "_core.problem": {"Parameters": "_core.metric.Parameters", "Problem": "_pickles.Fields"},
    "_core.table": {"Table": "_core.blocks.Samples"},
    "_estimators.columns": {"Columns": "_core.preprocessing.Standardizer"},
    "_estimators.explanation": {"Explanation": "_estimators.explain.Explanation"},
    "_estimators.header": {"Header": "_estimators.input.Header"},
    "_fit.columns": {"Columns": "_core.preprocessing.Standardizer"},
    "_fit.stream": {"Stream": "_pickles.Fields"},
    "_search.estimator": {"GMLVQCV": "GMLVQCV"},
    "_selection.estimator": {"StabilitySelection": "StabilitySelection"},
    "_validation.answers": {"Answers": "_pickles.Fields"},
    "_validation.intervals": {"Design": "_pickles.Fields"},
    "_validation.performance": {"Trial": "_pickles.Fields"},
    "_validation.result": {"Validation": "Validation"},
    "_validation.splits": {"Split": "_pickles.Fields"},
    "_validation.study": {"Data": "_pickles.Fields", "Study": "_pickles.Fields"},
    "solvers._objective": {
        "Examples": "_core.objective.Examples",
        "Objective": "_pickles.OldObjective",
    },
}
RENAMED_IN_FILES = {"Columns": "Standardizer"}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        old = self.__name__.removeprefix("gmlvq.")
        new = _MOVED.get(old, {}).get(name)
        if new is None:
            raise AttributeError(name)
        return resolve_name(f"gmlvq.{new}")


for _old in ("_fit", "_search", "_selection", "_validation", *_MOVED):
    sys.modules[f"gmlvq.{_old}"] = _OldModule(f"gmlvq.{_old}")
vars(metric).update(Shared=metric.Metric, Fixed=metric.Euclidean)


class Fields:
    """Stands in for a class that is gone, until a migration has read its fields."""


class OldObjective(Objective):
    def __setstate__(self, state: dict[str, Any]) -> None:
        problem = state["_problem"]
        gamma = state["_gamma"] or None
        super().__init__(
            problem.table,
            problem.metric,
            state["_start"],
            gamma,
            state["_penalty"],
            state["_beta"],
        )
        self.__class__ = Objective  # type: ignore[assignment]


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    """Return an estimator's attributes as this release has them, from those of any release."""
    added = {
        "calibration": "auto",
        "empty_rows": "refuse",
        "ignore": None,
        "activation": "sigmoid",
        "callback": None,
    }
    state = added | state
    if "_columns" not in state:  # it is not fitted, or has format 3
        return state

    state |= {f"_{name}": value for name, value in vars(state.pop("_stream", Fields())).items()}
    state["_samples_seen"] = state.pop("_rows_seen")
    state["_standardizer"] = state.pop("_columns")
    std = state["_standardizer"].std
    has_tail = state.get("tail_") not in (None, np.inf)
    defaults = {
        "tail_": np.inf,
        "class_factors_": np.ones((2, len(state["classes_"]))) if has_tail else None,
        # Where the range is unknown, no value is out of it.
        "_extremes": np.outer([-np.inf, np.inf], np.ones(len(std))),
        "_ignored": np.empty((0, len(std))),
        "_mean_weight": None,  # the earlier samples weigh as much as the next batch's
        # Each feature that has varied counts as measured.
        "_values_seen": np.where(std > 0, np.inf, 0),
    }
    return state | {name: value for name, value in defaults.items() if state.get(name) is None}


def format_2_excesses(model: Any, X: Array, excesses: Array) -> tuple[Array, Array]:
    """Return the excesses and the factors on the logits that a model with `class_factors` was calibrated for."""
    least = model.distances(X).min(axis=1, keepdims=True)
    for_winner, for_others = model.class_factors
    return excesses / (1 + least / model.tail), np.outer(
        for_winner[excesses.argmin(axis=1)], for_others
    )


def migrate_stationarity(report: Any, state: dict[str, Any]) -> None:
    vars(report).update({"multipliers": np.zeros(1)} | state)


def migrate_validation(result: Any, state: dict[str, Any]) -> None:
    study: Any = state.get("_study")
    if isinstance(study, Fields):
        old = vars(study) | vars(vars(study)["data"])
        renamed = {
            "class_groups": "class_units",
            "n_features": "n_columns",
            "n_incomplete": "n_rows_with_gaps",
            "missing_share": "gap_share",
            "model_saw_missing": "model_saw_gaps",
        }
        study = {name: old[name] for name in old.keys() - {"data", "splits", "trial"}}
        study |= {new: study.pop(name) for new, name in renamed.items()}
        study |= {
            "overlap": old["trial"].design.overlap,
            "interval": "Wilson's",
            "tested_by_fold": "all three metrics",
            "plane": (old["plane"], old["plane_truth"], old["plane_predicted"]),
        }
    vars(result).update(state, _study=study)

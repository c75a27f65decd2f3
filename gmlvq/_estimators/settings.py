"""From an estimator's parameters to the settings of a fit."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._core import Array
from .._core.checks import check_flag, check_floats, check_integer, check_number
from .._core.metric import Metric
from .._fit.settings import Settings
from ..penalties import SCAD, LogDet, Nuclear, Penalty, Sparse
from ..solvers import BFGS, LBFGS, SGD, VSGD, Solver, Waypoint
from .nuisance import require_a_full_metric

Choice = TypeVar("Choice")

# Line searches stall on kinks, so the named penalties are smoothed. The noise margin's descent meets none.
PENALTIES: dict[str, Penalty] = {
    "auto": Sparse(),
    "nuclear": Nuclear(smoothing=1e-8),
    "logdet": LogDet(),
    "scad": SCAD(smoothing=1e-3),
    "sparse": Sparse(),
}
_MILD = {"shared": 0.25, "local": 0.06, "diagonal": 0.03}  # β under "auto", at most
SOLVERS: dict[str, Solver] = {
    "lbfgs": LBFGS(),
    "bfgs": BFGS(),
    "sgd": SGD(),
    "vsgd-l": VSGD("l"),
    "vsgd-b1": VSGD("b1"),
    "vsgd-b2": VSGD("b2"),
    "waypoint": Waypoint(),
}


def read_settings(estimator: BaseEstimator, metric: type[Metric]) -> Settings:
    """Check every parameter that can be checked without the data. Not every model has them all."""
    solver = _choice("solver", estimator.solver, SOLVERS, Solver)
    choice = getattr(estimator, "penalty", None)
    given_beta = getattr(estimator, "beta", None)
    if choice == "auto" and given_beta is not None:  # "auto" finds its own strength
        choice = "nuclear"
    penalty, beta = _penalty(choice, given_beta, solver, metric)
    if estimator.ignore is not None:
        require_a_full_metric(metric, "ignore=")
    check_flag("warm_start", estimator.warm_start)
    fills_empty_rows(estimator)

    prototypes_per_class = estimator.prototypes_per_class
    if not isinstance(prototypes_per_class, Mapping):
        prototypes_per_class = check_integer("prototypes_per_class", prototypes_per_class)
    precondition = check_flag("precondition", getattr(estimator, "precondition", True))
    matrix_per = _word("matrix_per", getattr(estimator, "matrix_per", "prototype"), ("prototype", "class"))

    return Settings(
        metric=metric,
        matrix_per_class=matrix_per == "class",
        prototypes_per_class=prototypes_per_class,
        n_components=_optional_integer("n_components", getattr(estimator, "n_components", None), 1),
        standardize=check_flag("standardize", estimator.standardize),
        gammas=_gammas(estimator.gamma),
        penalty=penalty,
        beta=beta,
        limits_beta=given_beta is None,
        is_sparse=isinstance(penalty, Sparse) and choice != "auto",
        prototypes_init=_optional_array("prototypes_init", estimator.prototypes_init, (2,)),
        omega_init=_optional_array("omega_init", getattr(estimator, "omega_init", None), metric.start_axes),
        solver=solver,
        precondition=precondition and solver.wants_whitening,
        max_iter=_optional_integer("max_iter", estimator.max_iter, 0),
        tol=check_number("tol", estimator.tol, least=0),
        verbose=is_verbose(estimator.verbose),
        rng=generator_of(estimator.random_state),
        calibration=_word("calibration", estimator.calibration, ("auto", "held-out", "training")),
    )


def _choice(name: str, value: Any, named: dict[str, Choice], base: type) -> Choice:
    if isinstance(value, str) and value in named:
        return named[value]
    if not isinstance(value, base):
        raise ValueError(f"{name} must be one of {list(named)} or a {base.__name__} object; got {value!r}.")
    return value  # type: ignore[return-value]


def _optional_integer(name: str, value: object, least: int) -> int | None:
    if value is None:
        return None
    return check_integer(name, value, least)


def _optional_array(name: str, value: ArrayLike | None, ndims: tuple[int, ...]) -> Array | None:
    if value is None:
        return None
    return check_floats(name, value, *ndims)


def _gammas(gamma: Any) -> list[float | None]:
    is_sequence = isinstance(gamma, list | tuple | range) or np.ndim(gamma) == 1
    gammas = list(gamma) if is_sequence else [gamma]
    if not gammas:
        raise ValueError(f"gamma must be None, a number or a sequence of numbers; got {gamma!r}.")
    return [None if value is None else check_number("gamma", value, above=0) for value in gammas]


def _penalty(choice: object, beta: object, solver: Solver, metric: type[Metric]) -> tuple[Penalty | None, float]:
    """Return the penalty and its weight. A weight of zero is no penalty."""
    weight = None if beta is None else check_number("beta", beta)
    can_follow_noise = solver.converges and not solver.needs_examples
    if choice is None or (choice == "auto" and not can_follow_noise):
        return None, 0.0
    penalty = _choice("penalty", choice, PENALTIES, Penalty)
    if weight is None:
        weight = _MILD[metric.name] if choice == "auto" else penalty.default_beta
    if weight < 0 and not penalty.signed:
        raise ValueError(f"beta must not be negative with penalty={choice!r}; got {weight!r}.")
    if not weight:
        return None, 0.0
    if isinstance(penalty, Sparse) and not can_follow_noise:
        name = type(solver).__name__
        raise ValueError(f'penalty="sparse" needs a batch solver that converges, "lbfgs" or "bfgs"; got {name}.')
    return penalty, weight


def _word(name: str, value: object, words: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in words:
        choices = ", ".join(map(repr, words[:-1]))
        raise ValueError(f"{name} must be {choices} or {words[-1]!r}; got {value!r}.")
    return value


def fills_empty_rows(estimator: BaseEstimator) -> bool:
    return _word("empty_rows", estimator.empty_rows, ("refuse", "mean")) == "mean"


def is_verbose(verbose: object) -> bool:
    if isinstance(verbose, bool | np.bool_):
        return bool(verbose)
    return check_integer("verbose", verbose, 0) > 0


def generator_of(seed: object) -> np.random.Generator:
    if isinstance(seed, np.random.Generator):
        return seed
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31 - 1))
    return np.random.default_rng(_optional_integer("random_state", seed, 0))

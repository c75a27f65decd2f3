"""An estimator's parameters, checked and turned into objects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.checks import check_flag, check_integer, check_number
from ..penalties import SCAD, LogDet, Nuclear, Penalty
from ..solvers import BFGS, LBFGS, SGD, VSGD, Solver, Waypoint
from ..solvers._quasi_newton import QuasiNewton

# Line searches stall on kinks, so the named penalties are smoothed.
PENALTIES = {"nuclear": Nuclear(smoothing=1e-8), "logdet": LogDet(), "scad": SCAD(smoothing=1e-3)}
SOLVERS = {
    "lbfgs": LBFGS(),
    "bfgs": BFGS(),
    "sgd": SGD(),
    "vsgd-l": VSGD("l"),
    "vsgd-b1": VSGD("b1"),
    "vsgd-b2": VSGD("b2"),
    "waypoint": Waypoint(),
}


def _choice(name: str, value: Any, named: dict[str, Any], base: type) -> Any:
    if isinstance(value, base):
        return value
    if isinstance(value, str) and value in named:
        return named[value]
    raise ValueError(f"{name} must be one of {list(named)} or a {base.__name__} object; got {value!r}.")


@dataclass(frozen=True)
class Settings:
    gammas: list[float | None]
    penalty: Penalty | None
    beta: float
    solver: Solver
    whiten: bool
    n_components: int | None
    rng: np.random.Generator


def read_settings(model: Any) -> Settings:
    """Check every parameter that can be checked without the data."""
    gammas = (
        list(model.gamma)
        if isinstance(model.gamma, list | tuple | range) or np.ndim(model.gamma) == 1
        else [model.gamma]
    )
    if not gammas:
        raise ValueError(f"gamma must be None, a number or a sequence of numbers; got {model.gamma!r}.")
    gammas = [None if gamma is None else check_number("gamma", gamma, above=0) for gamma in gammas]

    penalty, beta = getattr(model, "penalty", None), getattr(model, "beta", None)
    beta = None if beta is None else check_number("beta", beta)
    if penalty is not None:
        penalty = _choice("penalty", penalty, PENALTIES, Penalty)
        beta = penalty.default_beta if beta is None else beta
        if beta < 0 and not penalty.signed:
            raise ValueError(f"beta must not be negative with penalty={model.penalty!r}; got {beta!r}.")
    if penalty is None or not beta:
        penalty, beta = None, 0.0

    solver = _choice("solver", model.solver, SOLVERS, Solver)
    if model.max_iter is not None:
        check_integer("max_iter", model.max_iter, 0)
    check_number("tol", model.tol, least=0)
    check_flag("standardize", model.standardize)
    check_flag("warm_start", model.warm_start)
    if not isinstance(model.verbose, bool | np.bool_):
        check_integer("verbose", model.verbose, 0)
    whiten = check_flag("precondition", getattr(model, "precondition", False)) and isinstance(solver, QuasiNewton)
    M = getattr(model, "n_components", None)

    seed = model.random_state
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31 - 1)
    elif seed is not None and not isinstance(seed, np.random.Generator):
        seed = check_integer("random_state", seed, 0)
    return Settings(
        gammas,
        penalty,
        beta,
        solver,
        whiten,
        None if M is None else check_integer("n_components", M),
        np.random.default_rng(seed),
    )

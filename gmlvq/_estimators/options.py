"""From an estimator's parameters to the options of a fit."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from .._core import Array
from .._core.checks import (
    check_choice,
    check_flag,
    check_floats,
    check_gamma,
    check_integer,
    check_number,
)
from .._core.fit import Options
from .._core.metric import Metric
from .._core.objective import sigmoid, softplus, swish
from ..penalties import SCAD, LogDet, Nuclear, Penalty, Sparse
from ..solvers import BFGS, LBFGS, SGD, VSGD, Solver, Waypoint
from .input import Data
from .nuisance import NEEDS_A_MATRIX, InvariantTrainer
from .sparse import NoiseMarginTrainer
from .state import Fitted

ACTIVATIONS = {"sigmoid": sigmoid, "swish": swish, "softplus": softplus}
# Line searches stall at non-differentiable points, so the named penalties are smoothed.
PENALTIES = {
    "auto": Sparse(),
    "nuclear": Nuclear(smoothing=1e-8),
    "logdet": LogDet(),
    "scad": SCAD(smoothing=1e-3),
    "sparse": Sparse(),
}
SOLVERS = {
    "lbfgs": LBFGS(),
    "bfgs": BFGS(),
    "sgd": SGD(),
    "vsgd-l": VSGD("l"),
    "vsgd-b1": VSGD("b1"),
    "vsgd-b2": VSGD("b2"),
    "waypoint": Waypoint(),
}
_MILD = {"shared": 0.25, "local": 0.06, "diagonal": 0.03}  # β under "auto", at most
_IF_ABSENT = dict(
    penalty=None,
    beta=None,
    n_components=None,
    omega_init=None,
    precondition=True,
    matrix_per="prototype",
)


def read_options(estimator: Any, data: Data, previous: Fitted | None) -> Options:
    """Check the parameters, against the data and against any model that is to be continued."""
    given = SimpleNamespace(**_IF_ABSENT | vars(estimator))
    check_choice("calibration", given.calibration, ("auto", "held-out", "training"))
    imputes_empty_samples(estimator)
    is_verbose(given.verbose)
    if not (given.callback is None or callable(given.callback)):
        raise ValueError(f"callback must be None or a function; got {given.callback!r}.")

    per_class = check_choice("matrix_per", given.matrix_per, ("prototype", "class")) == "class"
    counts = _prototype_counts(given.prototypes_per_class, data.classes.tolist())
    metric = estimator._metric(np.repeat(np.arange(len(counts)), counts), per_class)
    if metric.is_diagonal and given.ignore is not None:
        raise ValueError(NEEDS_A_MATRIX)
    n_components, prototypes_init, omega_init = _shapes(given, metric, data, previous)

    solver = _named("solver", given.solver, SOLVERS, Solver)
    if solver.needs_examples and not data.samples.in_memory:
        raise ValueError(
            f"solver={given.solver!r} needs the data in memory. Use a batch solver, or partial_fit on each chunk."
        )
    gammas = list(given.gamma) if np.ndim(given.gamma) == 1 else [given.gamma]
    gammas = [check_gamma(gamma) or None for gamma in gammas]
    if not gammas:
        raise ValueError(
            f"gamma must be None, a number or a sequence of numbers; got {given.gamma!r}."
        )

    penalty, beta = _penalty(given, solver, metric)
    trainer: Callable = InvariantTrainer
    if isinstance(penalty, Sparse):
        trainer = partial(
            NoiseMarginTrainer,
            is_sparse=given.penalty != "auto",
            limits_beta=given.beta is None,
        )

    return Options(
        metric=metric,
        n_components=n_components,
        standardize=check_flag("standardize", given.standardize),
        activation=_activation(given.activation, gammas, solver),
        gammas=gammas,
        penalty=penalty,
        beta=beta,
        prototypes_init=prototypes_init,
        omega_init=omega_init,
        cluster=_k_means,
        trainer=trainer,
        solver=solver,
        precondition=check_flag("precondition", given.precondition) and solver.wants_whitening,
        max_iter=None
        if given.max_iter is None
        else check_integer("max_iter", given.max_iter, 0),
        tol=check_number("tol", given.tol, least=0),
        rng=generator_of(given.random_state),
    )


def _named(name: str, value: Any, choices: dict, base: type) -> Any:
    if isinstance(value, base):
        return value
    return choices[check_choice(name, value, choices, f" or a {base.__name__} object")]


def _prototype_counts(wanted: Any, classes: list) -> list[int]:
    if isinstance(wanted, Mapping | pd.Series):
        return [
            check_integer(f"prototypes_per_class[{label!r}]", wanted.get(label))
            for label in classes
        ]
    counts = list(wanted) if np.ndim(wanted) == 1 else [wanted] * len(classes)
    if len(counts) != len(classes):
        raise ValueError(
            f"prototypes_per_class must have an entry for each of the classes {classes}; got {wanted!r}."
        )
    return [check_integer("prototypes_per_class", count) for count in counts]


def _shapes(given: Any, metric: Metric, data: Data, previous: Fitted | None) -> tuple:
    """Return the number of rows of Ω, if that is settled, and the initial prototypes and Ω, if they are given."""
    N = data.header.n_features_in
    M = (
        None
        if given.n_components is None
        else check_integer("n_components", given.n_components)
    )
    if M and M > N:
        raise ValueError(f"n_components={M} exceeds the {N} feature(s) of X.")
    if previous:
        is_alike = np.array_equal(
            [metric.labels, metric.matrix_of],
            [previous.metric.labels, previous.metric.matrix_of],
        )
        if not is_alike or M not in (None, previous.n_components):
            raise ValueError(
                "prototypes_per_class, n_components and matrix_per cannot change while training continues."
            )
        return previous.n_components, None, None

    W = given.prototypes_init
    if W is not None:
        W = check_floats("prototypes_init", W, 2)
        if W.shape != (len(metric.labels), N):
            raise ValueError(
                f"prototypes_init must have shape {(len(metric.labels), N)}, "
                f"by prototypes_per_class and X; got {W.shape}."
            )
    elif (is_short := np.bincount(metric.labels) > data.sizes).any():
        c = is_short.argmax()
        remedy = (
            "Lower prototypes_per_class"
            if data.sizes[c]
            else "Put every class into the first batch"
        )
        raise ValueError(
            f"Class {data.classes.tolist()[c]!r} has {data.sizes[c]} usable sample(s), too few for its prototypes. "
            f"{remedy}, or give prototypes_init."
        )

    omega = given.omega_init
    if omega is not None:
        omega = check_floats(
            "omega_init",
            omega,
            *((2, 3) if metric.is_local else (1,) if metric.is_diagonal else (2,)),
        )
        M = M or min(np.atleast_2d(omega).shape[-2], N)
        shape = metric.shape(M, N)[-omega.ndim :]
        if omega.shape != shape:
            raise ValueError(f"omega_init must have shape {shape}; got {omega.shape}.")
    return M, W, omega


def _penalty(given: Any, solver: Solver, metric: Metric) -> tuple[Penalty | None, float]:
    """Return the penalty and its weight. A weight of zero is no penalty."""
    choice = given.penalty
    beta = None if given.beta is None else check_number("beta", given.beta)
    if choice == "auto" and beta is not None:  # "auto" finds its own strength
        choice = "nuclear"
    can_follow_noise = solver.converges and not solver.needs_examples
    if choice is None or (choice == "auto" and not can_follow_noise):
        return None, 0.0

    penalty = _named("penalty", choice, PENALTIES, Penalty)
    if beta is None:
        beta = _MILD[metric.name] if choice == "auto" else penalty.default_beta
    if beta < 0 and not penalty.signed:
        raise ValueError(f"beta must not be negative with penalty={choice!r}; got {beta!r}.")
    if beta and isinstance(penalty, Sparse) and not can_follow_noise:
        raise ValueError(
            f'penalty="sparse" needs a batch solver that converges, "lbfgs" or "bfgs"; got {type(solver).__name__}.'
        )
    return (penalty, beta) if beta else (None, 0.0)


def _activation(choice: Any, gammas: list, solver: Solver) -> Callable:
    """Return the function from γ and the margins e to φ(e) and φ′(e)."""
    if not callable(choice):
        check_choice("activation", choice, ACTIVATIONS, " or a function")
    if choice == "sigmoid":
        return sigmoid
    if solver.needs_examples:
        raise ValueError(
            f'activation={choice!r} needs a batch solver, such as "lbfgs"; got {type(solver).__name__}.'
        )
    if not callable(choice):
        if None in gammas:
            raise ValueError(
                f"activation={choice!r} needs a number for gamma. For the identity, leave activation as it is."
            )
        return ACTIVATIONS[choice]
    if len(gammas) > 1:
        raise ValueError(
            "gamma cannot be annealed if activation is a function, which takes no gamma."
        )

    def checked(gamma: float, e: Array) -> Array:
        values = list(choice(e))
        if [np.shape(value) for value in values] != [e.shape, e.shape]:
            raise ValueError(
                "activation must return two arrays, φ(e) and φ′(e), each with the shape of e."
            )
        if np.isfinite(e).all() and not np.isfinite(values).all():
            raise ValueError(
                "activation must return finite values for all margins between −1 and 1."
            )
        return np.array(values, float)

    return checked


def _k_means(X: Array, weight: Array, k: int, rng: np.random.Generator) -> Array:
    from sklearn.cluster import KMeans  # slow to import, and most fits do without

    # A class may have fewer distinct samples than prototypes, which does no harm.
    with warnings.catch_warnings(action="ignore"):
        return (
            KMeans(k, random_state=rng.integers(2**31))
            .fit(X, sample_weight=weight / weight.mean())
            .cluster_centers_
        )


def imputes_empty_samples(estimator: Any) -> bool:
    return check_choice("empty_rows", estimator.empty_rows, ("refuse", "mean")) == "mean"


def is_verbose(verbose: Any) -> bool:
    return bool(
        verbose
        if isinstance(verbose, bool | np.bool_)
        else check_integer("verbose", verbose, 0)
    )


def generator_of(seed: Any) -> np.random.Generator:
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31 - 1)
    elif not isinstance(seed, np.random.Generator | None):
        seed = check_integer("random_state", seed, 0)
    return np.random.default_rng(seed)

"""`fit` and `partial_fit`: the stages in their order, for all four models."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from .._core import Array
from .._core.machine import threads
from .._core.table import Rows
from ..solvers import SGD, VSGD, Result, Solver
from ..solvers._quasi_newton import QuasiNewton
from .calibration import fit_temperature
from .cluster import is_dask, scatter
from .columns import Spread, column_moment, describe
from .coordinates import Coordinates
from .inputs import encode, read_columns, read_table
from .problem import Posable
from .settings import Settings, read_settings
from .unique import oriented, unique_form


class Trainable(Posable):
    class_weight: Any
    max_iter: int | None
    tol: float
    warm_start: bool
    verbose: bool | int
    solver_: Solver
    cost_history_: Array
    n_iter_: int
    _rows_seen: int
    _first_batch: int

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X, in which NaN marks a missing value, and return the model.

        A fit that fails or is interrupted leaves the model as it was.
        """
        with self._attempt():
            settings = read_settings(self)
            resume = self.warm_start and self.__sklearn_is_fitted__()
            if is_dask(X) and isinstance(settings.solver, SGD | VSGD):
                raise ValueError(
                    f"solver={self.solver!r} needs the data in memory. "
                    "Use a batch solver, or partial_fit on each chunk."
                )
            table, classes, sizes = self._read(X, y, sample_weight, resume, self.classes_ if resume else None)
            columns, spread = describe(table, sizes.sum(), len(classes))
            frame = self._frame(columns, spread, settings, rotate=self._omega_axes > 1)
            result = self._train(table, classes, sizes, frame, spread, settings, resume, self.max_iter, self.tol)
            self._rows_seen = self._first_batch = int(sizes.sum())
            self.temperature_ = self._temperature(table, sizes)
        if not result.converged and self.tol and self.max_iter != 0 and isinstance(settings.solver, QuasiNewton):
            warnings.warn(
                f"The cost was still falling when {result.message}. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take one pass of SGD over a batch of rows, and return the model.

        The first batch fixes the standardisation, the model for gaps and the starting values,
        so it should be typical, and hold every class unless `prototypes_init` is given. `classes`
        lists all labels of the stream, and defaults to those of the first batch. The rates are
        those of `solver` if that is an :class:`~gmlvq.solvers.SGD`, and are otherwise chosen on
        the first batch, or set to cautious values if it has under 100 rows; they fall with the
        square root of the rows seen. Ω is normalised after every step. Of several values of
        `gamma`, the last holds. If the first batch has fewer rows than columns, `n_components`
        defaults to its rank.
        """
        with self._attempt():
            settings, resume = read_settings(self), self.__sklearn_is_fitted__()
            if is_dask(X):
                raise ValueError(
                    "partial_fit needs its batch in memory. Pass one computed chunk at a time, or use fit."
                )
            if isinstance(self.class_weight, str):
                raise ValueError(
                    f"class_weight={self.class_weight!r} needs all rows at once. Give partial_fit a mapping instead."
                )
            known = self.classes_ if resume else None if classes is None else np.unique(classes)
            if resume and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
                raise ValueError(
                    f"classes={classes!r} differs from the classes of the first call, {self.classes_.tolist()}."
                )
            table, known, sizes = self._read(X, y, sample_weight, resume, known)
            slowing = np.sqrt(self._first_batch / (self._first_batch + self._rows_seen)) if resume else 1.0
            if resume:  # a column that was constant so far gets its unit when it first moves
                old, spread, past = self._columns, None, (self.cost_history_, self.n_iter_, self.temperature_)
                moved = np.sqrt(column_moment(table, old.mean, np.ones_like(old.std), 2)[0])
                columns = replace(old, std=np.where(old.std > 0, old.std, moved * (moved > 1e-12 * np.abs(old.mean))))
            else:
                columns, spread = describe(table, sizes.sum(), len(known))
                self._rows_seen, self._first_batch = 0, int(sizes.sum())
            sgd = _stream_solver(settings.solver, self.solver_ if resume else None)
            settings = replace(settings, gammas=settings.gammas[-1:], solver=sgd, whiten=False)
            frame = self._frame(columns, spread, settings, rotate=False)
            is_open = settings.n_components is None and getattr(self, "omega_init", None) is None
            if spread is not None and is_open and sizes.sum() < frame.size:  # wide, so no N×N matrix
                settings = replace(settings, n_components=len(spread.axes))
            if sizes.sum() < _ROWS_TO_TUNE:
                sgd = _filled(sgd, 0.05 * np.mean(frame.stretch[frame.varying] ** 2), 0.002)
            settings = replace(settings, solver=_slowed(sgd, slowing))
            self._train(table, known, sizes, frame, spread, settings, resume, 1, 0.0)
            self.solver_ = _slowed(self.solver_, 1 / slowing)
            self._rows_seen += int(sizes.sum())
            self.temperature_ = self._temperature(table, sizes)
            if resume:  # each batch has a say in the temperature, in proportion to its size
                share = min(2 * sizes.sum() / self._rows_seen, 1)
                self.temperature_ = float(1 / (share / self.temperature_ + (1 - share) / past[2]))
                self.cost_history_, self.n_iter_ = np.append(past[0], self.cost_history_[-1]), past[1] + 1
        return self

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        before = dict(vars(self))
        try:
            with threads.held(), np.errstate(all="ignore"):
                yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def _read(
        self, X: Any, y: Any, sample_weight: Any, resume: bool, classes: Array | None
    ) -> tuple[Rows, Array, Array]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if is_dask(X):
            return encode(scatter(self, X, y, sample_weight, not resume), None, self.class_weight, classes)
        table = read_table(read_columns(self, X, not resume), y, sample_weight)
        return encode(table, self._names, self.class_weight, classes)

    def _train(
        self, table: Rows, classes: Array, sizes: Array, frame: Coordinates, spread: Spread | None,
        settings: Settings, resume: bool, max_iter: int | None, tol: float,
    ) -> Result:  # fmt: skip
        objective, M = self._objective(table, classes, sizes, frame, spread, settings, resume)
        theta, solver = objective.start, settings.solver
        history: list[float] = []
        for gamma in settings.gammas:
            objective = replace(objective, _gamma=gamma or 0.0)
            with _progress(self.verbose, gamma) as report:
                result = solver.minimize(
                    objective, theta, max_iter=max_iter, tol=tol, callback=report, random_state=settings.rng
                )
            theta, solver = result.theta, result.solver
            history.extend(result.cost_history[bool(history) :])

        W, omega, history[-1] = unique_form(objective, theta, result.cost_history[-1], frame, slack=1e-9)
        W, omega, labels = frame.out_of_span(W), frame.out_of_span(omega), objective._labels
        order = np.lexsort((W[:, frame.varying[0]], labels))  # prototypes of one class can trade places
        if omega.ndim > 1:
            omega = np.concatenate(
                [omega, np.zeros((*omega.shape[:-2], M - omega.shape[-2], omega.shape[-1]))], axis=-2
            )
            omega = oriented(omega[order] if omega.shape[:-2] == order.shape else omega, W, labels)
        self.classes_, self.prototype_labels_ = classes, classes[labels]
        self.prototypes_, self._omega, self._columns = frame.columns.mean + W[order] * frame.scale, omega, frame.columns
        self.scale_ = frame.scale if self.standardize else np.ones_like(frame.scale)
        if not (np.isfinite(self.prototypes_).all() and np.isfinite(omega).all()):
            raise ValueError("The fit overflowed. Use standardize=True, or scale the columns down.")
        self.cost_history_, self.n_iter_ = np.array(history), len(history) - 1
        self.converged_, self.stop_reason_, self.solver_ = result.converged, result.message, solver
        self.gamma_, self.penalty_, self.beta_ = settings.gammas[-1], settings.penalty, settings.beta
        return result

    def _temperature(self, table: Rows, sizes: Array) -> float:
        return fit_temperature(table, self._distances(by_class=True, relative=True), sizes)


_RATES = ("rate_prototypes", "rate_omega")
_ROWS_TO_TUNE = 100  # on fewer, the best rates are those that forget all other rows


def _filled(sgd: SGD, *rates: Any) -> SGD:
    return replace(sgd, **{name: rate for name, rate in zip(_RATES, rates, strict=True) if getattr(sgd, name) is None})


def _stream_solver(asked: Solver, last: Solver | None) -> SGD:
    """Return the SGD for a batch, with the rates that are known so far.

    Left to itself Ω grows, which tames too high a rate. But each batch starts from a normalised Ω,
    so a stream needs rates that were chosen, and are used, with normalisation.
    """
    sgd = replace(asked if isinstance(asked, SGD) else SGD(), normalize=True)
    return _filled(sgd, last.rate_prototypes, last.rate_omega) if isinstance(last, SGD) and last.normalize else sgd


def _slowed(sgd: Any, factor: float) -> SGD:
    return replace(
        sgd, **{rate: float(factor * getattr(sgd, rate)) for rate in _RATES if getattr(sgd, rate) is not None}
    )


@contextmanager
def _progress(verbose: bool | int, gamma: float | None) -> Iterator[Any]:
    if not verbose:
        yield None
        return
    with tqdm(desc=f"gamma={gamma}", initial=-1) as bar:
        yield lambda theta, cost: (bar.set_postfix(cost=cost, refresh=False), bar.update())

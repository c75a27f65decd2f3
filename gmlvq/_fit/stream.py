"""Learning from one batch at a time, and what a model must remember for it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._core import Array
from .._core.problem import Parameters
from .._core.table import Table
from ..solvers import SGD
from .calibration import calibrate
from .canonical import canonical_model
from .continuation import continuing, resume
from .coordinates import Coordinates, beside_the_ignored, scaled_columns
from .description import Description, extremes_of
from .latecomers import first_counts, remeasured
from .model import Model
from .problem import Posed, pose
from .settings import Data, Settings
from .start import start
from .training import Record, train

_ROWS_TO_TUNE = 100  # on fewer, the best rates are those that forget all other rows
_LONGEST_STEP = 10  # times the usual. A batch that weighs more is taken in several passes.


@dataclass(frozen=True)
class Stream:
    """What the rows so far tell the next batch. A model of the first release lacks the last two fields."""

    rows_seen: int
    first_batch: int  # its rows
    mean_weight: float | None = None  # of a row
    values_seen: Array | None = None  # on which each column's mean and deviation rest

    @classmethod
    def after(cls, data: Data, description: Description) -> Self:
        """Return the stream that these rows begin."""
        return cls(
            rows_seen=data.n_rows,
            first_batch=data.n_rows,
            mean_weight=data.mean_weight,
            values_seen=first_counts(description),
        )

    def including(self, data: Data, values_seen: Array | None) -> Self:
        """Return the stream after one more batch."""
        rows_seen = self.rows_seen + data.n_rows
        past_weight = self.mean_weight or data.mean_weight
        mean_weight = past_weight + (data.mean_weight - past_weight) * (data.n_rows / rows_seen)
        return replace(self, rows_seen=rows_seen, mean_weight=mean_weight, values_seen=values_seen)

    @property
    def slowing(self) -> float:
        """The factor on the next batch's rates, which falls with the square root of the rows seen."""
        return math.sqrt(self.first_batch / (self.first_batch + self.rows_seen))


@dataclass(frozen=True)
class Fit:
    """All that training leaves behind."""

    model: Model
    record: Record
    stream: Stream


def begin(data: Data, description: Description, settings: Settings) -> Fit:
    settings = _for_streams(settings)
    coordinates = beside_the_ignored(scaled_columns(description.columns, settings))
    if settings.n_components is None and settings.omega_init is None:
        settings = replace(settings, n_components=_n_components(description, coordinates))
    problem = pose(data, coordinates, settings, coordinates.size)

    # Only a batch that stands for the whole stream can choose its rates.
    sgd = _asked_for(settings)
    is_mostly_constant = coordinates.size <= len(coordinates.scale) / 2
    if data.n_rows < _ROWS_TO_TUNE or not data.sizes.all() or is_mostly_constant:
        sgd = _filled(sgd, _cautious(coordinates, d_rival=np.inf))

    run = train(problem, start(problem, data, description, settings), replace(settings, solver=sgd))
    model, record = canonical_model(problem, run, settings)
    # No tail: it is measured by the model's distances, which shrink as the stream goes on.
    model = calibrate(replace(model, extremes=description.extremes), data, tail=np.inf)
    return Fit(model, record, Stream.after(data, description))


def next_batch(data: Data, past: Fit, settings: Settings) -> Fit:
    assert isinstance(data.table, Table)
    settings = continuing(_for_streams(settings), past.model)
    columns, values_seen = remeasured(past.model.columns, past.stream.values_seen, data.table.X)
    coordinates = beside_the_ignored(scaled_columns(columns, settings))
    problem = pose(data, coordinates, settings, coordinates.size)
    # Ω keeps its entries while a column's first, rough deviation is corrected.
    scale = np.where(columns.std == past.model.columns.std, past.model.scale, coordinates.scale)
    parameters = resume(problem, replace(past.model, scale=scale))

    stream = past.stream.including(data, values_seen)
    assert stream.mean_weight is not None
    heft = data.mean_weight / stream.mean_weight  # what a row of this batch counts for

    sgd = _continued_solver(problem, parameters, past.record, settings)
    n_passes = max(math.ceil(heft / _LONGEST_STEP), 1)
    each_pass = replace(settings, solver=_hastened(sgd, past.stream.slowing * heft / n_passes))
    for _ in range(n_passes):
        run = train(problem, parameters, each_pass)
        parameters = run.parameters
    model, record = canonical_model(problem, run, settings)

    share = heft * data.n_rows / stream.rows_seen
    model = calibrate(model, data, tail=past.model.tail)
    temperature = _pooled_temperature(model, past.model, share)
    cost_history = np.append(past.record.cost_history, record.cost_history[-1])
    return Fit(
        model=replace(model, temperature=temperature, extremes=_widened(past.model.extremes, data)),
        record=replace(record, cost_history=cost_history, solver=sgd),
        stream=stream,
    )


def _n_components(description: Description, coordinates: Coordinates) -> int:
    """Return the rows of Ω, which later batches cannot add to. Ω never has more entries than the first batch."""
    if description.n_rows < coordinates.size:
        return len(description.axes)
    # The columns that are constant so far count too, since they may vary later.
    return min(len(coordinates.scale), description.n_rows)


def _pooled_temperature(batch: Model, past: Model, share: float) -> float:
    """Give a batch with this share of all the weight so far its say in 1/T.

    Twice the share makes each batch count in proportion to its place in the stream, so that the
    early ones, which met a model that was hardly trained, are soon outvoted.
    """
    say = min(2 * share, 1)
    sharpness = say / batch.temperature + (1 - say) / past.temperature
    return 1 / sharpness


def _widened(extremes: Array | None, data: Data) -> Array | None:
    if extremes is None:  # a model of the first release
        return None
    low, high = extremes_of(data.table)
    return np.array([np.fmin(extremes[0], low), np.fmax(extremes[1], high)])


def _for_streams(settings: Settings) -> Settings:
    return replace(settings, gammas=settings.gammas[-1:], precondition=False, max_iter=1, tol=0.0)


def _asked_for(settings: Settings) -> SGD:
    """Return the user's SGD, or one with no rates yet.

    Left to itself Ω grows, which tames too high a rate. But each batch starts from a normalised Ω,
    so a stream needs rates that were chosen, and are used, with normalisation.
    """
    if isinstance(settings.solver, SGD):
        return replace(settings.solver, normalize=True)
    return SGD(normalize=True)


def _continued_solver(problem: Posed, parameters: Parameters, past: Record, settings: Settings) -> SGD:
    """Return the SGD for a later batch. Rates that were tuned on it would be those that forget the earlier ones."""
    sgd = _asked_for(settings)
    if isinstance(past.solver, SGD) and past.solver.normalize:
        return _filled(sgd, past.solver)

    metric = problem.metric
    between = metric.distances(parameters.W, parameters.W, parameters.omega / metric.norm(parameters.omega))
    to_rival = np.where(metric.labels == metric.labels[:, None], np.inf, between).min(axis=1)
    return _filled(sgd, _cautious(problem.coordinates, d_rival=float(np.median(to_rival))))


def _cautious(coordinates: Coordinates, d_rival: float) -> SGD:
    """Return rates that are safe without a trial, if rival prototypes have the squared distance `d_rival`.

    A step grows as the distances shrink, and a trained metric can make them far smaller than the columns' variance.
    """
    variance = float(np.mean(coordinates.stretch[coordinates.varying] ** 2))
    distance = min(d_rival, variance) or variance
    return SGD(rate_prototypes=0.05 * distance, rate_omega=0.002 * distance / variance)


def _filled(sgd: SGD, source: SGD) -> SGD:
    """Take the rates that are not set from another solver."""
    if sgd.rate_prototypes is None:
        sgd = replace(sgd, rate_prototypes=source.rate_prototypes)
    if sgd.rate_omega is None:
        sgd = replace(sgd, rate_omega=source.rate_omega)
    return sgd


def _hastened(sgd: SGD, factor: float) -> SGD:
    assert sgd.rate_prototypes is not None and sgd.rate_omega is not None
    return replace(sgd, rate_prototypes=factor * sgd.rate_prototypes, rate_omega=factor * sgd.rate_omega)

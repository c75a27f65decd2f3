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
from .coordinates import Coordinates, scaled_columns
from .description import Description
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
        return cls(data.n_rows, data.n_rows, data.mean_weight, first_counts(description))


@dataclass(frozen=True)
class Fit:
    """All that training leaves behind."""

    model: Model
    record: Record
    stream: Stream


def first_batch(data: Data, description: Description, settings: Settings) -> Fit:
    settings = _for_streams(settings)
    coordinates = scaled_columns(description.columns, settings)
    is_open = settings.n_components is None and settings.omega_init is None
    if is_open and data.n_rows < coordinates.size:  # wide, so no N×N matrix
        settings = replace(settings, n_components=len(description.axes))
    problem = pose(data, coordinates, settings)

    # Only a batch that stands for the whole stream can choose its rates.
    sgd = _asked_for(settings)
    if data.n_rows < _ROWS_TO_TUNE or not data.sizes.all():
        sgd = _filled(sgd, _cautious(coordinates, margin=np.inf))

    run = train(problem, start(problem, data, description, settings), replace(settings, solver=sgd))
    model, record = canonical_model(problem, run, settings)
    return Fit(calibrate(model, data), record, Stream.after(data, description))


def next_batch(data: Data, past: Fit, settings: Settings) -> Fit:
    assert isinstance(data.table, Table)
    settings = continuing(_for_streams(settings), past.model)
    columns, values_seen = remeasured(past.model.columns, past.stream.values_seen, data.table.X)
    coordinates = scaled_columns(columns, settings)
    problem = pose(data, coordinates, settings)
    # Ω keeps its entries while a column's first, rough deviation is corrected.
    scale = np.where(columns.std == past.model.columns.std, past.model.scale, coordinates.scale)
    parameters = resume(problem, replace(past.model, scale=scale))

    # A row counts as its weight compares with the mean so far, and for less the more rows there have been.
    stream = past.stream
    rows_seen = stream.rows_seen + data.n_rows
    past_weight = stream.mean_weight or data.mean_weight
    mean_weight = past_weight + (data.mean_weight - past_weight) * (data.n_rows / rows_seen)
    heft = data.mean_weight / mean_weight
    slowing = math.sqrt(stream.first_batch / (stream.first_batch + stream.rows_seen))

    sgd = _continued_solver(problem, parameters, past.record, settings)
    n_passes = max(math.ceil(heft / _LONGEST_STEP), 1)
    for _ in range(n_passes):
        run = train(problem, parameters, replace(settings, solver=_hastened(sgd, slowing * heft / n_passes)))
        parameters = run.parameters
    model, record = canonical_model(problem, run, settings)

    # Each batch has a say in 1/T, in proportion to its weight.
    share = min(2 * heft * data.n_rows / rows_seen, 1)
    sharpness = share / calibrate(model, data).temperature + (1 - share) / past.model.temperature
    cost_history = np.append(past.record.cost_history, record.cost_history[-1])
    return Fit(
        replace(model, temperature=1 / sharpness),
        replace(record, cost_history=cost_history, solver=sgd),
        Stream(rows_seen, stream.first_batch, mean_weight, values_seen),
    )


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
    return _filled(sgd, _cautious(problem.coordinates, margin=float(np.median(to_rival))))


def _cautious(coordinates: Coordinates, margin: float) -> SGD:
    """Return rates that are safe without a trial, if rival prototypes lie the distance `margin` apart.

    A step grows as the distances shrink, and a trained metric can make them far smaller than the columns' variance.
    """
    variance = float(np.mean(coordinates.stretch[coordinates.varying] ** 2))
    distance = min(margin, variance) or variance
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

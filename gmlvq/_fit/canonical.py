"""From where the solver stopped to the one form that stands for all equivalent models."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core import Array
from .._core.metric import column_lengths
from .._core.problem import Parameters
from .._core.spectrum import Spectrum
from .model import Model, oriented
from .predictions import count_changes, means_of_won_rows
from .problem import Posed
from .prototypes import drawn_back
from .settings import Settings
from .training import Record, Run

_NEGLIGIBLE = (1e-4, 1e-8, 1e-14)  # eigenvalues of Λ below these are tried as zeros, the boldest cut first
_ALLOWED_RISE = 1e-9  # of the objective, by such a cut


def canonical_model(problem: Posed, run: Run, settings: Settings) -> tuple[Model, Record]:
    """Return the model in the user's units, and the record with that model's cost at its end."""
    coordinates = problem.coordinates
    metric = problem.metric

    in_span = coordinates.omega_in_span(run.parameters.omega)
    norm = metric.norm(in_span)
    spectrum = metric.spectrum(in_span / norm)
    whole = Parameters(run.parameters.W, run.parameters.omega / norm)
    trimmed = _trimmed(problem, run, whole, spectrum)

    sigma = trimmed.sigma / np.linalg.norm(trimmed.sigma, axis=-1, keepdims=True)
    omega = spectrum.with_values(sigma)
    seen = spectrum.with_values(sigma > 0)
    parameters = trimmed.parameters
    if settings.has_noise:  # the decomposition leaves rounding errors in an empty column
        omega = omega * (column_lengths(in_span) > 0)
    if settings.has_noise and settings.max_iter != 0 and not metric.is_local:
        parameters = drawn_back(problem, parameters, seen)

    W = coordinates.from_working(parameters.W)
    if sigma.shape[-1] < coordinates.size or not sigma.all():
        W = W + _unseen_shift(problem, parameters, seen)

    model = _in_columns(problem, Parameters(W, omega), settings)
    cost_history = np.append(run.record.cost_history[:-1], trimmed.cost)
    return model, replace(run.record, cost_history=cost_history)


class _Trimmed(NamedTuple):
    parameters: Parameters
    sigma: Array
    cost: float


def _trimmed(problem: Posed, run: Run, whole: Parameters, spectrum: Spectrum) -> _Trimmed:
    """Set tiny eigenvalues to the zero that a solver only approaches, if no prediction changes and the cost holds."""
    cost = run.record.cost_history[-1]
    for keep in _cuts(spectrum.sigma**2):
        cut = Parameters(whole.W, spectrum.keeping(keep, whole.omega))
        if count_changes(problem, whole, cut):
            continue
        new_cost, _ = run.objective(run.objective.pack(*cut))
        if new_cost <= cost + _ALLOWED_RISE:
            return _Trimmed(cut, spectrum.sigma * keep, new_cost)
    return _Trimmed(whole, spectrum.sigma, cost)


def _cuts(eigenvalues: Array) -> Iterator[Array]:
    """Yield each different way to drop the negligible eigenvalues, as a mask of those to keep."""
    dropped = 0
    for level in _NEGLIGIBLE:
        keep = eigenvalues > level
        n = int(np.count_nonzero(~keep))
        if n not in (0, dropped):
            dropped = n
            yield keep


def _unseen_shift(problem: Posed, parameters: Parameters, seen: Array) -> Array:
    """Return each prototype's move, within the null space, to the mean of the examples of its class that it wins.

    The rows of `seen` are an orthonormal basis of the other directions.
    """
    metric = problem.metric
    targets = means_of_won_rows(problem, parameters)
    shift = problem.coordinates.from_working(targets - parameters.W)
    return shift - metric.back(metric.forth(shift, seen), seen)


def _in_columns(problem: Posed, in_span: Parameters, settings: Settings) -> Model:
    """Leave the span, and settle what is still arbitrary: the order of the prototypes, and the signs of Ω's rows."""
    coordinates = problem.coordinates
    metric = problem.metric
    W = coordinates.out_of_span(in_span.W)
    omega = coordinates.out_of_span(in_span.omega)

    order = np.lexsort((W[:, coordinates.varying[0]], metric.labels))
    omega = metric.reordered(omega, order)
    if not metric.is_diagonal:
        padded = np.zeros(metric.shape(problem.n_components, W.shape[1]))
        padded[..., : omega.shape[-2], :] = oriented(omega, W, metric.labels)
        omega = padded

    prototypes = coordinates.columns.mean + W[order] * coordinates.scale
    if not (np.isfinite(prototypes).all() and np.isfinite(omega).all()):
        raise ValueError("The fit overflowed. Use standardize=True, or scale the columns down.")
    scale = coordinates.scale if settings.standardize else np.ones_like(coordinates.scale)
    columns = coordinates.columns
    if settings.is_sparse:  # so that it makes no difference whether an unused column is measured
        columns = columns.reading_only(column_lengths(omega) > 0)
    return Model(problem.classes, metric, prototypes, omega, columns, scale, ignored=settings.ignored)

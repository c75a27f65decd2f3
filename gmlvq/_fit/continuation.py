"""Starting from an earlier model, for a warm start or the next batch of a stream."""

from dataclasses import replace

import numpy as np

from .._core.problem import Parameters
from .model import Model
from .problem import Posed, choose_metric
from .settings import Settings
from .start import entered

_LEAST = 1e-4  # of the largest singular value. A row of Ω that is zero would never get a gradient.


def continuing(settings: Settings, previous: Model) -> Settings:
    """Return the settings for a model of the same shape."""
    metric = choose_metric(previous.classes, settings)
    is_alike = (
        np.array_equal(metric.labels, previous.metric.labels)
        and metric.n_matrices == previous.metric.n_matrices
        and settings.n_components in (None, previous.n_components)
    )
    if not is_alike:
        raise ValueError("prototypes_per_class, n_components and matrix_per cannot change while training continues.")
    return replace(settings, n_components=previous.n_components)


def resume(problem: Posed, previous: Model) -> Parameters:
    """Return the earlier prototypes and Ω, in working coordinates."""
    coordinates = problem.coordinates
    metric = problem.metric

    # Of a column that did not vary then, the model knows nothing: its prototypes start at today's mean.
    was_seen = previous.columns.std > 0
    W = coordinates.into_span(np.where(was_seen, coordinates.scaled(previous.prototypes), 0))
    if not metric.is_learned:
        return entered(problem, Parameters(W, np.full(coordinates.size, coordinates.size**-0.5)))

    rescale = np.where(was_seen, coordinates.scale / previous.scale, 0)
    omega = previous.omega * (rescale / rescale.max())
    if metric.is_diagonal:
        omega[~was_seen] = omega[was_seen].mean()

    spectrum = metric.spectrum(coordinates.into_span(omega))
    floor = _LEAST * spectrum.sigma.max(axis=-1, keepdims=True)
    return entered(problem, Parameters(W, spectrum.with_values(np.maximum(spectrum.sigma, floor))))

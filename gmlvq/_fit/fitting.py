"""The stages of a batch fit in their order, up to a model that has no probabilities yet."""

from dataclasses import replace
from typing import NamedTuple

from .._core import Array
from .canonical import canonical_model
from .continuation import resume
from .coordinates import choose_coordinates
from .description import Description
from .model import Model
from .noise import NoiseMargin
from .predictions import count_hits
from .problem import pose
from .settings import Data, Settings
from .start import start
from .training import Record, train


class Fitted(NamedTuple):
    model: Model
    record: Record
    hits: Array  # each class's training samples that are classified correctly


def fit_model(data: Data, description: Description, settings: Settings, previous: Model | None = None) -> Fitted:
    coordinates = choose_coordinates(description, settings)
    rank = coordinates.size
    if settings.has_noise:  # it works in the features, which may be more than the data span
        rank = min(len(description.axes), rank - len(coordinates.ignored))
    problem = pose(data, coordinates, settings, rank)
    noise = NoiseMargin.of(problem, description, settings) if settings.has_noise else None
    first = resume(problem, previous) if previous else start(problem, data, description, settings, noise)
    run = train(problem, first, settings, noise)
    model, record = canonical_model(problem, run, settings)
    return Fitted(replace(model, extremes=description.extremes), record, count_hits(problem, run.parameters))

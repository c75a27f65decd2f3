"""Posing the problem: which prototypes there are, the shape of Ω, and the rows in working coordinates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .._core import Array
from .._core.checks import check_integer
from .._core.memory import require_memory
from .._core.metric import Metric
from .._core.problem import Problem
from .._core.table import Table, block_map
from .coordinates import Coordinates
from .settings import Data, Settings


@dataclass(frozen=True, eq=False)
class Posed(Problem):
    """A problem in working coordinates, with the way back. It can be trained at any γ and β."""

    coordinates: Coordinates
    classes: Array
    n_rows: int
    n_components: int  # the rows that omega_ is to have; no more of them are trained than the span has dimensions


def pose(data: Data, coordinates: Coordinates, settings: Settings, rank: int) -> Posed:
    """Pose the problem for data that span `rank` dimensions."""
    metric = choose_metric(data.classes, settings)
    n_components = _n_components(coordinates, metric, settings, rank)
    _require_memory(data, coordinates, metric, n_components, rank)

    table = block_map(data.table, coordinates.route(), coordinates.size, n_outputs=len(metric.labels))
    # The singular values are the same in every orthonormal basis. Any other penalty must see the user's columns.
    needs_columns = settings.penalty is not None and not settings.penalty.spectral
    return Posed(
        table=table.kept(),
        metric=metric,
        lift=coordinates.lift(needs_columns),
        coordinates=coordinates,
        classes=data.classes,
        n_rows=data.n_rows,
        n_components=n_components,
    )


def choose_metric(classes: Array, settings: Settings) -> Metric:
    """Return the metric for the prototypes that the settings ask for, in the order of their classes."""
    wanted = settings.prototypes_per_class
    if isinstance(wanted, Mapping):
        counts = []
        for label in classes.tolist():
            if label not in wanted:
                raise ValueError(f"prototypes_per_class has no entry for the class {label!r}; got {wanted!r}.")
            counts.append(check_integer(f"prototypes_per_class[{label!r}]", wanted[label]))
    else:
        counts = [wanted] * len(classes)
    labels = np.repeat(np.arange(len(classes)), counts)
    return settings.metric.of(labels, settings.matrix_per_class)


def _n_components(coordinates: Coordinates, metric: Metric, settings: Settings, rank: int) -> int:
    N = len(coordinates.scale)
    if settings.n_components is not None:
        if settings.n_components > N:
            raise ValueError(f"n_components={settings.n_components} exceeds the {N} feature(s) of X.")
        return settings.n_components
    if settings.omega_init is not None:
        return min(np.atleast_2d(settings.omega_init).shape[-2], N)
    if settings.is_sparse and not metric.is_local:  # enough for any decision boundaries between so many prototypes
        return min(len(metric.labels) - 1, coordinates.size)
    return rank


def _require_memory(data: Data, coordinates: Coordinates, metric: Metric, n_components: int, rank: int) -> None:
    # A row of Ω, or a prototype, has a few copies in the user's columns and some forty in the solver.
    per_row = 3 * len(coordinates.scale) + 40 * rank
    n_omega_rows = math.prod(metric.shape(n_components, 1))
    require_memory(n_omega_rows * per_row, "Training Ω", "Lower n_components, or the number of local matrices.")
    require_memory(len(metric.labels) * (per_row + 20_000), "Training the prototypes", "Lower prototypes_per_class.")
    if isinstance(data.table, Table):
        remedy = "Use fewer rows, partial_fit, or a Dask array."
        require_memory(data.n_rows * (coordinates.size + rank), "Working on X", remedy)

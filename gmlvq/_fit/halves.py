"""Held-out rows for the calibration: each half of the table, as a model of the other half sees it.

Those two models know nothing of the model of all rows, and nothing of the held-out labels. They
share with it only the columns' units, the filled gaps and the ignored directions, which tell no row's label.
"""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from .._core import Array
from .._core.memory import require_memory
from .._core.table import Table, joined
from ..solvers import LBFGS
from . import wide
from .calibration import tail_of
from .coordinates import choose_coordinates
from .description import Description, redescribe
from .leash import drawn_back
from .model import Model
from .problem import Posed, choose_metric, pose
from .settings import Data, Settings
from .start import start
from .training import Record, train

_SOLVER = LBFGS()  # whichever trained the model, since it gets furthest in a few iterations
_FEW = 10  # rows, for each column of each matrix or for each prototype
_SWAMPING = 0.8  # of the variance, in one direction
_DEAR = 30  # dimensions, from which on the nuclear norm's decomposition is most of an iteration


def held_out_distances(
    model: Model, record: Record, data: Data, description: Description, settings: Settings, is_resumed: bool
) -> list[Table]:
    """Return each half's distances to the classes, in units of the tail; or nothing, if the training rows will do."""
    has_given_start = is_resumed or settings.prototypes_init is not None or settings.omega_init is not None
    is_untrained = has_given_start and settings.max_iter == 0
    if is_untrained or not _is_wanted(model, data, settings):
        return []

    remedy = 'Set calibration="training".'
    require_memory(2 * data.n_rows * len(model.scale), "Holding rows out for the probabilities", remedy)
    rows = joined(data.table.each(copy))  # in memory, even under Dask
    half = _halves(rows)
    afresh = _afresh(model, settings)
    n_iterations = None if has_given_start else len(record.cost_history) - 1

    found = []
    for held in (half == 0, half == 1):
        if held.any():
            training = _as_data(rows[~held], data)
            found += _distances(training, rows[held], description, afresh, n_iterations)
    return found


def _is_wanted(model: Model, data: Data, settings: Settings) -> bool:
    if settings.calibration != "auto":
        return settings.calibration == "held-out"
    n_columns = int(np.count_nonzero(model.columns.std))
    return data.n_rows < _FEW * max(n_columns * model.metric.n_matrices, len(model.prototypes))


def _halves(rows: Table) -> Array:
    """Return each row's half, 0 or 1; or −1 if it is the only one of its class, and so must always train.

    One half has the middle two quarters of each class. That keeps neighbours together, such as
    one patient's samples, and still evens out a trend. Copies of a row go where the first goes.
    """
    original = _first_copies(rows)
    is_original = original == np.arange(len(original))
    half = np.full(len(original), -1)
    for c in range(rows.y.max() + 1):
        members = np.flatnonzero(is_original & (rows.y == c))
        n = len(members)
        if n > 1:
            half[members] = 0
            half[members[n // 4 : n // 4 + n // 2]] = 1
    return half[original]


def _first_copies(rows: Table) -> Array:
    """Return for each row the number of the first that has the same class and the same values."""
    firsts: dict[tuple[int, int], int] = {}
    hashes = [hash(row.tobytes()) for row in rows.X]  # the bytes themselves would be a copy of the table
    keys = zip(rows.y.tolist(), hashes, strict=True)
    return np.array([firsts.setdefault(key, number) for number, key in enumerate(keys)])


def _as_data(rows: Table, data: Data) -> Data:
    table = Table(rows.X, rows.y, rows.weight / rows.weight.sum(), n_outputs=rows.n_outputs)
    return Data(table, data.classes, np.bincount(rows.y), data.mean_weight)


def _afresh(model: Model, settings: Settings) -> Settings:
    """Return the settings without any given start, which may have come from these very rows."""
    return replace(
        settings,
        n_components=settings.n_components if settings.omega_init is None else model.n_components,
        prototypes_init=None,
        omega_init=None,
        solver=_SOLVER,
        precondition=True,
        verbose=False,
        rng=np.random.default_rng(0),  # the user's generator must go on as it would without the halves
    )


def _distances(
    training: Data, held: Table, whole: Description, settings: Settings, n_iterations: int | None
) -> list[Table]:
    """Fit a model to one half and measure the other with it, unless the first has nothing to learn from."""
    description = redescribe(whole, training, with_axes=not (settings.metric.is_diagonal or settings.is_sparse))
    if not len(description.axes):
        return []
    settings = _with_few_enough_prototypes(settings, training)
    coordinates = choose_coordinates(description, settings)
    problem = pose(training, coordinates, settings)
    first = start(problem, training, description, settings)
    if _begins_on_a_plateau(problem, description):
        first = wide.symmetric(problem, wide.discriminant_start(problem, first))
    if n_iterations is not None:
        settings = _shortened(settings, problem, n_iterations)
    trained = train(problem, first, settings).parameters
    W, omega = drawn_back(problem, trained) if settings.is_sparse else trained

    metric = problem.metric
    omega = omega / metric.norm(coordinates.omega_in_span(omega))
    seen = problem.table
    assert isinstance(seen, Table)
    tail = tail_of(Table(metric.by_class(metric.distances(seen.X, W, omega)), seen.y, seen.weight))
    distances = metric.by_class(metric.distances(coordinates.route()(held.X), W, omega))
    return [Table(distances / tail, held.y, held.weight)]


def _begins_on_a_plateau(problem: Posed, description: Description) -> bool:
    """Whether one direction swamps the Euclidean metric, so that a short run would end before it got anywhere."""
    has_square_omega = problem.coordinates.is_whitened and wide.is_square(problem)
    if not has_square_omega or problem.coordinates.has_many_columns:  # a wide fit finds its own way off
        return False
    return bool(description.variances.max() > _SWAMPING * description.variances.sum())


def _with_few_enough_prototypes(settings: Settings, data: Data) -> Settings:
    if settings.prototypes_per_class == 1:
        return settings
    wanted = np.bincount(choose_metric(data.classes, settings).labels)
    counts = np.minimum(wanted, data.sizes)
    return replace(settings, prototypes_per_class=dict(zip(data.classes.tolist(), counts, strict=True)))


def _shortened(settings: Settings, problem: Posed, n_iterations: int) -> Settings:
    """Allow a share of the iterations that all rows took, so that both halves cost less than half as much again.

    The cost falls fastest at first, and a model that stopped early mostly errs towards timid probabilities.
    """
    minorant = wide.minorant_for(problem, settings) if problem.coordinates.is_whitened else None
    if wide.applies(problem, settings):  # its iterations are few already, and chapter 9's savings pay for them
        share = 1.0
    elif minorant is None:
        share = 1 / 6
    else:
        settings = replace(settings, penalty=minorant)
        share = 1 / 3 if problem.coordinates.size >= _DEAR else 1 / 5
    per_gamma = math.floor(share * n_iterations / len(settings.gammas)) - 1  # the set-up costs one at least
    return replace(settings, max_iter=min(max(per_gamma, 1), n_iterations))

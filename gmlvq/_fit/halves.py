"""Held-out samples for the calibration: each half of the data, as a model of the other half sees it."""

from dataclasses import replace

import numpy as np

from .._core import Array
from .._core.memory import require_memory
from .._core.table import Table, joined
from ..solvers import LBFGS
from .blindness import NothingVaries
from .calibration import are_picked, excesses_of_some, mean_margin
from .description import describe
from .fitting import fit_model
from .model import Model
from .settings import Data, Settings

_TOL = 1e-3  # the margins have their size long before the relevances are settled
_ENOUGH = 2048  # samples, or if that is more
_PER_FEATURE = 50  # so many for each feature of each matrix. Then a model of half of them is nearly as good as any.


def held_out_excesses(model: Model, data: Data, settings: Settings) -> list[Table]:
    """Return the halves' excesses, each in units of its model's mean margin; or nothing, if none is to be held out."""
    if settings.calibration == "training" or settings.max_iter == 0 or not data.sizes.all():
        return []
    samples, groups = _enough_samples(model, data)
    half = _halves(samples.y, groups)

    found = []
    for side in (0, 1):
        is_held = (half == side) & ~are_needed_in_training(samples.y, groups, half != side)
        if not is_held.any():
            continue
        training = samples[~is_held]
        try:
            other = _model_of(training, model, data, settings)
        except NothingVaries:
            continue
        margin = mean_margin(excesses_of_some(training, other, len(half)))
        found.append(excesses_of_some(samples[is_held], other, len(half), margin))
    return found


def are_needed_in_training(y: Array, groups: Array, training: Array) -> Array:
    """Mark the samples of each group that has a class which the `training` samples lack."""
    return np.isin(groups, groups[~np.isin(y, y[training])])


def _enough_samples(model: Model, data: Data) -> tuple[Table, Array]:
    """Return samples in memory, and their groups. Of a large dataset, the large classes are thinned out."""
    n_wanted = max(_ENOUGH, _PER_FEATURE * max(len(model.scale) * model.metric.n_matrices, len(model.prototypes)))
    shares = np.minimum(n_wanted * np.maximum(1 / data.n_rows, 0.5 / len(data.sizes) / data.sizes), 1)
    remedy = 'Set calibration="training".'
    require_memory(4 * (shares @ data.sizes) * len(model.scale), "Holding samples out for the probabilities", remedy)
    samples = joined(data.table.each(_thinned, shares))
    if data.groups is None:
        return samples, _first_copies(samples.X)
    assert isinstance(data.table, Table)
    return samples, data.groups[are_picked(data.table, shares[data.table.y])]


def _thinned(part: Table, shares: Array) -> Table:
    return replace(part, weight=part.weight / shares[part.y])[are_picked(part, shares[part.y])]


def _first_copies(X: Array) -> Array:
    """Group each sample with its copies, unless the features have so few values that samples agree by chance."""
    firsts: dict[int, int] = {}
    groups = np.array([firsts.setdefault(hash(row.tobytes()), number) for number, row in enumerate(X)])
    if len(firsts) == len(X):
        return groups
    n_values = 1 + np.count_nonzero(np.diff(np.sort(X.astype(float), axis=0), axis=0) > 0, axis=0)
    has_more_pairs_than_patterns = 2 * np.log(len(X)) > np.log(n_values).sum()
    return np.arange(len(X)) if has_more_pairs_than_patterns else groups


def _halves(y: Array, groups: Array) -> Array:
    """Return each sample's half, 0 or 1. A group counts for the class of its first sample.

    One half has the middle two quarters of each class. That keeps neighbours together, and still evens out a trend.
    """
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    half = np.zeros(len(firsts), int)
    for c in np.unique(y):
        members = np.flatnonzero(y[firsts] == c)
        n = len(members)
        half[members[n // 4 : n // 4 + n // 2]] = 1
    return half[numbers]


def _model_of(samples: Table, whole: Model, data: Data, settings: Settings) -> Model:
    """Fit a model like the `whole` one, but from no given start, which may have come from the held-out samples."""
    sizes = np.bincount(samples.y, minlength=len(data.classes))
    counts = np.minimum(np.bincount(whole.metric.labels), sizes)
    settings = replace(
        settings,
        prototypes_per_class=dict(zip(data.classes.tolist(), counts, strict=True)),
        n_components=settings.n_components if settings.omega_init is None else whole.n_components,
        prototypes_init=None,
        omega_init=None,
        solver=LBFGS(),
        precondition=True,
        tol=max(settings.tol, _TOL),
        verbose=False,
        rng=np.random.default_rng(0),  # the user's generator must go on as it would without the halves
    )
    half = Data(replace(samples, weight=samples.weight / samples.weight.sum()), data.classes, sizes, data.mean_weight)
    return fit_model(half, describe(half), settings).model

"""Finding values that lie far outside all the training data, as they do in wrong units."""

import numpy as np

from .._core import Array
from .._core.compiler import compiled
from .model import Model

_OUTWARD = np.array([[-1.0], [1.0]])
_LARGEST = np.finfo(float).max
_MARGIN = 1.5  # standard deviations beyond the training range, from which on a value is unusual
_LEAST = 4.0  # and from the mean, since the range of a few rows can be narrow
_NOT_RARE = 0.05  # of the rows
_BATCH = 10  # rows, from which on a column that is mostly unusual is no accident


def usual_limits(model: Model) -> Array:
    """Return each column's least and greatest usual value, as two rows."""
    return _limits(model, np.maximum(_reach(model) + _MARGIN, _LEAST))


def _reach(model: Model) -> Array:
    """Return how many standard deviations the training values lie below the mean, and above it; or NaN."""
    columns = model.columns
    extremes = np.full((2, 1), np.nan) if model.extremes is None else model.extremes
    return np.abs(extremes - columns.mean) / np.where(columns.std > 0, columns.std, np.nan)


def _limits(model: Model, deviations: Array) -> Array:
    """A column that the model ignores, or whose range it does not know, is bounded only by infinity."""
    limits = model.columns.mean + _OUTWARD * deviations * model.columns.std
    return np.where(np.isfinite(limits), limits, _OUTWARD * _LARGEST)


@compiled
def all_within(X: Array, limits: Array) -> bool:
    """Tell whether every value is a number within its column's limits."""
    is_within = True
    for mu in range(len(X)):
        for n in range(X.shape[1]):
            is_within &= (limits[0, n] <= X[mu, n]) & (X[mu, n] <= limits[1, n])
    return is_within


def are_far(model: Model, X: Array) -> Array:
    """Mark the values that lie far out, unless it is a shift which the model ignores that has put them there."""
    is_far = _are_far_as_they_stand(model, X)
    if model.ignored is not None and is_far.any():
        is_far &= _are_far_as_they_stand(model, model.columns.mean + model.unshifted(X) * model.columns.std)
    return is_far


def _are_far_as_they_stand(model: Model, X: Array) -> Array:
    """Mark the values that are wild by themselves, and unusual ones that fill much of their row or their column.

    If a column's training values reach z deviations from the mean, a wild one lies z² + 5 beyond them.
    So a column that has had outliers gets more room. So does a wide table, where some column always has one.
    """
    n_varying = int(np.count_nonzero(model.columns.std))
    z = _reach(model)
    is_wild = _are_outside(X, _limits(model, z + z**2 + 5 + n_varying / 25))

    is_unusual = _are_outside(X, usual_limits(model))
    several = 2 if n_varying <= 4 else 3
    fills_row = is_unusual.sum(axis=1, keepdims=True) >= max(n_varying / 4, several)
    fills_row &= fills_row.mean() >= _NOT_RARE  # among many rows, a few are extreme in everything
    fills_column = is_unusual.sum(axis=0) >= max(len(X) / 2, _BATCH)
    is_used = model.relevances > 0
    return is_used & (is_wild | (is_unusual & (fills_row | fills_column)))


def _are_outside(X: Array, limits: Array) -> Array:
    return (X < limits[0]) | (X > limits[1])


def far_rows(model: Model, X: Array, titles: list[str], numbers: Array) -> str | None:
    """Say how many rows have a far value, and in which column most often. The user knows the rows by `numbers`."""
    is_far = are_far(model, X)
    if model.extremes is None or not is_far.any():
        return None
    column = is_far.sum(axis=0).argmax()
    row = is_far[:, column].argmax()
    low, high = model.extremes[:, column]
    return (
        f"{is_far.any(axis=1).sum()} of {len(X)} row(s) lie far outside all the training data. Column "
        f"{titles[column]!r} is {X[row, column]:.6g} in row {numbers[row]}, but ran from {low:.6g} to {high:.6g} in "
        "training. Check its units. The prediction for such a row is a guess, whatever its probability."
    )

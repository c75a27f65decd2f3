"""From the user's labels and weights to class numbers, and weights that sum to one."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from .._core import Array
from .._core.checks import check_number, check_weights
from .._core.table import Rows, Table
from .._fit.settings import Data
from .features import Names, as_vector, empty_rows


def labelled(X: Array, y: ArrayLike, sample_weight: ArrayLike | None, offset: int = 0) -> Table:
    """Check the labels and weights of some rows. The table still has the user's own labels."""
    labels = as_labels(y)
    if len(labels) != len(X):
        raise ValueError(f"X has {len(X)} rows, but y has {len(labels)} labels.")
    if not len(X):  # a chunk of a Dask array may be empty
        return Table(X, labels, np.empty(0), offset)
    return Table(X, checked_labels(labels, offset), check_weights(sample_weight, len(X), offset), offset)


def require_same_order(X: object, **others: object) -> None:
    """Samples are matched by position, which cannot be meant if the indexes hold the same entries in another order."""
    if not isinstance(X, pd.DataFrame):
        return
    for name, other in others.items():
        if not isinstance(other, pd.Series | pd.DataFrame) or len(other) != len(X) or other.index.equals(X.index):
            continue
        if other.index.isin(X.index).all() and X.index.isin(other.index).all():
            raise ValueError(
                f"{name} has the index of X in another order, but samples are matched by position. Pass "
                f"{name}.loc[X.index] to match them by the index, or {name}.to_numpy() if the positions are right."
            )


def as_labels(y: ArrayLike) -> Array:
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        y = np.array(y, dtype=object)  # or NumPy would turn a missing label into the text "nan"
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        y = np.where(y.mask, np.array(None), y.data)
    labels = np.asarray(as_vector(y))
    if labels.dtype.kind == "T":  # NumPy's strings of variable width
        labels = labels.astype(object)
    if labels.ndim != 1:
        return column_or_1d(labels, warn=True)
    return labels


def checked_labels(labels: Array, offset: int) -> Array:
    if labels.dtype.kind in "biuUS":
        return labels
    missing = pd.isna(labels)
    if missing.any():
        raise ValueError(f"The label in row {offset + missing.argmax()} is missing (NaN). Drop that row or label it.")

    if labels.dtype == object:
        is_text = np.array([isinstance(label, str) for label in labels])
        if is_text.all():
            return labels
        if is_text.any():
            row = is_text.argmin()
            raise ValueError(
                f"y mixes text with other labels, such as {labels[row]!r} in row {offset + row}. Use y.astype(str)."
            )
        labels = np.array(labels.tolist())

    if labels.dtype.kind not in "biufS":
        raise ValueError(f"Unknown label type: y holds {labels[0]!r}. Labels must be integers, booleans or text.")
    if labels.dtype.kind == "f":
        is_odd = ~np.isfinite(labels) | (labels != labels.round())
        if is_odd.any():
            raise ValueError(
                f"Unknown label type: continuous. Row {offset + is_odd.argmax()} of y is {labels[is_odd.argmax()]}; "
                "a classifier needs whole numbers or text."
            )
    return labels


def are_usable(rows: Table, names: Names) -> Array:
    """Mark the rows that have some weight, and some measurement."""
    is_usable = rows.weight > 0
    is_usable[empty_rows(rows.X, names, rows.offset)] = False
    return is_usable


def group_numbers(groups: ArrayLike | None, n_rows: int) -> Array:
    """Number the groups, or else the rows: whatever was sampled independently."""
    if groups is None:
        return np.arange(n_rows)
    values = np.asarray(as_vector(groups))
    if values.shape != (n_rows,):
        raise ValueError(f"groups must have shape ({n_rows},); got {values.shape}.")
    numbers, _ = pd.factorize(values)
    if (numbers < 0).any():
        raise ValueError(f"The group of row {numbers.argmin()} is missing. Give that row a group of its own.")
    return numbers


class _Census(NamedTuple):
    """The labels among the usable rows, with their numbers of rows and their weights, and the rows left out."""

    labels: Array
    sizes: Array
    weights: Array
    empty: Array


def _census(part: Table, names: Names) -> _Census:
    empty = empty_rows(part.X, names, part.offset)
    usable = part.weight > 0
    usable[empty] = False
    labels, codes = np.unique(part.y[usable], return_inverse=True)
    return _Census(labels, np.bincount(codes), np.bincount(codes, part.weight[usable]), part.offset + empty)


def _encoded(part: Table, classes: Array, factors: Array, empty: Array) -> Table:
    # A row without weight may have any label, which the search then takes for a class.
    codes = np.searchsorted(classes[:-1], part.y).astype(np.int32)
    weight = factors[codes]
    weight *= part.weight
    for row in empty - part.offset:
        if 0 <= row < len(weight):
            weight[row] = 0
    encoded = replace(part, y=codes, weight=weight, n_outputs=len(classes))
    return encoded if weight.all() else encoded[weight > 0]


def encode(table: Rows, names: Names, class_weight: object, known: Array | None) -> Data:
    """Return the usable rows. Their classes are the `known` ones, if there are any."""
    parts = table.each(_census, names)
    census = _Census(*map(np.concatenate, zip(*parts, strict=True)))
    if len(census.empty):
        message = f"Left out {len(census.empty)} row(s) with no measurement at all; the first is row {census.empty[0]}."
        warnings.warn(message, stacklevel=4)

    classes = _classes(census.labels, known)
    codes = np.searchsorted(classes, census.labels)
    sizes = np.bincount(codes, census.sizes, len(classes)).astype(int)
    totals = np.bincount(codes, census.weights, len(classes))

    factors = class_factors(class_weight, classes, totals)
    total = factors @ totals
    shares = factors / total * totals
    if not (np.isfinite(shares).all() and shares[totals > 0].all()):
        raise ValueError(
            f"sample_weight or class_weight is too extreme to compute with: the classes' sample weights sum to "
            f"{totals.tolist()}. Bring the weights nearer to one."
        )
    encoded = table.apply(_encoded, classes, factors / total, census.empty)
    return Data(encoded, classes, sizes, mean_weight=float(total / sizes.sum()))


def _classes(found: Array, known: Array | None) -> Array:
    if not len(found):
        raise ValueError("No row is left to train on: every sample weight is zero, or every value is missing.")
    if known is None:
        classes = np.unique(found)
    else:
        classes = known
        allowed = set(known.tolist())
        for label in found.tolist():
            if label not in allowed:
                raise ValueError(f"y holds the label {label!r}, which is not one of the classes {known.tolist()}.")
    if len(classes) < 2:
        raise ValueError(
            f"The usable rows hold only one class, {classes.tolist()[0]!r}. A classifier needs rows of two or more."
        )
    return classes


def class_factors(class_weight: object, classes: Array, totals: Array) -> Array:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals[totals > 0].mean() / np.where(totals > 0, totals, 1)
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be None, 'balanced' or a mapping from label to weight; got {class_weight!r}."
        )

    # A fold may lack a class that the mapping names. That is only suspect if the mapping lacks one too.
    labels = classes.tolist()
    unknown = [key for key in class_weight if key not in labels]
    if unknown and not set(labels) <= set(class_weight):
        raise ValueError(f"class_weight names {unknown[0]!r}, which is not one of the classes {labels}.")
    return np.array([check_number(f"class_weight[{label!r}]", class_weight.get(label, 1), above=0) for label in labels])

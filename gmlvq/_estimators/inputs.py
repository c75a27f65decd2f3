"""From what the user passes to a table of numbers, or to an error that names the row or column."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from .._core import Array
from .._core.checks import check_number, check_weights
from .._core.table import Rows, Table

Names = list[str] | None


def _column(names: Names, index: int) -> str:
    return f"Column {names[index]!r}" if names else f"Column {index}"


def _numbers_of(column: pd.Series, title: str) -> Array:
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind in "mM":
        raise ValueError(f"{title} holds dates or durations. Convert it to numbers, such as days, or drop it.")
    values = column.to_numpy(object, na_value=np.nan)
    text = np.array([isinstance(value, str | bytes) for value in values])
    if text.any():
        unreadable = text & pd.to_numeric(pd.Series(values), errors="coerce").isna().to_numpy()
        row = (unreadable if unreadable.any() else text).argmax()
        raise ValueError(
            f"{title} holds text, such as {values[row]!r} in row {row}. If it is meant as numbers, read the file with "
            "decimal=',', thousands= or na_values=, or use pandas.to_numeric. If it is a category, one-hot encode it."
        )
    try:
        return values.astype(float)
    except TypeError as error:
        raise TypeError(f"{title} holds something that is not a number: {error}.") from None


def _check_names(fitted: list[str], given: list[str], preamble: str) -> None:
    lacking, unseen = [name for name in fitted if name not in given], [name for name in given if name not in fitted]
    if lacking or unseen:
        problem = f"Missing columns: {lacking[:5]}. Unknown columns: {unseen[:5]}."
    elif len(given) != len(fitted):
        problem = f"A name is repeated: there are {len(given)} columns, but there were {len(fitted)} in fit."
    else:
        i = next(i for i, (a, b) in enumerate(zip(fitted, given, strict=True)) if a != b)
        problem = f"Column {i} is {given[i]!r}, but it was {fitted[i]!r} in fit."
    raise ValueError(f"{preamble}{problem} Rename or reorder the columns as in fit, as by X[model.feature_names_in_].")


def read_columns(model: Any, X: Any, reset: bool) -> Array:
    """Return X as a numeric array, uncopied if possible. Record its columns in the model, or check them against it."""
    is_frame = isinstance(X, pd.DataFrame)
    names = [str(name) for name in X.columns] if is_frame else None
    if reset:
        model._names = names
    elif names and model._names and names != model._names:
        try:  # scikit-learn's own words come first, because its users and its checks look for them
            validate_data(model, X, reset=False, skip_check_array=True)
            preamble = ""
        except ValueError as error:
            preamble = f"{str(error).rstrip()}\n"
        _check_names(model._names, names, preamble)
    if is_frame and all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in X.dtypes):
        array = X.to_numpy()
    elif isinstance(X, np.ma.MaskedArray):
        array = np.ma.filled(X.astype(float), np.nan)
    else:
        array = X if is_frame or issparse(X) else np.asarray(X)
    if array.ndim == 2 and 0 not in array.shape and (isinstance(array, pd.DataFrame) or array.dtype.kind in "OUSmM"):
        frame = pd.DataFrame(array)
        if any(dtype.kind == "c" for dtype in frame.dtypes):
            raise ValueError("Complex data not supported.")
        array = np.column_stack([_numbers_of(frame.iloc[:, i], _column(names, i)) for i in range(frame.shape[1])])
    if not (isinstance(array, np.ndarray) and array.ndim == 2 and array.size and array.dtype.kind in "biuf"):
        array = check_array(array, ensure_all_finite=False, estimator=model, input_name="X")
    if array.itemsize > 8:  # LAPACK has no extended precision
        array = array.astype(float)
    if reset and isinstance(X, np.ndarray):  # what the next branch would do, less the time it takes to look for names
        model.n_features_in_ = array.shape[1]
        vars(model).pop("feature_names_in_", None)
    else:
        validate_data(model, X if hasattr(X, "columns") else array, reset=reset, skip_check_array=True)
    return array


def empty_rows(X: Array, names: Names, offset: int) -> Array:
    """Return the numbers of the rows that have no measurement at all. Refuse infinities."""
    with np.errstate(all="ignore"):
        if X.dtype.kind != "f" or np.isfinite(X.sum()):
            return np.empty(0, int)
    if np.isinf(X).any():
        row, column = np.argwhere(np.isinf(X))[0]
        raise ValueError(
            f"{_column(names, column)} holds {X[row, column]} in row {offset + row}. Replace infinity by a number, "
            "or by NaN if the value is unknown."
        )
    return np.flatnonzero(np.isnan(X).all(axis=1))


def read_table(X: Array, y: Any, sample_weight: Any, offset: int = 0) -> Table:
    """Check the labels and weights of some rows. The table still has the user's own labels."""
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        y = np.array(y, dtype=object)  # or NumPy would turn a missing label into the text "nan"
    labels = np.asarray(y)
    if labels.dtype.kind == "T":  # NumPy's strings of variable width
        labels = labels.astype(object)
    labels = labels if labels.ndim == 1 else column_or_1d(labels, warn=True)
    if len(labels) != len(X):
        raise ValueError(f"X has {len(X)} rows, but y has {len(labels)} labels.")
    if (missing := pd.isna(labels)).any():
        raise ValueError(f"The label in row {offset + missing.argmax()} is missing (NaN). Drop that row or label it.")
    if labels.dtype == object and len(labels) and not all(isinstance(label, str) for label in labels):
        if any(isinstance(label, str) for label in labels):
            row = next(i for i, label in enumerate(labels) if not isinstance(label, str))
            raise ValueError(
                f"y mixes text with other labels, such as {labels[row]!r} in row {offset + row}. Use y.astype(str)."
            )
        labels = np.array(labels.tolist())
    if labels.dtype.kind not in "biufOUS" or (
        labels.dtype.kind == "O" and len(labels) and not isinstance(labels[0], str)
    ):
        raise ValueError(f"Unknown label type: y holds {labels[0]!r}. Labels must be integers, booleans or text.")
    if labels.dtype.kind == "f" and (odd := ~np.isfinite(labels) | (labels != labels.round())).any():
        raise ValueError(
            f"Unknown label type: continuous. Row {offset + odd.argmax()} of y is {labels[odd.argmax()]}; "
            "a classifier needs whole numbers or text."
        )
    return Table(X, labels, check_weights(sample_weight, len(X), offset) if len(X) else np.empty(0), offset)


def _census(part: Table, names: Names) -> tuple[Array, Array, Array, Array]:
    empty = empty_rows(part.X, names, part.offset)
    usable = part.weight > 0
    usable[empty] = False
    classes, codes = np.unique(part.y[usable], return_inverse=True)
    return classes, np.bincount(codes), np.bincount(codes, part.weight[usable]), part.offset + empty


def _encode(part: Table, classes: Array, factors: Array, empty: Array) -> Table:
    codes = np.searchsorted(classes, part.y).clip(max=len(classes) - 1)
    weight = part.weight * factors[codes]
    weight[empty[(empty >= part.offset) & (empty < part.offset + len(weight))] - part.offset] = 0
    keep = slice(None) if weight.all() else weight > 0
    return replace(part, X=part.X[keep], y=codes[keep], weight=weight[keep])


def _class_factors(class_weight: Any, classes: Array, totals: Array) -> Array:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return 1 / np.where(totals > 0, totals, 1)
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be None, 'balanced' or a mapping from label to weight; got {class_weight!r}."
        )
    labels = classes.tolist()
    if (unknown := [key for key in class_weight if key not in labels]) and not set(labels) <= set(class_weight):
        raise ValueError(f"class_weight names {unknown[0]!r}, which is not one of the classes {labels}.")
    return np.array([check_number(f"class_weight[{label!r}]", class_weight.get(label, 1), above=0) for label in labels])


def encode(table: Rows, names: Names, class_weight: Any, known: Array | None) -> tuple[Rows, Array, Array]:
    """Return the usable rows, with class numbers and weights that sum to one; the classes; and their sizes."""
    found, sizes, masses, empty = (np.concatenate(items) for items in zip(*table.each(_census, names), strict=True))
    if len(empty):
        warnings.warn(
            f"Left out {len(empty)} row(s) with no measurement at all; the first is row {empty[0]}.", stacklevel=4
        )
    if not len(found):
        raise ValueError("No row is left to train on: every sample weight is zero, or every value is missing.")
    classes = np.unique(found) if known is None else known
    if strangers := [label for label in found.tolist() if label not in classes.tolist()] if known is not None else []:
        raise ValueError(f"y holds the label {strangers[0]!r}, which is not one of the classes {classes.tolist()}.")
    if len(classes) < 2:
        raise ValueError(
            f"The usable rows hold only one class, {classes.tolist()[0]!r}. A classifier needs rows of two or more."
        )
    codes = np.searchsorted(classes, found)
    totals = np.bincount(codes, masses, len(classes))
    factors = _class_factors(class_weight, classes, totals)
    factors /= factors @ totals
    shares = factors * totals
    if not (np.isfinite(shares).all() and shares[totals > 0].all()):
        raise ValueError(
            f"sample_weight or class_weight is too extreme to compute with: the classes' sample weights sum to "
            f"{totals.tolist()}. Bring the weights nearer to one."
        )
    counts = np.bincount(codes, sizes, len(classes)).astype(int)
    return table.apply(_encode, classes, factors, empty), classes, counts

"""From the X that the user passes to an array of numbers, or to an error that names the row or column."""

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from .._core import Array

Names = list[str] | None


class NoColumns(ValueError):
    """X has no column, as after a selection that kept none."""


def column_title(names: Names, index: int) -> str:
    if names:
        return f"Column {names[index]!r}"
    return f"Column {index}"


def names_of(X: object) -> Names:
    if isinstance(X, pd.DataFrame):
        return [str(name) for name in X.columns]
    return None


def as_pandas(X: ArrayLike) -> ArrayLike:
    """Return a frame of another library, such as Polars or Arrow, as one of pandas, and anything else as it is."""
    if isinstance(X, np.ndarray | pd.DataFrame | list):
        return X
    if _is_labelled_xarray(X):
        return X.to_pandas()  # type: ignore[union-attr]
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError(f"X is a lazy {type(X).__name__}. Compute it first, as by X.collect() or X.compute().")
    has_arrow_columns = hasattr(X, "__arrow_c_stream__") and hasattr(X, "schema")
    if has_arrow_columns and not isinstance(frame, nw.DataFrame):  # a batch of records
        frame = nw.from_arrow(X, backend="pyarrow")  # type: ignore[arg-type]
    if not isinstance(frame, nw.DataFrame):
        return X
    # Column by column, since a frame's own to_pandas needs pyarrow.
    return pd.DataFrame({name: _values(frame[name]) for name in frame.columns})


def _is_labelled_xarray(X: object) -> bool:
    dims = getattr(X, "dims", ())
    return isinstance(dims, tuple) and len(dims) == 2 and dims[1] in getattr(X, "indexes", ())


def as_vector(values: ArrayLike) -> ArrayLike:
    """Return a series of another library, such as Polars or Arrow, as an array, and anything else as it is."""
    if isinstance(values, np.ndarray | pd.Series | list):
        return values
    series = nw.from_native(values, allow_series=True, pass_through=True)
    return _values(series) if isinstance(series, nw.Series) else values


def _values(series: nw.Series) -> Array:
    if series.dtype == nw.Categorical and series.null_count():  # Arrow would put a category into each gap
        return np.array(series.to_list(), dtype=object)
    return series.to_numpy()


def unmasked(X: ArrayLike) -> ArrayLike:
    """Return a masked array, or a list of masked rows, with NaN for its masks, and anything else as it is."""
    has_masked_rows = isinstance(X, list | tuple) and any(map(np.ma.isMaskedArray, X))
    if np.ma.isMaskedArray(X) or has_masked_rows:
        return np.ma.filled(np.ma.asarray(X).astype(float), np.nan)
    return X


def as_numbers(X: ArrayLike, estimator: BaseEstimator | None = None, offset: int = 0) -> Array:
    """Return X as a numeric array with NaN for its gaps, uncopied if possible. `offset` numbers its first row."""
    table = _unwrapped(X)
    if table.ndim == 2 and not table.shape[1]:  # the first words are those that scikit-learn's checks look for
        raise NoColumns(
            f"Found array with 0 feature(s) (shape={table.shape}) while a minimum of 1 is required. "
            "If a selector comes before the model, its list is empty, and there is no panel to fit."
        )
    is_table = table.ndim == 2 and 0 not in table.shape
    if is_table and (isinstance(table, pd.DataFrame) or table.dtype.kind in "OUSmM"):
        table = _column_by_column(pd.DataFrame(table), names_of(X), offset)
    if not (is_table and isinstance(table, np.ndarray) and table.dtype.kind in "biuf"):
        table = check_array(table, ensure_all_finite=False, estimator=estimator, input_name="X")
    if table.itemsize > 8:  # LAPACK has no extended precision
        return table.astype(float)
    return table


def _unwrapped(X: ArrayLike) -> Array | pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in X.dtypes)
        return X.to_numpy() if is_plain else X
    if issparse(X):  # which scikit-learn refuses in its own words
        return X
    return np.asarray(unmasked(X))


def _column_by_column(frame: pd.DataFrame, names: Names, offset: int) -> Array:
    if any(dtype.kind == "c" for dtype in frame.dtypes):
        raise ValueError("Complex data not supported.")
    columns = [_numbers_of(frame.iloc[:, i], column_title(names, i), offset) for i in range(frame.shape[1])]
    return np.column_stack(columns)


def _numbers_of(column: pd.Series, title: str, offset: int) -> Array:
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind in "mM":
        raise ValueError(f"{title} holds dates or durations. Convert it to numbers, such as days, or drop it.")

    values = column.to_numpy(object, na_value=np.nan)
    is_text = np.array([isinstance(value, str | bytes) for value in values])
    if is_text.any():
        unreadable = is_text & pd.to_numeric(pd.Series(values), errors="coerce").isna().to_numpy()
        row = unreadable.argmax() if unreadable.any() else is_text.argmax()
        raise ValueError(
            f"{title} holds text, such as {values[row]!r} in row {offset + row}. If it is meant as numbers, read the "
            "file with decimal=',', thousands= or na_values=, or use pandas.to_numeric. "
            "If it is a category, one-hot encode it."
        )
    try:
        return values.astype(float)
    except TypeError as error:
        raise TypeError(f"{title} holds something that is not a number: {error}.") from None


def empty_rows(X: Array, names: Names, offset: int) -> Array:
    """Return the numbers, within X, of the rows that have no measurement at all. Refuse infinities."""
    if X.dtype.kind != "f" or np.isfinite(X.sum()):
        return np.empty(0, int)
    if np.isinf(X).any():
        row, column = np.argwhere(np.isinf(X))[0]
        raise ValueError(
            f"{column_title(names, column)} holds {X[row, column]} in row {offset + row}. "
            "Replace infinity by a number, or by NaN if the value is unknown."
        )
    return np.flatnonzero(np.isnan(X).all(axis=1))

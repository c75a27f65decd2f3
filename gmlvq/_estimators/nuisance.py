"""Reading what a model is to ignore: the user's directions, and their sites, batches and covariates."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._core import Array
from .._core.checks import check_floats
from .._core.metric import Metric
from .._fit.settings import Nuisance
from .features import as_pandas, as_vector, unmasked
from .header import Header

_MOST_CODES = 20  # distinct whole numbers, which then stand for categories


def require_a_full_metric(metric: type[Metric], argument: str) -> None:
    if metric.is_diagonal:
        raise ValueError(
            f"{argument} needs a metric that can cancel one column by another. GRLVQ and GLVQ weigh each column by "
            "itself, and so cannot ignore a direction. Use GMLVQ or LGMLVQ."
        )


def read_directions(ignore: ArrayLike | None, header: Header) -> Array | None:
    """Return the directions as rows. If both they and the table have names, the names decide the order."""
    if ignore is None:
        return None
    given = ignore.to_frame().T if isinstance(ignore, pd.Series) else as_pandas(ignore)
    if isinstance(given, pd.DataFrame) and header.names and not isinstance(given.columns, pd.RangeIndex):
        given = given.rename(columns=str)
        lacking = pd.Index(header.names).difference(given.columns, sort=False)
        if len(lacking):
            raise ValueError(f"ignore has no entry for the column {lacking[0]!r}. Give zero if it does not move.")
        if list(given.columns) != header.names:
            given = given[header.names]
    if np.shape(given)[:1] == (0,):
        return None

    directions = np.atleast_2d(check_floats("ignore", given, 1, 2))
    if directions.shape[1] != header.n_columns:
        raise ValueError(
            f"ignore needs a row for each direction, with an entry for each of the {header.n_columns} column(s) of X; "
            f"got shape {np.shape(ignore)}. After a selection of columns, use a DataFrame for both, so that the "
            "names match them up."
        )
    return directions


def stacked(*parts: Array | None) -> Array | None:
    """Return all the directions, each once."""
    rows = {row.tobytes(): row for part in parts if part is not None for row in part}
    return np.array(list(rows.values())) if rows else None


def nuisance_table(nuisance: ArrayLike, n_rows: int) -> pd.DataFrame:
    """Return a column for each variable, which holds either categories or floats."""
    given: Any = as_pandas(as_vector(unmasked(nuisance)))
    if not isinstance(given, pd.DataFrame | pd.Series | pd.Categorical):
        given = np.asarray(given, dtype=object)
    if given.ndim not in (1, 2) or len(given) != n_rows or not given.size:
        raise ValueError(
            f"nuisance must be a vector or a table with a row for each of the {n_rows} rows of X; "
            f"got shape {given.shape}."
        )

    frame = pd.DataFrame(given).reset_index(drop=True).infer_objects()
    titles = [str(name) for name in frame.columns]
    if isinstance(frame.columns, pd.RangeIndex):
        titles = ["nuisance"] if len(titles) == 1 else [f"nuisance {title}" for title in titles]
    variables = [_variable(frame.iloc[:, i], title) for i, title in enumerate(titles)]
    return pd.concat(variables, axis=1).set_axis(titles, axis=1)


def _variable(column: pd.Series, title: str) -> pd.Series:
    if column.dtype.kind in "mM":
        raise ValueError(
            f"The nuisance {title!r} holds dates. Give them as text for a batch on each day, or as numbers for a drift."
        )
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    values = column.dropna().infer_objects()
    if values.dtype.kind not in "iuf":
        return column.astype("category")

    numbers = column.astype("Float64").astype(float)
    if np.isinf(numbers).any():
        raise ValueError(f"The nuisance {title!r} is infinite in row {np.isinf(numbers).argmax()}. Give NaN for a gap.")
    return numbers.astype("category") if _are_codes(values.to_numpy(float)) else numbers


def _are_codes(values: Array) -> bool:
    """Whether numbers only name categories: they are whole, recur, and are few or count up from 0 or 1."""
    levels = np.unique(values)
    are_whole = (levels == levels.round()).all()
    recur = len(levels) <= len(values) / 2
    count_up = (np.diff(levels) == 1).all() and 1 in levels[:2]
    return bool(are_whole and recur and (len(levels) <= _MOST_CODES or count_up))


def read_nuisance(nuisance: ArrayLike, n_rows: int) -> Nuisance:
    parts = []
    titles: list[str] = []
    for title, column in nuisance_table(nuisance, n_rows).items():
        part = _indicators(column, title) if column.dtype == "category" else column.to_numpy()[:, None]
        parts.append(part)
        titles += [title] * part.shape[1]
    return Nuisance(np.hstack(parts), titles)


def _indicators(column: pd.Series, title: str) -> Array:
    codes = column.cat.remove_unused_categories().cat.codes.to_numpy()[:, None]
    n_categories = int(codes.max()) + 1
    if n_categories > max(len(codes) / 2, 2):
        raise ValueError(
            f"The nuisance {title!r} has {n_categories} categories in {len(codes)} rows, too many to learn a shift "
            "for each. If it is a measurement, give it as numbers. If it names the patient, pass it as groups."
        )
    return np.where(codes < 0, np.nan, codes == np.arange(1, max(n_categories, 2)))

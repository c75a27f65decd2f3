"""The number and the names of a table's columns, and whether a later table has the same."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._core import Array
from .features import Names, names_of


@dataclass(frozen=True)
class Header:
    n_columns: int
    names: Names = None  # those of any frame, as text
    feature_names: Array | None = None  # scikit-learn's, which it keeps only if they were all text

    @property
    def titles(self) -> list[str]:
        return self.names or [f"x{i}" for i in range(self.n_columns)]


def read_header(table: Array | pd.DataFrame) -> Header:
    if isinstance(table, np.ndarray):
        return Header(table.shape[1])
    blank = BaseEstimator()  # scikit-learn tells what it finds only by writing it into an estimator
    validate_data(blank, table, skip_check_array=True)
    return Header(table.shape[1], names_of(table), getattr(blank, "feature_names_in_", None))


def check_header(table: Array | pd.DataFrame, fitted: Header, estimator: BaseEstimator) -> None:
    """Refuse a table whose columns are not those of the fit."""
    names = names_of(table)
    if not names or not fitted.names or names == fitted.names:
        validate_data(estimator, table, reset=False, skip_check_array=True)
        return

    # scikit-learn's own words come first, because its users and its checks look for them.
    try:
        validate_data(estimator, table, reset=False, skip_check_array=True)
        preamble = ""
    except ValueError as error:
        preamble = f"{str(error).rstrip()}\n"
    in_fit = "X_train.columns" if fitted.feature_names is None else "model.feature_names_in_"
    difference = _difference(fitted.names, names)
    raise ValueError(f"{preamble}{difference} Rename or reorder the columns as in fit, as by X[{in_fit}].")


def _difference(fitted: list[str], given: list[str]) -> str:
    lacking = pd.Index(fitted).difference(given, sort=False)
    unknown = pd.Index(given).difference(fitted, sort=False)
    if len(lacking) or len(unknown):
        return f"Missing columns: {list(lacking[:5])}. Unknown columns: {list(unknown[:5])}."
    if len(given) != len(fitted):
        return f"A name is repeated: there are {len(given)} columns, but there were {len(fitted)} in fit."
    i = next(i for i, name in enumerate(given) if name != fitted[i])
    return f"Column {i} is {given[i]!r}, but it was {fitted[i]!r} in fit."

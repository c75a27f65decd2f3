"""From the columns that have passed the checks to X and its index."""

import numpy as np
import pandas as pd

from .cells import categories, text_of
from .contents import Column, Contents
from .labels import check_spellings
from .roles import Roles

_EXACT_BELOW = 2**53  # a float may have rounded a larger whole number


def as_features(contents: Contents, roles: Roles) -> pd.DataFrame:
    places = [i for i in roles.measured if i not in roles.nuisances]
    measured = pd.DataFrame(contents.numbers[:, places], columns=[contents.sheet.names[i] for i in places])
    encoded = [_one_hot(contents.column(i)) for i in roles.encoded if i not in roles.nuisances]
    return pd.concat([measured, *encoded], axis=1)


def as_nuisance(contents: Contents, roles: Roles) -> pd.DataFrame:
    variables = []
    for i in roles.nuisances:
        column = contents.column(i)
        values = pd.Series(column.numbers)
        if i not in roles.measured:
            values = _known_categories(column)
            check_spellings(contents.sheet, values.dropna().astype(str), f"entries of {column.name!r},", "category")
        if values.isna().all():
            raise ValueError(f"The column {column.name!r} is empty. Take it out of nuisance=.")
        variables.append(values.rename(column.name))
    return pd.concat(variables, axis=1)


def _known_categories(column: Column) -> pd.Series:
    return categories(column.cells).mask(column.is_gap)


def _one_hot(column: Column) -> pd.DataFrame:
    indicators = pd.get_dummies(_known_categories(column), prefix=column.name, prefix_sep="=", dtype=float)
    indicators[column.is_gap] = np.nan
    return indicators


def row_index(contents: Contents, roles: Roles) -> pd.Index:
    """Return the first row names that do more than count the rows."""
    for i in roles.row_names:
        column = contents.column(i)
        if _counts_rows(column):
            continue
        are_exact_numbers = (abs(column.numbers) < _EXACT_BELOW).all()
        if are_exact_numbers:
            return pd.Index(column.numbers.astype(np.int64))
        return pd.Index([text_of(cell) for cell in column.cells])
    return pd.RangeIndex(len(contents.numbers))


def _counts_rows(column: Column) -> bool:
    """Return whether a column counts from zero, as pandas does, or from one, as R does."""
    count = np.arange(len(column.numbers))
    return np.array_equal(column.numbers, count) or np.array_equal(column.numbers, count + 1)

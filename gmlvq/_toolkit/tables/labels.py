"""From the column of labels to y."""

import warnings

import numpy as np
import pandas as pd

from ..._core import Array
from .cells import categories
from .contents import TRUTHS, Column, Contents
from .roles import Roles
from .sheet import Sheet

_NO_LABEL = ["", "NaN", "nan", "#N/A"]
_CLASS_OR_GAP = ["NA", "N/A", "n/a", "NULL"]
_N_PLACES_SHOWN = 10
_FAIR_SIZE = 5  # rows


def read_labels(column: Column, label: str) -> pd.Series:
    """Return the labels as text."""
    labels = categories(column.cells)
    if labels.isin(_NO_LABEL).all():
        raise ValueError(f"The column {label!r} is empty. Check label=.")
    return labels


def lacks_label(column: Column, labels: pd.Series) -> Array:
    is_numeric = len(column.values) > 0 and not column.is_text.any()
    if is_numeric:  # among numbers, NA is no name
        return column.is_gap
    return labels.isin(_NO_LABEL).to_numpy()


def check_labels_like_gaps(contents: Contents, roles: Roles, labels: pd.Series) -> None:
    """Refuse a label such as NA if X has gaps that are spelled so, for R writes a missing label in the same way."""
    sheet = contents.sheet
    columns = roles.measured + roles.encoded
    gaps = sheet.cells[:, columns][contents.is_gap[:, columns]]
    in_both = set(gaps) & set(labels)
    doubtful = [spelling for spelling in _CLASS_OR_GAP if spelling in in_both]
    if not doubtful:
        return

    rows = np.flatnonzero(labels.isin(doubtful))
    spellings = " or ".join(map(repr, doubtful))
    places = ", ".join(sheet.where(row) for row in rows[:_N_PLACES_SHOWN])
    if len(rows) > _N_PLACES_SHOWN:
        places += f" and {len(rows) - _N_PLACES_SHOWN} more"
    raise ValueError(
        f"The label is {spellings} in {places}, but that also marks gaps among the measurements. "
        f"If such {sheet.unit}s have no label, {sheet.how_to_leave_out(rows)}. If it is a class, rename it in the file."
    )


def as_classes(contents: Contents, roles: Roles, labels: pd.Series) -> pd.Series:
    """Return the labels as booleans or whole numbers if all of them are, and otherwise as text."""
    column = contents.column(roles.label)
    if labels.str.lower().isin(list(TRUTHS)).all():
        return pd.Series(column.numbers == TRUTHS["true"], name=column.name)
    # A code such as 250.10 or 01 is a name: as a number it would join 250.1 or 1.
    is_zero_padded = labels.str.match(r"0\d").any()
    if column.has_fractions or is_zero_padded or not np.isfinite(column.numbers).all():
        check_spellings(contents.sheet, labels, "labels", "class")
        return labels.rename(column.name)
    return pd.Series(column.numbers.astype(np.int64), name=column.name)


def warn_of_lone_labels(sheet: Sheet, y: pd.Series) -> None:
    """A label that only one row has, among classes of a fair size, is most often a typing error."""
    sizes = y.map(y.value_counts()).to_numpy()
    lone = np.flatnonzero(sizes == 1)[:_N_PLACES_SHOWN]
    if len(lone) and sizes.max() >= _FAIR_SIZE:
        labels = y.tolist()
        places = ", ".join(f"{labels[row]!r} in {sheet.where(row)}" for row in lone)
        message = f"Some labels occur only once, and each becomes a class: {places}. Mend any that is a typing error."
        warnings.warn(message, stacklevel=3)


def check_spellings(sheet: Sheet, labels: pd.Series, plural: str, kind: str) -> None:
    """Refuse labels that differ only in case, spaces or closing punctuation."""
    spellings = labels.drop_duplicates()
    bare = spellings.str.casefold().str.replace(" ", "").str.rstrip(".,;")
    for _, alike in spellings.groupby(bare):
        if len(alike) > 1:
            places = " and ".join(f"{text!r} in {sheet.where(row)}" for row, text in alike.items())
            raise ValueError(
                f"The {plural} {places} differ only in case or punctuation. "
                f"In the file, spell them alike if they are one {kind}, and more differently if not."
            )

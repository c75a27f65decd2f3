"""Refusing rows that are not samples: units, headers, totals, and rows without a label."""

import re

import numpy as np
import pandas as pd

from ..._core import Array
from .cells import folded
from .contents import Contents
from .labels import lacks_label
from .roles import Roles

_SUMMARY = r"(grand |sub)?totals?|sum|mean|average|avg|median|sd|sem|std|stdev|summe|gesamt|mittelwert|moyenne"
_SUMMARY_IN_LABEL = re.compile(rf"\b({_SUMMARY}|min|max|count)\b")
_NEARLY_A_NUMBER = re.compile(r"\W*\d[\d., ']*")  # such as <0.1
_ROUNDINGS_PER_STD = 20  # a total or a mean may be rounded by a twentieth of its column's standard deviation
_FEWEST_ROWS = 5  # among fewer, one may be the mean of the others by chance
_N_STRAYS_SHOWN = 5


def check_stray_rows(contents: Contents, roles: Roles, labels: pd.Series) -> None:
    holds_units = _holds_units(contents, roles)
    is_summary = _is_lone_summary(contents, roles, labels) | _has_summary_for_identifier(contents, roles)
    is_unlabelled = lacks_label(contents.column(roles.label), labels)
    reasons = np.select(
        [holds_units, is_summary, is_unlabelled],
        ["holds no numbers, but units or headers", "seems to hold totals or averages", "has no label"],
        default="",
    )
    strays = np.flatnonzero(reasons)
    if len(strays):
        sheet = contents.sheet
        faults = [f"{sheet.where(row).capitalize()} {reasons[row]}." for row in strays[:_N_STRAYS_SHOWN]]
        skip = sheet.how_to_leave_out(strays)
        raise ValueError(f"{' '.join(faults)} Mend the file, or to leave out all such {sheet.unit}s, {skip}.")


def _holds_units(contents: Contents, roles: Roles) -> Array:
    """Return whether each row has words, and no number, where the others have numbers."""
    cells = contents.sheet.cells[:, roles.measured]
    is_text = contents.is_text[:, roles.measured]
    is_number = np.isfinite(contents.numbers[:, roles.measured])

    column_is_numeric = is_number.sum(axis=0) > is_text.sum(axis=0)
    row_has_number = is_number.any(axis=1, keepdims=True)
    is_out_of_place = is_text & column_is_numeric & ~row_has_number
    is_word = np.zeros(cells.shape, dtype=bool)
    is_word[is_out_of_place] = [not _NEARLY_A_NUMBER.fullmatch(cell) for cell in cells[is_out_of_place]]
    return np.any(is_word, axis=1)


def _is_lone_summary(contents: Contents, roles: Roles, labels: pd.Series) -> Array:
    """Return whether each row is alone in its class, and is labelled as a summary or has the values of one."""
    is_alone = ~labels.duplicated(keep=False).to_numpy()  # a real class, such as Total beside Partial, has more rows
    is_labelled_so = np.array([bool(_SUMMARY_IN_LABEL.search(label.casefold())) for label in labels])
    return is_alone & (is_labelled_so | _sums_up(contents.numbers[:, roles.measured]))


def _has_summary_for_identifier(contents: Contents, roles: Roles) -> Array:
    """Return whether each row has a word such as Mean in a first column that otherwise identifies the samples."""
    first = pd.Series([folded(cell).strip(":.") for cell in contents.sheet.cells[:, 0]])
    is_named_so = first.str.fullmatch(_SUMMARY).to_numpy(bool)
    holds_identifiers = roles.label != 0 and first[~is_named_so].is_unique
    return is_named_so & holds_identifiers


def _sums_up(X: Array) -> Array:
    """Return whether each row holds the sums or the means of the others, to within rounding."""
    if len(X) < _FEWEST_ROWS:
        return np.zeros(len(X), dtype=bool)
    frame = pd.DataFrame(X)  # whose statistics pass over gaps
    tolerance = frame.std().to_numpy() / _ROUNDINGS_PER_STD
    is_sum = abs(X - frame.sum().to_numpy() / 2) < tolerance  # a total doubles the sum of its column
    is_mean = abs(X - frame.mean().to_numpy()) < tolerance

    is_telling = np.isfinite(X) & (tolerance > 0)
    agrees_throughout = (is_sum | is_mean | ~is_telling).all(axis=1)
    return agrees_throughout & (is_telling.sum(axis=1) > 1)  # one column may agree by chance

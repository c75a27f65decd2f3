"""Refusing columns that hold something other than measurements: text, identifiers, or codes for gaps."""

import re

import numpy as np

from .contents import Column, Contents
from .roles import Roles
from .sheet import Sheet

_IDENTIFIER = re.compile(
    r"(.*[\W_])?id|id[\W_].*"  # id as the last or the first word
    r"|.*(?-i:[a-z]I[Dd])"  # as in PatientID, but not in lipid
    r"|#|nr\.?|no\.|row|index|mrn|pid"
    r"|(patient|subject|participant|sample|record)[\W_]*(id|no|nr|num|number|code)?\.?",
    re.IGNORECASE,
)
_FEWEST_IDENTIFIERS = 3  # two values are a yes and a no
_FEWEST_IN_ORDER = 8  # fewer values may be in order by chance
_SHARE_OF_UNIT_STEPS = 0.75  # not all, since a count may start anew in each class
_GAP_CODES = (-9999, -999, -99, 9999, 99999)
_GAP_CODE_DISTANCE = 20  # standard deviations, too far for a measurement


def check_measurements(contents: Contents, roles: Roles) -> None:
    """Refuse all such columns at once. Each remedy is offered for the columns that it may suit."""
    columns = [contents.column(i) for i in roles.measured]
    with_text = [column for column in columns if column.is_text.any()]
    not_kept = [contents.column(i) for i in roles.measured if i not in roles.kept]
    faults = [
        *(_first_text(column, contents.sheet) for column in with_text),
        *_remedies_for_text(with_text),
        *_identifier_faults(not_kept),
        *_gap_code_faults(not_kept),
    ]
    if faults:
        raise ValueError("\n".join(faults))


def _first_text(column: Column, sheet: Sheet) -> str:
    row = int(column.is_text.argmax())
    return f"Column {column.name!r} holds text, such as {column.cells[row]!r} in {sheet.where(row)}."


def _remedies_for_text(columns: list[Column]) -> list[str]:
    entries: set[str] = set()
    for column in columns:
        entries |= _stray_entries(column)
    to_drop = [column.name for column in columns if _is_mostly_text(column)]
    to_encode = [column.name for column in columns if _may_hold_categories(column)]

    remedies = []
    if entries:
        remedies.append(
            f"Write numbers in the place of stray entries, or make them gaps: add na_values={sorted(entries)}."
        )
    if to_drop:
        remedies.append(f"To leave out the columns of text, add drop={to_drop}. Write measurements as plain numbers.")
    if to_encode:
        remedies.append(f"To give each category a column of zeros and ones, add encode={to_encode}.")
    return remedies


def _stray_entries(column: Column) -> set[str]:
    """Return the different texts in a column, unless they outnumber its numbers."""
    texts = set(column.cells[column.is_text])
    return texts if len(texts) <= len(column.values) else set()


def _is_mostly_text(column: Column) -> bool:
    return bool(column.is_text.sum() > len(column.values))


def _may_hold_categories(column: Column) -> bool:
    """Return whether the entries repeat: at all if most are text, and otherwise more than twice on average."""
    n_kinds = len(set(column.cells))
    if _is_mostly_text(column):
        return n_kinds < len(column.cells)
    return n_kinds < len(column.cells) / 2


def _identifier_faults(columns: list[Column]) -> list[str]:
    names = [column.name for column in columns if _identifies_samples(column)]
    if not names:
        return []
    return [
        f"The columns {names} seem to number or identify the samples, and a model would learn their order. "
        f"Add drop={names}, or keep={names} if they are measurements."
    ]


def _identifies_samples(column: Column) -> bool:
    """Return whether a column of whole numbers is named as an identifier, counts the rows, or only rises."""
    values = column.values
    if column.has_fractions or len(set(values)) < _FEWEST_IDENTIFIERS:
        return False
    if _IDENTIFIER.fullmatch(column.name):
        return True
    if len(values) < _FEWEST_IN_ORDER:
        return False
    steps = np.diff(values)
    is_count = (steps == 1).mean() > _SHARE_OF_UNIT_STEPS
    is_shuffled_count = (np.diff(np.sort(values)) == 1).all()
    only_rises = (steps > 0).all()
    return bool(is_count or is_shuffled_count or only_rises)


def _gap_code_faults(columns: list[Column]) -> list[str]:
    names = []
    codes: set[int] = set()
    for column in columns:
        found = _gap_codes(column)
        if found:
            names.append(column.name)
            codes.update(found)
    if not names:
        return []
    return [
        f"The columns {names} repeat {sorted(codes)} far from all their other values, probably as a code for a gap. "
        f"Add na_values={sorted(codes)}, or keep={names} if those are measurements."
    ]


def _gap_codes(column: Column) -> list[int]:
    """Return the usual codes for a gap that a column holds more than once, and far from all its other values."""
    values = column.values
    repeated = [code for code in _GAP_CODES if np.count_nonzero(values == code) > 1]
    if not repeated:
        return []
    others = values[~np.isin(values, _GAP_CODES)]  # without any code, or one would hide another
    if len(others) < 2:  # they have no standard deviation
        return []
    too_far = _GAP_CODE_DISTANCE * others.std(ddof=1)
    return [code for code in repeated if abs(others - code).min() > too_far]

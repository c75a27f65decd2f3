"""Refusing numbers that are written with other marks than decimal= and thousands= say, or that may be."""

import re
from itertools import product

import numpy as np

from .cells import Cell
from .contents import GAPS, Column, Contents, number_reader
from .lines import Options
from .roles import Roles

Notation = tuple[str, str]  # the marks of a fraction and of thousands

_DECIMAL_MARKS = (",", ".")
_THOUSANDS_MARKS = ("", ".", ",", " ", "'", "’")  # the plainest first
_READERS = {
    (decimal, thousands): number_reader(decimal, thousands)
    for decimal, thousands in product(_DECIMAL_MARKS, _THOUSANDS_MARKS)
    if decimal != thousands
}
_UP_TO_THREE_DIGITS = re.compile(r"-?\d{1,3}")
_THREE_DIGITS = re.compile(r"-?\d{3}")
_THOUSANDS_OR_FRACTION = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def check_notation(contents: Contents, roles: Roles, options: Options) -> None:
    _check_other_marks(contents, roles)
    if "decimal" not in options:
        for i in roles.measured:
            _check_ambiguous_point(contents.column(i))


def _check_other_marks(contents: Contents, roles: Roles) -> None:
    """Refuse text that would be a number in another notation."""
    sheet = contents.sheet
    cells = sheet.cells[:, roles.measured]
    for row, i in np.argwhere(contents.is_text[:, roles.measured]):
        if _notations_of(cells[row, i]):
            name = sheet.names[roles.measured[i]]
            remedy = _how_to_read(set(cells.flat))
            raise ValueError(f"Column {name!r} holds {cells[row, i]!r} in {sheet.where(row)}. {remedy}")


def _notations_of(cell: Cell) -> set[Notation]:
    return {notation for notation, read in _READERS.items() if not np.isnan(read(cell))}


def _how_to_read(cells: set[Cell]) -> str:
    """Return the options that suit all the numbers among the cells: the plainest for each decimal mark."""
    suitable = set(_READERS)
    for cell in cells:
        notations = _notations_of(cell)
        if notations:  # a word or a gap rules out none
            suitable &= notations

    ways = []
    for decimal in _DECIMAL_MARKS:
        marks = [mark for mark in _THOUSANDS_MARKS if (decimal, mark) in suitable]
        if "" in marks:
            ways.append(f"decimal={decimal!r}")
        elif marks:
            ways.append(f"decimal={decimal!r}, thousands={marks[0]!r}")
    if not ways:
        return "No decimal= suits all the numbers: write them alike."
    return f"Pass {' or '.join(ways)}."


def _check_ambiguous_point(column: Column) -> None:
    """Refuse 1.201 beside 913, if every point in the column may mark thousands."""
    texts = [cell for cell in column.cells if isinstance(cell, str) and cell not in GAPS]
    if not all(_UP_TO_THREE_DIGITS.fullmatch(text) or _THOUSANDS_OR_FRACTION.fullmatch(text) for text in texts):
        return
    pointed = [text for text in texts if "." in text]
    hundreds = [text for text in texts if _THREE_DIGITS.fullmatch(text)]
    if pointed and hundreds:
        raise ValueError(
            f"Column {column.name!r} holds {pointed[0]} beside {hundreds[0]}. If the point marks thousands, "
            "pass decimal=',', thousands='.'. If it marks a fraction, pass decimal='.'."
        )

"""The text of a cell, and which of its spellings count as the same."""

import re
import unicodedata
from typing import Any

import pandas as pd

from ..._core import Array

Cell = str | float

# Null, soft hyphen, zero-width space, marks of direction, word joiner and byte-order mark.
_INVISIBLE = re.compile("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]")


def tidy(cell: Any) -> Cell:
    """Return a workbook's number as a float, and all else as text without stray spaces. A gap is empty text."""
    if isinstance(cell, str):
        return _tidy_text(cell)
    if pd.isna(cell):
        return ""
    if pd.api.types.is_number(cell) and not pd.api.types.is_bool(cell):
        return float(cell)
    return str(cell)


def _tidy_text(text: str) -> str:
    is_plain = text.isascii() and text.isprintable()
    if not is_plain:
        text = _INVISIBLE.sub("", text)
        text = unicodedata.normalize("NFC", text)  # not NFKC, which would turn 10² into 102
    return " ".join(text.split())


def text_of(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:.15g}"  # as many digits as a spreadsheet keeps


def folded(name: object) -> str:
    """Return the form in which headers are compared, whatever their case, spaces and Unicode form."""
    text = text_of(tidy(name))
    return unicodedata.normalize("NFKC", text).casefold()


def categories(cells: Array) -> pd.Series:
    """Return the cells as text. Of spellings that differ only in spaces or Unicode form, the commonest prevails."""
    texts = pd.Series([unicodedata.normalize("NFKC", text_of(cell)) for cell in cells])
    without_spaces = texts.str.replace(" ", "")
    return texts.groupby(without_spaces).transform(lambda spellings: spellings.mode()[0])

"""What each cell of a sheet holds: a number, a gap, or text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._core import Array
from .cells import Cell, tidy
from .lines import Options
from .sheet import Sheet

TRUTHS = {"true": 1.0, "false": 0.0}
# Not None or null, which may mean zero, or name a category.
GAPS = {"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL"}
_ASCII_SIGNS = str.maketrans("−–‐‑－＋．", "-----+.")


@dataclass(frozen=True, eq=False)
class Column:
    """One column of the `Contents`."""

    name: str
    cells: Array
    numbers: Array
    is_text: Array
    is_gap: Array

    @property
    def values(self) -> Array:
        """The numbers alone, without gaps and text."""
        return self.numbers[np.isfinite(self.numbers)]

    @property
    def has_fractions(self) -> bool:
        return bool((self.values % 1).any())


@dataclass(frozen=True, eq=False)
class Contents:
    """A sheet, and three arrays in the shape of its cells. `numbers` is NaN for both text and gaps."""

    sheet: Sheet
    numbers: Array
    is_text: Array
    is_gap: Array

    def column(self, i: int) -> Column:
        sheet = self.sheet
        return Column(sheet.names[i], sheet.cells[:, i], self.numbers[:, i], self.is_text[:, i], self.is_gap[:, i])


def read_contents(sheet: Sheet, options: Options) -> Contents:
    read = number_reader(options.get("decimal", "."), options.get("thousands"))
    numbers = np.vectorize(read, otypes=[float])(sheet.cells)
    is_no_number = np.isnan(numbers)
    is_gap = np.zeros_like(is_no_number)
    is_gap[is_no_number] = [cell in GAPS for cell in sheet.cells[is_no_number]]

    # pandas has compared na_values with the bare text, and so missed -999.00 for -999.
    for i, name in enumerate(sheet.names):
        for code in _na_values(name, options):
            is_gap[:, i] |= sheet.cells[:, i] == code
            is_gap[:, i] |= numbers[:, i] == read(code)
    numbers[is_gap] = np.nan
    return Contents(sheet, numbers, is_text=is_no_number & ~is_gap, is_gap=is_gap)


def _na_values(name: str, options: Options) -> list[Cell]:
    """Return what na_values= declares to be a gap in the column of this name."""
    codes: Any = options.get("na_values")
    if isinstance(codes, dict):
        codes = codes.get(name)
    if codes is None:
        return []
    if not pd.api.types.is_list_like(codes):
        codes = [codes]
    return [tidy(code) for code in codes]


def number_reader(decimal: str, thousands: str | None) -> Callable[[Cell], float]:
    """Return a function that gives a cell's number, or NaN."""
    thousands_mark = re.sub(r"\s", " ", thousands or "")  # as in a tidy cell
    pattern = _number_pattern(decimal, thousands_mark)

    def read(cell: Cell) -> float:
        if not isinstance(cell, str):
            return cell
        if not cell.isascii():
            cell = cell.translate(_ASCII_SIGNS)
        if pattern.fullmatch(cell):
            ungrouped = cell.replace(thousands_mark, "")
            return float(ungrouped.replace(decimal, "."))
        return TRUTHS.get(cell.lower(), np.nan)

    return read


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = r"\d+"
    if thousands:  # they must come in threes, so that 41.5 is never 415
        grouped = rf"[1-9]\d{{0,2}}(?:{re.escape(thousands)}\d{{3}})+"
        whole = rf"(?:{whole}|{grouped})"
    point = re.escape(decimal)
    unsigned = rf"{whole}(?:{point}\d*)?|{point}\d+"
    exponent = r"[eE][-+]?\d+"
    return re.compile(rf"[-+]?(?:{unsigned})(?:{exponent})?")

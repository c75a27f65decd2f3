"""From lines to a sheet: cells under their headers, with a sample in each row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._core import Array
from .cells import folded, text_of, tidy
from .lines import Lines

UNNAMED = "Unnamed: "  # how pandas begins the name of a column without a header
_N_HEADERS_AT_EACH_END = 12


@dataclass(frozen=True, eq=False)
class Sheet:
    """The cells below the header. `places` are the numbers that a spreadsheet shows for their rows."""

    names: list[str]
    cells: Array
    places: Array
    is_transposed: bool
    lines: Lines

    @property
    def unit(self) -> str:
        """What a sample is in the file."""
        return "column" if self.is_transposed else "row"

    def where(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"

    def how_to_leave_out(self, rows: Array) -> str:
        places = self.places[rows].tolist()
        if self.is_transposed:
            return f"delete {places}"
        return self.lines.how_to_skip(places, self.places.tolist())


def as_sheet(lines: Lines, label: str, transpose: bool) -> Sheet:
    """Return the rows and columns that hold anything. Refuse a header without the label, and a short line."""
    cells = np.frompyfunc(tidy, 1, 1)(lines.fields.to_numpy(object))
    if transpose:
        grid = cells.T
        places = np.arange(len(grid)) + 1
    else:
        grid = cells
        places = lines.fields.index.to_numpy()

    is_filled = grid != ""
    rows = np.flatnonzero(is_filled.any(axis=1))
    columns = np.flatnonzero(is_filled.any(axis=0))
    if len(rows) < 2:
        raise ValueError("The table has no data below a header. Check skiprows=, or a workbook's sheet_name=.")
    grid = grid[np.ix_(rows, columns)]
    places = places[rows]

    _check_header(grid, places, label, transpose)
    _check_widths(lines, cells != "")
    names = [text_of(cell) or f"{UNNAMED}{i}" for i, cell in zip(columns, grid[0], strict=True)]
    return Sheet(names, grid[1:], places[1:], transpose, lines)


def _check_header(grid: Array, places: Array, label: str, transpose: bool) -> None:
    """Refuse a grid unless its first row is a header that names the label."""
    row = _first_row_with(label, grid)
    if transpose and row > 0:
        raise ValueError(
            f"{label!r} is in column {places[row]}, not among the names in the first. "
            "If the samples are in rows, leave out transpose=. Otherwise delete the columns before it."
        )
    if _lists_classes(grid[row], label):
        cause = f"The entries beside {label!r} are repeated, as classes are and headers must not be"
        if transpose:
            raise ValueError(f"{cause}: the samples seem to be in rows. Leave out transpose=.")
        raise ValueError(f"{cause}: the samples seem to be in columns. Pass transpose=True.")
    if row > 0:
        raise ValueError(f"The header, with {label!r}, is in row {places[row]}. Pass skiprows={places[row] - 1}.")


def _first_row_with(label: str, grid: Array) -> int:
    for row, cells in enumerate(grid):
        if folded(label) in _folded_entries(cells):
            return row
    headers = some_headers([text_of(cell) for cell in grid[0]])
    raise ValueError(
        f"No column is named {label!r}; the columns are {headers}. Check label=. If those are "
        "not the headers, check skiprows=, sep=, or a workbook's sheet_name=. If the file has none, give names=."
    )


def some_headers(headers: list[str]) -> str:
    """List the headers for a message. Of many, show both ends, where a class or a site tends to stand."""
    shown = [repr(header) for header in headers]
    if len(shown) > 2 * _N_HEADERS_AT_EACH_END:
        shown = [*shown[:_N_HEADERS_AT_EACH_END], "...", *shown[-_N_HEADERS_AT_EACH_END:]]
    return f"[{', '.join(shown)}]"


def _folded_entries(cells: Array) -> list[str]:
    return [folded(cell) for cell in cells if cell != ""]


def _lists_classes(cells: Array, label: str) -> bool:
    """Return whether the label is followed by two or more kinds of entries, each twice or more on average."""
    first, *others = _folded_entries(cells)
    n_kinds = len(set(others))
    return first == folded(label) and 2 <= n_kinds <= len(others) / 2


def _check_widths(lines: Lines, is_filled: Array) -> None:
    """Refuse a line with fewer fields than the table has."""
    is_field = np.not_equal(lines.fields.to_numpy(object), np.array(None))
    widths = pd.Series(is_field.sum(axis=1), lines.fields.index)
    widths = widths[is_filled.any(axis=1)]
    widths = widths.iloc[1:]  # the header's own does not count, since it alone may end in a separator

    last_filled_column = np.flatnonzero(is_filled.any(axis=0))[-1]
    full_width = max([*widths, last_filled_column + 1])
    short = widths.index[widths < full_width].tolist()
    if short:
        skip = lines.how_to_skip(short, widths.index.tolist())
        raise ValueError(
            f"Line {short[0]} has {widths[short[0]]} of the table's {full_width} fields, so its values may have "
            f"shifted. Give it a separator for each empty cell. To leave out all such lines, {skip}."
        )

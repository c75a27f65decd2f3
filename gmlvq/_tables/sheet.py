"""From a file to its cells under their headers. pandas reads them, but converts none."""

import csv
import re
import unicodedata
import warnings
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core import Array

Cell = str | float
Options = dict[str, Any]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_INVISIBLE = re.compile("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_UNDECODABLE = (
    "The file is not text in the encoding {}. Pass encoding='cp1252' for the CSV of a Western European Windows, "
    "encoding='utf-16' for a spreadsheet's Unicode text, or the name of your own."
)
_UNEVEN = """The lines of the file do not make a table ({}).
- If a title, an empty line or a 'sep=' line stands above the header, count those lines in skiprows=.
- If the separator was mistaken, name it, as by sep=';'.
- If only the header lacks a field for row names, as R writes it, pass index_col=0.
- If every line but the header ends in a separator, pass index_col=False.
- Otherwise look for a stray separator or quotation mark, or whether the file is empty."""


class Sheet(NamedTuple):
    """The cells, with a sample in each row, and the numbers that a spreadsheet shows for those rows."""

    names: list[str]
    cells: Array
    places: Array
    unit: str

    def where(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def folded(name: object) -> str:
    return unicodedata.normalize("NFKC", text_of(tidy(name))).casefold()


def tidy(cell: Any) -> Cell:
    """Return a workbook's number as a float, and all else as text without stray spaces. A gap is empty text."""
    if isinstance(cell, str):
        # Not NFKC, which would turn 10² into 102.
        text = cell if cell.isascii() and cell.isprintable() else unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
        return " ".join(text.split())
    if pd.isna(cell):
        return ""
    return float(cell) if pd.api.types.is_number(cell) and not pd.api.types.is_bool(cell) else str(cell)


def _parsed(path: Any, options: Options) -> pd.DataFrame:
    # Cells stay text, or pandas would take the class None for a gap, and 1.201 for a fraction despite decimal=",".
    defaults: Options = {"dtype": object, "keep_default_na": False}
    options = {key: value for key, value in options.items() if key not in ("decimal", "thousands")}
    if "dtype" in options:
        raise ValueError("Leave out dtype=: the measurements become floats, and y.astype changes the labels.")
    is_workbook = str(path).lower().endswith(_WORKBOOKS)
    if not is_workbook:
        # Only the Python engine tells a missing field, as None, from an empty one.
        defaults |= {"engine": "python", "sep": None, "encoding": "utf-8-sig", "index_col": False}
        defaults |= {"skipinitialspace": True, "skip_blank_lines": False}
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Length of header", pd.errors.ParserWarning)  # fields would be lost
            warnings.filterwarnings("ignore", "Both a converter and dtype")
            frame = (pd.read_excel if is_workbook else pd.read_csv)(path, **defaults | options)
    except UnicodeError as error:
        raise ValueError(_UNDECODABLE.format((defaults | options)["encoding"])) from error
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning, pd.errors.EmptyDataError) as error:
        raise ValueError(_UNEVEN.format(str(error).partition(". ")[0])) from error
    if not isinstance(frame, pd.DataFrame) or frame.columns.nlevels > 1:
        raise ValueError("Only one table with one header can be read: give sheet_name= and header= one value each.")
    return frame


def _is_skipped(line: int, options: Options) -> bool:
    skiprows = options.get("skiprows")
    if callable(skiprows):
        return bool(skiprows(line))
    return line in skiprows if np.iterable(skiprows) else line < (skiprows or 0)


def read_lines(path: Any, options: Options) -> pd.DataFrame:
    """Return the fields of the file, the header's among them, indexed by their line numbers."""
    numbers = (line + 1 for line in count() if not _is_skipped(line, options))
    # pandas renames repeated headers, so it is told of the header only if an option may refer to it.
    refers_to_header = options.keys() & {"header", "names", "index_col", "usecols"}
    if not (refers_to_header or any(isinstance(value, dict) for value in options.values())):
        frame = _parsed(path, options | {"header": None})
        return frame.set_axis(list(islice(numbers, len(frame))))

    header = options.get("header", None if "names" in options else 0)
    frame = _parsed(path, options | {"header": header})
    fields = np.vstack([frame.columns.to_numpy(object), frame.to_numpy(object)])
    if options.get("index_col") is not None and options["index_col"] is not False:
        fields = np.column_stack([np.array(["", *frame.index], object), fields])
    first = 0 if header is None else 1 + (header if isinstance(header, int) else 0)
    return pd.DataFrame(fields, [first, *islice(numbers, first, first + len(frame))], dtype=object)


def how_to_skip(numbers: list[int], places: Array, lines: pd.DataFrame, options: Options) -> str:
    """Return the option that leaves out the lines with these numbers, of the `places` that hold anything."""
    if numbers == places[-len(numbers) :].tolist():
        return f"pass skipfooter={lines.index[-1] - numbers[0] + 1 + options.get('skipfooter', 0)}"
    return f"pass skiprows={[i for i in range(lines.index[-1]) if i + 1 in numbers or _is_skipped(i, options)]}"


def as_sheet(lines: pd.DataFrame, label: str, transpose: bool, options: Options) -> Sheet:
    """Return the rows and columns that hold anything. Refuse a header without the label, and a short line."""
    cells = np.frompyfunc(tidy, 1, 1)(lines.to_numpy(object))
    grid = cells.T if transpose else cells
    numbers = np.arange(len(grid)) + 1 if transpose else lines.index.to_numpy()
    rows, columns = (np.flatnonzero((grid != "").any(axis=axis)) for axis in (1, 0))
    if len(rows) < 2:
        raise ValueError("The table has no data below a header. Check skiprows=, or a workbook's sheet_name=.")
    used = grid[np.ix_(rows, columns)]
    _check_header(used, numbers[rows], label, transpose)
    names = [text_of(cell) or f"Unnamed: {i}" for i, cell in zip(columns, used[0], strict=True)]
    _check_widths(lines, cells != "", options)
    return Sheet(names, used[1:], numbers[rows[1:]], "column" if transpose else "row")


def _check_widths(lines: pd.DataFrame, is_filled: Array, options: Options) -> None:
    is_field = np.not_equal(lines.to_numpy(object), np.array(None))
    # The header's own width does not count, since it alone may end in a separator.
    widths = pd.Series(is_field.sum(axis=1), lines.index)[is_filled.any(axis=1)].iloc[1:]
    width = max([*widths, np.flatnonzero(is_filled.any(axis=0))[-1] + 1])
    if short := widths.index[widths < width].tolist():
        skip = how_to_skip(short, widths.index.to_numpy(), lines, options)
        raise ValueError(
            f"Line {short[0]} has {widths[short[0]]} of the table's {width} fields, so its values may have shifted. "
            f"Give it a separator for each empty cell. To leave out all such lines, {skip}."
        )


def _check_header(grid: Array, numbers: Array, label: str, transpose: bool) -> None:
    for row, number in zip(grid, numbers, strict=True):
        keys = [folded(cell) for cell in row if cell != ""]
        if folded(label) not in keys:
            continue
        holds_classes = 2 <= len(set(keys[1:])) <= len(keys[1:]) / 2  # which repeat, as headers do not
        if transpose and number != numbers[0]:
            remedy = "If the samples are in rows, leave out transpose=. Otherwise delete the columns before it."
            raise ValueError(f"{label!r} is in column {number}, not among the names in the first. {remedy}")
        if keys[0] == folded(label) and holds_classes:
            remedy = "Leave out transpose=." if transpose else "Pass transpose=True."
            cause = f"The entries beside {label!r} are repeated, as classes are and headers must not be"
            raise ValueError(f"{cause}: the samples seem to be in {'rows' if transpose else 'columns'}. {remedy}")
        if number != numbers[0]:
            raise ValueError(f"The header, with {label!r}, is in row {number}. Pass skiprows={number - 1}.")
        return
    raise ValueError(
        f"No column is named {label!r}; the first are {list(map(text_of, grid[0, :10]))}. Check label=. If those are "
        "not the headers, check skiprows=, sep=, or a workbook's sheet_name=. If the file has none, give names=."
    )

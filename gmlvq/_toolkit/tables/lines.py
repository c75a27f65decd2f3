"""From a file to its numbered lines. pandas splits them into fields, but converts none."""

import csv
import warnings
from dataclasses import dataclass
from itertools import count, islice
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

Options = dict[str, Any]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Cells stay text, or pandas would take the class None for a gap, and 1.201 for a fraction despite decimal=",".
_AS_TEXT: Options = {"dtype": object, "keep_default_na": False}
_DELIMITED: Options = {
    "engine": "python",  # no other tells a missing field, as None, from an empty one
    "sep": None,
    "encoding": "utf-8-sig",
    "index_col": False,
    "skipinitialspace": True,
    "skip_blank_lines": False,
}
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


@dataclass(frozen=True, eq=False)
class Lines:
    """The fields of a file, the header's among them, indexed by line number; and the options that gave them."""

    fields: pd.DataFrame
    options: Options

    def how_to_skip(self, unwanted: list[int], filled: list[int]) -> str:
        """Return the option that leaves out the `unwanted` of the `filled` lines, and those left out already."""
        last = self.fields.index[-1]
        are_at_the_end = unwanted == filled[-len(unwanted) :]
        if are_at_the_end:
            n_more = last - unwanted[0] + 1
            return f"pass skipfooter={self.options.get('skipfooter', 0) + n_more}"
        skipped = [number for number in range(1, last + 1) if number in unwanted or _is_skipped(number, self.options)]
        return f"pass skiprows={[number - 1 for number in skipped]}"


def read_lines(path: str | PathLike[str], options: Options) -> Lines:
    header = _header_for_pandas(options)
    frame = _parsed(path, options | {"header": header})
    if _may_refer_to_header(options):
        return Lines(_with_header_as_line(frame, header, options), options)
    numbers = _line_numbers(0, len(frame), options)
    return Lines(frame.set_axis(numbers), options)


def _may_refer_to_header(options: Options) -> bool:
    if options.keys() & {"header", "names", "index_col", "usecols"}:
        return True
    return any(isinstance(value, dict) for value in options.values())


def _header_for_pandas(options: Options) -> Any:
    """Return header=. pandas renames repeated headers, so it is told of one only if an option may refer to it."""
    if "header" in options:
        return options["header"]
    if "names" in options or not _may_refer_to_header(options):
        return None
    return 0


def _parsed(path: str | PathLike[str], options: Options) -> pd.DataFrame:
    if "dtype" in options:
        raise ValueError("Leave out dtype=: the measurements become floats, and y.astype changes the labels.")
    if str(path).lower().endswith(_WORKBOOKS):
        read = pd.read_excel
        arguments = _AS_TEXT | options
    else:
        read = pd.read_csv
        arguments = _AS_TEXT | _DELIMITED | options
    arguments.pop("decimal", None)  # these two apply later, when the text is read as numbers
    arguments.pop("thousands", None)

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Length of header", pd.errors.ParserWarning)  # fields would be lost
            warnings.filterwarnings("ignore", "Both a converter and dtype")
            frame = read(path, **arguments)
    except UnicodeError as error:
        raise ValueError(_UNDECODABLE.format(arguments["encoding"])) from error
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning, pd.errors.EmptyDataError) as error:
        first_sentence = str(error).partition(". ")[0]
        raise ValueError(_UNEVEN.format(first_sentence)) from error

    if not isinstance(frame, pd.DataFrame) or frame.columns.nlevels > 1:
        raise ValueError("Only one table with one header can be read: give sheet_name= and header= one value each.")
    return frame


def _with_header_as_line(frame: pd.DataFrame, header: Any, options: Options) -> pd.DataFrame:
    """Put the header and the row names, which pandas has set apart, back among the fields."""
    fields = np.vstack([frame.columns.to_numpy(object), frame.to_numpy(object)])
    index_col = options.get("index_col")
    if index_col is not None and index_col is not False:  # 0 is a column
        row_names = np.array(["", *frame.index], object)
        fields = np.column_stack([row_names, fields])

    if header is None:  # the names are in no line of the file
        header_number = 0
    elif isinstance(header, int):
        header_number = header + 1
    else:
        header_number = 1
    numbers = _line_numbers(header_number, len(frame), options)
    return pd.DataFrame(fields, index=[header_number, *numbers], dtype=object)


def _line_numbers(start: int, n_lines: int, options: Options) -> list[int]:
    """Return the numbers of the `n_lines` that pandas reads after the first `start`."""
    not_skipped = (number for number in count(1) if not _is_skipped(number, options))
    return list(islice(not_skipped, start, start + n_lines))


def _is_skipped(number: int, options: Options) -> bool:
    position = number - 1  # skiprows= counts from zero
    skiprows = options.get("skiprows")
    if callable(skiprows):
        return bool(skiprows(position))
    if np.iterable(skiprows):
        return position in skiprows
    return position < (skiprows or 0)

"""From cells to numbers, or to an error that names the columns that hold something else."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._core import Array
from .sheet import Cell, Options, Sheet, text_of, tidy

TRUTHS = {"true": 1.0, "false": 0.0}
# Not None or null, which may mean zero, or name a category.
_GAPS = {"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL"}
_NOTATIONS = [(decimal, mark) for decimal in ".," for mark in ("", *".,", " ", "'", "’") if mark != decimal]
_SIGNS = str.maketrans("−–‐‑－＋．", "-----+.")
_IDENTIFIER = re.compile(
    r"(.*[\W_])?id|id[\W_].*|.*(?-i:[a-z]I[Dd])|#|nr\.?|no\.|row|index|mrn|pid"
    r"|(patient|subject|participant|sample|record)[\W_]*(id|no|nr|num|number|code)?\.?",
    re.IGNORECASE,
)


def number_reader(decimal: str, thousands: str | None) -> Callable[[Cell], float]:
    """Return a function that gives a cell's number, or NaN. Thousands must come in threes, so 41.5 is never 415."""
    mark = re.sub(r"\s", " ", thousands or "")  # as in a tidy cell
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{re.escape(mark)}\d{{3}})+)" if mark else r"\d+"
    point = re.escape(decimal)
    pattern = re.compile(rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")

    def read(cell: Cell) -> float:
        if not isinstance(cell, str):
            return cell
        text = cell if cell.isascii() else cell.translate(_SIGNS)
        if pattern.fullmatch(text):
            return float(text.replace(mark, "").replace(decimal, "."))
        return TRUTHS.get(text.lower(), np.nan)

    return read


def read_numbers(sheet: Sheet, options: Options) -> tuple[Array, Array]:
    """Return the number in each cell, or NaN, and whether the cell holds text, which is neither a number nor a gap."""
    read = number_reader(options.get("decimal", "."), options.get("thousands"))
    numbers = np.array([[read(cell) for cell in row] for row in sheet.cells])
    is_text = np.isnan(numbers)
    is_text[is_text] = [cell not in _GAPS for cell in sheet.cells[is_text]]

    # pandas has compared na_values with the bare text, and so missed -999.00 for -999.
    given: Any = options.get("na_values")
    for i, name in enumerate(sheet.names if given is not None else ()):
        listed = given.get(name, ()) if isinstance(given, dict) else given
        codes = list(map(tidy, listed if pd.api.types.is_list_like(listed) else [listed]))
        is_gap = np.isin(numbers[:, i], list(map(read, codes))) | [cell in codes for cell in sheet.cells[:, i]]
        numbers[is_gap, i] = np.nan
        is_text[is_gap, i] = False
    return numbers, is_text


def check_notation(sheet: Sheet, is_text: Array, features: list[int], options: Options) -> None:
    """Refuse numbers that are written with other marks than decimal= and thousands= say, or that may be."""
    readers = {notation: number_reader(*notation) for notation in _NOTATIONS}

    def fits(cell: Cell) -> set[tuple[str, str]]:
        return {notation for notation, read in readers.items() if not np.isnan(read(cell))}

    for row, i in np.argwhere(is_text[:, features]):
        if fits(cell := sheet.cells[row, features[i]]):
            common = set.intersection(*filter(None, map(fits, set(sheet.cells[:, features].flat))))
            plainest = dict(notation for notation in reversed(_NOTATIONS) if notation in common)
            ways = [f"decimal={point!r}" + f", thousands={mark!r}" * bool(mark) for point, mark in plainest.items()]
            remedy = f"Pass {' or '.join(ways)}." if ways else "No decimal= suits all the numbers: write them alike."
            raise ValueError(f"Column {sheet.names[features[i]]!r} holds {cell!r} in {sheet.where(row)}. {remedy}")

    for i in features if "decimal" not in options else ():
        cells = [cell for cell in sheet.cells[:, i] if isinstance(cell, str) and cell not in _GAPS]
        if all(re.fullmatch(r"-?(\d{1,3}|[1-9]\d{0,2}\.\d{3})", cell) for cell in cells):
            pointed = [cell for cell in cells if "." in cell]
            hundreds = [cell for cell in cells if re.fullmatch(r"-?\d{3}", cell)]
            if pointed and hundreds:
                raise ValueError(
                    f"Column {sheet.names[i]!r} holds {pointed[0]} beside {hundreds[0]}. If the point marks thousands, "
                    "pass decimal=',', thousands='.'. If it marks a fraction, pass decimal='.'."
                )


def check_measurements(sheet: Sheet, numbers: Array, is_text: Array, features: list[int], keep: list[int]) -> None:
    """Refuse, all at once, the columns that hold text or identify the rows."""
    faults = []
    texts = [i for i in features if is_text[:, i].any()]
    for i in texts:
        row = int(is_text[:, i].argmax())
        faults.append(f"Column {sheet.names[i]!r} holds text, such as {sheet.cells[row, i]!r} in {sheet.where(row)}.")

    # Each remedy is offered for the columns that it may suit.
    words = {i: set(sheet.cells[is_text[:, i], i]) for i in texts}
    counts = np.isfinite(numbers).sum(axis=0)
    wordy = [i for i in texts if is_text[:, i].sum() > counts[i]]
    kinds = {i: len(set(sheet.cells[:, i])) / len(sheet.cells) for i in texts}
    if entries := sorted({word for i in texts if len(words[i]) <= counts[i] for word in words[i]}):
        faults.append(f"Write numbers in the place of stray entries, or make them gaps: add na_values={entries}.")
    if names := [sheet.names[i] for i in wordy]:
        faults.append(f"To leave out the columns of text, add drop={names}. Write measurements as plain numbers.")
    if names := [sheet.names[i] for i in texts if kinds[i] < (1 if i in wordy else 0.5)]:
        faults.append(f"To give each category a column of zeros and ones, add encode={names}.")

    if names := [sheet.names[i] for i in features if i not in keep and _identifies(sheet.names[i], numbers[:, i])]:
        faults.append(
            f"The columns {names} seem to number or identify the samples, and a model would learn their order. "
            f"Add drop={names}, or keep={names} if they are measurements."
        )
    if faults:
        raise ValueError("\n".join(faults))


def _identifies(name: str, column: Array) -> bool:
    values = column[np.isfinite(column)]
    if (values % 1).any() or len(set(values)) < 3:
        return False
    steps = np.diff(values)
    counts = (steps == 1).mean() > 0.75  # perhaps anew in each class
    is_shuffled_count = (np.diff(np.sort(values)) == 1).all()
    is_long = len(values) >= 8  # fewer may be in order by chance
    return bool(_IDENTIFIER.fullmatch(name) or is_long and (counts or is_shuffled_count or (steps > 0).all()))


def categories(cells: Array) -> pd.Series:
    """Return the cells as text. Of spellings that differ only in spaces or Unicode form, the commonest prevails."""
    texts = pd.Series([unicodedata.normalize("NFKC", text_of(cell)) for cell in cells])
    return texts.groupby(texts.str.replace(" ", "")).transform(lambda spellings: spellings.mode()[0])


def one_hot(name: str, cells: Array, is_gap: Array) -> pd.DataFrame:
    columns = pd.get_dummies(categories(cells).mask(is_gap), prefix=name, prefix_sep="=", dtype=float)
    columns[is_gap] = np.nan
    return columns

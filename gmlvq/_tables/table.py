"""From a sheet to X and y: the part that each column plays, and whether each row is a sample."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from .._core import Array
from .measurements import TRUTHS, categories, check_measurements, check_notation, one_hot, read_numbers
from .sheet import Sheet, as_sheet, folded, how_to_skip, read_lines, text_of, tidy

Headers = str | Iterable[str]

_NO_LABEL = ["", "NaN", "nan", "#N/A"]
_SUMMARY = r"(grand |sub)?totals?|sum|mean|average|avg|median|sd|sem|std|stdev|summe|gesamt|mittelwert|moyenne"


def read_table(
    path: str | PathLike[str],
    label: str,
    drop: Headers = (),
    *,
    encode: Headers = (),
    keep: Headers = (),
    transpose: bool = False,
    **options: Any,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read measurements and their classes from a CSV file or a workbook.

    Empty rows and columns are left out, and an unnamed first column is taken for row names.
    Whatever could be misread is refused, with the option that settles it: a title, a row of
    units or totals, a line with too few or too many fields, a repeated header, text, a column
    that identifies the samples, an empty label, and labels that differ only in case. Messages
    number the rows as a spreadsheet does.

    Parameters
    ----------
    path : str or path
        A workbook if its suffix says so, as ``.xlsx`` does, and otherwise delimited text.
    label : str
        The header of the classes. Here and below, case and surrounding spaces do not matter.
        ``None``, ``NA`` and ``null`` are classes like any other.
    drop : list of str
        Columns that are not measurements, such as an identifier.
    encode : list of str
        Columns of categories. Each category becomes a column of zeros and ones; a gap is a gap
        in all of them.
    keep : list of str
        Columns that are measurements, although they look like identifiers.
    transpose : bool
        Whether the samples are in columns, under their names, as MetaboAnalyst saves them.
    **options
        For :func:`pandas.read_csv` or :func:`pandas.read_excel`, such as ``decimal``,
        ``thousands``, ``na_values``, ``encoding``, ``sep``, ``skiprows``, ``skipfooter`` and
        ``sheet_name``. Text is taken to be UTF-8, and pandas tells the separator from the header.
        There is no ``dtype``.

    Returns
    -------
    X : DataFrame
        Floats, with NaN for an empty cell, ``NA``, ``n/a`` and the like. Its index is the file's
        row names, if it has any.
    y : Series
        The classes, as numbers or booleans if all of them are, and otherwise as text.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from gmlvq.datasets import read_table
    >>> folder = TemporaryDirectory()
    >>> path = Path(folder.name, "patients.csv")
    >>> _ = path.write_text('''ID;Age;CRP;Sex;Diagnosis
    ... P1;41,5;<0,1;f;None
    ... P2;63;12,5;m;Sepsis
    ... P3;58;7;f;Sepsis''')
    >>> read_table(path, label="diagnosis", drop=["id"])
    Traceback (most recent call last):
    ValueError: Column 'Age' holds '41,5' in row 2. Pass decimal=','.
    >>> read_table(path, label="diagnosis", drop=["id"], decimal=",")
    Traceback (most recent call last):
    ValueError: Column 'CRP' holds text, such as '<0,1' in row 2.
    Column 'Sex' holds text, such as 'f' in row 2.
    Write numbers in the place of stray entries, or make them gaps: add na_values=['<0,1'].
    To leave out the columns of text, add drop=['Sex']. Write measurements as plain numbers.
    To give each category a column of zeros and ones, add encode=['Sex'].
    >>> X, y = read_table(path, label="diagnosis", drop=["id"], decimal=",", na_values=["<0,1"], encode=["sex"])
    >>> X
        Age   CRP  Sex=f  Sex=m
    0  41.5   NaN    1.0    0.0
    1  63.0  12.5    0.0    1.0
    2  58.0   7.0    1.0    0.0
    >>> y.tolist()
    ['None', 'Sepsis', 'Sepsis']
    >>> folder.cleanup()
    """
    lines = read_lines(path, options)
    sheet = as_sheet(lines, label, transpose, options)
    numbers, is_text = read_numbers(sheet, options)
    is_gap = np.isnan(numbers) & ~is_text

    target, *others = _find(sheet, [label], "label")
    if others:
        raise ValueError(f"More than one column is named {label!r}. Rename one in the file.")
    encoded = _find(sheet, encode, "encode")
    named = {target, *_find(sheet, drop, "drop")}
    row_names = [i for i in _row_names(sheet, numbers) if i not in named and i not in encoded]
    unused = {*named, *row_names, *np.flatnonzero(is_gap.all(axis=0))}
    used = [i for i in range(len(sheet.names)) if i not in unused]
    features = [i for i in used if i not in encoded]
    _check_names(sheet, used)

    labels = categories(sheet.cells[:, target])
    reasons = np.select(
        [
            _holds_units(sheet.cells[:, features], numbers[:, features], is_text[:, features]),
            _is_summary(sheet, labels, numbers[:, features], target),
            _lacks_label(labels, numbers[:, target], is_text[:, target]),
        ],
        ["holds no numbers, but units or headers", "seems to hold totals or averages", "has no label"],
        "",
    )
    if labels.isin(_NO_LABEL).all():
        raise ValueError(f"The column {label!r} is empty. Check label=.")
    if strays := np.flatnonzero(reasons).tolist():
        places = sheet.places[strays].tolist()
        skip = f"delete {places}" if transpose else how_to_skip(places, sheet.places, lines, options)
        faults = [f"{sheet.where(row).capitalize()} {reasons[row]}." for row in strays[:5]]
        raise ValueError(f"{' '.join(faults)} Mend the file, or to leave out all such {sheet.unit}s, {skip}.")
    y = _classes(sheet, labels, numbers[:, target]).rename(sheet.names[target])

    check_notation(sheet, is_text, features, options)
    check_measurements(sheet, numbers, is_text, features, _find(sheet, keep, "keep"))
    X = pd.DataFrame(numbers[:, features], columns=[sheet.names[i] for i in features])
    X = pd.concat(
        [X, *(one_hot(sheet.names[i], sheet.cells[:, i], is_gap[:, i]) for i in used if i in encoded)], axis=1
    )
    index = _index(sheet, numbers, row_names)
    return X.set_axis(index), y.set_axis(index)


def _find(sheet: Sheet, wanted: Headers, option: str) -> list[int]:
    found = []
    keys = list(map(folded, sheet.names))
    for name in [wanted] if isinstance(wanted, str) else wanted:
        # An exact match comes first, since Ca and CA may both be columns.
        among, key = (sheet.names, tidy(name)) if tidy(name) in sheet.names else (keys, folded(name))
        if key not in among:
            nearest = get_close_matches(str(name), sheet.names, cutoff=0)
            raise ValueError(f"{option}= names {name!r}, but no column is named so. The nearest are {nearest}.")
        found += [i for i, other in enumerate(among) if other == key]
    return found


def _row_names(sheet: Sheet, numbers: Array) -> list[int]:
    """Return the columns that name the rows: unnamed ones in front, and those that pandas or readr saved again."""
    found: list[int] = []
    for i, name in enumerate(sheet.names):
        is_leading = i == len(found) and name.startswith("Unnamed: ")
        is_header = i == 0 and sheet.unit == "column" and len(set(sheet.cells[:, 0])) == len(sheet.cells)
        is_saved_again = re.fullmatch(r"Unnamed: 0(\.\d+)*|\.\.\.1", name)
        if (is_leading or is_header or is_saved_again) and not (numbers[np.isfinite(numbers[:, i]), i] % 1).any():
            found.append(i)
    return found


def _index(sheet: Sheet, numbers: Array, row_names: list[int]) -> pd.Index:
    plain = pd.RangeIndex(len(numbers))
    for i in row_names:
        if not any(np.array_equal(numbers[:, i], plain + start) for start in (0, 1)):
            is_whole = np.isfinite(numbers[:, i]).all() and (abs(numbers[:, i]) < 2**53).all()
            return pd.Index(numbers[:, i].astype(np.int64) if is_whole else list(map(text_of, sheet.cells[:, i])))
    return plain


def _check_names(sheet: Sheet, used: list[int]) -> None:
    names = [sheet.names[i] for i in used]
    if not names:
        raise ValueError("No column of measurements is left beside the label. Check drop= and sep=.")
    if unnamed := [name for name in names if name.startswith("Unnamed: ")]:
        row = int((sheet.cells[:, sheet.names.index(unnamed[0])] != "").argmax())
        raise ValueError(
            f"Some values have no header, the first in {sheet.where(row)}. If a stray separator has shifted that line, "
            f"mend it. Otherwise give them a header in the file, or add drop={unnamed}."
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"The headers {repeated} are repeated. Rename them in the file, or add drop={repeated}.")


def _lacks_label(labels: pd.Series, numbers: Array, is_text: Array) -> Array:
    if np.isfinite(numbers).any() and not is_text.any():  # among numbers, NA is no name
        return np.isnan(numbers)
    return labels.isin(_NO_LABEL).to_numpy()


def _holds_units(cells: Array, X: Array, is_text: Array) -> Array:
    """Return whether each row has words, and no number, where the others have numbers."""
    is_number = np.isfinite(X)
    is_odd = is_text & (is_number.sum(axis=0) > is_text.sum(axis=0)) & ~is_number.any(axis=1, keepdims=True)
    is_odd[is_odd] = [not re.fullmatch(r"\W*\d[\d., ']*", cell) for cell in cells[is_odd]]  # <0.1 is no word
    return is_odd.any(axis=1)


def _is_summary(sheet: Sheet, labels: pd.Series, X: Array, target: int) -> Array:
    """Return whether each row holds totals or averages, as its label, its values or its identifier tell."""
    is_called_so = [bool(re.search(rf"\b({_SUMMARY}|min|max|count)\b", label.casefold())) for label in labels]
    # A real class, such as Total beside Partial, has more than one row.
    is_summary = (_sums_up(X) | is_called_so) & ~labels.duplicated(keep=False).to_numpy()
    first = pd.Series([folded(cell).strip(":.") for cell in sheet.cells[:, 0]])
    is_named_so = first.str.fullmatch(_SUMMARY).to_numpy(bool)
    has_identifiers = target != 0 and first[~is_named_so].is_unique
    return is_summary | (is_named_so & has_identifiers)


def _sums_up(X: Array) -> Array:
    """Return whether each row holds the sums or the means of the others, to within rounding."""
    frame = pd.DataFrame(X)
    sums, means, tolerance = frame.sum().to_numpy(), frame.mean().to_numpy(), frame.std().to_numpy() / 20
    is_known = np.isfinite(X) & (tolerance > 0)
    agrees = (abs(X - sums / 2) < tolerance) | (abs(X - means) < tolerance)
    return (agrees | ~is_known).all(axis=1) & (is_known.sum(axis=1) > 1) & (len(X) > 4)


def _classes(sheet: Sheet, labels: pd.Series, numbers: Array) -> pd.Series:
    if labels.str.lower().isin(list(TRUTHS)).all():
        return pd.Series(numbers == 1)
    if np.isfinite(numbers).all():
        return pd.Series(numbers if (numbers % 1).any() else numbers.astype(np.int64))
    spellings = labels.drop_duplicates()
    for _, alike in spellings.groupby(spellings.str.casefold().str.replace(" ", "").str.rstrip(".,;")):
        if len(alike) > 1:
            places = " and ".join(f"{text!r} in {sheet.where(row)}" for row, text in alike.items())
            raise ValueError(
                f"The labels {places} differ only in case or punctuation. "
                "In the file, spell them alike if they are one class, and more differently if not."
            )
    return labels

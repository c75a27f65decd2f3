"""The part that each column plays."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from .cells import folded, tidy
from .contents import Contents
from .sheet import UNNAMED, Sheet, some_headers

Headers = str | Iterable[str]

# The headers that pandas and readr give to row names, which are then saved with the table.
_SAVED_ROW_NAMES = re.compile(r"Unnamed: 0(\.\d+)*|\.\.\.1")


@dataclass(frozen=True)
class Roles:
    """Positions of columns. X is made of the `measured` and the `encoded`, but for the `nuisances`.

    The user vouches for the `kept`.
    """

    label: int
    row_names: list[int]
    measured: list[int]
    encoded: list[int]
    kept: list[int]
    nuisances: list[int]


def assign_roles(
    contents: Contents, label: str, drop: Headers, encode: Headers, keep: Headers, nuisance: Headers
) -> Roles:
    sheet = contents.sheet
    labelled = _find(sheet, label, "label")
    if len(labelled) > 1:
        raise ValueError(f"More than one column is named {label!r}. Rename one in the file.")
    to_encode = _find(sheet, encode, "encode")
    nuisances = _find(sheet, nuisance, "nuisance")
    dropped = set(_find(sheet, drop, "drop")).difference(nuisances)
    to_encode += [i for i in nuisances if not len(contents.column(i).values)]

    spoken_for = {*labelled, *to_encode, *dropped, *nuisances}
    row_names = [i for i in _row_names(contents) if i not in spoken_for]
    empty = np.flatnonzero(contents.is_gap.all(axis=0))
    unused = {*labelled, *dropped, *row_names, *empty}
    used = [i for i in range(len(sheet.names)) if i not in unused]
    _check_names(sheet, [i for i in used if i not in nuisances])

    return Roles(
        label=labelled[0],
        row_names=row_names,
        measured=[i for i in used if i not in to_encode],
        encoded=[i for i in used if i in to_encode],
        kept=_find(sheet, keep, "keep"),
        nuisances=nuisances,
    )


def _find(sheet: Sheet, wanted: Headers, option: str) -> list[int]:
    """Return the positions of the columns that an option names."""
    if isinstance(wanted, str):
        wanted = [wanted]
    folded_names = [folded(name) for name in sheet.names]
    found = []
    for name in wanted:
        # An exact match comes first, since Ca and CA may both be columns.
        matches = _positions(tidy(name), sheet.names) or _positions(folded(name), folded_names)
        if not matches:
            nearest = get_close_matches(str(name), sheet.names)
            hint = f"The nearest are {nearest}" if nearest else f"The columns are {some_headers(sheet.names)}"
            raise ValueError(f"{option}= names {name!r}, but no column is named so. {hint}.")
        found += matches
    return found


def _positions(wanted: object, names: list[str]) -> list[int]:
    return [i for i, name in enumerate(names) if name == wanted]


def _row_names(contents: Contents) -> list[int]:
    """Return the columns that name the rows."""
    sheet = contents.sheet
    found: list[int] = []
    for i, name in enumerate(sheet.names):
        column = contents.column(i)
        is_unnamed_in_front = i == len(found) and name.startswith(UNNAMED)
        is_transposed_header = i == 0 and sheet.is_transposed and len(set(column.cells)) == len(column.cells)
        may_name_rows = is_unnamed_in_front or is_transposed_header or _SAVED_ROW_NAMES.fullmatch(name)
        if may_name_rows and not column.has_fractions:
            found.append(i)
    return found


def _check_names(sheet: Sheet, used: list[int]) -> None:
    """Refuse the columns of X unless there are some, each with a header of its own."""
    names = [sheet.names[i] for i in used]
    if not names:
        raise ValueError("No column of measurements is left beside the label. Check drop= and sep=.")

    unnamed = [name for name in names if name.startswith(UNNAMED)]
    if unnamed:
        cells = sheet.cells[:, sheet.names.index(unnamed[0])]
        row = np.flatnonzero(cells != "")[0]
        raise ValueError(
            f"Some values have no header, the first in {sheet.where(row)}. If a stray separator has shifted that line, "
            f"mend it. Otherwise give them a header in the file, or add drop={unnamed}."
        )

    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"The headers {repeated} are repeated. Rename them in the file, or add drop={repeated}.")

"""A model as intercepts and weights, and as a file for a spreadsheet."""

import csv
import io
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from .._files import replacing
from .._fit.model import Model

_FORMULA = re.compile(r"^(?=\s*[=+\-@])")
_CONTROL = re.compile(r"[\x00-\x1f]")


def scorecard_of(model: Model, names: list[str]) -> pd.DataFrame:
    """Under one Λ all distances share xᵀΛx, and minus the rest, 2wᵀΛx − wᵀΛw, is linear in x."""
    metric = model.metric
    if metric.is_local:
        raise ValueError(
            "A model with local matrices has no scorecard: its borders are curved, so no weighted sum of the "
            "features gives its predictions. Use GMLVQ or GRLVQ, with more prototypes if need be, or use explain."
        )
    W, omega = model.standard
    V = metric.forth(W, omega)
    columns = model.columns
    weights = 2 * metric.back(V, omega) / np.where(columns.std > 0, columns.std, np.inf)
    intercepts = -np.vecdot(V, V) - weights @ columns.mean

    scores = model.unit * np.vstack([intercepts, weights.T])
    scores -= scores.mean(axis=1, keepdims=True)  # what all prototypes share decides nothing
    first = "(intercept)" if "intercept" in names else "intercept"
    return pd.DataFrame(scores, pd.Index([first, *names], name="feature"), model.prototype_labels)


def write_scorecard(card: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    writers = {".csv": _as_csv, ".xlsx": _as_workbook}
    suffix = Path(path).suffix.lower()
    if suffix not in writers:
        raise ValueError(f"A scorecard is written to a .csv or an .xlsx file; got {os.fspath(path)!r}.")
    content = writers[suffix](card.rename(index=_on_one_line, columns=_on_one_line))
    with replacing(path) as file:
        file.write(content)


def _on_one_line(name: object) -> object:
    return _CONTROL.sub(" ", name) if isinstance(name, str) else name


def _marked_as_text(name: object) -> object:
    return _FORMULA.sub("'", name) if isinstance(name, str) else name


def _as_csv(card: pd.DataFrame) -> bytes:
    """Quote all text, or a spreadsheet that splits at semicolons would begin a new cell within a name."""
    marked = card.rename(index=_marked_as_text, columns=_marked_as_text)
    return marked.to_csv(quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def _as_workbook(card: pd.DataFrame) -> bytes:
    """Lay out the weights beside a column for one row's values, below that row's scores and its class."""
    from openpyxl import Workbook  # on demand: it is slow to import
    from openpyxl.utils import get_column_letter

    letters = [get_column_letter(3 + j) for j in range(card.shape[1])]
    last_row = 3 + len(card)
    values = f"$B$4:$B${last_row}"
    scores = f"C2:{letters[-1]}2"
    classes = f"C3:{letters[-1]}3"
    prediction = f"INDEX({classes},MATCH(MAX({scores}),{scores},0))"

    book = Workbook()
    sheet = book.active
    sheet.title = "scorecard"
    sheet.append(["predicted class", f'=IF(COUNT({values})<{len(card)},"enter every value",{prediction})'])
    sheet.append(["score", None, *(f"=SUMPRODUCT({values},{letter}4:{letter}{last_row})" for letter in letters)])
    sheet.append(["feature", "value", *card.columns.tolist()])
    for name, weights in zip(card.index, card.to_numpy().tolist(), strict=True):
        sheet.append([name, None, *weights])
    sheet["B4"] = 1  # the intercept's factor

    for cell in (*sheet[3], *sheet["A"]):
        if isinstance(cell.value, str):
            cell.data_type = "s"
            cell.quotePrefix = True  # so that it stays text even when it is edited
    sheet.column_dimensions["A"].width = 32
    sheet.column_dimensions["B"].width = 18
    sheet.freeze_panes = "C4"

    file = io.BytesIO()
    book.save(file)
    return file.getvalue()

"""Reading a model's decisions: why one sample got its class, the model as a scorecard, and the reject curve."""

import csv
import math
import os
import re
from collections.abc import Hashable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._core import Array
from .diagnostics import without_shifts
from .io import replacing
from .state import Fitted

_SHOWN = 10


def plain(value: float, resolution: float | None = None) -> str:
    """Write a value down to the first digit of `resolution`, which is by default a thousandth of it."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else str(value)
    if value and not 1e-7 < abs(value) < 1e12 and not (resolution and 1e-8 < resolution < 1e12):
        return f"{value:.4g}".replace("-", "−")
    decimals = max(-math.floor(math.log10(resolution or abs(value) / 1000 or 1)), 0)
    return f"{value:z,.{decimals}f}".replace("-", "−")


@dataclass(frozen=True, repr=False)
class Explanation:
    """The two prototypes that decided a prediction, and what each feature added to the margin between them.

    Attributes
    ----------
    label, rival_label
        The predicted class and the runner-up.
    prototype, rival : int
        Their nearest prototypes, as rows of `prototypes_`.
    margin : float
        The distance to `rival` minus that to `prototype`.
    certainty : float
        The margin over the sum of the two distances.
    features : DataFrame
        A row for each feature, the most telling first: its ``value`` (NaN if it was missing), the two
        prototypes' values, its ``contribution`` to the margin, and that as a ``share`` of the margin. The
        shares sum to one, and a negative one speaks for the other class. If the model ignores some directions,
        they are projected out before the contributions are computed.
    """

    label: Hashable
    rival_label: Hashable
    prototype: int
    rival: int
    margin: float
    certainty: float
    features: pd.DataFrame

    def _summary(self) -> str:
        n_features = len(self.features)
        shown = (
            f"The {_SHOWN} most telling of {n_features} features"
            if n_features > _SHOWN
            else "The features"
        )
        return (
            f"Predicted {self.label!r} rather than {self.rival_label!r}, with certainty {self.certainty:.2f}.\n"
            f"{shown}; a negative share of the margin speaks for {self.rival_label!r}."
        )

    def _table(self) -> pd.DataFrame:
        leading = self.features.head(_SHOWN)
        table = leading[["value", "prototype", "rival"]].map(plain)
        table.columns = [
            "this sample",
            f"prototype of {self.label}",
            f"prototype of {self.rival_label}",
        ]
        return table.assign(share=[plain(100 * share, 1) + "%" for share in leading["share"]])

    def __repr__(self) -> str:
        return f"{self._summary()}\n{self._table().to_string()}"

    def _repr_html_(self) -> str:
        # MathJax would take the text between two dollar signs for a formula.
        content = f"<p>{escape(self._summary())}</p>{self._table().to_html(border=0)}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def explain_sample(model: Fitted, X: Array) -> Explanation:
    """Split d(x, rival) − d(x, winner) among the features, for the one sample in X.

    Under one shared Λ, feature i gets 2mᵢ[Λ(winner − rival)]ᵢ, where m is the offset of x from the
    prototypes' midpoint. That is its distance from the decision boundary times its weight in the boundary's normal.
    """
    labels = model.metric.labels
    ranking = model.ranking(X)[0]
    own = int(ranking.argmin())
    rival = int(np.where(labels == labels[own], np.inf, ranking).argmin())

    W, omega = model.on_scores
    m = without_shifts(model, X)[0] - (W[own] + W[rival]) / 2
    h = (W[own] - W[rival]) / 2
    # Λm and Λh, for each prototype's Λ.
    Lm, Lh = (
        model.metric.times_lambda(np.broadcast_to(vector, W.shape), omega) for vector in (m, h)
    )
    parts = (
        2 * m * (Lh[rival] + Lh[own]) + m * (Lm[rival] - Lm[own]) + h * (Lh[rival] - Lh[own])
    )
    margin = parts.sum()

    features = {
        "value": X[0].astype(float),
        "prototype": model.prototypes[own],
        "rival": model.prototypes[rival],
        "contribution": model.unit * parts,
        "share": parts / (margin or np.nan),
    }
    classes = model.prototype_labels.tolist()
    return Explanation(
        label=classes[own],
        rival_label=classes[rival],
        prototype=own,
        rival=rival,
        margin=float(model.unit * margin),
        certainty=float(margin / max(model.distances(X)[0, [own, rival]].sum(), 1e-300)),
        features=pd.DataFrame(features, model.titles).iloc[
            np.argsort(-np.abs(parts), kind="stable")
        ],
    )


def reject_curve(certainty: Array, is_correct: Array, weight: Any = 1.0) -> pd.DataFrame:
    """Return what is gained by leaving the least certain samples unclassified."""
    order = np.argsort(certainty)
    thresholds, firsts = np.unique(certainty[order], return_index=True)

    def total_kept(values: Array) -> Array:
        return np.cumsum((weight * values)[order][::-1])[::-1][firsts]

    kept = total_kept(np.ones(len(order)))
    columns = {"rejected": 1 - kept / kept[0], "accuracy": total_kept(is_correct) / kept}
    return pd.DataFrame({"threshold": thresholds} | columns)


def scorecard_of(model: Fitted) -> pd.DataFrame:
    """Under one Λ all distances share xᵀΛx, and minus the rest, 2wᵀΛx − wᵀΛw, is linear in x."""
    if model.metric.is_local:
        raise ValueError(
            "A model with local matrices has no scorecard: its decision boundaries are curved, so no weighted sum of "
            "the features gives its predictions. Use GMLVQ or GRLVQ, with more prototypes if need be, or use explain."
        )
    W, omega = model.on_scores
    normals = model.metric.times_lambda(W, omega)
    weights = 2 * normals / model.standardizer.divisor
    intercepts = -np.vecdot(normals, W) - weights @ model.standardizer.mean

    scores = model.unit * np.vstack([intercepts, weights.T])
    scores -= scores.mean(axis=1, keepdims=True)  # what all prototypes share decides nothing
    first = "(intercept)" if "intercept" in model.titles else "intercept"
    return pd.DataFrame(
        scores, pd.Index([first, *model.titles], name="feature"), model.prototype_labels
    )


def write_scorecard(card: pd.DataFrame, path: Any) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".xlsx"):
        raise ValueError(
            f"A scorecard is written to a .csv or an .xlsx file; got {os.fspath(path)!r}."
        )
    card = _renamed(card, r"[\x00-\x1f]", " ")
    with replacing(path) as file:
        if suffix == ".xlsx":
            _workbook(card).save(file)
        else:
            # Mark formulas as text. Quote all text, or a spreadsheet that splits at semicolons would cut a name.
            _renamed(card, r"^(?=\s*[=+\-@])", "'").to_csv(
                file, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig"
            )


def _renamed(card: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    def rename(name: object) -> object:
        return re.sub(pattern, replacement, name) if isinstance(name, str) else name

    return card.rename(index=rename, columns=rename)


def _workbook(card: pd.DataFrame) -> Any:
    """Lay out the weights beside a column for one sample's values, below that sample's scores and its class."""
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
    sheet.append(
        [
            "predicted class",
            f'=IF(COUNT({values})<{len(card)},"enter every value",{prediction})',
        ]
    )
    sheet.append(
        [
            "score",
            None,
            *(f"=SUMPRODUCT({values},{letter}4:{letter}{last_row})" for letter in letters),
        ]
    )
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
    return book

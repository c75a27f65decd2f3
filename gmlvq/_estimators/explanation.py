"""Why one row got its class."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from html import escape

import numpy as np
import pandas as pd

from .._core import Array
from .._fit.model import Model
from .._numbers import percent, plain

_SHOWN = 10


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
        The rival's distance minus the winner's.
    certainty : float
        The margin over the sum of the two distances.
    features : DataFrame
        A row for each feature, the most telling first: its ``value`` (NaN if it was missing),
        the two prototypes' values, its ``contribution`` to the margin, and that as a ``share``
        of the margin. The shares sum to one, and a negative one speaks for the rival. They are
        of the row without its part along any directions that the model ignores.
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
        shown = f"The {_SHOWN} most telling of {n_features} features" if n_features > _SHOWN else "The features"
        return (
            f"Predicted {self.label!r} rather than {self.rival_label!r}, with certainty {self.certainty:.2f}.\n"
            f"{shown}; a negative share of the margin speaks for {self.rival_label!r}."
        )

    def _table(self) -> pd.DataFrame:
        leading = self.features.head(_SHOWN)
        table = leading[["value", "prototype", "rival"]].map(plain)
        table.columns = ["this row", f"prototype of {self.label}", f"prototype of {self.rival_label}"]
        return table.assign(share=leading["share"].map(percent).to_numpy())

    def __repr__(self) -> str:
        return f"{self._summary()}\n{self._table().to_string()}"

    def _repr_html_(self) -> str:
        # MathJax would take the text between two dollar signs for a formula.
        content = f"<p>{escape(self._summary())}</p>{self._table().to_html(border=0)}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def explain_row(model: Model, row: Array, names: list[str]) -> Explanation:
    """Explain the prediction for a table of one row."""
    labels = model.metric.labels
    ranking = model.ranking(row)[0]
    own = int(ranking.argmin())
    rival = int(np.where(labels == labels[own], np.inf, ranking).argmin())

    parts = _contributions(model, model.unshifted(row)[0], own, rival)
    margin = parts.sum()
    distances = model.distances(row)[0]

    features = {
        "value": row[0],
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
        certainty=float(margin / max(distances[own] + distances[rival], 1e-300)),
        features=pd.DataFrame(features, names).iloc[np.argsort(-np.abs(parts), kind="stable")],
    )


def _contributions(model: Model, x: Array, own: int, rival: int) -> Array:
    """Split d(x, rival) − d(x, own) among the features.

    Under one shared Λ, feature i gets 2mᵢ[Λ(w − rival)]ᵢ, where m is the offset of x from the
    prototypes' midpoint. That is its distance from the boundary times its weight in the boundary's normal.
    """
    W, omega = model.standard
    pair = replace(model.metric, matrix_of=model.metric.matrix_of[[own, rival]])
    m = x - (W[own] + W[rival]) / 2
    h = (W[own] - W[rival]) / 2

    def under_both(vector: Array) -> Array:
        """Return Λ times the vector, for the winner's Λ and for the rival's."""
        return pair.back(pair.forth(np.array([vector, vector]), omega), omega)

    own_m, rival_m = under_both(m)
    own_h, rival_h = under_both(h)
    return 2 * m * (rival_h + own_h) + m * (rival_m - own_m) + h * (rival_h - own_h)

"""Why one row got its class."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._core import Array


@dataclass(frozen=True)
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
        of the margin. The shares sum to one, and a negative one speaks for the rival.
    """

    label: Any
    rival_label: Any
    prototype: int
    rival: int
    margin: float
    certainty: float
    features: pd.DataFrame


def contributions(x: Array, w: Array, w_rival: Array, omega: Array, omega_rival: Array) -> Array:
    """Split d(x, rival) − d(x, w) among the features.

    Under one shared Λ, feature i gets 2(x − m)ᵢ [Λ(w − rival)]ᵢ, where m is the midpoint of the
    prototypes: its offset from the boundary times its weight in the boundary's normal.
    """

    def quadratic(a: Array, b: Array, sign: int) -> Array:
        rival, own = (O**2 * b if O.ndim == 1 else O.T @ (O @ b) for O in (omega_rival, omega))
        return a * (rival + sign * own)

    m, h = x - (w + w_rival) / 2, (w - w_rival) / 2
    return 2 * quadratic(m, h, 1) + quadratic(m, m, -1) + quadratic(h, h, -1)

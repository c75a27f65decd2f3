"""What stays fixed while a solver moves the parameters, and while γ or β change."""

from dataclasses import dataclass
from typing import NamedTuple

from . import Array
from .linear import LinearMap
from .metric import Metric
from .table import Rows


class Parameters(NamedTuple):
    """What a solver moves: the prototypes and Ω."""

    W: Array
    omega: Array


@dataclass(frozen=True, eq=False)
class Problem:
    """The rows, and the kind of model that is to fit them."""

    table: Rows  # its weights sum to one
    metric: Metric
    lift: LinearMap  # takes Ω from the table's coordinates to those in which it is penalised and normalised

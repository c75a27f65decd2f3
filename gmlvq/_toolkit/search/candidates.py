"""The models that a search tries."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core import Array
from ..._estimators.base import Estimator
from ..._estimators.models import GMLVQ, GRLVQ, LGMLVQ
from ..._estimators.nuisance import NEEDS_A_MATRIX

METRICS = ("sparse", "diagonal", "full", "local")
_MODELS: dict[str, type[GMLVQ | GRLVQ | LGMLVQ]] = {"sparse": GMLVQ, "diagonal": GRLVQ, "full": GMLVQ, "local": LGMLVQ}

_ROWS_PER_PROTOTYPE = 3  # at least
_MOST_LOCAL_ENTRIES = 150_000  # of all local matrices together, which are slow beyond that


@dataclass(frozen=True)
class Candidate:
    name: str
    metric: str
    per_class: int  # prototypes, if the class has enough rows
    # Many prototypes act as nearest neighbours do, and want a metric near the Euclidean one. So they get the nuclear
    # norm, with this β over the root of the data's rank, and stop early. Without it, a candidate has the defaults.
    nuclear: float | None = None
    gamma: float = 10.0
    n_iterations: int = 15
    matrix_per: str = "prototype"
    least_rows: int = 0

    def counts(self, class_sizes: Array) -> Array:
        """Return the number of each class's prototypes."""
        return np.clip(class_sizes // _ROWS_PER_PROTOTYPE, 1, self.per_class)

    def suits(self, class_sizes: Array, n_columns: int) -> bool:
        counts = self.counts(class_sizes)
        rank = min(class_sizes.sum(), n_columns)
        n_matrices = len(counts) if self.matrix_per == "class" else counts.sum()
        is_too_large = self.metric == "local" and n_matrices * rank**2 > _MOST_LOCAL_ENTRIES
        has_lost_its_point = counts.max() == 1 < self.per_class
        return class_sizes.sum() >= self.least_rows and not (is_too_large or has_lost_its_point)

    def built_for(self, y: Array, n_columns: int, shared: Mapping[str, Any]) -> Estimator:
        """Return the estimator for a table that has these labels, with the arguments that all candidates share."""
        classes, sizes = np.unique(y, return_counts=True)
        counts = self.counts(sizes).tolist()
        per_class = counts[0] if len(set(counts)) == 1 else dict(zip(classes.tolist(), counts, strict=True))
        model = _MODELS[self.metric](prototypes_per_class=per_class, gamma=self.gamma, **shared)
        if self.metric == "sparse":
            model.set_params(penalty="sparse")
        if self.metric == "local":
            model.set_params(matrix_per=self.matrix_per)
        if self.nuclear is not None:
            beta = float(f"{self.nuclear / min(len(y), n_columns) ** 0.5:.2g}")
            model.set_params(penalty="nuclear", beta=beta, max_iter=self.n_iterations, tol=0.0)
        return model


# The easiest to read come first. The book's page on the search says how they were chosen.
_CANDIDATES = [
    Candidate("sparse", "sparse", 1),
    Candidate("diagonal", "diagonal", 1),
    Candidate("full", "full", 1),
    Candidate("full, 3 a class", "full", 3),
    Candidate("local", "local", 1),
    Candidate("full, 15 a class", "full", 15, nuclear=-0.1, gamma=1.5),
    Candidate("full, 40 a class", "full", 40, nuclear=-0.05, gamma=3.0, n_iterations=40, least_rows=1500),
    Candidate("full, 60 a class", "full", 60, nuclear=-0.3, gamma=4.0, n_iterations=5),
    Candidate("local by class, 10 a class", "local", 10, nuclear=-0.2, gamma=2.0, matrix_per="class"),
    Candidate("local, 8 a class", "local", 8, nuclear=-0.2, gamma=4.0, least_rows=1500),
]


def candidates_for(metrics: object, class_sizes: Array, n_columns: int, must_ignore: bool = False) -> list[Candidate]:
    """Return those of the wanted metrics that suit a table."""
    wanted = [metrics] if isinstance(metrics, str) else metrics
    if not (isinstance(wanted, Collection) and len(wanted) and all(metric in METRICS for metric in wanted)):
        raise ValueError(f"metrics must name one or more of {list(METRICS)}; got {metrics!r}.")
    if must_ignore:
        wanted = [metric for metric in wanted if metric != "diagonal"]
        if not wanted:
            raise ValueError(NEEDS_A_MATRIX)
    found = [each for each in _CANDIDATES if each.metric in wanted and each.suits(class_sizes, n_columns)]
    if not found:
        raise ValueError(
            f"Local metrics on {n_columns} columns would be too slow to search. Add another kind to metrics, "
            "or use LGMLVQ with n_components."
        )
    return found

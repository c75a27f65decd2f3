"""What a validation is asked for, and what its fits leave behind."""

from collections.abc import Hashable
from dataclasses import dataclass

from sklearn.base import BaseEstimator

from ..._core import Array
from .folds import Fold, Reference
from .sample import Sample


@dataclass(frozen=True)
class Request:
    sample: Sample
    baselines: dict[str, BaseEstimator]
    positive: Hashable
    n_permutations: int
    seed: int | None

    def positive_among(self, classes: Array) -> int | None:
        """Return the number of the positive class, which only two classes have."""
        labels = classes.tolist()
        if self.positive is None:
            return 1 if len(labels) == 2 else None
        if len(labels) != 2:
            one = self.positive if self.positive in labels else labels[-1]
            raise ValueError(
                f"positive= is for two classes, but there are {len(labels)}. Set it to None. "
                f"Or, to detect one among them, pass y == {one!r} for the labels."
            )
        if self.positive not in labels:
            raise ValueError(f"positive={self.positive!r} is not one of the classes {labels}.")
        return labels.index(self.positive)


@dataclass(frozen=True)
class Outcome:
    estimator: BaseEstimator
    reference: Reference
    scheme: str | None  # None for a model that came fitted
    folds: list[Fold]
    positive: int | None
    under_shuffling: list[float]  # the balanced accuracies
    warned: list[Warning]

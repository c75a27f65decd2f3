"""Finding our model inside pipelines and searches."""

from contextlib import suppress
from dataclasses import dataclass

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._fit.model import Model
from .base import Estimator, header_of, model_of


@dataclass(frozen=True)
class Unwrapped:
    """The fitted estimator at the end, its model, the names of the columns that it sees, and the steps before it."""

    estimator: Estimator
    model: Model
    names: list[str]
    before: Pipeline | None

    def prepared(self, X: ArrayLike) -> ArrayLike:
        """Return X as the estimator sees it."""
        if self.before is None:
            return X
        return self.before.transform(X)


def unwrap(estimator: BaseEstimator) -> Unwrapped:
    steps: list[BaseEstimator] = []
    while not isinstance(estimator, Estimator):
        if isinstance(estimator, Pipeline):
            steps += [step for _, step in estimator.steps[:-1] if step is not None and step != "passthrough"]
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            raise TypeError(
                "Expected a gmlvq model, or a pipeline or fitted search that ends in one; "
                f"got {type(estimator).__name__}."
            )

    model = model_of(estimator)
    header = header_of(estimator)
    if not steps:
        return Unwrapped(estimator, model, header.titles, None)

    before = Pipeline([(f"step{i}", step) for i, step in enumerate(steps)])
    names = header.titles
    if header.names is None:
        with suppress(AttributeError):  # a step that cannot name its output
            names = [str(name) for name in before.get_feature_names_out()]
    return Unwrapped(estimator, model, names, before)

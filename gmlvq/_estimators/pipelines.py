"""Finding our model inside pipelines and searches."""

from contextlib import suppress
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .fitted import Fitted


def unwrap(estimator: Any) -> tuple[Any, list[str], Pipeline | None]:
    """Return the fitted model at the end, the names of the columns that it sees, and the steps before it."""
    steps: list[Any] = []
    model = estimator
    while not isinstance(model, Fitted):
        if isinstance(model, Pipeline):
            steps, model = steps + [step for _, step in model.steps[:-1]], model[-1]
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            raise TypeError(
                f"Expected a gmlvq model, or a pipeline or fitted search that ends in one; got {type(model).__name__}."
            )
    check_is_fitted(model)
    names, steps = model._feature_names(), [step for step in steps if step is not None and step != "passthrough"]
    before = Pipeline([(f"step{i}", step) for i, step in enumerate(steps)]) if steps else None
    if before is not None and model._names is None:
        with suppress(AttributeError):  # a step that cannot name its output
            names = [str(name) for name in before.get_feature_names_out()]
    return model, names, before

"""The facts of a validation that are no results, and the paragraph on methods that is written from them."""

import platform
from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._core import Array
from .._estimators.pipelines import unwrap
from .._numbers import percent
from .performance import Trial
from .sample import Sample
from .splits import Split

_MODELS = {
    "shared": "generalized matrix learning vector quantization (GMLVQ)",
    "local": "generalized matrix learning vector quantization with local matrices (LGMLVQ)",
    "diagonal": "generalized relevance learning vector quantization (GRLVQ)",
    "fixed": "generalized learning vector quantization (GLVQ)",
}
_METHODS = {
    "Nuclear": "nuclear-norm",
    "LogDet": "log-determinant",
    "LBFGS": "L-BFGS",
    "SGD": "stochastic gradient descent",
    "VSGD": "variance-based stochastic gradient descent",
    "Waypoint": "waypoint-averaged gradient descent",
}
_LIBRARIES = {"gmlvq": "gmlvq", "scikit-learn": "sklearn", "NumPy": "numpy", "SciPy": "scipy", "pandas": "pandas"}
_MOST_NAMED = 12  # classes, in a sentence


@dataclass(frozen=True)
class Data:
    class_sizes: pd.Series
    n_columns: int
    n_left_out: int
    gap_share: float
    n_rows_with_gaps: int
    n_groups: int | None

    @property
    def n_rows(self) -> int:
        return int(self.class_sizes.sum())

    @property
    def gaps_in_words(self) -> str:
        return percent(self.gap_share, 1) if self.gap_share >= 0.001 else "less than 0.1%"


@dataclass(frozen=True)
class Study:
    data: Data
    scheme: str | None  # None for a model that came fitted
    splits: list[Split]
    trial: Trial

    # Rows on the two leading axes of the final model, their labels, and what that model makes of them.
    plane: Array
    plane_truth: Array
    plane_predicted: Array

    model_saw_gaps: bool
    is_positive_certain: bool
    baselines: dict[str, str]
    fit_params: list[str]
    n_permutations: int
    versions: dict[str, str]

    @property
    def software(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.versions.items())

    @property
    def is_external(self) -> bool:
        return self.scheme is None

    @property
    def n_tested(self) -> int:
        return len(np.unique(self.trial.design.rows))


def data_of(sample: Sample) -> Data:
    usable = sample.is_usable
    n_gaps = sample.n_gaps[usable]
    return Data(
        class_sizes=pd.Series(sample.y[usable]).value_counts().sort_index(),
        n_columns=sample.n_columns,
        n_left_out=int((~usable).sum()),
        gap_share=float(n_gaps.mean() / sample.n_columns),
        n_rows_with_gaps=int(np.count_nonzero(n_gaps)),
        n_groups=None if sample.groups is None else len(np.unique(sample.units[usable])),
    )


def versions() -> dict[str, str]:
    libraries = {name: import_module(module).__version__ for name, module in _LIBRARIES.items()}
    return libraries | {"Python": platform.python_version()}


def spelled_out(estimator: BaseEstimator) -> str:
    """Return the call that makes the estimator, on one line."""
    return " ".join(repr(estimator).split())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def methods(study: Study, estimator: BaseEstimator) -> str:
    sentences = [
        *_on_the_data(study),
        *_on_the_model(study, estimator),
        *_on_the_validation(study),
        f"The software was {study.software}.",
    ]
    return " ".join(sentences)


def _on_the_data(study: Study) -> list[str]:
    data = study.data
    sizes = data.class_sizes
    classes = f"{sizes.min():,} to {sizes.max():,} in each of {len(sizes)} classes"
    if len(sizes) <= _MOST_NAMED:
        classes = ", ".join(f"{size:,} of class “{label}”" for label, size in sizes.items())
    grouped = f" from {counted(data.n_groups, 'group')}" if data.n_groups else ""

    sentences = [
        f"We analysed {counted(data.n_rows, 'row')}{grouped} ({classes}), with {counted(data.n_columns, 'column')}."
    ]
    if data.n_left_out:
        sentences.append(f"We left out {counted(data.n_left_out, 'further row')} with no measurement at all.")
    if data.n_rows_with_gaps:
        sentences.append(
            f"Of all values, {data.gaps_in_words} were missing, in {counted(data.n_rows_with_gaps, 'row')}."
        )
    return sentences


def _name_of(method: object) -> str:
    kind = type(method).__name__
    return _METHODS.get(kind, kind)


def _on_the_model(study: Study, estimator: BaseEstimator) -> list[str]:
    found = unwrap(estimator)
    ours = found.estimator
    cost = (
        "the relative distance" if ours.gamma_ is None else f"a sigmoid of the relative distance (γ = {ours.gamma_:g})"
    )
    if ours.penalty_ is not None:
        cost += f", with the {_name_of(ours.penalty_)} penalty on the metric (β = {ours.beta_:g})"
    sentences = [
        f"The classifier was {_MODELS[found.model.metric.name]}, which gives a row the class of the nearest of "
        f"{len(found.model.prototypes)} learned prototypes.",
        f"It was trained by {_name_of(ours.solver_)} to minimise {cost}.",
    ]
    if ours.standardize:
        sentences.append("It standardised the features.")
    if ours.class_weight is not None:
        weights = "to count equally" if isinstance(ours.class_weight, str) else f"by {ours.class_weight!r}"
        sentences.append(f"The classes were weighted {weights} in training.")
    if study.fit_params:
        sentences.append(f"Training was also given {', '.join(study.fit_params)}; the results are unweighted.")
    if study.model_saw_gaps:
        sentences.append("It replaced a missing value by its expectation given the rest of its row.")
    if ours is not estimator:
        sentences.append(f"Those settings are of the final model within {spelled_out(estimator)}.")
    return sentences


def _on_the_validation(study: Study) -> list[str]:
    unit = "groups" if study.data.n_groups else "rows"
    if study.is_external:
        sentences = ["The model had been fitted beforehand, and was tested on these rows without any change."]
    else:
        together = ", with each group on one side of every split" if study.data.n_groups else ""
        sentences = [
            f"Performance was estimated on held-out rows, by {study.scheme}{together}.",
            "Every step of the classifier, its calibration included, was fitted anew to each training set.",
            "All figures pool the held-out predictions.",
        ]

    overlap = study.trial.design.overlap
    widened = f", multiplied by {overlap:g} for the overlap of the training sets" if overlap > 1 else ""
    sentences.append(
        "The 95% confidence intervals are Wilson score intervals (for losses, gamma intervals), "
        f"from the variance between {unit}{widened}."
    )
    if study.baselines:
        names = ", ".join(f"“{name}”" for name in study.baselines)
        sentences.append(f"We compared it with {names} on the same rows. {paired_test(study)}")
    if study.n_permutations:
        repeated = "scoring the same predictions against" if study.is_external else "repeating all of this for"
        shuffles = counted(study.n_permutations, "shuffle")
        sentences.append(f"The balanced accuracy was tested by {repeated} {shuffles} of the labels.")
    return sentences


def paired_test(study: Study) -> str:
    unit = "groups" if study.data.n_groups else "rows"
    if len(study.splits) == 1:
        return f"Differences were tested by a paired t-test over the {unit}."
    corrected = "Nadeau and Bengio's corrected paired t-test over the folds"
    truth_by_fold = np.split(study.trial.truth, np.cumsum([len(split.test) for split in study.splits])[:-1])
    if all(len(np.unique(truth)) == len(study.trial.classes) for truth in truth_by_fold):
        return f"Differences were tested by {corrected}."
    return (
        f"The difference in error was tested by {corrected}. Since some folds lack a class, the others were "
        f"tested by a paired t-test over the {unit}, with the same allowance for overlap as the intervals."
    )

"""The paragraph on methods, which says only what is true of the validation at hand."""

from collections.abc import Iterable

import numpy as np
from sklearn.base import BaseEstimator

from ..._estimators.pipelines import Unwrapped, unwrap
from ...penalties import Sparse
from ..numbers import counted
from ..search.estimator import GMLVQCV
from ..selection.estimator import StabilitySelection
from .lineage import overruled_by
from .study import Study

_MODELS = {
    "shared": "generalized matrix learning vector quantization (GMLVQ; Schneider, Biehl and Hammer, 2009)",
    "local": "generalized matrix learning vector quantization with local matrices (Schneider, Biehl and Hammer, 2009)",
    "diagonal": "generalized relevance learning vector quantization (GRLVQ; Hammer and Villmann, 2002)",
    "fixed": "generalized learning vector quantization (GLVQ; Sato and Yamada, 1996)",
}
_METHODS = {
    "Nuclear": "nuclear-norm",
    "LogDet": "log-determinant",
    "LBFGS": "L-BFGS",
    "SGD": "stochastic gradient descent",
    "VSGD": "variance-based stochastic gradient descent",
    "Waypoint": "waypoint-averaged gradient descent",
}
_MOST_NAMED = 12  # classes, in a sentence


def methods(study: Study, estimator: BaseEstimator) -> str:
    found = unwrap(estimator)
    sentences = [
        *_on_the_data(study),
        *_on_the_model(study, found),
        *_on_the_wrappers(found),
        *_on_the_validation(study, found),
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
    if study.positive is not None:
        sentences.append(f"The positive class was “{study.trial.classes[study.positive]}”.")
    if data.n_left_out:
        sentences.append(f"We left out {counted(data.n_left_out, 'further row')} with no measurement at all.")
    if data.n_rows_with_gaps:
        sentences.append(
            f"Of all values, {data.gaps_in_words} were missing, in {counted(data.n_rows_with_gaps, 'row')}."
        )
    return sentences


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"“{name}”" for name in names)


def _name_of(method: object) -> str:
    kind = type(method).__name__
    return _METHODS.get(kind, kind)


def _on_the_model(study: Study, found: Unwrapped) -> list[str]:
    ours = found.estimator
    cost = (
        "the mean relative distance"
        if ours.gamma_ is None
        else f"a sigmoid (γ = {ours.gamma_:g}) of the relative distance"
    )
    if callable(ours.activation):
        cost = "a user-defined function of the relative distance"
    elif ours.activation != "sigmoid":
        cost = f"the {ours.activation} function (γ = {ours.gamma_:g}) of the relative distance"
    sentences = [
        f"The model was {_MODELS[found.model.metric.name]}, which gives a row the class of the nearest of "
        f"{len(found.model.prototypes)} learned prototypes.",
        f"It was trained by {_name_of(ours.solver_)} to minimise {cost} (d₊ − d₋)/(d₊ + d₋), where d₊ and d₋ are a "
        "row's squared distances to the nearest prototype of its own class and of another.",
    ]
    if isinstance(ours.penalty_, Sparse):
        sentences.append(
            f"To regularise the metric, an elastic-net term for noise in the features, of strength "
            f"β = {ours.beta_:.2g}, was added to both distances. The final model used "
            f"{np.count_nonzero(found.model.relevances):,} of the {counted(len(found.names), 'feature')}."
        )
    elif ours.penalty_ is not None:
        sentences.append(
            f"The matrix that defines the distance was regularised by the {_name_of(ours.penalty_)} penalty, "
            f"with the weight β = {ours.beta_:g}."
        )
    if ours.standardize:
        sentences.append("The features were standardised.")
    if study.model_saw_gaps:
        sentences.append("A missing value was replaced by its expectation given the rest of its row.")
    if ours.class_weight is not None:
        weights = "to count equally" if isinstance(ours.class_weight, str) else f"by {ours.class_weight!r}"
        sentences.append(f"The classes were weighted {weights} in training.")
    sentences += _on_the_ignored(study, found)
    if study.fit_params:
        unweighted = "; the results are unweighted" if any("weight" in name for name in study.fit_params) else ""
        sentences.append(f"Training was also given {', '.join(study.fit_params)}{unweighted}.")
    return sentences


def _on_the_ignored(study: Study, found: Unwrapped) -> list[str]:
    n_ignored = len(found.estimator.ignored_)
    sentences = []
    if study.nuisances and not study.is_external:
        sentences.append(
            f"The effects of {_quoted(study.nuisances)} were estimated by regressing the features on them and on the "
            "class together, and the metric was constrained to ignore the directions of those effects."
        )
        if not n_ignored:
            sentences.append("In the final model no such effect stood out from chance, so none was ignored.")
    if n_ignored:
        sentences.append(f"The final model ignored {counted(n_ignored, 'direction')} in the space of the features.")
    return sentences


def _on_the_wrappers(found: Unwrapped) -> list[str]:
    sentences = []
    if found.before:
        steps = ", ".join(type(step).__name__ for step in found.before)
        sentences.append(f"The rows reached it through these steps: {steps}.")
    for step in found.before:
        if isinstance(step, StabilitySelection):
            sentences.append(
                f"The features were selected over {counted(step.n_splits, 'random halving')} of the rows, in which a "
                "sparse GMLVQ proposed features on each half and t-tests on the other half confirmed them (after "
                f"Meinshausen, Meier and Bühlmann, 2009), with a bound of {step.false_positives:g} on the expected "
                "number of false selections."
            )
            if step.stand_ins:
                sentences.append("Of a set of near-copies that was confirmed only as a whole, one member was kept.")
    for wrapper in found.wrappers:
        kind = type(wrapper).__name__
        samplers = [type(step).__name__ for _, step in getattr(wrapper, "steps", ()) if hasattr(step, "fit_resample")]
        if samplers:
            sentences.append(f"The training rows were resampled by {', '.join(samplers)}.")
        if isinstance(wrapper, GMLVQCV):
            sentences.append(
                f"The kind of metric, the penalty and the number of prototypes were chosen among "
                f"{counted(len(wrapper.cv_results_), 'candidate')} by an inner cross-validation (GMLVQCV), which "
                "took the simplest within one standard error of the best; the values given here are its choice on "
                "all rows."
            )
        elif hasattr(wrapper, "best_params_"):
            searched = ", ".join(wrapper.best_params_)
            sentences.append(f"A search ({kind}) chose {searched}; the values given here are its choice on all rows.")
    if overruled_by(found):
        sentences.append(f"The final answer was not the nearest prototype's, but that of a {overruled_by(found)}.")
    return sentences


def _on_the_validation(study: Study, found: Unwrapped) -> list[str]:
    unit = "groups" if study.data.n_groups else "rows"
    if study.is_external:
        n_training = counted(found.model.samples_seen, "row")
        sentences = [f"The model had been fitted beforehand, to {n_training}, and was tested here without any change."]
    else:
        together = ", with each group on one side of every split" if study.data.n_groups else ""
        but = f" except the frozen {', '.join(study.frozen_steps)}" if study.frozen_steps else ""
        sentences = [
            f"Performance was estimated on held-out rows, by {study.scheme}{together}.",
            f"Every step{but} was fitted anew to each training set, and so was the mapping from distances to "
            "probabilities.",
            "The figures pool all held-out predictions.",
        ]

    overlap = study.trial.design.overlap
    widened = f", times {overlap:g} for the overlap of the training sets" if overlap > 1 else ""
    sentences.append(
        f"Each figure's variance was estimated from the variation between {unit}{widened}. The 95% confidence "
        "interval of a rate or of the AUC is Wilson's score interval for the number of independent rows that has "
        "this variance, and that of a loss is from a gamma distribution."
    )
    if study.baselines:
        sentences.append(
            f"We compared the model with {_quoted(study.baselines)} on the same rows. {paired_test(study)}"
        )
    if study.baselines_without_params:
        given = ", ".join(study.fit_params)
        sentences.append(f"Unlike the model, {_quoted(study.baselines_without_params)} did not get {given}.")
    if study.baselines and study.nuisances and not study.is_external:
        sentences.append(f"The baselines were not adjusted for {_quoted(study.nuisances)}.")
    if study.n_permutations:
        repeated = "scoring the same predictions against" if study.is_external else "repeating all of this for"
        shuffles = counted(study.n_permutations, "shuffle")
        sentences.append(f"The balanced accuracy was tested by {repeated} {shuffles} of the labels.")
    return sentences


def paired_test(study: Study) -> str:
    unit = "groups" if study.data.n_groups else "rows"
    if len(study.splits) == 1:
        return f"Differences were tested by a paired t-test over the {unit}."
    corrected = "the corrected paired t-test over the folds (Nadeau and Bengio, 2003)"
    if study.has_every_class_in_every_fold:
        return f"Differences were tested by {corrected}."
    return (
        f"The difference in error was tested by {corrected}. Since some folds lack a class, the others were "
        f"tested by a paired t-test over the {unit}, with the same allowance for overlap as the intervals."
    )

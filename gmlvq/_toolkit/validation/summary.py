"""From the folds to the tables of the result."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._core import Array
from ..._estimators.explain import reject_curve
from ..._estimators.parallel import computing
from ..._estimators.pipelines import Unwrapped, unwrap
from . import cautions, interpretation, performance, permutation, traces
from .answers import Answers
from .comparison import Entrant, compare
from .findings import MOST_DRAWN
from .fitting import for_baseline, frozen_parts
from .folds import Fold
from .performance import Trial, trial_of
from .request import Outcome, Request
from .result import Validation
from .sample import Sample
from .study import Study, data_of, spelled_out, versions


def summarise(request: Request, outcome: Outcome) -> Validation:
    # A rate with no cases is NaN, as it should be.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning), computing():
        return _tables(request, outcome)


def _tables(request: Request, outcome: Outcome) -> Validation:
    sample = request.sample
    folds = outcome.folds
    reference = outcome.reference
    found = unwrap(outcome.estimator)
    numbers = found.numbers(sample.features(np.flatnonzero(sample.is_usable)))

    ours = _entrant(sample, outcome, [fold.answers for fold in folds])
    theirs = {name: _entrant(sample, outcome, [fold.baselines[name] for fold in folds]) for name in request.baselines}
    trial = ours.pooled
    study = _study(request, outcome, ours, found, numbers)

    summary = performance.summary(trial, ours.scores)
    class_rates = performance.class_rates(trial, ours.folds)
    certainty = np.concatenate([fold.certainty for fold in folds])
    permutation_p = permutation.p_value(summary.loc["balanced_accuracy", "mean"], outcome.under_shuffling)

    profiles = interpretation.profiles(folds, reference)
    matrix, matrix_std = interpretation.relevance_matrix(folds, reference)
    prototypes, prototypes_std = interpretation.prototypes(folds, reference)
    nuisance = traces.summary([fold.traces for fold in folds if fold.traces], sample)
    return Validation(
        estimator=outcome.estimator,
        scores=ours.scores,
        summary=summary,
        class_rates=class_rates,
        confusion=performance.confusion(trial),
        roc=performance.roc(trial),
        roc_std=performance.roc_std(ours.folds),
        reject_curve=reject_curve(certainty, trial.answers.predicted == trial.truth),
        relevances=interpretation.relevances(profiles),
        stability=interpretation.stability(profiles.loc[:, profiles.any()]),
        relevance_matrix=matrix,
        relevance_matrix_std=matrix_std,
        eigenvalues=interpretation.eigenvalues(folds),
        prototypes=prototypes,
        prototypes_std=prototypes_std,
        class_means=interpretation.class_means(numbers, sample.y[sample.is_usable], reference),
        predictions=_predictions(trial, folds, sample, outcome.positive),
        positive=None if outcome.positive is None else trial.classes.tolist()[outcome.positive],
        probability_scores=performance.probability_scores(trial),
        calibration=performance.calibration(trial, outcome.positive),
        comparison=compare(type(found.estimator).__name__, ours, theirs, study.splits),
        permutation_p=permutation_p,
        nuisance=nuisance,
        cautions=(
            *cautions.on_chance(summary, permutation_p, request.n_permutations),
            *cautions.on_leaks(study, numbers),
            *cautions.on_the_nuisance(nuisance),
            *cautions.on_uneven_folds(study, sample, ours),
            *cautions.on_classes(study, class_rates),
            *cautions.on_held_out_rows(study, folds),
            *(str(warning) for warning in outcome.warned if isinstance(warning, UserWarning)),
        ),
        _study=study,
    )


def _entrant(sample: Sample, outcome: Outcome, answers: Sequence[Answers]) -> Entrant:
    classes = outcome.reference.model.classes
    splits = [fold.split for fold in outcome.folds]
    each = [trial_of(sample, classes, [split], [part]) for split, part in zip(splits, answers, strict=True)]
    return Entrant(trial_of(sample, classes, splits, answers), each)


def _study(request: Request, outcome: Outcome, ours: Entrant, found: Unwrapped, numbers: Array) -> Study:
    sample = request.sample
    trial = ours.pooled
    drawn = np.random.default_rng(0).permutation(len(numbers))[:MOST_DRAWN]
    is_zero_and_one = trial.classes.tolist() == [0, 1]
    return Study(
        data=data_of(sample),
        scheme=outcome.scheme,
        splits=[fold.split for fold in outcome.folds],
        has_every_class_in_every_fold=ours.has_every_class_in_every_fold,
        trial=trial,
        positive=outcome.positive,
        plane=found.model.transform(numbers[drawn])[:, :2],
        plane_truth=sample.y[sample.is_usable][drawn],
        plane_predicted=found.model.classes[found.model.classify(numbers[drawn])],
        model_saw_gaps=bool(np.isnan(numbers).any()),
        is_positive_certain=request.positive is not None or is_zero_and_one,
        baselines={name: spelled_out(baseline) for name, baseline in request.baselines.items()},
        fit_params=list(sample.params),
        baselines_without_params=[
            name
            for name, baseline in request.baselines.items()
            if for_baseline(sample, baseline).params.keys() != sample.params.keys()
        ],
        frozen_steps=[type(part).__name__ for part in frozen_parts(outcome.estimator)],
        n_permutations=request.n_permutations,
        versions=versions(),
        nuisances=() if sample.nuisance is None else tuple(sample.nuisance.columns),
    )


def _predictions(trial: Trial, folds: Sequence[Fold], sample: Sample, positive: int | None) -> pd.DataFrame:
    rows = trial.design.rows
    sizes = [len(fold.split.test) for fold in folds]
    columns = {
        "row": rows,
        "repeat": np.repeat([fold.split.repeat for fold in folds], sizes),
        "fold": np.repeat([fold.split.fold for fold in folds], sizes),
    }
    if sample.groups is not None:
        columns["group"] = sample.groups[rows]
    columns["truth"] = trial.classes[trial.truth]
    columns["prediction"] = trial.classes[trial.answers.predicted]
    for label, probability in zip(trial.classes, trial.answers.probabilities.T, strict=True):
        columns[f"p_{label}"] = probability
    if positive is not None:
        columns["score"] = trial.answers.scores[:, positive]

    is_labelled = isinstance(sample.X, pd.DataFrame | pd.Series)
    return pd.DataFrame(columns, sample.X.index[rows] if is_labelled else rows)

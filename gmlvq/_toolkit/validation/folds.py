"""Fits one fold, and takes from it what the summary needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from ..._core import Array
from ..._core.blocks import map_blocks
from ..._estimators.diagnostics import are_out_of_range
from ..._estimators.parallel import computing
from ..._estimators.pipelines import Unwrapped, unwrap
from ..._estimators.state import Fitted
from ...plots import lambda_among, leading
from .answers import Answers, answers_of
from .fitting import Guesser, fit_or_guess, for_baseline, recording
from .lineage import rejected_by, unnamed_by
from .sample import Sample
from .splits import Split
from .traces import Traces, traces_of

_MATRIX_FEATURES = 200  # of a wider table, only the most relevant features' part of Λ is kept
_PROBES = 100  # rows, on which columns without names are compared


@dataclass(frozen=True)
class Reference:
    """The model of all rows, with which the folds are lined up."""

    model: Fitted
    names: list[str]
    probe_rows: Array
    probes: pd.DataFrame  # those rows as the model sees them

    @property
    def matrix_names(self) -> list[str]:
        return [self.names[i] for i in np.sort(leading(self.model.relevances, _MATRIX_FEATURES))]


def reference_of(found: Unwrapped, sample: Sample) -> Reference:
    repeated = pd.Index(found.names).duplicated()
    if repeated.any():
        raise ValueError(f"Two columns are both named {found.names[repeated.argmax()]!r}. Rename one.")
    usable = np.flatnonzero(sample.is_usable)
    rows = usable[:: len(usable) // _PROBES + 1]
    return Reference(found.model, found.names, rows, _as_seen(found, sample, rows))


@dataclass(frozen=True)
class Fold:
    split: Split
    answers: Answers
    baselines: dict[str, Answers]

    # For each test row.
    certainty: Array
    is_empty: Array  # of all that the model was given
    is_far: Array

    relevances: pd.Series  # zero for a column that a selector rejected
    matrix: Array
    eigenvalues: Array
    prototypes: Array
    traces: Traces | None = None  # of the nuisance
    has_model: bool = True
    warned: tuple[Warning, ...] = ()


def run_fold(
    split: Split, estimator: BaseEstimator, baselines: Mapping[str, BaseEstimator], sample: Sample, reference: Reference
) -> Fold:
    try:
        with recording() as warned:
            fitted = fit_or_guess(estimator, sample, split.train)
        rivals = {}
        for name, baseline in baselines.items():
            with recording(f"the baseline {name!r}: ") as of_baseline:
                rivals[name] = fit_or_guess(baseline, for_baseline(sample, baseline), split.train)
            warned += of_baseline
        answered = _guessed if isinstance(fitted, Guesser) else try_out
        return replace(answered(split, fitted, rivals, sample, reference), warned=tuple(warned))
    except Exception as error:
        error.add_note(f"That was in fold {split.fold} of repeat {split.repeat}; any row is counted within it.")
        raise


def try_out(
    split: Split, fitted: BaseEstimator, baselines: Mapping[str, BaseEstimator], sample: Sample, reference: Reference
) -> Fold:
    """Let fitted estimators answer the test rows, and line up what ours has learned."""
    found = unwrap(fitted)
    model = found.model
    if unnamed_by(found):
        _refuse_other_columns(found, sample, reference)

    held_out = sample.features(split.test)
    classes = reference.model.classes
    answers = answers_of(fitted, held_out, classes)
    numbers = found.numbers(held_out)

    # A step of the pipeline may choose other columns in each fold, so columns are matched by name.
    places = pd.Index(found.names).get_indexer(reference.matrix_names)
    is_there = places >= 0
    relevances = dict.fromkeys(rejected_by(found), 0.0) | dict(zip(found.names, model.relevances, strict=True))
    with computing():
        certainty = map_blocks(numbers, model.certainty, (), n_outputs=len(model.prototypes))
        is_far = are_out_of_range(model, numbers, len(numbers)).sum(axis=1) > 0
    return Fold(
        split=split,
        answers=answers,
        baselines={name: answers_of(baseline, held_out, classes) for name, baseline in baselines.items()},
        certainty=certainty,
        is_empty=np.isnan(numbers).sum(axis=1) == numbers.shape[1],
        is_far=is_far,
        relevances=pd.Series(relevances),
        matrix=lambda_among(model, places) * np.outer(is_there, is_there),
        eigenvalues=np.atleast_2d(model.eigenvalues).mean(axis=0),
        prototypes=_matched_prototypes(found, reference),
        traces=traces_of(model, numbers, sample, split.test),
    )


def _guessed(
    split: Split, guesser: BaseEstimator, baselines: Mapping[str, BaseEstimator], sample: Sample, reference: Reference
) -> Fold:
    """Return a fold in which no column was selected, so that nothing was learned."""
    held_out = sample.features(split.test)
    classes = reference.model.classes
    return Fold(
        split=split,
        answers=answers_of(guesser, held_out, classes),
        baselines={name: answers_of(baseline, held_out, classes) for name, baseline in baselines.items()},
        certainty=np.zeros(len(split.test)),
        is_empty=np.zeros(len(split.test), bool),
        is_far=np.zeros(len(split.test), bool),
        relevances=pd.Series(0.0, reference.names),
        matrix=np.zeros((len(reference.matrix_names),) * 2),
        eigenvalues=np.zeros(1),
        prototypes=np.full_like(reference.model.prototypes, np.nan),
        has_model=False,
    )


def _as_seen(found: Unwrapped, sample: Sample, rows: Array) -> pd.DataFrame:
    return pd.DataFrame(found.numbers(sample.features(rows)), columns=found.names, dtype=float)


def _refuse_other_columns(found: Unwrapped, sample: Sample, reference: Reference) -> None:
    """Names that are only positions must stand for the same column in every fold."""
    with np.errstate(all="ignore"):  # a constant column has no correlation, and passes
        agreement = reference.probes.corrwith(_as_seen(found, sample, reference.probe_rows))
    if (agreement < 0.9).any():
        raise ValueError(
            f"The pipeline's {unnamed_by(found)} does not name its output, and the model is given other "
            "columns in each fold, so their relevances cannot be matched. Give a FunctionTransformer "
            'feature_names_out="one-to-one", or a step of your own the method get_feature_names_out.'
        )


def _matched_prototypes(found: Unwrapped, reference: Reference) -> Array:
    """Return the fold's prototypes in the places of the reference's nearest ones, with NaN for what it lacks."""
    prototypes = pd.DataFrame(found.model.prototypes, columns=found.names).reindex(columns=reference.names).to_numpy()
    unit = np.sqrt(reference.model.relevances) / reference.model.scale
    matched = np.full_like(reference.model.prototypes, np.nan)
    for label in found.model.classes:
        ours = prototypes[found.model.prototype_labels == label]
        places = np.flatnonzero(reference.model.prototype_labels == label)
        theirs = reference.model.prototypes[places]
        filled = np.where(np.isnan(ours), theirs.mean(axis=0), ours)
        rows, columns = linear_sum_assignment(cdist(filled * unit, theirs * unit))
        matched[places[columns]] = ours[rows]
    return matched

"""What a reader must know before trusting a validation. Each function yields its sentences, if it has any."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..._core import Array
from ..._estimators.diagnostics import OutOfRangeWarning, out_of_range_message
from ..._estimators.pipelines import Unwrapped, unwrap
from ..numbers import counted, fixed
from .comparison import Entrant
from .folds import Fold
from .sample import Sample
from .study import Study

_FEW = 10  # rows or groups, below which an interval rests on too little
_MANY_COPIES = 0.1  # of the rows
_UNEVEN = 0.1  # between two training sets, in the share of a class
_FAINT = 0.1  # of a nuisance, in the model's view
_PARTICULARS = re.compile(r"'[^']*'|“.*”|[\d.]+")


def beats_chance(summary: pd.DataFrame, permutation_p: float | None, n_permutations: int) -> pd.Series:
    """Tell whether the balanced accuracy does, and whether the AUC does."""
    beats = (summary["low"] > summary["chance"])[["balanced_accuracy", "auc"]]
    can_be_significant = 1 / (1 + n_permutations) <= 0.05
    if permutation_p is not None and can_be_significant:
        beats["balanced_accuracy"] = permutation_p <= 0.05  # the exact test overrules the interval
    has_one_class = summary.loc["balanced_accuracy", "chance"] == 1  # as a cohort may, which then cannot tell
    return beats | has_one_class


def on_chance(summary: pd.DataFrame, permutation_p: float | None, n_permutations: int) -> Iterator[str]:
    beats = beats_chance(summary, permutation_p, n_permutations)
    balanced = _with_interval(summary.loc["balanced_accuracy"])
    if permutation_p is not None:
        balanced += f", with a permutation p of {fixed(permutation_p, 3)}"
    auc = _with_interval(summary.loc["auc"])
    if not beats.any():
        yield (
            f"The model does not beat chance, as far as these rows can tell: its balanced accuracy is {balanced}, "
            f"and its AUC is {auc}. So its relevances and prototypes mean nothing, however stable they look."
        )
    elif not beats["balanced_accuracy"]:
        yield (
            f"The model ranks the rows better than chance, but its answers do not clearly beat it: the balanced "
            f"accuracy is {balanced}. Read the relevances with care. Class weights or another threshold may help."
        )


def _with_interval(figure: pd.Series) -> str:
    value, low, high, chance = (fixed(figure[name], 2) for name in ("mean", "low", "high", "chance"))
    return f"{value} (95% interval {low} to {high}; chance {chance})"


def on_classes(study: Study, class_rates: pd.DataFrame) -> Iterator[str]:
    never_found = class_rates.index[class_rates["sensitivity"] == 0]
    if len(never_found):
        yield f'No held-out row of {_named(never_found)} was recognised. Try class_weight="balanced".'
    untested = class_rates.index[class_rates["sensitivity"].isna()]
    if len(untested):
        yield f"No row of {_named(untested)} was tested, so the figures are of the other classes alone."
    units = study.data.class_units
    if (units < _FEW).any():
        kind = "groups" if study.data.n_groups else "rows"
        yield (
            f"There are fewer than {_FEW} {kind} of {_named(units.index[units < _FEW])}, so the intervals and the "
            "tests are rough."
        )


def on_leaks(study: Study, numbers: Array) -> Iterator[str]:
    if study.is_external:
        return
    if study.frozen_steps:
        yield (
            f"The frozen {', '.join(study.frozen_steps)} was not refitted in the folds. If it has seen any of these "
            "rows, every figure here is too good, even for pure noise."
        )
    n_distinct = len({hash(row.tobytes()) for row in numbers})
    n_copies = len(numbers) - n_distinct
    if not study.data.n_groups and n_copies > _MANY_COPIES * len(numbers):
        are_no_accident = numbers.shape[1] > 2 and _n_values(numbers).max() > 0.8 * n_distinct
        if are_no_accident:
            yield (
                f"{n_copies:,} rows are exact copies of others, so a held-out row often has its twin among the "
                "training rows, and every figure here is too good. Remove them, or keep them together with groups=."
            )


def _n_values(numbers: Array) -> Array:
    """Count each column's distinct values."""
    return 1 + (np.diff(np.sort(numbers, axis=0), axis=0) > 0).sum(axis=0)


def on_the_nuisance(nuisance: pd.DataFrame | None) -> Iterator[str]:
    if nuisance is None:
        return
    for name, row in nuisance[(nuisance["low"] > 0) & (nuisance["in_view"] > _FAINT)].iterrows():
        yield (
            f"“{name}” can still be told from the model's view of held-out rows: {fixed(row['in_view'], 2)}, where 0 "
            "is not at all and 1 is perfectly. So it may have a part in the answers."
        )


def on_uneven_folds(study: Study, sample: Sample, ours: Entrant) -> Iterator[str]:
    """The more of a class a fold holds out, the less of it is left to train on, so the model leans the wrong way."""
    if len(study.splits) == 1:
        return
    classes = study.trial.classes
    shares = [(sample.y[split.train, None] == classes).mean(axis=0) for split in study.splits]
    if ours.has_every_class_in_every_fold and np.ptp(shares, axis=0).max() < _UNEVEN:
        return
    within = ""
    if ours.has_every_class_in_every_fold:
        within = f" Within the folds the AUC averages {fixed(ours.scores['auc'].mean(), 2)}."
    yield (
        "The folds differ in their shares of the classes, and each training set is poorest in the class that its "
        "fold holds out. That lowers the pooled figures, the AUC most of all, and can put a classifier that only "
        f"guesses far below chance.{within} "
        "Stratified folds that each have every class avoid it, and balanced class weights lessen it."
    )


def _named(labels: pd.Index) -> str:
    names = ", ".join(f"“{label}”" for label in labels[:5])
    if len(labels) > 5:
        names += f" and {len(labels) - 5} more"
    return f"class {names}" if len(labels) == 1 else f"the classes {names}"


def on_held_out_rows(study: Study, folds: Sequence[Fold]) -> Iterator[str]:
    n_untested = study.data.n_rows - study.n_tested
    if n_untested:
        yield f"These splits never hold out {n_untested:,} of the {study.data.n_rows:,} rows."
    n_guessing = sum(not fold.has_model for fold in folds)
    if n_guessing:
        yield (
            f"In {n_guessing} of {counted(len(folds), 'fold')} no column was selected. Those folds count, with the "
            "answer that the classes' shares give."
        )
    empty = np.unique(np.concatenate([fold.split.test[fold.is_empty] for fold in folds]))
    if len(empty):
        yield (
            f"In some folds, {counted(len(empty), 'row')} had none of the columns that were selected, such as row "
            f"{empty[0]}. Such a row counts, with the answer that the model gives the mean training row."
        )
    far = np.unique(np.concatenate([fold.split.test[fold.is_far] for fold in folds]))
    if len(far) and not study.is_external:
        yield (
            f"When held out, {counted(len(far), 'row')} lay far outside all the training data, such as row {far[0]}. "
            "Check for typing errors and wrong units."
        )


def on_a_cohort(found: Unwrapped, numbers: Array, rows: Array) -> Iterator[Warning]:
    if found.was_trained_on(numbers) or _shares_maxima(found, numbers):
        yield UserWarning(
            "These look like the very rows on which the model was trained, or some of them, since their columns have "
            "the same extremes. If so, every figure here is too good."
        )
    far = out_of_range_message(found.model, numbers, found.names, rows, len(rows))
    if far is not None:
        yield OutOfRangeWarning(far)


def _shares_maxima(found: Unwrapped, numbers: Array) -> bool:
    """Whether most of the finely measured columns peak at the very value at which they did in training."""
    is_fine = _n_values(numbers) > max(len(numbers) / 2, _FEW)
    if found.model.extremes is None or is_fine.sum() < 3:
        return False
    is_same = np.fmax.reduce(numbers) == found.model.extremes[1]
    return bool(is_same[is_fine].mean() >= 0.5)


def _by_kind(warned: Iterable[Warning]) -> dict[str, Warning]:
    """Keep one warning of each kind. Those of a kind differ only in names and numbers."""
    return {_PARTICULARS.sub("", str(warning)): warning for warning in warned}


def _is_of_empty_rows(warning: Warning) -> bool:
    """Such a warning counts the rows of one fit, and sees only selected columns. They are reported elsewhere."""
    return "with no measurement at all" in str(warning)


def from_the_last_fit(warned: Sequence[Warning], estimator: BaseEstimator) -> Iterator[Warning]:
    is_wrapped = bool(unwrap(estimator).wrappers)
    return (warning for warning in _by_kind(warned).values() if not (is_wrapped and _is_of_empty_rows(warning)))


def from_the_folds(folds: Sequence[Fold]) -> Iterator[Warning]:
    examples = _by_kind(warning for fold in folds for warning in fold.warned)
    n_folds = Counter(kind for fold in folds for kind in _by_kind(fold.warned))
    for kind, example in examples.items():
        if not _is_of_empty_rows(example):
            yield type(example)(f"In {n_folds[kind]} of {counted(len(folds), 'fold')}, as in this one: {example}")

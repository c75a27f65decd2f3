"""What a reader must know before trusting a validation. Each function yields its sentences, if it has any."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from .._core import Array
from .._estimators.inputs import FarRowWarning
from .._estimators.pipelines import Unwrapped
from .._fit.outliers import far_rows
from .._numbers import fixed
from .folds import Fold
from .study import Study, counted

_FEW = 10  # rows or groups, below which an interval rests on too little
_PARTICULARS = re.compile(r"'[^']*'|[\d.]+")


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
    sizes = study.data.class_sizes
    if (sizes < _FEW).any():
        yield f"There are fewer than {_FEW} rows of {_named(sizes.index[sizes < _FEW])}, so the rates there are rough."
    if study.data.n_groups is not None and study.data.n_groups < _FEW:
        yield f"With only {counted(study.data.n_groups, 'group')}, the intervals and the tests are rough."


def _named(labels: pd.Index) -> str:
    names = ", ".join(f"“{label}”" for label in labels[:5])
    if len(labels) > 5:
        names += f" and {len(labels) - 5} more"
    return f"class {names}" if len(labels) == 1 else f"the classes {names}"


def on_held_out_rows(study: Study, folds: Sequence[Fold]) -> Iterator[str]:
    n_untested = study.data.n_rows - study.n_tested
    if n_untested:
        yield f"These splits never hold out {n_untested:,} of the {study.data.n_rows:,} rows."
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
    if found.was_trained_on(numbers):
        yield UserWarning(
            "These look like the very rows on which the model was trained: as many, and with the same extremes. "
            "If so, every figure here is too good."
        )
    far = far_rows(found.model, numbers, found.names, rows)
    if far is not None:
        yield FarRowWarning(far)


def from_the_folds(folds: Sequence[Fold]) -> Iterator[Warning]:
    """Yield one warning for each kind that the folds raised. Those of a kind differ only in names and numbers."""
    examples: dict[str, Warning] = {}
    n_folds: Counter[str] = Counter()
    for fold in folds:
        kinds = {_PARTICULARS.sub("", str(warning)): warning for warning in fold.warned}
        examples = kinds | examples
        n_folds.update(kinds.keys())
    for kind, example in examples.items():
        if "with no measurement at all" not in kind:  # those rows are reported under their numbers in the whole table
            yield type(example)(f"In {n_folds[kind]} of {counted(len(folds), 'fold')}, as in this one: {example}")

"""What a reader must know before trusting a validation. Each function yields its warnings, if it has any."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances

from .._core import Array
from .._estimators.diagnostics import out_of_range_message
from .._estimators.input import EmptySampleWarning
from .._estimators.pipelines import Unwrapped
from .folds import Split
from .performance import Predictions
from .selection import SelectionWarning, listed

_FEW = 10  # samples, groups or distinct values
_UNEVEN = 0.1  # between two training sets, in the share of a class
_FAINT = 0.1  # of a nuisance, in the model's view
_NEARLY_ALL = 0.95  # of the samples
_JUMP = 4  # times as far as a sample's replicates, all other samples lie
_MANY = 0.1  # of the samples
_MOST_REPLICATES = 100  # of one sample
_MOST_PROBED = 200  # samples


class ValidationWarning(UserWarning):
    """The result may not mean what it seems to."""


def beats_chance(
    summary: pd.DataFrame, permutation_p: float | None, n_permutations: int
) -> pd.Series:
    """Tell whether the balanced accuracy does, and whether the AUC does."""
    beats = (summary["low"] > summary["chance"])[["balanced_accuracy", "auc"]]
    # If it has enough shuffles to be significant, the exact test overrules the interval.
    if permutation_p is not None and n_permutations >= 19:
        beats["balanced_accuracy"] = permutation_p <= 0.05
    return beats | np.isnan(summary.loc["auc", "mean"])  # a cohort of one class cannot tell


def of_the_result(result: Any, study: Mapping) -> Iterator[str]:
    beats = beats_chance(result.summary, result.permutation_p, study["n_permutations"])
    _, balanced, auc = (
        f"{row.mean:.2f} (95% interval {row.low:.2f} to {row.high:.2f}; chance {row.chance:.2f})"
        for row in result.summary.itertuples()
    )
    if not beats.any():
        beyond = "" if result.nuisance is None else " beyond the nuisance"
        yield (
            f"The model does not beat chance{beyond}, as far as these samples can tell: its balanced accuracy is "
            f"{balanced}, and its AUC is {auc}. So its relevances and prototypes mean nothing, however stable."
        )
    elif not beats["balanced_accuracy"]:
        yield (
            "The model ranks the samples better than chance, but its predictions do not clearly beat it: the balanced "
            f"accuracy is {balanced}. Read the relevances with care."
        )

    if result.nuisance is not None:
        for row in result.nuisance.query(f"low > 0 and in_view > {_FAINT}").itertuples():
            yield (
                f"“{row.Index}” can still be told from the model's view of held-out samples: {row.in_view:.2f}, where "
                "0 is not at all and 1 is perfectly. So it may have a part in the predictions."
            )
    sensitivity = result.class_rates["sensitivity"]
    units = "groups" if study["n_groups"] else "samples"
    for is_concerned, sentence in (
        (sensitivity == 0, "No held-out sample of class {} was recognised."),
        (
            sensitivity.isna(),
            "No sample of class {} was tested, so the results are of the other classes alone.",
        ),
        (
            study["class_groups"] < _FEW,
            f"There are fewer than {_FEW} {units} of class {{}}, so the intervals are rough.",
        ),
    ):
        if is_concerned.any():
            yield sentence.format(listed(is_concerned.index[is_concerned]))
    if study["frozen_steps"] and study["scheme"]:
        yield (
            f"The frozen {', '.join(study['frozen_steps'])} was not refitted in the folds. If it has seen any of these "
            "samples, the results are too good, even for pure noise."
        )


def of_the_labels(features: pd.DataFrame, y: Array) -> Iterator[str]:
    """Look for a feature that has one value for each class, or in which the classes' ranges do not overlap."""
    by_class = features.groupby(y)
    is_typical = features == by_class.transform("median")
    is_constant = (is_typical.groupby(y).sum() >= _NEARLY_ALL * by_class.count()).all()
    is_code = is_constant & (by_class.median().std() > 0)
    least, greatest = np.sort([by_class.min(), by_class.max()], axis=1)
    are_apart = np.all(greatest[:-1] < least[1:], axis=0)
    # Among few samples, luck can part the ranges.
    is_label = is_code | (are_apart & (by_class.count().min() >= _FEW))
    if by_class.ngroups > 1 and is_label.any():
        yield (
            f"By itself, {listed(features.columns[is_label])} gives the class away. If that is the label in another "
            "form, or was recorded because of it, drop it: the results are then far too good."
        )


def of_replicates(numbers: Array) -> Iterator[str]:
    """Look for samples whose nearest neighbours are far nearer than all others."""
    n_values = 1 + np.sum(np.diff(np.sort(1.0 * numbers, axis=0), axis=0) > 0, axis=0)
    fine = numbers[:, n_values > _FEW]  # in coarse features, samples agree by chance
    if fine.shape[1] < 3:
        return
    scores = np.nan_to_num((fine - np.nanmean(fine, axis=0)) / np.nanstd(fine, axis=0))
    probed = scores[:: 1 + len(scores) // _MOST_PROBED]
    n_nearest = 2 + min(int(_MANY * len(scores)), _MOST_REPLICATES)
    nearest = np.partition(euclidean_distances(probed, scores), n_nearest)[:, :n_nearest]
    nearest = np.sort(nearest)[:, 1:]  # without the sample itself
    share = np.mean(np.any(nearest[:, 1:] > _JUMP * nearest[:, :-1] + 1e-4, axis=1))
    if share > _MANY:
        yield (
            f"About {share:.0%} of the samples have a copy, or nearly one. If those are repeated measurements, a "
            "held-out sample often has its twin among the training samples, and the results are too good. "
            "Keep them together with groups=."
        )


def of_the_folds(held_out: Predictions, splits: Sequence[Split], y: Array) -> Iterator[str]:
    frame = held_out.frame
    n_untested = len(np.setdiff1d(splits[0].train, held_out.samples))
    if n_untested:
        yield f"These splits never hold out {n_untested:,} of the samples."
    for column, what in {
        "is_guess": "were in a fold that selected no feature. They count, with a prediction by the classes' shares",
        "is_empty": "had none of the selected features. They count, with the prediction for the mean training sample",
        "is_out_of_range": "lay far outside all the training data. Check for typing errors and wrong units",
    }.items():
        samples = np.unique(held_out.samples[frame[column]])
        if len(samples):
            yield f"When held out, {len(samples):,} sample(s), such as sample {samples[0]}, {what}."

    shares = [np.mean(y[split.train, None] == held_out.classes, axis=0) for split in splits]
    is_complete = held_out.has_complete_folds
    if len(splits) > 1 and not (is_complete and np.ptp(shares, axis=0).max() < _UNEVEN):
        within = (
            f" Within the folds the AUC averages {held_out.by_fold['auc'].mean():.2f}."
            if is_complete
            else ""
        )
        yield (
            "The folds differ in their shares of the classes, and each training set is poorest in the class that its "
            "fold holds out. That lowers the pooled results, the AUC most of all, and can put a classifier that only "
            f"guesses far below chance.{within} Stratified folds avoid it, and balanced class weights lessen it."
        )


def of_a_cohort(final: Unwrapped, numbers: Array, positions: Array) -> Iterator[str]:
    # A finely measured feature would hardly peak at the very same value in other samples.
    is_fine = pd.DataFrame(numbers).nunique() > max(len(numbers) / 2, _FEW)
    is_same = np.fmax.reduce(numbers) == final.model.extremes[1]
    if final.was_trained_on(numbers) or is_same[is_fine].sum() >= max(is_fine.sum() / 2, 2):
        yield (
            "These look like the very samples on which the model was trained, or some of them, since their features "
            "have the same extremes. If so, the results are too good."
        )
    if message := out_of_range_message(
        final.model, numbers, final.names, positions, len(numbers)
    ):
        yield message


def of_the_final_fit(caught: list, final: Unwrapped) -> Iterable[Warning]:
    """Keep one warning of each kind."""
    # Within a pipeline, a model takes a sample for empty that only lacks the selected features.
    ignored = EmptySampleWarning if final.wrappers else None
    kept = {
        (each.category, each.lineno): each.message
        for each in caught
        if each.category is not ignored
    }
    return kept.values()


@contextmanager
def recording(found: dict, source: str = "") -> Iterator[None]:
    """Hold a fold's warnings back, and keep the text of one of each kind."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    for each in caught:
        # Empty samples and empty lists have a warning of their own.
        is_repeated = each.category in (EmptySampleWarning, SelectionWarning)
        if issubclass(each.category, UserWarning) and not is_repeated:
            found[each.category, each.lineno, source] = f"{source}{each.message}"


def of_the_fits(folds: Sequence[dict]) -> Iterator[Warning]:
    counts = Counter(kind for fold in folds for kind in fold)
    examples = {kind: text for fold in folds for kind, text in fold.items()}
    for kind, text in examples.items():
        category = ConvergenceWarning if kind[0] is ConvergenceWarning else ValidationWarning
        yield category(f"In {counts[kind]} of {len(folds)} folds, as in this one: {text}")

"""How well the held-out rows were predicted. Every figure pools all of them; only the spreads are by fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from ..._core import Array
from .answers import Answers, pooled
from .intervals import OVERLAP, Design, Figure, area, average, mean
from .sample import Sample
from .splits import Split

_FALSE_POSITIVE_RATES = pd.Index(np.linspace(0, 1, 101), name="false positive rate")
_BINS = [0.1, 0.3, 0.5, 0.7, 0.9]


@dataclass(frozen=True)
class Trial:
    """One classifier's answers beside the truth."""

    classes: Array
    truth: Array
    answers: Answers
    design: Design

    @property
    def prevalence(self) -> Array:
        return np.bincount(self.truth, minlength=len(self.classes)) / len(self.truth)


def trial_of(sample: Sample, classes: Array, splits: Sequence[Split], answers: Sequence[Answers]) -> Trial:
    rows = np.concatenate([split.test for split in splits])
    _, units = np.unique(sample.units[rows], return_inverse=True)
    design = Design(rows, units, OVERLAP if len(splits) > 1 else 1.0)
    return Trial(classes, np.searchsorted(classes, sample.y[rows]), pooled(answers), design)


def rates(is_member: Array, is_called: Array, design: Design) -> dict[str, Figure]:
    return {
        "sensitivity": mean(is_called, design, among=is_member),
        "specificity": mean(~is_called, design, among=~is_member),
        "precision": mean(is_member, design, among=is_called),
    }


def balanced_accuracy(trial: Trial) -> Figure:
    is_right = trial.answers.predicted == trial.truth
    return average([mean(is_right, trial.design, trial.truth == c) for c in np.unique(trial.truth)])


def headline(trial: Trial) -> dict[str, Figure]:
    error = mean(trial.answers.predicted != trial.truth, trial.design)
    present = np.unique(trial.truth)
    balanced = balanced_accuracy(trial)
    auc = replace(error, value=np.nan, pulls=np.nan * error.pulls)
    if len(present) > 1:
        ranked = present[1:] if len(trial.classes) == 2 else present  # two classes have the same area
        auc = average([area(trial.answers.scores[:, c], trial.truth == c, trial.design) for c in ranked])
        auc = replace(auc, n_rows=balanced.n_rows, n_units=balanced.n_units)  # all classes' areas share their rows
    return {"error": error, "balanced_accuracy": balanced, "auc": auc}


def scores(folds: Sequence[Trial]) -> pd.DataFrame:
    return pd.DataFrame([{name: figure.value for name, figure in headline(fold).items()} for fold in folds])


def summary(trial: Trial, by_fold: pd.DataFrame) -> pd.DataFrame:
    prevalence = trial.prevalence
    chances = {"error": 1 - prevalence.max(), "balanced_accuracy": 1 / np.count_nonzero(prevalence), "auc": 0.5}
    rows = {
        name: [figure.value, by_fold[name].std(), figure.share_error, *figure.share_interval(), chances[name]]
        for name, figure in headline(trial).items()
    }
    return pd.DataFrame(rows, ["mean", "std", "standard_error", "low", "high", "chance"]).T


def counts(trial: Trial) -> Array:
    C = len(trial.classes)
    return np.bincount(trial.truth * C + trial.answers.predicted, minlength=C * C).reshape(C, C)


def confusion(trial: Trial) -> pd.DataFrame:
    return pd.DataFrame(counts(trial), trial.classes, trial.classes).rename_axis(index="true", columns="predicted")


def class_rates(trial: Trial, folds: Sequence[Trial]) -> pd.DataFrame:
    rows = [_rates_of_class(c, trial, folds) for c in range(len(trial.classes))]
    return pd.DataFrame(rows, pd.Index(trial.classes, name="class"))


def _rates_of_class(c: int, trial: Trial, folds: Sequence[Trial]) -> dict[str, float]:
    """Chance is what a classifier would get that gave the same answers to rows drawn at random."""
    is_member = trial.truth == c
    is_called = trial.answers.predicted == c
    chances = {"sensitivity": is_called.mean(), "specificity": 1 - is_called.mean(), "precision": is_member.mean()}
    by_fold = [rates(fold.truth == c, fold.answers.predicted == c, fold.design) for fold in folds]

    values = {}
    details = {}
    for name, figure in rates(is_member, is_called, trial.design).items():
        values[name] = figure.value
        values[f"{name}_std"] = float(np.nanstd([fold[name].value for fold in by_fold], ddof=1))
        details[f"{name}_low"], details[f"{name}_high"] = figure.share_interval()
        details[f"{name}_chance"] = chances[name]
    return values | details


def roc(trial: Trial) -> pd.DataFrame:
    """Return each class's curve as a column, which is NaN if one side has no row."""
    curves = np.full((len(_FALSE_POSITIVE_RATES), len(trial.classes)), np.nan)
    for c in range(len(trial.classes)):
        is_positive = trial.truth == c
        if is_positive.any() and not is_positive.all():
            false, true, _ = roc_curve(is_positive, trial.answers.scores[:, c])
            curves[:, c] = np.interp(_FALSE_POSITIVE_RATES, false, true)
    return pd.DataFrame(curves, _FALSE_POSITIVE_RATES, trial.classes)


def roc_std(folds: Sequence[Trial]) -> pd.DataFrame:
    """Return the spread between the folds' curves, which is NaN unless every fold has one."""
    spread = np.std([roc(fold) for fold in folds], axis=0, ddof=1)
    return pd.DataFrame(spread, _FALSE_POSITIVE_RATES, folds[0].classes)


def probability_scores(trial: Trial) -> pd.DataFrame:
    """Chance is what the class frequencies would score, given as the answer to every row."""
    p = trial.answers.probabilities
    own = p[np.arange(len(p)), trial.truth]
    prevalence = trial.prevalence
    scale = 0.5 if len(trial.classes) == 2 else 1.0  # by custom, the Brier score of two classes counts one of them
    squared_error = (p**2).sum(axis=1) - 2 * own + 1
    losses = {"log_loss": -np.log(own.clip(np.finfo(float).eps)), "brier": scale * squared_error}
    chances = {"log_loss": -np.log(prevalence[trial.truth]).mean(), "brier": scale * (1 - prevalence @ prevalence)}
    mistakes = {"log_loss": np.log(len(np.unique(trial.design.rows)) + 2), "brier": 2 * scale}

    rows = {}
    for name, loss in losses.items():
        figure = mean(loss, trial.design)
        rows[name] = [figure.value, *figure.loss_interval(mistakes[name]), chances[name]]
    return pd.DataFrame(rows, ["mean", "low", "high", "chance"]).T


def calibration(trial: Trial, positive: int | None) -> pd.DataFrame:
    """Bin the probabilities of the positive class, or else of the likeliest, and count how often it was the truth."""
    p = trial.answers.probabilities
    named = p.argmax(axis=1) if positive is None else np.full(len(p), positive)
    claimed = p[np.arange(len(p)), named]
    bins = np.digitize(claimed, _BINS)

    rows = []
    for b in np.unique(bins):
        observed = mean(named == trial.truth, trial.design, among=bins == b)
        rows.append([claimed[bins == b].mean(), observed.value, *observed.share_interval(), (bins == b).mean()])
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high", "share"])


def threshold(trial: Trial, positive: int, sensitivity: float) -> pd.Series:
    """Return the highest probability at which so many positive rows are found, and the rates there."""
    p = trial.answers.probabilities[:, positive]
    is_positive = trial.truth == positive
    if not is_positive.any():
        raise ValueError(f"No row of the class {trial.classes.tolist()[positive]!r} was tested.")
    descending = np.sort(p[is_positive])[::-1]
    is_enough = np.arange(1, len(descending) + 1) / len(descending) >= sensitivity
    found = {"threshold": descending[is_enough.argmax()]}
    for name, figure in rates(is_positive, p >= found["threshold"], trial.design).items():
        found[name] = figure.value
        found[f"{name}_low"], found[f"{name}_high"] = figure.share_interval()
    return pd.Series(found, name=trial.classes.tolist()[positive])

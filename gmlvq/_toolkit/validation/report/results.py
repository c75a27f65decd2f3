"""The report's sections on how well the held-out rows were predicted."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from .... import plots
from ...._estimators.explain import plain
from ...._estimators.pipelines import unwrap
from ...numbers import MISSING, counted, fixed, percent
from ..findings import Findings, present
from ..methods import paired_test
from ..performance import threshold
from ..study import Study
from .figures import figure
from .markup import glossary, heading, paragraph, side_by_side, table

_TITLES = {
    "error": "error",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
    "brier": "Brier score",
}
_RATES = ["sensitivity", "specificity", "precision"]
_MOST_CLASSES = 12  # in a confusion matrix
_MOST_CONFUSIONS = 20


def sections(result: Findings, study: Study) -> Iterator[str]:
    yield from _headline(result, study)
    if study.baselines:
        yield from _comparison(result, study)
    yield from _classes(result, study)
    yield from _probabilities(result, study)
    yield from _trades(result, study)


def _number(name: str, value: float) -> str:
    return fixed(value, 3) if name in ("auc", "log_loss", "brier") else percent(value, 1)


def _p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _figures_table(figures: pd.DataFrame) -> str:
    rows = {}
    for name, row in figures.iterrows():
        value, low, high, chance = (_number(name, row[column]) for column in ("mean", "low", "high", "chance"))
        interval = MISSING if np.isnan(row["mean"]) else f"{low} to {high}"
        rows[_TITLES[name]] = {"value": value, "95% interval": interval, "chance": chance}
    return table(pd.DataFrame(rows).T)


def headline_table(result: Findings) -> str:
    return _figures_table(result.summary)


def _headline(result: Findings, study: Study) -> Iterator[str]:
    auc = "the chance that a row of one class scores higher for that class than a row of another does."
    if result.positive is None:
        auc += " It is averaged over the classes."
    yield heading("Performance on held-out rows")
    yield headline_table(result)
    yield glossary(
        {
            "Error": "the share of rows that got the wrong class. Lower is better.",
            "Balanced accuracy": "the share of each class that was recognised, averaged so that small classes count "
            "as much as large ones. Higher is better.",
            "AUC": f"{auc} One is perfect.",
            "95% interval": "where the figure probably lies for new rows from the same source.",
            "Chance": "what one gets without looking at the features; for the error, by always naming the largest "
            "class. A figure whose interval includes it shows nothing.",
        }
    )
    if result.permutation_p is not None:
        least = 1 / (1 + study.n_permutations)
        yield paragraph(
            f"Permutation test: p = {plain(result.permutation_p, least / 9)}.",
            f"That is the share of {counted(study.n_permutations, 'shuffle')} of the labels, with the real labels",
            f"as one more, which reached this balanced accuracy. It cannot be less than {plain(least, least / 9)}.",
        )


def comparison_table(result: Findings) -> str:
    comparison = present(result.comparison)
    rows = [{_TITLES[name]: _compared(row, name) for name in result.summary.index} for _, row in comparison.iterrows()]
    return table(pd.DataFrame(rows, comparison.index))


def _compared(row: pd.Series, name: str) -> str:
    value = _number(name, row[name])
    if np.isnan(row[f"{name}_p"]):
        return value
    scale, decimals = (1, 2) if name == "auc" else (100, 1)
    gap, low, high = (fixed(scale * row[f"{name}_{part}"], decimals) for part in ("difference", "low", "high"))
    return f"{value}\nΔ {gap}\n{low} to {high}\n{_p_value(row[f'{name}_p'])}"


def _comparison(result: Findings, study: Study) -> Iterator[str]:
    by_fold = (
        "Where the test is over the folds, Δ is the mean of their differences. Trust that more than the gap between",
        "the pooled AUCs, which suffer if a classifier's scores shift from fold to fold.",
    )
    yield heading("Comparison with other classifiers")
    yield comparison_table(result)
    yield paragraph(
        "The first line is the model of this report, and the figures are those explained above, on the same rows.",
        "Δ is the other classifier's figure less this model's, in percentage points except for the AUC, and below it",
        "stands its 95% interval. Each p is the chance of so large a Δ, in either direction, if there were none.",
        "A large p does not show that two classifiers are equally good, and none is adjusted for the number of tests.",
        paired_test(study),
        *(by_fold if len(study.splits) > 1 else ()),
    )


def _rate(row: pd.Series, name: str) -> str:
    if np.isnan(row[name]):
        return MISSING
    return f"{percent(row[name], 1)}\n{fixed(100 * row[f'{name}_low'], 0)} to {percent(row[f'{name}_high'])}"


def class_table(result: Findings) -> str:
    rows = [
        {name: f"{_rate(row, name)}\nchance {percent(row[f'{name}_chance'])}" for name in _RATES}
        for _, row in result.class_rates.iterrows()
    ]
    return table(pd.DataFrame(rows, result.class_rates.index))


def _classes(result: Findings, study: Study) -> Iterator[str]:
    yield heading("Each class")
    yield class_table(result)
    yield glossary(
        {
            "Sensitivity": "the share of the class's rows that were recognised.",
            "Specificity": "the share of all other rows that were not taken for this class.",
            "Precision": "the share of the rows taken for this class that belong to it. It depends on how common the "
            "class is, and is a dash if no row was taken for it.",
            "Small print": "the 95% interval, and what the same answers would get if they were dealt out at random.",
        }
    )
    yield heading("Confusion", 3)
    yield from _confusion(result, study)


def _confusion(result: Findings, study: Study) -> Iterator[str]:
    """Scale each true class to its number of rows, which repeats would multiply."""
    trial = study.trial
    _, firsts = np.unique(trial.design.rows, return_index=True)
    sizes = np.bincount(trial.truth[firsts], minlength=len(trial.classes))
    counts = result.confusion.mul(sizes / result.confusion.sum(axis=1).clip(1), axis=0)
    is_repeated = len(firsts) < len(trial.truth)
    number = partial(fixed, decimals=1 if is_repeated else 0)
    repeats = "Rows were held out more than once, so these are averages for a single round." if is_repeated else ""

    if len(counts) <= _MOST_CLASSES:
        yield table(counts.map(number).rename(columns="predicted {}".format).rename_axis(index="true class"))
        yield paragraph("Each line splits the rows of one true class by the class that was predicted.", repeats)
        return
    mistakes = counts.mask(np.eye(len(counts), dtype=bool), 0).stack().nlargest(_MOST_CONFUSIONS)
    rows = {f"“{true}” for “{predicted}”": number(n) for (true, predicted), n in mistakes.items() if n}
    yield table(pd.Series(rows, dtype=str).rename_axis("mistook").to_frame("rows"))
    yield paragraph(
        f"The classes are too many for a matrix, so these are the {_MOST_CONFUSIONS} commonest mistakes at most:",
        "how many rows of the first class were taken for the second.",
        repeats,
    )


def _probabilities(result: Findings, study: Study) -> Iterator[str]:
    p = study.trial.answers.probabilities
    is_claim = p.max(axis=1) > 0.99
    is_wrong = p.argmax(axis=1) != study.trial.truth
    claims = "No prediction claimed more than 99%."
    if is_claim.any():
        claims = f"Of the predictions, {percent(is_claim.mean(), 1)} claimed more than 99%, and "
        claims += f"{percent(is_wrong[is_claim].mean(), 1)} of those were wrong."
    weighted = ""
    if unwrap(result.estimator).estimator.class_weight is not None:
        weighted = "The model weighted the classes, so it overstates the probability of those that it weighted up."
    subject = "its likeliest class" if result.positive is None else f"“{result.positive}”"

    scored = "the probabilities, summed over the classes" if result.positive is None else "the probability"

    yield heading("Probabilities")
    yield _figures_table(present(result.probability_scores))
    yield glossary(
        {
            "Log loss": "the mean of minus the natural logarithm of the probability given to the true class. "
            "It punishes confident mistakes. Lower is better.",
            "Brier score": f"the mean squared error of {scored}. Lower is better.",
            "Chance": "the score for giving every row the frequencies of the classes.",
        }
    )
    yield paragraph(claims, weighted)
    yield side_by_side(
        [
            figure(
                partial(plots.calibration, result),
                "Calibration",
                f"Each held-out row is binned by the probability of {subject}. A point shows how often that was the",
                "truth in one bin, with its 95% interval. Honest probabilities lie on the dotted line.",
            )
        ]
    )


def _trades(result: Findings, study: Study) -> Iterator[str]:
    band = "The band is one standard deviation between folds." if result.roc_std.notna().any(axis=None) else ""
    yield heading("Other ways to decide")
    yield side_by_side(
        [
            figure(
                partial(plots.roc, result),
                "ROC curve",
                "As the threshold for naming a class is lowered, more of its held-out rows are found (upwards), at the",
                "price of false alarms (to the right). The dotted line is chance. The area below a curve is its AUC.",
                band,
            ),
            figure(
                partial(plots.reject_curve, result),
                "Rejection",
                "The accuracy on the held-out rows that remain, if those nearest to the border between two classes are",
                "left to a person. The curve rises if the model knows when it is unsure.",
            ),
        ]
    )
    if study.positive is not None and result.class_rates["sensitivity"].notna().all():
        yield from _thresholds(result, study, study.positive)


def _thresholds(result: Findings, study: Study, positive: int) -> Iterator[str]:
    rows = {}
    for wanted in (0.8, 0.9, 0.95):
        found = threshold(study.trial, positive, wanted)
        cut = found["threshold"]
        digits = min(cut, 1 - cut, 0.1) / 100  # enough to tell it from zero and from one
        rows[percent(wanted)] = {"threshold": plain(cut, digits)} | {name: _rate(found, name) for name in _RATES[:2]}
    yield heading("Thresholds", 3)
    yield table(pd.DataFrame(rows).T.rename_axis("wanted"))
    yield paragraph(
        f"To find the wanted share of “{result.positive}”, name that class whenever its probability reaches the",
        "threshold. The sensitivity and the specificity are what that gave on the held-out rows, with 95% intervals.",
        "They are a little too good, since those rows also chose the threshold.",
    )

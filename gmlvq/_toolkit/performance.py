"""How well the held-out samples were predicted, with 95% intervals. The book's page on validation has the method.

All of it follows from the frame of predictions. Each metric pools the folds; only the spreads are by fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.metrics import confusion_matrix

from .._core import Array
from .._estimators.explain import reject_curve
from .folds import Split

# In cross-validation each pair of samples meets twice, since each trains a model that judges the other.
OVERLAP = 2.0  # the factor on a variance which allows for that
MOST_DRAWN = 2000  # samples, in a picture

_FALSE_POSITIVE_RATES = pd.Index(np.linspace(0, 1, 101), name="false positive rate")
_BINS = [0.1, 0.3, 0.5, 0.7, 0.9]
_Z = special.ndtri(0.975)


def _t_quantile(n: float) -> float:
    return special.stdtrit(max(n - 1, 1), 0.975)


@dataclass
class Estimate:
    """A metric's value, and each group's influence on it. Without groups, each sample is one.

    The numbers of samples and groups are effective ones: so many of equal weight would tell as much.
    """

    value: float
    influence: Array
    n_samples: float
    n_groups: float
    overlap: float

    @property
    def variance(self) -> float:
        return self.overlap * (self.influence @ self.influence)

    @property
    def n_independent(self) -> float:
        """How many independent samples a proportion rests on: as many as would vary as much, if there are so many."""
        # If no group differs from another, a group's samples may be as alike as copies.
        if not self.variance > 1e-24:
            return self.n_groups
        return min(self.overlap * self.value * (1 - self.value) / self.variance, self.n_samples)

    def interval(self) -> list[float]:
        """Return Korn and Graubard's interval of a proportion: Clopper and Pearson's, for the effective number."""
        n = self.n_independent / self.overlap
        # Few groups tell their variance poorly.
        n *= min(_t_quantile(self.n_samples) / _t_quantile(self.n_groups), 1) ** 2
        hits, misses = n * self.value, n - n * self.value
        low = special.betaincinv(hits, misses + 1, 0.025) if hits else 0.0
        high = 1.0 if misses <= 0 else special.betaincinv(hits + 1, misses, 0.975)
        return [low, high]

    def gamma_interval(self, mistake: float) -> list[float]:
        """Return the interval of a loss, which is positive and skewed.

        It allows for one more group with the loss of a confident `mistake`, which few samples may just have missed.
        """
        unseen = mistake / self.n_groups
        variance = self.variance * (_t_quantile(self.n_groups) / _Z) ** 2 + unseen**2
        means = np.array([self.value, self.value + unseen])
        ends = stats.gamma.ppf([0.025, 0.975], means**2 / variance, scale=variance / means)
        return np.nan_to_num(ends).tolist()


def _effective_number(weights: Array) -> float:
    return weights.sum() ** 2 / (weights @ weights)


def _average(estimates: Sequence[Estimate]) -> Estimate:
    """Average the estimates of several classes. The smallest classes decide how much is known."""
    n_samples = np.array([each.n_independent for each in estimates])
    n_groups = np.array([each.n_groups for each in estimates])
    influence = np.mean([each.influence for each in estimates], axis=0)
    return Estimate(
        sum(each.value for each in estimates) / len(estimates),
        influence,
        len(estimates) / np.mean(1 / n_samples),
        min(len(estimates) / np.mean(1 / n_groups), len(influence)),
        estimates[0].overlap,
    )


class Predictions:
    """One classifier's held-out predictions, from a frame like `Validation.predictions`."""

    def __init__(
        self, frame: pd.DataFrame, classes: Array, positive: int, overlap: float
    ) -> None:
        self.frame = frame
        self.classes = classes
        self.positive = positive  # the number of the class that a score is for
        self.overlap = overlap
        self.truth = np.searchsorted(classes, frame["truth"].to_numpy())
        self.predicted = np.searchsorted(classes, frame["prediction"].to_numpy())
        self.p = np.column_stack([frame[f"p_{label}"] for label in classes])
        self.samples = frame["row"].to_numpy()
        self.groups, _ = pd.factorize(frame.get("group", self.samples))
        self.weight = np.asarray(frame.get("weight", np.ones(len(frame))))
        self.prevalence = np.bincount(self.truth, self.weight, len(classes)) / self.weight.sum()

    @cached_property
    def folds(self) -> list["Predictions"]:
        by_fold = self.frame.groupby(["repeat", "fold"])
        return [Predictions(frame, self.classes, self.positive, 1) for _, frame in by_fold]

    @property
    def has_complete_folds(self) -> bool:
        return all(fold.prevalence.all() for fold in self.folds)

    def mean(self, values: Array, among: Array | bool = True) -> Estimate:
        """Average a value over the predictions, or over those that `among` marks. It is NaN for none."""
        weight = self.weight * among
        value = np.sum(weight * values) / weight.sum()
        weight /= weight.sum()
        shares = np.bincount(self.groups, weight)
        deviations = np.bincount(self.groups, weight * (values - value))
        # A group draws the mean towards itself, and so hides part of its deviation.
        influence = deviations / np.sqrt(np.maximum(1 - shares, 1e-9))
        return Estimate(
            value,
            influence,
            _effective_number(np.bincount(self.samples, weight)),
            _effective_number(shares),
            self.overlap,
        )

    def by_rank(self, c: Any) -> tuple[Array, Array, Array]:
        """Rank the samples for class c. Also return what share of its members, and of the others, has each rank."""
        scores = self.p[:, c]
        if len(self.classes) == 2:
            scores = self.frame["score"].to_numpy() * (1 if c == self.positive else -1)
        _, ranks = np.unique(scores, return_inverse=True)
        members, others = (
            np.bincount(ranks, self.weight * side)
            for side in (self.truth == c, self.truth != c)
        )
        # A baseline may give no scores.
        total = np.nan if np.isnan(scores).any() else members.sum()
        return ranks, members / total, others / others.sum()

    def auc(self, c: int) -> Estimate:
        """Return the AUC of class c: the mean, over either side, of the share of the other that a sample beats."""
        ranks, members, others = self.by_rank(c)
        is_member = self.truth == c
        # A tie counts half.
        others_below = others.cumsum() - others / 2
        members_above = 1 - members.cumsum() + members / 2
        beaten = np.where(is_member, others_below[ranks], members_above[ranks])
        both = _average([self.mean(beaten, is_member), self.mean(beaten, ~is_member)])
        both.influence *= 2  # each side moves it in full
        return both

    @cached_property
    def headline(self) -> dict[str, Estimate]:
        """The three main metrics, over the classes that have samples."""
        present = np.unique(self.truth)
        is_right = self.predicted == self.truth
        balanced = _average([self.mean(is_right, self.truth == c) for c in present])
        # Two classes have the same area, and more have areas that share their samples.
        auc = _average([self.auc(c) for c in (present[:1] if len(present) == 2 else present)])
        auc = replace(balanced, value=auc.value, influence=auc.influence)
        return {"error": self.mean(~is_right), "balanced_accuracy": balanced, "auc": auc}

    @cached_property
    def by_fold(self) -> pd.DataFrame:
        return pd.DataFrame([_values(fold.headline) for fold in self.folds])

    def rates(self, c: int, is_called: Array | None = None) -> dict[str, Estimate]:
        """Return the rates of class c, by default for the samples that were predicted to be of it."""
        is_member = self.truth == c
        is_called = self.predicted == c if is_called is None else is_called
        return {
            "sensitivity": self.mean(is_called, is_member),
            "specificity": self.mean(~is_called, ~is_member),
            "precision": self.mean(is_member, is_called),
        }


def _values(estimates: dict[str, Estimate]) -> dict[str, float]:
    return {name: estimate.value for name, estimate in estimates.items()}


def _with_intervals(rates: dict[str, Estimate]) -> dict[str, float]:
    found = {}
    for name, rate in rates.items():
        found[name] = rate.value
        found[f"{name}_low"], found[f"{name}_high"] = rate.interval()
    return found


# The tables of a validation.


def tables(held_out: Predictions) -> dict[str, pd.DataFrame]:
    """Return those fields of a validation that describe its performance."""
    curves = roc(held_out)
    spread = np.std([roc(fold) for fold in held_out.folds], axis=0, ddof=1)
    certainty = held_out.frame["certainty"].to_numpy()
    return {
        "scores": held_out.by_fold,
        "summary": summary(held_out),
        "class_rates": class_rates(held_out),
        "confusion": confusion(held_out),
        "roc": curves,
        "roc_std": pd.DataFrame(spread, *curves.axes),
        "reject_curve": reject_curve(
            certainty, held_out.predicted == held_out.truth, held_out.weight
        ),
        "probability_scores": probability_scores(held_out),
        "calibration": calibration(held_out),
    }


def predictions_of(result: Any) -> pd.DataFrame:
    if result.predictions is None:
        raise ValueError(
            "This result is from gmlvq 1.0, which kept no held-out predictions. Run validate again."
        )
    return result.predictions


def summary(held_out: Predictions) -> pd.DataFrame:
    prevalence = held_out.prevalence
    chances = {
        "error": 1 - prevalence.max(),
        "balanced_accuracy": 1 / np.count_nonzero(prevalence),
        "auc": 0.5,
    }
    rows = {}
    for name, metric in held_out.headline.items():
        variance = metric.overlap * metric.value * (1 - metric.value) / metric.n_independent
        spread = held_out.by_fold[name].std()
        rows[name] = [
            metric.value,
            spread,
            np.sqrt(variance),
            *metric.interval(),
            chances[name],
        ]
    return pd.DataFrame(rows, ["mean", "std", "standard_error", "low", "high", "chance"]).T


def class_rates(held_out: Predictions) -> pd.DataFrame:
    rows = []
    for c, prevalence in enumerate(held_out.prevalence):
        # Chance is what the same predictions would get if they were dealt out at random.
        called = held_out.mean(held_out.predicted == c).value
        chances = pd.Series(
            {"sensitivity": called, "specificity": 1 - called, "precision": prevalence}
        )
        spreads = pd.DataFrame([_values(fold.rates(c)) for fold in held_out.folds]).std()
        rows.append(
            _with_intervals(held_out.rates(c))
            | dict(spreads.add_suffix("_std"))
            | dict(chances.add_suffix("_chance"))
        )
    return pd.DataFrame(rows, pd.Index(held_out.classes, name="class"))


def confusion(held_out: Predictions) -> pd.DataFrame:
    classes = held_out.classes
    counts = confusion_matrix(held_out.truth, held_out.predicted, labels=range(len(classes)))
    return pd.DataFrame(counts, classes, classes).rename_axis(index="true", columns="predicted")


def roc(held_out: Predictions) -> pd.DataFrame:
    """Return each class's curve as a column, which is NaN if one side has no sample."""
    curves = np.full((len(_FALSE_POSITIVE_RATES), len(held_out.classes)), np.nan)
    for c in np.unique(held_out.truth) if np.ptp(held_out.truth) else ():
        _, members, others = held_out.by_rank(c)
        true, false = np.pad([members[::-1], others[::-1]], [(0, 0), (1, 0)]).cumsum(axis=1)
        curves[:, c] = np.interp(_FALSE_POSITIVE_RATES, false, true)
    return pd.DataFrame(curves, _FALSE_POSITIVE_RATES, held_out.classes)


def probability_scores(held_out: Predictions) -> pd.DataFrame:
    """Chance is what the classes' shares would score, given as the probabilities of every sample."""
    p, prevalence = held_out.p, held_out.prevalence
    own = p[np.arange(len(p)), held_out.truth]
    log_loss = held_out.mean(-np.log(own.clip(np.finfo(float).eps)))
    # By custom, the Brier score of two classes counts one of them.
    scale = 0.5 if len(prevalence) == 2 else 1.0
    brier = held_out.mean(scale * (np.vecdot(p, p) - 2 * own + 1))
    rows = {
        "log_loss": [
            log_loss.value,
            *log_loss.gamma_interval(np.log(log_loss.n_samples + 2)),
            stats.entropy(prevalence),
        ],
        "brier": [
            brier.value,
            *brier.gamma_interval(2 * scale),
            scale * (1 - prevalence @ prevalence),
        ],
    }
    return pd.DataFrame(rows, ["mean", "low", "high", "chance"]).T


def calibration(held_out: Predictions) -> pd.DataFrame:
    """Bin the probabilities of the positive class, or else of the likeliest, and count how often it was the truth."""
    p = held_out.p
    named = held_out.positive if len(held_out.classes) == 2 else p.argmax(axis=1)
    claimed = p[np.arange(len(p)), named]
    bins = np.digitize(claimed, _BINS)
    rows = []
    for is_in_bin in np.unique(bins)[:, None] == bins:
        observed = held_out.mean(named == held_out.truth, is_in_bin)
        predicted = held_out.mean(claimed, is_in_bin).value
        rows.append(
            [predicted, observed.value, *observed.interval(), held_out.mean(is_in_bin).value]
        )
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high", "share"])


def threshold(held_out: Predictions, sensitivity: float) -> pd.Series:
    """Return the highest probability at which that share of the positive samples is found, and the rates there."""
    c = held_out.positive
    label = held_out.classes.tolist()[c]
    p = held_out.p[:, c]
    is_positive = held_out.truth == c
    if not is_positive.any():
        raise ValueError(f"No sample of the class {label!r} was tested.")
    weights = held_out.weight[is_positive]
    least = -np.quantile(-p[is_positive], sensitivity, method="inverted_cdf", weights=weights)
    return pd.Series(
        {"threshold": least} | _with_intervals(held_out.rates(c, p >= least)), name=label
    )


def difference(
    theirs: Predictions, ours: Predictions, splits: Sequence[Split]
) -> dict[str, float]:
    """Return a baseline's metrics, and a paired t-test of how each differs from ours."""
    found = _values(theirs.headline)
    for name, our in ours.headline.items():
        their = theirs.headline[name]
        # Only where the pooled metric is the mean of the folds' do those tell its variance.
        is_mean = name == "error" or (name == "balanced_accuracy" and ours.has_complete_folds)
        if len(splits) > 1 and is_mean:
            # With Nadeau and Bengio's correction for the overlap of the training sets.
            n: float = len(splits)
            test_over_train = len(ours.truth) / sum(len(split.train) for split in splits)
            variance = (theirs.by_fold[name] - ours.by_fold[name]).var() * (
                1 / n + test_over_train
            )
        else:
            n = our.n_groups
            variance = replace(our, influence=their.influence - our.influence).variance
        change = their.value - our.value
        t = change / np.sqrt(variance + 1e-20)
        reach = _t_quantile(n) * np.sqrt(variance)
        least_p = 2 * 0.5**our.n_groups  # of all groups favouring the same classifier by luck
        found |= {
            f"{name}_difference": change,
            f"{name}_low": change - reach,
            f"{name}_high": change + reach,
            f"{name}_p": np.maximum(2 * special.stdtr(n - 1, -abs(t)), least_p),
        }
    return found

"""How often the intervals of `validate` hold the truth, on simulated datasets where that is known.

The truth is what the final model scores on 20,000 new samples from the same source. In those, a nuisance
is unrelated to the class.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut

from gmlvq import GMLVQ, validate

from .recording import Row, record

N_DATASETS = 200  # of each design
BATCH = 20


@dataclass(frozen=True)
class Design:
    """Gaussian classes whose means lie `gap` standard deviations apart."""

    sizes: tuple[int, ...]
    n_features: int
    gap: float
    group_size: int = 1  # the samples of a group share half of their variance
    cv: Any = None

    def labels_and_groups(self, times: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        y = np.repeat(np.arange(len(self.sizes)), times * np.array(self.sizes))
        return y, np.arange(len(y)) // self.group_size

    def draw(self, times: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, Row]:
        """Return X, y, and any further arguments for `validate`."""
        n_classes = len(self.sizes)
        y, groups = self.labels_and_groups(times, rng)
        X = rng.standard_normal((len(y), self.n_features))
        if self.group_size > 1:
            X = (X + rng.standard_normal(X.shape)[groups]) / np.sqrt(2)
        X[:, :n_classes] += self.gap / np.sqrt(2) * np.eye(n_classes)[y]
        return X, y, {"groups": groups} if self.group_size > 1 else {}


class UnequalGroups(Design):
    """Each class has one group of `group_size` samples, and eleven groups of one to four."""

    def labels_and_groups(self, times: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        sizes = rng.integers(1, 5, (times, 24))
        sizes[:, :2] = self.group_size
        groups = np.repeat(np.arange(sizes.size), sizes.ravel())
        return groups % 2, groups


class WithSite(Design):
    """The site equals the class in 85% of the samples, and moves the last twenty features."""

    def nuisance(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.where(rng.random(len(y)) < 0.85, y, 1 - y)

    def draw(self, times: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, Row]:
        X, y, _ = super().draw(times, rng)
        nuisance = self.nuisance(y, rng)
        if times > 1:
            nuisance = rng.permutation(nuisance)
        X[:, -20:] += nuisance[:, None]
        return X, y, {"nuisance": nuisance}


class WithAge(WithSite):
    """In place of the site, a covariate that is higher by 1.5 standard deviations in the second class."""

    def nuisance(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(1.5 * y) / 2


DESIGNS = {
    "100 × 5": Design((50, 50), 5, 1.5),
    "100 × 5, one round": Design((50, 50), 5, 1.5, cv=5),
    "40 × 5, leave one out": Design((20, 20), 5, 1.5, cv=LeaveOneOut()),
    "60 × 5, nearly separable": Design((30, 30), 5, 4),
    "15 cases, 135 controls": Design((135, 15), 5, 2),
    "60 × 200": Design((30, 30), 200, 3),
    "120 × 8, four classes": Design((50, 30, 20, 20), 8, 2),
    "30 patients of 4 samples": Design((60, 60), 5, 1.5, group_size=4),
    "8 and 22 patients of 4 samples": Design((88, 32), 5, 2, group_size=4),
    "24 unequal groups, one round": UnequalGroups((1, 1), 5, 1.5, group_size=30, cv=5),
    "200 × 25 with a site, one round": WithSite((100, 100), 25, 1.5, cv=5),
    "external cohort of 100": Design((50, 50), 5, 1.5, cv="prefit"),
    "noise, 60 × 5": Design((30, 30), 5, 0),
    "noise, 60 × 5, one round": Design((30, 30), 5, 0, cv=5),
    "noise, 60 × 200": Design((30, 30), 200, 0),
    "noise, 24 unequal groups": UnequalGroups((1, 1), 5, 0, group_size=30),
    "only a site, 200 × 20": WithSite((100, 100), 20, 0),
    "only a site, one round": WithSite((100, 100), 20, 0, cv=5),
    "only an age, one round": WithAge((100, 100), 20, 0, cv=5),
}


def truths(model: GMLVQ, X: np.ndarray, y: np.ndarray) -> Row:
    predicted = model.predict(X)
    p = model.predict_proba(X)
    last = p.shape[1] - 1
    return {
        "error": np.mean(predicted != y),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "auc": metrics.roc_auc_score(y, p[:, 1] if last == 1 else p, multi_class="ovr"),
        "sensitivity": np.mean(predicted[y == last] == last),
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p),
    }


def one_dataset(design: Design, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    X, y, arguments = design.draw(1, rng)
    model = GMLVQ()
    if design.cv == "prefit":
        model.fit(*design.draw(1, rng)[:2])
    result = validate(model, X, y, design.cv, n_jobs=1, progress=False, **arguments)

    intervals = {
        name: row[["low", "high"]].tolist()
        for table in (result.summary, result.probability_scores)
        if table is not None
        for name, row in table.iterrows()
    }
    last_class = result.class_rates.iloc[-1]
    intervals["sensitivity"] = last_class[["sensitivity_low", "sensitivity_high"]].tolist()

    new_X, new_y, _ = design.draw(20_000 // len(y), rng)
    true = truths(result.estimator, new_X, new_y)
    holds = {name: low <= true[name] <= high for name, (low, high) in intervals.items()}
    return holds | {
        "auc_too_good": true["auc"] < intervals["auc"][0],
        "error_too_good": true["error"] > intervals["error"][1],
        "width": np.ptp(intervals["error"]),
        "warned": any("does not beat chance" in caution for caution in result.cautions),
    }


def batch(design: str, first_seed: int) -> Row:
    """Return the means over some datasets."""
    with warnings.catch_warnings(action="ignore"):
        rows = [one_dataset(DESIGNS[design], first_seed + i) for i in range(BATCH)]
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


if __name__ == "__main__":
    seeds = range(0, N_DATASETS, BATCH)
    tasks = [{"design": name, "first_seed": seed} for seed in seeds for name in DESIGNS]
    record("coverage", batch, tasks)

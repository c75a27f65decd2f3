"""How often the intervals of `validate` hold the truth, on made-up tables where that is known.

The truth is what the model of all rows scores on 20,000 new rows from the same source.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut

from gmlvq import GMLVQ, validate

from .recording import Row, record

N_TABLES = 200  # of each design
BATCH = 20


@dataclass(frozen=True)
class Design:
    """Gaussian classes whose means lie `gap` deviations apart."""

    sizes: tuple[int, ...]
    n_columns: int
    gap: float
    rows_per_group: int = 1  # which share half of their variance
    cv: Any = None

    def draw(self, times: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        n_classes = len(self.sizes)
        y = np.repeat(np.arange(n_classes), times * np.array(self.sizes))
        groups = np.arange(len(y)) // self.rows_per_group
        X = rng.standard_normal((len(y), self.n_columns))
        if self.rows_per_group > 1:
            X = (X + rng.standard_normal(X.shape)[groups]) / np.sqrt(2)
        X[:, :n_classes] += self.gap / np.sqrt(2) * np.eye(n_classes)[y]
        return X, y, groups


DESIGNS = {
    "100 × 5": Design((50, 50), 5, 1.5),
    "100 × 5, one round": Design((50, 50), 5, 1.5, cv=5),
    "40 × 5, leave one out": Design((20, 20), 5, 1.5, cv=LeaveOneOut()),
    "60 × 5, nearly separable": Design((30, 30), 5, 4),
    "15 cases, 135 controls": Design((135, 15), 5, 2),
    "60 × 200": Design((30, 30), 200, 3),
    "120 × 8, four classes": Design((50, 30, 20, 20), 8, 2),
    "30 patients of 4 rows": Design((60, 60), 5, 1.5, rows_per_group=4),
    "8 and 22 patients of 4 rows": Design((88, 32), 5, 2, rows_per_group=4),
    "noise, 60 × 5": Design((30, 30), 5, 0),
    "noise, 60 × 200": Design((30, 30), 200, 0),
    "external cohort of 100": Design((50, 50), 5, 1.5, cv="prefit"),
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


def one_table(design: Design, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    X, y, groups = design.draw(1, rng)
    model = GMLVQ()
    if design.cv == "prefit":
        model.fit(*design.draw(1, rng)[:2])
    grouping = groups if design.rows_per_group > 1 else None
    result = validate(model, X, y, design.cv, grouping, n_jobs=1, progress=False)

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
    """Return the means over some tables."""
    with warnings.catch_warnings(action="ignore"):
        rows = [one_table(DESIGNS[design], first_seed + i) for i in range(BATCH)]
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


if __name__ == "__main__":
    seeds = range(0, N_TABLES, BATCH)
    tasks = [{"design": name, "first_seed": seed} for name in DESIGNS for seed in seeds]
    record("coverage", batch, tasks)

"""The recorded folds of the paper's Table I, the paper's own numbers, and tests between methods."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from . import recording

DATASETS = ["Pipeline", "Segmentation", "USPS", "USPS, NMF"]
FOUR = ["none", "scad", "logdet", "nuclear"]
# A dagger marks a method that was chosen after the others' results had been seen.
_TITLES = {
    "none": "no penalty",
    "scad": "SCAD",
    "logdet": "log-determinant",
    "nuclear": "nuclear norm",
    "none, SGD": "no penalty, by SGD †",
    "nuclear, SGD": "nuclear norm, by SGD",
    "30 prototypes": "30 prototypes †",
    "GMLVQCV": "GMLVQCV †",
    "local, 10 prototypes": "local, 10 prototypes †",
    "local, fixed γ": "local, fixed γ †",
    "logistic": "logistic regression",
    "1-NN": "nearest neighbour",
}
ERRORS = pd.DataFrame(
    {
        "dataset": row.table,
        "fold": row.fold,
        "method": method,
        "error": result["errors"] / result["rows"],
        **result["chosen"],
    }
    for results in ("spectral", "spectral_further", "spectral_search")
    for row in recording.load(results).itertuples()
    for method, result in row.methods.items()
)
MEANS = ERRORS.pivot_table("error", "dataset", "method")
# Quoted from Table I of the paper: mean error rates, by dataset and then by penalty.
PAPER = pd.DataFrame(
    [
        [0.0600, 0.0020, 0.0022, 0.0018],
        [0.0405, 0.0310, 0.0233, 0.0195],
        [0.1321, 0.1022, 0.0951, 0.0901],
        [0.0622, 0.0435, 0.0350, 0.0333],
    ],
    DATASETS,
    FOUR,
)


def folds(dataset: str, method: str) -> np.ndarray:
    return (
        ERRORS[(ERRORS.dataset == dataset) & (ERRORS.method == method)]
        .sort_values("fold")
        .error.to_numpy()
    )


def table(methods: list[str], quoted: list[str]) -> pd.DataFrame:
    """Return errors in percent: those quoted from the paper, then ours with their standard deviation between folds."""
    rows = {
        ("paper", method): [f"{100 * error:.2f}" for error in PAPER[method]]
        for method in quoted
    }
    for method in methods:
        rows["ours", method] = [
            f"{100 * e.mean():.2f} ± {100 * e.std(ddof=1):.2f}" if len(e) else "–"
            for e in (folds(name, method) for name in DATASETS)
        ]
    return pd.DataFrame(rows, DATASETS).T.rename(index=_TITLES)


def corrected_t_test(dataset: str, first: str, second: str) -> float:
    """Return the two-sided p-value of Nadeau and Bengio's paired test, for k folds."""
    difference = folds(dataset, first) - folds(dataset, second)
    k = len(difference)
    variance = difference.var(ddof=1) * (1 / k + 1 / (k - 1))
    return (
        float(2 * stats.t.sf(abs(difference.mean()) / np.sqrt(variance), k - 1))
        if variance
        else 1.0
    )


def p_values(dataset: str) -> dict[str, float]:
    """Test the four methods together, and in pairs with Bonferroni's correction, of which the smallest is returned."""
    errors = {method: folds(dataset, method) for method in FOUR}
    pairs = list(combinations(FOUR, 2))
    plain = min(stats.ttest_ind(errors[a], errors[b]).pvalue for a, b in pairs)
    corrected = min(corrected_t_test(dataset, a, b) for a, b in pairs)
    return {
        "ANOVA": stats.f_oneway(*errors.values()).pvalue,
        "unpaired": min(len(pairs) * plain, 1),
        "paired": min(len(pairs) * corrected, 1),
    }

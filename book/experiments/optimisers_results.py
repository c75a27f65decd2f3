"""Tables and figures from the recorded solver comparison, beside the thesis's numbers."""

from typing import Any

import numpy as np
import pandas as pd

from support import panels

from . import optimisers, recording

RUNS, ABOUT = recording.load("optimisers"), recording.about("optimisers")
FLOOR = 1 / (1 + np.exp(optimisers.GAMMA))
METHODS = ["SGD", "vSGD-l", "vSGD-b1", "vSGD-b2", "BFGS", "L-BFGS", "waypoint"]

# The comparison as we read the thesis: with the strong line search, and P = 400 where it names no P.
_STRONG = RUNS.query("method not in ['BFGS', 'L-BFGS']").replace(
    {"method": {"BFGS, strong": "BFGS", "L-BFGS, strong": "L-BFGS"}}
)
MAIN = _STRONG[_STRONG.method.isin(METHODS)].query("N == 25 or P == 400")
BY_N, BY_P = MAIN.query("N != 25"), MAIN.query("N == 25")

# Quoted from Tables 1 to 3 of the thesis: mean costs in thousandths, in its own order of columns.
_COLUMNS = {"N": METHODS[:6], "P": ["SGD", "vSGD-l", "BFGS", "L-BFGS"]}
_THESIS = {
    ("N", "train"): {
        10: [7.3374, 7.5573, 8.1204, 13.3551, 6.9239, 6.9242],
        50: [7.1810, 7.6663, 9.8354, 128.7715, 6.8582, 6.8480],
        100: [7.5735, 8.2114, 16.8653, 325.9584, 7.1370, 7.0587],
    },
    ("N", "test"): {
        10: [7.6416, 7.9065, 8.6058, 14.8184, 6.9454, 6.9457],
        50: [7.3710, 8.2950, 12.6593, 143.9980, 6.9206, 6.9063],
        100: [9.1212, 11.7436, 30.1836, 337.8680, 7.7397, 7.4546],
    },
    ("P", "train"): {
        50: [7.2607, 7.4954, 6.8852, 6.8597],
        100: [7.9393, 8.5018, 7.2895, 7.2791],
        200: [7.0616, 7.2344, 6.9658, 6.9644],
        500: [6.8499, 7.1870, 6.7855, 6.8031],
        1000: [6.8656, 7.1446, 6.8074, 6.8583],
        2000: [7.3259, 7.9645, 7.1304, 7.3483],
    },
    ("P", "test"): {
        50: [8.3427, 8.9528, 7.1703, 7.0773],
        100: [10.2923, 11.4266, 7.7667, 7.7207],
        200: [7.1730, 7.3801, 7.0461, 7.0464],
        500: [6.8622, 7.3117, 6.7888, 6.8086],
        1000: [6.8946, 7.1570, 6.8356, 6.8918],
        2000: [7.2573, 7.7991, 7.0910, 7.2748],
    },
}


def excess(cost: Any) -> Any:
    """Return the cost above the floor, in thousandths."""
    return 1000 * (np.asarray(cost) - FLOOR)


def each_run(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return one recorded figure, with a column for each method and a row for each initialisation."""
    by_dataset = runs.pivot(index=["N", "P", "dataset"], columns="method", values=column)
    complete = by_dataset.dropna(axis=1)  # without the methods that ran in some settings only
    return complete.explode(list(complete)).astype(float)


def table(runs: pd.DataFrame, by: str, which: str) -> pd.DataFrame:
    """Return the thesis's final excess cost, and statistics of ours, for each size and method."""
    rows = {}
    for size, group in runs.groupby(by):
        ours = pd.DataFrame(
            {method: excess(group[group.method == method][which].sum()) for method in METHODS}
        )
        rows[size, "thesis"] = pd.Series(
            excess(np.array(_THESIS[by, which][size]) / 1000), _COLUMNS[by]
        )
        rows[size, "mean"], rows[size, "median"] = ours.mean(), ours.median()
        rows[size, "lower"], rows[size, "upper"] = ours.quantile(0.25), ours.quantile(0.75)
    return pd.DataFrame(rows).T[METHODS].rename_axis([by, None])


def formatted(statistics: pd.DataFrame) -> pd.DataFrame:
    """Write the numbers out, with both quartiles in one row."""
    text = statistics.map(
        lambda x: "–" if np.isnan(x) else f"{x:.{2 if x < 1 else 1 if x < 10 else 0}f}"
    )
    for size in statistics.index.unique(0):
        text.loc[(size, "lower"), :] += "–" + text.loc[(size, "upper"), :]
    return text.drop("upper", level=1).rename(index={"lower": "quartiles"})


def curves(runs: pd.DataFrame, by: str, which: str) -> None:
    """Draw each method's mean excess cost over time, in one panel for each size."""
    rows = runs[by].nunique() // 3
    axes = panels(3, rows, height=0.6 + 2.4 * rows, sharey=True, sharex=True)
    for ax, (size, group) in zip(axes, runs.groupby(by), strict=True):
        for method in METHODS:
            mean = np.mean(list(group[group.method == method][f"{which}_curve"]), axis=0)
            ax.semilogy(
                optimisers.CHECKPOINTS,
                excess(mean),
                "--" if "SGD" in method else "-",
                label=method,
            )
        ax.set(
            title=f"{by} = {size}",
            xlabel="epoch or iteration",
            ylabel=f"excess {which} cost × 1000",
        )
        ax.label_outer()
    ax.figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=7, columnspacing=1
    )


def times(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """Draw and return each method's median time."""
    seconds = each_run(runs, "seconds").groupby(by).median()[METHODS]
    ax = seconds.plot.bar(ax=panels(height=2.9), logy=True, rot=0, width=0.85, ylabel="seconds")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return seconds

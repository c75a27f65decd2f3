"""The recorded benchmark of the relevances, as chapter 9 shows it."""

import pandas as pd

from . import planted, recording, relevances

METHODS = relevances.OURS + relevances.RIVALS
_MEASURES = ["useless", "precision", "error"]

RUNS = pd.concat(map(recording.load, ["relevances", "relevances_rivals"]), ignore_index=True)
#: The mean over the draws, for each problem that had no part in choosing the constants.
TEST = RUNS.groupby(["name", "method"])[_MEASURES].mean().loc[list(planted.TEST)]


def means(problems: pd.DataFrame) -> pd.DataFrame:
    """Return each method's mean over some problems."""
    return problems.groupby("method").mean().loc[METHODS]


def of(method: str) -> pd.DataFrame:
    """Return a row for each test problem."""
    return TEST.xs(method, level="method").loc[list(planted.TEST)]

"""The recorded simulation of the selection, as chapter 10 shows it."""

import pandas as pd

from experiments import designs, recording

OURS = recording.load("selection")
PEER = recording.load("selection_ipss")
SECONDS = recording.load("selection_speed").set_index("N")["seconds"]


def means(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each design's mean of false entries with its standard error, and the share of true columns found."""
    by_design = runs.groupby("design")
    useful = by_design["useful"].sum()
    columns = {
        "tables": by_design.size(),
        "false": by_design["false"].mean(),
        "standard_error": by_design["false"].sem(),
        "power": by_design["true"].sum() / useful.where(useful > 0),
    }
    return pd.DataFrame(columns).reindex(list(designs.DESIGNS))


def under_the_strict_bound() -> pd.DataFrame:
    return means(OURS.assign(false=OURS["false_strict"], true=OURS["true_strict"]))

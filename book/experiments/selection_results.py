"""The recorded simulation of the selection, as chapter 10 shows it."""

import pandas as pd

from . import recording

OURS = recording.load("selection")
BASELINE = recording.load("selection_ipss")
STRAINED = recording.load("selection_strained")
SECONDS = recording.load("selection_speed").set_index("N")["seconds"]


def means(runs: pd.DataFrame, by: str | list[str] = "design") -> pd.DataFrame:
    """Return each setting's mean of false positives with its standard error, and its power."""
    by_setting = runs.groupby(by, sort=False)
    useful = by_setting["useful"].sum()
    columns = {
        "datasets": by_setting.size(),
        "false": by_setting["false"].mean(),
        "standard_error": by_setting["false"].sem(),
        "false_strict": by_setting["false_strict"].mean() if "false_strict" in runs else None,
        "power": by_setting["true"].sum() / useful.where(useful > 0),
    }
    return pd.DataFrame(columns)

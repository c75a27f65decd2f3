"""The recorded comparison of GMLVQCV with other classifiers, with a row for each table."""

import numpy as np
import pandas as pd

from experiments import recording, search

FOLDS = recording.load("search")
FOLDS["tables"] = np.where(FOLDS["name"].isin(search.TEST), "test", "design")
_TABLE = ["tables", "name"]


def _mean_by_table(measure: str) -> pd.DataFrame:
    """Return each classifier's mean over the folds."""
    by_fold = pd.DataFrame(list(FOLDS[measure]), pd.MultiIndex.from_frame(FOLDS[_TABLE]))
    return by_fold.groupby(_TABLE).mean()


_ROWS = FOLDS.groupby(_TABLE)["rows"].mean()
#: In percent.
ERRORS = 100 * _mean_by_table("errors").div(_ROWS, axis=0)
SECONDS = _mean_by_table("seconds")
LOG_LOSS = _mean_by_table("log_loss")
CHOSEN = FOLDS.groupby(_TABLE)["chosen"].agg(lambda choices: choices.mode()[0])

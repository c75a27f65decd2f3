"""The recorded comparison of GMLVQCV with other classifiers, with a row for each dataset."""

import numpy as np
import pandas as pd

from . import recording, search

FOLDS = recording.load("search")
FOLDS["group"] = np.where(FOLDS["name"].isin(search.TEST), "test", "design")
_DATASET = ["group", "name"]


def _mean_by_dataset(measure: str) -> pd.DataFrame:
    """Return each classifier's mean over the folds."""
    by_fold = pd.DataFrame(list(FOLDS[measure]), pd.MultiIndex.from_frame(FOLDS[_DATASET]))
    return by_fold.groupby(_DATASET).mean()


_ROWS = FOLDS.groupby(_DATASET)["rows"].mean()
#: In percent.
ERRORS = 100 * _mean_by_dataset("errors").div(_ROWS, axis=0)
SECONDS = _mean_by_dataset("seconds")
LOG_LOSS = _mean_by_dataset("log_loss")
CHOSEN = FOLDS.groupby(_DATASET)["chosen"].agg(lambda choices: choices.mode()[0])

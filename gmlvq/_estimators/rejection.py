"""What is gained by leaving the least certain rows unclassified."""

import numpy as np
import pandas as pd

from .._core import Array


def reject_curve(certainty: Array, is_correct: Array) -> pd.DataFrame:
    order = np.argsort(certainty)
    thresholds, n_rejected = np.unique(certainty[order], return_index=True)
    correct_from = np.cumsum(is_correct[order][::-1])[::-1]
    curve = {
        "threshold": thresholds,
        "rejected": n_rejected / len(order),
        "accuracy": correct_from[n_rejected] / (len(order) - n_rejected),
    }
    return pd.DataFrame(curve)

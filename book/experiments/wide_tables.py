"""The default fit on tables of 100 columns or more, against that of the first release.

It takes that release from the repository's history, and so needs git.
"""

import atexit
import importlib
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from functools import cache, partial
from pathlib import Path
from types import ModuleType

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from gmlvq import GMLVQ, datasets

from .recording import Row
from .tables import Data, whole
from .timing import blobs, fastest

RELEASE = "2383e3f"
WIDE = ["meats", "ad_data", "usps", "clouds", "pd_speech", "golub"]


@cache
def released() -> ModuleType:
    """Import the first release under a name of its own, so that both can take turns."""
    root = Path(__file__).parents[2]
    archive = subprocess.check_output(["git", "archive", RELEASE, "gmlvq"], cwd=root)
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    (folder / "gmlvq").rename(folder / "gmlvq_released")
    sys.path.append(str(folder))
    return importlib.import_module("gmlvq_released")


def wide_table(name: str) -> Data:
    if name == "clouds":
        return blobs(3000, 256, 10)
    if name == "usps":
        X, y = datasets.load_usps("train", return_X_y=True)
        return X[:3000], y[:3000]
    return whole(name)


def fold_errors(model: BaseEstimator, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    repeats = 2 if len(X) > 1000 else 10
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    return 1 - cross_val_score(model, X, y, cv=folds, error_score="raise")


def default_fit(table: str) -> Row:
    X, y = wide_table(table)
    now, before = GMLVQ(calibration="training"), released().GMLVQ()
    # All besides the training.
    idle = [GMLVQ(calibration="training", max_iter=0), released().GMLVQ(max_iter=0)]
    times = fastest(*(partial(model.fit, X, y) for model in (now, before, *idle)))
    row: Row = dict(
        zip(["gmlvq", "release", "gmlvq_fixed", "release_fixed"], times, strict=True)
    )

    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    with threadpool_limits(1):  # NumPy's and SciPy's threads would get in each other's way
        (row["logistic"],) = fastest(lambda: logistic.fit(X, y), budget=1)

    relevances = np.corrcoef(now.feature_importances_, before.feature_importances_)
    return row | {
        "shape": X.shape,
        "gmlvq_iterations": now.n_iter_,
        "release_iterations": before.n_iter_,
        "agreement": relevances[0, 1],
        "gmlvq_errors": fold_errors(now, X, y),
        "release_errors": fold_errors(before, X, y),
    }

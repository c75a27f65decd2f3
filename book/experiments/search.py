"""GMLVQCV against a tuned support vector machine and other baselines, in error and in time.

Each fit has one core, and the rivals for a fold run one after the other in the same process.
"""

import time
import warnings

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from gmlvq import GMLVQ, GMLVQCV

from .defaults import build
from .probabilities import cut
from .recording import Row, record
from .tables import FURTHER, HELD_OUT, MODELDATA, TUNING, UNEQUAL

# The candidates and the rule for choosing were settled on the first list, with other folds.
DESIGN = [*TUNING, *HELD_OUT, "ad_data", "meats", "golub", *FURTHER, *UNEQUAL]
TEST = MODELDATA
N_FOLDS = 5


def rivals(n_columns: int) -> dict[str, BaseEstimator]:
    grid = {"C": [0.3, 3, 30, 300], "gamma": np.array([0.1, 0.5, 2.5]) / n_columns}
    svm = GridSearchCV(SVC(), grid, cv=StratifiedKFold(5, shuffle=True, random_state=0))
    return {
        "GMLVQCV": GMLVQCV(random_state=0),
        "SVM": make_pipeline(SimpleImputer(), StandardScaler(), svm),
        "forest": RandomForestClassifier(300, random_state=0),
        "GMLVQ": GMLVQ(),
        "logistic": build("logistic", {}),
    }


def one_fold(name: str, fold: int) -> Row:
    X, y = cut(name, 1000)
    train, test = list(StratifiedKFold(N_FOLDS, shuffle=True, random_state=7).split(X, y))[fold]
    row: Row = {"rows": len(test), "errors": {}, "seconds": {}, "log_loss": {}}
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        models = rivals(X.shape[1])
        for rival, model in models.items():
            start = time.perf_counter()
            model.fit(X[train], y[train])
            row["seconds"][rival] = time.perf_counter() - start
            row["errors"][rival] = np.count_nonzero(model.predict(X[test]) != y[test])
            if hasattr(model, "predict_proba"):
                probabilities = model.predict_proba(X[test])
                row["log_loss"][rival] = log_loss(y[test], probabilities, labels=model.classes_)

        search = models["GMLVQCV"]
        is_claim = search.predict_proba(X[test]) > 0.99
    return row | {
        "chosen": search.cv_results_.index[search.best_index_],
        "claims": is_claim.sum(),
        "wrong_claims": (is_claim & (search.classes_ != y[test, None])).sum(),
    }


if __name__ == "__main__":
    tasks = [{"name": name, "fold": fold} for name in DESIGN + TEST for fold in range(N_FOLDS)]
    record("search", one_fold, tasks)

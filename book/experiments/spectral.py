"""The paper's Table I by ten-fold cross-validation, with baselines and extensions, and its Figures 2 and 3.

Scaling, NMF and every choice of a parameter use the training part of a fold alone.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gmlvq import GMLVQ, GMLVQCV, LGMLVQ, datasets
from gmlvq.solvers import SGD

from .recording import Row, load, record
from .tables import Data, whole

TABLES = ["USPS", "USPS, NMF", "Segmentation", "Pipeline"]
# Constant, or nearly.
DROPPED = (
    "region-pixel-count",
    "short-line-density-5",
    "short-line-density-2",
)
GAMMAS: list[Any] = [10, (10, 20, 40)]
BETAS: Row = {
    "scad": [0.002, 0.01, 0.05],
    "logdet": [1e-4, 5e-4, 2e-3],
    "nuclear": [-0.002, -0.01, -0.05, -0.2, 0.01],
}
# For USPS.
FEWER_BETAS: Row = {
    "scad": [0.01, 0.05],
    "logdet": [5e-4, 2e-3],
    "nuclear": [-0.01, -0.05, 0.01],
}


def segmentation() -> tuple[np.ndarray, np.ndarray, list[str]]:
    data = datasets.load_segmentation()
    keep = ~np.isin(data.feature_names, DROPPED)
    return data.data[:, keep], data.target, np.array(data.feature_names)[keep].tolist()


def dictionary() -> NMF:
    return NMF(20, init="nndsvda", max_iter=200, random_state=0)


def split(table: str, fold: int) -> tuple[Data, Data]:
    """Return one fold's training and test rows, prepared by what the training rows show."""
    X, y = (
        segmentation()[:2]
        if table == "Segmentation"
        else whole("oil_flow" if table == "Pipeline" else "usps")
    )
    train, test = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))[fold]
    if table == "USPS, NMF":
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            X = dictionary().fit((X[train] + 1) / 2).transform((X + 1) / 2)
    if table != "USPS":  # pixels share one unit already
        X = StandardScaler().fit(X[train]).transform(X)
    return (X[train], y[train]), (X[test], y[test])


def candidates(table: str) -> dict[str, tuple[Any, Row]]:
    """Return each method's estimator, and the grid from which a fold chooses."""
    pixels, large = table == "USPS", table.startswith("USPS")
    shared: Row = {
        "prototypes_per_class": 3,
        "standardize": False,
        "random_state": 0,
        "max_iter": 60 if large else 150,
        "tol": 1e-5,
        "calibration": "training",
    }
    plain: Row = shared | {"n_components": 40 if pixels else None}
    methods = {"none": (GMLVQ(**plain, penalty=None), {"gamma": GAMMAS})}
    methods |= {
        name: (GMLVQ(**plain, penalty=name), {"gamma": GAMMAS, "beta": betas})
        for name, betas in (FEWER_BETAS if large else BETAS).items()
    }
    online: Row = {
        "solver": SGD(normalize=True, penalty_every=200 if large else 10),
        "gamma": np.linspace(2, 20, 40),
        "max_iter": 1,
    }
    if not pixels:  # there its search for rates would take longer than all the rest
        methods["nuclear, SGD"] = (GMLVQ(**plain | online, penalty="nuclear", beta=-0.05), {})
    beyond: Row = {"gamma": (5, 10, 20), "penalty": "nuclear"}
    methods["6 or 12 prototypes"] = (
        GMLVQ(**plain | beyond),
        {"prototypes_per_class": [12] if large else [6, 12], "beta": [-0.01, -0.05]},
    )
    local: Row = (
        shared | beyond | ({"n_components": 20, "matrix_per": "class"} if pixels else {})
    )
    methods["local, 3 or 6 prototypes"] = (
        LGMLVQ(**local),
        {"prototypes_per_class": [3] if large else [3, 6], "beta": [-0.01, -0.05]},
    )
    return methods | {
        "logistic": (LogisticRegression(max_iter=300), {"C": [0.1, 1, 10, 100]}),
        "1-NN": (KNeighborsClassifier(1), {}),
        "SVM": (SVC(), {"C": [1, 10] if large else [1, 10, 100]}),
    }


def tested(model: Any, train: Data, test: Data) -> Row:
    # The iterations are limited on purpose.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        errors = int((model.fit(*train).predict(test[0]) != test[1]).sum())
    return {
        "errors": errors,
        "rows": len(test[1]),
        "chosen": getattr(model, "best_params_", {}),
    }


def searched(table: str, estimator: Any, grid: Row) -> Any:
    if table.startswith("USPS"):
        inner = StratifiedShuffleSplit(1, train_size=0.35, test_size=0.25, random_state=0)
    else:
        inner = StratifiedKFold(3, shuffle=True, random_state=0)
    return GridSearchCV(estimator, grid, cv=inner, error_score="raise") if grid else estimator


def one_method(table: str, train: Data, test: Data, method: str) -> Row:
    return tested(searched(table, *candidates(table)[method]), train, test)


def one_fold(table: str, fold: int) -> Row:
    train, test = split(table, fold)
    return {
        "methods": {
            method: one_method(table, train, test, method) for method in candidates(table)
        }
    }


def further(table: str, fold: int) -> Row:
    """Go beyond the grids. Many prototypes take the β that this fold's search chose for fewer."""
    (train, test), methods = split(table, fold), {}
    (earlier,) = load("spectral").query("table == @table and fold == @fold")["methods"]
    larger: list[tuple[str, str, Row]] = [
        (
            "30 prototypes",
            "6 or 12 prototypes",
            {"prototypes_per_class": 30, "n_components": None},
        ),
        ("local, 10 prototypes", "local, 3 or 6 prototypes", {"prototypes_per_class": 10}),
    ]
    for name, smaller, changes in larger:
        model = candidates(table)[smaller][0]
        model.set_params(**changes, beta=earlier[smaller]["chosen"]["beta"], max_iter=30)
        methods[name] = tested(model, train, test)
    grid = {"gamma": [2, 5], "prototypes_per_class": [3, 8], "beta": [-0.003, -0.02]}
    unannealed = searched(table, candidates(table)["local, 3 or 6 prototypes"][0], grid)
    methods["local, fixed γ"] = tested(unannealed, train, test)
    if online := candidates(table).get("nuclear, SGD"):
        methods["none, SGD"] = tested(
            online[0].set_params(penalty=None, beta=None), train, test
        )
    return {"methods": methods}


def self_tuned(table: str, fold: int) -> Row:
    """The search with its defaults, on the columns as every other method gets them."""
    train, test = split(table, fold)
    search = GMLVQCV(standardize=False, random_state=0)
    row = tested(search, train, test)
    row["chosen"] = {"candidate": search.cv_results_.index[search.best_index_]}
    return {"methods": {"GMLVQCV": row}}


def figure(number: int, beta: float) -> Row:
    """Fit to all rows, with the weights that the paper gives for its figures."""
    model = GMLVQ(
        prototypes_per_class=3,
        gamma=(5, 10),
        penalty="nuclear",
        beta=beta,
        tol=1e-5,
        calibration="training",
        random_state=0,
    )
    if number == 2:
        X, y, names = segmentation()
        mapped = model.fit_transform(X, y)
        within_classes = [mapped[y == label].std(axis=0) for label in model.classes_]
        z, v = mapped[:, :1], model.transform(model.prototypes_)[:, 0]
        on_first_axis = model.prototype_labels_[np.abs(z - v).argmin(axis=1)]
        return {
            "names": names,
            "relevances": model.feature_importances_,
            "eigenvalues": model.eigenvalues_,
            "spreads": np.median(within_classes, axis=0),
            "rank_one_error": np.mean(on_first_axis != y),
            "training_error": 1 - model.score(X, y),
        }
    (X, y), nmf = whole("usps"), dictionary()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(nmf.fit_transform((X + 1) / 2), y)
    parts = np.round(99 * nmf.components_ / nmf.components_.max(axis=1, keepdims=True)).astype(
        int
    )
    return {
        "relevances": model.feature_importances_,
        "matrix": model.lambda_.round(5),
        "parts": parts,
    }


if __name__ == "__main__":
    record(
        "spectral_figures",
        figure,
        [{"number": 2, "beta": beta} for beta in (0.0, -0.5, 0.5)]
        + [{"number": 3, "beta": -0.05}],
    )
    folds = [{"table": table, "fold": fold} for fold in range(10) for table in TABLES]
    record("spectral", one_fold, folds)
    record("spectral_further", further, folds)
    record("spectral_search", self_tuned, folds)

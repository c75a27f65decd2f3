"""How well the relevances find the useful features, where we know them."""

import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import average_precision_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from gmlvq import GMLVQ, GRLVQ

from .planted import DESIGN, TEST, Problem
from .recording import Row, record

PROBLEMS = DESIGN | TEST
OURS = ["sparse GMLVQ", "sparse GRLVQ", "default GMLVQ", "nuclear GMLVQ"]
RIVALS = ["lasso", "forest", "F test"]
SEEDS = range(100, 110)  # not those of the draws on which the constants were chosen


def lasso(n_classes: int) -> Pipeline:
    """L1 logistic regression, with the best of ten values of C by the log loss in five folds."""
    search = LogisticRegressionCV(
        Cs=np.logspace(-2, 1, 10),
        l1_ratios=(1,),
        solver="liblinear" if n_classes == 2 else "saga",
        scoring="neg_log_loss",
        tol=1e-3,
        max_iter=200,
        random_state=0,
        use_legacy_attributes=False,
    )
    return make_pipeline(StandardScaler(), search)


def _ours(method: str, problem: Problem) -> GMLVQ | GRLVQ:
    kind = GRLVQ if "GRLVQ" in method else GMLVQ
    penalty = method.split()[0].replace("default", "auto")
    return kind(
        penalty=penalty, prototypes_per_class=problem.prototypes_per_class, random_state=0
    )


def _judged(weights: np.ndarray, is_useful: np.ndarray) -> Row:
    return {
        "useless": weights[~is_useful].sum() / weights.sum() if weights.any() else None,
        "precision": average_precision_score(is_useful, weights),
        "kept": np.count_nonzero(weights),
    }


def truth(name: str, seed: int, method: str) -> Row:
    """The lasso's weights are its squared coefficients, since a relevance is a square too."""
    problem = PROBLEMS[name](seed)
    X, y = problem.train
    row: Row = {}
    with warnings.catch_warnings(action="ignore"):
        if method == "F test":
            return _judged(np.nan_to_num(f_classif(X, y)[0]), problem.is_useful)
        if method == "lasso":
            model = lasso(len(np.unique(y))).fit(X, y)
            weights = (model[-1].coef_ ** 2).sum(axis=0)
        elif method == "forest":
            model = RandomForestClassifier(300, random_state=0).fit(X, y)
            weights = model.feature_importances_
        else:
            model = _ours(method, problem).fit(X, y)
            weights = model.feature_importances_
            if problem.prototypes_per_class == 1:
                means = [X[y == label].mean(axis=0) for label in model.classes_]
                row["farthest"] = np.abs((model.prototypes_ - means) / model.scale_).max()
        X_test, y_test = problem.test
        row["error"] = np.mean(model.predict(X_test) != y_test)
    return _judged(weights, problem.is_useful) | row


def tasks(methods: list[str]) -> list[Row]:
    return [
        {"name": name, "seed": seed, "method": method}
        for name in PROBLEMS
        for seed in SEEDS
        for method in methods
    ]


if __name__ == "__main__":
    record("relevances", truth, tasks(OURS))
    record("relevances_rivals", truth, tasks(RIVALS))

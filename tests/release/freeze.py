"""Records what a release promises: its public names, and models that it saved and pickled.

Run it once, with the released code on the path and a new folder as its argument. Never run it
again for that folder, whose files stand for the programs and the models that users have.
"""

import inspect
import json
import pickle
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gmlvq
from gmlvq import GLVQ, GMLVQ, GMLVQCV, GRLVQ, LGMLVQ, StabilitySelection, penalties, solvers, theory, validate

MODULES = ["datasets", "penalties", "plots", "solvers", "theory"]
METHODS = ["predict", "predict_proba", "decision_function", "transform", "certainty"]


def parameters(function):
    """Return each parameter's name, kind and default, in order."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def members(name, kind):
    """Yield the public methods, properties and fields that the package gives a class."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("gmlvq")]
    for member in {member for base in ours for member in vars(base) if not member.startswith("_")}:
        value = getattr(kind, member)
        yield f"{name}.{member}", parameters(value) if inspect.isfunction(value) else None
    for field in fields(kind) if is_dataclass(kind) else ():
        if not field.name.startswith("_"):
            yield f"{name}.{field.name}", None


def public_names():
    """Return every public name, with its parameters if it can be called."""
    found = {}
    for module in [gmlvq, *(getattr(gmlvq, name) for name in MODULES)]:
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            found[name] = parameters(value) if inspect.isfunction(value) else None
            if inspect.isclass(value):
                found.update(members(name, value))
                # An objective is built by from_arrays, and an exception takes anything.
                if value not in (solvers.Objective, solvers.DivergenceError):
                    found[name] = parameters(value)
    return dict(sorted(found.items()))


def table():
    """Return 240 rows in mixed units, with a constant column, and their three classes."""
    rng, codes = np.random.default_rng(0), np.arange(240) % 3
    X = (rng.normal(size=(240, 4)) + 2 * np.eye(3, 4)[codes]) * [1, 10, 0.1, 3] + [0, 140, 1, -5]
    frame = pd.DataFrame(X.round(4), columns=["age", "sodium", "ratio", "höhe"]).assign(site=1.0)
    return frame, np.array(["mild", "none", "severe"])[codes]


def fitted_models(X, y):
    gappy = X.mask(np.eye(5, dtype=bool)[np.arange(len(X)) % 5] & (np.arange(len(X)) % 4 == 0)[:, None])
    short = dict(max_iter=30, tol=0, random_state=0)
    site = np.where(np.arange(len(X)) % 4 < 2, "north", "south")
    stream = GMLVQ(random_state=0)
    for rows in np.split(np.arange(240), 2):
        stream.partial_fit(X.iloc[rows], y[rows])
    return {
        "gmlvq": GMLVQ().fit(X, y),
        "glvq": GLVQ(prototypes_per_class={"mild": 2, "none": 1, "severe": 1}, **short).fit(X, y),
        "grlvq": GRLVQ(standardize=False, class_weight="balanced", **short).fit(X, y),
        "local_per_prototype": LGMLVQ(prototypes_per_class=2, n_components=2, **short).fit(X, y),
        "local_per_class": LGMLVQ(prototypes_per_class=2, matrix_per="class", **short).fit(X, y),
        "gaps": GMLVQ(gamma=[2, 5], penalty=penalties.LogDet(), solver=solvers.BFGS(), **short).fit(gappy, y),
        "sgd": GMLVQ(solver=solvers.SGD(normalize=True), penalty="scad", **short).fit(X, y),
        "vsgd": GRLVQ(solver=solvers.VSGD("b2"), **short).fit(X, y),
        "waypoint": GMLVQ(solver=solvers.Waypoint(), **short).set_output(transform="pandas").fit(X, y),
        "stream": stream,
        "sparse": GMLVQ(penalty="sparse", beta=4).fit(gappy, y),
        "sparse_diagonal": GRLVQ(penalty=penalties.Sparse(ridge=1)).fit(X, y),
        "nuisance": GMLVQ().fit(X + np.outer(site == "north", [1, 5, 0, 2, 0]), y, nuisance=site),
        "beta_alone": GMLVQ(beta=0.01, calibration="held-out").fit(X, y),
        "search": GMLVQCV(random_state=0).fit(X, y),
    }


def behaviour(model, rows):
    """Return all that a model tells of itself and of some rows."""
    found = {method: getattr(model, method)(rows) for method in METHODS}
    found["explain"] = model.explain(rows.iloc[0]).features.sort_index()
    for name in dir(model):
        if name.endswith("_") and not name.startswith("_") and name not in ("solver_", "penalty_", "best_estimator_"):
            found[name] = getattr(model, name)
    if "cv_results_" in found:
        found["cv_results_"] = found["cv_results_"].select_dtypes("number")
    found = {name: np.asarray(value).tolist() for name, value in found.items()}
    trained = getattr(model, "best_estimator_", model)
    return found | {"solver_": type(trained.solver_).__name__, "penalty_": repr(trained.penalty_)}


def selection_behaviour(pipeline, rows):
    selector = pipeline[0]
    return {
        "predict_proba": pipeline.predict_proba(rows).tolist(),
        "selected": selector.get_feature_names_out().tolist(),
        "frequency": selector.table_["frequency"].tolist(),
        "summary_": selector.summary_,
    }


def validation_behaviour(result, rows):
    """Return the numbers in each of a validation's tables, and what its methods compute."""
    tables = {name: value for name, value in vars(result).items() if isinstance(value, pd.DataFrame)}
    found = {name: table.select_dtypes("number").to_numpy(float).tolist() for name, table in tables.items()}
    return found | {
        "predict_proba": result.estimator.predict_proba(rows).tolist(),
        "threshold": result.threshold(0.9).tolist(),
        "cautions": list(result.cautions),
        "permutation_p": result.permutation_p,
        "stability": result.stability,
    }


def other_objects(X, y):
    """Return an instance of each further public class that a user can come to hold."""
    model = GMLVQ(penalty=None, gamma=None).fit(X, y)
    point = X / model.scale_, y, model.prototypes_ / model.scale_, model.classes_, model.omega_
    objective = solvers.Objective.from_arrays(*point, gamma=2, penalty=penalties.Nuclear())
    return {
        "explanation": model.explain(X.iloc[0]),
        "stationarity": theory.stationarity(model, X, y),
        "objective": objective,
        "value": objective(objective.start),
        "examples": objective.examples(),
        "result": solvers.LBFGS().minimize(objective, objective.start, max_iter=3),
    }


def freeze(folder):
    folder.mkdir()
    X, y = table()
    rows = X[:12].mask(np.eye(12, 5, dtype=bool))
    X.assign(label=y).to_csv(folder / "training.csv", index=False)
    rows.to_csv(folder / "rows.csv", index=False)

    expected = {}
    models = fitted_models(X, y)
    for name, model in models.items():
        gmlvq.save(model, folder / f"{name}.gmlvq")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        expected[name] = behaviour(model, rows)
    expected["stream goes on"] = behaviour(models["stream"].partial_fit(X[:120], y[:120]), rows)

    pipeline = make_pipeline(StandardScaler(), GMLVQ()).fit(X, y)
    (folder / "pipeline.pickle").write_bytes(pickle.dumps(pipeline))
    expected["pipeline"] = pipeline.predict_proba(rows).tolist()

    selector = StabilitySelection(n_splits=5, random_state=0).set_output(transform="pandas")
    panel = make_pipeline(selector, GMLVQ(empty_rows="mean")).fit(X, y)
    (folder / "selection.pickle").write_bytes(pickle.dumps(panel))
    expected["selection"] = selection_behaviour(panel, rows)

    patients = np.arange(len(X)) // 2
    result = validate(GMLVQ(), X, y == "severe", cv=3, groups=patients, positive=True, n_permutations=3, progress=False)
    (folder / "validation.pickle").write_bytes(pickle.dumps(result))
    expected["validation"] = validation_behaviour(result, rows)

    (folder / "others.pickle").write_bytes(pickle.dumps(other_objects(X, y)))

    for name, content in {"expected": expected, "names": public_names()}.items():
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))

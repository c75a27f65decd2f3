"""Measures speed and memory for appendix A.3. Run it on an idle machine.

The peers live in environments of their own, below the folder that GMLVQ_PEERS names:

    python3.11 -m venv $GMLVQ_PEERS/sklvq
    $GMLVQ_PEERS/sklvq/bin/pip install sklvq==0.1.2 numpy==1.23.5 scipy==1.10.1 scikit-learn==1.5.2
    python3.11 -m venv $GMLVQ_PEERS/prosemble
    $GMLVQ_PEERS/prosemble/bin/pip install "prosemble[jax]==2.4.0"

Their runs on USPS take a quarter of an hour. The argument `quick` keeps those as recorded,
which is fair only on the same kind of processor.
"""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import scipy.optimize
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from gmlvq import GMLVQ, cost_and_gradient, datasets
from gmlvq.solvers import LBFGS, Objective

from .recording import Row, load, record
from .tables import whole
from .timing import blobs, fastest

TABLES = ["breast_cancer", "digits", "segmentation", "usps"]
# If so many iterations do not reach the target, their time is a lower bound.
PROSEMBLE_LIMIT = 600
PLAIN: Row = {"gamma": 5.0, "penalty": None, "tol": 0.0, "calibration": "training"}


def standardised(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X, y = datasets.load_usps("train", return_X_y=True) if name == "usps" else whole(name)
    X, y = scale(X[:, X.std(axis=0) > 0]), np.unique(y, return_inverse=True)[1]
    return X, y, np.array([X[y == c].mean(axis=0) for c in np.unique(y)])


def peer(job: str, name: str, count: int) -> Row:
    X, y, means = standardised(name)
    python = Path(os.environ["GMLVQ_PEERS"]) / job.split("_")[0] / "bin" / "python"
    with TemporaryDirectory() as folder:
        source, target = f"{folder}/in.npz", f"{folder}/out.npz"
        np.savez(source, X=X, y=y, means=means)
        subprocess.run(
            [
                python,
                "-I",
                Path(__file__).with_name("peer.py"),
                job,
                source,
                target,
                str(count),
            ],
            check=True,
        )
        return {name: array[()] for name, array in np.load(target).items()}


def first_within(costs: Any, target: float) -> int | None:
    hits = np.flatnonzero(np.asarray(costs) <= target)
    return int(hits[0]) if len(hits) else None


def peers_fit(table: str) -> Row:
    """Time the peers to within 0.5% of the cost that sklvq has after 100 iterations."""
    if table == "usps" and "quick" in sys.argv:
        recorded = load("benchmark").query("work == 'fit' and table == @table").iloc[0].dropna()
        return recorded.filter(regex="shape|target|sklvq|prosemble").to_dict() | {"kept": True}
    X, y, means = standardised(table)
    objective = Objective.from_arrays(X, y, means, np.unique(y), np.eye(X.shape[1]), 5.0)
    sklvq = peer("sklvq_fit", table, 100)
    costs, seconds = [objective(theta)[0] for theta in sklvq["thetas"]], sklvq["seconds"]
    target = 1.005 * costs[-1]
    row = {"shape": X.shape, "target": target, "sklvq": seconds[first_within(costs, target)]}
    row |= {"sklvq_version": str(sklvq["version"]), "sklvq_blas": str(sklvq["blas"])}

    prosemble = peer("prosemble_costs", table, PROSEMBLE_LIMIT)
    if (needed := first_within(prosemble["costs"], target)) is not None:
        row["prosemble_iterations"] = needed + 1
    prosemble = peer("prosemble_warm", table, row.get("prosemble_iterations", PROSEMBLE_LIMIT))
    return row | {
        "prosemble": prosemble["total"],
        "prosemble_version": str(prosemble["version"]),
        "kept": False,
    }


def fit(table: str) -> Row:
    """Time the peers, and our fit to the same cost."""
    X, y, _ = standardised(table)
    row = peers_fit(table)
    target = row["target"]
    iterations = first_within(GMLVQ(**PLAIN, max_iter=100).fit(X, y).cost_history_, target)
    model = GMLVQ(**PLAIN, max_iter=iterations or 100)
    (ours,) = fastest(lambda: model.fit(X, y), budget=6)
    cost = cost_and_gradient(
        X, y, model.prototypes_, model.prototype_labels_, model.omega_ / model.scale_, 5.0
    )[0]
    return row | {
        "gmlvq": ours,
        "gmlvq_reached": cost <= target,
        "gmlvq_iterations": model.n_iter_,
    }


def evaluation(P: int, N: int) -> Row:
    (X, y), rng = blobs(P, N, 10), np.random.default_rng(1)
    W, omega = X[:10].copy(), rng.standard_normal((N, N))
    V, Z, scores, product = W @ omega.T, np.empty((P, N)), np.empty((P, 10)), np.empty((N, N))
    with threadpool_limits(1):
        ours, bare = fastest(
            lambda: cost_and_gradient(X, y, W, y[:10], omega, 5.0),
            lambda: (
                np.matmul(X, omega.T, out=Z),
                np.matmul(Z, V.T, out=scores),
                np.matmul(Z.T, X, out=product),
            ),
        )
    return {"gmlvq": ours, "bare": bare}


def predict(P: int, N: int) -> Row:
    X, y = blobs(P, N, 10)
    model = GMLVQ().fit(X[:5000], y[:5000])
    omega, Z, scores = model.omega_, np.empty((P, N)), np.empty((P, 10))
    V = model.prototypes_ @ omega.T
    (bare,) = fastest(lambda: (np.matmul(X, omega.T, out=Z), np.matmul(Z, V.T, out=scores)))
    return {"gmlvq": fastest(lambda: model.predict(X))[0], "bare": bare}


def own_lbfgs(table: str) -> Row:
    """Compare our L-BFGS with SciPy's, both with memory 20, over 100 iterations on one thread."""
    X, y, means = standardised(table)
    objective = Objective.from_arrays(X, y, means, np.unique(y), np.eye(X.shape[1]), 5.0)
    found: Row = {}
    options = {"maxiter": 100, "maxcor": 20, "ftol": 0, "gtol": 0}
    with threadpool_limits(1):
        ours, theirs = fastest(
            lambda: found.update(
                gmlvq_cost=LBFGS(step_tol=0)
                .minimize(objective, objective.start, max_iter=100)
                .cost_history[-1]
            ),
            lambda: found.update(
                scipy_cost=scipy.optimize.minimize(
                    objective, objective.start, jac=True, method="L-BFGS-B", options=options
                ).fun
            ),
        )
    return {"gmlvq": ours, "scipy": theirs} | found


def in_new_process(code: str) -> Row:
    run = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(run.stdout)


def size(P: int, N: int) -> Row:
    """Time the shortest of three fits with defaults in a new process, and read its peak memory after one."""
    code = f"""if True:
        import json, re, sys, timeit
        sys.modules["pyarrow"] = None  # only the tests need it, but pandas would load it
        import numpy as np
        from gmlvq import GMLVQ
        Data = tuple
        exec({inspect.getsource(blobs)!r})
        GMLVQ().fit(*blobs(100, 4, 3))
        X, y = blobs({P}, {N}, 3)
        model = GMLVQ()
        first = timeit.timeit(lambda: model.fit(X, y), number=1)
        peak = 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
        seconds = min(first, *timeit.repeat(lambda: model.fit(X, y), number=1, repeat=2))
        print(json.dumps(dict(gmlvq=seconds, iterations=model.n_iter_, peak_bytes=peak, table_bytes=X.nbytes)))"""
    return in_new_process(code)


def cluster(P: int, N: int) -> Row:
    """Time one iteration in memory and on two worker processes, as the slope between a short and a long fit."""
    from dask import array
    from distributed import Client

    def per_iteration(X: Any, y: Any) -> float:
        short, long = (
            GMLVQ(**PLAIN, max_iter=n, precondition=False, solver=LBFGS(step_tol=0))
            for n in (2, 22)
        )
        first, second = fastest(lambda: short.fit(X, y), lambda: long.fit(X, y), budget=0)
        return (second - first) / (long.n_iter_ - short.n_iter_)

    X, y = blobs(P, N, 3)
    alone = per_iteration(X, y)
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        pieces = client.scatter(np.array_split(X, 4))
        spread = array.concatenate(
            [array.from_delayed(piece, (P // 4, N), float) for piece in pieces]
        ).persist()
        return {"gmlvq": alone, "dask": per_iteration(spread, y)}


def measure(work: str, **arguments: Any) -> Row:
    return globals()[work](**arguments)


def shapes(work: str, *pairs: tuple[int, int]) -> list[Row]:
    return [{"work": work, "P": P, "N": N} for P, N in pairs]


TASKS = [
    *({"work": "fit", "table": table} for table in TABLES),
    *shapes("evaluation", (7291, 256), (100_000, 50)),
    *shapes("predict", (1_000_000, 40)),
    *({"work": "own_lbfgs", "table": table} for table in TABLES[:3]),
    *shapes("size", (200, 20_000), (3000, 256), (200_000, 40), (2_000_000, 40)),
    *shapes("cluster", (4000, 40), (200_000, 40)),
]

if __name__ == "__main__":
    record("benchmark", measure, TASKS, n_jobs=1)

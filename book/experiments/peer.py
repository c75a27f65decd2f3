"""Times one peer. The benchmark runs this file with the Python of that peer's own environment.

Arguments: the job, a file with X, y and the class means, a file for the answer, and an iteration count.
"""

import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np

SIGMOID = {"activation_type": "sigmoid", "activation_params": {"beta": 5}}


def sklvq_fit(data: Any, iterations: int) -> dict[str, Any]:
    """Return the time and the parameters after each iteration, from the fastest of a few fits."""
    from sklvq import GMLVQ
    from threadpoolctl import threadpool_info

    def once() -> dict[str, Any]:
        run: dict[str, Any] = {"seconds": [], "thetas": []}

        def note(theta: np.ndarray) -> None:
            run["seconds"].append(time.perf_counter() - start)
            run["thetas"].append(theta.copy())

        options = {"options": {"maxiter": iterations}, "callback": note}
        model = GMLVQ(**SIGMOID, solver_type="lbfgs", solver_params=options, random_state=0)
        start = time.perf_counter()
        model.fit(data["X"], data["y"])
        return run | {"total": time.perf_counter() - start}

    runs = [once()]
    while len(runs) < 3 and sum(run["total"] for run in runs) < 10:
        runs.append(once())
    best = min(runs, key=lambda run: run["total"])
    return best | {
        "version": version("sklvq"),
        "blas": next(
            pool["architecture"] for pool in threadpool_info() if "architecture" in pool
        ),
    }


def prosemble(data: Any, iterations: int) -> Callable[[], np.ndarray]:
    """Return a function that fits from the class means, and returns the cost after each iteration."""
    from prosemble.core.activations import sigmoid_beta
    from prosemble.models import GMLVQ

    model = GMLVQ(beta=5.0, transfer_fn=sigmoid_beta, epsilon=0.0, max_iter=iterations)
    start = {
        "initial_prototypes": data["means"],
        "initial_labels": np.arange(len(data["means"])),
    }

    def fit() -> np.ndarray:
        model.fit(data["X"], data["y"], **start)
        return np.asarray(model.loss_history_)

    return fit


def prosemble_costs(data: Any, iterations: int) -> dict[str, Any]:
    return {"costs": prosemble(data, iterations)()}


def prosemble_warm(data: Any, iterations: int) -> dict[str, Any]:
    """Time the fits that follow compilation."""
    fit, times = prosemble(data, iterations), list[float]()
    fit()
    while len(times) < 10 and sum(times) < 5:
        start = time.perf_counter()
        fit()
        times.append(time.perf_counter() - start)
    return {"total": min(times), "version": version("prosemble")}


if __name__ == "__main__":
    job, source, target, count = sys.argv[1:]
    np.savez(target, **globals()[job](dict(np.load(source)), int(count)))

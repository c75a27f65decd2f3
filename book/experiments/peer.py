"""Times one peer. The benchmark runs this file with the Python of that peer's own environment.

Arguments: the job, a file with X, y and the class means, a file for the answer, and an iteration count.
"""

import sys
import time
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import numpy as np

PATIENCE = 40  # seconds, after which sklvq is stopped and prosemble is not run a second time
SIGMOID = {"activation_type": "sigmoid", "activation_params": {"beta": 5}}


def sklvq_fit(data: Any, iterations: int) -> dict[str, Any]:
    """Return the time and the parameters after each iteration, from the fastest of a few fits."""
    from sklvq import GMLVQ

    def once() -> dict[str, Any]:
        run: dict[str, Any] = {"seconds": [], "thetas": []}

        def note(theta: np.ndarray) -> None:
            run["seconds"].append(time.perf_counter() - start)
            run["thetas"].append(theta.copy())
            if run["seconds"][-1] > PATIENCE:
                raise TimeoutError

        start, options = (
            time.perf_counter(),
            {"options": {"maxiter": iterations}, "callback": note},
        )
        with suppress(TimeoutError):
            GMLVQ(**SIGMOID, solver_type="lbfgs", solver_params=options, random_state=0).fit(
                data["X"], data["y"]
            )
        return run | {"total": time.perf_counter() - start}

    runs = [once()]
    while len(runs) < 3 and sum(run["total"] for run in runs) < 10:
        runs.append(once())
    best = min(runs, key=lambda run: run["total"])
    return best | {"stopped": best["total"] > PATIENCE, "version": version("sklvq")}


def sklvq_sgd(data: Any, epochs: int) -> dict[str, Any]:
    from sklvq import GMLVQ

    model = GMLVQ(
        **SIGMOID,
        solver_params={"max_runs": epochs, "step_size": np.array([0.1, 0.01])},
        random_state=0,
    )
    start = time.perf_counter()
    model.fit(data["X"], data["y"])
    return {"total": time.perf_counter() - start}


def prosemble_fit(data: Any, iterations: int) -> dict[str, Any]:
    """Fit from the class means, and time the fits that follow compilation."""
    from prosemble.core.activations import sigmoid_beta
    from prosemble.models import GMLVQ

    model = GMLVQ(beta=5.0, transfer_fn=sigmoid_beta, epsilon=0.0, max_iter=iterations)
    X, y, means, times = data["X"], data["y"], data["means"], list[float]()
    while len(times) < 5 and sum(times[1:]) < 2 and sum(times[:1]) < PATIENCE:
        start = time.perf_counter()
        model.fit(X, y, initial_prototypes=means, initial_labels=np.arange(len(means)))
        costs = np.asarray(model.loss_history_)
        times.append(time.perf_counter() - start)
    return {
        "total": min(times[1:] or times),
        "once": len(times) == 1,
        "costs": costs,
        "version": version("prosemble"),
    }


if __name__ == "__main__":
    job, source, target, count = sys.argv[1:]
    np.savez(target, **globals()[job](dict(np.load(source)), int(count)))

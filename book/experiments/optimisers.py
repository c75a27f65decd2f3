"""The experiments of the thesis's section 4.2: every solver on ten data sets with five starts each.

The thesis states neither γ, nor its line search, nor P for its first two tables. We take γ = 5,
and run both line searches and two readings of P.
"""

import time
from itertools import combinations

import numpy as np
from scipy.linalg import cholesky

from gmlvq import GMLVQ, cost_and_gradient, datasets, theory
from gmlvq.solvers import BFGS, LBFGS, SGD, VSGD, DivergenceError, Objective, Solver, Waypoint

from .recording import Row, record

GAMMA, EPOCHS, TEST_ROWS, LABELS = 5.0, 100, 200, [0, 1]
ROWS_OF_OMEGA = {10: 5, 25: 10, 50: 30, 100: 60}
CHECKPOINTS = [0, 1, 2, 3, 4, 6, 8, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100]
SOLVERS: dict[str, Solver] = {
    "SGD": SGD(),
    "vSGD-l": VSGD("l"),
    "vSGD-b1": VSGD("b1"),
    "vSGD-b2": VSGD("b2"),
    "BFGS": BFGS(),
    "BFGS, strong": BFGS(line_search="strong"),
    "BFGS, mean cost": BFGS(),
    "BFGS, strong, mean cost": BFGS(line_search="strong"),
    "L-BFGS": LBFGS(),
    "L-BFGS, strong": LBFGS(line_search="strong"),
    "waypoint": Waypoint(),
}
# BFGS starts from C = I, so the size of the cost matters to it. The thesis defines the cost as a sum.
ON_THE_SUM = ("BFGS", "BFGS, strong")
SIDE_RUNS = ("BFGS, mean cost", "BFGS, strong, mean cost", "preconditioned", "whitened data")
Array = np.ndarray


def problem(N: int, P: int, dataset: int) -> tuple[Array, Array, Array, Array]:
    """Return the training and the test set."""
    X, y = datasets.make_gaussians(P + TEST_ROWS, N, random_state=[N, P, dataset])
    return X[:P], y[:P], X[P:], y[P:]


def start(X: Array, y: Array, dataset: int, number: int) -> tuple[Array, Array]:
    """Return disturbed class means and a random Ω."""
    rng, N = np.random.default_rng([*X.shape, dataset, number, 1]), X.shape[1]
    means = np.array([X[y == label].mean(axis=0) for label in LABELS])
    return means + rng.uniform(-1, 1, means.shape), rng.uniform(-1, 1, (ROWS_OF_OMEGA[N], N))


def within_class_covariance(X: Array, y: Array) -> Array:
    return np.mean([np.cov(X[y == label].T) for label in LABELS], axis=0)


def one_run(N: int, P: int, dataset: int, method: str, number: int) -> Row:
    X, y, X_test, y_test = problem(N, P, dataset)
    if method == "whitened data":  # the start is then drawn in whitened coordinates too
        whiten = np.linalg.inv(cholesky(within_class_covariance(X, y)))
        X, X_test = X @ whiten, X_test @ whiten
    W, omega = start(X, y, dataset, number)
    if method == "preconditioned":  # the same start and objective as all other methods
        model = GMLVQ(
            gamma=GAMMA,
            penalty=None,
            standardize=False,
            prototypes_init=W,
            omega_init=omega,
            max_iter=EPOCHS,
            tol=0,
            calibration="training",
        )
        test = cost_and_gradient(
            X_test, y_test, model.fit(X, y).prototypes_, LABELS, model.omega_, GAMMA
        )[0]
        return {"train": model.cost_history_[-1], "test": test, "iterations": model.n_iter_}

    objective, path, times = Objective.from_arrays(X, y, W, LABELS, omega, GAMMA), [], []

    def note(theta: Array, cost: float) -> None:
        path.append(theta)
        times.append(time.perf_counter())

    solver, size = SOLVERS.get(method, LBFGS()), P if method in ON_THE_SUM else 1
    evaluations = 0

    def counted(theta: Array) -> tuple[float, Array]:
        nonlocal evaluations
        evaluations += 1
        cost, gradient = objective(theta)
        return size * cost, size * gradient

    searches = isinstance(solver, BFGS | LBFGS)
    began = time.perf_counter()
    try:
        result = solver.minimize(
            counted if searches else objective,
            objective.start,
            max_iter=EPOCHS,
            callback=note,
            random_state=number,
        )
    except DivergenceError:
        return {}
    seen = np.minimum(CHECKPOINTS, result.n_iter)
    points = [objective.unpack(path[i]) for i in seen]
    tests = [
        cost_and_gradient(X_test, y_test, W, LABELS, omega, GAMMA)[0] for W, omega in points
    ]
    run = {
        "train": result.cost_history[-1] / size,
        "test": tests[-1],
        "iterations": result.n_iter,
        "seconds": times[-1] - began,
    }
    if searches:
        run["evaluations"] = evaluations
    if isinstance(result.solver, SGD):
        run |= {
            "rate_prototypes": result.solver.rate_prototypes,
            "rate_omega": result.solver.rate_omega,
            "search_seconds": times[0] - began,
        }
    return run | {"curves": [result.cost_history[seen] / size, tests], "solution": points[-1]}


def five_starts(N: int, P: int, dataset: int, method: str) -> Row:
    """Return each start's figures, their mean curves, and how far the five solutions lie apart."""
    # Compile first, so that it is not timed.
    for solver in (SGD(rate_prototypes=0, rate_omega=0), VSGD(), LBFGS()):
        tiny = Objective.from_arrays(
            [[0.0, 1.0], [1.0, 0.0]], LABELS, np.eye(2), LABELS, np.eye(2), GAMMA
        )
        solver.minimize(tiny, tiny.start + 0.1, max_iter=1)
    runs = [run for number in range(5) if (run := one_run(N, P, dataset, method, number))]
    row: Row = {"diverged": 5 - len(runs)}
    row |= {
        key: [run[key] for run in runs]
        for key in (runs[0] if runs else ())
        if key not in ("curves", "solution")
    }
    if not runs or "curves" not in runs[0]:
        return row
    row["train_curve"], row["test_curve"] = np.mean([run["curves"] for run in runs], axis=0)
    X, y, _, _ = problem(N, P, dataset)
    solutions = [run["solution"] for run in runs]
    if method == "L-BFGS":
        spectra = [np.linalg.svd(theory.normalize(omega)) for _, omega in solutions]
        covariance = within_class_covariance(X, y)
        fisher = np.linalg.solve(covariance, X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))
        row["eigenvalues"] = np.mean([spectrum.S[:5] ** 2 for spectrum in spectra], axis=0)
        for name, direction in (
            ("fisher", fisher / np.linalg.norm(fisher)),
            ("narrowest", np.linalg.eigh(covariance)[1][:, 0]),
        ):
            row[f"cosine_{name}"] = np.mean(
                [abs(spectrum.Vh[0] @ direction) for spectrum in spectra]
            )
    if N == 50 and method in SOLVERS:
        # No solver drives the small singular values to zero, so those below a tenth of the first count as zero.
        projected = [
            (
                theory.project_prototypes(W, omega, rtol=0.1),
                theory.symmetric_root(theory.normalize(omega)),
            )
            for W, omega in solutions
        ]
        for form, found in (("raw", solutions), ("projected", projected)):
            for part, name in enumerate(("prototypes", "omega")):
                row[f"{form}_{name}"] = [
                    np.linalg.norm(a[part] - b[part]) for a, b in combinations(found, 2)
                ]
    return row


def one_start(N: int, P: int, dataset: int, method: str) -> Row:
    """Return the final costs from the first start alone."""
    run = one_run(N, P, dataset, method, 0)
    return {which: run[which] for which in ("train", "test")}


BY_DIMENSION = [(N, P) for P in (200, 400) for N in (100, 50, 10)]
BY_EXAMPLES = [(25, P) for P in (2000, 1000, 500, 200, 100, 50)]
TASKS = [
    {"N": N, "P": P, "dataset": dataset, "method": method}
    for N, P in BY_DIMENSION + BY_EXAMPLES
    for method in [*SOLVERS, "preconditioned", "whitened data"]
    if method not in SIDE_RUNS or (N != 25 and P == 200)
    for dataset in range(10)
]
# Ten data sets are too few to tell the two readings of P apart, so these take a hundred others.
READINGS = [
    {"N": 100, "P": P, "dataset": dataset, "method": method}
    for P in (200, 400)
    for method in ("SGD", "vSGD-l", "L-BFGS, strong")
    for dataset in range(10, 110)
]

if __name__ == "__main__":
    record("optimisers", five_starts, TASKS)
    record("optimisers_readings", one_start, READINGS)

"""Plants faults in a copy of the package, one at a time, and sees whether the notebooks alone catch each."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .recording import Row, load, record

ROOT = Path(__file__).parents[2]
KERNEL, COST, LOOPS = "_core/kernel.py", "_core/cost.py", "solvers/_loops.py"
NEWTON = "solvers/_quasi_newton.py"
THEORY = "theory/_derivatives.py"
PROJECTIONS = "theory/_projections.py"

# For each fault: the file, the right text, the wrong text, and the notebook to try first.
FAULTS = {
    "sign of the prototype gradient": (
        COST,
        "return cost, A @ omega,",
        "return cost, -A @ omega,",
        "a1",
    ),
    "sign of the matrix gradient": (
        KERNEL,
        "Z[mu, m] = -(pull + push)",
        "Z[mu, m] = pull + push",
        "a1",
    ),
    "sign of the diagonal gradient": (
        COST,
        "RX + (A * W).sum(axis=0)",
        "RX - (A * W).sum(axis=0)",
        "a1",
    ),
    "sign of the local gradient": (
        KERNEL,
        "R[mu, k, m] -= force",
        "R[mu, k, m] += force",
        "07",
    ),
    "γ missing from the sigmoid's slope": (
        KERNEL,
        "slope = gamma * phi * (1.0 - phi)",
        "slope = phi * (1.0 - phi)",
        "a1",
    ),
    "factor in the Hessian's prototype block": (
        THEORY,
        "2 * omega.T @ omega",
        "omega.T @ omega",
        "a2",
    ),
    "factor in the Hessian's matrix block": (
        THEORY,
        "point.W, -point.chi())",
        "point.W, -point.chi() / 2)",
        "a2",
    ),
    "factor in the Hessian's cross block": (
        THEORY,
        "cross = -2 * cross",
        "cross = -1 * cross",
        "a2",
    ),
    "term lost from the Hessian-vector product": (THEORY, "+ force @ d_omega", "", "a2"),
    "sign of Γ": (THEORY, "return plus - minus,", "return minus - plus,", "03_1"),
    "order of the projections": (
        PROJECTIONS,
        "project_prototypes(W, projected,",
        "project_prototypes(W, omega,",
        "03_3",
    ),
    "symmetric root not taken": (
        PROJECTIONS,
        "(Vt.T * sigma) @ Vt",
        "(Vt.T * sigma**2) @ Vt",
        "03_2",
    ),
    "term lost from the BFGS update": (
        NEWTON,
        "(1 + rho * (y @ Cy))",
        "(rho * (y @ Cy))",
        "04_1b",
    ),
    "sign in the two-loop recursion": (
        NEWTON,
        "b = alpha[i] - rho[i] * yq",
        "b = alpha[i] + rho[i] * yq",
        "04_1b",
    ),
    "SGD's rates not annealed": (
        "solvers/_stochastic.py",
        "1 + epoch / max_iter",
        "1.0",
        "04_1a",
    ),
    "vSGD's memory": (
        LOOPS,
        "tau[i] = (1 - signal) * tau[i] + 1",
        "tau[i] = signal * tau[i] + 1",
        "04_1a",
    ),
    "gradient of the nuclear norm": (
        "penalties.py",
        "(U * (slopes * sigma)) @ Vt",
        "(U * slopes) @ Vt",
        "05",
    ),
    "gradient of the smoothed nuclear norm": (
        "penalties.py",
        "(U * slopes) @ (U.T @ omega)",
        "(U * slopes) @ (U @ omega) / 2",
        "05",
    ),
    "gradient of the log-determinant": (
        "penalties.py",
        "-np.linalg.solve(gram, omega)",
        "np.linalg.solve(gram, omega)",
        "05",
    ),
    "gradient of SCAD": (
        "penalties.py",
        "slope = kappa - bend / (a - 1)",
        "slope = kappa - bend / a",
        "05",
    ),
    "radial part left in a penalty's gradient": (
        "penalties.py",
        "(G - np.vdot(G, unit) * unit)",
        "G",
        "05",
    ),
    "whitening not undone": (
        "_estimators/coordinates.py",
        "omega @ self.to_working.T",
        "omega @ self.to_working",
        "04_4",
    ),
}


def first_to_fail(copy: Path, notebooks: list[Path]) -> str | None:
    for notebook in notebooks:
        command = [
            sys.executable,
            "-m",
            "pytest",
            "--nbval",
            "--nbval-current-env",
            "-x",
            "-q",
            str(notebook),
        ]
        run = subprocess.run(
            command,
            cwd=copy,
            env=os.environ | {"PYTHONPATH": str(copy)},
            capture_output=True,
            text=True,
        )
        if run.returncode == 1:
            return notebook.stem
        if run.returncode:
            raise RuntimeError(
                f"pytest could not run {notebook.name}:\n{run.stdout}{run.stderr}"
            )
    return None


def plant(fault: str) -> Row:
    """Return the notebook that catches the fault. For the fault "none", which is the control, none may fail."""
    with TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in ("gmlvq", "book"):
            shutil.copytree(
                ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        notebooks = sorted((copy / "book").glob("*.ipynb"))
        if fault == "none":
            tried_first = tuple(first for *_, first in FAULTS.values())
            return {
                "caught_by": first_to_fail(
                    copy, [path for path in notebooks if path.name.startswith(tried_first)]
                )
            }
        file, right, wrong, first = FAULTS[fault]
        source = copy / "gmlvq" / file
        source.write_text(
            source.read_text(encoding="utf-8").replace(right, wrong), encoding="utf-8"
        )
        return {
            "caught_by": first_to_fail(
                copy, sorted(notebooks, key=lambda path: not path.name.startswith(first))
            )
        }


if __name__ == "__main__":
    record("faults", plant, [{"fault": fault} for fault in ("none", *FAULTS)])
    outcome = load("faults").set_index("fault")["caught_by"]
    print(outcome.to_string())
    sys.exit(list(outcome[outcome.isna()].index) != ["none"])

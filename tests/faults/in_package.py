"""Plants faults in a copy of the package, one at a time, and runs the notebooks on it."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import nbformat

from experiments.recording import Row
from support.notebooks import cells

ROOT = Path(__file__).parents[2]
CONTROL = "none"


class Fault(NamedTuple):
    """An expression or a statement, and what replaces it. Its layout and its file do not matter."""

    right: str
    wrong: str
    chapter: str  # the start of the name of the notebook that must catch it


FAULTS = {
    "sign of the prototype gradient": Fault(
        "in_W = self.project_back(A, omega)", "in_W = -self.project_back(A, omega)", "a1"
    ),
    "sign of the matrix gradient": Fault("-(pull + push)", "pull + push", "a1"),
    "sign of the diagonal gradient": Fault("np.einsum('pn,pn->n', U, X)", "-np.einsum('pn,pn->n', U, X)", "a1"),
    "radial part left in the local gradient": Fault("G - radial * (lifted @ lift.T)", "G", "07"),
    "γ missing from the sigmoid's slope": Fault("gamma * phi * (1.0 - phi)", "phi * (1.0 - phi)", "a1"),
    "factor in the Hessian's curvature of the cost": Fault("2 * np.vecdot(u, du)", "np.vecdot(u, du)", "a2"),
    "sign in the Hessian's prototype block": Fault("(dW @ omega.T)[self.winner]", "-(dW @ omega.T)[self.winner]", "a2"),
    "term lost from the Hessian's cross block": Fault("force.T @ dW", "0", "a2"),
    "term lost from the Hessian-vector product": Fault("force @ d_omega", "0", "a2"),
    "sign of Γ": Fault("plus - minus", "minus - plus", "03_1"),
    "sign of a local multiplier": Fault(
        "-(chi * self.point.distances).mean(axis=0)",
        "(chi * self.point.distances).mean(axis=0)",
        "07",
    ),
    "order of the projections": Fault(
        "project_prototypes(W, projected, rtol=rtol)",
        "project_prototypes(W, omega, rtol=rtol)",
        "03_3",
    ),
    "symmetric root not taken": Fault("Vt.T * sigma", "Vt.T * sigma**2", "03_2"),
    "term lost from the BFGS update": Fault("1 + rho * (y @ Cy)", "rho * (y @ Cy)", "04_1_3"),
    "sign in the two-loop recursion": Fault(
        "alpha[i] - rho[i] * dot(Y[i], q)", "alpha[i] + rho[i] * dot(Y[i], q)", "04_1_3"
    ),
    "Wolfe's constant for the decrease": Fault("DECREASE = 1e-4", "DECREASE = 2e-4", "04_1_3"),
    "Wolfe's constant for the slope": Fault("CURVATURE[kind]", "CURVATURE[kind] * 0.9", "04_1_3"),
    "strong search accepts a steep rise": Fault("new_slope > flat_enough", "False", "04_1_3"),
    "waypoint shrinks both blocks": Fault("lengths[b] /= self.shrink", "lengths /= self.shrink", "04_1_3"),
    "SGD's rates not annealed": Fault("1 + epoch / max_iter", "1.0", "04_1_1"),
    "vSGD's memory": Fault("(1 - signal) * tau[i] + 1", "signal * tau[i] + 1", "04_1_1"),
    "vSGD-b's rate halved": Fault("signal / curvature", "signal / curvature / 2", "04_1_1"),
    "SGD's penalty step doubled": Fault("drift[k * M * N + i]", "2 * drift[k * M * N + i]", "05"),
    "gradient of the nuclear norm": Fault("slopes * sigma", "slopes", "05"),
    "gradient of the smoothed nuclear norm": Fault("U * slopes", "U * slopes / 2", "05"),
    "gradient of the log-determinant": Fault("-np.linalg.solve(gram, omega)", "np.linalg.solve(gram, omega)", "05"),
    "sign of the cost's slope in the noise": Fault(
        "in_noise -= (chi[0, mu] + chi[1, mu]) / 2",
        "in_noise += (chi[0, mu] + chi[1, mu]) / 2",
        "09",
    ),
    "gradient of the noise": Fault("2 * total * of_total", "total * of_total", "09"),
    "a decision boundary moves as the prototypes are drawn back": Fault(
        "np.linalg.pinv(conditions, rtol=1e-12) @ (conditions @ best)", "0", "09"
    ),
    "stiffness of the prototype penalty": Fault("_STIFFNESS = 5e-4", "_STIFFNESS = 5e-3", "09"),
    "the class left in a nuisance's direction": Fault(
        "values - means[samples.y]", "values - values.mean(axis=0)", "11"
    ),
    "an ignored direction only halved": Fault("rows @ axes.T @ axes", "rows @ axes.T @ axes / 2", "11"),
    "a proposal tested in the wrong direction": Fault("stdtr(freedom, -t)", "stdtr(freedom, t)", "10"),
    "gradient of SCAD": Fault("kappa - bend / (a - 1)", "kappa - bend / a", "05"),
    "radial part left in a penalty's gradient": Fault("G - np.vdot(G, unit) * unit", "G", "05"),
    "whitening not undone": Fault("omega @ space.whitening.T", "omega @ space.whitening", "04_4"),
    "the labels' variance in the noise limit": Fault("1 - class_weights @ class_weights", "1", "09"),
    "the noise's variances in a round": Fault("weights.sum() / weights", "weights.mean() / weights", "09"),
}


class _Planter(ast.NodeTransformer):
    def __init__(self, fault: Fault) -> None:
        right, self.wrong = map(self._node, (fault.right, fault.wrong))
        self.kind, self.right, self.count = type(right), ast.unparse(right), 0

    @staticmethod
    def _node(code: str) -> ast.AST:
        (statement,) = ast.parse(code).body
        return statement.value if isinstance(statement, ast.Expr) else statement

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, self.kind) and ast.unparse(node) == self.right:
            self.count += 1
            return self.wrong
        return self.generic_visit(node)


def with_fault(package: Path, fault: Fault) -> tuple[Path, str]:
    """Return the file in which the fault has its one place, and that file's faulty code."""
    places = []
    for path in package.rglob("*.py"):
        planter = _Planter(fault)
        tree = planter.visit(ast.parse(path.read_text(encoding="utf-8")))
        places += [(path, ast.unparse(tree)) for _ in range(planter.count)]
    if len(places) != 1:
        raise LookupError(f"The package has `{fault.right}` in {len(places)} places. Update the fault.")
    return places[0]


def check_places() -> None:
    for fault in FAULTS.values():
        with_fault(ROOT / "gmlvq", fault)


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
            raise RuntimeError(f"pytest could not run {notebook.name}:\n{run.stdout}{run.stderr}")
    return None


def _drop_listings(path: Path) -> None:
    """A listing of the faulty code would differ from the stored one, though no check had noticed."""
    notebook = nbformat.read(path, as_version=4)
    for cell in filter(cells.is_listing, notebook.cells):
        cell.source, cell.outputs = "pass", []
    nbformat.write(notebook, path)


def plant(fault: str) -> Row:
    """Return the notebook that catches the fault. For the control, none may fail."""
    with TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in ("gmlvq", "book"):
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        if fault == CONTROL:
            chapters = tuple(each.chapter for each in FAULTS.values())
        else:
            chapters = (FAULTS[fault].chapter,)
            path, code = with_fault(copy / "gmlvq", FAULTS[fault])
            path.write_text(code, encoding="utf-8")
        notebooks = sorted((copy / "book").glob("*.ipynb"))
        chosen = [path for path in notebooks if path.name.startswith(chapters)]
        for path in chosen:
            _drop_listings(path)
        return {"caught_by": first_to_fail(copy, chosen)}

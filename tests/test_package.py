"""The package as a whole: its layers, what importing it loads, and an installation that cannot be written to."""

import ast
import os
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import gmlvq

ROOT = Path(gmlvq.__file__).parent
LAYERS = [
    ["_core", "penalties", "theory"],
    ["solvers"],
    ["_estimators"],
    ["_validation", "_storage", "plots", "datasets"],
]
LAYER_OF = {name: level for level, names in enumerate(LAYERS) for name in names}
LAYER_OF |= {"sklearn": 2, "pandas": 2, "dask": 2, "matplotlib": 3, "pooch": 3}


def imports(path):
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "part", sorted({path.relative_to(ROOT).parts[0] for path in ROOT.rglob("*.py")} - {"__init__.py"})
)
def test_no_import_reaches_into_a_later_layer(part):
    for path in [ROOT / part] if part.endswith(".py") else (ROOT / part).rglob("*.py"):
        for name in imports(path):
            assert LAYER_OF.get(name.removeprefix("gmlvq.").split(".")[0], 0) <= LAYER_OF[Path(part).stem], (path, name)


def test_a_lean_import_and_a_fit_with_nowhere_to_cache(tmp_path):
    shutil.copytree(ROOT, tmp_path / "gmlvq", ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even the superuser, whom permissions do not.
    for blocked in [tmp_path / "home", *(path.parent / "__pycache__" for path in tmp_path.rglob("__init__.py"))]:
        blocked.touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home")) | {"PYTHONPATH": str(tmp_path)}
    script = """if True:
        import sys, gmlvq
        print(gmlvq.__file__)
        print(gmlvq.GMLVQ(solver="waypoint").fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[1], [4]]))
        print({"matplotlib", "dask", "distributed", "sympy"} & set(sys.modules))
        print([name for name in gmlvq.__all__ if name not in ("plots", "datasets") and not hasattr(gmlvq, name)])
    """
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.stdout.splitlines() == [str(tmp_path / "gmlvq" / "__init__.py"), "[0 1]", "set()", "[]"], run.stderr
    assert not list(tmp_path.rglob("*.nbi"))

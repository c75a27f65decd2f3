"""The package as a whole: what importing it loads, and setting it up."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gmlvq

ROOT = Path(gmlvq.__file__).parent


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
        print({"gmlvq._toolkit", "matplotlib", "dask", "distributed", "sympy"} & set(sys.modules))
        print([name for name in gmlvq.__all__ if name not in ("plots", "datasets") and not hasattr(gmlvq, name)])
    """
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.stdout.splitlines() == [str(tmp_path / "gmlvq" / "__init__.py"), "[0 1]", "set()", "[]"], run.stderr
    assert not list(tmp_path.rglob("*.nbi"))


def test_reading_a_table_loads_nothing_that_asks_for_widgets():
    script = "import sys, gmlvq.datasets, gmlvq.plots; from gmlvq import validate; print('tqdm.auto' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize("is_disabled", [False, True])
def test_a_progress_bar_heeds_tqdms_own_switch(is_disabled):
    environment = {name: value for name, value in os.environ.items() if name != "TQDM_DISABLE"}
    environment |= {"TQDM_DISABLE": "1"} if is_disabled else {}
    script = "from gmlvq._toolkit.folds import run_folds; print(run_folds(abs, range(3), 1, 'folds'))"
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert run.stdout == "[0, 1, 2]\n" and ("folds" in run.stderr) != is_disabled


@pytest.mark.skipif(not (shutil.which("make") and shutil.which("sh")), reason="needs make")
@pytest.mark.parametrize("has_leftover", [False, True])
def test_make_refuses_an_old_python_and_leaves_no_environment_of_it(tmp_path, has_leftover):
    (tmp_path / "book").mkdir()
    for name in ("Makefile", "requirements.txt", "book/requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT.parent / name, tmp_path / name)
    # This Python, which believes that it is version 3.9.
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 0)")
    old = tmp_path / "python3.9"
    old.write_text(f'#!/bin/sh\nPYTHONPATH="{tmp_path}" exec "{sys.executable}" "$@"\n')
    old.chmod(0o755)
    if has_leftover:
        (tmp_path / ".venv" / "bin").mkdir(parents=True)
        shutil.copy(old, tmp_path / ".venv" / "bin" / "python")

    run = subprocess.run(["make", "test", f"PYTHON={old}"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode and "needs Python 3.11 or later" in run.stderr
    assert not (tmp_path / ".venv").exists()

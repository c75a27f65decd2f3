"""The program that the reader builds, as the file that they can take away."""

import ast
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

import scratch
from faults import in_program
from gmlvq import GMLVQ, cost_and_gradient
from support.notebooks import program

SOURCE = program.FILE.read_text(encoding="utf-8")


def test_the_file_is_the_marked_cells():
    assert SOURCE == program.gathered(), "run make refresh"


def test_it_is_short_and_needs_only_numpy(tmp_path):
    imports = [node for node in ast.walk(ast.parse(SOURCE)) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert list(map(ast.unparse, imports)) == ["import numpy as np"]
    assert len(SOURCE.splitlines()) <= 350

    (tmp_path / "scratch.py").write_text(SOURCE, encoding="utf-8")
    use = "from scratch import *; print(*predict([[0.2], [2.9]], *fit([[0], [1], [3], [4]], list('aabb'))))"
    run = subprocess.run([sys.executable, "-c", use], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert run.stdout == "a b\n"


@pytest.mark.parametrize("load", [load_wine, load_iris, load_breast_cancer])
def test_it_reaches_the_packages_cost_in_the_units_of_the_data(load):
    X, y = load(return_X_y=True)
    reached, _, _ = cost_and_gradient(X, y, *scratch.fit(X, y, gamma=2), 2)
    assert reached == pytest.approx(GMLVQ(gamma=2, penalty=None, tol=1e-12).fit(X, y).cost_history_[-1], abs=1e-5)


def test_it_takes_a_data_frame_with_a_copied_and_a_constant_feature():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, y = X.assign(again=X.proline, constant=0.1), y.map({0: "a", 1: "b", 2: "c"})
    W, labels, omega = scratch.fit(X, y)
    assert_array_equal(scratch.predict(X, W, labels, omega), y)
    assert np.allclose(omega[:, -2], omega[:, -3]) and np.allclose(omega[:, -1], 0, atol=1e-7)


def test_the_faults_of_a_cell():
    found = {faulty for _, faulty in in_program.faults("a - 2 * b.T")}
    assert found == {"a + 2 * b.T", "a - 2 / b.T", "a - 3 * b.T", "a - 2 * b.real"}

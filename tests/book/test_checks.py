"""A check speaks to a reader, and fails nbval and the refresh."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from faults import in_formulas, in_package
from support import check
from support.check import claims, ledger
from support.formulas import Notation

ROOT = Path(__file__).parents[2]
BOOK = ROOT / "book"
LENIENT = {name: value for name, value in os.environ.items() if name != claims.STRICT} | {"PYTHONPATH": str(BOOK)}


@pytest.fixture
def said(monkeypatch):
    lines = []
    monkeypatch.delenv(claims.STRICT, raising=False)
    monkeypatch.setattr(claims, "report", lambda verdict: lines.append(verdict.markdown))
    return lines


@pytest.mark.parametrize(
    ("verb", "arguments", "sentence"),
    [
        (check.less, (np.float64(0.0641), 0.08), "✓ It is so. Found **0.0641** < 0.08."),
        (check.less, (1.00001, 1.00002), "Found **1.00001** < **1.00002**"),
        (check.less, (0, [3, 1, 2], 5), "Found 0 < **1** < 5, in the closest of 3 cases"),
        (check.equal, ([1.0], [1 + 1e-13], 1e-12), "Largest difference below 10⁻¹²"),
        (check.equal, ("a", "a"), "Found `a`"),
        (check.that, ([True, True],), "Found in all 2 cases"),
        (check.less, (0.12, 0.08), "✗ **This claim does not hold here:** “It is so”. 0.12 is not below 0.08."),
        (check.less, (0.9999, 0.93), "0.9999 is not below 0.93"),
        (check.less, (1, 1), "1 is not below 1"),
        (check.less, ([0, np.nan], 1), "**nan** is not below 1"),
        (check.less, ([], 1), "nothing to compare"),
        (check.equal, (1.0, 1.5), "The largest difference is 0.5"),
        (check.equal, (np.nan, np.nan), "The largest difference is nan"),
        (check.equal, ([1.0, 1.0], [[1.0], [1.0]]), "The shapes are (2,) and (2, 1)"),
        (check.equal, ([1, 2], [1, 3]), "Found `1`, `2` in place of `1`, `3`"),
        (check.that, ([True, False],), "true in 1 of 2 cases"),
        (check.that, (np.array([], bool),), "true in 0 of 0 cases"),
    ],
)
def test_a_check_says_what_it_found(said, verb, arguments, sentence):
    verb("It is so", *arguments)
    (line,) = said
    assert sentence in line


def test_a_display_that_only_defines_is_not_called_checked(said):
    check.display("sigmoid", "It is so", Notation().scalars(r"e \gamma"))
    check.display("no-such-label", "It is so", Notation())
    assert "nothing to test" in said[0] and "no saved notebook" in said[1]


@pytest.fixture
def project(tmp_path):
    """A copy of the project, with no chapters."""
    shutil.copytree(BOOK, tmp_path / "book", ignore=shutil.ignore_patterns("*.ipynb", "*.md", "results", "__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return tmp_path


def run(project, *command, **variables):
    environment = LENIENT | variables
    outcome = subprocess.run([sys.executable, *command], cwd=project, env=environment, capture_output=True, text=True)
    return outcome.returncode, outcome.stdout + outcome.stderr


def false_chapter(project):
    cells = [
        nbformat.v4.new_markdown_cell("# Title"),
        nbformat.v4.new_code_cell("from support import check\ncheck.less('The error is small', 0.5, 0.1)"),
        nbformat.v4.new_code_cell("print('runs on')"),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, project / "book" / "false.ipynb")
    return notebook


def test_a_reader_is_told_and_the_chapter_runs_on(project):
    notebook = false_chapter(project)
    NotebookClient(notebook).execute(cwd=project / "book", env=LENIENT)
    assert "does not hold here" in notebook.cells[1].outputs[0].data["text/markdown"]
    assert notebook.cells[2].outputs[0].text == "runs on\n"


def test_the_verdicts_of_a_folded_cell_are_one_line_unless_one_fails(tmp_path):
    folded = {"tags": ["hide-input"]}
    cells = [
        nbformat.v4.new_code_cell("from support import check\ncheck.less('Open', 1, 2)"),
        nbformat.v4.new_code_cell("check.less('A', 1, 2)\ncheck.less('B', 1, 2)", metadata=folded),
        nbformat.v4.new_code_cell("check.less('A', 1, 2)\ncheck.less('B', 2, 1)", metadata=folded),
    ]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    NotebookClient(notebook).execute(cwd=tmp_path, env=LENIENT)
    in_full, passed, failed = (output.data["text/markdown"] for cell in notebook.cells for output in cell.outputs)
    assert in_full == "✓ Open. Found 1 < 2."
    assert passed.startswith('<details class="checks"><summary>✓ 2 checks passed</summary>')
    assert failed.startswith('<details class="checks" open><summary>✗ 1 of 2 checks failed</summary>')


def test_in_plain_python_a_check_prints_a_sentence(tmp_path):
    printed = run(tmp_path, "-c", "from support import check; check.less('It is so', 0.12345, 1)", PYTHONUTF8="1")
    assert printed == (0, "✓ It is so. Found 0.123 < 1.\n")


def test_a_false_claim_fails_the_refresh(project):
    false_chapter(project)
    code, printed = run(project, "book/refresh.py")
    assert code != 0 and "FalseClaim" in printed and "0.5 is not below 0.1" in printed


def test_under_nbval_a_false_claim_and_a_changed_sign_fail_and_another_layout_passes(project):
    false_chapter(project)
    right = r"-\,\Omega \sum_j \chi_j\, z_j z_j^\top"
    for name, latex in [
        ("relaid", r"- \Omega\;\sum_{j} \left( z_{j}\,\chi_j z^{\top}_j \right)"),
        ("flipped", right.replace("-", "+")),
    ]:
        notebook = nbformat.read(BOOK / "a1_gradient.ipynb", as_version=4)
        (cell,) = (cell for cell in notebook.cells if right in cell.source)
        cell.source = cell.source.replace(right, latex)
        (project / "book" / name).mkdir()
        nbformat.write(notebook, project / "book" / name / "a1_gradient.ipynb")

    _, printed = run(project, "-m", "pytest", "--nbval", "-rA", "book")
    outcomes = set(re.findall(r"^(PASSED|FAILED) book/([a-z]+)", printed, re.M))
    assert {name for outcome, name in outcomes if outcome == "FAILED"} == {"false", "flipped"}
    assert ("PASSED", "relaid") in outcomes
    assert "FalseClaim" in printed and "0.5 is not below 0.1" in printed
    assert "Equation (gradient-omega) does not hold" in printed


def test_nbval_finds_a_stale_number_and_a_stale_picture_and_needs_nothing_of_matplotlibs_settings(project):
    notebook = nbformat.read(BOOK / "01_introduction.ipynb", as_version=4)
    cell = next(cell for cell in notebook.cells if "user_expressions" in cell.metadata)
    del notebook.cells[notebook.cells.index(cell) + 1 :]
    nbformat.write(notebook, project / "book" / "fresh.ipynb")
    cell.metadata.user_expressions[0].result.data["text/plain"] = "'99.9%'"
    nbformat.write(notebook, project / "book" / "stale.ipynb")
    other = nbformat.read(BOOK / "00_front.ipynb", as_version=4).cells[2].outputs[0].data["image/png"]
    notebook = nbformat.read(project / "book" / "fresh.ipynb", as_version=4)
    (figure,) = (o for c in notebook.cells for o in c.get("outputs", []) if "image/png" in o.data)
    figure.data["image/png"] = other
    nbformat.write(notebook, project / "book" / "picture.ipynb")

    no_folder = str(project / "pyproject.toml" / "matplotlib")  # not even the superuser can make it
    _, printed = run(project, "-m", "pytest", "--nbval", "-rA", "book", MPLCONFIGDIR=no_folder, MPLBACKEND="Agg")
    assert set(re.findall(r"^FAILED book/([a-z]+)", printed, re.M)) == {"stale", "picture"}
    assert "PASSED book/fresh" in printed and "is stored as '99.9%'" in printed


def test_a_display_that_no_check_reads_is_noticed(tmp_path):
    notebook = nbformat.read(BOOK / "a1_gradient.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("$$\n1 = 2\n$$ (new)\n\n$$3 = 4$$"))
    nbformat.write(notebook, tmp_path / "page.ipynb")
    assert ledger.unread(tmp_path / "page.ipynb") == ["chain", "new", None]


def test_the_faults_of_a_formula():
    found = {"".join(latex.split()) for latex in in_formulas.changed(r"a = b^\top - 2")}
    assert found == {r"a=b^\top+2", r"a=b^\top-3", "a=b-2", r"a=2b^\top-2"}


def test_a_fault_finds_its_place_in_any_layout(tmp_path):
    (tmp_path / "moved.py").write_text("def f(a, b):\n    return 3 * (\n        a  # why\n        + (b)\n    )\n")
    namespace = {}
    exec(in_package.with_fault(tmp_path, in_package.Fault("a + b", "a - b", ""))[1], namespace)
    assert namespace["f"](2, 1) == 3
    with pytest.raises(LookupError, match="0 places"):
        in_package.with_fault(tmp_path, in_package.Fault("a * b", "a", ""))

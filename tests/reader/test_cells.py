"""What can be told of a chapter without running it."""

import ast
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from reader import hands, names
from support.check import ledger
from support.formulas.text import BOOK
from support.notebooks import cells

each_notebook = pytest.mark.parametrize("path", ledger.NOTEBOOKS, ids=lambda path: path.stem)
each_chapter = pytest.mark.parametrize("path", hands.CHAPTERS, ids=lambda path: path.stem)
HAS_A_KNOB = re.compile(r"seed|gamma|random_state|default_rng|prototypes_per|LVQ\(|plain\(")


def notebook_of(*sources):
    """Return a notebook of code cells. Those that start with a comment are folded."""
    tagged = ((source, ["hide-input"] * source.startswith("#")) for source in sources)
    return new_notebook(cells=[new_code_cell(source, metadata={"tags": tags}) for source, tags in tagged])


@each_notebook
def test_open_cells_need_no_name_from_a_folded_one(path):
    assert names.taken_from_folded_cells(hands.read(path)) == set()


@each_notebook
def test_open_cells_use_none_of_the_checks_own_notation(path):
    private = re.compile(r"Notation|formulas\.|check\.(display|formula|criterion|erratum)")
    assert [cell.source for cell in hands.open_cells(hands.read(path)).values() if private.search(cell.source)] == []


@pytest.mark.parametrize("name", ["03_1_stationarity", "05_spectral", "a1_gradient", "a2_hessian"])
def test_sympy_works_in_the_open_and_needs_nothing_from_support(name):
    notebook = hands.read(BOOK / f"{name}.ipynb")
    imports = (node for cell in notebook.cells if cell.cell_type == "code" for node in ast.parse(cell.source).body)
    helpers = {
        alias.name
        for node in imports
        if isinstance(node, ast.ImportFrom) and node.module.startswith("support")
        for alias in node.names
    }
    with_sympy = {i: cell for i, cell in hands.open_cells(notebook).items() if "sp." in cell.source}
    used = {read for step in names.steps_of(notebook) if step.cell in with_sympy for read in step.reads}
    assert helpers and not helpers & used
    assert any("sp.lambdify" in cell.source for cell in with_sympy.values())
    assert any("text/latex" in output.get("data", {}) for cell in with_sympy.values() for output in cell.outputs)


def test_a_name_from_a_folded_cell_is_noticed():
    notebook = notebook_of("#\nimport os\na = b = 1", "b = 2\ndef f(): return a", "print(os, b, f())")
    assert names.taken_from_folded_cells(notebook) == {"a", "os"}


@each_chapter
def test_running_on_from_a_knob_meets_no_value_of_a_later_cell(path):
    notebook = hands.read(path)
    starts = {i for i, cell in hands.open_cells(notebook).items() if HAS_A_KNOB.search(cell.source)}
    starts |= {experiment.cell for experiment in hands.invited(notebook)}
    assert {start: stale for start in starts if (stale := names.stale_from(notebook, start))} == {}


@each_notebook
def test_a_name_that_passes_between_cells_is_set_in_one(path):
    forgotten_on_purpose = {"result", "selector", "folder"} if path.stem == "08_your_data" else set()
    assert names.ambiguous(hands.read(path)) == forgotten_on_purpose


def test_a_name_that_two_cells_set_is_noticed():
    assert names.ambiguous(notebook_of("a = b = 1", "a = b = 2; print(b)", "print(a)")) == {"a"}


def test_a_value_of_a_later_cell_is_noticed():
    notebook = notebook_of("X = 1", "model = fit(X)", "X = 2")
    assert [names.stale_from(notebook, start) for start in range(3)] == [set(), {"X"}, set()]


@each_chapter
def test_a_chapter_invites_two_or_three_experiments(path):
    assert len(hands.invited(hands.read(path))) in (2, 3)


@each_notebook
def test_a_stored_chapter_reads_well_before_it_is_run(path):
    for cell in hands.read(path).cells:
        stored = [value.expression for value in cell.metadata.get("user_expressions", [])]
        assert set(stored) == set(cells.expressions(cell))
        assert cell.metadata.get("jupyter", {}).get("source_hidden", False) == cells.is_folded(cell)
        is_closed = cells.is_solution(cell) or cells.is_digression(cell)
        assert cell.metadata.get("jp-MarkdownHeadingCollapsed", False) == is_closed


@each_notebook
def test_no_hyphen_stands_for_a_minus_sign(path):
    notebook = hands.read(path)
    values = [value for cell in notebook.cells for value in cells.stored_values(cell).values()]
    shown = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    tables = [data["text/html"] for data in shown if "<table" in data.get("text/html", "")]
    assert re.findall(r"(?<!\w)-\d\S*", " ".join(values + tables)) == []


@each_notebook
def test_the_prose_uses_nothing_that_only_sphinx_knows(path):
    prose = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")
    assert re.findall(r"\{(cite[:\w]*|ref|numref|doc|exercise|solution)[\w-]*\}", prose) == []


@each_chapter
def test_a_chapter_ends_outside_its_solutions_with_a_link_to_the_next_page(path):
    pages = [*(page.name for page in hands.CHAPTERS), "reference/glossary.ipynb"]
    last = hands.read(path).cells[-1]
    assert last.source.startswith("## Next") and f"]({pages[pages.index(path.name) + 1]})" in last.source

"""The book as a whole. Each notebook's own cells are run by nbval."""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
import yaml

import gmlvq
from support.check import ledger
from support.formulas import text
from support.notebooks import cells, staleness

ROOT = Path(__file__).parents[2]
each_notebook = pytest.mark.parametrize("path", ledger.NOTEBOOKS, ids=lambda path: path.stem)
each_page = pytest.mark.parametrize("path", ledger.PAGES, ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def test_the_contents_list_every_page_in_the_order_of_the_file_names():
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    listed = [toc["root"], *(chapter["file"] for part in toc["parts"] for chapter in part["chapters"])]
    pages = [path.relative_to(ROOT).with_suffix("").as_posix() for path in ledger.PAGES]
    assert sorted(listed) == pages
    chapters = [page for page in listed if "/reference/" not in page]
    assert chapters == sorted(chapters)


@each_notebook
def test_the_outputs_were_stored_after_the_last_change_of_the_code(path):
    notebook = nbformat.read(path, as_version=4)
    assert notebook.metadata.get(staleness.REFRESHED) == staleness.digest(notebook), "run make refresh"


@each_notebook
def test_every_cell_was_executed_in_order(path):
    counts = [cell.execution_count for cell in code_cells(path)]
    assert counts == list(range(1, len(counts) + 1))


@each_notebook
def test_only_sliders_escape_the_exact_comparison_of_outputs(path):
    for cell in code_cells(path):
        tags = [tag for tag in cell.metadata.get("tags", []) if "nbval" in tag or "skip" in tag or "raises" in tag]
        assert tags == (["nbval-ignore-output"] if "slider(" in cell.source else [])
        assert not re.search("NBVAL_|PYTEST_VALIDATE", cell.source)


@each_notebook
def test_every_figure_has_a_caption(path):
    for cell, below in pairwise([*nbformat.read(path, as_version=4).cells, nbformat.v4.new_markdown_cell()]):
        shown = [output.get("data", {}) for output in cell.get("outputs", [])]
        is_figure = any("image/png" in data or "<img" in data.get("text/html", "") for data in shown)
        assert cells.is_caption(below) == is_figure
        assert not is_figure or len(cell.outputs) == 1, "each further output would get the caption too"


def test_the_reference_lists_every_public_name():
    page = (ROOT / "book" / "reference" / "api.md").read_text(encoding="utf-8")
    assert [name for name in gmlvq.__all__ if not re.search(rf":: gmlvq\.{name}$", page, re.M)] == []


@each_page
def test_every_display_is_read_by_a_check_on_its_page(path):
    assert set(ledger.unread(path)) <= set(ledger.EXEMPT)
    assert not re.search(r"```\{math\}|\\\[|\\begin\{(align|equation|gather)\*?\}", text.prose(path)), "write it as $$"


def test_labels_are_unique_and_few_displays_are_exempt():
    labels = [label for page in ledger.PAGES for label in ledger.labels(page)]
    assert len(set(labels)) == len(labels)
    assert set(ledger.EXEMPT) <= set(labels) and len(ledger.EXEMPT) < len(labels) / 10


def test_every_formula_in_the_errata_is_read_by_a_check():
    page = text.ERRATA
    assert {claim.name for claim in ledger.claims(page) if claim.kind == "erratum"} == set(text.errata(page))


@each_notebook
def test_every_proposition_names_checks_that_reach_as_far_as_it_says(path):
    propositions = ledger.propositions(path)
    assert len(propositions) == len(re.findall(r"```\{prf:", text.prose(path)))
    for proposition in propositions:
        assert proposition.cited, proposition.label
        assert [cited for cited in proposition.cited if not ledger.backing(path, *cited)] == []


@each_notebook
def test_no_cell_asserts_in_silence(path):
    assert [cell.source for cell in code_cells(path) if re.search(r"^\s*assert\b", cell.source, re.M)] == []


@pytest.mark.parametrize("page", ["README.md", "book/reference/extending.md"])
def test_the_examples_on_a_page_run(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)
    assert blocks
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)


def test_the_files_that_the_page_on_extending_names_are_there():
    page = (ROOT / "book" / "reference" / "extending.md").read_text(encoding="utf-8")
    files = re.findall(r"^\| `(\S+\.py)` \|", page, re.MULTILINE)
    assert len(files) > 10 and [file for file in files if not (ROOT / "gmlvq" / file).is_file()] == []

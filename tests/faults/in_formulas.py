"""Changes every sign, factor and transpose in the book's formulas, one at a time.

There are too many to run a whole notebook for each. So one kernel runs a copy of the notebook,
and before each cell that names a formula, it runs that cell once for each of the formula's faults.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from experiments.recording import Row
from support.check import ledger
from support.check.claims import STRICT
from support.formulas import text

CHANGES = {
    r"\+": lambda _: "-",
    r"-": lambda _: "+",
    r"\d": lambda digit: str((int(digit) + 1) % 10),
    r"\^\\top|\\top": lambda _: " ",
    r"\\le\b": lambda _: r"\ge",
    r"\\ge\b": lambda _: r"\le",
    r"=(?![\s{}&]*[-+0])": lambda _: "= 2 ",  # a factor where none is written
}

# A faulty run must leave nothing behind, not even a random generator that has moved on.
REMEMBER = """
import copy as _copy, numpy as _numpy
def _snapshot(names):
    return {
        name: _copy.deepcopy(value) if isinstance(value, _numpy.random.Generator) else value
        for name, value in names.items()
        if not name.startswith("_")
    }
_before = _snapshot(globals())
"""
RESTORE = "globals().update(_snapshot(_before))"


@dataclass(frozen=True)
class Fault:
    """One change to one formula, which is named by its label or by its row of the errata."""

    name: str
    cell: int
    source: str  # the whole cell, with the change
    latex: str  # the changed formula


def changed(latex: str) -> Iterator[str]:
    """Yield the formula with each single change."""
    for pattern, change in CHANGES.items():
        for found in re.finditer(pattern, latex):
            yield latex[: found.start()] + change(found[0]) + latex[found.end() :]


def _formulas(source: str, is_errata: bool) -> Iterator[tuple[str, int, int]]:
    """Yield the name of each formula in a cell, and where it starts and ends."""
    for found in text.DISPLAY.finditer(source):
        if found["label"] not in ledger.EXEMPT:
            yield found["label"], *found.span("latex")
    for row in text.ROW.finditer(source) if is_errata else ():
        for found in text.INLINE.finditer(source, *row.span()):
            yield row["where"].strip(), *found.span(1)


def faults(page: Path) -> list[Fault]:
    cells = nbformat.read(page, as_version=4).cells if page.suffix == ".ipynb" else []
    return [
        Fault(name, number, cell.source[:start] + latex + cell.source[end:], latex)
        for number, cell in enumerate(cells)
        if cell.cell_type == "markdown"
        for name, start, end in _formulas(cell.source, page == text.ERRATA)
        for latex in changed(cell.source[start:end])
    ]


def plant_all(page: str) -> Row:
    """Count the faults that fail a cell with a message that names their formula, and list the others."""
    planted = faults(text.BOOK / page)
    notebook = nbformat.read(text.BOOK / page, as_version=4)
    sources = [cell.source for cell in notebook.cells]
    scratch = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()])
    client = NotebookClient(scratch, timeout=120)

    def run(source: str) -> None:
        client.execute_cell(nbformat.v4.new_code_cell(source), 0, store_history=False)

    def save(fault: Fault | None) -> None:
        cells = [
            nbformat.v4.new_markdown_cell(fault.source if fault and fault.cell == i else source)
            for i, source in enumerate(sources)
            if notebook.cells[i].cell_type == "markdown"
        ]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), Path(folder, Path(page).name))

    def catches(source: str, fault: Fault) -> bool:
        save(fault)
        try:
            run(source)
        except CellExecutionError as error:
            is_a_verdict = error.ename in ("FalseClaim", "UnreadClaim")
            # A check that takes a definition from the formula links to it.
            return is_a_verdict and any(f"{sign}{fault.name})" in error.evalue for sign in "(#")
        finally:
            run(RESTORE)
        return False

    missed, environment = planted, os.environ | {STRICT: "1", "PYTHONPATH": str(text.BOOK)}
    with TemporaryDirectory() as folder, client.setup_kernel(cwd=folder, env=environment):
        run("%xmode Minimal")
        for cell in notebook.cells:
            if cell.cell_type != "code" or not missed:
                continue
            run(REMEMBER)
            missed = [
                fault for fault in missed if not (f'"{fault.name}"' in cell.source and catches(cell.source, fault))
            ]
            save(None)
            run(cell.source)  # the control: without a fault, the cell passes
    return {
        "formulas": len({fault.name for fault in planted}),
        "planted": len(planted),
        "caught": len(planted) - len(missed),
        "missed": [f"({fault.name}) {' '.join(fault.latex.split())}" for fault in missed],
    }

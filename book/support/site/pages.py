"""Gives a stored chapter the form that it has on a web page. No cell is run for that."""

import re
from collections.abc import Iterator
from html import escape
from itertools import pairwise

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx

from ..check.claims import escaped
from ..check.ledger import claims_in
from ..notebooks import cells
from .marks import link_checks

# Such a caption gives its figure a label, as thesis-figure-4, to which the map of the sources links.
_AFTER_A_SOURCE = re.compile(r"(?P<source>thesis|paper)'s Figure (?P<number>\d+)")


def translate(app: Sphinx, docname: str, source: list[str]) -> None:
    if str(app.env.doc2path(docname)).endswith(".ipynb"):
        notebook = nbformat.reads(source[0], as_version=4)
        for cell in notebook.cells:
            _fill_in_values(cell, docname)
            _tag(cell)
        link_checks(notebook.cells)
        notebook.cells = list(_with_closed_sections(_with_figures(notebook.cells)))
        source[0] = nbformat.writes(notebook)


def _fill_in_values(cell: NotebookNode, docname: str) -> None:
    values = cells.stored_values(cell)
    for expression in cells.expressions(cell):
        if expression not in values:
            raise LookupError(f"{docname} stores no value for {expression}. Run make refresh.")
        cell.source = cell.source.replace(
            f"{{eval}}`{expression}`", escaped(values[expression])
        )


def _tag(cell: NotebookNode) -> None:
    """Spare the reader a line "Show the code" where there is nothing to see."""
    if cells.is_listing(cell):
        cell.metadata["tags"] = ["remove-input"]
    elif cells.is_folded(cell) and cell.outputs and all(map(claims_in, cell.outputs)):
        cell.metadata["tags"].append("only-checks")


def _with_figures(chapter: list[NotebookNode]) -> list[NotebookNode]:
    """Move each caption into the cell that draws, so that the two become a numbered figure."""
    for drawing, below in pairwise(chapter):
        if cells.is_caption(below):
            figure = {"caption": below.source.removeprefix(cells.CAPTION)}
            if found := _AFTER_A_SOURCE.search(below.source):
                figure["name"] = f"{found['source']}-figure-{found['number']}"
            drawing.metadata.setdefault("mystnb", {}).setdefault("figure", {}).update(figure)
    return [cell for cell in chapter if not cells.is_caption(cell)]


def _with_closed_sections(chapter: list[NotebookNode]) -> Iterator[NotebookNode]:
    is_inside = False
    for cell in chapter:
        if is_inside and cells.is_heading(cell):
            yield new_markdown_cell("</details>")
            is_inside = False
        if cells.is_solution(cell) or cells.is_digression(cell):
            kind = "solution" if cells.is_solution(cell) else "digression"
            title = escape(cell.source.lstrip("# "))
            yield new_markdown_cell(f'<details class="{kind}"><summary>{title}</summary>')
            is_inside = True
        else:
            yield cell
    if is_inside:
        yield new_markdown_cell("</details>")

"""Gives a chapter's captions and solutions the form that they have on a web page."""

import re
from collections.abc import Iterator
from itertools import pairwise

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx

from .. import cells

# Such a caption gives its figure a label, as thesis-figure-4, to which the map of the sources links.
_AFTER_A_SOURCE = re.compile(
    r"version of the (?P<source>thesis|paper)'s Figure (?P<number>\d+)"
)


def translate(app: Sphinx, docname: str, source: list[str]) -> None:
    if str(app.env.doc2path(docname)).endswith(".ipynb"):
        notebook = nbformat.reads(source[0], as_version=4)
        notebook.cells = list(_with_closed_solutions(_with_figures(notebook.cells)))
        source[0] = nbformat.writes(notebook)


def _with_figures(chapter: list[NotebookNode]) -> list[NotebookNode]:
    """Move each caption into the cell that draws, so that the two become a numbered figure."""
    for drawing, below in pairwise(chapter):
        if cells.is_caption(below):
            figure = {"caption": below.source.removeprefix(cells.CAPTION)}
            if found := _AFTER_A_SOURCE.search(below.source):
                figure["name"] = f"{found['source']}-figure-{found['number']}"
            drawing.metadata.setdefault("mystnb", {}).setdefault("figure", {}).update(figure)
    return [cell for cell in chapter if not cells.is_caption(cell)]


def _with_closed_solutions(chapter: list[NotebookNode]) -> Iterator[NotebookNode]:
    is_in_solution = False
    for cell in chapter:
        if is_in_solution and cells.is_heading(cell):
            yield new_markdown_cell("</details>")
            is_in_solution = False
        if cells.is_solution(cell):
            yield new_markdown_cell('<details class="solution"><summary>Solution</summary>')
            is_in_solution = True
        else:
            yield cell
    if is_in_solution:
        yield new_markdown_cell("</details>")

"""The parts that a cell can play in a chapter.

Chapters are written in what JupyterLab shows well by itself. `support.site` turns that into web pages.
"""

import ast
import re
from itertools import takewhile

from nbformat import NotebookNode

CAPTION = "**Figure.** "  # starts the Markdown cell below a figure
SOLUTION = "#### Solution"  # a cell of its own; the solution runs to the next heading
DIGRESSION = "#### Digression: "  # the same, with a title
SAVE = "# @save\n"  # starts a cell of the reader's program
_EXPRESSION = re.compile(r"\{eval\}`([^`]+)`")


def is_folded(cell: NotebookNode) -> bool:
    return "hide-input" in cell.metadata.get("tags", [])


def is_open_code(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and not is_folded(cell)


def is_saved(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and cell.source.startswith(SAVE)


def is_listing(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and cell.source.startswith("listing(")


def is_caption(cell: NotebookNode) -> bool:
    return cell.cell_type == "markdown" and cell.source.startswith(CAPTION)


def is_solution(cell: NotebookNode) -> bool:
    return cell.cell_type == "markdown" and cell.source == SOLUTION


def is_digression(cell: NotebookNode) -> bool:
    return cell.cell_type == "markdown" and cell.source.startswith(DIGRESSION)


def is_heading(cell: NotebookNode) -> bool:
    return cell.cell_type == "markdown" and bool(re.match(r"(\([\w-]+\)=\n)?#", cell.source))


def expressions(cell: NotebookNode) -> list[str]:
    """Return the Python expressions whose values stand in a cell's prose."""
    return _EXPRESSION.findall(cell.source) if cell.cell_type == "markdown" else []


def stored_values(cell: NotebookNode) -> dict[str, str]:
    """Return the text that each of those expressions gave. All are f-strings."""
    return {
        value.expression: ast.literal_eval(value.result.data["text/plain"])
        for value in cell.metadata.get("user_expressions", [])
        if value.result.status == "ok"
    }


def prose_below(notebook: NotebookNode, code: NotebookNode) -> list[NotebookNode]:
    """Return the Markdown cells between a code cell and the next."""
    place = [cell.id for cell in notebook.cells].index(code.id)
    return list(
        takewhile(lambda cell: cell.cell_type == "markdown", notebook.cells[place + 1 :])
    )


def close(cell: NotebookNode) -> None:
    """Have JupyterLab open a folded cell, a solution or a digression closed, and any other cell open."""
    cell.metadata.pop("jupyter", None)
    cell.metadata.pop("jp-MarkdownHeadingCollapsed", None)
    if is_folded(cell):
        cell.metadata["jupyter"] = {"source_hidden": True}
    if is_solution(cell) or is_digression(cell):
        cell.metadata["jp-MarkdownHeadingCollapsed"] = True


def runs_alone(notebook: NotebookNode) -> bool:
    """Tell whether a notebook is to be run in an empty folder, away from the book's helpers."""
    return notebook.metadata.get("mystnb", {}).get("execution_in_temp", False)

"""Gathers the marked cells of the chapters into `scratch.py`, the program that the reader builds."""

from pathlib import Path

import nbformat

from ..formulas.text import BOOK
from . import cells

FILE = BOOK / "scratch.py"
_HEADER = '''"""GMLVQ from scratch, gathered from the cells of the book that are marked @save.

W, labels, omega = fit(X, y)
predictions = predict(X_new, W, labels, omega)
"""'''


def saved_code(page: Path) -> list[str]:
    """Return the code of a chapter's marked cells, without the marks."""
    chapter = nbformat.read(page, as_version=4).cells
    return [cell.source.removeprefix(cells.SAVE) for cell in chapter if cells.is_saved(cell)]


def gathered() -> str:
    """Return the program as the chapters have it now."""
    parts = []
    for page in sorted(BOOK.glob("*.ipynb")):
        if code := saved_code(page):
            title = nbformat.read(page, as_version=4).cells[0].source.partition("\n")[0]
            parts.append("\n\n\n".join([title, *code]).replace("\n\n\nimport", "\n\nimport"))
    return _HEADER + "\n\n" + "\n\n\n".join(parts) + "\n"

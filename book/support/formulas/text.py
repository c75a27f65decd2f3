"""Finds displays, propositions and errata in the saved notebooks."""

import json
import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

BOOK = Path(__file__).parents[2]
REFERENCE_PART = BOOK / "reference"
ERRATA = REFERENCE_PART / "errata.ipynb"
DISPLAY = re.compile(r"\$\$(?P<latex>.*?)\$\$(?: *\((?P<label>[\w-]+)\))?", re.S)
REFERENCE = re.compile(r"\[\(\d+\)[^][]*\]\([\w./]*#(?P<label>[\w-]+)\)")  # see `reference`
INLINE = re.compile(r"\$([^$]+)\$")
ROW = re.compile(r"^\|(?P<where>[^|\n]+)\|(?P<printed>[^|\n]+)\|(?P<correct>[^|\n]+)\|$", re.M)


class Unreadable(Exception):
    """A formula is missing, is malformed, or has no meaning in the notation that was given."""


@dataclass(frozen=True)
class Erratum:
    """The formulas in one row of the errata."""

    printed: list[str]
    correct: list[str]
    notebook: Path


@lru_cache(64)
def _parts(saved: bytes) -> tuple[str, set[str]]:
    """Return a notebook's Markdown, and the code of each of its folded cells."""
    cells = json.loads(saved)["cells"]
    markdown = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    folded = (cell for cell in cells if "hide-input" in cell["metadata"].get("tags", []))
    return "\n\n".join(markdown), {"".join(cell["source"]) for cell in folded}


def prose(page: Path) -> str:
    """Return a page's Markdown, as it was last saved."""
    if page.suffix == ".md":
        return page.read_text(encoding="utf-8")
    return _parts(page.read_bytes())[0]


def is_folded(code: str) -> bool:
    """Whether a saved notebook has this code in a folded cell. A kernel is not told that."""
    return any(code in _parts(notebook.read_bytes())[1] for notebook in notebooks())


def notebooks() -> list[Path]:
    """List the notebooks: the one open in JupyterLab, then those beside it, then the book's."""
    running = Path(os.environ.get("JPY_SESSION_NAME", "")).name
    found = [
        path
        for folder in dict.fromkeys([Path.cwd(), BOOK, REFERENCE_PART])
        for path in sorted(folder.glob("*.ipynb"), key=lambda path: path.stem)
    ]
    return sorted(found, key=lambda path: path.name != running)


def source(label: str) -> tuple[Path, str]:
    """Return the notebook that has the display with this label, and its LaTeX."""
    for notebook in notebooks():
        displays = DISPLAY.finditer(prose(notebook))
        found = [each["latex"] for each in displays if each["label"] == label]
        if len(found) > 1:
            raise Unreadable(f"{notebook.name} has {len(found)} displays labelled ({label})")
        if found:
            return notebook, found[0]
    raise Unreadable(f"no saved notebook has a display labelled ({label})")


def display(label: str) -> str:
    """Return the LaTeX of the display with this label."""
    return source(label)[1]


def reference(label: str) -> str:
    """Return a link to an equation, under the number that JupyterLab gives it in its notebook."""
    notebook, _ = source(label)
    labels = [each["label"] for each in DISPLAY.finditer(prose(notebook))]
    section = "".join(re.findall(r"\A# (A?[\d.]+)", prose(notebook)))
    words = f"({labels.index(label) + 1})" + (f" in §{section}" if section else "")
    return f"[{words}]({Path(os.path.relpath(notebook)).as_posix()}#{label})"


def errata(notebook: Path) -> dict[str, Erratum]:
    """Return the rows that hold a formula, by their first column."""
    rows = {
        row["where"].strip(): Erratum(
            INLINE.findall(row["printed"]), INLINE.findall(row["correct"]), notebook
        )
        for row in ROW.finditer(prose(notebook))
    }
    return {where: row for where, row in rows.items() if row.printed or row.correct}


def erratum(where: str) -> Erratum:
    """Return the row of the errata whose first column reads `where`."""
    for notebook in notebooks():
        if notebook.stem.startswith(ERRATA.stem) and where in (rows := errata(notebook)):
            return rows[where]
    raise Unreadable(f"the errata have no row for {where}")

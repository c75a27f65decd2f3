"""Runs notebooks and stores their outputs: those named on the command line, or else all.

First it gathers their marked cells into `scratch.py`, which they import.
"""

import base64
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from support.check import ledger
from support.formulas.text import BOOK
from support.notebooks import cells, program, running, staleness


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as empty:
        folder = Path(empty) if cells.runs_alone(notebook) else path.parent
        with running.kernel_for(notebook, folder, running.unattended()) as run_from:
            run_from(0)
    for cell in notebook.cells:
        cells.close(cell)
    notebook.metadata[staleness.REFRESHED] = staleness.digest(notebook)
    nbformat.write(notebook, path)
    if path.stem == "00_front":  # the README shows its figure
        (png,) = (
            output.data["image/png"]
            for cell in notebook.cells
            for output in cell.get("outputs", [])
            if "image/png" in output.get("data", {})
        )
        (BOOK / "support" / "site" / "static" / "wine.png").write_bytes(base64.b64decode(png))


if __name__ == "__main__":
    program.FILE.write_text(program.gathered(), encoding="utf-8")
    named = [Path(name) for name in sys.argv[1:]]
    for path in named or ledger.NOTEBOOKS:
        print(path.name, flush=True)
        refresh(path)

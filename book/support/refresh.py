"""Runs notebooks and stores their outputs: those named on the command line, or else all."""

import base64
import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def refresh(path: Path) -> None:
    os.environ["GMLVQ_STRICT"] = "1"  # so that a false claim is never stored
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook, record_timing=False, store_widget_state=False, coalesce_streams=True
    ).execute(cwd=path.parent)
    for cell in notebook.cells:
        cell.metadata.pop("user_expressions", None)
        # Without its kernel a widget shows an error, and its HTML twin a picture.
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    nbformat.write(notebook, path)
    if path.stem == "00_front":  # the README shows its figure
        (png,) = (
            output.data["image/png"]
            for cell in notebook.cells
            for output in cell.get("outputs", [])
            if "image/png" in output.get("data", {})
        )
        (path.parent / "support" / "static" / "wine.png").write_bytes(base64.b64decode(png))


if __name__ == "__main__":
    for notebook in (
        map(Path, sys.argv[1:])
        if sys.argv[1:]
        else sorted(Path(__file__).parents[1].glob("*.ipynb"))
    ):
        print(notebook.name, flush=True)
        refresh(notebook)

"""Runs a notebook with no reader there, as the tests, the build and the refresh do."""

import os
from collections.abc import Mapping
from pathlib import Path

import matplotlib.font_manager  # noqa: F401
from jupyter_client import BlockingKernelClient
from nbclient import NotebookClient
from nbformat import NotebookNode, from_dict

from . import cells
from .claims import STRICT


def go_unattended() -> None:
    """Set the environment that kernels inherit from this process.

    Importing Matplotlib's font manager has already found it a folder that it can write to, and
    filled its cache. So no kernel warns of either.
    """
    os.environ[STRICT] = "1"
    os.environ["TQDM_DISABLE"] = "1"  # progress bars differ from run to run
    os.environ.pop("MPLBACKEND", None)  # under any other than the kernel's own, figures vanish


def evaluate(kernel: BlockingKernelClient, cell: NotebookNode) -> list[NotebookNode]:
    """Return the values in a cell's prose, in the form in which JupyterLab stores them."""
    asked = {expression: expression for expression in cells.expressions(cell)}
    reply = kernel.execute("", silent=True, user_expressions=asked, reply=True)
    results = reply["content"]["user_expressions"]
    for expression, result in results.items():
        if result["status"] != "ok":
            raise ValueError(f"{expression} fails with {result['ename']}: {result['evalue']}")
    return [from_dict({"expression": key, "result": results[key]}) for key in asked]


def run(notebook: NotebookNode, folder: Path, environment: Mapping[str, str]) -> None:
    """Run all cells in a new kernel, and put their outputs and the prose's values in place."""
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    with client.setup_kernel(cwd=str(folder), env=dict(environment)):
        kernel = client.km.blocking_client()
        for index, cell in enumerate(notebook.cells):
            client.execute_cell(cell, index, client.code_cells_executed + 1)
            cell.metadata.pop("user_expressions", None)
            if cells.expressions(cell):
                cell.metadata["user_expressions"] = evaluate(kernel, cell)
        kernel.stop_channels()

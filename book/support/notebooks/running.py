"""Runs a notebook with no reader there, as the tests and the refresh do."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import matplotlib.font_manager  # noqa: F401
from jupyter_client import BlockingKernelClient
from nbclient import NotebookClient
from nbformat import NotebookNode, from_dict

from ..check.claims import STRICT
from . import cells


def unattended() -> dict[str, str]:
    """Return the environment for a kernel.

    Importing Matplotlib's font manager has already found it a folder that it can write to, and
    filled its cache. So no kernel warns of either.
    """
    return os.environ | {
        STRICT: "1",
        "TQDM_DISABLE": "1",  # progress bars differ from run to run
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # or else figures vanish
    }


def evaluate(kernel: BlockingKernelClient, cell: NotebookNode) -> list[NotebookNode]:
    """Return the values in a cell's prose, in the form in which JupyterLab stores them."""
    asked = {expression: expression for expression in cells.expressions(cell)}
    reply = kernel.execute("", silent=True, user_expressions=asked, reply=True)
    results = reply["content"]["user_expressions"]
    for expression, result in results.items():
        if result["status"] != "ok":
            raise ValueError(f"{expression} fails with {result['ename']}: {result['evalue']}")
    return [from_dict({"expression": key, "result": results[key]}) for key in asked]


@contextmanager
def kernel_for(
    notebook: NotebookNode, folder: Path, environment: Mapping[str, str]
) -> Iterator[Callable[[int], None]]:
    """Start a kernel, and yield a function that runs the cells from a given one on.

    It puts their outputs and the prose's values in place.
    """
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    with client.setup_kernel(cwd=str(folder), env=dict(environment)):
        assert client.km is not None
        kernel = client.km.blocking_client()

        def run_from(start: int) -> None:
            for index, cell in enumerate(notebook.cells[start:], start):
                client.execute_cell(cell, index, client.code_cells_executed + 1)
                cell.metadata.pop("user_expressions", None)
                if cells.expressions(cell):
                    cell.metadata["user_expressions"] = evaluate(kernel, cell)

        try:
            yield run_from
        finally:
            kernel.stop_channels()

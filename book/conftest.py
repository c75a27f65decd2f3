"""How nbval runs the notebooks, and what it compares beside their outputs."""

import os
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import pytest
from nbval.plugin import IPyNbCell, IPyNbFile

from support.notebooks import cells, running, staleness


def pytest_collectstart(collector: pytest.Collector) -> None:
    # A check shows digits that differ between processors. Its Markdown is compared below,
    # and its HTML is made from that.
    if isinstance(collector, IPyNbFile):
        collector.skip_compare += ("text/markdown",)
        collector.sanitize_patterns[r'(?s)<details class="checks".*'] = ""


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: Any) -> Iterator[None]:
    is_starting = isinstance(item, IPyNbCell) and item.parent.kernel is None
    with mock.patch.dict(os.environ, running.unattended()):
        yield
    if is_starting and cells.runs_alone(item.parent.nb):
        empty = TemporaryDirectory(ignore_cleanup_errors=True)
        item.parent.addfinalizer(empty.cleanup)
        move = f"import os; os.chdir({empty.name!r})"
        item.parent.kernel.kc.execute(move, silent=True, reply=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: Any) -> Iterator[None]:
    yield
    if not isinstance(item, IPyNbCell):
        return
    stale = list(staleness.in_checks(item.cell.outputs, item.test_outputs))
    stale += staleness.in_pictures(item.cell, item.test_outputs)
    for prose in cells.prose_below(item.parent.nb, item.cell):
        stale += staleness.in_prose(prose, running.evaluate(item.parent.kernel.kc, prose))
    if stale:
        item.raise_cell_error(
            "\n".join(["Stored outputs are stale. Run make refresh.", *stale])
        )

"""How nbval runs the notebooks."""

import os

import pytest

from support.claims import STRICT

os.environ[STRICT] = "1"  # the kernels inherit it


def pytest_collectstart(collector: pytest.Collector) -> None:
    # A check's Markdown shows digits that differ between processors. Its plain text is compared.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/markdown",)

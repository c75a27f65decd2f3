"""A Sphinx extension, so that a false claim stops the build however it is started."""

import os
from typing import Any

from .claims import STRICT


def setup(app: Any) -> dict[str, bool]:
    os.environ[STRICT] = "1"  # the kernels inherit it
    return {"parallel_read_safe": True}

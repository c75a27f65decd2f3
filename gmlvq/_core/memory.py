"""Refusing work that would not fit in memory, before the system ends the process for it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_ROOT = Path("/")
_NEGLIGIBLE = 1e7  # bytes, which are not worth asking the system about


def _limit_files() -> Iterator[Path]:
    """Yield the files that could hold a limit on this process's control group, or on any above it."""
    mount = _ROOT / "sys/fs/cgroup"
    for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for level in (group, *group.parents):
            if not controllers:  # version 2
                yield mount / level / "memory.max"
            elif "memory" in controllers.split(","):
                yield mount / "memory" / level / "memory.limit_in_bytes"


def available_memory() -> int:
    """Return the bytes that this process can still allocate, within a container's or a job's limit."""
    available = int(psutil.virtual_memory().available)
    in_use = int(psutil.Process().memory_info().rss)
    with suppress(OSError):  # only Linux has control groups
        for file in _limit_files():
            with suppress(OSError, ValueError):  # no such file, or no limit in it
                available = min(available, int(file.read_text()) - in_use)
    return available


def require_memory(n_floats: float, what: str, remedy: str) -> None:
    """Refuse work that needs more doubles than fit in memory, before any is allocated."""
    needed = 8.0 * n_floats
    if needed <= _NEGLIGIBLE:
        return
    available = available_memory()
    if needed > available:
        raise MemoryError(f"{what} needs {needed / 1e9:.3g} GB, but {available / 1e9:.3g} GB are available. {remedy}")

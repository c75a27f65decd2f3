"""What the package asks of the machine: a compiler, threads and memory."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import psutil
from threadpoolctl import ThreadpoolController

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first use, and cache the result on disk if any cache folder is writable."""
    # Sums may be reordered, which lets loops vectorise. NaN and infinity keep their meaning.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(F, numba.njit(**options)(function))


class _Threads:
    """Trades BLAS threads for threads over row blocks.

    NumPy and SciPy each bring a BLAS whose idle threads spin, and the two pools slow each
    other down. So BLAS is held at one thread, and we use as many as it was allowed.
    """

    def __init__(self) -> None:
        self.restore = ExitStack()
        self.allowed = 1
        self.reset()

    def reset(self) -> None:
        """Start afresh, as a forked child must: it inherits no threads."""
        self.restore.close()
        self.lock = threading.Lock()
        self.holders: list[int] = []
        self.pools: dict[int, ThreadPoolExecutor] = {}

    @contextmanager
    def held(self, parallel: bool = True) -> Iterator[None]:
        """Hold BLAS at one thread. The last caller to leave restores the user's setting.

        Without `parallel`, as on a cluster's worker, no helpers are used either.
        """
        holder = threading.get_ident() if parallel else 0
        with self.lock:
            if not self.holders:
                counts = [(blas, blas.num_threads) for blas in _blas().lib_controllers]
                self.allowed = min((count for _, count in counts), default=1)
                for blas, count in counts:
                    self.restore.callback(blas.set_num_threads, count)
                    blas.set_num_threads(1)
            self.holders.append(holder)
        try:
            yield
        finally:
            with self.lock:
                self.holders.remove(holder)
                if not self.holders:
                    self.restore.close()

    def _pool(self) -> ThreadPoolExecutor | None:
        """Return the caller's helpers. It has none if it already runs in parallel."""
        if self.allowed == 1 or set(self.holders) != {threading.get_ident()}:
            return None
        if self.allowed not in self.pools:
            self.pools[self.allowed] = ThreadPoolExecutor(self.allowed - 1, "gmlvq")
        return self.pools[self.allowed]

    def aside(self, function: Callable[[], Any]) -> Callable[[], Any]:
        """Let a helper start on `function` while the caller goes on, and return the way to get its result."""
        if (pool := self._pool()) is None:
            return function
        job = pool.submit(copy_context().run, function)
        return lambda: function() if job.cancel() else job.result()

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """Apply `function` to the items, shared between the caller and its helpers."""
        if len(items) == 1 or (pool := self._pool()) is None:
            return [function(item) for item in items]
        results, todo = [None] * len(items), iter(range(len(items)))

        def work() -> None:
            for i in todo:
                results[i] = function(items[i])

        # The caller works too, and so never waits for a helper that is slow to wake.
        helpers = [pool.submit(copy_context().run, work) for _ in range(min(self.allowed, len(items)) - 1)]
        try:
            work()
        finally:
            list(todo)  # after an error or Ctrl-C, leave the helpers nothing more to do
            started = [helper for helper in helpers if not helper.cancel()]
        for helper in started:
            helper.result()
        return results


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (so that the controller finds SciPy's BLAS too)

    return ThreadpoolController().select(user_api="blas")


threads = _Threads()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=threads.reset)


def available_memory() -> int:
    """Bytes that this process can still allocate, within a container's limit if it has one."""
    available = int(psutil.virtual_memory().available)
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            available = min(available, int(Path(limit).read_text()) - psutil.Process().memory_info().rss)
    return available


def require_memory(n_floats: float, what: str, remedy: str) -> None:
    """Refuse work that needs more doubles than fit in memory, before any is allocated."""
    needed = 8.0 * n_floats
    if needed > 1e7 and needed > (available := available_memory()):
        raise MemoryError(f"{what} needs {needed / 1e9:.3g} GB, but {available / 1e9:.3g} GB are available. {remedy}")

"""Trades BLAS threads for threads over blocks of rows.

NumPy and SciPy each bring a BLAS whose idle threads spin, and the two pools slow each other
down. So BLAS is held at one thread, and we use as many as it was allowed.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache
from typing import TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (so that the controller finds SciPy's BLAS too)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Other = TypeVar("Other")


class _Team(threading.local):
    """How many helpers the current thread may use."""

    helpers = 0


_team = _Team()
_turn = threading.Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "gmlvq")


def _start_afresh() -> None:
    """A forked child inherits no threads, and so nobody who would release the lock."""
    global _turn
    _turn = threading.Lock()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def _blas_threads() -> list[int]:
    return [library.num_threads for library in _blas().lib_controllers] or [1]


def _one_blas_thread() -> AbstractContextManager[object]:
    """Limit BLAS, unless that is done. Only as a context does threadpoolctl let other threads set limits again."""
    if max(_blas_threads()) == 1:
        return nullcontext()
    return _blas().limit(limits=1)


@contextmanager
def _leading(parallel: bool) -> Iterator[None]:
    # The limit may be one for the whole process. Of two threads that both saved and restored
    # it, the second would bring back the first one's. So one thread leads, and the others leave it alone.
    turn = _turn
    if not turn.acquire(blocking=False):
        yield
        return
    try:
        allowed = min(_blas_threads())
        with _one_blas_thread():
            # While another thread has a limit in force, threadpoolctl ignores ours.
            if parallel and max(_blas_threads()) == 1:
                _team.helpers = allowed - 1
            yield
    finally:
        _team.helpers = 0
        turn.release()


@contextmanager
def computing(parallel: bool = True) -> Iterator[None]:
    """Hold BLAS at one thread, and NumPy's warnings back: results are checked, with better messages.

    Without `parallel`, as on a cluster's worker, no helpers are used either.
    """
    with _leading(parallel), np.errstate(all="ignore"):
        yield


def shared_out(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """Apply `function` to the items, which the caller shares with its helpers."""
    n_helpers = min(_team.helpers, len(items) - 1)
    if not n_helpers:
        return [function(item) for item in items]

    outcomes: dict[int, Outcome] = {}
    todo = iter(range(len(items)))

    def work() -> None:
        for i in todo:
            outcomes[i] = function(items[i])

    def assist() -> None:
        with _one_blas_thread():  # MKL and OpenMP keep a limit for each thread
            work()

    # The caller works too, and so never waits for a helper that is slow to wake.
    pool = _pool(_team.helpers)
    jobs = [pool.submit(copy_context().run, assist) for _ in range(n_helpers)]
    try:
        work()
    finally:
        list(todo)  # after an error or Ctrl-C, leave the helpers nothing more to do
        failures = [job.exception() for job in jobs if not job.cancel()]
    for failure in filter(None, failures):
        raise failure
    return [outcomes[i] for i in range(len(items))]


def both(first: Callable[[], Outcome], second: Callable[[], Other], at_once: bool) -> tuple[Outcome, Other]:
    """Call two functions. If they may run `at_once`, a helper takes the second, and afterwards assists the first."""
    if not (at_once and _team.helpers):
        return first(), second()

    def aside() -> Other:
        with _one_blas_thread():
            return second()

    job = _pool(_team.helpers).submit(copy_context().run, aside)
    try:
        outcome = first()
    finally:
        job.exception()  # even after an error, wait for the helper to end
    return outcome, job.result()

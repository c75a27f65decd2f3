"""Sharing the samples among threads, or among Dask's workers.

Under Dask each chunk stays where it lies, and only parameters and sums travel. Dask is optional, so it is
imported only once the user has brought one of its collections.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from threading import Lock
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from .._core.blocks import N_THREADS, Samples, Transform, total

_LIMIT_IS_OURS = Lock()


@cache
def _libraries() -> tuple[ThreadpoolController, list]:
    """Return the controller of all thread pools, and those of BLAS alone."""
    controller = ThreadpoolController()
    return controller, controller.select(user_api="blas").lib_controllers


@contextmanager
def computing(parallel: bool = True) -> Iterator[None]:
    """Trade the threads of BLAS for as many over blocks of samples, or without `parallel` for none.

    NumPy and SciPy each bring a BLAS whose idle threads spin, and the two pools slow each other down.
    NumPy's warnings are held back too: results are checked, with better messages.
    """
    with ExitStack() as stack, np.errstate(all="ignore"):
        # The limit holds for the whole process. Of two fits that both set it, the later would restore the other's.
        if _LIMIT_IS_OURS.acquire(blocking=False):
            stack.callback(_LIMIT_IS_OURS.release)
            controller, blas = _libraries()
            n_threads = min((library.num_threads for library in blas), default=1)
            stack.enter_context(controller.limit(limits=1))
            stack.callback(N_THREADS.reset, N_THREADS.set(n_threads if parallel else 1))
        yield


def is_dask(X: object) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and not isinstance(X, np.ndarray) and dask.is_dask_collection(X)


def as_dask_array(collection: Any, name: str) -> Any:
    """Return the Dask array of a frame, a series or an xarray, with the sizes of its chunks known."""
    if hasattr(collection, "to_dask_array"):
        return collection.to_dask_array(lengths=True)
    array = getattr(collection, "data", collection)
    if not hasattr(array, "chunks"):
        raise ValueError(
            f"{name} must be a Dask array or frame; got a {type(collection).__name__}. Compute it first."
        )
    if np.isnan(array.shape).any():
        raise ValueError(
            f"The Dask array's chunk sizes are unknown. Call {name}.compute_chunk_sizes() first."
        )
    return array


@computing(parallel=False)
def on_worker(function: Callable, *args: Any) -> Any:
    N_THREADS.set(1)  # a worker's thread may have inherited the caller's context
    return function(*args)


class DaskSamples(Samples):
    """Samples whose parts are delayed. Dask recomputes the parts that a lost worker held."""

    in_memory = False

    def __init__(self, parts: list) -> None:
        self.parts = parts

    def apply(self, function: Callable) -> "DaskSamples":
        import dask

        shared = dask.delayed(partial(on_worker, function), traverse=False)
        return DaskSamples([shared(part) for part in self.parts])

    def each(self, function: Callable) -> list:
        import dask

        return list(dask.compute(*self.apply(function).parts))

    def sum(self, function: Callable) -> Any:
        return total(self.each(lambda part: part.sum(function)))

    def transformed(self, function: Transform, width: int) -> "DaskSamples":
        import dask

        return DaskSamples(
            list(
                dask.persist(*self.apply(lambda part: part.transformed(function, width)).parts)
            )
        )


def read_chunks(read: Callable, X: Any, **vectors: Any) -> DaskSamples:
    """Return `read(chunk, *pieces, offset)` for each chunk of X, with the labels and the weights cut as X is."""
    import dask.array

    pieces = [X.to_delayed().ravel()]
    for name, vector in vectors.items():
        if vector is None:
            pieces.append([None] * X.numblocks[0])
            continue
        array = (
            as_dask_array(vector, name)
            if is_dask(vector)
            else dask.array.from_array(np.asanyarray(vector), chunks=-1)
        )
        if array.shape != X.shape[:1]:
            raise ValueError(f"{name} must be an array of shape {X.shape[:1]}; got {array!r}.")
        pieces.append(array.rechunk(X.chunks[:1]).to_delayed())
    offsets = np.cumsum((0, *X.chunks[0][:-1])).tolist()
    return DaskSamples(list(map(dask.delayed(read), *pieces, offsets)))

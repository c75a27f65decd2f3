"""Dask arrays. Each chunk of rows becomes a `Table` where it lies, and only parameters and sums travel.

Dask is optional, so it is imported only once the user has brought one of its collections.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._core import Array
from .._core.table import Table
from .._core.threads import computing
from .features import as_numbers, as_vector
from .labels import labelled

if TYPE_CHECKING:
    from dask.array import Array as DaskArray
    from dask.delayed import Delayed

Outcome = TypeVar("Outcome")


def is_dask(X: object) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and not isinstance(X, np.ndarray) and dask.is_dask_collection(X)


def _on_worker(function: Callable[..., Outcome], part: Table, args: tuple[object, ...]) -> Outcome:
    with computing(parallel=False):
        return function(part, *args)


@dataclass(frozen=True)
class Scattered:
    """A table whose parts are delayed. Dask recomputes the parts that a lost worker held."""

    parts: list["Delayed"]

    def _tasks(self, function: Callable[..., object], args: tuple[object, ...]) -> list["Delayed"]:
        import dask

        shared = dask.delayed(args, traverse=False)
        return [dask.delayed(_on_worker)(function, part, shared) for part in self.parts]

    def each(self, function: Callable[..., Outcome], *args: object) -> list[Outcome]:
        import dask

        return list(dask.compute(*self._tasks(function, args)))

    def apply(self, function: Callable[..., Table], *args: object) -> "Scattered":
        return Scattered(self._tasks(function, args))

    def kept(self) -> "Scattered":
        import dask

        return Scattered(list(dask.persist(*self.parts)))


def _as_array(collection: Any, name: str) -> "DaskArray":
    """Return the Dask array of a frame, a series or an xarray, with the sizes of its chunks known."""
    import dask.array

    if hasattr(collection, "to_dask_array"):
        return collection.to_dask_array(lengths=True)
    array = getattr(collection, "data", collection)
    if not isinstance(array, dask.array.Array):
        raise ValueError(f"{name} must be a Dask array or frame; got a {type(collection).__name__}. Compute it first.")
    if np.isnan(array.shape).any():
        raise ValueError(f"The Dask array's chunk sizes are unknown. Call {name}.compute_chunk_sizes() first.")
    return array


def row_chunks(X: Any) -> tuple["DaskArray", Array | pd.DataFrame]:
    """Return X in chunks of whole rows of numbers, and a table in memory that has the same columns."""
    sample = None
    if hasattr(X, "columns"):
        sample = X.head(1, npartitions=-1)
        as_numbers(sample)  # refuses dates and text, by the column's name
        X = X.astype(float)

    array = _as_array(X, "X")
    if array.ndim != 2 or array.dtype.kind not in "biufO":
        raise ValueError(f"X must be a numeric Dask array with two axes; got {array!r}.")
    if sample is None:
        sample = np.zeros((1, array.shape[1]))
    return array.rechunk({1: -1}), sample


def chunk_numbers(chunk: Array, offset: int) -> Array:
    if not len(chunk):
        return np.empty(chunk.shape)
    return as_numbers(chunk, offset=offset)


def _read_part(chunk: Array, y: Array, sample_weight: Array | None, offset: int) -> Table:
    return labelled(chunk_numbers(chunk, offset), y, sample_weight, offset)


def _pieces(name: str, vector: ArrayLike | None, X: "DaskArray") -> list["Delayed | None"]:
    """Cut labels or weights as the rows of X are cut."""
    import dask.array

    if vector is None:
        return [None] * X.numblocks[0]
    if is_dask(vector):
        array = _as_array(vector, name)
    else:
        in_memory = np.asanyarray(as_vector(vector))
        array = dask.array.from_array(in_memory, chunks=-1)
    if array.shape != X.shape[:1]:
        raise ValueError(f"{name} must be an array of shape {X.shape[:1]}; got {array!r}.")
    return list(array.rechunk(X.chunks[:1]).to_delayed())


def scattered(X: "DaskArray", y: ArrayLike, sample_weight: ArrayLike | None) -> Scattered:
    import dask

    chunks = X.to_delayed().ravel()
    labels = _pieces("y", y, X)
    weights = _pieces("sample_weight", sample_weight, X)
    offsets = np.cumsum((0, *X.chunks[0][:-1])).tolist()
    parts = zip(chunks, labels, weights, offsets, strict=True)
    return Scattered([dask.delayed(_read_part)(*part) for part in parts])

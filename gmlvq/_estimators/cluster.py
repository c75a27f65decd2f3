"""Dask arrays. Each chunk of rows becomes a `Table` where it lies, and only parameters and sums travel."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.machine import threads
from .._core.table import Table
from .inputs import read_columns, read_table


def is_dask(X: Any) -> bool:
    return "dask" in sys.modules and hasattr(X, "__dask_graph__")


def _on_worker(function: Callable[..., Any], part: Table, args: tuple[Any, ...]) -> Any:
    with threads.held(parallel=False), np.errstate(all="ignore"):
        return function(part, *args)


@dataclass(frozen=True)
class Scattered:
    """A table whose parts are delayed. Dask recomputes the parts that a lost worker held."""

    parts: list[Any]

    def _tasks(self, function: Callable[..., Any], args: tuple[Any, ...]) -> list[Any]:
        import dask

        shared = dask.delayed(args, traverse=False)
        return [dask.delayed(_on_worker)(function, part, shared) for part in self.parts]

    def each(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        import dask

        return list(dask.compute(*self._tasks(function, args)))

    def apply(self, function: Callable[..., Table], *args: Any) -> "Scattered":
        return Scattered(self._tasks(function, args))

    def persisted(self) -> "Scattered":
        import dask

        return Scattered(list(dask.persist(*self.parts)))


def row_chunks(model: Any, X: Any, reset: bool) -> Any:
    """Check a Dask array's columns against the model, and return it in chunks of whole rows."""
    if not hasattr(X, "chunks") or X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(
            f"X must be a numeric Dask array with two axes; got {X!r}. "
            "For a DataFrame, use X.to_dask_array(lengths=True)."
        )
    if np.isnan(X.shape).any():
        raise ValueError("The Dask array's chunk sizes are unknown. Call X.compute_chunk_sizes() first.")
    read_columns(model, np.zeros((1, X.shape[1])), reset)
    return X.rechunk({1: -1})


def scatter(model: Any, X: Any, y: Any, sample_weight: Any, reset: bool) -> Scattered:
    import dask
    import dask.array as da

    X = row_chunks(model, X, reset)

    def pieces(name: str, vector: Any) -> list[Any]:
        if vector is None:
            return [None] * X.numblocks[0]
        vector = vector if is_dask(vector) else da.from_array(np.asarray(vector), chunks=-1)
        if getattr(vector, "shape", None) != X.shape[:1]:
            raise ValueError(f"{name} must be an array of shape {X.shape[:1]}; got {vector!r}.")
        return list(vector.rechunk(X.chunks[:1]).to_delayed())

    offsets = np.cumsum((0, *X.chunks[0][:-1])).tolist()
    arguments = zip(
        X.to_delayed().ravel(), pieces("y", y), pieces("sample_weight", sample_weight), offsets, strict=True
    )
    return Scattered([dask.delayed(read_table)(*part) for part in arguments])

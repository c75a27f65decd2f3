"""The user's table, in memory or under Dask: reading it for a fit, and applying a model to its rows."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator

from .._core import Array
from .._core.memory import require_memory
from .._core.table import Block, Rows, map_rows
from .._core.threads import computing
from .dask_arrays import chunk_numbers, is_dask, row_chunks, scattered
from .features import Names, as_numbers, as_pandas, empty_rows
from .header import Header, check_header, read_header
from .labels import labelled

if TYPE_CHECKING:
    from dask.array import Array as DaskArray


def read_features(X: ArrayLike, estimator: BaseEstimator, fitted: Header | None) -> tuple["Array | DaskArray", Header]:
    """Return X as numbers, and its header, which must be that of the earlier fit if there is one."""
    if is_dask(X):
        chunks, sample = row_chunks(X)
        return chunks, _header(sample, estimator, fitted)
    X = as_pandas(X)
    if isinstance(X, pd.DataFrame):
        header = _header(X, estimator, fitted)  # first, since a wrong column explains a wrong value
        return as_numbers(X, estimator), header
    numbers = as_numbers(X, estimator)
    return numbers, _header(numbers, estimator, fitted)


def _header(table: Array | pd.DataFrame, estimator: BaseEstimator, fitted: Header | None) -> Header:
    if fitted is None:
        return read_header(table)
    check_header(table, fitted, estimator)
    return fitted


def training_rows(X: "Array | DaskArray", y: ArrayLike, sample_weight: ArrayLike | None) -> Rows:
    if isinstance(X, np.ndarray):
        return labelled(X, y, sample_weight)
    return scattered(X, y, sample_weight)


@dataclass(frozen=True)
class RowFunction:
    """Turns each row into an array of the given shape, block by block."""

    function: Block
    shape: tuple[int, ...]
    dtype: DTypeLike
    n_prototypes: int
    names: Names

    def __call__(self, X: "Array | DaskArray") -> Array:
        if isinstance(X, np.ndarray):
            remedy = "Pass fewer rows at a time."
            require_memory(len(X) * math.prod(self.shape), f"The result for {len(X)} rows", remedy)
            with computing():
                return self._on_rows(X, offset=0)
        meta = np.empty((0, *self.shape), self.dtype)
        if self.shape:
            return X.map_blocks(self._on_chunk, meta=meta, chunks=(X.chunks[0], self.shape))
        return X.map_blocks(self._on_chunk, meta=meta, drop_axis=1)

    def _on_chunk(self, chunk: Array, block_info: Any = None) -> Array:
        (offset, _), _ = block_info[0]["array-location"]
        with computing(parallel=False):
            return self._on_rows(chunk_numbers(chunk, offset), offset)

    def _on_rows(self, X: Array, offset: int) -> Array:
        def checked(block: Array) -> Array:
            if _has_a_bad_row(block):  # look again in all of X, to learn its number
                row = offset + empty_rows(X, self.names, offset)[0]
                raise ValueError(f"Row {row} has no measurement at all, so there is nothing to go by. Drop it.")
            return self.function(block)

        return map_rows(X, checked, self.shape, self.dtype, self.n_prototypes)


def _has_a_bad_row(X: Array) -> bool:
    if X.dtype.kind != "f" or np.isfinite(X.sum()):
        return False
    return bool(np.isinf(X).any() or np.isnan(X).all(axis=1).any())

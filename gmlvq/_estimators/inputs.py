"""The user's table, in memory or under Dask: reading it for a fit, and applying a model to its rows."""

import math
import warnings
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
from .._fit.model import Model
from .._fit.outliers import all_within, are_far, far_rows, usual_limits
from .dask_arrays import chunk_numbers, is_dask, row_chunks, scattered
from .features import as_numbers, as_pandas, empty_rows
from .header import Header, check_header, read_header
from .labels import labelled

if TYPE_CHECKING:
    from dask.array import Array as DaskArray

_MUCH = 0.5 + 1e-9  # of the relevance; one of two equal features is not yet most of it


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


class GuessWarning(UserWarning):
    """The prediction for some sample has little to go by."""


class FarRowWarning(GuessWarning):
    """A sample to predict lies far outside all the training data."""


@dataclass(frozen=True)
class RowFunction:
    """Turns each row into an array of the given shape, block by block."""

    function: Block
    shape: tuple[int, ...]
    dtype: DTypeLike
    model: Model
    header: Header
    fills_empty_rows: bool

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
        limits = usual_limits(self.model)
        has_far_rows = False
        has_missing_values = False

        def checked(block: Array) -> Array:
            nonlocal has_far_rows, has_missing_values
            if not all_within(np.asarray(block, float), limits):  # one quick pass clears most blocks
                self._refuse_bad_rows(block, X, offset)
                if are_far(self.model, block).any():
                    has_far_rows = True
                if np.isnan(block).any():
                    has_missing_values = True
            return self.function(block)

        result = map_rows(X, checked, self.shape, self.dtype, len(self.model.prototypes))
        message = has_far_rows and far_rows(self.model, X, self.header.titles, offset + np.arange(len(X)))
        if message:
            warnings.warn(FarRowWarning(message), stacklevel=5)
        message = has_missing_values and not self.fills_empty_rows and self._lacking_relevance(X, offset)
        if message:
            warnings.warn(GuessWarning(message), stacklevel=5)
        return result

    def _refuse_bad_rows(self, block: Array, X: Array, offset: int) -> None:
        """Refuse a block with an infinity or an empty sample, which is looked up in all of X for its number."""
        if np.isinf(block).any():
            empty_rows(X, self.header.names, offset)
        is_read = self.model.reads
        if not self.fills_empty_rows and np.isnan(block[:, is_read]).all(axis=1).any():
            row = offset + np.isnan(X[:, is_read]).all(axis=1).argmax()
            which = "at all" if np.isnan(X[row - offset]).all() else "of any feature that the model uses"
            raise ValueError(
                f"Row {row} has no measurement {which}, so there is nothing to go by. "
                'Drop it, or set empty_rows="mean" to have it treated as the mean training sample.'
            )

    def _lacking_relevance(self, X: Array, offset: int) -> str | None:
        relevances = self.model.relevances
        lacking = map_rows(X, lambda block: np.isnan(block) @ relevances, ())
        rows = np.flatnonzero(lacking > _MUCH)
        if not len(rows):
            return None
        row = rows[0]
        feature = (np.isnan(X[row]) * relevances).argmax()
        return (
            f"{len(rows)} of {len(X)} sample(s) lack features that hold most of the relevance. Row {offset + row} "
            f"lacks {lacking[row]:.0%} of it, above all {self.header.titles[feature]!r}. The prediction for such a "
            "sample rests on imputed values, and its probability does not allow for that."
        )

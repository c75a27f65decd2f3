"""Training rows, and sums over blocks of them. All that a batch fit learns from the data is such a sum."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import pairwise
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import Array
from .threads import shared_out

Outcome = TypeVar("Outcome")
Block = Callable[[Array], Array]  # from some rows to a result for each

_GROUPS = 16  # fixed, so that the order of a sum, and hence its rounding, does not depend on the threads


class Rows(Protocol):
    """A table in one or more parts, each a `Table`, wherever they lie."""

    def each(self, function: Callable[..., Outcome], *args: object) -> list[Outcome]:
        """Return `function(part, *args)` for every part."""

    def apply(self, function: Callable[..., "Table"], *args: object) -> "Rows":
        """Return the table whose parts are `function(part, *args)`."""

    def kept(self) -> "Rows":
        """Return the table with its parts computed, for many passes over them."""


@dataclass(frozen=True)
class Table:
    """Rows in memory, with their class numbers and weights."""

    X: Array
    y: Array
    weight: Array
    offset: int = 0  # the number of the first row
    n_outputs: int = 0  # the numbers that a pass computes for a row, such as its distances

    def __sizeof__(self) -> int:
        """Tell a cluster's scheduler what it would cost to move this part, or it would move parts freely."""
        return self.X.nbytes + self.y.nbytes + self.weight.nbytes

    def __getitem__(self, rows: Array | slice) -> "Table":
        return Table(self.X[rows], self.y[rows], self.weight[rows], self.offset, self.n_outputs)

    def each(self, function: Callable[..., Outcome], *args: object) -> list[Outcome]:
        return [function(self, *args)]

    def apply(self, function: Callable[..., "Table"], *args: object) -> "Table":
        return function(self, *args)

    def kept(self) -> "Table":
        return self


def joined(parts: Sequence[Table]) -> Table:
    if len(parts) == 1:
        return parts[0]
    X = np.concatenate([part.X for part in parts])
    y = np.concatenate([part.y for part in parts])
    weight = np.concatenate([part.weight for part in parts])
    return Table(X, y, weight)


def _even_slices(length: int, n: int) -> list[slice]:
    borders = [length * i // n for i in range(n + 1)]
    return [slice(first, last) for first, last in pairwise(borders)]


@lru_cache(maxsize=64)
def _groups(n_rows: int, width: int) -> list[list[slice]]:
    """Cut the rows into blocks that fit the processor's cache, and those into the groups that threads share."""
    size = min(max(2**16 // width, 1024), 8192)
    size = min(size, max(2**21 // width, 16))  # very wide rows must not make a block large
    n_blocks = max(math.ceil(n_rows / size), 1)
    if n_blocks > 1:
        n_blocks += n_blocks % 2  # or one of two threads would wait for the other
    blocks = _even_slices(n_rows, n_blocks)
    return [blocks[group] for group in _even_slices(n_blocks, min(n_blocks, _GROUPS))]


def map_rows(X: Array, function: Block, shape: tuple[int, ...], dtype: DTypeLike = float, n_outputs: int = 0) -> Array:
    """Apply `function` block by block, where it turns each row into an array of the given shape."""
    out = np.empty((len(X), *shape), dtype)

    def fill(group: list[slice]) -> None:
        for rows in group:
            out[rows] = function(X[rows])

    shared_out(fill, _groups(len(X), max(X.shape[1], n_outputs)))
    return out


def _add(first: Any, second: Any) -> Any:
    """Add two numbers or arrays, or two named tuples field by field."""
    if isinstance(first, tuple):
        return type(first)(*map(operator.add, first, second))
    return first + second


def _sum_part(part: Table, function: Callable[..., Outcome], *args: object) -> Outcome:
    groups = _groups(len(part.X), max(part.X.shape[1], part.n_outputs))
    if len(groups) == 1:
        return function(part.X, part.y, part.weight, *args)

    def sum_group(group: list[slice]) -> Outcome:
        terms = (function(part.X[rows], part.y[rows], part.weight[rows], *args) for rows in group)
        return reduce(_add, terms)

    return reduce(_add, shared_out(sum_group, groups))


def block_sum(table: Rows, function: Callable[..., Outcome], *args: object) -> Outcome:
    """Add up `function(X, y, weight, *args)` over all blocks of rows."""
    return reduce(_add, table.each(_sum_part, function, *args))


def _squared_weights(X: Array, y: Array, weight: Array) -> float:
    return float(weight @ weight)


def effective_size(table: Rows) -> float:
    """Return how many samples of equal weight would tell as much as these, whose weights sum to one."""
    return 1 / block_sum(table, _squared_weights)


def _map_part(part: Table, function: Block, width: int, n_outputs: int) -> Table:
    return replace(part, X=map_rows(part.X, function, (width,)), n_outputs=n_outputs)


def block_map(table: Rows, function: Block, width: int, n_outputs: int) -> Rows:
    """Return the table with `function` applied to its blocks of rows, which become `width` wide."""
    return table.apply(_map_part, function, width, n_outputs)


def sums_by(index: Array, n: int, X: Array, weight: Array) -> Array:
    """Return the weighted sum of the rows for each of the `n` values of `index`."""
    membership = np.zeros((n, len(X)))
    membership[index, np.arange(len(X))] = weight
    return membership @ X

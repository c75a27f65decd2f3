"""Training rows, and sums over blocks of them. All that a batch fit learns from the data is such a sum."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from . import Array
from .machine import threads

_GROUPS = 16  # fixed, so that the order of a sum, and hence its rounding, does not depend on the threads


class Rows(Protocol):
    """A table in one or more parts, each a `Table`, wherever they lie."""

    def each(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """Return `function(part, *args)` for every part."""

    def apply(self, function: Callable[..., "Table"], *args: Any) -> "Rows":
        """Return the table whose parts are `function(part, *args)`."""


@dataclass(frozen=True)
class Table:
    """Rows in memory, with their class numbers and weights. `offset` is the number of the first row."""

    X: Array
    y: Array
    weight: Array
    offset: int = 0

    def __sizeof__(self) -> int:
        """Tell a cluster's scheduler what it would cost to move this part, or it would move parts freely."""
        return self.X.nbytes + self.y.nbytes + self.weight.nbytes

    def each(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        return [function(self, *args)]

    def apply(self, function: Callable[..., "Table"], *args: Any) -> "Table":
        return function(self, *args)


def over_blocks(X: Array, function: Callable[[slice], Any], gather: Callable[[Iterable[Any]], Any] = list) -> list[Any]:
    """Call `function` on slices of rows that fit the processor's cache, and `gather` each group's results."""
    size = min(max(2**16 // X.shape[1], 1024), 8192, max(2**21 // X.shape[1], 16))
    n_blocks = max(-(-len(X) // size), 1)
    blocks = [slice(len(X) * i // n_blocks, len(X) * (i + 1) // n_blocks) for i in range(n_blocks)]
    n_groups = min(n_blocks, _GROUPS)
    groups = [blocks[n_blocks * i // n_groups : n_blocks * (i + 1) // n_groups] for i in range(n_groups)]
    return threads.map(lambda group: gather(map(function, group)), groups)


def map_rows(X: Array, function: Callable[[Array], Array], shape: tuple[int, ...], dtype: Any = float) -> Array:
    """Apply `function` block by block, where it turns each row into an array of the given shape."""
    out = np.empty((len(X), *shape), dtype)
    over_blocks(X, lambda rows: out.__setitem__(rows, function(X[rows])))
    return out


def _add(terms: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    total: tuple[Any, ...] = ()
    for term in terms:
        total = tuple(a + b for a, b in zip(total, term, strict=True)) if total else term
    return total


def _sum_part(part: Table, function: Callable[..., tuple[Any, ...]], *args: Any) -> tuple[Any, ...]:
    return _add(over_blocks(part.X, lambda rows: function(part.X[rows], part.y[rows], part.weight[rows], *args), _add))


def block_sum(table: Rows, function: Callable[..., tuple[Any, ...]], *args: Any) -> tuple[Any, ...]:
    """Add up the tuples `function(X, y, weight, *args)` over all blocks of rows."""
    return _add(table.each(_sum_part, function, *args))


def _map_part(part: Table, function: Callable[[Array], Array], width: int) -> Table:
    return replace(part, X=map_rows(part.X, function, (width,)))


def block_map(table: Rows, function: Callable[[Array], Array], width: int) -> Rows:
    """Return the table with `function` applied to its blocks of rows, which become `width` wide."""
    return table.apply(_map_part, function, width)


def sums_by(index: Array, n: int, X: Array, weight: Array) -> tuple[Array, Array]:
    """Return the weighted sum of the rows, and their total weight, for each of the `n` values of `index`."""
    membership = np.zeros((n, len(X)))
    membership[index, np.arange(len(X))] = weight
    return membership @ X, membership.sum(axis=1)

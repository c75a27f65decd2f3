"""Training samples, and sums over blocks of them. All that a batch fit learns from the data is such a sum."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from functools import cache, lru_cache, reduce
from itertools import pairwise
from operator import add
from typing import Any, Self

import numpy as np

from . import Array

Transform = Callable[[Array], Array]  # from some samples to a result for each

N_THREADS = ContextVar("N_THREADS", default=1)  # that share the blocks
_N_GROUPS = 16  # fixed, so that the order of a sum, and hence its rounding, does not depend on the threads


@dataclass
class Samples:
    """Samples with their class numbers and weights.

    A subclass can keep them elsewhere, in parts. A batch fit only calls `each`, `sum` and `transformed`.
    """

    X: Array
    y: Array
    weight: Array
    offset: int = 0  # the number of the first sample
    n_outputs: int = 0  # the numbers that a pass computes for a sample, such as its distances
    in_memory = True

    def __sizeof__(self) -> int:
        """Tell a cluster's scheduler what it would cost to move this part, or it would move parts freely."""
        return self.X.nbytes + self.y.nbytes + self.weight.nbytes

    def __getitem__(self, index: Array | slice) -> "Samples":
        return Samples(
            self.X[index], self.y[index], self.weight[index], self.offset, self.n_outputs
        )

    def each(self, function: Callable) -> list:
        """Return `function(part)` for every part."""
        return [function(self)]

    def apply(self, function: Callable) -> Self:
        """Return the samples whose parts are `function(part)`."""
        return function(self)

    def sum(self, function: Callable) -> Any:
        """Return the sum of `function(block)` over all blocks. Tuples are added entry by entry.

        A closure that calls compiled code would be compiled anew on each of a cluster's workers, so pass a method.
        """
        groups = _groups(len(self.X), max(self.X.shape[1], self.n_outputs))
        if len(groups) == 1:
            return function(self)

        def of_group(group: list[slice]) -> Any:
            return total(function(self[block]) for block in group)

        return total(_in_threads(of_group, groups))

    def transformed(self, function: Transform, width: int) -> Self:
        """Return the samples with `function` applied to their features, which become `width` in number."""
        return replace(self, X=map_blocks(self.X, function, (width,)))


def total(terms: Iterable) -> Any:
    return reduce(_add, terms)


def _add(a: Any, b: Any) -> Any:
    return tuple(map(add, a, b)) if isinstance(a, tuple) else a + b


def concatenate(parts: Iterable[Samples]) -> Samples:
    X, y, weight = zip(*((part.X, part.y, part.weight) for part in parts), strict=True)
    return Samples(np.concatenate(X), np.concatenate(y), np.concatenate(weight))


def map_blocks(
    X: Array, function: Transform, shape: tuple = (), dtype: Any = float, n_outputs: int = 0
) -> Array:
    """Apply `function` block by block, where it turns each sample into an array of the given shape."""
    out = np.empty((len(X), *shape), dtype)

    def fill(group: list[slice]) -> None:
        for block in group:
            out[block] = function(X[block])

    _in_threads(fill, _groups(len(X), max(X.shape[1], n_outputs)))
    return out


def sums_by(index: Array, n: int, X: Array, weight: Array) -> Array:
    """Return the weighted sum of the samples for each of the `n` values of `index`."""
    membership = np.zeros((n, len(X)))
    membership[index, np.arange(len(X))] = weight
    return membership @ X


def effective_size(samples: Samples) -> float:
    """Return 1/Σu² for weights u that sum to one: so many samples of equal weight would tell as much."""
    return 1 / samples.sum(lambda block: float(block.weight @ block.weight))


def _even_slices(length: int, n: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(length * i // n for i in range(n + 1))]


@lru_cache
def _groups(n_samples: int, width: int) -> list[list[slice]]:
    """Cut the samples into blocks that fit the processor's cache, and those into the groups that threads share."""
    size = np.clip(2**16 // width, 1024, 8192)
    size = min(size, max(2**21 // width, 16))  # very many features must not make a block large
    n_blocks = max(math.ceil(n_samples / size), 1)
    if n_blocks > 1:
        n_blocks += n_blocks % 2  # or one of two threads would wait for the other
    blocks = _even_slices(n_samples, n_blocks)
    return [blocks[group] for group in _even_slices(n_blocks, min(n_blocks, _N_GROUPS))]


@cache
def _executor(n_helpers: int, process: int) -> ThreadPoolExecutor:
    """Each process needs its own, since a forked child inherits no threads."""
    return ThreadPoolExecutor(n_helpers, "gmlvq")


def _in_threads(function: Callable, items: list) -> list:
    """Map `function` over the items. The caller works too, and takes over from a thread that is slow to wake."""

    def work(share: slice) -> list:
        return [function(item) for item in items[share]]

    n_threads = N_THREADS.get()
    first, *others = _even_slices(len(items), min(n_threads, len(items)))
    jobs = [
        _executor(n_threads - 1, os.getpid()).submit(copy_context().run, work, share)
        for share in others
    ]
    results = work(first)
    for job, share in zip(jobs, others, strict=True):
        results += work(share) if job.cancel() else job.result()
    return results

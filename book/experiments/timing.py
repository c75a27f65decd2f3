"""How the benchmark takes a time, and the tables that it makes up."""

import time
from collections.abc import Callable

import numpy as np

from .tables import Data


def fastest(
    *functions: Callable[[], object], budget: float = 3.0, least: int = 3
) -> list[float]:
    """Return each function's shortest time. They take turns, so that all see the same machine."""
    times: list[list[float]] = []
    end = time.perf_counter() + budget
    while len(times) < least or time.perf_counter() < end:
        times.append([])
        for function in functions:
            start = time.perf_counter()
            function()
            times[-1].append(time.perf_counter() - start)
    return np.min(times, axis=0).tolist()


def blobs(P: int, N: int, C: int) -> Data:
    rng, y = np.random.default_rng(0), np.arange(P) % C
    X = rng.standard_normal((P, N))
    for c in range(C):
        X[c::C] += 2 * rng.standard_normal(N) / np.sqrt(N)
    return X, y

"""Sharing the folds out among processes, where that pays."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from ..progress import gathered

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_WORTH_PROCESSES = 6.0  # seconds of work; starting the workers takes a few


@dataclass(frozen=True)
class Workers:
    n_jobs: int | None
    progress: bool

    def map(self, function: Callable[[Task], Outcome], tasks: Sequence[Task], unit: str) -> list[Outcome]:
        if not tasks:
            return []
        outcomes = self._outcomes(function, tasks)
        with warnings.catch_warnings():  # folds that record their warnings in threads may leave the filters astray
            return gathered(outcomes, "validate", len(tasks), self.progress, unit=unit, leave=False)

    def _outcomes(self, function: Callable[[Task], Outcome], tasks: Sequence[Task]) -> Iterator[Outcome]:
        first, *rest = tasks
        start = time.perf_counter()
        yield function(first)
        seconds_left = (time.perf_counter() - start) * len(rest)

        backend, configured_jobs = get_active_backend()
        n_jobs = self.n_jobs or configured_jobs
        if n_jobs is None and seconds_left > _WORTH_PROCESSES:
            n_jobs = -1
        # scikit-learn's Parallel hands its configuration on to the workers. Joblib shares the
        # cores' BLAS threads out among them, and a fit uses no more than its share.
        return_as = "generator" if backend.supports_return_generator else "list"
        yield from Parallel(n_jobs, return_as=return_as)(delayed(function)(task) for task in rest)

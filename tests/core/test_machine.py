"""Threads: the user's settings come back, and never change a result."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, current_thread

import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from gmlvq import GMLVQ
from gmlvq._core.machine import threads
from reference import blobs


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


pytestmark = pytest.mark.skipif(not blas_threads(), reason="this BLAS cannot be controlled")


def test_thread_settings_are_restored_after_success_failure_and_concurrent_fits():
    X, y = blobs()
    with threadpool_limits(3, "blas"):
        GMLVQ().fit(X, y).predict(X)
        assert blas_threads() == {3}
        with pytest.raises(ValueError):
            GMLVQ().fit(X, 0 * y)
        assert blas_threads() == {3}
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda _: GMLVQ().fit(X, y), range(6)))
        assert blas_threads() == {3}


@pytest.mark.parametrize("shape", [(15_000, 20), (2500, 130)], ids=["many blocks", "penalty on a helper"])
def test_the_model_does_not_depend_on_the_number_of_threads(shape):
    (X, y), results = blobs(*shape), []
    for n in (1, 3):
        with threadpool_limits(n, "blas"):
            results.append(GMLVQ(max_iter=5, tol=0).fit(X, y).predict_proba(X))
    assert_array_equal(*results)


def test_threads_share_the_work_and_keep_its_order():
    both = Barrier(2, timeout=30)  # the first two items finish only if two threads hold them at once

    def square(i):
        if i < 2:
            both.wait()
        return i * i

    with threadpool_limits(2, "blas"), threads.held():
        assert threads.map(square, range(9)) == [i * i for i in range(9)]


def test_an_error_in_a_helper_thread_reaches_the_caller():
    both = Barrier(2, timeout=30)

    def fail_in_the_helper(_):
        both.wait()
        if current_thread().name.startswith("gmlvq"):
            raise OverflowError

    with threadpool_limits(2, "blas"), threads.held(), pytest.raises(OverflowError):
        threads.map(fail_in_the_helper, range(2))


def test_work_set_aside_runs_while_the_caller_goes_on():
    both = Barrier(2, timeout=30)

    def meet():
        both.wait()
        return current_thread()

    with threadpool_limits(2, "blas"), threads.held():
        result = threads.aside(meet)
        assert meet() is not result()

"""Threads: the user's settings come back, and never change a result."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event, current_thread

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from gmlvq import GMLVQ
from gmlvq._core.blocks import map_blocks
from gmlvq._estimators.parallel import computing
from gmlvq.solvers import LBFGS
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


@pytest.mark.parametrize("shape", [(15_000, 20), (2500, 130)], ids=["many blocks", "wide"])
def test_the_model_does_not_depend_on_the_number_of_threads(shape):
    (X, y), results = blobs(*shape), []
    for n in (1, 3):
        with threadpool_limits(n, "blas"):
            results.append(GMLVQ(max_iter=5, tol=0).fit(X, y).predict_proba(X))
    assert_array_equal(*results)


def in_two_threads(function):
    """Map a function over two blocks, which finish only if two threads hold them at once."""
    meeting = Barrier(2, timeout=30)

    def together(block):
        meeting.wait()
        return function(block[:, 0])

    with threadpool_limits(2, "blas"), computing():
        return map_blocks(np.arange(10_000.0)[:, None], together)


def test_threads_share_the_work_and_keep_its_order():
    assert_array_equal(in_two_threads(np.square), np.arange(10_000) ** 2)


def test_an_error_in_a_helper_thread_reaches_the_caller():
    def fail_in_the_helper(values):
        if current_thread().name.startswith("gmlvq"):
            raise OverflowError
        return values

    with pytest.raises(OverflowError):
        in_two_threads(fail_in_the_helper)


@pytest.fixture
def three_threads():
    """Set the limit as an environment variable would, so that no thread owns it."""
    before = max(blas_threads())

    def set_limit(n):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, n, "blas").result()

    set_limit(3)
    yield
    set_limit(before)


def fit_with(visit, **options):
    class Visited(LBFGS):
        def steps(self, *args):
            visit()
            return super().steps(*args)

    return GMLVQ(solver=Visited(), **options).fit(*blobs())


@pytest.mark.parametrize("leaves_first", [0, 1])
def test_the_setting_comes_back_after_overlapping_fits(three_threads, leaves_first):
    inside, may_leave = [Event(), Event()], [Event(), Event()]

    def fit(i):
        return fit_with(lambda: (inside[i].set(), may_leave[i].wait(30)), prototypes_per_class=2)

    with ThreadPoolExecutor(2) as pool:
        jobs = []
        for i in (0, 1):
            jobs.append(pool.submit(fit, i))
            assert inside[i].wait(30)
        for i in (leaves_first, 1 - leaves_first):
            may_leave[i].set()
            jobs[i].result()
        assert blas_threads() == {3}


def test_after_a_fit_another_thread_can_fit_and_set_limits(three_threads):
    def elsewhere():
        seen = []
        fit_with(lambda: seen.append(blas_threads()), penalty=None)
        with threadpool_limits(2, "blas"):
            seen.append(blas_threads())
        return seen

    GMLVQ().fit(*blobs())
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(elsewhere).result() == [{1}, {2}]
    assert blas_threads() == {3}


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="forking is only usual on Linux")
def test_a_child_forked_after_a_fit_can_fit():
    script = """if True:
        import os, signal, numpy as np, gmlvq
        X, y = np.random.default_rng(0).normal(size=(20_000, 10)), np.arange(20_000) % 2
        model = gmlvq.GMLVQ(prototypes_per_class=2, max_iter=2, tol=0).fit(X, y)
        if not os.fork():
            signal.alarm(60)
            model.fit(X, y)
            os._exit(0)
        print(os.wait()[1])
    """
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert run.stdout.strip() == "0", run.stderr

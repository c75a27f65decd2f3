"""Dask arrays, on a real cluster of two worker processes on loopback."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gmlvq import GMLVQ, GMLVQCV, GRLVQ
from gmlvq.solvers import LBFGS
from reference import MODELS, assert_same_model, blobs

da, distributed = pytest.importorskip("dask.array"), pytest.importorskip("distributed")
X, y = blobs(600)
SHORT = dict(gamma=2, max_iter=3, tol=0)


@pytest.fixture(scope="module", autouse=True)
def client():
    loopback = dict(host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"})
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("model", MODELS)
def test_the_model_equals_the_one_fitted_in_memory(model):
    table, labels, weight = X.copy(), np.array(["a", "b", "c"])[np.sort(y)], np.arange(600.0) % 3
    table[:], table[::7, 1], weight[:10] = X[np.argsort(y)], np.nan, 0
    options = SHORT | {"class_weight": "balanced"}
    spread = model(**options).fit(da.from_array(table, ((10, 190, 400), 2)), da.from_array(labels, 250), weight)
    local = model(**options).fit(table, labels, weight)
    assert_same_model(spread, local, 1e-8)
    assert_allclose(spread.predict_proba(X), local.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("model", [GMLVQ, GRLVQ])
def test_the_sparse_model_equals_the_one_fitted_in_memory(model):
    table, labels = blobs(600, 80)
    table[::7, 1], weight = np.nan, 1 + np.arange(600.0) % 3
    options = dict(penalty="sparse", beta=8, calibration="training")
    spread = model(**options).fit(da.from_array(table, 250), labels, weight)
    local = model(**options).fit(table, labels, weight)
    assert_array_equal(spread.feature_importances_ == 0, local.feature_importances_ == 0)
    assert (local.feature_importances_ == 0).sum() > 60
    assert_same_model(spread, local, 1e-4)


def test_the_search_refuses_a_dask_array():
    with pytest.raises(ValueError, match="GMLVQCV needs the data in memory"):
        GMLVQCV().fit(da.from_array(X, 250), y)


@pytest.mark.parametrize("solver", ["bfgs", "waypoint"])
def test_the_other_batch_solvers_and_given_prototypes(solver):
    options = SHORT | dict(solver=solver, prototypes_per_class=2, prototypes_init=X[[0, 3, 1, 4, 2, 5]])
    assert_same_model(GMLVQ(**options).fit(da.from_array(X, 300), y), GMLVQ(**options).fit(X, y), 1e-8)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function", "transform", "certainty"])
def test_results_are_dask_arrays(method):
    call = getattr(GMLVQ().fit(X, y), method)
    result = call(da.from_array(X, (250, 3)))
    assert isinstance(result, da.Array) and result.shape == call(X).shape
    assert_allclose(result.compute(), call(X), atol=1e-12)


def test_scoring_and_rejecting():
    model, table = GMLVQ().fit(X, y), da.from_array(X, 250)
    assert model.score(table, y) == model.score(X, y)
    assert_array_equal(np.asarray(model.predict_or_reject(table, 0.5)), model.predict_or_reject(X, 0.5))


def test_the_table_is_never_gathered(client, monkeypatch):
    table = da.random.default_rng(0).normal(size=(80_000, 10), chunks=(20_000, 10)).persist()
    labels, fetched, gather = table[:, 0] > 0, [], client.gather
    distributed.wait(table)

    def measured(*args, **kwargs):
        fetched.append(len(pickle.dumps(result := gather(*args, **kwargs))))
        return result

    monkeypatch.setattr(client, "gather", measured)
    with distributed.get_task_stream(client) as stream:
        assert GMLVQ(**SHORT).fit(table, labels).feature_importances_.argmax() == 0
    assert 0 < sum(fetched) < table.nbytes / 20
    assert max(task["nbytes"] for task in stream.data) < table.nbytes / 2
    assert len({task["worker"] for task in stream.data}) == 2


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda table: GMLVQ(solver="sgd").fit(table, y), "'sgd' needs the data in memory"),
        (lambda table: GMLVQ(prototypes_per_class=2).fit(table, y), "Give prototypes_init"),
        (lambda table: GMLVQ().partial_fit(table, y), "in memory"),
        (lambda table: GMLVQ().fit(table[table[:, 0] > 0], y), "compute_chunk_sizes"),
        (lambda table: GMLVQ().fit(table, y[1:]), r"y must .* \(600,\)"),
        (
            lambda table: GMLVQ().fit(da.where(table == X[444, 2], np.inf, table), y),
            "Feature 2 holds inf in sample 444",
        ),
        (lambda table: GMLVQ().fit(X, y).predict(da.where(table == X[444, 2], np.inf, table)).compute(), "sample 444"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(da.from_array(X, 300))


def test_a_dask_frame_with_flags_and_gaps_and_a_dask_series_of_labels():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(X, columns=list("abcd")).assign(flag=X[:, 0] > 1, count=pd.array([None, 1, 2, 3] * 150))
    labels = pd.Series(np.array(["a", "b", "c"])[y])
    expected = GMLVQ(**SHORT).fit(frame, labels)
    spread = dd.from_pandas(frame, npartitions=3)

    model = GMLVQ(**SHORT).fit(spread, dd.from_pandas(labels, npartitions=2))
    assert_same_model(model, expected, 1e-8)
    assert_array_equal(model.feature_names_in_, frame.columns)
    assert_array_equal(model.predict(spread).compute(), expected.predict(frame))
    assert_same_model(GMLVQ(**SHORT).fit(spread.to_dask_array(lengths=True), labels), expected, 1e-8)
    with pytest.raises(ValueError, match="same order"):
        model.predict(spread[list(frame)[::-1]])
    with pytest.raises(ValueError, match="Feature 'day' holds dates"):
        GMLVQ().fit(dd.from_pandas(frame.assign(day=pd.Timestamp("2020")), npartitions=2), labels)


def test_masked_chunks_are_gaps_and_an_xarray_is_its_array():
    xr = pytest.importorskip("xarray")
    mask = np.eye(600, 4, dtype=bool)
    gappy = np.where(mask, np.nan, X)
    expected = GMLVQ(**SHORT).fit(gappy, y)
    for table in (da.ma.masked_array(da.from_array(X, 250), mask), xr.DataArray(gappy).chunk(250)):
        model = GMLVQ(**SHORT).fit(table, xr.DataArray(y).chunk(100))
        assert_same_model(model, expected, 1e-8)
        assert_allclose(model.predict_proba(table).compute(), expected.predict_proba(gappy), atol=1e-6)


def test_the_fit_survives_the_loss_of_a_worker(client):
    lost = []

    class LosesAWorker(LBFGS):
        def steps(self, *args):
            steps = super().steps(*args)
            yield next(steps)
            cluster = distributed.get_client()
            lost.append(max(held := cluster.has_what(), key=lambda worker: len(held[worker])))
            cluster.run(os._exit, 1, workers=lost, on_error="ignore")
            return (yield from steps)

    model = GMLVQ(**SHORT, solver=LosesAWorker()).fit(da.from_array(X, 150), y)
    assert lost[0] not in client.has_what()
    assert_same_model(model, GMLVQ(**SHORT).fit(X, y), 1e-8)

"""The generators, and the loaders against a server on loopback."""

import gzip
import hashlib
import os
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gmlvq import datasets

FILES = {
    "segmentation.test": b"\n\n\nHUE,EDGE\n\nSKY,1.5,2\nPATH,3,4\n",
    "DataTrn.txt": b"1 2\n3 4\n",
    "DataTrnLbls.txt": b"0 0 1\n1 0 0\n",
    "zip.test.gz": gzip.compress(b"7 -1 0.5\n2 1 0\n"),
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve small stand-ins from `tmp_path`, point every loader at them, and cache in `tmp_path/cache`."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
        monkeypatch.setitem(datasets._SHA256, name, hashlib.sha256(content).hexdigest())
    monkeypatch.setattr(datasets, "_URLS", dict.fromkeys(datasets._URLS, f"http://127.0.0.1:{server.server_port}/"))
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GMLVQ_DATA", raising=False)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("load", "X", "y"),
    [
        (datasets.load_segmentation, [[1.5, 2], [3, 4]], ["SKY", "PATH"]),
        (datasets.load_oil_flow, [[1, 2], [3, 4]], [2, 0]),
        (partial(datasets.load_usps, "test"), [[-1, 0.5], [1, 0]], [7, 2]),
    ],
)
def test_a_download_is_cached(server, load, X, y):
    first = load()
    stop(server)
    assert [part.tolist() for part in load(return_X_y=True)] == [X, y] == [first.data.tolist(), first.target.tolist()]
    assert len(first.feature_names) == 2


@pytest.mark.parametrize("trouble", ["offline", "gone", "damaged download", "damaged cache", "not in the folder"])
def test_an_error_says_which_file_to_put_where(server, tmp_path, monkeypatch, trouble):
    served, cached = tmp_path / "zip.test.gz", tmp_path / "cache" / "usps" / "zip.test.gz"
    if trouble == "offline":
        stop(server)
    elif trouble == "gone":
        served.unlink()
    elif trouble == "damaged download":
        served.write_bytes(b"<html>")
    elif trouble == "damaged cache":
        datasets.load_usps("test")
        cached.write_bytes(FILES["zip.test.gz"][:-9])
    else:
        monkeypatch.setenv("GMLVQ_DATA", str(tmp_path / "cache"))
    with pytest.raises(OSError) as error:
        datasets.load_usps("test")
    assert f"{server.server_port}/zip.test.gz and save it as {cached.resolve()}" in str(error.value)
    assert cached.exists() == (trouble == "damaged cache")


def test_an_unknown_subset(server):
    with pytest.raises(ValueError, match="subset .* 'training'"):
        datasets.load_oil_flow("training")


@pytest.mark.skipif(not os.environ.get("GMLVQ_DATA"), reason="GMLVQ_DATA names no folder with the public data")
@pytest.mark.parametrize(
    ("load", "shape", "n_classes"),
    [
        (datasets.load_segmentation, (2100, 19), 7),
        (partial(datasets.load_oil_flow, "all"), (3000, 12), 3),
        (datasets.load_usps, (9298, 256), 10),
    ],
)
def test_the_real_data(load, shape, n_classes):
    data = load()
    assert data.data.shape == shape == (len(data.target), len(data.feature_names))
    assert len(set(data.target)) == n_classes and np.isfinite(data.data).all()


def test_gaussians():
    X, y = datasets.make_gaussians(40_000, 3, random_state=0)
    A = np.random.default_rng(0).uniform(-1, 1, (3, 3))
    for label, centre in ((0, 1), (1, -1)):
        assert_allclose(X[y == label].mean(axis=0), centre, atol=0.05)
        assert_allclose(np.cov(X[y == label].T), A.T @ A, atol=0.05)


def test_xor():
    X, y = datasets.make_xor(4000, spread=0.1, noise=0.1, random_state=0)
    for copy in range(3):
        assert_array_equal(X[:, copy] * X[:, 3] < 0, y)
    assert_allclose(np.cov(X[:, 4:].T, y), np.diag([1, 1, 0.25]), atol=0.1)


def test_a_server_that_never_answers_is_given_up(server, monkeypatch):
    monkeypatch.setattr(datasets, "_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setitem(datasets._URLS, "segmentation", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        with pytest.raises(OSError, match=r"Could not download .*timeout=0.2"):
            datasets.load_segmentation()

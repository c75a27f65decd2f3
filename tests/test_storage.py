"""Saving and loading."""

import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from gmlvq import GMLVQ, load, save
from gmlvq.penalties import SCAD, Nuclear
from gmlvq.solvers import BFGS, LBFGS, SGD, VSGD
from reference import MODELS, blobs

X, y = blobs()
DATA = Path(__file__).parent / "data"


@pytest.fixture
def path(tmp_path):
    save(GMLVQ().fit(X, y), tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    change(header := json.loads(arrays.pop("header").tobytes()), arrays)
    with path.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@pytest.mark.parametrize("kind", MODELS)
def test_a_loaded_model_predicts_and_learns_as_the_original(kind, path):
    frame = pd.DataFrame(np.where(np.eye(90, 4), np.nan, X), columns=["$a", "<b>", "ü", "血"])
    model = kind(random_state=0).set_output(transform="pandas").fit(frame, y)
    save(model, path)
    loaded = load(path)
    assert type(loaded) is kind and vars(loaded).keys() == vars(model).keys()
    assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
    pd.testing.assert_frame_equal(loaded.transform(frame), model.transform(frame), check_exact=True)
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(frame.iloc[:, ::-1])
    assert_array_equal(loaded.partial_fit(frame, y).prototypes_, model.partial_fit(frame, y).prototypes_)


@pytest.mark.parametrize(
    "labels", [y == 0, y - 1.0, y.astype(np.uint64) + 2**63, y.astype("S1"), pd.Series(["良性", "", "a\n"] * 30)]
)
def test_labels_keep_their_values_and_type(labels, path):
    model = GMLVQ(class_weight={label: 2 for label in np.unique(labels)}).fit(X, labels)
    save(model, path)
    assert_array_equal(load(path).predict(X), model.predict(X), strict=True)
    assert load(path).class_weight == model.class_weight


@pytest.mark.parametrize(
    "options",
    [
        dict(gamma=(1, None, np.float32(2)), prototypes_per_class={0: 1, 1: np.int8(2), 2: 1}),
        dict(gamma=np.arange(1, 3), prototypes_init=X[:3].tolist(), omega_init=np.eye(2, 4)),
        dict(solver=SGD(rate_omega=0.01, normalize=True), penalty=Nuclear(0.5, 1e-3), beta=0.01),
        dict(solver=VSGD("b1"), penalty=SCAD(), beta=0.01),
        dict(solver=BFGS(line_search="strong")),
    ],
)
def test_parameters_survive(options, path):
    model = GMLVQ(max_iter=2, tol=0, random_state=0, **options).fit(X, y)
    save(model, path)
    assert_equal(load(path).get_params(), model.get_params())
    assert load(path).solver_ == model.solver_


@pytest.mark.parametrize(
    "seed", [np.random.RandomState, np.random.default_rng, lambda n: np.random.RandomState(np.random.PCG64(n))]
)
def test_a_random_generator_keeps_its_state(seed, path):
    save(model := GMLVQ(random_state=seed(3), prototypes_per_class=2).fit(X, y), path)
    assert load(path).random_state.random() == model.random_state.random()


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full(descriptor):
        raise OSError("disk full")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="disk full"):
        save(GMLVQ().fit(X, y == 0), path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs modes and pipes")
def test_a_private_file_stays_private_and_a_pipe_stays_a_pipe(path):
    path.chmod(0o600)
    save(load(path), path)
    assert path.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe := path.with_name("pipe"))
    with pytest.raises(OSError, match="pipe"):
        save(load(path), pipe)
    assert pipe.is_fifo()


def test_a_model_that_would_not_load_is_not_saved(path):
    model, before = load(path), path.read_bytes()
    model.temperature_ = -1.0
    with pytest.raises(ValueError, match="temperature"):
        save(model, path)
    assert path.read_bytes() == before


def test_what_cannot_be_saved(path):
    class Custom(Nuclear):
        pass

    with pytest.raises(NotFittedError):
        save(GMLVQ(), path)
    with pytest.raises(TypeError, match="pipeline"):
        save(make_pipeline(GMLVQ()).fit(X, y), path)
    with pytest.raises(TypeError, match="best_estimator_"):
        save(GridSearchCV(GMLVQ(), {"gamma": [2]}, cv=2).fit(X, y), path)
    with pytest.raises(TypeError, match="Custom"):
        save(GMLVQ(penalty=Custom()).fit(X, y), path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        save(load(path), path.parent / "absent" / "model")


def test_damage_is_refused_or_harmless(path):
    good, expected, refused = path.read_bytes(), load(path).predict_proba(X), 0
    for at in range(0, len(good), 61):
        path.write_bytes(good[:at])
        with pytest.raises(ValueError, match="damaged"):
            load(path)
        path.write_bytes(good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :])
        try:
            assert_array_equal(load(path).predict_proba(X), expected)
        except ValueError as error:
            refused += "damaged" in str(error)
    assert refused > len(good) / 61 / 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(version=99), "version 99.*Upgrade"),
        (lambda header, arrays: header.update(model="Unknown"), "damaged"),
        (lambda header, arrays: header["state"].pop("omega"), "damaged"),
        (lambda header, arrays: arrays.update({header["state"]["omega"]["array"]: np.eye(3)}), "shapes"),
        (lambda header, arrays: arrays[header["state"]["omega"]["array"]].fill(np.nan), "not finite"),
        (lambda header, arrays: header["state"].update(temperature=-1), "temperature"),
        (lambda header, arrays: header["state"].update(samples_seen=-5), "samples_seen"),
        (lambda header, arrays: header["state"].update(names={"list": ["a"]}), "shapes"),
        (lambda header, arrays: arrays[header["state"]["omega"]["array"]].fill(0), "omega is zero"),
        (lambda header, arrays: arrays[header["state"]["scale"]["array"]].fill(-1), "not positive"),
        (lambda header, arrays: arrays[header["state"]["prototype_labels"]["array"]].fill(1), "labels"),
        (lambda header, arrays: arrays.update(array0=np.array([0, 1, 2], object)), "pickle"),
    ],
)
def test_foreign_and_newer_files_are_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_an_array_that_claims_to_be_huge_is_damage(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("header.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (10**14,)})
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_a_version_1_file_still_loads():
    """Never regenerate these two files: they stand for the models that users have saved."""
    model, expected = load(DATA / "version1.gmlvq"), pd.read_csv(DATA / "version1.csv", encoding="utf-8")
    rows = expected.iloc[:, :4]
    assert model.predict(rows).tolist() == expected["predicted"].tolist()
    assert_allclose(model.predict_proba(rows), expected[model.classes_], atol=1e-9)
    assert_allclose(model.transform(rows), expected[["axis 1", "axis 2"]], atol=1e-9)
    assert model.solver_ == LBFGS(line_search="weak")


def test_a_random_state_in_the_form_of_version_1_still_loads(path):
    name, key, *rest = np.random.RandomState(3).get_state()

    def as_version_1(header, arrays):
        arrays["key"] = key
        header["parameters"]["random_state"] = {"random_state": {"tuple": [name, {"array": "key"}, *rest]}}

    rewrite(path, as_version_1)
    assert load(path).random_state.random() == np.random.RandomState(3).random()


def test_a_solver_pickled_before_it_had_a_choice_of_search_keeps_the_weak_one():
    released = (
        b"ccopy_reg\n_reconstructor\np0\n(cgmlvq.solvers._quasi_newton\nLBFGS\np1\nc__builtin__\nobject\np2\nNtp3\n"
        b"Rp4\n(dp5\nVstep_tol\np6\nF1e-06\nsVmemory\np7\nI5\nsVrescale\np8\nI01\nsb."
    )
    assert pickle.loads(released) == LBFGS(memory=5, line_search="weak")

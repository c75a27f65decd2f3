"""What was released keeps working: the public names, and the models that it saved or pickled."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gmlvq import load, save
from release.freeze import behaviour, public_names

FOLDER = Path(__file__).parent / "1.0.0"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
NAMES = json.loads((FOLDER / "names.json").read_text())
MODELS = sorted(path.stem for path in FOLDER.glob("*.gmlvq"))
ROWS = pd.read_csv(FOLDER / "rows.csv")
X = pd.read_csv(FOLDER / "training.csv")
y = X.pop("label").to_numpy(str)


def opened(name, suffix):
    path = FOLDER / f"{name}.{suffix}"
    return load(path) if suffix == "gmlvq" else pickle.loads(path.read_bytes())


def assert_behaves(model, expected):
    found = behaviour(model, ROWS)
    for name, value in expected.items():
        if np.asarray(value).dtype.kind == "f":
            assert_allclose(found[name], value, rtol=1e-7, atol=1e-9, err_msg=name)
        else:
            assert found[name] == value, name


def test_every_released_name_takes_its_released_arguments():
    today = public_names()
    assert not NAMES.keys() - today.keys()
    for name, released in NAMES.items():
        if released is None:
            continue
        positional = [parameter for parameter in released if parameter[1] != "KEYWORD_ONLY"]
        assert today[name][: len(positional)] == positional, name
        assert all(parameter in today[name] for parameter in released), name
        added = [parameter for parameter in today[name] if parameter not in released]
        assert all(default is not None for _, _, default in added), name


@pytest.mark.parametrize("suffix", ["gmlvq", "pickle"])
@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_opens_whole_and_can_be_stored_again(name, suffix, tmp_path):
    model = opened(name, suffix)
    assert_behaves(model, EXPECTED[name])
    assert_behaves(pickle.loads(pickle.dumps(model)), EXPECTED[name])
    save(model, tmp_path / "again")
    assert_behaves(load(tmp_path / "again"), EXPECTED[name])


@pytest.mark.parametrize("suffix", ["gmlvq", "pickle"])
def test_a_released_stream_goes_on_as_it_would_have(suffix):
    assert_behaves(opened("stream", suffix).partial_fit(X[:120], y[:120]), EXPECTED["stream goes on"])


@pytest.mark.parametrize("suffix", ["gmlvq", "pickle"])
@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_learns_on(name, suffix):
    model = opened(name, suffix).set_params(class_weight=None)
    before = model.score(X, y)
    assert model.partial_fit(X[:120], y[:120]).score(X, y) > before - 0.05
    assert model.set_params(warm_start=True, solver="lbfgs").fit(X, y).score(X, y) > before - 0.05


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_released_pipeline_predicts_the_same():
    assert_allclose(opened("pipeline", "pickle").predict_proba(ROWS), EXPECTED["pipeline"], atol=1e-9)


@pytest.mark.parametrize("suffix", ["gmlvq", "pickle"])
@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_ignores_nothing(name, suffix):
    model = opened(name, suffix)
    assert model.get_params()["ignore"] is None and model.ignored_.shape == (0, model.n_features_in_)

"""What was released keeps working: the public names, and the models that it saved or pickled."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gmlvq import load, save, solvers
from release.freeze import behaviour, public_names, selection_behaviour, validation_behaviour

HERE = Path(__file__).parent
RELEASES = ["1.0.0", "1.1.0"]
EXPECTED = {release: json.loads((HERE / release / "expected.json").read_text()) for release in RELEASES}
MODELS = [(path.parent.name, path.stem) for path in sorted(HERE.glob("*/*.gmlvq"))]
STREAMABLE = [(release, name) for release, name in MODELS if name not in ("search", "sparse", "sparse_diagonal")]
ROWS = pd.read_csv(HERE / "1.0.0" / "rows.csv")
X = pd.read_csv(HERE / "1.0.0" / "training.csv")
y = X.pop("label").to_numpy(str)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def opened(release, name, suffix):
    path = HERE / release / f"{name}.{suffix}"
    return load(path) if suffix == "gmlvq" else pickle.loads(path.read_bytes())


def assert_same(found, expected):
    for name, value in expected.items():
        if np.asarray(value).dtype.kind == "f":
            assert_allclose(found[name], value, rtol=1e-7, atol=1e-9, err_msg=name)
        else:
            assert found[name] == value, name


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_name_takes_its_released_arguments(release):
    names = json.loads((HERE / release / "names.json").read_text())
    names = {name: value for name, value in names.items() if not name.endswith(".minorant")}  # see the changelog
    today = public_names()
    assert not names.keys() - today.keys()
    for name, released in names.items():
        if released is None:
            continue
        if ["penalty", "KEYWORD_ONLY", "'nuclear'"] in released:  # the changelog has this new default
            released[released.index(["penalty", "KEYWORD_ONLY", "'nuclear'"])][2] = "'auto'"
        positional = [parameter for parameter in released if parameter[1].startswith("POSITIONAL")]
        assert today[name][: len(positional)] == positional, name
        assert all(parameter in today[name] for parameter in released), name
        added = [parameter for parameter in today[name] if parameter not in released]
        assert all(default is not None for _, _, default in added), name


@pytest.mark.parametrize("suffix", ["gmlvq", "pickle"])
@pytest.mark.parametrize(("release", "name"), MODELS)
def test_a_released_model_opens_whole_and_can_be_stored_again(release, name, suffix, tmp_path):
    model = opened(release, name, suffix)
    save(model, tmp_path / "again")
    for copy in (model, pickle.loads(pickle.dumps(model)), load(tmp_path / "again")):
        assert_same(behaviour(copy, ROWS), EXPECTED[release][name])


@pytest.mark.parametrize("suffix", ["gmlvq", "pickle"])
@pytest.mark.parametrize("release", RELEASES)
def test_a_released_stream_goes_on_as_it_would_have(release, suffix):
    model = opened(release, "stream", suffix).partial_fit(X[:120], y[:120])
    found, expected = behaviour(model, ROWS), dict(EXPECTED[release]["stream goes on"])
    for name in ("predict_proba", "decision_function", "temperature_"):  # which is now fitted under a prior
        assert_allclose(found[name], expected.pop(name), rtol=0.02, atol=0.002)
    assert_same(found, expected)


@pytest.mark.parametrize("suffix", ["gmlvq", "pickle"])
@pytest.mark.parametrize(("release", "name"), STREAMABLE)
def test_a_released_model_learns_on(release, name, suffix):
    model = opened(release, name, suffix).set_params(class_weight=None)
    before = model.score(X, y)
    assert model.partial_fit(X[:120], y[:120]).score(X, y) > before - 0.05
    assert model.set_params(warm_start=True, solver="lbfgs").fit(X, y).score(X, y) > before - 0.05


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_pipeline_predicts_the_same(release):
    pipeline = opened(release, "pipeline", "pickle")
    assert_allclose(pipeline.predict_proba(ROWS), EXPECTED[release]["pipeline"], atol=1e-9)


def test_a_released_pipeline_with_the_selector_selects_and_predicts_the_same():
    pipeline = opened("1.1.0", "selection", "pickle")
    assert_same(selection_behaviour(pipeline, ROWS), EXPECTED["1.1.0"]["selection"])


def test_a_released_validation_has_its_figures_and_writes_its_report(tmp_path):
    result = opened("1.1.0", "validation", "pickle")
    found, expected = validation_behaviour(result, ROWS), dict(EXPECTED["1.1.0"]["validation"])
    # A threshold is computed when it is asked for, and so its intervals are those of this release.
    threshold = expected.pop("threshold")
    assert_allclose(found["threshold"], threshold, atol=0.015)
    assert_allclose(found["threshold"][:2] + found["threshold"][4::3], threshold[:2] + threshold[4::3])
    assert_same(found, expected)
    result.to_html(tmp_path / "report.html")
    assert (
        "240 samples from 120 groups" in result.methods and "times 1.5" in result.methods and "Wilson" in result.methods
    )
    assert "sodium" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("release", RELEASES)
def test_released_validations_of_other_kinds_show_themselves(release, tmp_path):
    """Those of 1.1.0 have a selector, a nuisance and a baseline; and a search on an external cohort."""
    for result in pickle.loads(pickle.dumps(opened(release, "validations", "pickle"))):
        result.to_html(tmp_path / "report.html")
        for page in ((tmp_path / "report.html").read_text(encoding="utf-8"), result._repr_html_()):
            assert f"{result.summary.loc['auc', 'mean']:.2f}"[:3] in page and "sodium" in page
            assert "skill beyond" not in page  # they were not weighted


def test_the_other_released_objects_open_and_work():
    found = opened("1.1.0", "others", "pickle")
    objective = pickle.loads(pickle.dumps(found["objective"]))
    assert type(objective) is solvers.Objective
    for now, then in zip(objective(objective.start), found["value"], strict=True):
        assert_allclose(now, then, atol=1e-12)
    assert_allclose(
        solvers.LBFGS().minimize(objective, objective.start, max_iter=3).theta, found["result"].theta, atol=1e-8
    )
    assert_allclose(found["examples"].X, objective.examples().X)
    assert "Predicted 'mild'" in repr(found["explanation"]) and "tationary" in str(found["stationarity"])


@pytest.mark.parametrize("name", ["search", "validation"])
def test_a_pickle_from_a_module_that_has_moved_opens_before_the_package_is_imported(name):
    script = "import pickle, sys; print(type(pickle.load(open(sys.argv[1], 'rb'))).__module__)"
    command = [sys.executable, "-W", "ignore", "-c", script, HERE / "1.1.0" / f"{name}.pickle"]
    assert subprocess.check_output(command, text=True).startswith("gmlvq._toolkit.")


@pytest.mark.parametrize("suffix", ["gmlvq", "pickle"])
@pytest.mark.parametrize("name", [name for release, name in MODELS if release == "1.0.0"])
def test_a_model_of_the_first_release_ignores_nothing(name, suffix):
    model = opened("1.0.0", name, suffix)
    assert model.get_params()["ignore"] is None and model.ignored_.shape == (0, model.n_features_in_)

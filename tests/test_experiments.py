"""Recomputes parts of the recorded results, so that they cannot go stale."""

import os

import numpy as np
import pytest

from experiments import (
    coverage,
    defaults,
    optimisers,
    probabilities,
    recording,
    relevances,
    search,
    selection,
    spectral,
)
from gmlvq import GLVQ, GMLVQ, GRLVQ, LGMLVQ

needs_data = pytest.mark.skipif(
    "GMLVQ_DATA" not in os.environ, reason="GMLVQ_DATA names no folder with the public data"
)


def recorded(results, **keys):
    rows = recording.load(results)
    ((_, row),) = rows[(rows[list(keys)] == list(keys.values())).all(axis=1)].iterrows()
    return row


@pytest.mark.parametrize("method", optimisers.SOLVERS)
def test_recorded_optimiser_runs(method):
    task = {"N": 10, "P": 200, "dataset": 0, "method": method}
    old, new = recorded("optimisers", **task), optimisers.five_starts(**task)
    # Rounding errors grow along a run, so its beginning has to agree closely and its end roughly.
    assert new["train_curve"][:2] == pytest.approx(old["train_curve"][:2], rel=0.01)
    # In vSGD's second epoch, a change in the data's last digit already moves the cost by about 1%.
    assert new["train_curve"][2] == pytest.approx(old["train_curve"][2], rel=0.05 if "vSGD" in method else 0.01)
    floor = 1 / (1 + np.exp(optimisers.GAMMA))
    assert np.median(new["test"]) - floor == pytest.approx(np.median(old["test"]) - floor, rel=0.3)


def test_every_optimiser_task_is_recorded():
    assert recording.load("optimisers")[["N", "P", "dataset", "method"]].to_dict("records") == optimisers.TASKS


@needs_data
@pytest.mark.parametrize(
    ("table", "method"),
    [
        ("Pipeline", "nuclear"),
        ("Pipeline", "local, 3 or 6 prototypes"),
        ("Segmentation", "none"),
        ("Segmentation", "SVM"),
    ],
)
def test_recorded_folds_of_the_papers_table(table, method):
    old = recorded("spectral", table=table, fold=0)["methods"][method]
    new = spectral.one_method(table, *spectral.split(table, 0), method)
    assert new["rows"] == old["rows"]
    assert abs(new["errors"] - old["errors"]) <= 0.015 * old["rows"]


@needs_data
def test_recorded_rows_beyond_the_papers_grid(monkeypatch):
    old = recorded("spectral_further", table="Segmentation", fold=0)["methods"]
    # The whole search takes a minute, and the test above repeats one. So refit only its winner.
    winner = old["local, fixed γ"]["chosen"]
    monkeypatch.setattr(spectral, "searched", lambda table, model, grid: model.set_params(**winner))
    new = spectral.further("Segmentation", 0)["methods"]
    assert new.keys() == old.keys()
    for method in ("30 prototypes", "local, 10 prototypes", "local, fixed γ"):  # SGD's end depends too much on rounding
        assert abs(new[method]["errors"] - old[method]["errors"]) <= 0.015 * old[method]["rows"]


@pytest.mark.parametrize("kind", [GMLVQ, LGMLVQ, GRLVQ, GLVQ])
def test_recorded_defaults(kind):
    old = recorded("defaults_test", name="wine", model=kind.__name__, gaps=0.0)
    assert defaults.cross_validated("wine", kind.__name__)["error"] == pytest.approx(old["error"], abs=0.006)


@pytest.mark.parametrize("model", probabilities.MODELS)
def test_recorded_probabilities(model):
    task = {"name": "wine", "most": 100, "model": model}
    assert probabilities.quality(**task)["log_loss"] == pytest.approx(
        recorded("probabilities", **task)["log_loss"], rel=0.05
    )


@pytest.mark.parametrize("method", relevances.OURS + relevances.RIVALS)
def test_recorded_relevances(method):
    task = {"name": "independent, 120×40", "seed": 100, "method": method}
    new = relevances.truth(**task)
    old = recorded("relevances" if method in relevances.OURS else "relevances_rivals", **task)
    del new["kept"]  # a column on the verge of zero depends on rounding
    assert new == pytest.approx(old[list(new)].to_dict(), abs=0.02)


@pytest.mark.parametrize("design", ["crowded, 300×20", "untidy, 320×50"])
def test_recorded_selections(design):
    new = selection.ours(design, 1000)
    assert new == pytest.approx(recorded("selection", design=design, seed=1000)[list(new)].to_dict(), abs=1)


@pytest.mark.parametrize("design", selection.STRAINS)
def test_recorded_selections_under_strain(design):
    task = {"design": design, "seed": 1000, "P": 1000}
    new = selection.strained(**task)
    assert new == pytest.approx(recorded("selection_strained", **task)[list(new)].to_dict(), abs=1)


def test_recorded_search():
    old, new = recorded("search", name="iris", fold=0), search.one_fold("iris", 0)
    assert new["errors"] == pytest.approx(old["errors"], abs=1)
    assert new["log_loss"] == pytest.approx(old["log_loss"], abs=0.05)


def test_recorded_coverage():
    task = {"design": "external cohort of 100", "first_seed": 0}
    new = coverage.batch(**task)
    assert new == pytest.approx(recorded("coverage", **task)[list(new)].to_dict(), abs=0.051)
    assert new["width"] == pytest.approx(recorded("coverage", **task)["width"], rel=0.01)


def test_an_interrupted_run_resumes_where_it_stopped(tmp_path):
    calls, tasks = [], [{"x": x} for x in range(4)]

    def square(x):
        calls.append(x)
        if calls == [0, 1, 2]:
            raise KeyboardInterrupt
        return {"square": x * x}

    with pytest.raises(KeyboardInterrupt):
        recording.record("run", square, tasks, n_jobs=1, folder=tmp_path)
    with (tmp_path / "run.partial.jsonl").open("a") as journal:
        journal.write('{"task": {"x"')
    recording.record("run", square, tasks, n_jobs=1, folder=tmp_path)
    assert calls == [0, 1, 2, 2, 3]
    assert recording.load("run", tmp_path)["square"].tolist() == [0, 1, 4, 9]

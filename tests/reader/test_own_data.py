"""Chapter 8 in an empty folder, on tables that are not its example."""

import re

import numpy as np
import pandas as pd
import pytest
from nbclient.exceptions import CellExecutionError

import gmlvq
from reader import hands
from support.formulas.text import BOOK

CHAPTER = BOOK / "08_your_data.ipynb"
EXAMPLE_WORDS = re.compile("benign|malignant|tumour|laborator|symmetry|radius|diagnosis", re.I)


def table(n_rows, n_columns, classes, n_useful, shift=2.0):
    """Return noise, in which each class but the first stands out in one of the first columns or more."""
    codes = np.arange(n_rows) % len(classes)
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    for column in range(n_useful):
        values[:, column] += shift * (codes == 1 + column % (len(classes) - 1))
    return pd.DataFrame(values).add_prefix("m").assign(outcome=np.array(classes)[codes])


#: Each table, and how many of its first columns tell the class.
TABLES = {
    "text_column": (table(120, 6, ["well", "ill"], 2).assign(sex=np.tile(["f", "f", "m"], 40)), 2),
    "seven_classes": (table(210, 9, list("ABCDEFG"), 6, shift=4), 6),
    "wide": (table(60, 500, ["well", "ill"], 2, shift=3), 2),
    "noise": (table(100, 10, ["well", "ill"], 0), 0),
}


def for_the_file(notebook, name, **more):
    """Fill in the one cell that a reader is to change."""
    (cell,) = (cell for cell in notebook.cells if "FILE = example()" in cell.source)
    changes = {
        "FILE = example()": f"FILE = {name!r}",
        'FOLDER = "results"': 'FOLDER = "my study"',
        'POSITIVE = "malignant"': f"POSITIVE = {more.get('positive')!r}",
        'label="diagnosis"': 'label="outcome"',
        "encode=[]": f"encode={more.get('encode', [])}",
        'nuisance=["laboratory"]': "nuisance=[]",
    }
    for old, new in changes.items():
        assert old in cell.source
        cell.source = cell.source.replace(old, new)
    return cell


def printed(notebook, words=""):
    """Return what the cells that hold these words have printed, on one line."""
    outputs = (output for cell in notebook.cells if words in cell.source for output in cell.get("outputs", []))
    return " ".join("".join(output.get("text", "") for output in outputs).split())


@pytest.mark.reader
@pytest.mark.parametrize("name", TABLES)
def test_it_tells_the_truth_about_a_readers_table(name, tmp_path):
    frame, n_useful = TABLES[name]
    frame.to_csv(tmp_path / "mine.csv", index=False)
    earlier = tmp_path / "my study" / "mine-1" / "report.html"
    earlier.parent.mkdir(parents=True)
    earlier.write_text("an earlier report")
    notebook = hands.read(CHAPTER)
    positive = "ill" if frame["outcome"].nunique() == 2 else None
    for_the_file(notebook, "mine.csv", positive=positive, encode=["sex"] * ("sex" in frame))
    with hands.in_hand(notebook, tmp_path) as run_from:
        run_from(0)

    assert not EXAMPLE_WORDS.search(printed(notebook))
    on_true_labels = printed(notebook).replace(printed(notebook, "shuffled = "), "")  # on others a class may be lost
    warned = re.findall(r"Warning: ([^:,]+)", on_true_labels)
    assert warned == (["The model does not beat chance", "The list is empty"] if n_useful == 0 else [])
    assert f"guessing: {1 / frame['outcome'].nunique():.2f}" in printed(notebook, "def describe")
    selected = re.findall("“(.+?)”", printed(notebook, "selector = StabilitySelection"))
    assert sorted(selected) == [f"m{column}" for column in range(n_useful)]

    written = [f"my study/mine-2/{file}" for file in ("model.gmlvq", "report.html")]
    assert printed(notebook, "folder.mkdir") == " ".join(written)
    assert set(gmlvq.load(tmp_path / written[0]).classes_) == set(frame["outcome"])
    assert not EXAMPLE_WORDS.search(re.sub(r'data:[^"]+', "", (tmp_path / written[1]).read_text(encoding="utf-8")))
    assert earlier.read_text() == "an earlier report"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.csv", "my study"]


@pytest.mark.reader
def test_it_predicts_a_second_file_of_one_sex_and_only_the_used_features(tmp_path):
    frame = table(240, 30, ["well", "ill"], 2, shift=3)
    is_ill = frame["outcome"] == "ill"
    frame["sex"] = np.where(np.random.default_rng(1).random(240) < np.where(is_ill, 0.8, 0.2), "f", "m")
    frame[:200].to_csv(tmp_path / "mine.csv", index=False)
    notebook = hands.read(CHAPTER)
    for_the_file(notebook, "mine.csv", positive="ill", encode=["sex"])
    (predicting,) = (i for i, cell in enumerate(notebook.cells) if "def predictions" in cell.source)
    with hands.in_hand(notebook, tmp_path) as run_from:
        run_from(0)
        assert printed(notebook, "def predictions").startswith("There is no file of new samples")

        model = gmlvq.load(tmp_path / "my study" / "mine-1" / "model.gmlvq")
        unused = model.feature_names_in_[model.feature_importances_ == 0]
        assert len(unused) > 10 and "sex=m" not in unused
        women = frame[200:].query("sex == 'f'")
        women.drop(columns=["outcome", *unused]).iloc[:, ::-1].to_csv(tmp_path / "mine_new.csv", index=False)
        run_from(predicting)

    in_full = women.assign(**{"sex=f": 1, "sex=m": 0})[model.feature_names_in_]
    lines = re.findall(r"(ill|well) (\d\.\d\d) (m\d+|sex=.)", printed(notebook, "def predictions"))
    classes, probabilities, leaders = zip(*lines, strict=True)
    assert list(classes) == list(model.predict(in_full))
    assert np.array(probabilities, float) == pytest.approx(model.predict_proba(in_full).max(axis=1), abs=0.006)
    assert set(leaders) == {"m0", "m1"}


@pytest.mark.reader
def test_after_a_file_that_fails_no_cell_can_report_on_the_last_one(tmp_path):
    TABLES["noise"][0].to_csv(tmp_path / "first.csv", index=False)
    TABLES["text_column"][0].to_csv(tmp_path / "second.csv", index=False)
    notebook = hands.read(CHAPTER)
    cell = for_the_file(notebook, "first.csv")
    (writing,) = (i for i, cell in enumerate(notebook.cells) if "folder.mkdir" in cell.source)
    with hands.in_hand(notebook, tmp_path) as run_from:
        run_from(0)
        cell.source = cell.source.replace("first.csv", "second.csv")
        with pytest.raises(CellExecutionError, match="encode"):
            run_from(0)
        with pytest.raises(CellExecutionError):
            run_from(writing)
    assert list(tmp_path.glob("my study/second*/*")) == []


def test_only_marked_notes_speak_of_the_example():
    prose = "\n\n".join(cell.source for cell in hands.read(CHAPTER).cells if cell.cell_type == "markdown")
    unmarked = [text for text in prose.split("\n\n") if not text.startswith("> **In the example,**")]
    assert [text for text in unmarked if EXAMPLE_WORDS.search(text)] == []


def test_it_imports_nothing_of_the_book():
    code = "\n".join(cell.source for cell in hands.read(CHAPTER).cells if cell.cell_type == "code")
    assert set(re.findall(r"^\s*(?:from|import) (\w+)", code, re.M)) == {
        *("itertools", "pathlib", "textwrap", "warnings"),
        *("gmlvq", "matplotlib", "numpy", "pandas", "sklearn"),
    }


def test_the_notes_on_the_example_agree_with_its_outputs():
    """The chapter cannot import the book's checks, so they stand here. nbval keeps the outputs true."""
    notebook = hands.read(CHAPTER)
    before, after = printed(notebook, "def describe"), printed(notebook, "if nuisance is None")
    assert "{'benign': 354, 'malignant': 90}" in printed(notebook)
    assert before.count("not clearly different") == 6
    assert "“worst symmetry”, “mean symmetry”" in printed(notebook, "selector = StabilitySelection")
    assert "symmetry" not in after
    first, second = (float(re.search(r"Balanced accuracy: (\S+),", text)[1]) for text in (before, after))
    assert abs(first - second) < 0.025
    in_columns, _, low, high = map(float, re.search(r"categories (\S+) (\S+) (\S+) (\S+)", after).groups())
    assert in_columns > 0.5 and low < 0 < high
    predicted = re.findall("malignant|benign", printed(notebook, "def predictions"))
    assert predicted == ["malignant"] * 3 + ["benign"] * 3


def test_another_seed_gives_another_example_though_the_first_is_on_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in list(hands.open_cells(hands.read(CHAPTER)).values())[:2]:
        exec(cell.source, names)
    first, second = (names["example"](seed=seed) for seed in (0, 1))
    assert first.read_text() != second.read_text()

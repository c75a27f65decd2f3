"""A reader's own small data, wherever a chapter invites them in place of a toy dataset."""

import re

import numpy as np
import pandas as pd
import pytest

from reader import hands
from support import toys

INVITATION = re.compile(r"^(\w+, \w+) = .*  # or your own data$", re.M)
INVITING = [path for path in hands.CHAPTERS if "# or your own data" in path.read_text(encoding="utf-8")]
#: Three features far from the origin, on unlike scales, and three classes with names.
OWN = (
    "np.random.default_rng(0).normal(size=(30, 3)) * [40, 3, 1] + np.outer(np.arange(30) % 3, [50, 4, 0]) + 900, "
    "['well', 'ill', 'cured'] * 10"
)


@pytest.mark.reader
@pytest.mark.parametrize("path", INVITING, ids=lambda path: path.stem)
def test_a_chapter_draws_them(path, tmp_path):
    notebook = hands.read(path)
    before = hands.shown(notebook)
    for cell in hands.open_cells(notebook).values():
        cell.source = INVITATION.sub(rf"\1 = {OWN}", cell.source)
    with hands.in_hand(notebook, tmp_path) as run_from:
        run_from(0)
    after = hands.shown(notebook)
    assert any("We number the classes: cured is 0, ill is 1" in output for output in after)
    assert sum(output.startswith("iVBOR") for output in after) == sum(output.startswith("iVBOR") for output in before)
    # The package may warn of a poor fit, in a sentence. NumPy and Matplotlib may not.
    assert [output for output in after if re.search("(Runtime|User)Warning: ", output)] == []


@pytest.mark.parametrize("labels", [[2.5, 0.5], ["b", "a"], [True, False], pd.Categorical(["b", "a"])])
def test_any_labels_become_numbers_in_their_order(labels):
    X = np.arange(8.0).reshape(4, 2)
    plane, y = toys.in_the_plane(X, pd.Series(labels).repeat(2))
    assert plane.tolist() == X.tolist() and y.tolist() == [1, 1, 0, 0]


def test_what_is_left_out_is_said(capsys):
    frame = pd.DataFrame({"name": list("abcdefg"), "a": [1, 2, 3, 4, 5, 6, np.nan], "b": 1.0, "c": 2.0})
    plane, y = toys.in_the_plane(frame, [0, 0, 1, 1, 2, 2, 0], n_classes=2)
    assert plane[:, 0].tolist() == [1, 2, 3, 4] and y.tolist() == [0, 0, 1, 1]
    printed = capsys.readouterr().out
    assert "first two" in printed and "leave out 3 samples" in printed


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([1, 2, 3, 4], [0, 0, 1, 1], "two numeric features"),
        (np.eye(4), [0, 1], "2 labels"),
        (np.eye(4), [0, 0, 0, 0], "two classes"),
        (np.eye(4), [0.1, 0.2, 0.3, 0.4], "two complete samples"),
    ],
)
def test_what_cannot_be_drawn_gets_a_sentence(X, y, cause):
    with pytest.raises(ValueError, match=cause):
        toys.in_the_plane(X, y)

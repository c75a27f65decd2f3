"""A scorecard gives the model's predictions, and its files keep names as text."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gmlvq import GLVQ, GMLVQ, GRLVQ, LGMLVQ
from reference import blobs

X, y = blobs(300, gap=1.5)
X = np.c_[X * [1, 1e4, 1e-3, 3] + [0, 1e6, 1, -40], np.full(300, 7)]
NAMES = ["=1+1", "+x;=2", " @SUM(A1)", "intercept", "-höhe\n"]
CLASSES = np.array(["=cmd", "-", "well"])


@pytest.mark.parametrize("kind", [GMLVQ, GRLVQ, GLVQ])
@pytest.mark.parametrize("options", [{}, {"prototypes_per_class": 3}, {"standardize": False}])
def test_the_highest_score_is_the_prediction_and_the_lead_is_the_margin(kind, options):
    model = kind(max_iter=10, tol=0, random_state=0, **options).fit(X[:100], y[:100])
    card = model.scorecard()
    assert card.index.tolist() == ["intercept", "x0", "x1", "x2", "x3", "x4"]
    scores = card.iloc[0].to_numpy() + X @ card.iloc[1:].to_numpy()
    assert_array_equal(card.columns[scores.argmax(axis=1)], model.predict(X))
    why = model.explain(X[0])
    assert scores[0, why.prototype] - scores[0, why.rival] == pytest.approx(why.margin, rel=1e-6)


def test_refusals(tmp_path):
    with pytest.raises(ValueError, match="local matrices has no scorecard"):
        LGMLVQ().fit(X, y).scorecard()
    with pytest.raises(ValueError, match=".csv or an .xlsx"):
        GLVQ().fit(X, y).scorecard(tmp_path / "card.txt")


def test_names_stay_text_in_both_files(tmp_path):
    model = GMLVQ().fit(pd.DataFrame(X, columns=NAMES), CLASSES[y])
    card = model.scorecard(tmp_path / "card.csv")
    assert card.index.tolist() == ["(intercept)", *NAMES]
    with open(tmp_path / "card.csv", encoding="utf-8-sig", newline="") as file:
        titles, *rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert titles == ["feature", "'-", "'=cmd", "well"]
    assert [row[0] for row in rows[1:]] == ["'=1+1", "'+x;=2", "' @SUM(A1)", "intercept", "'-höhe "]
    assert_array_equal([row[1:] for row in rows], card)

    model.scorecard(tmp_path / "card.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "card.xlsx").active
    formulas = {cell.coordinate: cell.value for row in sheet for cell in row if cell.data_type == "f"}
    assert formulas.keys() == {"B1", "C2", "D2", "E2"} and formulas["D2"] == "=SUMPRODUCT($B$4:$B$9,D4:D9)"
    assert (sheet["A5"].value, sheet["B4"].value, sheet["D3"].value) == ("=1+1", 1, "=cmd")
    assert_allclose([[cell.value for cell in row] for row in sheet["C4:E9"]], card, rtol=1e-14)


def test_an_explanation_shows_as_a_table():
    frame = pd.DataFrame(X, columns=["<b>a</b>", *"bcde"])
    why = GMLVQ().fit(frame, CLASSES[y]).explain(frame.iloc[0])
    _, _, titles, *lines = repr(why).splitlines()
    assert titles.split()[:5] == ["this", "sample", "prototype", "of", why.label]
    assert {len(line) for line in lines} == {len(titles)} and f"{X[0, 1]:,.0f}" in repr(why)
    assert "&lt;b&gt;a" in why._repr_html_() and "<b>" not in why._repr_html_()

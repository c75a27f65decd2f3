"""Stored numbers and pictures cannot go stale without a test failing."""

import pytest
from nbformat import from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from support import panels, widgets
from support.notebooks import staleness


def value(text):
    return from_dict({"expression": "x", "result": {"data": {"text/plain": text}}})


@pytest.mark.parametrize(
    ("was", "now", "is_stale"),
    [
        ("'5.0%'", "'5.2%'", False),
        ("'190'", "'189'", False),
        ("'5.0%'", "'5.3%'", True),
        ("'95%'", "'92%'", True),
        ("'3'", "'4'", True),
        ("'-0.25'", "'0.25'", True),
        ("'1, 2, 3'", "'1, 2'", True),
        ("'proline'", "'flavanoids'", True),
    ],
)
def test_prose_may_differ_in_its_last_digit_only(was, now, is_stale):
    cell = new_markdown_cell(metadata={"user_expressions": [value(was)]})
    assert bool(list(staleness.in_prose(cell, [value(now)]))) == is_stale


@pytest.mark.parametrize(
    ("was", "now", "is_stale"),
    [
        ("1.33×10⁻¹⁵", "−4.44×10⁻¹⁶", False),
        ("10⁻¹⁵", "0", False),
        ("0.0501", "0.0518", False),
        ("0.0501", "0.07", True),
        ("1.2×10⁶", "1.2×10⁷", True),
        ("10⁻¹⁵", "0.01", True),
    ],
)
def test_a_check_may_differ_by_rounding_only(was, now, is_stale):
    stored, fresh = ([new_output("display_data", {"text/markdown": f"Found **{found}**."})] for found in (was, now))
    assert bool(list(staleness.in_checks(stored, fresh))) == is_stale


def test_one_changed_frame_of_a_slider_is_stale(monkeypatch):
    outputs = []
    monkeypatch.setattr(widgets, "display", lambda data, raw: outputs.append(new_output("display_data", data)))
    for heights in ([1, 2, 3], [1, 2, 3.001], [1, 2, 2.5], [1, 2]):
        widgets.slider(lambda height: panels().bar([0, 1], [height, 4]), "height", heights)
    stored = new_code_cell(outputs=outputs[:1])
    rounded, changed, shorter = (list(staleness.in_pictures(stored, [fresh])) for fresh in outputs[1:])
    assert rounded == [] and len(shorter) == 1
    assert [fault[:9] for fault in changed] == ["Picture 3"]


def test_a_slider_whose_drawing_fails_shows_no_picture(monkeypatch):
    monkeypatch.setattr(widgets, "display", lambda data, raw: pytest.fail("It was shown."))
    with pytest.raises(ZeroDivisionError):
        widgets.slider(lambda height: panels().bar(0, 1 / height), "height", [1, 0])

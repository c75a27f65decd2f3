"""Stored numbers cannot go stale without a test failing."""

import pytest
from nbformat import from_dict
from nbformat.v4 import new_markdown_cell, new_output

from support import staleness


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

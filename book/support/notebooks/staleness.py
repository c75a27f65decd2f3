"""Finds stored numbers and pictures that a notebook no longer gives. nbval itself compares plain outputs.

Another processor rounds differently, and a long run of a solver magnifies that. So the words must
be the same, and the numbers and the pictures nearly so.
"""

import base64
import hashlib
import io
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

import numpy as np
from nbformat import NotebookNode
from PIL import Image

#: The key in a notebook's metadata under which the refresh stores `digest`.
REFRESHED = "refreshed_code"
#: The tag of a cell whose picture shows the effects of rounding, as a long stochastic run does.
ROUGH = "depends-on-rounding"
_FRAME = re.compile(r"data:image/png;base64,([^\"]+)")

_NUMBER = re.compile(r"((?:[-−](?=\d))?\d+(?:\.\d+)?(?:(?:×10)?[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)?)")
# A check repeats a formula in any layout, and a link's path depends on where the notebook lies.
_NOT_COMPARED = re.compile(r"\$[^$]+\$|(?<=\])\([^)]*\)")
_PLAIN = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")


def digest(notebook: NotebookNode) -> str:
    """Tell one state of the code from another. A new label on an axis changes too few pixels to notice."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    return hashlib.sha256(code.encode()).hexdigest()[:16]


def in_pictures(cell: NotebookNode, fresh: Sequence[NotebookNode]) -> Iterator[str]:
    """Compare a figure, or each frame of a slider."""
    allowed = 0.2 if ROUGH in cell.metadata.get("tags", []) else 0.02
    was, now = _pictures(cell.outputs), _pictures(fresh)
    if len(was) != len(now):
        yield f"{len(was)} pictures are stored, but the cell draws {len(now)}"
        return
    for number, (old, new) in enumerate(zip(was, now, strict=True), start=1):
        if (moved := _moved_ink(old, new)) > allowed:
            yield f"Picture {number} differs from the stored one in {moved:.0%} of its ink"


def _pictures(outputs: Sequence[NotebookNode]) -> list[Image.Image]:
    encoded = []
    for data in (output.get("data", {}) for output in outputs):
        encoded += [data["image/png"]] if "image/png" in data else []
        encoded += _FRAME.findall(data.get("text/html", ""))
    return [Image.open(io.BytesIO(base64.b64decode(each))).convert("RGB") for each in encoded]


def _moved_ink(old: Image.Image, new: Image.Image) -> float:
    """Compare two thumbnails, in which a shift by a pixel hardly shows."""
    was, now = (255 - np.asarray(each.resize((32, 16)), dtype=float) for each in (old, new))
    return np.abs(now - was).sum() / (now + was).sum()


def in_prose(cell: NotebookNode, fresh: Sequence[NotebookNode]) -> Iterator[str]:
    stored = {
        value["expression"]: value["result"]["data"]["text/plain"]
        for value in cell.metadata.get("user_expressions", [])
    }
    for value in fresh:
        was, now = stored.get(value.expression, "nothing"), value.result.data["text/plain"]
        if not _agree(was, now, _near_in_prose):
            yield f"{value.expression} is stored as {was}, but gives {now}"


def in_checks(stored: Sequence[NotebookNode], fresh: Sequence[NotebookNode]) -> Iterator[str]:
    for was, now in zip(_markdown(stored), _markdown(fresh), strict=True):
        if not _agree(was, now, _near_in_a_check):
            yield f"“{was}” is stored, but the cell gives “{now}”"


def _markdown(outputs: Sequence[NotebookNode]) -> list[str]:
    shown = (output.get("data", {}) for output in outputs)
    lines = (data["text/markdown"] for data in shown if "text/markdown" in data)
    return [_NOT_COMPARED.sub("", line) for line in lines]


def _agree(was: str, now: str, are_near: Callable[[Decimal, Decimal], bool]) -> bool:
    stored, fresh = _NUMBER.split(was), _NUMBER.split(now)  # words and numbers, by turns
    numbers = zip(map(_value, stored[1::2]), map(_value, fresh[1::2]), strict=True)
    return stored[::2] == fresh[::2] and all(are_near(*pair) for pair in numbers)


def _value(number: str) -> Decimal:
    """Read a number as `claims.number` writes it."""
    with_factor = number.replace("×10", "e")
    with_exponent = re.sub("10(?=[⁻⁰¹²³⁴⁵⁶⁷⁸⁹])", "1e", with_factor)  # a bare power of ten
    return Decimal(with_exponent.translate(_PLAIN))


def _near_in_prose(was: Decimal, now: Decimal) -> bool:
    """Allow two in the last digit, unless that is over a twentieth."""
    last_digit = Decimal(1).scaleb(int(was.as_tuple().exponent))
    return abs(now - was) <= min(2 * last_digit, abs(was) / 20)


def _near_in_a_check(was: Decimal, now: Decimal) -> bool:
    """Allow a fifth, and any change in what is left over from a solver's tolerance."""
    larger = max(abs(was), abs(now))
    return abs(now - was) <= larger / 5 or larger < 1e-4

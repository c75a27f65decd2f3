"""Sets what the pages display and propose beside the checks that their stored outputs record."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from IPython.display import display

from ..formulas import text
from .claims import ALL_SIZES, IN_NUMBERS, SMALL_SIZE, Claim, escaped

PAGES = [
    page
    for folder in (text.BOOK, text.REFERENCE_PART)
    for page in sorted([*folder.glob("*.ipynb"), *folder.glob("*.md")])
]
NOTEBOOKS = [page for page in PAGES if page.suffix == ".ipynb"]
#: The displays that no check reads, and why.
EXEMPT = {"chain": "It is a diagram of what depends on what, and claims no equality."}

_PROPOSITION = re.compile(
    r"```\{prf:\w+\} *(?P<title>.*?)\n:label: (?P<label>[\w-]+)\n(?P<body>.*?)```", re.S
)
_CITED = re.compile(r"(?:\{eq\}`|\]\(#)([\w-]+)")
_REACH = re.compile(r"(?P<citations>[^;]+) \((?P<reach>[a-z ]+)\)")


@dataclass(frozen=True)
class Proposition:
    title: str
    label: str
    cited: list[tuple[str, str]]  # the name of each check, and how far it is said to reach


def labels(page: Path) -> list[str | None]:
    """Return the label of each display, or None where it has none."""
    return [found["label"] for found in text.DISPLAY.finditer(text.prose(page))]


def claims(page: Path) -> list[Claim]:
    """Return the checks that held when the page's outputs were stored. nbval keeps these true."""
    if page.suffix != ".ipynb":
        return []
    cells = json.loads(page.read_bytes())["cells"]
    outputs = (output for cell in cells for output in cell.get("outputs", []))
    return [claim for output in outputs for claim in claims_in(output)]


def claims_in(output: Mapping) -> list[Claim]:
    lines = "".join(output.get("data", {}).get("text/plain", "")).splitlines()
    return [claim for line in lines if (claim := Claim.from_record(line))]


def unread(page: Path) -> list[str | None]:
    """Return the labels of the displays that no check on their own page reads."""
    read = {claim.name for claim in claims(page) if claim.kind == "equation"}
    return [label for label in labels(page) if label not in read]


def propositions(page: Path) -> list[Proposition]:
    found = []
    for match in _PROPOSITION.finditer(text.prose(page)):
        groups = _REACH.finditer(match["body"].partition("*Checks:*")[2])
        cited = [(name, g["reach"]) for g in groups for name in _CITED.findall(g["citations"])]
        found.append(Proposition(match["title"], match["label"], cited))
    return found


def backing(page: Path, name: str, reach: str) -> Claim | None:
    """Return the check on a page that has this name and reaches this far."""
    return next((c for c in claims(page) if (c.name, c.reach) == (name, reach)), None)


def show_propositions() -> None:
    """Display every proposition, with its checks sorted by how far they reach."""
    reaches = (ALL_SIZES, SMALL_SIZE, IN_NUMBERS)
    rows = [["Statement", *map(str.capitalize, reaches)], ["---"] * 4]
    for page in PAGES:
        for proposition in propositions(page):
            backed = [claim for cited in proposition.cited if (claim := backing(page, *cited))]
            columns = [[_mention(c) for c in backed if c.reach == r] for r in reaches]
            title = f"[{proposition.title}](../{page.name}#{proposition.label})"
            rows.append([title, *map("; ".join, columns)])
    _show("\n".join(f"| {' | '.join(row)} |" for row in rows))


def _mention(claim: Claim) -> str:
    return text.reference(str(claim.name)) if claim.kind == "equation" else escaped(claim.words)


def show_exemptions() -> None:
    _show("\n".join(f"- {text.reference(label)}. {why}" for label, why in EXEMPT.items()))


def _show(markdown: str) -> None:
    display({"text/markdown": markdown, "text/plain": markdown}, raw=True)

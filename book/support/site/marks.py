"""Puts a mark beside the number of each checked equation, and ties citations to their checks."""

import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from sphinx.application import Sphinx

from ..check import ledger
from ..check.claims import ALL_SIZES, IN_NUMBERS, SMALL_SIZE, Claim
from ..formulas import text

#: From the farthest reach down: what the mark says, and what that means.
MARKS = {
    ALL_SIZES: ("all sizes", "Proved for all sizes"),
    SMALL_SIZE: ("small size", "Proved at a small size"),
    IN_NUMBERS: ("in numbers", "Checked in numbers"),
}
_NUMBER = re.compile(r'id="equation-(?P<label>[\w-]+)">\s*<span class="eqno">\(\d+\)')


def _anchor(claim: Claim) -> str:
    return f"check-{claim.name}-{MARKS[claim.reach][0].replace(' ', '-')}"


def link_checks(chapter: list[NotebookNode]) -> None:
    """Give each named check an anchor, and each equation in a verdict the site's number."""
    anchors: dict[str, Claim] = {}
    for output in (output for cell in chapter for output in cell.get("outputs", [])):
        if "text/markdown" not in output.get("data", {}):
            continue
        named = (c for c in ledger.claims_in(output) if c.name and c.kind != "erratum")
        new = {_anchor(claim): claim for claim in named if _anchor(claim) not in anchors}
        anchors |= new
        targets = "".join(f'<div id="{anchor}"></div>\n\n' for anchor in new)
        markdown = text.REFERENCE.sub(r"{eq}`\g<label>`", output.data["text/markdown"])
        output.data = {
            "text/markdown": targets + markdown,
            "text/plain": output.data["text/plain"],
        }

    by_name = {claim.name: anchor for anchor, claim in anchors.items() if claim.kind == "check"}
    for cell in chapter:
        for name, anchor in by_name.items() if cell.cell_type == "markdown" else ():
            link = rf"\[([^][]+)\]\(#{name}\)"
            cell.source = re.sub(link, rf'<a href="#{anchor}">\1</a>', cell.source)


def add_marks(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    if page not in app.env.found_docs:
        return
    claims = ledger.claims(Path(app.env.doc2path(page)))

    def marked(number: re.Match) -> str:
        own = [c for c in claims if (c.kind, c.name) == ("equation", number["label"])]
        if not own:
            return number[0]
        best = min(own, key=lambda claim: list(MARKS).index(claim.reach))
        words, meaning = MARKS[best.reach]
        link = f'<a class="mark-of-check" href="#{_anchor(best)}" title="{meaning}">'
        return f"{number[0]}{link}✓ {words}</a>"

    context["body"] = _NUMBER.sub(marked, context["body"])

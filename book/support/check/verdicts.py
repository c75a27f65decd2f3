"""Shows the verdicts of a cell together, once the cell has run.

Those of a folded cell collapse into one line, unless one of them is a failure.
"""

from typing import Any, NamedTuple

import mistune
from IPython import get_ipython
from IPython.display import display

from ..formulas import text


class Verdict(NamedTuple):
    holds: bool
    markdown: str
    plain: str  # which nbval compares


_SHELL = get_ipython()
_TO_HTML = mistune.create_markdown(escape=False, plugins=["math"])
_waiting: list[Verdict] = []


def report(verdict: Verdict) -> None:
    if _SHELL:
        _waiting.append(verdict)
    else:
        print(verdict.markdown.replace("**", ""))


def together(verdicts: list[Verdict], is_folded: bool) -> dict[str, str]:
    """Return one output that holds all the verdicts."""
    markdown = "\n\n".join(verdict.markdown for verdict in verdicts)
    plain = "\n".join(verdict.plain for verdict in verdicts)
    if not is_folded:
        return {"text/markdown": markdown, "text/plain": plain}

    n_failed = sum(not verdict.holds for verdict in verdicts)
    checks = "1 check" if len(verdicts) == 1 else f"{len(verdicts)} checks"
    summary = f"✗ {n_failed} of {checks} failed" if n_failed else f"✓ {checks} passed"
    opening = '<details class="checks" open>' if n_failed else '<details class="checks">'
    markdown = f"{opening}<summary>{summary}</summary>\n\n{markdown}\n\n</details>"
    # Within `details`, JupyterLab typesets the formulas of HTML, but not those of Markdown.
    return {
        "text/html": str(_TO_HTML(markdown)),
        "text/markdown": markdown,
        "text/plain": plain,
    }


def _show_waiting(result: Any) -> None:
    if _waiting:
        verdicts, _waiting[:] = _waiting.copy(), []
        display(together(verdicts, text.is_folded(result.info.raw_cell)), raw=True)


if _SHELL:
    _SHELL.events.register("post_run_cell", _show_waiting)

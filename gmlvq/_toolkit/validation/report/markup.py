"""The report's building blocks. Each takes plain text, and escapes it."""

from collections.abc import Iterable, Mapping
from html import escape

import pandas as pd

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; overflow-wrap: break-word }
body { max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #bbb } h2, h3 { break-after: avoid }
table { border-collapse: collapse; margin: .8rem 0; font-size: 14px; font-variant-numeric: tabular-nums }
td, th { padding: .2rem .4rem; text-align: right; vertical-align: top; line-height: 1.3 }
td { white-space: nowrap } th:first-child { text-align: left; min-width: 4rem } .long { overflow-wrap: anywhere }
tbody th { font-weight: normal } thead th { font-size: 12px; vertical-align: bottom; border-bottom: 1px solid }
tbody tr { border-bottom: 1px solid #e4e4e4 } tr, figure, .caution { break-inside: avoid }
small, figcaption, dl { font-size: 14px; color: #444 } td small { font-size: 12px; white-space: normal }
dt { font-weight: bold; float: left; margin-right: .4em } dd { margin: 0 0 .3rem }
.caution { border-left: 4px solid #D55E00; background: #fdf1e9; padding: .5rem .8rem }
.figures { display: flex; flex-wrap: wrap; gap: 1rem 1.4rem; margin: 1rem 0 }
figure { margin: 0; flex: 1 1 19rem; max-width: 24.3rem } svg { width: 100%; height: auto }
@media (max-width: 420px) { td, th { padding: .2rem .25rem } }
@page { size: A4; margin: 16mm }
@media print { body { margin: 0; padding: 0; font-size: 14px } figure { max-width: 48% } }
"""
# What fits a phone.
_MOST_COLUMNS = 3
_LONGEST_WORD = 11


def heading(text: object, level: int = 2) -> str:
    return f"<h{level}>{escape(str(text))}</h{level}>"


def paragraph(*sentences: str) -> str:
    return f"<p>{escape(' '.join(filter(None, sentences)))}</p>"


def caution(text: str) -> str:
    return f'<p class="caution"><strong>Caution.</strong> {escape(text)}</p>'


def glossary(entries: Mapping[str, str]) -> str:
    items = (f"<dt>{escape(str(term))}:</dt><dd>{escape(text)}</dd>" for term, text in entries.items())
    return f"<dl>{''.join(items)}</dl>"


def table(cells: pd.DataFrame) -> str:
    """Lay out a table of text, in as many parts as it takes. A cell's further lines are set in small print."""
    firsts = range(0, cells.shape[1], _MOST_COLUMNS)
    return "\n".join(_one_table(cells.iloc[:, first : first + _MOST_COLUMNS]) for first in firsts)


def _one_table(cells: pd.DataFrame) -> str:
    titles = "".join(_title(title) for title in [cells.index.name or "", *cells.columns])
    rows = (f"<tr>{_title(name)}{''.join(map(_cell, values))}</tr>" for name, *values in cells.itertuples(name=None))
    return f"<table><thead><tr>{titles}</tr></thead><tbody>{''.join(rows)}</tbody></table>"


def _title(text: object) -> str:
    has_long_word = any(len(word) > _LONGEST_WORD for word in str(text).split())
    tag = '<th class="long">' if has_long_word else "<th>"
    return f"{tag}{escape(str(text))}</th>"


def _cell(text: object) -> str:
    first, *rest = escape(str(text)).split("\n")
    return f"<td>{first}{''.join(f'<br><small>{line}</small>' for line in rest)}</td>"


def side_by_side(figures: Iterable[str]) -> str:
    return f'<div class="figures">{"".join(figures)}</div>'

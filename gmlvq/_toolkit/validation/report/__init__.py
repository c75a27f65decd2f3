"""A validation as HTML, for a reader who has seen neither the code nor the book."""

from html import escape

from ...._estimators.explain import plain
from ...numbers import counted
from ..findings import Findings
from ..study import Study
from . import claims, model, opening, results
from .markup import STYLE, heading, paragraph, table


def page(result: Findings, study: Study | None, title: str) -> str:
    body = [f"<h1>{escape(title)}</h1>"]
    if study is None:
        body += _bare_tables(result)
    else:
        body += [*opening.sections(result, study), *results.sections(result, study)]
        body += [*claims.sections(result, study), *model.sections(result, study)]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    head += f"<title>{escape(title)}</title><style>{STYLE}</style>"
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n' + "\n".join(body) + "\n</body></html>\n"


def brief(result: Findings, study: Study | None) -> str:
    """Return the main tables, for a notebook."""
    if study is None:
        parts = _bare_tables(result)
    else:
        scheme = study.scheme or "a test of the fitted model"
        parts = [
            paragraph(f"Validation on {counted(study.data.n_rows, 'row')}, by {scheme}."),
            *opening.cautions(result),
            results.headline_table(result),
            results.class_table(result),
            *([results.comparison_table(result)] if study.baselines else []),
            *([] if result.nuisance is None else [claims.nuisance_table(result.nuisance)]),
            model.relevance_table(result, study, top=8),
        ]
    # MathJax would take the text between two dollar signs for a formula.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"


def _bare_tables(result: Findings) -> list[str]:
    parts = [paragraph("This result is from gmlvq 1.0. Run validate again for the full report.")]
    for name in ("summary", "class_rates", "confusion", "relevances", "eigenvalues", "prototypes"):
        parts += [heading(name), table(getattr(result, name).map(plain))]
    return parts

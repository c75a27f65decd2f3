"""A validation as HTML. Everything that the user named is escaped."""

import io
import warnings
from collections.abc import Callable
from html import escape

import pandas as pd
from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure

from .. import plots
from .._findings import Findings

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: .15rem .7rem; text-align: right }
thead { border-bottom: 1px solid } svg { max-width: 100%; height: auto } div { overflow-x: auto; margin: 1rem 0 }
"""


def _table(frame: pd.DataFrame, digits: str = ".3f") -> str:
    with pd.option_context("display.max_colwidth", None):
        table = frame.to_html(float_format=lambda x: format(x, digits), na_rep="–", border=0, escape=True)
    return f"<div>{table}</div>"


def _figure(draw: Callable[..., object], result: Findings, height: float = 3.6, **options: object) -> str:
    # The text stays text in the SVG, so the browser's fonts serve any script.
    colours = {key: value for key, value in rcParamsDefault.items() if key.endswith("color")}
    file = io.StringIO()
    with (
        rc_context(colours | {"svg.fonttype": "none", "svg.hashsalt": "gmlvq", "text.usetex": False}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((7, height), layout="constrained")
        draw(result, ax=figure.subplots(), **options)
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = file.getvalue()
    return f"<div>{svg[svg.index('<svg') :]}</div>"


def _stability(result: Findings) -> str:
    return f"<p>Stability of the ranking, as the mean rank correlation between two folds: {result.stability:.2f}.</p>"


def brief(result: Findings) -> str:
    parts = [
        f"<p><b>Validation over {len(result.scores)} folds</b></p>",
        _table(result.summary),
        _table(result.class_rates),
    ]
    return "\n".join([*parts, _table(result.relevances.head(8), ".3g"), _stability(result)])


def page(result: Findings, title: str) -> str:
    height = 1.2 + 0.22 * min(len(result.relevances), 30)
    shown = result.relevances.index[:200].intersection(result.prototypes.columns)
    means = result.prototypes[shown].T.map("{:.4g}".format)
    spreads = result.prototypes_std[shown].T.map("{:.2g}".format)
    prototypes = means + " ± " + spreads.to_numpy()
    body = [
        f"<h1>{escape(title)}</h1>",
        f"<p><code>{escape(repr(result.estimator))}</code>, over {len(result.scores)} folds.</p>",
        "<h2>Performance on rows held out</h2><p>The standard deviation is that between folds. "
        "The standard error is that of the mean, allowing for the overlap of the training sets.</p>",
        _table(result.summary) + _table(result.class_rates),
        "<h2>Confusion matrix</h2>",
        "<p>Counts over all folds, so that a repeated validation counts each row several times.</p>",
        _table(result.confusion),
        "<h2>ROC and rejection</h2>" + _figure(plots.roc, result) + _figure(plots.reject_curve, result),
        "<h2>Relevances</h2><p>Error bars are one standard deviation between folds. "
        "The folds share most of their rows, so a new sample would vary more. "
        "A relevance tells what this model uses, not what causes the classes to differ.</p>",
        _stability(result) + _figure(plots.relevances, result, height) + _table(result.relevances.head(200), ".3g"),
        "<h2>Relevance matrix</h2>"
        + _figure(plots.relevance_matrix, result, 6)
        + _figure(plots.relevance_matrix, result, 6, spread=True),
        "<h2>Eigenvalues</h2>" + _figure(plots.eigenvalues, result),
        "<h2>Prototypes</h2>" + _figure(plots.prototypes, result, height + 1) + _table(prototypes),
    ]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{escape(title)}</title><style>{_STYLE}</style>"
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n' + "\n".join(body) + "\n</body></html>\n"

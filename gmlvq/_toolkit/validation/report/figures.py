"""The plots as SVG, drawn so small that they can be read on a phone, and stand in pairs on paper."""

import io
import textwrap
import warnings
from collections.abc import Callable
from html import escape
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ....plots import as_typed

_WIDTH = 3.6  # inches
_LINE = 20  # characters of a name


def figure(draw: Callable[[Axes], object], title: str, *caption: str, height: float = 3.1) -> str:
    # The text stays text in the SVG, so the browser's fonts serve any script.
    settings = {"svg.fonttype": "none", "svg.hashsalt": title, "font.size": 9.5, "axes.formatter.useoffset": False}
    file = io.StringIO()
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Figure((_WIDTH, height), layout="constrained")
        ax = canvas.subplots()
        draw(ax)
        _wrap_names(ax)
        _widen_legend(canvas, ax)
        _widen_label(canvas, ax)
        canvas.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))

    svg = file.getvalue()
    svg = svg[svg.index("<svg") :].replace("<svg", f'<svg role="img" aria-label="{escape(title)}"', 1)
    text = escape(" ".join(filter(None, caption)))
    return f"<figure>{svg}<figcaption><strong>{escape(title)}.</strong> {text}</figcaption></figure>"


def _wrapped(name: str) -> str:
    """Put a name, which the plots have cut to twice a line, on two lines at most."""
    lines = textwrap.wrap(name, _LINE)
    return "\n".join(lines if len(lines) <= 2 else [name[:_LINE], name[_LINE:]])


def _wrap_names(ax: Axes) -> None:
    names = [label.get_text() for label in ax.get_yticklabels()]
    if any(len(name) > _LINE for name in names):
        ax.set_yticks(ax.get_yticks(), [_wrapped(name) for name in names], linespacing=0.95, **as_typed(names))


def _widen_legend(canvas: Figure, ax: Axes) -> None:
    """Move the legend from above the axes, which names may have made narrow, to above the whole figure."""
    old = ax.get_legend()
    if old is None:
        return
    names = [text.get_text() for text in old.get_texts()]
    n_columns = max(48 // (max(map(len, names)) + 7), 1)
    blanks = ["-"] * len(names)
    layout: dict[str, Any] = {
        "loc": "outside upper center",
        "ncols": n_columns,
        "columnspacing": 1,
        "handletextpad": 0.3,
    }
    new = canvas.legend(list(filter(None, old.legend_handles)), blanks, frameon=False, fontsize="small", **layout)
    for text, name in zip(new.get_texts(), names, strict=True):
        text.set(text=name, **as_typed([name]))
    old.remove()
    canvas.set_figheight(canvas.get_figheight() + 0.2 * len(names) / n_columns)


def _widen_label(canvas: Figure, ax: Axes) -> None:
    """Do the same for a long label below the axes."""
    label = ax.get_xlabel()
    if len(label) > _LINE:
        canvas.supxlabel(textwrap.fill(label, 45), fontsize="medium", **as_typed([label]))
        ax.set_xlabel("")

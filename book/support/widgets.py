"""The book's one slider."""

import base64
import io
import os
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
from IPython.display import display
from PIL import Image

#: The build sets this variable. Its pages have no kernel, so a slider must bring all its frames.
FOR_THE_SITE = "GMLVQ_SITE"
WIDGET = "application/vnd.jupyter.widget-view+json"
Draw = Callable[[Any], object]


def slider(draw: Draw, label: str, values: Iterable[float], start: int = 0) -> None:
    """Show the figure that `draw(value)` makes, with a slider over the values.

    Under a kernel this is an ipywidget that draws anew. The same output carries the first picture
    as plain HTML, which is what a chapter shows before it is run.
    """
    values = list(values)
    if os.environ.get(FOR_THE_SITE):
        shown = {"text/html": _with_all_frames(draw, label, values, start)}
    else:
        first = _frame(draw, values[start])
        hint = f"{escape(label)} = {values[start]:g}. Run the chapter to get the slider."
        still = f"<p><em>{hint}</em></p>{_image(first, label, values[start])}"
        shown = _widget(draw, label, values, start, first) | {"text/html": still}
    display(shown | {"text/plain": f"slider: {label}"}, raw=True)


def _frame(draw: Draw, value: float) -> bytes:
    draw(value)
    plt.savefig(full := io.BytesIO(), format="png")
    plt.close()
    Image.open(full).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        small := io.BytesIO(), "png"
    )
    return small.getvalue()


def _image(frame: bytes, label: str, value: float, is_hidden: bool = False) -> str:
    source = f"data:image/png;base64,{base64.b64encode(frame).decode()}"
    described = f'alt="{escape(label)} = {value:g}" data-value="{value:g}"'
    return f'<img src="{source}" {described}{" hidden" * is_hidden}>'


def _widget(draw: Draw, label: str, values: list[float], start: int, first: bytes) -> dict:
    options = [(f"{value:g}", i) for i, value in enumerate(values)]
    control = ipywidgets.SelectionSlider(options=options, value=start, continuous_update=False)
    layout = {"max_width": "100%", "align_self": "flex-start"}
    picture = ipywidgets.Image(value=first, format="png", layout=layout)

    def redraw(change: Any) -> None:
        picture.value = _frame(draw, values[change.new])

    control.observe(redraw, "value")
    return ipywidgets.VBox([ipywidgets.Label(label), control, picture])._repr_mimebundle_()


def _with_all_frames(draw: Draw, label: str, values: list[float], start: int) -> str:
    """Return the HTML that `static/book.js` brings to life."""
    images = "".join(
        _image(_frame(draw, value), label, value, is_hidden=i != start)
        for i, value in enumerate(values)
    )
    first = f"{values[start]:g}"
    return (
        f'<div class="slider"><label>{escape(label)} = <output>{first}</output>'
        f'<input type="range" min="0" max="{len(values) - 1}" value="{start}" '
        f'aria-label="{escape(label)}" aria-valuetext="{first}" autocomplete="off">'
        f"</label><div>{images}</div></div>"
    )

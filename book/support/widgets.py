"""The book's one slider."""

import base64
import io
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import display
from PIL import Image

from .figures import minus

Draw = Callable[[Any], object]

_MOVE = (
    "const slider = this.closest('.slider'), pictures = slider.querySelectorAll('img');"
    "pictures.forEach((picture, i) => picture.style.display = i == this.value ? '' : 'none');"
    "this.ariaValueText = pictures[this.value].dataset.value;"
    "slider.querySelector('output').textContent = this.ariaValueText;"
)
# JupyterLab runs no script from a notebook that it does not trust yet. The hint then stays.
_WAKE = (
    "const slider = this.closest('.slider');"
    "slider.querySelector('em').hidden = true;"
    "slider.querySelector('input').disabled = false;"
)
_AT_FIRST = f'onload="{_WAKE}"'
_HIDDEN = 'style="display: none"'  # JupyterLab would drop the attribute `hidden`


def slider(draw: Draw, label: str, values: Iterable[float], start: int = 0) -> None:
    """Show the figure that `draw(value)` makes, with a slider over the values.

    All frames are drawn now, so the slider needs no kernel, and works on the site too.
    """
    values = list(values)
    shown = [minus(f"{value:g}") for value in values]
    name = escape(label)
    images = "".join(
        f'<img src="data:image/png;base64,{_frame(draw, value)}" alt="{name} = {shown[i]}" '
        f'data-value="{shown[i]}" {_AT_FIRST if i == start else _HIDDEN}>'
        for i, value in enumerate(values)
    )
    control = (
        f'<input type="range" min="0" max="{len(values) - 1}" value="{start}" disabled '
        f'aria-label="{name}" aria-valuetext="{shown[start]}" autocomplete="off" '
        f'oninput="{_MOVE}" data-lm-suppress-shortcuts>'  # or JupyterLab takes the arrow keys
    )
    html = (
        f'<div class="slider"><label>{control} {name} = <output>{shown[start]}</output></label> '
        f"<em>Run the chapter to move the slider.</em><div>{images}</div></div>"
    )
    display({"text/html": html, "text/plain": f"slider: {label}"}, raw=True)


def _frame(draw: Draw, value: float) -> str:
    """Return the figure as a PNG of few colours, in base 64."""
    full, small = io.BytesIO(), io.BytesIO()
    try:
        draw(value)
        plt.savefig(full, format="png")
    finally:
        plt.close()
    Image.open(full).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(small, "png")
    return base64.b64encode(small.getvalue()).decode()

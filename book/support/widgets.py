"""The book's one slider."""

import base64
import io
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
from IPython.display import display
from PIL import Image

_ON_INPUT = (
    "const box = this.closest('.slider'), frames = box.querySelectorAll('img');"
    "frames.forEach((frame, i) => frame.hidden = i != this.value);"
    "box.querySelector('output').textContent = frames[this.value].dataset.value"
)


def _frame(draw: Callable[[Any], object], value: float) -> bytes:
    draw(value)
    plt.savefig(full := io.BytesIO(), format="png")
    plt.close()
    Image.open(full).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        small := io.BytesIO(), "png"
    )
    return small.getvalue()


def slider(
    draw: Callable[[Any], object], label: str, values: Iterable[float], start: int = 0
) -> None:
    """Show the figure that `draw(value)` makes, with a slider over the values.

    Under a kernel this is an ipywidget that draws anew. The same output also carries every frame
    as plain HTML, which the built book shows.
    """
    values = list(values)
    frames = [_frame(draw, value) for value in values]
    control = ipywidgets.SelectionSlider(
        options=[(f"{value:g}", i) for i, value in enumerate(values)],
        value=start,
        description=label,
    )
    control.style.description_width = "initial"
    picture = ipywidgets.Image(
        value=frames[start],
        format="png",
        layout={"max_width": "100%", "align_self": "flex-start"},
    )
    control.observe(
        lambda change: setattr(picture, "value", _frame(draw, values[change.new])), "value"
    )

    images = "".join(
        f'<img src="data:image/png;base64,{base64.b64encode(frame).decode()}" alt="{escape(label)} = {value:g}" '
        f'data-value="{value:g}"{"" if i == start else " hidden"}>'
        for i, (value, frame) in enumerate(zip(values, frames, strict=True))
    )
    html = (
        f'<div class="slider"><label>{escape(label)} '
        f'<input type="range" min="0" max="{len(values) - 1}" value="{start}" '
        f'autocomplete="off" oninput="{_ON_INPUT}"> '
        f"<output>{values[start]:g}</output></label><div>{images}</div></div>"
    )
    display(
        ipywidgets.VBox([control, picture])._repr_mimebundle_()
        | {"text/html": html, "text/plain": f"slider: {label}"},
        raw=True,
    )

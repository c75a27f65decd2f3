"""Colours, and text that appears as it was typed."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection

# Okabe and Ito's colours, and three of Tol's, which colour-blind readers can tell apart.
# Markers tell further classes apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#882255", "#999933", "#8C8C8C")
_MARKERS = "os^Dv<>phPX"


def class_style(c: int) -> dict[str, Any]:
    """Return the ``color`` and ``marker`` of class number `c`, for drawing more into a picture."""
    return {"color": COLOURS[c % len(COLOURS)], "marker": _MARKERS[c % len(_MARKERS)]}


def axes(ax: Axes | None, height: float = 3.6) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(6.4, height), layout="constrained")[1]


@cache
def _family_with(character: str) -> str | None:
    installed = font_manager.fontManager.ttflist
    for font in sorted(installed, key=lambda font: (font.name != "DejaVu Sans", "Sans" not in font.name)):
        with suppress(OSError, RuntimeError):
            if "Last Resort" not in font.name and font_manager.get_font(font.fname).get_char_index(ord(character)):
                return font.name
    return None


def shortened(names: Iterable[object]) -> list[str]:
    """Cut the middle out of any name that would leave no room for the plot."""
    return [name if len(name) <= 40 else f"{name[:22]}…{name[-15:]}" for name in map(str, names)]


def as_typed(texts: Iterable[object]) -> dict[str, Any]:
    """Return text properties that switch formulas off, and add an installed font for any script in the texts."""
    extra = {_family_with(character) for text in texts for character in str(text) if not character.isascii()}
    return {
        "parse_math": False,
        "usetex": False,
        "fontfamily": [*rcParams["font.family"], *sorted(filter(None, extra))],
    }


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Write the names down the vertical axis, at 0, 1, and so on."""
    ax.set_yticks(range(len(names)), shortened(names), fontsize="small", **as_typed(names))
    ax.set_ylim(len(names) - 0.5, -0.5)


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[object]) -> None:
    """Put the legend above the axes, unless it has too many entries to read."""
    if len(labels) <= 14:
        names = shortened(labels)
        widths = np.cumsum(sorted((len(name) + 6 for name in names), reverse=True))
        columns = max(int((widths <= 56).sum()), 1)
        box = ax.legend(
            handles,
            ["-"] * len(labels),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=columns,
            frameon=False,
            columnspacing=1,
            handletextpad=0.3,
        )
        for text, name in zip(box.get_texts(), names, strict=True):
            text.set(text=name, **as_typed([name]))
        for handle in box.legend_handles:
            if isinstance(handle, PathCollection):  # a crowded plot's dots are too small for a key
                handle.set_sizes([36])

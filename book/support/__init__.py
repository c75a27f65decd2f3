"""What the book needs beside the package.

A reader may use the modules in this folder: `figures`, `widgets`, `toys` and `listing`. The
subfolders run the book:

- `check` tests its claims, with `formulas` to read them from the text;
- `notebooks` runs the chapters, and keeps their stored outputs current;
- `site` makes web pages of them.
"""

from .figures import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    ellipse,
    minus,
    panels,
    points,
    regions,
    show,
    stars,
)
from .widgets import slider

__all__ = [
    "BLUE",
    "COLOURS",
    "GREEN",
    "GREY",
    "ORANGE",
    "PINK",
    "RED",
    "ellipse",
    "minus",
    "panels",
    "points",
    "regions",
    "show",
    "slider",
    "stars",
]

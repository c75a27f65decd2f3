"""What only the book needs: its figure style, the slider, its checks and toy data."""

from .figures import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    ellipse,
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
    "panels",
    "points",
    "regions",
    "show",
    "slider",
    "stars",
]

"""One look for all figures and tables. Importing this module sets it."""

import re
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, display
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from gmlvq.plots import class_style

COLOURS = [class_style(c)["color"] for c in range(10)]
BLUE, ORANGE, GREEN, PINK, _, RED = COLOURS[:6]
GREY = COLOURS[-1]
Array = np.ndarray

plt.rcParams.update(
    {
        "axes.prop_cycle": plt.cycler(color=[*COLOURS, "black"]),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": "medium",
        "figure.constrained_layout.use": True,
        "figure.dpi": 100,
        "figure.facecolor": "white",  # its own paper, so that it reads on the dark theme too
        "font.size": 10,
        "legend.fontsize": "small",
        "legend.frameon": False,
    }
)


def panels(columns: int = 1, rows: int = 1, height: float = 3.2, **options: Any) -> Any:
    """Return one axes, or a flat array of several, in a figure that fits the page."""
    grid = plt.subplots(
        rows, columns, figsize=(5.6 if columns == 1 else 7.6, height), squeeze=False, **options
    )[1]
    return grid.item() if grid.size == 1 else grid.ravel()


def points(ax: Axes, X: Array, y: Array, size: float = 10) -> None:
    """Draw samples in the plane, at equal scales."""
    for c, label in enumerate(np.unique(y)):
        ax.scatter(
            X[y == label, 0],
            X[y == label, 1],
            s=size,
            alpha=0.6,
            linewidths=0,
            **class_style(c),
        )
    ax.set(xlabel="$x_1$", ylabel="$x_2$", aspect="equal")


def stars(ax: Axes, W: Array, labels: Any) -> None:
    """Draw prototypes, whose labels are class numbers."""
    ax.scatter(
        W[:, 0],
        W[:, 1],
        s=220,
        marker="*",
        c=[COLOURS[c] for c in labels],
        edgecolors="black",
        zorder=4,
    )


def regions(ax: Axes, classify: Callable[[Array], Array]) -> None:
    """Shade the visible plane by the class number that `classify` gives each point."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    grid = np.stack(
        np.meshgrid(np.linspace(left, right, 300), np.linspace(bottom, top, 300)), axis=-1
    )
    classes = classify(grid.reshape(-1, 2)).reshape(300, 300)
    ax.imshow(
        to_rgba_array(COLOURS, 0.15)[classes],
        extent=(left, right, bottom, top),
        origin="lower",
        aspect=ax.get_aspect(),
        zorder=0,
    )


def ellipse(
    ax: Axes, centre: Array, relevance: Array, level: float, colour: str = "black"
) -> None:
    """Draw the points whose distance from `centre` under the matrix `relevance` is `level`."""
    eigenvalues, vectors = np.linalg.eigh(relevance)
    angle = np.linspace(0, 2 * np.pi, 400)
    curve = (
        centre
        + np.c_[np.cos(angle), np.sin(angle)]
        * np.sqrt(level / eigenvalues.clip(1e-5))
        @ vectors.T
    )
    ax.plot(*curve.T, color=colour, linewidth=1, scalex=False, scaley=False)


def minus(text: str) -> str:
    """Write the hyphens before numbers as minus signs."""
    return re.sub(r"-(?=\d)", "−", text)


def show(frame: pd.DataFrame, digits: int = 3) -> None:
    """Display a table with so many decimals."""
    display(
        HTML(
            frame.to_html(
                float_format=lambda x: minus(f"{x:z.{digits}f}"),
                na_rep="–",
                border=0,
            )
        )
    )

"""Shows what SymPy has derived."""

from typing import Any

import sympy as sp
from IPython.display import Math, display


def equation(name: str, value: Any) -> None:
    """Display a name, which is LaTeX, and the value that SymPy found for it."""
    display(Math(f"{name} = {sp.latex(value)}"))

"""Shows the package's own code in a chapter."""

import ast
import textwrap
from importlib.resources import files

from IPython.display import display


def listing(file: str, function: str) -> None:
    """Display a function or a method as it stands in a file of the package."""
    source = files("gmlvq").joinpath(file).read_text(encoding="utf-8")
    (found,) = (
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef) and node.name == function
    )
    first = min((line.lineno for line in found.decorator_list), default=found.lineno)
    code = textwrap.dedent("\n".join(source.splitlines()[first - 1 : found.end_lineno]))
    display({"text/markdown": f"```python\n{code}\n```", "text/plain": code}, raw=True)

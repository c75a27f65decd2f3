"""Shows the package's own code in a chapter."""

import ast
import textwrap
from importlib.resources import files
from typing import Any

from IPython.display import display


def listing(file: str, name: str) -> None:
    """Display a function, or a method named as `Class.method`, as it stands in a file of the package.

    Of its docstring only the first paragraph is shown.
    """
    source = files("gmlvq").joinpath(file).read_text(encoding="utf-8")
    found: Any = ast.parse(source)
    for part in name.split("."):
        (found,) = (node for node in found.body if getattr(node, "name", None) == part)
    first = min((line.lineno for line in found.decorator_list), default=found.lineno)
    code = "\n".join(source.splitlines()[first - 1 : found.end_lineno])
    if docstring := ast.get_docstring(found, clean=False):
        code = code.replace(docstring, docstring.partition("\n\n")[0])
    code = f"# {name}, in gmlvq/{file}\n{textwrap.dedent(code)}"
    display({"text/markdown": f"```python\n{code}\n```", "text/plain": code}, raw=True)

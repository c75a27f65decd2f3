"""Links each entry of the reference to its lines in the package, of which the site has a copy.

Sphinx's own `viewcode` would miss the inherited methods and the properties.
"""

import inspect
from collections.abc import Iterator
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import gmlvq

FOLDER = "source"
_PACKAGE = Path(gmlvq.__file__).parent


def _page(file: Path) -> str:
    return f"{FOLDER}/{file.relative_to(_PACKAGE).with_suffix('').as_posix()}"


def link_to(domain: str, info: dict[str, str]) -> str:
    """Return the address of an entry's source. An attribute has no code, and leads to its class."""
    module = import_module(info["module"] or "gmlvq")
    *owners, name = info["fullname"].removeprefix("gmlvq.").split(".")
    owner = reduce(getattr, owners, module)
    entry = getattr(owner, name, None)
    code: Any = inspect.unwrap(entry.fget if isinstance(entry, property) else entry)  # type: ignore[arg-type]
    if not (inspect.isroutine(code) or inspect.isclass(code)):
        code = owner
    _, line = inspect.getsourcelines(code)
    return f"../../{_page(Path(inspect.getfile(code)))}.html#line-{line}"


def source_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    """Yield a page for each of the package's files."""
    highlighter = app.builder.highlighter  # type: ignore[attr-defined]
    for file in sorted(_PACKAGE.rglob("*.py")):
        title = file.relative_to(_PACKAGE.parent).as_posix()
        source = file.read_text(encoding="utf-8")
        code = highlighter.highlight_block(
            source, "python", linespans="line", opts={"stripnl": False}
        )
        body = f'<h1>{title}</h1><div class="source-file">{code}</div>'
        yield _page(file), {"title": title, "body": body}, "page.html"

"""Who may import and read what, in the package and in the book."""

import ast
import json
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import gmlvq

ROOT = Path(__file__).parents[1]
# Each may import only those before it.
ORDER = [
    *("_files", "_numbers", "_progress", "_core", "penalties", "_traits", "solvers"),
    *("sklearn.cluster", "_fit"),
    *("sklearn", "pandas", "narwhals", "dask", "_estimators", "_search", "_selection"),
    *("theory", "_storage", "_tables", "pooch", "datasets"),
    *("_findings", "matplotlib", "plots", "_validation"),
]
FOREIGN = {"gmlvq._core.compiler": {"_cache"}}  # Numba has no public way to replace a function's cache


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def parsed(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code")
    return ast.parse(text)


PACKAGE = {name_of(path): parsed(path) for path in (ROOT / "gmlvq").rglob("*.py")}
BOOK = {name_of(path): parsed(path) for path in [*(ROOT / "book").rglob("*.py"), *(ROOT / "book").glob("*.ipynb")]}


def imports(module, tree):
    """Yield the full name of all that is imported, also within functions."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{source}.{alias.name}" for alias in node.names)


def place(name):
    name = name.removeprefix("gmlvq.") + "."
    return next((i for i, part in enumerate(ORDER) if name.startswith(f"{part}.")), -1)


def find_circle(modules):
    def home(name):
        candidates = (f"{name}.__init__", name, f"{name.rpartition('.')[0]}.__init__", name.rpartition(".")[0])
        return next((candidate for candidate in candidates if candidate in modules), None)

    graph = {module: set(map(home, imports(module, tree))) - {None} for module, tree in modules.items()}
    TopologicalSorter(graph).prepare()


def is_private(name):
    return name.startswith("_") and not name.endswith("_")


def foreign_fields(tree):
    """Return the private attributes that a module uses, but that none of its own classes has."""
    own, used = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            own.add(node.name)
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            own.add(node.target.id)
        elif isinstance(node, ast.Attribute):
            is_set_on_self = isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
            (own if is_set_on_self else used).add(node.attr)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr", "setattr"):
            used.add(str(getattr(node.args[1], "value", "")))
    return set(filter(is_private, used - own))


def test_no_import_reaches_into_a_later_layer():
    for module in PACKAGE.keys() - {"gmlvq.__init__"}:
        assert place(module) >= 0, f"{module} has no layer"
        assert not [name for name in imports(module, PACKAGE[module]) if place(name) > place(module)], module


def test_there_is_no_circle_of_imports():
    find_circle(PACKAGE)


def test_no_module_reads_anothers_private_fields():
    for module, tree in PACKAGE.items():
        assert foreign_fields(tree) == FOREIGN.get(module, set()), module
        for name in imports(module, tree):
            is_module = name in PACKAGE or f"{name}.__init__" in PACKAGE
            assert is_module or not (name.startswith("gmlvq") and is_private(name.rpartition(".")[2])), module


def test_the_book_uses_only_public_names():
    for page, tree in BOOK.items():
        assert not foreign_fields(tree), page
        for name in imports(page, tree):
            module, _, last = name.rpartition(".")
            if name.startswith("gmlvq."):
                assert module.removeprefix("gmlvq.") in ("gmlvq", *gmlvq.__all__), (page, name)
                assert last in import_module(module).__all__, (page, name)


def test_these_tests_see_a_planted_circle_and_a_planted_field():
    hidden = {"p.a": ast.parse("from .b import g"), "p.b": ast.parse("def g():\n    from . import a")}
    with pytest.raises(CycleError):
        find_circle(hidden)
    assert foreign_fields(ast.parse("model._omega, getattr(model, '_names')")) == {"_omega", "_names"}

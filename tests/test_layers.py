"""Who may import and read what, in the package and in the book."""

import ast
import json
import re
import sys
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import gmlvq

ROOT = Path(__file__).parents[1]
CORE = ("gmlvq._core.", "gmlvq.solvers.", "gmlvq.penalties.")
ESTIMATORS = ("gmlvq._estimators.", "gmlvq._pickles.")
TOOLKIT = ("gmlvq._toolkit.",)
RE_EXPORTS = {"gmlvq.datasets": {"read_table"}}  # a module that is itself loaded on demand
# Besides public names and the core's types, checks and blocks, the toolkit may use only these modules' names.
FOR_THE_TOOLKIT = {
    "_core.preprocessing": {"feature_statistics"},
    "_estimators": {"calibration", "input", "nuisance"},  # whole modules
    "_estimators.base": {"Estimator", "Predictor"},
    "_estimators.diagnostics": {
        "GuessWarning",
        "are_out_of_range",
        "out_of_range_message",
        "warn_of_informative_missingness",
    },
    "_estimators.explain": {"plain", "reject_curve"},
    "_estimators.input": {
        *("Data", "EmptySampleWarning", "class_factors", "group_numbers"),
        *("read_data", "read_header", "read_labels"),
    },
    "_estimators.io": {"replacing"},
    "_estimators.nuisance": {"NEEDS_A_MATRIX", "design_matrix", "read_directions", "read_nuisance"},
    "_estimators.options": {"generator_of", "imputes_empty_samples", "is_verbose"},
    "_estimators.parallel": {"computing", "is_dask"},
    "_estimators.pipelines": {"Unwrapped", "names_in", "names_out", "unwrap"},
    "_estimators.state": {"Fitted", "get_state"},
    "_pickles": {"migrate_validation"},
}
# These two read which metric an estimator's class has.
FOREIGN = {"gmlvq._estimators.options": {"_metric"}, "gmlvq._estimators.state": {"_metric"}}


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def parsed(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code")
    return ast.parse(text)


PACKAGE = {name_of(path): parsed(path) for path in (ROOT / "gmlvq").rglob("*.py")}
BOOK = {name_of(path): parsed(path) for path in [*(ROOT / "book").rglob("*.py"), *(ROOT / "book").rglob("*.ipynb")]}


def imports(module, tree):
    """Yield the full name of all that is imported, also within functions, but not only for the type checker."""
    for_types = [node for node in tree.body if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"]
    for node in ast.walk(ast.Module([node for node in tree.body if node not in for_types], [])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{source}.{alias.name}" for alias in node.names)


def imports_of(*layer):
    """Yield each module of a layer with each name that it imports."""
    for module, tree in PACKAGE.items():
        if f"{module}.".startswith(layer):
            yield from ((module, name) for name in imports(module, tree))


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


def test_the_core_imports_only_itself_numpy_scipy_and_numba():
    allowed = {*sys.stdlib_module_names, "numpy", "scipy", "numba"}
    found = list(imports_of(*CORE))
    assert ("gmlvq._core.kernel", "numba") in found
    assert [pair for pair in found if not (pair[1].startswith(CORE) or pair[1].split(".")[0] in allowed)] == []


def test_the_core_knows_nothing_of_the_estimators_capabilities():
    files = [ROOT / f"{module.replace('.', '/')}.py" for module in PACKAGE if f"{module}.".startswith(CORE)]
    for file in files:
        assert not re.search("nuisance|calibrat|temperature|stream|dask", file.read_text(encoding="utf-8").lower()), (
            file
        )
    assert sum(len(file.read_text(encoding="utf-8").splitlines()) for file in files) <= 3000


def test_the_estimators_import_only_themselves_and_the_core():
    for module, name in imports_of(*ESTIMATORS):
        assert name.startswith(CORE + ESTIMATORS) or not name.startswith("gmlvq"), (module, name)


def test_nothing_imports_the_toolkit_but_to_offer_its_names():
    for module, name in imports_of("gmlvq."):
        if name.startswith(TOOLKIT) and not module.startswith(TOOLKIT):
            assert name.rpartition(".")[2] in RE_EXPORTS.get(module, ()), (module, name)


def test_the_toolkit_uses_public_names_and_a_declared_list():
    used = {}
    for _, name in imports_of(*TOOLKIT):
        home, _, last = name.removeprefix("gmlvq.").rpartition(".")
        is_plumbing = home in ("_core", "_core.blocks", "_core.checks")
        if name.startswith(CORE[:1] + ESTIMATORS) and not is_plumbing and last not in gmlvq.__all__:
            used.setdefault(home, set()).add(last)
    assert used == FOR_THE_TOOLKIT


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

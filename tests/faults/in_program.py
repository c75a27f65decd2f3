"""Changes each operator, factor and transpose in the marked cells, and skips each update and call.

One kernel runs the chapter. At each marked cell it tries that cell's faults, and runs on from
each until a cell fails. Settings, such as a tolerance or a number of iterations, are left alone:
another value would be no mistake.
"""

import ast
import os
from collections.abc import Iterator
from copy import copy

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from experiments.recording import Row
from faults.in_formulas import REMEMBER, RESTORE
from support.formulas.text import BOOK
from support.notebooks import cells, running

OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.USub: ast.UAdd,
    ast.Lt: ast.Gt,
    ast.LtE: ast.Gt,
    ast.Gt: ast.Lt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}
METHODS = {"argmin": "argmax", "min": "max", "mean": "sum", "sum": "mean", "T": "real"}


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _changes(node: ast.AST) -> Iterator[tuple[str, object]]:
    """Yield a field of the node with a wrong value for it."""
    if type(operator := getattr(node, "op", None)) in OPERATORS:
        yield "op", OPERATORS[type(operator)]()
    if isinstance(node, ast.Compare) and type(node.ops[0]) in OPERATORS:
        yield "ops", [OPERATORS[type(node.ops[0])]()]
    if isinstance(node, ast.Attribute) and node.attr in METHODS:
        yield "attr", METHODS[node.attr]  # an array's real part is the array itself
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and len(node.args) == 1:
        yield "func", ast.parse("lambda same: same", mode="eval").body
    if isinstance(node, ast.Assign) and _names(node.targets[0]) <= _names(node.value):
        yield "value", node.targets[0]
    if isinstance(node, ast.BinOp):
        for side in ("left", "right"):
            operand = getattr(node, side)
            sign = -1 if isinstance(operand, ast.UnaryOp) else 1
            number = getattr(getattr(operand, "operand", operand), "value", None)
            if isinstance(number, int):
                yield side, ast.Constant(sign * (number + 1))


def faults(source: str) -> Iterator[tuple[str, str]]:
    """Yield each single change in words, and the whole cell with it."""
    tree = ast.parse(source)
    for node in list(ast.walk(tree)):
        for field, wrong in list(_changes(node)):
            right = copy(node)
            setattr(node, field, wrong)
            yield f"{ast.unparse(right)} → {ast.unparse(node)}", ast.unparse(tree)
            setattr(node, field, getattr(right, field))


def plant_all(page: str) -> Row:
    """Count the faults that make a cell of their chapter fail, and list the others."""
    chapter = [c for c in nbformat.read(BOOK / page, as_version=4).cells if c.cell_type == "code"]
    client = NotebookClient(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()]))

    def run(*sources: str) -> None:
        for source in sources:
            client.execute_cell(nbformat.v4.new_code_cell(source), 0, store_history=False)

    def is_caught(*sources: str) -> bool:
        try:
            run(*sources)
        except CellExecutionError:
            return True
        finally:
            run(RESTORE)
        return False

    n_planted, missed = 0, []
    with client.setup_kernel(cwd=os.fspath(BOOK), env=running.unattended()):
        run("%xmode Minimal")
        for place, cell in enumerate(chapter):
            if cells.is_saved(cell):
                rest = [later.source for later in chapter[place + 1 :]]
                run(REMEMBER)
                for change, faulty in faults(cell.source):
                    n_planted += 1
                    if not is_caught(faulty, *rest):
                        missed.append(change)
            run(cell.source)  # the control: without a fault, the chapter passes
    return {"planted": n_planted, "caught": n_planted - len(missed), "missed": missed}

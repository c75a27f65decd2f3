"""Which names a notebook's cells take from each other."""

import ast
import symtable
from collections import defaultdict
from typing import NamedTuple

from support.notebooks import cells


class Step(NamedTuple):
    """One statement, or one expression in the prose."""

    cell: int
    reads: set
    sets: set
    imports: set


def _globals_read(table):
    read = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_referenced() and symbol.is_global()}
    return read.union(*map(_globals_read, table.get_children()))


def steps_of(notebook):
    """Yield the steps. A function reads its names where it is used."""
    functions = {}
    for index, cell in enumerate(notebook.cells):
        source = cell.source if cell.cell_type == "code" else "\n".join(cells.expressions(cell))
        for statement in ast.parse(source).body:
            table = symtable.symtable(ast.unparse(statement), "cell", "exec")
            sets = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned()}
            reads = _globals_read(table)
            if isinstance(statement, (ast.For, ast.With, ast.If, ast.Try)):
                reads -= sets
            reads = reads.union(*(functions.get(name, ()) for name in reads))
            is_function = isinstance(statement, ast.FunctionDef)
            functions |= dict.fromkeys(sets, reads if is_function else ())
            imports = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_imported()}
            yield Step(index, set() if is_function else reads, sets, imports)


def taken_from_folded_cells(notebook):
    """Return the names that an open cell reads, and that a folded cell was the last to set."""
    folded, imported, taken = set(), set(), set()
    for step in steps_of(notebook):
        cell = notebook.cells[step.cell]
        if cells.is_folded(cell):
            folded |= step.sets | (step.imports - imported)
        elif cell.cell_type == "code":
            taken |= step.reads & folded
            folded -= step.sets | step.imports
            imported |= step.imports
    return taken


def ambiguous(notebook):
    """Return the names whose value in some cell depends on which of two others was run last."""
    setters, passed_on = defaultdict(set), set()
    for step in steps_of(notebook):
        passed_on |= {name for name in step.reads if setters[name] and step.cell not in setters[name]}
        for name in step.sets:
            setters[name].add(step.cell)
    return {name for name in passed_on if len(setters[name]) > 1}


def stale_from(notebook, start):
    """Return the names that hold a later cell's value, if a reader runs all and then runs on from `start`."""
    steps = list(steps_of(notebook))
    rest = [step for step in steps if step.cell >= start]
    earlier = {name for step in steps if step.cell < start for name in step.sets}
    overwritten = earlier & {name for step in rest for name in step.sets}
    stale = set()
    for step in rest:
        stale |= step.reads & overwritten
        overwritten -= step.sets
    return stale

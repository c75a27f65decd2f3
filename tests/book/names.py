"""Which names a notebook's cells take from each other."""

import ast
import builtins
import symtable

from support import cells


def _globals_read(table):
    read = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_referenced() and symbol.is_global()}
    return read.union(*map(_globals_read, table.get_children()))


def _table(statement):
    return symtable.symtable(ast.unparse(statement), "cell", "exec")


def _bound(statement):
    return {symbol.get_name() for symbol in _table(statement).get_symbols() if symbol.is_assigned()}


def taken_from_folded_cells(notebook):
    """Yield each name that an open cell reads, and that a folded cell was the last to set."""
    folded, reads_of = set(), {}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        for statement in ast.parse(cell.source).body:
            read, bound = _globals_read(_table(statement)), _bound(statement)
            if isinstance(statement, (ast.For, ast.With, ast.If, ast.Try)):
                read -= bound
            if not cells.is_folded(cell):
                # A function reads its names when it is called.
                needed = read.union(*(reads_of.get(name, ()) for name in read))
                yield from sorted(needed & folded - set(dir(builtins)))
            reads_of |= dict.fromkeys(bound, read if isinstance(statement, ast.FunctionDef) else ())
            folded = folded | bound if cells.is_folded(cell) else folded - bound

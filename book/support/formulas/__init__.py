"""Reads formulas from the book's own text, and gives them a meaning.

In the order in which a formula passes through them:

- `text` finds it in a notebook;
- `syntax` turns its LaTeX into a tree;
- `names` tells a symbol's name from its powers and entries;
- `notation` says what its symbols stand for, and `standard` does so for those of the whole book;
- `evaluation` works out its sides, with `arithmetic` and, for matrices of any size, `anysize`;
- `judgement` compares them.
"""

from .arithmetic import arbitrary
from .notation import Notation
from .standard import L, M, N, P, example, example_at, local_example, table_at

__all__ = [
    "L",
    "M",
    "N",
    "P",
    "Notation",
    "arbitrary",
    "example",
    "example_at",
    "local_example",
    "table_at",
]

"""What counts as a name. In χⱼ^μ the scripts are part of it, in σᵢ² only one is, and in Ωₗₘ none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from lark import Tree

from . import syntax
from .text import Unreadable

Label = int | str  # a value of an index: 1, 2, … or "+" and "-"
Ranges = Mapping[str, Sequence[Label]]
Bound = Mapping[str, Label]
SIGNS = ("+", "-")


class Unbound(Exception):
    """An index is free, so that the formula has to be read once for each of its values."""


@dataclass(frozen=True)
class Name:
    """A symbol with its scripts, in which every index has been given a value."""

    symbol: str
    below: tuple[Label, ...] = ()
    above: tuple[Label, ...] = ()

    def __str__(self) -> str:
        scripts = {"_": self.below, "^": self.above}
        return self.symbol + "".join(
            mark + "".join(map(str, labels)) for mark, labels in scripts.items() if labels
        )


def is_name(factor: Tree) -> bool:
    return factor.data == "factor" and factor.children[0].data == "name"


def name_of(factor: Tree, ranges: Ranges, bound: Bound) -> Name:
    """Return a factor's symbol with all its scripts."""
    if not is_name(factor):
        raise Unreadable("it has an expression where a name is needed")

    def label(token: str) -> Label:
        if token in ranges and token not in bound:
            raise Unbound(token)
        return bound.get(token, token)

    subscript = syntax.script(factor, "SUBSCRIPT")
    below = tuple(int(token) if token.isdigit() else label(token) for token in subscript)
    above = tuple(map(label, syntax.script(factor, "SUPERSCRIPT")))
    return Name(str(factor.children[0].children[0]), below, above)


def indices_in(tree: Tree, ranges: Ranges) -> list[str]:
    """Return the indices in a tree's scripts that no sum runs over, in their order."""
    sums = (node for node in tree.find_data("operator") if node.children[0] == r"\sum")
    summed = {token for node in sums for token in syntax.script(node, "SUBSCRIPT")}
    scripts = tree.scan_values(lambda token: getattr(token, "type", "").endswith("SCRIPT"))
    found = (token for script in scripts for token in syntax.tokens(script))
    return [token for token in dict.fromkeys(found) if token in ranges and token not in summed]


def bindings(indices: Sequence[str], ranges: Ranges) -> Iterator[Bound]:
    """Give the indices their values in every possible way."""
    for labels in product(*(ranges[index] for index in indices)):
        yield dict(zip(indices, labels, strict=True))

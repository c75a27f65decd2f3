"""Says what the symbols in a formula stand for."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import digits
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from lark import Tree

from . import anysize, arithmetic, syntax, text
from .arithmetic import Value
from .evaluation import Definition, Scope
from .names import SIGNS, Bound, Name, Ranges, bindings, indices_in, is_name, name_of

Size: TypeAlias = int | sp.Symbol
_BUILT_IN = {Name(symbol): function for symbol, function in arithmetic.FUNCTIONS.items()}


@dataclass(frozen=True)
class Notation:
    """The meanings of some symbols. Every method returns a new notation, and names are in LaTeX.

    A name with an index in it, such as ``w_j``, stands for one name for each value of the index.
    The index ``\\pm`` runs over + and −.
    """

    meanings: Mapping[Name, Value] = field(default_factory=lambda: _BUILT_IN)
    ranges: Ranges = field(default_factory=lambda: {r"\pm": SIGNS})
    units: Mapping[str, anysize.AnySize] = field(default_factory=dict)
    hypotheses: tuple[str, ...] = ()
    # What is taken for granted about each name: Markdown, or the label of the display that defines it.
    premises: Mapping[Name, Sequence[str]] = field(default_factory=dict)
    displays: tuple[str, ...] = ()  # the labels of those that it has taken definitions from
    any_sizes: frozenset[str] = frozenset()
    fixed_sizes: tuple[str, ...] = ()
    is_numeric: bool = False

    def scalars(self, names: str, positive: bool = False) -> "Notation":
        """Add unknown real numbers. Spaces part the names."""
        return self._unknowns(
            names,
            lambda name: sp.Symbol(name, real=True, positive=positive or None),
            ["positive"] if positive else [],
        )

    def vectors(self, names: str, size: Size) -> "Notation":
        """Add unknown columns."""
        return self.matrices(names, size, 1)

    def matrices(
        self, names: str, rows: Size, columns: Size, symmetric: bool = False
    ) -> "Notation":
        """Add unknown matrices, whose sizes are either all symbols or all numbers."""
        if isinstance(rows, sp.Symbol):
            sizes = {str(size) for size in (rows, columns) if size != 1}
            new = self._unknowns(
                names,
                lambda name: anysize.unknown(name, rows, columns, symmetric),
                ["symmetric"] if symmetric else [],
            )
            return replace(new, any_sizes=self.any_sizes | sizes)
        if symmetric:
            raise ValueError("Only a matrix of any size can be declared symmetric.")
        new = self._unknowns(
            names, lambda name: sp.Matrix(sp.symarray(name, (rows, columns), real=True))
        )
        return replace(new, fixed_sizes=(*self.fixed_sizes, f"{rows}×{columns} matrices"))

    def identity(self, size: Size) -> "Notation":
        """Let I be the identity matrix."""
        if isinstance(size, sp.Symbol):
            return self._with({Name("I"): anysize.identity(size)})
        return self._with({Name("I"): np.eye(size) if self.is_numeric else sp.eye(size)})

    def signs(self, indices: str) -> "Notation":
        """Let indices run over + and −."""
        return replace(self, ranges={**self.ranges, **dict.fromkeys(indices.split(), SIGNS)})

    def counting(self, indices: str, **count: int) -> "Notation":
        """Let indices run from 1 to a number, which gets a name: ``counting("j k", L=3)``."""
        ((name, last),) = count.items()
        ranges = {**self.ranges, **dict.fromkeys(indices.split(), range(1, last + 1))}
        sizes = (*self.fixed_sizes, f"{name} = {last}")
        return replace(self, ranges=ranges, fixed_sizes=sizes)._with({Name(name): last})

    def entries(self, indices: str, size: sp.Symbol) -> "Notation":
        """Let indices name any entry along an axis of any size."""
        units = {index: anysize.unknown(f"unit {index}", size, 1) for index in indices.split()}
        return replace(self, units={**self.units, **units})

    def let(self, *meanings: str | Mapping[str, Any]) -> "Notation":
        """Add definitions such as ``"z = x - w"``, or values by name: numbers, arrays or functions.

        The leading axes of an array run over the indices in its name.
        """
        new = self
        for meaning in meanings:
            if isinstance(meaning, str):
                for statement in syntax.statements(meaning):
                    new = new._defined(statement, f"${statement.latex}$")
            else:
                for latex, value in meaning.items():
                    new = new._given(latex, value)
        return new

    def defining(self, *labels: str) -> "Notation":
        """Read displays from the book, and adopt those of their statements that define a new name."""
        new = replace(self, displays=self.displays + labels)
        for label in labels:
            for statement in syntax.statements(text.display(label)):
                if new.is_defined_by(statement):
                    new = new._defined(statement, label)
        return new

    def known_as(self, words: str) -> "Notation":
        """Have a verdict cite all the premises so far in these words."""
        return replace(
            self, premises={name: [words] for name in self.meanings if name not in _BUILT_IN}
        )

    def without(self, latex: str) -> "Notation":
        """Forget a name, so that a display can define it anew."""
        family = self._family(_only_factor(latex))
        kept = {name: meaning for name, meaning in self.meanings.items() if name not in family}
        return replace(self, meanings=kept)

    def assuming(self, *hypotheses: str) -> "Notation":
        """Add equations that may be used from left to right. The left side is a single product."""
        return replace(self, hypotheses=self.hypotheses + hypotheses)

    def value(self, latex: str) -> Value:
        """Work out an expression."""
        return self.scope().value(syntax.expression(latex), {})

    def last_side(self, label: str, **indices: int) -> Value:
        """Work out the last side of a display, at given values of its indices."""
        last = syntax.statements(text.display(label))[-1].sides[-1]
        return self.scope().value(last, indices)

    def scope(self) -> Scope:
        kind = float if self.is_numeric else sp.Integer
        meanings = {
            name: kind(meaning) if isinstance(meaning, int) else meaning
            for name, meaning in self.meanings.items()
        }
        return Scope(meanings, self.ranges, self.units, self.is_numeric)

    def names_from(self, statement: syntax.Statement) -> set[Name]:
        """Return the names that have their meaning from this very statement."""
        return {
            name
            for name, meaning in self.meanings.items()
            if isinstance(meaning, Definition) and meaning.body is statement.sides[-1]
        }

    def is_defined_by(self, statement: syntax.Statement) -> bool:
        """Whether a statement's left side is a name, or a function of names, that has no meaning yet."""
        head, *rest = syntax.factors(statement.sides[0]) or [statement.sides[0]]
        if statement.relations[:1] != ["="] or not is_name(head) or _parameters(rest) is None:
            return False
        name = next(iter(self._family(head)))
        is_power = all(token in (r"\top", *digits) for token in name.above)
        stem = Name(
            name.symbol, tuple(label for label in name.below if label not in self.units)
        )
        return name not in self.meanings and not (is_power and stem in self.meanings)

    def member(self, family: Any, tree: Tree, bound: Bound) -> Value:
        """Pick from an array, or from nested lists, the value for the indices that stand in a tree."""
        for index in indices_in(tree, self.ranges):
            if len(family) != len(self.ranges[index]):
                raise ValueError(f"There are {len(family)} values for the index {index}.")
            family = family[self.ranges[index].index(bound[index])]
        if not is_numbers(family):
            return family
        array = np.asarray(family, dtype=float)
        return array[()] if array.ndim == 0 else array.reshape(len(array), -1)

    def _family(self, factor: Tree) -> dict[Name, Bound]:
        cases = bindings(indices_in(factor, self.ranges), self.ranges)
        return {name_of(factor, self.ranges, bound): bound for bound in cases}

    def _with(self, meanings: Mapping[Name, Value], *facts: str) -> "Notation":
        premises = {**self.premises, **dict.fromkeys(meanings, facts)}
        return replace(self, meanings={**self.meanings, **meanings}, premises=premises)

    def _unknowns(
        self, names: str, make: Callable[[str], Value], kinds: Sequence[str] = ()
    ) -> "Notation":
        new = self
        for latex in names.split():
            unknowns = {name: make(f"[{name}]") for name in self._family(_only_factor(latex))}
            new = new._with(unknowns, *[f"${latex}$ {kind}" for kind in kinds])
        return new

    def _given(self, latex: str, value: Any) -> "Notation":
        factor = _only_factor(latex)
        family = self._family(factor).items()
        members = {name: self.member(value, factor, bound) for name, bound in family}
        has_numbers = any(map(is_numbers, members.values()))
        facts = [] if has_numbers else _premises(latex, value)
        return replace(self._with(members, *facts), is_numeric=self.is_numeric or has_numbers)

    def _defined(self, statement: syntax.Statement, premise: str) -> "Notation":
        head, *call = syntax.factors(statement.sides[0])
        arguments = _parameters(call)
        if arguments is None:
            raise ValueError(
                f"{statement.latex} defines neither a name nor a function of names."
            )
        definitions = {}
        for name, bound in self._family(head).items():
            parameters = (name_of(argument, self.ranges, bound) for argument in arguments)
            definitions[name] = Definition(statement.sides[-1], bound, tuple(parameters))
        return self._with(definitions, premise)


def is_numbers(value: Any) -> bool:
    """Whether a value holds floating-point numbers. A Python integer counts as exact."""
    return isinstance(value, float | list | np.ndarray | np.generic)


def as_latex(value: Any) -> str:
    """Write a SymPy value, in which a notation's own unknowns have their names in brackets."""
    symbols = (symbol for symbol in anysize.unknowns(sp.Tuple(value)) if str(symbol)[0] == "[")
    names = {symbol: f"{{{str(symbol)[1:-1]}}}" for symbol in symbols}
    return sp.latex(value, symbol_names=names, mat_delim="(")


def _premises(latex: str, value: Any) -> list[str]:
    """Say what a name was set to, and what SymPy has been told of the symbols in that."""
    members = value if isinstance(value, list | tuple) else [value]
    if all(getattr(member, "is_arbitrary", False) for member in members):
        return [f"any smooth ${latex}$"]
    if not all(isinstance(member, int | sp.Expr | sp.MatrixBase) for member in members):
        return [f"${latex}$ as the cell defines it"]
    shown = ", ".join(map(as_latex, members))
    facts = [f"${latex} = {shown}$"] if shown != latex else []
    for symbol in sorted(set().union(*map(anysize.unknowns, members)), key=str):
        for kind, is_denied in re.findall(r"(\w+)=(?:True|(False))", sp.srepr(symbol)):
            if kind != "real" or is_denied:
                facts.append(f"${as_latex(symbol)}$ {'not ' if is_denied else ''}{kind}")
    return facts


def _parameters(call: list[Tree]) -> list[Tree] | None:
    """Return the names in the bracket that follows a function's own, or None if something else follows."""
    if not call:
        return []
    bracket = call[0].children[0]
    if len(call) > 1 or getattr(bracket, "data", None) != "bracket":
        return None
    arguments = [syntax.factors(argument) for argument in bracket.children]
    are_names = all(len(factors) == 1 and is_name(factors[0]) for factors in arguments)
    return [factors[0] for factors in arguments] if are_names else None


def _only_factor(latex: str) -> Tree:
    factors = syntax.factors(syntax.expression(latex))
    if len(factors) != 1:
        raise ValueError(f"{latex!r} is not a name.")
    return factors[0]

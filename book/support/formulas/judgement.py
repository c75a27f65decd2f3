"""Decides whether the statements of a formula are true."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from lark import Tree

from . import anysize, syntax
from .arithmetic import Value, is_matrix, subtract, times
from .evaluation import Scope
from .names import Bound, Unbound
from .notation import Notation, as_latex
from .syntax import Statement
from .text import Unreadable

EQUALITIES = ("=", r"\leftarrow")


@dataclass(frozen=True)
class Judge:
    """A notation, and the standard to which a formula is held.

    `against` gives left sides their values from elsewhere, such as the package. That is how a
    definition or an update is tested. If `tight`, an inequality must hold with equality.
    """

    notation: Notation
    against: Mapping[str, Any] = field(default_factory=dict)
    within: float = 1e-12
    tight: bool = False

    @cached_property
    def scope(self) -> Scope:
        """The notation's meanings, under its hypotheses."""
        if not self.notation.hypotheses:
            return self.notation.scope()
        plain, rules = Judge(replace(self.notation, hypotheses=())), []
        for hypothesis in self.notation.hypotheses:
            for statement in syntax.statements(hypothesis):
                if statement.relations != ["="]:
                    raise Unreadable(f"the hypothesis ${statement.latex}$ is not one equation")
                for left, right in plain.sides(statement):
                    rules += anysize.rules(left, right)
        return replace(self.notation.scope(), rules=rules, used=plain.scope.used)

    def premises(self) -> list[str]:
        """Return all that the statements judged so far have taken for granted, as Markdown."""
        given = self.notation.premises
        facts = [fact for name in given if name in self.scope.used for fact in given[name]]
        facts += [f"${hypothesis}$" for hypothesis in self.notation.hypotheses]
        for left, value in self.against.items():
            latex = value if isinstance(value, str) else as_latex(value)
            facts.append(f"that the left side ${left}$ stands for ${latex}$")
        return list(dict.fromkeys(facts))

    def objection(self, statements: list[Statement]) -> str | None:
        """Say what is wrong with the first false statement, if there is one."""
        for statement in statements:
            relations = statement.relations or ["="]
            for sides in self.sides(statement):
                for number, (left, right) in enumerate(pairwise(sides), start=1):
                    if why := self.compare(left, relations[number - 1], right):
                        return f"in ${statement.latex}$, sides {number} and {number + 1} {why}"
        return None

    def sides(self, statement: Statement) -> Iterator[list[Value]]:
        """Work out the sides of a statement, once for each value of its free indices."""
        first, *others = statement.sides
        outside = {syntax.expression(latex): value for latex, value in self.against.items()}
        if first not in outside and (not others or r"\leftarrow" in statement.relations):
            raise Unreadable(f"nothing is given to compare ${statement.latex}$ with")
        others = others or [self._objective(first)]

        def cases(bound: Bound) -> Iterator[list[Value]]:
            try:
                rest = [self.scope.value(side, bound) for side in others]
                yield [left_side(bound), *rest]
            except Unbound as unbound:
                (index,) = unbound.args
                for label in self.scope.ranges[index]:
                    yield from cases({**bound, index: label})

        def left_side(bound: Bound) -> Value:
            if first not in outside:
                return self.scope.value(first, bound)
            return self._outside(outside[first], first, bound)

        return cases({})

    def _objective(self, problem: Tree) -> Tree:
        """Return what a problem minimises. In numbers, its value at a solution can be compared."""
        head, *objective = syntax.factors(problem) or [problem]
        if not self.notation.is_numeric or head.children[0] != r"\min":
            raise Unreadable("it states no relation")
        return Tree("product", objective)

    def _outside(self, value: Any, side: Tree, bound: Bound) -> Value:
        if isinstance(value, str):
            return self.scope.value(syntax.expression(value), bound)
        return self.notation.member(value, side, bound)

    def compare(self, left: Value, relation: str, right: Value) -> str | None:
        """Say how two values fail a relation, if they do."""
        gap = difference(left, right)
        if self.tight or relation in EQUALITIES:
            if not self.notation.is_numeric:
                return None if self.vanishes(gap) else "are not the same"
            largest = np.abs(gap).max()
            return None if largest <= self.within else f"differ by {largest:.2g}"

        if relation == r"\succeq" and isinstance(gap, np.ndarray):
            gap = np.linalg.eigvalsh(gap + gap.T)[0] / 2
        if is_matrix(gap):
            raise Unreadable(f"`{relation}` cannot be tested between these matrices")
        room = -gap if relation == r"\le" else gap
        if self.notation.is_numeric:
            return None if room >= -self.within else f"are in the wrong order, by {-room:.2g}"
        is_in_order = sp.factor(room).is_nonnegative
        if is_in_order is None:
            raise Unreadable("SymPy cannot tell which side of an inequality is the larger")
        return None if is_in_order else "are in the wrong order"

    def vanishes(self, value: Value) -> bool:
        """Whether a value is zero: within the tolerance, or identically under the hypotheses."""
        if self.notation.is_numeric:
            return bool(np.abs(value).max() <= self.within)
        return self.scope.vanishes(value)


def difference(left: Value, right: Value) -> Value:
    """Return left − right. Here alone, a plain 0 may stand for a matrix."""
    if is_matrix(left) and not is_matrix(right) and right == 0:
        return left
    if is_matrix(right) and not is_matrix(left) and left == 0:
        return times(-1, right)
    return subtract(left, right)

"""Works out the value of an expression."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import sympy as sp
from lark import Token, Tree

from . import anysize, arithmetic, syntax
from .anysize import AnySize, Rule
from .arithmetic import Value, add, times, transpose
from .names import Bound, Name, Ranges, bindings, is_name, name_of
from .text import Unreadable

_FUNCTIONS = set(map(Name, arithmetic.FUNCTIONS))


@dataclass(frozen=True)
class Definition:
    """A formula that is worked out anew wherever its name is used, so that derivatives see through it."""

    body: Tree
    bound: Bound
    parameters: tuple[Name, ...] = ()


@dataclass(frozen=True)
class Scope:
    """The meaning of every name."""

    meanings: Mapping[Name, Value]
    ranges: Ranges
    units: Mapping[str, AnySize]  # entry l of a vector is its product with the unit vector of l
    is_numeric: bool
    rules: Sequence[Rule] = ()  # the hypotheses
    outer: "Scope | None" = None
    rebound: frozenset[Name] = frozenset()  # the names that mean something else out there
    held: frozenset[Name] = frozenset()  # what a variable of differentiation is defined by
    used: set[Name] = field(default_factory=set)  # the names that have been looked up
    _known: dict[Name, Value] = field(default_factory=dict)
    _pending: set[Name] = field(default_factory=set)  # the names whose working out has begun

    def changed(self, meanings: Mapping[Name, Value]) -> "Scope":
        merged = {**self.meanings, **meanings}
        fresh: dict = {"used": set(), "_known": {}, "_pending": set()}
        return replace(self, meanings=merged, outer=self, rebound=frozenset(meanings), **fresh)

    @property
    def depth(self) -> int:
        return self.outer.depth + 1 if self.outer else 0

    def vanishes(self, value: Value) -> bool:
        """Whether a symbolic value is identically zero, under the hypotheses."""
        return arithmetic.is_zero(anysize.rewritten(value, self.rules))

    def value(self, tree: Tree, bound: Bound) -> Value:
        def part(number: int = 0) -> Value:
            return self.value(tree.children[number], bound)

        match tree.data:
            case "sum":
                return self._sum(tree.children, bound)
            case "product":
                return self._product(tree.children, bound)
            case "factor":
                return self._product([tree], bound)
            case "number":
                digits = str(tree.children[0]).replace(" ", "")
                return float(digits) if self.is_numeric else sp.Rational(digits)
            case "bracket" if len(tree.children) == 1:
                return part()
            case "quotient":
                if tree.children[0].data == "product":
                    _require_no_operator(tree.children[0])
                return arithmetic.divide(part(0), self._divisor(part(1)))
            case "root":
                return arithmetic.root(part())
            case "absolute":
                return arithmetic.absolute(part())
            case "norm":
                inside = part()
                return arithmetic.root(arithmetic.inner(inside, inside))
            case "inner":
                return arithmetic.inner(part(0), part(1))
            case "matrix":
                rows = [[self.value(e, bound) for e in row.children] for row in tree.children]
                return arithmetic.matrix(rows, self.is_numeric)
            case "derivative":
                return self._fraction_of_partials(tree, bound)
        raise Unreadable("it has a list of arguments without a function")

    def _divisor(self, value: Value) -> Value:
        """Refuse a zero, however it is written. SymPy would cancel it against itself."""
        is_zero = not np.any(value) if self.is_numeric else self.vanishes(value)
        if is_zero:
            raise Unreadable("it divides by zero")
        return value

    def _sum(self, parts: list[Tree], bound: Bound) -> Value:
        terms, sign = [], 1
        for part in parts:
            if isinstance(part, Token):
                sign = 1 if part == "+" else -1
            else:
                terms.append(times(sign, self.value(part, bound)))
        return reduce(add, terms)

    def _product(self, factors: list[Tree], bound: Bound) -> Value:
        if not factors:
            raise Unreadable("an operator has nothing to act on")
        rest, values = list(factors), []
        while rest:
            values.append(self._take(rest, bound))
        return reduce(times, values)

    def _take(self, rest: list[Tree], bound: Bound) -> Value:
        """Remove the first factor from the list, with whatever it acts on, and return the value."""
        factor = rest.pop(0)
        if factor.data == "operator":  # it acts on all that follows it in the product
            operand = rest.copy()
            rest.clear()
            return self._operator(factor, operand, bound)
        if not is_name(factor):
            return self._with_scripts(self.value(factor.children[0], bound), factor, bound)

        name, entry, exponent = self._look_up(factor, bound)
        function = self._function(name)
        following = rest[0].children[0] if rest else None
        if function and exponent and isinstance(following, Tree):
            raise Unreadable(f"a power stands between {name} and its argument")
        if function and isinstance(following, Tree) and following.data == "bracket":
            arguments = [self.value(argument, bound) for argument in following.children]
            value = self._with_scripts(function(*arguments), rest.pop(0), bound)
        elif function and not isinstance(self.meanings[name], Definition):
            if not rest:
                raise Unreadable(f"{name} has no argument")
            value = function(self._take(rest, bound))
            if rest:
                raise Unreadable(f"no bracket says where the argument of {name} ends")
        else:
            value = self._of_name(name)
        return self._raised(self._entry(value, entry), exponent, bound)

    def _look_up(self, factor: Tree, bound: Bound) -> tuple[Name, list[str], list[str]]:
        """Return the longest name that is known, and the rest of the subscript and superscript."""
        whole = name_of(factor, self.ranges, bound)
        entry = [str(label) for label in whole.below if label in self.units]
        below = tuple(label for label in whole.below if label not in self.units)
        for cut in range(len(whole.above), -1, -1):
            name = Name(whole.symbol, below, whole.above[:cut])
            if name in self.meanings:
                self._use(name)
                return name, entry, syntax.script(factor, "SUPERSCRIPT")[cut:]
        raise Unreadable(f"nothing says what {whole} stands for")

    def _use(self, name: Name) -> None:
        self.used.add(name)
        if self.outer and name not in self.rebound:
            self.outer._use(name)

    def _is_rebound(self, name: Name) -> bool:
        return name in self.rebound or bool(self.outer and self.outer._is_rebound(name))

    def _of_name(self, name: Name) -> Value:
        meaning = self.meanings[name]
        if not isinstance(meaning, Definition):
            return meaning
        if name not in self._known:
            if name in self._pending:
                raise Unreadable(f"{name} is defined by itself")
            self._pending.add(name)
            self._known[name] = self.value(meaning.body, meaning.bound)
        return self._known[name]

    def _function(self, name: Name) -> Callable[..., Value] | None:
        meaning = self.meanings[name]
        if not isinstance(meaning, Definition):
            return meaning if callable(meaning) and not isinstance(meaning, sp.Basic) else None

        def call(*arguments: Value) -> Value:
            if len(arguments) != len(meaning.parameters):
                raise Unreadable(f"{name} takes {len(meaning.parameters)} argument(s)")
            inside = self.changed(dict(zip(meaning.parameters, arguments, strict=True)))
            return inside.value(meaning.body, meaning.bound)

        return call if meaning.parameters else None

    def _with_scripts(self, value: Value, factor: Tree, bound: Bound) -> Value:
        entry = self._entry(value, syntax.script(factor, "SUBSCRIPT"))
        return self._raised(entry, syntax.script(factor, "SUPERSCRIPT"), bound)

    def _unit(self, entry: list[str]) -> Value:
        """Return the vector or matrix that is one in this entry, and zero elsewhere."""
        if len(entry) > 2 or not self.units.keys() >= set(entry):
            raise Unreadable(f"{''.join(entry)} is not the index of an entry")
        row, *column = (self.units[index] for index in entry)
        return times(row, transpose(column[0])) if column else row

    def _entry(self, value: Value, entry: list[str]) -> Value:
        if not entry:
            return value
        return arithmetic.inner(self._unit(entry), value)

    def _raised(self, value: Value, exponent: list[str], bound: Bound) -> Value:
        if not exponent:
            return value
        if exponent == [r"\top"]:
            return transpose(value)
        power = self._of_tokens(exponent, bound)
        if not self.is_numeric and not getattr(power, "is_positive", False):
            is_matrix = arithmetic.is_matrix(value)
            self._divisor(arithmetic.determinant(value) if is_matrix else value)
        return arithmetic.power(value, power)

    def _of_tokens(self, tokens: list[str], bound: Bound) -> Value:
        return self.value(syntax.expression(" ".join(tokens)), bound)

    def _operator(self, operator: Tree, operand: list[Tree], bound: Bound) -> Value:
        below = syntax.script(operator, "SUBSCRIPT")
        above = syntax.script(operator, "SUPERSCRIPT")
        if operator.children[0] == r"\sum":
            cases = bindings(self._summed(below, above, bound), self.ranges)
            return reduce(add, (self._product(operand, {**bound, **case}) for case in cases))
        if operator.children[0] == r"\min":
            raise Unreadable("a minimum cannot be worked out")
        variables = syntax.factors(syntax.expression(" ".join(below)))
        if above or not variables:
            raise Unreadable("a derivative is not with respect to a name")
        return self._derivative(operand, variables, bound)

    def _summed(self, below: list[str], above: list[str], bound: Bound) -> list[str]:
        """Return the indices of a sum. Its limits, if it has any, must be those of their range."""
        has_limits = "=" in below or bool(above)
        indices = below[:1] if has_limits else [token for token in below if token != ","]
        if not self.ranges.keys() >= set(indices):
            raise Unreadable(f"nothing says what {', '.join(indices)} runs over")
        if has_limits:
            last = self.ranges[indices[0]][-1]
            if below[1:] != ["=", "1"] or not above or self._of_tokens(above, bound) != last:
                raise Unreadable(f"the sum over {indices[0]} does not run from 1 to {last}")
        return indices

    def _fraction_of_partials(self, tree: Tree, bound: Bound) -> Value:
        _, order, operand, *denominator = tree.children
        variables: list[Tree] = []
        for factor in denominator[1::2]:
            is_twice = syntax.script(factor, "SUPERSCRIPT") == ["2"]
            once = Tree("factor", [part for part in factor.children if part != "^ { 2 }"])
            variables += [once, once] if is_twice else [factor]
        if (order or "^ { 1 }") != f"^ {{ {len(variables)} }}":
            raise Unreadable("the order of a derivative is not the number of its variables")
        return self._derivative(operand.children, variables, bound)

    def _derivative(self, operand: list[Tree], variables: list[Tree], bound: Bound) -> Value:
        """Differentiate by working the operand out again, with another value for the variable."""
        if not variables:
            return self._product(operand, bound)
        name, entry, exponent = self._look_up(variables[0], bound)
        if exponent:
            raise Unreadable(f"it differentiates with respect to a power of {name}")

        held = self.held | self._ingredients(name, operand, bound)

        def function(point: Value) -> Value:
            moved = replace(self.changed({name: point}), held=held)
            return moved._derivative(operand, variables[1:], bound)

        point = self._of_name(name)
        if entry:
            return arithmetic.slope(function, point, self._unit(entry), self.depth)
        return arithmetic.gradient(function, point, self.depth)

    def _ingredients(self, name: Name, operand: list[Tree], bound: Bound) -> set[Name]:
        """Return the names that a variable is defined by. Refuse it unless it can change alone.

        If d is defined by x − w, it does not notice a change of z, although z = x − w.
        """
        if name in self.held:
            raise Unreadable(
                f"it differentiates by {name}, and by something that {name} defines"
            )
        if self._is_rebound(name):
            return set()
        self._product(operand, bound)  # it must have a value at the point itself
        of_name = self.changed({})
        point = of_name._of_name(name)
        of_operand = self.changed({name: arithmetic.another_like(point)})
        value = of_operand._product(operand, bound)

        if isinstance(self.meanings[name], Definition):
            own = of_name.used - of_operand.used - _FUNCTIONS
            has_freedom = any(not isinstance(self.meanings[n], Definition) for n in own)
            can_change = name in of_operand.used and has_freedom
        elif self.is_numeric:
            can_change = name in of_operand.used
        else:
            can_change = not anysize.unknowns(point) & anysize.unknowns(value)
        if not can_change:
            raise Unreadable(f"what it differentiates is not defined as a function of {name}")
        return of_name.used


def _require_no_operator(numerator: Tree) -> None:
    if any(factor.data == "operator" for factor in numerator.children):
        raise Unreadable(
            "no bracket says whether a sum or a derivative goes on after the slash"
        )

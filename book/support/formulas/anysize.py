"""Matrices whose sizes are symbols, in a normal form in which equal things look equal.

A matrix is a sum of words. A word is a product of SymPy's matrix symbols and their transposes,
and its coefficient is an ordinary SymPy scalar. Any part of a word that closes to 1×1, and any
trace, becomes a scalar symbol of its own, and so commutes.

SymPy is therefore never asked for a matrix derivative, only for scalar ones. That matters: in
version 1.14 its derivative of log det is silently zero, and that of a quotient of traces loses
a term. Here a quotient is a scalar like any other, and there are no determinants.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import chain
from operator import matmul
from typing import Any

import sympy as sp

Word = tuple[sp.MatrixExpr, ...]
_TRACES: dict[sp.Symbol, Word] = {}


class _Symmetric(sp.MatrixSymbol):
    def _eval_transpose(self) -> "_Symmetric":
        return self


@dataclass(frozen=True, eq=False)
class AnySize:
    """A matrix, as the coefficient of each word. The empty word is the identity."""

    terms: dict[Word, sp.Expr]
    shape: tuple[Any, Any]

    @property
    def T(self) -> "AnySize":
        terms = {_transposed(word): factor for word, factor in self.terms.items()}
        return AnySize(terms, self.shape[::-1])

    def __add__(self, other: "AnySize") -> "AnySize":
        terms = dict(self.terms)
        for word, factor in other.terms.items():
            terms[word] = terms.get(word, 0) + factor
        return AnySize(terms, self.shape)

    def __mul__(self, scalar: sp.Expr) -> "AnySize":
        return AnySize(
            {word: factor * scalar for word, factor in self.terms.items()}, self.shape
        )

    def __matmul__(self, other: "AnySize") -> "AnySize":
        terms: dict[Word, sp.Expr] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                word, scalar = _without_scalars(left + right)
                terms[word] = terms.get(word, 0) + a * b * scalar
        return AnySize(terms, (self.shape[0], other.shape[1]))

    def trace(self) -> sp.Expr:
        traces = (factor * _trace(word, self.shape[0]) for word, factor in self.terms.items())
        return sp.Add(*traces)


def unknown(name: str, rows: Any, columns: Any, symmetric: bool = False) -> AnySize:
    """Return a matrix about which nothing else is known."""
    kind = _Symmetric if symmetric else sp.MatrixSymbol
    return _product((kind(f"{name}:{rows}×{columns}:{symmetric:d}", rows, columns),), rows)


def identity(size: Any) -> AnySize:
    return AnySize({(): sp.S.One}, (size, size))


def _product(word: Word, rows: Any) -> AnySize:
    letters = (AnySize({(letter,): sp.S.One}, letter.shape) for letter in word)
    return reduce(matmul, letters, identity(rows))


@cache
def _transposed(word: Word) -> Word:
    return tuple(letter.T for letter in reversed(word))


def _rotations(word: Word) -> list[Word]:
    return [word[i:] + word[:i] for i in range(len(word))]


@cache
def _without_scalars(word: Word) -> tuple[Word, sp.Expr]:
    """Take out every run of letters that starts with a row and ends with a column."""
    kept: Word = ()
    run: Word = ()
    scalar = sp.S.One
    for letter in word:
        run += (letter,)
        if letter.shape[1] != 1:
            continue
        if run[0].shape[0] == 1:
            scalar *= _symbol(run)
        else:
            kept += run
        run = ()
    return kept + run, scalar


def _trace(word: Word, size: Any) -> sp.Expr:
    if not word:
        return size
    for rotated in _rotations(word):
        if rotated[0].shape[0] == 1:
            return _without_scalars(rotated)[1]
    return _symbol(word)


@cache
def _symbol(word: Word) -> sp.Symbol:
    """Return the symbol of a word's trace, which rotating and transposing the word do not change."""
    first = min(_rotations(word) + _rotations(_transposed(word)), key=str)
    symbol = sp.Symbol(f"Tr{first}", real=True)
    _TRACES[symbol] = word
    return symbol


def unknowns(value: Any) -> set[sp.Basic]:
    """Return the scalar and matrix symbols that a value depends on, within its traces too."""
    if isinstance(value, AnySize):
        parts = [*chain(*value.terms), *value.terms.values()]
        return set().union(*map(unknowns, parts))
    symbols: set[sp.Basic] = getattr(value, "free_symbols", set())
    letters = chain(*(_TRACES[symbol] for symbol in symbols & _TRACES.keys()))
    return set(symbols - _TRACES.keys()).union(*map(unknowns, letters))


def gradient(change: sp.Expr, direction: AnySize) -> AnySize:
    """Return the G for which a scalar that is linear in the direction Δ equals Tr(ΔᵀG)."""
    ((letter,),) = direction.terms
    total = AnySize({}, direction.shape)
    for symbol in change.free_symbols & _TRACES.keys():
        word = _TRACES[symbol]
        for first, *rest in _rotations(word) + _rotations(_transposed(word)):
            if first == letter.T:
                total += _product(tuple(rest), direction.shape[0]) * change.diff(symbol)
                break
    return total


@dataclass(frozen=True)
class Rule:
    """A hypothesis, used to replace one word, or one trace, by something equal."""

    old: Word | sp.Symbol
    new: Any


def rules(left: Any, right: Any) -> list[Rule]:
    """Turn the hypothesis left = right into rules."""
    if isinstance(left, sp.Symbol):
        return [Rule(left, right)]
    if not isinstance(left, AnySize) or list(left.terms.values()) != [1]:
        raise ValueError("the left side of a hypothesis must be a single product")
    right = AnySize({}, left.shape) if right == 0 else right
    if getattr(right, "shape", None) != left.shape:
        raise ValueError("the two sides of a hypothesis differ in shape")
    (word,) = left.terms
    return [Rule(word, right), Rule(_transposed(word), right.T)]


def rewritten(value: Any, hypotheses: Sequence[Rule]) -> Any:
    """Apply the rules until none applies."""
    if not hypotheses:
        return value
    if isinstance(value, AnySize):
        total = AnySize({}, value.shape)
        for word, factor in value.terms.items():
            changed = _replaced(word, hypotheses)
            matrix = (
                rewritten(changed, hypotheses) if changed else _product(word, value.shape[0])
            )
            total += matrix * rewritten(factor, hypotheses)
        return total

    changes = {rule.old: rule.new for rule in hypotheses if rule.old in value.free_symbols}
    for symbol in value.free_symbols & _TRACES.keys() - changes.keys():
        for word in _rotations(_TRACES[symbol]):
            if changed := _replaced(word, hypotheses):
                changes[symbol] = changed.trace()
                break
    return rewritten(sp.sympify(value.xreplace(changes)), hypotheses) if changes else value


def _replaced(word: Word, hypotheses: Sequence[Rule]) -> AnySize | None:
    for rule in hypotheses:
        if not isinstance(rule.old, tuple):
            continue
        for start in range(len(word)):
            end = start + len(rule.old)
            if word[start:end] == rule.old:
                before = _product(word[:start], word[0].shape[0])
                return before @ rule.new @ _product(word[end:], rule.new.shape[1])
    return None

"""The operations in a formula, on scalars and on three kinds of matrix.

A matrix is a NumPy array of numbers, a SymPy matrix of symbols, or `AnySize`. A vector is a
column, and a 1×1 product is a scalar. Nothing is broadcast, so that a lost transpose is an error.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from scipy.linalg import fractional_matrix_power

from . import anysize
from .anysize import AnySize
from .text import Unreadable

Value = Any
_STEP = 1e-3  # of the five-point difference, which then errs by about 10⁻¹²


def is_matrix(a: Value) -> bool:
    return isinstance(a, np.ndarray | sp.MatrixBase | AnySize)


def _size(a: Value) -> str:
    return "{}×{}".format(*a.shape) if is_matrix(a) else "a scalar"


def matrix(rows: list[list[Value]], is_numeric: bool) -> Value:
    if len({len(row) for row in rows}) > 1 or any(is_matrix(a) for row in rows for a in row):
        raise Unreadable("a matrix needs equally many scalars in each row")
    return np.array(rows, dtype=float) if is_numeric else sp.Matrix(rows)


def add(a: Value, b: Value) -> Value:
    if _size(a) != _size(b):
        raise Unreadable(f"it adds or compares {_size(a)} and {_size(b)}")
    return a + b


def times(a: Value, b: Value) -> Value:
    if not is_matrix(b):
        return a * b
    if not is_matrix(a):
        return b * a
    if a.shape[1] != b.shape[0]:
        raise Unreadable(f"it multiplies {_size(a)} by {_size(b)}")
    product = a @ b
    return product.trace() if product.shape == (1, 1) else product


def subtract(a: Value, b: Value) -> Value:
    return add(a, times(-1, b))


def transpose(a: Value) -> Value:
    return a.T if is_matrix(a) else a


def power(a: Value, exponent: Value) -> Value:
    if is_matrix(exponent) or isinstance(a, AnySize):
        raise Unreadable(f"it raises {_size(a)} to a power that is {_size(exponent)}")
    if isinstance(a, np.ndarray):
        return fractional_matrix_power(_square(a), exponent)
    return (_square(a) if is_matrix(a) else a) ** exponent


def divide(a: Value, b: Value) -> Value:
    if is_matrix(b):
        raise Unreadable(f"it divides by {_size(b)}")
    return times(a, 1 / b)


def _square(a: Value) -> Value:
    if not is_matrix(a) or a.shape[0] != a.shape[1]:
        raise Unreadable(f"it needs a square matrix where it has {_size(a)}")
    return a


def trace(a: Value) -> Value:
    return _square(a).trace() if is_matrix(a) else a


def inner(a: Value, b: Value) -> Value:
    return trace(times(transpose(a), b))


def determinant(a: Value) -> Value:
    if isinstance(a, AnySize):
        raise Unreadable("a determinant needs a matrix of a fixed size")
    return np.linalg.det(_square(a)) if isinstance(a, np.ndarray) else _square(a).det()


def absolute(a: Value) -> Value:
    if is_matrix(a):
        raise Unreadable(f"it takes the absolute value of {_size(a)}")
    return abs(a)


def _elementary(name: str) -> Callable[[Value], Value]:
    def function(a: Value) -> Value:
        if is_matrix(a):
            raise Unreadable(f"it takes the {name} of {_size(a)}")
        return getattr(sp if isinstance(a, sp.Basic) else np, name)(a)

    return function


root = _elementary("sqrt")
FUNCTIONS = {
    r"\exp": _elementary("exp"),
    r"\ln": _elementary("log"),
    r"\det": determinant,
    r"\operatorname{Tr}": trace,
}


@cache
def arbitrary(name: str, derivatives: tuple[int, ...] = ()) -> Any:
    """Return a smooth function about which nothing else is known."""

    def fdiff(self: sp.Function, argindex: int = 1) -> sp.Expr:
        return arbitrary(name, tuple(sorted((*derivatives, argindex))))(*self.args)

    members = {"fdiff": fdiff, "is_arbitrary": True}
    return type(name + "".join(map(str, derivatives)), (sp.Function,), members)


def slope(
    function: Callable[[Value], Value], point: Value, direction: Value, depth: int
) -> Value:
    """Differentiate a scalar function at a point, along a direction.

    A derivative inside another has a greater `depth`, which keeps their variables apart.
    """

    def along(t: Value) -> Value:
        value = function(add(point, times(t, direction)))
        if is_matrix(value):
            raise Unreadable(f"it differentiates {_size(value)}")
        return value

    if isinstance(point, float | np.ndarray):
        near, far = (along(h) - along(-h) for h in (_STEP, 2 * _STEP))
        return (8 * near - far) / (12 * _STEP)
    t = sp.Symbol(f"step {depth}", real=True)
    return _at_zero(along(t), t)


@cache
def _at_zero(value: sp.Expr, t: sp.Symbol) -> sp.Expr:
    derivative = sp.diff(value, t)
    # SymPy gives |t| the slope sign(t), and so the slope 0 at its corner.
    if any(is_zero(sign.xreplace({t: sp.S.Zero})) for sign in derivative.atoms(sp.sign)):
        raise Unreadable("it differentiates where there is no derivative")
    return derivative.xreplace({t: sp.S.Zero})


def another_like(point: Value) -> Value:
    """Return a value of the same shape that has no unknown in common with this one."""
    if isinstance(point, AnySize):
        return anysize.unknown("another", *point.shape)
    if isinstance(point, sp.MatrixBase):
        return point.applyfunc(lambda _: sp.Dummy(real=True))
    return sp.Dummy(real=True) if isinstance(point, sp.Basic) else point


def gradient(function: Callable[[Value], Value], point: Value, depth: int) -> Value:
    """Differentiate a scalar function at a point, by each of its entries."""
    if not is_matrix(point):
        return slope(function, point, 1, depth)
    if isinstance(point, AnySize):
        direction = anysize.unknown(f"direction {depth}", *point.shape)
        return anysize.gradient(slope(function, point, direction, depth), direction)
    kind = np.array if isinstance(point, np.ndarray) else sp.Matrix
    units = np.eye(np.prod(point.shape), dtype=int).reshape(-1, *point.shape)
    return kind([slope(function, point, kind(unit), depth) for unit in units]).reshape(
        *point.shape
    )


def is_zero(a: Value) -> bool:
    """Whether SymPy can show that a scalar, or every entry of a matrix, is identically zero."""
    if is_matrix(a):
        return all(map(is_zero, a.terms.values() if isinstance(a, AnySize) else a))
    return _is_zero_scalar(sp.sympify(a))


@cache
def _is_zero_scalar(a: sp.Expr) -> bool:
    if a.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        raise Unreadable("it has no finite value")
    calls = [call for call in a.atoms(sp.Function) if getattr(call, "is_arbitrary", False)]
    a = a.xreplace(
        {call: sp.Symbol(str(call.func(*map(sp.cancel, call.args)))) for call in calls}
    )

    # One point refutes most false formulas, long before they could be expanded.
    symbols = sorted(a.free_symbols, key=str)
    point = np.random.default_rng(0).integers(100, 200, len(symbols))
    value = a.xreplace({s: sp.Rational(v, 150) for s, v in zip(symbols, point, strict=True)})
    if 1e-20 < abs(complex(sp.N(value, 30))) < np.inf:
        return False
    numerator = sp.expand(sp.numer(sp.together(a)))
    return numerator == 0 or sp.simplify(numerator) == 0

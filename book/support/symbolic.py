"""The cost's definition in SymPy, and the means to compare formulas with it and with the package."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy as sp
from IPython.display import Math, display


def equation(*sides: Any) -> None:
    """Display the sides joined by equals signs. A string is LaTeX; anything else is printed by SymPy."""
    display(
        Math(" = ".join(side if isinstance(side, str) else sp.latex(side) for side in sides))
    )


def is_zero(expression: Any) -> bool:
    """Whether an expression, or every entry of a matrix, is identically zero."""
    entries = expression if isinstance(expression, sp.MatrixBase) else [expression]
    numerators = (sp.expand(sp.numer(sp.together(entry))) for entry in entries)
    return all(
        top == 0 or (not top.is_polynomial() and sp.simplify(top) == 0) for top in numerators
    )


def matrix(name: str, rows: int, columns: int = 1) -> sp.Matrix:
    """Return a matrix, or a column, of real symbols."""
    return sp.Matrix(
        rows,
        columns,
        lambda i, j: sp.Symbol(f"{name}_{i + 1}{j + 1 if columns > 1 else ''}", real=True),
    )


def derivative(scalar: Any, variables: sp.Matrix) -> sp.Matrix:
    """Differentiate a scalar by each entry of a matrix."""
    return variables.applyfunc(lambda variable: sp.diff(scalar, variable))


class Example:
    """One example, its two winners and an M×N matrix Ω, with the cost written out from its definition."""

    def __init__(self, M: int = 2, N: int = 2) -> None:
        self.x, self.w_plus, self.w_minus = matrix("x", N), matrix("w^+", N), matrix("w^-", N)
        self.omega, self.gamma = matrix("Omega", M, N), sp.Symbol("gamma", positive=True)
        self.theta = sp.Matrix([*self.w_plus, *self.w_minus, *self.omega])
        self.z_plus, self.z_minus = self.x - self.w_plus, self.x - self.w_minus
        self.d_plus, self.d_minus = (
            (self.omega * z).dot(self.omega * z) for z in (self.z_plus, self.z_minus)
        )
        self.e = (self.d_plus - self.d_minus) / (self.d_plus + self.d_minus)
        self.cost = 1 / (1 + sp.exp(-self.gamma * self.e))

    def at_random(
        self, expression: Any, count: int = 10
    ) -> Iterator[tuple[np.ndarray, tuple[Any, ...]]]:
        """Yield the expression's value at random points, each with the arguments that give the package that point."""
        function = sp.lambdify([*self.x, *self.theta, self.gamma], expression, cse=True)
        rng = np.random.default_rng(0)
        for _ in range(count):
            X, W, omega = (
                rng.normal(size=(rows, len(self.x))) for rows in (1, 2, self.omega.rows)
            )
            gamma = rng.uniform(0.5, 5)
            yield (
                np.array(function(*X.ravel(), *W.ravel(), *omega.ravel(), gamma)),
                (X, [0], W, [0, 1], omega, gamma),
            )

"""Whether a column tells more of the class than some others do: a one-sided t-test of a partial correlation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtr

from ..._core import Array
from .rows import Sample

_JITTER = 1e-8  # on the diagonal, since two partners may be copies
_NOTHING = 1e-6  # of a sum of squares. If no more is left, the partners have explained it all.


@dataclass(frozen=True)
class Half:
    """The columns of one half, beside the classes' indicators, a constant and the nuisance.

    The rows of one class in one group are averaged into one, since they are not independent.
    """

    values: Array
    products: Array
    is_measured: Array  # for the columns
    n_classes: int

    @classmethod
    def of(cls, half: Sample) -> Self:
        n_classes = len(half.classes)
        y = half.table.y
        measured = half.is_measured
        n_columns = measured.shape[1]
        design = half.design[:, np.ptp(half.design, axis=0) > 0]
        design = (design - design.mean(axis=0)) / design.std(axis=0)
        values = np.column_stack([half.table.X, np.eye(n_classes)[y], np.ones(len(y)), design])

        cells, index = np.unique(half.units * n_classes + y, return_inverse=True)
        if len(cells) < len(y):
            weights = np.ones_like(values)
            weights[:, :n_columns] = measured + 1e-9  # a filled gap counts only if the cell has nothing else
            totals = _sums(weights, index)
            values = _sums(values * weights, index) / totals
            measured = totals[:, :n_columns] > 0.5
        return cls(values, values.T @ values, measured, n_classes)

    def p_value(self, column: int, partners: Array, pattern: Array) -> float:
        """Return the chance that luck makes a column follow a pattern over the classes so closely, given its partners.

        Rows in which the column itself is missing do not count.
        """
        n_columns = self.is_measured.shape[1]
        first_given = n_columns + self.n_classes
        tested = np.append(column, np.arange(n_columns, first_given))
        given = np.append(np.flatnonzero(partners), np.arange(first_given, len(self.products)))
        both = np.append(tested, given)
        lacking = self.values[~self.is_measured[:, column]][:, both]
        left = _regressed_out(self.products[np.ix_(both, both)] - lacking.T @ lacking, len(tested))

        of_column = left[0, 0]
        of_pattern = pattern @ left[1:, 1:] @ pattern
        freedom = len(self.values) - len(lacking) - len(given) - 1
        if freedom < 1 or of_column < _NOTHING or of_pattern <= _NOTHING * (pattern @ pattern):
            return 1.0
        r = left[0, 1:] @ pattern / np.sqrt(of_column * of_pattern)
        t = r * np.sqrt(freedom / max(1 - r * r, 1e-15))
        return float(stdtr(freedom, -t))


def _regressed_out(products: Array, n: int) -> Array:
    """Return the sums of products of the first n variables' residuals, given the others."""
    given = products[n:, n:] + _JITTER * np.eye(len(products) - n)
    return products[:n, :n] - products[:n, n:] @ np.linalg.solve(given, products[n:, :n])


def _sums(values: Array, index: Array) -> Array:
    totals = np.zeros((index.max() + 1, values.shape[1]))
    np.add.at(totals, index, values)
    return totals

"""Minimisers for the GMLVQ cost.

Pass one to an estimator as ``solver=``, or call its :meth:`~Solver.minimize` on an
:class:`Objective`. BFGS and L-BFGS take any function that returns a value and a gradient.
"""

from .._core.objective import Examples, Objective
from ._base import DivergenceError, Result, Solver
from ._quasi_newton import BFGS, LBFGS
from ._stochastic import SGD, VSGD
from ._waypoint import Waypoint

__all__ = [
    "BFGS",
    "LBFGS",
    "SGD",
    "VSGD",
    "DivergenceError",
    "Examples",
    "Objective",
    "Result",
    "Solver",
    "Waypoint",
]

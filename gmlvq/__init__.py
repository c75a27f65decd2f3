"""Generalized Matrix Learning Vector Quantization: prototypes and a metric that a person can read.

The algorithm of the thesis and the paper is in `_core`, `solvers` and `penalties`. `_estimators` gives it
scikit-learn's interface and more, such as the training under the default penalty, in `sparse.py`.
`_toolkit` tunes, selects and validates with those.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import penalties, solvers, theory
from ._estimators.explain import Explanation
from ._estimators.io import load, save
from ._estimators.models import GLVQ, GMLVQ, GRLVQ, LGMLVQ
from .theory._derivatives import cost_and_gradient

if TYPE_CHECKING:
    from ._toolkit import GMLVQCV, StabilitySelection, Validation, validate

__version__ = "1.2.0"
__all__ = [
    "GLVQ",
    "GMLVQ",
    "GMLVQCV",
    "GRLVQ",
    "LGMLVQ",
    "Explanation",
    "StabilitySelection",
    "Validation",
    "cost_and_gradient",
    "datasets",
    "load",
    "penalties",
    "plots",
    "save",
    "solvers",
    "theory",
    "validate",
]


def __getattr__(name: str) -> Any:
    """Load the remaining public names on demand."""
    if name in ("datasets", "plots"):
        return import_module(f"gmlvq.{name}")
    if name in __all__:
        return getattr(import_module("gmlvq._toolkit"), name)
    raise AttributeError(f"module 'gmlvq' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]

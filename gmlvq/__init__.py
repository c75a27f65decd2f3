"""Generalized Matrix Learning Vector Quantization: prototypes and a metric that a person can read."""

from importlib import import_module
from types import ModuleType

from . import penalties, solvers, theory
from ._core.gradient import cost_and_gradient
from ._estimators.explanation import Explanation
from ._estimators.models import GLVQ, GMLVQ, GRLVQ, LGMLVQ
from ._search.estimator import GMLVQCV
from ._selection.estimator import StabilitySelection
from ._storage.archive import load, save
from ._validation.result import Validation
from ._validation.run import validate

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


def __getattr__(name: str) -> ModuleType:
    if name in ("datasets", "plots"):  # on demand: they bring in pooch and Matplotlib
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

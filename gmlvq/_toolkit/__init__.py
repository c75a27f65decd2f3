"""Tools around the estimators: tuning, feature selection, validation and reading files."""

from .search.estimator import GMLVQCV
from .selection.estimator import StabilitySelection
from .validation.result import Validation
from .validation.run import validate

__all__ = ["GMLVQCV", "StabilitySelection", "Validation", "validate"]

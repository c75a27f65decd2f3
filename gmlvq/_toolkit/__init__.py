"""Tools around the estimators: tuning, feature selection, validation and reading files."""

from .result import Validation
from .search import GMLVQCV
from .selection import StabilitySelection
from .validation import validate

__all__ = ["GMLVQCV", "StabilitySelection", "Validation", "validate"]

"""The cost, its gradient and the machinery that evaluates them. Arrays in, arrays out."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

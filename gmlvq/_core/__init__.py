"""The cost, its gradient and the machinery that evaluates them. Arrays in, arrays out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Seed = int | np.random.Generator | np.random.RandomState | None

"""GMLVQ as the thesis and the paper describe it, from arrays to a model. Start with `fit_model`, in fit.py.

There are P samples with N features, and L prototypes. Ω has M rows, and Λ = ΩᵀΩ. Vectors are rows throughout.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Seed = int | np.random.Generator | np.random.RandomState | None

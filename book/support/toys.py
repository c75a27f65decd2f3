"""Small data sets that several chapters share."""

from typing import Any

import numpy as np

from gmlvq import GMLVQ

Data = tuple[np.ndarray, np.ndarray]


def clusters(
    centres: Any, labels: Any = None, spread: Any = 1.0, size: int = 60, seed: int = 0
) -> Data:
    """Draw `size` points about each centre. `spread` is a deviation, or a matrix that mixes standard noise."""
    centres = np.repeat(np.array(centres, dtype=float), size, axis=0)
    labels = np.arange(len(centres) // size) if labels is None else labels
    return centres + np.dot(
        np.random.default_rng(seed).standard_normal(centres.shape), spread
    ), np.repeat(labels, size)


def cigars(size: int = 100, seed: int = 0) -> Data:
    """Two long, parallel, tilted classes, whose means differ along the first feature alone."""
    return clusters([[-1, 0], [1, 0]], spread=[[1.3, 1.3], [0.3, -0.3]], size=size, seed=seed)


def plain(**changes: Any) -> GMLVQ:
    """Return GMLVQ as the thesis has it, with no standardising and no penalty, and converged as far as it goes."""
    return GMLVQ(
        gamma=None,
        penalty=None,
        standardize=False,
        tol=1e-14,
        max_iter=5000,
        random_state=0,
        calibration="training",
    ).set_params(**changes)

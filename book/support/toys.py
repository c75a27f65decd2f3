"""Small datasets that several chapters share, and a way to put in your own."""

from typing import Any

import numpy as np
import pandas as pd

from gmlvq import GMLVQ

from .figures import COLOURS

Data = tuple[np.ndarray, np.ndarray]


def clusters(
    centres: Any, labels: Any = None, spread: Any = 1.0, size: int = 60, seed: int = 0
) -> Data:
    """Draw `size` points about each centre. `spread` is a standard deviation, or a matrix that mixes standard noise."""
    centres = np.repeat(np.array(centres, dtype=float), size, axis=0)
    labels = np.arange(len(centres) // size) if labels is None else labels
    return centres + np.dot(
        np.random.default_rng(seed).standard_normal(centres.shape), spread
    ), np.repeat(labels, size)


def cigars(size: int = 100, seed: int = 0) -> Data:
    """Two long, parallel, tilted classes, whose means differ along the first feature alone."""
    return clusters([[-1, 0], [1, 0]], spread=[[1.3, 1.3], [0.3, -0.3]], size=size, seed=seed)


def patients(n_samples: int, seed: int) -> Data:
    """Forty features. The class raises the first four, and the next twelve are collinear noise."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_samples) % 2
    X = rng.normal(size=(n_samples, 40))
    X[:, :4] += np.outer(y, [1.4, 1.2, 1.0, 0.8])
    X[:, 4:16] = rng.normal(size=(n_samples, 1)) + 0.3 * X[:, 4:16]
    return X, y


def in_the_plane(X: Any, y: Any, n_classes: int | None = None) -> Data:
    """Return samples of two features, and class numbers 0, 1, and so on, as a chapter can draw them.

    It prints what it had to change. With `n_classes`, it keeps only so many classes.
    """
    frame, labels = pd.DataFrame(X), pd.Series(np.ravel(y))
    numeric = frame.select_dtypes("number")
    if numeric.shape[1] < 2:
        raise ValueError(
            f"This chapter draws two numeric features, and X has {numeric.shape[1]}."
        )
    if len(labels) != len(frame):
        raise ValueError(f"X has {len(frame)} samples, but y has {len(labels)} labels.")
    if frame.shape[1] > 2:
        print(f"Of the {frame.shape[1]} features, we take the first two that are numbers.")

    plane = numeric.iloc[:, :2].to_numpy(dtype=float, na_value=np.nan)
    numbers, classes = pd.factorize(labels, sort=True)
    kept = classes[: n_classes or len(COLOURS)]
    is_kept = np.isfinite(plane).all(axis=1) & (numbers >= 0) & (numbers < len(kept))
    if len(kept) < 2 or np.bincount(numbers[is_kept], minlength=len(kept)).min() < 2:
        raise ValueError(
            "This chapter needs two classes or more, each with two complete samples."
        )
    if list(classes) != list(range(len(kept))):
        print("We number the classes:", ", ".join(f"{c} is {i}" for i, c in enumerate(kept)))
    if not is_kept.all():
        print(
            f"We leave out {np.sum(~is_kept)} samples of other classes, or with missing values."
        )
    return plane[is_kept], numbers[is_kept]


def class_means(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.array([X[y == label].mean(axis=0) for label in np.unique(y)])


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

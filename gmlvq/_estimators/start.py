"""Starting values, in the span of the data."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core import Array
from .._core.checks import check_integer
from .._core.table import Rows, Table
from .columns import Spread
from .coordinates import Coordinates


def prototype_classes(per_class: Any, classes: Array) -> Array:
    """Return the class number of each prototype, in ascending order."""
    labels = classes.tolist()
    if not isinstance(per_class, Mapping):
        return np.repeat(np.arange(len(labels)), check_integer("prototypes_per_class", per_class))
    if lacking := [label for label in labels if label not in per_class]:
        raise ValueError(f"prototypes_per_class has no entry for the class {lacking[0]!r}; got {per_class!r}.")
    counts = [check_integer(f"prototypes_per_class[{label!r}]", per_class[label]) for label in labels]
    return np.repeat(np.arange(len(labels)), counts)


def check_class_sizes(labels: Array, classes: Array, sizes: Array) -> None:
    for label, wanted, size in zip(classes.tolist(), np.bincount(labels), sizes, strict=True):
        if wanted > size:
            remedy = "Lower prototypes_per_class" if size else "Put every class into the first batch"
            raise ValueError(
                f"Class {label!r} has {size} usable row(s), too few for {wanted} prototype(s). "
                f"{remedy}, or give prototypes_init."
            )


def start_prototypes(
    working: Rows, labels: Array, spread: Spread, frame: Coordinates, rng: np.random.Generator
) -> Array:
    """Return the class mean for a class with one prototype, and k-means centres for one with more."""
    W = frame.into_span(spread.class_means * frame.stretch)[labels]
    for c in np.flatnonzero(np.bincount(labels) > 1):
        if not isinstance(working, Table):
            raise ValueError(
                "prototypes_per_class above 1 starts by k-means, which needs the data in memory. Give prototypes_init."
            )
        from sklearn.cluster import KMeans  # slow to import, and most fits do without

        rows = working.y == c
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Number of distinct clusters")  # a spare prototype wins nothing
            means = KMeans(int((labels == c).sum()), n_init=1, random_state=int(rng.integers(2**31)), copy_x=False)
            means.fit(
                frame.points_out(working.X[rows]), sample_weight=working.weight[rows] / working.weight[rows].mean()
            )
        W[labels == c] = means.cluster_centers_
    return W


def start_matrix(M: int, W: Array, spread: Spread, frame: Coordinates) -> Array:
    """Return the Euclidean metric, or at limited rank its part that tells the prototypes apart.

    Rows that the prototypes leave over follow the leading principal axes.
    """
    if frame.size == M:
        return np.eye(M) / np.sqrt(M)
    data = np.sqrt(spread.variances)[:, None] * frame.into_span(spread.axes * frame.stretch)
    offsets = W - W.mean(axis=0)
    stack = np.vstack([offsets / (np.linalg.norm(offsets) or 1), 0.01 * data / np.linalg.norm(data)])
    return np.linalg.svd(stack, full_matrices=len(stack) < M)[2][:M] / np.sqrt(M)


def with_rows(omega: Array, M: int, revive: bool) -> Array:
    """Return an Ω with the same Λ and at most M rows. A zero row never gets a gradient; `revive` lifts it off zero."""
    if omega.ndim == 1:
        return np.maximum(np.abs(omega), 1e-4 * np.abs(omega).max()) if revive else omega
    if omega.shape[-2] <= M and not revive:
        return omega
    _, sigma, Vt = np.linalg.svd(omega, full_matrices=False)
    sigma = np.maximum(sigma, 1e-4 * revive * sigma[..., :1])
    return (sigma[..., None] * Vt)[..., :M, :]

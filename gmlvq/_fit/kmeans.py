"""Weighted k-means, for a class with several prototypes.

scikit-learn's KMeans finds the same centres. But it starts OpenMP threads, after which a forked
child hangs, and it saves and restores the limit on BLAS, which undoes that of a fit in another thread.
"""

import numpy as np

from .._core import Array
from .._core.table import sums_by

_MOST_ROUNDS = 300
_TOL = 1e-4  # on the centres' squared move, as a share of a column's mean variance


def cluster_centres(X: Array, weight: Array, k: int, rng: np.random.Generator) -> Array:
    from sklearn.cluster import kmeans_plusplus  # slow to import, and most fits do without

    origin = X.mean(axis=0)
    X = X - origin
    weight = weight / weight.mean()
    enough = _TOL * X.var(axis=0).mean()

    centres, _ = kmeans_plusplus(X, k, sample_weight=weight, random_state=int(rng.integers(2**31)))
    for _ in range(_MOST_ROUNDS):
        nearest = ((centres**2).sum(axis=1) - 2 * X @ centres.T).argmin(axis=1)
        masses = np.bincount(nearest, weight, k)
        busy = masses > 0  # a spare centre stays where it is
        before = centres.copy()
        centres[busy] = sums_by(nearest, k, X, weight)[busy] / masses[busy, None]
        if ((centres - before) ** 2).sum() <= enough:
            break
    return origin + centres

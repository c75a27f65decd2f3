"""The initial prototypes and Ω, in the span of the data: class means and the Euclidean metric, or an earlier model."""

from collections.abc import Callable

import numpy as np

from . import Array
from .blocks import Samples
from .metric import Metric, Parameters
from .model import Model
from .whitening import Space

# The least singular value, as a share of the largest. A row of Ω that is zero would never get a gradient.
_LEAST = 1e-4


def class_centres(samples: Samples, space: Space, labels: Array, cluster: Callable) -> Array:
    """Return the class mean for a class with one prototype, and `cluster(X, weight, k)` for one with k of them."""
    W = space.from_scores(space.statistics.class_means)[labels]
    counts = np.bincount(labels)
    for c in np.flatnonzero(counts > 1):
        if not samples.in_memory:
            raise ValueError(
                "prototypes_per_class above 1 needs the data in memory, for k-means. Give prototypes_init."
            )
        members = samples[samples.y == c]
        W[labels == c] = cluster(members.X @ space.unwhitening, members.weight, counts[c])
    return W


def euclidean_omega(W: Array, root: Array, M: int) -> Array:
    """Return Ω = I/√N, or at a lower rank M its part that tells the prototypes apart.

    Rows that the prototypes leave over follow the leading principal axes of the covariance rootᵀ root.
    """
    N = W.shape[1]
    if M >= N:
        return np.eye(N) / np.sqrt(N)
    offsets = W - W.mean(axis=0)
    offsets /= np.linalg.norm(offsets) or 1
    stack = np.vstack([offsets, 0.01 * root / np.linalg.norm(root)])
    return np.linalg.svd(stack, full_matrices=len(stack) < M).Vh[:M] / np.sqrt(M)


def given_omega(space: Space, metric: Metric, omega: Array) -> Array:
    """Return the part of the user's Ω that lies in the span."""
    omega = space.to_span(omega)
    if not np.atleast_2d(omega).any(axis=(-2, -1)).all():
        raise ValueError(
            "omega_init is zero on every feature that varies, so that every distance is zero."
        )
    # As many rows as the span has dimensions are enough for the same Λ.
    if not metric.is_diagonal and omega.shape[-2] > space.size:
        return np.multiply(*metric.svd(omega))
    return omega


def warm_start(space: Space, model: Model) -> Parameters:
    """Return an earlier model's parameters. Of a feature that was constant then, it knows only today's mean."""
    metric = model.metric
    was_seen = model.standardizer.std > 0
    W = space.to_span(np.where(was_seen, space.scaled(model.prototypes), 0))
    if not metric.is_learned:
        return Parameters(W, np.full(space.size, space.size**-0.5))

    rescale = np.where(was_seen, space.scale / model.scale, 0)
    omega = model.omega * (rescale / rescale.max())
    if metric.is_diagonal:
        omega[~was_seen] = omega[was_seen].mean()

    sigma, eigenvectors = metric.svd(space.to_span(omega))
    floor = _LEAST * sigma.max(axis=1 if metric.is_local else 0, keepdims=True)
    return Parameters(W, np.maximum(sigma, floor) * eigenvectors)

"""The canonical form, which stands for all models that have the same training cost.

Ω has norm one, and its rows are √λᵢ times the eigenvectors of Λ. Along the null space of Λ, each prototype lies at
the mean of its samples. The prototypes are sorted, and the sign of each row of Ω is fixed.
`Trainer.canonical_model`, in fit.py, takes these steps in turn.
"""

import numpy as np

from . import Array
from .blocks import Samples, sums_by
from .metric import Metric, Parameters, column_norms, stacked
from .objective import Objective
from .whitening import Space

# Eigenvalues of Λ below these are tried as zeros, the boldest cut first.
_NEGLIGIBLE = (1e-4, 1e-8, 1e-14)
_ALLOWED_RISE = 1e-9  # of the objective, by such a cut


def canonical_omega(objective: Objective, space: Space) -> tuple[Array, Array, float]:
    """Return the singular values σ of the objective's Ω, the eigenvectors of Λ in the span, and the cost.

    Tiny eigenvalues become the zeros that a solver only approaches, if no prediction changes and the cost holds.
    """
    metric = objective.metric
    W, omega = objective.parameters
    cost, _ = objective(objective.start)
    omega = omega @ space.whitening.T
    omega = omega / metric.norm(omega)
    sigma, eigenvectors = metric.svd(omega)
    # The decomposition leaves rounding errors in an empty column.
    eigenvectors *= column_norms(omega) > 0

    for level in _NEGLIGIBLE:
        keep = sigma**2 > level
        if keep.all():
            break
        kept = keep * eigenvectors
        cut = omega * kept if metric.is_diagonal else omega @ kept.mT @ kept
        cut = cut / metric.norm(cut) @ space.unwhitening.T
        whole = omega @ space.unwhitening.T
        new_cost, _ = objective(objective.pack(W, cut))
        if new_cost <= cost + _ALLOWED_RISE and _predict_alike(
            objective.samples, metric, W, whole, cut
        ):
            sigma = keep * sigma
            return sigma / metric.norm(sigma), eigenvectors, new_cost
    return sigma, eigenvectors, cost


def _predict_alike(samples: Samples, metric: Metric, W: Array, *omegas: Array) -> bool:
    rankings = [metric.ranking(W, omega) for omega in omegas]

    def n_changes(block: Samples) -> int:
        old, new = (metric.labels[ranking(block.X).argmin(axis=1)] for ranking in rankings)
        return np.sum(old != new)

    return not samples.sum(n_changes)


def voronoi_means(samples: Samples, metric: Metric, parameters: Parameters) -> Array:
    """Return, for each prototype, the mean of the samples for which it is w₊."""
    labels = metric.labels
    ranking = metric.ranking(*parameters)

    def sums(block: Samples) -> tuple:
        winner = block.y
        if len(labels) > labels[-1] + 1:  # some class has several prototypes
            winner = np.where(labels == block.y[:, None], ranking(block.X), np.inf).argmin(
                axis=1
            )
        return sums_by(winner, len(labels), block.X, block.weight), np.bincount(
            winner, block.weight, len(labels)
        )

    totals, weights = samples.sum(sums)
    means = totals / weights[:, None]
    # A prototype that wins nothing takes the mean of its class, if that is there.
    for j in np.flatnonzero(weights == 0):
        in_class = labels == labels[j]
        weight = weights[in_class].sum()
        means[j] = totals[in_class].sum(axis=0) / weight if weight else parameters.W[j]
    return means


def in_features(
    space: Space, metric: Metric, parameters: Parameters, n_components: int
) -> Parameters:
    """Leave the span, for the user's units. Sort each class's prototypes, orient Ω, and pad it with rows of zeros."""
    W, omega = map(space.from_span, parameters)
    order = np.lexsort((W[:, space.varying[0]], metric.labels))
    if metric.n_matrices == len(W):
        omega = omega[order]
    if not metric.is_diagonal:
        padded = np.zeros(metric.shape(n_components, W.shape[1]))
        padded[..., : omega.shape[-2], :] = oriented(omega, W, metric.labels)
        omega = padded

    prototypes = space.statistics.standardizer.mean + W[order] * space.scale
    if not (np.isfinite(prototypes).all() and np.isfinite(omega).all()):
        raise ValueError(
            "The fit overflowed. Use standardize=True, or scale the features down."
        )
    return Parameters(prototypes, omega)


def oriented(omega: Array, W: Array, labels: Array) -> Array:
    """Fix each row's sign: later classes lie on its positive side, or failing that its largest entry is positive."""
    rows = stacked(omega)
    trend = rows @ ((labels - labels.mean()) @ W)
    is_decisive = np.abs(trend) > 1e-3 * np.linalg.norm(rows, axis=1) * np.linalg.norm(
        W - W.mean(axis=0)
    )

    size = np.abs(rows)
    first_largest = (size >= (1 - 1e-6) * size.max(axis=1, keepdims=True)).argmax(axis=1)
    largest = rows[np.arange(len(rows)), first_largest]

    signs = np.where(np.where(is_decisive, trend, largest) < 0, -1, 1)
    return (rows * signs[:, None] + 0.0).reshape(omega.shape)  # adding zero turns −0 into 0

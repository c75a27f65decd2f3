"""The cost and its gradient at one point, for those who bring their own arrays."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from . import Array
from .arguments import read_arguments
from .checks import check_floats, check_gamma
from .linear import IDENTITY
from .metric import no_noise
from .threads import computing


def cost_and_gradient(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    omega: ArrayLike,
    gamma: float | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> tuple[float, Array, Array]:
    """Return the mean of φ(e) over the examples, and its gradients in the prototypes and Ω.

    Here e = (d₊ − d₋)/(d₊ + d₋), where d₊ and d₋ are the distances ‖Ω(x − w)‖² to the nearest
    prototype of the right class and of a wrong class. Where both are zero, e is zero.

    Parameters
    ----------
    X : array of shape (P, N)
        The examples.
    y : array of shape (P,)
        Their labels.
    prototypes : array of shape (L, N)
        At least one for each label in `y`.
    prototype_labels : array of shape (L,)
        Their labels.
    omega : array of shape (M, N), (N,) or (n_matrices, M, N)
        A matrix, the diagonal of one, or local matrices: one for each prototype, or for each
        class in sorted order. Each local matrix is divided by its Frobenius norm.
    gamma : float, optional
        The steepness of the sigmoid φ. With None, φ is the identity.
    sample_weight : array of shape (P,), optional
        Weights for the mean.

    Returns
    -------
    cost : float
    grad_prototypes : array of the shape of `prototypes`
    grad_omega : array of the shape of `omega`

    Examples
    --------
    >>> from gmlvq import cost_and_gradient
    >>> cost, grad_prototypes, _ = cost_and_gradient([[0.0]], ["a"], [[1.0], [2.0]], ["a", "b"], [[1.0]])
    >>> cost, grad_prototypes.round(2).tolist()
    (-0.6, [[0.64], [-0.32]])
    """
    table, metric, (W, omega) = read_arguments(X, y, prototypes, prototype_labels, omega, sample_weight, screen=False)
    centre = W.mean(axis=0)
    if np.abs(centre).max() > 30 * np.abs(W - centre).max():  # far from the origin, the products would lose digits
        table = replace(table, X=table.X - centre)
        W = W - centre

    with computing():
        cost, in_W, in_omega = metric.evaluate(table, W, omega, check_gamma(gamma), IDENTITY, no_noise)
    if not (np.isfinite(cost) and np.isfinite(in_omega).all()):
        check_floats("X", X, 2)
        raise ValueError("The distances overflow. Scale X and the prototypes, or omega, down.")
    return cost, in_W, in_omega

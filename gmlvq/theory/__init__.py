"""The objects of the book's theory: weights, pseudo-covariances, the Hessian, projections and a stationarity report.

Functions that take ``(X, y, prototypes, prototype_labels, omega, gamma)`` read them as
:func:`gmlvq.cost_and_gradient` does, with one shared matrix Ω, and refer to the mean cost. :func:`weights` and
:func:`combination_prototypes` also take local matrices. As in the book, zⱼ = x − wⱼ and S = d₊ + d₋.
"""

from ._derivatives import (
    combination_prototypes,
    hessian,
    hessian_vector_product,
    pseudo_covariances,
    weights,
)
from ._projections import (
    normalize,
    project_omega,
    project_prototypes,
    symmetric_root,
    unique_form,
)
from ._stationarity import Stationarity, stationarity

__all__ = [
    "Stationarity",
    "combination_prototypes",
    "hessian",
    "hessian_vector_product",
    "normalize",
    "project_omega",
    "project_prototypes",
    "pseudo_covariances",
    "stationarity",
    "symmetric_root",
    "unique_form",
    "weights",
]

"""The four projections that pick one model from among its equivalents."""

import numpy as np
from numpy.typing import ArrayLike

from .._core import Array
from .._core.checks import check_floats


def row_space(matrix: Array, rtol: float) -> Array:
    _, sigma, Vt = np.linalg.svd(matrix, full_matrices=False)
    return Vt[sigma > rtol * sigma[0]]


def _alike(name: str, array: ArrayLike, omega: Array, ndim: int = 2) -> Array:
    array = check_floats(name, array, ndim)
    if array.shape[-1] != omega.shape[1]:
        raise ValueError(
            f"{name} has shape {array.shape}, but omega has {omega.shape[1]} columns."
        )
    return array


def normalize(omega: ArrayLike) -> Array:
    """Return Ω/‖Ω‖, so that Tr Λ = 1."""
    omega = check_floats("omega", omega, 2)
    if not omega.any():
        raise ValueError("omega is zero, and cannot be normalised.")
    return omega / np.linalg.norm(omega)


def symmetric_root(omega: ArrayLike) -> Array:
    """Return the positive semi-definite N×N root of Λ = ΩᵀΩ.

    Examples
    --------
    >>> from gmlvq import theory
    >>> theory.symmetric_root([[0.6, 0.8]]).round(2).tolist()
    [[0.36, 0.48], [0.48, 0.64]]
    """
    _, sigma, Vt = np.linalg.svd(check_floats("omega", omega, 2), full_matrices=False)
    return (Vt.T * sigma) @ Vt


def project_omega(
    X: ArrayLike, omega: ArrayLike, *, centred: bool = True, rtol: float = 1e-6
) -> Array:
    """Project the rows of Ω on the span of the samples X: about their mean, or if not `centred` as they are.

    A singular value below `rtol` times the largest counts as zero, here and in the other projections.
    """
    omega = check_floats("omega", omega, 2)
    X = _alike("X", X, omega)
    basis = row_space(X - X.mean(axis=0) if centred else X, rtol)
    return omega @ basis.T @ basis


def project_prototypes(
    prototypes: ArrayLike,
    omega: ArrayLike,
    centre: ArrayLike | None = None,
    *,
    rtol: float = 1e-6,
) -> Array:
    """Move each prototype along the null space of Ω, to the point nearest to `centre` or else to the origin."""
    omega = check_floats("omega", omega, 2)
    W = _alike("prototypes", prototypes, omega)
    basis = row_space(omega, rtol)
    origin = 0 if centre is None else _alike("centre", centre, omega, 1)
    return origin + (W - origin) @ basis.T @ basis


def unique_form(
    X: ArrayLike,
    prototypes: ArrayLike,
    omega: ArrayLike,
    *,
    centred: bool = True,
    rtol: float = 1e-6,
) -> tuple[Array, Array]:
    """Return the prototypes and Ω in canonical form.

    It applies :func:`project_omega` first, and then :func:`project_prototypes`, :func:`normalize` and
    :func:`symmetric_root`. Without `centred` these projections are the thesis's, and keep the training cost if
    the prototypes lie in the span of the data. The centred form commutes with a shift of the data. It keeps the
    cost if the prototypes lie in the affine hull of the data, or if the first projection keeps the rank of Ω.
    """
    omega = check_floats("omega", omega, 2)
    W = _alike("prototypes", prototypes, omega)
    projected = project_omega(X, omega, centred=centred, rtol=rtol)
    if centred:
        mean = np.mean(np.asarray(X, dtype=float), axis=0)
        W = mean + (W - mean) @ omega.T @ np.linalg.pinv(projected, rtol=rtol).T
    else:
        W = project_prototypes(W, projected, rtol=rtol)
    return W, symmetric_root(normalize(projected))

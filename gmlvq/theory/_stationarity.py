"""Whether a fitted model meets the first-order conditions, and in which sense."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import null_space
from scipy.optimize import lsq_linear

from .._core import Array
from .._core.checks import check_floats, check_number, check_weights
from ._derivatives import Point, combinations, scatter


@dataclass(frozen=True)
class Stationarity:
    """The report of :func:`stationarity`. A residual is a net force over the sum of the forces that should cancel.

    Attributes
    ----------
    kind : {"smooth", "kink", "not stationary"}
        "kink" means that the conditions hold only once tied examples are shared between their winners.
    prototype_residual, omega_residual : float
        Of Λ(w_LC − w) = 0 and of ΩΓ = 0, the latter with the penalty's gradient added.
    shared_residual : float
        The larger of the two after the best sharing.
    tied_examples : array
        The rows that have two prototypes equally near in the role of w₊ or w₋.
    gamma_eigenvalues : array
        The spectrum of Γ, ascending, with the ties shared and the prototypes moved along the
        null space of Λ to w_LC.
    further_row : array or None
        A unit vector that, added to Ω as a small new row, would lower the cost (apart from any
        penalty), with the prototypes moved likewise. None if there is none.
    """

    kind: str
    prototype_residual: float
    omega_residual: float
    shared_residual: float
    tied_examples: Array
    gamma_eigenvalues: Array
    further_row: Array | None

    def __str__(self) -> str:
        verdict = {
            "smooth": "Stationary where the cost is smooth.",
            "kink": f"Stationary on a kink, with {len(self.tied_examples)} tied example(s).",
            "not stationary": f"Not stationary: the residual is {self.shared_residual:.1e}. "
            "Lower tol, or raise max_iter.",
        }[self.kind]
        return f"{verdict} {'No' if self.further_row is None else 'A'} further row of Ω would lower the cost."


def _row_weights(model: Any, y: Array, sample_weight: ArrayLike | None) -> Array:
    weight = check_weights(sample_weight, len(y))
    for label in model.classes_.tolist() if model.class_weight is not None else ():
        rows = y == label
        weight = weight * np.where(
            rows, 1 / weight[rows].sum() if model.class_weight == "balanced" else model.class_weight.get(label, 1), 1
        )
    return weight / weight.mean()


def stationarity(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    tol: float = 1e-3,
    tie_tol: float = 1e-4,
) -> Stationarity:
    """Test a fitted :class:`~gmlvq.GMLVQ` against the stationarity conditions on its training data.

    The data must have no gaps. All vectors refer to the columns divided by ``model.scale_``.
    A residual below `tol` counts as zero, and distances within a relative `tie_tol` as tied.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gmlvq import GMLVQ, theory
    >>> X, y = load_iris(return_X_y=True)
    >>> model = GMLVQ(gamma=None, penalty=None, tol=1e-12).fit(X[50:], y[50:])
    >>> print(theory.stationarity(model, X[50:], y[50:]))
    Stationary where the cost is smooth. No further row of Ω would lower the cost.
    """
    tol, tie_tol = check_number("tol", tol, above=0), check_number("tie_tol", tie_tol, least=0)
    if not hasattr(model, "n_components") or model.omega_.ndim != 2:
        raise ValueError(f"The stationarity conditions are those of GMLVQ; got {type(model).__name__}.")
    if model.penalty_ is not None and not model.penalty_.spectral:
        raise ValueError(
            f"The penalty {model.penalty_!r} depends on a rotation of Ω that the fitted model no longer holds."
        )
    model.predict(X)  # checks the columns
    X, W = (
        (check_floats(name, rows, 2) - model.mean_) / model.scale_
        for name, rows in (("X", X), ("prototypes", model.prototypes_))
    )
    omega = model.omega_[model.eigenvalues_ > 0]
    point = Point(X, y, W, model.prototype_labels_, omega, model.gamma_)
    weight, P = _row_weights(model, np.asarray(y), sample_weight), len(X)
    chi = point.chi() * weight[:, None]
    drift = 0 if model.penalty_ is None else model.beta_ * model.penalty_(omega)[1]

    strength = 2 * np.abs(point.first) * weight / P
    W_unit = (strength * np.linalg.norm(point.u @ omega, axis=2)).sum() or 1
    omega_unit = sum(np.linalg.norm((u.T * s) @ z) for u, s, z in zip(point.u, strength, point.z, strict=True)) or 1

    def forces(chi: Array) -> Array:
        rows, j = np.nonzero(chi)
        z = X[rows] - W[j]
        pulls = chi[rows, j][:, None] * z @ omega.T / P
        return np.concatenate(
            [((j == np.arange(len(W))[:, None]) @ pulls @ omega).ravel() / W_unit, -(pulls.T @ z).ravel() / omega_unit]
        )

    def net(chi: Array) -> Array:
        return forces(chi) + np.concatenate([np.zeros(W.size), (np.zeros_like(omega) + drift).ravel() / omega_unit])

    def residuals(chi: Array) -> list[float]:
        return [float(np.linalg.norm(part)) for part in np.split(net(chi), [W.size])]

    everyone = np.arange(P)
    best = np.where(point.correct, *point.distances[everyone, point.winner][..., None])
    tied = point.distances <= best * (1 + tie_tol)
    tied[everyone, point.winner] = False
    # Only a tie between wrong prototypes is a valley. One between correct prototypes is a ridge.
    ties = np.argwhere(tied & ~point.correct)

    def handed_over(shares: Array) -> Array:
        change = np.zeros_like(chi)
        rows, rivals = ties.T
        amount = shares * chi[rows, point.winner[1, rows]]
        np.add.at(change, (rows, rivals), amount)
        np.add.at(change, (rows, point.winner[1, rows]), -amount)
        return change

    shared = chi
    if len(ties):
        effects = np.transpose([forces(handed_over(share)) for share in np.eye(len(ties))])
        shares = lsq_linear(effects, -net(chi), bounds=(0, 1), method="bvls").x
        shared = chi + handed_over(shares / np.maximum(np.bincount(ties[:, 0], shares), 1)[ties[:, 0]])

    free = null_space(omega)
    W_LC = W + np.nan_to_num(combinations(X, shared) - W) @ free @ free.T
    Gamma = scatter(X, W_LC, -shared)
    curvatures, directions = np.linalg.eigh(free.T @ Gamma @ free)
    helps = len(curvatures) and curvatures[0] < -tol * np.linalg.norm(scatter(X, W_LC, np.abs(shared)), 2)
    plain, after = residuals(chi), max(residuals(shared))
    kind = "smooth" if max(plain) < tol and not len(ties) else "kink" if after < tol else "not stationary"
    further_row = free @ directions[:, 0] if helps else None
    return Stationarity(
        kind, plain[0], plain[1], after, np.flatnonzero(tied.any(axis=1)), np.linalg.eigvalsh(Gamma), further_row
    )

"""Penalties on Ω.

Calling a penalty returns its value and gradient at the *normalised* matrix Ω/‖Ω‖. The cost
ignores the size of Ω, so a solver would escape any other penalty by shrinking or inflating it.
A vector stands for a diagonal Ω, and for a stack of local matrices the value is their mean.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ._core import Array
from ._core.checks import check_floats, check_number

__all__ = ["SCAD", "LogDet", "Nuclear", "Penalty", "Sparse"]


class Penalty(ABC):
    """The base of all penalties. A subclass defines :meth:`raw`, and may declare the traits below.

    To make one part of the package, write it as a frozen dataclass, and name it in `_estimators/options.py`.
    """

    #: The weight that an estimator uses when its `beta` is None.
    default_beta: ClassVar[float] = 0.01
    #: Whether the value depends on the singular values alone, so that any orthonormal basis will do.
    spectral: ClassVar[bool] = False
    #: Whether a negative weight makes sense.
    signed: ClassVar[bool] = False
    #: Whether :meth:`raw` reads a vector as a diagonal. If not, it gets the full matrix.
    takes_diagonal: ClassVar[bool] = False

    @abstractmethod
    def raw(self, omega: Array) -> tuple[float, Array]:
        """Return the value and gradient for one matrix or diagonal, without normalising it."""

    def __call__(self, omega: ArrayLike) -> tuple[float, Array]:
        """Return R(U) at U = Ω/‖Ω‖, and its gradient in Ω: (G − ⟨G, U⟩U)/‖Ω‖, where G is that of `raw`."""
        omega = check_floats("omega", omega, 1, 2, 3, finite=False)
        if omega.ndim == 1 and not self.takes_diagonal:
            value, gradient = self(np.diag(omega))
            return value, gradient.diagonal().copy()
        if omega.ndim == 3:
            values, gradients = zip(*map(self, omega), strict=True)
            return float(np.mean(values)), np.array(gradients) / len(omega)

        norm = math.sqrt(np.vdot(omega, omega))
        if not 0 < norm < np.inf:
            return np.inf, np.zeros_like(omega)
        unit = omega / norm
        value, G = self.raw(unit)
        return value, (G - np.vdot(G, unit) * unit) / norm


@dataclass(frozen=True)
class Nuclear(Penalty):
    """The smooth Schatten function Σ (σᵢ² + δ)^(p/2); by default the nuclear norm Σ σᵢ.

    A positive weight favours low rank, and a negative one a flat spectrum.

    Parameters
    ----------
    p : float
        The exponent.
    smoothing : float
        δ. Without it the function is not differentiable where a singular value is zero, and the gradient
        returned there leaves that singular value out.

    Examples
    --------
    >>> from gmlvq.penalties import Nuclear
    >>> value, gradient = Nuclear()([[3.0, 0.0], [0.0, 4.0]])
    >>> round(value, 6)
    1.4
    """

    p: float = 1.0
    smoothing: float = 0.0
    default_beta = -0.02
    spectral = True
    signed = True
    takes_diagonal = True

    def __post_init__(self) -> None:
        check_number("p", self.p, above=0)
        check_number("smoothing", self.smoothing, least=0)

    def raw(self, omega: Array) -> tuple[float, Array]:
        if omega.ndim == 1:
            value, slopes = self._of_eigenvalues(omega**2)
            return value, slopes * omega
        # The eigenvalues of ΩΩᵀ are faster to find, and δ hides the lost digits.
        if self.smoothing > 1e-12 and len(omega) <= omega.shape[1]:
            eigenvalues, U = np.linalg.eigh(omega @ omega.T)
            value, slopes = self._of_eigenvalues(np.maximum(eigenvalues, 0))
            return value, (U * slopes) @ (U.T @ omega)
        U, sigma, Vt = np.linalg.svd(omega, full_matrices=False)
        sigma[sigma < 1e-14 * sigma[0]] = 0
        value, slopes = self._of_eigenvalues(sigma**2)
        return value, (U * (slopes * sigma)) @ Vt

    def _of_eigenvalues(self, eigenvalues: Array) -> tuple[float, Array]:
        shifted = eigenvalues + self.smoothing
        terms = shifted ** (self.p / 2)
        return float(terms.sum()), self.p * terms / np.where(shifted > 0, shifted, 1)


@dataclass(frozen=True)
class LogDet(Penalty):
    """−½ ln det(ΩΩᵀ) = −Σ ln σᵢ, which keeps all M singular values away from zero.

    The M×M matrix ΩΩᵀ serves at limited rank too, where det Λ is zero. The value is infinite
    if the rows of Ω are dependent.
    """

    default_beta = 0.002
    spectral = True
    takes_diagonal = True

    def raw(self, omega: Array) -> tuple[float, Array]:
        if omega.ndim == 1:
            if not omega.all():
                return np.inf, 0 * omega
            return float(-np.log(np.abs(omega)).sum()), -1 / omega
        gram = omega @ omega.T
        try:
            root = np.linalg.cholesky(gram)
            return float(-np.log(np.diag(root)).sum()), -np.linalg.solve(gram, omega)
        except np.linalg.LinAlgError:
            return np.inf, 0 * omega


@dataclass(frozen=True)
class SCAD(Penalty):
    """The smoothly clipped absolute deviation, summed over the entries of Ω.

    An entry's penalty rises with slope κ up to κ, and levels off at aκ. It is no function of
    Λ: rotating Ω changes it.

    Parameters
    ----------
    threshold : float
        κ, in units of 1/√(MN), the root mean square entry of a normalised Ω.
    a : float
        Above 2.
    smoothing : float
        Replaces an entry's absolute value t by √(t² + smoothing·κ²), which makes it differentiable at zero.
    """

    threshold: float = 1.0
    a: float = 3.7
    smoothing: float = 0.0
    default_beta = 0.02
    takes_diagonal = True

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold, above=0)
        check_number("a", self.a, above=2)
        check_number("smoothing", self.smoothing, least=0)

    def raw(self, omega: Array) -> tuple[float, Array]:
        a = self.a
        kappa = self.threshold / np.sqrt(omega.size)
        t = np.sqrt(omega**2 + self.smoothing * kappa**2)
        bend = t.clip(kappa, a * kappa) - kappa
        value = kappa * np.minimum(t, a * kappa) - bend**2 / (2 * (a - 1))
        slope = kappa - bend / (a - 1)
        return float(value.sum()), slope * omega / np.where(t > 0, t, 1)


@dataclass(frozen=True)
class Sparse(Penalty):
    """The noise margin: an elastic net of the group lasso and the ridge, which empties whole columns of Ω.

    Unlike the others, it is not added to the cost. The margin becomes e = (d₊ − d₋)/(d₊ + d₋ + 2r), with r = τ
    (ridge · Tr Λ + (Σ √Λⱼⱼ)²). That is about what noise of variance ridge · τ, and an error of up to √τ in each
    feature, would add to a distance. Local matrices share the r of their mean Λ. Here τ is β times
    :meth:`unit`. A greater β keeps fewer features, though the ridge term keeps it from dropping all but one. A
    fit treats any β above 100 as 100.

    Parameters
    ----------
    ridge : float
        More of it spreads the relevance over correlated features. For the fewest features, set it to zero.
    smoothing : float
        For a solver that needs a smooth :class:`~gmlvq.solvers.Objective`: √Λⱼⱼ becomes √(Λⱼⱼ + f²) − f, with
        f² = smoothing · Tr Λ. The estimators do not need it, since they train on smooth upper bounds.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from gmlvq import GMLVQ
    >>> model = GMLVQ(penalty="sparse", beta=4).fit(*load_wine(return_X_y=True))
    >>> model.omega_.shape, bool((model.feature_importances_ == 0).any())
    ((2, 13), True)
    """

    ridge: float = 3.0
    smoothing: float = 0.0
    default_beta = 1.0
    takes_diagonal = True

    def __post_init__(self) -> None:
        check_number("ridge", self.ridge, least=0)
        check_number("smoothing", self.smoothing, least=0)

    @staticmethod
    def unit(n_rows: float, n_columns: int, n_classes: int, diagonal: bool = False) -> float:
        """Return τ for β = 1: 16 √(ln(2N)/P)/(K − 1), or a twentieth of that for a diagonal Ω.

        With sample weights u, P is the effective sample size (Σu)²/Σu². So a weight of 2 is not the same as a
        repeated sample.
        """
        factor = 0.8 if diagonal else 16
        return factor * math.sqrt(math.log(2 * n_columns) / n_rows) / (n_classes - 1)

    def raw(self, omega: Array) -> tuple[float, Array]:
        relevances = np.square(omega, dtype=float).reshape(-1, np.shape(omega)[-1]).sum(axis=0)
        trace = relevances.sum()
        floor = math.sqrt(self.smoothing * trace)
        lengths = np.sqrt(relevances + floor**2)
        total = (lengths - floor).sum()

        # The slopes of that total in the relevances Λⱼⱼ. An empty column's is left finite, and its gradient zero.
        of_total = 0.5 / np.where(lengths > 0, lengths, np.inf)
        if floor:  # which depends on all relevances
            of_total += self.smoothing * (of_total - 0.5 / floor).sum()
        return float(self.ridge * trace + total**2), 2 * (
            self.ridge + 2 * total * of_total
        ) * omega

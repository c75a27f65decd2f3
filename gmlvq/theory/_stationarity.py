"""Whether a fitted model meets the first-order conditions, and in which sense."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import null_space
from scipy.optimize import lsq_linear

from .._core import Array
from .._core.checks import check_floats, check_number, check_weights
from .._core.preprocessing import RANK_TOL
from .._estimators.base import Estimator
from .._estimators.input import class_factors
from .._estimators.state import get_state
from .._pickles import migrate_stationarity
from ..penalties import Sparse
from ._derivatives import Point, combinations, scatter
from ._projections import row_space


@dataclass(frozen=True)
class Stationarity:
    """The report of :func:`stationarity`, in the notation of section 3.1 of the book.

    A residual is the size of a gradient, divided by the sum of the sizes of its terms. It is zero at a
    stationary point.

    Attributes
    ----------
    kind : {"smooth", "kink", "not stationary"}
        "kink" is a non-differentiable point: the conditions hold for a subgradient, in which tied samples are
        shared between their winners.
    prototype_residual : float
        That of the gradient in the prototypes.
    omega_residual : float
        That of the gradient in Ω, which is ΩΓ plus the penalty's gradient. For GRLVQ it is that of the
        diagonal, for LGMLVQ that of ΩₖΓₖ = νₖΩₖ, and for GLVQ zero.
    shared_residual : float
        The larger of those two residuals, for the subgradient that comes nearest to zero.
    tied_examples : array
        The samples that have two prototypes equally near in the role of w₊ or w₋.
    gamma_eigenvalues : array
        The spectrum of Γ, ascending, with the ties shared and the prototypes moved along the
        null space of Λ to w_LC. LGMLVQ has a row for each matrix. For GRLVQ and GLVQ, Γ is cut
        down to its diagonal.
    further_row : array or None
        A unit vector in the span of the data that, added to Ω as a small new row, would lower the
        cost (apart from any penalty), with the prototypes moved likewise. For GRLVQ it points
        along a feature that is switched off. None if there is none, and for GLVQ.
    further_matrix : int or None
        For LGMLVQ, the number of the matrix that should get `further_row`.
    multipliers : array
        νₖ = Tr ΛₖΓₖ for each matrix. They sum to zero, so that a lone one is zero.
    metric : {"shared", "local", "diagonal", "fixed"}
        Whose conditions were tested: those of GMLVQ, LGMLVQ, GRLVQ or GLVQ.
    """

    kind: str
    prototype_residual: float
    omega_residual: float
    shared_residual: float
    tied_examples: Array
    gamma_eigenvalues: Array
    further_row: Array | None
    further_matrix: int | None = None
    multipliers: Array = field(default_factory=lambda: np.zeros(1))
    metric: str = "shared"

    __setstate__ = migrate_stationarity

    def __str__(self) -> str:
        verdict = {
            "smooth": "Stationary where the cost is smooth.",
            "kink": f"Stationary at a non-differentiable point, with {len(self.tied_examples)} tied sample(s).",
            "not stationary": f"Not stationary: the residual is {self.shared_residual:.1e}. "
            "Lower tol, or raise max_iter.",
        }[self.kind]
        if self.metric == "fixed":
            return verdict
        article = "No" if self.further_row is None else "A"
        addition = "feature" if self.metric == "diagonal" else "row of Ω"
        where = "" if self.further_matrix is None else f", in matrix {self.further_matrix},"
        return f"{verdict} {article} further {addition}{where} would lower the cost."


def stationarity(
    model: Estimator,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    tol: float = 1e-3,
    tie_tol: float = 1e-4,
) -> Stationarity:
    """Test any of the four fitted models against its stationarity conditions, on its training data.

    The data must have no missing values. All vectors refer to the features divided by ``model.scale_``.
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
    tol = check_number("tol", tol, above=0)
    balance = _Balance(model, X, y, sample_weight)
    metric = balance.metric

    rivals = balance.rivals(check_number("tie_tol", tie_tol, least=0))
    # Only a tie between wrong prototypes is a valley. One between correct prototypes is a ridge.
    ties = np.argwhere(rivals & ~balance.point.correct)
    chi = balance.subgradient(ties) if len(ties) else balance.chi
    residuals = balance.residuals(balance.chi)
    shared_residual = max(balance.residuals(chi))
    kind = "kink" if len(ties) else "smooth"

    spectra, slopes, rows = zip(
        *(balance.best_new_row(chi, k) for k in range(metric.n_matrices)), strict=True
    )
    steepest = int(np.argmin(slopes))
    helps = metric.is_learned and slopes[steepest] < -tol
    return Stationarity(
        kind if shared_residual < tol else "not stationary",
        *residuals,
        shared_residual,
        tied_examples=np.flatnonzero(rivals.any(axis=1)),
        gamma_eigenvalues=np.array(spectra) if metric.is_local else spectra[0],
        further_row=rows[steepest] if helps else None,
        further_matrix=steepest if helps and metric.is_local else None,
        multipliers=balance.multipliers(chi),
        metric=metric.name,
    )


class _Balance:
    """The forces on a model's parameters, which cancel at a stationary point, in the features divided by `scale_`.

    Ω is always a stack of matrices here: one, unless the metric is local. The methods take the
    P×L weights χ, so that a tied sample's weight can be shared.
    """

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> None:
        if not isinstance(estimator, Estimator):
            raise ValueError(
                f"The stationarity conditions are those of GMLVQ, LGMLVQ, GRLVQ and GLVQ; "
                f"got {type(estimator).__name__}."
            )
        self.model = model = get_state(estimator)
        if isinstance(model.penalty, Sparse):
            raise ValueError(
                'The report does not cover the noise margin of penalty="auto" and "sparse", whose prototypes are drawn '
                'back from the stationary point. Fit with penalty=None for the thesis\'s model, or with "nuclear".'
            )
        if len(model.ignored):
            raise ValueError(
                "The report does not cover a model that ignores directions, since its gradient need not vanish "
                "along them. Project them out of X, and fit a plain model to that."
            )
        if estimator.activation != "sigmoid":
            raise ValueError(
                f"The report covers the sigmoid and the identity, but not activation={estimator.activation!r}."
            )
        estimator.predict(X)  # checks the features
        self.metric = model.metric
        self.X = (check_floats("X", X, 2) - estimator.mean_) / model.scale
        self.W = (model.prototypes - estimator.mean_) / model.scale
        omega = np.diag(model.omega) if self.metric.is_diagonal else model.omega
        self.omegas = np.array(omega, ndmin=3)
        self.point = Point(
            self.X, y, self.W, model.prototype_labels, omega, model.gamma, ndims=(2, 3)
        )

        classes = np.searchsorted(model.classes, y)
        weight = check_weights(sample_weight, len(classes))
        weight = (
            weight
            * class_factors(
                estimator.class_weight, model.classes, np.bincount(classes, weight)
            )[classes]
        )
        self.chi = self.point.chi() * (weight / weight.mean())[:, None]
        self.drift = (
            np.zeros_like(self.omegas)
            if model.penalty is None
            else model.beta * self._penalty_gradient(model.penalty)
        )

        # The sums of the forces that should cancel.
        self.W_unit = sum(
            np.linalg.norm(pulls @ self.omegas[k], axis=1).sum()
            for k, _, _, pulls in self._pulls(self.chi)
        )
        self.omega_unit = sum(
            np.linalg.norm(self._gradients(self.chi * side)[1])
            for side in (self.point.correct, ~self.point.correct)
        )

    @cached_property
    def span(self) -> Array:
        """An orthonormal basis, as columns, of the directions in which a fit may move the rows of Ω."""
        std = self.X.std(axis=0)
        axes = row_space(self.X / np.where(std > 0, std, np.inf), np.sqrt(RANK_TOL)) * std
        return np.linalg.qr(axes.T).Q

    def _penalty_gradient(self, penalty: Any) -> Array:
        gradient = np.zeros_like(self.omegas)
        varying = np.flatnonzero(np.ptp(self.X, axis=0))
        if self.metric.is_diagonal:
            _, gradient[0, varying, varying] = penalty(self.model.omega[varying])
            return gradient

        for k, matrix in enumerate(self.omegas):
            rotation = np.linalg.qr(
                np.random.default_rng(0).normal(size=(len(matrix), len(matrix)))
            ).Q
            value, rotated = (
                penalty(omega[:, varying])[0] for omega in (matrix, rotation @ matrix)
            )
            if not (penalty.spectral or np.isclose(value, rotated, rtol=1e-9, atol=1e-12)):
                raise ValueError(
                    f"The penalty {penalty!r} depends on a rotation of Ω that the fitted model no longer holds."
                )
            trained = np.ix_(matrix.any(axis=1), varying)
            _, gradient[k][trained] = penalty(matrix[trained])
        if not penalty.spectral:  # it may pull out of the span, where a fit does not follow
            gradient = gradient @ self.span @ self.span.T
        return gradient / len(self.omegas)

    def _pulls(self, chi: Array) -> Iterator[tuple]:
        """Yield each matrix's number, and for each time that it wins, the prototype's number, z and χΩz/P."""
        for k, matrix in enumerate(self.omegas):
            mu, j = np.nonzero(chi * (self.metric.matrix_of == k))
            z = self.X[mu] - self.W[j]
            yield k, j, z, chi[mu, j, None] * z @ matrix.T / len(self.X)

    def _gradients(self, chi: Array) -> tuple[Array, Array]:
        """Return the gradient in W, and each ΩΓ in the entries that are trained."""
        in_W = np.zeros_like(self.W)
        in_omega = np.zeros_like(self.omegas)
        for k, j, z, pulls in self._pulls(chi):
            np.add.at(in_W, j, pulls @ self.omegas[k])
            in_omega[k] = -pulls.T @ z
        if self.metric.is_diagonal:
            in_omega *= np.eye(self.X.shape[1]) * self.metric.is_learned
        return in_W, in_omega

    def multipliers(self, chi: Array) -> Array:
        """Return ν = Tr ΛΓ for each matrix."""
        return np.bincount(self.metric.matrix_of, -(chi * self.point.distances).mean(axis=0))

    def _forces(self, chi: Array, drift: Any) -> Array:
        in_W, in_omega = self._gradients(chi)
        if self.metric.is_local:
            in_omega -= self.multipliers(chi)[:, None, None] * self.omegas
        return np.append(in_W / (self.W_unit or 1), (in_omega + drift) / (self.omega_unit or 1))

    def residuals(self, chi: Array) -> tuple[float, float]:
        """Return the net forces on the prototypes and on Ω, as shares of those that should cancel."""
        in_W, in_omega = np.split(self._forces(chi, self.drift), [self.W.size])
        return float(np.linalg.norm(in_W)), float(np.linalg.norm(in_omega))

    def rivals(self, tie_tol: float) -> Array:
        """Mark, for each sample, the prototypes that are as near as the winner whose place they could take."""
        point = self.point
        winners = np.arange(len(self.X)), point.winner
        d_plus, d_minus = point.distances[winners][..., None]
        is_tied = point.distances <= np.where(point.correct, d_plus, d_minus) * (1 + tie_tol)
        is_tied[winners] = False
        return is_tied

    def subgradient(self, ties: Array) -> Array:
        """Return χ once each tied sample is shared between its wrong winners so as to leave the least force.

        A row of `ties` holds a sample and a rival.
        """
        mu, rivals = ties.T
        winners = self.point.winner[1, mu]

        def handed_over(shares: Array) -> Array:
            change = np.zeros_like(self.chi)
            amount = shares * self.chi[mu, winners]
            np.add.at(change, (mu, rivals), amount)
            np.add.at(change, (mu, winners), -amount)
            return change

        effects = np.transpose(
            [self._forces(handed_over(share), 0.0) for share in np.eye(len(ties))]
        )
        shares = lsq_linear(
            effects, -self._forces(self.chi, self.drift), bounds=(0, 1), method="bvls"
        ).x
        # A sample with two rivals has only one weight to give.
        given_away = np.bincount(mu, shares)[mu]
        return self.chi + handed_over(shares / np.maximum(given_away, 1))

    def best_new_row(self, chi: Array, k: int) -> tuple:
        """Return the spectrum of matrix k's Γ, and the least vᵀΓv − ν over new rows v, with that row.

        The least value is given as a share of the terms that make up Γ.
        """
        omega = self.omegas[k]
        if self.metric.is_diagonal:
            unseen = np.eye(len(omega))[:, np.diag(omega) == 0]
        # Weight outside the span would lower a local model's cost, but a fit does not allow it.
        elif self.metric.is_local:
            unseen = self.span @ null_space(omega @ self.span)
        else:
            unseen = null_space(omega)

        own = chi * (self.metric.matrix_of == k)
        W = self.W + np.nan_to_num(combinations(self.X, own) - self.W) @ unseen @ unseen.T
        Gamma = scatter(self.X, W, -own)
        if self.metric.is_diagonal:
            Gamma = np.diag(np.diag(Gamma))
        spectrum = np.linalg.eigvalsh(Gamma)
        if not (unseen.size and own.any()):
            return spectrum, 0.0, None
        slopes, directions = np.linalg.eigh(unseen.T @ Gamma @ unseen)
        unit = np.linalg.norm(scatter(self.X, W, np.abs(own)), 2)
        return (
            spectrum,
            (slopes[0] - self.multipliers(chi)[k]) / unit,
            unseen @ directions[:, 0],
        )

"""The forces on a fitted model's parameters, which cancel at a stationary point."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import lsq_linear

from .._core import Array
from .._core.checks import check_floats, check_weights
from .._estimators.base import Estimator, fit_of, model_of
from .._fit.description import RANK_TOL
from .._traits import for_diagonals, ignores_rotation
from ..penalties import Sparse
from ._derivatives import Point
from ._projections import row_space


class Balance:
    """A model on its training data, in the columns divided by its `scale_`.

    Ω is always a stack of matrices here: one, unless the metric is local. The methods take the
    P×L weights χ, so that a tied example's weight can be shared.
    """

    def __init__(self, model: Estimator, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        if not isinstance(model, Estimator):
            raise ValueError(
                f"The stationarity conditions are those of GMLVQ, LGMLVQ, GRLVQ and GLVQ; got {type(model).__name__}."
            )
        if isinstance(fit_of(model).record.penalty, Sparse):
            raise ValueError(
                'The report does not cover the noise margin of penalty="auto" and "sparse", whose prototypes are drawn '
                'back from the stationary point. Fit with penalty=None for the thesis\'s model, or with "nuclear".'
            )
        if len(model.ignored_):
            raise ValueError(
                "The report does not cover a model that ignores directions, since its gradient need not vanish "
                "along them. Project them out of X, and fit a plain model to that."
            )
        self.metric = model_of(model).metric
        model.predict(X)  # checks the columns
        self.X = (check_floats("X", X, 2) - model.mean_) / model.scale_
        self.W = (model.prototypes_ - model.mean_) / model.scale_

        omega = model.omega_
        if self.metric.is_diagonal:  # omega_ lists the rows by relevance
            omega = np.diag(omega.sum(axis=0))
        self.omegas = omega if self.metric.is_local else omega[None]
        self.point = Point(self.X, y, self.W, model.prototype_labels_, omega, model.gamma_, may_be_local=True)
        self.chi = self.point.chi() * _row_weights(model, np.asarray(y), sample_weight)[:, None]
        self._drift = self._penalty_gradient(model)

        # The sums of the forces that should cancel.
        strength = np.abs(self.chi)[np.arange(len(self.X)), self.point.winner] / len(self.X)
        self._W_unit = 0.0
        for k, matrix in enumerate(self.omegas):
            own = self.point.matrix_of[self.point.winner] == k
            self._W_unit += strength[own] @ np.linalg.norm(self.point.u[own] @ matrix, axis=1)
        sides = (self.chi * self.point.correct, self.chi * ~self.point.correct)
        self._omega_unit = sum(np.linalg.norm(self._gradients(side)[1]) for side in sides)

    @cached_property
    def span(self) -> Array:
        """An orthonormal basis, as columns, of the directions in which a fit may move the rows of Ω."""
        spread = self.X.std(axis=0)
        standardised = self.X / np.where(spread > 0, spread, np.inf)
        axes = row_space(standardised, np.sqrt(RANK_TOL)) * spread
        return np.linalg.qr(axes.T).Q

    def _penalty_gradient(self, model: Estimator) -> Array:
        gradient = np.zeros_like(self.omegas)
        penalty = model.penalty_
        if penalty is None:
            return gradient
        varying = np.flatnonzero(np.ptp(self.X, axis=0))
        if self.metric.is_diagonal:
            _, gradient[0, varying, varying] = for_diagonals(penalty, len(varying))(self.omegas[0, varying, varying])
            return model.beta_ * gradient

        for k, matrix in enumerate(self.omegas):
            if not ignores_rotation(penalty, matrix[:, varying]):
                raise ValueError(
                    f"The penalty {penalty!r} depends on a rotation of Ω that the fitted model no longer holds."
                )
            trained = np.ix_(matrix.any(axis=1), varying)
            _, gradient[k][trained] = penalty(matrix[trained])
        if not penalty.spectral:  # it may pull out of the span, where a fit does not follow
            gradient = gradient @ self.span @ self.span.T
        return model.beta_ * gradient / len(self.omegas)

    def _gradients(self, chi: Array) -> tuple[Array, Array]:
        """Return the gradient in W, and each ΩΓ in the entries that are trained."""
        in_W = np.zeros_like(self.W)
        in_omega = np.zeros_like(self.omegas)
        for k, matrix in enumerate(self.omegas):
            rows, j = np.nonzero(chi * (self.point.matrix_of == k))
            z = self.X[rows] - self.W[j]
            pulls = chi[rows, j][:, None] * z @ matrix.T / len(self.X)
            np.add.at(in_W, j, pulls @ matrix)
            in_omega[k] = -pulls.T @ z
        if self.metric.is_diagonal:
            in_omega *= np.eye(self.X.shape[1]) * self.metric.is_learned
        return in_W, in_omega

    def multipliers(self, chi: Array) -> Array:
        """Return ν = Tr ΛΓ for each matrix."""
        by_prototype = -(chi * self.point.distances).mean(axis=0)
        return np.bincount(self.point.matrix_of, by_prototype)

    def _forces(self, chi: Array, drift: Array | float) -> Array:
        in_W, in_omega = self._gradients(chi)
        if self.metric.is_local:
            in_omega -= self.multipliers(chi)[:, None, None] * self.omegas
        return np.append(in_W / (self._W_unit or 1), (in_omega + drift) / (self._omega_unit or 1))

    def residuals(self, chi: Array) -> tuple[float, float]:
        """Return the net forces on the prototypes and on Ω, as shares of those that should cancel."""
        in_W, in_omega = np.split(self._forces(chi, self._drift), [self.W.size])
        return float(np.linalg.norm(in_W)), float(np.linalg.norm(in_omega))

    def rivals(self, tie_tol: float) -> Array:
        """Mark, for each example, the prototypes that are as near as the winner whose place they could take."""
        point = self.point
        everyone = np.arange(len(self.X))
        d_plus, d_minus = point.distances[everyone, point.winner]
        best = np.where(point.correct, d_plus[:, None], d_minus[:, None])
        tied = point.distances <= best * (1 + tie_tol)
        tied[everyone, point.winner] = False
        return tied

    def shared(self, ties: Array) -> Array:
        """Return χ once each tied example is shared between its wrong winners so as to leave the least force.

        A row of `ties` holds an example and a rival.
        """
        if not len(ties):
            return self.chi
        rows, rivals = ties.T
        winners = self.point.winner[1, rows]

        def handed_over(shares: Array) -> Array:
            change = np.zeros_like(self.chi)
            amount = shares * self.chi[rows, winners]
            np.add.at(change, (rows, rivals), amount)
            np.add.at(change, (rows, winners), -amount)
            return change

        effects = np.transpose([self._forces(handed_over(share), 0.0) for share in np.eye(len(ties))])
        shares = lsq_linear(effects, -self._forces(self.chi, self._drift), bounds=(0, 1), method="bvls").x
        given_away = np.bincount(rows, shares)[rows]  # an example with two rivals has only one weight to give
        return self.chi + handed_over(shares / np.maximum(given_away, 1))


def _row_weights(model: Estimator, y: Array, sample_weight: ArrayLike | None) -> Array:
    weight = check_weights(sample_weight, len(y)).copy()
    for label in model.classes_.tolist():
        rows = y == label
        if isinstance(model.class_weight, str):  # balanced
            weight[rows] /= weight[rows].sum()
        elif model.class_weight is not None:
            weight[rows] *= model.class_weight.get(label, 1)
    return weight / weight.mean()

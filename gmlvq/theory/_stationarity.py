"""Whether a fitted model meets the first-order conditions, and in which sense."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import null_space

from .._core import Array
from .._core.checks import check_number
from .._estimators.base import Estimator
from ._balance import Balance
from ._derivatives import combinations, scatter


@dataclass(frozen=True)
class Stationarity:
    """The report of :func:`stationarity`. A residual is a net force over the sum of the forces that should cancel.

    Attributes
    ----------
    kind : {"smooth", "kink", "not stationary"}
        "kink" means that the conditions hold only once tied examples are shared between their winners.
    prototype_residual : float
        Of Λ(w_LC − w) = 0.
    omega_residual : float
        Of ΩΓ = 0, with the penalty's gradient added. For GRLVQ it is that of the diagonal, for
        LGMLVQ that of ΩₖΓₖ = νₖΩₖ, and for GLVQ zero.
    shared_residual : float
        The larger of the two after the best sharing.
    tied_examples : array
        The rows that have two prototypes equally near in the role of w₊ or w₋.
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

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"multipliers": np.zeros(1)} | state)  # release 1.0 pickled none

    def __str__(self) -> str:
        verdict = {
            "smooth": "Stationary where the cost is smooth.",
            "kink": f"Stationary on a kink, with {len(self.tied_examples)} tied example(s).",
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
    tol = check_number("tol", tol, above=0)
    tie_tol = check_number("tie_tol", tie_tol, least=0)
    balance = Balance(model, X, y, sample_weight)
    is_local = balance.metric.is_local

    rivals = balance.rivals(tie_tol)
    # Only a tie between wrong prototypes is a valley. One between correct prototypes is a ridge.
    ties = np.argwhere(rivals & ~balance.point.correct)
    chi = balance.shared(ties)
    plain = balance.residuals(balance.chi)
    after = max(balance.residuals(chi))
    if max(plain) < tol and not len(ties):
        kind = "smooth"
    elif after < tol:
        kind = "kink"
    else:
        kind = "not stationary"

    curvatures = [_curvature(balance, chi, k) for k in range(len(balance.omegas))]
    steepest = int(np.argmin([curvature.lowest for curvature in curvatures]))
    helps = balance.metric.is_learned and curvatures[steepest].lowest < -tol
    spectra = np.array([curvature.spectrum for curvature in curvatures])
    return Stationarity(
        kind=kind,
        prototype_residual=plain[0],
        omega_residual=plain[1],
        shared_residual=after,
        tied_examples=np.flatnonzero(rivals.any(axis=1)),
        gamma_eigenvalues=spectra if is_local else spectra[0],
        further_row=curvatures[steepest].row if helps else None,
        further_matrix=steepest if helps and is_local else None,
        multipliers=balance.multipliers(chi),
        metric=balance.metric.name,
    )


@dataclass(frozen=True)
class _Curvature:
    """What one matrix's Γ says about a new row."""

    spectrum: Array
    lowest: float = 0.0  # of vᵀΓv − ν over the new rows v, as a share of the terms that make up Γ
    row: Array | None = None


def _curvature(balance: Balance, chi: Array, k: int) -> _Curvature:
    X = balance.X
    omega = balance.omegas[k]
    own = chi * (balance.point.matrix_of == k)
    unseen = _unseen(balance, omega)
    W = balance.W + np.nan_to_num(combinations(X, own) - balance.W) @ unseen @ unseen.T
    Gamma = scatter(X, W, -own)
    if balance.metric.is_diagonal:
        Gamma = np.diag(np.diag(Gamma))
    spectrum = np.linalg.eigvalsh(Gamma)
    if not (unseen.size and own.any()):
        return _Curvature(spectrum)

    charges, directions = np.linalg.eigh(unseen.T @ Gamma @ unseen)
    unit = np.linalg.norm(scatter(X, W, np.abs(own)), 2)
    return _Curvature(spectrum, (charges[0] - balance.multipliers(chi)[k]) / unit, unseen @ directions[:, 0])


def _unseen(balance: Balance, omega: Array) -> Array:
    """Return, as columns, an orthonormal basis of the directions that training could add to Ω."""
    if balance.metric.is_diagonal:
        return np.eye(len(omega))[:, np.diag(omega) == 0]
    if not balance.metric.is_local:
        return null_space(omega)
    # Weight parked outside the span would lower a local model's cost, but a fit does not allow it.
    return balance.span @ null_space(omega @ balance.span)

"""The descent under the sparse margin, which works on a changing set of columns.

The noise has a kink wherever a column of Ω is zero. So a round takes a few iterations on the
columns in use, with the kinks slightly rounded. Then columns that have shrunk into the rounding
become exactly zero, and those that break the stationarity condition come in. Directions to ignore
bind the columns in use to each other, and each round works in the room that they leave.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import null_space, pinv

from .._core import Array
from .._core.linear import IDENTITY, LinearMap
from .._core.metric import column_lengths
from .._core.problem import Parameters, Problem
from .._core.table import block_map, block_sum
from ..penalties import Sparse
from ..solvers import Objective, Result
from ..solvers._objective import weight_of
from .blindness import Ignored
from .leash import Leash
from .problem import Posed
from .settings import Settings
from .wide import Callback

_FIRST = 20  # columns for each prototype, in the first round
_MOST_FIRST = 200
_ROUND = 15  # iterations; twice as many after each round that changes no column
_SMOOTHING = 1e-6
_NEGLIGIBLE = 3 * _SMOOTHING**0.5  # the length of a column of the normalised Ω
_NEWCOMER = 0.02  # the length with which a column comes in
_SLACK = 1.02  # a column with less than this times the pull that it needs would stay negligible
_MOST_ENTRIES = 2  # of one column, lest it come and go for ever
_MOST_WHITENED = 1000  # columns
_BALANCE = 3.0  # ‖Ω‖ in a round's coordinates, which sets the curvature in Ω against that in the prototypes
_STRONGEST = 100.0  # β. Beyond it the columns hardly change, and the cost gets too flat to descend on.
_LOOSENESS = 10  # times tol. Below that, iterations go to columns on the verge of zero, and change no error.


class _Leashed(Objective):
    """The cost with τ times the noise in its margin, and the leash, which holds where `back` leads."""

    def __init__(self, problem: Problem, start: Parameters, descent: "Descent", leash: Leash, back: LinearMap) -> None:
        super().__init__(problem, start, descent.gamma, descent.noise, descent.tau)
        self._leash = leash
        self._back = back

    def __call__(self, theta: Array) -> tuple[float, Array]:
        cost, gradient = super().__call__(theta)
        tension, pull = self._leash(self._back(self.unpack(theta).W))
        pull = self._back.T(pull)
        gradient[: pull.size] += pull.ravel()
        return cost + tension, gradient


@dataclass(frozen=True)
class Descent:
    """All that stays the same from one round to the next."""

    problem: Posed
    gamma: float
    settings: Settings
    noise: Sparse
    tau: float
    leash: Leash
    ignored: Ignored

    @classmethod
    def of(cls, problem: Posed, gamma: float, settings: Settings) -> "Descent":
        assert isinstance(settings.penalty, Sparse)
        beta = min(settings.beta, _STRONGEST)
        tau = weight_of(settings.penalty, beta, problem, problem.coordinates.size)
        tol = _LOOSENESS * settings.tol / max(beta, 1) ** 2  # much noise flattens the cost
        ignored = problem.coordinates.ignored.within(problem.coordinates.varying)
        return cls(problem, gamma, replace(settings, tol=tol), settings.penalty, tau, Leash.of(problem), ignored)

    def objective(self, start: Parameters) -> Objective:
        return _Leashed(self.problem, start, self, self.leash, IDENTITY)

    @property
    def _n_first(self) -> int:
        """The columns of the first round. A diagonal Ω gets many, since none can come in later."""
        metric = self.problem.metric
        return _MOST_FIRST if metric.is_diagonal else min(_FIRST * len(metric.labels), _MOST_FIRST)

    def run(self, start: Parameters, report: Callback | None) -> Result:
        """Descend in rounds. The history's first and last entries are those of the objective with its kinks."""
        solver = self.settings.solver
        max_iter = solver.default_max_iter if self.settings.max_iter is None else self.settings.max_iter
        start = Parameters(start.W, self.ignored.removed_from(start.omega))
        exact = self.objective(start)
        if not max_iter:
            return solver.minimize(exact, exact.start, max_iter=0)

        history = [exact(exact.start)[0]]
        at_rest = np.where(self.leash.is_lone, self.leash.homes, start.W)  # in a column that is not used
        W = start.W
        omega = _longest_columns(start.omega, self._n_first)
        helpers = self.ignored.helpers(W.shape[1])  # without which the constraint could shut a good column out
        entries = np.zeros(W.shape[1], int)
        length = _ROUND
        while True:
            used = (column_lengths(omega) > 0) | helpers
            n_left = max_iter + 1 - len(history)
            (W, omega), result = self._round(Parameters(W, omega), used, min(length, n_left), report)
            history.extend(result.cost_history[1:])

            omega = self._pruned(omega)
            kept = column_lengths(omega) > 0
            W = np.where(kept, W, at_rest)
            added = self._newcomers(Parameters(W, omega), may_enter=~used & (entries < _MOST_ENTRIES))

            is_settled = np.array_equal(kept | helpers, used) and not added.any()
            converged = is_settled and result.converged
            if converged or len(history) > max_iter:
                break
            omega += added
            entries += column_lengths(added) > 0
            if is_settled:
                length *= 2

        theta = exact.pack(W, omega)
        history[-1] = exact(theta)[0]
        message = result.message if converged else f"max_iter={max_iter} was reached"
        return Result(theta, np.array(history), converged, message, solver)

    def _round(
        self, parameters: Parameters, used: Array, n_iterations: int, report: Callback | None
    ) -> tuple[Parameters, Result]:
        """Run the solver on the used columns alone. Return all columns, with Ω normalised."""
        metric = self.problem.metric
        W = parameters.W.copy()
        omega = parameters.omega.copy()
        ignored = self.ignored.within(used)
        forth, back = self._whitening(omega, used, ignored)

        route = partial(_in_working_coordinates, used=used, forth=forth)
        table = block_map(self.problem.table, route, int(used.sum()) - len(ignored), n_outputs=len(W)).kept()
        first = back.T(omega[..., used])
        start = Parameters(route(W), first * (_BALANCE / np.linalg.norm(first)))

        rounded = replace(self, noise=replace(self.noise, smoothing=max(self.noise.smoothing, _SMOOTHING)))
        leash = self.leash.within(used, ignored)
        objective = _Leashed(Problem(table, metric, forth.T), start, rounded, leash, back)
        result = self.settings.solver.minimize(
            objective, objective.start, max_iter=n_iterations, tol=self.settings.tol, callback=report
        )

        end = objective.unpack(result.theta)
        unseen = self.leash.homes[:, used] - leash.homes
        W[:, used] = back(end.W) + unseen
        omega[..., used] = forth.T(end.omega)
        return Parameters(W, omega / metric.norm(omega)), result

    def _whitening(self, omega: Array, used: Array, ignored: Ignored) -> tuple[LinearMap, LinearMap]:
        """Return the maps to and from coordinates in which the rows and their noise together are round.

        Near Ω the noise acts as if each column had a variance of its own, which is greatest for the shortest.
        """
        # From the used columns to the directions among them that Ω may see.
        room = LinearMap(null_space(ignored.axes)) if ignored else IDENTITY
        if self.problem.metric.is_diagonal or not self.settings.precondition or used.sum() > _MOST_WHITENED:
            return room, room.T
        lengths = np.maximum(column_lengths(omega)[used], _NEGLIGIBLE)
        variances = self.tau * (self.noise.ridge + lengths.sum() / lengths)
        covariance = block_sum(self.problem.table, _second_moments, used) + np.diag(variances + 0.01)
        in_the_room = room(room(covariance).T).T
        root = np.linalg.cholesky(in_the_room).T
        forth = LinearMap(room.T(np.linalg.inv(root).T)).T
        return forth, LinearMap(room.T(root))

    def _pruned(self, omega: Array) -> Array:
        """Set the negligible columns to zero, but for any that the others need in order to cancel a direction."""
        lengths = column_lengths(omega)
        shortest = [_NEGLIGIBLE, *np.sort(lengths[lengths < _NEGLIGIBLE])[::-1]]
        for least in shortest:
            cut = np.where(lengths >= least, omega, 0)
            blind = self.ignored.blinded(cut)
            if np.linalg.norm(blind - cut) < 10 * _NEGLIGIBLE:
                break
        return blind

    def _newcomers(self, parameters: Parameters, may_enter: Array) -> Array:
        """Return what to add to Ω: short columns, where the cost pulls harder than the noise holds them at zero.

        A diagonal Ω has none, since the distances have no slope in a weight that is zero.
        """
        W, omega = parameters
        metric = self.problem.metric
        added = np.zeros_like(omega)
        if metric.is_diagonal or not may_enter.any():
            return added

        noise, of_noise = self.noise.raw(omega)
        slopes = metric.evaluate(self.problem.table, W, omega, self.gamma, IDENTITY, self.tau * noise)
        lengths = column_lengths(omega)
        hold = 2 * self.tau * lengths.sum() * abs(slopes.in_noise)
        gradient = slopes.in_omega
        if self.ignored:  # the constraint takes up a part of the pull, which the columns in use show
            V = self.ignored.axes
            unbalanced = (gradient + slopes.in_noise * self.tau * of_noise)[:, lengths > 0]
            gradient = gradient - unbalanced @ pinv(V[:, lengths > 0], atol=1e-12) @ V
        pulls = column_lengths(gradient) * may_enter

        n_most = max(np.count_nonzero(lengths), 10)
        strongest = np.argsort(-pulls, kind="stable")[:n_most]
        new = strongest[pulls[strongest] > _SLACK * hold]
        added[:, new] = -_NEWCOMER * gradient[:, new] / pulls[new]
        return added


def separating(problem: Posed, W: Array) -> Array:
    """Return the first Ω, which weighs each direction, or each column, by how far the prototypes differ in it."""
    offsets = W - W.mean(axis=0)
    coordinates = problem.coordinates
    if coordinates.ignored:  # the prototypes may differ in nothing else, and the axes must not then be the ignored ones
        jitter = np.random.default_rng(0).normal(size=(len(W), len(coordinates.scale)))
        offsets += 1e-9 * coordinates.into_span(jitter)
    least = 1e-3 * np.linalg.norm(offsets) or 1.0  # a row that is zero would never get a gradient
    if problem.metric.is_diagonal:
        return np.linalg.norm(offsets, axis=0) + least
    _, spreads, axes = np.linalg.svd(offsets, full_matrices=False)
    rows = np.sqrt(spreads + least)[:, None] * axes
    return rows[: min(problem.n_components, len(W) - 1)]


def _longest_columns(omega: Array, n: int) -> Array:
    """Return Ω normalised, with zeros for all but its n longest columns."""
    lengths = column_lengths(omega)
    keep = np.zeros(len(lengths), bool)
    keep[np.argsort(-lengths, kind="stable")[:n]] = True
    keep &= lengths > 1e-12 * lengths.max()
    return omega * keep / np.linalg.norm(lengths[keep])


def _in_working_coordinates(X: Array, used: Array, forth: LinearMap) -> Array:
    return forth(X[:, used])


def _second_moments(X: Array, y: Array, weight: Array, used: Array) -> Array:
    rows = X[:, used] * np.sqrt(weight)[:, None]
    return rows.T @ rows

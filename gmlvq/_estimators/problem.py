"""From a model's parameters and its data to the problem that a solver gets: coordinates, start and objective."""

import math
from typing import Any, ClassVar

import numpy as np

from .._core import Array
from .._core.checks import check_floats
from .._core.machine import require_memory
from .._core.objective import Objective
from .._core.table import Rows, Table, block_map
from ..solvers._quasi_newton import QuasiNewton
from . import start
from .cluster import Scattered
from .columns import Columns, Spread
from .coordinates import Coordinates
from .fitted import Fitted
from .settings import Settings

_BALANCE = 3.0  # ‖Ω‖ in working coordinates, which sets the curvature in Ω against that in the prototypes


class Posable(Fitted):
    _omega_axes: ClassVar[int]  # 1 for a diagonal, 2 for a matrix, 3 for local matrices
    _fixed_metric: ClassVar[bool] = False

    prototypes_per_class: Any
    prototypes_init: Any
    standardize: bool

    def _frame(self, columns: Columns, spread: Spread | None, settings: Settings, rotate: bool) -> Coordinates:
        scale = np.where(columns.std > 0, columns.std, 1) if self.standardize else np.ones_like(columns.std)
        if not self.standardize and isinstance(settings.solver, QuasiNewton) and getattr(self, "precondition", True):
            scale *= columns.std.max()  # one factor for all columns leaves the model as it is
        return Coordinates(columns, scale, spread, rotate=rotate, whiten=settings.whiten)

    def _n_matrices(self, labels: Array) -> tuple[int, ...]:
        return ()

    def _given_start(
        self, labels: Array, scale: Array, M: int | None, resume: bool
    ) -> tuple[Array | None, Array | None]:
        """Return the prototypes, in the user's units, and the Ω that the user or an earlier fit provides."""
        L, N, K = len(labels), len(scale), self._n_matrices(labels)
        if resume:
            if (
                not np.array_equal(labels, self._geometry()[2])
                or self._omega.shape[:-2] != K
                or M not in (None, self._n_features_out)
            ):
                raise ValueError(
                    "prototypes_per_class, n_components and matrix_per cannot change while training continues."
                )
            rescale = np.where(self._columns.std > 0, scale / self.scale_, 1)
            omega = self._omega * (rescale / rescale.max())
            if omega.ndim == 1:
                omega = np.where(self._columns.std > 0, omega, omega[self._columns.std > 0].mean())
            return self.prototypes_, None if self._fixed_metric else omega
        W, omega = self.prototypes_init, getattr(self, "omega_init", None)
        if W is not None and (W := check_floats("prototypes_init", W, 2)).shape != (L, N):
            raise ValueError(f"prototypes_init must have shape {(L, N)}, by prototypes_per_class and X; got {W.shape}.")
        if omega is not None:
            omega = check_floats("omega_init", omega, *((2, 3) if K else (self._omega_axes,)))
            rows = (M or min(omega.shape[-2], N),) if omega.ndim > 1 else ()
            if omega.shape != (shape := (*K[: omega.ndim - 2], *rows, N)):
                raise ValueError(f"omega_init must have shape {shape}; got {omega.shape}.")
        return W, omega

    def _objective(
        self,
        table: Rows,
        classes: Array,
        sizes: Array,
        frame: Coordinates,
        spread: Spread | None,
        settings: Settings,
        resume: bool,
    ) -> tuple[Objective, int]:
        """Return the objective in working coordinates, with its start, and the rows that `omega_` is to have."""
        labels = start.prototype_classes(self.prototypes_per_class, classes)
        N, r, K = len(frame.scale), frame.size, self._n_matrices(labels)
        if (settings.n_components or 0) > N:
            raise ValueError(f"n_components={settings.n_components} exceeds the {N} feature(s) of X.")
        W, omega = self._given_start(labels, frame.scale, settings.n_components, resume)
        if W is None:
            start.check_class_sizes(labels, classes, sizes)
        M = 1 if self._omega_axes == 1 else omega.shape[-2] if omega is not None else settings.n_components or r
        require_memory(
            math.prod(K) * M * (3 * N + 40 * r), "Training Ω", "Lower n_components, or the number of local matrices."
        )
        require_memory(
            len(labels) * (3 * N + 40 * r + 20_000), "Training the prototypes", "Lower prototypes_per_class."
        )
        if isinstance(table, Table):
            require_memory(len(table.X) * r, "A working copy of X", "Use fewer rows, partial_fit, or a Dask array.")
        working = block_map(table, frame.rows, r)
        if isinstance(working, Scattered):
            working = working.persisted()

        if W is not None:
            W = frame.into_span((W - frame.columns.mean) / frame.scale)
        else:
            assert spread is not None
            W = start.start_prototypes(working, labels, spread, frame, settings.rng)
        if omega is not None:
            omega = start.with_rows(frame.into_span(omega), r, revive=resume)
            if not (omega.any(axis=(1, 2)).all() if omega.ndim == 3 else omega.any()):
                raise ValueError("omega_init is zero on every column that varies, so that every distance is zero.")
        elif self._omega_axes == 1:
            omega = np.full(r, r**-0.5)
        else:
            assert spread is not None
            omega = start.start_matrix(min(M, r), W, spread, frame)
        omega = frame.omega_in(np.broadcast_to(omega, (*K, *omega.shape[-2:])))
        if settings.whiten:
            omega = omega * (_BALANCE * np.sqrt(math.prod(K)) / np.linalg.norm(omega))
        lift = frame.lift(entrywise=settings.penalty is not None and not settings.penalty.spectral)
        penalty = (settings.penalty, settings.beta, self._fixed_metric, lift)
        return Objective(working, frame.points_in(W), labels, omega, 0.0, *penalty), M

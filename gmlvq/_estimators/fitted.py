"""All that a fitted model can do: predict, transform, and account for itself."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._core import Array
from .._core.checks import check_number
from .._core.cost import distances, matrix_numbers, project_prototypes
from .._core.machine import require_memory, threads
from .._core.table import map_rows
from .calibration import softmax
from .cluster import is_dask, row_chunks
from .columns import Columns
from .explanation import Explanation, contributions
from .inputs import Names, empty_rows, read_columns
from .unique import oriented

Block = Callable[[Array], Array]


def _rowwise(
    X: Array, function: Block, shape: tuple[int, ...], dtype: Any, names: Names, block_info: Any = None
) -> Array:
    offset = block_info[0]["array-location"][0][0] if block_info else 0

    def checked(block: Array) -> Array:
        if (
            block.dtype.kind == "f"
            and not np.isfinite(block.sum())
            and (np.isinf(block).any() or np.isnan(block).all(axis=1).any())
        ):
            row = offset + empty_rows(X, names, offset)[0]
            raise ValueError(f"Row {row} has no measurement at all, so there is nothing to go by. Drop it.")
        return function(block)

    with threads.held(parallel=not block_info), np.errstate(all="ignore"):
        return map_rows(X, checked, shape, dtype)


class Fitted(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    classes_: Array
    prototypes_: Array
    prototype_labels_: Array
    scale_: Array
    temperature_: float
    _omega: Array  # a diagonal, a matrix or a stack, as in the cost
    _columns: Columns
    _names: Names

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_omega")

    @property
    def mean_(self) -> Array:
        """The training mean, which `transform` maps to the origin."""
        check_is_fitted(self)
        return self._columns.mean

    @property
    def omega_(self) -> Array:
        """Ω, whose row i is √λᵢ times eigenvector i of Λ."""
        check_is_fitted(self)
        if self._omega.ndim > 1:
            return self._omega
        require_memory(
            len(self._omega) ** 2, "A diagonal omega_ as a full matrix", "Read feature_importances_ instead."
        )
        return np.diag(self._omega)[np.argsort(-self._omega, kind="stable")]

    @property
    def lambda_(self) -> Array:
        """The relevance matrix Λ = ΩᵀΩ, computed on demand."""
        omega = self.omega_
        require_memory(
            omega[..., 0, :].size * omega.shape[-1], "lambda_", "Read omega_ or feature_importances_ instead."
        )
        return omega.mT @ omega

    @property
    def eigenvalues_(self) -> Array:
        """The eigenvalues of Λ in descending order. They sum to one."""
        check_is_fitted(self)
        return np.sort(self._omega**2)[::-1] if self._omega.ndim == 1 else (self._omega**2).sum(axis=-1)

    @property
    def feature_importances_(self) -> Array:
        """The relevances: the diagonal of Λ, or of the mean of local matrices. They sum to one."""
        check_is_fitted(self)
        squares = (self._omega**2).reshape(-1, len(self.scale_)).sum(axis=0)
        return squares / squares.sum()

    @property
    def _n_features_out(self) -> int:
        return self._omega.shape[-2 if self._omega.ndim > 1 else 0]

    def _feature_names(self) -> list[str]:
        return self._names or [f"x{i}" for i in range(len(self.scale_))]

    def _lambda_of(self, features: Array) -> Array:
        """Return the rows and columns of Λ, or of the mean Λ, that belong to some features."""
        if self._omega.ndim == 1:
            return np.diag(self._omega[features] ** 2)
        rows = self._omega.reshape(-1, len(self.scale_))[:, features]
        return rows.T @ rows / np.vdot(self._omega, self._omega)

    def _geometry(self) -> tuple[Array, Array, Array, Array]:
        """Return the prototypes and Ω in standard scores, each prototype's class number, and its matrix."""
        check_is_fitted(self)
        labels = np.searchsorted(self.classes_, self.prototype_labels_)
        matrix_of = matrix_numbers(self._omega, labels)
        stretch = self._columns.std / self.scale_
        return self._columns.standardised(self.prototypes_), self._omega * (stretch / stretch.max()), labels, matrix_of

    def _distances(self, *, by_class: bool, relative: bool) -> Block:
        """Return a function from rows to distances. If `relative`, each row's may lack a common term."""
        W, omega, labels, matrix_of = self._geometry()
        columns, firsts = self._columns, np.flatnonzero(np.diff(labels, prepend=-1))
        V = project_prototypes(W, omega, matrix_of)
        linear = relative and omega.ndim < 3  # ‖Ωx‖² is common to all prototypes, and what is left is linear in x
        normals = -2 * (V * omega if omega.ndim == 1 else V @ omega).T if linear else V

        def function(X: Array) -> Array:
            Z = columns.standardised(X)
            D = Z @ normals + (V * V).sum(axis=1) if linear else distances(Z, W, omega, matrix_of)
            return np.minimum.reduceat(D, firsts, axis=1) if by_class and len(firsts) < len(W) else D

        return function

    def _apply(self, X: Any, function: Block, *shape: int, dtype: Any = float) -> Array:
        if not is_dask(X):
            X = read_columns(self, X, reset=False)
            require_memory(len(X) * math.prod(shape), f"The result for {len(X)} rows", "Pass fewer rows at a time.")
            return _rowwise(X, function, shape, dtype, self._names)
        X = row_chunks(self, X, reset=False)
        layout = {"chunks": (X.chunks[0], shape)} if shape else {"drop_axis": 1}
        return X.map_blocks(_rowwise, function, shape, dtype, None, meta=np.empty((0, *shape), dtype), **layout)

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of the nearest prototype for each row."""
        measure, labels = self._distances(by_class=False, relative=True), self.prototype_labels_
        return self._apply(X, lambda block: labels[measure(block).argmin(axis=1)], dtype=labels.dtype)

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the log-probabilities up to a constant for each row; for two classes, the log-odds of the second."""
        measure, temperature = self._distances(by_class=True, relative=True), self.temperature_
        if len(self.classes_) == 2:
            return self._apply(X, lambda block: -np.diff(measure(block))[:, 0] / temperature)

        def logits(block: Array) -> Array:
            D = measure(block)
            best_two = np.partition(D, 1, axis=1)[:, :2].mean(axis=1, keepdims=True)
            return (best_two - D) / temperature

        return self._apply(X, logits, len(self.classes_))

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability, which is proportional to exp(−d/T) for its nearest prototype."""
        measure, temperature = self._distances(by_class=True, relative=True), self.temperature_
        return self._apply(X, lambda block: softmax(-measure(block) / temperature), len(self.classes_))

    def certainty(self, X: ArrayLike) -> Array:
        """Return (d₂ − d₁)/(d₂ + d₁) for the two nearest classes.

        It is one on a prototype, and zero on the decision boundary and far from all prototypes.
        """
        measure = self._distances(by_class=True, relative=False)

        def relative_margin(block: Array) -> Array:
            first, second = np.partition(measure(block), 1, axis=1)[:, :2].T
            return (second - first) / np.maximum(second + first, 1e-300)

        return self._apply(X, relative_margin)

    def predict_or_reject(self, X: ArrayLike, threshold: float) -> Array:
        """Return the predictions as an array of objects, with None where the certainty is below `threshold`."""
        if check_number("threshold", threshold, least=0) > 1:
            raise ValueError(f"threshold must lie between 0 and 1; got {threshold!r}.")
        return np.where(self.certainty(X) >= threshold, self.predict(X).astype(object), np.array(None))

    def reject_curve(self, X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
        """Return, for each ``threshold``, the share of rows ``rejected`` and the ``accuracy`` on the rest."""
        predicted, y = np.asarray(self.predict(X)), np.asarray(y)
        if y.shape != predicted.shape:
            raise ValueError(f"y must have shape {predicted.shape}; got {y.shape}.")
        if not np.isin(y, self.classes_).any():
            raise ValueError(f"y holds labels such as {y.tolist()[0]!r}, but the classes are {self.classes_.tolist()}.")
        return reject_curve(np.asarray(self.certainty(X)), predicted == y)

    def _view(self) -> Array:
        """Return the Ω that `transform` applies. Local matrices share the leading axes of their mean Λ."""
        if self._omega.ndim < 3:
            return self._omega
        K, M, N = self._omega.shape
        _, sigma, Vt = np.linalg.svd(self._omega.reshape(K * M, N) / np.sqrt(K), full_matrices=False)
        return oriented(sigma[:M, None] * Vt[:M], (self.prototypes_ - self.mean_) / self.scale_, self._geometry()[2])

    def _projection(self) -> Block:
        columns, view = self._columns, self._view()
        stretched = view * columns.std / self.scale_
        if view.ndim == 1:
            order = np.argsort(-view, kind="stable")
            return lambda X: (columns.standardised(X) * stretched)[:, order]
        return lambda X: columns.standardised(X) @ stretched.T

    def transform(self, X: ArrayLike) -> Array:
        """Return ``omega_ (x − mean_)/scale_`` for each row. The first two columns make the discriminant plot."""
        check_is_fitted(self)
        return self._apply(X, self._projection(), self._n_features_out)

    def explain(self, x: ArrayLike) -> Explanation:
        """Explain the prediction for one row, given as a vector, a Series or a table of one row."""
        W, omega, labels, matrix_of = self._geometry()
        row: Any = x.to_frame().T if isinstance(x, pd.Series) else [x] if np.ndim(x) == 1 else x
        if np.ndim(row) != 2 or len(row) != 1:
            raise ValueError(f"explain takes one row; got shape {np.shape(x)}.")
        values, measure = self._apply(row, np.asarray, len(self.scale_)), self._distances(by_class=False, relative=True)
        with np.errstate(all="ignore"):
            z, d = self._columns.standardised(values)[0], measure(values)[0]
            total = self._distances(by_class=False, relative=False)(values)[0]
        own = int(d.argmin())
        rival = int(np.where(labels == labels[own], np.inf, d).argmin())
        matrices = (omega[matrix_of[own]], omega[matrix_of[rival]]) if omega.ndim == 3 else (omega, omega)
        parts = contributions(z, W[own], W[rival], *matrices)
        margin, unit = parts.sum(), (self._columns.std / self.scale_).max() ** 2
        table = {"value": values[0], "prototype": self.prototypes_[own], "rival": self.prototypes_[rival]}
        features = pd.DataFrame(
            table | {"contribution": unit * parts, "share": parts / (margin or np.nan)}, self._feature_names()
        )
        names = self.prototype_labels_.tolist()
        certainty = float(margin / max(total[own] + total[rival], 1e-300))
        ranked = features.iloc[np.argsort(-np.abs(parts), kind="stable")]
        return Explanation(names[own], names[rival], own, rival, float(unit * margin), certainty, ranked)


def reject_curve(certainty: Array, correct: Array) -> pd.DataFrame:
    order = np.argsort(certainty)
    thresholds, first = np.unique(certainty[order], return_index=True)
    correct_above = np.cumsum(correct[order][::-1])[::-1]
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "rejected": first / len(order),
            "accuracy": correct_above[first] / (len(order) - first),
        }
    )

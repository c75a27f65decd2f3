"""The rows that are to be validated on, with their labels and groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing, indexable

from ..._core import Array
from ..._estimators.input import as_pandas, group_numbers, read_labels, require_same_order, unmasked
from ..._estimators.nuisance import read_nuisance


@dataclass(frozen=True)
class Sample:
    X: Any  # of the kind that the user gave, since a pipeline's steps may count on that
    y: Array
    groups: Array | None
    params: Mapping[str, Any]  # for `fit`
    n_columns: int
    n_gaps: Array  # in each row
    nuisance: pd.DataFrame | None = None

    @property
    def is_usable(self) -> Array:
        return self.n_gaps < self.n_columns

    @property
    def units(self) -> Array:
        return group_numbers(self.groups, len(self.y))

    def features(self, rows: Array) -> Any:
        return _safe_indexing(self.X, rows)

    def params_of(self, rows: Array) -> dict[str, Any]:
        """Return the arguments for a fit to some rows. As in scikit-learn, one with a value for each row is cut."""
        return {
            name: _safe_indexing(value, rows) if np.shape(value)[:1] == self.y.shape else value
            for name, value in self.params.items()
        }


def read_sample(
    X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, params: Mapping[str, Any] | None, nuisance: ArrayLike | None
) -> Sample:
    require_same_order(X, y=y, groups=groups, nuisance=nuisance)
    require_same_order(X, **(params or {}))
    X = _indexable(X)
    labels = np.array(read_labels(y).tolist())
    n_columns, n_gaps = _count_gaps(X)
    if len(n_gaps) != len(labels):
        raise ValueError(f"X has {len(n_gaps)} rows, but y has {len(labels)} labels.")

    if groups is not None:
        groups = np.asarray(as_pandas(groups))
        if groups.shape != labels.shape or pd.isna(groups).any():
            raise ValueError(
                f"groups must name a group for each of the {len(labels)} rows; got shape {groups.shape}, or a gap."
            )
    nuisances = None if nuisance is None else read_nuisance(nuisance, len(labels))
    return Sample(X, labels, groups, params or {}, n_columns, n_gaps, nuisances)


def _indexable(X: Any) -> Any:
    if issparse(X):
        return indexable(X)[0]
    if isinstance(nw.from_native(X, pass_through=True), nw.DataFrame):
        return X
    X = unmasked(as_pandas(X))
    if isinstance(X, pd.DataFrame | pd.Series | list):
        return X
    return np.asarray(X)


def _count_gaps(X: Any) -> tuple[int, Array]:
    """Return the number of columns, and of gaps in each row. Rows that are no vectors, such as texts, count as one."""
    if issparse(X):
        entries = X.tocoo()
        rows_of_gaps = entries.row[np.isnan(entries.data)]
        return X.shape[1], np.bincount(rows_of_gaps, minlength=X.shape[0])
    table = np.array(X, dtype=object) if isinstance(X, list) else as_pandas(X)
    is_gap = np.asarray(pd.isna(table))
    is_gap = is_gap.reshape(len(is_gap), -1)
    return is_gap.shape[1], is_gap.sum(axis=1)

"""From the user's X, y and weights to numbers, or to an error that names the sample or the feature."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from .._core import Array
from .._core.blocks import Samples
from .._core.checks import check_choice, check_number, check_weights
from .parallel import as_dask_array, is_dask, read_chunks


class NoFeatures(ValueError):
    """X has no feature, as after a selection that kept none."""


class EmptySampleWarning(UserWarning):
    """A training sample has no value, and is left out."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Header:
    n_features_in: int
    names: list[str] | None  # those of any frame, as text
    feature_names_in: Array | None  # scikit-learn's, which it keeps only if they were all text

    @property
    def titles(self) -> list[str]:
        return self.names or [f"x{i}" for i in range(self.n_features_in)]


@dataclass(frozen=True)
class Data:
    """The samples that have some weight and some value, with class numbers and with weights that sum to one."""

    samples: Samples
    header: Header
    classes: Array
    sizes: Array  # the samples of each class
    mean_weight: float  # of a sample, in the user's terms
    has_missing_values: bool
    is_usable: Array  # for each of the user's samples; empty under Dask
    groups: Array | None  # numbered in the order in which they first appear

    @property
    def n_samples(self) -> int:
        return int(self.sizes.sum())


def read_data(
    estimator: BaseEstimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    nuisance: Any = None,
    groups: Any = None,
    class_weight: Any = None,
    past: Any = None,
    classes: Array | None = None,
) -> Data:
    """Read the arguments of `fit`. They must have any `past` fit's features and classes, or these `classes`."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    require_same_order(X, y=y, sample_weight=sample_weight, nuisance=nuisance, groups=groups)
    X, header = read_features(estimator, X, past)
    names = header.names

    def read(X: Array, y: Any, sample_weight: Any, offset: int) -> Samples:
        if not len(X):  # a chunk of a Dask array may be empty
            return Samples(np.empty(X.shape), y, np.empty(0), offset)
        X = as_numbers(X, offset=offset)
        labels = read_labels(y, offset)
        if len(labels) != len(X):
            raise ValueError(f"X has {len(X)} samples, but y has {len(labels)} labels.")
        weight = check_weights(sample_weight, len(X), offset)
        if not np.isfinite(X.sum()):
            refuse_infinity(X, names, range(offset, offset + len(X)))
            weight = weight * ~np.isnan(X).all(axis=1)
        return Samples(X, labels, weight, offset)

    if not is_dask(X):
        given = read(X, y, sample_weight, 0)
        is_usable = given.weight > 0
        groups = None if groups is None else group_numbers(groups, len(X))[is_usable]
    elif nuisance is None and groups is None:
        given = read_chunks(read, X, y=as_pandas(y), sample_weight=as_pandas(sample_weight))
        is_usable = np.empty(0, bool)
    else:
        raise ValueError(
            "nuisance= and groups= need the data in memory. Fit some of the samples, and for a nuisance pass that "
            "model's ignored_ as ignore=."
        )

    labels, sizes, totals, empty, has_missing_values = map(
        np.concatenate, zip(*given.each(_census), strict=True)
    )
    if len(empty):
        warnings.warn(
            f"Left out {len(empty)} sample(s) with no measurement at all; the first is sample {empty[0]}.",
            EmptySampleWarning,
            stacklevel=3,
        )
    classes = _check_classes(labels, past.classes if past else classes)
    numbers = np.searchsorted(classes, labels)
    sizes = np.bincount(numbers, sizes, len(classes)).astype(int)
    totals = np.bincount(numbers, totals, len(classes))

    factors = class_factors(class_weight, classes, totals)
    total = factors @ totals
    factors /= total
    if not (np.isfinite(factors * totals).all() and (factors * totals)[totals > 0].all()):
        raise ValueError(
            f"sample_weight or class_weight is too extreme to compute with: the classes' sample weights sum to "
            f"{totals.tolist()}. Bring the weights nearer to one."
        )

    def encode(part: Samples) -> Samples:
        # A sample without weight may have any label, which the search then takes for a class.
        y = np.searchsorted(classes[:-1], part.y).astype(np.int32)
        part = replace(part, y=y, weight=factors[y] * part.weight, n_outputs=len(classes))
        return part if part.weight.all() else part[part.weight > 0]

    return Data(
        given.apply(encode),
        header,
        classes,
        sizes,
        float(total / sizes.sum()),
        any(has_missing_values),
        is_usable,
        groups,
    )


def _census(part: Samples) -> tuple:
    """Return the usable labels with their counts and weights, the empty samples, and whether any value is missing."""
    is_usable = part.weight > 0
    labels, numbers = np.unique(part.y[is_usable], return_inverse=True)
    empty = np.flatnonzero(~is_usable)[np.isnan(part.X[~is_usable]).all(axis=1)]
    return (
        labels,
        np.bincount(numbers),
        np.bincount(numbers, part.weight[is_usable]),
        part.offset + empty,
        [np.isnan(part.X.sum())],
    )


def _check_classes(labels: Array, known: Array | None) -> Array:
    if not len(labels):
        raise ValueError(
            "No sample is left to train on: every sample weight is zero, or every value is missing."
        )
    classes = np.unique(labels) if known is None else known
    if unknown := set(labels.tolist()) - set(classes.tolist()):
        raise ValueError(
            f"y holds the label {min(unknown)!r}, which is not one of the classes {classes.tolist()}."
        )
    if len(classes) < 2:
        raise ValueError(
            f"The usable samples hold only one class, {classes.tolist()[0]!r}. A classifier needs two or more."
        )
    return classes


def class_factors(class_weight: Any, classes: Array, totals: Array) -> Array:
    """Return the factor on each class's sample weights, whose sums are `totals`."""
    if class_weight is None:
        return np.ones(len(classes))
    if not isinstance(class_weight, Mapping):
        check_choice(
            "class_weight",
            class_weight,
            ["balanced"],
            ", None or a mapping from label to weight",
        )
        return totals[totals > 0].mean() / np.where(totals > 0, totals, 1)

    # A fold may lack a class that the mapping names. That is only suspect if the mapping lacks one too.
    labels = classes.tolist()
    unknown = [key for key in class_weight if key not in labels]
    if unknown and not set(labels) <= set(class_weight):
        raise ValueError(
            f"class_weight names {unknown[0]!r}, which is not one of the classes {labels}."
        )
    return np.array(
        [
            check_number(f"class_weight[{label!r}]", class_weight.get(label, 1), above=0)
            for label in labels
        ]
    )


def read_features(
    estimator: BaseEstimator, X: Any, fitted: Header | None = None
) -> tuple[Any, Header]:
    """Return X as numbers, in memory or under Dask, and its header, which must be the `fitted` one if there is one."""
    if not is_dask(X):
        X = as_pandas(X)
        X = X if isinstance(X, pd.DataFrame) else as_numbers(X, estimator)
        # The header comes first, since a wrong feature explains a wrong value.
        header = read_header(estimator, X, fitted)
        return as_numbers(X, estimator), header

    head = None
    if hasattr(X, "columns"):
        head = X.head(1, npartitions=-1)
        as_numbers(head)  # refuses dates and text, by the feature's name
        X = X.astype(float)
    X = as_dask_array(X, "X")
    if X.ndim != 2 or X.dtype.kind not in "biufO":
        raise ValueError(f"X must be a numeric Dask array with two axes; got {X!r}.")
    return X.rechunk({1: -1}), read_header(
        estimator, np.zeros((1, X.shape[1])) if head is None else head, fitted
    )


def read_header(estimator: BaseEstimator, X: Any, fitted: Header | None) -> Header:
    names = _names_of(X)
    if fitted is None:
        # scikit-learn tells what it finds only by writing it into an estimator.
        blank = BaseEstimator()
        if names:
            validate_data(blank, X, skip_check_array=True)
        return Header(
            n_features_in=X.shape[1],
            names=names,
            feature_names_in=vars(blank).get("feature_names_in_"),
        )

    # scikit-learn compares names only if they are text.
    validate_data(estimator, X, reset=False, skip_check_array=True)
    for i, (name, in_fit) in enumerate(zip(names or [], fitted.names or [], strict=False)):
        if name != in_fit:
            raise ValueError(
                f"Feature {i} is {name!r}, but it was {in_fit!r} in fit. "
                "Rename or reorder the features, as by X[X_train.columns]."
            )
    return fitted


def _names_of(X: Any) -> list[str] | None:
    return [str(name) for name in X.columns] if isinstance(X, pd.DataFrame) else None


def feature_title(names: list[str] | None, index: Any) -> str:
    return f"Feature {names[index]!r}" if names else f"Feature {index}"


def as_pandas(X: Any) -> Any:
    """Return another library's frame as one of pandas, and its series as an array. Anything else stays as it is."""
    if isinstance(X, np.ndarray | pd.DataFrame | pd.Series | list | None) or is_dask(X):
        return X
    dims = getattr(X, "dims", ())
    # An xarray may have names for its features.
    if isinstance(dims, tuple) and len(dims) == 2 and dims[1] in X.indexes:
        return X.to_pandas()
    native = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(native, nw.LazyFrame):
        raise ValueError(
            f"X is a lazy {type(X).__name__}. Compute it first, as by X.collect() or X.compute()."
        )
    # Narwhals does not take Arrow's batch of records as it is.
    if native is X and hasattr(X, "__arrow_c_stream__") and hasattr(X, "schema"):
        native = nw.from_arrow(X, backend="pyarrow")
    # A frame goes feature by feature, since its own to_pandas needs pyarrow.
    if isinstance(native, nw.DataFrame):
        return pd.DataFrame(
            {name: as_pandas(native[name].to_native()) for name in native.columns}
        )
    if not isinstance(native, nw.Series):
        return X
    # Arrow would put a category in for each missing value.
    if native.dtype == nw.Categorical and native.null_count():
        return np.array(native.to_list(), dtype=object)
    return native.to_numpy()


def unmasked(X: Any) -> Any:
    """Return a masked array, or a list of them, with NaN for its masks. Anything else stays as it is."""
    if any(map(np.ma.isMaskedArray, X if isinstance(X, list | tuple) else [X])):
        return np.ma.filled(np.ma.asarray(X).astype(float), np.nan)
    return X


def as_numbers(X: Any, estimator: BaseEstimator | None = None, offset: int = 0) -> Array:
    """Return X as a numeric array with NaN for missing values, if possible uncopied. Samples count from `offset`."""
    names = _names_of(X)
    is_mixed = names and not all(
        isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in X.dtypes
    )
    if not (is_mixed or issparse(X)):
        X = np.asarray(unmasked(X))
    # The message's first words are those that scikit-learn's checks look for.
    if X.ndim == 2 and not X.shape[1]:
        raise NoFeatures(
            f"Found array with 0 feature(s) (shape={X.shape}) while a minimum of 1 is required. "
            "If a selector comes before the model, its list is empty, and there is nothing to fit."
        )
    if X.ndim == 2 and (is_mixed or X.dtype.kind in "OUSmM"):
        features = enumerate(pd.DataFrame(X).items())
        X = np.column_stack(
            [
                _numbers_of(values, feature_title(names, i), offset)
                for i, (_, values) in features
            ]
        )
    # scikit-learn has the messages for these cases.
    if issparse(X) or X.ndim != 2 or not len(X) or X.dtype.kind not in "biuf":
        X = check_array(X, ensure_all_finite=False, estimator=estimator, input_name="X")
    return X.astype(float) if X.itemsize > 8 else X  # LAPACK has no extended precision


def _numbers_of(feature: pd.Series, title: str, offset: int) -> Array:
    if feature.dtype.kind in "biuf":
        return feature.to_numpy(float, na_value=np.nan)
    if feature.dtype.kind in "mM":
        raise ValueError(
            f"{title} holds dates or durations. Convert it to numbers, such as days, or drop it."
        )
    if feature.dtype.kind == "c":
        raise ValueError("Complex data not supported.")

    values = feature.to_numpy(object, na_value=np.nan)
    is_text = np.array([isinstance(value, str | bytes) for value in values])
    if is_text.any():
        is_no_number = is_text & pd.isna(pd.to_numeric(values, errors="coerce"))
        sample = (is_no_number if is_no_number.any() else is_text).argmax()
        raise ValueError(
            f"{title} holds text, such as {values[sample]!r} in sample {offset + sample}. If it is meant as numbers, "
            "read the file with decimal=',', thousands= or na_values=, or use pandas.to_numeric. "
            "If it is a category, one-hot encode it."
        )
    try:
        return values.astype(float)
    except TypeError as error:
        raise TypeError(f"{title} holds something that is not a number: {error}.") from None


def refuse_infinity(X: Array, names: list[str] | None, numbers: Any) -> None:
    if np.isinf(X).any():
        sample, feature = np.argwhere(np.isinf(X))[0]
        raise ValueError(
            f"{feature_title(names, feature)} holds {X[sample, feature]} in sample {numbers[sample]}. "
            "Replace infinity by a number, or by NaN if the value is unknown."
        )


def read_labels(y: Any, offset: int = 0) -> Array:
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        y = np.array(y, dtype=object)  # or NumPy would turn a missing label into the text "nan"
    if np.ma.isMaskedArray(y) and y.mask.any():
        y = np.where(y.mask, np.array(None), y.data)
    labels = np.asarray(as_pandas(y))
    if labels.dtype.kind == "T":  # NumPy's strings of variable width
        labels = labels.astype(object)
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    if labels.dtype.kind in "biuUS":
        return labels

    def refuse(is_wrong: Array, fault: str) -> None:
        if is_wrong.any():
            sample = is_wrong.argmax()
            raise ValueError(
                f"{fault}: sample {offset + sample} has the label {labels[sample]}."
            )

    refuse(pd.isna(labels), "A label is missing")
    if labels.dtype == object:
        is_text = np.array([isinstance(label, str) for label in labels])
        if is_text.any():
            refuse(~is_text, "y mixes text with other labels, which y.astype(str) would mend")
            return labels
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        refuse(
            labels % 1 != 0,
            "Unknown label type: continuous. A classifier needs whole numbers or text",
        )
    if labels.dtype.kind not in "biufS":
        raise ValueError(
            f"Unknown label type: y holds {labels[0]!r}. Labels must be integers, booleans or text."
        )
    return labels


def group_numbers(groups: Any, n_samples: int) -> Array:
    """Number the groups, or else the samples: whatever was sampled independently."""
    if groups is None:
        return np.arange(n_samples)
    values = np.asarray(as_pandas(groups))
    if values.shape != (n_samples,):
        raise ValueError(f"groups must have shape ({n_samples},); got {values.shape}.")
    numbers, _ = pd.factorize(values)
    if (numbers < 0).any():
        raise ValueError(
            f"The group of sample {numbers.argmin()} is missing. Give it a group of its own."
        )
    return numbers


def require_same_order(X: Any, **others: Any) -> None:
    """Samples are matched by position, which cannot be meant if the indexes hold the same entries in another order."""
    for name, other in others.items():
        if not (isinstance(X, pd.DataFrame) and isinstance(other, pd.Series | pd.DataFrame)):
            continue
        if (
            len(other) == len(X)
            and not other.index.equals(X.index)
            and set(other.index) == set(X.index)
        ):
            raise ValueError(
                f"{name} has the index of X in another order, but samples are matched by position. Pass "
                f"{name}.loc[X.index] to match them by the index, or {name}.to_numpy() if the positions are right."
            )

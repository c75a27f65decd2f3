"""Models that are invariant to a batch effect, or another nuisance. Chapter 11 of the book derives them.

A site, a batch or a covariate moves the samples along some directions. These are given or learned,
and each row of Ω is kept at right angles to them.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import fdtrc

from .._core import Array
from .._core.blocks import Samples, sums_by
from .._core.checks import check_floats
from .._core.fit import Options, Trainer
from .._core.preprocessing import NoVariance, Standardizer
from .._core.whitening import Space
from ..penalties import Sparse
from .input import Data, Header, as_pandas, unmasked

_MOST_CODES = 10  # distinct whole numbers, which then stand for categories
_ROUNDING = 1e-8
_LEAST_SAMPLES = 10  # samples' worth of a nuisance's variance must lie within the classes,
_LEAST_SHARE = 0.2  # or in a small dataset this share of it
# The share of a nuisance that the class explains, from which on a fit may warn.
_CONFOUNDED = 0.1
_TOLERABLE = 0.2  # at which a dense model on planted data loses two or three points
_CHEAP = 0.1  # so many directions for each feature can be ignored without asking whether they are real
_LEVEL = 0.05  # of the tests for that, and for a shift that differs between the classes

NEEDS_A_MATRIX = (
    "ignore= and nuisance= need a metric that can cancel one feature by another. GRLVQ and GLVQ weigh each feature by "
    "itself, and so cannot ignore a direction. Use GMLVQ or LGMLVQ."
)


class ConfoundingWarning(UserWarning):
    """Much of a nuisance may stay in the model."""


# Ignoring directions.


def orthonormal(rows: Array, least: float = 1e-12) -> Array:
    _, sigma, axes = np.linalg.svd(rows, full_matrices=False)
    return axes[sigma > least] * rows.any(axis=0)  # an empty column stays exactly empty


def basis_of(directions: Array, scale: Array) -> Array:
    """Return an orthonormal basis of the directions, for features divided by `scale`, which may be infinite."""
    if not len(directions):
        return directions
    scaled = directions / scale
    largest = np.abs(scaled).max(axis=1, keepdims=True)
    return orthonormal(scaled / np.where(largest > 0, largest, 1))


def project_out(rows: Array, axes: Array) -> Array:
    """Remove the rows' parts along some orthonormal axes."""
    return rows - rows @ axes.T @ axes if len(axes) else rows


def require_dimensions(n_left: int) -> None:
    if n_left <= 0:
        raise NoVariance(
            "The samples vary only along the directions to ignore, so nothing is left to tell the classes by. "
            "Ignore fewer directions, or add features that can measure the shift, such as a reference."
        )


@dataclass
class InvariantTrainer(Trainer):
    """Works in a span that leaves the `ignored` directions out, so that a solver needs no constraint."""

    ignored: Array  # as rows in the user's units

    def ignored_axes(self, space: Space) -> Array:
        return basis_of(self.ignored, np.where(space.std > 0, space.scale, np.inf))

    def choose_span(self, space: Space) -> Space:
        return self.without_ignored(super().choose_span(space))

    def without_ignored(self, space: Space) -> Space:
        axes = self.ignored_axes(space)
        if not len(axes):
            return space
        basis = orthonormal(project_out(space.from_span(np.eye(space.size)), axes), least=1e-5)
        require_dimensions(len(basis))
        # A short remnant has magnified its rounding errors.
        return replace(space, basis=project_out(basis, axes))


# Reading the directions, and the nuisance.


def read_directions(ignore: Any, header: Header, *others: Array) -> Array:
    """Return the given directions and any `others` as rows, each once. If there are names, they decide the order."""
    given = ignore.to_frame().T if isinstance(ignore, pd.Series) else as_pandas(ignore)
    if (
        isinstance(given, pd.DataFrame)
        and header.names
        and not isinstance(given.columns, pd.RangeIndex)
    ):
        given = given.rename(columns=str)
        lacking = pd.Index(header.names).difference(given.columns, sort=False)
        if len(lacking):
            raise ValueError(
                f"ignore has no entry for the feature {lacking[0]!r}. Give zero if it does not move."
            )
        if list(given.columns) != header.names:
            given = given[header.names]

    directions = np.empty((0, header.n_features_in))
    if given is not None and np.shape(given)[:1] != (0,):
        directions = np.atleast_2d(check_floats("ignore", given, 1, 2))
    if directions.shape[1] != header.n_features_in:
        raise ValueError(
            f"ignore needs a row for each direction, with an entry for each of the {header.n_features_in} feature(s) "
            f"of X; got shape {np.shape(ignore)}. After a selection of features, use a DataFrame for both, so that the "
            "names match them up."
        )
    distinct = {row.tobytes(): row for row in np.vstack([directions, *others])}
    return np.reshape(list(distinct.values()), (-1, header.n_features_in))


def read_nuisance(nuisance: Any, n_samples: int) -> pd.DataFrame:
    """Return a column for each variable, whose dtype, category or Float64, settles how any part of it is read."""
    given = as_pandas(unmasked(nuisance))
    if not isinstance(given, pd.DataFrame | pd.Series | pd.Categorical):
        given = np.asarray(given, dtype=object)
    if given.ndim not in (1, 2) or len(given) != n_samples or not given.size:
        raise ValueError(
            f"nuisance must be a vector or a table with a row for each of the {n_samples} samples; "
            f"got shape {given.shape}."
        )

    frame = pd.DataFrame(given).reset_index(drop=True).infer_objects()
    if isinstance(frame.columns, pd.RangeIndex):
        frame.columns = (
            ["nuisance"] if frame.shape[1] == 1 else [f"nuisance {i}" for i in frame.columns]
        )
    return pd.concat(
        [_variable(values) for _, values in frame.rename(columns=str).items()], axis=1
    )


def _variable(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "mM":
        raise ValueError(
            f"The nuisance {values.name!r} holds dates. "
            "Give them as text for a batch on each day, or as numbers for a drift."
        )
    observed = values.dropna().infer_objects()
    if observed.dtype.kind not in "iuf":
        return values.astype("category")
    numbers = values.astype("Float64")
    if np.isinf(numbers).any():
        raise ValueError(
            f"The nuisance {values.name!r} is infinite in sample {np.isinf(numbers).idxmax()}. "
            "Give NaN if it is unknown."
        )

    levels = np.unique(observed.astype(float))
    may_be_codes = (levels % 1 == 0).all() and len(levels) <= len(observed) / 2
    if values.dtype == "Float64" or not may_be_codes:
        return numbers
    count_up = (np.diff(levels) == 1).all() and 1 in levels[:2]
    if len(levels) <= _MOST_CODES or count_up:
        return numbers.astype(float).astype("category")
    raise ValueError(
        f"The nuisance {values.name!r} has {len(levels)} whole numbers from {levels[0]:g} to {levels[-1]:g}, which may "
        'be codes or quantities. If they name sites or batches, give it pandas\' dtype "category", and if they '
        'measure something, as an age does, the dtype "Float64": pandas.Series(values, dtype="Float64"). '
        "In read_table, name the column in encode= or in keep=."
    )


def design_matrix(nuisance: Any, n_samples: int) -> pd.DataFrame:
    """Return a column for each covariate, and for each category but the first, named after its variable."""
    parts = []
    for name, values in read_nuisance(nuisance, n_samples).items():
        if values.dtype != "category":
            part = values.to_numpy(float, na_value=np.nan)[:, None]
        else:
            codes = values.cat.remove_unused_categories().cat.codes.to_numpy(int)[:, None]
            n_categories = codes.max() + 1
            if n_categories > max(n_samples / 2, 2):
                raise ValueError(
                    f"The nuisance {name!r} has {n_categories} categories in {n_samples} samples, too many to learn a "
                    "shift for each. If it is a measurement, give it as numbers. "
                    "If it names the patient, pass it as groups."
                )
            part = np.where(codes < 0, np.nan, codes == np.arange(1, max(n_categories, 2)))
        parts.append(pd.DataFrame(part, columns=[name] * part.shape[1]))
    return pd.concat(parts, axis=1)


# Learning the directions.


def learn_directions(
    nuisance: Any, data: Data, standardizer: Standardizer, options: Options, is_auto: bool
) -> Array:
    """Return the directions in which the nuisance moves the samples of one class, as rows in the user's units."""
    if nuisance is None:
        return np.empty((0, data.header.n_features_in))
    if options.metric.is_diagonal:
        raise ValueError(NEEDS_A_MATRIX)
    design = design_matrix(nuisance, len(data.is_usable))[data.is_usable]
    is_known = design.notna().all(axis=1).to_numpy()
    design = design[is_known]
    samples = data.samples[is_known]
    share, name = check_confounding(samples, design)

    # Each feature adds an error to a learned direction, and under confounding a dense model reads them all.
    n_features = np.count_nonzero(standardizer.std)
    is_dense = not isinstance(options.penalty, Sparse) or (options.metric.is_local and is_auto)
    if (
        is_dense
        and share >= _CONFOUNDED
        and share * n_features >= _TOLERABLE * (1 - share) * len(design)
    ):
        warnings.warn(
            f"The nuisance {name!r} goes with the class, and the samples are too few to learn its effect on "
            f"{n_features} features well, so much of it may stay in the model. "
            'GMLVQ with penalty="auto" or "sparse" suffers far less.',
            ConfoundingWarning,
            stacklevel=3,
        )

    samples = replace(samples, X=standardizer.transform(samples.X))
    samples = _without_severity(samples, design.to_numpy())
    effects = effects_on(samples, design.to_numpy())
    effects = effects[effects.any(axis=1)]
    if len(effects) > _CHEAP * n_features:
        effects = _beyond_chance(effects, samples, design.to_numpy())
    return effects * standardizer.std


def within_classes(values: Array, samples: Samples) -> Array:
    """Subtract each sample's class mean, and scale it so that sums of squares are weighted."""
    weights = np.bincount(samples.y, samples.weight)
    means = (
        sums_by(samples.y, len(weights), values, samples.weight)
        / np.where(weights > 0, weights, 1)[:, None]
    )
    return (values - means[samples.y]) * np.sqrt(samples.weight / weights.sum())[:, None]


def effects_on(samples: Samples, design: Array) -> Array:
    """Return the coefficients of the regression of the features on the design, with the class held fixed."""
    within = within_classes(design, samples)
    sizes = np.linalg.norm(within, axis=0)
    sizes[sizes <= _ROUNDING * np.abs(design).max(axis=0)] = np.inf  # a constant has no effect
    effects = np.linalg.pinv(within / sizes, rtol=_ROUNDING) @ within_classes(
        samples.X, samples
    )
    effects[np.abs(effects) < _ROUNDING] = 0  # or rounding errors would count as a direction
    return effects / sizes[:, None]


def check_confounding(samples: Samples, design: pd.DataFrame) -> tuple[float, str]:
    """Return the greatest share of any combination of the nuisances that the class explains, and its main part."""
    if not len(design):
        raise ValueError(
            "The nuisance is missing in every usable sample, so its effect cannot be learned."
        )
    design = design.loc[:, np.ptp(design.to_numpy(), axis=0) > 0]
    if design.empty:
        return 0.0, ""

    as_one_class = replace(samples, y=np.zeros_like(samples.y))
    scores = design.to_numpy() / np.linalg.norm(
        within_classes(design.to_numpy(), as_one_class), axis=0
    )
    _, sigma, axes = np.linalg.svd(within_classes(scores, as_one_class), full_matrices=False)
    whitening = axes[sigma > _ROUNDING].T / sigma[sigma > _ROUNDING]
    _, unexplained, combinations = np.linalg.svd(
        within_classes(scores, samples) @ whitening, full_matrices=False
    )
    share = 1 - unexplained[-1] ** 2
    name = design.columns[np.abs(whitening @ combinations[-1]).argmax()]
    if 1 - share < min(_LEAST_SAMPLES / len(design), _LEAST_SHARE):
        raise ValueError(
            f"The nuisance {name!r} cannot be told from the class, which explains {share:.0%} of it, or of some of "
            "its categories. So no analysis can say which of the two moves the features, and ignoring one would remove "
            "the other. It takes samples that share the nuisance and differ in class, such as cases and controls from "
            "the same site."
        )
    return share, name


def _without_severity(samples: Samples, design: Array) -> Samples:
    """Take out of the samples any effect along the classes' difference that the classes do not share.

    If the cases at one site are more ill, that site seems to shift the samples along the illness. So where
    an F test finds that the classes' effects differ, only the least of them remains.
    """
    effects = effects_on(samples, design)
    means = pd.DataFrame(samples.X - design @ effects).groupby(samples.y).mean()
    members = [samples.y == c for c in means.index]
    n_pooled = np.linalg.matrix_rank(within_classes(design, samples))
    n_separate = sum(np.linalg.matrix_rank(design[own] - design[own][0]) for own in members)
    n_extra = n_separate - n_pooled
    n_free = len(design) - len(members) - n_separate

    X = samples.X
    for axis in orth((means - means.mean()).T, _ROUNDING).T:
        scores = replace(samples, X=samples.X @ axis[:, None])
        pooled = effects @ axis[:, None]
        separate = np.array([effects_on(scores[own], design[own]) for own in members])
        fitted = np.vecdot(design, separate[means.index.get_indexer(samples.y), :, 0])[:, None]
        gain = np.sum(within_classes(fitted - design @ pooled, samples) ** 2)
        rest = np.sum(within_classes(scores.X - fitted, samples) ** 2)
        if fdtrc(n_extra, n_free, (gain / n_extra) / (rest / n_free)) < _LEVEL:
            least = min([*separate, pooled], key=lambda slopes: np.var(design @ slopes))
            X = X + design @ (least - pooled) * axis
    return replace(samples, X=X)


def _beyond_chance(effects: Array, samples: Samples, design: Array) -> Array:
    """Keep the combinations of the effects that are stronger than any under a shuffled nuisance.

    Each direction costs the model a dimension, and twenty batches may all move the samples along one.
    """
    residuals = within_classes(samples.X, samples)
    # The features are whitened with a ridge, without which a wide dataset would explain any nuisance.
    scores, sigma, _ = np.linalg.svd(residuals, full_matrices=False)
    scores *= sigma / np.sqrt(sigma**2 + np.mean(sigma**2))
    within = within_classes(design, samples)
    basis = orth(within / np.maximum(np.linalg.norm(within, axis=0), _ROUNDING), _ROUNDING)
    combinations, strengths, _ = np.linalg.svd(basis.T @ scores, full_matrices=False)

    rng = np.random.default_rng(0)
    shuffles = range(round(1 / _LEVEL) - 1)
    by_chance = max(np.linalg.norm(rng.permutation(basis).T @ scores, 2) for _ in shuffles)
    is_real = strengths > by_chance
    if is_real.sum() == len(effects):
        return effects
    return (basis @ combinations[:, is_real]).T @ residuals

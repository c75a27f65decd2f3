"""What a user must hear of a fit, or of the samples to predict: too little memory, missing and out-of-range values."""

import warnings

import numpy as np
import psutil
from scipy.stats import hypergeom
from sklearn.exceptions import ConvergenceWarning

from .._core import Array
from .._core.blocks import map_blocks, sums_by
from .._core.fit import Options
from .._core.kernel import compiled
from .._core.model import Model
from ..penalties import Sparse
from ..solvers import BFGS
from .input import Data, feature_title, refuse_infinity
from .nuisance import basis_of, project_out
from .state import Fitted

_UNEVEN = 0.5  # between a feature's share of missing values in one class, and in the others
_MOST_RELEVANCE = 0.5 + 1e-9  # one of two equal features is not yet most of it
_MARGIN = 1.5  # standard deviations beyond the training range, from which on a value is unusual
_LEAST = 4.0  # and from the mean, since the range of a few samples can be narrow
_NOT_RARE = 0.05  # of the samples
_BATCH = 10  # samples, from which on a feature that is mostly unusual is no accident


class GuessWarning(UserWarning):
    """The prediction for some sample has little to go by."""


class OutOfRangeWarning(GuessWarning):
    """A sample to predict lies far outside all the training data."""


class MissingnessWarning(UserWarning):
    """A feature is missing far more often in one class than in the others."""


class LostClassWarning(UserWarning):
    """The model classifies no sample of some class correctly."""


def require_memory(n_floats: float, what: str, remedy: str) -> None:
    """Refuse work that does not fit in memory, before the system ends the process for it."""
    if n_floats > 1e6 and 8 * n_floats > (available := psutil.virtual_memory().available):
        raise MemoryError(
            f"{what} needs {8e-9 * n_floats:.3g} GB, but {1e-9 * available:.3g} GB are available. {remedy}"
        )


def check_memory(data: Data, options: Options) -> None:
    """Refuse a fit whose covariance, Ω or BFGS matrix would be too large."""
    metric = options.metric
    N = data.header.n_features_in
    rank = min(data.n_samples, N) if data.samples.in_memory else N
    require_memory(
        6 * rank**2, "The covariance", "Use fewer features, or pass a wide dataset in memory."
    )

    M = 1 if metric.is_diagonal else options.n_components or rank
    if isinstance(options.penalty, Sparse) and not metric.is_local:
        M = min(M, len(metric.labels) - 1)
    n_vectors = len(metric.labels) + metric.n_matrices * M
    n_parameters = n_vectors * (N if metric.is_diagonal else rank)
    # Each has a few copies in the user's features, and some forty in the solver.
    require_memory(
        3 * n_vectors * N + 40 * n_parameters,
        "Training",
        "Lower n_components, or prototypes_per_class.",
    )
    if isinstance(options.solver, BFGS):
        require_memory(
            n_parameters**2,
            "BFGS's matrix",
            'Use L-BFGS (solver="lbfgs"), or lower n_components.',
        )


def warn_of_informative_missingness(data: Data, level: float = 0.01) -> None:
    """Imputation assumes values missing at random. Test that, by Fisher's test of each class against the rest."""
    if not data.has_missing_values:
        return
    n_classes = len(data.classes)
    missing = data.samples.sum(
        lambda block: sums_by(block.y, n_classes, np.isnan(block.X), np.ones(len(block.X)))
    )
    totals = missing.sum(axis=0)
    inside = missing / data.sizes[:, None]
    outside = (totals - missing) / (data.n_samples - data.sizes[:, None])

    classes, features = np.nonzero(np.abs(inside - outside) > _UNEVEN)
    found = missing[classes, features]
    urn = (data.n_samples, totals[features], data.sizes[classes])
    is_telling = (
        np.minimum(hypergeom.sf(found - 1, *urn), hypergeom.cdf(found, *urn))
        < level / missing.size
    )
    if is_telling.any():
        # Of two classes both tell the same, so name the one that lacks the values.
        worst = np.where(is_telling, inside[classes, features], -1).argmax()
        c, n = classes[worst], features[worst]
        n_others = len(set(features[is_telling])) - 1
        others = f" The same goes for {n_others} more feature(s)." if n_others else ""
        warnings.warn(
            f"{feature_title(data.header.names, n)} is missing in {inside[c, n]:.0%} of the class "
            f"{data.classes.tolist()[c]!r} and in {outside[c, n]:.0%} of the other samples, so its absence tells the "
            f"class.{others} Values are imputed as if they were missing at random, so a class that lacks the feature "
            "gets a prototype with the other samples' value. "
            "Drop the feature, or add one that marks where it is missing.",
            MissingnessWarning,
            stacklevel=3,
        )


def warn_of_poor_fit(model: Model, data: Data, class_weights: Array, options: Options) -> None:
    """Warn if the solver was cut off, and of a lost class: the cheapest way with a rare one can be to give it up."""
    if options.max_iter == 0:
        return
    n_classes = len(data.classes)
    hits = data.samples.sum(
        lambda block: np.bincount(block.y, model.classify(block.X) == block.y, n_classes)
    )
    lost = np.flatnonzero((hits == 0) & (data.sizes > 0))
    if len(lost):
        c = lost[0]
        others = f", nor any of {len(lost) - 1} more class(es)" if len(lost) > 1 else ""
        remedy = 'Give the class more weight, as by class_weight="balanced".'
        if class_weights[c] >= (1 - 1e-9) / np.count_nonzero(data.sizes):
            remedy = (
                "It has its full share of the weight, so this model cannot tell it from the others. Try more "
                "prototypes_per_class, a smaller beta or LGMLVQ, or merge it with the class that it is taken for."
            )
        warnings.warn(
            f"The model classifies none of the {data.sizes[c]} training sample(s) of the class "
            f"{data.classes.tolist()[c]!r} correctly{others}, so that class's prototype does not describe it. {remedy}",
            LostClassWarning,
            stacklevel=3,
        )
    if options.solver.converges and options.tol > 0 and not model.converged:
        warnings.warn(
            f"The cost was still falling when {model.stop_reason}. Raise max_iter or tol.",
            ConvergenceWarning,
            3,
        )


def check_samples(model: Fitted, X: Array, offset: int, imputes_empty_samples: bool) -> None:
    """Refuse or warn of samples to predict that give the model little to go by. The first has the number `offset`."""
    limits = _usual_limits(model)
    is_usual = map_blocks(
        X, lambda block: _are_within(np.asarray(block, float), limits), dtype=bool
    )
    if is_usual.all():
        return
    n_samples = len(X)
    numbers = offset + np.flatnonzero(~is_usual)
    X = X[~is_usual]  # only these need a closer look
    refuse_infinity(X, model.names, numbers)
    missing = np.isnan(X)
    # A feature is read directly, or for the imputation of another.
    is_read = (model.relevances > 0) | model.standardizer.F.any(axis=0)
    is_empty = missing[:, is_read].all(axis=1)
    if is_empty.any() and not imputes_empty_samples:
        which = (
            "at all"
            if missing[is_empty.argmax()].all()
            else "of any feature that the model uses"
        )
        raise ValueError(
            f"Sample {numbers[is_empty][0]} has no measurement {which}, so there is nothing to go by. "
            'Drop it, or set empty_rows="mean" to have it treated as the mean training sample.'
        )

    if message := out_of_range_message(model, X, model.titles, numbers, n_samples):
        warnings.warn(message, OutOfRangeWarning, 5)
    lacking = map_blocks(missing, lambda block: block @ model.relevances)
    guessed = np.flatnonzero(lacking > _MOST_RELEVANCE)
    if len(guessed) and not imputes_empty_samples:
        first = guessed[0]
        feature = (missing[first] * model.relevances).argmax()
        warnings.warn(
            f"{len(guessed)} of {n_samples} sample(s) lack features that hold most of the relevance. "
            f"Sample {numbers[first]} lacks {lacking[first]:.0%} of it, above all {model.titles[feature]!r}. "
            "The prediction for such a sample rests on imputed values, and its probability does not allow for that.",
            GuessWarning,
            5,
        )


@compiled
def _are_within(X: Array, limits: Array) -> Array:
    """Mark the samples whose values are all numbers within their features' limits. This quick pass clears most."""
    marks = np.empty(len(X), np.bool_)
    for mu in range(len(X)):
        is_within = True
        for n in range(X.shape[1]):
            is_within &= (limits[0, n] < X[mu, n]) & (X[mu, n] < limits[1, n])
        marks[mu] = is_within
    return marks


def _reach(model: Fitted) -> Array:
    """Return how many standard deviations the training values lie below the mean, and above it."""
    return np.abs(model.extremes - model.standardizer.mean) / model.standardizer.divisor


def _limits(model: Fitted, deviations: Array) -> Array:
    """Return the values so many standard deviations below and above the mean. A constant feature has no limits."""
    return model.standardizer.mean + [[-1], [1]] * deviations * model.standardizer.divisor


def _usual_limits(model: Fitted) -> Array:
    return _limits(model, np.fmax(_reach(model) + _MARGIN, _LEAST))


def without_shifts(model: Fitted, X: Array) -> Array:
    """Return standard scores, less their part along the ignored directions, which changes no distance."""
    axes = basis_of(
        model.ignored, np.where(model.relevances > 0, model.standardizer.std, np.inf)
    )
    return project_out(model.standardizer.transform(X), axes)


def are_out_of_range(model: Fitted, X: Array, n_samples: int) -> Array:
    """Mark the values that lie far out, as in wrong units, unless a shift that the model ignores has put them there.

    X may be only the unusual ones among `n_samples` samples.
    """
    is_far = _are_far(model, X, n_samples)
    if len(model.ignored) and is_far.any():
        shifted_back = (
            model.standardizer.mean + without_shifts(model, X) * model.standardizer.std
        )
        is_far &= _are_far(model, shifted_back, n_samples)
    return is_far


def _are_far(model: Fitted, X: Array, n_samples: int) -> Array:
    """Mark the values that are extreme by themselves, and unusual ones that fill much of their sample or their feature.

    If a feature's training values reach z standard deviations from the mean, an extreme one lies z² + 5 beyond them.
    So a feature that has had outliers gets more room. So does a wide dataset, where some feature always has one.
    """
    n_varying = int(np.count_nonzero(model.standardizer.std))
    z = _reach(model)
    extreme = _limits(model, z + z**2 + 5 + n_varying / 25)
    is_extreme, is_unusual = (
        (X < low) | (X > high) for low, high in (extreme, _usual_limits(model))
    )

    several = 2 if n_varying <= 4 else 3
    fills_sample = is_unusual.sum(axis=1, keepdims=True) >= max(n_varying / 4, several)
    # Among many samples, a few are extreme in everything.
    fills_sample &= fills_sample.sum() >= _NOT_RARE * n_samples
    fills_feature = is_unusual.sum(axis=0) >= max(n_samples / 2, _BATCH)
    return (model.relevances > 0) & (is_extreme | (is_unusual & (fills_sample | fills_feature)))


def out_of_range_message(
    model: Fitted, X: Array, titles: list[str], numbers: Array, n_samples: int
) -> str | None:
    """Say how many samples have such a value, and in which feature most often. The user knows them by `numbers`."""
    is_far = are_out_of_range(model, X, n_samples)
    if not is_far.any():
        return None
    feature = is_far.sum(axis=0).argmax()
    sample = is_far[:, feature].argmax()
    low, high = model.extremes[:, feature]
    return (
        f"{is_far.any(axis=1).sum()} of {n_samples} sample(s) lie far outside all the training data. Feature "
        f"{titles[feature]!r} is {X[sample, feature]:.6g} in sample {numbers[sample]}, but ran from {low:.6g} to "
        f"{high:.6g} in training. Check its units. "
        "The prediction for such a sample is a guess, whatever its probability."
    )

"""Feature selection with a bound on the false positives, by multi-sample splitting. Chapter 10 derives it."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform
from scipy.special import ndtri, stdtr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core import Array, Seed
from .._core.blocks import Samples
from .._core.checks import check_flag, check_integer, check_number
from .._core.preprocessing import feature_statistics
from .._estimators import nuisance as shifts
from .._estimators.diagnostics import warn_of_informative_missingness
from .._estimators.input import Data, class_factors, read_data, read_header
from .._estimators.models import GMLVQ
from .._estimators.options import generator_of, is_verbose
from .._estimators.parallel import computing, is_dask
from ..penalties import Sparse
from .folds import Split, make_splits, run_folds

QUORUM = 0.2  # the share of the halves that must confirm a feature

_RIDGE = 0.3  # little, so that a true feature's neighbours stay out
_TOL = 1e-6  # a looser fit leaves features on the verge of zero, and each further proposal costs power
_NOTICEABLE = 2.0  # standard errors of a correlation
# The least correlation between any two of a collinear set. A few close features can be lost, or many loose ones.
_CLOSE = 0.8
_LOOSE = 0.5
_STRICTER = 10  # times, for a loose set, of which any correlated dataset has many
_MOST_NAMED = 12


class SelectionWarning(UserWarning):
    """No feature is selected, or a set of collinear ones is lost."""


class StabilitySelection(SelectorMixin, BaseEstimator):
    """Selects the features that differ between classes, with a bound on the expected number of false positives.

    It halves the samples many times. On one half, a sparse :class:`GMLVQ` proposes features. The other half
    tests whether each differs between the classes, after adjusting for its *covariates*: the features that are
    correlated with it, directly or through others. A feature is selected if a fifth of the halves confirm it.
    Chapter 10 of the book has the details.

    A feature is *false* if its mean is the same in all classes, given its covariates. The test allows for
    unequal variances and unequal classes. The bound assumes that the samples, or the groups, are independent. A
    false feature that is correlated with a true one can be selected if the dependence is nonlinear, or if the
    true feature is often not among its covariates.

    Parameters
    ----------
    false_positives : float
        The bound. At 0.05, at most one list in twenty has any false positive.
    stand_ins : bool
        A set of collinear features can be significant although none of its members is; see `near_copies_`. If
        true, keep one representative of each such set. Use that if a model is to be trained on the selected
        features. The finding to report is then the set, and not its representative.
    n_splits : int
        How often the samples are halved. Each time takes two fits. The bound holds for any number,
        and more of them make the list depend less on `random_state`.
    ignore : array of shape (N,) or (n_directions, N), optional
        Directions in the data's units, as for :class:`GMLVQ`. They are projected out of the samples
        first, so a feature can also be selected for its help in cancelling one.
    class_weight : "balanced" or mapping from label to float, optional
        For the proposals.
    n_jobs : int, optional
        Processes that share the fits. They pay if a selection takes more than a few seconds.
    verbose : bool
        Show a progress bar.
    random_state : int, RandomState or Generator, optional
        Seeds the halves.

    Attributes
    ----------
    summary_ : str
        The result in words.
    table_ : DataFrame
        A row for each feature, the surest first. ``frequency`` is the share of the halves that confirmed it,
        and ``proposed`` the share that proposed it. ``bound`` is the least `false_positives` at which it would
        be ``selected``. ``direction`` and ``auc`` are univariate. The first names the class that stands out
        most in the feature, and the second is the AUC of that class against the rest. A feature whose AUC is
        near 0.5 is useful only together with others.
    near_copies_ : DataFrame
        Sets of collinear ``features``, with their least ``correlation`` within the classes. Each set is tested
        as a whole, and has a ``frequency`` and a ``bound`` as a feature does. ``n_selected`` counts its
        selected members. A set is listed if it has a selected member and a correlation of at least 0.8, or if
        it is significant although no member is. `fit` warns of the latter unless `stand_ins` is set, and it
        warns if nothing is selected. The guarantee of `false_positives` covers single features, and not sets.
    classes_ : array of shape (K,)
        The labels, sorted.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from gmlvq import GMLVQ, StabilitySelection
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> selection = StabilitySelection(n_splits=10, random_state=0).fit(X, y)
    >>> selection.table_.loc["proline", "direction"]
    'high in 0'
    >>> panel = GMLVQ().fit(X[selection.get_feature_names_out()], y)
    """

    __metadata_request__fit = {"groups": True, "nuisance": True}

    def __init__(
        self,
        false_positives: float = 1,
        *,
        stand_ins: bool = False,
        n_splits: int = 50,
        ignore: ArrayLike | None = None,
        class_weight: str | Mapping | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        self.false_positives = false_positives
        self.stand_ins = stand_ins
        self.n_splits = n_splits
        self.ignore = ignore
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        nuisance: ArrayLike | None = None,
    ) -> Self:
        """Select among the features of X, in which NaN marks a missing value, and return the selector.

        Samples that have the same entry in `groups`, such as one patient's, stay in one half and count
        once in a test. `nuisance` is read as by :meth:`GMLVQ.fit`. A feature must then tell more
        than the nuisance does, and the table describes it with the nuisance's effect taken out.
        """
        if is_dask(X):
            raise ValueError(
                "StabilitySelection needs the data in memory. Select on some samples."
            )
        limit = check_number("false_positives", self.false_positives, above=0)
        has_stand_ins = check_flag("stand_ins", self.stand_ins)
        n_splits = check_integer("n_splits", self.n_splits)
        seeds = generator_of(self.random_state).integers(2**31, size=n_splits)
        data, dataset = self._read(X, y, groups, nuisance)

        labels = dataset.samples.y
        halves = make_splits(
            2, labels, labels, dataset.groups, np.ones(len(labels), bool), seeds
        )
        title = "StabilitySelection" if is_verbose(self.verbose) else None
        proposals = run_folds(partial(_propose, dataset), halves, self.n_jobs, title)
        with computing():
            sets = _collinear_sets(dataset, proposals)
            votes = map(partial(_confirm, dataset, sets), halves, proposals)
            of_features, of_sets = map(np.array, zip(*votes, strict=True))
            features = _tally(of_features, limit).join(_on_their_own(dataset, data.classes))
            features.index = pd.Index(data.header.titles, name="feature")
            collinear = _set_table(dataset, sets, _tally(of_sets, limit), features, limit)

        lost = collinear["features"][collinear["n_selected"] == 0].tolist()
        representatives = [members[0] for members in lost if has_stand_ins]
        self.__dict__.pop("feature_names_in_", None)
        if data.header.feature_names_in is not None:
            self.feature_names_in_ = data.header.feature_names_in
        self.n_features_in_ = data.header.n_features_in
        self._header = data.header
        self.classes_ = data.classes
        self._support = features["selected"].to_numpy() | features.index.isin(representatives)
        self.table_ = _surest_first(features)
        self.near_copies_ = collinear
        self.summary_ = _summary(self.table_, limit, lost, has_stand_ins)
        if not self._support.any() or (lost and not has_stand_ins):
            warnings.warn(self.summary_, SelectionWarning, stacklevel=2)
        return self

    def _read(self, X: Any, y: Any, groups: Any, nuisance: Any) -> tuple[Data, "Dataset"]:
        # Without the classes' weights, so that neither the units nor the imputed values know any label.
        data = read_data(self, X, y, None, nuisance, groups)
        design = pd.DataFrame(index=range(data.n_samples))
        if nuisance is not None:
            design = shifts.design_matrix(nuisance, len(data.is_usable))
            is_known = design.notna().all(axis=1).to_numpy()
            if not is_known.all():
                message = f"Left out {np.sum(~is_known)} sample(s) whose nuisance is missing."
                warnings.warn(message, stacklevel=3)
                data = read_data(self, X, y, is_known, nuisance, groups)
            design = design[data.is_usable]
            shifts.check_confounding(data.samples, design)
        warn_of_informative_missingness(data)

        samples = data.samples
        standardizer = feature_statistics(samples, len(data.classes)).standardizer
        directions = shifts.read_directions(self.ignore, data.header)
        ignored = shifts.basis_of(directions, standardizer.divisor)
        scores = shifts.project_out(standardizer.transform(samples.X), ignored)
        # A feature may itself be a direction to ignore.
        scores[:, scores.std(axis=0) < 1e-10] = 0
        return data, Dataset(
            replace(samples, X=scores),
            ~np.isnan(samples.X),
            class_factors(self.class_weight, data.classes, data.sizes)[samples.y],
            np.arange(data.n_samples) if data.groups is None else data.groups,
            design.to_numpy(float),
        )

    def transform(self, X: ArrayLike) -> ArrayLike:
        """Return the selected features of X."""
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame):  # scikit-learn compares names only if they are text
            read_header(self, X, self._header)
        return super().transform(X)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self._support.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@dataclass
class Dataset:
    """The samples as standard scores, with their missing values imputed."""

    samples: Samples
    is_measured: Array
    class_weight: Array  # of each sample
    groups: Array
    design: Array  # of the nuisance; it may have no column

    def __getitem__(self, positions: Array) -> "Dataset":
        return Dataset(*(getattr(self, name)[positions] for name in self.__match_args__))

    @cached_property
    def adjusted(self) -> Array:
        """The features, less what the nuisance adds to them within a class."""
        if not self.design.size:
            return self.samples.X
        return self.samples.X - self.design @ shifts.effects_on(self.samples, self.design)

    @cached_property
    def deviations(self) -> Array:
        """The features within the classes, scaled so that their dot products are correlations."""
        deviations = shifts.within_classes(self.adjusted, self.samples)
        return deviations / np.maximum(np.linalg.norm(deviations, axis=0), 1e-8)

    def correlations(self, features: Array) -> Array:
        """Return how closely some features vary together within the classes, from 0 to 1."""
        deviations = self.deviations[:, features]
        return np.minimum(np.abs(deviations.T @ deviations), 1)


# One half proposes, and the other confirms.


class Proposal(NamedTuple):
    """All that the first half decides."""

    features: Array  # the proposed ones by relevance, and then their further partners
    patterns: Array  # each proposed feature's weight in each class's score
    are_partners: Array


def _propose(dataset: Dataset, split: Split) -> Proposal:
    half = dataset[split.train]
    y = half.samples.y
    if len(np.unique(y)) < 2 or np.ptp(half.adjusted, axis=0).max() < 1e-10:
        return Proposal(*np.empty((3, 0), int))
    model = GMLVQ(penalty=Sparse(ridge=_RIDGE), tol=_TOL, calibration="training")
    with warnings.catch_warnings(action="ignore"):  # a poor proposal only costs power
        model.fit(half.adjusted, y, half.class_weight)

    relevances = model.feature_importances_
    proposed = np.argsort(-relevances, kind="stable")[: np.count_nonzero(relevances)]
    weights = model.scorecard().iloc[1 + proposed]
    patterns = weights.reindex(columns=np.unique(dataset.samples.y), fill_value=0)

    # Partners are linked by a chain of correlations. Adjusting for any other feature would only cost power.
    standard_error = 1 / math.sqrt(len(np.unique(half.groups)))
    features = _with_neighbours(proposed.tolist(), half.deviations, standard_error)
    _, chain = connected_components(half.correlations(features) > _NOTICEABLE * standard_error)
    return Proposal(features, patterns.to_numpy(), np.equal.outer(chain, chain))


def _with_neighbours(features: list[int], deviations: Array, standard_error: float) -> Array:
    """Add each feature's closest correlate, and that one's, since the model may have taken one for the other."""
    # By chance alone, the closest of so many features seldom correlates more than this.
    by_chance = standard_error * ndtri(1 - 0.025 / deviations.shape[1])
    for feature in features:  # which grows meanwhile
        correlations = np.abs(deviations[:, feature] @ deviations)
        correlations[feature] = 0
        if correlations.max() > by_chance and correlations.argmax() not in features:
            features.append(int(correlations.argmax()))
    return np.array(features)


def _confirm(dataset: Dataset, sets: Array, split: Split, proposal: Proposal) -> list[Array]:
    """Return the p-values of the features and of the sets, times the number of proposals.

    They are infinite for what was not proposed. A set is tested by its most relevant proposal, without
    the other members for partners.
    """
    features, patterns, are_partners = proposal
    half = dataset[split.test]
    X = half.samples.X[:, features]

    # The samples of one class in one group are not independent, and so count as their mean.
    measured = np.where(half.is_measured[:, features], X, np.nan)
    frame = pd.DataFrame(np.hstack([measured, X, half.design]))
    means = frame.groupby([half.groups, half.samples.y]).mean()
    groups, y = means.index.to_frame().to_numpy().T
    measured, imputed, design = np.hsplit(means.to_numpy(), [len(features), 2 * len(features)])

    def test(members: Array) -> float:
        if not members[: len(patterns)].any():
            return np.inf
        leader = members.argmax()
        covariates = np.hstack([imputed[:, are_partners[leader] & ~members], design])
        known = ~np.isnan(measured[:, leader])
        return len(patterns) * p_value(
            measured[known, leader],
            patterns[leader, y[known]],
            covariates[known],
            groups[known],
        )

    of_features = np.full(sets.shape[1], np.inf)
    of_features[features] = list(map(test, np.eye(len(features), dtype=bool)))
    return [of_features, np.array(list(map(test, sets[:, features])))]


def p_value(x: Array, pattern: Array, covariates: Array, groups: Array) -> float:
    """Test whether x rises with the pattern, in a regression on that and the covariates.

    Of two standard errors it takes the larger. Student's pools the samples' variances, and fails if a
    small class varies more. The robust one (HC2, which for two classes is Welch's) does not pool, and
    fails if a small class has missed the long tail of a skewed feature.
    """
    design = np.column_stack([pattern, np.ones(len(x)), covariates])
    design /= np.maximum(np.linalg.norm(design, axis=0), 1e-100)
    # The small ridge is there because two partners may be copies.
    inverse = np.linalg.solve(design.T @ design + 1e-10 * np.eye(design.shape[1]), design.T)
    weights = inverse[0]  # of the samples, in the pattern's coefficient
    leverages = np.vecdot(design, inverse.T)
    n_free = len(x) - leverages.sum()
    is_identified = weights @ design[:, 0] > 0.999
    if n_free < 0.5 or not is_identified:
        return 1.0

    residuals = x - design @ (inverse @ x)
    pooled = (weights @ weights) * (residuals @ residuals) / n_free
    by_group = np.bincount(
        groups, weights * residuals / np.sqrt(np.maximum(1 - leverages, 1e-10))
    )
    t = weights @ x / np.sqrt(max(pooled, by_group @ by_group, 1e-8))
    # The samples with the most weight decide how well the variance is known.
    n_deciding = (weights @ weights) ** 2 / np.sum(weights**4)
    freedom = min(n_deciding - 1, n_free)
    return float(stdtr(freedom, -t))


# Counting the votes.


def _tally(scores: Array, limit: float) -> pd.DataFrame:
    """Count the votes, from the scaled p-values of all halves."""
    n_needed = math.ceil(round(QUORUM * len(scores), 9))
    bounds = np.sort(scores, axis=0)[n_needed - 1] / QUORUM
    columns = {
        "selected": bounds <= limit,
        "frequency": np.mean(scores / QUORUM <= limit, axis=0),
        "bound": bounds,
        "proposed": np.isfinite(scores).mean(axis=0),
    }
    return pd.DataFrame(columns)


def _surest_first(features: pd.DataFrame) -> pd.DataFrame:
    return features.sort_values(["bound", "proposed"], ascending=[True, False])


def _on_their_own(dataset: Dataset, classes: Array) -> pd.DataFrame:
    """Name the class that stands out most in each feature, with its AUC against the rest."""
    ranks = pd.DataFrame(dataset.adjusted).where(dataset.is_measured).rank()
    by_class = ranks.groupby(dataset.samples.y)
    # By Mann and Whitney's identity, this is the AUC less a half.
    excess = (by_class.mean() - ranks.mean()) / (ranks.count() - by_class.count())
    excess = np.nan_to_num(excess)

    outstanding = (excess if len(classes) == 2 else np.abs(excess)).argmax(axis=0)
    excess = excess[outstanding, ranks.columns]
    directions = [
        f"{'high' if amount > 0 else 'low'} in {label}" if amount else None
        for label, amount in zip(classes[outstanding], excess, strict=True)
    ]
    return pd.DataFrame({"direction": directions, "auc": 0.5 + np.abs(excess)})


def _collinear_sets(dataset: Dataset, proposals: Sequence[Proposal]) -> Array:
    """Return a row for each set that marks its features, the close sets first.

    Collinear features share their votes, and each explains the others away, so that all can be lost.
    """
    proposed = np.unique(np.concatenate([proposal.features for proposal in proposals]))
    members = []
    if len(proposed) > 1:
        tree = linkage(squareform(1 - dataset.correlations(proposed), checks=False), "complete")
        for least in (_CLOSE, _LOOSE):
            clusters = fcluster(tree, 1 - least, "distance")
            members += [
                proposed[clusters == c] for c in np.flatnonzero(np.bincount(clusters) > 1)
            ]
    sets = np.zeros((len(members), dataset.is_measured.shape[1]), bool)
    for row, features in zip(sets, members, strict=True):
        row[features] = True
    return sets


def _set_table(
    dataset: Dataset, sets: Array, votes: pd.DataFrame, features: pd.DataFrame, limit: float
) -> pd.DataFrame:
    """Return the close sets that have a selected member, and any set that reaches the bound without one."""
    rows: list = []
    for members, vote in zip(sets, votes.itertuples(), strict=True):
        n_selected = features["selected"][members].sum()
        if not (n_selected or vote.selected):
            continue
        correlation = dataset.correlations(members).min()
        if correlation >= _CLOSE or (not n_selected and vote.bound <= limit / _STRICTER):
            names = tuple(_surest_first(features[members]).index)
            # A loose set replaces its parts.
            rows = [row for row in rows if not set(row[0]) <= set(names)]
            rows.append((names, n_selected, correlation, vote.frequency, vote.bound))

    columns = ["features", "n_selected", "correlation", "frequency", "bound"]
    table = pd.DataFrame(rows, columns=columns).sort_values("bound")
    return table.set_axis(pd.RangeIndex(1, len(rows) + 1, name="set"))


def listed(names: Sequence) -> str:
    """Quote the first names for a sentence."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(f"“{name}”" for name in names[:_MOST_NAMED]) + more


def _summary(table: pd.DataFrame, limit: float, lost: list, has_stand_ins: bool) -> str:
    selected = table.index[table["selected"]]
    text = (
        f"Selected {len(selected):,} of {len(table):,} features: {listed(selected)}. "
        f"The expected number of false positives is at most {limit:g}."
    )
    if selected.empty:
        text = (
            f"The list is empty: none of the {len(table):,} features can be claimed with a bound of {limit:g} on "
            "the false positives. That is a result."
        )
        if not lost:
            text += " The features may be unrelated to the class, or the samples too few to show it."
    if lost:
        remedy = "The first member of each is kept as its representative."
        if not has_stand_ins:
            remedy = "To keep one of each, set stand_ins=True."
        text += (
            " These collinear features pass only as sets, which the bound does not count: "
            f"{'; '.join(map(listed, lost))}. Claim each set as a whole. {remedy}"
        )
    return text

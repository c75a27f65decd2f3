"""The selector, in scikit-learn's interface."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from ..._core import Array, Seed
from ..._core.checks import check_flag, check_integer, check_number
from ..._estimators.input import read_header
from ..._estimators.options import generator_of, is_verbose
from ..._estimators.parallel import computing, is_dask
from ..progress import gathered
from .copies import find_sets, set_table
from .rows import read_sample
from .tables import feature_table, on_a_lost_set, outcome, surest_first
from .votes import propose, vote


class StabilitySelection(SelectorMixin, BaseEstimator):
    """Selects the features that may be claimed, with a bound on the expected number of false ones.

    It halves the rows many times. On each half a sparse :class:`GMLVQ` proposes features, and the
    other half tests whether each tells more of the class than its *partners* do: the other
    proposals with which it correlates. A feature that a fifth of the halves confirm is selected.

    A feature is *false* if it adds nothing to its partners. The bound assumes that the rows, or the
    groups, are independent, and that a t-test holds for a column; take logarithms of very skewed
    ones. A near-copy can pass for a true feature that is often not proposed, and so can a curved
    function of one. Only features whose
    mean differs between the classes, given their partners, can be found.

    Parameters
    ----------
    false_positives : float
        The bound. At 0.05, at most one list in twenty has any false entry.
    stand_ins : bool
        Also keep one member of each set of near-copies that is lost to the list; see `near_copies_`.
        A panel needs that. What may be claimed is then the set, and not that member.
    n_splits : int
        How often the rows are halved. Each time takes two fits. The bound holds for any number,
        and more of them make the list depend less on `random_state`.
    ignore : array of shape (N,) or (n_directions, N), optional
        Directions in the data's units, as for :class:`GMLVQ`. They are projected out of the rows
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
        A row for each feature, the surest first. ``frequency`` is the share of the halves that
        confirmed it, and ``proposed`` the share that proposed it. ``bound`` is the least
        `false_positives` at which it would be ``selected``. The last two columns describe it on its
        own. ``direction`` names the class that stands out most in it, and ``auc`` is the chance that a row
        of that class lies further in that direction than another row. Near 0.5, it can only help others.
    near_copies_ : DataFrame
        Sets of ``features`` that vary together, with their least ``correlation`` within the classes.
        They share their votes, so each set also has a ``frequency`` and a ``bound`` as a whole. Listed
        are the sets that correlate at 0.8 and have a selected member, and those that are lost: they
        reach the bound, but ``n_selected`` is zero. `fit` warns of those, unless they have stand-ins,
        and of an empty list. The sets are tested beside the features, and not within their bound.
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

    def __init__(
        self,
        false_positives: float = 1,
        *,
        stand_ins: bool = False,
        n_splits: int = 50,
        ignore: ArrayLike | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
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
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, nuisance: ArrayLike | None = None
    ) -> Self:
        """Select among the columns of X, in which NaN marks a missing value, and return the selector.

        Rows that have the same entry in `groups`, such as one patient's, stay in one half and count
        once in a test. `nuisance` is read as by :meth:`GMLVQ.fit`. A feature must then tell more
        than the nuisance does, and the table describes it with the nuisance's effect taken out.
        """
        if is_dask(X):
            raise ValueError("StabilitySelection needs the data in memory. Select on a sample of the rows.")
        limit = check_number("false_positives", self.false_positives, above=0)
        n_splits = check_integer("n_splits", self.n_splits)
        has_stand_ins = check_flag("stand_ins", self.stand_ins)
        rng = generator_of(self.random_state)
        sample, header = read_sample(self, X, y, groups, nuisance)

        firsts = [sample.random_half(rng) for _ in range(n_splits)]
        halves = [*firsts, *(~half for half in firsts)]
        fits = Parallel(self.n_jobs, return_as="generator")(delayed(propose)(sample, half) for half in halves)
        proposals = gathered(fits, "StabilitySelection", len(halves), is_verbose(self.verbose), unit="half")

        with computing():
            sets = find_sets(sample, proposals)
            votes = vote(sample, halves, proposals, sets)
            features = feature_table(sample, votes, header.titles, limit)
            copies = set_table(sample, sets, votes.of_sets, features, limit)
        table = surest_first(features)
        lost = copies["features"][copies["n_selected"] == 0].tolist()
        stand_ins = [members[0] for members in lost if has_stand_ins]
        on_sets = [on_a_lost_set(members, has_stand_ins) for members in lost]

        self.__dict__.pop("feature_names_in_", None)
        if header.feature_names_in is not None:
            self.feature_names_in_ = header.feature_names_in
        self.n_features_in_ = header.n_features_in
        self._header = header
        self.classes_ = sample.classes
        self._support = features["selected"].to_numpy() | features.index.isin(stand_ins)
        self.table_ = table
        self.near_copies_ = copies
        self.summary_ = " ".join([outcome(table, limit, has_lost_sets=bool(lost)), *on_sets])
        if not self._support.any():
            warnings.warn(self.summary_, stacklevel=2)
        elif lost and not has_stand_ins:
            warnings.warn(" ".join(on_sets), stacklevel=2)
        return self

    def transform(self, X: ArrayLike) -> ArrayLike:
        """Return the selected columns of X."""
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

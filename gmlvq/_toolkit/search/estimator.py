"""The estimator that tunes itself."""

import warnings
from collections.abc import Collection, Mapping
from functools import partial
from operator import attrgetter
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.metrics import check_scoring
from sklearn.utils.parallel import Parallel, delayed

from ..._core import Seed
from ..._core.checks import check_flag
from ..._estimators.base import Predictor
from ..._estimators.input import read_data
from ..._estimators.nuisance import read_directions
from ..._estimators.options import generator_of, imputes_empty_samples, is_verbose
from ..._estimators.parallel import is_dask
from ..._estimators.state import get_state
from ..progress import gathered
from .candidates import METRICS, candidates_for
from .choice import chosen_place, results_of, sentence
from .folds import read_folds
from .trials import Scorer, margin_of, recalibrate, try_out

_TUNED = ("penalty", "beta", "gamma", "prototypes_per_class", "matrix_per", "max_iter")


class GMLVQCV(Predictor):
    """GMLVQ that chooses its own metric, penalty and number of prototypes, by cross-validation.

    It tries up to ten models, from a sparse metric with one prototype for each class to local
    metrics with several. Of those that trail the best by no more than a standard error, it takes
    the easiest to read, and fits it to all rows. The rows that the folds held out calibrate its
    probabilities. It then predicts, explains and plots as a :class:`GMLVQ` does.

    Parameters
    ----------
    metrics : one or more of {"sparse", "diagonal", "full", "local"}
        The kinds to try. Leave out "local" if you need a scorecard. It is left out anyway where
        its matrices would have over 150,000 entries, as for two classes and 274 columns.
    cv : int, splitter or list of splits, optional
        None is five shuffled, stratified folds; of a large table only as many as hold out
        2,500 rows, but at least two. A class that a fold would not train on is moved to its training rows.
    scoring : str or callable, optional
        A scorer of scikit-learn's; it gets the rows as an array. None is the mean probability that is
        given to the true class, under the class weights. That picks better than the accuracy does, which
        is noisier. With None, if none beats guessing, all that match guessing count as equally good.
    ignore, class_weight, standardize, empty_rows
        As for :class:`GMLVQ`. With directions to ignore, or a nuisance, no diagonal metric is tried.
    n_jobs : int, optional
        Processes that share the candidates. They pay if a search takes more than a few seconds.
    verbose : bool
        Show a progress bar.
    random_state : int, RandomState or Generator, optional
        Seeds the folds and k-means. Without it, a close choice can differ from one fit to the next.

    Attributes
    ----------
    choice_ : str
        A sentence on what was chosen, and why.
    best_estimator_ : GMLVQ, GRLVQ or LGMLVQ
        The chosen model, with all its fitted attributes.
    best_params_ : dict
        Those of its arguments that the search set.
    cv_results_ : DataFrame
        A row for each candidate, the easiest to read first: its ``metric``, its held-out ``error``,
        its scores, and whether it is ``as_good_as_best`` and ``beats_guessing``. The winner's figures
        flatter it, since they chose it, and with a few dozen rows so can its probabilities. For honest
        figures, pass the whole search to :func:`validate`.
    best_index_, best_score_
        The winner's place in that table, and its mean score.
    classes_, prototypes_, prototype_labels_, scale_, omega_, lambda_, eigenvalues_, feature_importances_, mean_
        Those of `best_estimator_`, and so are `eigenvectors_` and `ignored_`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from gmlvq import GMLVQCV
    >>> X, y = make_circles(200, noise=0.1, factor=0.3, random_state=0)
    >>> search = GMLVQCV(random_state=0).fit(X, y)
    >>> len(search.prototypes_) > 2, search.score(X, y) > 0.95
    (True, True)
    """

    def __init__(
        self,
        *,
        metrics: str | Collection[str] = METRICS,
        cv: Any = None,
        scoring: str | Scorer | None = None,
        ignore: ArrayLike | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        standardize: bool = True,
        empty_rows: str = "refuse",
        n_jobs: int | None = None,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        self.metrics = metrics
        self.cv = cv
        self.scoring = scoring
        self.ignore = ignore
        self.class_weight = class_weight
        self.standardize = standardize
        self.empty_rows = empty_rows
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        nuisance: ArrayLike | None = None,
    ) -> Self:
        """Try every candidate, fit the chosen one to all rows, and return the search.

        Rows that have the same entry in `groups`, such as one patient's, stay on one side of every
        split. `nuisance` is as for :class:`GMLVQ`, and each fold learns its directions anew.
        A fit that fails or is interrupted leaves the search as it was.
        """
        if is_dask(X):
            raise ValueError("GMLVQCV needs the data in memory. Search on a sample, and refit its best_estimator_.")
        imputes_empty_samples(self)
        scorer = self._scorer()
        seed = int(generator_of(self.random_state).integers(2**31))
        with warnings.catch_warnings(action="ignore"):  # the last fit will give the same warnings
            data = read_data(self, X, y, sample_weight, nuisance, groups, class_weight=self.class_weight)
        header = data.header
        shared = {
            "ignore": None if self.ignore is None else read_directions(self.ignore, header),
            "class_weight": self.class_weight,
            "standardize": check_flag("standardize", self.standardize),
            "empty_rows": self.empty_rows,
            "calibration": "training",  # since the folds hold rows out
            "random_state": seed,
        }

        folds = read_folds(data, X, y, sample_weight, groups, nuisance, self.cv, seed)
        must_ignore = self.ignore is not None or nuisance is not None
        candidates = candidates_for(self.metrics, folds.data.sizes, header.n_features_in, must_ignore)
        attempt = delayed(partial(try_out, folds=folds, shared=shared, scorer=scorer))
        outcomes = Parallel(self.n_jobs, return_as="generator")(map(attempt, candidates))
        trials = gathered(outcomes, "GMLVQCV", len(candidates), is_verbose(self.verbose), unit="model")

        results = results_of(candidates, trials, has_own_scoring=scorer is not None)
        index = chosen_place(results)
        best = candidates[index].built_for(folds.labels, header.n_features_in, shared)
        best.fit(X, y, sample_weight, nuisance, groups)
        recalibrate(best, trials[index].calibration, margin_of(best, folds.table))
        best.set_params(calibration="auto")  # for whoever fits it again
        self.best_estimator_ = best
        self.cv_results_ = results
        return self

    def _scorer(self) -> Scorer | None:
        if self.scoring is None:
            return None
        if not (isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring must be None, or one scorer or its name; got {self.scoring!r}.")
        return check_scoring(self, self.scoring)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    # All else follows from `best_estimator_` and `cv_results_`.
    classes_ = property(attrgetter("best_estimator_.classes_"))
    prototypes_ = property(attrgetter("best_estimator_.prototypes_"))
    prototype_labels_ = property(attrgetter("best_estimator_.prototype_labels_"))
    scale_ = property(attrgetter("best_estimator_.scale_"))
    n_features_in_ = property(attrgetter("best_estimator_.n_features_in_"))
    feature_names_in_ = property(attrgetter("best_estimator_.feature_names_in_"))

    @property
    def best_index_(self) -> int:
        return chosen_place(self.cv_results_)

    @property
    def best_score_(self) -> float:
        return float(self.cv_results_["mean_test_score"].iloc[self.best_index_])

    @property
    def best_params_(self) -> dict[str, Any]:
        parameters = self.best_estimator_.get_params()
        return {name: parameters[name] for name in _TUNED if name in parameters}

    @property
    def choice_(self) -> str:
        return sentence(self.cv_results_, get_state(self))

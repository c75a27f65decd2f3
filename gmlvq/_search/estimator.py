"""The estimator that tunes itself."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import check_scoring
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._core import Seed
from .._core.checks import check_flag
from .._estimators.base import Estimator, header_of, model_of
from .._estimators.dask_arrays import is_dask
from .._estimators.header import Header
from .._estimators.inputs import read_features
from .._estimators.labels import require_same_order
from .._estimators.nuisance import read_directions
from .._estimators.predictor import Predictor
from .._estimators.settings import fills_empty_rows, generator_of, is_verbose
from .._fit.model import Model
from .._progress import gathered
from .candidates import METRICS, candidates_for
from .choice import chosen_place, results_of, sentence
from .folds import read_folds
from .trials import Scorer, margin_of, recalibrate, try_out

_TUNED = ("penalty", "beta", "gamma", "prototypes_per_class", "matrix_per", "max_iter")
_OF_THE_WINNER = ("classes_", "prototypes_", "prototype_labels_", "scale_", "n_features_in_", "feature_names_in_")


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
        Those of `best_estimator_`, and so is `ignored_`.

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
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        fills_empty_rows(self)
        require_same_order(X, y=y, sample_weight=sample_weight, nuisance=nuisance, groups=groups)
        scorer = self._scorer()
        seed = int(generator_of(self.random_state).integers(2**31))
        numbers, header = read_features(X, self, None)
        shared = {
            "ignore": read_directions(self.ignore, header),
            "class_weight": self.class_weight,
            "standardize": check_flag("standardize", self.standardize),
            "empty_rows": self.empty_rows,
            "calibration": "training",  # since the folds hold rows out
            "random_state": seed,
        }

        folds = read_folds(
            np.asarray(numbers),
            header.names,
            y,
            sample_weight=sample_weight,
            class_weight=self.class_weight,
            groups=groups,
            nuisance=nuisance,
            cv=self.cv,
            seed=seed,
        )
        must_ignore = self.ignore is not None or nuisance is not None
        candidates = candidates_for(self.metrics, folds.data.sizes, header.n_columns, must_ignore)
        attempt = delayed(partial(try_out, folds=folds, shared=shared, scorer=scorer))
        outcomes = Parallel(self.n_jobs, return_as="generator")(map(attempt, candidates))
        trials = gathered(outcomes, "GMLVQCV", len(candidates), is_verbose(self.verbose), unit="model")

        results = results_of(candidates, trials, has_own_scoring=scorer is not None)
        index = chosen_place(results)
        best = candidates[index].built_for(folds.labels, header.n_columns, shared)
        best.fit(X, y, sample_weight, nuisance, groups)
        recalibrate(best, trials[index].calibration, margin_of(best, folds.table))
        best.set_params(calibration="auto")  # for whoever fits it again
        adopt_choice(self, best, results)
        return self

    def _scorer(self) -> Scorer | None:
        if self.scoring is None:
            return None
        if not (isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring must be None, or one scorer or its name; got {self.scoring!r}.")
        return check_scoring(self, self.scoring)

    def _model(self) -> Model:
        check_is_fitted(self)
        return model_of(self.best_estimator_)

    def _header(self) -> Header:
        check_is_fitted(self)
        return header_of(self.best_estimator_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")


def adopt_choice(search: GMLVQCV, best: Estimator, results: pd.DataFrame) -> None:
    """Write the fitted winner and the table of results into the search, all at once."""
    index = chosen_place(results)
    parameters = best.get_params()
    attributes = {
        "best_estimator_": best,
        "best_index_": index,
        "best_score_": float(results["mean_test_score"].iloc[index]),
        "best_params_": {name: parameters[name] for name in _TUNED if name in parameters},
        "cv_results_": results,
        "choice_": sentence(results, model_of(best)),
    }
    attributes |= {name: getattr(best, name) for name in _OF_THE_WINNER if hasattr(best, name)}
    search.__dict__.pop("feature_names_in_", None)
    search.__dict__.update(attributes)

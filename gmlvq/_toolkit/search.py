"""The estimator that tunes itself: its candidates, their scores on held-out samples, and the choice among them."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from operator import attrgetter
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import check_scoring

from .._core import Array, Seed
from .._core.blocks import Samples, concatenate
from .._estimators import calibration
from .._estimators.base import Estimator, Predictor
from .._estimators.input import Data, group_numbers, read_data, read_labels
from .._estimators.models import GMLVQ, GRLVQ, LGMLVQ
from .._estimators.nuisance import NEEDS_A_MATRIX, read_directions, read_nuisance
from .._estimators.options import generator_of, imputes_empty_samples, is_verbose
from .._estimators.parallel import computing, is_dask
from .._estimators.state import get_state
from .folds import Split, make_splits, run_folds

_METRICS = ("sparse", "diagonal", "full", "local")
_TUNED = ("penalty", "beta", "gamma", "prototypes_per_class", "matrix_per", "max_iter")
_N_FOLDS = 5
_ENOUGH = 2500  # held-out samples, after which the default scheme tries no further fold
_SAMPLES_PER_PROTOTYPE = 3  # at least
_MOST_LOCAL_ENTRIES = 150_000  # of all local matrices together, which are slow beyond that
_TRIFLE = 1e-3  # of a typical score. So small a difference is none, however steady it is.
# The log-likelihood ratio from which on a candidate beats guessing: odds of some 50 to 1, since many were tried.
_CLEAR = 4.0


@dataclass(frozen=True)
class Candidate:
    metric: str
    per_class: int = 1  # prototypes, if the class has enough samples
    # Many prototypes act as nearest neighbours do, and want a metric near the Euclidean one. So they get the nuclear
    # norm, with this β over the root of the data's rank, and stop early. Without it, a candidate has the defaults.
    nuclear: float | None = None
    gamma: float = 10.0
    max_iter: int = 15
    matrix_per: str = "prototype"
    least_samples: int = 0

    def counts(self, class_sizes: Array) -> Array:
        """Return the number of each class's prototypes."""
        return np.clip(class_sizes // _SAMPLES_PER_PROTOTYPE, 1, self.per_class)

    def suits(self, data: Data) -> bool:
        counts = self.counts(data.sizes)
        rank = min(data.n_samples, data.header.n_features_in)
        n_matrices = len(counts) if self.matrix_per == "class" else counts.sum()
        is_too_large = self.metric == "local" and n_matrices * rank**2 > _MOST_LOCAL_ENTRIES
        has_lost_its_point = counts.max() == 1 < self.per_class
        return data.n_samples >= self.least_samples and not (is_too_large or has_lost_its_point)

    def build(self, samples: Samples, classes: Array, shared: Mapping) -> Estimator:
        """Return the estimator for these samples, with the arguments that all candidates share."""
        counts = self.counts(np.bincount(samples.y)).tolist()
        per_class = dict(zip(classes.tolist(), counts, strict=True))
        kind = {"diagonal": GRLVQ, "local": LGMLVQ}.get(self.metric, GMLVQ)
        model = kind(
            prototypes_per_class=per_class if np.ptp(counts) else counts[0],
            gamma=self.gamma,
            **shared,
        )
        if self.metric == "sparse":
            model.set_params(penalty="sparse")
        if self.metric == "local":
            model.set_params(matrix_per=self.matrix_per)
        if self.nuclear is not None:
            beta = float(f"{self.nuclear / min(samples.X.shape) ** 0.5:.2g}")
            model.set_params(penalty="nuclear", beta=beta, max_iter=self.max_iter, tol=0.0)
        return model


# The most interpretable come first. The book's page on the search says how they were chosen.
_CANDIDATES = {
    "sparse": Candidate("sparse"),
    "diagonal": Candidate("diagonal"),
    "full": Candidate("full"),
    "full, 3 a class": Candidate("full", 3),
    "local": Candidate("local"),
    "full, 15 a class": Candidate("full", 15, -0.1, gamma=1.5),
    "full, 40 a class": Candidate(
        "full", 40, -0.05, gamma=3.0, max_iter=40, least_samples=1500
    ),
    "full, 60 a class": Candidate("full", 60, -0.3, gamma=4.0, max_iter=5),
    "local by class, 10 a class": Candidate("local", 10, -0.2, gamma=2.0, matrix_per="class"),
    "local, 8 a class": Candidate("local", 8, -0.2, gamma=4.0, least_samples=1500),
}


class GMLVQCV(Predictor):
    """GMLVQ that chooses its own metric, penalty and number of prototypes, by cross-validation.

    It tries up to ten models, from a sparse metric with one prototype for each class to local metrics with
    several. Of those that trail the best by no more than a standard error, it takes the most interpretable, and
    fits it to all samples. The samples that the folds held out calibrate its probabilities. It then predicts,
    explains and plots as a :class:`GMLVQ` does.

    Parameters
    ----------
    metrics : one or more of {"sparse", "diagonal", "full", "local"}
        The kinds to try. Leave out "local" if you need a scorecard. It is left out anyway where
        its matrices would have over 150,000 entries, as for two classes and 274 features.
    cv : int, splitter or list of splits, optional
        None is five shuffled, stratified folds. On a large dataset the search stops once 2,500 samples have
        been held out, though not before the second fold. If a fold has no training sample of some class, that
        class's test samples are used for training instead.
    scoring : str or callable, optional
        A scorer of scikit-learn's; it gets the samples as an array. None is the mean probability that is given
        to the true class, under the class weights. That picks better than the accuracy does, which is noisier.
        If under that default no candidate clearly beats guessing, the search takes the most interpretable one
        that is not clearly worse than guessing.
    ignore, class_weight, standardize, empty_rows
        As for :class:`GMLVQ`. With directions to ignore, or a nuisance, no diagonal metric is tried.
    n_jobs : int, optional
        Processes that share the fits. They pay if a search takes more than a few seconds.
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
        A row for each candidate, in order of interpretability: its ``metric``, its held-out ``error``, its
        scores, and whether it is ``as_good_as_best`` and ``beats_guessing``. The winner's scores are
        optimistic, since it was chosen by them. With a few dozen samples its probabilities can be overconfident
        too. For unbiased figures, pass the whole search to :func:`validate`.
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
        metrics: str | Collection[str] = _METRICS,
        cv: Any = None,
        scoring: str | Callable | None = None,
        ignore: ArrayLike | None = None,
        class_weight: str | Mapping | None = None,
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
        """Try every candidate, fit the chosen one to all samples, and return the search.

        Samples that have the same entry in `groups`, such as one patient's, stay on one side of every
        split. `nuisance` is as for :class:`GMLVQ`, and each fold learns its directions anew.
        A fit that fails or is interrupted leaves the search as it was.
        """
        if is_dask(X):
            raise ValueError(
                "GMLVQCV needs the data in memory. Search on some samples, and refit its best_estimator_."
            )
        if not isinstance(self.scoring, str | None) and not callable(self.scoring):
            raise ValueError(
                f"scoring must be None, or one scorer or its name; got {self.scoring!r}."
            )
        imputes_empty_samples(self)
        seed = int(generator_of(self.random_state).integers(2**31))
        # The last fit will give the same warnings.
        with warnings.catch_warnings(action="ignore"):
            data = read_data(self, X, y, sample_weight, nuisance, groups, self.class_weight)
        candidates = self._candidates(data, must_ignore=not (self.ignore is nuisance is None))
        splits = self._splits(data, X, read_labels(y), groups, seed)
        shared = {
            "ignore": None
            if self.ignore is None
            else read_directions(self.ignore, data.header),
            "class_weight": self.class_weight,
            "standardize": self.standardize,
            "empty_rows": self.empty_rows,
            "calibration": "training",  # since the folds hold samples out
            "random_state": seed,
        }
        arguments: dict = {}
        if sample_weight is not None:
            arguments["sample_weight"] = pd.Series(np.asarray(sample_weight))[data.is_usable]
        if nuisance is not None:
            arguments["nuisance"] = read_nuisance(nuisance, len(data.is_usable))[data.is_usable]

        fit = partial(_fit_fold, data, shared | {"empty_rows": "mean"}, arguments)
        title = "GMLVQCV" if is_verbose(self.verbose) else None
        fitted = run_folds(fit, list(product(candidates.values(), splits)), self.n_jobs, title)
        n = len(splits)
        trials = pd.DataFrame(
            self._judge(fitted[first : first + n], splits, data, arguments)
            for first in range(0, len(fitted), n)
        )
        results = compare(trials, has_own_scoring=self.scoring is not None)
        results.insert(0, "metric", [candidate.metric for candidate in candidates.values()])
        results.index = pd.Index(candidates, name="candidate")

        index = results["as_good_as_best"].argmax()
        best = candidates[results.index[index]].build(data.samples, data.classes, shared)
        best.fit(X, y, sample_weight, nuisance, groups)
        _recalibrate(best, trials["calibration"][index], _margin(best, data.samples))
        self.best_estimator_ = best.set_params(calibration="auto")  # for whoever fits it again
        self.cv_results_ = results
        return self

    def _candidates(self, data: Data, must_ignore: bool) -> dict[str, Candidate]:
        """Return those of the wanted metrics that suit the dataset."""
        wanted = {self.metrics} if np.isscalar(self.metrics) else set(self.metrics or ())
        if not wanted or not wanted <= set(_METRICS):
            raise ValueError(
                f"metrics must name one or more of {_METRICS}; got {self.metrics!r}."
            )
        if must_ignore:
            wanted.discard("diagonal")
        found = {
            name: candidate
            for name, candidate in _CANDIDATES.items()
            if candidate.metric in wanted and candidate.suits(data)
        }
        if not wanted:
            raise ValueError(NEEDS_A_MATRIX)
        if not found:
            raise ValueError(
                "Local metrics on so many features would be too slow to search. Add another kind to metrics, "
                "or use LGMLVQ with n_components."
            )
        return found

    def _splits(self, data: Data, X: Any, y: Array, groups: Any, seed: int) -> list[Split]:
        """Return the splits, as positions among the usable samples. Each trains on every class."""
        given = make_splits(
            _N_FOLDS if self.cv is None else self.cv, X, y, groups, data.is_usable, [seed]
        )
        if self.cv is None:
            given = given[: max(math.ceil(len(given) * _ENOUGH / data.n_samples), 2)]

        positions = np.cumsum(data.is_usable) - 1
        numbers = group_numbers(data.groups, data.n_samples)
        splits = []
        for split in given:
            train, test = positions[split.train], positions[split.test]
            is_moved = calibration.are_needed_in_training(data.samples.y, numbers, train)
            if not is_moved[test].all():
                splits.append(
                    Split(np.union1d(train, np.flatnonzero(is_moved)), test[~is_moved[test]])
                )
        if not splits:
            raise ValueError(
                "Every split holds out whole classes, on which it could then not train. Stratify the folds, "
                "as a number for cv does. With groups, each class needs two of them."
            )
        return splits

    @computing()
    def _judge(self, models: list, splits: list[Split], data: Data, arguments: dict) -> dict:
        """Calibrate one candidate on the held-out samples of all folds, and then score each fold."""
        samples = data.samples
        folds = [
            (model, split.test, _margin(model, samples[split.train]))
            for model, split in zip(models, splits, strict=True)
        ]
        excesses = [
            calibration.as_excesses(get_state(model), samples[test], margin)
            for model, test, margin in folds
        ]
        # The temperature and the tail, in units of the mean margin.
        relative = calibration.maximum_likelihood(excesses)

        scores, of_truth = [], []
        for model, test, margin in folds:
            _recalibrate(model, relative, margin)
            p = calibration.probabilities(get_state(model), samples.X[test])
            of_truth.append(p[np.arange(len(test)), samples.y[test]])
            if self.scoring is None:
                # This is a smooth accuracy. Counting errors would often pick the luckier of two candidates.
                scores.append(np.average(of_truth[-1], weights=samples.weight[test]))
            else:
                scores.append(self._score(model, data, test, arguments))

        pooled = concatenate(excesses)
        weight = pooled.weight / pooled.weight.sum()
        by_guessing = np.bincount(pooled.y, weight)[pooled.y]
        log_ratios = np.log(np.concatenate(of_truth).clip(1e-15) / by_guessing)
        return {
            "scores": scores,
            "error": weight @ (pooled.X.argmin(axis=1) != pooled.y),
            "evidence": weight @ log_ratios / (weight @ weight),
            "calibration": relative,
        }

    def _score(self, model: Estimator, data: Data, test: Array, arguments: dict) -> float:
        """Return the user's score of one fold, or NaN if that needs a class which the fold lacks."""
        scorer = check_scoring(model, self.scoring)
        labels = data.classes[data.samples.y[test]]
        weights = {
            name: arguments[name].iloc[test] for name in arguments.keys() & {"sample_weight"}
        }
        try:
            with warnings.catch_warnings(action="ignore"):
                return float(scorer(model, data.samples.X[test], labels, **weights))
        except ValueError:
            if np.isin(data.classes, labels).all():
                raise
            return np.nan

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def _describe(self) -> str:
        return self.choice_

    # All else follows from `best_estimator_` and `cv_results_`.
    classes_ = property(attrgetter("best_estimator_.classes_"))
    prototypes_ = property(attrgetter("best_estimator_.prototypes_"))
    prototype_labels_ = property(attrgetter("best_estimator_.prototype_labels_"))
    scale_ = property(attrgetter("best_estimator_.scale_"))
    n_features_in_ = property(attrgetter("best_estimator_.n_features_in_"))
    feature_names_in_ = property(attrgetter("best_estimator_.feature_names_in_"))

    @property
    def best_index_(self) -> int:
        return int(self.cv_results_["as_good_as_best"].argmax())

    @property
    def best_score_(self) -> float:
        return float(self.cv_results_["mean_test_score"].iloc[self.best_index_])

    @property
    def best_params_(self) -> dict[str, Any]:
        parameters = self.best_estimator_.get_params()
        return {name: parameters[name] for name in _TUNED if name in parameters}

    @property
    def choice_(self) -> str:
        results = self.cv_results_
        n_as_good = results["as_good_as_best"].sum()
        if not results["beats_guessing"].any():
            reason = ", but no candidate clearly beat guessing, so read nothing into that"
        elif len(results) == 1:
            reason = ", which was the only candidate"
        elif n_as_good == 1:
            reason = f": the best of {len(results)} candidates"
        else:
            reason = (
                f": of {len(results)} candidates, the easiest to read among the {n_as_good} "
            )
            reason += "that scored about equally well"
        metric = results["metric"].iloc[self.best_index_]
        return (
            f"It chose {'local metrics' if metric == 'local' else f'a {metric} metric'} on "
            f"{np.count_nonzero(self.feature_importances_):,} of {self.n_features_in_:,} features, "
            f"with {len(self.prototypes_)} prototypes for {len(self.classes_)} classes{reason}."
        )


def _fit_fold(
    data: Data, shared: Mapping, arguments: dict, task: tuple[Candidate, Split]
) -> Estimator:
    candidate, split = task
    samples = data.samples[split.train]
    model = candidate.build(samples, data.classes, shared)
    of_fold = {name: values.iloc[split.train] for name, values in arguments.items()}
    # The fit to all samples will say what matters.
    with warnings.catch_warnings(action="ignore"):
        return model.fit(samples.X, data.classes[samples.y], **of_fold)


@computing()
def _margin(model: Estimator, training: Samples) -> float:
    return calibration.mean_margin(calibration.as_excesses(get_state(model), training))


def _recalibrate(model: Estimator, relative: tuple[float, float], margin: float) -> None:
    model.temperature_, model.tail_ = (value * margin for value in relative)


def compare(trials: pd.DataFrame, has_own_scoring: bool) -> pd.DataFrame:
    """Mark the candidates that trail the best by at most one standard error of their differences from it."""
    by_fold = np.array(trials["scores"].tolist())
    is_finite = np.isfinite(by_fold).all(axis=0)
    cause = "An AUC or a log loss needs every class among a fold's test samples; scoring=None does not."
    if not is_finite.any():
        raise ValueError(f"scoring gave no finite score in any fold. {cause}")
    if not is_finite.all():
        message = f"scoring gave finite scores in only {is_finite.sum()} of {len(is_finite)} folds, which alone count."
        warnings.warn(f"{message} {cause}", stacklevel=3)

    scores = by_fold[:, is_finite]
    means = scores.mean(axis=1)
    shortfalls = scores[means.argmax()] - scores
    standard_errors = shortfalls.std(axis=1) / np.sqrt(max(scores.shape[1] - 1, 1))
    as_good_as_best = (
        shortfalls.mean(axis=1) <= standard_errors + _TRIFLE * np.abs(scores).mean()
    )
    beats_guessing = trials["evidence"] > _CLEAR
    if not (beats_guessing.any() or has_own_scoring):
        # The best is then merely the luckiest, and whatever does not trail guessing is as good.
        as_good_as_best = as_good_as_best | (trials["evidence"] > -_CLEAR)
    return trials[["error"]].assign(
        mean_test_score=means,
        std_test_score=scores.std(axis=1),
        as_good_as_best=as_good_as_best,
        beats_guessing=beats_guessing,
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
    )

"""A validation from beginning to end."""

import warnings
from collections.abc import Hashable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from ..._core import Array
from ..._core.checks import check_integer
from ..._estimators.base import Predictor
from ..._estimators.diagnostics import GuessWarning
from ..._estimators.pipelines import unwrap
from . import cautions, permutation
from .fitting import answering_every_row, fit_to, recording, refuse_frozen, refuse_unreachable
from .folds import reference_of, run_fold, try_out
from .request import Outcome, Request
from .result import Validation
from .sample import read_sample
from .splits import Scheme, Split, Splitting, choose_scheme, class_left_untrained
from .summary import summarise
from .workers import Workers


def validate(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    cv: Splitting = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    *,
    nuisance: ArrayLike | None = None,
    positive: Hashable = None,
    baselines: Mapping[str, BaseEstimator] | None = None,
    n_permutations: int = 0,
    params: Mapping[str, Any] | None = None,
    progress: bool = True,
    random_state: int | None = 0,
) -> Validation:
    """Cross-validate a model's predictions, and its relevances and prototypes with them.

    Parameters
    ----------
    estimator
        One of the four models, or :class:`GMLVQCV`: alone, or within pipelines, searches,
        `RFE`, `CalibratedClassifierCV` or a classifier that moves the threshold. It is not changed.
    X, y
        As for its `fit`. Rows with no measurement at all are left out. A row that only lacks all
        the columns which a selector chose counts, with the answer for the mean training row. So does a
        fold whose selector chose none, with the answer that the classes' shares give.
    cv : int, splitter, list of splits or "prefit", optional
        None is ten repeats of stratified five-fold cross-validation, and an integer is one round
        of so many shuffled, stratified folds. With "prefit" nothing is fitted: the estimator and
        the baselines are tested as they are, on an external cohort.
    groups : array, optional
        Rows of one group, such as one patient, stay on one side of every split, also of those that
        a search or a :class:`StabilitySelection` within the estimator makes.
        The intervals count groups, and not rows.
    n_jobs : int, optional
        Worker processes. None uses all cores if the work outweighs starting them.
    nuisance : vector or table, optional
        Sites, batches or covariates, as for :meth:`GMLVQ.fit`. Each fold learns to ignore them from its
        training rows, and the result tells how much of them is left in the held-out rows. The baselines do
        not get them. With "prefit" they are only looked for.
    positive : label, optional
        Of two classes, the one to be detected. None is the second in sorted order.
    baselines : mapping from name to classifier, optional
        Any classifiers, to be tried on the same folds and compared with ours.
    n_permutations : int
        Repeat the whole validation for so many shuffles of the labels, to get a p-value. It takes
        that many times as long, and the least possible p is 1/(`n_permutations` + 1).
    params : mapping, optional
        Arguments for the estimator's `fit`, such as ``sample_weight``. A baseline gets those that its
        own `fit` names. The figures are not weighted.
    progress : bool
        Show a progress bar.
    random_state : int, optional
        Seeds the splits and the shuffles.

    Returns
    -------
    Validation

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.dummy import DummyClassifier
    >>> from gmlvq import GMLVQ, validate
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> result = validate(GMLVQ(), X, y, cv=5, baselines={"guess": DummyClassifier()}, progress=False)
    >>> bool(result.summary.loc["error", "high"] < 0.1), result.confusion.shape
    (True, (3, 3))
    >>> bool(result.comparison.loc["guess", "error_p"] < 0.001)
    True
    """
    request = Request(
        sample=read_sample(X, y, groups, params, nuisance),
        baselines=_read_baselines(baselines),
        positive=positive,
        n_permutations=check_integer("n_permutations", n_permutations, 0),
        seed=random_state,
    )
    if groups is None and any(name.endswith("groups") for name in request.sample.params):
        raise ValueError(
            "params has groups, but validate's own folds would split them, which flatters the model. "
            "Pass them as groups=, which also reaches a search within the estimator."
        )
    if isinstance(cv, str) and cv == "prefit":
        outcome = _try_on_a_cohort(estimator, request)
    else:
        scheme = choose_scheme(cv, groups is not None, random_state)
        outcome = _cross_validate(estimator, request, scheme, Workers(n_jobs, progress))

    for warning in outcome.warned:
        warnings.warn(warning, stacklevel=2)
    return summarise(request, outcome)


def _read_baselines(baselines: Mapping[str, BaseEstimator] | None) -> dict[str, BaseEstimator]:
    if not isinstance(baselines, Mapping | None):
        raise ValueError(f'baselines must map names to classifiers, as in {{"name": estimator}}; got {baselines!r}.')
    for name, baseline in (baselines or {}).items():
        if not (isinstance(baseline, BaseEstimator) and is_classifier(baseline)):
            raise ValueError(
                f"baselines[{name!r}] must be a classifier, such as LogisticRegression(); got {baseline!r}."
            )
    return dict(baselines or {})


def _cross_validate(estimator: BaseEstimator, request: Request, scheme: Scheme, workers: Workers) -> Outcome:
    sample = request.sample
    for classifier in (estimator, *request.baselines.values()):
        refuse_frozen(classifier)
    refuse_unreachable(estimator, sample)
    if sample.n_gaps.any():
        estimator = answering_every_row(estimator)

    with recording() as warned:
        whole = fit_to(estimator, sample, np.arange(len(sample.y)))
    reference = reference_of(unwrap(whole), sample)
    positive = request.positive_among(reference.model.classes)
    splits = scheme.splits(sample)
    small_class = class_left_untrained(sample, splits)
    if small_class is not None:
        raise ValueError(
            f"{small_class}, so that some fold would train without it, on a single class. Every training set needs "
            "rows of it: collect more, or use stratified splits."
        )

    baselines = request.baselines
    run = partial(run_fold, estimator=estimator, baselines=baselines, sample=sample, reference=reference)
    folds = workers.map(run, splits, unit="fold")
    score = partial(permutation.refitted_score, estimator=estimator, sample=sample, scheme=scheme)
    under_shuffling = workers.map(score, _shuffles(request), unit="shuffle")
    warned = [*cautions.from_the_last_fit(warned, whole), *cautions.from_the_folds(folds)]
    return Outcome(whole, reference, scheme.description, folds, positive, under_shuffling, warned)


def _try_on_a_cohort(estimator: BaseEstimator, request: Request) -> Outcome:
    sample = request.sample
    if sample.params:
        raise ValueError('params are for fitting, and cv="prefit" fits nothing. Leave them out.')
    for classifier in (estimator, *request.baselines.values()):
        message = 'cv="prefit" needs classifiers that are fitted already, and this %(name)s is not.'
        check_is_fitted(classifier, msg=message)

    estimator = deepcopy(estimator)
    found = unwrap(estimator)
    if found.before:
        for part in (*found.wrappers, found.estimator):
            if isinstance(part, Predictor):
                part.set_params(empty_rows="mean")
    classes = found.model.classes
    for classifier in (estimator, *request.baselines.values()):
        unknown = set(sample.y.tolist()).union(classifier.classes_.tolist()).difference(classes.tolist())
        if unknown:
            raise ValueError(f"The label {unknown.pop()!r} is not one of the model's classes, {classes.tolist()}.")
    positive = request.positive_among(classes)

    rows = np.flatnonzero(sample.is_usable)
    with warnings.catch_warnings(action="ignore", category=GuessWarning):
        estimator.predict(sample.features(rows))  # so that other columns are refused in the estimator's own words
    reference = reference_of(found, sample)
    fold = try_out(Split(train=rows[:0], test=rows), estimator, request.baselines, sample, reference)

    predicted = classes[fold.answers.predicted]
    under_shuffling = [permutation.score(y[rows], predicted) for y in _shuffles(request)]
    warned = list(cautions.on_a_cohort(found, found.numbers(sample.features(rows)), rows))
    return Outcome(estimator, reference, None, [fold], positive, under_shuffling, warned)


def _shuffles(request: Request) -> list[Array]:
    rng = np.random.default_rng(request.seed)
    return [permutation.shuffled(request.sample, rng) for _ in range(request.n_permutations)]

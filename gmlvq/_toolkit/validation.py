"""A validation from beginning to end: the samples, the folds, and the tables of the result."""

import platform
import re
import warnings
from collections.abc import Hashable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.base import BaseEstimator, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator

from .._core import Array
from .._core.blocks import map_blocks
from .._core.checks import check_integer
from .._estimators.base import Predictor
from .._estimators.diagnostics import GuessWarning, are_out_of_range
from .._estimators.parallel import computing
from .._estimators.pipelines import unwrap
from . import confounding, performance, validity
from .cohort import Cohort, parts, predicting_every_sample, read_cohort
from .folds import Split, run_folds
from .interpretation import Learned, interpret, line_up
from .result import Validation

_LIBRARIES = {
    "gmlvq": "gmlvq",
    "scikit-learn": "sklearn",
    "NumPy": "numpy",
    "SciPy": "scipy",
    "pandas": "pandas",
}
_N_COMPARED = 100  # samples, on which features without names are compared
# What is known of each held-out sample beside its prediction.
_DIAGNOSTICS: dict = {
    "is_guess": False,
    "certainty": 0.0,
    "is_empty": False,
    "is_out_of_range": False,
}


def validate(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    cv: Any = None,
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

    Whatever casts doubt on the result is given as a warning, and kept in its ``cautions``.

    Parameters
    ----------
    estimator
        One of the four models, or :class:`GMLVQCV`: alone, or within pipelines, searches,
        `RFE`, `CalibratedClassifierCV` or a classifier that moves the threshold. It is not changed.
    X, y
        As for its `fit`. Samples with no measurement at all are left out. A sample that lacks just the features
        which a fold selected is predicted as the mean training sample would be. A fold that selects no feature
        predicts from the class frequencies.
    cv : int, splitter, list of splits or "prefit", optional
        None is ten repeats of stratified five-fold cross-validation, and an integer is one round
        of so many shuffled, stratified folds. With "prefit" nothing is fitted: the estimator and
        the baselines are tested as they are, on an external cohort.
    groups : array, optional
        Samples of one group, such as one patient, stay on one side of every split, also of those that
        a search or a :class:`StabilitySelection` within the estimator makes.
        The intervals count groups, and not samples.
    n_jobs : int, optional
        Worker processes. None uses all cores if the work outweighs starting them.
    nuisance : vector or DataFrame, optional
        Sites, batches or covariates, as for :meth:`GMLVQ.fit`. Each fold learns to ignore them from its
        training samples; the baselines do not, and nor does a model under "prefit". **The scores of all
        classifiers are adjusted for confounding:** the held-out samples are weighted so that the nuisance says
        nothing of the class, and labels are shuffled only among samples that share it.
    positive : label, optional
        Of two classes, the one to be detected. None is the second in sorted order.
    baselines : mapping from name to classifier, optional
        Any classifiers, to be tried on the same folds and compared with ours.
    n_permutations : int
        Repeat the whole validation for so many shuffles of the labels, to get a p-value. It takes
        that many times as long, and the least possible p is 1/(`n_permutations` + 1).
    params : mapping, optional
        Arguments for the estimator's `fit`, such as ``sample_weight``. A baseline gets those that its
        own `fit` names. They do not weight the metrics.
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
    cohort = read_cohort(X, y, groups, nuisance, params or {})
    baselines = _read_baselines(baselines)
    check_integer("n_permutations", n_permutations, 0)
    shuffles = list(islice(cohort.shuffles(random_state), n_permutations))
    is_external = isinstance(cv, str) and cv == "prefit"
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted = (_copy_of_fitted if is_external else _fit_to_all)(estimator, baselines, cohort)
    study = Study(cohort, fitted, baselines, positive)

    if is_external:
        splits = [Split(cohort.usable[:0], cohort.usable)]
        folds = [study.test(splits[0], fitted, baselines)]
        predicted = folds[0].ours["prediction"].to_numpy()
        by_chance = [each.balanced_accuracy(cohort.usable, predicted) for each in shuffles]
    else:
        estimator = predicting_every_sample(estimator)
        splits = cohort.splits(cv, random_state)
        _require_two_classes(cohort, splits)
        loop = partial(
            run_folds, n_jobs=n_jobs or "auto", title="validate" if progress else None
        )
        folds = loop(partial(study.train_and_test, estimator), splits)
        score = partial(_shuffled_score, estimator, cv, random_state)
        by_chance = loop(score, shuffles) if shuffles else []

    # A rate with no cases is NaN, as it should be.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning), computing():
        scheme = None if is_external else _describe(cv, splits, random_state)
        result, doubts = study.summarise(scheme, splits, folds, by_chance)
    warned = [
        *map(validity.ValidationWarning, doubts),
        *validity.of_the_final_fit(caught, study.final),
        *validity.of_the_fits([fold.warned for fold in folds]),
    ]
    for warning in warned:
        warnings.warn(warning, stacklevel=2)
    cautions = tuple(str(warning) for warning in warned if isinstance(warning, UserWarning))
    return replace(result, cautions=cautions)


def _read_baselines(baselines: Any) -> dict[str, BaseEstimator]:
    if not isinstance(baselines, Mapping | None):
        raise ValueError(
            f'baselines must map names to classifiers, as in {{"name": estimator}}; got {baselines!r}.'
        )
    for name, baseline in (baselines or {}).items():
        if not (isinstance(baseline, BaseEstimator) and is_classifier(baseline)):
            raise ValueError(
                f"baselines[{name!r}] must be a classifier, such as LogisticRegression(); got {baseline!r}."
            )
    return dict(baselines or {})


def _frozen_parts(estimator: BaseEstimator) -> list:
    return [part.estimator for part in parts(estimator, FrozenEstimator).values()]


def _fit_to_all(estimator: BaseEstimator, baselines: dict, cohort: Cohort) -> BaseEstimator:
    for classifier in (estimator, *baselines.values()):
        if any(map(is_classifier, _frozen_parts(classifier))):
            raise ValueError(
                "A FrozenEstimator is not refitted in the folds, so no sample would be held out from it. Pass the "
                'estimator within it; or, to test it on samples that it has never seen, pass cv="prefit".'
            )
    # A wrapper may predict as it fits.
    if cohort.missing.any(axis=None) and not isinstance(estimator, Predictor):
        estimator = predicting_every_sample(estimator)
    return cohort.fit(estimator, np.arange(len(cohort.y)))


def _copy_of_fitted(estimator: BaseEstimator, baselines: dict, cohort: Cohort) -> BaseEstimator:
    if cohort.params:
        raise ValueError(
            'params are for fitting, and cv="prefit" fits nothing. Leave them out.'
        )
    classifiers = [estimator, *baselines.values()]
    if not all(hasattr(classifier, "classes_") for classifier in classifiers):
        raise ValueError('cv="prefit" needs a model and baselines that are fitted already.')
    estimator = deepcopy(estimator)
    found = unwrap(estimator)
    classes = found.model.classes.tolist()
    labels = set(cohort.y.tolist()).union(*(each.classes_.tolist() for each in classifiers))
    if unknown := labels - set(classes):
        raise ValueError(
            f"The label {unknown.pop()!r} is not one of the model's classes, {classes}."
        )
    for part in (*found.wrappers, found.estimator):
        if found.before and isinstance(part, Predictor):
            part.set_params(empty_rows="mean")
    return estimator


def _require_two_classes(cohort: Cohort, splits: list[Split]) -> None:
    for split in splits:
        trained = np.unique(cohort.y[split.train])
        if len(trained) < 2:
            lacking = np.setdiff1d(cohort.y[cohort.usable], trained).tolist()
            raise ValueError(
                f"Some fold would train without the class {lacking[0]!r}, on a single class. Each class needs two "
                "samples or more, in two groups, and the splits should be stratified."
            )


def _shuffled_score(
    estimator: BaseEstimator, cv: Any, seed: int | None, cohort: Cohort
) -> float:
    """Return the balanced accuracy that validating on shuffled labels gives."""
    splits = cohort.splits(cv, seed)
    if any(len(np.unique(cohort.y[split.train])) < 2 for split in splits):
        return 1.0  # counting it as a success errs on the safe side
    with warnings.catch_warnings(action="ignore"):  # a model of noise has much to complain of
        predicted = [
            cohort.fit_or_guess(estimator, split.train).predict(cohort.features(split.test))
            for split in splits
        ]
    return cohort.balanced_accuracy(
        np.concatenate([split.test for split in splits]), np.concatenate(predicted)
    )


def _describe(cv: Any, splits: list[Split], seed: int | None) -> str:
    if hasattr(cv, "split"):
        call = _spelled_out(cv)
        return type(cv).__name__ if "array(" in call else call
    if not (cv is None or np.isscalar(cv)):
        return "the splits that were given"
    repeats = "10 repeats of " if cv is None else ""
    return f"{repeats}stratified {splits[-1].fold + 1}-fold cross-validation (seed {seed})"


def _spelled_out(estimator: Any) -> str:
    """Return the call that makes the estimator, on one line and without addresses."""
    return " ".join(re.sub(r" at 0x\w+", "", repr(estimator)).split())


class Fold(NamedTuple):
    ours: pd.DataFrame  # the predictions, with the columns of `_DIAGNOSTICS`
    baselines: dict[str, pd.DataFrame]
    learned: Learned | None  # None if no feature was selected
    probe: pd.DataFrame | None  # of the nuisance
    warned: dict


class Study:
    """Lets classifiers predict held-out samples, and sums up what they predicted and what ours has learned."""

    def __init__(
        self, cohort: Cohort, fitted: BaseEstimator, baselines: dict, positive: Hashable
    ) -> None:
        self.cohort = cohort
        self.fitted = fitted
        self.baselines = baselines
        self.final = unwrap(fitted)
        self.classes = self.final.model.classes
        labels = self.classes.tolist()
        if positive is not None and (len(labels) != 2 or positive not in labels):
            raise ValueError(
                f"positive= must be one of two classes; got {positive!r}, and the classes are {labels}. "
                "Of more than two, set it to None; or to detect one, pass y == that class for the labels."
            )
        self.positive = 1 if positive is None else labels.index(positive)
        self.is_positive_certain = positive is not None or labels == [0, 1]

    def train_and_test(self, estimator: BaseEstimator, split: Split) -> Fold:
        warned: dict = {}
        baselines = {}
        try:
            with validity.recording(warned):
                fitted = self.cohort.fit_or_guess(estimator, split.train)
            for name, baseline in self.baselines.items():
                with validity.recording(warned, f"the baseline {name!r}: "):
                    baselines[name] = self.cohort.seen_by(baseline).fit_or_guess(
                        baseline, split.train
                    )
            fold = self.test(split, fitted, baselines)
        except Exception as error:
            error.add_note(
                f"That was in fold {split.fold} of repeat {split.repeat}; samples are counted within it."
            )
            raise
        fold.warned.update(warned)
        return fold

    def test(self, split: Split, fitted: BaseEstimator, baselines: dict) -> Fold:
        cohort = self.cohort
        X = cohort.features(split.test)
        ours = self._predict(fitted, X, split) | _DIAGNOSTICS
        theirs = {
            name: pd.DataFrame(self._predict(each, X, split))
            for name, each in baselines.items()
        }
        if isinstance(fitted, DummyClassifier):
            return Fold(pd.DataFrame(ours | {"is_guess": True}), theirs, None, None, {})

        found = unwrap(fitted)
        model = found.model
        numbers = found.numbers(X)
        probe = None
        with computing(), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            ours["certainty"] = map_blocks(
                numbers, model.certainty, (), n_outputs=len(model.prototypes)
            )
            ours["is_empty"] = np.isnan(numbers).all(axis=1)
            ours["is_out_of_range"] = are_out_of_range(model, numbers, len(numbers)).any(axis=1)
            if cohort.nuisance is not None:
                groups = cohort.group_numbers[split.test]
                nuisance = cohort.nuisance.iloc[split.test]
                probe = confounding.probe(model, numbers, ours["truth"], groups, nuisance)
            learned = line_up(found, self.final, cohort.features(cohort.usable[:_N_COMPARED]))
        return Fold(pd.DataFrame(ours), theirs, learned, probe, {})

    def _predict(self, classifier: Any, X: Any, split: Split) -> dict[str, Any]:
        """Return the columns of `Validation.predictions`."""
        columns = {"row": split.test, "repeat": split.repeat, "fold": split.fold}
        if self.cohort.groups is not None:
            columns["group"] = self.cohort.groups[split.test]
        columns["truth"] = self.cohort.y[split.test]
        has_two_classes = len(self.classes) == 2

        # Out-of-range samples are reported once, under their numbers in the whole dataset.
        with warnings.catch_warnings(action="ignore", category=GuessWarning):
            columns["prediction"] = classifier.predict(X)
            # A baseline only has to rank the samples, which it may do without probabilities.
            methods = [
                name
                for name in ("predict_proba", "decision_function")
                if hasattr(classifier, name)
            ]
            values: Any = getattr(classifier, methods[0])(X) if methods else None
            p = np.zeros((len(split.test), len(self.classes)))
            known = np.searchsorted(self.classes, classifier.classes_)
            p[:, known] = values if np.shape(values)[1:] == known.shape else np.nan
            columns |= {
                f"p_{label}": column for label, column in zip(self.classes, p.T, strict=True)
            }
            if has_two_classes:  # log-odds do not saturate as probabilities do
                has_scores = "decision_function" in methods
                score = (
                    classifier.decision_function(X)
                    if has_scores
                    else logit(p[:, 1]).clip(-50, 50)
                )
                columns["score"] = score if self.positive else -score
        return columns

    def summarise(
        self, scheme: str | None, splits: list[Split], folds: list[Fold], by_chance: list[float]
    ) -> tuple[Validation, list[str]]:
        """Return the result, and what casts doubt on it. An external cohort has no `scheme`."""
        cohort, final = self.cohort, self.final
        X = cohort.features(cohort.usable)
        y = cohort.y[cohort.usable]
        numbers = final.numbers(X)
        features = pd.DataFrame(numbers, columns=final.names, dtype=float)

        ours = self._pooled([fold.ours for fold in folds])
        tables = performance.tables(ours)
        name = type(final.estimator).__name__
        comparison = {
            name + " (validated)" * (name in self.baselines): dict(tables["summary"]["mean"])
        }
        for name in self.baselines:
            theirs = self._pooled([fold.baselines[name] for fold in folds])
            comparison[name] = performance.difference(theirs, ours, splits)
        # The real labels count as one of the shuffles, so that p is never zero.
        are_as_good = (
            np.append(by_chance, 1) >= ours.headline["balanced_accuracy"].value - 1e-12
        )

        learned = [fold.learned for fold in folds if fold.learned] or [line_up(final, final, X)]
        probes = [fold.probe for fold in folds if fold.probe is not None]
        facts = self._facts(numbers, y)
        facts.update(scheme=scheme, overlap=ours.overlap, n_permutations=len(by_chance))
        result = Validation(
            estimator=self.fitted,
            **tables,
            **interpret(learned, final),
            class_means=features.groupby(y).mean().reindex(tables["class_rates"].index),
            predictions=ours.frame.drop(columns=list(_DIAGNOSTICS)),
            positive=self.classes.tolist()[self.positive] if len(self.classes) == 2 else None,
            comparison=pd.DataFrame.from_dict(comparison, orient="index").rename_axis(
                "classifier"
            ),
            permutation_p=float(are_as_good.mean()) if by_chance else None,
            nuisance=confounding.what_is_left(probes, cohort.nuisance) if probes else None,
            _study=facts,
        )

        doubts = [*validity.of_the_result(result, facts), *validity.of_the_labels(features, y)]
        if scheme is None:
            return result, [*doubts, *validity.of_a_cohort(final, numbers, cohort.usable)]
        if cohort.groups is None:
            doubts += validity.of_replicates(numbers)
        return result, [*doubts, *validity.of_the_folds(ours, splits, cohort.y)]

    def _pooled(self, frames: list[pd.DataFrame]) -> performance.Predictions:
        frame = pd.concat(frames)
        frame.index = self.cohort.missing.index[frame["row"]]
        if self.cohort.nuisance is not None:
            frame["weight"] = self.cohort.weight[frame["row"]]
        overlap = performance.OVERLAP if len(frames) > 1 else 1.0
        return performance.Predictions(frame, self.classes, self.positive, overlap)

    def _facts(self, numbers: Array, y: Array) -> dict[str, Any]:
        """Return what the report needs to know beside the results."""
        cohort, model = self.cohort, self.final.model
        drawn = np.random.default_rng(0).permutation(len(y))[: performance.MOST_DRAWN]
        plane = model.transform(numbers[drawn])[:, :2]
        predicted = self.classes[model.classify(numbers[drawn])]
        versions = {
            name: import_module(module).__version__ for name, module in _LIBRARIES.items()
        }
        return cohort.facts() | {
            "is_positive_certain": self.is_positive_certain,
            "baselines": {name: _spelled_out(each) for name, each in self.baselines.items()},
            "baselines_without_params": [
                name
                for name, each in self.baselines.items()
                if len(cohort.seen_by(each).params) < len(cohort.params)
            ],
            "frozen_steps": [type(part).__name__ for part in _frozen_parts(self.fitted)],
            "model_saw_missing": np.isnan(numbers).any(),
            "plane": (plane, y[drawn], predicted),
            "interval": "Korn and Graubard's",
            "tested_by_fold": "the error rate and the balanced accuracy",
            "versions": versions | {"Python": platform.python_version()},
        }

"""scikit-learn's interface: `Predictor` has what every fitted model can do, and `Estimator` adds training."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from tqdm import tqdm

from .._core import Array
from .._core.blocks import map_blocks
from .._core.checks import check_flag, check_number
from .._core.fit import Callback, fit_model
from .._core.metric import Metric
from .._core.model import Model
from .._core.preprocessing import Statistics, feature_statistics
from .._pickles import migrated
from . import calibration, diagnostics, online
from .explain import Explanation, explain_sample, reject_curve, scorecard_of, write_scorecard
from .input import Data, Header, as_numbers, as_pandas, read_data, read_features
from .nuisance import learn_directions, read_directions
from .options import imputes_empty_samples, read_options
from .parallel import computing, is_dask, on_worker
from .state import Fitted, fields_of, get_state, set_state

_READ_INSTEAD = "Read feature_importances_ instead."


class Predictor(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    class_weight: str | Mapping | None
    # Under scikit-learn's metadata routing, these reach the model through any wrapper.
    __metadata_request__fit = {"groups": True, "nuisance": True}

    @property
    def mean_(self) -> Array:
        """The training mean, which `transform` maps to the origin."""
        return get_state(self).standardizer.mean

    @property
    def ignored_(self) -> Array:
        """The directions that the model does not see, as rows in the data's units."""
        return get_state(self).ignored

    @property
    def omega_(self) -> Array:
        """Ω, whose row i is √λᵢ times eigenvector i of Λ."""
        omega = get_state(self).omega
        if omega.ndim > 1:
            return omega
        diagnostics.require_memory(
            2 * len(omega) ** 2, "A diagonal omega_ as a full matrix", _READ_INSTEAD
        )
        return np.diag(omega)[np.argsort(-omega, kind="stable")]

    @property
    def lambda_(self) -> Array:
        """The relevance matrix Λ = ΩᵀΩ, computed on demand."""
        omega = self.omega_
        diagnostics.require_memory(
            omega[..., 0, :].size * omega.shape[-1], "lambda_", _READ_INSTEAD
        )
        return omega.mT @ omega

    @property
    def eigenvalues_(self) -> Array:
        """The eigenvalues of Λ in descending order. They sum to one."""
        return get_state(self).eigenvalues

    @property
    def eigenvectors_(self) -> Array:
        """The orthonormal eigenvectors of Λ, as rows in the order of `eigenvalues_`. Those of a zero are arbitrary."""
        Q, R = np.linalg.qr(self.omega_.mT)
        return np.where(np.linalg.diagonal(R)[..., None] < 0, -Q.mT, Q.mT)

    @property
    def feature_importances_(self) -> Array:
        """The relevances: the diagonal of Λ, or of the mean of local matrices. They sum to one."""
        return get_state(self).relevances

    def _apply(self, function: Callable, X: ArrayLike) -> Array:
        """Return `function(model, samples)`, computed block by block, in memory or lazily under Dask."""
        model = get_state(self)
        numbers, _ = read_features(self, X, model)
        imputes = imputes_empty_samples(self)

        def apply(X: Array, offset: int) -> Array:
            diagnostics.check_samples(model, X, offset, imputes)
            return map_blocks(
                X, partial(function, model), empty.shape[1:], empty.dtype, len(model.prototypes)
            )

        def on_chunk(chunk: Array, block_info: Any) -> Array:
            (offset, _), _ = block_info[0]["array-location"]
            return (
                on_worker(apply, as_numbers(chunk, offset=offset), offset)
                if len(chunk)
                else empty
            )

        with computing():
            empty = function(model, np.empty((0, model.n_features_in)))
            if not is_dask(numbers):
                return apply(numbers, 0)
        if empty.ndim == 1:
            return numbers.map_blocks(on_chunk, meta=empty, drop_axis=1)
        return numbers.map_blocks(
            on_chunk, meta=empty, chunks=(numbers.chunks[0], empty.shape[1:])
        )

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of the nearest prototype for each sample.

        Like the other methods that take samples, it warns of a value far outside all the training data.
        """
        return self._apply(lambda model, X: model.classes[model.classify(X)], X)

    def decision_function(self, X: ArrayLike) -> Array:
        """Return each sample's log-probabilities, up to a constant. For two classes, the log-odds of `classes_[1]`."""
        return self._apply(calibration.decision_values, X)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability. The predicted class always has the highest.

        The log-odds against a class that is farther by Δ than the nearest are (s/T) ln(1 + Δ/s), with
        `temperature_` for T and `tail_` for s. That is about Δ/T near a decision boundary, and grows ever
        more slowly beyond.
        """
        return self._apply(calibration.probabilities, X)

    def transform(self, X: ArrayLike) -> Array:
        """Return ``omega_ (x − mean_)/scale_`` for each sample. The first two columns make the discriminant plot."""
        return self._apply(Model.transform, X)

    def certainty(self, X: ArrayLike) -> Array:
        """Return (d₂ − d₁)/(d₂ + d₁) for the two nearest classes.

        It is 1 at a prototype and 0 on the decision boundary. Far from all prototypes it tends to 0.
        """
        return self._apply(Model.certainty, X)

    def predict_or_reject(self, X: ArrayLike, threshold: float) -> Array:
        """Return the predictions as an array of objects, with None where the certainty is below `threshold`."""
        if check_number("threshold", threshold, least=0) > 1:
            raise ValueError(f"threshold must lie between 0 and 1; got {threshold!r}.")
        return np.where(
            self.certainty(X) >= threshold, self.predict(X).astype(object), np.array(None)
        )

    def reject_curve(self, X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
        """Return, for each ``threshold``, the share of samples ``rejected`` and the ``accuracy`` on the rest."""
        predicted = np.asarray(self.predict(X))
        y = np.asarray(as_pandas(y))
        if y.shape != predicted.shape:
            raise ValueError(f"y must have shape {predicted.shape}; got {y.shape}.")
        if not np.isin(y, self.classes_).any():
            raise ValueError(
                f"y holds labels such as {y.tolist()[0]!r}, but the classes are {self.classes_.tolist()}."
            )
        return reject_curve(np.asarray(self.certainty(X)), predicted == y)

    def explain(self, x: ArrayLike) -> Explanation:
        """Explain the prediction for one sample, given as a vector, a Series or a DataFrame of one row."""
        X = as_pandas(x)
        if np.ndim(X) == 1:
            X = X.to_frame().T if isinstance(X, pd.Series) else [X]
        if np.ndim(X) != 2 or len(X) != 1:
            raise ValueError(f"explain takes one sample; got shape {np.shape(x)}.")
        with computing():
            return explain_sample(get_state(self), self._apply(lambda model, X: X, X))

    def scorecard(self, path: str | os.PathLike[str] | None = None) -> pd.DataFrame:
        """Return the model as a table of weights, from which a spreadsheet can predict.

        There is a column for each prototype, named after its class. The first row holds the intercepts, and
        each further row a feature's weights. A prototype's score is its intercept plus the weighted sum of the
        features, in the data's units. The highest score gives the class. For a sample with missing values, use
        `predict` instead. `LGMLVQ` has no scorecard, since its decision boundaries are curved.

        Parameters
        ----------
        path : str or path, optional
            Also write it to a ``.csv`` file, or to an ``.xlsx`` workbook that predicts a sample as you
            type it. In both, a name that a spreadsheet would take for a formula stays text.
        """
        card = scorecard_of(get_state(self))
        if path is not None:
            write_scorecard(card, path)
        return card

    @property
    def _n_features_out(self) -> int:
        return get_state(self).n_components

    def _describe(self) -> str:
        model = get_state(self)
        return (
            f"Fitted: {len(model.prototypes)} prototypes for {len(model.classes)} classes, on "
            f"{np.count_nonzero(self.feature_importances_):,} of {model.prototypes.shape[1]:,} features."
        )

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        """Describe a fitted model in words, since scikit-learn's diagram calls its axes "features"."""
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**kwargs)
        plain = f"{self!r}\n{self._describe()}"
        html = f"<pre>{escape(repr(self))}</pre><p>{self._describe()}</p>"
        return {"text/plain": plain, "text/html": html}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Estimator(Predictor):
    _metric: ClassVar[type[Metric]]
    _omega: Array

    def __init__(self, arguments: dict[str, Any]) -> None:
        """Keep the arguments of a model's constructor as they are, as scikit-learn wants it."""
        for name, value in arguments.items():
            if name not in ("self", "__class__"):
                setattr(self, name, value)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        nuisance: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train on the samples X, in which NaN marks a missing value, and return the model.

        `nuisance` is a vector or a DataFrame of what must not decide the class, such as each sample's site and
        age. The model learns along which directions the nuisance shifts the samples within a class, and ignores
        those directions. Samples to predict need no nuisance, and it may be missing in a training sample.

        Text is read as categories, and numbers as a covariate with a linear effect. Integers that recur could
        be either. They count as categories if they have at most ten distinct values, or are consecutive from 0
        or 1. Otherwise they are refused. To decide yourself, give them pandas' dtype "category" or "Float64".

        Two rules keep the model from ignoring too much. If there is more than one direction per ten features,
        it ignores only those that pass a permutation test. And if a site moves only some classes along the
        difference between the classes, as when its cases are more ill, that part does not count as a shift.

        Samples that have the same entry in `groups`, such as one patient's visits, are held out together
        when the probabilities are calibrated. The groups change no predicted class.

        A fit that fails or is interrupted leaves the model as it was. It warns if a class ends with none of its
        samples classified correctly, and if a feature is missing far more often in one class than in the
        others.
        """
        past = self._previous() if check_flag("warm_start", self.warm_start) else None
        with computing():
            data = read_data(
                self, X, y, sample_weight, nuisance, groups, self.class_weight, past
            )
            options = read_options(self, data, past)
            diagnostics.check_memory(data, options)
            statistics = feature_statistics(data.samples, len(data.classes))

            is_auto = vars(self).get("penalty") == "auto"
            learned = learn_directions(
                nuisance, data, statistics.standardizer, options, is_auto
            )
            ignored = read_directions(self.ignore, data.header, learned)
            options = replace(options, trainer=partial(options.trainer, ignored=ignored))

            finish = partial(_calibrated, data=data, statistics=statistics, ignored=ignored)
            with self._progress(finish) as callback:
                model = fit_model(data.samples, statistics, options, past, callback)
            held_out = []
            if self.calibration != "training" and options.max_iter != 0 and data.sizes.all():
                held_out = list(calibration.held_out_excesses(data, options))
            fitted = finish(model, held_out=held_out)

            diagnostics.warn_of_informative_missingness(data)
            diagnostics.warn_of_poor_fit(model, data, statistics.class_weights, options)
        return set_state(self, fitted)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Take one pass of SGD over a batch of samples, and return the model.

        The first batch fixes the standardisation, the imputation and the initialisation, so it should be
        typical, and hold every class unless `prototypes_init` is given. If a feature is constant or mostly
        missing in the first batch, its mean and scale are estimated from its first hundred values instead. If
        that batch has only two or three samples, the same goes for all features. `classes` lists the labels of
        all batches, and defaults to those of the first.

        If `solver` is an :class:`~gmlvq.solvers.SGD`, it gives the learning rates. Otherwise they are searched
        for on the first batch, if that has 100 samples and every class, and most of its features vary. Failing
        that, and after `fit`, small fixed rates are used. The rates fall with the square root of the number of
        samples seen. Sample weights are divided by the mean of all weights so far, and a batch whose mean
        weight is over ten times as great gets several passes.

        Under ``penalty="auto"`` there is no penalty, since the noise margin needs all samples at once.
        Ω is normalised after every step. Of several values of `gamma`, the last holds. Ω keeps
        the number of rows that it has after the first batch, or after `fit`. If that batch has fewer
        samples than features, Ω has no more rows than it has samples. What the model ignores stays ignored.
        `callback` is called once, after the batch.

        Like `fit`, it warns if a feature is missing far more often in one class. But it cannot warn that a rare
        class is never predicted, so look at each class's error rate on held-out samples.
        """
        if is_dask(X):
            raise ValueError(
                "partial_fit needs its batch in memory. Pass one computed chunk at a time, or use fit."
            )
        past = self._previous()
        classes = None if classes is None else np.unique(classes)
        if past and classes is not None and not np.array_equal(classes, past.classes):
            raise ValueError(
                f"classes={classes.tolist()} differs from the classes of the first call, {past.classes.tolist()}."
            )

        with computing():
            data = read_data(
                self, X, y, sample_weight, None, None, self.class_weight, past, classes
            )
            ignored = read_directions(self.ignore, data.header, *(past.ignored if past else ()))
            if len(ignored):  # which takes a basis for all other directions
                diagnostics.require_memory(
                    6 * ignored.shape[1] ** 2,
                    "Ignoring a direction",
                    "Use fit, or fewer features.",
                )
            options = online.online_options(self, read_options(self, data, past), ignored)
            if past:
                fitted = online.next_batch(data, past, options, ignored)
            else:
                statistics = feature_statistics(data.samples, len(data.classes))
                # No tail: it is measured by the model's distances, which shrink as training goes on.
                fitted = _calibrated(
                    online.first_batch(data, statistics, options),
                    data,
                    statistics,
                    ignored,
                    tail=np.inf,
                )
            # Among many later batches, a false alarm must be rarer.
            diagnostics.warn_of_informative_missingness(data, level=1e-5 if past else 0.01)
        if self.callback is not None:
            self._call_back(fitted)
        return set_state(self, fitted)

    def _previous(self) -> Fitted | None:
        return get_state(self) if self.__sklearn_is_fitted__() else None

    def _call_back(self, fitted: Fitted) -> None:
        """Hand the callback a fitted copy. That has no callback of its own, so that it can be saved."""
        self.callback(set_state(copy(self).set_params(callback=None), fitted))

    @contextmanager
    def _progress(self, finish: Callable) -> Iterator[Callback]:
        """Yield what is to happen after each iteration: the progress bar moves, and the callback is called."""
        with tqdm(desc=type(self).__name__) if self.verbose else nullcontext() as bar:

            def report(cost: float, build_model: Callable) -> None:
                if bar is not None:
                    bar.set_postfix(cost=cost, refresh=False)
                    bar.update()
                if self.callback is not None:
                    self._call_back(finish(build_model()))

            yield report

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_omega")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrated(state))


def _calibrated(
    model: Model, data: Data, statistics: Statistics, ignored: Array, **how: Any
) -> Fitted:
    """Return the whole state after a new fit."""
    return Fitted(
        **fields_of(model, Model),
        **fields_of(data.header, Header),
        **calibration.calibrate(model, data, **how),
        classes=data.classes,
        prototype_labels=data.classes[model.metric.labels],
        extremes=statistics.extremes,
        ignored=ignored,
        samples_seen=data.n_samples,
        first_batch=data.n_samples,
        mean_weight=data.mean_weight,
        values_seen=online.values_seen(statistics, data.n_samples),
    )

"""scikit-learn's interface to training, for all four models. The work is done in `_fit`."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._core import Array
from .._core.metric import Metric
from .._core.table import Table
from .._core.threads import computing
from .._fit import cautions
from .._fit.calibration import calibrate
from .._fit.columns import Columns
from .._fit.continuation import continuing
from .._fit.description import describe
from .._fit.fitting import fit_model
from .._fit.halves import held_out_excesses
from .._fit.model import Model
from .._fit.nuisance import learn_directions, rough_directions
from .._fit.settings import Data, Settings
from .._fit.stream import Fit, Stream, begin, next_batch
from .._fit.training import Record
from .dask_arrays import is_dask
from .header import Header
from .inputs import read_features, training_rows
from .labels import are_usable, encode, group_numbers, require_same_order
from .nuisance import read_directions, read_nuisance, require_a_full_metric, stacked
from .predictor import Predictor
from .settings import read_settings

FORMAT = 3  # of what is saved or pickled


class Estimator(Predictor):
    _metric: ClassVar[type[Metric]]
    warm_start: bool
    ignore: ArrayLike | None

    # What a fit leaves besides its public attributes. Pickles hold these names.
    _names: list[str] | None
    _omega: Array
    _columns: Columns
    _extremes: Array | None
    _ignored: Array | None
    _stream: Stream
    _format: int
    _sklearn_output_config: dict[str, str]

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        nuisance: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train on the rows of X, in which NaN marks a missing value, and return the model.

        `nuisance` is a vector or a table of what must not decide the class, such as each row's site
        and age. The model learns along which directions these move the rows of one class, and ignores
        those. Rows to predict need no nuisance, and a training row may lack it. Text, and whole numbers
        with at most 20 values or that count up from 0 or 1, are categories. Other numbers are
        covariates, with a linear effect. Of more than one direction for every ten columns, those that
        luck explains are not ignored, if the rows are enough to tell.

        Samples that have the same entry in `groups`, such as one patient's visits, are held out together
        when the probabilities are calibrated. The groups change no predicted class.

        A fit that fails or is interrupted leaves the model as it was. It warns if a class ends
        with none of its rows classified correctly, and if a column's gaps tell the class.
        """
        settings = read_settings(self, self._metric)
        if settings.solver.needs_examples and is_dask(X):
            raise ValueError(
                f"solver={self.solver!r} needs the data in memory. Use a batch solver, or partial_fit on each chunk."
            )
        if nuisance is not None:
            require_a_full_metric(self._metric, "nuisance=")
        previous = None
        if self.warm_start and self.__sklearn_is_fitted__():
            previous = model_of(self)
            settings = continuing(settings, previous)

        with computing():
            data, header = self._read(X, y, sample_weight, previous, nuisance=nuisance, groups=groups)
            description = describe(data)
            settings = self._ignoring(settings, header, learn_directions(data, description.columns))
            model, record, hits = fit_model(data, description, settings, previous)
            model = calibrate(model, data, held_out_excesses(model, data, settings))
            gaps = cautions.telling_gaps(data, description, header.names)

        adopt(self, header, Fit(model, record, Stream.after(data, description)))
        _warn(gaps)
        _warn(cautions.lost_classes(hits, data, description, settings))
        _warn(rough_directions(data, settings, description.columns))
        _warn(cautions.cut_off(record, settings), ConvergenceWarning)
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take one pass of SGD over a batch of rows, and return the model.

        The first batch fixes the standardisation, the model for gaps and the starting values,
        so it should be typical, and hold every class unless `prototypes_init` is given. A column
        that is constant or mostly missing in it is measured on its next hundred values, and so is
        every column if it has only two or three rows. `classes` lists all labels of the stream,
        and defaults to those of the first batch.

        The rates are those of `solver` if that is an :class:`~gmlvq.solvers.SGD`. Otherwise they
        are chosen on the first batch, if that has 100 rows and every class, and most of its
        columns vary. Failing that, and after `fit`, they are cautious. They fall with the square
        root of the rows seen, and a row's weight counts against the mean weight of all rows so
        far. A batch whose rows weigh over ten times that mean gets several passes.

        Under ``penalty="auto"`` there is no penalty, since the noise margin needs all samples at once.
        Ω is normalised after every step. Of several values of `gamma`, the last holds. Ω keeps
        the number of rows that it has after the first batch, or after `fit`. If that batch has
        fewer rows than columns, it has no more rows than the batch. What the model ignores stays ignored.

        Like `fit`, it warns if a column's gaps tell the class. But no batch can show that a rare
        class has been given up, so look at each class's rate on held-out rows.
        """
        settings = read_settings(self, self._metric)
        if is_dask(X):
            raise ValueError("partial_fit needs its batch in memory. Pass one computed chunk at a time, or use fit.")
        if settings.is_sparse:
            raise ValueError('penalty="sparse" needs all rows at once, so partial_fit cannot use it. Use fit.')
        if settings.has_noise:
            settings = replace(settings, penalty=None, beta=0.0)
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"class_weight={self.class_weight!r} needs all rows at once. Give partial_fit a mapping instead."
            )

        if self.__sklearn_is_fitted__():
            past = fit_of(self)
            if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
                raise ValueError(
                    f"classes={classes!r} differs from the classes of the first call, {self.classes_.tolist()}."
                )
            with computing():
                data, header = self._read(X, y, sample_weight, past.model)
                settings = self._ignoring(settings, header, past.model.ignored)
                gaps = cautions.telling_gaps_in_batch(data, header.names)
                adopt(self, header, next_batch(data, past, settings))
            _warn(gaps)
            return self

        with computing():
            data, header = self._read(X, y, sample_weight, None, classes)
            description = describe(data)
            settings = self._ignoring(settings, header, None)
            gaps = cautions.telling_gaps(data, description, header.names)
            adopt(self, header, begin(data, description, settings))
        _warn(gaps)
        return self

    def _read(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        previous: Model | None,
        classes: ArrayLike | None = None,
        nuisance: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> tuple[Data, Header]:
        """Read the training data. If a model is to be continued, they must have its columns and classes."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        require_same_order(X, y=y, sample_weight=sample_weight, nuisance=nuisance, groups=groups)
        known = None if classes is None else np.unique(classes)
        fitted = None
        if previous is not None:
            known = previous.classes
            fitted = header_of(self)
        numbers, header = read_features(X, self, fitted)
        rows = training_rows(numbers, y, sample_weight)
        data = encode(rows, header.names, self.class_weight, known)
        if nuisance is None and groups is None:
            return data, header
        if not isinstance(rows, Table):
            raise ValueError(
                "nuisance= and groups= need the data in memory. Fit some of the samples, and for a nuisance pass that "
                "model's ignored_ as ignore=."
            )
        is_usable = are_usable(rows, header.names)
        if nuisance is not None:
            data = replace(data, nuisance=read_nuisance(nuisance, len(rows.y))[is_usable])
        if groups is not None:
            data = replace(data, groups=group_numbers(groups, len(rows.y))[is_usable])
        return data, header

    def _ignoring(self, settings: Settings, header: Header, learned: Array | None) -> Settings:
        return replace(settings, ignored=stacked(read_directions(self.ignore, header), learned))

    def _model(self) -> Model:
        return model_of(self)

    def _header(self) -> Header:
        return header_of(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_omega")

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_rows_seen" in state:  # pickled by the first release
            state["_stream"] = Stream(state.pop("_rows_seen"), state.pop("_first_batch"))
        state = {"calibration": "auto", "empty_rows": "refuse", "ignore": None} | state
        if "_omega" in state:
            state = {"tail_": np.inf, "class_factors_": None, "_extremes": None, "_ignored": None} | state
            if state.get("_format", 2) < FORMAT:
                state["class_factors_"] = factors_of_format_2(
                    state["class_factors_"], state["tail_"], state["classes_"]
                )
                state["_format"] = FORMAT
        super().__setstate__(state)


def factors_of_format_2(factors: Array | None, tail: float, classes: Array) -> Array | None:
    """Return the class factors that mark a model whose probabilities depend on the distances themselves."""
    if factors is None and tail < np.inf:
        return np.ones((2, len(classes)))
    return factors


def _warn(message: str | None, category: type[Warning] = UserWarning) -> None:
    if message is not None:
        warnings.warn(message, category, stacklevel=3)


# scikit-learn wants a fit's results as attributes. Only these functions know which holds what.


def adopt(estimator: Estimator, header: Header, fit: Fit) -> None:
    """Write a fit into the estimator, all at once."""
    attributes = {
        "n_features_in_": header.n_columns,
        "_names": header.names,
        "classes_": fit.model.classes,
        "prototypes_": fit.model.prototypes,
        "prototype_labels_": fit.model.prototype_labels,
        "_omega": fit.model.omega,
        "_columns": fit.model.columns,
        "scale_": fit.model.scale,
        "temperature_": fit.model.temperature,
        "tail_": fit.model.tail,
        "class_factors_": fit.model.class_factors,
        "_extremes": fit.model.extremes,
        "_ignored": fit.model.ignored,
        "cost_history_": fit.record.cost_history,
        "n_iter_": len(fit.record.cost_history) - 1,
        "converged_": fit.record.converged,
        "stop_reason_": fit.record.stop_reason,
        "solver_": fit.record.solver,
        "gamma_": fit.record.gamma,
        "penalty_": fit.record.penalty,
        "beta_": fit.record.beta,
        "_stream": fit.stream,
        "_format": FORMAT,
    }
    if header.feature_names is None:
        estimator.__dict__.pop("feature_names_in_", None)
    else:
        attributes["feature_names_in_"] = header.feature_names
    estimator.__dict__.update(attributes)


def metric_of(estimator: Estimator, classes: Array, prototype_labels: Array, omega: Array) -> Metric:
    labels = np.searchsorted(classes, prototype_labels)
    return estimator._metric.of(labels, per_class=len(omega) != len(labels))


def model_of(estimator: Estimator) -> Model:
    check_is_fitted(estimator)
    return Model(
        classes=estimator.classes_,
        metric=metric_of(estimator, estimator.classes_, estimator.prototype_labels_, estimator._omega),
        prototypes=estimator.prototypes_,
        omega=estimator._omega,
        columns=estimator._columns,
        scale=estimator.scale_,
        temperature=estimator.temperature_,
        tail=estimator.tail_,
        class_factors=estimator.class_factors_,
        extremes=estimator._extremes,
        ignored=estimator._ignored,
    )


def header_of(estimator: Estimator) -> Header:
    return Header(estimator.n_features_in_, estimator._names, getattr(estimator, "feature_names_in_", None))


def fit_of(estimator: Estimator) -> Fit:
    model = model_of(estimator)
    record = Record(
        cost_history=estimator.cost_history_,
        converged=estimator.converged_,
        stop_reason=estimator.stop_reason_,
        solver=estimator.solver_,
        gamma=estimator.gamma_,
        penalty=estimator.penalty_,
        beta=estimator.beta_,
    )
    return Fit(model, record, estimator._stream)


def output_of(estimator: Predictor) -> dict[str, str] | None:
    """Return the arguments that `set_output` was called with."""
    return getattr(estimator, "_sklearn_output_config", None)

"""What every fitted estimator can do and show."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from .._core import Array
from .._core.checks import check_number
from .._core.memory import require_memory
from .._core.table import Block
from .._core.threads import computing
from .._fit.model import Model
from .explanation import Explanation, explain_row
from .features import as_pandas, as_vector
from .header import Header
from .inputs import RowFunction, read_features
from .rejection import reject_curve
from .scorecard import scorecard_of, write_scorecard
from .settings import fills_empty_rows


class Predictor(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    class_weight: str | Mapping[Any, float] | None

    def _model(self) -> Model:
        """Return the fitted model, or raise scikit-learn's error if there is none."""
        raise NotImplementedError

    def _header(self) -> Header:
        raise NotImplementedError

    @property
    def mean_(self) -> Array:
        """The training mean, which `transform` maps to the origin."""
        return self._model().columns.mean

    @property
    def ignored_(self) -> Array:
        """The directions that the model does not see, as rows in the data's units."""
        model = self._model()
        return np.empty((0, len(model.scale))) if model.ignored is None else model.ignored

    @property
    def omega_(self) -> Array:
        """Ω, whose row i is √λᵢ times eigenvector i of Λ."""
        model = self._model()
        return model.metric.matrices(model.omega)

    @property
    def lambda_(self) -> Array:
        """The relevance matrix Λ = ΩᵀΩ, computed on demand."""
        omega = self.omega_
        n_entries = self._model().metric.n_matrices * omega.shape[-1] ** 2
        require_memory(n_entries, "lambda_", "Read omega_ or feature_importances_ instead.")
        return omega.mT @ omega

    @property
    def eigenvalues_(self) -> Array:
        """The eigenvalues of Λ in descending order. They sum to one."""
        model = self._model()
        return model.metric.eigenvalues(model.omega)

    @property
    def feature_importances_(self) -> Array:
        """The relevances: the diagonal of Λ, or of the mean of local matrices. They sum to one."""
        return self._model().relevances

    def _apply(self, function: Block, X: ArrayLike, *shape: int, dtype: DTypeLike = float) -> Array:
        numbers, header = read_features(X, self, self._header())
        return RowFunction(function, shape, dtype, self._model(), header, fills_empty_rows(self))(numbers)

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of the nearest prototype for each row.

        Like the other methods that take rows, it warns of a value far outside all the training data.
        """
        model = self._model()
        return self._apply(model.predict, X, dtype=model.classes.dtype)

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the log-probabilities up to a constant for each row; for two classes, the log-odds of the second."""
        model = self._model()
        if len(model.classes) == 2:
            return self._apply(model.decision, X)
        return self._apply(model.decision, X, len(model.classes))

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability. The predicted class always has the highest.

        The log-odds against a class that is farther by Δ than the nearest are (s/T) ln(1 + Δ/s), with
        `temperature_` for T and `tail_` for s. That is about Δ/T near a decision boundary, and grows ever
        more slowly beyond.
        """
        model = self._model()
        return self._apply(model.probabilities, X, len(model.classes))

    def transform(self, X: ArrayLike) -> Array:
        """Return ``omega_ (x − mean_)/scale_`` for each row. The first two columns make the discriminant plot."""
        model = self._model()
        return self._apply(model.transform, X, model.n_components)

    def certainty(self, X: ArrayLike) -> Array:
        """Return (d₂ − d₁)/(d₂ + d₁) for the two nearest classes.

        It is one on a prototype, and zero on the decision boundary and far from all prototypes.
        """
        return self._apply(self._model().certainty, X)

    def predict_or_reject(self, X: ArrayLike, threshold: float) -> Array:
        """Return the predictions as an array of objects, with None where the certainty is below `threshold`."""
        if check_number("threshold", threshold, least=0) > 1:
            raise ValueError(f"threshold must lie between 0 and 1; got {threshold!r}.")
        is_certain = self.certainty(X) >= threshold
        return np.where(is_certain, self.predict(X).astype(object), np.array(None))

    def reject_curve(self, X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
        """Return, for each ``threshold``, the share of rows ``rejected`` and the ``accuracy`` on the rest."""
        predicted = np.asarray(self.predict(X))
        y = np.asarray(as_vector(y))
        if y.shape != predicted.shape:
            raise ValueError(f"y must have shape {predicted.shape}; got {y.shape}.")
        if not np.isin(y, self.classes_).any():
            raise ValueError(f"y holds labels such as {y.tolist()[0]!r}, but the classes are {self.classes_.tolist()}.")
        return reject_curve(np.asarray(self.certainty(X)), predicted == y)

    def explain(self, x: ArrayLike) -> Explanation:
        """Explain the prediction for one row, given as a vector, a Series or a table of one row."""
        model = self._model()
        row: Any = as_pandas(x)
        if isinstance(row, pd.Series):
            row = row.to_frame().T
        elif np.ndim(row) == 1:
            row = np.ma.asanyarray(row)[None] if np.ma.isMaskedArray(row) else [row]
        if np.ndim(row) != 2 or len(row) != 1:
            raise ValueError(f"explain takes one row; got shape {np.shape(x)}.")
        values = self._apply(np.asarray, row, len(model.scale))
        with computing():
            return explain_row(model, values, self._header().titles)

    def scorecard(self, path: str | os.PathLike[str] | None = None) -> pd.DataFrame:
        """Return the model as a table of weights, from which a spreadsheet can predict.

        There is a column for each prototype, named after its class. Its score is the first row,
        the intercept, plus each feature's value in the user's units times that feature's row. The
        highest score gives the class. That holds for rows without gaps: a gap is no zero. `LGMLVQ`
        has no scorecard, since its borders are curved.

        Parameters
        ----------
        path : str or path, optional
            Also write it to a ``.csv`` file, or to an ``.xlsx`` workbook that predicts a row as you
            type it. In both, a name that a spreadsheet would take for a formula stays text.
        """
        card = scorecard_of(self._model(), self._header().titles)
        if path is not None:
            write_scorecard(card, path)
        return card

    @property
    def _n_features_out(self) -> int:
        return self._model().n_components

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

"""The result of a validation, and its report, for which the template beside this file has the words."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined
from sklearn.base import BaseEstimator

from .._core.checks import check_number
from .._estimators.explain import plain
from .._estimators.io import replacing
from .._estimators.pipelines import unwrap
from .._pickles import migrate_validation
from .performance import Predictions, predictions_of, threshold
from .selection import StabilitySelection, listed
from .validity import beats_chance


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """What :func:`validate` found. It shows itself in a notebook, and :mod:`gmlvq.plots` draws it with error bars.

    Every metric pools the held-out predictions of all folds; with a nuisance, under the weights that
    `predictions` lists. ``low`` and ``high`` bound its 95% confidence interval, and ``std`` is the standard
    deviation between folds. For local matrices, Λ is the mean matrix and the eigenvalues are the mean spectrum.

    Attributes
    ----------
    estimator
        A copy fitted to all samples; or with ``cv="prefit"``, a copy of the one given.
    cautions : tuple of str
        The warnings, such as that the model does not beat chance.
    summary : DataFrame
        The error rate, the balanced accuracy and the AUC (for several classes, the mean of one against
        the rest), each as ``mean``, ``std``, ``standard_error``, ``low``, ``high`` and ``chance``.
    scores : DataFrame
        The same three for each fold, over the classes that it has.
    class_rates : DataFrame
        Each class's sensitivity, specificity and precision, with ``_std``, ``_low``, ``_high`` and ``_chance``.
    confusion : DataFrame
        Unweighted counts over all folds and repeats. Rows are true classes, columns predicted ones.
    predictions : DataFrame
        Each held-out sample under its index in X, with its position as ``row``, its ``repeat``, ``fold``,
        ``group``, ``truth`` and ``prediction``, and a probability ``p_<label>`` for each class. For
        two classes, ``score`` is the decision function of the positive one, on which the AUC rests.
        With a nuisance, each sample has a ``weight``.
    positive : label
        The positive one of two classes, and otherwise None.
    probability_scores : DataFrame
        The ``log_loss`` and the ``brier`` score as scikit-learn has them, each as
        ``mean``, ``low``, ``high`` and ``chance``.
    calibration : DataFrame
        A row for each bin of the probability of the positive class, or with more than two classes of the
        predicted one: its ``predicted`` mean, the ``observed`` frequency with ``low`` and ``high``, and the
        bin's ``share`` of the samples.
    comparison : DataFrame
        The metrics of `summary` for our model and each baseline. ``error_difference`` is the baseline's error
        rate minus ours, with the interval from ``error_low`` to ``error_high``, and the two-sided p-value
        ``error_p``. The other metrics have the same columns.
    permutation_p : float or None
        The share of the permutations of the labels that reach this balanced accuracy. The real order counts as
        one of them.
    nuisance : DataFrame or None
        For each nuisance, its ``kind``, and a score of how well it can be predicted from the nearest held-out
        sample of the same class: 0 is chance, and 1 is perfect. For ``in_columns`` that neighbour is the
        nearest in all features. For ``in_view`` it is the nearest by the model's distance, and the score should
        be near 0; ``low`` and ``high`` are its interval. A score is NaN if the nuisance does not vary among
        those samples, as when each fold holds out one site.
    roc, roc_std : DataFrame
        Each class's true positive rate, by false positive rate.
    reject_curve : DataFrame
        As from ``model.reject_curve``, on the held-out samples.
    relevances : DataFrame
        ``mean`` and ``std``, the ``rank`` of the mean with its 5th and 95th percentiles over the folds, and the
        share of the folds that ``used`` the feature; the most relevant first. The features that a fold leaves
        out have relevance zero there, and tied features get their average rank.
    stability : float
        The mean rank correlation between two folds' relevances: one if they always agree.
    relevance_matrix, relevance_matrix_std : DataFrame
        Λ, for at most the 200 most relevant features.
    eigenvalues : DataFrame
        ``mean`` and ``std``.
    prototypes, prototypes_std, class_means : DataFrame
        In the data's units, or in a pipeline in those of its last step's input. Each fold's prototypes are
        first matched to those of `estimator`.
    TEMPLATE : Path
        The report's Jinja2 template. Edit a copy, and pass that to :meth:`to_html`.
    """

    TEMPLATE: ClassVar = Path(__file__).with_name("report.html.j2")

    estimator: BaseEstimator
    scores: pd.DataFrame
    summary: pd.DataFrame
    class_rates: pd.DataFrame
    confusion: pd.DataFrame
    roc: pd.DataFrame
    roc_std: pd.DataFrame
    reject_curve: pd.DataFrame
    relevances: pd.DataFrame
    stability: float
    relevance_matrix: pd.DataFrame
    relevance_matrix_std: pd.DataFrame
    eigenvalues: pd.DataFrame
    prototypes: pd.DataFrame
    prototypes_std: pd.DataFrame
    # A result that was pickled by gmlvq 1.0 has none of these.
    class_means: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    positive: Hashable = None
    probability_scores: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    comparison: pd.DataFrame | None = None
    permutation_p: float | None = None
    nuisance: pd.DataFrame | None = None
    cautions: tuple[str, ...] = ()
    _study: Any = None  # a mapping of the facts that are no results, which the template lists

    __setstate__ = migrate_validation

    @property
    def methods(self) -> str:
        """A paragraph on the data, the model and the validation, for a paper."""
        predictions_of(self)
        return self._rendered().methods().striptags()

    def threshold(self, sensitivity: float) -> pd.Series:
        """Return the highest ``threshold`` at which the held-out samples reach a sensitivity, and the rates there.

        A sample is called positive if its probability for that class is at least the threshold, as by
        scikit-learn's `FixedThresholdClassifier`. The rates have ``_low`` and ``_high``. They are a
        little too good, since the same samples chose the threshold.
        """
        frame = predictions_of(self)
        classes = np.array(self.roc.columns.tolist())
        if check_number("sensitivity", sensitivity, above=0) > 1:
            raise ValueError(f"sensitivity must lie between 0 and 1; got {sensitivity!r}.")
        if self.positive is None or not self._study["is_positive_certain"]:
            raise ValueError(
                f"A threshold is for two classes, of which validate(..., positive=) names the one to detect. "
                f"The classes are {classes.tolist()}."
            )
        positive = classes.tolist().index(self.positive)
        with np.errstate(all="ignore"):  # a rate with no cases is NaN
            return threshold(
                Predictions(frame, classes, positive, self._study["overlap"]), sensitivity
            )

    def to_html(
        self,
        path: str | os.PathLike,
        title: str = "Validation report",
        *,
        selector: StabilitySelection | None = None,
        template: str | os.PathLike | None = None,
    ) -> None:
        """Write a report that stands alone, as one page that needs no other file and no network.

        It also has the list and the method of a fitted `selector`, or of one within the estimator.
        `template` is the path of an edited copy of `TEMPLATE`.
        If writing fails, whatever was at `path` stays as it was.
        """
        from .plots import figure  # on demand: it brings in Matplotlib

        page = self._rendered(selector, template).page(title, figure)
        with replacing(path) as file:
            file.write(page.encode())

    def _rendered(self, selector: Any = None, template: Any = None) -> Any:
        """Return the template's macros, for this result."""
        final = unwrap(self.estimator)
        selectors = [step for step in final.before if isinstance(step, StabilitySelection)]
        environment = Environment(autoescape=True, undefined=StrictUndefined)
        environment.filters.update(
            plain=plain, listed=listed, kind=lambda value: type(value).__name__
        )
        variables = {
            "result": self,
            "study": self._study,
            "final": final,
            "selector": selector or next(iter(selectors), None),
            "beats_chance": beats_chance,
        }
        source = Path(template or self.TEMPLATE).expanduser().read_text(encoding="utf-8")
        return environment.from_string(source).make_module(variables)

    def __repr__(self) -> str:
        error = self.summary.loc["error", "mean"]
        return "\n".join(
            [f"<Validation over {len(self.scores)} fold(s): error {error:.3f}>", *self.cautions]
        )

    def _repr_html_(self) -> str:
        return str(self._rendered().in_a_notebook())

"""The result of a validation, which shows itself in a notebook and writes itself as a page."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..._core.checks import check_number
from ..._estimators.io import replacing
from ..numbers import counted
from .findings import Findings, present
from .methods import methods
from .performance import threshold
from .study import Study


@dataclass(frozen=True, repr=False, eq=False)
class Validation(Findings):
    """What :func:`validate` found. It shows itself in a notebook, and :mod:`gmlvq.plots` draws it with error bars.

    Every figure of performance pools the held-out predictions of all folds. ``low`` and ``high``
    bound its 95% confidence interval, and ``std`` is the standard deviation between folds. For
    local metrics, Λ is the mean matrix and the eigenvalues are the mean spectrum.

    Attributes
    ----------
    estimator
        A copy fitted to all rows; or with ``cv="prefit"``, a copy of the one given.
    cautions : tuple of str
        What to know before trusting the rest, such as that the model does not beat chance.
    summary : DataFrame
        The error, the balanced accuracy and the AUC (for several classes, the mean of one against
        the rest), each as ``mean``, ``std``, ``standard_error``, ``low``, ``high`` and ``chance``.
    scores : DataFrame
        The same three for each fold, over the classes that it has.
    class_rates : DataFrame
        Each class's sensitivity, specificity and precision, with ``_std``, ``_low``, ``_high`` and ``_chance``.
    confusion : DataFrame
        Counts over all folds and repeats. Rows are true classes, columns predicted ones.
    predictions : DataFrame
        Each held-out ``row``, by position and under its index in X, with its ``repeat``, ``fold``,
        ``group``, ``truth`` and ``prediction``, and a probability ``p_<label>`` for each class. For
        two classes, ``score`` is the decision function of the positive one, on which the AUC rests.
    positive : label
        The positive one of two classes, and otherwise None.
    probability_scores : DataFrame
        The ``log_loss`` and the ``brier`` score as scikit-learn has them, each as
        ``mean``, ``low``, ``high`` and ``chance``.
    calibration : DataFrame
        For bins of the probability of the positive class, or else of the likeliest: its ``predicted``
        mean, the ``observed`` frequency with ``low`` and ``high``, and the bin's ``share`` of the rows.
    comparison : DataFrame
        The figures of `summary` for our model and each baseline. For each figure, as for ``error``,
        ``error_difference`` is the baseline's less ours, with ``error_low``, ``error_high`` and the
        two-sided ``error_p``. It is the mean over the folds where each has the figure, and so can
        depart from the difference of the pooled figures.
    permutation_p : float or None
        The share of shuffled labels, the real ones included, that reach this balanced accuracy.
    nuisance : DataFrame or None
        For each nuisance, its ``kind``, and how well it can be told ``in_columns`` as they are and
        ``in_view`` of the model, the latter with ``low`` and ``high``. It is guessed from the nearest
        held-out row of the same class. Zero is no better than from any row of that class, and one is perfect.
        It is NaN if no such rows differ in it, as when each fold holds out one site.
    roc, roc_std : DataFrame
        Each class's true positive rate, by false positive rate.
    reject_curve : DataFrame
        As from ``model.reject_curve``, on the held-out rows.
    relevances : DataFrame
        ``mean`` and ``std``, and the ``rank`` of the mean with its 5th and 95th percentiles over
        the folds, the most relevant feature first. One that a selector rejects has relevance zero
        in that fold, and the middle rank of all those rejected.
    stability : float
        The mean rank correlation between two folds' relevances: one if they always agree.
    relevance_matrix, relevance_matrix_std : DataFrame
        Λ, for at most the 200 most relevant features.
    eigenvalues : DataFrame
        ``mean`` and ``std``.
    prototypes, prototypes_std, class_means : DataFrame
        In the units that the model sees. Each fold's prototypes are first matched to those of `estimator`.
    """

    _study: Study | None = None

    @property
    def methods(self) -> str:
        """A paragraph on the data, the model and the validation, for a paper."""
        return methods(present(self._study), self.estimator)

    def threshold(self, sensitivity: float) -> pd.Series:
        """Return the highest ``threshold`` at which the held-out rows reach a sensitivity, and the rates there.

        A row is called positive if its probability for that class is at least the threshold, as by
        scikit-learn's `FixedThresholdClassifier`. The rates have ``_low`` and ``_high``. They are a
        little too good, since the same rows chose the threshold.
        """
        study = present(self._study)
        labels = study.trial.classes.tolist()
        if check_number("sensitivity", sensitivity, above=0) > 1:
            raise ValueError(f"sensitivity must lie between 0 and 1; got {sensitivity!r}.")
        if study.positive is None:
            raise ValueError(f"A threshold is for two classes, but there are {len(labels)}.")
        if not study.is_positive_certain:
            raise ValueError(f"Say which of {labels} is to be detected, by validate(..., positive=).")
        return threshold(study.trial, study.positive, sensitivity)

    def __repr__(self) -> str:
        error = self.summary.loc["error", "mean"]
        return "\n".join([f"<Validation over {counted(len(self.scores), 'fold')}: error {error:.3f}>", *self.cautions])

    def _repr_html_(self) -> str:
        from . import report  # on demand: it brings in Matplotlib

        return report.brief(self, self._study)

    def to_html(self, path: str | os.PathLike[str], title: str = "Validation report") -> None:
        """Write a report that stands alone, as one page that needs no other file and no network.

        If that fails, whatever was at `path` stays as it was.
        """
        from . import report

        content = report.page(self, self._study, title).encode()
        if Path(path).exists() and not Path(path).is_file():  # a pipe has no content to lose
            Path(path).write_bytes(content)
            return
        with replacing(path) as file:
            file.write(content)

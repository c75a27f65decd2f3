"""The result of a validation, which shows itself in a notebook and writes itself as a page."""

import os
from dataclasses import dataclass
from pathlib import Path

from .._files import is_special, replacing
from .._findings import Findings


@dataclass(frozen=True, repr=False, eq=False)
class Validation(Findings):
    """What :func:`validate` found. It shows itself in a notebook, and :mod:`gmlvq.plots` draws it with error bars.

    Means and standard deviations are over the folds. For local metrics, Λ is the mean matrix and
    the eigenvalues are the mean spectrum.

    Attributes
    ----------
    estimator
        A copy fitted to all rows.
    scores : DataFrame
        Each fold's error, balanced accuracy and AUC (for several classes, the mean of one against the rest).
    summary : DataFrame
        Their ``mean``, ``std`` and ``standard_error``. The last allows for the overlap of the training sets.
    class_rates : DataFrame
        Each class's sensitivity, specificity and precision, each with its ``_std``.
    confusion : DataFrame
        Counts over all folds. Rows are true classes, columns predicted ones.
    roc, roc_std : DataFrame
        Each class's true positive rate, by false positive rate.
    reject_curve : DataFrame
        As from ``model.reject_curve``, on the test rows of all folds.
    relevances : DataFrame
        ``mean`` and ``std``, and the ``rank`` of the mean with its 5th and 95th percentiles over
        the folds, the most relevant feature first.
    stability : float
        The mean rank correlation between two folds' relevances: one if they always agree.
    relevance_matrix, relevance_matrix_std : DataFrame
        Λ, for at most the 200 most relevant features.
    eigenvalues : DataFrame
        ``mean`` and ``std``.
    prototypes, prototypes_std : DataFrame
        In the units that the model sees. Each fold's are first matched to those of `estimator`.
    """

    def __repr__(self) -> str:
        return f"<Validation over {len(self.scores)} folds: error {self.summary.loc['error', 'mean']:.3f}>"

    def _repr_html_(self) -> str:
        from . import report  # on demand: it brings in Matplotlib

        return report.brief(self)

    def to_html(self, path: str | os.PathLike[str], title: str = "Validation report") -> None:
        """Write all tables and figures to one page that needs no other file and no network.

        If that fails, whatever was at `path` stays as it was.
        """
        from . import report

        content = report.page(self, title).encode()
        if is_special(path):  # a pipe has no content to lose
            Path(path).write_bytes(content)
            return
        with replacing(path) as file:
            file.write(content)

"""A fitted model, and what it makes of rows in the user's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core import Array
from .._core.kernel import nearest
from .._core.metric import Metric
from .._core.problem import Parameters
from .._core.table import Block
from .blindness import Ignored
from .columns import Columns

_NEARLY_ONE = 1 - 1e-15


@dataclass(frozen=True, eq=False)
class Model:
    """The distance from x to a prototype w is ‖Ω(x − w)/scale‖², and the nearest prototype gives the class."""

    classes: Array
    metric: Metric
    prototypes: Array  # in the user's units, sorted by class
    omega: Array  # normalised, and its rows are the scaled eigenvectors of Λ
    columns: Columns
    scale: Array
    temperature: float = 1.0
    tail: float = np.inf
    class_factors: Array | None = None  # of format 2: on the log-odds, for the class that wins and for the others
    extremes: Array | None = None  # the least and the greatest training value of each column, as two rows
    ignored: Array | None = None  # directions that Ω does not see, as rows in the user's units

    @property
    def prototype_labels(self) -> Array:
        return self.classes[self.metric.labels]

    @property
    def n_components(self) -> int:
        return self.metric.eigenvalues(self.omega).shape[-1]

    @property
    def relevances(self) -> Array:
        """The diagonal of Λ, or of the mean of local matrices."""
        squares = (self.omega**2).reshape(-1, len(self.scale)).sum(axis=0)
        return squares / squares.sum()

    @cached_property
    def reads(self) -> Array:
        """Marks the features that can change an output, directly or by way of an imputed value."""
        return (self.relevances > 0) | self.columns.F.any(axis=0)

    @property
    def mean_eigenvalues(self) -> Array:
        """The eigenvalues of Λ, or their mean over local matrices."""
        return np.atleast_2d(self.metric.eigenvalues(self.omega)).mean(axis=0)

    @cached_property
    def standard(self) -> Parameters:
        """The prototypes and Ω for standard scores. Their distances are in units of the widest scaled column."""
        stretch = self.columns.std / self.scale
        return Parameters(self.columns.standardised(self.prototypes), self.omega * (stretch / stretch.max()))

    @property
    def unit(self) -> float:
        """What takes those distances to the ones that `omega` and `scale` define."""
        return float((self.columns.std / self.scale).max() ** 2)

    @cached_property
    def _ranking(self) -> Block:
        return self.metric.ranking(*self.standard)

    def unshifted(self, X: Array) -> Array:
        """Return standard scores, less their part along the ignored directions, which changes no distance."""
        is_read = self.relevances > 0
        ignored = Ignored.of(self.ignored, np.where(is_read, self.columns.std, np.inf))
        return ignored.removed_from(self.columns.standardised(X))

    def distances(self, X: Array) -> Array:
        """Return the distance to each prototype."""
        return self.metric.distances(self.columns.standardised(X), *self.standard)

    def ranking(self, X: Array) -> Array:
        """Return those distances less any term that they share, which is faster and keeps an outlier's digits."""
        return self._ranking(self.columns.standardised(X))

    def predict(self, X: Array) -> Array:
        return self.prototype_labels[nearest(self.ranking(X))]

    def excesses(self, X: Array) -> Array:
        """Return how much farther each class is than the nearest."""
        by_class = self.metric.by_class(self.ranking(X))
        return by_class - by_class[np.arange(len(X)), nearest(by_class), None]

    def logits(self, X: Array) -> Array:
        """Return the log-probabilities, less that of the predicted class."""
        excesses = self.excesses(X)
        if self.class_factors is None:
            return softened(excesses, self.tail) / -self.temperature

        # The form that models of format 2 were calibrated for.
        least = self.distances(X).min(axis=1, keepdims=True)
        factors = np.outer(self.class_factors[0, nearest(excesses)], self.class_factors[1])
        return factors * softened(excesses / (1 + least / self.tail), self.tail) / -self.temperature

    def probabilities(self, X: Array) -> Array:
        logits = self.logits(X)
        odds = np.exp(logits)
        # Near a decision boundary the odds round to even, but the predicted class must keep its lead.
        odds[(odds > _NEARLY_ONE) & (logits < 0)] = _NEARLY_ONE
        return odds / odds.sum(axis=1, keepdims=True)

    def decision(self, X: Array) -> Array:
        """Return the log-odds of the second of two classes, or logits that are zero between the best two."""
        logits = self.logits(X)
        if len(self.classes) == 2:
            return logits[:, 1] - logits[:, 0]
        best_two = np.partition(logits, -2, axis=1)[:, -2:]
        return logits - best_two.mean(axis=1, keepdims=True)

    def certainty(self, X: Array) -> Array:
        ordered = np.partition(self.metric.by_class(self.distances(X)), 1, axis=1)
        first = ordered[:, 0]
        second = ordered[:, 1]
        return (second - first) / np.maximum(second + first, 1e-300)

    @cached_property
    def view(self) -> Array:
        """The Ω that `transform` applies. Local matrices share the leading axes of their mean Λ."""
        if not self.metric.is_local:
            return self.omega
        K, M, N = self.omega.shape
        _, sigma, axes = np.linalg.svd(self.omega.reshape(K * M, N) / np.sqrt(K), full_matrices=False)
        W = (self.prototypes - self.columns.mean) / self.scale
        return oriented(sigma[:M, None] * axes[:M], W, self.metric.labels)

    def transform(self, X: Array) -> Array:
        scaled = self.columns.standardised(X)
        scaled *= self.columns.std / self.scale
        if self.metric.is_diagonal:
            return (scaled * self.view)[:, np.argsort(-self.view, kind="stable")]
        return scaled @ self.view.T


def softened(excesses: Array, tail: float) -> Array:
    """Return s ln(1 + excess/s). An infinite tail s leaves the excesses as they are."""
    if tail == np.inf:
        return excesses
    return tail * np.log1p(excesses / tail)


def oriented(omega: Array, W: Array, labels: Array) -> Array:
    """Fix each row's sign: later classes lie on its positive side, or failing that its largest entry is positive."""
    rows = omega.reshape(-1, omega.shape[-1])
    along = rows @ ((labels - labels.mean()) @ W)
    is_decisive = np.abs(along) > 1e-3 * np.sqrt(np.vecdot(rows, rows)) * np.linalg.norm(W - W.mean(axis=0))

    size = np.abs(rows)
    first_largest = (size >= (1 - 1e-6) * size.max(axis=1, keepdims=True)).argmax(axis=1)
    largest = rows[np.arange(len(rows)), first_largest]

    signs = np.where(np.where(is_decisive, along, largest) < 0, -1, 1)
    return (rows * signs[:, None] + 0.0).reshape(omega.shape)  # adding zero turns −0 into 0

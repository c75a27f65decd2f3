"""Pictures of a model.

Each picture draws into `ax`, or into a new figure, and returns the axes. A `source` is a fitted
model, a pipeline or search that ends in one, or a :class:`~gmlvq.Validation`, which adds error
bars of one standard deviation. Of more than `top` features, the most relevant are shown.
A name of more than 40 characters loses its middle.
"""

from ._behaviour import discriminant, learning_curve
from ._held_out import calibration, held_out_scores, reject_curve, roc
from ._parameters import eigenvalues, prototypes, relevance_matrix, relevances
from ._selection import selection
from ._style import class_style

__all__ = [
    "calibration",
    "class_style",
    "discriminant",
    "eigenvalues",
    "held_out_scores",
    "learning_curve",
    "prototypes",
    "reject_curve",
    "relevance_matrix",
    "relevances",
    "roc",
    "selection",
]

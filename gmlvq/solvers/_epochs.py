"""An objective as the compiled loops over single examples take it."""

from collections.abc import Iterator

import numpy as np

from .._core import Array
from ._loops import Layout
from ._objective import Objective


class Epochs:
    """Cuts epochs into runs for the compiled loops, and watches where they lead."""

    def __init__(self, objective: Objective, penalty_every: int) -> None:
        if not hasattr(objective, "examples"):
            raise TypeError(
                f"A stochastic solver needs an Objective whose rows are in memory; got {type(objective).__name__}."
            )
        examples = objective.examples()
        W, omega = objective.unpack(objective.start)
        self.objective = objective
        self.examples = examples
        self.n = len(examples.X)
        self.rows = (examples.X, examples.y, examples.weight)

        is_diagonal = examples.metric in ("diagonal", "fixed")
        self.layout = Layout(examples.labels, examples.matrix_of, is_diagonal, examples.gamma)
        self.learn_omega = float(examples.metric != "fixed")
        K, M, N = np.array(omega, ndmin=3).shape
        self.shape = (K, M, N)

        # Python sees Ctrl-C only between compiled calls, so each is kept to a fraction of a second.
        self.stride = max(10**8 // (len(W) * omega.size + 100), 1)
        if examples.penalized:
            self.stride = min(self.stride, penalty_every)

        self.centre = examples.X.mean(axis=0)
        corners = np.vstack([examples.X.min(axis=0), examples.X.max(axis=0), W])
        self.radius = np.abs(corners - self.centre).max()

    def drift(self, theta: Array) -> Array:
        """Return the penalty's gradient, which is empty if there is none."""
        if not self.examples.penalized:
            return np.empty(0)
        _, omega = self.objective.unpack(theta)
        _, gradient = self.objective.penalty_term(omega)
        return gradient.ravel()

    def runs(self, theta: Array, order: Array) -> Iterator[tuple[Array, Array]]:
        """Cut an epoch into runs of examples, each with the penalty's gradient at the θ that it starts from."""
        for first in range(0, len(order), self.stride):
            yield order[first : first + self.stride], self.drift(theta)

    def runaway(self, theta: Array, before: Array) -> str | None:
        """Name the block, if any, that has blown up. The cost is bounded, so it cannot show that."""
        W, omega = self.objective.unpack(theta)
        _, old_omega = self.objective.unpack(before)
        is_finite = np.isfinite(W).all()
        if is_finite and np.abs(W - self.centre).max() > 100 * self.radius:
            return "prototypes"
        if not np.abs(omega).max() < 1e6 * np.abs(old_omega).max():
            return "omega"
        if not is_finite:
            return "prototypes"
        return None

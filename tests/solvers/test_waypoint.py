"""Waypoint descent against a transcription of its description."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gmlvq import cost_and_gradient
from gmlvq.solvers import Objective, Waypoint
from reference import iris_start


def test_step_for_step():
    X, y, W, labels, omega = iris_start()
    objective, trail, lengths, jumps = Objective.from_arrays(X, y, W, labels, omega), [], np.array([1.0, 2.0]), 0

    def unit(array):
        return array / np.linalg.norm(array)

    def evaluate(W, omega):
        return cost_and_gradient(X, y, W, labels, omega)

    for _ in range(15):
        trail = [*trail[-4:], (W, omega)]
        _, in_W, in_omega = evaluate(W, omega)
        W, omega = W - lengths[0] * unit(in_W), unit(omega - lengths[1] * unit(in_omega))
        if len(trail) == 5:
            mean_W, mean_omega = (np.mean(block, axis=0) for block in zip(*trail, strict=True))
            jump = np.array([evaluate(mean_W, omega)[0], evaluate(W, mean_omega)[0]]) <= evaluate(W, omega)[0]
            W, omega = mean_W if jump[0] else W, unit(mean_omega) if jump[1] else omega
            lengths, jumps = 1.1 * lengths / np.where(jump, 1.5, 1), jumps + jump.sum()
    assert 0 < jumps < 22
    assert_allclose(
        Waypoint().minimize(objective, objective.start, max_iter=15).theta, objective.pack(W, omega), atol=1e-7
    )


def test_it_nears_the_reference_optimum():
    objective = Objective.from_arrays(*iris_start())
    assert Waypoint().minimize(objective, objective.start).cost_history[-1] == pytest.approx(
        -133.671348 / 150, abs=1e-3
    )

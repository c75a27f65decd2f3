"""`cost_and_gradient` against its definition."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gmlvq import cost_and_gradient
from gmlvq.penalties import Nuclear
from gmlvq.solvers import Objective
from reference import OMEGA_SHAPES, cost, finite_differences, iris_start, problem


@pytest.mark.parametrize("kind", OMEGA_SHAPES)
@pytest.mark.parametrize("gamma", [None, 5.0])
@pytest.mark.parametrize("weighted", [False, True])
def test_value_and_gradient_follow_the_definition(kind, gamma, weighted):
    X, y, W, labels, omega = problem(kind)
    weight = np.arange(len(X)) % 4 if weighted else None
    value, in_W, in_omega = cost_and_gradient(X, y, W, labels, omega, gamma, sample_weight=weight)
    assert value == pytest.approx(cost(X, y, W, labels, omega, gamma, weight), abs=1e-13)
    assert_allclose(in_W, finite_differences(lambda W: cost(X, y, W, labels, omega, gamma, weight), W), atol=1e-8)
    assert_allclose(in_omega, finite_differences(lambda O: cost(X, y, W, labels, O, gamma, weight), omega), atol=1e-8)


@pytest.mark.parametrize("kind", OMEGA_SHAPES)
def test_many_blocks_of_copies_equal_one_block_with_weights(kind):
    X, y, *model = problem(kind)
    rows = np.random.default_rng(0).integers(len(X), size=70_001)
    weighted = cost_and_gradient(X, y, *model, 3.0, sample_weight=np.bincount(rows))
    for a, b in zip(cost_and_gradient(X[rows], y[rows], *model, 3.0), weighted, strict=True):
        assert_allclose(a, b, atol=1e-11)


@pytest.mark.parametrize("kind", OMEGA_SHAPES)
def test_no_digits_are_lost_far_from_the_origin(kind):
    X, y, W, labels, omega = problem(kind)
    X, W = X + 1e9, W + 1e9
    near = cost_and_gradient(X - 1e9, y, W - 1e9, labels, omega)
    for a, b in zip(cost_and_gradient(X, y, W, labels, omega), near, strict=True):
        assert_allclose(a, b, atol=1e-11)


@pytest.mark.parametrize("seed", range(10))
def test_invariances(seed):
    (X, y, W, labels, omega), rng = problem("limited", seed), np.random.default_rng(seed)
    value, _, in_omega = cost_and_gradient(X, y, W, labels, omega, 2.0)
    Q, A, b = np.linalg.qr(rng.normal(size=(2, 2)))[0], rng.normal(size=(4, 4)), rng.normal(size=4)
    rows, order, names = rng.permutation(len(X)), rng.permutation(len(W)), np.array(["z", "a", "m"])
    unseen = rng.normal(size=W.shape) @ (np.eye(4) - np.linalg.pinv(omega) @ omega)
    for equivalent in [
        (X, y, W, labels, -37 * omega),
        (X, y, W, labels, Q @ omega),
        (X, y, W + unseen, labels, omega),
        (X @ A + b, y, W @ A + b, labels, omega @ np.linalg.inv(A).T),
        (X[rows], names[y[rows]], W[order], names[labels[order]], omega),
    ]:
        assert cost_and_gradient(*equivalent, 2.0)[0] == pytest.approx(value, abs=1e-10)
    assert np.vdot(in_omega, omega) == pytest.approx(0, abs=1e-12)


def test_reference_value_on_iris():
    assert cost_and_gradient(*iris_start())[0] == pytest.approx(-0.5858663162679365, abs=1e-13)


@pytest.mark.parametrize(
    ("W", "gamma", "expected"), [([[1], [2]], None, -1), ([[1], [1]], None, 0), ([[1], [1]], 5, 0.5)]
)
def test_a_row_on_prototypes_is_pulled_nowhere(W, gamma, expected):
    value, in_W, in_omega = cost_and_gradient([[1]], [0], W, [0, 1], [[1]], gamma)
    assert value == expected and not in_W.any() and not in_omega.any()


def test_there_is_no_array_of_all_differences():
    rng = np.random.default_rng(0)
    arguments = (
        rng.normal(size=(4000, 50)),
        np.arange(4000) % 100,
        rng.normal(size=(100, 50)),
        np.arange(100),
        np.eye(50),
    )
    cost_and_gradient(*arguments)
    tracemalloc.start()
    cost_and_gradient(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000 * 100 * 50 / 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[0, 1], [np.nan, 1]]}, r"X\[1, 0\] is nan"),
        ({"X": [[0, np.inf], [1, 1]]}, r"X\[0, 1\] is inf"),
        ({"X": [[0, 1e200], [1, 1]]}, "overflow"),
        ({"X": [[0, 1j], [1, 1]]}, "X must be .* real"),
        ({"X": [0, 1]}, r"X must .* \(2,\)"),
        ({"y": [0, 7]}, "Sample 1 .* 7"),
        ({"y": ["a", "b"]}, "Sample 0 .* 'a'"),
        ({"y": [0]}, r"y must have shape \(2,\)"),
        ({"prototypes": [[0], [1]]}, r"prototypes has shape \(2, 1\)"),
        ({"prototype_labels": [0, 0]}, "two classes"),
        ({"omega": np.zeros((2, 2))}, "omega is zero"),
        ({"omega": np.ones((3, 2, 2))}, "omega must hold .* 3"),
        ({"gamma": -1}, "gamma .* -1"),
        ({"sample_weight": [1, -2]}, "-2.0 in sample 1"),
        ({"sample_weight": [0, 0]}, "zero for every sample"),
    ],
)
def test_errors_name_the_argument(change, message):
    good = dict(X=[[0, 1], [2, 3]], y=[0, 1], prototypes=[[0, 0], [2, 2]], prototype_labels=[0, 1], omega=np.eye(2))
    with pytest.raises(ValueError, match=message):
        cost_and_gradient(**good | change)


def test_the_objective_adds_the_penalty_of_the_normalised_matrix():
    X, y, W, labels, omega = problem()
    objective = Objective.from_arrays(X, y, W, labels, omega, 2.0, penalty=Nuclear(), beta=0.3)
    value, gradient = objective(objective.start)
    penalty = np.linalg.norm(omega, "nuc") / np.linalg.norm(omega)
    assert value == pytest.approx(cost(X, y, W, labels, omega, 2.0) + 0.3 * penalty)
    assert_allclose(gradient, finite_differences(lambda theta: objective(theta)[0], objective.start), atol=1e-8)


@pytest.mark.parametrize("size", [1e308, 1e-320])
def test_the_size_of_the_weights_cancels(size):
    arguments = ([[0.0], [3.0]], [0, 1], [[1.0], [2.0]], [0, 1], [[1.0]])
    assert cost_and_gradient(*arguments, sample_weight=[size, size])[0] == pytest.approx((1 - 4) / (1 + 4))

"""Penalties against their definitions and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gmlvq.penalties import SCAD, LogDet, Nuclear
from gmlvq.solvers import Objective
from reference import finite_differences

PENALTIES = [Nuclear(), Nuclear(0.5, 1e-3), Nuclear(smoothing=1e-8), LogDet(), SCAD(), SCAD(0.4, 3, 1e-2)]
OMEGA = np.random.default_rng(0).normal(size=(3, 5))


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
@pytest.mark.parametrize("shape", [(5,), (4, 4), (2, 5), (3, 2, 4)])
def test_gradients(penalty, shape):
    omega = 0.4 * np.random.default_rng(1).normal(size=shape)
    for function in [penalty] if omega.ndim == 3 else [penalty, penalty.raw]:
        expected = finite_differences(lambda omega, function=function: function(omega)[0], omega)
        assert_allclose(function(omega)[1], expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_size_does_not_matter_and_a_stack_is_averaged(penalty):
    assert penalty(50 * OMEGA)[0] == pytest.approx(penalty.raw(OMEGA / np.linalg.norm(OMEGA))[0])
    assert penalty([OMEGA, OMEGA**2])[0] == pytest.approx((penalty(OMEGA)[0] + penalty(OMEGA**2)[0]) / 2)


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_only_spectral_penalties_ignore_rotations(penalty):
    rotation = np.linalg.qr(OMEGA[:, :3])[0]
    assert (abs(penalty(rotation @ OMEGA)[0] - penalty(OMEGA)[0]) < 1e-10) == penalty.spectral


@pytest.mark.parametrize("omega", [OMEGA, OMEGA[0]])
def test_spectral_values(omega):
    sigma = np.linalg.svd(omega if omega.ndim == 2 else np.diag(omega), compute_uv=False)
    assert Nuclear().raw(omega)[0] == pytest.approx(sigma.sum())
    assert Nuclear(0.5, 0.1).raw(omega)[0] == pytest.approx(((sigma**2 + 0.1) ** 0.25).sum())
    assert LogDet().raw(omega)[0] == pytest.approx(-np.log(sigma).sum())


@pytest.mark.parametrize("t", [0.0, 0.3, -0.5, 1.0, -1.7, 4.0])
def test_scad_is_that_of_fan_and_li(t):
    k, a = 0.5, 3.7
    middle = (2 * a * k * abs(t) - t * t - k * k) / (2 * (a - 1))
    expected = k * abs(t) if abs(t) <= k else middle if abs(t) <= a * k else (a + 1) * k * k / 2
    assert SCAD(k, a).raw(np.array([[t]]))[0] == pytest.approx(expected)


def test_a_singular_matrix():
    omega = np.diag([1.0, 0.0])
    assert LogDet()(omega)[0] == np.inf
    assert_allclose(Nuclear().raw(omega)[1], omega)


@pytest.mark.parametrize(("kind", "name", "value"), [(Nuclear, "p", 0), (Nuclear, "smoothing", -1), (SCAD, "a", 2)])
def test_bad_parameters(kind, name, value):
    with pytest.raises(ValueError, match=f"{name} must .* got {value}"):
        kind(**{name: value})


@pytest.mark.parametrize("beta", [-0.1, 0.1])
def test_a_zero_omega_is_never_rewarded(beta):
    X = [[0.0, 1.0], [1.0, 0.0]]
    objective = Objective.from_arrays(X, [0, 1], X, [0, 1], [1.0, 1.0], penalty=Nuclear(), beta=beta)
    assert objective(objective.pack(np.array(X), np.zeros(2)))[0] == np.inf

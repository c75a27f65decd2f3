"""BFGS, L-BFGS and their line search against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from gmlvq.solvers import BFGS, LBFGS, Objective
from gmlvq.solvers._quasi_newton import wolfe_line_search
from reference import iris_start

START = np.array([-1.2, 1.0, 0.5, 0.8])


def rosenbrock(x):
    return optimize.rosen(x), optimize.rosen_der(x)


@pytest.mark.parametrize("solver", [BFGS(), LBFGS(), BFGS(line_search="strong"), LBFGS(line_search="strong")], ids=repr)
@pytest.mark.parametrize(("gamma", "optimum"), [(None, -133.671348), (2.0, 22.809766)])
def test_reference_optima_on_iris(solver, gamma, optimum):
    objective = Objective.from_arrays(*iris_start(), gamma)
    result = solver.minimize(objective, objective.start)
    assert 150 * result.cost_history[-1] == pytest.approx(optimum, abs=1e-5)
    assert result.converged and (np.diff(result.cost_history) < 0).all()


@pytest.mark.parametrize(("solver", "method"), [(BFGS(), "BFGS"), (LBFGS(memory=5), "L-BFGS-B")])
def test_same_minimum_as_scipy_in_about_as_many_iterations(solver, method):
    ours, theirs = solver.minimize(rosenbrock, START), optimize.minimize(rosenbrock, START, jac=True, method=method)
    assert_allclose(ours.theta, theirs.x, atol=1e-4)
    assert ours.n_iter < 2 * theirs.nit


@pytest.mark.parametrize(
    ("solver", "memory"), [(BFGS(), 99), (LBFGS(memory=3, rescale=False), 3), (LBFGS(memory=3), 3)]
)
def test_each_direction_is_that_of_scipys_inverse_hessian(solver, memory):
    path = []
    solver.minimize(rosenbrock, START, max_iter=12, callback=lambda theta, cost: path.append(theta))
    gradients = np.array([optimize.rosen_der(theta) for theta in path])
    S, Y = np.diff(path, axis=0), np.diff(gradients, axis=0)
    for t in range(1, 12):
        scale = S[t - 1] @ Y[t - 1] / (Y[t - 1] @ Y[t - 1]) if getattr(solver, "rescale", False) else 1
        p = -optimize.LbfgsInvHessProduct(S[:t][-memory:], scale * Y[:t][-memory:]).matvec(gradients[t])
        assert_allclose(S[t] / np.linalg.norm(S[t]), p / np.linalg.norm(p), atol=1e-7)


@pytest.mark.parametrize("eta", [1e-9, 1e-3, 1.0, 1e4])
def test_the_line_search_meets_the_wolfe_conditions(eta):
    cost, g = rosenbrock(START)
    step, *_ = wolfe_line_search(rosenbrock, START, cost, -g @ g, -g, eta)
    new_cost, new_g = rosenbrock(START + step)
    assert new_cost <= cost + 1e-4 * g @ step and new_g @ step >= 0.9 * g @ step


@pytest.mark.parametrize("eta", [1e-9, 1e-3, 1.0, 1e4])
@pytest.mark.parametrize("seed", range(5))
def test_the_strong_search_meets_the_strong_conditions(eta, seed):
    start = np.random.default_rng(seed).normal(size=4)
    cost, g = rosenbrock(start)
    step, *_ = wolfe_line_search(rosenbrock, start, cost, -g @ g, -g, eta, "strong")
    new_cost, new_g = rosenbrock(start + step)
    assert new_cost <= cost + 1e-4 * g @ step and abs(new_g @ step) <= 0.1 * abs(g @ step)


@pytest.mark.parametrize("kind", [BFGS, LBFGS])
def test_every_step_of_a_strong_solver_is_strong_and_the_default_is_not(kind):
    def slopes_left(solver):
        path = []
        solver.minimize(rosenbrock, START, max_iter=15, callback=lambda theta, cost: path.append(theta))
        gradients, steps = np.array([optimize.rosen_der(theta) for theta in path]), np.diff(path, axis=0)
        return np.abs(np.vecdot(gradients[1:], steps) / np.vecdot(gradients[:-1], steps))

    assert slopes_left(kind(line_search="strong")).max() <= 0.1 < slopes_left(kind()).max()


def test_across_a_kink_the_strong_search_settles_for_the_weak_conditions():
    def vee(x):
        return abs(x[0] - 0.3), np.where(x < 0.3, -1.0, 1.0)

    step, cost, gradient = wolfe_line_search(vee, np.zeros(1), 0.3, -1.0, np.ones(1), 1.0, "strong")
    assert cost < 1e-3 and (gradient + 1) @ step > 0


@pytest.mark.parametrize("kind", [BFGS, LBFGS])
@pytest.mark.parametrize("name", ["exact", None, ["strong"]])
def test_an_unknown_line_search_is_refused(kind, name):
    with pytest.raises(ValueError, match="line_search must be one of"):
        kind(line_search=name)


@pytest.mark.parametrize(
    ("solver", "start", "options", "reason"),
    [
        (LBFGS(), START, {"max_iter": 3}, "max_iter=3"),
        (LBFGS(), START, {"tol": 0.1}, "tol=0.1"),
        (LBFGS(step_tol=0.01), START, {}, "step_tol=0.01"),
        (BFGS(), np.ones(3), {}, "gradient is zero"),
    ],
)
def test_a_run_says_why_it_stopped(solver, start, options, reason):
    result = solver.minimize(rosenbrock, start, **options)
    assert reason in result.message and result.converged == ("max_iter" not in options)
    assert result.cost_history[[0, -1]].tolist() == [optimize.rosen(start), optimize.rosen(result.theta)]


@pytest.mark.parametrize("solver", [BFGS(), LBFGS(), BFGS(line_search="strong")], ids=repr)
def test_a_slope_that_never_flattens_is_not_taken_for_a_minimum(solver):
    endless = solver.minimize(lambda x: (-x[0], -np.ones(1)), [0.0])
    assert endless.cost_history[-1] < -1000

    walled = solver.minimize(lambda x: (-x[0] if x[0] < 2.5 else np.inf, -np.ones(1)), [0.0])
    assert walled.theta[0] == pytest.approx(2.5, abs=1e-3)


def test_a_callback_can_end_the_run():
    def below_five(theta, cost):
        if cost < 5:
            raise StopIteration("good enough")

    result = LBFGS().minimize(rosenbrock, START, callback=below_five)
    assert result.message == "good enough"
    assert rosenbrock(result.theta)[0] == result.cost_history[-1] < 5 <= result.cost_history[-2]

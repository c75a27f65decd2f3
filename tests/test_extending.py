"""A user's solver or penalty gets all that the package's own get."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning

from gmlvq import GMLVQ, GRLVQ, LGMLVQ, theory
from gmlvq.penalties import Penalty
from gmlvq.solvers import LBFGS, Objective, Solver
from reference import blobs, finite_differences, problem


class Columns(Penalty):
    """Written for matrices only. On a vector it runs, and is constant."""

    def raw(self, omega):
        lengths = np.sqrt((omega**2).sum(axis=0) + 1e-8)
        return lengths.sum(), omega / lengths


class Fourth(Penalty):
    """Written for matrices only. On a vector it runs, and pulls the other way."""

    def raw(self, omega):
        lengths = (omega**4).sum(axis=0) ** 0.25
        return lengths.sum(), omega**3 / lengths**3


class Gram(Penalty):
    """Written for matrices only. On a vector it fails."""

    def raw(self, omega):
        gram = omega @ omega.T
        return np.trace(gram @ gram), 4 * gram @ omega


class Logarithms(Penalty):
    """Written for vectors only, as it declares. On a diagonal matrix it is infinite."""

    takes_diagonal = True

    def raw(self, omega):
        return -np.log(np.abs(omega)).sum(), -1 / omega


@pytest.mark.parametrize(
    ("penalty", "definition"),
    [
        (Columns(), lambda unit: np.abs(unit).sum()),
        (Fourth(), lambda unit: np.abs(unit).sum()),
        (Gram(), lambda unit: (unit**4).sum()),
        (Logarithms(), lambda unit: -np.log(np.abs(unit)).sum()),
    ],
)
def test_on_a_diagonal_a_penalty_means_what_it_means_on_the_matrix(penalty, definition):
    *_, omega = point = problem("diagonal")
    value, gradient = Objective.from_arrays(*point, penalty=penalty, beta=1).penalty_term(omega)
    assert value == pytest.approx(definition(omega / np.linalg.norm(omega)), abs=1e-5)
    assert_allclose(gradient, finite_differences(lambda at: definition(at / np.linalg.norm(at)), omega), atol=1e-4)


@pytest.mark.parametrize("kind", [GMLVQ, GRLVQ])
def test_the_column_penalty_selects_columns(kind):
    X, y = load_wine(return_X_y=True)
    plain, sparse = (kind(penalty=Columns(), beta=beta).fit(X, y).feature_importances_ for beta in (0, 0.1))
    assert (sparse < 1e-4).sum() >= (plain < 1e-4).sum() + 3


@pytest.mark.parametrize("copies", [0, 1])
@pytest.mark.parametrize("kind", [GMLVQ, GRLVQ, LGMLVQ])
def test_the_report_judges_a_penalty_that_depends_on_lambda_alone(kind, copies):
    X, y = blobs(n_classes=2, gap=1.5)
    X = np.c_[X, np.ones(90), X[:, :copies] + X[:, 1 : 1 + copies]]
    model = kind(gamma=None, penalty=Columns(), beta=0.02, tol=0, solver=LBFGS(step_tol=1e-12), max_iter=5000).fit(X, y)
    assert theory.stationarity(model, X, y).kind == "smooth"
    model.beta_ = 0.2
    assert theory.stationarity(model, X, y).kind == "not stationary"


class Delegate(Solver):
    default_max_iter = 1000
    wants_whitening = True
    converges = True

    def steps(self, objective, theta, max_iter, rng):
        return LBFGS().steps(objective, theta, max_iter, rng)


@pytest.mark.parametrize("n_columns", [4, 100])
@pytest.mark.parametrize("options", [{}, {"standardize": False}])
def test_a_solver_that_declares_the_traits_of_lbfgs_is_treated_as_it_is(options, n_columns):
    X, y = blobs(150, n_columns)
    X *= np.arange(1, n_columns + 1)
    own, ours = (GMLVQ(solver=solver, **options).fit(X, y) for solver in (Delegate(), LBFGS()))
    assert_array_equal(own.cost_history_, ours.cost_history_)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        GMLVQ(solver=Delegate(), max_iter=2).fit(X, y)


def test_a_solver_can_have_the_examples_and_choose_its_own_settings():
    class ToClassMeans(Solver):
        needs_examples = True

        def __init__(self, share=None):
            self.share = share

        def tuned(self, objective, theta, rng):
            return ToClassMeans(1.0)

        def steps(self, objective, theta, max_iter, rng):
            rows = objective.examples()
            W, omega = objective.unpack(theta)
            means = [np.average(rows.X, axis=0, weights=rows.weight * (rows.y == c)) for c in rows.labels]
            for point in (theta, objective.pack(W + self.share * (means - W), omega)):
                yield point, objective(point)[0]
            return "done"

    X, y = blobs()
    weight = np.arange(1, 91)
    model = GMLVQ(solver=ToClassMeans(), prototypes_init=X[:3]).fit(X, y, weight)
    assert_allclose(model.prototypes_, [np.average(X, axis=0, weights=weight * (y == c)) for c in range(3)])
    assert model.solver_.share == 1

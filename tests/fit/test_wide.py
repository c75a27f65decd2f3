"""The savings on tables of 100 columns or more lead to the model that the plain way finds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gmlvq import GMLVQ, LGMLVQ, theory
from gmlvq.penalties import Nuclear, Penalty
from gmlvq.solvers import LBFGS
from reference import blobs, cost

X, y = blobs(240, 100, 2, gap=6)


class Plain(Nuclear):
    def minorant(self):
        return None


def objective_of(model):
    value = cost(X / model.scale_, y, model.prototypes_ / model.scale_, model.classes_, model.omega_, model.gamma_)
    return value + model.beta_ * model.penalty_(model.omega_)[0]


@pytest.mark.parametrize("seed", range(5))
def test_the_trace_is_below_the_nuclear_norm_and_meets_it_at_the_symmetric_root(seed):
    omega, trace = np.random.default_rng(seed).normal(size=(4, 4)), Nuclear().minorant()
    nuclear = np.linalg.norm(omega, "nuc") / np.linalg.norm(omega)
    assert trace(omega)[0] < nuclear == pytest.approx(trace(theory.symmetric_root(omega))[0])
    assert Nuclear(p=0.5).minorant() is None


def test_a_tight_tolerance_still_reaches_the_stationary_point_of_the_nuclear_norm():
    ours, plain = (GMLVQ(gamma=2, tol=1e-12, penalty=kind(smoothing=1e-8)).fit(X, y) for kind in (Nuclear, Plain))
    assert_allclose(ours.lambda_, plain.lambda_, atol=1e-5)
    assert theory.stationarity(ours, X, y).kind == "smooth"


@pytest.mark.parametrize("kind", [GMLVQ, LGMLVQ])
@pytest.mark.parametrize("max_iter", [3, None])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_history_ends_at_the_true_objective_and_a_warm_start_goes_on_from_it(kind, max_iter):
    model = kind(max_iter=max_iter, warm_start=True).fit(X, y)
    end = model.cost_history_[-1]
    assert end == pytest.approx(objective_of(model), abs=1e-9)
    assert model.fit(X, y).cost_history_[0] == pytest.approx(end, abs=1e-5)


def test_stopping_early_saves_iterations_and_keeps_the_model():
    table, labels = blobs(1600, 100, 4, gap=2.5)
    early, late = (GMLVQ(tol=tol).fit(table[:600], labels[:600]) for tol in (1e-5, 1e-7))
    assert "settled" in early.stop_reason_ and early.converged_ and early.n_iter_ < late.n_iter_ / 1.5
    assert early.score(table[600:], labels[600:]) > late.score(table[600:], labels[600:]) - 0.015
    assert np.corrcoef(early.feature_importances_, late.feature_importances_)[0, 1] > 0.99
    assert "settled" not in GMLVQ().fit(table[:600, :99], labels[:600]).stop_reason_


def test_a_loose_bound_is_left_for_the_penalty_itself():
    class Nothing(Penalty):
        def raw(self, omega):
            return 0.0, 0 * omega

    class Loose(Nuclear):
        def minorant(self):
            return Nothing()

    loose, plain = (GMLVQ(gamma=2, penalty=kind(smoothing=1e-8)).fit(X, y) for kind in (Loose, Plain))
    assert objective_of(loose) == pytest.approx(objective_of(plain), abs=0.005)


def test_constant_columns_do_not_make_a_table_wide():
    narrow = X[:, :5]
    padded = np.hstack([narrow, np.zeros((len(X), 200))])
    assert_allclose(GMLVQ().fit(padded, y).feature_importances_[:5], GMLVQ().fit(narrow, y).feature_importances_)


def test_a_solver_that_tunes_itself_does_so_once_and_is_kept():
    trials = []

    class SelfTuning(LBFGS):
        def tuned(self, objective, theta, rng):
            if self.memory == 7:
                return self
            trials.append(theta)
            return SelfTuning(memory=7)

    model = GMLVQ(solver=SelfTuning(), gamma=[2, 5]).fit(X, y)
    assert "settled" in model.stop_reason_
    assert model.solver_.memory == 7
    assert len(trials) == 1


@pytest.mark.parametrize("options", [{}, {"gamma": 30}, {"tol": 1e-3}], ids=str)
@pytest.mark.parametrize("noise", [0.02, 0.05])
def test_a_common_baseline_does_not_leave_the_fit_on_its_plateau(noise, options):
    labels = np.arange(460) % 2
    for seed in range(10):
        rng = np.random.default_rng(seed)
        spectra = rng.normal(size=(460, 1)) + noise * rng.normal(size=(460, 300))
        spectra[:, :5] += 3 * noise * labels[:, None]
        model = GMLVQ(**options).fit(spectra[:60], labels[:60])
        assert model.score(spectra[60:], labels[60:]) > 0.9


def test_a_subclass_with_another_value_does_not_inherit_the_trace():
    class Halved(Nuclear):
        def raw(self, omega):
            value, gradient = super().raw(omega)
            return value / 2, gradient / 2

    halved = GMLVQ(penalty=Halved(smoothing=1e-8), beta=-0.04).fit(X, y)
    assert_allclose(halved.cost_history_, GMLVQ(penalty=Plain(smoothing=1e-8), beta=-0.02).fit(X, y).cost_history_)


def test_a_solver_that_wraps_minimize_gets_its_result_back():
    results = []

    class Logging(LBFGS):
        def minimize(self, *args, **options):
            results.append(super().minimize(*args, **options))
            return results[-1]

    model = GMLVQ(solver=Logging()).fit(X, y)
    assert "settled" in model.stop_reason_ == results[-1].message

"""The core fits a model by itself, from arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.vq import kmeans2
from sklearn.datasets import load_iris

from gmlvq._core.blocks import Samples
from gmlvq._core.fit import Options, Trainer, fit_model
from gmlvq._core.metric import Metric
from gmlvq._core.objective import sigmoid
from gmlvq._core.preprocessing import feature_statistics
from gmlvq.solvers import LBFGS

X, y = load_iris(return_X_y=True)


def fit(labels, gamma):
    samples = Samples(X, y, np.full(150, 1 / 150))
    options = Options(
        metric=Metric(np.array(labels)),
        n_components=None,
        standardize=True,
        activation=sigmoid,
        gammas=[gamma],
        penalty=None,
        beta=0.0,
        prototypes_init=None,
        omega_init=None,
        cluster=lambda X, weight, k, rng: kmeans2(X, X[:k])[0],
        trainer=Trainer,
        solver=LBFGS(),
        precondition=True,
        max_iter=None,
        tol=1e-12,
        rng=np.random.default_rng(0),
    )
    return fit_model(samples, feature_statistics(samples, 3), options)


@pytest.mark.parametrize(("gamma", "summed_cost"), [(None, -133.671348), (2, 22.809766)])
def test_it_reaches_the_optimum_of_sklvq(gamma, summed_cost):
    assert 150 * fit([0, 1, 2], gamma).cost_history[-1] == pytest.approx(summed_cost, abs=1e-5)


def test_its_model_classifies_by_the_nearest_prototype():
    model = fit([0, 1, 1, 2], 2)
    distances = (((X[:, None] - model.prototypes) / X.std(axis=0) @ model.omega.T) ** 2).sum(axis=2)
    assert_allclose(model.distances(X), distances, atol=1e-9)
    assert np.mean(model.classify(X) == y) > 0.95

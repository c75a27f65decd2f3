"""The stages of a fit, called one by one."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans

from gmlvq import GMLVQ, LGMLVQ
from gmlvq._core.metric import Local, Shared
from gmlvq._estimators.labels import encode, labelled
from gmlvq._estimators.settings import read_settings
from gmlvq._fit.canonical import canonical_model
from gmlvq._fit.coordinates import choose_coordinates
from gmlvq._fit.description import describe
from gmlvq._fit.kmeans import cluster_centres
from gmlvq._fit.problem import pose
from gmlvq._fit.start import start
from gmlvq._fit.training import train
from reference import blobs

X, y = blobs()


@pytest.mark.parametrize(("kind", "metric"), [(GMLVQ, Shared), (LGMLVQ, Local)])
def test_a_problem_is_posed_once_and_trained_many_times(kind, metric):
    settings = read_settings(kind(penalty="nuclear"), metric)
    data = encode(labelled(X, y, None), None, None, None)
    description = describe(data)
    problem = pose(data, choose_coordinates(description, settings), settings, rank=4)
    first = start(problem, data, description, settings)
    for gamma, beta in [(2, -0.1), (5, -0.01), (2, -0.1)]:
        step = replace(settings, gammas=[gamma], beta=beta)
        model, _ = canonical_model(problem, train(problem, first, step), step)
        assert_allclose(model.omega, kind(gamma=gamma, penalty="nuclear", beta=beta).fit(X, y).omega_, atol=1e-9)


@pytest.mark.parametrize("standardize", [True, False])
def test_rows_and_prototypes_take_one_route_even_off_the_span(standardize):
    table = np.c_[X, X[:, 0] + X[:, 1]] * [1, 10, 0.1, 3, 5]
    description = describe(encode(labelled(table, y, None), None, None, None))
    coordinates = choose_coordinates(description, read_settings(GMLVQ(penalty=None, standardize=standardize), Shared))
    points = np.random.default_rng(0).normal(size=(5, 5))
    stepwise = coordinates.to_working(coordinates.into_span(coordinates.scaled(points)))
    assert_allclose(coordinates.route()(points), stepwise, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_k_means_finds_scikit_learns_centres(seed):
    table, _ = blobs(200, gap=2, seed=seed)
    weight = np.random.default_rng(seed).uniform(0.2, 2, 200)
    peer = KMeans(4, n_init=1, random_state=int(np.random.default_rng(seed).integers(2**31)))
    ours = cluster_centres(table, weight, 4, np.random.default_rng(seed))
    assert_allclose(ours, peer.fit(table, sample_weight=weight).cluster_centers_, atol=1e-9)

"""Learning from a stream."""

import numpy as np
import pytest

from gmlvq import GMLVQ
from gmlvq.solvers import SGD
from reference import MODELS, blobs

X, y = blobs(1200, 5)
X = X + 3 * np.random.default_rng(1).normal(size=(1200, 1))  # common noise, which only a matrix can cancel


@pytest.mark.parametrize("model", MODELS)
def test_a_stream_does_about_as_well_as_a_batch_fit(model):
    stream = model(gamma=5, random_state=0)
    for rows in np.split(np.arange(1200), 12) * 2:
        stream.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    assert stream.score(X, y) > model(gamma=5).fit(X, y).score(X, y) - 0.04
    assert stream.n_iter_ == 24 == len(stream.cost_history_) - 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("options", [{}, {"solver": "sgd", "max_iter": 10}, {"standardize": False}])
def test_a_fit_can_be_continued_row_by_row(model, options):
    fitted = model(gamma=5, random_state=0, **options).fit(X[:300], y[:300])
    before = fitted.score(X, y)
    for row in range(300, 330):
        fitted.partial_fit(X[[row]], y[[row]])
    assert fitted.score(X, y) > before - 0.05


@pytest.mark.parametrize("model", MODELS)
def test_a_column_that_starts_to_vary_late_can_become_relevant(model):
    table, labels = blobs(900, 3, 2, gap=5)
    table[:, 1], table[:100, 0] = table[:, 2] ** 2, 0
    stream = model(gamma=2, solver=SGD(rate_prototypes=0.1, rate_omega=0.03), random_state=0)
    for rows in np.split(np.arange(900), 9):
        stream.partial_fit(table[rows], labels[rows])
    assert stream.score(table[100:], labels[100:]) > 0.9


def test_refusals():
    with pytest.raises(ValueError, match="Class 3 .* first batch"):
        GMLVQ().partial_fit(X, y, classes=range(4))
    with pytest.raises(ValueError, match="class_weight='balanced'"):
        GMLVQ(class_weight="balanced").partial_fit(X, y)
    model = GMLVQ().partial_fit(X[:30], y[:30])
    with pytest.raises(ValueError, match="label 3"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="differs"):
        model.partial_fit(X, y, classes=[0, 1])

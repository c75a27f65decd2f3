"""Problems in which the useless columns are known.

The strength of penalty="sparse" was chosen on `DESIGN`. Both lists were fixed before that, and
`TEST` had no part in it.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split

from .tables import Data, table

FRESH_ROWS = 2000  # on which a planted problem's error is measured


class Problem(NamedTuple):
    train: Data
    test: Data
    is_useful: np.ndarray
    prototypes_per_class: int = 1  # as many as its classes have clusters


def _chain(N: int, correlation: float, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Return Gaussian rows in which columns that lie d apart correlate as correlation ** d."""
    noise = rng.normal(size=(N, n_rows))
    for j in range(1, N):
        noise[j] = correlation * noise[j - 1] + np.sqrt(1 - correlation**2) * noise[j]
    return noise.T


def gaussian(
    seed: int, P: int, N: int, k: int, C: int = 2, correlation: float = 0.0, gap: float = 2.5
) -> Problem:
    """Return C Gaussian classes whose best rule reads k columns, of unequal weight.

    Two classes lie `gap` standard deviations apart, in the root mean square. A useless column
    next to a useful one differs between the classes too, but adds nothing to it.
    """
    rng = np.random.default_rng([seed, P, N])
    useful = rng.choice(N, k, replace=False)
    weights = rng.normal(size=(C, k))
    weights -= weights.mean(axis=0)
    weights *= np.linspace(1, 0.5, k) / np.linalg.norm(weights, axis=0)

    covariance = correlation ** np.abs(useful[:, None] - np.arange(N))
    means = weights @ covariance
    mean_square = 2 * np.sum(weights * means[:, useful]) / (C - 1)
    means *= gap / np.sqrt(mean_square)

    y = np.arange(P + FRESH_ROWS) % C
    X = means[y] + _chain(N, correlation, len(y), rng)
    return Problem((X[:P], y[:P]), (X[P:], y[P:]), np.isin(np.arange(N), useful))


def interaction(seed: int, P: int, N: int) -> Problem:
    """Return four clusters on a chessboard in two columns, neither of which tells anything alone."""
    rng = np.random.default_rng([seed, P, N])
    useful = rng.choice(N, 2, replace=False)
    corners = rng.choice([-1, 1], size=(P + FRESH_ROWS, 2))
    X = rng.normal(size=(len(corners), N))
    X[:, useful] += 2 * corners
    y = (corners[:, 0] == corners[:, 1]).astype(int)
    return Problem((X[:P], y[:P]), (X[P:], y[P:]), np.isin(np.arange(N), useful), 2)


def doubled(seed: int, name: str) -> Problem:
    """Return a real table beside a copy of itself whose rows are shuffled, and so useless.

    The real columns count as useful, though some of them are surely not needed.
    """
    X, y = table(name, 600)
    X = X[:, X.std(axis=0) > 0]
    copy = np.random.default_rng(seed).permutation(X)
    is_real = np.repeat([True, False], X.shape[1])
    X_train, X_test, y_train, y_test = train_test_split(
        np.hstack([X, copy]), y, test_size=1 / 3, stratify=y, random_state=seed
    )
    return Problem((X_train, y_train), (X_test, y_test), is_real)


def _real(*names: str) -> dict[str, Callable[[int], Problem]]:
    return {f"{name}, doubled": partial(doubled, name=name) for name in names}


DESIGN: dict[str, Callable[[int], Problem]] = {
    "independent, 200×30": partial(gaussian, P=200, N=30, k=5),
    "correlated, 200×50": partial(gaussian, P=200, N=50, k=5, correlation=0.7),
    "tall, 2000×40": partial(gaussian, P=2000, N=40, k=10, correlation=0.5, gap=2),
    "wide, 80×1000": partial(gaussian, P=80, N=1000, k=8, gap=3.5),
    "4 classes, 300×60": partial(gaussian, P=300, N=60, k=8, C=4, correlation=0.5, gap=3),
    "10 classes, 600×100": partial(gaussian, P=600, N=100, k=15, C=10, gap=4.5),
    "5 classes, 100×1000": partial(gaussian, P=100, N=1000, k=15, C=5, gap=5),
    "10 classes, 200×500": partial(gaussian, P=200, N=500, k=15, C=10, gap=5),
    "interaction, 300×15": partial(interaction, P=300, N=15),
    **_real("wine", "breast_cancer", "heart", "ionosphere", "vehicle", "digits"),
}
TEST: dict[str, Callable[[int], Problem]] = {
    "independent, 120×40": partial(gaussian, P=120, N=40, k=4),
    "correlated, 300×120": partial(gaussian, P=300, N=120, k=8, correlation=0.8),
    "tall, 3000×25": partial(gaussian, P=3000, N=25, k=6, gap=1.5),
    "wide, 100×3000": partial(gaussian, P=100, N=3000, k=6, correlation=0.5, gap=3.5),
    "3 classes, 150×400": partial(gaussian, P=150, N=400, k=9, C=3, gap=4),
    "6 classes, 500×50": partial(gaussian, P=500, N=50, k=10, C=6, correlation=0.6, gap=3.5),
    "10 classes, 1000×60": partial(gaussian, P=1000, N=60, k=12, C=10, correlation=0.3, gap=4),
    "interaction, 400×25": partial(interaction, P=400, N=25),
    **_real("sonar", "saheart", "wisconsin", "spambase", "satimage", "penbased"),
}

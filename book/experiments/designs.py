"""Settings in which a selection is tried. Each function draws a dataset, and marks its useful features.

The selection's rule and constants were chosen on other draws than the recorded ones.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .planted import gaussian
from .tables import table

N_NOISE = 50  # features, in the settings that strain the test


class Drawn(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    is_useful: np.ndarray
    groups: np.ndarray | None = None
    class_weight: str | None = None


def planted(seed: int, **sizes: Any) -> Drawn:
    problem = gaussian(seed, **sizes)
    return Drawn(*problem.train, problem.is_useful)


def on_real_columns(seed: int, name: str, k: int) -> Drawn:
    """Return a real table's columns, with labels from a logistic model of k of them."""
    rng = np.random.default_rng(seed)
    X, _ = table(name)
    useful = rng.choice(X.shape[1], k, replace=False)
    weights = rng.choice([-1, 1], k) * np.linspace(1, 0.5, k) / X[:, useful].std(axis=0)
    score = X[:, useful] @ weights
    log_odds = 3 * (score - score.mean()) / score.std()
    y = (log_odds + rng.logistic(size=len(X)) > 0).astype(int)
    return Drawn(X, y, np.isin(np.arange(X.shape[1]), useful))


def untidy(seed: int) -> Drawn:
    """Return 160 patients, of whom a quarter are cases, with two visits each and a tenth missing."""
    rng = np.random.default_rng(seed)
    X, y, is_useful, *_ = planted(seed, P=240, N=50, k=5, correlation=0.5, gap=3)
    patients = np.flatnonzero((y == 0) | (np.arange(len(y)) < 80))
    visits = np.repeat(patients, 2)
    rows = X[visits] + 0.3 * rng.normal(size=(len(visits), 50))
    rows[rng.random(rows.shape) < 0.1] = np.nan
    return Drawn(rows, y[visits], is_useful, groups=visits, class_weight="balanced")


def noise(seed: int, **sizes: Any) -> Drawn:
    X, y, *_ = planted(seed, k=1, gap=0, **sizes)
    return Drawn(X, y, np.zeros(X.shape[1], bool))


def shuffled(seed: int, name: str) -> Drawn:
    X, y = table(name, 600)
    return Drawn(X, np.random.default_rng(seed).permutation(y), np.zeros(X.shape[1], bool))


def unequal_variances(seed: int, P: int) -> Drawn:
    """Return noise in which a tenth of the samples are cases, whose values are doubled."""
    y = (np.arange(P) < P // 10).astype(int)
    X = np.random.default_rng(seed).normal(size=(P, N_NOISE))
    return Drawn(X * (1 + y[:, None]), y, np.zeros(N_NOISE, bool))


def unequal_groups(seed: int, P: int) -> Drawn:
    """Return noise in which a tenth of the samples are cases, and the controls come in groups of six."""
    y = (np.arange(P) < P // 10).astype(int)
    groups = np.where(y, np.arange(P), P + np.arange(P) // 6)
    X = np.random.default_rng(seed).normal(size=(P, N_NOISE))
    return Drawn(X, y, np.zeros(N_NOISE, bool), groups)


def skewed(seed: int, P: int) -> Drawn:
    """Return log-normal noise, in which a tenth of the samples are cases."""
    y = (np.arange(P) < P // 10).astype(int)
    X = np.random.default_rng(seed).lognormal(size=(P, N_NOISE))
    return Drawn(X, y, np.zeros(N_NOISE, bool))


def triples(seed: int, P: int) -> Drawn:
    """Return five true features T, five unrelated ones U, and five noisy sums of a T and a U."""
    y = np.arange(P) % 2
    T, U, error = np.random.default_rng(seed).normal(size=(3, P, 5))
    T += 0.8 * y[:, None]
    return Drawn(np.hstack([T, U, T + 0.5 * U + 0.5 * error]), y, np.arange(15) < 5)


Design = Callable[[int], Drawn]

#: Two classes and plain rows, so that ipss can be tried too.
WITH_A_PEER: dict[str, Design] = {
    "independent, 200×50": partial(planted, P=200, N=50, k=6),
    "crowded, 300×20": partial(planted, P=300, N=20, k=8),
    "correlated, 250×80": partial(planted, P=250, N=80, k=6, correlation=0.9),
    "wide, 100×2000": partial(planted, P=100, N=2000, k=6, gap=3.5),
    "real markers, 333×129": partial(on_real_columns, name="ad_data", k=6),
}
WITH_SIGNAL: dict[str, Design] = WITH_A_PEER | {
    "4 classes, 300×80": partial(planted, P=300, N=80, k=8, C=4, correlation=0.6, gap=3),
    "untidy, 320×50": untidy,
}
WITHOUT_SIGNAL: dict[str, Design] = {
    "noise, 200×100": partial(noise, P=200, N=100),
    "correlated noise, 120×60": partial(noise, P=120, N=60, correlation=0.9),
    "markers, shuffled": partial(shuffled, name="ad_data"),
    "breast cancer, shuffled": partial(shuffled, name="breast_cancer"),
    "leukaemia, shuffled": partial(shuffled, name="golub"),
    "wine, shuffled": partial(shuffled, name="wine"),
}
DESIGNS: dict[str, Design] = WITH_SIGNAL | WITHOUT_SIGNAL

#: In these a plain t-test fails. Each is drawn at every size.
STRAINS = {
    "unequal variances": unequal_variances,
    "unequal groups": unequal_groups,
    "skewed features": skewed,
    "correlated triples": triples,
}
SIZES = [100, 1000, 10_000]

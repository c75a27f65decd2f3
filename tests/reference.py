"""What the tests compare the package with: the definitions written out plainly, and small generated problems."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris

from gmlvq import GLVQ, GMLVQ, GRLVQ, LGMLVQ

MODELS = [GMLVQ, GLVQ, GRLVQ, LGMLVQ]
#: Without the noise margin, whose strength depends on the number of samples, and which draws its prototypes back.
SMOOTH_MODELS = [GLVQ, *(partial(kind, penalty="nuclear") for kind in (GMLVQ, GRLVQ, LGMLVQ))]
OMEGA_SHAPES = {
    "diagonal": (4,),
    "square": (4, 4),
    "limited": (2, 4),
    "per prototype": (5, 2, 4),
    "per class": (3, 3, 4),
}


def distances(X, W, labels, omega):
    if omega.ndim == 3:
        owners = range(len(W)) if len(omega) == len(W) else np.unique(labels, return_inverse=True)[1]
        matrices = [omega[k] / np.linalg.norm(omega[k]) for k in owners]
    else:
        matrices = [np.diag(omega) if omega.ndim == 1 else omega] * len(W)
    return np.transpose([(((X - w) @ matrix.T) ** 2).sum(axis=1) for w, matrix in zip(W, matrices, strict=True)])


def cost(X, y, W, labels, omega, gamma=None, sample_weight=None, noise=0.0):
    d, right = distances(X, W, labels, omega) + noise, y[:, None] == labels
    plus, minus = np.where(right, d, np.inf).min(axis=1), np.where(right, np.inf, d).min(axis=1)
    e = (plus - minus) / (plus + minus)
    return np.average(e if gamma is None else 1 / (1 + np.exp(-gamma * e)), weights=sample_weight)


def finite_differences(function, at, h=1e-6):
    """Central differences, with the axes of `at` first."""
    steps = h * np.eye(at.size).reshape(-1, *at.shape)
    slopes = np.array([(function(at + step) - function(at - step)) / (2 * h) for step in steps])
    return slopes.reshape(at.shape + slopes.shape[1:])


def problem(kind="square", seed=0, n_rows=30):
    """Return X, y, W, labels and Ω at a random point, with five prototypes for three classes."""
    rng, y, labels = np.random.default_rng(seed), np.arange(n_rows) % 3, np.array([0, 0, 1, 2, 2])
    X, W = rng.normal(size=(n_rows, 4)) + y[:, None], rng.normal(size=(5, 4)) + labels[:, None]
    return X, y, W, labels, rng.normal(size=OMEGA_SHAPES[kind])


def blobs(n_rows=90, n_columns=4, n_classes=3, seed=0, gap=3.0):
    """Unit Gaussians, in which class c is shifted by `gap` along column c."""
    y = np.arange(n_rows) % n_classes
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns)) + gap * np.eye(n_classes, n_columns)[y], y


def iris_start():
    X, y = load_iris(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return X, y, np.array([X[y == c].mean(axis=0) for c in range(3)]), np.arange(3), np.eye(4) / 2


def model_distances(model, X):
    """The distance as documented, from public attributes alone."""
    return distances(X / model.scale_, model.prototypes_ / model.scale_, model.prototype_labels_, model.omega_)


def assert_same_model(a, b, atol=1e-6):
    np.testing.assert_allclose(a.lambda_, b.lambda_, rtol=0, atol=atol)
    np.testing.assert_allclose(a.prototypes_, b.prototypes_, rtol=0, atol=10 * atol)


def cases_and_controls(cases=15, controls=45):
    """Return six columns, of which only e tells the classes apart."""
    y = np.array(["case"] * cases + ["control"] * controls)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(len(y), 6)), columns=list("abcdef"))
    return X.assign(e=X.e + 1.5 * (y == "case")), y


def hospitals(n_rows, agreement, seed=0, shift=1.5):
    """The class raises columns 0 to 3. The site, which mostly agrees with it, moves columns 2 to 13 up and down."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    site = np.where(rng.random(n_rows) < agreement, y, 1 - y)
    X = rng.normal(size=(n_rows, 20))
    X[:, :4] += 1.3 * y[:, None]
    X[:, 2:14] += shift * np.outer(site, np.resize([1, 1, -1], 12))
    return X, y, site

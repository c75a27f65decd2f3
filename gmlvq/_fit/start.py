"""Where training starts: at the class means, with the Euclidean or the discriminant's metric; or at given values."""

import numpy as np

from .._core import Array
from .._core.problem import Parameters
from .._core.table import Table
from .description import Description
from .kmeans import cluster_centres
from .noise import NoiseMargin
from .problem import Posed
from .settings import Data, Settings

_BALANCE = 3.0  # ‖Ω‖ in whitened coordinates, which sets the curvature in Ω against that in the prototypes


def start(
    problem: Posed, data: Data, description: Description, settings: Settings, noise: NoiseMargin | None = None
) -> Parameters:
    """Return the first prototypes and Ω, in working coordinates."""
    if settings.prototypes_init is None:
        _check_class_sizes(problem, data)
        W = _class_centres(problem, description, settings.rng)
    else:
        W = _given_prototypes(problem, settings.prototypes_init)

    if settings.omega_init is not None:
        omega = _given_omega(problem, settings.omega_init)
    elif noise:
        omega = noise.discriminant(W)
    else:
        omega = _euclidean(problem, description, W)
    return entered(problem, Parameters(W, omega))


def entered(problem: Posed, in_span: Parameters) -> Parameters:
    """Take a start from the span to working coordinates. One matrix serves as the start of every local one."""
    M, N = np.atleast_2d(in_span.omega).shape[-2:]
    omega = np.empty(problem.metric.shape(M, N))
    omega[...] = in_span.omega

    W, omega = problem.coordinates.working(Parameters(in_span.W, omega))
    if problem.coordinates.is_whitened:
        omega = omega * (_BALANCE * np.sqrt(problem.metric.n_matrices) / np.linalg.norm(omega))
    return Parameters(W, omega)


def _check_class_sizes(problem: Posed, data: Data) -> None:
    wanted = np.bincount(problem.metric.labels)
    for c in np.flatnonzero(wanted > data.sizes):
        remedy = "Lower prototypes_per_class" if data.sizes[c] else "Put every class into the first batch"
        raise ValueError(
            f"Class {data.classes.tolist()[c]!r} has {data.sizes[c]} usable row(s), "
            f"too few for {wanted[c]} prototype(s). {remedy}, or give prototypes_init."
        )


def _class_centres(problem: Posed, description: Description, rng: np.random.Generator) -> Array:
    """Return the class mean for a class with one prototype, and k-means centres for one with more."""
    coordinates = problem.coordinates
    labels = problem.metric.labels
    W = coordinates.into_span(description.class_means * coordinates.stretch)[labels]

    table = problem.table
    counts = np.bincount(labels)
    for c in np.flatnonzero(counts > 1):
        if not isinstance(table, Table):
            raise ValueError(
                "prototypes_per_class above 1 starts by k-means, which needs the data in memory. Give prototypes_init."
            )
        rows = table.y == c
        in_span = coordinates.from_working(table.X[rows])
        W[labels == c] = cluster_centres(in_span, table.weight[rows], int(counts[c]), rng)
    return W


def _euclidean(problem: Posed, description: Description, W: Array) -> Array:
    """Return the Euclidean metric, or at limited rank its part that tells the prototypes apart."""
    coordinates = problem.coordinates
    r = coordinates.size
    M = problem.n_components
    if problem.metric.is_diagonal:
        return np.full(r, r**-0.5)
    if M >= r:
        return np.eye(r) / np.sqrt(r)

    # Rows that the prototypes leave over follow the leading principal axes.
    offsets = W - W.mean(axis=0)
    offsets /= np.linalg.norm(offsets) or 1
    axes = np.sqrt(description.variances)[:, None] * coordinates.into_span(description.axes * coordinates.stretch)
    stack = np.vstack([offsets, 0.01 * axes / np.linalg.norm(axes)])
    return np.linalg.svd(stack, full_matrices=len(stack) < M).Vh[:M] / np.sqrt(M)


def _given_prototypes(problem: Posed, W: Array) -> Array:
    coordinates = problem.coordinates
    shape = (len(problem.metric.labels), len(coordinates.scale))
    if W.shape != shape:
        raise ValueError(f"prototypes_init must have shape {shape}, by prototypes_per_class and X; got {W.shape}.")
    return coordinates.into_span(coordinates.scaled(W))


def _given_omega(problem: Posed, omega: Array) -> Array:
    coordinates = problem.coordinates
    shape = problem.metric.shape(problem.n_components, len(coordinates.scale))[-omega.ndim :]
    if omega.shape != shape:
        raise ValueError(f"omega_init must have shape {shape}; got {omega.shape}.")

    omega = coordinates.into_span(omega)
    if not np.atleast_2d(omega).any(axis=(-2, -1)).all():
        raise ValueError("omega_init is zero on every column that varies, so that every distance is zero.")
    if problem.n_components > coordinates.size:  # so many rows are enough for the same Λ
        spectrum = problem.metric.spectrum(omega)
        return spectrum.with_values(spectrum.sigma)
    return omega

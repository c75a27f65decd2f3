"""Standardising the features and imputing missing values, and the statistics of the data that a fit starts from."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from . import Array
from .blocks import Samples, sums_by

RANK_TOL = 1e-10  # a direction with less of the leading variance than this is rounding error
_UNKNOWN = np.empty(0)


class NoVariance(ValueError):
    """The samples do not differ in anything that a model may see."""


@dataclass(frozen=True)
class Standardizer:
    """The features' means and standard deviations, which are zero for a constant, and a model for imputation.

    That model is a Gaussian on the standard scores, with precision proportional to I − FᵀF.
    """

    mean: Array
    std: Array
    F: Array

    @property
    def divisor(self) -> Array:
        """The standard deviations, with infinity for a constant feature, whose standard score is thus zero."""
        return np.where(self.std > 0, self.std, np.inf)

    def transform(self, X: Array) -> Array:
        """Return the standard scores z = (x − mean)/std, with missing values imputed."""
        Z = X - self.mean
        Z /= self.divisor
        entries = Z.ravel(order="K")
        if entries @ entries < 1e200:  # which one NaN or one extreme value would prevent
            return Z

        missing = np.isnan(Z)
        # Clipping keeps an outlier from overflowing a distance.
        Z = np.where(missing, 0, Z).clip(-1e100, 1e100)
        is_incomplete = missing.any(axis=1)
        Z[is_incomplete] += self.impute(Z[is_incomplete], missing[is_incomplete])
        return Z

    def impute(self, Z: Array, missing: Array) -> Array:
        """Return the expectation of each missing value, given the rest of its sample. In Z they are zero.

        It minimises z(I − FᵀF)zᵀ, by conjugate gradients on all samples at once.
        """
        imputed = np.zeros_like(Z)
        direction = residual = missing * (Z @ self.F.T @ self.F)
        size = np.vecdot(residual, residual)[:, None]
        tolerance = 1e-24 * size
        for _ in range(200):
            is_active = size > tolerance
            if not is_active.any():
                break
            image = missing * (direction - direction @ self.F.T @ self.F)
            step = size / np.where(is_active, np.vecdot(direction, image)[:, None], np.inf)
            imputed += step * direction
            residual = residual - step * image

            old_size = np.where(is_active, size, np.inf)
            size = np.vecdot(residual, residual)[:, None]
            direction = residual + size / old_size * direction
        return imputed


class Statistics(NamedTuple):
    """What is known of the features. The last four describe the standard scores, and only a new fit needs them."""

    standardizer: Standardizer
    extremes: Array  # the least and the greatest value of each feature, as two rows
    observed: Array = _UNKNOWN  # the share of each feature's values that are not missing
    variances: Array = _UNKNOWN  # along the principal axes
    axes: Array = _UNKNOWN
    class_means: Array = _UNKNOWN
    class_weights: Array = _UNKNOWN


def feature_statistics(samples: Samples, n_classes: int) -> Statistics:
    """Measure the features in a few passes over the samples, whose weights sum to one."""
    extremes = extremes_of(np.concatenate(samples.each(lambda part: extremes_of(part.X))))
    # The extremes are halved first, lest their difference overflow.
    low, high = np.where(np.isnan(extremes), 0, extremes) / 2
    middle = high + low
    radius = high - low
    varies = radius > 4 * np.finfo(float).eps * np.maximum(-low, high)  # by more than rounding
    if not varies.any():
        raise NoVariance(
            f"All {len(varies)} feature(s) are constant or missing, so the classes cannot be told apart."
        )

    unit = np.where(varies, radius, 1)  # in which no square overflows
    shift, observed, n_missing = _moment(samples, middle, unit, 1)
    mean = middle + unit * shift
    variance, _, _ = _moment(samples, mean, unit, 2)
    standardizer = Standardizer(
        mean, varies * radius * np.sqrt(variance), F=np.zeros((1, len(mean)))
    )

    # Missing values are imputed by the means at first, and then twice by what the covariance so far expects.
    n_samples = sum(samples.each(lambda part: len(part.X)))
    # The fewer samples there are to a feature, the more the covariance is shrunk.
    ridge = 0.02 + min(varies.sum() / n_samples, 2)
    variances, axes, class_sums, class_weights = _principal_components(
        samples, standardizer, n_classes
    )
    for _ in range(2 if n_missing else 1):
        shares = variances / (variances + ridge)
        standardizer = replace(standardizer, F=np.sqrt(shares)[:, None] * axes)
        if n_missing:
            variances, axes, class_sums, _ = _principal_components(
                samples, standardizer, n_classes
            )

    class_means = class_sums / np.where(class_weights > 0, class_weights, 1)[:, None]
    return Statistics(
        standardizer, extremes, observed, variances, axes, class_means, class_weights
    )


def extremes_of(X: Array) -> Array:
    """Return each feature's least and greatest value, which are NaN if it has none."""
    return np.array(
        [extreme.reduce(X, dtype=float, initial=np.nan) for extreme in (np.fmin, np.fmax)]
    )


def _moment(
    samples: Samples, origin: Array, unit: Array, power: int
) -> tuple[Array, Array, int]:
    """Return the mean of ((x − origin)/unit)^power over the observed values, their weight, and how many are missing."""

    def sums(block: Samples) -> tuple:
        terms = block.X - origin
        terms /= unit
        terms **= power
        total = block.weight @ terms
        if not np.isnan(total).any():
            return total, np.full(len(total), block.weight.sum()), 0
        missing = np.isnan(terms)
        return (
            block.weight @ np.where(missing, 0, terms),
            block.weight @ ~missing,
            missing.sum(),
        )

    total, weight, n_missing = samples.sum(sums)
    return total / np.where(weight > 0, weight, 1), weight, n_missing


def _principal_components(
    samples: Samples, standardizer: Standardizer, n_classes: int
) -> tuple[Array, ...]:
    """Return the variances and the principal axes of the standard scores, and each class's sum and weight."""
    # Of wide data, no N×N matrix is formed.
    is_wide = samples.in_memory and len(samples.X) < samples.X.shape[1]

    def sums(block: Samples) -> tuple:
        Z = standardizer.transform(block.X)
        class_sums = sums_by(block.y, n_classes, Z, block.weight)
        Z *= np.sqrt(block.weight)[:, None]
        return (
            Z if is_wide else Z.T @ Z,
            class_sums,
            np.bincount(block.y, block.weight, n_classes),
        )

    matrix, *of_classes = sums(samples) if is_wide else samples.sum(sums)
    variances, axes = (
        principal_axes(matrix, RANK_TOL) if is_wide else _eigenpairs(matrix, RANK_TOL)
    )
    return variances, axes * (standardizer.std > 0), *of_classes


def principal_axes(root: Array, rtol: float = 1e-13) -> tuple[Array, Array]:
    """Return the variances and the axes of the covariance rootᵀ root, by way of the smaller of two matrices."""
    if len(root) >= root.shape[1]:
        return _eigenpairs(root.T @ root, rtol)
    variances, vectors = _eigenpairs(root @ root.T, rtol)
    return variances, (vectors / np.sqrt(variances)[:, None]) @ root


def _eigenpairs(covariance: Array, rtol: float) -> tuple[Array, Array]:
    """Return the eigenvalues that are more than rounding error, and their eigenvectors as rows."""
    variances, vectors = np.linalg.eigh(covariance)
    keep = variances > rtol * variances[-1]
    return variances[keep], vectors.T[keep]

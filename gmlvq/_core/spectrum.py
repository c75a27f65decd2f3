"""An Ω taken apart into its singular values and its axes, so that it can be rebuilt with other values."""

from typing import Protocol

import numpy as np

from . import Array


class Spectrum(Protocol):
    sigma: Array  # for local matrices, a row for each

    def with_values(self, sigma: Array) -> Array:
        """Return the Ω whose rows are the axes, times these values."""

    def keeping(self, keep: Array, omega: Array) -> Array:
        """Return the same Ω, given in any coordinates, without the parts that `keep` does not mark."""


class MatrixSpectrum:
    def __init__(self, omega: Array) -> None:
        self.U, self.sigma, self.axes = np.linalg.svd(omega, full_matrices=False)

    def with_values(self, sigma: Array) -> Array:
        return sigma[..., None] * self.axes

    def keeping(self, keep: Array, omega: Array) -> Array:
        return (self.U * keep[..., None, :]) @ (self.U.mT @ omega)


class DiagonalSpectrum:
    def __init__(self, omega: Array) -> None:
        self.sigma = np.abs(omega)

    def with_values(self, sigma: Array) -> Array:
        return sigma

    def keeping(self, keep: Array, omega: Array) -> Array:
        return omega * keep

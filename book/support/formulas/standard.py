"""The symbols that the whole book uses. The distance, e and the sigmoid are read from chapters 1 and 2."""

import numpy as np
import sympy as sp

from gmlvq import theory

from .arithmetic import arbitrary
from .notation import Notation

L, M, N, P = sp.symbols("L M N P", integer=True, positive=True)
Array = np.ndarray


def _derived(given: Notation) -> Notation:
    return given.defining("distance", "relative-distance").let(
        r"\Lambda = \Omega^\top \Omega",
        r"z = x - w",
        r"z_\pm = x - w_\pm",
        r"d_\pm = d(x, w_\pm)",
        r"S = d_+ + d_-",
        r"\varphi' = \frac{\partial \varphi}{\partial e}",
    )


def example() -> Notation:
    """One example x with its winners w₊ and w₋ and any prototype w, for all M and N and any smooth φ.

    The index j runs over the two winners. The page on checks lists this notation.
    """
    unknowns = Notation().signs("j").matrices(r"\Omega", M, N).vectors(r"x w w_\pm", N)
    phi = unknowns.let({r"\Phi": arbitrary("phi")}, r"\varphi(e) = \Phi(e)")
    return _derived(phi.identity(N)).known_as("the book's notation")


def local_example() -> Notation:
    """As `example`, but each winner has a matrix of its own. The distance is read from chapter 7."""
    shared = example().signs("k").matrices(r"\Omega_j", M, N)
    local = shared.without("d_j").defining("local-distance")
    return local.let(r"\Lambda_j = \Omega_j^\top \Omega_j / \lVert \Omega_j \rVert^2")


def example_at(x: Array, W: Array, omega: Array, gamma: float | None = None) -> Notation:
    """As `example`, in numbers. The rows of W are w₊ and w₋. Without a γ, φ is the identity."""
    values = {"x": x, r"w_\pm": W, r"\Omega": omega}
    numbers = _derived(Notation().signs("j").let(values).identity(len(x)))
    if gamma is None:
        return numbers.let(r"\varphi(e) = e", r"\varphi' = 1")
    sigmoid = numbers.let({r"\gamma": float(gamma)}).defining("sigmoid")
    return sigmoid.let(r"\varphi' = \gamma (1 - \varphi) \varphi")


def table_at(
    X: Array, y: Array, W: Array, labels: Array, omega: Array, gamma: float | None = None
) -> Notation:
    """A whole table in numbers, with the package's weights χ. Local matrices are one for each prototype."""
    indices = Notation().counting(r"\mu", P=len(X)).counting("j k", L=len(W))
    own = "_j" if omega.ndim == 3 else ""
    values = {
        r"x^\mu": X,
        "w_j": W,
        rf"\Omega{own}": omega,
        r"\chi_j^\mu": theory.weights(X, y, W, labels, omega, gamma).T,
    }
    return indices.let(
        values,
        rf"\Lambda{own} = \Omega{own}^\top \Omega{own}",
        r"z_j^\mu = x^\mu - w_j",
    ).identity(X.shape[1])

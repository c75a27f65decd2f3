"""Checks of single arguments. Every error names the argument and quotes its value."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from . import Array


def check_integer(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")


def check_number(name: str, value: object, *, least: float = -math.inf, above: float = -math.inf) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if above < number < math.inf and number >= least:
            return number
    bound = ""
    if above > -math.inf:
        bound = f" above {above:g}"
    elif least > -math.inf:
        bound = f" of at least {least:g}"
    raise ValueError(f"{name} must be a finite number{bound}; got {value!r}.")


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_gamma(gamma: object) -> float:
    """Return γ as the kernel takes it, with 0 for the identity."""
    if gamma is None:
        return 0.0
    return check_number("gamma", gamma, above=0)


def check_floats(name: str, value: ArrayLike, *ndims: int, finite: bool = True) -> Array:
    try:
        if np.iscomplexobj(value):
            raise TypeError("they are complex")
        array = np.asarray(value, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}.") from None
    if array.ndim not in ndims or array.size == 0:
        axes = " or ".join(map(str, ndims))
        raise ValueError(f"{name} must be a non-empty array with {axes} axes; got shape {array.shape}.")
    if finite and not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(f"{name} must be finite, but {name}{index.tolist()} is {array[tuple(index)]}.")
    return array


def check_weights(sample_weight: ArrayLike | None, n_rows: int, offset: int = 0) -> Array:
    if sample_weight is None:
        return np.broadcast_to(1.0, n_rows)  # which takes no memory
    if isinstance(sample_weight, np.ma.MaskedArray) and sample_weight.mask.any():
        row = offset + sample_weight.mask.argmax()
        raise ValueError(f"sample_weight is masked in row {row}. Give that row a weight, or zero to leave it out.")
    weight = check_floats("sample_weight", np.asarray(sample_weight), 1)
    if len(weight) != n_rows:
        raise ValueError(f"sample_weight has {len(weight)} entries, but X has {n_rows} rows.")
    if weight.min() < 0:
        raise ValueError(f"sample_weight must not be negative, but row {offset + weight.argmin()} has {weight.min()}.")
    return weight

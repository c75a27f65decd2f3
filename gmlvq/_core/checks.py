"""Checks of single arguments. Every error names the argument and quotes its value."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import Array


def check_integer(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")
    return int(value)


def check_number(
    name: str, value: Any, *, least: float = -np.inf, above: float = -np.inf
) -> float:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    if is_real and above < value < np.inf and value >= least:
        return float(value)
    bound = f" of at least {least:g}" if least > -np.inf else ""
    if above > -np.inf:
        bound = f" above {above:g}"
    raise ValueError(f"{name} must be a finite number{bound}; got {value!r}.")


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str], other: str = "") -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}{other}; got {value!r}.")
    return value


def check_gamma(gamma: Any) -> float:
    """Return γ as the kernel takes it, with zero for the identity."""
    return 0.0 if gamma is None else check_number("gamma", gamma, above=0)


def check_floats(name: str, value: Any, *ndims: int, finite: bool = True) -> Array:
    try:
        if np.iscomplexobj(value):
            raise TypeError("they are complex")
        array = np.asarray(value, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}.") from None
    if array.ndim not in ndims or array.size == 0:
        raise ValueError(
            f"{name} must be a non-empty array with {' or '.join(map(str, ndims))} axes; got shape {array.shape}."
        )
    if finite and not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(
            f"{name} must be finite, but {name}{index.tolist()} is {array[tuple(index)]}."
        )
    return array


def check_weights(sample_weight: Any, n_samples: int, offset: int = 0) -> Array:
    """Return the weights of the samples, of which the first has the number `offset`."""
    if sample_weight is None:
        return np.broadcast_to(1.0, n_samples)  # which takes no memory
    if np.ma.is_masked(sample_weight):
        raise ValueError(
            f"sample_weight is masked in sample {offset + sample_weight.mask.argmax()}. Give it a weight, or zero."
        )
    weight = check_floats("sample_weight", np.asarray(sample_weight), 1)
    if len(weight) != n_samples:
        raise ValueError(
            f"sample_weight has {len(weight)} entries, but X has {n_samples} samples."
        )
    if weight.min() < 0:
        raise ValueError(
            f"sample_weight must not be negative; got {weight.min()} in sample {offset + weight.argmin()}."
        )
    return weight

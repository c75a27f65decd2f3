"""Python's values as JSON. Arrays are set aside, and stand in it by name."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from .._core import Array
from .._fit.columns import Columns
from ..penalties import SCAD, LogDet, Nuclear, Sparse
from ..solvers import BFGS, LBFGS, SGD, VSGD, Waypoint

Json = Any

_OBJECTS = {kind.__name__: kind for kind in (Nuclear, LogDet, SCAD, Sparse, BFGS, LBFGS, SGD, VSGD, Waypoint, Columns)}
_BIT_GENERATORS = {name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")}


def encode(value: Any, arrays: dict[str, Array]) -> Json:
    """Return the JSON for a value, and add its arrays to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case None | bool() | int() | float() | str():
            return value
        case bytes():
            return {"bytes": value.hex()}
        case list():
            return {"list": [encode(item, arrays) for item in value]}
        case tuple() | range() | set() | frozenset():
            return {"tuple": [encode(item, arrays) for item in value]}
        case Mapping():
            return {"mapping": [[encode(key, arrays), encode(item, arrays)] for key, item in value.items()]}
        case pd.Series():
            return {"series": [encode(value.to_numpy(), arrays), _encode_names(value.index, arrays)]}
        case pd.DataFrame():
            return {"frame": [encode(value.to_numpy(), arrays), _encode_names(value.columns, arrays)]}
        case np.random.RandomState():
            return {"random_state": _encode_state(value.get_state(legacy=False), arrays)}
        case np.random.Generator():
            return {"generator": _encode_state(value.bit_generator.state, arrays)}

    if type(value) in _OBJECTS.values():
        contents = {field.name: encode(getattr(value, field.name), arrays) for field in fields(value)}
        return {"object": [type(value).__name__, contents]}
    if not hasattr(value, "__array__"):
        raise TypeError(
            f"Cannot save {value!r}: the file holds no code, so only the package's own solvers and penalties fit in "
            "it. If it is a search's splitter or scorer, save the best_estimator_."
        )
    array = np.asarray(value)
    if array.dtype == object:
        return {"objects": encode(array.tolist(), arrays)}
    name = f"array{len(arrays)}"
    arrays[name] = array
    return {"array": name}


def _encode_names(names: pd.Index, arrays: dict[str, Array]) -> Json:
    return None if isinstance(names, pd.RangeIndex) else encode([str(name) for name in names], arrays)


def _encode_state(state: Mapping[str, Any], arrays: dict[str, Array]) -> Json:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise TypeError(f"Cannot save a random_state on {state['bit_generator']}. Set it to an integer.")
    return encode(state, arrays)


def decode(value: Json, arrays: Mapping[str, Array]) -> Any:
    if not isinstance(value, dict):
        return value
    ((tag, body),) = value.items()
    match tag:
        case "list":
            return [decode(item, arrays) for item in body]
        case "tuple":
            return tuple(decode(item, arrays) for item in body)
        case "bytes":
            return bytes.fromhex(body)
        case "mapping":
            return {decode(key, arrays): decode(item, arrays) for key, item in body}
        case "object":
            kind, contents = body
            return _OBJECTS[kind](**{name: decode(item, arrays) for name, item in contents.items()})
        case "objects":
            return np.array(decode(body, arrays), dtype=object)
        case "array":
            return arrays[body]
        case "series":
            return pd.Series(decode(body[0], arrays), index=decode(body[1], arrays))
        case "frame":
            return pd.DataFrame(decode(body[0], arrays), columns=decode(body[1], arrays))
        case "random_state":
            state = decode(body, arrays)
            name = state[0] if isinstance(state, tuple) else state["bit_generator"]  # a tuple in version 1
            legacy = np.random.RandomState(_BIT_GENERATORS[name]())
            legacy.set_state(state)
            return legacy
        case "generator":
            state = decode(body, arrays)
            bits = _BIT_GENERATORS[state["bit_generator"]]()
            bits.state = state
            return np.random.Generator(bits)
    raise ValueError(f"unknown tag {tag!r}")

"""Saving and loading models: one zip archive of JSON and NumPy arrays, with no pickle in it."""

import json
import os
import secrets
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._core import Array
from ._estimators.columns import Columns
from ._estimators.models import GLVQ, GMLVQ, GRLVQ, LGMLVQ
from .penalties import SCAD, LogDet, Nuclear
from .solvers import BFGS, LBFGS, SGD, VSGD, Waypoint

_VERSION = 2  # version 1 lacks the solvers' line_search, which then takes its default
_MODELS: dict[str, Any] = {model.__name__: model for model in (GMLVQ, GLVQ, GRLVQ, LGMLVQ)}
_OBJECTS: dict[str, Any] = {
    kind.__name__: kind for kind in (Nuclear, LogDet, SCAD, BFGS, LBFGS, SGD, VSGD, Waypoint, Columns)
}
# The format's name for each part of the fitted state, and the attribute that holds it.
_STATE = {name: f"{name}_" for name in ("classes", "prototypes", "prototype_labels", "scale", "temperature")}
_STATE |= {name: f"{name}_" for name in ("cost_history", "n_iter", "converged", "stop_reason", "n_features_in")}
_STATE |= {name: f"{name}_" for name in ("gamma", "penalty", "beta", "solver")}
_STATE |= {name: f"_{name}" for name in ("omega", "columns", "names", "rows_seen", "first_batch")}
_OPTIONAL = {"feature_names_in": "feature_names_in_", "output": "_sklearn_output_config"}
_BIT_GENERATORS = {name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")}


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, list | tuple | range):
        return {"list" if isinstance(value, list) else "tuple": [_encode(item, arrays) for item in value]}
    if isinstance(value, Mapping):
        return {"mapping": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
    if type(value) in _OBJECTS.values():
        return {
            "object": [
                type(value).__name__,
                {field.name: _encode(getattr(value, field.name), arrays) for field in fields(value)},
            ]
        }
    if isinstance(value, np.random.RandomState):
        return {"random_state": _encode(value.get_state(), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": _encode(value.bit_generator.state, arrays)}
    if not hasattr(value, "__array__"):
        raise TypeError(
            f"Cannot save {value!r}: the file holds no code, so only the package's own solvers and penalties fit in it."
        )
    if (array := np.asarray(value)).dtype == object:
        return {"objects": _encode(array.tolist(), arrays)}
    arrays[name := f"array{len(arrays)}"] = array
    return {"array": name}


def _decode(value: Any, arrays: Mapping[str, Array]) -> Any:
    if not isinstance(value, dict):
        return value
    ((tag, body),) = value.items()
    match tag:
        case "list" | "tuple":
            return (list if tag == "list" else tuple)(_decode(item, arrays) for item in body)
        case "bytes":
            return bytes.fromhex(body)
        case "mapping":
            return {_decode(key, arrays): _decode(item, arrays) for key, item in body}
        case "object":
            return _OBJECTS[body[0]](**{name: _decode(item, arrays) for name, item in body[1].items()})
        case "objects":
            return np.array(_decode(body, arrays), dtype=object)
        case "array":
            return arrays[body]
        case "random_state":
            (legacy := np.random.RandomState()).set_state(_decode(body, arrays))
            return legacy
        case "generator":
            state = _decode(body, arrays)
            (bits := _BIT_GENERATORS[state["bit_generator"]]()).state = state
            return np.random.Generator(bits)
    raise ValueError(f"unknown tag {tag!r}")


def save(model: GMLVQ | GLVQ | GRLVQ | LGMLVQ, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to `path`. If that fails, whatever was there stays as it was.

    Examples
    --------
    >>> import tempfile
    >>> from gmlvq import GLVQ, load, save
    >>> model = GLVQ().fit([[0.0], [1.0]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/model.gmlvq")
    ...     load(f"{folder}/model.gmlvq").predict([[0.9]]).tolist()
    ['yes']
    """
    if type(model) not in _MODELS.values():
        raise TypeError(
            f"save takes one of {list(_MODELS)}; got {type(model).__name__}. "
            "Of a pipeline, only the last step can be saved."
        )
    check_is_fitted(model)
    arrays: dict[str, Any] = {}
    header = {
        "format": "gmlvq",
        "version": _VERSION,
        "model": type(model).__name__,
        "parameters": {name: _encode(value, arrays) for name, value in model.get_params(deep=False).items()},
        "state": {
            name: _encode(getattr(model, at), arrays) for name, at in (_STATE | _OPTIONAL).items() if hasattr(model, at)
        },
    }
    path = Path(path).resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path.name}: there is no folder {path.parent}.")
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model that :func:`save` wrote to `path`. Loading runs no code from the file."""
    with open(path, "rb") as file:
        try:
            if file.read(2) != b"PK":
                raise ValueError("it is no zip archive")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].tobytes())
                if header["format"] != "gmlvq" or header["version"] < 1:
                    raise ValueError("its header is not ours")
                if header["version"] <= _VERSION:
                    if member := arrays.zip.testzip():
                        raise ValueError(f"{member} fails its checksum")
                    return _rebuild(header, arrays)
        except MemoryError:
            raise
        except Exception as error:  # zipfile, NumPy and json report damage in many ways
            raise ValueError(f"{os.fspath(path)} is damaged, or is not a saved gmlvq model ({error!r}).") from error
    raise ValueError(
        f"{os.fspath(path)} has format version {header['version']}, but this gmlvq reads up to {_VERSION}. "
        "Upgrade gmlvq."
    )


def _rebuild(header: dict[str, Any], arrays: Mapping[str, Array]) -> Any:
    model = _MODELS[header["model"]](**{name: _decode(value, arrays) for name, value in header["parameters"].items()})
    for name, attribute in (_STATE | _OPTIONAL).items():
        if name in _STATE or name in header["state"]:
            setattr(model, attribute, _decode(header["state"][name], arrays))
    columns = model._columns
    numbers = (model.prototypes_, model._omega, model.scale_, columns.mean, columns.std, columns.F)
    if {array.shape[-1] for array in numbers} != {model.n_features_in_} or len(model.prototypes_) != len(
        model.prototype_labels_
    ):
        raise ValueError("the shapes of its arrays disagree")
    if not all(np.isfinite(array).all() for array in numbers):
        raise ValueError("its arrays are not finite")
    return model

"""Saving and loading models: one zip archive of JSON and NumPy arrays, with no pickle in it."""

import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._core.checks import check_integer, check_number
from .._core.preprocessing import Standardizer
from .._pickles import FORMAT, RENAMED_IN_FILES, migrated
from .options import PENALTIES, SOLVERS
from .state import ATTRIBUTES, Fitted, get_state, set_state

_MODELS = ("GMLVQ", "GLVQ", "GRLVQ", "LGMLVQ", "GMLVQCV")
_OBJECTS = {
    kind.__name__: kind for kind in (Standardizer, *map(type, (PENALTIES | SOLVERS).values()))
}
_BIT_GENERATORS = {
    name: getattr(np.random, name)
    for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write one of the four fitted models, or a `GMLVQCV`, to `path`.

    If that fails, whatever was there stays as it was. A file that is replaced keeps its permissions.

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
    if type(model) is not _model_class(type(model).__name__):
        raise TypeError(
            f"save takes one of {list(_MODELS)}; got {type(model).__name__}. Of another search, save its "
            "best_estimator_. Of a pipeline, only the last step can be saved: pickle it to keep all of it."
        )

    arrays: dict[str, Any] = {}
    header = {"format": "gmlvq", "version": FORMAT} | _described(model, arrays)
    _rebuilt(header, arrays)  # so that no file is written which could not be read
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model that :func:`save` wrote to `path`. Loading runs no code from the file."""
    with Path(path).expanduser().open("rb") as file:
        try:
            if file.read(2) != b"PK":
                raise ValueError("it is no zip archive")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].tobytes())
                if header["format"] != "gmlvq" or header["version"] < 1:
                    raise ValueError("its header is not ours")
                if header["version"] <= FORMAT:
                    if damaged := arrays.zip.testzip():
                        raise ValueError(f"{damaged} fails its checksum")
                    return _rebuilt(header, arrays)
        # zipfile, NumPy and json report damage in many ways. A false shape even gives a MemoryError.
        except Exception as error:
            raise ValueError(
                f"{os.fspath(path)} is damaged, or is not a saved gmlvq model ({error!r})."
            ) from error
    raise ValueError(
        f"{os.fspath(path)} has format version {header['version']}, but this gmlvq reads up to {FORMAT}. Upgrade gmlvq."
    )


@contextmanager
def replacing(path: Any) -> Iterator[BinaryIO]:
    """Yield a draft, which takes the place and the permissions of `path` once it is complete."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        kind = IsADirectoryError if target.is_dir() else OSError
        raise kind(
            f"Cannot write {os.fspath(path)}: it is a folder, a pipe or a device, and not a file."
        )
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {target.name}: there is no folder {target.parent}."
        )

    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _model_class(name: str) -> Any:
    return getattr(sys.modules["gmlvq"], name) if name in _MODELS else None


def _described(model: Any, arrays: dict) -> dict:
    fitted = get_state(model)
    description: dict = {"model": type(model).__name__}
    if hasattr(model, "best_estimator_"):
        description["best"] = _described(model.best_estimator_, arrays)
        state = {"cv_results": model.cv_results_.reset_index().to_dict("list")}
    else:
        state = {name: getattr(fitted, name) for name in ATTRIBUTES}
        state["tail"] = None if fitted.tail == np.inf else fitted.tail  # JSON has no infinity
    state["output"] = vars(model).get("_sklearn_output_config")

    for part, values in {"parameters": model.get_params(deep=False), "state": state}.items():
        description[part] = {
            name: _encode(value, arrays, name) for name, value in values.items()
        }
    return description


def _rebuilt(description: dict, arrays: Mapping) -> Any:
    parameters = _decode_each(description["parameters"], arrays)
    state = _decode_each(description["state"], arrays)
    model = _model_class(description["model"])(**parameters)
    model.set_output(**state.pop("output", None) or {})
    if "best" in description:
        model.best_estimator_ = _rebuilt(description["best"], arrays)
        model.cv_results_ = pd.DataFrame(state["cv_results"]).set_index("candidate")
        return model

    state["tail"] = np.inf if state.get("tail") is None else state["tail"]
    attributes = {ATTRIBUTES.get(name, f"_{name}"): value for name, value in state.items()}
    vars(model).update(migrated(vars(model) | attributes))
    return set_state(model, _checked(get_state(model)))


def _checked(model: Fitted) -> Fitted:
    """Refuse a state that no fit can leave."""
    check_number("temperature", model.temperature, above=0)
    check_number("tail", min(model.tail, 1), above=0)
    check_number("mean_weight", model.mean_weight or 1, above=0)
    check_integer("samples_seen", model.samples_seen)
    check_integer("first_batch", model.first_batch)
    if (np.diff(model.metric.labels) < 0).any() or not np.array_equal(
        np.unique(model.prototype_labels), model.classes
    ):
        raise ValueError("its prototypes' labels are not its classes in order")

    N = model.n_features_in
    mean, std, F = vars(model.standardizer).values()
    factors = (
        np.ones((2, len(model.classes))) if model.class_factors is None else model.class_factors
    )
    finite = [model.scale, mean, std, *F, *model.prototypes, *model.ignored]
    if (
        any(np.shape(vector) != (N,) for vector in (*finite, model.titles, model.values_seen))
        or len(model.prototypes) != len(model.prototype_labels)
        or model.omega.shape != model.metric.shape(model.n_components, N)
        or model.extremes.shape != (2, N)
        or factors.shape != (2, len(model.classes))
    ):
        raise ValueError("the shapes of its arrays disagree")
    if not all(np.isfinite(array).all() for array in (*finite, model.omega, factors)):
        raise ValueError("its arrays are not finite")
    if min(model.scale.min(), std.max(), factors.min()) <= 0 or std.min() < 0:
        raise ValueError("its scales or factors are not positive")
    if not model.metric.norm(model.omega).all():
        raise ValueError("its omega is zero")
    return model


def _encode(value: Any, arrays: dict, name: str) -> Any:
    """Return the JSON for a parameter or an attribute. Its arrays go to `arrays`, and stand in it by name."""

    def encode(value: Any) -> Any:
        match value.item() if isinstance(value, np.generic) else value:
            case None | bool() | int() | float() | str() as scalar:
                return scalar
            case bytes():
                return {"bytes": value.hex()}
            case list():
                return {"list": list(map(encode, value))}
            case tuple() | range() | set() | frozenset():
                return {"tuple": list(map(encode, value))}
            case Mapping():
                return {"mapping": [list(map(encode, pair)) for pair in value.items()]}
            case pd.Series() | pd.DataFrame():
                names = (
                    None
                    if isinstance(value.axes[-1], pd.RangeIndex)
                    else list(map(str, value.axes[-1]))
                )
                return {
                    "series" if value.ndim == 1 else "frame": [
                        encode(value.to_numpy()),
                        encode(names),
                    ]
                }
            case np.random.RandomState():
                return {"random_state": encode(value.get_state(legacy=False))}
            case np.random.Generator():
                return {"generator": encode(value.bit_generator.state)}

        if type(value) in _OBJECTS.values():
            return {
                "object": [
                    type(value).__name__,
                    {f.name: encode(getattr(value, f.name)) for f in fields(value)},
                ]
            }
        if not hasattr(value, "__array__"):
            raise TypeError(
                f"Cannot save {name}={value!r}: the file holds no code, so no function fits in it, and no solver or "
                "penalty but the package's own. Set a callback to None first, and of a search save the "
                "best_estimator_. Otherwise, pickle the model."
            )
        array = np.asarray(value)
        if array.dtype == object:
            return {"objects": encode(array.tolist())}
        key = f"array{len(arrays)}"
        arrays[key] = array
        return {"array": key}

    return encode(value)


def _decode(value: Any, arrays: Mapping) -> Any:
    if isinstance(value, list):
        return [_decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, body),) = value.items()
    if tag == "object":
        kind, contents = body
        return _OBJECTS[RENAMED_IN_FILES.get(kind, kind)](**_decode_each(contents, arrays))
    return arrays[body] if tag == "array" else _DECODERS[tag](_decode(body, arrays))


def _decode_each(values: dict, arrays: Mapping) -> dict:
    return {name: _decode(value, arrays) for name, value in values.items()}


def _random_state(state: Any) -> np.random.RandomState:
    # NumPy gives a state as a tuple or as a mapping.
    name = state[0] if isinstance(state, tuple) else state["bit_generator"]
    random_state = np.random.RandomState(_BIT_GENERATORS[name]())
    random_state.set_state(state)
    return random_state


def _generator(state: dict) -> np.random.Generator:
    bits = _BIT_GENERATORS[state["bit_generator"]]()
    bits.state = state
    return np.random.Generator(bits)


_DECODERS: dict = {
    "list": list,
    "tuple": tuple,
    "mapping": dict,
    "bytes": bytes.fromhex,
    "objects": lambda items: np.array(items, dtype=object),
    "series": lambda pair: pd.Series(*pair),
    "frame": lambda pair: pd.DataFrame(pair[0], columns=pair[1]),
    "random_state": _random_state,
    "generator": _generator,
}

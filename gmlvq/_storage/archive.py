"""The archive, its header and its version."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._core import Array
from .._estimators.base import FORMAT, Estimator, factors_of_format_2, output_of
from .._estimators.models import GLVQ, GMLVQ, GRLVQ, LGMLVQ
from .._files import replacing
from .._search.estimator import GMLVQCV, adopt_choice
from .state import restore, state_of
from .values import Json, decode, encode

_MODELS = {model.__name__: model for model in (GMLVQ, GLVQ, GRLVQ, LGMLVQ, GMLVQCV)}


def save(model: GMLVQ | GLVQ | GRLVQ | LGMLVQ | GMLVQCV, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to `path`. If that fails, whatever was there stays as it was.

    A file that is replaced keeps its permissions.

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
        remedy = "Of a pipeline, only the last step can be saved. Pickle it to keep all of it."
        if hasattr(model, "best_estimator_"):
            remedy = "Of any other search, save its best_estimator_."
        raise TypeError(f"save takes one of {list(_MODELS)}; got {type(model).__name__}. {remedy}")

    arrays: dict[str, Any] = {}
    header = {"format": "gmlvq", "version": FORMAT} | _described(model, arrays)
    _rebuilt(header, arrays, FORMAT)  # so that no file is written which could not be read
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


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
                if header["version"] <= FORMAT:
                    damaged = arrays.zip.testzip()
                    if damaged:
                        raise ValueError(f"{damaged} fails its checksum")
                    return _rebuilt(header, arrays, header["version"])
        except MemoryError:
            raise
        except Exception as error:  # zipfile, NumPy and json report damage in many ways
            raise ValueError(f"{os.fspath(path)} is damaged, or is not a saved gmlvq model ({error!r}).") from error
    raise ValueError(
        f"{os.fspath(path)} has format version {header['version']}, but this gmlvq reads up to {FORMAT}. Upgrade gmlvq."
    )


def _described(model: Estimator | GMLVQCV, arrays: dict[str, Array]) -> Json:
    description = {"model": type(model).__name__, "parameters": _encoded(model.get_params(deep=False), arrays)}
    if not isinstance(model, GMLVQCV):
        return description | {"state": _encoded(state_of(model), arrays)}
    check_is_fitted(model)
    state = {"cv_results": model.cv_results_.reset_index().to_dict("list"), "output": output_of(model)}
    return description | {"state": _encoded(state, arrays), "best": _described(model.best_estimator_, arrays)}


def _encoded(values: Mapping[str, Any], arrays: dict[str, Array]) -> Json:
    return {name: encode(value, arrays) for name, value in values.items()}


def _rebuilt(description: Json, arrays: Mapping[str, Array], version: int) -> Any:
    parameters = {name: decode(value, arrays) for name, value in description["parameters"].items()}
    state = {name: decode(value, arrays) for name, value in description["state"].items()}
    model = _MODELS[description["model"]](**parameters)
    if isinstance(model, GMLVQCV):
        results = pd.DataFrame(state["cv_results"]).set_index("candidate")
        adopt_choice(model, _rebuilt(description["best"], arrays, version), results)
        return model.set_output(**(state["output"] or {}))
    restore(model, state)
    if version < FORMAT:
        model.class_factors_ = factors_of_format_2(model.class_factors_, model.tail_, model.classes_)
    return model

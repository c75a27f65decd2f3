"""A reader for your own dataset, and the data of the thesis and the paper.

That data comes from two generators, and from loaders for three public sets.
A loader reads the folder that the environment variable ``GMLVQ_DATA`` names, if it is set.
Otherwise it downloads its files once into the user's cache. Either way they are verified.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from ._core import Array, Seed
from ._core.checks import check_integer, check_number
from ._toolkit.tables import read_table

__all__ = [
    "load_oil_flow",
    "load_segmentation",
    "load_usps",
    "make_gaussians",
    "make_xor",
    "read_table",
]

_TIMEOUT = 30  # seconds without an answer
_URLS = {
    "segmentation": "https://archive.ics.uci.edu/ml/machine-learning-databases/image/",
    "oil": "https://github.com/lawrennd/datasets_mirror/raw/2eb6dce7501464457465facc7ef9334250efe4b4/three_phase_oil_flow/",
    "usps": "https://hastie.su.domains/ElemStatLearn/datasets/",
}
_SHA256 = {
    "segmentation.test": "2e9e966479d54c6aaec309059376dd9c89c1b46bf3a23aceeefb36d20d93a189",
    "DataTrn.txt": "ff1aeeceb204de936990bc22cc9d0e4ca7094e993a6d723509c60be0b0f2a136",
    "DataTrnLbls.txt": "15e5ce14ca8054ca34b984b8da7d8ffeff682f86af2772911e9deccdd4d438c0",
    "DataVdn.txt": "2faab71737820af032f8d418669dcda5342296cba53116c43fb9e76b45f51710",
    "DataVdnLbls.txt": "b6073b1f0719451cec67cddad533decf6448aa026482f872e211e848007ebbe8",
    "DataTst.txt": "f287fda27a2b6b9e93de22ebed7229d1c57bd7e3154d6291b66f99521816e466",
    "DataTstLbls.txt": "411dcc8d566cf1f9a40bdb16d9d0e2ddf934b534a840e508efd4be4ce5827d2f",
    "zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
    "zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
}
# Copies of USPS differ in their bytes, so they are also known by their pixels (thousandths, as
# little-endian int16) and their labels (as bytes).
_USPS_CONTENT = {
    "zip.train.gz": (
        "19278ce4e0242e481c6dd79ee608eac38d318df582628cd12bb841fdf0568f44",
        "ee5027fd47b76715ac18ca27e72fa1332bde98e0b8ce593b503bb2bdb6c03da0",
    ),
    "zip.test.gz": (
        "9c748d6be2e9da7d29b975c23c281f30a623fe85d17554cdeb3081ad123882f6",
        "0b8b792b8ca1c5c704fd9d5bbd1b261623a359e6c8c65b23db428257beea7800",
    ),
}


def make_gaussians(
    n_samples: int = 200, n_features: int = 10, *, random_state: Seed | Sequence[int] = None
) -> tuple[Array, Array]:
    """Draw the thesis's two Gaussian classes.

    Their centres are (1, …, 1) and (−1, …, −1), and they share the covariance AᵀA, where the
    entries of the square matrix A are uniform on (−1, 1). The labels alternate, so the leading
    samples make a balanced training set and the rest a test set from the same distribution.

    Examples
    --------
    >>> from gmlvq.datasets import make_gaussians
    >>> X, y = make_gaussians(4, 3, random_state=0)
    >>> X.shape, y.tolist()
    ((4, 3), [0, 1, 0, 1])
    """
    P = check_integer("n_samples", n_samples, 2)
    N = check_integer("n_features", n_features)
    rng = np.random.default_rng(random_state)
    y = np.arange(P) % 2
    mixing = rng.uniform(-1, 1, (N, N))
    return rng.standard_normal((P, N)) @ mixing + (1 - 2 * y)[:, None], y


def make_xor(
    n_samples: int = 400,
    *,
    spread: float = 0.35,
    noise: float = 0.5,
    random_state: Seed | Sequence[int] = None,
) -> tuple[Array, Array]:
    """Draw our reading of the paper's XOR problem, with six features.

    Four Gaussian clusters with deviation `spread` sit at (±1, ±1), and the class tells whether
    the two signs differ. Features 1 to 3 are copies of the first coordinate, each with its own
    added `noise`. Feature 4 is the second coordinate, and features 5 and 6 are standard noise.
    """
    P = check_integer("n_samples", n_samples, 4)
    rng = np.random.default_rng(random_state)
    corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])[np.arange(P) % 4]
    plane = corners + check_number("spread", spread, least=0) * rng.standard_normal((P, 2))
    copies = plane[:, :1] + check_number("noise", noise, least=0) * rng.standard_normal((P, 3))
    return np.hstack([copies, plane[:, 1:], rng.standard_normal((P, 2))]), np.arange(P) % 2


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _fetch(
    folder: str, name: str, is_equivalent: Callable[[Path], bool] = lambda path: False
) -> Path:
    import pooch  # not sooner, since importing it warns in a notebook that has no widgets

    local = os.environ.get("GMLVQ_DATA")
    root = Path(local or pooch.os_cache("gmlvq")).expanduser().resolve()
    path = root / folder / name
    url = _URLS[folder] + name
    remedy = f"Download {url} and save it as {path}."
    if path.is_file() and (_sha256(path.read_bytes()) == _SHA256[name] or is_equivalent(path)):
        return path
    if path.exists():
        raise OSError(
            f"{name} is damaged, or is another file: its checksum does not match. {remedy}"
        )
    if local:
        raise FileNotFoundError(f"{name} is not in the folder that GMLVQ_DATA names. {remedy}")
    # Older versions of pooch would wait for ever.
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT)
    try:
        return Path(
            pooch.retrieve(
                url, f"sha256:{_SHA256[name]}", name, path.parent, downloader=downloader
            )
        )
    except (OSError, ValueError) as error:
        raise OSError(f"Could not download {name} ({error}). {remedy}") from None


def _result(X: Array, y: Array, names: list[str], return_X_y: bool) -> Any:
    return (X, y) if return_X_y else Bunch(data=X, target=y, feature_names=names)


def _subset(subset: str, parts: dict[str, str]) -> list[str]:
    if subset != "all" and subset not in parts:
        raise ValueError(f"subset must be one of {['all', *parts]}; got {subset!r}.")
    return list(parts.values()) if subset == "all" else [parts[subset]]


def load_segmentation(*, return_X_y: bool = False) -> Any:
    """Load UCI Image Segmentation: 2100 patches of outdoor scenes, 19 features, seven classes.

    The data is by the Vision Group of the University of Massachusetts (1990, CC BY 4.0). This
    is its large file; the 210 samples of the small one all occur here too. Returns a Bunch with
    ``data``, ``target`` and ``feature_names``, or the first two.
    """
    frame = pd.read_csv(_fetch("segmentation", "segmentation.test"), skiprows=3)
    return _result(
        frame.to_numpy(float),
        frame.index.to_numpy(str),
        list(frame.columns.str.lower()),
        return_X_y,
    )


def load_oil_flow(subset: str = "train", *, return_X_y: bool = False) -> Any:
    """Load Bishop and James's three-phase oil flow data: 12 gamma-ray readings, three kinds of flow.

    `subset` is "train", "validation" or "test", with 1000 samples each, or "all". The result is as
    for :func:`load_segmentation`.
    """
    parts = _subset(subset, {"train": "DataTrn", "validation": "DataVdn", "test": "DataTst"})
    X = np.vstack([np.loadtxt(_fetch("oil", f"{part}.txt")) for part in parts])
    one_hot = np.vstack([np.loadtxt(_fetch("oil", f"{part}Lbls.txt")) for part in parts])
    return _result(
        X, one_hot.argmax(axis=1), [f"beam {i + 1}" for i in range(X.shape[1])], return_X_y
    )


def _has_usps_content(path: Path) -> bool:
    try:
        rows = np.loadtxt(path, ndmin=2)
    except Exception:  # gzip, zlib and the parser each have their own ways to report damage
        return False
    pixels = np.round(1000 * rows[:, 1:]).astype("<i2")
    labels = rows[:, 0].astype("u1")
    return (_sha256(pixels.tobytes()), _sha256(labels.tobytes())) == _USPS_CONTENT[path.name]


def load_usps(subset: str = "all", *, return_X_y: bool = False) -> Any:
    """Load the USPS handwritten digits of Le Cun and colleagues (1990): 16×16 pixels in [−1, 1].

    `subset` is "train" (7291 samples), "test" (2007) or "all". The result is as for
    :func:`load_segmentation`.
    """
    names = _subset(subset, {"train": "zip.train.gz", "test": "zip.test.gz"})
    rows = np.vstack([np.loadtxt(_fetch("usps", name, _has_usps_content)) for name in names])
    pixels = rows[:, 1:].copy()
    return _result(
        pixels,
        rows[:, 0].astype(int),
        [f"pixel {i}" for i in range(pixels.shape[1])],
        return_X_y,
    )

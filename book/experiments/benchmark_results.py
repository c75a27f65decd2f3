"""The recorded benchmark."""

import pandas as pd

from . import recording

_RECORDED = recording.load("benchmark")
_DATASETS = {
    "breast_cancer": "breast cancer",
    "usps": "USPS",
    "segmentation": "Segmentation",
}


def rows(work: str) -> pd.DataFrame:
    return _RECORDED[_RECORDED.work == work].dropna(axis=1, how="all")


FITS = rows("fit").set_index("table").rename(index=_DATASETS)
FITS["ratio"] = FITS[["sklvq", "prosemble"]].min(axis=1) / FITS.gmlvq
_KEPT = [
    f"The times of the other packages on {name} are from an earlier run on the same kind of machine."
    for name in FITS.index[FITS.kept.astype(bool)]
]
ABOUT = " ".join([recording.about("benchmark"), *_KEPT])
SIZES = ", ".join(f"{name} ({P} × {N})" for name, (P, N) in FITS["shape"].items())

"""The recorded benchmark, and how it stands against the targets."""

import numpy as np
import pandas as pd
from scipy.stats import gmean

from experiments import recording

_RECORDED = recording.load("benchmark")
_TABLES = {
    "breast_cancer": "breast cancer",
    "usps": "USPS",
    "segmentation": "Segmentation",
    "meats": "meat spectra",
    "ad_data": "Alzheimer's markers",
    "clouds": "Gaussian clouds",
    "pd_speech": "Parkinson's speech",
    "golub": "leukaemia genes",
}


def rows(work: str) -> pd.DataFrame:
    return _RECORDED[_RECORDED.work == work].dropna(axis=1, how="all")


FITS = rows("fit").set_index("table").rename(index=_TABLES)
FITS["ratio"] = FITS[["sklvq", "prosemble"]].min(axis=1) / FITS.gmlvq
_KEPT = [
    f"The peers' times on {name} are from an earlier run on the same kind of machine."
    for name in FITS.index[FITS.kept.astype(bool)]
]
ABOUT = " ".join([recording.about("benchmark"), *_KEPT])
SIZES = ", ".join(f"{name} ({P} × {N})" for name, (P, N) in FITS["shape"].items())


_THREADS = rows("threads")
_GAINS = _THREADS.one_thread / _THREADS.gmlvq
THREAD_GAINS = _GAINS[_THREADS.P * _THREADS.N > 1e6]  # of the large tables
_TALLEST = rows("size").iloc[-1]
PEAK_SHARE = _TALLEST.peak_bytes / _TALLEST.table_bytes


def targets() -> pd.DataFrame:
    """Return each target with what was measured, and whether that meets it."""
    step, predict, startup = (rows(work).iloc[0] for work in ("sgd_step", "predict", "startup"))
    (_, square), (_, narrow) = rows("evaluation").iterrows()
    (_, wide), (_, short), (_, tall) = rows("size").iterrows()
    lines = [
        ("Fit, against the faster peer: worst table", "≥", 25, "×", FITS.ratio.min()),
        ("The same: geometric mean", "≥", 60, "×", gmean(FITS.ratio)),
        (
            "Default training on wide tables, against the baseline: worst table",
            "≥",
            3,
            "×",
            wide_fits().training_gain.min(),
        ),
        ("One SGD step at N = 30, against sklvq", "≥", 200, "×", step.sklvq / step.gmlvq),
        (
            "Gradient ÷ its bare products, 7291 × 256",
            "≤",
            1.2,
            "×",
            square.gmlvq / square.bare,
        ),
        ("The same, 100,000 × 50", "≤", 2, "×", narrow.gmlvq / narrow.bare),
        (
            "Time with all threads ÷ time with one: worst of seven tables",
            "≤",
            1.1,
            "×",
            1 / _GAINS.min(),
        ),
        (
            "Gain from two threads: worst of three large tables",
            "≥",
            1.5,
            "×",
            THREAD_GAINS.min(),
        ),
        (
            "Predicting a million rows ÷ its bare products",
            "≤",
            2,
            "×",
            predict.gmlvq / predict.bare,
        ),
        ("First fit, with compilation", "≤", 15, " s", startup.first_fit),
        ("First fit after a restart, already compiled", "≤", 1, " s", startup.later_fit),
        ("200 × 20,000 with defaults: time", "≤", 3, " s", wide.gmlvq),
        ("The same: the process's peak memory", "≤", 1, " GB", wide.peak_bytes / 1e9),
        (
            "2,000,000 × 40: that peak ÷ the table's size",
            "≤",
            2.5,
            "×",
            PEAK_SHARE,
        ),
        (
            "The same: time ÷ that for a tenth of the rows",
            "≤",
            12,
            "×",
            tall.gmlvq / short.gmlvq,
        ),
    ]
    return pd.DataFrame(
        {
            work: {
                "target": f"{side} {bound}{unit}",
                "measured": f"{value:#.3g}".rstrip(".") + unit,
                "met": "yes" if (value >= bound if side == "≥" else value <= bound) else "no",
            }
            for work, side, bound, unit, value in lines
        }
    ).T


def wide_fits() -> pd.DataFrame:
    """Return the default fits to wide tables, with their gains and errors against the first release."""
    fits = rows("default_fit").set_index("table").rename(index=_TABLES)
    fits["training"] = fits.gmlvq - fits.gmlvq_fixed
    fits["release_training"] = fits.release - fits.release_fixed
    fits["training_gain"] = fits.release_training / fits.training
    fits["error"] = fits.gmlvq_errors.map(np.mean)
    fits["release_error"] = fits.release_errors.map(np.mean)
    fits["standard_error"] = [
        _standard_error(np.subtract(now, before))
        for now, before in zip(fits.gmlvq_errors, fits.release_errors, strict=True)
    ]
    return fits


def _standard_error(differences: np.ndarray) -> float:
    """Return that of their mean over five-fold splits, corrected for the folds' overlap."""
    return differences.std(ddof=1) * np.sqrt(1 / len(differences) + 1 / 4)

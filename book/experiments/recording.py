"""Runs a list of tasks on all cores, resumably, and keeps their results with a note of the machine."""

import json
import os
import platform
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_info
from tqdm import tqdm

RESULTS = Path(__file__).parent / "results"
Row = dict[str, Any]


def _compact(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _compact(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_compact(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _environment() -> Row:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    processor = next(
        (line.split(":")[1].strip() for line in lines if "model name" in line),
        platform.processor(),
    )
    versions = {
        name: version(name) for name in ("gmlvq", "numpy", "scipy", "scikit-learn", "numba")
    }
    return {
        "processor": processor,
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        **versions,
        "blas": next(
            (pool["architecture"] for pool in threadpool_info() if "architecture" in pool), None
        ),
    }


def _finished(journal: Path) -> dict[str, Row]:
    done = {}
    for line in journal.read_text().splitlines() if journal.exists() else []:
        try:
            entry = json.loads(line)
        except json.JSONDecodeError:  # the line being written when the run was interrupted
            continue
        done[json.dumps(entry["task"])] = entry
    return done


def _timed(function: Callable[..., Row], task: Row) -> Row:
    start = time.perf_counter()
    return {
        "task": task,
        "result": _compact(function(**task)),
        "seconds": time.perf_counter() - start,
    }


def record(
    name: str,
    function: Callable[..., Row],
    tasks: list[Row],
    n_jobs: int = -1,
    folder: Path = RESULTS,
) -> None:
    """Write `function(**task)` for every task to `name`.jsonl. After an interruption, call it again to go on."""
    journal = folder / f"{name}.partial.jsonl"
    done = _finished(journal)
    todo = [task for task in tasks if json.dumps(task) not in done]
    entries = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(
        delayed(_timed)(function, task) for task in todo
    )
    with journal.open("a") as file:
        for entry in tqdm(
            entries, name, len(tasks), initial=len(tasks) - len(todo), file=sys.stderr
        ):
            print("\n" + json.dumps(entry), file=file, flush=True)
            done[json.dumps(entry["task"])] = entry
    ordered = [done[json.dumps(task)] for task in tasks]
    rows = (
        json.dumps(entry["task"] | entry["result"], separators=(",", ":")) + "\n"
        for entry in ordered
    )
    (folder / f"{name}.jsonl").write_text("".join(rows))
    about = _environment() | {
        "core_minutes": round(sum(entry["seconds"] for entry in ordered) / 60, 1)
    }
    (folder / f"{name}.about.json").write_text(json.dumps(about, indent=1) + "\n")
    journal.unlink()


def load(name: str, folder: Path = RESULTS) -> pd.DataFrame:
    """Return the recorded rows."""
    return pd.DataFrame(
        [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]
    )


def about(*names: str) -> str:
    """Say in a sentence where the rows were recorded. Several sets must be from one environment."""
    notes = [json.loads((RESULTS / f"{name}.about.json").read_text()) for name in names]
    minutes = sum(note.pop("core_minutes") for note in notes)
    a = notes[0]
    if any(note != a for note in notes):
        raise ValueError(f"{names} were recorded in different environments. Record them anew.")
    return (
        f"Recorded on {a['cores']} cores of an {a['processor']}, in {minutes:.1f} core-minutes, "
        f"with gmlvq {a['gmlvq']}, Python {a['python']}, "
        f"NumPy {a['numpy']}, SciPy {a['scipy']}, scikit-learn {a['scikit-learn']} and Numba {a['numba']}."
    )

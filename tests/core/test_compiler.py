"""The cache of compiled code, on a copy of the core: it never goes stale, and never stops a fit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gmlvq

CALLER = """
from .compiler import compiled
from .kernel import example_terms

@compiled
def phi():
    return example_terms(3.0, 1.0, 0.0)[0]
"""
CALL = "from core.caller import phi; print(phi(), len(phi.stats.cache_hits))"
FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""


@pytest.fixture
def core(tmp_path):
    shutil.copytree(Path(gmlvq.__file__).with_name("_core"), tmp_path / "core", ignore=lambda *_: ["__pycache__"])
    (tmp_path / "core" / "caller.py").write_text(CALLER)
    return tmp_path / "core"


def call(core, before=""):
    """Return e for d₊ = 3 and d₋ = 1, and whether the code came from the cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(core.parent / "cache")}
    command = [sys.executable, "-B", "-c", before + CALL]
    run = subprocess.run(command, cwd=core.parent, env=environment, capture_output=True, text=True)
    assert not run.returncode, run.stderr
    value, hits = run.stdout.split()
    return float(value), hits == "1"


def test_a_changed_kernel_reaches_the_cached_code_of_another_file(core):
    assert call(core) == (0.5, False)
    assert call(core) == (0.5, True)
    kernel = core / "kernel.py"
    kernel.write_bytes(kernel.read_bytes().replace(b"(d_plus - d_minus) / total", b"(d_minus - d_plus) / total"))
    assert call(core) == (-0.5, False)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_emptied_file_is_compiled_anew_and_mended(core, suffix):
    call(core)
    for file in core.parent.rglob(f"*.{suffix}"):
        file.write_bytes(b"")
    assert call(core) == (0.5, False)
    assert call(core) == (0.5, True)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_only_costs_the_cache(core):
    assert call(core, FULL_DISK) == (0.5, False)
    assert not list(core.parent.rglob("*.nbc"))

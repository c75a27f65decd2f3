"""Compiling with Numba, and a cache on disk that can neither go stale nor stop a fit."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

import numba
from numba.core.base import BaseContext
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult

F = TypeVar("F", bound=Callable[..., object])

# Sums may be reordered, which lets loops vectorise. NaN and infinity keep their meaning.
_compile = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


class _ForgivingCache(FunctionCache):
    """Numba passes on every error of its cache, though compiling again is all that it takes."""

    def load_overload(self, sig: object, target_context: BaseContext) -> CompileResult | None:
        with suppress(Exception):  # unpickling reports damage in many ways
            return super().load_overload(sig, target_context)
        with suppress(OSError):
            self.flush()  # or the damaged index would also refuse the new code
        return None

    def save_overload(self, sig: object, data: CompileResult) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _fingerprint(function: Callable[..., object]) -> str:
    """Sum up all the code that goes into a function: its own file, the kernel, and the options above."""
    here = Path(__file__)
    files = [Path(inspect.getfile(function)), here.with_name("kernel.py"), here]
    source = b"".join(file.read_bytes() for file in files)
    return hashlib.sha256(source).hexdigest()[:12]


def compiled(function: F) -> F:
    """Compile on first use. The function may call compiled ones of its own file and of the kernel."""
    dispatcher = _compile(function)
    with suppress(OSError, RuntimeError):  # with no source or no writable folder, nothing is cached
        # Numba watches only a function's own file, but it names the cached code after the function.
        function.__qualname__ += f"_{_fingerprint(function)}"
        dispatcher._cache = _ForgivingCache(function)  # type: ignore[attr-defined]
    return cast(F, dispatcher)

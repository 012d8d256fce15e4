"""How the CPU kernels are compiled: on first use, and cached on disk."""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    # Full fast-math would assume that no NaN or infinity occurs, and so hide a divergence.
    "fastmath": {"contract", "arcp", "nsz"},
}


@functools.cache
def _cache_folder() -> str:
    """Named after all the kernels' source. numba watches only a kernel's own file, so after an
    edit to a helper in another one it would go on running the old code."""
    package = Path(__file__).parent
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    digest = hashlib.sha256(b"".join(text for text in sources if __name__.encode() in text))
    digest.update(Path(__file__).read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or package / "__pycache__"
    return str(Path(root, f"kernels-{digest.hexdigest()[:12]}"))


def _cached(function: Function, nogil: bool) -> Function:
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, _cache_folder()
    try:
        return cast(Function, numba.njit(cache=True, nogil=nogil, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = usual


def kernel(function: Function) -> Function:
    """It releases the GIL, so that threads run it side by side."""
    return _cached(function, nogil=True)


def brief(function: Function) -> Function:
    """A kernel of a few microseconds. It keeps the GIL, which would take longer to get back."""
    return _cached(function, nogil=False)


def inlined(function: Function) -> Function:
    """For a part of an inner loop, callable only from kernels. It may not allocate arrays: that
    spares it from counting references to the ones it is passed."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))

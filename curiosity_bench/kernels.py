"""How the CPU kernels are compiled: on first use, cached on disk, and without the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # Full fast-math would assume that no NaN or infinity occurs, and so hide a divergence.
    "fastmath": {"contract", "arcp", "nsz"},
}


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """For a part of an inner loop, callable only from kernels. It may not allocate arrays: that
    spares it from counting references to the ones it is passed."""
    options = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))

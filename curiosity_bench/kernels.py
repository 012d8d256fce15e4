"""How the CPU kernels are compiled: on first use, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    # Full fast-math would assume that no NaN or infinity occurs, and so hide a divergence.
    "fastmath": {"contract", "arcp", "nsz"},
}


def kernel(function: Function) -> Function:
    """It releases the GIL, so that threads run it side by side."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def brief(function: Function) -> Function:
    """A kernel of a few microseconds. It keeps the GIL, which would take longer to get back."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """For a part of an inner loop, callable only from kernels. It may not allocate arrays: that
    spares it from counting references to the ones it is passed."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))

"""Kernels over a batch, written once for the CPU's threads and for a GPU.

A kernel's body is a plain `@inlined` function of one item. It may call other such functions, but
not the SIMD ones, and it may use `math` but not numpy's functions, which a GPU lacks.
"""

import functools
import importlib.util
import inspect
import itertools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from curiosity_bench.errors import UsageError
from curiosity_bench.jit.kernels import inlined, kernel
from curiosity_bench.runtime.threads import thread_count, thread_map

_THREADS_PER_BLOCK = 128
_TASKS_PER_THREAD = 4  # so that a thread with cheap rows takes over from one with dear rows

_CPU_LOOP = """
def {name}(first, end, width, {arguments}):
    for row in range(first, end):
        for item in range(width):
            body(row, item, {arguments})
"""
_CUDA_GRID = """
def {name}(rows, width, {arguments}):
    thread = cuda.grid(1)
    if thread < rows * width:
        body(thread // width, thread % width, {arguments})
"""


@functools.cache
def load_cuda() -> Any:
    """Return `numba.cuda`, or raise a `UsageError` that says how to install it."""
    if importlib.util.find_spec("numba_cuda") is None:
        raise UsageError("on a GPU this needs numba-cuda: `pip install '.[cuda]'`.")
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 names it, and numpy 2.5 has none
    return importlib.import_module("numba.cuda")


@functools.lru_cache(4096)
def _cuda_array(*interface: tuple[str, Any]) -> Any:
    """Return numba's view of the memory that the items of a CUDA array `interface` describe.

    Making one takes longer than most kernels do, and torch hands out the same addresses again and
    again. A view owns nothing, so keeping it holds none of the GPU's memory.
    """
    return load_cuda().from_cuda_array_interface(dict(interface), sync=False)


def _converted(value: Any, convert: Callable[[Tensor], Any]) -> Any:
    if isinstance(value, Tensor):
        return convert(value)
    if isinstance(value, tuple):
        parts = [_converted(part, convert) for part in value]
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    return value


def _first_tensor(value: Any) -> Tensor | None:
    if isinstance(value, tuple):
        return next((x for x in map(_first_tensor, value) if x is not None), None)
    return value if isinstance(value, Tensor) else None


class BatchedKernel:
    """It calls `body(row, item, *arguments)` for every item of every row, where its tensors are.

    A row is usually an environment, and an item one of its pixels. On a GPU each item is a thread.
    On the CPU one thread takes a row's items in order. Arguments are numbers, tensors, and tuples
    or named tuples of those. The body sees the tensors as arrays, and writes its results into them.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self._source, self._body = body, inlined(body)
        self.on_cpu = kernel(self._driver(_CPU_LOOP))

    def __call__(self, rows: int, width: int, *arguments: Any) -> None:
        """Run the body on `width` items in each of `rows` rows. A GPU does not wait for it."""
        first = _first_tensor(arguments)
        if first is not None and first.is_cuda:
            self._launch(rows, width, arguments)
            return
        arrays = _converted(arguments, Tensor.numpy)
        if width == 1 or thread_count() == 1:  # a thread would cost more than such rows do
            self.on_cpu(0, rows, width, *arrays)
            return
        tasks = min(rows, _TASKS_PER_THREAD * thread_count())
        spans = itertools.pairwise(rows * task // tasks for task in range(tasks + 1))
        thread_map(lambda span: self.on_cpu(*span, width, *arrays), spans)

    @functools.cached_property
    def on_cuda(self) -> Any:
        """The kernel for a GPU, which takes the rows and the width before the body's arguments."""
        cuda = load_cuda()
        return cuda.jit(self._driver(_CUDA_GRID, cuda=cuda))

    def _launch(self, rows: int, width: int, arguments: tuple) -> None:
        """Queue it on torch's stream, so that it runs in order and a CUDA graph can capture it."""
        cuda, blocks = load_cuda(), -(-rows * width // _THREADS_PER_BLOCK)
        stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
        # Under a default device, each read of a tensor's shape would go through Python.
        with torch._C.DisableTorchFunction():
            arrays = _converted(
                arguments, lambda x: _cuda_array(*x.__cuda_array_interface__.items())
            )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # one thread a drone is a small grid
            self.on_cuda[blocks, _THREADS_PER_BLOCK, stream](rows, width, *arrays)

    def _driver(self, template: str, **names: Any) -> Any:
        """Return a loop round the body with its own arguments, since numba has no `*arguments`."""
        name, count = self._source.__name__, len(inspect.signature(self._source).parameters)
        text = template.format(name=name, arguments=", ".join(f"a{n}" for n in range(count - 2)))
        scope = {"__name__": self._source.__module__, "body": self._body, **names}
        exec(compile(text, inspect.getfile(self._source), "exec"), scope)
        return scope[name]

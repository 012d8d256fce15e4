"""Threads over environments. The heavy work (numba, Embree, SciPy) releases the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool = ThreadPoolExecutor(1)


def use_threads(count: int) -> None:
    """Give `count` threads to both torch and `thread_map`."""
    global _pool
    _pool.shutdown()
    _pool = ThreadPoolExecutor(count)
    torch.set_num_threads(count)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Results in the order of `items`. `function` must not call `thread_map` itself."""
    return list(_pool.map(function, items))


@contextmanager
def single_torch_thread() -> Iterator[None]:
    """Idle OpenMP workers spin, and between small torch calls they would starve `thread_map`."""
    count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(count)

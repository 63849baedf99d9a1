"""Keeps pools of threads, which spin while they wait, from fighting over the cores."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController

SMALL_HEAD = 2_000_000
"""The number of weights up to which a step is too short to be worth sharing among threads."""


def one_scipy_thread() -> AbstractContextManager[object]:
    """Let SciPy's OpenBLAS give way to NumPy's, which has the large products.

    An optimiser alternates between the two, and on two cores that makes a fit six times slower.
    """
    return _scipy_pools().limit(limits=1)


@contextmanager
def torch_threads_for(weights: int) -> Iterator[None]:
    """Train a small head on one thread. Beside a second run, more would be ten times slower."""
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(1 if weights <= SMALL_HEAD else usual)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


@cache
def _scipy_pools() -> ThreadpoolController:
    pools = ThreadpoolController()
    files = [pool["filepath"] for pool in pools.info()]
    return pools.select(filepath=[f for f in files if {"scipy", "scipy.libs"} & {*Path(f).parts}])

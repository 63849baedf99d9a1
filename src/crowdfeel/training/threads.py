"""Keeps two pools of threads from fighting over the cores.

NumPy's and SciPy's wheels each bring their own OpenBLAS, whose idle threads spin. An optimiser
alternates between the two, and on two cores that makes a fit six times slower. The large products
are NumPy's, so SciPy's pool is the one to give way.
"""

from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController


def one_scipy_thread() -> AbstractContextManager[object]:
    return _scipy_pools().limit(limits=1)


@cache
def _scipy_pools() -> ThreadpoolController:
    pools = ThreadpoolController()
    files = [pool["filepath"] for pool in pools.info()]
    return pools.select(filepath=[f for f in files if {"scipy", "scipy.libs"} & {*Path(f).parts}])

"""The time and the memory of whole processes."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    printed: str

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def median(runs):
    middle = statistics.median_low(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == middle)


def apart(function, *values):
    """Call a function in a new process, which has its own peak of memory and its own threads."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        return process.submit(function, *values).result()


def peak_megabytes(usage=None):
    """Return the most memory that a process has held, by default this one."""
    usage = usage or resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def python(*arguments, folder=None, cache=None):
    """Run Python to its end, and return its time and peak memory."""
    environment = os.environ | ({"CROWDFEEL_CACHE": str(cache)} if cache else {})
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as notes:
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=out, stderr=notes, cwd=folder, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        out.seek(0), notes.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{notes.read()}")
        return Run(seconds, peak_megabytes(usage), out.read())


def crowdfeel(*arguments, folder=None, cache=None):
    return python("-m", "crowdfeel", *arguments, folder=folder, cache=cache)

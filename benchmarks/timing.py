"""Clocks, peak memory, and the tables that the benchmarks print."""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits


def cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_of(repeats: int, function, clock=cpu_seconds) -> float:
    """The shortest time of a few calls, in seconds."""
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def command(*arguments) -> None:
    words = [sys.executable, "-m", "bayespanel", *map(str, arguments)]
    subprocess.run(words, check=True, capture_output=True)


def _with_peak(function, arguments: tuple):
    with threadpool_limits(1):
        result = function(*arguments)
    peaks = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return result, round(max(usage.ru_maxrss for usage in peaks) / 1024)


def in_new_process(function, *arguments):
    """The function's result, and the peak resident MiB of a process that did nothing else."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, arguments).result()


@contextmanager
def first_release():
    """Inside the block, a new process imports version 0.1.0, which is taken from git."""
    words = ["git", "-C", Path(__file__).parents[1], "archive", "fa49212", "bayespanel"]
    with tempfile.TemporaryDirectory() as home:
        subprocess.run(["tar", "-xC", home], input=subprocess.check_output(words), check=True)
        sys.path.insert(0, home)
        try:
            yield
        finally:
            sys.path.remove(home)


def show(title: str, rows: list[dict]) -> None:
    table = pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4g}".format)
    print(f"\n{title}\n{table}", flush=True)

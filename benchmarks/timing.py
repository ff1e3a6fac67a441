"""Clocks, and the tables that the benchmarks print."""

import resource
import time

import pandas as pd


def cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_of(repeats: int, function) -> float:
    """The shortest wall time of a few calls, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def show(title: str, rows: list[dict]) -> None:
    table = pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4g}".format)
    print(f"\n{title}\n{table}", flush=True)

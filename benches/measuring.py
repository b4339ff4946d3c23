"""Time and memory, as the benchmarks take them. It imports nothing that would count."""

import time
from pathlib import Path


def timed(work, repeats=1):
    """The least seconds of so many runs, and the result."""
    times = []
    for _ in range(repeats):
        result, start = None, time.perf_counter()  # the last result is freed off the clock
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def best(work, repeats=3):
    """The least seconds of so many runs."""
    return timed(work, repeats)[0]


def peak():
    """This process's own peak memory in MB: `ru_maxrss` would start at its parent's."""
    with Path("/proc/self/status").open() as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024

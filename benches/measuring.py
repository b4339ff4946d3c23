"""Time and memory, as the benchmarks take them. It imports nothing that would count."""

import re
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


def megabytes(field, process="self"):
    """A memory field of a Linux process's status, such as VmRSS."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def peak():
    """This process's own peak memory in MB: `ru_maxrss` would start at its parent's."""
    return megabytes("VmHWM")

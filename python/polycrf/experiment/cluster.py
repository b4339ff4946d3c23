"""A Dask cluster as an executor."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from polycrf.checks import needing_extra
from polycrf.errors import InputError, InputWarning

if TYPE_CHECKING:
    from concurrent.futures import Executor


@contextmanager
def dask_executor(address: str, timeout: float = 10) -> Iterator["Executor"]:
    """The workers of the scheduler at `address`, such as "tcp://10.0.0.1:8786".

    Dask gives a lost worker's job to another. `timeout` is the seconds to wait for the scheduler.
    """
    from concurrent.futures import CancelledError

    with needing_extra("dask", "a cluster"):
        from distributed import Client, KilledWorker
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("give the address that `dask scheduler` printed")
    try:
        client = Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}): give the address that"
            " `dask scheduler` printed"
        ) from error
    with client:
        if not client.nthreads():
            message = f"the scheduler has no workers yet: start some with `dask worker {address}`"
            warnings.warn(message, InputWarning, stacklevel=3)
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise ChildProcessError(
                "one job ended several workers, perhaps for want of memory: raise their"
                " --memory-limit, and run the experiment again to resume it"
            ) from error
        except CancelledError as error:
            raise ConnectionError(
                f"the scheduler at {address} dropped the jobs: run again to resume"
            ) from error

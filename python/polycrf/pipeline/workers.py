"""Spreading tasks over processes that each hold the tagger."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from polycrf.tagger import Tagger

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Task = TypeVar("Task")
Result = TypeVar("Result")

_tagger: Tagger  # These two belong to a worker process.
_interrupted = False


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Workers:
    """Processes that start once there is more than one task. None is one a core."""

    def __init__(self, tagger: Tagger, count: int | None) -> None:
        cores = usable_cores()
        self._tagger, self._count = tagger, min(count or cores, 4 * cores)
        self._pool: Executor | None = None

    def map(
        self, work: Callable[[Tagger, Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """The result of each task, in order. Tasks are read only a few ahead."""
        rest = iter(tasks)
        first = deque(islice(rest, 2))
        alone = len(first) < 2 or self._count == 1
        tasks = chain((first.popleft() for _ in range(len(first))), rest)
        if alone:
            yield from (work(self._tagger, task) for task in tasks)
            return
        from concurrent.futures import BrokenExecutor

        self._pool = self._pool or self._start()
        pending: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                pending.append(self._pool.submit(_run, work, task))
                if len(pending) > 2 * self._count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor as error:
            raise ChildProcessError(
                "a worker process ended early, perhaps for lack of memory: try fewer workers"
            ) from error

    def close(self) -> None:
        """Drop the tasks that have not begun, and end the processes."""
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _start(self) -> "Executor":
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        # A forked worker starts at once, shares the model's memory, and needs nothing pickled.
        context = get_context("fork" if sys.platform == "linux" else "spawn")
        return ProcessPoolExecutor(self._count, context, _begin, (self._tagger,))


def _begin(tagger: Tagger) -> None:
    from threading import Thread

    global _tagger
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _tagger = replace(tagger, threads=1)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(work: Callable[[Tagger, Task], Result], task: Task) -> Result:
    """Ctrl-C ends a task, but never the sending of a result, which would leave the pool hanging."""
    global _interrupted
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if _interrupted:
            raise KeyboardInterrupt
        return work(_tagger, task)
    except KeyboardInterrupt:
        _interrupted = True
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)

"""Ending on `kill` or a closed terminal without leaving a part of someone's mail behind."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from polycrf.files import remove_transients


@contextmanager
def leaving_no_files() -> Iterator[None]:
    """In the block, a signal that would end the process first removes the temporary files."""
    is_main = threading.current_thread() is threading.main_thread()
    ending = [known for known in signal.Signals if is_main and known.name in ("SIGHUP", "SIGTERM")]
    caught = [number for number in ending if signal.getsignal(number) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, _end)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _end(number: int, _frame: object) -> None:
    remove_transients()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)

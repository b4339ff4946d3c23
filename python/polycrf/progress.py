"""How long work reports on itself. The library calls back; only the command line draws."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called now and then with what is being done, how much is done, and the total if it is known."""


def silent(task: str, done: int, total: int | None) -> None:
    """The `Progress` that shows nothing."""

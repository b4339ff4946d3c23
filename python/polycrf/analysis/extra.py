"""The libraries of the extra `[analysis]`."""

from collections.abc import Iterator
from contextlib import contextmanager

from polycrf.errors import InputError


@contextmanager
def needing_extra(purpose: str) -> Iterator[None]:
    """Turns a failed import in the block into a message that says what to install."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {error.name}, from the extra: pip install 'polycrf[analysis]'"
        ) from error

"""Messages and progress bars on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from polycrf.progress import Progress
from polycrf.text.printing import printable as printable

_SECONDS_BETWEEN_LINES = 5


def say(message: str) -> None:
    """Print a message on standard error."""
    click.echo(printable(message), err=True)


def show_warning(message: Warning | str, *_place: object, **_options: object) -> None:
    """Stands in for `warnings.showwarning`: users need no source line."""
    say(f"Warning: {message}")


@contextmanager
def resumable() -> Iterator[None]:
    """On Ctrl-C in the block, says that the work so far is not lost."""
    try:
        yield
    except KeyboardInterrupt:
        say("\nWhat has finished is kept, and the same command goes on from there.")
        raise


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal; elsewhere a line every few seconds."""
    with (_bar if sys.stderr.isatty() else _lines)() as show:
        yield show


@contextmanager
def _lines() -> Iterator[Progress]:
    shown_at = time.monotonic()

    def show(task: str, done: int, total: int | None) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= _SECONDS_BETWEEN_LINES:
            shown_at = time.monotonic()
            say(f"{task}: {done:,}" + (f" of {total:,}" if total else ""))

    yield show


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        rows: dict[tuple[str, int | None], progress.TaskID] = {}

        def show(task: str, done: int, total: int | None) -> None:
            if (task, total) not in rows:
                if rows:
                    bar.remove_task(rows.popitem()[1])
                rows[task, total] = bar.add_task(printable(task), total=total)
            bar.update(rows[task, total], completed=done)

        yield show

"""File formats: a module each, and how a file or folder is recognised as one of them."""

import os
import warnings
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import cast

from polycrf.errors import InputError, InputWarning
from polycrf.formats.source import Format, ReadOptions, Source

__all__ = ["FORMATS", "Format", "ReadOptions", "Source", "get_format", "recognise", "sources_in"]

# Each name, with "_" for "-", is a module of this package that is a `Format`. They are asked in
# this order whether they recognise a source, so the ones that accept the most come last.
FORMATS = [
    "brat",
    "minorthird",
    "mail",
    "sgml",
    "label-studio",
    "jsonl",
    "csv",
    "html",
    "conll",
    "text",
]


def get_format(name: str) -> Format:
    """The format of that name."""
    if name not in FORMATS:
        raise InputError(f"there is no format {name!r}: choose from {', '.join(FORMATS)}")
    return cast(Format, import_module(f"polycrf.formats.{name.replace('-', '_')}"))


def recognise(source: Source) -> str | None:
    """The name of the source's format. None for a binary file, or a folder of separate files."""
    return next((name for name in FORMATS if get_format(name).recognises(source)), None)


def sources_in(source: Source, input_format: str | None = None) -> Iterator[tuple[Source, str]]:
    """A file, or what a folder and those below it hold in order of name, each with its format."""
    if source.is_folder:
        yield from _in_folder(source, input_format)
    elif name := input_format or recognise(source):
        yield source, name
    else:
        raise source.error(
            "this is not a text file in a format that polycrf reads: unpack it if it is"
            ' compressed, and save it as UTF-8 text if it is UTF-16 ("Unicode") or a document'
        )


def read_with_others(paths: Sequence[Path], input_format: str | None) -> set[Path]:
    """The paths that a reader takes in with one of `paths`, and that must not be read twice."""
    taken: set[Path] = set()
    for name in [input_format] if input_format else FORMATS:
        if companions := getattr(get_format(name), "companions", None):
            for source in map(Source.of, paths):
                if (others := companions(source)) and get_format(name).recognises(source):
                    taken.update(others)
    return taken


def _in_folder(folder: Source, input_format: str | None) -> Iterator[tuple[Source, str]]:
    parts = list(_parts(folder, input_format, set()))
    taken = read_with_others([path for path, _ in parts], input_format)
    for path, name in parts:
        if path in taken or not taken.isdisjoint(path.parents):
            continue
        if name:
            yield Source.of(path), name
        else:
            warnings.warn(f"{path}: left out, as it is not UTF-8 text", InputWarning, stacklevel=2)


def _parts(
    folder: Source, input_format: str | None, seen: set[str]
) -> Iterator[tuple[Path, str | None]]:
    """Each file, and each folder that a format reads as a whole, with its format."""
    if (real := os.path.realpath(folder.path)) in seen:
        return
    seen.add(real)
    for name in [input_format] if input_format else FORMATS:
        if get_format(name).recognises(folder):
            yield folder.path, name
            return
    for path in folder.entries():
        if path.is_dir():
            yield from _parts(Source.of(path), input_format, seen)
        elif path.is_file() and (path.suffix or path.stat().st_size):  # not an empty mailbox
            yield path, input_format or recognise(Source.of(path))

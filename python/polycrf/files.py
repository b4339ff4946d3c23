"""Atomic writes, and the container of mapped arrays that models and frozen corpora share."""

import errno
import json
import mmap
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from polycrf.errors import InputError

StrPath: TypeAlias = str | os.PathLike[str]
Arrays: TypeAlias = dict[str, NDArray[Any]]

_KEY = "polycrf"
_OPENING = b'{"__metadata__":{"polycrf":"{\\"kind\\": \\"'
_LENGTH_BYTES = 8  # safetensors opens with the length of its JSON header
_DTYPES = {"BOOL": "?"} | {
    f"{letter}{8 * size}": f"<{letter.lower()}{size}" for letter in "FIU" for size in (1, 2, 4, 8)
}
_transients: list[Path] = []


@contextmanager
def atomic_write(path: StrPath, private: bool = False) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block has ended without an error.

    An existing file keeps its permissions. A new one that is `private` is for its owner alone.
    """
    if _is_device(path):
        with Path(path).open("wb") as device:
            yield device
        return
    with _beside(path, private) as (file, temporary, target):
        yield file
        file.flush()
        os.fsync(file.fileno())
        file.close()
        temporary.replace(target)


def check_writable(path: StrPath) -> None:
    """Raise the OSError that writing `path` would, so that no long work comes before it."""
    if not _is_device(path):
        with _beside(path):
            pass


def any_private(paths: Iterable[StrPath]) -> bool:
    """Whether one of these files or folders, or anything in one, can be read by its owner alone."""
    places = (chain([path], path.rglob("*")) for path in map(Path, paths))
    stored = (path for path in chain.from_iterable(places) if path.is_file() or path.is_dir())
    return any(not path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH) for path in stored)


@contextmanager
def transient(path: Path) -> Iterator[Path]:
    """Removes a temporary file after the block, or sooner by `remove_transients`."""
    _transients.append(path)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
        _transients.remove(path)


def remove_transients() -> None:
    """For a process that is about to end without leaving its blocks."""
    for path in tuple(_transients):
        with suppress(OSError):
            path.unlink()


def _is_device(path: StrPath) -> bool:
    """Whether `path` is a pipe, a terminal or the like, which a rename would destroy."""
    place = Path(path)
    return place.exists() and not place.is_file() and not place.is_dir()


@contextmanager
def _beside(path: StrPath, private: bool = False) -> Iterator[tuple[BinaryIO, Path, Path]]:
    """A temporary file in the folder of `path`, its name, and where `path` leads."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".polycrf-{os.urandom(6).hex()}.tmp"
    try:
        if target.is_dir() or os.fspath(path).endswith(os.sep):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        opener = partial(os.open, mode=0o600 if private or target.exists() else 0o666)
        with transient(temporary), open(temporary, "xb", opener=opener) as file:
            if target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file, temporary, target
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(temporary)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


def write_arrays(
    path: StrPath,
    kind: str,
    version: int,
    meta: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    private: bool = False,
) -> None:
    """Write `arrays` and the JSON value `meta` as one safetensors file."""
    label = json.dumps({"kind": kind, "version": version, "meta": dict(meta)})
    packed = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    content = safetensors.numpy.save(packed, {_KEY: label})
    with atomic_write(path, private) as file:
        file.write(content)


def under(prefix: str, items: Mapping[str, Any]) -> dict[str, Any]:
    """The items with `prefix` and a slash before their names."""
    return {f"{prefix}/{name}": item for name, item in items.items()}


def inside(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that were put `under` this prefix, by their own names."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def stored_kind(path: StrPath) -> str | None:
    """The kind given to `write_arrays`, even if the file was cut since; None for other files."""
    if not Path(path).is_file():
        return None
    with Path(path).open("rb") as file:
        head = file.read(256)[_LENGTH_BYTES:]
    if not head.startswith(_OPENING):
        return None
    return head.removeprefix(_OPENING).partition(b"\\")[0].decode(errors="replace")


def read_arrays(path: StrPath, kind: str, version: int) -> tuple[dict[str, Any], Arrays]:
    """What `write_arrays` wrote. The arrays are read-only views of the mapped file."""
    with Path(path).open("rb") as file:
        found = stored_kind(path)
        if found != kind:
            raise InputError(
                f"this is a {found}, not a {kind}" if found else f"this is not a polycrf {kind}",
                path,
            )
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        # The library checks the layout, but it copies what it loads: the views are made here.
        with safetensors.safe_open(os.fspath(path), "numpy"):
            body = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
        header = json.loads(content[_LENGTH_BYTES:body])
        label = json.loads(header.pop("__metadata__")[_KEY])
        written, meta = int(label["version"]), dict(label["meta"])
        arrays = {}
        for name, entry in header.items():
            start, end = entry["data_offsets"]
            view = np.frombuffer(content, np.uint8, end - start, body + start)
            arrays[name] = view.view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError) as error:
        raise damaged(path, kind) from error
    if written != version:
        remedy = "upgrade polycrf" if written > version else "make it again"
        raise InputError(
            f"this {kind} has format version {written}, and polycrf reads {version}: {remedy}", path
        )
    return meta, arrays


def damaged(path: StrPath, kind: str) -> InputError:
    """The error for a stored file whose content makes no sense."""
    return InputError(f"this {kind} is damaged or cut short: copy or make it again", path)

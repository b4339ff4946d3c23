"""An encoder's vectors on disk, by sentence."""

import json
import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from polycrf.errors import InputWarning

MAX_BYTES = 2 << 30
"""Past this size, the older half of the sentences is forgotten."""

Sentence: TypeAlias = tuple[str, ...]


class VectorCache:
    """A file that processes share. It holds a hash of each sentence, and never its words.

    With no `path` it keeps nothing, and so, after a warning, does one that cannot be used.
    """

    def __init__(self, path: Path | None, encoder: str) -> None:
        self._path, self._encoder = path, encoder
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        if self._path:
            with self._optional():
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(0o600)
                self._database = sqlite3.connect(self._path, timeout=60)
                self._database.execute("CREATE TABLE IF NOT EXISTS v1 (key UNIQUE, vectors)")
        return self

    def __exit__(self, *_: object) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def vectors(
        self,
        sentences: Sequence[Sentence],
        encode: Callable[[Sequence[Sentence]], Sequence[NDArray[np.float16]]],
    ) -> dict[Sentence, NDArray[np.float16]]:
        """Each sentence's vectors. Those that are not kept yet come from `encode`."""
        found: dict[Sentence, NDArray[np.float16]] = {}
        if database := self._database:
            with self._optional():
                for own in sentences:
                    query = "SELECT vectors FROM v1 WHERE key = ?"
                    for (content,) in database.execute(query, [self._key(own)]):
                        found[own] = np.frombuffer(content, np.float16).reshape(len(own), -1)
        missing = [sentence for sentence in sentences if sentence not in found]
        new = dict(zip(missing, encode(missing), strict=True)) if missing else {}
        if new and (database := self._database):
            with self._optional(), database:
                rows = [(self._key(own), vectors.tobytes()) for own, vectors in new.items()]
                database.executemany("INSERT OR IGNORE INTO v1 VALUES (?, ?)", rows)
                _trim(database)
        return found | new

    def _key(self, sentence: Sentence) -> bytes:
        return blake2b(json.dumps([self._encoder, *sentence]).encode(), digest_size=16).digest()

    @contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            warnings.warn(f"{self._path}: going on without this cache: {error}", InputWarning, 2)
            self.__exit__()


def _trim(database: sqlite3.Connection) -> None:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    if (pages - free) * size > MAX_BYTES:
        database.execute("DELETE FROM v1 WHERE rowid <= (SELECT avg(rowid) FROM v1)")

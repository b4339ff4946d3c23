"""Holding a mailbox's decoded messages on disk, so that they can be read in any order."""

import marshal
import os
import zlib
from array import array
from typing import IO, NamedTuple

from polycrf.corpus import Document
from polycrf.pipeline.zones import Stretch


class Zoned(NamedTuple):
    """A document and, if it has mail headers, its zones."""

    document: Document
    stretches: list[Stretch]

    def packed(self) -> bytes:
        """Bytes for `unpack`, without the document's spans."""
        own = self.document
        fields = own.id, own.text, own.meta, own.source, own.line, self.stretches
        return zlib.compress(marshal.dumps(fields), 1)

    @classmethod
    def unpack(cls, record: bytes) -> "Zoned":
        """What `packed` was given."""
        name, text, meta, source, line, stretches = marshal.loads(zlib.decompress(record))
        return cls(Document(name, text, meta=meta, source=source, line=line), stretches)


class Spool:
    """Records in a temporary file, numbered in the order in which they were added."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._edges = array("q", [0])
        self._at_end = True

    def __len__(self) -> int:
        return len(self._edges) - 1

    def append(self, record: bytes) -> None:
        """Add a record."""
        if not self._at_end:
            self._file.seek(0, os.SEEK_END)
            self._at_end = True
        self._file.write(record)
        self._edges.append(self._edges[-1] + len(record))

    def __getitem__(self, number: int) -> bytes:
        self._at_end = False
        self._file.seek(self._edges[number])
        return self._file.read(self._edges[number + 1] - self._edges[number])

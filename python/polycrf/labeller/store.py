"""The output file, which is the only stored state: JSON Lines that `polycrf.read` takes.

Each edit replaces the file atomically, so that it is whole and up to date whenever the process
ends. A line is encoded only when its document changes.
"""

import io
import json
import os
import warnings
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from polycrf.corpus import Corpus, Document, Reviewed
from polycrf.corpus.summary import impossible_transitions
from polycrf.errors import InputError, InputWarning
from polycrf.files import StrPath, atomic_write, check_writable
from polycrf.formats import Source, jsonl, recognise
from polycrf.formats.jsonl.records import Record, read_records
from polycrf.formats.jsonl.spans import document_of
from polycrf.formats.jsonl.writer import write_record
from polycrf.labeller.marks import Marks
from polycrf.writing import LABELLER_KEY

VERSION = 1
_LINES_IN_WRITE = 2048
_NO_DOCUMENT: dict[str, Any] = {"id": "", "text": "", LABELLER_KEY: {"version": VERSION}}
"""The line that holds the choice of labels while nothing is known of any document."""
_NOT_OURS = "polycrf label did not write this, and will not replace it: choose another output"


class ConflictError(InputError):
    """An edit was refused, because it would overwrite one that its author has not seen."""


class _Unwritten(Source):
    """The output as readers will find it."""

    head = json.dumps(_NO_DOCUMENT)


def check_output(path: StrPath) -> None:
    """Refuse an output that could not be written, or read again as JSON Lines."""
    if Path(path).exists() and not Path(path).is_file():
        raise InputError("the labels need a file that can be read again: name one", path)
    if (name := recognise(_Unwritten(Path(path), str(path)))) != "jsonl":
        raise InputError(
            f"the labels are JSON Lines, and a file of this name would be read as {name}:"
            " end the name in .jsonl",
            path,
        )
    check_writable(path)


class Store:
    """The marks of each document of a corpus: those in the file, or else those it came with."""

    def __init__(self, corpus: Corpus, path: StrPath) -> None:
        self.path = Path(path)
        check_output(path)
        self.labels: list[str] = []
        """The labels that are being looked for."""
        self.flag_notes: dict[tuple[int, int], str] = {}
        """What is wrong at each document and offset that has a flag."""
        self._corpus = corpus
        self._strays: list[bytes] = []
        self._stamp = self._current_stamp()
        self.marks = self._imported()
        self._given = {number for number, marks in self.marks.items() if marks}
        if self._stamp is not None:
            self.marks |= self._resumed()
        self._lines = self._encoded(self.marks)

    def save(self, changes: Mapping[int, Marks], labels: Sequence[str]) -> None:
        """Put these documents' marks on disk. If that fails, nothing has changed."""
        if self._current_stamp() not in (self._stamp, None):
            raise ConflictError(
                "another program has changed this file: start polycrf label again", self.path
            )
        lines = self._lines | self._encoded(changes)
        ordered = [*filter(None, map(lines.__getitem__, sorted(lines))), *self._strays]
        first = json.loads(ordered[0]) if ordered else _NO_DOCUMENT
        note = first[LABELLER_KEY] | {"labels": list(labels)}
        ordered[:1] = [_line_of(first | {LABELLER_KEY: note})]
        with atomic_write(self.path, private=True) as file:
            # Few writes, since after each this thread may have to wait for the GIL.
            for at in range(0, len(ordered), _LINES_IN_WRITE):
                file.write(b"".join(ordered[at : at + _LINES_IN_WRITE]))
        _sync_folder(self.path)
        self._stamp, self._lines, self.labels = self._current_stamp(), lines, list(labels)
        self.marks.update(changes)

    def _current_stamp(self) -> tuple[int, int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _encoded(self, marks: Mapping[int, Marks]) -> dict[int, bytes]:
        """Each document's line, which is empty if nothing has been known of it."""
        numbers = [number for number, own in marks.items() if own or number in self._given]
        documents = [
            replace(self._corpus.documents[n], spans=marks[n].spans, reviewed=marks[n].reviewed)
            for n in numbers
        ]
        stream = io.StringIO(newline="")
        jsonl.write_corpus(replace(self._corpus.take(numbers), documents=documents), stream)
        lines = dict.fromkeys(marks, b"")
        for number, line in zip(numbers, stream.getvalue().split("\n"), strict=False):
            flags = {"flags": marks[number].flags} if marks[number].flags else {}
            note = json.dumps({"version": VERSION, **flags})
            lines[number] = f'{line.removesuffix("}")}, "{LABELLER_KEY}": {note}}}\n'.encode()
        return lines

    def _imported(self) -> dict[int, Marks]:
        """The labels of the input. Those with a confidence are a model's, and confirm nothing."""
        corpus = self._corpus
        if corpus.labels is None:
            return {}
        flags = defaultdict(list)
        for found in impossible_transitions(corpus):
            number, at = int(corpus.document_of(found.token)), int(corpus.starts[found.token])
            flags[number].append(at)
            self.flag_notes[number, at] = found.problem
        documents = list(corpus.documents)
        tagged = {d.source for d in documents for s in d.spans or () if s.confidence is not None}
        given = {
            number: document
            for number, document in enumerate(documents)
            # A tagger's `reviewed` names no labels, and only skips what it left out.
            if any(part.labels for part in document.reviewed or ())
            or document.source not in tagged
            or any(span.confidence is None for span in document.spans or ())
        }
        types = sorted({span.label for d in given.values() for span in d.spans or ()})
        return {n: _marks_of(d, types, flags.get(n, ())) for n, d in given.items()}

    def _resumed(self) -> dict[int, Marks]:
        """The marks in the file. They follow the text, as a mailbox may be renumbered."""
        stored = [self._checked(r) for r in read_records(Source(self.path, str(self.path)))]
        if not stored and self.path.read_bytes().strip():
            raise InputError(_NOT_OURS, self.path)
        stored = [entry for entry in stored if entry[1].text or entry[1].spans is not None]
        resumed: dict[int, Marks] = {}
        for by_id in (True, False):
            free: dict[Any, deque[int]] = defaultdict(deque)
            for number, document in enumerate(self._corpus.documents if stored else ()):
                if number not in resumed:
                    free[_identity(document, by_id)].append(number)
            left = []
            for record, document, marks in stored:
                if numbers := free[_identity(document, by_id)]:
                    resumed[numbers.popleft()] = marks
                else:
                    left.append((record, document, marks))
            stored = left
        self._strays = [_line_of(record.fields) for record, _, _ in stored]
        if stored:
            message = f"{len(stored):,} document(s) are not in the input, and stay as they are"
            warnings.warn(f"{self.path}: {message}", InputWarning, stacklevel=2)
        return resumed

    def _checked(self, record: Record) -> tuple[Record, Document, Marks]:
        note = record.fields.get(LABELLER_KEY)
        if not isinstance(note, dict):
            raise record.error(_NOT_OURS)
        if note.get("version") != VERSION:
            raise record.error(
                f"these labels have format version {note.get('version')!r}, and polycrf reads"
                f" {VERSION}: upgrade polycrf"
            )
        flags, labels = note.get("flags", []), note.pop("labels", [])
        if not (_all_of(flags, int) and _all_of(labels, str)):
            raise record.error(f'"{LABELLER_KEY}" is damaged: set it to {{"version": {VERSION}}}')
        self.labels = self.labels or labels
        document = document_of(record, None)
        return record, document, _marks_of(document, self.labels, flags)


def _sync_folder(path: Path) -> None:
    """Make a rename outlast a power cut. Windows and some file systems have no way to."""
    with suppress(OSError):
        folder = os.open(path.resolve().parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _line_of(record: dict[str, Any]) -> bytes:
    stream = io.StringIO(newline="")
    write_record(record, stream)
    return stream.getvalue().encode()


def _identity(document: Document, by_id: bool) -> tuple[str | None, ...]:
    return document.text, document.headers.get("Message-ID"), document.id if by_id else None


def _marks_of(document: Document, types: Sequence[str], flags: Sequence[int]) -> Marks:
    """A document's marks, where text that was checked for everything was checked for `types`."""
    reviewed = document.reviewed
    if reviewed is None:
        reviewed = [] if document.spans is None else [Reviewed(0, len(document.text))]
    parts = (replace(p, labels=tuple(types)) if p.labels is None else p for p in reviewed)
    return Marks(tuple(document.spans or ()), tuple(p for p in parts if p.labels), tuple(flags))


def _all_of(values: object, kind: type) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)

"""The first pass: decode each message, and find its copies, its thread and whom it quotes."""

import re
import warnings
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Document
from polycrf.corpus.replies import mail_threads, message_id, seconds_of
from polycrf.corpus.threads import Indices, ThreadGraph
from polycrf.errors import InputError, InputWarning
from polycrf.formats import mail
from polycrf.pipeline.results import Counts
from polycrf.pipeline.spool import Spool, Zoned
from polycrf.pipeline.workers import Workers
from polycrf.pipeline.zones import QUOTE, Stretch, find_zones
from polycrf.progress import Progress
from polycrf.tagger import Tagger

Input: TypeAlias = Document | mail.RawMessage

TEXT, WITH_HEADERS, MAIL = range(3)
"""Kinds of document. Only from mail, which is no corpus that someone put together, is anything
left out."""
OVERHEAD = 200
"""What a document weighs in a task beside its characters."""

_TASK_BYTES = 1 << 20
_LARGE_BYTES = 1 << 23
_THREAD_FIELDS = ("message-id", "in-reply-to", "references", "subject", "date")
_WORD = re.compile(r"\w+")
_FIRST_WORDS = r"\W{0,99}+(?=((?:\w{1,99}+\W{0,99}+){4,8}+))"
_OPENING, _LATER_OPENING = re.compile(_FIRST_WORDS), re.compile(rf"\n[ \t\r>]*+\n{_FIRST_WORDS}")
_PARAGRAPHS_TRACED = 24
_CHARSET_WARNINGS = 10


class _Facts(NamedTuple):
    """What is kept in memory about each document. A hash of 0 stands for none."""

    kind: int
    size: int
    seconds: int = 0
    identity: int = 0
    """A hash of what names the message."""


class _Entry(NamedTuple):
    record: bytes
    facts: _Facts
    thread_fields: dict[str, str]
    content: int = 0
    """A hash of the message's identity and text."""
    own_openings: Sequence[int] = ()
    """Hashes of the first words of the paragraphs that its sender wrote."""
    quoted_openings: Sequence[int] = ()
    problem: str | None = None


@dataclass(frozen=True, eq=False)
class Survey:
    """What is known about the input. Arrays have an entry for each distinct document."""

    distinct: Indices
    """For each document of the spool: which distinct one it is, or is a duplicate of."""
    places: Indices
    """The number in the spool."""
    kinds: Indices
    sizes: Indices
    ranks: Indices
    """The place in order of date."""
    is_version: NDArray[np.bool_]
    """Whether it came before with another text, as when a list adds a footer to its copy."""
    graph: ThreadGraph
    quoting: Indices
    """Ascending. `quoting[k]` quotes a paragraph of `quoted[k]`, which is in another thread."""
    quoted: Indices


def survey(
    inputs: Iterable[Input], spool: Spool, workers: Workers, counts: Counts, progress: Progress
) -> Survey:
    """Put every readable document into the spool."""
    distinct, places, facts = array("q"), array("q"), array("q")
    own, quotes = _Openings(), _Openings()

    def thread_fields() -> Iterator[dict[str, str]]:
        seen: dict[int, int] = {}
        for entry in _readable(workers.map(_examine_all, _tasks(inputs)), counts):
            number = seen.setdefault(entry.content, len(places)) if entry.content else len(places)
            if number == len(places):
                places.append(len(spool))
                facts.extend(entry.facts)
                own.add(number, entry.own_openings)
                quotes.add(number, entry.quoted_openings)
                yield entry.thread_fields
            distinct.append(number)
            spool.append(entry.record)
            progress("Reading", len(spool), None)

    graph = mail_threads(thread_fields())
    kinds, sizes, seconds, identities = np.reshape(facts, (-1, len(_Facts._fields))).T
    return Survey(
        np.asarray(distinct),
        np.asarray(places),
        kinds.copy(),
        sizes.copy(),
        seconds.argsort(kind="stable").argsort(),
        (identities != 0) & (_first_places(identities, identities) != np.arange(len(places))),
        graph,
        *_across_threads(own, quotes, graph.thread_ids()),
    )


class _Openings:
    """The hash of each paragraph's first words, and its message."""

    def __init__(self) -> None:
        self.hashes, self.messages = array("q"), array("i")

    def add(self, message: int, hashes: Sequence[int]) -> None:
        self.hashes.extend(hashes)
        self.messages.extend([message] * len(hashes))


def _across_threads(own: _Openings, quotes: _Openings, threads: Indices) -> tuple[Indices, Indices]:
    """Who quotes whom, for the paragraphs that nobody wrote in the quote's own thread."""
    written, authors = np.asarray(own.hashes), np.asarray(own.messages)
    wanted, quoting = np.asarray(quotes.hashes), np.asarray(quotes.messages)
    elsewhere = _first_places(written + threads[authors], wanted + threads[quoting]) < 0
    found = _first_places(written, wanted[elsewhere])
    return quoting[elsewhere][found >= 0].astype(np.int64), authors[found[found >= 0]]


def _first_places(values: Indices, wanted: Indices) -> Indices:
    """Where each of `wanted` first occurs in `values`, or -1."""
    if not len(values):
        return np.full(len(wanted), -1)
    order = values.argsort(kind="stable")
    firsts = order[values[order].searchsorted(wanted).clip(max=len(values) - 1)]
    return np.where(values[firsts] == wanted, firsts, -1)


def _tasks(inputs: Iterable[Input]) -> Iterator[list[Input | _Entry | str]]:
    task: list[Input | _Entry | str] = []
    room = _TASK_BYTES
    for item in inputs:
        size = len(item.text if isinstance(item, Document) else item.data or b"")
        # Large attachments would be copied, and pile up, on their way to a worker.
        task.append(_examine(item) if size > _LARGE_BYTES else item)
        room -= size + OVERHEAD
        if room <= 0:
            yield task
            task, room = [], _TASK_BYTES
    if task:
        yield task


def _examine_all(_: Tagger, task: list[Input | _Entry | str]) -> list[_Entry | str]:
    return [item if isinstance(item, _Entry | str) else _examine(item) for item in task]


def _examine(item: Input) -> _Entry | str:
    """The entry of a document, or why it cannot be read."""
    try:
        document = item if isinstance(item, Document) else mail.decode(item)
    except InputError as error:
        return str(error)
    text = document.text
    headers = {name.lower(): value for name, value in document.headers.items()}
    stretches = find_zones(text) if headers else []
    record = Zoned(document, stretches).packed()
    fields = {name: headers[name] for name in _THREAD_FIELDS if name in headers}
    if isinstance(item, Document):
        return _Entry(record, _Facts(WITH_HEADERS if headers else TEXT, len(text)), fields)

    identity = message_id(fields.get("message-id", "")) or "\n".join(
        headers.get(name, "") for name in ("from", "to", "date", "subject")
    )
    own = _openings(text, [stretch for stretch in stretches if stretch[2] < QUOTE])
    quoted = _openings(text, [stretch for stretch in stretches if stretch[2] == QUOTE])
    facts = _Facts(
        MAIL,
        len(text),
        seconds_of(fields.get("date", "")) or 0,
        _hash(identity) if "message-id" in fields or "date" in fields else 0,
    )
    content = _hash(f"{identity}\n{text.rstrip()}")
    return _Entry(record, facts, fields, content, own, quoted, mail.charset_problem(document))


def _openings(text: str, stretches: list[Stretch]) -> list[int]:
    matches = (
        match
        for start, end, _ in stretches
        for match in chain(
            [_OPENING.match(text, start, end)], _LATER_OPENING.finditer(text, start, end)
        )
        if match
    )
    return [_hash(" ".join(_WORD.findall(m[1]))) for m in islice(matches, _PARAGRAPHS_TRACED)]


def _hash(text: str) -> int:
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _readable(results: Iterable[list[_Entry | str]], counts: Counts) -> Iterator[_Entry]:
    garbled = 0
    for entries in results:
        for entry in entries:
            if isinstance(entry, str):
                counts.unreadable += 1
                warnings.warn(entry, mail.UnreadableMessage, stacklevel=2)
                continue
            garbled += bool(entry.problem)
            if entry.problem and garbled <= _CHARSET_WARNINGS:
                warnings.warn(entry.problem, InputWarning, stacklevel=2)
            yield entry
    if garbled > _CHARSET_WARNINGS:
        problem = f"{garbled:,} messages in all have characters that are not in their charset"
        warnings.warn(problem, InputWarning, stacklevel=2)

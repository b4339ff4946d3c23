"""The first pass: decode each message, and find its copies, its thread and whom it quotes."""

import re
import warnings
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Document
from polycrf.corpus.threads import Indices, ThreadGraph, mail_threads, message_id, seconds_of
from polycrf.errors import InputError, InputWarning
from polycrf.formats import mail
from polycrf.pipeline.results import Counts
from polycrf.pipeline.spool import Spool, Zoned
from polycrf.pipeline.workers import Workers
from polycrf.pipeline.zones import QUOTE, find_zones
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
_OPENING_CHARACTERS, _OPENING_WORDS, _FEWEST_WORDS = 400, 12, 4
_QUOTES_TRACED = 8
_CHARSET_WARNINGS = 10


class _Facts(NamedTuple):
    """What is kept in memory about each document. A hash of 0 stands for none."""

    kind: int
    size: int
    seconds: int = 0
    identity: int = 0
    """A hash of what names the message."""
    opening: int = 0
    """A hash of the first words that its sender wrote."""


class _Entry(NamedTuple):
    record: bytes
    facts: _Facts
    thread_fields: dict[str, str]
    content: int = 0
    """A hash of the message's identity and text."""
    quoted_openings: tuple[int, ...] = ()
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
    """Ascending. `quoting[k]` has a quote that opens as `quoted[k]` does."""
    quoted: Indices


def survey(
    inputs: Iterable[Input], spool: Spool, workers: Workers, counts: Counts, progress: Progress
) -> Survey:
    """Put every readable document into the spool."""
    distinct, places, facts, quotes = array("q"), array("q"), array("q"), array("q")

    def thread_fields() -> Iterator[dict[str, str]]:
        seen: dict[int, int] = {}
        for entry in _readable(workers.map(_examine_all, _tasks(inputs)), counts):
            number = seen.setdefault(entry.content, len(places)) if entry.content else len(places)
            if number == len(places):
                places.append(len(spool))
                facts.extend(entry.facts)
                for opening in entry.quoted_openings:
                    quotes.extend((number, opening))
                yield entry.thread_fields
            distinct.append(number)
            spool.append(entry.record)
            progress("Reading", len(spool), None)

    graph = mail_threads(thread_fields())
    kinds, sizes, seconds, identities, openings = np.reshape(facts, (-1, len(_Facts._fields))).T
    quoting, wanted = np.reshape(quotes, (-1, 2)).T
    quoted = _first_places(openings, wanted)
    return Survey(
        np.asarray(distinct),
        np.asarray(places),
        kinds.copy(),
        sizes.copy(),
        seconds.argsort(kind="stable").argsort(),
        (identities != 0) & (_first_places(identities, identities) != np.arange(len(places))),
        graph,
        quoting[quoted >= 0],
        quoted[quoted >= 0],
    )


def _first_places(values: Indices, wanted: Indices) -> Indices:
    """Where each of `wanted` first occurs in `values`, or -1."""
    known, firsts = np.unique(values, return_index=True)
    at = known.searchsorted(wanted).clip(max=len(known) - 1)
    return np.where(known[at] == wanted, firsts[at], -1)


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
    own = (_opening(text, start, end) for start, end, kind in stretches if kind < QUOTE)
    quoted = (_opening(text, start, end) for start, end, kind in stretches if kind == QUOTE)
    facts = _Facts(
        MAIL,
        len(text),
        seconds_of(fields.get("date", "")) or 0,
        _hash(identity) if "message-id" in fields or "date" in fields else 0,
        next(filter(None, own), 0),
    )
    content = _hash(f"{identity}\n{text.rstrip()}")
    traced = tuple(islice(filter(None, quoted), _QUOTES_TRACED))
    return _Entry(record, facts, fields, content, traced, mail.charset_problem(document))


def _opening(text: str, start: int, end: int) -> int:
    words = _WORD.findall(text, start, min(end, start + _OPENING_CHARACTERS))[:_OPENING_WORDS]
    return _hash(" ".join(words)) if len(words) >= _FEWEST_WORDS else 0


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

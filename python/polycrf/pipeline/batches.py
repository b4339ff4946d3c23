"""Dealing whole threads into batches. The input alone decides how, and never the workers."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from polycrf.corpus.threads import Indices, ThreadGraph
from polycrf.pipeline.spool import Spool
from polycrf.pipeline.survey import MAIL, OVERHEAD, TEXT, Survey

BATCH_CHARACTERS = 1 << 19
MAX_THREAD_CHARACTERS = 1 << 21
"""A longer thread is tagged in parts of this size."""
MAX_SOURCE_CHARACTERS = 100_000
"""A longer message is compared only with the quotes in its own thread."""


class Member(NamedTuple):
    """A document of a batch. `Survey` describes the fields."""

    number: int
    record: bytes
    is_mail: bool
    rank: int
    is_version: bool


class Batch(NamedTuple):
    """What a worker needs to tag some threads."""

    members: list[Member]
    """The first `tagged` are to be tagged. The others are there because they are quoted."""
    tagged: int
    graph: ThreadGraph | None
    circles: list[tuple[list[int], list[int]]]
    """Places in `members`: the mail of each thread, and what it quotes from elsewhere."""


def deal(survey: Survey, spool: Spool) -> Iterator[Batch]:
    """Batches of threads, in the order of each thread's first message."""
    parents = survey.graph.parents()
    parts: list[tuple[list[int], list[int]]] = []
    room = BATCH_CHARACTERS
    for part in _parts(survey):
        # Text without headers gets no thread features, so it has batches of its own.
        if parts and (survey.kinds[part[0]] == TEXT) != (survey.kinds[parts[0][0][0]] == TEXT):
            yield _batch(parts, survey, spool)
            parts, room = [], BATCH_CHARACTERS
        own = part.tolist()
        sources = _sources(own, parents, survey)
        parts.append((own, sources))
        room -= sum(survey.sizes[number] + OVERHEAD for number in own + sources)
        if room <= 0:
            yield _batch(parts, survey, spool)
            parts, room = [], BATCH_CHARACTERS
    if parts:
        yield _batch(parts, survey, spool)


def _parts(survey: Survey) -> Iterator[Indices]:
    """The documents of each thread, or of each part of one that is too long."""
    threads = survey.graph.thread_ids()
    order = threads.argsort(kind="stable")
    threads, weights = threads[order], survey.sizes[order] + OVERHEAD
    before = weights.cumsum() - weights
    parts = (before - before[threads.searchsorted(threads)]) // MAX_THREAD_CHARACTERS
    begins = (np.diff(threads, prepend=-1) != 0) | (np.diff(parts, prepend=0) != 0)
    for start, end in pairwise(np.append(begins.nonzero()[0], len(order))):
        yield order[start:end]


def _sources(own: list[int], parents: Indices, survey: Survey) -> list[int]:
    """The other messages that these reply to or quote, as far as there is room for them."""
    found: set[int] = set()
    for number in own:
        if survey.kinds[number] == MAIL:
            low, high = survey.quoting.searchsorted((number, number + 1))
            found.update(survey.quoted[low:high].tolist(), [int(parents[number])])
    sources, room = [], MAX_THREAD_CHARACTERS
    for number in sorted(found.difference(own, [-1])):
        if survey.kinds[number] == MAIL and survey.sizes[number] <= min(
            room, MAX_SOURCE_CHARACTERS
        ):
            sources.append(number)
            room -= survey.sizes[number]
    return sources


def _batch(parts: list[tuple[list[int], list[int]]], survey: Survey, spool: Spool) -> Batch:
    tagged = [number for own, _ in parts for number in own]
    numbers = list(dict.fromkeys(tagged + [number for _, others in parts for number in others]))
    place = {number: at for at, number in enumerate(numbers)}
    members = list(
        map(
            Member,
            numbers,
            map(spool.__getitem__, survey.places[numbers].tolist()),
            (survey.kinds[numbers] == MAIL).tolist(),
            survey.ranks[numbers].tolist(),
            survey.is_version[numbers].tolist(),
        )
    )
    circles = [
        ([place[n] for n in own if members[place[n]].is_mail], [place[n] for n in others])
        for own, others in parts
    ]
    graph = None if survey.kinds[tagged[0]] == TEXT else survey.graph.take(tagged)
    return Batch(members, len(tagged), graph, circles)

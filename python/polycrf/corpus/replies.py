"""Finding in mail headers which message replies to which."""

import re
from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus.threads import DisjointSets, Indices, ThreadGraph

SUBJECT_WINDOW_DAYS = 60
"""A subject joins a reply to a message that is at most this much older."""

_MESSAGE_ID = re.compile(r"<([^<>]+)>")
_SUBJECT_PREFIX = re.compile(
    r"\s*+(?:\[[^\[\]]{0,60}\]|(re|fwd?|aw|wg|sv|vs|antw|odp|res|rif|rv|tr|回复|答复|转发)"
    r" ?(?:\[\d+\]|\(\d+\))?[:\uff1a])"
)


def mail_threads(headers: Iterable[Mapping[str, str]]) -> ThreadGraph:
    """The reply graph of messages with these headers, whose names may be in any letter case.

    A message's parent is its nearest present ancestor in In-Reply-To and References. Without
    those, a "Re:" or "Fwd:" replies to the latest message before it that has its subject. Copies
    of a message share its parent and conversation, and a link that would close a cycle is left out.
    """
    # Identifiers and subjects are held as hashes, 0 for none, so that millions of messages fit.
    names, ancestors, edges, topics = array("q"), array("q"), array("q", [0]), array("q")
    dates, orphans = [], bytearray()
    for fields in headers:
        get = {name.lower(): str(value or "") for name, value in fields.items()}.get
        names.append(hash(message_id(get("message-id", ""))))
        nearest_first = (
            _message_ids(get("in-reply-to", ""))[:1] + _message_ids(get("references", ""))[::-1]
        )
        ancestors.extend(map(hash, nearest_first))
        edges.append(len(ancestors))
        topic, is_reply = _topic(get("subject", ""))
        topics.append(hash(topic))
        dates.append(get("date", ""))
        orphans.append(is_reply and not nearest_first)

    count = len(names)
    # A node is the first message of a name. Those from `count` up stand for absent messages.
    _, firsts, numbers = np.unique(np.append(names, ancestors), True, True)
    nodes = firsts[numbers]
    nodes[nodes >= count] = count + numbers[nodes >= count]
    originals = np.where(np.asarray(names) != 0, nodes[:count], np.arange(count))
    subjects = np.where(originals == np.arange(count), topics, 0)
    by_subject = {
        child: parent
        for same in _same_subjects(subjects, np.asarray(orphans) > 0)
        for child, parent in _subject_links([(i, dates[i], bool(orphans[i])) for i in same])
    }
    conversations, trees = DisjointSets(count + len(firsts)), DisjointSets(count)
    parents = np.full(count, -1, np.int64)
    for index, original in enumerate(map(int, originals)):
        if original != index:
            conversations.merge(index, original)
            parents[index] = parents[original]
            continue
        candidates = [by_subject[index]] if index in by_subject else []
        for node in candidates or nodes[count + edges[index] : count + edges[index + 1]].tolist():
            conversations.merge(index, node)
            if node < count and parents[index] < 0 and trees.merge(index, node):
                parents[index] = node
    replies = np.flatnonzero(parents >= 0)
    return ThreadGraph.assemble(replies, parents[replies], conversations.labels(count), "document")


def message_id(value: str) -> str:
    """The identifier in a Message-ID field, or "" if it has none."""
    return next(iter(_message_ids(value)), "")


def seconds_of(date: str) -> int | None:
    """The time in a Date field, in seconds since 1970. One without a zone counts as UTC."""
    from email.utils import mktime_tz, parsedate_tz

    try:
        return mktime_tz(parsed) if (parsed := parsedate_tz(date)) else None
    except (OverflowError, ValueError):
        return None


def _message_ids(value: str) -> list[str]:
    words = value.split()
    bare = words if len(words) == 1 and words[0] != "<>" else []
    return _MESSAGE_ID.findall("".join(words)) or bare


def _topic(subject: str) -> tuple[str, bool]:
    """The subject without its "Re:" and "[list]" prefixes, and whether one marks a reply."""
    subject = subject.casefold()
    position, is_reply = 0, False
    while prefix := _SUBJECT_PREFIX.match(subject, position):
        position, is_reply = prefix.end(), is_reply or bool(prefix[1])
    topic = " ".join(subject[position:].split())
    return ("" if topic in ("(no subject)", "no subject") else topic), is_reply


def _same_subjects(subjects: Indices, orphans: NDArray[np.bool_]) -> Iterator[list[int]]:
    """The messages of each subject, other than 0, under which one needs a parent."""
    order = np.argsort(subjects, kind="stable")
    wanted, ordered = np.unique(subjects[orphans & (subjects != 0)]), subjects[order]
    for low, high in zip(
        *(ordered.searchsorted(wanted, s) for s in ("left", "right")), strict=True
    ):
        yield order[low:high].tolist()


def _subject_links(messages: list[tuple[int, str, bool]]) -> list[tuple[int, int]]:
    """Child and parent among the `(index, date, needs a parent)` of one subject."""
    timed, seconds = [], None
    for index, date, needs in messages:  # One without a date follows the one before it in the file.
        seconds = seconds if (own := seconds_of(date)) is None else own
        timed.append((seconds, index, needs))
    earliest = next((seconds for seconds, _, _ in timed if seconds is not None), 0)
    ordered = sorted((earliest if s is None else s, index, needs) for s, index, needs in timed)
    return [
        (child, parent)
        for (then, parent, _), (now, child, needs) in pairwise(ordered)
        if needs and now - then <= SUBJECT_WINDOW_DAYS * 86_400
    ]

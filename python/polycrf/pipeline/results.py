"""What tagging files gives."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from polycrf.corpus import Span
from polycrf.corpus.replies import seconds_of
from polycrf.formats.mail.headers import Address, addresses
from polycrf.tagger import Tagged


class Mention(NamedTuple):
    """A name in a message, as a row of a table. The fields of mail are None for other text."""

    message: str
    date: str | None
    sender: str | None
    thread: int | None
    zone: str | None
    text: str
    label: str
    start: int
    end: int
    confidence: float
    name: str
    """The text on one line, without quote marks."""


@dataclass(frozen=True)
class Message(Tagged):
    """A tagged document and, if it is mail, its place in the mailbox."""

    thread: int | None = None
    """Threads count from 1, in the order of their first messages."""
    ends_thread: bool = True
    """Whether no more of its thread follows."""
    left_out: Sequence[Span] = ()
    """What was found in code, in repeated quotes, or with too little confidence."""

    @cached_property
    def _headers(self) -> dict[str, str]:
        return {name.lower(): value for name, value in self.document.headers.items()}

    @property
    def subject(self) -> str | None:
        """The Subject field."""
        return self._headers.get("subject")

    @cached_property
    def date(self) -> str | None:
        """When it was sent, in UTC, as in 2026-03-02T09:12:00Z."""
        if "date" in self._headers and (seconds := seconds_of(self._headers["date"])) is not None:
            with suppress(OverflowError, OSError, ValueError):
                return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
        return None

    @cached_property
    def sender(self) -> str | None:
        """The sender's address, or name if there is no address."""
        return next((person.address or person.name for person in self.people("from")), None)

    def people(self, *fields: str) -> list[Address]:
        """Who is in these header fields, whose names are in lower case."""
        return [person for name in fields for person in addresses(self._headers.get(name, ""))]

    @property
    def mentions(self) -> list[Mention]:
        """The entities, as rows."""
        starts = [zone.start for zone in self.zones]
        return [
            Mention(
                self.document.id,
                self.date,
                self.sender,
                self.thread,
                self.zones[bisect_right(starts, entity.start) - 1].label if starts else None,
                entity.text,
                entity.label,
                entity.start,
                entity.end,
                entity.confidence,
                entity.name,
            )
            for entity in self.entities
        ]


@dataclass
class Counts:
    """What a run has given so far, and what it has left out."""

    documents: int = 0
    messages: int = 0
    """The documents that are mail."""
    mentions: int = 0
    unreadable: int = 0
    """Messages."""
    duplicates: int = 0
    """Messages."""
    repeated: int = 0
    """Mentions in quotes of other messages."""
    in_code: int = 0
    doubtful: int = 0
    """Mentions below the minimum confidence."""

    def __str__(self) -> str:
        noun = "message" if self.messages == self.documents else "document"
        found = f"Found {_many(self.mentions, 'mention')} in {_many(self.documents, noun)}."
        left_out = [
            _many(count, noun) + reason
            for count, noun, reason in (
                (self.unreadable, "unreadable message", ""),
                (self.duplicates, "duplicate message", ""),
                (self.repeated, "mention", " quoted from other messages"),
                (self.in_code, "mention", " in code"),
                (self.doubtful, "mention", " of too little confidence"),
            )
            if count
        ]
        return f"{found} Left out: {', '.join(left_out)}." if left_out else found


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

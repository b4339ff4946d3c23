"""A row for each entity: which mentions are of one person, as far as their thread shows it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from polycrf.formats.mail.headers import Address
from polycrf.pipeline.results import Message

_PERSON_LABELS = ("per", "pers", "person", "name")
_TITLES = frozenset(("mr", "mrs", "ms", "miss", "dr", "prof"))
_WORD = re.compile(r"\w[\w'\u2019-]*")
_ACCENTS = re.compile("[\u0300-\u036f]")
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]| via .*")
_NAME_IN_ADDRESS = re.compile(r"([a-z]{2,})[._]([a-z]{2,})@")
_NOT_A_FIRST_NAME = re.compile(r"(?i)(jr|sr|ii|iii|ph\.?d|md|inc|ltd)\b")

_Name: TypeAlias = tuple[str, ...]
_Key: TypeAlias = tuple[str, str, str]
"""Label, name as it is compared, and address or ""."""


class SummaryRow(NamedTuple):
    """An entity. `forms` are the ways in which it is written, the most frequent first."""

    name: str
    label: str
    mentions: int
    messages: int
    threads: int
    address: str | None
    forms: tuple[str, ...]


@dataclass(slots=True)
class _Tally:
    name: str | None
    """The full name, if the entity is a person who has one."""
    forms: dict[str, int] = field(default_factory=dict)
    messages: int = 0
    threads: int = 0

    def count(self, form: str, mentions: int) -> None:
        self.forms[form] = self.forms.get(form, 0) + mentions


@dataclass(slots=True)
class _Thread:
    people: set[Address] = field(default_factory=set)
    mentions: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """For each label and form, the message of each mention."""
    left_out: set[str] = field(default_factory=set)
    """People who are not counted, but may be the ones that a first name means."""


def summarise(messages: Iterable[Message]) -> list[SummaryRow]:
    """The entities, the most mentioned first. Only unfinished threads are held in memory."""
    tallies: dict[_Key, _Tally] = {}
    threads: dict[int | None, _Thread] = defaultdict(_Thread)
    for number, message in enumerate(messages):
        thread = threads[message.thread]
        thread.people.update(message.people("from", "to", "cc"))
        for entity in message.entities:
            thread.mentions.setdefault((entity.label, entity.name), []).append(number)
        for span in message.left_out:
            if span.label.lower() in _PERSON_LABELS:
                thread.left_out.add(message.text[span.start : span.end])
        if message.ends_thread:
            _add_thread(threads.pop(message.thread), tallies)
    for thread in threads.values():
        _add_thread(thread, tallies)
    _join_across_threads(tallies)
    rows = []
    while tallies:
        (label, _, address), tally = tallies.popitem()
        forms = tuple(sorted(tally.forms, key=lambda form: (-tally.forms[form], form)))
        counts = sum(tally.forms.values()), tally.messages, tally.threads
        rows.append(SummaryRow(tally.name or forms[0], label, *counts, address or None, forms))
    return sorted(rows, key=lambda row: (-row.mentions, row.name, row.label, row.address or ""))


def _add_thread(thread: _Thread, tallies: dict[_Key, _Tally]) -> None:
    written = [form for label, form in thread.mentions if label.lower() in _PERSON_LABELS]
    cast = _Cast(thread.people, [*written, *sorted(thread.left_out)]) if written else None
    messages: dict[_Key, set[int]] = defaultdict(set)
    for (label, form), numbers in thread.mentions.items():
        key, full_name = (label, form.casefold(), ""), None
        if cast and label.lower() in _PERSON_LABELS and (name := cast.meant_by(form)):
            key = label, " ".join(name), cast.address_of(name)
            full_name = cast.spellings[name]
        tallies.setdefault(key, _Tally(full_name)).count(form, len(numbers))
        messages[key].update(numbers)
    for key, distinct in messages.items():
        tallies[key].messages += len(distinct)
        tallies[key].threads += 1


def _join_across_threads(tallies: dict[_Key, _Tally]) -> None:
    """A full name without an address joins the same name with one, if there is only one such."""
    addressed = Counter((label, name) for label, name, address in tallies if address)
    for (label, name, address), tally in list(tallies.items()):
        sole = address and " " in name and addressed[label, name] == 1
        if sole and (bare := tallies.pop((label, name, ""), None)):
            for form, mentions in bare.forms.items():
                tally.count(form, mentions)
            tally.messages += bare.messages
            tally.threads += bare.threads


class _Cast:
    """The people of a thread: those in its headers, and those whom its text names in full."""

    def __init__(self, people: Iterable[Address], written: Iterable[str]) -> None:
        self.spellings: dict[_Name, str] = {}
        self._addresses: dict[_Name, set[str]] = defaultdict(set)
        self._meanings: dict[_Name, set[_Name]] = defaultdict(set)
        named = {person.address.lower() for person in people if person.name}
        for person in sorted(people):
            address = person.address.lower()
            spelling = _full_name(person) if person.name or address not in named else ""
            if name := _name(spelling):
                self._add(name, spelling)
                if address:
                    self._addresses[name].add(address)
                    self._meanings[(address,)].add(name)
        # Longer names come first, so that "Jo Lee" is known as a form of "Jo A. Lee".
        for spelling in sorted(written, key=lambda form: (-len(_name(form)), -len(form))):
            name = _name(spelling)
            if len(name) > 1 and name not in self._meanings:
                self._add(name, spelling)

    def _add(self, name: _Name, spelling: str) -> None:
        self.spellings.setdefault(name, spelling)
        first, last = name[0], name[-1]
        forms = [name, (first,), (last,), name[1:], name[:2]]
        if len(name) > 1:
            forms += [(first, last), (last, first), (first[0], last), (first, last[0])]
        for form in forms:
            self._meanings[form].add(name)

    def meant_by(self, form: str) -> _Name | None:
        """The one person who can be written so."""
        name = _name(form)
        if len(name) > 1 and name in self.spellings:
            return name
        meanings = self._meanings.get(name, ()) if len("".join(name)) > 1 else ()
        if len(meanings) != 1:
            return None
        (meant,) = meanings
        return meant if len(self._addresses[meant]) <= 1 else None

    def address_of(self, name: _Name) -> str:
        """The person's one address, or ""."""
        known = self._addresses[name]
        return next(iter(known)) if len(known) == 1 else ""


def _full_name(person: Address) -> str:
    """ "Jo Lee", from that, from "Lee, Jo (Sales)" or from jo.lee@example.org."""
    if not person.name:
        parts = _NAME_IN_ADDRESS.match(person.address.lower())
        return " ".join(parts.groups()).title() if parts else ""
    last, _, first = _ASIDE.sub("", person.name[:200]).partition(",")
    return " ".join((last if _NOT_A_FIRST_NAME.match(first.strip()) else f"{first} {last}").split())


@lru_cache(1 << 14)
def _name(spelling: str) -> _Name:
    """A name's words without letter case, accents and titles. An address is one word."""
    if "@" in spelling[1:] and " " not in spelling:
        return (spelling.lower(),)
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", spelling.casefold()))
    return tuple(word for word in _WORD.findall(plain) if word not in _TITLES)

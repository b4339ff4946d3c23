"""Strategies that look at one word."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from typing import Any

import numpy as np

from polycrf import _core
from polycrf.errors import InputError
from polycrf.features.description import storable
from polycrf.features.extraction import Extraction


@storable
@dataclass(frozen=True)
class WordRule:
    """The feature class `name`, made by one of the core's rules (see docs/features.md)."""

    name: str
    rule: str
    arguments: tuple[str, ...] = ()

    @cached_property
    def _template(self) -> _core.Template:
        return _core.Template(self.name, self.rule, self.arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return WordRule, (self.name, self.rule, self.arguments)

    def add_to(self, extraction: Extraction) -> None:
        extraction.add_rule(self._template)


def inside(name: str, text: str) -> WordRule:
    """The feature `name` on words that hold `text`, but neither begin nor end with it."""
    return WordRule(name, "inside", (text,))


def ends_with(name: str, text: str) -> WordRule:
    """The feature `name` on words that end with `text`."""
    return WordRule(name, "ends-with", (text,))


def word_list(name: str, words: Iterable[str], *, ignore_case: bool = True) -> WordRule:
    """The feature `name` on the listed words. A model carries the list."""
    if isinstance(words, str):
        raise InputError(f"{name} needs a list of words, not one string")
    listed = tuple(sorted(set(filterfalse(str.isspace, words))))
    return WordRule(name, "one-of-any-case" if ignore_case else "one-of", listed)


@storable
@dataclass(frozen=True)
class Regex:
    """The feature `name` on words in which `re.search` finds `pattern`."""

    name: str
    pattern: str

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern)
        except re.error as error:
            raise InputError(f"{self.name}: bad pattern {self.pattern!r}: {error}") from None

    def add_to(self, extraction: Extraction) -> None:
        words = extraction.words
        found = np.fromiter(map(bool, map(re.compile(self.pattern).search, words.values)), bool)
        extraction.add_flag(self.name, found[words.ids])

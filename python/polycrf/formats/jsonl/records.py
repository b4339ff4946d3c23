"""The JSON objects of a file, whether it has one on each line or is one array."""

import gc
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from polycrf.errors import InputError
from polycrf.formats.source import SURROGATES, Source

MAX_NESTING = 100

_SPACE = re.compile(r"[\s\ufeff]*")
_GAP = re.compile(r"[\s,\ufeff]*")
_ARRAY = re.compile(r"\s*\[\s*[\[{\]]")
_OPEN_OBJECT = re.compile(r"\s*+\{(?:[^\r\n]*[^}\s][ \t]?[,\[{])?[ \t]*+[\r\n]")
"""A first line after which its object goes on."""
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class Record(NamedTuple):
    """One JSON object, the line on which it begins, and its number in the file from 1."""

    fields: dict[str, Any]
    source: Source
    line: int
    number: int

    def key(self, *names: str) -> str | None:
        """The first of `names` that has a value, in the letter case that the record uses."""
        for key in _keys_named(tuple(self.fields), names):
            if self.fields[key] is not None:
                return key
        return None

    def get(self, *names: str) -> Any:
        """The value of `key(*names)`, or None."""
        key = self.key(*names)
        return None if key is None else self.fields[key]

    def error(self, message: str) -> InputError:
        """An error about this record, to raise."""
        return self.source.error(message, self.line)


@lru_cache(maxsize=1024)
def _keys_named(keys: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    """The `keys` that are among `names` in any letter case. Most records have the same keys."""
    return [key for name in names for key in keys if key.lower() == name.lower()]


def whole_number(value: Any) -> int | None:
    """The value as an offset: 4, 4.0 or "4". None for anything else."""
    if type(value) is int:
        return value
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 20:
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else None


def read_records(source: Source) -> Iterator[Record]:
    """Each object in turn. A file with one on each line is streamed."""
    whole = _ARRAY.match(source.head) or _OPEN_OBJECT.match(source.head)
    for number, (line, value) in enumerate((_spread if whole else _lined)(source), start=1):
        if isinstance(value, list) and list(map(type, value)) == [str, dict]:
            value = {**value[1], "text": value[0]}  # spaCy's training pairs
        if not isinstance(value, dict):
            raise source.error('a document must be a JSON object, such as {"text": "..."}', line)
        yield Record(value, source, line, number)


def _lined(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in source.lines():
        line = line.rstrip("\r\n")
        position = 0 if line[:1] == "{" else _skip(_SPACE, line, 0)
        while position < len(line) and not line.startswith(("#", "//"), position):
            value, position = _parse(line, position, source, number)
            yield number, value
            if position < len(line):
                position = _skip(_GAP, line, position)


def _spread(source: Source) -> Iterator[tuple[int, Any]]:
    """The values of an array, or of objects that each take several lines."""
    text = source.text()
    array = _ARRAY.match(text) is not None
    position, counted, line = text.index("[") + 1 if array else 0, 0, 1
    while (position := _skip(_GAP, text, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        if array and text[position] == "]":
            array, position = False, position + 1
            continue
        value, position = _parse(text, position, source, 1)
        yield line, value
    if array:
        raise source.error("the JSON array is not closed: the file may be cut short", line)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _parse(text: str, start: int, source: Source, first_line: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
        brackets = text.count("[", start, end) + text.count("{", start, end)
        if brackets > MAX_NESTING and _is_too_deep(value):
            raise RecursionError
    except json.JSONDecodeError as error:
        raise source.error(
            f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}):"
            " mend or remove the line",
            first_line + error.lineno - 1,
        ) from None
    except (RecursionError, ValueError):
        raise source.error(
            f"this JSON nests more than {MAX_NESTING} deep, or has a number of thousands of digits",
            first_line + text.count("\n", 0, start),
        ) from None
    if _SURROGATE_ESCAPE.search(text, start, end):
        # Half of an emoji, as in a post that was cut short, is no character and cannot be saved.
        value = json.loads(SURROGATES.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    return value, end


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        # The items of all the lists and objects, with no Python loop over them.
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(item, list | dict) for item in level)

"""A message's header fields (RFC 5322), their encoded words (RFC 2047), and the people in them."""

import binascii
import re
from itertools import groupby
from typing import NamedTuple

from polycrf.errors import InputError
from polycrf.formats.mail.charsets import from_base64, to_text
from polycrf.formats.mail.limits import MAX_HEADER_BYTES

ADDRESS_FIELDS = frozenset(("From", "To", "Cc", "Bcc", "Reply-To", "Sender"))

_SINGLE_FIELDS = frozenset(("Date", "Subject", "Message-ID", "Content-Type"))  # The first counts.
_FIELD = re.compile(rb"([!-9;-~]{1,100}+)[ \t]{0,8}+:([^\n]*+(?:\n[ \t][^\n]*+)*+)\n?")
_STRAY_LINES = re.compile(rb"(?:[^\r\n][^\n]*+\n){1,3}?(?=[A-Z][A-Za-z-]{1,40} {0,8}: )")
_BLANK_LINE = re.compile(rb"\r?\n")
_FOLD = re.compile(r"\r?\n[ \t]*")
_WORD = r"=\?([^?\s]{1,60}+)\?([bBqQ])\?([^?]{0,2000}+)\?="
_ENCODED_WORD = re.compile(_WORD)
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*+{_WORD})*")
_SPELLINGS = {"Message-Id": "Message-ID", "Mime-Version": "MIME-Version"}


def split_fields(data: bytes, start: int, end: int) -> tuple[list[tuple[str, bytes]], int]:
    """The names and raw values of the header at `data[start:end]`, and where its body starts."""
    fields = []
    position, stop = start, min(end, start + MAX_HEADER_BYTES + 200)
    while position - start <= MAX_HEADER_BYTES:
        if field := _FIELD.match(data, position, stop):
            name = field[1].decode().title()
            fields.append((_SPELLINGS.get(name, name), field[2]))
            position = field.end()
        elif fields and (stray := _STRAY_LINES.match(data, position, stop)):
            name, value = fields[-1]  # A value was folded without indentation.
            fields[-1] = (name, value + b"\n" + stray[0][:-1])
            position = stray.end()
        else:
            blank = _BLANK_LINE.match(data, position, end)
            return fields, blank.end() if blank else position
    raise InputError(f"its header is over the limit of {MAX_HEADER_BYTES >> 20} MB")


def decode_fields(fields: list[tuple[str, bytes]], charset: str) -> dict[str, str]:
    """Each field as one line of text. The values of a repeated field are joined.

    `charset` is the body's, in which older programs also wrote the header.
    """
    values: dict[str, list[str]] = {}
    for name, raw in fields:
        value = raw.decode() if raw.isascii() and b"\x1b" not in raw else to_text(raw, charset)
        value = _FOLD.sub(" ", value).strip() if "\n" in value else value.strip()
        if "=?" in value:
            value = _decode_addresses(value) if name in ADDRESS_FIELDS else decode_words(value)
        if name not in values or name not in _SINGLE_FIELDS:
            values.setdefault(name, []).append(value)
    return {
        name: (", " if name in ADDRESS_FIELDS else " ").join(dict.fromkeys(parts))
        for name, parts in values.items()
    }


def decode_words(value: str) -> str:
    """The text with its encoded words decoded."""
    return _ENCODED_WORDS.sub(_decode_run, value)


def _decode_run(run: re.Match[str]) -> str:
    """Neighbours in one charset are decoded together, as a character may be split between them."""
    pieces = []
    for charset, words in groupby(_ENCODED_WORD.findall(run[0]), lambda word: word[0].lower()):
        data = b"".join(
            from_base64(text.encode()) if kind in "bB" else binascii.a2b_qp(text.encode(), True)
            for _, kind, text in words
        )
        pieces.append(to_text(data, charset.partition("*")[0]))
    return " ".join("".join(pieces).splitlines())


_QUOTED = r'"(?:[^"\\]|\\.){0,500}+"'
_COMMENT = r"\((?:\\.|[^()]|\([^()]{0,200}+\)){0,500}+\)"
_WORDS_OR_ENCLOSED = re.compile(rf"({_QUOTED}|{_COMMENT})|{_ENCODED_WORDS.pattern}")
_ADDRESS_PIECE = re.compile(rf'{_QUOTED}|{_COMMENT}|<[^<>]*+>|[^"(<,;:]++|.')
_LONGEST_ADDRESS = 320
_SPELLED_AT = re.compile(r"(\S++) at (\S+\.\S+)")


def _decode_addresses(value: str) -> str:
    """Decodes names, in quotes where their punctuation would otherwise part the addresses."""

    def decode(match: re.Match[str]) -> str:
        text = decode_words(match[0])
        if match[1] or not any(mark in text for mark in ",;:"):
            return text
        return '"' + text.strip('"').replace("\\", "\\\\").replace('"', '\\"') + '"'

    return _WORDS_OR_ENCLOSED.sub(decode, value)


class Address(NamedTuple):
    """Someone in an address field. Either part may be empty."""

    name: str
    address: str


def addresses(value: str) -> list[Address]:
    """The people in a decoded field such as From or To.

    Beside the standard forms this reads list archives' `jo at example.org (Jo Lee)`, bare names,
    and `Lee, Jo <jo@example.org>`, which `email.utils.getaddresses` loses or rejects.
    """
    people: list[Address] = []
    pieces: list[str] = []
    after_surname = False
    for piece in [*_ADDRESS_PIECE.findall(value), ";"]:
        if piece == ":":
            pieces = []  # They named a group.
        elif piece not in (",", ";"):
            pieces.append(piece)
        else:
            name, address = _person(pieces)
            lone_word = name and not address and " " not in name and not after_surname
            if after_surname and name:
                name = f"{people.pop().name}, {name}"
            if name or address:
                people.append(Address(name, address))
            pieces, after_surname = [], bool(lone_word) and piece == ","
    return people


def _person(pieces: list[str]) -> Address:
    words, comments, address = [], [], ""
    for piece in pieces:
        if len(piece) > 1 and piece[0] == "<":
            address = re.sub(_COMMENT, "", piece[1:-1][:_LONGEST_ADDRESS]).strip()
        elif len(piece) > 1 and piece[0] == "(":
            comments.append(piece[1:-1].strip())
        else:
            words.append(re.sub(r"\\(.)", r"\1", piece[1:-1]) if piece[0] == '"' else piece)
    phrase = " ".join("".join(words).split())
    spelled = _SPELLED_AT.fullmatch((address or phrase)[:_LONGEST_ADDRESS])
    if not address and (spelled or "@" in phrase):
        address, phrase = phrase, ""
    if spelled:
        address = f"{spelled[1]}@{spelled[2]}"
    name = (phrase or (" ".join(comments) if address else "")).partition(" <")[0].strip(" '")
    return Address("" if name.replace(" at ", "@").lower() == address.lower() else name, address)

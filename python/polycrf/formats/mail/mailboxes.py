"""Recognises mail, and splits a file into its messages without decoding them."""

import re
from collections.abc import Iterator
from functools import partial
from io import BufferedIOBase
from typing import NamedTuple

from polycrf.formats.mail.limits import MAX_MESSAGE_BYTES, TOO_LARGE

_CHUNK = 1 << 20
_LOOKAHEAD = 1 << 10  # More than a separator and the field name after it.

_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+")
_FIELD_NAME = rb"[!-9;-~]{1,100}+[ \t]{0,8}+:"
_ENVELOPE = re.compile(rb"From (?![ \t]*:)[^\n]*+\n")
# Not every program escapes "From " in a body. A separator has a sender and a date, or at least
# follows a blank line and has no words but an address; and a header comes next.
_SEPARATOR = re.compile(
    rb"\nFrom (?:[^\n]{0,200}?\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [^\n]{1,20}?\d:\d\d[^\n]{0,80}+"
    rb"|(?:(?<=\n\nFrom )|(?<=\n\r\nFrom ))(?:-|MAILER-DAEMON|[^\s@]{1,99}+@\S{1,99}+)?[ \r]{0,9}+)"
    rb"\n(?=%b)" % _FIELD_NAME
)
_ESCAPED_FROM = re.compile(rb"\n>(?=>*+From )")
_HEADER_END = re.compile(rb"\n\r?\n")
_KNOWN_FIELD = re.compile(
    rb"(?im)^(from|to|cc|date|subject|message-id|received|return-path|delivered-to|mime-version"
    rb"|content-type|dkim-signature|arc-seal|x-[\w-]{1,60}+)[ \t]{0,8}+:"
)
# A memo or minutes may open with To, Date and Subject too, but has no address or program's field.
_SIGN_OF_MAIL = re.compile(
    rb"(?im)^(?:(?:message-id|return-path|delivered-to|mime-version|content-type|x-[\w-]{1,60}+)"
    rb"[ \t]{0,8}+:|received: (?:from|by) "
    rb"|(?:from|to|cc)[ \t]{0,8}+:.*?(?:@|\w at [\w-]++\.\w|=\?))"
)
_HEADER_START = re.compile(rb"[A-Za-z][\w.-]{0,99}+[ \t]{0,8}+:")
# Thunderbird's own fields come first. Bit 8 marks what stays only until the file is compacted.
_DELETED = re.compile(rb"(?i)(?:X-[^\n]*+\n){0,4}?X-Mozilla-Status: [0-9a-f]{3}[89a-f]\s")


class RawMessage(NamedTuple):
    """A message as stored. It can be pickled, so another process can decode it."""

    data: bytes | None
    """None if the message cannot be had, for the reason in `problem`."""
    path: str
    line: int
    number: int | None
    """Its place in an mbox, from 1. None for a message in a file of its own."""
    problem: str = TOO_LARGE

    @property
    def is_deleted(self) -> bool:
        """Whether it is in an mbox, and the mail program no longer shows it."""
        return self.number is not None and bool(_DELETED.match(self.data or b""))


def is_mail(head: bytes) -> bool:
    """Whether a file that starts with these bytes, a few thousand of them, is a message or mbox."""
    head = _without_preamble(head).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    envelope = _ENVELOPE.match(head)
    header = _HEADER_END.split(head[envelope.end() if envelope else 0 :], 1)[0]
    names = {name.lower() for name in _KNOWN_FIELD.findall(header)}
    if not _HEADER_START.match(header) or len(names) < (1 if envelope else 2):
        return False
    return bool(_SEPARATOR.match(b"\n\n" + head[:_LOOKAHEAD], 1) or _SIGN_OF_MAIL.search(header))


def split_messages(stream: BufferedIOBase, path: str, single: bool = False) -> Iterator[RawMessage]:
    """The messages of an mbox, or the one message of another file. Holds one at a time.

    With `single`, the file is one message even if it starts like an mbox.
    """
    head = stream.read(_CHUNK)
    chunks: Iterator[bytes] = iter(partial(stream.read, _CHUNK), b"")
    if b"\r" in head and b"\n" not in head:  # The line ends of classic Mac OS.
        head = head.replace(b"\r", b"\n")
        chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
    buffer = bytearray(_without_preamble(head))
    line = 1 + head.count(b"\n", 0, len(head) - len(buffer))
    envelope = _ENVELOPE.match(buffer)
    start = envelope.end() if envelope else 0
    if envelope and not single:
        yield from _split_mbox(buffer, start, chunks, path, line)
    else:
        del buffer[:start]
        while len(buffer) <= MAX_MESSAGE_BYTES and (chunk := next(chunks, b"")):
            buffer += chunk
        data = bytes(buffer) if len(buffer) <= MAX_MESSAGE_BYTES else None
        buffer.clear()
        yield RawMessage(data, path, line, None)


def _split_mbox(
    buffer: bytearray, start: int, chunks: Iterator[bytes], path: str, line: int
) -> Iterator[RawMessage]:
    """The current message begins at `buffer[start]`, and its separator is on `line`."""
    number, searched, dropped_lines, too_large, more = 1, start, 0, False, True
    while True:
        separator = _SEPARATOR.search(buffer, searched)
        if separator is None and more:
            del buffer[:start]
            start, searched = 0, max(len(buffer) - _LOOKAHEAD, 0)
            too_large |= searched > MAX_MESSAGE_BYTES
            if too_large:
                dropped_lines += buffer.count(b"\n", 0, searched)
                del buffer[:searched]
                searched = 0
            chunk = next(chunks, b"")
            buffer += chunk
            more = bool(chunk)
            continue
        end = separator.start() + 1 if separator else len(buffer)
        too_large |= end - start > MAX_MESSAGE_BYTES
        yield RawMessage(None if too_large else _unescape(buffer, start, end), path, line, number)
        if separator is None:
            return
        line += 1 + dropped_lines + buffer.count(b"\n", start, end)
        start = searched = separator.end()
        number, dropped_lines, too_large = number + 1, 0, False


def _unescape(buffer: bytearray, start: int, end: int) -> bytes:
    """A message without what the mbox added: a last blank line, and ">" before "From "."""
    if buffer.endswith((b"\n\n", b"\n\r\n"), start, end):
        end -= 1 + (buffer[end - 2] == ord("\r"))
    return _ESCAPED_FROM.sub(b"\n", bytes(memoryview(buffer)[start:end]))


def _without_preamble(head: bytes) -> bytes:
    preamble = _PREAMBLE.match(head)
    return head[preamble.end() :] if preamble else head

"""The text of a MIME message (RFC 2045 and 2046).

Parts are ranges of the message's bytes, found by searching for their boundaries. An attachment is
therefore neither copied nor visited line by line, as it would be by the `email` package.
"""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from polycrf.errors import InputError
from polycrf.formats.mail.charsets import from_base64, to_text
from polycrf.formats.mail.headers import decode_fields, decode_words, split_fields
from polycrf.formats.mail.limits import (
    MAX_MESSAGE_BYTES,
    MAX_MIME_DEPTH,
    MAX_PARTS,
    MAX_TEXT_BYTES,
    TOO_LARGE,
)

_MEDIA_TYPE = re.compile(r'\s*+"?([\w.+-]++/[\w.+-]++)')
_PARAMETER = re.compile(r'[;\s]([\w*-]++)\s{0,9}+=\s*+(?:"([^"]*+)"|([^;\r\n]*+))')
_DELIMITER_END = re.compile(rb"(--)?[ \t\r]*+(?:\n|\Z)")
_ENVELOPE = re.compile(rb"\s*+(?:>?From [^\n]*+\n)?")
_BASE64_BODY = re.compile(rb"(?:[A-Za-z0-9+/=\r\n]++|[ \t]++(?=[\r\n])|(?<=\n)[ \t]++)*+")
_INLINE_IMAGE = re.compile(rb";base64,[A-Za-z0-9+/=\r\n]{200,}+")
_UUENCODED = re.compile(rb"(?m)^[!-M][ -`]*")
_TEXT_TYPES = ("text/plain", "text/html", "text/enriched", "text/markdown")
_MESSAGE_TYPES = ("message/rfc822", "message/global", "message/news")
_SHOWN_FIELDS = ("From", "To", "Cc", "Date", "Subject")


@dataclass
class Contents:
    """Walks one message, and keeps count of what it meets."""

    attachments: list[str] = field(default_factory=list)
    """The file name, or else the type, of each part that is not read."""
    _parts: int = 0
    _text_bytes: int = 0
    _copied_bytes: int = 0

    def message(
        self, data: bytes, start: int, end: int, depth: int = 0
    ) -> tuple[dict[str, str], str]:
        """The header and the text of the message at `data[start:end]`."""
        fields, body = split_fields(data, start, end)
        part = _Part(fields, "text/plain")
        wide = part.charset.lower().startswith(("utf-16", "utf-32", "utf-7"))
        headers = decode_fields(fields, "" if wide else part.charset)
        return headers, self._text(part, data, body, end, depth)

    def _text(self, part: "_Part", data: bytes, start: int, end: int, depth: int) -> str:
        if depth > MAX_MIME_DEPTH:
            raise InputError(f"its parts are nested deeper than the limit of {MAX_MIME_DEPTH}")
        if part.media_type.startswith("multipart/"):
            return self._multipart(part, data, start, end, depth)
        if part.media_type in _MESSAGE_TYPES:
            if part.transfer_encoding in ("base64", "quoted-printable"):
                self._copied_bytes += end - start
                if self._copied_bytes > MAX_MESSAGE_BYTES:
                    raise InputError(TOO_LARGE)
                data = part.decode(data[start:end])
                start, end = 0, len(data)
            envelope = _ENVELOPE.match(data, start, end)
            headers, text = self.message(
                data, envelope.end() if envelope else start, end, depth + 1
            )
            shown = [f"{name}: {headers[name]}\n" for name in _SHOWN_FIELDS if name in headers]
            self._count(sum(map(len, shown)))
            return "".join(("---------- Enclosed message ----------\n", *shown, "\n", text))
        if part.media_type in _TEXT_TYPES and not (part.attached and depth):
            return self._leaf(part, data, start, end)
        self.attachments.append(part.file_name or part.media_type)
        return ""

    def _multipart(self, part: "_Part", data: bytes, start: int, end: int, depth: int) -> str:
        default = "message/rfc822" if part.media_type == "multipart/digest" else "text/plain"
        children = []
        for first, last in _ranges(data, start, end, part.parameters.get("boundary", "").rstrip()):
            self._parts += 1
            if self._parts > MAX_PARTS:
                raise InputError(f"it has more parts than the limit of {MAX_PARTS:,}")
            fields, body = split_fields(data, first, last)
            children.append((_Part(fields, default), body, last))
        if not children:  # The boundary never occurs.
            return self._leaf(part, data, start, end)
        alternatives = part.media_type == "multipart/alternative"
        if alternatives:
            children.sort(key=lambda child: child[0].media_type != "text/plain")
        texts = []
        for child, first, last in children:
            text = self._text(child, data, first, last, depth + 1)
            if text and not text.isspace():
                texts.append(text)
                if alternatives:
                    break
        return "\n\n".join([text.rstrip("\n") for text in texts[:-1]] + texts[-1:])

    def _leaf(self, part: "_Part", data: bytes, start: int, end: int) -> str:
        content = part.decode(data[start:end])
        if part.media_type == "text/html":
            from polycrf.formats.mail.html import declared_charset, html_to_text

            content = _INLINE_IMAGE.sub(b"", content)
            self._count(len(content))
            text = html_to_text(to_text(content, part.charset or declared_charset(content)))
            self._count(max(len(text) - len(content), 0))  # Quote marks can lengthen it.
            return text
        self._count(len(content))
        text = to_text(content, part.charset).replace("\r\n", "\n").replace("\r", "\n")
        flowed = [part.parameters.get(name, "").lower() for name in ("format", "delsp")]
        return _unflow(text) if flowed == ["flowed", "yes"] else text

    def _count(self, size: int) -> None:
        self._text_bytes += size
        if self._text_bytes > MAX_TEXT_BYTES:
            raise InputError(f"its text is over the limit of {MAX_TEXT_BYTES >> 20} MB")


class _Part:
    """What the Content- fields say about a body."""

    def __init__(self, fields: list[tuple[str, bytes]], default_type: str) -> None:
        first = dict(reversed(fields))
        content_type, disposition, encoding = (
            first.get(name, b"").decode(errors="surrogateescape")
            for name in ("Content-Type", "Content-Disposition", "Content-Transfer-Encoding")
        )
        media_type = _MEDIA_TYPE.match(content_type)
        self.media_type = media_type[1].lower() if media_type else default_type
        self.parameters = _parameters(disposition) | _parameters(content_type)
        self.charset = "".join(self.parameters.get("charset", "").split()[:1])
        self.attached = disposition.lstrip().lower().startswith("attachment")
        self.transfer_encoding = "".join(re.findall(r"[\w-]+", encoding.lower())[:1])

    @property
    def file_name(self) -> str:
        name = self.parameters.get("filename") or self.parameters.get("name", "")
        return " ".join(decode_words(to_text(_bytes(name), "")).split())

    def decode(self, body: bytes) -> bytes:
        """The body without its transfer encoding."""
        if self.transfer_encoding == "quoted-printable":
            return binascii.a2b_qp(body)
        if self.transfer_encoding == "base64":
            return _without_base64(body)
        if self.transfer_encoding in ("x-uuencode", "uuencode", "x-uue", "uue"):
            # A line's first character counts its bytes; some encoders write more after those.
            lines = [line[: ((line[0] - 32) * 4 + 5) // 3] for line in _UUENCODED.findall(body)]
            return b"".join(map(binascii.a2b_uu, lines))
        return body


def _without_base64(body: bytes) -> bytes:
    """Decodes a body. Plain text after it, such as a list's footer, stays as it is."""
    encoded = _BASE64_BODY.match(body)
    end = encoded.end() if encoded else 0
    if end < len(body):
        end = body.rfind(b"\n", 0, end) + 1
        return (from_base64(body[:end]) + b"\n" if end else b"") + body[end:]
    return from_base64(body)


def _bytes(value: str) -> bytes:
    return value.encode(errors="surrogateescape")


def _parameters(value: str) -> dict[str, str]:
    """A field's parameters, with the continuations and charsets of RFC 2231 resolved."""
    sections: dict[str, dict[str, str]] = {}
    for key, quoted, bare in _PARAMETER.findall(value):
        name, star, section = key.lower().partition("*")
        sections.setdefault(name, {}).setdefault(star + section, quoted or bare.strip())
    parameters = {}
    for name, parts in sections.items():
        keys = sorted(parts, key=lambda key: (len(key.strip("*")), key))
        text = parts[""] if "" in parts else "".join(parts[key] for key in keys)
        if keys[0].endswith("*") and text.count("'") >= 2:
            charset, _, text = text.split("'", 2)
            text = to_text(unquote_to_bytes(_bytes(text)), charset)
        parameters[name] = text
    return parameters


def _ranges(data: bytes, start: int, end: int, boundary: str) -> Iterator[tuple[int, int]]:
    """Where the parts of a multipart body lie. The closing delimiter may be missing."""
    delimiter = b"\n--" + _bytes(boundary)
    opened, position = None, max(start - 1, 0)
    while boundary and (found := data.find(delimiter, position, end)) >= 0:
        position = found + len(delimiter)
        if rest := _DELIMITER_END.match(data, position, end):
            if opened is not None:
                yield opened, max(opened, found - (data[found - 1] == ord("\r")))
            if rest[1]:
                return
            opened = rest.end()
    if opened is not None:
        yield opened, end


def _unflow(text: str) -> str:
    """Joins the lines that format=flowed with delsp=yes broke, perhaps inside a word (RFC 3676)."""
    pieces: list[str] = []
    open_depth = None  # The quote depth of a line that goes on.
    for line in text.split("\n"):
        content = line.lstrip(">")
        depth, content = len(line) - len(content), content.removeprefix(" ")
        if depth != open_depth or content == "-- ":
            pieces.append("\n" + ">" * depth + " " * bool(depth))
        flows = content.endswith(" ") and content != "-- "
        pieces.append(content[:-1] if flows else content)
        open_depth = depth if flows else None
    return "".join(pieces)[1:]

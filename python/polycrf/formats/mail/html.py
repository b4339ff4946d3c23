"""The text that an HTML message shows, laid out as plain mail, with "> " before quoted lines."""

import re
from collections.abc import Mapping

from lxml import etree

from polycrf.errors import InputError
from polycrf.formats.mail.limits import MAX_HTML_DEPTH

_HIDDEN = frozenset(("script", "style", "title", "template", "xml"))
_LINES_AROUND = {  # How many line ends part an element from its neighbours.
    **dict.fromkeys(("address", "caption", "center", "dd", "div", "dt", "li", "tr"), 1),
    **dict.fromkeys(("article", "aside", "figure", "footer", "header", "nav", "section"), 1),
    **dict.fromkeys(("blockquote", "dl", "hr", "ol", "p", "pre", "table", "ul"), 2),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), 2),
}
_NOT_DISPLAYED = re.compile(r"display\s*+:\s*+none", re.IGNORECASE)
_META_CHARSET = re.compile(rb"""<meta[^<>]{1,200}charset=["']?([\w:.-]{1,40})""", re.IGNORECASE)
_WIDE = (b"utf-16", b"utf-32", b"unicode")
_SPACE = re.compile(r"[ \t\r\n\f\xa0]+")
_MAX_QUOTE_MARKS = 20
_CHUNK = 1 << 14


def declared_charset(html: bytes) -> str:
    """The charset that a <meta> element names, or ""."""
    meta = _META_CHARSET.search(html, 0, 4096)
    # An element that can be read as ASCII is not in UTF-16, whatever it says.
    return meta[1].decode() if meta and not meta[1].lower().startswith(_WIDE) else ""


def html_to_text(html: str) -> str:
    """The visible text. Nothing is fetched or run."""
    layout = _Layout()
    parser = etree.HTMLParser(target=layout, encoding="utf-8")  # type: ignore[arg-type]
    data = html.replace("\0", "").encode() + b"\n"
    for start in range(0, len(data), _CHUNK):  # In pieces, so that a refusal stops the parser.
        parser.feed(data[start : start + _CHUNK])
    parser.close()
    return layout.close()


class _Layout:
    """Receives the parser's events."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._open = [(False, False, 0)]  # For each open element: hidden, preformatted, quotes.
        self._line_ends = 0  # Owed before the next text,
        self._space = ""  # or else this.
        self._quotes = 0  # Of the last text.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_HTML_DEPTH:
            raise InputError(f"its HTML is nested deeper than the limit of {MAX_HTML_DEPTH:,}")
        hidden, preformatted, quotes = self._open[-1]
        hidden |= tag in _HIDDEN or bool(_NOT_DISPLAYED.search(attributes.get("style") or ""))
        quotes = min(quotes + (tag == "blockquote"), _MAX_QUOTE_MARKS)
        self._open.append((hidden, preformatted or tag == "pre", quotes))
        if hidden:
            return
        if tag == "br":
            self._line_ends += 1
        elif tag in ("td", "th"):
            self._space = "\t"
        self._line_ends = max(self._line_ends, _LINES_AROUND.get(tag, 0))

    def end(self, tag: str) -> None:
        if len(self._open) > 1 and not self._open.pop()[0]:
            self._line_ends = max(self._line_ends, _LINES_AROUND.get(tag, 0))

    def data(self, text: str) -> None:
        hidden, preformatted, _ = self._open[-1]
        if hidden:
            return
        if preformatted:
            for number, line in enumerate(text.split("\n")):
                self._line_ends += number > 0
                self._write(line)
            return
        text = _SPACE.sub(" ", text)
        if text.startswith(" "):
            self._space = self._space or " "
        self._write(text.strip(" "))
        if text.endswith(" "):
            self._space = self._space or " "

    def _write(self, text: str) -> None:
        if not text:
            return
        quotes = self._open[-1][2]
        if not self._pieces:
            gap = "> " * quotes
        elif self._line_ends:
            blank_line = "\n" + ("> " * min(quotes, self._quotes)).rstrip()
            gap = blank_line * (self._line_ends > 1) + "\n" + "> " * quotes
        else:
            gap = self._space
        self._pieces += (gap, text)
        self._line_ends, self._space, self._quotes = 0, "", quotes

    def close(self) -> str:
        return "".join(self._pieces)

"""brat stand-off: a text in X.txt, and its annotations in X.ann."""

import re
from collections.abc import Iterator
from pathlib import Path

from polycrf.corpus import Document, Span
from polycrf.formats.offsets import NUMBER, Quote, locate
from polycrf.formats.source import ReadOptions, Source

_EXTENT = rf"{NUMBER} +{NUMBER}"
_TEXT_BOUND = re.compile(rf"T\S*\s+(\S+)\s+({_EXTENT}(?:; ?{_EXTENT})*)(?:\s(.*))?", re.DOTALL)
# Relations, events, attributes, normalisations, notes and equivalences mark no text.
_OTHER = re.compile(r"[REAMN][0-9]\S*\s|[#*]")
_SETTINGS = ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf")


def recognises(source: Source) -> bool:
    """Whether this is an .ann file, or a text with one beside it."""
    if source.is_folder:
        return False
    return source.suffix == ".ann" or (
        source.suffix == ".txt" and _beside(source, ".ann").path.exists()
    )


def companions(source: Source) -> list[Path]:
    """The text of an .ann file, and the collection's settings."""
    if source.suffix != ".ann":
        return []
    return [_beside(source, ".txt").path, *map(source.path.with_name, _SETTINGS)]


def _beside(source: Source, suffix: str) -> Source:
    return source.beside(source.path.stem, suffix)


def read(source: Source, options: ReadOptions) -> Iterator[Document]:
    """The document, with a span for each text-bound annotation."""
    notes, body = _beside(source, ".ann"), _beside(source, ".txt")
    if missing := [half.path.name for half in (notes, body) if not half.path.is_file()]:
        raise source.error(f"brat needs a text and its annotations: put {missing[0]} beside it")
    text = body.text()
    # brat counts a byte-order mark as a character; one that an editor added later is not counted.
    annotations = list(_annotations(notes))
    marked = body.path.stat().st_size > len(text.encode())
    shift = int(marked and _counts_mark(text, annotations))
    quotes = [
        quote._replace(start=quote.start - shift, end=quote.end - shift)
        for _, fragments in annotations
        for quote in fragments
    ]
    found = iter(locate(text, quotes, source=notes.name, text_name=body.path.name))
    spans, broken = [], []
    for label, fragments in annotations:
        pieces: list[Span] = []
        for start, end in sorted(next(found) for _ in fragments):
            # brat cuts a span at each line break.
            if pieces and not text[pieces[-1].end : start].strip():
                start, end = pieces[-1].start, max(end, pieces.pop().end)
            pieces.append(Span(start, end, label))
        spans += pieces
        if len(pieces) > 1:
            broken.append(fragments[0].line)
    if broken:
        message = f"discontinuous annotations ({len(broken)}) are read as a span for each piece"
        notes.warn(message, broken[0])
    spans.sort(key=lambda span: span.start)
    yield Document(body.path.stem, text, spans, source=notes.name)


def _counts_mark(text: str, annotations: list[tuple[str, list[Quote]]]) -> bool:
    first = min((fragments[0] for _, fragments in annotations), key=lambda q: q.start, default=None)
    return first is not None and text[first.start - 1 : first.end - 1] == first.text


def _annotations(notes: Source) -> Iterator[tuple[str, list[Quote]]]:
    """Each text-bound annotation's type and fragments."""
    for number, line in notes.lines():
        if not line.strip() or _OTHER.match(line.lstrip()):
            continue
        if not (match := _TEXT_BOUND.fullmatch(line.lstrip())):
            raise notes.error("expected a brat annotation, like 'T1\\tPerson 0 3\\tAnn'", number)
        fragments, quoted = [], (match[3] or "").rstrip("\r\n")
        extents = [tuple(map(int, extent.split())) for extent in match[2].split(";")]
        if len(extents) == 1:
            fragments.append(Quote(extents[0][0], extents[0][1], quoted.strip() or None, number))
        else:
            for start, end in extents:  # the fragments are quoted with a space between them
                piece = quoted[: end - start] if quoted.isascii() else ""
                fragments.append(Quote(start, end, piece or None, number))
                quoted = quoted[end - start + 1 :] if quoted.isascii() else quoted
        yield match[1], fragments

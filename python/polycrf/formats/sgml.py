"""LDC SGML: names marked inline, as in MUC, IE-ER and OntoNotes, or beside it, as in ACE."""

import html
import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from polycrf.corpus import Document, Span
from polycrf.formats.ace import read_names
from polycrf.formats.offsets import edited, locate
from polycrf.formats.source import ReadOptions, Source

_TAG = re.compile(r"<(/?)([A-Za-z_][\w.:-]*+)(\s[^<>]*+|/)?>|<[!?][^<>]*+>")
_ANY_TAG = re.compile(r"<[^<>]*+>")
_NAME = re.compile(r"(?:([be])_)?((?:ena|ti|nu)mex)")
_ATTRIBUTE = re.compile(r"""\b(\w++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_REFERENCE = re.compile(r"&#?\w{1,32};")
_NAME_TAG = re.compile(r"<(?:b_)?(?:ena|ti|nu)mex\s[^<>]{0,200}type\s*=", re.IGNORECASE)
_TAGGED_NAME = re.compile(_NAME_TAG.pattern + r"[^<>]*+>[^<>`]++<(?:/|e_)\w+mex>", re.IGNORECASE)
_DOC_TAG = re.compile(r"<DOC[\s>]", re.IGNORECASE)
_APF = ".apf.xml"
# Elements that describe a document, and are no part of its text.
_IDS = ("docno", "docid")
_METADATA = {*_IDS, "doctype", "date_time", "datetime", "endtime"}


def recognises(source: Source) -> bool:
    """Whether this is half of an ACE document, or has DOC elements or tagged names."""
    head = source.head.lstrip()
    if source.is_folder:
        return False
    if _is_apf(source) or source.suffix in (".sgm", ".sgml"):
        return True
    if head.startswith("<"):
        return bool(_DOC_TAG.search(head) or _NAME_TAG.search(head))
    return not head.startswith(("{", "[{")) and bool(_TAGGED_NAME.search(head))


def companions(source: Source) -> list[Path]:
    """With an ACE annotation file, its text and the LDC's other renderings of the annotations."""
    endings = (".sgm", ".ag.xml", ".tab") if _is_apf(source) else ()
    return [_beside(source, ending).path for ending in endings]


def _is_apf(source: Source) -> bool:
    return source.path.name.lower().endswith(_APF)


def _beside(source: Source, ending: str) -> Source:
    stem = source.path.name[: -len(_APF)] if _is_apf(source) else source.path.stem
    return source.beside(stem, ending)


def read(source: Source, options: ReadOptions) -> Iterator[Document]:
    """A document for each DOC element, or for the whole file if it has none."""
    notes = _beside(source, _APF)
    if _is_apf(source):
        source = _beside(source, ".sgm")
        if not source.path.is_file():
            raise notes.error(f"ACE annotations need their text: put {source.path.name} beside it")
    text = source.text()
    if notes.path.is_file():
        names = read_names(notes)
        tags = [tag.span() for tag in _ANY_TAG.finditer(text)]
        quotes = [quote for quote, _ in names]
        found = locate(text, quotes, source=notes.name, text_name=source.path.name, skipped=tags)
        spans = [Span(a, b, label) for (a, b), (_, label) in zip(found, names, strict=True)]
        yield _document(source, text, spans, source.path.stem, 1)
        return
    labelled = _NAME_TAG.search(text) is not None
    line, done = 1, 0
    for number, (start, end) in enumerate(_extents(source, text), start=1):
        line, done = line + text.count("\n", done, start), start
        spans = _inline_names(source, text[start:end], line)
        name = f"{source.path.name}:{number}"
        yield _document(source, text[start:end], spans if labelled or spans else None, name, line)


def _extents(source: Source, text: str) -> list[tuple[int, int]]:
    """Where the DOC elements are, and any stretch between them that has tagged names."""
    extents, done, opened = [], 0, None
    for tag in re.finditer(r"<(/?)DOC(?:\s[^<>]*+)?>", text, re.IGNORECASE):
        if bool(tag[1]) == (opened is None):
            problem = "this </DOC> closes nothing" if tag[1] else "a </DOC> is missing before here"
            raise source.error(problem, 1 + text.count("\n", 0, tag.start()))
        if opened is None:
            opened = tag.start()
            if _NAME_TAG.search(text, done, opened):
                extents.append((done, opened))
        else:
            extents.append((opened, tag.end()))
            done, opened = tag.end(), None
    if opened is not None:
        message = "this <DOC> is never closed: is the file cut short?"
        raise source.error(message, 1 + text.count("\n", 0, opened))
    if not extents or _NAME_TAG.search(text, done):
        extents.append((done, len(text)))
    return extents


def _attributes(tag: re.Match[str]) -> dict[str, str]:
    found = _ATTRIBUTE.findall(tag[3] or "")
    return {name.lower(): "".join(values).strip() for name, *values in found}


def _inline_names(source: Source, text: str, line: int) -> list[Span]:
    def error(tag: re.Match[str], problem: str) -> Exception:
        return source.error(f"{tag[0][:60]} {problem}", line + text.count("\n", 0, tag.start()))

    spans = []
    opened: list[tuple[re.Match[str], str]] = []
    for tag in _TAG.finditer(text):
        if not (name := _NAME.fullmatch((tag[2] or "").lower())):
            continue
        if not tag[1] and name[1] != "e":
            opened.append((tag, name[2]))
        elif not opened or opened[-1][1] != name[2]:
            raise error(tag, "closes a name that was not opened: add the start tag")
        else:
            start = opened.pop()[0]
            if not (label := _attributes(start).get("type")):
                raise error(start, 'has no type: add one, as in TYPE="PERSON"')
            spans.append(Span(start.end(), tag.start(), label))
    if opened:
        raise error(opened[0][0], "is never closed: add the end tag")
    return spans


def _document(
    source: Source, text: str, spans: list[Span] | None, name: str, line: int
) -> Document:
    """The text without its markup: tags of names vanish, and other tags end a paragraph."""
    edits = [(*found.span(), _character(found[0])) for found in _REFERENCE.finditer(text)]
    meta: dict[str, str] = {}
    starts = sorted(span.start for span in spans or ())
    breaks: list[list[int]] = []
    previous = None
    for tag in _TAG.finditer(text):
        element, start = (tag[2] or "").lower(), tag.start()
        if _NAME.fullmatch(element):
            edits.append((*tag.span(), ""))
            continue
        if element == "doc" and not tag[1]:
            meta |= _attributes(tag)
        closes = previous and tag[1] and (previous[2] or "").lower() == element
        if previous and closes and element in _METADATA:
            meta[element] = _TAG.sub("", text[previous.end() : start]).strip()
            if bisect_left(starts, previous.end()) == bisect_left(starts, start):
                start = previous.end()
        previous = tag
        done = breaks[-1][1] if breaks else 0
        start = done + len(text[done:start].rstrip())
        if breaks and start == done:
            breaks[-1][1] = tag.end()
        else:
            breaks.append([start, tag.end()])
    for index, (start, end) in enumerate(breaks):
        following = text[end : breaks[index + 1][0] if index + 1 < len(breaks) else len(text)]
        end += len(following) - len(following.lstrip())
        edits.append((start, end, "" if start == 0 or end == len(text) else "\n\n"))
    edits += [(*found.span(), "\n") for found in re.finditer(r"\r\n?", text)]
    plain, moved = edited(text, edits, spans or ())
    name = next((given for key in (*_IDS, "id") if (given := meta.pop(key, ""))), name)
    return Document(name, plain, None if spans is None else moved, meta, None, source.name, line)


def _character(reference: str) -> str:
    """What a reference such as &AMP; stands for. One that HTML does not have stays as it is."""
    character = html.unescape(reference)
    return character if len(character) == 1 else reference

"""MinorThird: a folder X of texts, labelled by inline tags or by the stand-off file X.labels."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Document, Span
from polycrf.formats import conll, mail
from polycrf.formats.offsets import NUMBER, countings, edited, positions
from polycrf.formats.source import ReadOptions, Source

_TAG = re.compile(r"<(/?)([A-Za-z_][\w-]*+)>")
# What MinorThird's loader takes for a tag, and so leaves out of its offsets: <ann@example.org> too.
_TAG_LIKE = re.compile(r"</?[^ <>\r\n]++(?: [^<>\r\n]++)?>")
_ADD = re.compile(rf"addToType\s+(\S+)\s+({NUMBER})\s+(-1|{NUMBER})\s+(\S+)(?:\s+\S+)?", re.I)
_OTHER = re.compile(r"#|(?:close|set)(?:All)?(?:Type|Span|Token|Closure)|close", re.IGNORECASE)
_LAYOUT = ("paragraph", "sentence")
_OTHER_MARKUP = re.compile(
    r"<\?xml|<html|<DOC[\s>]|<(?:b_)?(?:ena|ti|nu)mex\s|xmlns|^Content-Type:|\0",
    re.I | re.MULTILINE,
)
_HTML = frozenset(
    "a b big blockquote br center code del div em font h1 h2 h3 h4 i kbd li ol p pre q s small"  # noqa: SIM905
    " span strong sub sup table td th tr tt u ul".split()
)
_OTHER_SUFFIXES = {".ann", ".conll", ".csv", ".eml", ".json", ".jsonl", ".mbox", ".tsv"}
_OTHER_SUFFIXES |= {".html", ".sgm", ".sgml", ".xml"}
_FILES_SAMPLED = 20
_SPANS_TO_JUDGE = 5


class _Label(NamedTuple):
    start: int
    length: int
    type: str
    line: int


def recognises(source: Source) -> bool:
    """Whether this is a labels file, a tagged text, or a folder that has either."""
    if not source.is_folder:
        return _is_labels(source) or (_is_tagged(source) and not mail.recognises(source))
    if _labels_of(source.path):
        return True
    sample = _texts(source.path, _FILES_SAMPLED)
    if any(path.suffix.lower() in _OTHER_SUFFIXES or path.is_dir() for path in sample):
        return False
    return 2 * sum(_is_tagged(Source.of(path)) for path in sample) > len(sample)


def companions(source: Source) -> list[Path]:
    """The folder that a labels file labels."""
    return [source.path.with_suffix("")] if source.suffix == ".labels" else []


def _is_labels(source: Source) -> bool:
    found = re.search(r"^[ \t]*addToType\s", source.head, re.IGNORECASE | re.MULTILINE)
    return found is not None and (source.suffix == ".labels" or not source.head[: found.start()])


def _is_tagged(source: Source) -> bool:
    head = source.head
    if "</" not in head or source.suffix in _OTHER_SUFFIXES or head.lstrip().startswith("{"):
        return False
    tagged = any(span.label.lower() not in _HTML for span in _inline(head)[0])
    return tagged and not _OTHER_MARKUP.search(head) and not conll.recognises(source)


def _labels_of(folder: Path) -> Source | None:
    """X.labels beside the folder X, or else the one labels file within it."""
    named = folder.resolve() if folder.name in ("", "..") else folder
    beside = named.parent / f"{named.name}.labels"
    within = [beside] if beside.is_file() else list(folder.glob("*.labels"))
    if len(within) != 1 or not within[0].is_file():
        return None
    labels = Source.of(within[0])
    own = within[0] == beside or not within[0].with_suffix("").is_dir()
    return labels if own and _is_labels(labels) else None


def _texts(folder: Path, limit: int | None = None) -> list[Path]:
    return [path for path in Source.of(folder).entries() if path.suffix != ".labels"][:limit]


def read(source: Source, options: ReadOptions) -> Iterator[Document]:
    """A document for each text. `label_columns` names the types to read as entities."""
    if source.is_folder:
        labels, folder = _labels_of(source.path), source.path
    elif _is_labels(source) or source.suffix == ".labels":
        labels, folder = source, source.path.with_suffix("")
        folder = folder if folder.is_dir() else source.path.parent
    else:
        labels, folder = None, None
    files = [Source.of(path) for path in _texts(folder) if path.is_file()] if folder else [source]
    texts = {file.path.name: _text(file) for file in files}
    given = _read_labels(labels, texts) if labels else {}
    stand_off = _place(labels, texts, given) if labels else {}
    marked = []
    for file in files:
        text = texts[file.path.name]
        inline, edits = _inline(text)
        _report_unpaired(file, text, inline, edits)
        edits += [(*found.span(), "\n") for found in re.finditer(r"\r\n?", text)]
        marked.append(edited(text, edits, inline + stand_off.get(file.path.name, [])))
    types = {span.label for _, spans in marked for span in spans}
    labelled = not options.unlabelled
    entities = _entity_types(source, types, options.label_columns) if labelled else set()
    for file, (text, spans) in zip(files, marked, strict=True):
        meta: dict[str, Any] = {}
        if classes := [one.type for one in given.get(file.path.name, ()) if one.length < 0]:
            meta["classes"] = classes
        if regions := [[s.start, s.end, s.label] for s in spans if s.label not in entities]:
            meta["regions"] = regions
        kept = [span for span in spans if span.label in entities] if labelled else None
        yield Document(file.path.name, text, kept, meta, source=file.name)


def _text(file: Source) -> str:
    """These corpora are old mail, with stray bytes: each stays one character, as offsets need."""
    text = file.path.read_bytes().decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise file.error("this is not UTF-8 text: save it as UTF-8, or move it out of the folder")
    if (first := text.find("\ufffd")) >= 0:
        message = "bytes that are not UTF-8 are read as U+FFFD: save the file as UTF-8 to keep them"
        file.warn(message, 1 + text.count("\n", 0, first))
    return text


def _entity_types(source: Source, types: set[str], chosen: Sequence[str]) -> set[str]:
    """By default every type but those of layout, and helper types that start with "_"."""
    if absent := sorted(set(chosen) - types):
        raise source.error(f"no span has the type {absent[0]!r}: choose from {sorted(types)}")
    usual = {name for name in types if name.lower() not in _LAYOUT}
    return set(chosen) or {name for name in usual if not name.startswith("_")} or usual


def _inline(text: str) -> tuple[list[Span], list[tuple[int, int, str]]]:
    """The spans between pairs of tags, which may nest or cross, and the edits that remove them."""
    spans, edits = [], []
    opened: dict[str, list[re.Match[str]]] = defaultdict(list)
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened[tag[2].lower()].append(tag)
        elif waiting := opened[tag[2].lower()]:
            start = waiting.pop()
            spans.append(Span(start.end(), tag.start(), start[2]))
            edits += [(*start.span(), ""), (*tag.span(), "")]
    return spans, edits


def _report_unpaired(
    file: Source, text: str, spans: list[Span], edits: list[tuple[int, int, str]]
) -> None:
    """A lone <word> is ordinary in mail; a lone end tag, or a lone tag of a label, is a slip."""
    paired, labels = {edit[0] for edit in edits}, {span.label for span in spans}
    for tag in _TAG.finditer(text):
        if tag.start() not in paired and (tag[1] or tag[2] in labels):
            message = f"{tag[0][:60]} has no partner, and is read as text"
            file.warn(message, 1 + text.count("\n", 0, tag.start()))
            return


def _read_labels(labels: Source, texts: dict[str, str]) -> dict[str, list[_Label]]:
    given = defaultdict(list)
    for number, line in labels.lines():
        if not line.strip() or _OTHER.match(line.lstrip()):
            continue
        if not (match := _ADD.fullmatch(line.strip())):
            raise labels.error("expected 'addToType DOCUMENT START LENGTH TYPE'", number)
        if match[1] not in texts:
            folder = labels.path.with_suffix("").name
            raise labels.error(f"no document {match[1]!r}: put it in the folder {folder}", number)
        given[match[1]].append(_Label(int(match[2]), int(match[3]), match[4], number))
    return given


def _place(
    labels: Source, texts: dict[str, str], given: dict[str, list[_Label]]
) -> dict[str, list[Span]]:
    """The stand-off labels as spans of the files' text.

    A labels file quotes no text, and does not say whether its offsets count tags or how they
    count line ends. Of those readings, the one that puts most offsets at the edges of words is
    taken, for the file as a whole.
    """
    given = {name: [one for one in own if one.length >= 0] for name, own in given.items()}
    readings = {name: _readings(texts[name], own) for name, own in given.items() if own}
    fits = [[_fit(texts[name], found) for found in own] for name, own in readings.items()]
    best = int(np.argmax(np.sum(fits, axis=0))) if fits else 0
    spans: dict[str, list[Span]] = defaultdict(list)
    for name, own in readings.items():
        for label, (start, end) in zip(given[name], own[best].tolist(), strict=True):
            if start < 0:
                message = f"this span ends past the end of {name}: use the text as it was labelled"
                raise labels.error(message, label.line)
            spans[name].append(Span(start, end, label.type))
    count = sum(map(len, spans.values()))
    if count >= _SPANS_TO_JUDGE and sum(fit[best] for fit in fits) < count:
        raise labels.error(
            "most of these offsets fall inside words: use the texts exactly as they were labelled"
        )
    return spans


def _readings(text: str, labels: list[_Label]) -> list[NDArray[np.int64]]:
    """The labels' places with tags left out and counted, each with line ends of one and of two."""
    extents = [(label.start, label.start + label.length) for label in labels]
    readings = []
    for skipped in ([tag.span() for tag in _TAG_LIKE.finditer(text)], []):
        ways = list(countings(text, skipped))
        ways = ways[len(ways) // 2 :] if max(text, default="") > "\uffff" else ways  # Java's
        one, two = (ways[-1], ways[0]) if "\r\n" in text else (ways[0], ways[-1])
        readings += [positions(one, extents), positions(two, extents)]
    return readings


def _fit(text: str, found: NDArray[np.int64]) -> int:
    """How many starts and ends neither cut a word nor take in a space."""

    def clean(inner: int, outer: int) -> bool:
        inside, outside = text[inner : inner + 1], text[outer : outer + 1]
        pair = inside + outside  # only in ASCII do neighbouring letters surely make one word
        return not inside.isspace() and not (len(pair) == 2 and pair.isascii() and pair.isalnum())

    return sum(clean(a, a - 1) + clean(b - 1, b) for a, b in found.tolist() if a >= 0)

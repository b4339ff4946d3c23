"""From paths to a corpus: recognise each input, read it, and tokenise what needs it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import TypeAlias, TypedDict, Unpack, cast

from polycrf import frozen
from polycrf.corpus import Corpus, Document
from polycrf.errors import InputError
from polycrf.files import StrPath, stored_kind, transient
from polycrf.formats import ReadOptions, Source, get_format, mail, read_with_others, sources_in
from polycrf.formats.prefixed import with_whole_entities
from polycrf.progress import Progress, silent
from polycrf.text import DEFAULT_TOKENIZER, Tokenizer
from polycrf.text.building import build_corpus

Paths: TypeAlias = StrPath | Iterable[StrPath]

BATCH_CHARACTERS = 1 << 20
_DOCUMENT_OVERHEAD = 200  # in characters, so that a batch of empty documents is bounded too


class Choices(TypedDict, total=False):
    """The keywords of `read`, `read_batches` and `read_parts`. None stands for the default."""

    input_format: str | None
    """One of `polycrf.formats.FORMATS`. By default each file's format is recognised."""
    label_column: str | int | Sequence[str | int] | None
    """A name, a number from 1, or "none". Several, in a list or as "2,3", combine into one."""
    label_names: str | Sequence[str] | None
    """What labels that are numbers stand for, from 0: a list, or as "O,B-PER,I-PER"."""
    token_column: str | int | None
    """A name, or a number from 1."""
    tokenizer: str | Tokenizer | None
    """What cuts raw text into tokens. Input that comes with tokens keeps them."""
    labelled: bool
    """False drops the input's labels, so that they cannot affect where sentences end."""
    predicted: bool
    """True for a file of predictions: of several columns of entity labels, the last counts."""
    progress: Progress


def read(paths: Paths, **choices: Unpack[Choices]) -> Corpus:
    """One corpus from files and folders in any formats; "-" is standard input. See `Choices`."""
    return Corpus.join(_corpora(read_parts(paths, **choices), None, choices))


def read_batches(
    paths: Paths, *, characters: int = BATCH_CHARACTERS, **choices: Unpack[Choices]
) -> Iterator[Corpus]:
    """What `read` gives, streamed in corpora of whole documents and about so many `characters`.

    Each batch has its own dictionaries, and threads only among its own messages.
    """
    return _corpora(read_parts(paths, streaming=True, **choices), characters, choices)


def read_parts(
    paths: Paths, *, streaming: bool = False, **choices: Unpack[Choices]
) -> Iterator[Document | Corpus]:
    """The input before any tokenising: documents, and corpora where it comes with tokens."""
    for source, name, options in _inputs(paths, streaming, choices):
        yield from _read(source, name, options)


def read_undecoded(
    paths: Paths, **choices: Unpack[Choices]
) -> Iterator[Document | Corpus | mail.RawMessage]:
    """What `read_parts` streams, for tagging: mail is as stored, for other processes to decode."""
    choices["labelled"] = False
    for source, name, options in _inputs(paths, True, choices):
        yield from mail.raw_messages(source) if name == "mail" else _read(source, name, options)


def _read(source: Source, name: str | None, options: ReadOptions) -> Iterable[Document | Corpus]:
    if name is None:
        return [_frozen(source, options)]
    return with_whole_entities(get_format(name).read(source, options))


def _inputs(
    paths: Paths, streaming: bool, choices: Choices
) -> Iterator[tuple[Source, str | None, ReadOptions]]:
    """Each source with its format, which is None for a frozen corpus, and how to read it."""
    if unknown := sorted(choices.keys() - Choices.__optional_keys__):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    tokens = _columns(choices.get("token_column"))
    options = ReadOptions(
        label_columns=_columns(choices.get("label_column")),
        token_column=next(iter(tokens), None),
        streaming=streaming,
        label_names=_columns(choices.get("label_names")),
        labelled=choices.get("labelled", True),
        predicted=choices.get("predicted", False),
    )
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    places = [Path(path) for path in listed]
    taken = read_with_others(places, choices.get("input_format")) if len(listed) > 1 else set()
    for path in (path for path, place in zip(listed, places, strict=True) if place not in taken):
        with _opened(path) as source:
            if stored_kind(source.path):
                yield source, None, options
            else:
                for part, name in sources_in(source, choices.get("input_format")):
                    yield part, name, options


def _frozen(source: Source, options: ReadOptions) -> Corpus:
    if stored_kind(source.path) == "model":
        raise InputError("this is a model, where data is expected", source.path)
    corpus = frozen.load(source.path)
    if options.unlabelled:
        return corpus.with_labels(None)
    if options.label_columns or options.token_column:
        source.warn("a frozen corpus keeps the tokens and labels that it was frozen with")
    return corpus


def _columns(choice: str | int | Sequence[str | int] | None) -> list[str]:
    listed = [] if choice is None else [choice] if isinstance(choice, str | int) else choice
    names = [name.strip() for item in listed for name in str(item).split(",")]
    if not all(names):
        raise InputError(
            f"{choice!r} has an empty name: give names or numbers, with commas between"
        )
    return names


@contextmanager
def _opened(path: StrPath) -> Iterator[Source]:
    """The source at `path`. Readers look at a file more than once, so a pipe is copied first."""
    name, place = os.fspath(path), Path(path)
    if name != "-" and (place.is_file() or place.is_dir()):
        yield Source(place, name)
        return
    with (
        nullcontext(sys.stdin.buffer) if name == "-" else place.open("rb") as pipe,
        tempfile.TemporaryDirectory(prefix="polycrf-") as folder,
        transient(Path(folder, "input")) as copy,
    ):
        with copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield Source(copy, "<stdin>" if name == "-" else name)


def _corpora(
    parts: Iterable[Document | Corpus], characters: int | None, choices: Choices
) -> Iterator[Corpus]:
    labelled = choices.get("labelled", True)
    tokenizer = choices.get("tokenizer") or DEFAULT_TOKENIZER
    for tokenised, run in groupby(parts, lambda part: isinstance(part, Corpus)):
        if tokenised:
            for corpus in cast(Iterator[Corpus], run):
                yield from pieces(corpus if labelled else corpus.with_labels(None), characters)
            continue
        documents = cast(Iterator[Document], run)
        if not labelled:
            documents = (replace(document, spans=None, reviewed=None) for document in documents)
        if characters is None:
            yield build_corpus(documents, tokenizer, progress=choices.get("progress", silent))
        else:
            for batch in batches(documents, characters):
                yield build_corpus(batch, tokenizer)


def batches(
    documents: Iterable[Document], characters: int = BATCH_CHARACTERS, *, eager: bool = False
) -> Iterator[list[Document]]:
    """The documents in lists of about so many `characters`, read as they are needed.

    With `eager`, the lists start at one document and grow, unless they hold mail, which needs its
    thread beside it.
    """
    batch, size, limit = [], 0, 0 if eager else characters
    for document in documents:
        batch.append(document)
        size += len(document.text) + _DOCUMENT_OVERHEAD
        if limit < characters and document.headers:
            limit = characters
        if size >= limit:
            yield batch
            batch, size, limit = [], 0, min(4 * size, characters)
    if batch:
        yield batch


def pieces(corpus: Corpus, characters: int | None = BATCH_CHARACTERS) -> Iterator[Corpus]:
    """The corpus in runs of documents, at about five characters a token."""
    if characters is None or 5 * corpus.token_count <= characters:
        yield corpus
        return
    piece = 5 * corpus.sequences["document"][:, 0] // characters
    edges = [0, *((piece[1:] != piece[:-1]).nonzero()[0] + 1).tolist(), len(piece)]
    for first, last in pairwise(edges):
        yield corpus.take(slice(first, last))

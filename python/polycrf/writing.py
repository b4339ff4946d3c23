"""Writing a corpus to a file, and converting files from one format to another."""

import io
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TextIO, Unpack

from polycrf.checks import check_type
from polycrf.corpus import Corpus, Scheme
from polycrf.errors import InputError
from polycrf.files import StrPath, any_private, atomic_write
from polycrf.formats import conll, jsonl
from polycrf.progress import silent
from polycrf.reading import Choices, Paths, read, read_parts

OUTPUT_FORMATS = ("conll", "jsonl")

FORMAT_BY_SUFFIX = dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl") | dict.fromkeys(
    (".conll", ".iob", ".iob2", ".bio", ".tsv"), "conll"
)
LABELLER_KEY = "_labeller"
"""The last field of each line that the labeller writes. Readers pass over it."""
_TAIL_BYTES = 1 << 20


def format_for(path: StrPath) -> str:
    """The output format that a file's name asks for."""
    if name := FORMAT_BY_SUFFIX.get(Path(path).suffix.lower()):
        return name
    raise InputError("the name gives no format: end it in .conll or .jsonl, or use --format", path)


def check_distinct(output: StrPath, inputs: Iterable[StrPath], labelling: bool = False) -> None:
    """Refuse an output that would replace an input or, unless it is for `labelling`, labels.

    So is one in an input folder, which the next run would read.
    """
    real = Path(os.path.realpath(output))
    if real.exists() and not real.is_file():
        return
    places = [place for place in (real, *real.parents) if place.exists()]
    for path in inputs:
        if Path(path).exists() and any(map(Path(path).samefile, places)):
            remedy = f"outside the folder {path}" if Path(path).is_dir() else "to another"
            state = "is" if real.exists() else "would be"
            raise InputError(f"this file {state} part of the input: write {remedy}", output)
    if not labelling and real.exists() and _holds_labels(real):
        raise InputError("polycrf label keeps its work in this file: write to another", output)


def _holds_labels(path: Path) -> bool:
    with suppress(PermissionError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return f', "{LABELLER_KEY}": {{"version": '.encode() in file.read()
    return False


@contextmanager
def text_output(path: StrPath, inputs: Collection[StrPath] = ()) -> Iterator[TextIO]:
    """`atomic_write` for UTF-8 text, with line ends as they are written.

    The file is none of the `inputs`, and is private if one of them is.
    """
    check_distinct(path, inputs)
    with atomic_write(path, any_private(inputs)) as file:
        stream = io.TextIOWrapper(file, "utf-8", newline="")
        try:
            yield stream
        finally:
            stream.detach()


def write(corpus: Corpus, path: StrPath, output_format: str | None = None) -> None:
    """Write the corpus as "conll" or "jsonl"; by default, as the file's name says."""
    check_type(corpus, Corpus, "a corpus, as polycrf.read gives")
    name = _checked(output_format or format_for(path))
    with text_output(path) as stream:
        _write(corpus, stream, name)


def convert(
    paths: Paths,
    stream: TextIO,
    output_format: str,
    scheme: Scheme | None = None,
    **choices: Unpack[Choices],
) -> None:
    """Write what `paths` hold to `stream`, with the labels in `scheme` if it is given.

    Raw text goes to JSON Lines as it is read, without being tokenised.
    """
    if _checked(output_format) == "jsonl":
        progress, count = choices.get("progress", silent), 0
        for part in read_parts(paths, **choices):
            if isinstance(part, Corpus):
                jsonl.write_corpus(_in_scheme(part, scheme), stream)
            else:
                jsonl.write([part], stream)
            count += len(part.documents) if isinstance(part, Corpus) else 1
            progress("Converting documents", count, None)
    else:
        _write(_in_scheme(read(paths, **choices), scheme), stream, output_format)


def _checked(name: str) -> str:
    if name not in OUTPUT_FORMATS:
        raise InputError(f"polycrf writes {' and '.join(OUTPUT_FORMATS)}, not {name!r}")
    return name


def _write(corpus: Corpus, stream: TextIO, name: str) -> None:
    if name == "jsonl":
        jsonl.write_corpus(corpus, stream)
    else:
        conll.write(corpus, stream, comments=True)


def _in_scheme(corpus: Corpus, scheme: Scheme | None) -> Corpus:
    if scheme is None or corpus.labels is None:
        return corpus
    return replace(corpus, labels=corpus.labels.to_scheme(scheme, corpus.sequences["sentence"]))

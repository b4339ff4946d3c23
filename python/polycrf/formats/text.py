"""Plain text: a file is one unlabelled document."""

from collections.abc import Iterator

from polycrf.corpus import Document
from polycrf.formats.source import ReadOptions, Source


def recognises(source: Source) -> bool:
    """Whether this is a file of text."""
    return source.is_text and not source.head.startswith(("%PDF-", "{\\rtf"))


def read(source: Source, options: ReadOptions) -> Iterator[Document]:
    """The file's text exactly, so that offsets index the file."""
    yield Document(source.name, source.text(), source=source.name)

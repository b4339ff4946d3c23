"""A message or page saved as HTML, read like the body of an HTML-only message."""

from collections.abc import Iterator

from polycrf.corpus import Document
from polycrf.errors import InputError
from polycrf.formats.source import ReadOptions, Source


def recognises(source: Source) -> bool:
    """Whether the file is named as HTML."""
    return not source.is_folder and source.suffix in (".html", ".htm")


def read(source: Source, options: ReadOptions) -> Iterator[Document]:
    """One document, of the text that the file shows."""
    import webencodings

    from polycrf.formats.mail.html import declared_charset, html_to_text

    content = source.path.read_bytes()
    charset = webencodings.lookup(declared_charset(content)) or webencodings.UTF8
    try:
        text = html_to_text(webencodings.decode(content, charset, "strict")[0])
    except UnicodeDecodeError as error:
        raise source.undecodable(error, charset.name.upper()) from None
    except InputError as error:
        raise source.error(str(error)) from None
    yield Document(source.name, text, source=source.name, line=1)

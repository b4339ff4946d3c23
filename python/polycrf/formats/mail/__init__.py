"""Mail: .eml, mbox and Maildir.

Reading has two steps, so that they can run in different processes: `raw_messages` splits a
mailbox, and `decode` makes a document of one message. `read` does both.
"""

import os
import warnings
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path

from polycrf.corpus import Document
from polycrf.errors import InputError, InputWarning
from polycrf.formats.mail.limits import MAX_MESSAGE_BYTES
from polycrf.formats.mail.mailboxes import RawMessage, is_mail, split_messages
from polycrf.formats.source import HEAD_BYTES, ReadOptions, Source

__all__ = [
    "RawMessage",
    "UnreadableMessage",
    "charset_problem",
    "decode",
    "decode_all",
    "raw_messages",
    "read",
    "recognises",
]

_MBOX_SUFFIXES = (".mbox", ".mbx")
_SUFFIXES = (".eml", ".emlx", *_MBOX_SUFFIXES)


class UnreadableMessage(InputWarning):
    """One message was left out."""


def recognises(source: Source) -> bool:
    """Whether this is a message, an mbox (perhaps gzipped) or a Maildir."""
    if source.is_folder:
        return _is_maildir(source.path)
    if source.suffix == ".gz":
        import gzip
        import zlib

        try:
            with gzip.open(source.path) as stream:
                return is_mail(stream.read(HEAD_BYTES))
        except (OSError, EOFError, zlib.error):
            return False
    return source.suffix in _SUFFIXES or is_mail(source.head.encode())


def read(source: Source, options: ReadOptions | None = None) -> Iterator[Document]:
    """A document for each message, streamed."""
    return decode_all(raw_messages(source))


def raw_messages(source: Source) -> Iterator[RawMessage]:
    """The undecoded messages of a file or Maildir, streamed."""
    if not source.is_folder:
        yield from _in_mailbox(source)
        return
    for folder, subfolders, names in os.walk(source.path):
        subfolders.sort()
        if Path(folder).name not in ("cur", "new"):
            continue  # Indexes, and deliveries under way.
        for name in sorted(name for name in names if not name.startswith(".")):
            yield from _in_file(Source.of(Path(folder, name)), single=True)


def decode(message: RawMessage) -> Document:
    """The message's text, with its header in `meta["headers"]`. Raises InputError if unreadable."""
    from polycrf.formats.mail.mime import Contents

    contents = Contents()
    try:
        if message.data is None:
            raise InputError(message.problem)
        headers, text = contents.message(message.data, 0, len(message.data))
        if not headers:
            raise InputError("it has no mail header, or is saved as UTF-16 and not as UTF-8")
    except InputError as error:
        raise InputError(f"message left out: {error}", message.path, message.line) from None
    meta: dict[str, object] = {"headers": headers}
    if contents.attachments:
        meta["attachments"] = contents.attachments
    name = message.path if message.number is None else f"{message.path}#{message.number}"
    return Document(name, text, meta=meta, source=message.path, line=message.line)


def decode_all(messages: Iterable[RawMessage]) -> Iterator[Document]:
    """Decodes each message. Warns of each that is unreadable or garbled, and of their number."""
    count = left_out = 0
    for message in messages:
        count += 1
        try:
            document = decode(message)
        except InputError as error:
            left_out += 1
            warnings.warn(str(error), UnreadableMessage, stacklevel=2)
            continue
        if problem := charset_problem(document):
            warnings.warn(problem, InputWarning, stacklevel=2)
        yield document
    if left_out and count > 1:
        summary = f"{left_out:,} of {count:,} messages could not be read"
        warnings.warn(summary, InputWarning, stacklevel=2)


def charset_problem(message: Document) -> str | None:
    """The warning for a message in which some bytes could not be decoded."""
    if "\ufffd" not in message.text and "\ufffd" not in "".join(message.meta["headers"].values()):
        return None
    return (
        f"{message.source}:{message.line}: some characters are not in the message's charset "
        "(UTF-8 if it names none), and stand as \\ufffd"
    )


def _is_maildir(folder: Path) -> bool:
    """Whether it has cur/ beside new/ or tmp/, or else mail in it: archives drop empty folders."""
    if not (folder / "cur").is_dir():
        return False
    if any((folder / name).is_dir() for name in ("new", "tmp")):
        return True
    files = (path for path in Source.of(folder / "cur").entries() if path.is_file())
    return any(is_mail(Source.of(path).head.encode()) for path in islice(files, 1))


def _in_mailbox(source: Source) -> Iterator[RawMessage]:
    """The messages of a file, but for those that have been deleted."""
    if source.suffix in _MBOX_SUFFIXES and not source.path.stat().st_size:
        return
    deleted = 0
    for message in _in_file(source):
        if message.is_deleted:
            deleted += 1
        else:
            yield message
    if deleted:
        source.warn(f"messages left out, as Thunderbird has deleted or moved them: {deleted:,}")


def _in_file(source: Source, single: bool = False) -> Iterator[RawMessage]:
    """With `single`, the file is one message of a Maildir, which a mail program may move away."""
    import gzip
    import zlib

    try:
        with gzip.open(source.path) if source.suffix == ".gz" else source.path.open("rb") as stream:
            if source.suffix == ".emlx" and (size := stream.readline(32).strip()).isdigit():
                # Apple Mail puts the message's size before it, and its own notes after it.
                content = BytesIO(stream.read(min(int(size), MAX_MESSAGE_BYTES + 1)))
                yield from split_messages(content, source.name, single=True)
            else:
                stream.seek(0)
                yield from split_messages(stream, source.name, single)
    except (OSError, EOFError, zlib.error) as error:
        problem = f"it cannot be read ({getattr(error, 'strerror', None) or error})"
        if not single:
            raise source.error(problem) from None
        yield RawMessage(None, source.name, 1, None, problem)

"""What a reader is given, and what it must offer."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol, TextIO

from polycrf.corpus import Corpus, Document
from polycrf.errors import InputError, InputWarning

HEAD_BYTES = 1 << 16
SURROGATES = re.compile("[\ud800-\udfff]")
"""Halves of a UTF-16 pair, which are no characters and cannot be saved."""
_PAPERWORK = re.compile(
    r"""
    \..* | __MACOSX | Thumbs\.db | desktop\.ini | .*~ | ~\$.*  # hidden files, backups and locks
    | README(\.\w+)? | (LICEN[CS]E|COPYING)\.(txt|md|rst)
    | (?-i: LICEN[CS]E | COPYING | NOTICE ) (\.(txt|md|rst))?
    | dataset_(infos?|dict)\.json  # Hugging Face's
    | .*\.msf | (msgFilterRules|popstate)\.dat | (filter|junk)log\.html  # Thunderbird's
    | dovecot[-.][\w.-]+ | maildirfolder | maildirsize  # a Maildir's
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Source:
    """A file or folder to read, and its `name` in messages. A pipe is first copied to a file."""

    path: Path
    name: str

    @classmethod
    def of(cls, path: str | Path) -> "Source":
        """The source at `path`, under that name."""
        return cls(Path(path), str(path))

    @cached_property
    def is_folder(self) -> bool:
        """Whether this is a folder."""
        return self.path.is_dir()

    @property
    def suffix(self) -> str:
        """The file's extension in lower case, with its dot."""
        return self.path.suffix.lower()

    @cached_property
    def head(self) -> str:
        """The first 64 KiB as text, to recognise a format by; empty for a folder."""
        if self.is_folder:
            return ""
        with self.path.open("rb") as file:
            return file.read(HEAD_BYTES).decode("utf-8-sig", errors="replace")

    @property
    def is_text(self) -> bool:
        """Whether this is a file, and no binary one."""
        return not self.is_folder and "\0" not in self.head

    def entries(self) -> list[Path]:
        """What a folder holds, in order of name, without hidden files and paperwork."""
        return sorted(
            path
            for path in self.path.iterdir()
            # A Maildir's subfolders have names such as .Sent.
            if not _PAPERWORK.fullmatch(path.name) or (path / "cur").is_dir()
        )

    def beside(self, stem: str, ending: str) -> "Source":
        """Another file in this one's folder. Its ending may be in capitals."""
        paths = [self.path.with_name(stem + end) for end in (ending, ending.upper())]
        return Source.of(next(filter(Path.exists, paths), paths[0]))

    def text(self) -> str:
        """The whole file, with its line ends as they are and no byte-order mark."""
        try:
            return self.path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self.undecodable(error) from None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number and its line end, streamed."""
        with self.opened(newline="") as file:
            yield from enumerate(file, start=1)

    @contextmanager
    def opened(self, newline: str | None = None) -> Iterator[TextIO]:
        """The file, to stream as text."""
        try:
            with self.path.open(encoding="utf-8-sig", newline=newline) as file:
                yield file
        except UnicodeDecodeError:
            self.text()  # A stream's error does not know the line.
            raise

    def undecodable(self, error: UnicodeDecodeError, charset: str = "UTF-8") -> InputError:
        """The error to raise where decoding the whole file has failed."""
        line = 1 + error.object.count(b"\n", 0, error.start)
        return self.error(f"this is not {charset} text: save the file as {charset}", line)

    def error(self, message: str, line: int | None = None) -> InputError:
        """An error about this source, to raise."""
        return InputError(message, self.name, line)

    def warn(self, message: str, line: int | None = None) -> None:
        """Report a part of this source that was repaired or left out."""
        warnings.warn(str(self.error(message, line)), InputWarning, stacklevel=2)


@dataclass(frozen=True)
class ReadOptions:
    """The choices that a reader cannot make from the file.

    Columns are given by name, or by number from 1 (from the right if negative). Several label
    columns combine into one label. With `streaming`, a reader yields small pieces.
    """

    label_columns: Sequence[str] = ()
    token_column: str | None = None
    streaming: bool = False
    label_names: Sequence[str] = ()
    """What labels that are numbers stand for, from 0."""
    labelled: bool = True
    """False if the labels will not be used, so that no fault in them matters."""
    predicted: bool = False
    """Whether the labels are predictions, which stand last however few entities they mark."""

    @property
    def unlabelled(self) -> bool:
        """Whether the label column is given as "none"."""
        return [choice.lower() for choice in self.label_columns] == ["none"]


class Format(Protocol):
    """A module of `polycrf.formats` that is listed in its `FORMATS`.

    It may also define `companions(source) -> Iterable[Path]`: the other files that `read` takes in
    with this one, such as stand-off labels, which a folder then does not read on their own.
    """

    def recognises(self, source: Source) -> bool:
        """Whether the file or folder is in this format. Quick, and never an error."""

    def read(self, source: Source, options: ReadOptions) -> Iterable[Document | Corpus]:
        """Documents to tokenise, or corpora (`Corpus.from_tokens`) if the format has tokens."""

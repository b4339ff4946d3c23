"""Tagging files: what a caller sets up, and the ways to get the results."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO, Unpack

from polycrf.checks import check_count, check_type
from polycrf.errors import InputError
from polycrf.files import StrPath
from polycrf.formats.jsonl.writer import write_record
from polycrf.pipeline import page, records, tables
from polycrf.pipeline.results import Counts, Mention, Message
from polycrf.pipeline.stream import Stream
from polycrf.pipeline.summary import SummaryRow, summarise
from polycrf.reading import Choices, Paths
from polycrf.tagger import Tagger, load
from polycrf.writing import FORMAT_BY_SUFFIX, text_output

OUTPUT_FORMATS = ("table", "jsonl", "csv", "conll", "html")

_BY_SUFFIX = FORMAT_BY_SUFFIX | {".csv": "csv", ".html": "html", ".htm": "html"}
_NOT_WRITTEN = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), ".csv, which a spreadsheet opens"),
    **dict.fromkeys((".pdf", ".docx"), ".html, which a browser shows and prints"),
}


def tag_files(
    paths: Paths,
    tagger: Tagger | None = None,
    *,
    keep_all: bool = False,
    min_confidence: float = 0.0,
    workers: int | None = None,
    **choices: Unpack[Choices],
) -> "Tagging":
    """The names in mailboxes, texts and corpora. The work is done as the result is read.

    Args:
        tagger: None is the ready English model.
        keep_all: keep duplicate messages, code, and quotes of messages that are in the input.
        min_confidence: leave out mentions below this.
        workers: how many processes; None is one a core. The results do not depend on it.
        choices: how to read the input; see `polycrf.reading.Choices`.
    """
    tagger = load() if tagger is None else tagger
    check_type(tagger, Tagger, "a tagger, as polycrf.load gives")
    if not 0 <= min_confidence <= 1:
        raise InputError(f"the minimum confidence must be from 0 to 1, not {min_confidence}")
    if workers is not None:
        check_count("workers", workers)
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    tagger = replace(
        tagger,
        tokenizer=choices.get("tokenizer") or tagger.tokenizer,
        threads=workers or tagger.threads,
    )
    return Tagging(listed, tagger, keep_all, min_confidence, choices)


@dataclass(eq=False)
class Tagging:
    """What `tag_files` gives. Each use of it reads and tags the input again, and streams."""

    paths: list[StrPath]
    tagger: Tagger
    keep_all: bool
    min_confidence: float
    choices: Choices
    counts: Counts = field(default_factory=Counts)
    """Of the latest use."""

    def __iter__(self) -> Iterator[Message]:
        """Each message or other document, in the order of the input."""
        return self._stream(self.keep_all).messages()

    def mentions(self) -> Iterator[Mention]:
        """A row for each mention."""
        return (mention for message in self for mention in message.mentions)

    def summary(self) -> list[SummaryRow]:
        """A row for each entity."""
        return summarise(self)

    def write(
        self, output: StrPath | TextIO, output_format: str | None = None, *, summary: bool = False
    ) -> None:
        """Write the mentions or the summary: by default as the file's name says, or as a table."""
        if not isinstance(output, str | os.PathLike):
            self._write(output, output_format or "table", summary)
            return
        suffix = Path(output).suffix.lower()
        if suffix in _NOT_WRITTEN and not output_format:
            raise InputError(f"polycrf writes no {suffix}: name it {_NOT_WRITTEN[suffix]}", output)
        name = output_format or _BY_SUFFIX.get(suffix, "table")
        with text_output(output, self.paths) as stream:
            if name == "csv":
                stream.write("\ufeff")  # Without it, Excel does not read the file as UTF-8.
            self._write(stream, name, summary)

    def _write(self, stream: TextIO, name: str, summary: bool) -> None:
        if name not in OUTPUT_FORMATS:
            raise InputError(
                f"there is no format {name!r}: choose from {', '.join(OUTPUT_FORMATS)}"
            )
        if summary:
            self._write_summary(stream, name)
        elif name == "conll":
            # Every token needs its label.
            with closing(self._stream(keep_all=True).results()) as results:
                records.write_conll(results, self.tagger, stream)
        else:
            with closing(self._stream(self.keep_all).messages()) as messages:
                mentions = (mention for message in messages for mention in message.mentions)
                if name == "jsonl":
                    records.write_jsonl(messages, stream)
                elif name == "html":
                    page.write_messages(messages, self.counts, stream)
                elif name == "csv":
                    tables.write_csv(Mention._fields, mentions, stream)
                else:
                    tables.write_mentions(mentions, stream)

    def _write_summary(self, stream: TextIO, name: str) -> None:
        if name == "conll":
            raise InputError("CoNLL cannot hold a summary: choose table, jsonl, csv or html")
        rows = self.summary()
        if name == "jsonl":
            for row in rows:
                write_record(row._asdict(), stream)
        elif name == "html":
            page.write_summary(rows, self.counts, stream)
        elif name == "csv":
            tables.write_csv(SummaryRow._fields, map(tables.flat, rows), stream)
        else:
            tables.write_summary(rows, stream)

    def _stream(self, keep_all: bool) -> Stream:
        self.counts = Counts()
        return Stream(
            self.paths, self.choices, self.tagger, keep_all, self.min_confidence, self.counts
        )

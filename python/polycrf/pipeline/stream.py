"""One run over the input: both passes, and their results put back in the order of the input."""

import marshal
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, groupby
from tempfile import SpooledTemporaryFile

import numpy as np

from polycrf.corpus import Corpus, Document, Reviewed, Span
from polycrf.corpus.columns import tokens_in
from polycrf.corpus.schemes import OUTSIDE
from polycrf.errors import InputError
from polycrf.files import StrPath
from polycrf.pipeline.batches import deal
from polycrf.pipeline.results import Counts, Message
from polycrf.pipeline.spool import Spool, Zoned
from polycrf.pipeline.survey import TEXT, Input, Survey, survey
from polycrf.pipeline.tagging import IN_CODE, KEPT, REPEATED, tag_batch
from polycrf.pipeline.workers import Workers
from polycrf.pipeline.zones import ZONE_NAMES
from polycrf.progress import silent
from polycrf.reading import Choices, pieces, read_undecoded
from polycrf.tagger import Tagger

_IN_MEMORY_BYTES = 1 << 22


@dataclass(frozen=True, eq=False)
class Stream:
    """Adds to `counts` as it is read. `tag_files` describes the settings."""

    paths: list[StrPath]
    choices: Choices
    tagger: Tagger
    keep_all: bool
    min_confidence: float
    counts: Counts

    def messages(self) -> Generator[Message, None, None]:
        """The results, with a message for each document of a corpus."""
        with closing(self.results()) as results:
            for result in results:
                if isinstance(result, Corpus):
                    yield from map(Message, result.documents)
                else:
                    yield result

    def results(self) -> Generator[Message | Corpus, None, None]:
        """Messages, and labelled corpora where the input comes with tokens."""
        parts = read_undecoded(self.paths, **self.choices)
        for part in parts:
            if isinstance(part, Corpus):
                yield from self._tokenised(part)
            else:
                yield from self._raw(chain([part], parts))
        if self.counts.unreadable and not self.counts.documents:
            raise InputError("no message could be read")

    def _tokenised(self, whole: Corpus) -> Iterator[Corpus]:
        for corpus in map(self.tagger.annotate, pieces(whole.with_labels(None))):
            if self.min_confidence:
                corpus = self._without_doubtful(corpus)
            self.counts.documents += len(corpus.documents)
            self.counts.mentions += sum(len(document.spans or ()) for document in corpus.documents)
            self.choices.get("progress", silent)("Tagging", self.counts.documents, None)
            yield corpus

    def _without_doubtful(self, corpus: Corpus) -> Corpus:
        spans = [span for document in corpus.documents for span in document.spans or ()]
        doubtful = np.array([not self._is_confident(span) for span in spans], bool)
        labels = corpus.labels
        if labels is None or not doubtful.any():
            return corpus
        self.counts.doubtful += int(doubtful.sum())
        found = labels.spans(corpus.sequences["sentence"])
        names, ids = tuple(dict.fromkeys((*labels.names, OUTSIDE))), labels.ids.copy()
        ids[tokens_in(np.stack([found.starts, found.ends], 1)[doubtful])] = names.index(OUTSIDE)
        documents = [
            replace(document, spans=list(filter(self._is_confident, document.spans or ())))
            for document in corpus.documents
        ]
        return replace(corpus, labels=replace(labels, names=names, ids=ids), documents=documents)

    def _is_confident(self, span: Span) -> bool:
        return (span.confidence or 0.0) >= self.min_confidence

    def _raw(self, parts: Iterator[Input | Corpus]) -> Iterator[Message | Corpus]:
        """The rest of the input, from its first raw document on. All of it is read first."""
        progress = self.choices.get("progress", silent)
        corpora: deque[tuple[int, Corpus]] = deque()  # Each with how many inputs came before it.

        def inputs() -> Iterator[Input]:
            for number, part in enumerate(parts):
                if isinstance(part, Corpus):
                    corpora.append((number - len(corpora), part))
                else:
                    yield part

        with (
            SpooledTemporaryFile(_IN_MEMORY_BYTES) as documents,
            SpooledTemporaryFile(_IN_MEMORY_BYTES) as results,
            closing(Workers(self.tagger, self.tagger.threads)) as workers,
        ):
            spool = Spool(documents)
            known = survey(inputs(), spool, workers, self.counts, progress)
            for place, message in self._in_order(known, spool, Spool(results), workers):
                while corpora and corpora[0][0] <= place:
                    yield from self._tokenised(corpora.popleft()[1])
                yield message
        for _, corpus in corpora:
            yield from self._tokenised(corpus)

    def _in_order(
        self, known: Survey, spool: Spool, results: Spool, workers: Workers
    ) -> Iterator[tuple[int, Message]]:
        """Each place in the spool and its message, as soon as those before it are tagged too."""
        progress = self.choices.get("progress", silent)
        places = np.arange(len(spool)) if self.keep_all else known.places
        self.counts.duplicates += len(spool) - len(places)
        threads, last_places = known.graph.thread_ids(), np.zeros(len(known.places), np.int64)
        np.maximum.at(last_places, threads[known.distinct[places]], places)
        has_headers = known.kinds != TEXT
        thread_numbers = np.unique(threads[has_headers]).searchsorted(threads) + 1

        tagged = workers.map(tag_batch, deal(known, spool))
        result_of = np.full(len(known.places), -1)
        for place in map(int, places):
            number = known.distinct[place]
            while result_of[number] < 0:
                for done, mentions in next(tagged):
                    result_of[done] = len(results)
                    results.append(mentions)
                progress("Tagging", len(results), len(known.places))
            thread = int(thread_numbers[number]) if has_headers[number] else None
            ends_thread = bool(last_places[threads[number]] == place)
            zoned = Zoned.unpack(spool[place])
            yield place, self._message(zoned, results[result_of[number]], thread, ends_thread)

    def _message(
        self, zoned: Zoned, mentions: bytes, thread: int | None, ends_thread: bool
    ) -> Message:
        counts, kept, left_out = self.counts, [], []
        unchecked: list[list[int]] = []  # Runs of mentions that are left out, however confident.
        in_run = False
        for start, end, label, confidence, verdict in marshal.loads(mentions):
            span = Span(start, end, label, confidence)
            if verdict != KEPT and not self.keep_all:
                counts.in_code += verdict == IN_CODE
                counts.repeated += verdict == REPEATED
                left_out.append(span)
                unchecked.append([unchecked.pop()[0] if in_run else start, end])
                in_run = True
                continue
            in_run = False
            if self._is_confident(span):
                kept.append(span)
            else:
                counts.doubtful += 1
                left_out.append(span)
        counts.documents += 1
        counts.messages += thread is not None
        counts.mentions += len(kept)
        zones = []
        for name, run in groupby(zoned.stretches, lambda stretch: ZONE_NAMES[stretch[2]]):
            stretches = list(run)
            zones.append(Span(stretches[0][0], stretches[-1][1], name))
        reviewed = _around(unchecked, zoned.document) if unchecked else None
        document = replace(zoned.document, spans=kept, reviewed=reviewed)
        return Message(document, zones, thread, ends_thread, left_out)


def _around(gaps: list[list[int]], document: Document) -> list[Reviewed]:
    """The text outside the gaps, so that training on it does not take what they hold for O."""
    edges = [0, *chain.from_iterable(gaps), len(document.text)]
    return [Reviewed(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]

"""Tagged documents in the formats that polycrf also reads: JSON Lines and CoNLL."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import TextIO, cast

import numpy as np

from polycrf.corpus import Corpus, Labels, Scheme
from polycrf.formats import conll
from polycrf.formats.jsonl.writer import record_of, write_record
from polycrf.pipeline.results import Message
from polycrf.reading import batches
from polycrf.tagger import Tagger
from polycrf.text.building import build_corpus


def write_jsonl(messages: Iterable[Message], stream: TextIO) -> None:
    """A line for each document, with its text and spans; for mail, its thread and zones too."""
    for message in messages:
        record = record_of(message.document)
        if message.thread:
            for span, mention in zip(record["spans"], message.mentions, strict=True):
                span["zone"] = mention.zone
            zones = [{"start": z.start, "end": z.end, "zone": z.label} for z in message.zones]
            record.update(
                date=message.date, sender=message.sender, thread=message.thread, zones=zones
            )
        write_record(record, stream)


def write_conll(results: Iterable[Message | Corpus], tagger: Tagger, stream: TextIO) -> None:
    """A line for each token, with its label last, in IOB2."""
    marks_documents = False
    for corpus in _tokenised(results, tagger):
        labels, sentences = corpus.labels, corpus.sequences["sentence"]
        if labels is not None and labels.scheme not in (Scheme.PLAIN, Scheme.IOB2):
            corpus = replace(corpus, labels=labels.to_scheme(Scheme.IOB2, sentences))
        marks_documents = marks_documents or len(sentences) != len(corpus.documents)
        conll.write(corpus, stream, docstart=marks_documents)


def _tokenised(results: Iterable[Message | Corpus], tagger: Tagger) -> Iterator[Corpus]:
    for is_corpus, run in groupby(results, lambda result: isinstance(result, Corpus)):
        if is_corpus:
            yield from cast(Iterator[Corpus], run)
            continue
        for documents in batches(message.document for message in cast(Iterator[Message], run)):
            corpus = build_corpus(documents, tagger.tokenizer)
            if tagger.scheme is Scheme.PLAIN and corpus.labels is not None:
                names = [name.partition("-")[2] or name for name in corpus.labels.names]
                distinct = tuple(dict.fromkeys(names))
                ids = np.array([distinct.index(name) for name in names], np.int32)
                corpus = replace(
                    corpus, labels=Labels(distinct, ids[corpus.labels.ids], Scheme.PLAIN)
                )
            yield corpus

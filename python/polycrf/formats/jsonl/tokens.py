"""Records that come with tokens: as strings beside their tags, or as offsets into the text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polycrf.corpus import Column, Corpus, Scheme
from polycrf.corpus.columns import lengths_of, ranges_of
from polycrf.corpus.corpus import MISSING, reply_threads
from polycrf.corpus.labels import UNKNOWN
from polycrf.formats.jsonl.records import Record
from polycrf.formats.jsonl.spans import document_of, outline_of
from polycrf.formats.source import ReadOptions, Source
from polycrf.formats.tags import read_labels
from polycrf.text import Tokens
from polycrf.text.building import build_corpus

_TOKEN_KEYS = ("tokens", "words")
_TAG_KEYS = ("ner_tags", "ner", "tags", "labels", "label", "upos", "pos_tags")


def token_key(record: Record, options: ReadOptions) -> str | None:
    """The field with the tokens as strings, unless the labels are spans of a text."""
    key = record.key(options.token_column) if options.token_column else record.key(*_TOKEN_KEYS)
    if key is None or not _is_flat(record.fields[key], str):
        return None
    if isinstance(record.get("text"), str) and not options.token_column:
        tags = record.get(*options.label_columns or _TAG_KEYS)
        if not _is_flat(tags, str, int) or (not tags and record.fields[key]):
            return None
    return key


def has_offsets(record: Record) -> bool:
    """Whether the record has tokens as "sentences" of [start, end], as `write_corpus` does."""
    return "scheme" in record.fields and isinstance(record.fields.get("sentences"), list)


def _is_flat(value: Any, *types: type) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= set(types)


def tagged_corpus(records: Iterable[Record], source: Source, options: ReadOptions) -> Corpus:
    """A sentence for each record. Its other lists of that length become columns."""
    words: list[str] = []
    lists: dict[str, list[Any]] = {}
    tags: list[list[Any]] = [[] for _ in options.label_columns or [""]]
    outlines, lengths, labelled = [], [], False
    for record in records:
        key = token_key(record, options)
        tokens = record.fields[key or ""]
        label_keys = _label_keys(record, options, len(tokens))
        used = {key, *label_keys}
        for name, value in record.fields.items():
            if name not in used and _is_flat(value, str, int) and len(value) == len(tokens) > 0:
                column = lists.setdefault(name, [])
                column += [MISSING] * (len(words) - len(column)) + value
                used.add(name)
        for position, column in enumerate(tags):
            column += record.fields[label_keys[position]] if label_keys else [UNKNOWN] * len(tokens)
        labelled |= bool(label_keys)
        words += tokens
        lengths.append(len(tokens))
        outlines.append(outline_of(record, used))
    sentences = ranges_of(lengths)
    lines = np.repeat([outline.line or 0 for outline in outlines], lengths)
    chosen = [Column.of(column).map(str) for column in tags if labelled]
    corpus = Corpus.from_tokens(
        Column.of(words),
        sentences,
        labels=read_labels(chosen, sentences, lines, source, options),
        columns={
            name: Column.of(column + [MISSING] * (len(words) - len(column))).map(str)
            for name, column in lists.items()
        },
        outlines=outlines,
    )
    return replace(corpus, threads=reply_threads(outlines))


def _label_keys(record: Record, options: ReadOptions, count: int) -> list[str]:
    if options.unlabelled:
        return []
    usual = [key for key in _TAG_KEYS if isinstance(record.get(key), list)][:1]
    keys = []
    for name in options.label_columns or usual:
        key = record.key(name)
        if key is None or not _is_flat(tags := record.fields[key], str, int):
            raise record.error(
                f'"{name}" must be a list with a tag for each token: choose --label-column from'
                f" {', '.join(record.fields)[:200]}"
            )
        if len(tags) != count:
            raise record.error(f'there are {count} tokens but {len(tags)} "{key}": give one each')
        if not options.label_names and int in map(type, tags):
            raise record.error(
                f'"{key}" holds numbers, and the file does not say what they stand for: give their'
                " names in order, as in --label-names O,B-PER,I-PER"
            )
        keys.append(key)
    return keys


@dataclass
class _Given:
    """A tokenizer that hands out tokens made earlier, for one text after another."""

    tokens: Iterator[Tokens]
    name: str = ""

    def tokenize(self, text: str) -> Tokens:
        return next(self.tokens)


def offset_corpus(records: Sequence[Record], label_key: str | None) -> Corpus:
    """The corpus that `write_corpus` wrote as these records, which have one "scheme"."""
    documents = [document_of(record, label_key) for record in records]
    tokens = [_tokens(r, len(d.text)) for r, d in zip(records, documents, strict=True)]
    corpus = build_corpus(documents, _Given(iter(tokens)))
    labels, scheme = corpus.labels, records[0].fields["scheme"]
    if labels is not None and scheme in list(Scheme):
        labels = labels.to_scheme(Scheme(scheme), corpus.sequences["sentence"]).compact()
    lists: dict[str, list[str]] = {}
    extents = corpus.sequences["document"]
    for record, first, count in zip(records, extents[:, 0], lengths_of(extents), strict=True):
        columns = record.fields.get("columns", {})
        if not isinstance(columns, dict) or not all(
            _is_flat(values, str) and len(values) == count for values in columns.values()
        ):
            raise record.error('each of "columns" must be a list with a string for each token')
        for name, values in columns.items():
            if name not in lists:
                lists[name] = [MISSING] * corpus.token_count
            lists[name][first : first + count] = values
    extras = {name: Column.of(values) for name, values in lists.items()}
    return replace(corpus, labels=labels, columns=extras, tokenizer=None)


def _tokens(record: Record, length: int) -> Tokens:
    sentences = record.fields["sentences"]
    try:
        pairs = [pair for sentence in sentences for pair in sentence]
        offsets = np.array(pairs, np.int64).reshape(len(pairs), 2)
        if (np.diff(offsets.ravel(), prepend=0, append=length) < 0).any():
            raise ValueError
    except (TypeError, ValueError, OverflowError):
        raise record.error(
            '"sentences" must be lists of [start, end], in order and within the text: mend them,'
            " or remove them to have the text tokenised"
        ) from None
    return Tokens(
        offsets[:, 0], offsets[:, 1], np.cumsum(list(map(len, sentences)), dtype=np.int64)
    )

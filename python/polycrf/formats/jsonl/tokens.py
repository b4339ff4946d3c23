"""Records that come with tokens: as strings beside their tags, or as offsets into the text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, groupby, islice
from typing import Any

import numpy as np

from polycrf.corpus import Column, Corpus, Scheme
from polycrf.corpus.columns import Lazy, lengths_of, ranges_of
from polycrf.corpus.corpus import MISSING, reply_threads
from polycrf.corpus.labels import UNKNOWN
from polycrf.errors import InputError
from polycrf.formats.jsonl.records import Record
from polycrf.formats.jsonl.spans import document_of, outline_of
from polycrf.formats.source import ReadOptions, Source
from polycrf.formats.tags import is_entity_label, read_labels
from polycrf.text import Tokens
from polycrf.text.building import build_corpus

_TOKEN_KEYS = ("tokens", "words", "sentence", "text")
ENTITY_KEYS = ("ner_tags", "ner", "tags", "labels", "label")
_TAG_KEYS = (*ENTITY_KEYS, "upos", "pos_tags")
_RECORDS_IN_RUN = 2000


def token_key(record: Record, options: ReadOptions) -> str | None:
    """The field with the tokens as strings, unless the labels are spans of a text."""
    key = record.key(options.token_column) if options.token_column else record.key(*_TOKEN_KEYS)
    if key is None or not _is_flat(tokens := record.fields[key], str):
        return None
    if isinstance(record.get("text"), str) and not options.token_column:
        tags = record.get(*options.label_columns or _TAG_KEYS)
        if not _is_flat(tags, str, int) or (not tags and tokens):
            others = (value for name, value in record.fields.items() if name != key)
            if options.label_columns or not any(map(_marks_entities, others)):
                return None
    return key


def has_offsets(record: Record) -> bool:
    """Whether the record has tokens as "sentences" of [start, end], as `write_corpus` does."""
    return "scheme" in record.fields and isinstance(record.fields.get("sentences"), list)


def _is_flat(value: Any, *types: type) -> bool:
    return isinstance(value, list) and set(map(type, value)).issubset(types)


def _marks_entities(tags: Any) -> bool:
    """Whether this is a list of O and prefixed labels."""
    return _is_flat(tags, str) and bool(tags) and all(map(is_entity_label, set(tags)))


def tagged_corpus(records: Iterable[Record], source: Source, options: ReadOptions) -> Corpus:
    """A sentence for each record. Its other lists of that length become columns."""
    words: list[str] = []
    lists: dict[str, list[Any]] = {}
    tags: list[list[Any]] = [[] for _ in options.label_columns or [""]]
    rests, lengths, labelled = [], [], False
    # Neighbours with the same fields are read together, a field at a time.
    for _, alike in groupby(records, _shape):
        while run := list(islice(alike, _RECORDS_IN_RUN)):
            key = token_key(run[0], options) or ""
            fields = {name: [r.fields[name] for r in run] for name in run[0].fields}
            counts = list(map(len, fields[key]))
            beside = {
                name: flat
                for name, values in fields.items()
                if isinstance(values[0], list)
                and list(map(len, values)) == counts
                and _is_flat(flat := list(chain.from_iterable(values)), str, int)
            }
            tokens = beside.pop(key)
            label_keys = _label_keys(run, key, beside, options)
            for position, column in enumerate(tags):
                column += beside[label_keys[position]] if label_keys else [UNKNOWN] * len(tokens)
            for name in beside:
                if tokens and name not in label_keys:
                    column = lists.setdefault(name, [])
                    column += [MISSING] * (len(words) - len(column)) + beside[name]
            for record in run:
                for name in (key, *beside):
                    del record.fields[name]
            labelled |= bool(label_keys)
            words += tokens
            lengths += counts
            rests += run
    sentences = ranges_of(lengths)
    lines = np.repeat([record.line for record in rests], lengths)
    chosen = [Column.of(column).map(str) for column in tags if labelled]
    outlines = Lazy(len(rests), lambda index: outline_of(rests[index], set()))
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
    names = set(chain.from_iterable(record.fields for record in rests))
    is_mail = not {"meta", "headers"}.isdisjoint(map(str.lower, names))
    return replace(corpus, threads=reply_threads(outlines)) if is_mail else corpus


def _shape(record: Record) -> tuple[object, ...]:
    return *record.fields, *map(type, record.fields.values())


def _label_keys(
    run: Sequence[Record], key: str, beside: dict[str, list[Any]], options: ReadOptions
) -> list[str]:
    """The fields with the labels, among those that are `beside` the tokens in `key`."""
    if options.unlabelled:
        return []
    first = run[0]
    usual = [name for name in _TAG_KEYS if isinstance(first.get(name), list)][:1]
    given = beside.get(first.key(*usual) or "", [])
    numbered = int in map(type, given) and not options.label_names
    if numbered or not set(usual) & set(ENTITY_KEYS):
        others = [name for name in beside if "chunk" not in name.lower()]
        usual = [name for name in others if _marks_entities(beside[name])][-1:] or usual
    keys = []
    for name in options.label_columns or usual:
        found = first.key(name)
        if found is None or found not in beside:
            raise next(filter(None, (_tag_error(record, key, name) for record in run)))
        if options.labelled and not options.label_names and int in map(type, beside[found]):
            raise first.error(
                f'"{found}" holds numbers, and the file does not say what they stand for: give'
                " their names in order, as in --label-names O,B-PER,I-PER (a Hugging Face dataset"
                f' has them in features["{found}"].feature.names)'
            )
        keys.append(found)
    return keys


def _tag_error(record: Record, key: str, name: str) -> InputError | None:
    tags, count = record.get(name), len(record.fields[key])
    if record.key(name) == key or not _is_flat(tags, str, int):
        return record.error(
            f'"{name}" must be a list with a tag for each token: choose --label-column from'
            f" {', '.join(record.fields)[:200]}"
        )
    if len(tags) != count:
        return record.error(f'there are {count} tokens but {len(tags)} "{name}": give one each')
    return None


@dataclass
class _Given:
    """A tokenizer that hands out tokens made earlier, for one text after another."""

    tokens: Iterator[Tokens]
    name: str = ""

    def tokenize(self, text: str) -> Tokens:
        return next(self.tokens)


def offset_corpus(batch: Iterable[Record], label_key: str | None) -> Corpus:
    """The corpus that `write_corpus` wrote as these records, which have one "scheme"."""
    records, documents, tokens = [], [], []
    for record in batch:
        records.append(record)
        documents.append(document_of(record, label_key))
        tokens.append(_tokens(record, len(documents[-1].text)))
        # A list for each token, kept for a whole batch, would keep the garbage collector busy.
        del record.fields["sentences"]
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
        pairs = list(chain.from_iterable(sentences))
        edges = [0, *chain.from_iterable(pairs), length]
        if set(map(len, pairs)) - {2} or edges != sorted(edges):
            raise ValueError
        offsets = np.array(edges, np.int64)
    except (TypeError, ValueError, OverflowError):
        raise record.error(
            '"sentences" must be lists of [start, end], in order and within the text: mend them,'
            " or remove them to have the text tokenised"
        ) from None
    return Tokens(
        offsets[1:-1:2], offsets[2:-1:2], np.fromiter(accumulate(map(len, sentences)), np.int64)
    )

"""A tokenizer, features and a predictor: all that it takes to find names in a text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise, repeat, starmap
from typing import Any

import numpy as np

from polycrf import _core
from polycrf.checks import check_type
from polycrf.corpus import Column, Corpus, Document, Labels, Scheme, Span
from polycrf.corpus.columns import ranges_of
from polycrf.corpus.schemes import allowed_transitions, joining_pairs
from polycrf.crf import Constraints, ModelFile, Prediction, Predictor, Request, SpanQuery
from polycrf.crf.training import Mask
from polycrf.errors import InputError
from polycrf.features import Strategy, extract
from polycrf.features.description import describe, is_self_contained
from polycrf.files import StrPath
from polycrf.reading import batches
from polycrf.tagger.results import Tagged
from polycrf.text import DEFAULT_TOKENIZER, Tokenizer
from polycrf.text.building import build_corpus

_BATCH_TOKENS = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class Tagger:
    """What `polycrf.train` makes and `polycrf.load` opens. It is safe to share between threads."""

    labels: tuple[str, ...]
    scheme: Scheme
    features: Strategy
    vocabulary: _core.Vocabulary
    predictor: Predictor
    tokenizer: str | Tokenizer = DEFAULT_TOKENIZER
    sequence_type: str = "sentence"
    constrained: bool = True
    """Whether label sequences that the scheme rules out, such as O, I-PER, are never given."""
    training: dict[str, Any] = field(default_factory=dict)
    """JSON values on how it was trained."""
    threads: int | None = None
    """For tagging; None is a thread a core. It is not saved."""

    def __repr__(self) -> str:
        return (
            f"<Tagger of {len(self.predictor.members)} CRF(s), {len(self.vocabulary):,} features"
            f" and {len(self.labels)} labels>"
        )

    def tag(self, text: str | Document) -> Tagged:
        """The entities in one text."""
        if not isinstance(text, str | Document):
            raise InputError(f"tag takes one text, not {type(text).__name__}; see tag_many")
        return next(self.tag_many([text]))

    def tag_many(self, texts: Iterable[str | Document]) -> Iterator[Tagged]:
        """The entities in each text, in order. The texts are read in batches, as needed."""
        if isinstance(texts, str):
            raise InputError("tag_many takes a list of texts; use tag for one")
        if isinstance(texts, Corpus):
            raise InputError("tag_many takes a list of texts; use annotate for a corpus")
        # A dict or a data frame would give its keys, and those would be tagged.
        if isinstance(texts, Mapping) or hasattr(texts, "columns"):
            raise InputError("tag_many takes a list of texts: give the column that holds them")
        documents = starmap(_unlabelled, enumerate(texts, start=1))
        corpora = (build_corpus(own, self.tokenizer) for own in batches(documents, eager=True))
        return (Tagged(tagged) for own in corpora for tagged in self.annotate(own).documents)

    def tag_tokens(self, sentences: Iterable[Sequence[str]]) -> list[list[str]]:
        """A label for each word of each sentence, which counts as a document of its own.

        Entities come in IOB2, whatever the scheme inside the model.
        """
        listed = list(sentences)
        if any(isinstance(sentence, str) for sentence in listed):
            raise InputError("tag_tokens takes lists of words; use tag_many for texts")
        ranges, labels = ranges_of(list(map(len, listed))), []
        # Batches bound the memory; a word's features are worked out again in each.
        edges = np.flatnonzero(np.diff(ranges[:, 0] // _BATCH_TOKENS, prepend=-1, append=-2))
        for first, last in pairwise(edges.tolist()):
            own = ranges[first:last] - ranges[first, 0]
            words = Column.of(chain.from_iterable(listed[first:last]))
            if not all(map(isinstance, words.values, repeat(str))):
                odd = next(word for word in words.values if not isinstance(word, str))
                raise InputError(f"tag_tokens takes words that are strings, not {odd!r}")
            found = self.predict(Corpus.from_tokens(words, own))
            if self.scheme not in (Scheme.PLAIN, Scheme.IOB2):
                found = found.to_scheme(Scheme.IOB2, own)
            flat = found.strings()
            labels += [flat[start:end] for start, end in zip(*own.T.tolist(), strict=True)]
        return labels

    def request(self, corpus: Corpus) -> Request:
        """The features of a corpus's own tokens, ready for the predictor or any of its members."""
        check_type(corpus, Corpus, "a corpus (for texts, use tag or tag_many)")
        kind = self.sequence_type if self.sequence_type in corpus.sequences else "sentence"
        store = extract(corpus, self.features, vocabulary=self.vocabulary, sequence_type=kind)
        return Request(store, self.constraints, corpus, self.threads)

    def predict(self, corpus: Corpus) -> Labels:
        """A label for each of a corpus's own tokens."""
        return self._labels(self.predictor.predict(self.request(corpus)))

    def annotate(self, corpus: Corpus) -> Corpus:
        """The corpus with predicted labels, and their spans with confidences in its documents."""
        prediction = self.predictor.predict(self.request(corpus))
        labels = self._labels(prediction)
        found = labels.spans(corpus.sequences["sentence"])
        query = SpanQuery(prediction.path, found.starts, found.ends, self.joins)
        spans = list(
            map(
                Span,
                corpus.starts[found.starts].tolist(),
                corpus.ends[found.ends - 1].tolist(),
                map(found.type_names.__getitem__, found.types.tolist()),
                prediction.confidences(query).astype(np.float64).round(4).tolist(),
            )
        )
        edges = np.searchsorted(found.starts, corpus.sequences["document"][:, 1]).tolist()
        documents = [
            replace(document, spans=spans[first:last], reviewed=None)
            for document, (first, last) in zip(corpus.documents, pairwise([0, *edges]), strict=True)
        ]
        return replace(corpus, labels=labels, documents=documents)

    def _labels(self, prediction: Prediction) -> Labels:
        return Labels(self.labels, prediction.path.astype(np.int32), self.scheme)

    @cached_property
    def constraints(self) -> Constraints | None:
        """What decoding and voting respect."""
        return scheme_constraints(self.labels, self.scheme) if self.constrained else None

    @cached_property
    def joins(self) -> Mask | None:
        return None if self.scheme is Scheme.PLAIN else joining_pairs(self.labels, self.scheme)

    def save(self, path: StrPath) -> None:
        """Write the model file. If that fails, a file that was there stays whole."""
        features, arrays = describe(self.features)
        user = {
            "kind": "tagger",
            "scheme": self.scheme,
            "features": features,
            "tokenizer": self.tokenizer if isinstance(self.tokenizer, str) else self.tokenizer.name,
            "sequence_type": self.sequence_type,
            "constrained": self.constrained,
            "training": self.training,
        }
        members, facts = self.predictor.members, self.predictor.describe()
        # A user's own strategy may look at features that have no weight themselves.
        prunable = is_self_contained(features)
        ModelFile(self.labels, self.vocabulary, members, facts, user, arrays, prunable).write(path)


def _unlabelled(number: int, text: str | Document) -> Document:
    if isinstance(text, Document):
        return replace(text, spans=None, reviewed=None)
    if not isinstance(text, str):
        raise InputError(f"text {number} is {type(text).__name__}, not a string or a Document")
    return Document(str(number), text)


def scheme_constraints(labels: tuple[str, ...], scheme: Scheme) -> Constraints | None:
    """What keeps predictions within a label scheme."""
    return None if scheme is Scheme.PLAIN else Constraints(*allowed_transitions(labels, scheme))

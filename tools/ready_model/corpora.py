"""The open corpora in one convention: UNER-EWT's labels, on the informal tokenizer's tokens."""

import re
from dataclasses import replace
from itertools import chain

import polycrf
from polycrf.corpus import Column, Corpus, Document, Labels
from polycrf.corpus.columns import ranges_of
from polycrf.corpus.corpus import reply_threads
from polycrf.text import get_tokenizer

UNKNOWN = "?"
TYPES = {"PER": "PER", "ORG": "ORG", "LOC": "LOC", "MISC": UNKNOWN} | {
    "person": "PER",
    "corporation": "ORG",
    "location": "LOC",
    "group": UNKNOWN,
    "product": UNKNOWN,
    "creative-work": UNKNOWN,
}
NAMESAKES = {"Will", "May", "Hope", "Mark", "Bill", "Best", "Long", "Young", "Love", "Price", "Do"}
_ROUTED = re.compile(r"[A-Z][a-z]+[/@][A-Z][^.]*")
_PLACEHOLDER = re.compile(r"URL\d+")


def documents_of(path):
    """A file as documents, which are lists of sentences, which are lists of (word, label)."""
    corpus = polycrf.read(path)
    tokens = list(zip(corpus.words, map(_renamed, corpus.labels.strings()), strict=True))
    documents = [[] for _ in corpus.documents]
    sentences = corpus.sequences["sentence"]
    for owner, (start, end) in zip(corpus.document_of(sentences[:, 0]), sentences, strict=True):
        documents[owner].append(tokens[start:end])
    return documents


def _renamed(label):
    kind = TYPES.get(label[2:], "O")
    return kind if kind in ("O", UNKNOWN) else label[:2] + kind


def web_text(path):
    """UNER-EWT, where Mann/HOU@ENRON is one token; ours ends the name after Mann."""
    tokenizer = get_tokenizer("informal")

    def cut(word, label):
        if not _ROUTED.fullmatch(word):
            return [(word, label)]
        name, *route = tokenizer.tokenize(word).words(word)
        return [(name, UNKNOWN if label == "O" else label), *((part, "O") for part in route)]

    return [
        [[token for word, label in sentence for token in cut(word, label)] for sentence in document]
        for document in documents_of(path)
    ]


def posts(path):
    """A corpus of posts. The corpora disagree on handles and hashtags, so those are unknown."""

    def joined(sentence):
        tokens, loose = [], False
        for word, label in sentence:
            if tokens and tokens[-1][0] in ("@", "#") and word[0].isalnum():
                word = tokens.pop()[0] + word
            is_handle = word.startswith(("@", "#")) and len(word) > 1
            loose = is_handle or (loose and label.startswith("I-"))
            if not _PLACEHOLDER.fullmatch(word):
                tokens.append((word, UNKNOWN if loose else label))
        return tokens

    return [[own] for own in map(joined, chain.from_iterable(documents_of(path))) if own]


def names_in(documents, kind):
    """The distinct names of a type, each as a tuple of words."""
    found = []
    for word, label in chain.from_iterable(chain.from_iterable(documents)):
        if label == f"B-{kind}":
            found.append([word])
        elif label == f"I-{kind}" and found:
            found[-1].append(word)
    return sorted(set(map(tuple, found)))


def in_lower_case(documents):
    """The documents as a hurried writer types them."""
    return [
        [[(w.lower(), label) for w, label in own] for own in document] for document in documents
    ]


def corpus_of(documents, random):
    """A corpus whose headers name some of each document's people, and a few of its companies.

    No open corpus has headers, and without these the model could not learn what they tell.
    """
    outlines = []
    for number, document in enumerate(documents):
        listed = []
        for kind, counts in (("PER", (0, 0, 1, 2, 4)), ("ORG", (0,) * 9 + (1,))):
            names = names_in([document], kind)
            listed += random.sample(names, min(len(names), random.choice(counts)))
        # Will may well receive a message that begins "Will you".
        openers = {sentence[0][0] for sentence in document if sentence[0][1] == "O"}
        listed += [(word,) for word in sorted(openers & NAMESAKES)]
        headers = {"To": ", ".join(map(" ".join, listed))}
        outlines.append(Document(str(number), "", meta={"headers": headers}))
    sentences = list(chain.from_iterable(documents))
    words, labels = map(Column.of, zip(*chain.from_iterable(sentences), strict=True))
    ranges = ranges_of(list(map(len, sentences)))
    corpus = Corpus.from_tokens(
        words,
        ranges,
        documents=ranges_of([sum(map(len, document)) for document in documents]),
        labels=Labels.of(labels, ranges, UNKNOWN),
        outlines=outlines,
    )
    return replace(corpus, threads=reply_threads(outlines))

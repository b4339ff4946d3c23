"""Generated inputs for the sweep: text in a made-up language, in any size and shape."""

import json
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

import polycrf
from polycrf.corpus import Column, Corpus, Labels, Scheme
from polycrf.corpus.columns import ranges_between

SYLLABLES = [first + second for first in "bdfghklmnprstvwz" for second in ("a", "e", "o", "in")]
COMMON = ["the", "to", "and", "of", "a", "in", "for", "is", "you", "on", "that", "with"]
QUICK = {"features": "report", "max_iterations": 5}


def spelled(rank):
    """The word of this rank. Rarer words are longer."""
    if rank < len(COMMON):
        return COMMON[rank]
    word = ""
    while rank:
        rank, digit = divmod(rank, len(SYLLABLES))
        word += SYLLABLES[digit]
    return word


@dataclass(frozen=True)
class Inputs:
    """One corpus in every form that a case needs. Each is made when it is first asked for.

    Words follow Zipf's law with this `exponent`: 1.3 gives the vocabulary of English, and at 1.02
    most tokens are new words. A sentence has about `length` tokens, and a document `sentences`.
    """

    root: Path
    tokens: int
    types: int = 4
    length: int = 16
    sentences: int = 12
    exponent: float = 1.3
    seed: int = 0

    @cached_property
    def corpus(self):
        """A name is a capitalised word or two, whose type mostly follows from its first word."""
        random, count = np.random.default_rng([self.seed, self.tokens]), self.tokens
        lengths = random.integers(self.length // 2 + 1, self.length * 3 // 2 + 1, count)
        edges = np.unique(np.append(0, lengths.cumsum()).clip(max=count))
        if self.length >= count:
            edges = np.array([0, count])
        ranks = random.zipf(self.exponent, count) % 10**9
        begins = random.random(count) < 0.08
        inside = np.append(False, begins[:-1]) & ~begins & (random.random(count) < 0.5)
        inside[edges[:-1]] = False
        ranks[begins | inside] += len(COMMON)
        types = (ranks + (random.random(count) < 0.1)) % self.types
        ids = begins * (1 + 2 * types) + inside * (2 + 2 * np.roll(types, 1))
        keys = 2 * ranks + ((ids > 0) ^ (random.random(count) < 0.03))
        if self.length > 2:
            keys[(edges[1:] - 1)[ids[edges[1:] - 1] == 0]] = 0
        keys, numbers = np.unique(keys, return_inverse=True)
        words = [(str.title if key % 2 else str)(spelled(key // 2)) for key in keys.tolist()]
        words[0] = "." if keys[0] == 0 else words[0]
        kinds = ["PER", "ORG", "LOC", *(f"T{number}" for number in range(self.types))][: self.types]
        names = ("O", *(f"{prefix}-{kind}" for kind in kinds for prefix in "BI"))
        return Corpus.from_tokens(
            Column(words, numbers.astype(np.uint32)),
            ranges_between(edges),
            documents=ranges_between(np.unique(np.append(edges[:: self.sentences], count))),
            labels=Labels(names, ids.astype(np.int32), Scheme.IOB2),
        )

    def shaped(self, **changes):
        """Inputs like these, but for the `changes`."""
        return _shared(replace(self, **changes))

    @property
    def other(self):
        """Held-out data, a fifth of the size."""
        return self.shaped(tokens=self.tokens // 5, seed=1)

    def _by_sentence(self, flat):
        return [flat[start:end] for start, end in self.corpus.sequences["sentence"].tolist()]

    @cached_property
    def words(self):
        column = self.corpus.words
        return self._by_sentence([column.values[number] for number in column.ids.tolist()])

    @cached_property
    def y(self):
        return self._by_sentence(self.corpus.labels.strings())

    @cached_property
    def x(self):
        """Feature lists, as `CRF` and CRFsuite both take them."""
        own = cache(lambda w: ["bias", f"w={w}", f"p={w[:3]}", f"s={w[-2:]}", f"t={w.istitle()}"])
        before = cache("-1={}".format)
        return [[[*own(b), before(a)] for a, b in pairwise(["", *words])] for words in self.words]

    @cached_property
    def texts(self):
        return [document.text for document in self.corpus.documents]

    @cached_property
    def tagger(self):
        return polycrf.train(self.corpus, **QUICK)

    @cached_property
    def bagged(self):
        return polycrf.train(self.corpus, ensemble=polycrf.Bagging(4), **QUICK)

    @cached_property
    def predicted(self):
        return self.tagger.predict(self.corpus)

    @cached_property
    def experiment(self):
        options = QUICK | {"folds": 2, "ensemble": polycrf.Bagging(3)}
        polycrf.run_experiment(self.corpus, self.path("experiment"), **options)
        return self.path("experiment")

    def path(self, name):
        """A place for a file of these inputs."""
        return self.root / f"{hash(self):x}.{name}".replace("-", "n", 1)

    def file(self, name):
        """The corpus as a file of the kind that `name` says, or a model of it as "crf"."""
        path = self.path(name)
        if path.exists():
            return path
        if name == "crf":
            self.tagger.save(path)
        elif name == "frozen":
            polycrf.freeze(self.corpus, path)
        elif name == "mbox":
            path.write_text("".join(map(_message, range(len(self.texts)), self.texts)))
        elif name == "tags.jsonl":
            rows = ({"tokens": w, "tags": y} for w, y in zip(self.words, self.y, strict=True))
            path.write_text("\n".join(map(json.dumps, rows)))
        elif name == "spans.jsonl":
            records = map(json.loads, self.file("jsonl").read_text().splitlines())
            rows = ({"text": record["text"], "spans": record["spans"]} for record in records)
            path.write_text("\n".join(map(json.dumps, rows)))
        else:
            polycrf.write(self.corpus, path)
        return path


_shared = cache(lambda inputs: inputs)


def _message(number, text):
    """In threads of four."""
    return (
        f"From a@example.org Mon Jan  1 00:00:00 2024\nFrom: {spelled(number % 999 + 99)}@x.org\n"
        f"Subject: {spelled(number // 4)}\nMessage-ID: <{number}@x>\n"
        f"In-Reply-To: <{number // 4 * 4}@x>\n\n{text}\n\n"
    )

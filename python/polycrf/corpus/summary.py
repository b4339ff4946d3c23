"""What a corpus holds, and where its labels cannot be right (report, 3.1.9)."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from polycrf.corpus.corpus import Corpus
from polycrf.corpus.schemes import Scheme, allowed_transitions


@dataclass(frozen=True)
class Transition:
    """A label that cannot follow another at `token`. None is the edge of the sentence."""

    file: str | None
    line: int | None
    token: int
    word: str
    before: str | None
    after: str | None

    @property
    def problem(self) -> str:
        """What is wrong, in words."""
        if self.before and self.after:
            return f"{self.after} cannot follow {self.before}"
        return f"{self.after or self.before} cannot {'begin' if self.after else 'end'} a sentence"


def impossible_transitions(corpus: Corpus) -> list[Transition]:
    """Each place, in order, where the labels break their own scheme."""
    labels = corpus.labels
    if labels is None or labels.scheme in (Scheme.PLAIN, Scheme.IO):
        return []
    # Two more labels: a set, which may stand anywhere, and the edge of a sentence.
    unknown, edge = len(labels.names), len(labels.names) + 1
    allowed = np.ones((edge + 1, edge + 1), bool)
    first, pairs, last = allowed_transitions(labels.names, labels.scheme)
    allowed[:unknown, :unknown] = pairs
    allowed[edge, :unknown], allowed[:unknown, edge] = first, last
    starts, ends = corpus.sequences["sentence"].T
    ids = np.minimum(labels.ids, unknown)
    previous = np.roll(ids, 1)
    previous[starts] = edge
    found = [
        (token, previous[token], ids[token]) for token in np.flatnonzero(~allowed[previous, ids])
    ]
    found += [(token, ids[token], edge) for token in ends[~allowed[ids[ends - 1], edge]] - 1]
    found.sort(key=lambda place: place[0])
    names = (*labels.names, None, None)
    places = corpus.places([int(token) for token, _, _ in found])
    return [
        Transition(*place, int(token), corpus.words[int(token)], names[before], names[after])
        for place, (token, before, after) in zip(places, found, strict=True)
    ]


def summarise(corpus: Corpus) -> dict[str, Any]:
    """The corpus's counts and label problems, as a JSON value."""
    labels = None if corpus.labels is None else corpus.labels.resolved()
    types: Counter[str] = Counter()
    counts: dict[str, int] = {}
    if labels is not None:
        totals = np.bincount(labels.ids, minlength=len(labels.names)).tolist()
        counts = {name: count for name, count in zip(labels.names, totals, strict=False) if count}
        if corpus.tokenizer is not None:
            types.update(span.label for d in corpus.documents for span in d.spans or ())
        elif labels.scheme is not Scheme.PLAIN:
            spans = labels.spans(corpus.sequences["sentence"])
            types.update(map(spans.type_names.__getitem__, spans.types.tolist()))
    return {
        "documents": len(corpus.documents),
        "sentences": len(corpus.sequences["sentence"]),
        "tokens": corpus.token_count,
        "entities": types.total(),
        "entity_types": dict(sorted(types.items())),
        "scheme": None if labels is None else labels.scheme.value,
        "labels": counts,
        "unknown_labels": 0 if labels is None else int((~labels.known).sum()),
        "tokenizer": corpus.tokenizer,
        "columns": list(corpus.columns),
        "sequences": {name: len(ranges) for name, ranges in corpus.sequences.items()},
        "threads": {name: len(np.unique(g.thread_ids())) for name, g in corpus.threads.items()},
        "impossible_transitions": [asdict(found) for found in impossible_transitions(corpus)],
    }

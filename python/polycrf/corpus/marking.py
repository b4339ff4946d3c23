"""What the labels of one document's tokens, `first:last`, say of its text.

`starts` and `ends` are the offsets of every token of the corpus.
"""

from itertools import pairwise

import numpy as np

from polycrf.corpus.columns import Integers
from polycrf.corpus.documents import Reviewed, Span
from polycrf.corpus.labels import Labels
from polycrf.corpus.schemes import TokenSpans, parse_labels


def spans_in_text(
    found: TokenSpans, starts: Integers, ends: Integers, first: int, last: int
) -> list[Span]:
    """The document's share of the corpus's entities."""
    own = slice(*np.searchsorted(found.starts, (first, last)))
    types = [found.type_names[number] for number in found.types[own].tolist()]
    opening, closing = starts[found.starts[own]], ends[found.ends[own] - 1]
    return list(map(Span, opening.tolist(), closing.tolist(), types))


def reviewed_in_text(
    labels: Labels, starts: Integers, ends: Integers, first: int, last: int
) -> list[Reviewed] | None:
    """What the sets on the tokens say was checked, or None if everything was."""
    if not len(labels.sets):
        return None
    sets = np.maximum(labels.ids[first:last] - len(labels.names), -1)
    if (sets < 0).all():
        return None
    _, types, type_names = parse_labels(labels.names, labels.scheme)
    reviewed = []
    for low, high in pairwise(np.flatnonzero(np.diff(sets, prepend=-2, append=-2))):
        checked = None
        if sets[low] >= 0:
            possible = set(types[labels.sets[sets[low]]].tolist())
            checked = tuple(t for number, t in enumerate(type_names) if number not in possible)
        if checked != ():
            extent = int(starts[first + low]), int(ends[first + high - 1])
            reviewed.append(Reviewed(*extent, checked))
    return reviewed

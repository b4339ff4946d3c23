"""Where the sentences of informal text end: at stops, and where the layout of the lines says so.

A name cannot reach across sentences, so a doubtful place between two capitalised words is no end.
Arrays here have an entry for each token, or for each gap between a token and the next.
"""

import re
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from polycrf.text.punkt import TITLES, punkt
from polycrf.text.tokens import MAX_SENTENCE_LENGTH, Offsets, cut_long_sentences

_NARROWEST_WRAP, _WIDEST_WRAP = 55, 160
"""Mail programs wrap lines between these columns. Other line ends are the writer's own."""

_OTHER, _LOWER, _UPPER, _STOP, _TIGHT_STOP, _CLOSER, _COMMA, _RULE = range(8)
_KINDS = np.zeros(256, np.uint8)  # Of a token, by its first byte in the outline.
for _kind, _members in {
    _LOWER: ascii_lowercase + "\xe0",
    _UPPER: ascii_uppercase + "\xc0",
    _STOP: ".!?",
    _TIGHT_STOP: "\xa1",
    _CLOSER: ")]\"'",
    _COMMA: ",;",
    _RULE: "-=_*#~+\xa6",
}.items():
    _KINDS[list(_members.encode("latin-1"))] = _kind

_FIELD_OR_BULLET = re.compile(
    rb"\n[ >|]*+(?=(?i:from|to|b?cc|sent|sent by|date|subject|reply-to) ?:|[-*+] |[0-9]{1,2}[.)] )"
)


def sentence_ends(text: str, outline: bytes, starts: Offsets, ends: Offsets) -> Offsets:
    """The token count at the end of each sentence. informal.py describes the outline."""
    codes = np.frombuffer(outline, np.uint8)
    kinds = _KINDS[codes[starts]]
    dotted = codes[ends - 1] == ord(".")
    breaks = _after_stops(kinds, dotted & (ends - starts > 1), starts[1:] == ends[:-1])

    abbreviated = dotted & (kinds <= _UPPER)
    for token in (abbreviated[:-1] & (kinds[1:] == _UPPER)).nonzero()[0].tolist():
        word, following = (text[starts[at] : ends[at]] for at in (token, token + 1))
        breaks[token] = _ends_sentence(word, following)

    line_ends = np.empty(0, np.int64)
    if b"\n" in outline:
        line_ends, final = _at_line_ends(outline, kinds, starts, ends)
        breaks[line_ends[final]] = True

    found = np.concatenate((breaks.nonzero()[0] + 1, [len(starts)]))
    if len(starts) <= MAX_SENTENCE_LENGTH:
        return found
    merits = (kinds[:-1] != _UPPER).astype(np.int8) + (kinds[1:] != _UPPER)
    merits[line_ends] *= 3
    merits[kinds[:-1] == _COMMA] += 2
    return cut_long_sentences(found, merits)


def _after_stops(
    kinds: NDArray[np.uint8], ellipses: NDArray[np.bool_], touching: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The gaps after ".", "!" or "?" and any closing quotes or brackets."""
    stops = (kinds == _STOP) & ~ellipses
    closers = touching & (kinds[1:] == _CLOSER)
    for _ in range(2):
        stops[1:] |= stops[:-1] & closers
    breaks: NDArray[np.bool_] = stops[:-1] & ~touching & (kinds[1:] != _STOP)
    breaks |= (kinds[:-1] == _TIGHT_STOP) & ~closers
    return breaks


@lru_cache(maxsize=1 << 14)
def _ends_sentence(abbreviation: str, following: str) -> bool:
    """Punkt's verdict on a full stop that may do double duty, as in "Acme Inc. The"."""
    if abbreviation[:-1].lower() in TITLES or following.endswith("."):
        return False
    # Punkt takes an unlisted "N.Y." for a word with a full stop; any listed one stands for it.
    known = abbreviation if len(abbreviation) == 2 else "etc."
    return bool(punkt().text_contains_sentbreak(f"{known} {following}"))


def _at_line_ends(
    outline: bytes, kinds: NDArray[np.uint8], starts: Offsets, ends: Offsets
) -> tuple[Offsets, NDArray[np.bool_]]:
    """The gaps that hold a line end, and which of them end a sentence."""
    codes = np.frombuffer(outline, np.uint8)
    margins = np.concatenate(([0], (codes == ord("\n")).nonzero()[0] + 1))
    lines = margins.searchsorted(starts, "right") - 1
    last = (lines[1:] != lines[:-1]).nonzero()[0]  # The last token of a line,
    following = last + 1  # and the first of the next.
    line_firsts = np.concatenate(([0], following))
    before, after = kinds[last], kinds[following]
    margin = margins[lines[last]]

    width = ends[last] - margin
    word_ends = np.concatenate((ends[:-1][starts[1:] > ends[:-1]], ends[-1:]))
    next_length = word_ends[word_ends.searchsorted(ends[following])] - starts[following]
    wrapped = (width + next_length >= _NARROWEST_WRAP) & (width <= _WIDEST_WRAP)
    # A short line may still break a name: in running text, or where quoting wrapped it again.
    running = np.logical_or.reduceat((kinds == _LOWER) | (codes[starts] == ord(";")), line_firsts)
    quoted = (codes[margin] == ord(">")) | (codes[margins[lines[following]]] == ord(">"))
    in_name = (before == _UPPER) & (after == _UPPER)
    in_name &= running[:-1] | (quoted & (line_firsts[:-1] == last))
    final = ~(wrapped | in_name | ((after == _LOWER) & (before != _OTHER)))

    final |= lines[following] - lines[last] > 1
    rules = (kinds == _RULE) & (_KINDS[codes[ends - 1]] == _RULE) & (ends - starts > 2)
    final |= rules[last] | rules[following]
    if openings := [match.end() for match in _FIELD_OR_BULLET.finditer(outline)]:
        opens = np.zeros(len(starts) + 1, np.bool_)
        opens[starts.searchsorted(openings)] = True
        final |= opens[following]
    return last, final

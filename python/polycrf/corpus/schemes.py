"""Label schemes, and the one conversion between a label for each token and spans of tokens."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus.columns import Integers, owners_of, tokens_in

OUTSIDE = "O"
_PREFIXED = re.compile(r"([BIESLUMbieslum])[-_](.+)|([BIESLU])", re.DOTALL)
_SYNONYMS = {"L": "E", "U": "S", "M": "I"}


class Scheme(StrEnum):
    """How labels mark where an entity begins and ends."""

    IOB1 = "IOB1"
    """I- everywhere, but B- where an entity directly follows one of its type."""
    IOB2 = "IOB2"
    """B- on the first token and I- on the others."""
    IOBES = "IOBES"
    """As IOB2, with E- on the last token and S- on a single one."""
    BILOU = "BILOU"
    """As IOBES, with L- and U- for E- and S-."""
    IO = "IO"
    """I-, or no prefix, on every token: neighbours of one type are one entity."""
    PLAIN = "PLAIN"
    """Tags such as parts of speech: each token stands alone."""


# The prefix of an entity's inner, first, last and only token.
_PREFIXES = {
    Scheme.IOB1: "IBIB",
    Scheme.IOB2: "IBIB",
    Scheme.IOBES: "IBES",
    Scheme.BILOU: "IBLU",
    Scheme.IO: "IIII",
}


@dataclass(frozen=True, eq=False)
class TokenSpans:
    """Span i covers the tokens `starts[i]:ends[i]` and is a `type_names[types[i]]`.

    The spans are in order and do not overlap.
    """

    starts: Integers
    ends: Integers
    types: Integers
    type_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.starts)


def split_label(name: str) -> tuple[str, str]:
    """A label's prefix in upper case, and its type: ("O", "") outside, ("", name) with none."""
    if name in (OUTSIDE, "o"):
        return OUTSIDE, ""
    match = _PREFIXED.fullmatch(name)
    return ((match[1] or match[3]).upper(), match[2] or "") if match else ("", name)


def usual_spellings(commonest_first: Iterable[str]) -> dict[str, str]:
    """For each type, the first of those that differ from it only in letter case."""
    firsts: dict[str, str] = {}
    return {name: firsts.setdefault(name.lower(), name) for name in commonest_first}


def label_order(name: str) -> tuple[bool, str, str]:
    """The key that sorts O first, and the labels of each type together."""
    prefix, type_name = split_label(name)
    return prefix != OUTSIDE, type_name, name


def has_prefixes(names: Iterable[str]) -> bool:
    """Whether these labels mark entities by prefix. A tag set may have a stray "S" or "E"."""
    parts = [part for part in map(split_label, names) if part[0] != OUTSIDE]
    typed = sum(bool(prefix and type_name) for prefix, type_name in parts)
    letters = {prefix for prefix, _ in parts}
    return 2 * typed >= len(parts) > 0 or ("" not in letters and bool(letters & {"B", "I"}))


def parse_labels(
    names: Sequence[str], scheme: Scheme | None = None
) -> tuple[NDArray[np.str_], NDArray[np.int64], tuple[str, ...]]:
    """For each label its role (one of BIESO) and its type (-1 for O); and the sorted types."""
    parts = [split_label(name) for name in names]
    if scheme is Scheme.PLAIN or not has_prefixes(names):
        runs = scheme is not Scheme.PLAIN if scheme else (OUTSIDE, "") in parts
        parts = [
            part if part[0] == OUTSIDE else ("I" if runs else "S", name)
            for name, part in zip(names, parts, strict=True)
        ]
    type_names = tuple(sorted({type_name for prefix, type_name in parts if prefix != OUTSIDE}))
    number = {type_name: index for index, type_name in enumerate(type_names)}
    roles = np.array([_SYNONYMS.get(prefix, prefix or "I") for prefix, _ in parts], "U1")
    types = np.array([-1 if p == OUTSIDE else number[t] for p, t in parts], np.int64)
    return roles, types, type_names


def labels_to_spans(
    ids: Integers, names: Sequence[str], ranges: Integers, scheme: Scheme | None = None
) -> TokenSpans:
    """The entities that labels mark, in any scheme. None crosses the edge of a range.

    As in conlleval, an I- that continues nothing begins an entity. An id that is no label counts
    as O. `scheme` matters only to labels with no prefix: without it they are IO if one is O.
    """
    roles, types, type_names = parse_labels(names, scheme)
    ids = np.where((ids < 0) | (ids > len(names)), len(names), ids)
    roles, token_types = np.append(roles, OUTSIDE), np.append(types, -1).astype(np.int32)[ids]
    # edge[i]: no entity holds both token i - 1 and token i.
    edge = np.ones(len(ids) + 1, bool)
    edge[1:-1] = token_types[1:] != token_types[:-1]
    edge[:-1] |= np.isin(roles, ["B", "S"])[ids]
    edge[1:] |= np.isin(roles, ["E", "S"])[ids]
    edge[np.ravel(ranges).astype(np.int64, copy=False)] = True
    inside = token_types >= 0
    starts = np.flatnonzero(edge[:-1] & inside)
    return TokenSpans(
        starts, np.flatnonzero(edge[1:] & inside) + 1, token_types[starts], type_names
    )


def joining_pairs(names: Sequence[str], scheme: Scheme) -> NDArray[np.bool_]:
    """Which pairs of labels `[before, after]` put two tokens in one entity."""
    count = len(names)
    pairs = np.indices((count, count)).reshape(2, -1).T
    ranges = np.arange(0, 2 * len(pairs), 2)[:, None] + np.array([0, 2])
    spans = labels_to_spans(pairs.ravel(), names, ranges, scheme)
    joins = np.zeros(len(pairs), bool)
    joins[spans.starts[spans.ends - spans.starts == 2] // 2] = True
    return joins.reshape(count, count)


def scheme_labels(type_names: Iterable[str], scheme: Scheme) -> tuple[str, ...]:
    """Every label that `scheme` has for these types, O first."""
    names = {name for type_name in type_names for name in _spellings(type_name, scheme)}
    return tuple(sorted(names | {OUTSIDE}, key=label_order))


def _spellings(type_name: str, scheme: Scheme) -> list[str]:
    if scheme is Scheme.PLAIN:
        return [type_name] * 4
    return [f"{prefix}-{type_name}" if type_name else prefix for prefix in _PREFIXES[scheme]]


def spans_to_labels(
    spans: TokenSpans,
    token_count: int,
    scheme: Scheme = Scheme.IOB2,
    ranges: Integers | None = None,
) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """A label id for each token, and the labels: `scheme_labels` of the spans' types.

    Only IOB1 needs `ranges`, since there an entity that opens a sequence takes no B-.
    """
    names = scheme_labels(spans.type_names, scheme)
    number = {name: index for index, name in enumerate(names)}
    table = np.array(
        [[number[name] for name in _spellings(t, scheme)] for t in spans.type_names], np.int32
    ).reshape(-1, 4)
    extents = np.stack([spans.starts, spans.ends], axis=1).astype(np.int64, copy=False)
    tokens, owner = tokens_in(extents), owners_of(extents)
    first, last = tokens == spans.starts[owner], tokens + 1 == spans.ends[owner]
    if scheme is Scheme.IOB1:
        first &= _follows_its_type(spans, ranges)[owner]
    ids = np.zeros(token_count, np.int32)
    ids[tokens] = table[spans.types[owner], first + 2 * last]
    return ids, names


def _follows_its_type(spans: TokenSpans, ranges: Integers | None) -> NDArray[np.bool_]:
    follows = np.zeros(len(spans), bool)
    follows[1:] = (spans.starts[1:] == spans.ends[:-1]) & (spans.types[1:] == spans.types[:-1])
    return follows if ranges is None else follows & ~np.isin(spans.starts, ranges[:, 0])


def detect_scheme(names: Sequence[str], ids: Integers, ranges: Integers) -> Scheme:
    """The scheme that explains most of these labels, so that a few mistakes do not change it."""
    prefixes = np.array([split_label(name)[0] for name in names], "U1")
    counts = np.bincount(ids[ids >= 0], minlength=len(names))[: len(names)]
    if len(names) and (prefixes == OUTSIDE).all():
        return Scheme.IOB2
    if not has_prefixes(names):
        # Some sets of part-of-speech tags have an O, but there it is not the commonest.
        outside = counts[prefixes == OUTSIDE]
        return Scheme.IO if len(outside) and outside.max() == counts.max() else Scheme.PLAIN
    if np.isin(prefixes, ["L", "U"]).any():
        return Scheme.BILOU
    if np.isin(prefixes, ["E", "S"]).any():
        return Scheme.IOBES
    if "B" not in prefixes:
        return Scheme.IO
    spans = labels_to_spans(ids, names, ranges)
    free = prefixes[ids[spans.starts[~_follows_its_type(spans, ranges)]]]
    return Scheme.IOB1 if (free == "I").sum() > (free == "B").sum() else Scheme.IOB2


def allowed_transitions(
    names: Sequence[str], scheme: Scheme
) -> tuple[NDArray[np.bool_], NDArray[np.bool_], NDArray[np.bool_]]:
    """Which labels may come first, which pairs `[before, after]` may occur, and which last."""
    roles, types, _ = parse_labels(names, scheme)
    same = types[:, None] == types[None, :]
    continues = unfinished = np.zeros(len(names), bool)
    if scheme is Scheme.IOB1:
        continues = roles == "B"
    elif scheme is Scheme.IOB2:
        continues = roles == "I"
    elif scheme in (Scheme.IOBES, Scheme.BILOU):
        continues, unfinished = np.isin(roles, ["I", "E"]), np.isin(roles, ["B", "I"])
        return ~continues, np.where(unfinished[:, None], same & continues, ~continues), ~unfinished
    return ~continues, same | ~continues, ~unfinished

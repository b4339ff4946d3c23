"""Error-correcting codes: a row of bits for each label, and a column for each binary CRF."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from math import ceil, log2

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.crf.training import Mask
from polycrf.errors import InputError
from polycrf.files import StrPath
from polycrf.formats.source import Source
from polycrf.progress import Progress, silent

MAX_COLUMNS = 4095
"""The exhaustive code of 13 labels."""
BIT_ERROR = 0.1
"""The chance, in the loss bound, that one binary CRF is wrong on a token."""
_ALL_CANDIDATES = 12
"""Up to this many labels, the minimum loss bound tries every column at each step."""
_STARTS = 8
# A label may have several words, or be a separator, as the part of speech "," is. Bits may be
# written as 1.0, and 0 as -1.
_ROW = re.compile(
    r"""[\s,;|]*?
    (?: "(?P<quoted>[^"]+)" | (?P<plain> [^\s,;|"]++ (?:\ [^\W\d][^\s,;|]*+)*+ | ^[,;|] ) )
    (?P<bits> (?: [\s,;|]++ "? (?:-1|[01]++) (?:\.0++)? "? )++ ) [\s,;|]*+""",
    re.VERBOSE,
)


def exhaustive_size(labels: int) -> int:
    """The number of ways to split the labels in two."""
    return (1 << (labels - 1)) - 1


def usual_size(labels: int) -> int:
    """10 log₂ L columns (Allwein, Schapire and Singer 2000), or all that there are."""
    return min(ceil(10 * log2(labels)), exhaustive_size(labels))


def exhaustive(labels: int) -> Mask:
    """Every column once."""
    size = exhaustive_size(labels)
    if size > MAX_COLUMNS:
        shown = f"{size:,}" if labels <= 64 else f"2^{labels - 1} - 1"
        raise InputError(
            f"the exhaustive code of {labels} labels has {shown} columns, and the limit is"
            f" {MAX_COLUMNS:,}: choose a random or minimum-loss code"
        )
    return (np.arange(1, size + 1) >> np.arange(labels)[:, None] & 1).astype(bool)


def one_vs_all(labels: int) -> Mask:
    """A column for each label. Two labels need only one."""
    return np.eye(labels, 1 if labels == 2 else labels, dtype=bool)


def random_code(labels: int, columns: int, seed: int) -> Mask:
    """Columns of the exhaustive code, drawn without replacement."""
    _check_size(labels, columns)
    random = np.random.default_rng(seed)
    for _ in range(20):
        code = np.stack(list(islice(_new_columns(labels, random, set()), columns)), axis=1)
        if len(np.unique(code, axis=0)) == labels:
            return code
    # So few columns seldom tell all labels apart by chance: the first ones number the labels.
    bits = np.arange(ceil(log2(labels)))
    numbers = (random.permutation(labels)[:, None] >> bits & 1).astype(bool)
    rest = _new_columns(labels, random, set(map(_key, numbers.T)))
    return np.stack([*numbers.T, *islice(rest, columns - len(bits))], axis=1)


def _key(column: Mask) -> bytes:
    """The same for a column and its complement, and all zero for a constant one."""
    return bytes((column ^ column[0]).tobytes())


def _new_columns(labels: int, random: np.random.Generator, seen: set[bytes]) -> Iterator[Mask]:
    seen = seen | {bytes(labels)}
    while len(seen) <= exhaustive_size(labels):
        column = random.random(labels) < 0.5
        if _key(column) not in seen:
            seen.add(_key(column))
            yield column


def _check_size(labels: int, columns: int) -> None:
    least, most = ceil(log2(labels)), min(exhaustive_size(labels), MAX_COLUMNS)
    if not least <= columns <= most:
        raise InputError(
            f"a code of {labels} labels has from {least} to {most:,} columns, not {columns:,}"
        )


def _confusion_chances(most: int) -> NDArray[np.float64]:
    """For each distance up to `most`, the chance that at least half of so many bits are wrong."""
    chances, wrong = [], np.ones(1)
    for distance in range(most + 1):
        chances.append(wrong[(distance + 1) // 2 :].sum())
        wrong = np.convolve(wrong, [1 - BIT_ERROR, BIT_ERROR])
    return np.array(chances)


def minimum_loss(
    frequencies: NDArray[np.float64], columns: int, seed: int, progress: Progress = silent
) -> Mask:
    """Columns chosen one by one, to leave the least bound on the loss.

    The bound is the sum, over ordered pairs of labels, of the first one's frequency times the
    chance that at least half of the columns that tell the two apart are wrong.

    That chance rises from each odd distance to the next, where a tie counts as wrong, and so a
    greedy choice can stall at distances of 1. A second search smooths the rises away, and the code
    with the lower true bound is kept.
    """
    labels = len(frequencies)
    _check_size(labels, columns)
    pairs = (frequencies[:, None] + frequencies) * ~np.eye(labels, dtype=bool)
    chances = _confusion_chances(columns + 1)
    smoothed = chances.copy()
    smoothed[2:-1:2] = np.sqrt(chances[1:-2:2] * chances[3::2])
    codes = [_greedy(pairs, np.diff(own), columns, seed, progress) for own in (chances, smoothed)]
    return min(codes, key=lambda code: (pairs * chances[_distances(code)]).sum())


def _distances(code: Mask) -> NDArray[np.int64]:
    signs = np.where(code, 1.0, -1.0)
    return np.asarray((code.shape[1] - signs @ signs.T) / 2, np.int64)


def _greedy(
    pairs: NDArray[np.float64],
    changes: NDArray[np.float64],
    columns: int,
    seed: int,
    progress: Progress,
) -> Mask:
    """Splitting two labels at some distance costs their entry in `pairs` times `changes` there.

    So the best column is a minimum cut. With many labels it is sought from random columns.
    """
    labels, random = len(pairs), np.random.default_rng(seed)
    distances = np.zeros((labels, labels), np.int64)
    chosen: dict[bytes, Mask] = {}
    every = exhaustive(labels).T if labels <= _ALL_CANDIDATES else None
    for done in range(columns):
        progress("Choosing the code", done, columns)
        costs, alike = pairs * changes[distances], distances == 0
        # Labels whose rows are alike so far must not outnumber what the later columns can split.
        room = 1 << min(columns - done - 1, 32)
        crowded = alike.sum(axis=1) > room
        if every is None:
            starts = np.array(list(islice(_new_columns(labels, random, set(chosen)), _STARTS)))
            starts[:, crowded] = np.tril(alike)[crowded].sum(axis=1) % 2
            candidates = np.concatenate([_improved(starts, costs, ~crowded), starts])
        else:
            sides = [side.astype(np.int64) @ alike for side in (every, ~every)]
            candidates = every[np.max(sides, axis=(0, 2)) <= room]
        cuts = ((candidates @ costs) * ~candidates).sum(axis=1)
        ranked = (candidates[at] for at in np.argsort(cuts, kind="stable"))
        column = next(c for c in ranked if _key(c) not in chosen and any(_key(c)))
        chosen[_key(column)] = column
        distances += column[:, None] != column
    return np.stack(list(chosen.values()), axis=1)


def _improved(columns: Mask, costs: NDArray[np.float64], free: Mask) -> Mask:
    """Each column after flipping, time and again, the `free` bit that lowers its cut most."""
    signs = np.where(columns, 1.0, -1.0)
    pulls, least = signs @ costs, 1e-12 * np.abs(costs).max()
    while True:
        changes = signs * pulls * free
        (moving,) = np.nonzero(changes.min(axis=1) < -least)
        if not len(moving):
            return signs > 0
        bits = changes[moving].argmin(axis=1)
        signs[moving, bits] *= -1
        pulls[moving] += 2 * signs[moving, bits, None] * costs[bits]


def read_code(path: StrPath) -> dict[str, str]:
    """A file with a line for each label: its name, and its bits together or in cells."""
    source, rows = Source.of(str(path)), dict[str, str]()
    for number, line in source.lines():
        if not (row := _ROW.fullmatch(line)):
            if rows and re.search(r"[^\s,;|]", line):
                raise source.error("expected a label and then its 0s and 1s", number)
            continue
        label = row["quoted"] or row["plain"]
        bits = re.sub(r"\.0+|[^01]", "", row["bits"].replace("-1", "0"))
        if rows.setdefault(label, bits) != bits:
            raise source.error(
                f"the label {label!r} has two rows: begin each line with a label of its own", number
            )
    if not rows:
        raise source.error("there is no code here: give a line such as 'B-PER 0110' for each label")
    return rows


def checked(matrix: ArrayLike, labels: Sequence[str]) -> Mask:
    """A user's code, with a row for each of `labels`, unless it is unsound."""
    try:
        given = np.array(matrix, np.float64)
    except (TypeError, ValueError):
        given = np.zeros(0)
    if given.ndim != 2 or not any(np.isin(given, (low, 1)).all() for low in (0, -1)):
        raise InputError("a code's rows must be equally long, and hold only 0 and 1")
    code: Mask = given == 1
    if len(code) != len(labels):
        raise InputError(
            f"the code has {len(code)} rows; it needs one for each of {', '.join(labels[:100])}"
        )
    if code.shape[1] > MAX_COLUMNS:
        raise InputError(f"the code has {code.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}")
    rows: dict[bytes, str] = {}
    for label, row in zip(labels, code, strict=True):
        if (other := rows.setdefault(row.tobytes(), label)) != label:
            raise InputError(f"the code gives {other} and {label} the same row: add a column")
    columns: dict[bytes, int] = {}
    for at, column in enumerate(code.T):
        if not any(_key(column)):
            raise InputError(f"column {at + 1} of the code is constant: leave it out")
        if (first := columns.setdefault(_key(column), at)) != at:
            relation = "repeats" if column[0] == code[0, first] else "is the complement of"
            raise InputError(
                f"column {at + 1} of the code {relation} column {first + 1}: leave it out"
            )
    return code

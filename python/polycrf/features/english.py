"""Strategies that look words up in the English tables."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from polycrf.corpus.columns import Integers, lengths_of, owners_of
from polycrf.features.categories import Category, add_categories, through
from polycrf.features.description import storable
from polycrf.features.extraction import Extraction
from polycrf.features.lexicon import Case, english
from polycrf.features.profiles import Profiles, UsesTables

_DEPTHS = (4, 6, 8, 10, 20)
_STYLES = ("lower", "upper", "title", "many-capitals", "plain")


@storable
@dataclass(frozen=True)
class EnglishWords(UsesTables):
    """Each word's cluster, case frequencies and vector: what a `Window` passes on."""

    def add_to(self, extraction: Extraction) -> None:
        words, ids = Profiles.of(extraction), extraction.words.ids
        _add_clusters(extraction, "CLUSTER", words.cluster[ids])
        add_categories(extraction, {"CASE-RATIO": (words.case, words.ratio)}, items=ids)
        table, rows = words.vectors
        extraction.add_vectors("VECTOR", table, rows[ids])


@storable
@dataclass(frozen=True)
class Spellings(UsesTables):
    """The clusters and frequencies of a word's other spellings, since case is often careless."""

    def add_to(self, extraction: Extraction) -> None:
        words, ids = Profiles.of(extraction), extraction.words.ids
        for spelling, name in enumerate(("LOWER-CLUSTER", "TITLE-CLUSTER")):
            _add_clusters(extraction, name, words.clusters[:, spelling][ids])
        lower, title, upper = words.log_probabilities.T
        frequency = Category.binned(words.frequency / 1.5, -14, -4)
        shouted = Category.binned(upper - np.maximum(lower, title), -4, 3)
        classes = {
            "RATIO": (words.ratio,),
            "FREQUENCY": (words.case, frequency),
            "FREQUENCY-RATIO": (frequency, words.ratio),
            "UPPER-RATIO": (words.case, shouted),
        }
        add_categories(extraction, classes, items=ids)


@storable
@dataclass(frozen=True)
class Compounds(UsesTables):
    """What is known of the first and the last part of a handle, hashtag or address."""

    def add_to(self, extraction: Extraction) -> None:
        words = Profiles.of(extraction)
        compounds, *ends = words.parts()
        places = np.full(len(words.words), -1)
        places[compounds] = np.arange(len(compounds))
        items = places[extraction.words.ids]
        for name, parts in zip(("FIRST-PART", "LAST-PART"), ends, strict=True):
            _add_clusters(extraction, f"{name}-CLUSTER", through(parts.cluster.astype(int), items))
            add_categories(extraction, {f"{name}-RATIO": (parts.ratio,)}, items=items)
            add_categories(
                extraction, {name: (Category(parts.bare.values, parts.bare.ids),)}, items=items
            )
            table, rows = parts.vectors
            extraction.add_vectors(f"{name}-VECTOR", table, through(rows, items))


@storable
@dataclass(frozen=True)
class Capitals(UsesTables):
    """How a word is written, together with how its neighbours and its whole sentence are."""

    def add_to(self, extraction: Extraction) -> None:
        words, ids = Profiles.of(extraction), extraction.words.ids
        case, kind, ratio = words.case[ids], words.kind[ids], words.ratio[ids]
        far_left, left, right, far_right = (case.at(extraction, at) for at in (-2, -1, 1, 2))
        add_categories(
            extraction,
            {
                "CASES-BEFORE": (left, case),
                "CASES-AFTER": (case, right),
                "CASES-AROUND": (left, case, right),
            },
        )
        add_categories(extraction, {"CASES-FAR-BEFORE": (far_left, left, case)})
        add_categories(extraction, {"CASES-FAR-AFTER": (case, right, far_right)})
        before, after = kind.at(extraction, -1), kind.at(extraction, 1)
        add_categories(
            extraction,
            {
                "KINDS-BEFORE": (before, kind),
                "KINDS-AFTER": (kind, after),
                "KINDS-AROUND": (before, kind, after),
            },
        )
        first, style = Category.flag(left.ids == len(Case)), _styles(extraction, words.cases[ids])
        add_categories(
            extraction,
            {
                "STYLE-FIRST": (style, case, first),
                "STYLE-RATIO": (style, case, ratio),
                "FIRST-RATIO": (first, case, ratio),
            },
        )


def _styles(extraction: Extraction, cases: Integers) -> Category:
    """How freely each token's sentence uses capitals."""
    sentences = extraction.corpus.sequences["sentence"]
    cells = np.bincount(
        owners_of(sentences) * len(Case) + cases, minlength=len(sentences) * len(Case)
    )
    counts = cells.reshape(-1, len(Case)).T
    capitals = counts[[Case.TITLE, Case.UPPER, Case.INITIAL]].sum(axis=0)
    words = capitals + counts[Case.LOWER]
    tests = [
        capitals == 0,
        counts[Case.UPPER] > 0.7 * words,
        capitals > 0.7 * words,
        capitals > 0.35 * words,
    ]
    return Category(_STYLES, np.repeat(np.select(tests, [0, 1, 2, 3], 4), lengths_of(sentences)))


def _add_clusters(extraction: Extraction, name: str, clusters: Integers) -> None:
    names = _cluster_names(name)
    used = np.bincount(clusters + 1)[1:].nonzero()[0]
    if not len(used):
        return
    places = np.full(len(names) + 1, -1, np.int32)
    places[used] = np.arange(len(used))
    extraction.add_table(map(names.__getitem__, used.tolist()), places[clusters])


@cache
def _cluster_names(name: str) -> list[list[str]]:
    """The features of each cluster: its path from the root, cut at several depths."""
    paths = [f"{path:020b}"[::-1] for path in english().paths[1:].tolist()]
    return [[f"{name}(none)"], *([f"{name}({path[:at]})" for at in _DEPTHS] for path in paths)]

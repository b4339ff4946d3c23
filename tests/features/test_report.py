"""The report's features, against plain Python with NLTK's stemmer."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

import plain_features
import polycrf
from polycrf import Corpus
from polycrf.features import extract, report

WORDS = """
Timothy's I me HERS Mr. dr AT&T U.S. well-known -x- XIV MMMM IIII 12 1999 123 B2B twenty first
artist Polish Dan Rolex biotech Microsoft McDonald banana Zoë ÉCOLE straße 東京 🙂 skies agreed
feed hopping filing falling happy sky syzygy relational conformabli archaeologi adoption opinion
"""


def check(sentences):
    store = extract(Corpus.from_sentences(sentences), report())
    ours = [sorted(name for name, _ in token) for token in store.features(0, store.tokens)]
    plain = (next(plain_features.document_features([words])) for words in sentences)
    assert ours == [sorted(token) for sentence in plain for token in sentence]


def test_every_class_on_chosen_words():
    check([line.split() for line in WORDS.strip().splitlines()] + [["alone"]])


def test_the_stemmer_on_combinations_of_suffixes():
    stems = ["b", "hop", "rat", "fil", "gener", "control", "say", "y", "siz", "troubl", "fuzz"]
    suffixes = ["", "ational", "iz", "ful", "ic", "al", "ement", "ous", "ee", "iv", "ion", "bilit"]
    endings = ["", "s", "ies", "ed", "ing", "ness", "ly", "y", "e", "ation", "ative", "ate"]
    check([["".join(parts) for parts in product(stems, suffixes, endings)]])


@given(st.lists(st.text("abyeisAXIV019.'-&é", min_size=1, max_size=9), min_size=1, max_size=6))
def test_any_words(words):
    check([words])


def test_real_words(data):
    check([list(polycrf.read(data / "conll2003/dev.conll").words.values)])


def test_a_feature_s_class_is_its_name_in_the_report():
    vocabulary = extract(Corpus.from_sentences([["(", "a:b=c"]]), report()).vocabulary
    classes, class_of = vocabulary.classes()
    named = {name: classes[at] for name, at in zip(vocabulary.names(), class_of, strict=True)}
    assert named["PREV-TOKEN(()"] == "PREV-TOKEN"
    assert named["TOKEN(a:b=c)"] == "TOKEN"
    assert named["SENTENCE-END"] == "SENTENCE-END"

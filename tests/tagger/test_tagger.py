from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest

import polycrf
from polycrf import Bagging, Corpus, Document, InputError, Knockout, Reviewed, Span, _core
from polycrf.crf import Single
from polycrf.features import WordFunction, WordRule
from polycrf.text.building import build_corpus

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXT = "🙂 Susan, ask Greg Wolfe about it\r\nThanks, Maria"


@pytest.fixture(scope="module")
def corpus():
    return polycrf.read(EXAMPLES / "train.conll")


def train(corpus, **options):
    return polycrf.train(corpus, **{"features": "report"} | options)


def test_entities_are_slices_of_the_text(corpus):
    entities = train(corpus).tag(TEXT).entities
    assert "Greg Wolfe" in [entity.text for entity in entities]
    assert all(TEXT[e.start : e.end] == e.text and 0 < e.confidence <= 1 for e in entities)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"c1": 0.3},
        {"c1": 0.3, "transition_classes": ["PATTERN"], "scheme": "bilou"},
        {"algorithm": "adagrad", "sequence_type": "document"},
        {"ensemble": Bagging(3)},
        {"ensemble": Knockout(3, value=-np.inf)},
    ],
)
def test_a_saved_model_tags_as_it_did(corpus, tmp_path, options):
    tagger = train(corpus, **options)
    tagger.save(tmp_path / "m.crf")
    loaded = polycrf.load(tmp_path / "m.crf")
    assert list(loaded.annotate(corpus).documents) == list(tagger.annotate(corpus).documents)


def test_a_text_s_entities_do_not_depend_on_its_neighbours(corpus):
    tagger = train(corpus, ensemble=Bagging(2))
    texts = [document.text for document in corpus.documents] + ["", TEXT]
    assert [t.entities for t in tagger.tag_many(texts)] == [tagger.tag(t).entities for t in texts]


def random_tagger(corpus, **options):
    tagger, draw = train(corpus, max_iterations=1, **options), np.random.default_rng(0)
    state = draw.normal(0, 0.4, (len(tagger.vocabulary), len(tagger.labels)))
    return replace(tagger, predictor=Single(_core.Model(state, np.eye(state.shape[1]), [], [])))


def impossible(sentences):
    pairs = (pair for labels in sentences for pair in pairwise(["O", *labels]))
    return sum(after[0] == "I" and before[1:] != after[1:] for before, after in pairs)


def test_no_impossible_sequence_is_decoded_or_voted_unless_that_is_asked_for(corpus):
    words = corpus.words.strings()
    sentences = [words[start:end] for start, end in corpus.sequences["sentence"]]
    for constrained in (True, False):
        voting = train(corpus, ensemble=Knockout(4, 0.3, 3.0), constrained=constrained)
        for tagger in (random_tagger(corpus, constrained=constrained), voting):
            assert (impossible(tagger.tag_tokens(sentences)) == 0) == constrained


def test_confidence_is_the_probability_of_the_span_by_path_enumeration(corpus):
    tagger, words = random_tagger(corpus), ["ask", "Greg", "Wolfe", "now"]
    (model,) = tagger.predictor.members
    state, transitions = model.state(), model.transitions()
    store = tagger.request(build_corpus([" ".join(words)])).store
    scores = [sum(state[tagger.vocabulary.find(n)] for n, _ in t) for t in store.features(0, 4)]
    potentials = {}
    for path in product(range(len(tagger.labels)), repeat=4):
        labels = tuple(tagger.labels[label] for label in path)
        if not impossible([labels]):
            score = sum(map(np.take, scores, path)) + sum(transitions[p] for p in pairwise(path))
            potentials[*labels, "O"] = np.exp(score)
    entities = tagger.tag(" ".join(words)).entities
    assert entities
    for entity in entities:
        first, size = words.index(entity.text.split()[0]), len(entity.text.split())
        own = (f"B-{entity.label}", *[f"I-{entity.label}"] * (size - 1))
        mass = sum(
            potential
            for labels, potential in potentials.items()
            if labels[first : first + size] == own and labels[first + size][0] != "I"
        )
        assert entity.confidence == pytest.approx(mass / sum(potentials.values()), abs=2e-4)


def test_text_that_nobody_reviewed_does_not_count_as_outside():
    reviewed = [Reviewed(0, 7)]
    documents = [Document("1", "ask Bob and Bob or Bob", [Span(4, 7, "PER")], reviewed=reviewed)]
    tagger = train(build_corpus(documents), features=WordRule("T", "token"), c2=0.01)
    assert [entity.text for entity in tagger.tag("ask Bob").entities] == ["Bob"]


def test_plain_tags_stay_as_they_are():
    sentences = [[("the", "DT"), ("dog", "NN"), ("ran", "VBD")], [("a", "DT"), ("cat", "NN")]]
    tagger = train(Corpus.from_sentences(sentences))
    assert tagger.tag_tokens([["the", "cat"], [], ["a"]]) == [["DT", "NN"], [], ["DT"]]


def test_an_own_function_is_stored_by_name_only(corpus, tmp_path):
    own = WordFunction(lambda word: [word[0]], "initial")
    tagger = train(corpus, features=["report", own])
    tagger.save(tmp_path / "m.crf")
    assert polycrf.load(tmp_path / "m.crf", features=own).tag(TEXT) == tagger.tag(TEXT)
    with pytest.raises(InputError, match=r"m\.crf: .*'initial'.*features="):
        polycrf.load(tmp_path / "m.crf")


def test_any_damage_to_a_model_file_is_noticed(corpus, tmp_path):
    path = tmp_path / "m.crf"
    train(corpus).save(path)
    whole = path.read_bytes()
    for at in np.random.default_rng(0).integers(len(whole), size=100).tolist():
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            (tmp_path / "damaged.crf").write_bytes(content)
            with pytest.raises(InputError, match=r"damaged\.crf"):
                polycrf.load(tmp_path / "damaged.crf")


@pytest.mark.parametrize(
    ("sentences", "options", "complaint"),
    [
        ([], {}, "no token"),
        ([["a"]], {}, "no labels"),
        ([[("a", "O")]], {}, "every token has the label O"),
        ([[("a", "B-X")]], {"c2": float("nan")}, "c2 must be a number"),
        ([[("a", "B-X")]], {"max_iterations": -1}, "max_iterations must be a whole number"),
        ([[("a", "B-X")]], {"transition_classes": ["NONE"]}, "no feature has the class 'NONE'"),
        ([[("a", "B-X")]], {"ensemble": "bagging"}, "must be a recipe"),
        ([[("a", "B-X")]], {"sequence_type": "page"}, "no sequences of type 'page'"),
    ],
)
def test_bad_input(sentences, options, complaint):
    with pytest.raises(InputError, match=complaint):
        train(Corpus.from_sentences(sentences), **options)


def test_a_path_in_place_of_a_corpus(tmp_path):
    with pytest.raises(polycrf.InputError, match=r"as polycrf\.read gives, not str"):
        polycrf.evaluate(polycrf.load(), "test.conll")
    for store in (polycrf.write, polycrf.freeze):
        with pytest.raises(polycrf.InputError, match=r"as polycrf\.read gives, not str"):
            store("test.conll", tmp_path / "out.conll")

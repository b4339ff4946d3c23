from dataclasses import replace

import pytest

import polycrf
from polycrf import Corpus, Document, InputError
from polycrf import features as f
from polycrf.corpus import Section
from polycrf.features.description import describe, restore
from polycrf.text.building import build_corpus

TOKEN = f.WordRule("T", "token")
CORPUS = Corpus.from_sentences([["a", "b-c", "D1"], ["a"]])


def names(strategy, corpus=CORPUS, **options):
    store = f.extract(corpus, f.get_features(strategy), **options)
    return [sorted(name for name, _ in token) for token in store.features(0, store.tokens)]


def test_parameterised_strategies():
    strategies = [f.inside("IN", "-"), f.Regex("RE", r"\d$"), f.word_list("LIST", ["d1", "A"])]
    assert names(strategies) == [["LIST"], ["IN"], ["LIST", "RE"], ["LIST"]]
    assert names(f.word_list("L", ["d1", "a"], ignore_case=False)) == [["L"], [], [], ["L"]]


def test_a_window_moves_any_strategy_and_stays_in_the_sentence():
    inner = f.Combination((TOKEN, f.Regex("A", "a"), f.WordFunction(lambda w: [w.upper()], "up")))
    assert names(f.Window(inner, (-2, 1))) == [
        ["NEXT-B-C", "NEXT-T(b-c)"],
        ["NEXT-D1", "NEXT-T(D1)"],
        ["PREV2-A", "PREV2-A", "PREV2-T(a)"],
        [],
    ]


def test_many_flags():
    flags = [f.Regex(f"{number:02}", "a" if number % 2 else "D") for number in range(30)]
    assert [len(token) for token in names(flags)] == [15, 0, 15, 15]


def test_an_extra_column():
    corpus = Corpus.from_sentences([[("a", "DT", "O"), ("b", "NN", "O")]])
    assert names(f.ExtraColumn("2"), corpus) == [["COLUMN-2-TOKEN(DT)"], ["COLUMN-2-TOKEN(NN)"]]
    with pytest.raises(InputError, match=r"need the column '2'.*no extra column"):
        names(f.ExtraColumn("2"))


def message(name, text, parent=None, **headers):
    headers |= {"Message-ID": f"<{name}@x>"} | ({"In-Reply-To": f"<{parent}@x>"} if parent else {})
    return Document(name, text, meta={"headers": headers})


def test_header_features_belong_to_their_own_message():
    corpus = build_corpus(
        [message("1", "Tim sings", Subject="Party for Tim", To="Tim <t@y>"), message("2", "Tim")]
    )
    expected = ["TOKEN-IN-HEADERS(Tim)", "TOKEN-IN-SUBJECT(Tim)", "TOKEN-IN-TO(Tim)"]
    assert names(f.Headers(), corpus) == [expected, [], []]
    assert names(f.Headers(("subject",)), corpus) == [expected[:2], [], []]


def test_thread_features():
    parents = {"a": None, "b": "a", "c": "a", "d": "c"}
    found = names(f.Threads(), build_corpus(message(n, "hi", p) for n, p in parents.items()))
    assert found[0] == ["THREAD-PATH(/)", "THREAD-ROOT", "THREAD-SIZE(4)"]
    assert found[3] == ["THREAD-LEAF", "THREAD-PATH(/2/1)", "THREAD-REPLY", "THREAD-SIZE(4)"]


def test_a_word_function_runs_once_for_each_distinct_word():
    seen = []
    strategy = f.WordFunction(lambda word: seen.append(word) or {"size": len(word)}, "size")
    assert f.extract(CORPUS, strategy).features(1, 2) == [[("size", 3.0)]]
    assert seen == ["a", "b-c", "D1"]


def test_a_sentence_function_sees_earlier_features():
    def after_hyphen(words, features):
        return [[], *(["AFTER"] * ("IN" in before) for before in features[:-1])]

    strategies = [f.inside("IN", "-"), f.SentenceFunction(after_hyphen, with_features=True)]
    assert names(strategies) == [[], ["IN"], ["AFTER"], []]


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: f.SentenceFunction(lambda words: [[]], "one"), "one gave features for 1 of"),
        (lambda: f.WordFunction(str.upper), "upper: .* not str"),
        (lambda: f.WordFunction(lambda word: []), "give this one a name"),
        (lambda: f.Regex("R", "("), "bad pattern"),
        (lambda: f.WordRule("P", "prefix", ("0",)), "length from 1"),
        (lambda: len, "wrap a feature function"),
        (lambda: "formal", "no feature set"),
    ],
)
def test_bad_strategies(make, complaint):
    with pytest.raises(InputError, match=complaint):
        names(make())


def test_features_apply_to_another_corpus_by_name():
    vocabulary = f.extract(CORPUS, TOKEN).vocabulary
    other = Corpus.from_sentences([["new", "D1"]])
    assert names(TOKEN, other, vocabulary=vocabulary) == [[], ["T(D1)"]]
    assert f.extract(other, TOKEN).aligned(vocabulary).features(0, 2) == [[], [("T(D1)", 1.0)]]


def test_strategies_survive_their_description():
    strategy = f.get_features(["report", f.Threads(), f.Regex("R", "a"), f.ExtraColumn("2")])
    assert restore(*describe(strategy)) == strategy


def test_frozen_features_are_reused_only_for_the_same_strategy_and_tokens(tmp_path):
    calls = []
    counted = f.WordFunction(lambda word: calls.append(word) or [word], "counted")
    polycrf.freeze(CORPUS, tmp_path / "frozen", features=counted)
    frozen = polycrf.read(tmp_path / "frozen")
    assert names(counted, frozen) == [["a"], ["b-c"], ["D1"], ["a"]]
    assert len(calls) == 3
    assert names(TOKEN, frozen) == names(TOKEN)
    assert names(counted, frozen.take([1])) == [["a"]]

    section, copy = frozen.sections["features"], replace(frozen)
    beyond = {"bundle_features": section.arrays["bundle_features"] + 99}
    copy.sections["features"] = Section(section.settings, section.arrays | beyond)
    with pytest.raises(InputError, match="freeze the corpus again"):
        names(counted, copy)

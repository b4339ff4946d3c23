import pytest

import polycrf
from polycrf.features import (
    Combination,
    Only,
    Window,
    WordFunction,
    WordRule,
    extract,
    report,
    save_features,
)

CORPUS = polycrf.Corpus.from_sentences([[("Greg", "B-PER"), ("wrote", "O")]])


def names(strategy):
    return [sorted(dict(token)) for token in extract(CORPUS, strategy).features(0, 2)]


def test_keeps_whole_classes_and_single_instances():
    only = Only(report(), ("PREV-TOKEN", "SENTENCE-BEGIN"), ("P3(wro)",))
    assert names(only) == [["SENTENCE-BEGIN"], ["P3(wro)", "PREV-TOKEN(Greg)"]]


def test_leaves_its_neighbours_alone_and_works_in_a_window():
    before, after = WordRule("A", "length"), WordRule("B", "length")
    strategy = Combination((before, Window(Only(report(), ("STEM",)), (1,)), after))
    assert names(strategy) == [["A(4)", "B(4)", "NEXT-STEM(wrote)"], ["A(5)", "B(5)"]]


def test_a_saved_set_trains_and_stays_in_the_model(tmp_path):
    only = Only(report(), ("STEM",), ("P3(Gre)",))
    save_features(only, tmp_path / "set")
    polycrf.train(CORPUS, features=tmp_path / "set").save(tmp_path / "model")
    tagger = polycrf.load(tmp_path / "model")
    assert tagger.features == only
    assert sorted(tagger.vocabulary.names()) == ["P3(Gre)", "STEM(greg)", "STEM(wrote)"]


def test_refuses_what_is_no_feature_set(tmp_path):
    (tmp_path / "set").write_text("STEM")
    with pytest.raises(polycrf.InputError, match="not a polycrf feature set"):
        polycrf.train(CORPUS, features=tmp_path / "set")
    with pytest.raises(polycrf.InputError, match="no feature set 'missing'"):
        polycrf.train(CORPUS, features="missing")
    with pytest.raises(polycrf.InputError, match="your own strategies"):
        save_features(WordFunction(list), tmp_path / "own")

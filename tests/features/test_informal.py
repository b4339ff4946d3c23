"""The informal features, against the tables' own JSON and cases worked by hand."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pytest

import polycrf
from polycrf import Document
from polycrf.features import extract, informal, lexicon
from polycrf.features.english import EnglishWords
from polycrf.text.building import build_corpus


def features(*documents):
    """The features of each token, by document and word; of a repeated word, the last."""
    corpus = build_corpus(documents)
    store = extract(corpus, informal())
    return [
        dict(
            zip(
                corpus.words.strings(start, end), map(dict, store.features(start, end)), strict=True
            )
        )
        for start, end in corpus.sequences["document"].tolist()
    ]


def mail(text, **headers):
    return Document(
        "", text, meta={"headers": {k.replace("_", "-"): v for k, v in headers.items()}}
    )


def test_clusters_are_those_of_the_source():
    source = json.loads(gzip.decompress(lexicon._sources()[1].read_bytes()))
    (found,) = features("the Keith London LONDON ran")
    for word, own in found.items():
        assert f"CLUSTER({format(source[word], '020b')[::-1]})" in own


def test_a_kind_joins_the_case_with_the_usual_case():
    (found,) = features("Table keith Zqxwvy")
    assert "KINDS-AROUND(title-common,lower-name,title-unknown)" in found["keith"]


def test_similar_words_have_similar_vectors():
    english = lexicon.english()
    table, rows = english.vectors(english.find(["paris", "london", "spoon", "zqxwvy"]))
    assert rows.tolist() == [0, 1, 2, -1]
    assert table[0] @ table[1] > 2 * abs(table[0] @ table[2])


@pytest.mark.parametrize("word", ["@keithpackard", "#KeithPackard", "keith.packard@example.org"])
def test_a_compound_is_cut_into_its_words(word):
    assert {"FIRST-PART(keith)", "LAST-PART(packard)"} <= features(word)[0][word].keys()


def test_header_names_reach_through_a_thread_and_no_further():
    first = mail("milan example", From="Milan Jelinek <mj@example.org>", Message_ID="<1@x>")
    reply, other = mail("Milan", In_Reply_To="<1@x>"), mail("Milan", Message_ID="<2@x>")
    marked = [
        [word for word, own in found.items() if any(n.startswith("HEADER-NAME") for n in own)]
        for found in features(first, reply, other)
    ]
    assert marked == [["milan"], ["Milan"], []]


def test_elsewhere_tells_how_the_word_is_written_in_other_places():
    (found,) = features("We met Rose. Rose left.")
    assert "ELSEWHERE-CASE(title,no,no,yes)" in found["Rose"]


def test_layout_tells_of_lines_and_gaps():
    (found,) = features("Thanks,\n\nJo")
    assert "GAPS(blank-line,title,edge)" in found["Jo"]
    assert "GAPS(none,symbol,blank-line)" in found[","]


@pytest.mark.parametrize("other", ["", "....", "Rose and rose, @rosebud\n", "\ud800 李 Rose"])
def test_unrelated_documents_change_no_feature(other):
    own = mail("Ask Rose Lee at @rosebud.\n\nRose knows.", From="rose@example.org")
    assert features(other, own, mail(other, To="ask lee"))[1] == features(own)[0]


def test_other_tables_are_refused():
    with pytest.raises(polycrf.InputError, match="other word tables"):
        EnglishWords("0123")


def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch):
    good = lexicon.english()
    monkeypatch.setenv("POLYCRF_CACHE", str(tmp_path))
    monkeypatch.setattr(
        lexicon, "_compile", lambda: {n: getattr(good, n) for n in good.__dataclass_fields__}
    )
    lexicon.english.__wrapped__()
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:-1000] + b"\xff" * 1000)
    assert np.array_equal(lexicon.english.__wrapped__().frequencies, good.frequencies)
    assert path.read_bytes() == whole


def test_the_report_features_load_no_table():
    script = """
import polycrf
from polycrf.features import lexicon
polycrf.train(polycrf.Corpus.from_sentences([[("a", "O"), ("Jo", "B-PER")]]), features="report")
print(lexicon.sources_checksum.cache_info().misses)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "0"


def test_values_share_their_class():
    corpus = build_corpus([Document("1", "Ask Greg Wolfe, or greg.")])
    extracted = extract(corpus, informal()).vocabulary
    for classes, _ in (extracted.classes(), polycrf.load().vocabulary.classes()):
        assert "CASE-RATIO" in classes
        assert [name for name in classes if "(" in name] == []

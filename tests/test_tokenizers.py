# ruff: noqa: RUF001
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polycrf import InputError
from polycrf.text import MAX_SENTENCE_LENGTH, MAX_TOKEN_LENGTH, TOKENIZERS, get_tokenizer

AWKWARD = [*"\"'`.,!?>|@#-=:) \n\r\t\0\x85\u200d\u0301\ud800’。aB1", "''", "n't", "Mr.", "www."]
TEXTS = st.text(st.characters()) | st.lists(st.sampled_from(AWKWARD), max_size=40).map("".join)


def sentences(text, name="informal"):
    tokens = get_tokenizer(name).tokenize(text)
    words, ends = tokens.words(text), tokens.sentence_ends.tolist()
    return [" ".join(words[a:b]) for a, b in zip([0, *ends], ends, strict=False)]


def check_slices(text, name):
    tokens = get_tokenizer(name).tokenize(text)
    lengths = tokens.ends - tokens.starts
    assert ((lengths > 0) & (lengths <= MAX_TOKEN_LENGTH)).all()
    assert (tokens.starts[1:] >= tokens.ends[:-1]).all()
    sizes = np.diff(tokens.sentence_ends, prepend=0)
    assert ((sizes > 0) & (sizes <= MAX_SENTENCE_LENGTH)).all()
    assert sizes.sum() == len(tokens)
    kept = "".join(tokens.words(text))
    assert len(kept) == lengths.sum()
    assert not any(map(str.isspace, kept))
    visible = [[c for c in part if c.isprintable() and c not in " >|"] for part in (kept, text)]
    assert visible[0] == visible[1]


@pytest.mark.parametrize("name", TOKENIZERS)
@given(texts=st.lists(TEXTS, min_size=5, max_size=5))
def test_tokens_are_slices_that_cover_any_text(name, texts):
    for text in texts:
        check_slices(text, name)


@pytest.mark.parametrize("name", TOKENIZERS)
@pytest.mark.parametrize("unit", ["a", "a.", "a@", "A B ", "-", "> ", "\n", "www.(", "1-", "'"])
def test_long_runs_keep_to_the_limits(name, unit):
    check_slices(unit * (12_000 // len(unit)), name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sally Beck/HOU/ECT@ECT", "Sally Beck / HOU / ECT @ ECT"),
        ("Smith's and O’Neil’s don't", "Smith 's and O’Neil ’s do n't"),
        ("<jo.lee+x@mail.example.org>,", "< jo.lee+x@mail.example.org > ,"),
        ("'jo@example.org'", "' jo@example.org '"),
        ("(see http://example.org/a_(b)?c=1).", "( see http://example.org/a_(b)?c=1 ) ."),
        ("RT @jo_lee: #Paris2024 :-) <3", "RT @jo_lee : #Paris2024 :-) <3"),
        ("hi👩‍👩‍👧👍🏽🇩🇪🇫🇷", "hi 👩‍👩‍👧 👍🏽 🇩🇪 🇫🇷"),
        ("Jose\u0301 हिन्दी Жанна", "Jose\u0301 हिन्दी Жанна"),
        ("東京のAnna", "東 京 の Anna"),
        ("a Houston-based e-mail--Greg", "a Houston - based e-mail -- Greg"),
        ("AT&T paid $1,000.50 at 10:30", "AT&T paid $ 1,000.50 at 10:30"),
        ("Dr. J. Lee of U.S. Steel", "Dr. J. Lee of U.S. Steel"),
        ("######## _Anna_ notes.txt", "######## _ Anna _ notes.txt"),
        ("Tim=09Anna=20", "Tim =09 Anna =20"),
    ],
)
def test_informal_tokens(text, expected):
    assert sentences(text) == [expected]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nils\n> Wagner", ["Nils Wagner"]),
        ("> > as Nils\n> > Wagner wrote", ["as Nils Wagner wrote"]),
        ("word " * 12 + "Anna\nLee came", ["word " * 12 + "Anna Lee came"]),
        ("Thanks,\nAnna Lee\nAcme Labs", ["Thanks ,", "Anna Lee", "Acme Labs"]),
        ("> ask Anna\n>\n> Lee knows", ["ask Anna", "Lee knows"]),
        ("To: the desk of Jo Lee\nCc: Bo", ["To : the desk of Jo Lee", "Cc : Bo"]),
        ('He said "go." Ask Jan. ok? Yes', ['He said " go . "', "Ask Jan .", "ok ?", "Yes"]),
        ("At Acme Inc. The end", ["At Acme Inc.", "The end"]),
        ("Acme Inc. Chairman Lee", ["Acme Inc. Chairman Lee"]),
        ("Take plan B. Then go", ["Take plan B.", "Then go"]),
        ("はい。いいえ", ["は い 。", "い い え"]),
    ],
)
def test_informal_sentences(text, expected, line_end):
    assert sentences(text.replace("\n", line_end)) == expected


def test_a_long_list_is_cut_between_names():
    parts = sentences("Anna Maria Lee, " * 200 + "and Jo")
    assert len(parts) > 5
    assert all(part.startswith("Anna Maria Lee") for part in parts)


def test_treebank_agrees_with_nltk():
    from nltk.tokenize import NLTKWordTokenizer

    parts = ['"I cannot," said Mr. Smith\'s (young) aide -- twice.', "It cost $3.50 in the U.S.!"]
    spans = NLTKWordTokenizer().span_tokenize
    expected = [" ".join(part[a:b] for a, b in spans(part)) for part in parts]
    assert sentences(" ".join(parts), "treebank") == expected


def test_the_rest_of_nltk_is_not_loaded_and_still_imports():
    script = """
import sys
from polycrf.text import get_tokenizer
for name in ("informal", "treebank"):
    assert len(get_tokenizer(name).tokenize("At Acme Inc. The end").sentence_ends) == 2
assert not {"nltk", "scipy", "sklearn"} & set(sys.modules)
import nltk
assert nltk.tokenize.punkt.PunktSentenceTokenizer().tokenize("Go on. Stop.") == ["Go on.", "Stop."]
assert len(get_tokenizer("treebank").tokenize("Go on. Stop.")) == 5
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match="informal or treebank"):
        get_tokenizer("spaces")


def test_enron_names_fall_on_token_edges(data):
    fits = []
    for line in (data / "enron/dev.jsonl").read_text().splitlines():
        document = json.loads(line)
        tokens = get_tokenizer().tokenize(document["text"])
        fits += [s["start"] in tokens.starts and s["end"] in tokens.ends for s in document["spans"]]
    assert np.mean(fits) > 0.99

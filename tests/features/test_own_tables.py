"""Users' word lists, clusters and vectors."""

import numpy as np
import pytest
from click.testing import CliRunner

import polycrf
from polycrf.cli.train import command
from polycrf.features import Clusters, Phrases, Vectors, extract


def features(strategy, *sentences, prefix=""):
    store = extract(polycrf.Corpus.from_sentences(map(str.split, sentences)), strategy)
    return [
        {name: value for name, value in own if name.startswith(prefix)}
        for own in store.features(0, store.tokens)
    ]


def places(phrases, *sentences):
    found = features(phrases, *sentences, prefix=f"{phrases.name}(")
    return " ".join("".join(own).removeprefix(phrases.name).strip("()") or "-" for own in found)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def test_the_longest_phrase_counts_in_any_case_within_a_sentence():
    cities = Phrases.of("CITY", ["York", "New York", "New York City", "Winston-Salem"])
    assert places(cities, "new YORK City or York New", "York") == "first inside last - only - only"
    assert places(cities, "Winston - Salem Winston-Salem") == "first inside last only"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("staff.txt", "\ufeffJo Lee\r\n\r\n  Ann  \r\n"),
        ("staff.tsv", "Jo Lee\t3\nAnn\t4"),
        ("staff.CSV", '"Jo Lee",x\n,\nAnn,y\n'),
        ("staff.csv", ",Jo Lee\n,Ann\n"),
        ("staff.csv", "Jo Lee;x\nAnn;y\n"),
    ],
)
def test_a_list_is_read_as_people_save_it(saved, name, content):
    staff = Phrases.read(saved(content, name))
    assert (staff.name, places(staff, "Jo Lee x Ann")) == ("LIST-STAFF", "first last - only")


@pytest.mark.parametrize(
    "content",
    [
        "000011\tjo\t5\n000011\tann\t2\n01\task\t9\n",
        "jo 000011\r\n\r\nann 000011\r\nask 01",
        ';"jo";"000011"\n;"ann";"000011"\n;"ask";"01"\n',
    ],
)
def test_clusters_are_read_in_either_order(saved, content):
    found = features(Clusters.read(saved(content)), "Jo x", prefix="OWN")
    assert list(map(set, found)) == [{"OWN-CLUSTER(0000)", "OWN-CLUSTER(000011)"}, set()]


@pytest.mark.parametrize("header", ["", "2 2\n"])
def test_vectors_are_centred_and_scaled(saved, header):
    vectors = Vectors.read(saved(f"{header}jo 40 7 \r\n\nask 20 7\n"))
    found = features(vectors, "Jo ask x", prefix="OWN")
    assert [list(own.values()) for own in found] == [[3, 0], [-3, 0], []]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (Phrases.read, "\n", "empty"),
        (Phrases.read, "word " * 60, "own line"),
        (Phrases.read, b"\xff\xfeJ\0", "UTF-8"),
        (Clusters.read, "jo 1\nann\n", ":2: each line"),
        (Clusters.read, "", "no clusters"),
        (Vectors.read, "", "each line"),
        (Vectors.read, "a 1 2\nb 1\n", ":2: this is not a word and 2"),
        (Vectors.read, "a 1 2\nb 1 nan\n", ":2: this is not"),
    ],
)
def test_a_bad_file_is_named(saved, read, content, message):
    with pytest.raises(polycrf.InputError, match=f"table.txt.*{message}"):
        read(saved(content))


@pytest.mark.parametrize("option", ["--word-list", "--clusters", "--vectors"])
def test_a_model_carries_the_table_and_learns_from_it(saved, tmp_path, option):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("bcdfgqxz"), 8)) for _ in range(120)]
    labels = ["B-GENE", "O"] * 60
    lines = (
        words[::2] if option == "--word-list" else [f"{w} {at % 2}" for at, w in enumerate(words)]
    )
    table = saved("\n".join(lines))
    data = saved(
        "".join(f"see O\n{w} {y}\n\n" for w, y in zip(words[:100], labels, strict=False)), "a.conll"
    )
    model = tmp_path / "model.crf"
    result = CliRunner().invoke(command, [str(data), option, str(table), "-o", str(model)])
    assert result.exit_code == 0, result.output
    table.unlink()
    found = polycrf.load(model).tag_tokens([["see", word] for word in words[100:]])
    assert sum(own[1] == label for own, label in zip(found, labels[100:], strict=True)) >= 18

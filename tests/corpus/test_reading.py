"""Folders, batches and standard input, and the commands convert, freeze and inspect."""

import json

import pytest

import polycrf
from polycrf import Corpus, InputError, InputWarning
from polycrf.reading import read_batches

CONLL = "-DOCSTART-\tO\n\nAnn\tB-PER\nran\tO\n\nto\tO\nOslo\tI-LOC\n\nBo\tB-PER\n\n"


@pytest.fixture
def sample(tmp_path):
    (tmp_path / "a.conll").write_bytes(CONLL.encode())
    return tmp_path / "a.conll"


def test_a_folder_is_read_in_order_of_name(tmp_path, sample):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "note.txt").write_bytes(b"\xef\xbb\xbfCall Cy\r\n")
    (tmp_path / "c.png").write_bytes(b"\x89PNG\0")
    (tmp_path / "README.md").write_text("About the data")
    (tmp_path / ".hidden").write_text("no")
    with pytest.warns(InputWarning, match="c.png: left out"):
        corpus = polycrf.read(tmp_path)
    assert [d.text for d in corpus.documents] == ["Ann ran\nto Oslo\nBo", "Call Cy\r\n"]
    assert corpus.place(3) == (str(sample), 7)


@pytest.mark.parametrize("name", ["a.txt", "a.conll", "a.jsonl"])
def test_another_encoding_is_named(tmp_path, name):
    (tmp_path / name).write_bytes("\nZoë\tO\n".encode("latin-1"))
    with pytest.raises(InputError, match=":2: this is not UTF-8"):
        polycrf.read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "line"), [("a.jsonl", '{"text": "Ann ran"}\n'), ("a.conll", "Ann B-PER\nran O\n\n")]
)
def test_batches_add_up_to_the_whole(tmp_path, name, line):
    (tmp_path / name).write_text(line * 100)
    batches = list(read_batches(tmp_path / name, characters=400))
    assert max(len(batch.documents) for batch in batches) <= 40
    assert Corpus.join(batches) == polycrf.read(tmp_path / name)


def test_labels_can_be_dropped(sample):
    corpus = polycrf.read(sample, labelled=False)
    assert (corpus.labels, corpus.documents[0].spans) == (None, None)


def test_inspect_counts_and_places_impossible_transitions(run, sample):
    assert f"{sample}:7: I-LOC cannot follow O, at 'Oslo'" in run("inspect", sample).stdout
    summary = json.loads(run("inspect", "-", "--json", stdin=CONLL).stdout)
    assert [summary[k] for k in ("documents", "sentences", "tokens", "entities")] == [1, 3, 5, 3]


def test_inspect_finds_an_unfinished_entity(run):
    result = run("inspect", "-", stdin="a S-X\nb B-X\n\nc E-X\n")
    assert "<stdin>:2: B-X cannot end a sentence" in result.stdout
    assert "<stdin>:4: E-X cannot begin a sentence" in result.stdout


def test_convert_and_freeze(run, sample, tmp_path):
    assert run("freeze", sample, "-o", tmp_path / "f").exit_code == 0
    assert run("convert", tmp_path / "f", "--format", "conll").stdout == CONLL
    assert f"{sample}:7:" in run("inspect", tmp_path / "f").stdout
    run("convert", sample, "-o", tmp_path / "b.conll", "--scheme", "bilou")
    assert "Oslo\tU-LOC" in (tmp_path / "b.conll").read_text()
    spans = json.loads(run("convert", sample).stdout)["spans"]
    assert spans[1] == {"start": 11, "end": 15, "label": "LOC"}


@pytest.mark.parametrize("command", ["convert", "freeze"])
def test_the_input_is_never_replaced(run, sample, command):
    for given in (sample, sample.parent):
        result = run(command, given, "-o", sample)
        assert (result.exit_code, sample.read_text()) == (1, CONLL)
        assert "part of the input" in result.stderr


def test_a_failed_conversion_leaves_no_file(run, tmp_path):
    result = run("convert", "-", "-o", tmp_path / "o.jsonl", stdin='{"text": "a"}\n{"text"')
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert "<stdin>:2:" in result.stderr

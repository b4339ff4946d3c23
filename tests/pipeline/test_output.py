import csv
import io
import json
from pathlib import Path

import lxml.html
import pytest

import polycrf
from pipeline.mailboxes import mbox, message, name_tagger, tag

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "example.crf"
    polycrf.train(polycrf.read(EXAMPLES / "train.conll"), features="report").save(path)
    return path


def written(tagging, output_format, **options):
    stream = io.StringIO(newline="")
    tagging.write(stream, output_format, **options)
    return stream.getvalue()


def test_a_sentence_from_standard_input(run, model):
    result = run("tag", "-", "--model", model, stdin="Susan, ask Greg Wolfe about it\n")
    assert [line[:-12] for line in result.stdout.splitlines()] == [
        "document  text        label  start  end",
        "<stdin>   Susan       PER        0    5",
        "<stdin>   Greg Wolfe  PER       11   21",
    ]
    assert not result.stderr


def test_rows_index_the_text_in_json_lines(run, model, tmp_path):
    for name in ("out.csv", "out.jsonl"):
        result = run("tag", EXAMPLES / "inbox.mbox", "--model", model, "-o", tmp_path / name)
        assert "in 5 messages. Left out: 1 duplicate message" in result.stderr
    records = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfmessage,")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(r["message"], r["thread"], r["zone"], r["text"]) for r in rows] == [
        (r["id"], str(r["thread"]), s["zone"], r["text"][s["start"] : s["end"]])
        for r in records
        for s in r["spans"]
    ]
    assert (rows[0]["date"], rows[0]["sender"]) == (
        "2026-03-02T09:12:00Z",
        "susan.hale@example.com",
    )


def test_training_on_the_output_does_not_take_left_out_names_for_other_words(tmp_path):
    text = "please go and ask Zoe"
    path = mbox(tmp_path, message(text, "a"), message(f"> {text}\nor Omar", "b", parent="a"))
    tag(path).write(tmp_path / "out.jsonl")
    polycrf.write(polycrf.read(tmp_path / "out.jsonl"), tmp_path / "out.conll")
    lines = (tmp_path / "out.conll").read_text().splitlines()
    assert [line for line in lines if "\t" in line and not line.endswith("\tO")] == [
        "Zoe\tB-PER",
        "Zoe\t?",
        "Omar\tB-PER",
    ]


@pytest.mark.parametrize("name", ["inbox.mbox", "test.conll"])
def test_minimum_confidence(model, name):
    def tagging(least):
        tagger = polycrf.load(model)
        return polycrf.tag_files(EXAMPLES / name, tagger, keep_all=True, min_confidence=least)

    everything = list(tagging(0).mentions())
    least = sorted(mention.confidence for mention in everything)[len(everything) // 2]
    filtered, expected = tagging(least), [m for m in everything if m.confidence >= least]
    assert list(filtered.mentions()) == expected
    assert filtered.counts.doubtful == len(everything) - len(expected) > 0
    assert written(filtered, "conll").count("\tB-") == len(expected)


def test_conll_keeps_tokens_and_sentences(run, model):
    given = (EXAMPLES / "test.conll").read_text()
    result = run("tag", EXAMPLES / "test.conll", "--model", model, "--format", "conll")
    rows = [line.split("\t") for line in result.stdout.strip().split("\n")]
    assert [row[0] for row in rows] == [line.split("\t")[0] for line in given.strip().split("\n")]
    assert rows[2:4] == [["Hi", "O"], ["Laura", "B-PER"]]


def test_conll_from_raw_text_has_a_plain_model_s_own_labels(tmp_path):
    sentences = [[("dogs", "NOUN"), ("cats", "NOUN"), ("run", "VERB-X"), ("far", "O")]] * 5
    tagger = polycrf.train(polycrf.Corpus.from_sentences(sentences), features="report")
    (tmp_path / "a.txt").write_text("dogs cats run far")
    expected = "dogs\tNOUN\ncats\tNOUN\nrun\tVERB-X\nfar\tO\n\n"
    assert written(polycrf.tag_files(tmp_path / "a.txt", tagger), "conll") == expected


def test_csv_holds_no_formula(tmp_path):
    path = mbox(tmp_path, message("so = Lee", "a", sender='"@SUM(A1);+1"'))
    (row,) = csv.DictReader(io.StringIO(written(tag(path), "csv")))
    assert (row["sender"], row["text"], row["name"]) == ("'@SUM(A1);'+1", "'= Lee", "'= Lee")
    (row,) = csv.DictReader(io.StringIO(written(tag(path), "csv", summary=True)))
    assert (row["name"], row["forms"]) == ("'= Lee", "'= Lee")


def test_the_table_is_aligned_and_has_no_control_characters(tmp_path):
    path = mbox(tmp_path, message("so 李, or Nils\n> Wagner", "a", sender="a\x1b[2J@example.org"))
    _, wide, wrapped = written(tag(path), "table").splitlines()
    assert "a\\x1b[2J@example.org" in wide
    assert "Nils Wagner" in wrapped
    assert wide.rindex("PER") + 1 == wrapped.rindex("PER")


def test_the_page_shows_text_as_text(tmp_path):
    text = '<script>x</script> & so Nils\n> Wagner\n> <img src="x">\n-- \nZoe'
    path = mbox(tmp_path, message(text, "a", Subject="<img src=y>"))
    page = lxml.html.fromstring(written(tag(path), "html"))
    assert page.xpath("//article/div")[0].text_content() == f"{text}\n"
    assert page.xpath("//h2/text()") == ["<img src=y>"]
    assert "Nils\n> Wagner" in page.xpath("//mark/text()")
    assert page.xpath("//span[@class='signature']/mark/text()") == ["Zoe"]
    summary = lxml.html.fromstring(written(tag(path), "html", summary=True))
    assert "<" in summary.xpath("//td/text()")
    assert not any(tree.xpath("//script | //@src | //@href") for tree in (page, summary))


def test_a_notebook_shows_the_same_marks():
    shown = lxml.html.fromstring(name_tagger().tag("a & Zoe Smith")._repr_html_())
    assert [(m.text, m.get("data-label")) for m in shown.iter("mark")] == [("Zoe Smith", "PER")]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--summary", "--format", "conll"], "cannot hold a summary"),
        (["--min-confidence", "90"], "from 0 to 1"),
        (["--min-confidence", "nan"], "from 0 to 1"),
        (["-o", "names.XLSX"], "name it .csv"),
        (["-o", "in.mbox"], "part of the input"),
    ],
)
def test_bad_options(run, model, tmp_path, monkeypatch, options, problem):
    monkeypatch.chdir(tmp_path)
    path = mbox(tmp_path, message("Zoe", "a"))
    result = run("tag", path, "--model", model, *options)
    assert result.exit_code
    assert problem in result.stderr
    assert path.read_text() == message("Zoe", "a")


def test_the_ready_model_on_real_lists(data):
    mentions = list(polycrf.tag_files(data / "mail/lists", keep_all=True).mentions())
    assert {m.label for m in mentions if m.text == "Nils\n> Wagner"} == {"PER"}
    assert {m.label for m in mentions if "Milan" in m.text} == {"PER"}
    assert not [m for m in mentions if "##" in m.text]


def test_an_output_that_a_later_run_would_read_is_refused(run, tmp_path):
    (folder := tmp_path / "mail").mkdir()
    (folder / "note.txt").write_text("Ask Greg")
    assert run("tag", folder, "-o", tmp_path / "names.html").exit_code == 0
    assert "write outside the folder" in run("tag", folder, "-o", folder / "names.html").stderr
    assert not (folder / "names.html").exists()

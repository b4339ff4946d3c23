"""brat, Label Studio, MinorThird, SGML and CSV, on samples written for these tests."""

import json
import random
import warnings
from collections import Counter

import pytest

import polycrf
from polycrf import InputError, InputWarning


@pytest.fixture
def write(tmp_path):
    """Writes files byte for byte, and gives the path of the first."""

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / next(iter(files))

    return write


def names(corpus):
    return [(d.text[s.start : s.end], s.label) for d in corpus.documents for s in d.spans or ()]


NOTE = "Hello.\nAsk Ann Lee\nin Oslo.\n"
FOUND = [("Ann Lee", "PER"), ("Oslo", "LOC")]
ANN = "T1\tPER 11 18\tAnn Lee\nT2\tLOC 22 26\tOslo\nR1\tIn Arg1:T1 Arg2:T2\t\n#1\tNote T1\thi\n"
BRAT = {"a.ann": ANN, "a.txt": NOTE}


def test_brat_is_read_once_by_any_of_its_paths(write, tmp_path):
    ann = write(BRAT | {"annotation.conf": "[entities]\nPER\n"})
    for path in (ann, ann.with_suffix(".txt"), tmp_path, sorted(tmp_path.iterdir())):
        corpus = polycrf.read(path)
        assert (len(corpus.documents), names(corpus)) == (1, FOUND)


@pytest.mark.parametrize(
    ("text", "ann"),
    [
        (NOTE.replace("\n", "\r\n"), ANN.replace("\n", "\r\n")),
        (NOTE, "T1\tPER 12 19\tAnn Lee\nT2\tLOC 24 28\tOslo\n"),
        ("\ufeff" + NOTE, "\ufeff" + ANN),
        ("\ufeff" + NOTE, "T1\tPER 12 19\tAnn Lee\nT2\tLOC 23 27\tOslo\n"),
        (NOTE.replace("lo.", "\U0001f44b.", 1), ANN),
        (NOTE, ANN.replace("\t", "  ")),
    ],
)
def test_brat_offsets_are_found_however_they_were_counted(write, text, ann):
    assert names(polycrf.read(write({"a.ann": ann, "a.txt": text}))) == FOUND


def test_brat_fragments_join_across_a_line_break_only(write):
    path = write(BRAT | {"a.ann": "T1\tX 15 18;19 21\tLee in\n"})
    assert names(polycrf.read(path)) == [("Lee\nin", "X")]
    with pytest.warns(InputWarning, match="discontinuous"):
        corpus = polycrf.read(write(BRAT | {"a.ann": "T1\tX 11 14;22 26\tAnn Oslo\n"}))
    assert names(corpus) == [("Ann", "X"), ("Oslo", "X")]


def region(start, end, text, label):
    value = {"start": start, "end": end, "text": text, "labels": [label]}
    return {"value": value, "from_name": "label", "to_name": "text", "type": "labels"}


RESULT = [region(22, 26, "Oslo", "LOC"), region(11, 18, "Ann Lee", "PER"), {"type": "relation"}]
TASK = {"id": 7, "data": {"url": "x" * 99, "body": NOTE}, "annotations": [{"result": RESULT}]}
ROW = {"id": 7, "text": NOTE, "annotation_id": 1, "label": [r["value"] for r in RESULT[:2]]}
STORED = {"id": 1, "result": RESULT, "task": {"id": 7, "data": TASK["data"]}}


@pytest.mark.parametrize("export", [[TASK], TASK, [ROW], STORED])
def test_label_studio_exports(write, export):
    assert names(polycrf.read(write({"export.json": json.dumps(export, indent=1)}))) == FOUND


def test_label_studio_tasks_that_nobody_annotated_are_unknown(write):
    skipped = {"data": {"text": "Bo"}, "annotations": [{"result": [], "was_cancelled": True}]}
    empty = {"data": {"text": "hi"}, "annotations": [{"result": []}]}
    guessed = {"data": {"text": "Cy"}, "annotations": [], "predictions": [{"result": RESULT}]}
    corpus = polycrf.read(write({"export.json": json.dumps([TASK, skipped, empty, guessed])}))
    assert corpus.labels.strings()[-3:] == ["?", "O", "?"]


def test_label_studio_prefers_ground_truth_and_then_the_latest(write):
    def task(**first):
        old, new = {"result": RESULT, "updated_at": "2020"}, {"result": [], "updated_at": "2021"}
        return write({"export.json": json.dumps([TASK | {"annotations": [new, old | first]}])})

    with pytest.warns(InputWarning, match="several annotations"):
        read = [names(polycrf.read(task(ground_truth=truth))) for truth in (False, True)]
    assert read == [[], FOUND]


TAGGED = (
    "<paragraph><sentence>Ask <PER>Ann Lee</PER> <ann@x.org> if 1 < 2\r\n"
    "in <LOC>Oslo</sentence></LOC>.</paragraph>"
)
MESSAGE = "From: <ann@x.org>\r\n\r\nHello.\r\nAsk Ann Lee\r\nin Oslo.\r\n"
STAND_OFF = {
    "mail.labels": "addToType m1 19 7 PER\naddToType m1 30 4 LOC\naddToType m1 0 -1 work\n"
    "addToType m1 15 11 _line\ncloseAllTypes m1\n",
    "mail/m1": MESSAGE,
    "mail/m2": "Nobody.",
}


def test_minorthird_inline(write):
    folder = write({"d/1": TAGGED, "d/2": "No names.", "d/3": TAGGED}).parent
    corpus = polycrf.read(folder)
    assert names(corpus) == FOUND * 2
    assert corpus.documents[0].text == "Ask Ann Lee <ann@x.org> if 1 < 2\nin Oslo."
    assert corpus.labels.known.all()
    assert names(polycrf.read(folder / "1", label_column="LOC")) == FOUND[1:]


def test_minorthird_stand_off_is_read_once_by_any_of_its_paths(write, tmp_path):
    for path in (write(STAND_OFF), tmp_path / "mail", tmp_path):
        corpus = polycrf.read(path)
        assert (len(corpus.documents), names(corpus)) == (2, FOUND)
        assert corpus.documents[0].meta["classes"] == ["work"]


@pytest.mark.parametrize("counted", [MESSAGE, MESSAGE.replace("\r", "")])
@pytest.mark.parametrize("saved", [MESSAGE, MESSAGE.replace("\r", "")])
def test_minorthird_offsets_may_count_tags_and_either_line_end(write, counted, saved):
    labels = "".join(f"addToType m1 {counted.index(n)} {len(n)} {kind}\n" for n, kind in FOUND)
    assert names(polycrf.read(write({"mail.labels": labels, "mail/m1": saved}))) == FOUND


def test_text_and_mail_that_mention_tags_are_not_minorthird(write):
    for text in ("Use <b>bold</b> or <name>.", "From: a@x.org\nTo: b@x.org\n\nSet <id>1</id>."):
        assert polycrf.read(write({"note": text})).labels is None


def test_conll_with_tags_as_tokens_is_not_minorthird(write):
    corpus = polycrf.read(write({"train.txt": "<url> O\nAnn B-PER\n</url> O\n"}))
    assert list(corpus.words) == ["<url>", "Ann", "</url>"]


MUC = """<DOC>
<DOCNO> N1 </DOCNO><HL>R&AMP;D</HL><TEXT>
Ask <ENAMEX TYPE="PER">Ann Lee</ENAMEX>
in <enamex status=opt type='LOC'> Oslo</enamex>.
</TEXT>
</DOC>
<DOC DOCNO="N2">Nobody.</DOC>
"""
IEER = 'Ask <b_enamex type="PER">Ann Lee<e_enamex> in <b_enamex type="LOC">Oslo<e_enamex>.'


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_inline_sgml(write, line_end):
    corpus = polycrf.read(write({"news": MUC.replace("\n", line_end)}))
    assert names(corpus) == FOUND
    texts = [(d.id, d.text) for d in corpus.documents]
    assert texts == [("N1", "R&D\n\nAsk Ann Lee\nin  Oslo."), ("N2", "Nobody.")]
    assert names(polycrf.read(write({"ieer": IEER}))) == FOUND


def mention(kind, start, text):
    end = start + len(text) - 1
    head = f'<head><charseq START="{start}" END="{end}">{text}</charseq></head>'
    extent = '<extent><charseq START="5" END="7">Ask</charseq></extent>'
    return f'<entity_mention TYPE="{kind}">{extent}{head}</entity_mention>\n'


# Without its tags the text is "\nA1\n\nAsk Ann Lee\nat A&amp;B, her firm.\n\n".
SGM = "<DOC>\n<DOCID>A1</DOCID>\n<TEXT>\nAsk Ann Lee\nat A&amp;B, her firm.\n</TEXT>\n</DOC>"
APF = f"""<?xml version="1.0"?>
<!DOCTYPE source_file SYSTEM "apf.dtd">
<source_file><document>
<entity TYPE="PER">{mention("NAM", 9, "Ann Lee")}{mention("PRO", 29, "her")}</entity>
<entity TYPE="ORG">{mention("NAM", 20, "A&amp;B")}</entity>
</document></source_file>"""
ACE = {"a.apf.xml": APF, "a.sgm": SGM}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_ace_is_read_once_by_any_of_its_paths(write, tmp_path, line_end):
    apf = write(ACE | {"a.sgm": SGM.replace("\n", line_end)})
    for path in (apf, tmp_path / "a.sgm", tmp_path):
        corpus = polycrf.read(path)
        assert [(d.id, d.text) for d in corpus.documents] == [
            ("A1", "Ask Ann Lee\nat A&B, her firm.")
        ]
        assert names(corpus) == [("Ann Lee", "PER"), ("A&B", "ORG")]


TABLE = 'Sentence #,Word,POS,Tag\nS1,Ann,N,B-PER\n,",",P,O\n,"""",P,O\nS2,NA,N,O\n,Oslo,N,B-LOC\n'
ROWS = [(1, "Ann", "B-PER"), (1, ",", "O"), (1, '"', "O"), (2, "NA", "O"), (2, "Oslo", "B-LOC")]


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        "Names, 2024\n,,,\n" + TABLE.replace("S2", ",,,\n\nS2").replace("Word", " WORD "),
        TABLE.replace("\n", ",,\n"),
        TABLE.replace(",O\n", ",\n"),
        TABLE.replace("S2", TABLE.split("\n")[0] + "\nS2"),
        "label;token;sent_id\n" + "".join(f"{t};{w};{n}\n" for n, w, t in ROWS),
        'token\tmine\nAnn\tB-PER\n,\tO\n"\tO\n\nNA\tO\nOslo\tB-LOC\n'.replace("mine", "NER tag"),
    ],
)
def test_tables(write, table):
    corpus = polycrf.read(write({"t.csv": table}))
    assert list(zip(corpus.words, corpus.labels.strings(), strict=True)) == [r[1:] for r in ROWS]
    assert corpus.sequences["sentence"].tolist() == [[0, 3], [3, 5]]


def test_table_columns_can_be_chosen(write):
    path = write({"t.csv": TABLE.replace("Word", "Ord")})
    corpus = polycrf.read(path, token_column="ord", label_column="pos")
    assert "".join(corpus.labels.strings()) == "NPPNN"
    assert list(corpus.columns) == ["Tag"]
    assert polycrf.read(path, token_column=2, label_column="none").labels is None


def test_table_documents(write):
    corpus = polycrf.read(write({"t.csv": "doc,sentence,word\nx,1,a\nx,2,b\ny,2,c\n"}))
    assert [(d.id, d.text) for d in corpus.documents] == [("x", "a\nb"), ("y", "c")]


BOMB = '<!DOCTYPE x [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>\n<source_file>&b;</source_file>'


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.ann": ANN}, "put a.txt beside it"),
        (BRAT | {"a.txt": "So. " + NOTE}, r"a.ann:1: from 11 to 18, a.txt holds 'Ask Ann'"),
        (BRAT | {"a.ann": ANN + "T3 PER x\n"}, "a.ann:5: expected a brat annotation"),
        ({"e.json": json.dumps([TASK])[:-9]}, "e.json:1: this is not valid JSON"),
        ({"e.json": json.dumps([TASK]).replace("Hello", "Hi")}, "e.json:1: .* task 7 holds"),
        ({"e.json": '[{"from_name":' + "[" * 100_000}, "nests more than"),
        (STAND_OFF | {"mail.labels": "addToType m9 0 1 X"}, "labels:1: no document 'm9'"),
        (STAND_OFF | {"mail.labels": "\naddToType m1 90 1 X"}, "labels:2: .* past the end"),
        (STAND_OFF | {"mail.labels": "addToType m2 1 2 X\n" * 5}, "fall inside words"),
        ({"news": MUC.replace("</ENAMEX>", "")}, "news:3: <ENAMEX.* is never closed"),
        ({"news": MUC[:-7]}, "news:7: this <DOC> is never closed"),
        ({"a.apf.xml": APF}, "put a.sgm beside it"),
        (ACE | {"a.sgm": SGM.replace("Ask", "Tell")}, "xml:4: from 9 to 16, a.sgm holds"),
        (ACE | {"a.apf.xml": BOMB}, "entity declarations are not read"),
        ({"t.csv": TABLE.replace('","', ",")}, "t.csv:3: this row has 5 cells"),
        ({"t.csv": TABLE.replace("N,O", "N,")}, "t.csv:5: this token has no label"),
        ({"t.csv": "Ann,B-PER\nran,O\n"}, "no header"),
        ({"t.csv": "id,text\n1,Ask Ann Lee\n"}, "whole texts"),
        ({"t.csv": "word,a,b\nAnn,B-X,B-Y\n"}, "--label-column: a or b"),
    ],
)
def test_faults_are_named(write, files, message):
    with pytest.raises(InputError, match=message):
        polycrf.read(write(files))


SAMPLES = {
    "brat": [BRAT],
    "label-studio": [{"e.json": json.dumps([TASK, ROW, STORED])}],
    "minorthird": [STAND_OFF, {"1": TAGGED}],
    "sgml": [ACE, {"news": MUC + IEER}],
    "csv": [{"t.csv": TABLE}],
}
JUNK = ["", "<", ">", '"', ",", "\n", "\r", "\t", "-1", "9" * 30, "null", "[]", "\0", "&#0;", ";"]


@pytest.mark.parametrize("input_format", SAMPLES)
def test_mutated_files_are_read_or_refused(write, input_format):
    chance, outcomes = random.Random(0), Counter()
    for _ in range(200):
        files = dict(chance.choice(SAMPLES[input_format]))
        name = chance.choice(list(files))
        text, at = files[name], chance.randrange(len(files[name]))
        junk = chance.choice([*JUNK, text[chance.randrange(len(text)) :][:20]])
        files[name] = text[:at] + junk + text[at + chance.choice([0, 1, 5, 999]) :]
        try:
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                corpus = polycrf.read(write(files), input_format=input_format)
            assert all(
                0 <= s.start <= s.end <= len(d.text)
                for d in corpus.documents
                for s in d.spans or ()
            )
            outcomes["read"] += 1
        except InputError:
            outcomes["refused"] += 1
    assert outcomes.keys() == {"read", "refused"}


@pytest.mark.filterwarnings("ignore::polycrf.InputWarning")
@pytest.mark.parametrize(
    ("sample", "documents", "spans", "example"),
    [
        ("brat", 3, 21, ("Larry Page", "Person")),
        ("csv", 134, 289, ("London", "geo")),
        ("ieer", 23, 835, ("Daniel arap Moi", "PERSON")),
        ("label-studio", 10, 71, ("nitroglycerin", "MEDICATION")),
        ("minorthird/SeminarAnnouncements", 15, 44, ("Richard Maddox", "speaker")),
        ("minorthird/EmailSignatures", 20, 102, ("Steve Heracleous", "extracted_name")),
    ],
)
def test_real_samples(data, sample, documents, spans, example):
    corpus = polycrf.read(data / "formats" / sample)
    assert (len(corpus.documents), len(names(corpus))) == (documents, spans)
    assert example in names(corpus)


@pytest.mark.parametrize("given", ["a.ann", "a.TXT"])
def test_half_of_a_pair_may_have_its_extension_in_capitals(write, tmp_path, given):
    write({"a.ann": ANN, "a.TXT": NOTE})
    assert names(polycrf.read(tmp_path / given)) == FOUND


def test_label_studio_offsets_may_be_quoted_and_its_text_cut_inside_an_emoji(write):
    row = ROW | {"text": NOTE + "\ud83d", "label": [region("11", "18", "Ann Lee", "PER")["value"]]}
    corpus = polycrf.read(write({"export.json": json.dumps([row])}))
    assert (names(corpus), corpus.documents[0].text[-1]) == (FOUND[:1], "\ufffd")

import json

import pytest

import polycrf
from polycrf import InputError, InputWarning, Span

TEXT = "🙂 Ann left"
SPAN = {"start": 2, "end": 5, "label": "PER"}
OURS = {"text": TEXT, "spans": [SPAN]}


@pytest.fixture
def read(tmp_path):
    def read(*records, **choices):
        lines = [r if isinstance(r, str) else json.dumps(r) for r in records]
        (tmp_path / "data").write_bytes("\n".join(lines).encode())
        return polycrf.read(tmp_path / "data", **choices)

    return read


@pytest.mark.parametrize(
    "record",
    [
        OURS,
        {"text": TEXT, "label": [[2, 5, "PER"]], "Comments": []},
        {"data": TEXT, "labels": [[2, 5, "PER"]]},
        {
            "text": TEXT,
            "label": [],
            "entities": [{"start_offset": 2, "end_offset": 5, "label": "PER"}],
        },
        OURS | {"tokens": [{"text": "🙂"}], "answer": "accept", "_view_id": "ner_manual"},
        {"Text": TEXT, "Spans": [{"Start": "2", "End": 5.0, "Label": "PER"}]},
        {"text": TEXT, "spans": [{"start": 3, "end": 6, "text": "Ann", "label": "PER"}]},
        [TEXT, {"entities": [[2, 5, "PER"]]}],
        {"tokens": TEXT.split(), "ner_tags": ["O", "B-PER", "O"]},
        {"text": TEXT.split(), "labels": ["O", "B-PER", "O"]},
        {"tokens": TEXT.split(), "pos_tags": ["X", "N", "V"], "bio": ["O", "B-PER", "O"]},
        {"tokens": TEXT.split(), "ner_tags": [0, 1, 0], "ner_names": ["O", "B-PER", "O"]},
        json.dumps([OURS], indent=2),
        json.dumps(OURS, indent=2),
        "\ufeff\r\n" + json.dumps(OURS) + "\r\n\r\n",
    ],
)
def test_every_dialect_gives_the_same_document(read, record):
    corpus = read(record)
    assert list(corpus.documents) == [polycrf.Document("1", TEXT, [Span(2, 5, "PER")])]
    assert corpus.labels.strings() == ["O", "B-PER", "O"]


def test_no_spans_means_unknown_and_an_empty_list_means_none(read):
    corpus = read(
        OURS, {"text": "a"}, {"text": "b", "spans": []}, {"text": "c", "answer": "accept"}
    )
    assert corpus.labels.strings(3) == ["?", "O", "O"]
    assert read({"text": "a", "label": "positive"}).labels is None


def test_prodigy_answers(read):
    with pytest.warns(InputWarning, match=":1: left out 1 rejected"):
        corpus = read(OURS | {"answer": "reject"}, OURS | {"answer": "accept", "_view_id": "ner"})
    assert corpus.labels.strings() == ["?", "B-PER", "?"]


def test_numbered_tags_need_names(read):
    record = {"id": 7, "tokens": ["Jo", "ran"], "ner_tags": [1, 0], "pos": ["NNP", "VBD"]}
    with pytest.raises(InputError, match="--label-names"):
        read(record)
    corpus = read(record, label_names="O,B-PER")
    assert (corpus.labels.strings(), corpus.documents[0].id) == (["B-PER", "O"], "7")
    assert list(corpus.columns["pos"]) == read(record, label_column="pos").labels.strings()


def test_numbered_tags_are_no_hindrance_to_tagging(read):
    corpus = read({"tokens": ["Jo", "ran"], "ner_tags": [1, 0]}, labelled=False)
    assert (list(corpus.words), corpus.labels, corpus.columns) == (["Jo", "ran"], None, {})


def test_tokenised_records_may_differ_in_their_fields(read):
    corpus = read(
        {"tokens": ["Jo"], "tags": ["B-PER"], "topic": "x"},
        {"tokens": ["a", "b"], "pos": ["D", "N"], "tags": ["O", "O"]},
        {"tokens": ["c"], "tags": None},
    )
    assert corpus.labels.strings() == ["B-PER", "O", "O", "?"]
    assert list(corpus.columns["pos"]) == ["_", "D", "N", "_"]
    assert [document.meta for document in corpus.documents] == [{"topic": "x"}, {}, {}]


def test_half_an_emoji_keeps_the_offsets(read):
    document = read(OURS | {"text": "\ud83d Ann"}).documents[0]
    assert (document.text, document.spans) == ("\ufffd Ann", [Span(2, 5, "PER")])


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"text": "cut', "not valid JSON"),
        ("3", "must be a JSON object"),
        ({"txt": "a"}, 'needs a string "text"'),
        ({"text": "a", "spans": [SPAN]}, "not within"),
        (OURS | {"spans": [SPAN | {"text": "Bob"}]}, "'Ann' in the text, not 'Bob'"),
        (OURS | {"spans": [{"start": 2, "end": 5}]}, '"label"'),
        (OURS | {"spans": "Ann"}, "must be a list"),
        ({"tokens": ["a"], "ner_tags": []}, "1 tokens but 0"),
        ('{"text": "a", "meta": ' + "[" * 200 + "]" * 200 + "}", "nests more than"),
        ("[" * 100_000, "nests more than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_record_is_named(read, record, message):
    with pytest.raises(InputError, match=f"data:2: .*{message}"):
        read(OURS, record)


@pytest.mark.filterwarnings("ignore::polycrf.InputWarning")
@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("enron/dev.jsonl", "spans"),
        ("formats/doccano/bsner.jsonl", "label"),
        ("formats/prodigy/fashion_brands_eval.head60.jsonl", "spans"),
    ],
)
def test_real_exports_keep_every_text_and_span(data, name, key):
    records = map(json.loads, (data / name).read_bytes().splitlines())
    found = [(d.text, len(d.spans)) for d in polycrf.read(data / name).documents]
    assert found == [(record["text"], len(record.get(key, []))) for record in records]


def test_an_object_may_go_on_after_its_first_field(read):
    assert read(json.dumps(OURS).replace(", ", ",\n ")) == read(OURS)


@pytest.mark.parametrize(
    "record",
    [
        {"text": "Jo ran", "ner": [[0, 2, "PER"]]},
        {"text": "Jo ran", "label": '[[0, 2, "PER"]]'},
        {"text": "Jo ran", "labels": ["B-PER", "O"]},
        {"tokens": ["Jo", "ran"], "tags": "B-PER O"},
        {"tokens": ["Jo", "ran"], "entities": [{"start": 0, "end": 1, "type": "PER"}]},
    ],
)
def test_labels_in_another_shape_are_not_dropped_in_silence(read, record):
    with pytest.warns(InputWarning, match="data:1: .* seems to hold labels") as caught:
        read(record, record)
    assert len(caught) == 1


def test_spans_with_the_labels_of_tokens_become_entities(read):
    pieces = [[3, 6, "I-PER"], [0, 2, "B-PER"], [7, 9, "B-PER"], [10, 13, "O"], [17, 19, "I-PER"]]
    corpus = read(
        {"text": "Jo Lee Bo ran to Cy", "label": pieces}, {"text": "hi", "label": [[0, 2, "O"]]}
    )
    names = [Span(0, 6, "PER"), Span(7, 9, "PER"), Span(17, 19, "PER")]
    assert [document.spans for document in corpus.documents] == [names, []]


@pytest.mark.parametrize("label", ["O", "E-mail", "I-95"])
def test_a_type_may_look_like_the_label_of_a_token(read, label):
    assert read({"text": "a", "label": [[0, 1, label]]}).documents[0].spans == [Span(0, 1, label)]


def test_types_that_differ_in_letter_case_are_one(tmp_path):
    (path := tmp_path / "in.jsonl").write_text(
        '{"text": "Jo met Al", "label": [[0, 2, "per"], [7, 9, "PER"]]}\n'
        '{"text": "Bo ran", "spans": [{"start": 0, "end": 2, "label": "PER"}],'
        ' "reviewed": [{"start": 0, "end": 6, "labels": ["Per"]}]}\n'
    )
    corpus = polycrf.read(path)
    assert corpus.labels.strings(0, 4) == ["B-PER", "O", "B-PER", "B-PER"]
    assert all("er" not in name for name in corpus.labels.names)
    assert {span.label for document in corpus.documents for span in document.spans} == {"PER"}

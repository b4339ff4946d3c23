import json
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polycrf
from labelling import EXAMPLES, mailbox, names_in, records
from polycrf import InputError, InputWarning
from polycrf.corpus.summary import impossible_transitions
from polycrf.labeller import Session
from polycrf.labeller.store import ConflictError
from polycrf.labeller.views import Views, Way
from polycrf.text.building import build_corpus

ALL = ["PER", "ORG", "LOC"]


def possible(path):
    """For each token, the types that training may give it; "" is O."""
    labels = polycrf.read(path).labels
    rows = np.vstack([np.eye(len(labels.names), dtype=bool), labels.sets])[labels.ids]
    return [{name[2:] for name in np.compress(row, labels.names)} for row in rows]


def wait_for(assistant):
    while assistant.busy:
        time.sleep(0.005)


def test_only_what_was_reviewed_is_known(output):
    session = Session(build_corpus(["Ann met Bo . They left", "Unseen"]), output)
    session.confirm(0, 4, ["PER"], [(0, 1, "PER")])
    session.clear(1, 2, ALL)
    session.label(2, 3, "ORG")
    anything = {"", *ALL}
    assert possible(output) == [{"PER"}, {""}, {"ORG"}, {"", "ORG", "LOC"}, anything, anything]


def test_a_new_label_is_unknown_in_what_was_confirmed_before(output):
    session = Session(build_corpus(["one", "two"]), output, labels=["PER"])
    session.confirm(0, 1, ["PER"], [])
    assert session.done.tolist() == [True, False]
    session.choose_labels(["per", "Deal"])
    assert session.labels == ["PER", "Deal"]
    assert session.done.tolist() == [False, False]
    session.label(1, 2, "Deal")
    assert possible(output) == [{"", "Deal"}, {"Deal"}]
    assert Session(session.pages.corpus, output).labels == ["PER", "Deal"]


@pytest.mark.parametrize("label", ["", " ", "O", "?", "I-PER", "a\nb", "x" * 61])
def test_what_is_no_type_is_refused(output, label):
    with pytest.raises(InputError, match="label"):
        Session(build_corpus(["one"]), output, labels=[label])


EDITS = st.tuples(
    st.sampled_from(["label", "clear", "confirm", "reset"]),
    st.integers(0, 7),
    st.integers(1, 3),
    st.sampled_from(["PER", "ORG"]),
)


@settings(max_examples=30)
@given(st.lists(EDITS, min_size=1, max_size=6))
def test_edits_agree_with_a_list_of_tokens_and_undo(tmp_path_factory, edits):
    output = tmp_path_factory.mktemp("edits") / "labels.jsonl"
    corpus = build_corpus(["a 🎉 c\r\nd e f g h i j"])
    session, changes = Session(corpus, output), []
    names, checked = {}, [set() for _ in range(10)]
    for action, first, length, label in edits:
        tokens = range(first, first + length)
        if action != "confirm":
            names = {own: kind for own, kind in names.items() if set(own).isdisjoint(tokens)}
        if action == "label":
            names[tokens] = label
        else:
            for token in tokens:
                checked[token] = set() if action == "reset" else checked[token] | {label}
        more = {"label": [label], "clear": [[label]], "confirm": [[label], []], "reset": []}[action]
        changes.append(getattr(session, action)(first, first + length, *more))
    if names or any(checked):
        types = set(names.values()).union(*checked)
        kinds = {token: kind for own, kind in names.items() for token in own}
        expected = [{kinds[t]} if t in kinds else {""} | types - checked[t] for t in range(10)]
        assert possible(output) == expected
        assert impossible_transitions(polycrf.read(output)) == []
    assert Session(corpus, output).marks(0) == session.marks(0)
    for change in filter(None, reversed(changes)):
        session.revert(change)
    assert not output.exists() or polycrf.read(output).token_count == 0


def test_a_choice_of_labels_is_kept_before_any_edit(output):
    corpus = build_corpus(["Ann met Bo"])
    Session(corpus, output).choose_labels(["Deal", "PER"])
    session = Session(corpus, output)
    assert session.labels == ["Deal", "PER"]
    session.retrain()
    wait_for(session.assistant)
    assert "confirm some text first" in session.assistant.problem
    change = session.label(0, 1, "PER")
    assert names_in(output) == [[("Ann", "PER")]]
    session.revert(change)
    assert Session(corpus, output).labels == ["Deal", "PER"]


@pytest.mark.parametrize("name", ["x.eml", "x.MBOX", "x.ann", "x.sgm", "x.apf.xml", "paired.txt"])
def test_an_output_that_would_be_read_as_another_format_is_refused(run, tmp_path, name):
    (tmp_path / "paired.ann").touch()
    result = run("label", EXAMPLES / "inbox.mbox", "-o", tmp_path / name)
    assert result.exit_code
    assert "end the name in .jsonl" in result.output
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("name", ["labels", "x.json", "x.txt", "x.csv", "x.html", "x.conll"])
def test_any_other_output_is_read_back(tmp_path, name):
    Session(build_corpus(["Ann met Bo"]), tmp_path / name).label(0, 1, "PER")
    assert polycrf.read(tmp_path / name).labels.strings()[0] == "B-PER"


def test_no_part_of_a_name_that_is_reset_is_left_as_another_word(output):
    session = Session(build_corpus(["Ask Nils Wagner today"]), output)
    session.confirm(0, 4, ALL, [(1, 3, "PER")])
    session.reset(2, 3)
    assert ["PER" in types for types in possible(output)] == [False, True, True, False]


def test_other_commands_do_not_replace_the_labels(run, tmp_path, output):
    path = mailbox(tmp_path / "a.mbox", "Ask Nils")
    Session(polycrf.read(path), output).label(1, 2, "PER")
    for command, data in ("tag", path), ("convert", path), ("train", EXAMPLES / "train.conll"):
        assert "polycrf label keeps its work" in run(command, data, "-o", output).output
    assert names_in(output) == [[("Nils", "PER")]]
    for _ in range(2):
        assert run("convert", output, "-o", tmp_path / "copy.jsonl").exit_code == 0


def test_a_file_of_notes_is_not_taken_for_an_empty_output(output):
    output.write_text("# ask Nils\n")
    with pytest.raises(InputError, match="will not replace"):
        Session(build_corpus(["Nils"]), output)


def test_undo_does_not_overwrite_a_later_edit(output):
    session = Session(build_corpus(["Ann met Bo"]), output)
    change = session.label(0, 1, "PER")
    session.label(2, 3, "PER")
    with pytest.raises(ConflictError):
        session.revert(change)
    assert names_in(output) == [[("Ann", "PER"), ("Bo", "PER")]]


def test_a_name_is_labelled_throughout_its_thread_only(tmp_path, output):
    thread = mailbox(tmp_path / "a.mbox", "Will will go", "Ask Will Lee or Will", "Will")
    (tmp_path / "b.txt").write_text("Will")
    session = Session(polycrf.read([thread, tmp_path / "b.txt"]), output)
    session.label(4, 6, "PER")
    session.label(8, 9, "LOC")
    change, *counts = session.label_thread(0, 1, "PER")
    will, lee = ("Will", "PER"), ("Will Lee", "PER")
    assert (counts, names_in(output)) == ([3, 1], [[will], [lee, will], [will]])
    session.revert(change)
    assert names_in(output) == [[lee], [("Will", "LOC")]]


def test_part_of_a_suggested_name_is_not_labelled_with_the_thread(output, tagger):
    session = Session(build_corpus(["Susan left. Ask Susan Hale about it. Susan"]), output, tagger)
    session.label_thread(0, 1, "PER")
    assert [span.start for span in session.marks(0).spans] == [0, 37]


def test_labels_follow_their_text_and_none_is_dropped(output):
    Session(corpus := build_corpus(["Ann", "Bo"]), output).label(0, 1, "PER")
    Session(corpus, output).label(1, 2, "ORG")
    with pytest.warns(InputWarning, match="1 document"):
        session = Session(build_corpus(["New", "Cy", "Bo"]), output)
    assert [span.label for span in session.marks(2).spans] == ["ORG"]
    assert not session.marks(0)
    session.label(1, 2, "PER")
    assert sorted(names_in(output)) == [[("Ann", "PER")], [("Bo", "ORG")], [("Cy", "PER")]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "Ann", "spans": []}\n', "did not write this"),
        ('{"text": "Ann", "_labeller": {"version": 2}}\n', "version 2"),
        ('{"text": "Ann", "_labeller": {"version": 1, "flags": 3}}\n', "damaged"),
        ("Ann B-PER\n", "not valid JSON"),
    ],
)
def test_an_output_that_is_not_understood_is_left_alone(output, content, message):
    output.write_text(content)
    with pytest.raises(InputError, match=message):
        Session(build_corpus(["Ann"]), output)
    assert output.read_text() == content


def test_two_servers_do_not_overwrite_each_other(output):
    one, other = (Session(build_corpus(["Ann Bo"]), output) for _ in range(2))
    one.label(0, 1, "PER")
    with pytest.raises(ConflictError, match="another program"):
        other.label(1, 2, "PER")
    assert names_in(output) == [[("Ann", "PER")]]
    assert not other.marks(0)


def test_imported_mistakes_are_flagged_until_they_are_reviewed(tmp_path, output):
    path = tmp_path / "in.conll"
    path.write_text("Ann NN B-PER\nof IN O\nSt.Ives NN I-LOC\n\nBo NN B-PER\n\nCy NN B-PER\n")
    session = Session(corpus := polycrf.read(path), output)
    (flag,) = Views(session).page(Way(show="flagged"))["flags"]
    assert flag == {"first": 2, "last": 3, "note": "I-LOC cannot follow O"}
    session.reset(3, 4)
    session = Session(corpus, output)
    assert (session.flagged.tolist(), session.done.tolist()) == ([1, 0, 0], [0, 0, 1])
    session.confirm(0, 3, session.labels, [])
    assert not Session(corpus, output).flagged.any()
    stored = polycrf.read(output)
    assert (stored.words, stored.columns) == (corpus.words, corpus.columns)
    assert stored.labels.resolved().strings() == ["B-PER", "O", "B-LOC", "?", "B-PER"]


def test_plain_tags_stay_on_single_tokens(tmp_path, output):
    (tmp_path / "in.conll").write_text("the DT\nbig NN\nred NN\ndog NN\n")
    Session(polycrf.read(tmp_path / "in.conll"), output).label(1, 3, "DT")
    assert polycrf.read(output).labels.strings() == ["DT", "DT", "DT", "NN"]


def test_suggestions_take_the_spelling_of_the_labels(output, tagger):
    session = Session(build_corpus(["Ask Susan Hale about it."]), output, tagger, ["person"])
    assert session.offered == ["ORG", "LOC", "person"]
    assert [found[:3] for found in session.assistant.suggest(np.array([0]))] == [(1, 3, "person")]


def test_a_models_output_confirms_nothing(tmp_path, output):
    span = {"start": 0, "end": 3, "label": "PER", "confidence": 0.9}
    lines = [{"text": "Ann", "spans": [span]}, {"text": "Bo", "spans": []}]
    lines[0]["reviewed"] = [{"start": 0, "end": 3}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    session = Session(polycrf.read(tmp_path / "in.jsonl"), output)
    assert not session.done.any()
    session.label(1, 2, "PER")
    assert [record["text"] for record in records(output)] == ["Bo"]


def test_moving_filtering_and_searching(output):
    texts = ["Ann left. Bo came.", "", "No one.", "ANN\nleft again."]
    session = Session(build_corpus(texts), output)
    session.confirm(0, 3, ALL, [])
    page = Views(session).page
    assert [page(Way(), 0, step)["at"] for step in (-1, 1, 2, 3)] == [0, 2, 3, 3]
    assert page(Way("sentence"))["at"] == 1
    assert page(Way("sentence", show="open"), 0, 1)["at"] == 1
    found = page(Way(query="ann  left"), 0, 1)
    assert (found["at"], found["total"], found["hits"]) == (3, 2, [{"first": 9, "last": 11}])
    assert page(Way(query="(absent"), 2, 1)["rows"] == []


def test_a_long_document_has_several_pages(output):
    views = Views(Session(build_corpus(["It is long. " * 1000]), output))
    pages = [views.page(Way(), position=at) for at in range(3)]
    assert [page["part"] for page in pages] == [[1, 3], [2, 3], [3, 3]]
    assert sum(len(page["words"]) for page in pages) == 4000


@pytest.mark.parametrize("order", ["confidence", "disagreement"])
def test_the_doubtful_come_first(output, order):
    train = polycrf.read(EXAMPLES / "train.conll")
    tagger = polycrf.train(train, features="report", ensemble=polycrf.Bagging(9))
    corpus = polycrf.read(EXAMPLES / "test.conll", labelled=False)
    session = Session(corpus, output, tagger)
    views, way = Views(session), Way("sentence", order)
    views.page(way)
    wait_for(session.assistant)
    request = tagger.request(corpus)
    paths = polycrf._core.best_paths(tagger.predictor.members, request.store, request.constraints)
    types = np.array([name[2:] for name in tagger.labels])[paths]
    agreed = np.array([np.unique(own, return_counts=True)[1].max() for own in types.T])
    rows = views.page(way)["rows"]
    worst = [agreed[slice(*corpus.sequences["sentence"][row["at"]])].min() for row in rows]
    assert worst[0] == agreed.min() < worst[-1] == 9


@pytest.mark.parametrize("from_model", [True, False])
def test_retraining_starts_by_itself_and_changes_the_suggestions(output, tagger, from_model):
    corpus = build_corpus([f"we sell zorp in week {week}" for week in range(12)])
    session = Session(corpus, output, tagger if from_model else None, ["Product"])
    assert "Product" not in [found.label for found in session.assistant.suggest(np.array([11]))]
    for first in range(0, 60, 6):
        session.confirm(first, first + 6, ["Product"], [(first + 2, first + 3, "Product")])
    wait_for(session.assistant)
    before = 0 if from_model else None
    expected = {"documents": 10, "held_out": 2, "before": before, "after": 1}
    assert session.assistant.trained == expected
    assert session.assistant.suggest(np.array([11]))[0][:3] == (68, 69, "Product")

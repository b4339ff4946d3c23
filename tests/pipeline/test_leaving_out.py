import gzip
import re
import textwrap
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import polycrf
from pipeline.mailboxes import mbox, message, names, tag
from polycrf.formats.mail import UnreadableMessage

ASKED = "Could you ask Nils Wagner whether the new build is ready for Zoe to try?"


def quoted(text, width=30):
    return textwrap.fill(text, width, initial_indent="> ", subsequent_indent="> ")


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_quotes_go_in_any_order_of_the_file(tmp_path, order):
    reply = f"On 1 Mar 2026, Ann Lee wrote:\n{quoted(ASKED, 22)}\n\nOmar did."
    outlook = f"And Ravi.\n\nFrom: Ann Lee\nSent: Monday\nSubject: Re\n\n{reply}"
    messages = [
        message(ASKED, "a"),
        message(reply, "b", parent="a", day=2),
        message(outlook, "c", parent="b", day=3),
    ]
    expected = [["Nils Wagner", "Zoe"], ["Omar"], ["Ravi"]]
    assert names(mbox(tmp_path, *(messages[at] for at in order))) == [expected[at] for at in order]


def test_keeping_everything_and_the_counts(tmp_path):
    first = message(ASKED, "a")
    reply = message(f"{quoted(ASKED, 22)}\nSee:\n```\nOmar\n```", "b", parent="a")
    path = mbox(tmp_path, first, reply, first)
    tagging = tag(path)
    assert [len(each.entities) for each in tagging] == [2, 0]
    assert str(tagging.counts) == (
        "Found 2 mentions in 2 messages. Left out: 1 duplicate message,"
        " 2 mentions quoted from other messages, 1 mention in code."
    )
    assert [(m.message[-1], m.zone, m.text) for m in tag(path, keep_all=True).mentions()] == [
        ("1", "body", "Nils Wagner"),
        ("1", "body", "Zoe"),
        ("2", "quote", "Nils\n> Wagner"),
        ("2", "quote", "Zoe"),
        ("2", "code", "Omar"),
        ("3", "body", "Nils Wagner"),
        ("3", "body", "Zoe"),
    ]


def test_a_forward_stays_although_its_names_are_elsewhere(tmp_path):
    forward = "--- Forwarded message ---\nFrom: Ann Lee\nTo: Zoe\nSubject: Hi\n\nDear Zoe,\n\nOmar"
    path = mbox(tmp_path, message("Zoe, ask Omar", "a"), message(forward, "b", parent="a"))
    assert names(path)[1] == ["Ann Lee", "Zoe", "Zoe", "Omar"]


def test_what_was_changed_or_added_in_a_quote_stays(tmp_path):
    changed = quoted(ASKED.replace("Zoe", "Omar") + " Or Ravi.")
    reply = f"From: Ann Lee\nTo: Keith Smith\nSubject: Hi\n\n{changed}"
    path = mbox(tmp_path, message(ASKED, "a"), message(reply, "b", parent="a"))
    assert names(path)[1] == ["Keith Smith", "Omar", "Ravi"]


def test_a_name_before_an_angle_is_a_quote_mark_only_at_the_start_of_a_line(tmp_path):
    marked = quoted(ASKED).replace(">", "> Ravi>").replace("Wagner", "Wagner <mailto:n@x.org>")
    replies = [marked, f"> {ASKED.replace('is ready', 'Omar> is ready')}"]
    messages = [message(text, f"r{at}", parent="a") for at, text in enumerate(replies)]
    found = names(mbox(tmp_path, message(ASKED, "a"), *messages))
    assert (set(found[1]) - {"<"}, found[2]) == (set(), ["Omar"])


def test_an_absent_message_counts_once_in_its_earliest_quote(tmp_path):
    replies = [message(quoted(ASKED), f"r{day}", parent="gone", day=day) for day in (3, 2, 4)]
    assert names(mbox(tmp_path, *replies)) == [[], ["Nils Wagner", "Zoe"], []]


def test_short_quotes(tmp_path):
    reply = message("> ask Zoe\nNo.\n> ask Omar\nYes.", "b", parent="a")
    assert names(mbox(tmp_path, message("Omar, ask Zoe", "a"), reply))[1] == ["Omar"]


def test_a_quote_from_another_thread_and_file(tmp_path):
    forward = mbox(tmp_path, message(f"Omar:\n\n{quoted(ASKED)}", "b"), name="sent.mbox")
    original = mbox(tmp_path, message(f"Hello all,\n\n{ASKED}", "a"))
    assert names(forward) == [["Omar", "Nils Wagner", "Zoe"]]
    assert names(forward, original) == [["Omar"], ["Nils Wagner", "Zoe"]]


def test_what_counts_as_a_duplicate(tmp_path):
    path = mbox(
        tmp_path,
        message(ASKED, "a", Subject="Hi"),
        message(f"{ASKED}\n\n", "a", Subject="[list] Hi"),
        message(f"{ASKED}\nThis list is run by Omar", "a"),
        message(ASKED, "b", Subject="Hi"),
        message("Ravi", None),
        message("Ravi", None),
        message("Ravi", None, day=2),
    )
    both = ["Nils Wagner", "Zoe"]
    assert names(path) == [both, ["Omar"], both, ["Ravi"], ["Ravi"]]


def test_a_corpus_with_headers_loses_nothing(tmp_path):
    first = message(ASKED, "a")
    path = mbox(tmp_path, first, first, message(quoted(ASKED), "b", parent="a"))
    polycrf.write(polycrf.read(path), tmp_path / "corpus.jsonl")
    assert names(tmp_path / "corpus.jsonl") == [["Nils Wagner", "Zoe"]] * 3


@given(
    st.lists(
        st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(1, 3)), min_size=1, max_size=6
    )
)
def test_every_text_stays_somewhere(tmp_path_factory, links):
    """Whoever quotes and replies to whom, even in a circle, each sentence keeps its name."""
    people = ["Keith", "Ann", "Nils", "Zoe", "Omar", "Ravi"]
    texts = [f"please go and tell {name} all about it today" for name in people]
    messages = [
        message(f"{quoted(texts[source])}\n{texts[at] * (at % 2)}", at + 1, parent=to + 1, day=day)
        for at, (source, to, day) in enumerate(links)
    ]
    path = mbox(tmp_path_factory.mktemp("mail"), *messages)
    found = {name for own in names(path) for name in own}
    assert found == {name for name in people if f"tell {name}" in path.read_text()}


def test_unreadable_messages_are_counted(tmp_path):
    (tmp_path / "a.eml").write_bytes(b"")
    with pytest.warns(UnreadableMessage), pytest.raises(polycrf.InputError, match="no message"):
        list(tag(tmp_path))
    (tmp_path / "b.mbox.gz").write_bytes(gzip.compress(message("Zoe", "a").encode()))
    tagging = tag(tmp_path)
    with pytest.warns(UnreadableMessage, match="a.eml:1"):
        assert [mention.text for mention in tagging.mentions()] == ["Zoe"]
    assert tagging.counts.unreadable == 1


@pytest.mark.filterwarnings("ignore::polycrf.InputWarning")
def test_real_mail(data):
    assert len(list(tag(data / "mail"))) > 200
    tagging = tag(data / "mail/lists/2001-November.txt")
    messages = list(tagging)
    assert (len(messages), tagging.counts.duplicates) == (82, 82)
    quotes = [m for each in messages for m in each.mentions if m.zone == "quote"]
    assert len(quotes) < tagging.counts.repeated / 4
    elsewhere = {entity.name for each in messages for entity in each.entities}
    elsewhere |= {person.name for each in messages for person in each.people("from")}
    left_out = {each.text[span.start : span.end] for each in messages for span in each.left_out}
    assert {" ".join(re.findall(r"\w+", text)) for text in left_out} - {""} <= elsewhere

"""Folders as mail programs and editors leave them, and notes that only look like mail."""

import pytest

import polycrf

MESSAGE = "From: Ann <ann@example.org>\nSubject: Hi\n\nHello Greg\n"
MBOX = "From - Mon Jan 01 10:00:00 2024\n" + MESSAGE


@pytest.fixture
def texts(tmp_path):
    def texts(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return [document.text for document in polycrf.read(tmp_path).documents]

    return texts


@pytest.mark.parametrize(
    "files",
    [
        {"Inbox": MBOX, "Inbox.msf": "// mork", "Inbox.sbd/Notice": MBOX, "Trash": ""},
        {"cur/1": MESSAGE, ".Sent/cur/2": MESSAGE, "dovecot-uidlist": "3 V1"},
        {".Sent/cur/1": MESSAGE, ".Work/cur/2": MESSAGE, ".git/HEAD": "ref"},
        {"1.emlx": f"{len(MESSAGE)}  \n{MESSAGE}<plist/>", "license.eml": MESSAGE},
        {"notice.txt": "Hello Greg\n", "a.txt": "Hello Greg\n", "a.txt~": "old", "NOTICE": "x"},
    ],
)
def test_every_message_and_nothing_else_is_read(texts, files):
    assert texts(files) == ["Hello Greg\n"] * 2


@pytest.mark.parametrize(
    "note",
    [
        "Date: 3 May\nSubject: Budget\nPresent: Bob Ray, Cy Young\n",
        "To: Greg Wolfe\nFrom: Susan Scott\nNotes: ask Carol\n\nCall Dave.\n",
        "From Greg Wolfe in Houston\nDate: Monday\n\nHello\n",
    ],
)
def test_a_memo_keeps_all_of_its_text(texts, note):
    assert texts({"note.txt": note}) == [note]


def test_a_sheet_may_number_its_sentences_under_id(tmp_path):
    (tmp_path / "a.csv").write_text("id,word,kind\n1,Jo,PER\n1,ran,O\n2,It,O\n2,did,O\n")
    corpus = polycrf.read(tmp_path / "a.csv")
    assert corpus.sequences["sentence"].tolist() == [[0, 2], [2, 4]]
    assert corpus.labels.strings() == ["PER", "O", "O", "O"]

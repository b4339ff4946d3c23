"""Invented mail, and a tagger that finds exactly the words of a list."""

from functools import cache

import polycrf
from polycrf.features import WordFunction

FIRST_NAMES = {"Keith", "Ann", "Nils", "Zoe", "Omar", "Ravi", "=", "<", "李"}
SURNAMES = {"Packard", "Smith", "Lee", "Wagner"}


def message(text, name, *, parent=None, sender="Ann Lee <ann@example.org>", day=1, **fields):
    headers = {
        "From": sender,
        "Date": f"{day} Mar 2026 09:00:00 +0100",
        "Subject": f"About {name}",
        "Message-ID": name and f"<{name}@example.org>",
        "In-Reply-To": parent and f"<{parent}@example.org>",
        **fields,
    }
    lines = "".join(f"{field}: {value}\n" for field, value in headers.items() if value)
    return f"From x@example.org Sun Mar  1 09:00:00 2026\n{lines}\n{text}\n\n"


def mbox(folder, *messages, name="in.mbox"):
    (folder / name).write_text("".join(messages), encoding="utf-8")
    return folder / name


def listed(word):
    return ["FIRST" if word in FIRST_NAMES else "LAST" if word in SURNAMES else "OTHER"]


@cache
def name_tagger():
    first, last, other = ("Ann", "B-PER"), ("Lee", "I-PER"), ("x", "O")
    sentences = [[first, last, other], [other, first, other, other], [first], [other, first, last]]
    sentences += [[other], [other, ("Lee", "B-PER")], [first, first]]
    corpus = polycrf.Corpus.from_sentences(sentences * 10)
    return polycrf.train(corpus, features=WordFunction(listed), c1=0, c2=0.1)


def tag(*paths, **options):
    return polycrf.tag_files(paths, name_tagger(), **options)


def names(*paths, **options):
    """The names of each message."""
    return [[entity.name for entity in message.entities] for message in tag(*paths, **options)]

"""How fast corpora are read, written, frozen and opened: python benches/corpora.py DATA."""

import sys
import tempfile
import warnings
from pathlib import Path

import polycrf
from measuring import timed

COPIES = 10


def report(task, seconds, corpus):
    rate = corpus.token_count / seconds / 1e6
    print(f"{task:36}{corpus.token_count:>10,} tokens{seconds * 1e3:>9.1f} ms{rate:>8.2f} M/s")


def enlarged(path, folder):
    """Ten copies of a CoNLL file, each with its own words, so that no line is shared."""
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    with (folder / "large.conll").open("w", encoding="utf-8") as file:
        for letter in "abcdefghij"[:COPIES]:
            file.writelines(
                line if line.isspace() or line.startswith("-DOCSTART-") else letter + line
                for line in lines
            )
    return folder / "large.conll"


def main(data, folder):
    warnings.simplefilter("ignore", polycrf.InputWarning)
    names = ["conll2003/train.conll", "wnut17/train.conll", "uner-ewt/train.iob2"]
    for name in [*names, "enron/train.jsonl"]:
        report(f"read {name}", *timed(lambda name=name: polycrf.read(data / name), 3))
    large = enlarged(data / names[0], folder)
    building, corpus = timed(lambda: polycrf.read(large), 2)
    report("read the enlarged CoNLL-2003", building, corpus)
    report("write it", timed(lambda: polycrf.write(corpus, folder / "o.conll"), 1)[0], corpus)
    report("freeze it", timed(lambda: polycrf.freeze(corpus, folder / "frozen"), 1)[0], corpus)
    opening, _ = timed(lambda: polycrf.read(folder / "frozen"), 5)
    report("open it frozen", opening, corpus)
    print(f"Opening is {building / opening:.0f} times as fast as reading.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))

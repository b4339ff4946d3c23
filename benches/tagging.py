"""Times `polycrf tag` on raw mail: python benches/tagging.py MAILBOX... [--spacy PYTHON]

The distinct messages of the mailboxes are repeated, each copy with its own identifiers, subject and
first line, so that none is a duplicate and the copies form threads of their own. Each figure is
of a whole process, start-up included. spaCy gets one copy of the text, decoded, and is given
time to load. `--gigabyte` measures only the memory for a 1 GB mbox. It runs on Linux.
"""

import argparse
import compileall
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import polycrf
from measuring import megabytes, timed
from polycrf.formats import mail
from polycrf.formats.source import Source

IDENTIFIERS = re.compile(rb"(?im)^(?:message-id|in-reply-to|references):.*(?:\n[ \t].*)*")
SUBJECT = re.compile(rb"(?im)^subject:.*(?:\n[ \t].*)*")
SENTENCE = "Susan, ask Greg Wolfe about it"
LOAD_SPACY = "import spacy; nlp = spacy.load('en_core_web_sm'%s)\n"
ONLY_NER = ", exclude=['tok2vec', 'tagger', 'parser', 'senter', 'attribute_ruler', 'lemmatizer']"
TIME_SPACY = """import json, sys, time
texts = json.load(sys.stdin)
start = time.perf_counter()
sum(len(doc.ents) for doc in nlp.pipe(texts, batch_size=16))
print(time.perf_counter() - start)"""
TIME_CALLS = f"""import timeit
print(min(timeit.repeat(lambda: nlp({SENTENCE!r}), number=100, repeat=5)) * 10)"""


def write_copies(path, messages, copies):
    with path.open("wb") as file:
        for copy in range(copies):
            for data in messages:
                header, _, body = data.replace(b"\r\n", b"\n").partition(b"\n\n")
                header = IDENTIFIERS.sub(lambda f, c=copy: f[0].replace(b"<", b"<%d." % c), header)
                header = SUBJECT.sub(lambda f, c=copy: b"%b %d" % (f[0], c), header)
                body = body.replace(b"\nFrom ", b"\n>From ")
                file.write(b"From - Mon Mar  2 09:00:00 2026\n%b\n\n" % header)
                file.write(b"Copy %d\n%b\n" % (copy, body))
    return path


def run(command, cores, given=""):
    """The seconds and the output of a process that is held to so many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    options = {"input": given, "capture_output": True, "text": True, "check": True}
    hold = partial(os.sched_setaffinity, 0, allowed)
    return timed(lambda: subprocess.run(command, preexec_fn=hold, **options).stdout)


def best(command, cores, given="", repeats=3):
    return min(run(command, cores, given)[0] for _ in range(repeats))


def call_time(python, loading):
    """The time of one call on a sentence, to the `nlp` that the code in `loading` makes."""
    return f"{float(run([python, '-c', loading + TIME_CALLS], 1)[1]):.2f} ms"


def peak_memory(command):
    """The most MB that a process and its workers held together, sampled ten times a second."""
    peak = 0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            with suppress(OSError, TypeError):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
                pids = process.pid, *children.split()
                peak = max(peak, sum(megabytes("VmRSS", pid) for pid in pids))
            time.sleep(0.1)
    if process.returncode:
        sys.exit("tagging failed")
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mailboxes", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--spacy", metavar="PYTHON", help="a Python that has en_core_web_sm")
    parser.add_argument("--copies", type=int, default=40)
    parser.add_argument("--gigabyte", action="store_true")
    options = parser.parse_args()
    compileall.compile_dir(Path(polycrf.__file__).parent, quiet=1)  # as pip does
    raw = (message for path in options.mailboxes for message in mail.raw_messages(Source.of(path)))
    sample = {mail.decode(message).text: message.data for message in raw}
    words = sum(len(text.split()) for text in sample)
    tag = [
        sys.executable,
        "-m",
        "polycrf",
        "tag",
        *(["--model", options.model] * bool(options.model)),
    ]

    with tempfile.TemporaryDirectory() as folder:
        copies = options.copies
        if options.gigabyte:
            copies = 2**30 // sum(map(len, sample.values())) + 1
        path = write_copies(Path(folder, "copies.mbox"), sample.values(), copies)
        size = path.stat().st_size / 1e6
        print(f"{copies * len(sample):,} messages, {copies * words:,} words, {size:,.0f} MB")
        command = [*tag, path, "-o", Path(folder, "out.csv")]
        if options.gigabyte:
            print(f"Peak memory of all processes: {peak_memory(command):,.0f} MB")
            return
        for cores in (1, 2):
            print(f"polycrf, {cores} core(s): {copies * words / best(command, cores):,.0f} words/s")
    print(f"polycrf, one sentence: {best([*tag, '-'], 2, SENTENCE, 5):.2f} s")
    loading = f"import polycrf; nlp = polycrf.load({options.model!r}).tag\n"
    print(f"polycrf, a call: {call_time(sys.executable, loading)}")
    if options.spacy:
        for name, choice in {"whole pipeline": "", "ner alone": ONLY_NER}.items():
            load = [options.spacy, "-c", LOAD_SPACY % choice]
            seconds = float(run([*load[:2], load[2] + TIME_SPACY], 1, json.dumps(list(sample)))[1])
            start = best([*load[:2], f"{load[2]}nlp({SENTENCE!r})"], 2)
            print(f"spaCy, {name}: {words / seconds:,.0f} words/s; one sentence: {start:.2f} s")
            print(f"spaCy, {name}, a call: {call_time(options.spacy, load[2])}")


if __name__ == "__main__":
    main()

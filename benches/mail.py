"""Times reading and tokenizing mail on one core: python benches/mail.py MAILBOX... [--gigabyte]

With --spans, it counts the labelled spans of JSON Lines files that each tokenizer can express.
Otherwise the messages of the given mailboxes are repeated, each copy with its own identifiers.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from email import message_from_bytes
from email.message import EmailMessage
from functools import partial
from html import escape
from pathlib import Path

import polycrf
from measuring import best, peak
from polycrf.corpus.replies import mail_threads
from polycrf.formats import mail
from polycrf.formats.mail.headers import addresses
from polycrf.formats.source import Source
from polycrf.text import TOKENIZERS, get_tokenizer

IDENTIFIERS = re.compile(rb"(?im)^(?:message-id|in-reply-to|references):.*(?:\n[ \t].*)*")
RUNS = ["a", "a.", "A. ", "a@", "a@b.", "a'", "a_", "1-", "www.(", "www.a.", "> ", " ", "\n", "A\n"]
NEST = b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n"


def write_copies(path, sample, copies):
    with path.open("wb") as file:
        for copy in range(copies):
            prefix = b"<%d." % copy
            file.write(IDENTIFIERS.sub(lambda field, p=prefix: field[0].replace(b"<", p), sample))
    return Source.of(path)


def stream(source):
    return sum(len(get_tokenizer().tokenize(document.text)) for document in mail.read(source))


def throughput(folder, sample):
    small, large = (write_copies(folder / f"{n}.mbox", sample, n) for n in (2, 20))
    raw = list(mail.raw_messages(small))
    texts = [mail.decode(message).text for message in raw]
    words = sum(len(text.split()) for text in texts)
    print(f"{len(raw):,} messages, {words:,} words")
    for name, work in {
        "split and decode": lambda: list(mail.read(small)),
        "email package, parsing only": lambda: [message_from_bytes(m.data) for m in raw],
        "informal tokenizer": lambda: list(map(get_tokenizer().tokenize, texts)),
        "treebank tokenizer": lambda: list(map(get_tokenizer("treebank").tokenize, texts)),
        "split, decode and tokenize": lambda: stream(small),
        "polycrf.read, with threads": lambda: polycrf.read(small.path),
    }.items():
        print(f"{name:30}{words / best(work):12,.0f} words/s")
    for name, work in {"streamed": stream, "polycrf.read": lambda s: polycrf.read(s.path)}.items():
        short, long = (best(lambda s=source, w=work: w(s)) for source in (small, large))
        print(f"ten times the mail, {name}: {long / short:.1f} times as long ({long:.2f} s)")


def other_shapes(sample):
    text = sample.decode(errors="replace")[:20_000]
    attached, html = EmailMessage(), EmailMessage()
    attached.set_content(text)
    attached.add_attachment(bytes(1 << 20), "application", "pdf")
    lines = (f'<div><span style="color:red">{escape(x)}</span></div>' for x in text.splitlines())
    html.set_content("\n".join(lines), subtype="html")
    for name, data in {"a 1 MB attachment": bytes(attached), "HTML only": bytes(html)}.items():
        ours, theirs = (best(partial(f, data), 9) for f in (try_decoding, message_from_bytes))
        print(
            f"{len(text.split()):,} words, {name}: decoded in {ours * 1000:.1f} ms"
            f" (email package, parsing only: {theirs * 1000:.1f} ms)"
        )
    for count in (10_000, 100_000):
        chain = [{"Message-ID": f"<{n}>", "In-Reply-To": f"<{n - 1}>"} for n in range(count)]
        seconds = best(lambda c=chain: mail_threads(c).paths(), 1)
        print(f"threads and paths of a chain of {count:,} replies: {seconds:.2f} s")


def try_decoding(data):
    try:
        addresses(mail.decode(mail.RawMessage(data, "-", 1, None)).headers.get("To", ""))
    except polycrf.InputError:
        return "refused"
    return "read"


def worst_cases():
    tokenize = get_tokenizer().tokenize
    cases = {f"text {run!r}": (tokenize, "x", run, "x") for run in RUNS}
    for head, runs in {
        b"To: ": [b'"\\', b"(", b"<", b"a,", b"a ", b"=?a?q?", b"=?a?q?b?= ", b"a\nTo: "],
        b"Content-Type: text/plain": [b";", b"; a", b" ", b';a="', b"; a*1=b"],
        b"Content-Type: text/html\n\n": [b"<", b"<a ", b"<!--", b"</b>", b"&", b"<p>a"],
    }.items():
        cases |= {repr(head + run): (try_decoding, head, run, b"\n") for run in runs}
    rows = []
    for name, (work, head, run, tail) in cases.items():
        inputs = [head + run * (size // len(run)) + tail for size in (20_000, 200_000)]
        short, long = (best(lambda w=work, x=x: w(x), 2) for x in inputs)
        rows.append((long, long / short, name))
    for long, ratio, name in sorted(rows)[-3:]:
        print(f"200 kB of {name}: {long * 1000:.0f} ms, {ratio:.1f} times as long as 20 kB")
    for name, data in {
        "5,000 nested parts": b"".join(NEST % (n, n) for n in range(5000)),
        "a million parts": NEST % (1, 1) + b"\nx\n--1\n" * 1_000_000,
        "a 10 MB header": b"To: a\n" * 1_700_000,
        "50 MB of text": b"To: a\n\n" + b"word " * 10_000_000,
        "a million nested elements": b"Content-Type: text/html\n\n" + b"<div>" * 1_000_000,
    }.items():
        seconds = best(lambda d=data: try_decoding(d), 1)
        print(f"{name}: {try_decoding(data)} in {seconds * 1000:.0f} ms")


def start_up():
    tokenize = "from polycrf.text import get_tokenizer; get_tokenizer().tokenize(%r)"
    for code in ("import numpy", tokenize % "Hi Jo.", tokenize % "Acme Inc. The", "import nltk"):
        seconds = best(lambda c=code: subprocess.run([sys.executable, "-c", c], check=True))
        print(f"new process, {code[-26:]}: {seconds:.2f} s")


def gigabyte(folder, sample):
    source = write_copies(folder / "large.mbox", sample, 10**9 // len(sample) + 1)
    seconds = best(lambda: sum(1 for _ in mail.read(source)), 1)
    print(f"1 GB split and decoded in {seconds:.1f} s; peak memory {peak():.0f} MB")


def span_coverage(paths):
    documents = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    for name in TOKENIZERS:
        spans = on_edges = in_sentence = 0
        for document in documents:
            tokens = get_tokenizer(name).tokenize(document["text"])
            stops = tokens.ends[tokens.sentence_ends - 1]
            for span in document["spans"]:
                fits = span["start"] in tokens.starts and span["end"] in tokens.ends
                spans += 1
                on_edges += fits
                in_sentence += fits and not ((span["start"] < stops) & (stops < span["end"])).any()
        print(f"{name}: {spans} spans, {on_edges} on token edges, {in_sentence} in one sentence")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mailboxes", nargs="+", type=Path)
    parser.add_argument("--gigabyte", action="store_true", help="only stream a 1 GB mbox")
    parser.add_argument("--spans", action="store_true", help="only count spans on token edges")
    arguments = parser.parse_args()
    if arguments.spans:
        span_coverage(arguments.mailboxes)
        return
    sample = b"".join(path.read_bytes() + b"\n" for path in arguments.mailboxes)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.gigabyte:
            gigabyte(Path(folder), sample)
        else:
            throughput(Path(folder), sample)
            other_shapes(sample)
            worst_cases()
            start_up()


if __name__ == "__main__":
    main()

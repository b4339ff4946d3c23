"""The labeller's answer times, and what adapting gains: python benches/labelling.py DATA [PART].

PART is "speed" or "adapting"; by default both.
"""

import json
import statistics
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

import polycrf
from polycrf.text.building import build_corpus

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from labelling import Server

MESSAGES = 10_000
REQUESTS = 60
SAMPLES = 10


def write_messages(data, path, count, labelled):
    """Enron's messages again and again, in threads of five."""
    lines = (data / "enron/train.jsonl").read_text(encoding="utf-8").splitlines()
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            record = json.loads(lines[number % len(lines)]) | {"id": number}
            links = {"Message-ID": f"<{number}@x>", "In-Reply-To": f"<t{number // 5}@x>"}
            record["meta"]["headers"] |= links
            if not labelled:
                del record["spans"]
            print(json.dumps(record), file=file)


def speed(data, folder, count, labelled):
    """Times whole requests to a server in another process, from connecting to the last byte."""
    write_messages(data, folder / "in.jsonl", count, labelled)
    output = folder / f"labels-{count}-{labelled}.jsonl"
    started = time.perf_counter()
    server = Server(folder / "in.jsonl", "-o", output)
    page = server.do("show", at=0)[1]
    print(f"{count:,} messages, {'all' if labelled else 'none'} labelled:", end=" ")
    print(f"the first page after {time.perf_counter() - started:.1f} s")

    def timed(name, request):
        nonlocal page
        times = []
        for number in range(REQUESTS):
            action, details = request(number)
            start = time.perf_counter()
            status, page = server.do(action, at=page["at"], showing=page["first"], **details)
            times.append(1000 * (time.perf_counter() - start))
            assert status == 200, page
        print(f"  {name:34}median {statistics.median(times):5.1f} ms, worst {max(times):5.1f} ms")

    def edit(**details):
        first, last = page["focus"]
        return {"first": first, "last": last, "revision": page["status"]["revision"], **details}

    def label(number):
        return "label", edit(label=("PER", "ORG")[number % 2], last=page["first"] + 1)

    def confirm(_):
        names = [(s["first"], s["last"], s["label"]) for s in page.get("suggestions", ())]
        return "confirm", edit(labels=["PER", "ORG", "LOC"], accepted=names, step=1)

    try:
        timed("turn the page", lambda _: ("show", {"step": 1}))
        timed("label", label)
        timed("search", lambda number: ("show", {"way": {"query": f"at {number}"}, "position": 0}))
        started, ranked = time.perf_counter(), {"way": {"order": "confidence"}, "step": 1}
        timed("turn the page, while ranking", lambda _: ("show", ranked))
        while server.do("status", at=0)[1]["model"]["busy"]:
            time.sleep(0.1)
        print(f"  ranking took {time.perf_counter() - started:.1f} s")
        timed("confirm and turn, with retraining", confirm)
        print(f"  the output has {output.stat().st_size / 1e6:.1f} MB")
    finally:
        server.kill()


def adapting(data):
    """Each row is the mean over random samples of Enron train, where only people are labelled."""
    ready, train = polycrf.load(), polycrf.read(data / "enron/train.jsonl")
    names = "enron/dev.jsonl", "enron/test.jsonl", "uner-ewt/dev.iob2"
    golds = [polycrf.read(data / name) for name in names]

    def scores(tagger):
        dev, test, web = (polycrf.evaluate(tagger, gold).entities.exact_by_type for gold in golds)
        return [dev["PER"].f1, test["PER"].f1, *(web[name].f1 for name in ("PER", "ORG", "LOC"))]

    before = scores(ready)

    def row(name, count, prepare=lambda corpus: corpus):
        results, seconds = [], []
        for seed in range(SAMPLES):
            chosen = np.random.default_rng(seed).permutation(len(train.documents))[:count]
            corpus, start = prepare(train.take(chosen)), time.perf_counter()
            adapted = polycrf.adapt(ready, corpus)
            seconds.append(time.perf_counter() - start)
            results.append(scores(adapted))
        table = 100 * np.array(results)
        cells = (f"{own.mean():.1f} ({own.min():.1f}-{own.max():.1f})" for own in table.T)
        gains = "{} and {} samples gain".format(*(np.array(results) > before).sum(axis=0)[:2])
        print(f"{name:32}", *cells, gains, f"{statistics.median(seconds):.2f} s", sep="  ")

    def names_only(corpus):
        return build_corpus(replace(document, reviewed=[]) for document in corpus.documents)

    print("F1 of PER on Enron dev and test, and of PER, ORG and LOC on UNER-EWT dev")
    print(f"{'ready':32}", *(f"{100 * f1:<16.1f}" for f1 in before), sep="  ")
    for count in (30, 300):
        row(f"{count} messages", count)
    row("30 messages, only names marked", 30, names_only)


if __name__ == "__main__":
    warnings.simplefilter("ignore", polycrf.InputWarning)
    data, parts = Path(sys.argv[1]), sys.argv[2:] or ["speed", "adapting"]
    if "speed" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            for labelled in (False, True):
                speed(data, Path(scratch), MESSAGES, labelled)
    if "adapting" in parts:
        adapting(data)

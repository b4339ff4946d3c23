"""How time and memory grow: python benches/sweep.py [PATTERN], or python benches/sweep.py huge.

Each case whose name matches runs at a hundredth of its usual size, at that size and at ten times
it, in a process of its own. "huge" trains to the end on 10 million tokens. It runs on Linux.
"""

import ctypes
import gc
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from functools import cache, partial
from pathlib import Path

import pycrfsuite

import polycrf
from measuring import megabytes, peak
from polycrf import analysis, evaluation, metrics
from polycrf.labeller import Session
from sweep_inputs import QUICK, Inputs

USUAL, SLOW = 100_000, 20_000
CASES = {}
"""By name: the usual number of tokens, then what makes our call from inputs, and the peer's."""

# A child's peak starts at its parent's, so a small process stands between.
LAUNCHER = """import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([used.ru_utime + used.ru_stime, used.ru_maxrss / 1024])"""

ready = cache(polycrf.load)


def case(name, ours, peer=None, usual=USUAL, **shape):
    """`ours` and `peer` give a function with its arguments, or the arguments of `python`."""
    CASES[name] = usual, shape, [ours, peer] if peer else [ours]


def each(function, items):
    for item in items:
        function(item)


def quick(function, **options):
    return partial(function, **QUICK | options)


def crf(**options):
    return polycrf.CRF(c2=1.0, max_iterations=5, **options)


@cache
def fitted(d):
    return crf().fit(d.x, d.y)


def peer_fit(x, y, path):
    trainer = pycrfsuite.Trainer(params={"c2": 1.0, "max_iterations": 5}, verbose=False)
    for items, labels in zip(x, y, strict=True):
        trainer.append(items, labels)
    trainer.train(str(path))


@cache
def peer(d):
    if not d.path("crfsuite").exists():
        peer_fit(d.x, d.y, d.path("crfsuite"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(d.path("crfsuite")))
    return tagger


def peer_marginals(tagger, x):
    labels, found = tagger.labels(), []
    for items in x:
        tagger.set(items)
        found.append([{y: tagger.marginal(y, at) for y in labels} for at in range(len(items))])


def add_engine_cases(name, usual=SLOW, **shape):
    def peer_fitting(d):
        return peer_fit, d.x, d.y, d.path("crfsuite")

    add = partial(case, usual=usual, **shape)
    add(f"CRF.fit{name}", lambda d: (crf().fit, d.x, d.y), peer_fitting)
    tagging = lambda d: (each, peer(d).tag, d.x)  # noqa: E731
    add(f"CRF.predict{name}", lambda d: (fitted(d).predict, d.x), tagging)
    add(f"CRF.predict_single{name}", lambda d: (each, fitted(d).predict_single, d.x), tagging)
    add(
        f"CRF.predict_marginals{name}",
        lambda d: (fitted(d).predict_marginals, d.x),
        lambda d: (peer_marginals, peer(d), d.x),
    )


add_engine_cases("")
add_engine_cases(", 201 labels", 1_000, types=100)
add_engine_cases(", one sequence", length=10**9)
add_engine_cases(", one-token sequences", length=1)
add_engine_cases(", huge vocabulary", exponent=1.02)
case(
    "CRF.predict_marginals_single",
    lambda d: (each, fitted(d).predict_marginals_single, d.x),
    lambda d: (peer_marginals, peer(d), d.x),
    SLOW,
)
case("CRF.predict_nbest", lambda d: (fitted(d).predict_nbest, d.x, 5), usual=SLOW)
case("CRF.predict_spans", lambda d: (fitted(d).predict_spans, d.x), usual=SLOW)
case("CRF.log_probability", lambda d: (fitted(d).log_probability, d.x, d.y), usual=SLOW)
case("CRF.partial_fit", lambda d: (fitted(d).partial_fit, d.other.x, d.other.y), usual=SLOW)
case(
    "CRF.save, load_crf",
    lambda d: (lambda m, p: (m.save(p), polycrf.load_crf(p)), fitted(d), d.path("out")),
    usual=SLOW,
)
case("metrics.flat_classification_report", lambda d: (metrics.flat_classification_report, d.y, d.y))
case("metrics.entity_f1_score", lambda d: (metrics.entity_f1_score, d.y, d.y))

for kind in ("conll", "jsonl", "tags.jsonl", "spans.jsonl", "mbox", "frozen"):
    case(f"read {kind}", lambda d, kind=kind: (polycrf.read, d.file(kind)))
for kind in ("conll", "jsonl"):
    case(f"write {kind}", lambda d, kind=kind: (polycrf.write, d.corpus, d.path(f"out.{kind}")))
case("freeze", lambda d: (polycrf.freeze, d.corpus, d.path("out")))
case("Corpus.split", lambda d: (partial(d.corpus.split, by="sentence", stratify=True), (0.8, 0.2)))

case("train", lambda d: (quick(polycrf.train), d.corpus))
case(
    "train, default recipe",
    lambda d: (partial(polycrf.train, max_iterations=2), d.corpus),
    usual=SLOW,
)
case("train, 201 labels", lambda d: (quick(polycrf.train), d.corpus), usual=5_000, types=100)
case(
    "train, huge vocabulary", lambda d: (quick(polycrf.train), d.corpus), usual=SLOW, exponent=1.02
)
for recipe in (
    *(polycrf.Bagging(4), polycrf.Ivoting(4), polycrf.Knockout(4), polycrf.NBest()),
    *(polycrf.Experts(), polycrf.Specialists(8), polycrf.Pool(), polycrf.Codes(members=16)),
):
    case(
        f"train and evaluate {type(recipe).__name__}",
        lambda d, recipe=recipe: (
            lambda a, b: polycrf.evaluate(polycrf.train(a, ensemble=recipe, **QUICK), b),
            *(d.corpus, d.other.corpus),
        ),
        usual=SLOW,
    )
case("adapt", lambda d: (partial(polycrf.adapt, max_iterations=2), ready(), d.corpus), usual=SLOW)
case("clone", lambda d: (polycrf.clone, d.tagger, polycrf.Knockout(4)))
case("mix", lambda d: (polycrf.mix, d.tagger, d.other.tagger))
case("pool", lambda d: (polycrf.pool, d.bagged, d.other.corpus), usual=SLOW)
case(
    "weights_of, with_weights",
    lambda d: (lambda model: polycrf.with_weights(model, polycrf.weights_of(model)), d.tagger),
)
case("Tagger.save", lambda d: (d.tagger.save, d.path("out")))
case("load", lambda d: (polycrf.load, d.file("crf")))

case(
    "Tagger.tag, a sentence a call",
    lambda d: (each, ready().tag, d.texts),
    usual=1_000,
    sentences=1,
)
case("Tagger.tag, one text", lambda d: (ready().tag, d.texts[0]), sentences=10**9)
case("Tagger.tag_many", lambda d: (list, ready().tag_many(d.texts)))
case(
    "Tagger.tag_many, short texts",
    lambda d: (list, ready().tag_many(d.texts)),
    usual=SLOW,
    sentences=1,
    length=3,
)
case(
    "Tagger.tag_many, huge vocabulary",
    lambda d: (list, ready().tag_many(d.texts)),
    usual=SLOW,
    exponent=1.02,
)
case("Tagger.tag_tokens", lambda d: (ready().tag_tokens, d.words))
case(
    "tag_files, summary",
    lambda d: (polycrf.tag_files(d.file("mbox"), ready(), workers=1).summary,),
    usual=SLOW,
)

case("evaluate", lambda d: (polycrf.evaluate, d.tagger, d.corpus))
case(
    "evaluate, 2,001 labels", lambda d: (evaluation.compare, d.corpus, d.corpus.labels), types=1000
)
case("contest", lambda d: (evaluation.contest, d.corpus, d.predicted, d.corpus.labels))
case("run_experiment", lambda d: (quick(polycrf.run_experiment, folds=3), d.corpus), usual=SLOW)
case(
    "Experiment.report, growth, diversity",
    lambda d: (lambda e: (e.report(), e.growth(), e.diversity()), polycrf.Experiment(d.experiment)),
    usual=SLOW,
)
case(
    "select, one step",
    lambda d: (
        quick(analysis.select, method=analysis.Forward(1), max_iterations=2),
        d.corpus,
        d.other.corpus,
    ),
)
case("explain", lambda d: (analysis.explain, ready(), d.texts[0]), usual=150, sentences=10**9)
case(
    "explain, a corpus's sentence",
    lambda d: (partial(analysis.explain, sentence=3), d.tagger, d.corpus),
)
case("confident_errors", lambda d: (analysis.confident_errors, d.tagger, d.corpus))
case("class_usage", lambda d: (analysis.class_usage, d.corpus), usual=SLOW)
case("strongest_features", lambda d: (analysis.strongest_features, d.tagger))
case("weight_distances", lambda d: (analysis.weight_distances, d.tagger))


def label(corpus, output):
    session = Session(corpus, output, labels=["PER"])
    for start in corpus.sequences["sentence"][:20, 0].tolist():
        session.label(start, start + 1, "PER")
    session.close()


case("labeller, 20 edits", lambda d: (label, d.corpus, d.path("labels.jsonl")))


def command(line, name=None, **options):
    """In the line, @kind is the input of that kind and >name an output."""

    def arguments(d):
        places = {
            "@": lambda kind: d.experiment if kind == "experiment" else d.file(kind),
            ">": d.path,
        }
        return [
            "-m",
            "polycrf",
            *(places[w[0]](w[1:]) if w[0] in places else w for w in line.split()),
        ]

    case(f"polycrf {name or line.split()[0]}", arguments, **options)


FEW = "--features report --max-iterations 2"
case("import polycrf", lambda _: ["-c", "import polycrf"])
command("tag @mbox --format jsonl")
command("tag @mbox --format jsonl", "tag, one message", sentences=10**9)
command(f"train @conll -o >out {FEW}")
command("evaluate @conll --model @crf")
command("inspect @conll")
command("convert @conll -o >out.jsonl")
command("freeze @conll -o >out", usual=SLOW)
command(f"select @conll --folds 2 --steps 1 {FEW}", usual=SLOW)
command("explain --model @crf --data @conll --show errors")
command(f"experiment run @conll -o >run --folds 2 {FEW}", "experiment run", usual=SLOW)
command("experiment report @experiment", "experiment report", usual=SLOW)
command("experiment plot @experiment -o >plot.png", "experiment plot", usual=SLOW)


def measure(call):
    """CPU seconds, and the MB that a call adds at its peak or that a command takes in all."""
    if isinstance(call, list):
        launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, call)]
        done = subprocess.run(launch, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return json.loads(done.stdout)
    gc.freeze()
    ctypes.CDLL(None).malloc_trim(0)  # Or the call would reuse freed memory unseen.
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            before, start = megabytes("VmRSS"), time.process_time()
            call[0](*call[1:])
            used = [time.process_time() - start, peak() - before]
            os.write(writing, json.dumps(used).encode())
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    os.waitpid(child, 0)
    with os.fdopen(reading) as pipe:
        return json.loads(pipe.read() or "[NaN, NaN]")


def sweep(root, pattern):
    list(ready().tag_many(["Mr. Smith loads the tables and the tokenizer."]))
    print("| Case | Usual tokens | ms at 1/100 | ms | ms at 10x | MB at 10x | CRFsuite: ms, MB |")
    print("|---" * 7 + "|")
    for name, (usual, shape, sides) in CASES.items():
        if re.search(pattern, name):
            sizes = max(usual // 100, 600 if usual >= SLOW else 50), usual, 10 * usual
            inputs = [Inputs(root, size).shaped(**shape) for size in sizes]
            ours, *peers = ([measure(side(d)) for d in inputs] for side in sides)
            cells = [
                [*(f"{1000 * seconds:,.0f}" for seconds, _ in used), f"{used[-1][1]:,.0f}"]
                for used in (ours, *peers)
            ]
            row = name, f"{usual:,}", *cells[0], " / ".join(cells[1]) if peers else ""
            print("|", " | ".join(row), "|", flush=True)


def huge(root, sets):
    corpus = Inputs(root, 10_000_000).corpus
    print(f"{corpus.token_count:,} tokens, {len(corpus.words.values):,} distinct words")
    held = megabytes("VmRSS")
    for features in sets or ("informal", "report"):
        seconds, added = measure((partial(polycrf.train, features=features), corpus))
        print(
            f"{features}: {seconds:.0f} CPU seconds, {held + added:,.0f} MB with the corpus",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:2] == ["huge"]:
            huge(Path(scratch), sys.argv[2:])
        else:
            sweep(Path(scratch), "".join(sys.argv[1:2]))

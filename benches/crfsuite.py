"""polycrf beside python-crfsuite, in one run: python benches/crfsuite.py DATA [--ours].

Both sides have the report's features, c2 = 1, the same stopping rule, and all states and
transitions. Each job is a process of its own, whose peak memory is taken from the system.
`--ours` leaves the peer out, for tuning.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import timed

BAGS, TIMED_BAGS, EDGE_ITERATIONS = 50, 4, 30
TAGGED = ["conll2003/train", "conll2003/dev", "conll2003/test", "conll2000/train", "conll2000/test"]
TAGGED += [
    "enron/train",
    "enron/dev",
    "enron/test",
    "btc/train",
    "btc/test",
    "wnut17/train",
    "wnut17/test",
]
MILLION = 1_000_000


def plain():
    # NLTK imports these where it finds them, which would count against the peer.
    sys.modules.update(scipy=None, sklearn=None, numpy=sys.modules.get("numpy"))
    import plain_features

    return plain_features


def labelled_sequences(path):
    documents, labels = plain().read_conll(path)
    features = (sequence for d in documents for sequence in plain().document_features(d))
    return zip(features, labels, strict=True)


def their_training(sequences, model):
    import pycrfsuite

    trainer = pycrfsuite.Trainer(verbose=False)
    loading = sum(timed(lambda pair=pair: trainer.append(*pair))[0] for pair in sequences)
    trainer.set_params({"c2": 1, "feature.possible_states": 1, "feature.possible_transitions": 1})
    seconds, _ = timed(lambda: trainer.train(model))
    last = trainer.logparser.last_iteration
    return {"seconds": seconds, "loading": loading, "objective": last["loss"], "steps": last["num"]}


def their_crf(data, folder):
    return their_training(labelled_sequences(f"{data}/conll2003/train.conll"), f"{folder}/theirs")


def their_bags(data, folder, seed):
    sequences, draw = list(labelled_sequences(f"{data}/enron/train.conll")), random.Random(seed)
    bags = (draw.choices(sequences, k=len(sequences)) for _ in range(TIMED_BAGS // 2))
    return {"seconds": timed(lambda: [their_training(b, f"{folder}/{seed}") for b in bags])[0]}


def their_tagging(data, folder):
    import pycrfsuite

    sentences, features = json.loads(Path(folder, "words").read_text()), plain().document_features
    tagger = pycrfsuite.Tagger()
    tagger.open(f"{folder}/theirs")
    return {"seconds": timed(lambda: [tagger.tag(*features([words])) for words in sentences])[0]}


def our_optimisation(data, folder, **settings):
    import polycrf

    corpus = polycrf.read(f"{data}/conll2003/train.conll")
    seconds, fit = timed(
        polycrf.tagger.prepare(corpus, features="report", c2=1, **settings).task.fit
    )
    return {"seconds": seconds, "objective": fit.objective, "steps": fit.iterations}


def our_edges(data, folder):
    return our_optimisation(data, folder, transition_classes="all", max_iterations=EDGE_ITERATIONS)


def our_fit(data, folder):
    import polycrf

    X, y = zip(*labelled_sequences(f"{data}/conll2003/train.conll"), strict=True)
    crf = polycrf.CRF(c2=1, all_possible_states=True, all_possible_transitions=True)
    return {"seconds": timed(lambda: crf.fit(X, y))[0], "objective": crf.objective_}


def our_bags(data, folder):
    import polycrf

    corpus, bags = polycrf.read(f"{data}/enron/train.conll"), polycrf.Bagging(BAGS)
    return {
        "seconds": timed(lambda: polycrf.train(corpus, features="report", c2=1, ensemble=bags))[0]
    }


def our_tagging(data, folder):
    import polycrf

    sentences, tagger = (
        json.loads(Path(folder, "words").read_text()),
        polycrf.load(f"{folder}/ours"),
    )
    return {"seconds": timed(lambda: tagger.tag_tokens(sentences))[0]}


def write_words(data, folder):
    """A million tokens of news, mail and posts, in sentences."""
    import polycrf

    sentences, room = [], MILLION
    for name in TAGGED:
        corpus = polycrf.read(f"{data}/{name}.conll", label_column="none")
        words = corpus.words.strings()[:room]
        sentences += [words[a:b] for a, b in corpus.sequences["sentence"].tolist() if a < room]
        room -= len(words)
    Path(folder, "words").write_text(json.dumps(sentences))
    return {"tokens": MILLION - room}


def start(*arguments):
    return time.perf_counter(), subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE
    )


def finish(started):
    """What the process printed, with its wall time and its peak memory in MB."""
    began, process = started
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{process.args} failed")
    measured = {"process": time.perf_counter() - began, "memory": usage.ru_maxrss / 1024}
    return json.loads(printed or "{}") | measured


def main(data, folder, with_peer):
    def job(function, *arguments):
        return start(__file__, "--job", function.__name__, data, folder, *arguments)

    tokens = finish(job(write_words))["tokens"]
    command = ["-m", "polycrf", "train", f"{data}/conll2003/train.conll", "-o", f"{folder}/ours"]
    whole = finish(start(*command, "--features", "report", "--ensemble", "none", "--c2", "1"))
    alone, fit, bags, edges, tagging = (
        finish(job(f)) for f in (our_optimisation, our_fit, our_bags, our_edges, our_tagging)
    )
    ours = [
        ("Optimisation alone", alone["seconds"], alone),
        ("CRF.fit from lists of strings", fit["seconds"], fit),
        ("The whole train process", whole["process"], whole),
        (f"{BAGS} bagged members on Enron", bags["seconds"], bags),
        ("An iteration with L² weights", edges["seconds"] / edges["steps"], edges),
        (f"Tagging {tokens:,} tokens", tagging["seconds"], tagging),
    ]
    print(f"polycrf: objective {alone['objective']:.2f} in {alone['steps']} iterations")
    theirs = [(float("nan"), float("nan"))] * len(ours)
    if with_peer:
        crf = finish(job(their_crf))
        pair = [finish(started) for started in [job(their_bags, seed) for seed in "12"]]
        tagging = finish(job(their_tagging))
        print(f"CRFsuite: objective {crf['objective']:.2f} in {crf['steps']} iterations")
        theirs = [
            (crf["seconds"], crf["memory"]),
            (crf["seconds"] + crf["loading"], crf["memory"]),
            (crf["process"], crf["memory"]),
            (
                sum(p["seconds"] for p in pair) / 2 * BAGS / TIMED_BAGS,
                sum(p["memory"] for p in pair),
            ),
            (crf["seconds"] / crf["steps"], crf["memory"]),
            (tagging["seconds"], tagging["memory"]),
        ]
    print("| Job | CRFsuite | polycrf | Times as fast | CRFsuite's memory | polycrf's |")
    print("|---|---|---|---|---|---|")
    for (name, seconds, own), (peer, memory) in zip(ours, theirs, strict=True):
        times = f"{peer:.3g} s | {seconds:.3g} s | {peer / seconds:.1f}"
        print(f"| {name} | {times} | {memory:.0f} MB | {own['memory']:.0f} MB |")


def dispatch(functions):
    """Run the job that the arguments name, or else `main`."""
    if sys.argv[1] == "--job":
        print(json.dumps(functions[sys.argv[2]](*sys.argv[3:])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            functions["main"](sys.argv[1], scratch, "--ours" not in sys.argv)


if __name__ == "__main__":
    dispatch(globals())

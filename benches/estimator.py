"""`CRF` beside sklearn-crfsuite: python benches/estimator.py DATA [PART...] [--ours].

The parts usaddress, conll and vectors are timed from dicts, conversion included. `agreement` trains
both sides on CoNLL-2003 with c1 = c2 = 0.1 to convergence, and `extras` scores what only we have.
`--ours` leaves the peer out, for tuning.
"""

import json
import subprocess
import sys
import warnings
from functools import partial
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import polycrf
from measuring import peak, timed

PENALTIES = {"c1": 0.1, "c2": 0.1}
SETTINGS = {"defaults": {}, "c1=c2=0.1, 100 iterations": PENALTIES | {"max_iterations": 100}}
WIDTH, VECTOR_TOKENS, VECTOR_ITERATIONS = 300, 50_000, 50


def describe(word, tag, side=""):
    """What the sklearn-crfsuite tutorial says of a word and its neighbours."""
    own = {"lower": word.lower(), "title": word.istitle(), "upper": word.isupper()}
    own |= {"tag": tag, "tag2": tag[:2]}
    if not side:
        own |= {"bias": 1.0, "end3": word[-3:], "end2": word[-2:], "digit": word.isdigit()}
    return {sys.intern(side + name): value for name, value in own.items()}


def sentence_features(words):
    return [
        describe(*word)
        | (describe(*words[at - 1], "-1:") if at else {"first": True})
        | (describe(*words[at + 1], "+1:") if at + 1 < len(words) else {"last": True})
        for at, word in enumerate(words)
    ]


def conll(data, split, most=None):
    corpus = polycrf.read(f"{data}/conll2003/{split}.conll")
    words = list(zip(corpus.words, next(iter(corpus.columns.values())), strict=True))
    ranges = [(a, b) for a, b in corpus.sequences["sentence"].tolist() if b <= (most or b)]
    labels = corpus.labels.strings()
    return [sentence_features(words[a:b]) for a, b in ranges], [labels[a:b] for a, b in ranges]


def usaddress(data, split):
    """Features of the kind that the usaddress parser has: a dict, with its neighbours' nested."""

    def part(text):
        word = text.strip(".,;()").lower()
        return {
            "word": False if word.isdigit() else word,
            "digits": "all" if word.isdigit() else "some" if any(map(str.isdigit, word)) else "no",
            "length": f"{'d' if word.isdigit() else 'w'}{len(word)}",
            "zeros": word[len(word.rstrip("0")) :] if word.isdigit() else False,
            "abbreviation": text.endswith("."),
            "closing": False if text[-1].isalnum() else text[-1],
            "direction": word in ("n", "s", "e", "w", "north", "south", "east", "west"),
            "vowels": bool(set(word[1:]) & set("aeiou")),
        }

    X, y = [], []
    for address in ElementTree.parse(f"{data}/usaddress/{split}.xml").getroot():
        own = [part(element.text) for element in address]
        X.append(
            [
                token
                | ({"previous": own[at - 1]} if at else {"start": True})
                | ({"next": own[at + 1]} if at + 1 < len(own) else {"end": True})
                for at, token in enumerate(own)
            ]
        )
        y.append([element.tag for element in address])
    return X, y


def kinds():
    if "--ours" in sys.argv:
        return [polycrf.CRF]
    import sklearn_crfsuite

    return [polycrf.CRF, sklearn_crfsuite.CRF]


def row(name, values, unit="s"):
    ours, theirs = values[0], values[-1]
    print(f"| {name} | {theirs:.4g} {unit} | {ours:.4g} {unit} | {theirs / ours:.1f} |", flush=True)


def agreement(name, models, X):
    """How close two fitted models are, and how we tag with the peer's own file."""
    if len(models) < 2:
        return
    ours, theirs = models
    objectives = [model.training_log_.last_iteration for model in models]
    path = Path(theirs.modelfile.name)
    loaded, size = polycrf.load_crf(path), path.stat().st_size
    labels = [np.array(list(chain(*model.predict(X)))) for model in (theirs, ours, loaded)]
    marginals = [
        np.array([list(token.values()) for token in chain(*model.predict_marginals(X))])
        for model in (theirs, loaded)
    ]
    print(
        f"  {name}: objective {objectives[1]['loss']:.3f} in {objectives[1]['num']} iterations,"
        f" ours {objectives[0]['loss']:.3f} in {objectives[0]['num']};"
        f" same labels {np.mean(labels[0] == labels[1]):.3%}; files {size:,} and"
        f" {ours.size_:,} bytes; their file: same labels {np.mean(labels[0] == labels[2]):.3%},"
        f" marginals within {np.abs(marginals[0] - marginals[1]).max():.1e}",
        flush=True,
    )


def compare(name, train, X_test, repeats):
    """The small set is timed at the best of five on both sides; the large one's fits run once."""
    print(f"{name}: {sum(map(len, train[0])):,} tokens; tagging {sum(map(len, X_test)):,}")
    for title, settings in SETTINGS.items():
        fits = [timed(partial(kind(**settings).fit, *train), repeats) for kind in kinds()]
        row(f"`fit`, {title}", [seconds for seconds, _ in fits])
        models = [model for _, model in fits]
        agreement(title, models, X_test)
    short = next(tokens for tokens in X_test if len(tokens) == 6)
    for method in ("predict", "predict_marginals"):
        row(f"`{method}`", [timed(partial(getattr(m, method), X_test), 5)[0] for m in models])
    single = [timed(partial(model.predict_single, short), 2000)[0] for model in models]
    row("`predict_single`, 6 tokens", np.multiply(single, 1e6), "µs")
    print(f"  10 best paths: {timed(partial(models[0].predict_nbest, X_test, 10), 3)[0]:.3g} s")


def converged(train, X_test):
    agreement("c1=c2=0.1, converged", [kind(**PENALTIES).fit(*train) for kind in kinds()], X_test)


def extras(data):
    """Entity F1 on CoNLL-2003's dev split, from the first 50,000 tokens of its training split."""
    (X, y), dev = conll(data, "train", 50_000), conll(data, "dev")
    random, crf = np.random.default_rng(0), partial(polycrf.CRF, c2=0.1)

    def report(name, model):
        score = polycrf.metrics.entity_f1_scorer(model, *dev)
        print(f"  {name}: F1 {100 * score:.1f}, {model.n_iter_} iterations", flush=True)

    report("one CRF", crf().fit(X, y))
    for of in (None, polycrf.Bagging(10)):
        for paths, vote in [(1, "majority"), (5, "majority"), (5, "marginals")]:
            recipe = polycrf.NBest(paths, of=of, vote=vote)
            report(f"{paths} paths, {vote}, bagged: {bool(of)}", crf(ensemble=recipe).fit(X, y))
    half = [[label if random.random() < 0.5 else None for label in own] for own in y]
    report("half the labels unknown", crf().fit(X, half))
    report("the same taken for O", crf().fit(X, [[label or "O" for label in own] for own in half]))
    most = len(X) * 19 // 20
    report("a warm start from 95%", crf(warm_start=True).fit(X[:most], y[:most]).fit(X, y))
    held_out = X[most:], y[most:]
    report("95%, no penalty", crf(c2=0).fit(X[:most], y[:most]))
    report(
        "stopped on the other 5%", crf(c2=0, early_stopping=True).fit(X[:most], y[:most], *held_out)
    )


def vectors_job(data, side):
    """Each token has a vector of its own: its word's, with noise. The peer takes it as a dict."""
    (X, y), random = conll(data, "train", VECTOR_TOKENS), np.random.default_rng(0)
    crf, words = kinds()[int(side)](max_iterations=VECTOR_ITERATIONS), {}
    for token in chain(*X):
        if token["lower"] not in words:
            words[token["lower"]] = random.standard_normal(WIDTH, np.float32) + 0.5
    names, before = list(map(str, range(WIDTH))), peak()
    for token in chain(*X):
        vector = (words[token["lower"]] + random.standard_normal(WIDTH, np.float32)) / 8
        token["vector"] = dict(zip(names, vector.tolist(), strict=True)) if int(side) else vector
    with_input, (seconds, _) = peak(), timed(partial(crf.fit, X, y))
    loss = crf.training_log_.last_iteration["loss"]
    print(json.dumps([seconds, peak() - before, peak() - with_input, loss]))


def vectors(data):
    command = [sys.executable, Path(__file__), data, "--vectors"]
    sides = range(1 if "--ours" in sys.argv else 2)
    results = [json.loads(subprocess.check_output([*command, str(side)])) for side in sides]
    seconds, in_all, in_fit, losses = zip(*results, strict=True)
    print(f"vectors: {VECTOR_TOKENS:,} tokens; objectives {losses[-1]:.1f}, ours {losses[0]:.1f}")
    row("`fit` with vectors", seconds)
    row("Memory for the vectors and `fit`", in_all, "MB")
    row("Memory for `fit` alone", in_fit, "MB")


def main(data, *arguments):
    warnings.simplefilter("ignore", polycrf.ConvergenceWarning)
    if arguments[:1] == ("--vectors",):
        return vectors_job(data, arguments[1])
    parts = set(arguments) - {"--ours"} or {"usaddress", "conll", "agreement", "vectors", "extras"}
    print("| Job | sklearn-crfsuite | polycrf | Ratio |\n|---|---|---|---|")
    if "vectors" in parts:
        vectors(data)
    if "extras" in parts:
        extras(data)
    if "usaddress" in parts:
        train, X_test = usaddress(data, "train"), usaddress(data, "test")[0]
        compare("usaddress", train, X_test, 5)
        converged(train, X_test)
    if parts & {"conll", "agreement"}:
        train, X_test = conll(data, "train"), conll(data, "test")[0]
        if "conll" in parts:
            compare("CoNLL-2003", train, X_test, 1)
        if "agreement" in parts:
            converged(train, X_test)


if __name__ == "__main__":
    main(*sys.argv[1:])

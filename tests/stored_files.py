"""A tiny file of each stored format, from examples/, and what polycrf answers on opening it.

Every later version must open these files and answer the same, so never make a folder again. When a
format changes, add this version's beside it: `python tests/stored_files.py`, from the root.
"""

import json
import warnings
from contextlib import closing
from pathlib import Path

import polycrf
from polycrf import features
from polycrf.labeller import Session

STORED = Path(__file__).parent / "stored"
TEXT = "Hi Anna, I met Peter Novak from Bluefield Systems in Prague."
X = [
    [{"word": "12", "size": 2.0}, {"word": "elm", "size": 3.0}, {"word": "road", "size": 4.0}],
    [{"word": "elm", "size": 3.0}, {"word": "road", "size": 4.0}],
]
Y = [["number", "street", "kind"], ["street", "kind"]]


def make(folder):
    corpus = polycrf.read("examples/train.conll").take(slice(2))
    few = features.Only(features.report(), ["TOKEN", "PATTERN", "PREV-TOKEN"])
    own = [
        few,
        features.Regex("SHORT", "^.$"),
        features.Window(features.word_list("GREETING", ["hi"]), (-1, 0)),
        features.Phrases.of("FIRM", ["Bluefield Systems"]),
        features.Clusters.of({"Anna": "0110", "Peter": "0111", "Prague": "1010"}),
        features.Vectors.of(["Anna", "Peter", "Prague"], [[1, 0], [0.9, 0.1], [0, 1]]),
    ]
    taggers = {
        "report": {"features": "report"},
        "own-tables": {"features": own},
        "transitions": {"transition_classes": ["PATTERN"]},
        "bagging": {"ensemble": polycrf.Bagging(3, vote="marginals")},
        "knockout": {"ensemble": polycrf.Knockout(3, share=0.2)},
        "specialists": {"ensemble": polycrf.Specialists(5, min_sequences=1, selective=True)},
        "nbest": {"ensemble": polycrf.NBest(3)},
        "pool": {"ensemble": polycrf.Pool("simple", "uniform")},
        "code-product": {"ensemble": polycrf.Codes("one-vs-all")},
        "code-marginals": {"ensemble": polycrf.Codes("one-vs-all", decoding="marginals")},
    }
    for name, options in taggers.items():
        tagger = polycrf.train(corpus, **{"features": few, "c2": 0.01} | options)
        tagger.save(folder / f"{name}.crf")
    polycrf.train(corpus, c1=0.02).save(folder / "default.crf")
    polycrf.CRF(c2=0.01).fit(X, Y).save(folder / "estimator.crf")
    features.save_features(few, folder / "few.features")
    polycrf.freeze(corpus, folder / "tokens.frozen", features="report")
    mail = polycrf.read("examples/inbox.mbox")
    polycrf.freeze(mail.take(slice(2)), folder / "mail.frozen", features=few)
    bags = polycrf.Bagging(2)
    polycrf.run_experiment(corpus, folder / "bags", folds=2, features=few, c2=0.01, ensemble=bags)
    with closing(Session(mail, folder / "labels.jsonl", labels=["PER", "LOC"])) as session:
        session.confirm(0, 3, ["PER", "LOC"], [(1, 2, "PER")])


def answer(path, scratch):
    """What using all of the file gives, as JSON values."""
    if path.name == "estimator.crf":
        crf = polycrf.load_crf(path)
        return {"c2": crf.c2, "labels": crf.predict(X), "marginals": crf.predict_marginals(X)}
    if path.suffix == ".crf":
        return _tagged(polycrf.load(path))
    if path.suffix == ".features":
        return _extracted(polycrf.read(STORED.parents[1] / "examples" / "test.conll"), str(path))
    if path.suffix == ".frozen":
        corpus = polycrf.read(path)
        return {
            "documents": list(map(_document, corpus.documents)),
            "words": corpus.words.strings(0, corpus.token_count),
            "sentences": corpus.sequences["sentence"].tolist(),
            "parents": {name: graph.parents().tolist() for name, graph in corpus.threads.items()},
            "features": _extracted(corpus, "report"),
        }
    if path.suffix == ".jsonl":
        copy = scratch / path.name
        copy.write_bytes(path.read_bytes())
        mail = polycrf.read(STORED.parents[1] / "examples" / "inbox.mbox")
        with closing(Session(mail, copy)) as session:
            resumed = {"labels": list(session.labels), "done": int(session.done.sum())}
        return resumed | {"documents": list(map(_document, polycrf.read(path).documents))}
    experiment = polycrf.Experiment(path)
    return {
        "stored votes": list(experiment.report().values("not_o_f1")),
        "marginals": list(experiment.report("marginals").values("accuracy")),
        "out of bag": list(experiment.report(on="out-of-bag").values("accuracy")),
        "folds": [_tagged(experiment.tagger(fold)) for fold in range(2)],
    }


def _tagged(tagger):
    found = tagger.tag(TEXT).entities
    entities = [[entity.text, entity.label, entity.confidence] for entity in found]
    return {"members": len(tagger.predictor.members), "entities": entities}


def _extracted(corpus, chosen):
    store = features.extract(corpus, features.get_features(chosen))
    return [sorted(name for name, _ in token) for token in store.features(0, 2)]


def _document(document):
    return {
        "text": document.text,
        "subject": document.headers.get("Subject"),
        "spans": [[span.start, span.end, span.label] for span in document.spans or ()],
        "reviewed": [
            [part.start, part.end, sorted(part.labels)] for part in document.reviewed or ()
        ],
    }


if __name__ == "__main__":
    import tempfile

    warnings.simplefilter("error")
    (target := STORED / polycrf.__version__).mkdir(parents=True)
    make(target)
    with tempfile.TemporaryDirectory() as temporary:
        answers = {path.name: answer(path, Path(temporary)) for path in sorted(target.iterdir())}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in answers.items())
    target.with_name(f"{target.name}.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")

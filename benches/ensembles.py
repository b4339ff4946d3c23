"""The figures of docs/ensembles.md: python benches/ensembles.py DATA [PART...].

The parts are knockouts, memory, growth, bagging and recipes. The last two give Not-O F1 on Enron's
test split, or with `--dev` on its dev split.
"""

import subprocess
import sys
import tempfile
import time

import polycrf
from measuring import best, peak
from polycrf import ensemble as e
from polycrf.crf import Single
from polycrf.tagger import prepare


def conll(data):
    """A task on CoNLL-2003's dev split, and the 204,000 tokens of its training split to tag."""
    corpus, text = (polycrf.read(f"{data}/conll2003/{split}.conll") for split in ("dev", "train"))
    return prepare(corpus, features="report"), text


def knockouts(data):
    prepared = prepare(polycrf.read(f"{data}/enron/train.conll"), features="report")
    task, text = prepared.task, polycrf.read(f"{data}/conll2003/train.conll")
    training, model, recipe = best(task.fit), task.fit().model, e.Knockout(10)
    making = best(lambda: recipe.clone(task, [model]))
    print(f"Training {training:.3f} s; 10 knockouts add {1000 * making:.2f} ms,", end=" ")
    print(f"{making / training:.2%}")
    taggers = [prepared.tagger(one) for one in (Single(model), recipe.clone(task, [model]))]
    request = taggers[0].request(text)
    for name, work in {
        "Tagging with confidences": lambda tagger: tagger.annotate(text),
        "Labels, features included": lambda tagger: tagger.predict(text),
        "Decoding and voting alone": lambda tagger: tagger.predictor.predict(request).path,
    }.items():
        one, ten = (best(lambda t=tagger, work=work: work(t), 5) for tagger in taggers)
        print(f"{name}: one CRF {one:.3f} s, 10 knockouts {ten:.3f} s, {ten / one:.1f} times")


def tag_in_this_process(model, text):
    before, started = peak(), time.perf_counter()
    tagger = polycrf.load(model)
    tagger.annotate(polycrf.read(text))
    print(
        f"{len(tagger.predictor.members):,} member(s): peak {peak():.0f} MB, of which imports"
        f" {before:.0f} MB; {time.perf_counter() - started:.1f} s"
    )


def memory(data):
    prepared, _ = conll(data)
    model = prepared.task.fit().model
    with tempfile.TemporaryDirectory() as folder:
        for predictor in Single(model), e.Knockout(1000).clone(prepared.task, [model]):
            prepared.tagger(predictor).save(path := f"{folder}/model.crf")
            command = [sys.executable, __file__, "--tag", path, f"{data}/conll2003/train.conll"]
            subprocess.run(command, check=True)


def growth(data):
    prepared, text = conll(data)
    tagger = prepared.tagger(e.Knockout(1000, 0.1).grow(prepared.task))
    request = tagger.request(text)
    agenda, ballots = tagger.predictor.agenda(request), list(tagger.predictor.ballots(request))

    def vote_once(vote):
        tally = vote.start(agenda)
        for ballot in ballots:
            tally.add(ballot)
        return tally.result()

    def score_each_size(vote):
        scores = e.Growth(vote.start(agenda), text.labels, tagger.scheme)
        for ballot in ballots:
            scores.add(ballot)
        return scores.curve().to_dict()

    for vote in e.SimpleMajorityRandomTie(), e.SimpleMajority(), e.UnanimousOther():
        once, each = (best(lambda w=w, v=vote: w(v)) for w in (vote_once, score_each_size))
        print(
            f"{type(vote).__name__}, {len(ballots):,} members, {text.token_count:,} tokens:"
            f" one vote {once:.2f} s, growth {each:.2f} s, {each / once:.1f} times"
        )


RECIPES = {
    "one CRF": None,
    "bagging:16": e.Bagging(16),
    "+ bags:0.6": e.Bagging(16, sampling=["bags:0.6"]),
    "+ all, classes:0.5": e.Bagging(16, sampling=["all", "classes:0.5"]),
    "+ all, features:0.6": e.Bagging(16, sampling=["all", "features:0.6"]),
    "+ all, per-token:0.8": e.Bagging(16, sampling=["all", "per-token:0.8"]),
    "bagging:200,level_off=0.001": e.Bagging(200, level_off=0.001),
    "ivoting:50": e.Ivoting(50),
    "specialists:50": e.Specialists(50),
    "knockout:10": e.Knockout(10),
    "clean-transitions": e.Clones(edits=["clean-transitions"]),
    "clean-weights": e.Clones(edits=["clean-weights"]),
    "clean-weights:-20,true": e.Clones(edits=["clean-weights:-20,true"]),
    "boost": e.Clones(edits=["boost"]),
}


def on_enron(data, c2):
    """A function from a recipe and a seed to a tagger, and one from a tagger to its Not-O F1."""
    corpus = polycrf.read(f"{data}/enron/train.conll")
    gold = polycrf.read(f"{data}/enron/{'dev' if '--dev' in sys.argv else 'test'}.conll")
    return (
        lambda recipe, seed=0: polycrf.train(
            corpus, features="report", c2=c2, ensemble=recipe, seed=seed
        ),
        lambda tagger: f"{100 * polycrf.evaluate(tagger, gold).not_o.f1:.2f}",
    )


def bagging(data):
    train, f1 = on_enron(data, c2=0)
    print("c2 = 0, one CRF:", f1(train(None)))
    for seed in range(3):
        tagger = train(e.Bagging(16), seed)
        votes = "random-tie", "majority", "unanimous-other"
        scores = (f"{vote} {f1(polycrf.mix(tagger, vote=vote))}" for vote in votes)
        print(f"c2 = 0, 16 bags, seed {seed}:", ", ".join(scores))


def recipes(data):
    train, f1 = on_enron(data, c2=1)
    for name, recipe in RECIPES.items():
        tagger = train(recipe)
        print(f"{name:30}{len(tagger.predictor.members):4} members  {f1(tagger)}")
        if name == "bagging:16":
            for vote in e.kinds("vote"):
                print(f"  --vote {vote:35}{f1(polycrf.mix(tagger, vote=vote))}")


if __name__ == "__main__":
    if sys.argv[1] == "--tag":
        tag_in_this_process(*sys.argv[2:])
    else:
        parts = {part.__name__: part for part in (knockouts, memory, growth, bagging, recipes)}
        for name in [name for name in sys.argv[2:] if name != "--dev"] or parts:
            parts[name](sys.argv[1])

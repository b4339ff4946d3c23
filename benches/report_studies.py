"""The experiments of the NEEEEIT report. Each study gives named rows of a score for each fold."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from pathlib import Path

import numpy as np

import polycrf
from polycrf import Bagging, Clones, Knockout
from polycrf.analysis import Forward, select
from polycrf.ensemble import CleanTransitions, CleanWeights, UnanimousOther
from polycrf.evaluation import compare, compare_characters
from polycrf.experiment import HeldOut, KFold
from polycrf.features import Only, extract, get_features
from polycrf.tagger import predictions_for
from polycrf.text.building import build_corpus

PAPER = {"c2": 0, "transition_classes": "all", "max_iterations": 100, "constrained": False}
REGULARISED = {"c2": 1}

VOTES = {
    "`majority`": "majority",
    "`first`": "first",
    "`unanimous-other:0`": UnanimousOther(0),
    "`unanimous-other:0.2`": UnanimousOther(0.2),
    "`unanimous-other:0.4`": UnanimousOther(0.4),
    "`thread`": "thread",
    "`weighted-thread`": "weighted-thread",
    "`marginals`": "marginals",
    "`sentence`": "sentence",
}
KNOCKOUTS = {
    f"{share:.0%} set to {name}": Knockout(10, share, value)
    for name, value, shares in (("-∞", -inf, (0.01, 0.05)), ("0", 0, (0.01, 0.05, 0.2, 0.5)))
    for share in shares
}
CLEANINGS = {
    "impossible transitions to -20": Clones(edits=[CleanTransitions()]),
    "small weights to -20 too": Clones(edits=[CleanWeights(-20, negative=True)]),
}


@dataclass(frozen=True)
class Case:
    """One model on one corpus, with the sizes that its cost allows."""

    name: str
    folder: Path
    corpus: polycrf.Corpus
    folds: KFold
    model: dict = field(default_factory=REGULARISED.copy)
    bags: int = 50
    """The members of the one large ensemble."""
    members: int = 10
    """Those of each other."""
    selector: dict = field(default_factory=REGULARISED.copy)
    """The model that chooses feature classes."""
    steps: int = 8
    """How many classes it goes on to."""

    def run(self, name, ensemble=None, **changes):
        options = {"corpus": self.corpus, "folds": self.folds, "features": "report"} | self.model
        folder = self.folder / name.replace(":", "-")
        return polycrf.run_experiment(folder=folder, ensemble=ensemble, **options | changes)

    @cached_property
    def single(self):
        return self.run("single")

    @cached_property
    def bagged(self):
        return self.run("bags", Bagging(self.bags))

    def parts(self):
        """Each fold's training and test corpus."""
        split = self.single.split
        return [
            (self.corpus.take(~test, split.unit), self.corpus.take(test, split.unit))
            for test in split.tests
        ]


def single(case):
    report = case.single.report()
    return {"one": report.values(), "one, entities": report.values("entity_f1")}


def bagging(case):
    report = case.bagged.report(members=True)
    growth = case.bagged.growth().values()
    return {
        "bags": report.values(),
        "bags, entities": report.values("entity_f1"),
        "mean bag": [fold.mean() for fold in report.member_values()],
        "few bags": growth[:, case.members - 1],
    } | {f"{size} bags": scores for size, scores in enumerate(growth.T, start=1)}


def significance(case):
    test = case.bagged.against(case.single).not_o
    return {"interval": [test.low, test.high]}


def votes(case):
    return {name: case.bagged.report(vote).values() for name, vote in VOTES.items()}


def _edited(case, experiment, recipes):
    """The scores of each fold's members after each recipe has edited them, with no training."""
    rows = {name: [] for name in recipes}
    for fold, (train, test) in enumerate(case.parts()):
        tagger = experiment.tagger(fold)
        for name, recipe in recipes.items():
            labels = polycrf.clone(tagger, recipe, train).predict(test)
            rows[name].append(compare(test, labels).not_o.f1)
    return rows


def knockouts(case):
    return _edited(case, case.single, KNOCKOUTS)


def cleaning(case):
    name, recipe = next(iter(CLEANINGS.items()))
    return _edited(case, case.single, CLEANINGS) | _edited(
        case, case.bagged, {f"bags, {name}": recipe}
    )


def sampling(case, samplers):
    """An ensemble whose members each train on what these `--sample` values draw."""
    recipe = Bagging(case.members, sampling=samplers.split())
    report = case.run(samplers, recipe, keep_models=False).report(members=True)
    return {
        samplers: report.values(),
        f"{samplers}, mean member": [fold.mean() for fold in report.member_values()],
    }


def selection(case):
    """Classes are chosen on a quarter of each training part, and scored on the test part."""
    rows = {}
    # Cases of one corpus share the file, and so the trials of a selector that they share.
    checkpoint = case.folder.with_name("selection.checkpoint")
    for fold, (train, test) in enumerate(case.parts()):
        dev = train.partition(4, by=case.folds.by, seed=0) == 0
        chosen = select(
            train.take(~dev),
            train.take(dev),
            method=Forward(case.steps),
            quick=True,
            checkpoint=checkpoint,
            **case.selector,
        )
        five = Only(get_features("report"), tuple(step.name for step in chosen.steps[:5]))
        found = {"classes": [step.name for step in chosen.steps]}
        if case.selector == case.model:
            found |= {"chosen, on dev": chosen.score, "all, on dev": chosen.score_with_all}
        for name, features, recipe in (
            ("chosen", chosen.features, None),
            ("five", five, None),
            ("bags of five", five, Bagging(case.members)),
        ):
            options = {"corpus": train, "folds": HeldOut(test), "features": features}
            experiment = case.run(f"{name} {fold + 1}", recipe, keep_models=False, **options)
            found[name] = experiment.report().spread().mean
        for name, value in found.items():
            rows.setdefault(name, []).append(value)
    return rows


def tokenizers(case):
    """Entity F1 on characters, which is the same yardstick whatever the tokens are."""
    rows = {}
    if case.corpus.tokenizer is None:
        return rows
    for name in ("informal", "treebank"):
        rows[name] = []
        for train, test in case.parts():
            cut = build_corpus(train.documents, name)
            tagger = polycrf.train(cut, features="report", **case.model)
            found = predictions_for(tagger, test).documents
            rows[name].append(compare_characters(test.documents, found, trim=True).exact.f1)
    return rows


def naive_bayes(case):
    """Each token is classified alone, from the features that the CRF has."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.naive_bayes import MultinomialNB

    corpus, split, rows = case.corpus, case.single.split, {}
    store = extract(corpus, get_features("report"))
    tokens = (dict(store.features(at, at + 1)[0]) for at in range(store.tokens))
    matrix = DictVectorizer().fit_transform(tokens)
    for test in split.tests:
        tested, gold = split.tokens(test), corpus.take(test, split.unit)
        seen = matrix[:, np.flatnonzero(matrix[~tested].sum(axis=0))]
        for alpha in (1, 0.1, 0.01):
            model = MultinomialNB(alpha=alpha).fit(seen[~tested], corpus.labels.ids[~tested])
            scores = compare(gold, replace(corpus.labels, ids=model.predict(seen[tested])))
            rows.setdefault(f"naive Bayes, smoothing {alpha}", []).append(scores.not_o.f1)
    return rows

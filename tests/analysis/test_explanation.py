import json
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polycrf
from polycrf import _core
from polycrf.analysis import confident_errors, explain, strongest_features
from polycrf.crf import SpanQuery, Targets
from polycrf.features import WordFunction

WORDS = st.sampled_from(["Ask", "Maria", "greg", "at", "Lisbon", "the", "$5_a", "Inc", ",", "é"])
SIZE = WordFunction(lambda word: {"SIZE": len(word) / 3 - 1}, "size")
KINDS = {
    "default": {},
    "edges": {"features": ["report", SIZE], "transition_classes": "all", "scheme": "BILOU"},
    "free": {"features": "report", "constrained": False},
    "bags": {"features": "report", "ensemble": polycrf.Bagging(5)},
    "knockouts": {"features": "report", "ensemble": polycrf.Knockout(3, 0.3)},
    "pool": {"features": "report", "ensemble": polycrf.Pool()},
}


@pytest.fixture(scope="module")
def trained(corpus):
    return cache(lambda k: polycrf.load() if k == "ready" else polycrf.train(corpus, **KINDS[k]))


def engine_score(model, store, path):
    """ln P(path) + ln Z, with no constraints: the path's score as the engine has it."""
    query = SpanQuery(np.array(path), store.offsets[:-1], store.offsets[1:])
    probabilities = _core.span_probabilities(model, store, query).astype(float)
    return np.log(probabilities).sum() + _core.marginals(model, store)[1].sum()


@pytest.mark.parametrize("kind", ["ready", *KINDS])
@settings(max_examples=25)
@given(sentences=st.lists(st.lists(WORDS, min_size=1, max_size=6), min_size=1, max_size=2))
def test_contributions_sum_to_the_paths_score(trained, kind, sentences):
    tagger, text = trained(kind), polycrf.Corpus.from_sentences(sentences)
    found, store = explain(tagger, text), tagger.request(text).store
    labels = [each.label for each in found.decisions]
    assert labels == tagger.predict(text).strings()
    path = list(map(tagger.labels.index, labels))
    scores = [engine_score(member, store, path) for member in tagger.predictor.members]
    contributions = [factor.score for each in found.decisions for factor in each.factors]
    assert sum(contributions) == pytest.approx(np.mean(scores), abs=2e-3)
    assert found.score == pytest.approx(sum(contributions))


def test_the_runner_up_is_on_the_best_path_with_another_label(trained):
    tagger, text = trained("free"), polycrf.Corpus.from_sentences([["Ask", "Maria", "Inc"]])
    store, model = tagger.request(text).store, tagger.predictor.members[0]
    paths = product(range(len(tagger.labels)), repeat=3)
    scores = {path: engine_score(model, store, path) for path in paths}
    best = max(scores, key=scores.get)
    for token, each in enumerate(explain(tagger, text).decisions):
        rival = max((path for path in scores if path[token] != best[token]), key=scores.get)
        assert each.runner_up == tagger.labels[rival[token]]
        assert each.margin == pytest.approx(scores[best] - scores[rival], abs=1e-3)
        assert sum(reason.lead for reason in each.reasons(2)) == pytest.approx(each.margin)


@pytest.mark.parametrize("kind", ["ready", "edges"])
def test_margins_are_those_of_decoding_the_whole_text(trained, dev, kind):
    tagger, text = trained(kind), dev.take(range(3), "sentence")
    request, (model,) = tagger.request(text), tagger.predictor.members
    best, count = tagger.predictor.predict(request).path, len(tagger.labels)
    score = engine_score(model, request.store, best)
    for token, each in enumerate(explain(tagger, text).decisions):
        sets = np.stack([np.ones(count, bool), np.arange(count) != best[token]])
        others = Targets(count, count + (np.arange(len(best)) == token), sets)
        allowed = replace(request.constraints, tokens=others)
        rival = _core.best_paths([model], request.store, allowed)[0]
        assert each.runner_up == tagger.labels[rival[token]]
        behind = score - engine_score(model, request.store, rival)
        assert each.margin == pytest.approx(behind, abs=5e-3)


def test_a_class_is_one_reason(tagger):
    maria = explain(tagger, "Maria").decisions[0]
    trigrams = [factor.lead for factor in maria.factors if factor.name.startswith("N3(")]
    reasons = {reason.name: reason.lead for reason in maria.reasons()}
    assert reasons["N3, 3 features"] == pytest.approx(sum(trigrams))
    assert "PROPER-NAME" in reasons


def test_a_vector_is_one_factor(trained):
    tagger, text = trained("ready"), polycrf.Corpus.from_sentences([["Maria"]])
    maria, weights = explain(tagger, text).decisions[0], polycrf.weights_of(tagger)
    vector = [f for f in tagger.request(text).store.features(0, 1)[0] if f[0].startswith("VECTOR")]
    (factor,) = (each for each in maria.factors if each.name.startswith("VECTOR"))
    assert factor.name == f"VECTOR, {len(vector)} features"
    assert factor.score == pytest.approx(sum(x * weights[name, maria.label] for name, x in vector))


def test_votes_are_the_members_labels(trained, dev):
    tagger, text = trained("bags"), dev.take([0])
    request = tagger.request(text)
    paths = _core.best_paths(tagger.predictor.members, request.store, request.constraints)
    for each, column in zip(explain(tagger, text).decisions, paths.T, strict=True):
        labels = [tagger.labels[label] for label in column]
        assert each.votes == {label: labels.count(label) for label in labels}
        assert each.votes.get(each.runner_up, 0) == max(
            (count for label, count in each.votes.items() if label != each.label), default=0
        )


def test_a_code_is_explained_by_its_product(corpus):
    nearest, joined = (
        polycrf.train(corpus, features="report", ensemble=polycrf.Codes(members=8, decoding=how))
        for how in ("marginals", "product")
    )
    assert strongest_features(nearest) == strongest_features(joined)
    assert [each.label for each in explain(nearest, "at the").decisions] == ["O", "O"]


def test_a_sentence_keeps_its_document(tagger, dev):
    whole = explain(tagger, dev).decisions
    for index, (start, end) in enumerate(dev.sequences["sentence"]):
        own = explain(tagger, dev, index).decisions
        assert [each.factors for each in own] == [each.factors for each in whole[start:end]]
    assert [each.gold for each in whole] == dev.labels.strings()


def test_strongest_features_of_planted_data(planted):
    found = strongest_features(polycrf.train(planted.train, features=planted.features), 1)
    assert found.supporting["B-PER"][0].feature == f"{planted.misleading}(True)"
    assert found.opposing["B-PER"][0].feature == f"{planted.misleading}(False)"


def test_the_surest_error_is_a_planted_wrong_label():
    good = [("ask", "O"), ("Ann", "B-PER"), ("now", "O")]
    tagger = polycrf.train(polycrf.Corpus.from_sentences([good] * 30), features="report")
    wrong, unsure = [("ask", "O"), ("Ann", "O"), ("now", "O")], [("x", "B-PER"), ("y", "I-PER")]
    found = confident_errors(tagger, polycrf.Corpus.from_sentences([good, unsure, wrong]))
    first = found.listed[0]
    assert (first.sentence, first.context, first.predicted) == (3, "ask [Ann] now", ["B-PER"])
    assert found.count == 2
    assert confident_errors(tagger, polycrf.Corpus.from_sentences([good])).listed == []


def test_limits(tagger, dev):
    for text, sentence, message in [
        (" ", None, "no token"),
        ("a " * 2001, None, "limit"),
        (dev, 999, "no such"),
    ]:
        with pytest.raises(polycrf.InputError, match=message):
            explain(tagger, text, sentence)


def test_the_command(run, tagger, tmp_path, examples):
    tagger.save(model := tmp_path / "model")
    printed = json.loads(run("explain", "Ask Maria", "--model", model, "--json").stdout)
    assert printed["score"] == pytest.approx(explain(tagger, "Ask Maria").score)
    assert "\x1b" not in run("explain", "Ask \x1b[2JMaria", "--model", model).stdout
    assert run("explain", "-", "--model", model, stdin="Ask Maria").stdout.startswith("Ask [")
    assert "PER]" in run("explain", "ask", "Maria", "Lopez").stdout
    assert "takes TEXT or --data" in run("explain", "--model", model).stderr
    ignored = run("explain", "--show", "features", "--label", "B-PER", "--model", model)
    assert "--label is for --show weights" in ignored.stderr
    assert "give --data" in run("explain", examples / "test.conll", "--model", model).stderr
    assert "not a pool" in run("explain", "--show", "pool", "--model", model).stderr

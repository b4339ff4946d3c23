import itertools

import numpy as np
import pytest

import polycrf
from labelling import EXAMPLES
from polycrf import Corpus, Document, InputError, Span
from polycrf.text.building import build_corpus

# Only people are labelled here: Oslo and Acme have O.
PEOPLE = [
    [("ask", "O"), ("zorp", "B-PER"), ("in", "O"), ("Oslo", "O")],
    [("zorp", "B-PER"), ("works", "O"), ("at", "O"), ("Acme", "O")],
] * 10
KNOWN = [
    [("ask", "O"), ("Ann", "B-PER"), ("Lee", "I-PER"), ("in", "O"), ("Oslo", "B-LOC")],
    [("she", "O"), ("works", "O"), ("at", "O"), ("Acme", "B-ORG")],
] * 10
WORDS = ["ask", "zorp", "in", "Oslo", "at", "Acme"]


def trained(**options):
    return polycrf.train(Corpus.from_sentences(KNOWN), features="report", **options)


def respelled(name):
    return [[(word, label.replace("PER", name)) for word, label in own] for own in PEOPLE]


def found(tagger):
    return [(entity.text, entity.label) for entity in tagger.tag(" ".join(WORDS)).entities]


@pytest.mark.parametrize("name", ["PER", "person", "Product"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scheme": "BILOU"},
        {"transition_classes": "all"},
        {"ensemble": polycrf.Bagging(3)},
        {"ensemble": polycrf.Knockout(3)},
    ],
)
def test_it_learns_without_forgetting(tmp_path, options, name):
    tagger = trained(**options)
    assert found(tagger) == [("Oslo", "LOC"), ("Acme", "ORG")]
    polycrf.adapt(tagger, Corpus.from_sentences(respelled(name))).save(tmp_path / "m.crf")
    adapted = polycrf.load(tmp_path / "m.crf")
    assert found(adapted) == [("zorp", name), ("Oslo", "LOC"), ("Acme", "ORG")]
    assert adapted.tag("ask Ann Lee").entities[0].label == ("person" if name == "person" else "PER")
    assert "out_of_bag" not in adapted.predictor.describe()
    assert len(adapted.predictor.members) == len(tagger.predictor.members)


def test_it_reaches_the_optimum_of_the_anchored_objective():
    """The gradient by listing every path: that of the loss cancels the pull to the old weights."""
    tagger, corpus, c2 = trained(), Corpus.from_sentences(PEOPLE[:1]), 0.5
    adapted = polycrf.adapt(tagger, corpus, c2=c2, delta=0, epsilon=1e-7)
    (old,), (new,) = tagger.predictor.members, adapted.predictor.members
    state, pairs = new.state(), new.transitions()
    scores = [
        sum(value * state[adapted.vocabulary.find(name)] for name, value in token)
        for token in adapted.request(corpus).store.features(0, 4)
    ]
    paths = np.array(list(itertools.product(range(len(adapted.labels)), repeat=4)))
    weights = np.exp(
        np.array(scores)[range(4), paths].sum(1) + pairs[paths[:, :-1], paths[:, 1:]].sum(1)
    )
    person = np.char.endswith(adapted.labels, "PER")
    allowed = (paths[:, 1] == adapted.labels.index("B-PER")) & ~person[paths[:, [0, 2, 3]]].any(1)
    excess = weights / weights.sum() - weights * allowed / weights[allowed].sum()
    gradient = np.zeros_like(pairs)
    np.add.at(gradient, (paths[:, :-1], paths[:, 1:]), excess[:, None])
    gradient *= person[:, None] | person  # the other weights are held still
    assert np.abs(gradient).max() > 0.05
    others = state[: old.features, ~person]
    np.testing.assert_array_equal(others, old.state()[:, ~person])
    np.testing.assert_allclose(gradient, 2 * c2 * (old.transitions() - pairs), atol=2e-3)


def test_names_picked_out_of_unreviewed_text_do_not_make_everything_a_name():
    tagger = polycrf.train(polycrf.read(EXAMPLES / "train.conll"), features="report")
    texts = [f"we saw {name} today. it was wet" for name in ("zorp", "blim", "quax", "frub")] * 3
    picked = [Document("1", text, [Span(7, 11, "PER")], reviewed=[]) for text in texts]
    adapted = polycrf.adapt(tagger, build_corpus(picked))
    assert [e.text for e in adapted.tag("we saw zorp today. it was wet").entities] == ["zorp"]


def test_a_single_correction_teaches_its_word_and_a_habit_teaches_more():
    tagger = polycrf.train(polycrf.read(EXAMPLES / "train.conll"), features="report")

    def taught(names):
        documents = [Document("1", f"we saw {n} today", [Span(7, 11, "PER")]) for n in names]
        adapted = polycrf.adapt(tagger, build_corpus(documents))
        return [bool(adapted.tag(f"we saw {word} today").entities) for word in ("zorp", "wixt")]

    assert taught(["zorp"] * 4) == [True, False]
    assert taught([f"z{a}{b}p" for a in "aeiou" for b in "lmnr"]) == [True, True]


def test_plain_tags_adapt_but_not_to_entities():
    tags = Corpus.from_sentences([[("the", "DT"), ("dog", "NN")]] * 5)
    tagger = polycrf.train(tags, features="report")
    more = [("it", "PRP"), ("ran", "VB"), ("a", "DT"), ("mile", "NN")]
    adapted = polycrf.adapt(tagger, Corpus.from_sentences([more] * 5))
    assert adapted.tag_tokens([["it", "ran"], ["the", "dog"]]) == [["PRP", "VB"], ["DT", "NN"]]
    for model, data in ((tagger, Corpus.from_sentences(PEOPLE)), (trained(), tags)):
        with pytest.raises(InputError, match="plain tags"):
            polycrf.adapt(model, data)


def test_the_command(run, tmp_path):
    data, start, output = tmp_path / "people.conll", tmp_path / "start.crf", tmp_path / "m.crf"
    polycrf.write(Corpus.from_sentences(PEOPLE), data)
    trained().save(start)
    assert "Adapted one CRF" in run("train", data, "--from", start, "-o", output).stderr
    assert found(polycrf.load(output)) == [("zorp", "PER"), ("Oslo", "LOC"), ("Acme", "ORG")]
    assert "part of the input" in run("train", data, "--from", start, "-o", start).stderr
    refused = run("train", data, "--from", start, "-o", output, "--features", "report")
    assert "--features does not go with --from" in refused.stderr
    assert run("train", EXAMPLES / "train.conll", "--from", "ready", "-o", output).exit_code == 0
    assert polycrf.load(output).training["adapted"]


@pytest.mark.filterwarnings("ignore::polycrf.InputWarning")
def test_thirty_messages_with_people_only(data):
    ready, enron = polycrf.load(), polycrf.read(data / "enron/train.jsonl")
    adapted = polycrf.adapt(ready, enron.take(slice(0, 420, 14)))

    def gains(gold):
        old, new = (polycrf.evaluate(t, gold).entities.exact_by_type for t in (ready, adapted))
        return {name: new[name].f1 - old[name].f1 for name in old}

    # Enron dev is too small for one sample: five lists of recipients decide its score.
    assert gains(enron.take(slice(1, None, 2)))["PER"] > 0
    others = gains(polycrf.read(data / "uner-ewt/dev.iob2"))
    assert min(others["ORG"], others["LOC"]) > -0.02

"""The default recipe and the ready model."""

import numpy as np
import pytest

import polycrf
from polycrf import Corpus, Document
from polycrf.tagger.loading import READY_MODEL


def doubtful(share, seed, count=400):
    """Sentences that look alike, in which a word is a name this often."""
    named = np.random.default_rng(seed).random(count) < share
    return Corpus.from_sentences([[("see", "O"), ("may", "B-PER" if n else "O")] for n in named])


def test_the_recall_bias_follows_the_dev_data():
    corpus, dev = doubtful(0.1, 0), doubtful(0.8, 1)
    tuned, fixed = (polycrf.train(corpus, dev=dev, recall_bias=bias) for bias in (None, 0))
    assert tuned.training["recall_bias"] > 0
    assert tuned.tag_tokens([["see", "may"]]) == [["O", "B-PER"]]
    assert fixed.tag_tokens([["see", "may"]]) == [["O", "O"]]


def test_confidence_is_tuned_towards_the_share_that_is_right():
    tagger = polycrf.train(doubtful(0.7, 0), dev=doubtful(0.7, 1), recall_bias=0)
    (span,) = tagger.annotate(doubtful(0, 0, 1)).documents[0].spans
    assert span.confidence == pytest.approx(0.7, abs=0.1)


def test_given_settings_are_obeyed():
    given = {"c1": 0.1, "c2": 7.0, "max_iterations": 3, "algorithm": "lbfgs"}
    tagger = polycrf.train(doubtful(0.5, 0), dev=doubtful(0.5, 1), scheme="IOB2", **given)
    assert given.items() <= tagger.training["settings"].items()
    assert tagger.labels == ("O", "B-PER", "I-PER")


def test_too_little_dev_data_is_as_good_as_none():
    corpus = doubtful(0.5, 0, 1000)
    small, none = (polycrf.train(corpus, dev=dev) for dev in (doubtful(0.5, 1, 10), None))
    assert small.training == none.training
    assert small.training["tuned_on"] == "held-out"


def test_without_dev_a_part_is_held_out_and_then_trained_on(tmp_path):
    corpus = doubtful(0.5, 0, 1000)
    for threads in (1, 3):
        tagger = polycrf.train(corpus, threads=threads)
        tagger.save(tmp_path / str(threads))
    assert (tagger.training["tuned_on"], tagger.training["tokens"]) == ("held-out", 2000)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_the_report_features_are_not_tuned():
    corpus = doubtful(0.1, 0)
    tagger = polycrf.train(corpus, dev=doubtful(0.8, 1), features="report")
    assert (tagger.scheme, tagger.training["settings"]["c2"]) == ("IOB2", 1)
    assert tagger.tag_tokens([["see", "may"]]) == [["O", "O"]]
    with pytest.raises(polycrf.InputError, match="recall bias"):
        polycrf.train(corpus, features="report", recall_bias=1)


def test_another_language_and_plain_tags_train():
    rows = [
        [(verb, "VERB"), (name, "NAME"), ("завтра", "ADVERB")]
        for verb in ("спроси", "позови")
        for name in ("Олега", "Ивана", "Анну")
    ]
    tagger = polycrf.train(Corpus.from_sentences(rows))
    assert tagger.tag_tokens([["позови", "Петра", "завтра"]]) == [["VERB", "NAME", "ADVERB"]]


def test_the_default_beats_the_report_features_on_posts(data):
    train, dev = (polycrf.read(data / f"wnut17/{part}.conll") for part in ("train", "dev"))
    part = train.take(slice(1000))
    default, plain = (
        polycrf.evaluate(polycrf.train(part, features=own), dev).entity.f1
        for own in ("informal", "report")
    )
    assert default > plain + 0.2


def found(text, **headers):
    tagged = polycrf.load().tag(Document("", text, meta={"headers": headers}))
    return [(entity.text, entity.label) for entity in tagged.entities]


def test_the_ready_model_finds_each_type():
    expected = [("Susan Okafor", "PER"), ("Microsoft", "ORG"), ("Lisbon", "LOC")]
    assert found("Susan Okafor left Microsoft and moved to Lisbon.\n########") == expected
    assert READY_MODEL.stat().st_size < 10_000_000


def test_the_ready_model_takes_a_sender_for_a_person():
    text = "As Milan said, it works."
    assert found(text) == [("Milan", "LOC")]
    assert found(text, From="Milan Brook <pb@example.org>") == [("Milan", "PER")]
    assert found("Will you mark it?", From="Will Mark <wm@example.org>") == []

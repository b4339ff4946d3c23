"""Scoring a tagger."""

from dataclasses import replace

from polycrf.checks import check_type
from polycrf.corpus import Corpus
from polycrf.evaluation import Scorer, Scores
from polycrf.predictions import Predictions
from polycrf.tagger.tagger import Tagger
from polycrf.text.building import build_corpus


def evaluate(tagger: Tagger, gold: Corpus) -> Scores:
    """Tag a labelled corpus, and score the result against its labels."""
    check_type(tagger, Tagger, "a tagger, as polycrf.load gives")
    check_type(gold, Corpus, "a corpus, as polycrf.read gives")
    return Scorer(gold).score(predictions_for(tagger, gold).labels)


def predictions_for(tagger: Tagger, gold: Corpus) -> Predictions:
    """What the tagger finds in the text of `gold`, with no help from its labels."""
    if gold.tokenizer is None:
        labels = tagger.predict(gold)
        return Predictions(gold, gold.with_labels(labels).documents, labels)
    # No sentence of `gold` ends inside one of its spans, which would give them away.
    unlabelled = (replace(document, spans=None, reviewed=None) for document in gold.documents)
    corpus = build_corpus(unlabelled, tagger.tokenizer)
    return Predictions(gold, corpus.with_labels(tagger.predict(corpus)).documents)

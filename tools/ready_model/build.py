"""Build the ready English model from the training splits of four open corpora.

    python tools/ready_model/build.py DATA [OUTPUT]

DATA holds uner-ewt/train.iob2, and train.conll in btc/, wnut17/ and tweebank/.
"""

import re
import sys
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from random import Random

import numpy as np
from frames import Frames

from corpora import corpus_of, in_lower_case, names_in, posts, web_text
from polycrf import _core
from polycrf.crf import Single
from polycrf.features import Combination, Headers, informal
from polycrf.features.categories import Category, add_categories
from polycrf.features.profiles import Profiles
from polycrf.features.surroundings import Layout
from polycrf.tagger.loading import READY_MODEL
from polycrf.tagger.tuning import Choice, Trainer

POSTS = ("btc", "wnut17", "tweebank")
POST_WEIGHT = 0.5
MESSAGES, LOWER_CASE_SHARE = 1500, 0.15
CHOICE = Choice(recall_bias=0.0, scale=0.55)
SMALLEST_WEIGHT = 0.015
_DIMENSION = re.compile(r"[^(]+:\d+")


@dataclass(frozen=True)
class Source:
    """Features for the corpus that a token is from, which take up that corpus's own habits.

    They are left out in tagging, so that all text is treated as UNER-EWT is.
    """

    sources: Category

    def add_to(self, extraction):
        kind = Profiles.of(extraction).kind[extraction.words.ids]
        classes = {"SOURCE": (self.sources,), "SOURCE-KIND": (self.sources, kind)}
        add_categories(extraction, classes, self.sources.ids > 0)


def pruned(tagger):
    """The tagger without its source features and its many slight weights."""
    (model,), (classes, class_of) = tagger.predictor.members, tagger.vocabulary.classes()
    state = model.state()
    # A vector's weights are slight one by one, and count together.
    sparse = np.array([not _DIMENSION.fullmatch(name) for name in tagger.vocabulary.names()])
    state[(np.abs(state) < SMALLEST_WEIGHT) & sparse[:, None]] = 0
    state[np.array([name.startswith("SOURCE") for name in classes])[class_of]] = 0
    model = _core.Model(state, model.transitions(), model.edge_features(), model.edges())
    return replace(tagger, predictor=Single(model))


def main(data, output=READY_MODEL):
    data, random = Path(data), Random(0)
    web = web_text(data / "uner-ewt/train.iob2")
    others = [posts(data / name / "train.conll") for name in POSTS]
    frames = Frames(web, names_in(chain(web, *others), "PER"), random)
    careless = in_lower_case(random.sample(web, int(LOWER_CASE_SHARE * len(web))))
    parts = [web + frames.messages(MESSAGES) + careless, *others]
    corpus = corpus_of(list(chain.from_iterable(parts)), random)
    lengths = [sum(map(len, chain.from_iterable(part))) for part in parts]
    sources = np.repeat(np.arange(len(parts)), lengths)
    # The corpora come as tokens, and so have no layout or real headers to learn from.
    features = Combination(
        tuple(p for p in informal().parts if not isinstance(p, Layout | Headers))
    )
    source = Source(Category(("uner-ewt", *POSTS), sources))
    trainer = Trainer.of(corpus, {"features": [features, source], "scheme": "BILOU"})
    weights = np.where(sources[corpus.sequences["sentence"][:, 0]] > 0, POST_WEIGHT, 1)
    job = replace(trainer.job(CHOICE.strength), sequence_weights=weights)
    single = Single.of(trainer.prepared.task.fit(job))
    tagger = trainer.tagger(single, CHOICE, None)
    pruned(replace(tagger, features=features)).save(output)


if __name__ == "__main__":
    main(*sys.argv[1:])

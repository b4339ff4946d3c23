"""The objective and the predictions, beside python-crfsuite's."""

import random

import pycrfsuite
import pytest

from polycrf import CRF


@pytest.fixture(scope="module")
def sequences():
    """A noisy hidden Markov chain, with rare, identical, false and real-valued features."""
    draw = random.Random(0)
    X, y = [], []
    for _ in range(150):
        states = [0]
        for _ in range(draw.randint(0, 14)):
            states.append((states[-1] + draw.choice([0, 0, 1])) % 5)
        words = [int(draw.gauss(40 * state, 35)) for state in states]
        X.append(
            [
                {
                    "word": str(word),
                    "same": str(word),
                    "tens": str(word // 10),
                    "odd": word % 2 == 1 and state > 0,
                    "size": abs(word) / 100,
                }
                for word, state in zip(words, states, strict=True)
            ]
        )
        y.append(["abcde"[state] for state in states])
    return X, y


@pytest.mark.parametrize("every_weight", [True, False])
@pytest.mark.parametrize(("c1", "c2", "min_freq"), [(0, 1, 0), (0.1, 0.1, 0), (0, 0.1, 2)])
def test_the_objective_and_labels_are_theirs(sequences, tmp_path, every_weight, c1, c2, min_freq):
    X, y = sequences
    trainer = pycrfsuite.Trainer(verbose=False)
    for pair in zip(X, y, strict=True):
        trainer.append(*pair)
    trainer.set_params({"c1": c1, "c2": c2, "feature.minfreq": min_freq})
    for kind in ("states", "transitions"):
        trainer.set(f"feature.possible_{kind}", every_weight)
    trainer.train(str(tmp_path / "theirs"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "theirs"))

    every = {"all_possible_states": every_weight, "all_possible_transitions": every_weight}
    ours = CRF(c1=c1, c2=c2, min_freq=min_freq, **every).fit(X, y)

    assert ours.objective_ == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-3)
    for tokens, labels in zip(X, ours.predict(X), strict=True):
        # Labellings tie where `min_freq` leaves tokens without weights.
        best = tagger.probability(tagger.tag(tokens))
        assert tagger.probability(labels) == pytest.approx(best, rel=0.01)

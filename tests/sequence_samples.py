"""Small labelled sequences in the forms of sklearn-crfsuite, and what listing all paths gives."""

from itertools import pairwise, product

import numpy as np

NAMES = ["ann", "bob", "cleo", "dev", "eve"]
PLACES = ["paris", "york", "rome", "eve"]
OTHERS = ["in", "met", "the", "saw", "to", "york", "a"]


def sentences(count, seed=0):
    """Dicts of every kind of value, and IOB2 labels with some noise."""
    random, X, y = np.random.default_rng(seed), [], []
    for _ in range(count):
        words, labels = [], []
        for kind in random.choice(["O", "O", "PER", "LOC"], random.integers(1, 5)).tolist():
            for at in range(1 if kind == "O" else random.integers(1, 3)):
                source = {"O": OTHERS, "PER": NAMES, "LOC": PLACES}[kind]
                words.append(str(random.choice(source if random.random() > 0.1 else OTHERS)))
                labels.append(kind if kind == "O" else f"{'BI'[at]}-{kind}")
        X.append([features(words, at) for at in range(len(words))])
        y.append(labels)
    return X, y


def features(words, at):
    word = words[at]
    return {
        "bias": 1.0,
        "word": word,
        "long": len(word) > 3,
        "size": len(word),
        "near": {"before": words[at - 1] if at else "^", "place": at / 10},
        "ends": [word[0], word[-1]],
    }


def flattened(token, prefix=""):
    """A token's attributes with their values, by CRFsuite's rules."""
    for key, value in token.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}:")
        elif isinstance(value, str | list):
            yield from ((f"{prefix}{key}:{one}", 1) for one in np.atleast_1d(value))
        else:
            yield prefix + key, float(value)


def all_paths(crf, tokens, keep=lambda path: True):
    """The log-probability of each labelling that `keep` accepts, among those, best first."""
    state, pairs = crf.state_features_, crf.transition_features_
    scores = [
        {y: sum(state.get((a, y), 0) * x for a, x in flattened(token)) for y in crf.classes_}
        for token in tokens
    ]
    paths = {
        path: sum(map(dict.get, scores, path)) + sum(pairs.get(pair, 0) for pair in pairwise(path))
        for path in filter(keep, product(crf.classes_, repeat=len(tokens)))
    }
    total = np.logaddexp.reduce(list(paths.values()))
    return {path: paths[path] - total for path in sorted(paths, key=paths.get, reverse=True)}

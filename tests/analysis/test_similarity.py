import re
from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from scipy.stats import ks_2samp, kstwobign

from polycrf.analysis import class_usage, usage_distances, weight_distances
from polycrf.features import extract, get_features


@pytest.mark.parametrize("metric", ["cosine", "jaccard", "minkowski"])
def test_usage_distances_are_scipys(corpus, metric):
    usage = class_usage(corpus, "informal")
    tokens = extract(corpus, get_features("informal")).features(0, corpus.token_count)
    present = [{re.split("[(:]", name)[0] for name, value in token if value} for token in tokens]
    columns = np.array([[name in token for token in present] for name in usage.classes], float)
    expected = pdist(columns, metric, **({"p": 3} if metric == "minkowski" else {}))
    found = usage_distances(usage, metric, p=3)
    assert found.values == pytest.approx(squareform(expected))
    assert found.linkage("single")[:, 2] == pytest.approx(linkage(expected, "single")[:, 2])


@pytest.mark.parametrize("cell", ["B-PER", "O → B-PER"])
def test_weight_distances_are_scipys(tagger, cell):
    model, names = tagger.predictor.members[0], np.array(tagger.vocabulary.names())
    labels = tuple(map(tagger.labels.index, cell.split(" → ")))
    if len(labels) == 2:
        names = names[model.edge_features()]
    weights = (model.edges() if len(labels) == 2 else model.state())[:, *labels]
    classes, found = np.char.partition(names, "(")[:, 0], weight_distances(tagger)[cell]
    assert set(found.classes) == set(classes)
    p_values = found.p_values()
    for i, j in combinations(range(min(len(found.classes), 15)), 2):
        a, b = (weights[(classes == found.classes[at]) & (weights != 0)] for at in (i, j))
        statistic = ks_2samp(a, b).statistic
        assert found.values[i, j] == found.values[j, i] == pytest.approx(statistic)
        size = len(a) * len(b) / (len(a) + len(b))
        assert p_values[i, j] == pytest.approx(kstwobign.sf(statistic * size**0.5))

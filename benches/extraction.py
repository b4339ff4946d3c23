"""The report's features, beside plain Python: python benches/extraction.py DATA."""

import sys

import plain_features
import polycrf
from measuring import timed
from polycrf.features import extract, report

path = f"{sys.argv[1]}/conll2003/train.conll"
corpus, (documents, _) = polycrf.read(path), plain_features.read_conll(path)
ours, _ = timed(lambda: extract(corpus, report()), 3)
print(f"polycrf: {ours * 1e3:.0f} ms")
for name, functions in [("each token", plain_features.UNCACHED), ("cached", plain_features.CACHED)]:
    plain, _ = timed(
        lambda own=functions: [list(plain_features.document_features(d, own)) for d in documents], 1
    )
    print(f"Plain Python, {name}: {plain * 1e3:.0f} ms, {plain / ours:.0f} times as long")

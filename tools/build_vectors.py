"""Build python/polycrf/data/english.vectors from the word vectors (CC0) of en_core_web_lg 3.8.

    python tools/build_vectors.py FOLDER

FOLDER is the `vocab` folder of that spaCy model; spaCy must be installed. The commonest words of
the lexicon keep their leading principal components, in a byte for every four (product quantization:
Jégou, Douze and Schmid 2011).
"""

import sys
import zlib

import numpy as np
from spacy.vocab import Vocab

from polycrf.features.lexicon import VECTORS, VECTORS_KIND, VERSION, english, sources_checksum
from polycrf.files import write_arrays

WORDS, WIDTH, GROUP = 150_000, 128, 4
LENGTH = 4  # of a vector before projection; it weighs vectors against features of value 1
SAMPLE, ROUNDS = 30_000, 12


def nearest(points, centres):
    return (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)


def k_means(points, count=256):
    centres = points[:count].copy()
    for _ in range(ROUNDS):
        owners = nearest(points, centres)
        sums = np.stack([np.bincount(owners, column, count) for column in points.T], axis=1)
        sizes = np.bincount(owners, minlength=count)[:, None]
        np.divide(sums, sizes, out=centres, where=sizes > 0, casting="unsafe")
    return centres


def main(folder):
    source, lexicon = Vocab().from_disk(folder), english()
    places = source.vectors.key2row
    # Of a word's spellings, the one in lower case comes first.
    words = sorted((source.strings[key] for key in places if key in source.strings), reverse=True)
    rows, firsts = np.unique(lexicon.find([word.lower() for word in words]), return_index=True)
    frequencies = lexicon.log_probabilities(rows).max(axis=1)
    kept = np.sort(np.argsort(-frequencies, kind="stable")[:WORDS])
    vectors = source.vectors.data[[places[source.strings[words[at]]] for at in firsts[kept]]]
    vectors *= LENGTH / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    vectors -= vectors.mean(axis=0)
    axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, :WIDTH]
    groups = np.split(vectors @ axes, WIDTH // GROUP, axis=1)
    sample = np.random.default_rng(0).choice(WORDS, SAMPLE, replace=False)
    centres = np.stack([k_means(group[sample]) for group in groups])
    codes = np.stack(list(map(nearest, groups, centres)), axis=1).astype(np.uint8)
    present = np.packbits(np.isin(np.arange(len(lexicon.keys)), rows[kept]))
    checksum = zlib.crc32(b"".join(array.tobytes() for array in (present, codes, centres)))
    meta = {"lexicon": sources_checksum(), "checksum": f"{checksum:08x}"}
    arrays = {"present": present, "codes": codes, "centres": centres}
    write_arrays(VECTORS, VECTORS_KIND, VERSION, meta, arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])

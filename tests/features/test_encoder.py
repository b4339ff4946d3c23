"""The encoder, on the smallest public model. These tests need the extra `encoder`."""

import sqlite3

import numpy as np
import pytest

import polycrf
from polycrf.features import Encoder, encoder, extract, vector_cache

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WORDS = ["ask", "Jelinek", "today"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "cache_folder", lambda: tmp_path)
    return tmp_path / "encoder.sqlite"


def vectors(sentences, **options):
    store = extract(polycrf.Corpus.from_sentences(sentences), Encoder(MODEL, **options))
    return np.array([[value for _, value in own] for own in store.features(0, store.tokens)])


def test_a_word_has_the_direction_of_its_pieces_in_the_full_model():
    cut = transformers.AutoTokenizer.from_pretrained(MODEL)(" ".join(WORDS), return_tensors="pt")
    with torch.inference_mode():
        layers = transformers.AutoModel.from_pretrained(MODEL)(**cut, output_hidden_states=True)
    pieces = layers.hidden_states[4][0].numpy()
    expected = [pieces[1], pieces[2:-2].mean(axis=0), pieces[-2]]
    for ours, theirs in zip(vectors([WORDS]), expected, strict=True):
        unclipped = np.abs(ours) < 0.99 * np.abs(ours).max()
        assert np.corrcoef(ours[unclipped], theirs[unclipped])[0, 1] > 0.9999


def test_every_word_of_a_sentence_longer_than_the_model_has_a_vector():
    found = vectors([["Jelinek"] * 300 + ["\ud800", "end"]])
    assert len(found) == 302
    assert np.abs(found).max(axis=1).min() > 0


def test_a_cached_sentence_is_not_encoded_again(monkeypatch, cache):
    first = vectors([WORDS])
    monkeypatch.setattr(encoder._Network, "encode", None)
    assert np.array_equal(vectors([WORDS, WORDS]), np.vstack([first, first]))
    assert b"Jelinek" not in cache.read_bytes()


def test_a_damaged_cache_is_passed_over(cache):
    cache.write_bytes(b"not a database" * 100)
    with pytest.warns(polycrf.InputWarning, match="without this cache"):
        assert np.array_equal(vectors([WORDS]), vectors([WORDS], cache=False))


def test_a_full_cache_forgets(monkeypatch, cache):
    monkeypatch.setattr(vector_cache, "MAX_BYTES", 0)
    vectors([[word] for word in "abcd"])
    assert sqlite3.connect(cache).execute("SELECT count(*) FROM v1").fetchone() == (2,)


def test_a_model_keeps_its_encoder_and_refuses_another(tmp_path):
    rows = [[("ask", "O"), (name, "B-PER")] for name in ("Ann", "Bob", "Eve")]
    rows += [[("ask", "O"), (word, "O")] for word in ("again", "later", "why")]
    corpus = polycrf.Corpus.from_sentences(rows)
    polycrf.train(corpus, features=Encoder(MODEL)).save(tmp_path / "model.crf")
    found = polycrf.load(tmp_path / "model.crf").tag_tokens([["ask", "Susan"], ["ask", "now"]])
    assert found == [["O", "B-PER"], ["O", "O"]]
    with pytest.raises(polycrf.InputError, match="has changed"):
        Encoder(MODEL, layers=2, checksum=Encoder(MODEL).checksum)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(polycrf.InputError, match="cannot be used"):
        Encoder(str(tmp_path))

"""Writing and freezing give the same corpus back, and damaged files give a message."""

import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import polycrf
from polycrf import Corpus, Document, InputError, Reviewed, Span
from polycrf.corpus import Scheme
from polycrf.corpus.summary import summarise
from polycrf.formats import conll, jsonl
from polycrf.text.building import build_corpus

pytestmark = pytest.mark.filterwarnings("ignore::polycrf.InputWarning")

WORDS = st.one_of(
    st.sampled_from(["#", "#x", "O", "1", "B-X", "word", "-DOCSTART-", "New York", "?", '"']),
    st.text(st.characters(exclude_categories=["Z", "C"]), min_size=1, max_size=4),
)
TOKENS = st.tuples(WORDS, st.sampled_from(["NN", "#"]), st.sampled_from(["O", "B-X", "I-X", "B-Y"]))


@st.composite
def tokenised(draw):
    corpus = Corpus.from_sentences(draw(st.lists(st.lists(TOKENS, min_size=1), min_size=1)))
    scheme = draw(st.sampled_from([Scheme.IOB2, Scheme.IOBES, Scheme.BILOU, Scheme.IO]))
    tags = iter(corpus.labels.to_scheme(scheme, corpus.sequences["sentence"]).strings())
    rows = list(zip(corpus.words, corpus.columns["2"], tags, strict=True))
    return Corpus.from_sentences([rows[a:b] for a, b in corpus.sequences["sentence"]])


@st.composite
def documents(draw):
    text = draw(st.text(max_size=30))
    extents = st.lists(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted)
    spans = st.builds(
        lambda extent, *rest: Span(*extent, *rest),
        extents,
        st.sampled_from(["PER", "a b"]),
        st.none() | st.floats(0, 1),
    )
    checks = st.builds(lambda e, c: Reviewed(*e, c), extents, st.sampled_from([None, ("PER",)]))
    return Document(
        draw(st.text(max_size=3)),
        text,
        draw(st.none() | st.lists(spans, max_size=3)),
        draw(st.sampled_from([{}, {"n": [1]}, {"headers": {"Subject": "Re: é"}}])),
        draw(st.none() | st.lists(checks, max_size=2)),
    )


RAW = st.lists(documents(), min_size=1, max_size=4).map(build_corpus)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trips")


@given(tokenised(), st.sampled_from(["c.conll", "c.jsonl"]))
def test_tokens_survive_writing(folder, corpus, name):
    polycrf.write(corpus, folder / name)
    assert polycrf.read(folder / name) == corpus


@given(RAW)
def test_documents_survive_json_lines(folder, corpus):
    polycrf.write(corpus, folder / "d.jsonl")
    assert polycrf.read(folder / "d.jsonl") == corpus


@given(RAW | tokenised())
def test_a_corpus_survives_freezing(folder, corpus):
    corpus = corpus.with_sequences("all", [[0, corpus.token_count]], [{"k": "v"}])
    polycrf.freeze(corpus, folder / "frozen")
    assert polycrf.read(folder / "frozen") == corpus


@pytest.mark.parametrize("name", ["btc/dev.conll", "uner-ewt/dev.iob2", "conll2003/dev.conll"])
def test_real_corpora_survive_conll(data, tmp_path, name):
    corpus = polycrf.read(data / name)
    polycrf.write(corpus, tmp_path / "c.conll")
    assert polycrf.read(tmp_path / "c.conll") == corpus


def frozen_sample(path):
    document = Document("d", "Jo ran. Hi", [Span(0, 2, "PER")], {"headers": {"To": "a"}})
    polycrf.freeze(build_corpus([document, "x"]) + Corpus.from_sentences([[("a", "b", "O")]]), path)
    return path.read_bytes()


SAMPLES = {
    "a.conll": b"-DOCSTART- -X- O\n\nJo NNP B-PER\n# # O\n\nran VBD O\n",
    "b.conll": b"# newdoc id = a\n# global.columns = id word ner\n"
    b"1\tJo\tB-PER\n2\tran\tO\n\n1\ta\t?\n",
    "c.jsonl": b'{"id":1,"text":"Jo ran","spans":[{"start":0,"end":2,"label":"P"}],'
    b'"reviewed":[{"start":0,"end":6,"labels":["P"]}],"meta":{"headers":{"To":"a"}}}\n',
    "d.jsonl": b'{"tokens":["Jo","ran"],"ner_tags":["B-P","O"],"pos":["N","V"]}\n{"tokens":[]}\n',
    "e.jsonl": b'{"text":"Jo ran","spans":[[0,2,"P"]],"sentences":[[[0,2]],[[3,6]]],'
    b'"scheme":"IOB1","columns":{"2":["N","V"]}}\n',
    "frozen": None,
}
PIECES = [b"", b"\n", b"\t", b" ", b"#", b"-", b"9", b"0", b'"', b"[]", b"null", b"\xff", b"\0"]


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_input_reads_or_is_refused_by_name(tmp_path, name):
    path, chance = tmp_path / name, random.Random(0)
    sample = SAMPLES[name] or frozen_sample(tmp_path / "sample")
    refusals = []
    for _ in range(250):
        content = bytearray(sample)
        for _ in range(chance.randint(1, 3)):
            at, piece = chance.randrange(len(content) + 1), chance.choice(PIECES)
            content[at : at + (chance.randrange(5) if SAMPLES[name] else len(piece))] = piece
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        try:
            corpus = polycrf.read(path)
            summarise(corpus)
            conll.write(corpus, io.StringIO(), comments=True)
            jsonl.write_corpus(corpus, io.StringIO())
        except InputError as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < 250
    assert all(refusal.startswith(str(path)) for refusal in refusals)

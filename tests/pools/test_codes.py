"""Code matrices, and the three decodings against a listing of every path."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import binom

import polycrf
from polycrf import CRF, Codes, InputError, InputWarning, _core
from polycrf.crf import Constraints, Job, Request, Targets
from polycrf.ensemble import code_matrices
from polycrf.ensemble.codes import DECODINGS, column_job, decoder, train_columns

CODE = np.array([[1, 1, 0, 0], [0, 1, 0, 1], [1, 0, 0, 1], [0, 0, 1, 1]], bool)


@pytest.fixture(params=[(), (1, 4)], ids=["states", "edges"])
def binaries(request, toy):
    return [toy.random_model(seed, request.param, labels=2) for seed in range(CODE.shape[1])]


def paths_of(toy, predictor, constraints=None):
    path = predictor.predict(Request(toy.store, constraints)).path
    return [tuple(part.tolist()) for part in np.split(path, toy.store.offsets[1:-1])]


def test_product_decoding_is_the_best_path_of_the_product(toy, binaries):
    predictor = decoder(binaries, CODE, "product")
    (model,) = predictor.members
    for at, found in enumerate(paths_of(toy, predictor)):
        own = [toy.distribution(binary, at) for binary in binaries]
        collapsed = toy.distribution(model, at)
        masses = [
            np.prod([p[tuple(bits)] for p, bits in zip(own, CODE[list(path)].T, strict=True)])
            for path in collapsed
        ]
        assert found == list(collapsed)[np.argmax(masses)]
        assert list(collapsed.values()) == pytest.approx(masses / np.sum(masses), rel=1e-3)


@pytest.mark.parametrize("decoding", ["standalone", "marginals"])
def test_the_nearest_row_wins(toy, binaries, decoding):
    predictor, distances = decoder(binaries, CODE, decoding), []
    for at in range(len(toy.X)):
        own = [toy.distribution(binary, at) for binary in binaries]
        if decoding == "standalone":
            ones = np.array([max(p, key=p.get) for p in own])
        else:
            ones = np.array([np.array(list(p.values())) @ np.array(list(p)) for p in own])
        distances += [np.abs(CODE - token.astype(float)).sum(axis=1) for token in ones.T]
    prediction, distances = predictor.predict(Request(toy.store)), np.array(distances)
    chosen = distances[np.arange(len(distances)), prediction.path]
    assert prediction.distances == pytest.approx(distances, abs=1e-4)
    assert chosen == pytest.approx(distances.min(axis=1))
    assert (prediction.marginals().argmax(axis=1) == distances.argmin(axis=1)).all()
    banned = prediction.path[0]
    constraints = Constraints(first=np.arange(4) != banned)
    assert banned not in {path[0] for path in paths_of(toy, predictor, constraints)}


def test_a_set_of_labels_is_known_in_the_columns_where_it_agrees(toy):
    ids = np.full(toy.store.tokens, 4)
    job = Job(toy.store, Targets(4, ids, np.array([[True, True, False, False]])))
    assert [column_job(job, CODE, column).targets.ids[0] for column in range(4)] == [2, 1, 0, 2]


@pytest.mark.parametrize(
    "settings",
    [
        {"c2": 0.3},
        {"c1": 0.2, "c2": 0.05},
        {"c2": 0.3, "all_possible_states": False, "all_possible_transitions": False},
        {"min_freq": 2},
        {"transition_classes": "size"},
    ],
)
def test_columns_that_train_together_equal_those_that_train_alone(toy, settings):
    task, random = toy.task(delta=0, **settings), np.random.default_rng(0)
    weights = random.integers(0, 4, len(toy.X)) * (np.arange(len(toy.X)) < 12) / 2
    features = random.random(len(toy.store.vocabulary)) < 0.8
    task = replace(task, job=replace(task.job, sequence_weights=weights, features=features))
    code = np.tile(code_matrices.exhaustive(4), 3)
    for column, model in enumerate(train_columns(task, code)):
        alone = task.fit(column_job(task.job, code, column)).model
        ours, theirs = (_core.marginals(one, toy.store)[0] for one in (model, alone))
        assert ours == pytest.approx(theirs, abs=5e-3)


@pytest.mark.parametrize("all_possible_states", [True, False])
def test_columns_that_train_together_learn_from_vectors(toy, all_possible_states):
    random = np.random.default_rng(0)

    def vectors(label):
        """One for every token, and one that some columns see with a single bit."""
        rare = {"rare": random.normal(1, 1, 2)} if label == 1 else {}
        return {"hint": np.eye(4)[label] + random.normal(0, 0.5, 4)} | rare

    X = [
        [token | vectors(label) for token, label in zip(*pair, strict=True)]
        for pair in zip(toy.X, toy.paths, strict=True)
    ]
    task = toy.task(delta=0, c2=0.3, all_possible_states=all_possible_states)
    task = replace(task, job=replace(task.job, store=_core.read_sequences(X)))
    code = code_matrices.exhaustive(4)
    for column, model in enumerate(train_columns(task, code)):
        alone = task.fit(column_job(task.job, code, column)).model
        ours, theirs = (_core.marginals(one, task.job.store)[0] for one in (model, alone))
        assert ours == pytest.approx(theirs, abs=5e-3)


def test_unregularised_columns_learn_a_long_sequence_by_heart():
    labels = np.random.default_rng(0).integers(0, 6, 5000)
    X, y = [[[f"token {at}"] for at in range(len(labels))]], [list(map(str, labels))]
    assert CRF(c2=0, ensemble=Codes(20)).fit(X, y).predict(X) == y


def test_a_limit_that_cuts_the_columns_short_is_reported(toy):
    with pytest.warns(polycrf.ConvergenceWarning, match="limit of 2 iterations"):
        Codes().grow(toy.task(max_iterations=2))


def splits(code):
    return {frozenset(np.flatnonzero(column == column[0])) for column in code.T}


@pytest.mark.parametrize("kind", ["random", "minimum-loss"])
@pytest.mark.parametrize(
    ("labels", "columns"), [(2, 1), (4, 2), (8, 3), (8, 127), (64, 6), (45, 9), (118, 200)]
)
def test_a_made_code_is_sound(kind, labels, columns):
    if kind == "random":
        code = code_matrices.random_code(labels, columns, seed=0)
    else:
        code = code_matrices.minimum_loss(np.arange(labels) ** 4.0, columns, seed=0)
    assert code.shape == (labels, columns)
    assert len(splits(code) - {frozenset(range(labels))}) == columns
    assert len(set(map(tuple, code))) == labels


def test_the_exhaustive_code_has_every_split():
    code = code_matrices.exhaustive(8)
    assert code.shape == (8, 127)
    assert len(splits(code) - {frozenset(range(8))}) == 127
    with pytest.raises(InputError, match="45 labels has 17,592,186,044,415 columns"):
        code_matrices.exhaustive(45)


def bound(code, frequencies):
    pairs = np.array(list(permutations(range(len(code)), 2)))
    apart = (code[pairs[:, 0]] != code[pairs[:, 1]]).sum(axis=1)
    return frequencies[pairs[:, 0]] @ binom.sf(np.ceil(apart / 2) - 1, apart, 0.1)


@pytest.mark.parametrize("columns", [6, 9, 14])
def test_the_minimum_loss_code_is_no_worse_than_a_plain_greedy_search(columns):
    frequencies, greedy = np.array([80.0, 9, 5, 3, 2]), np.zeros((5, 0), bool)
    for size in range(columns):
        tried = (np.column_stack([greedy, new]) for new in code_matrices.exhaustive(5).T)
        tried = (code for code in tried if len(splits(code)) > size)
        greedy = min(tried, key=lambda code: bound(code, frequencies))
    code = code_matrices.minimum_loss(frequencies, columns, seed=0)
    assert bound(code, frequencies) <= bound(greedy, frequencies) + 1e-9


def test_with_many_labels_the_minimum_loss_code_beats_random_ones():
    frequencies = 1 / np.arange(1.0, 41) ** 2
    code = code_matrices.minimum_loss(frequencies, 20, seed=0)
    assert len(splits(code)) == 20
    others = [bound(code_matrices.random_code(40, 20, seed), frequencies) for seed in range(20)]
    assert bound(code, frequencies) < min(others)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("10 01 11 11", "I-X and B-Y the same row"),
        ("101 011 111 001", "column 3 of the code is constant"),
        ("101 010 111 000", "column 3 of the code repeats column 1"),
        ("100 011 110 001", "column 3 of the code is the complement of column 1"),
        ("10 01 12 00", "only 0 and 1"),
        ("10 01 1 00", "equally long"),
        ("10 01 11", "3 rows; it needs one for each of O, B-X"),
    ],
)
def test_an_unsound_code_is_refused(toy, rows, message):
    with pytest.raises(InputError, match=message):
        Codes(rows.split()).grow(toy.task())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"code": "hamming"}, "no code 'hamming'"),
        ({"code": 2.5}, "a row of 0s and 1s"),
        ({"code": {"O": "10"}}, "no row for the label 'B-X'"),
        ({"decoding": "vote"}, "no decoding 'vote'"),
        ({"members": 1}, "from 2 to 7 columns"),
        ({"code": "exhaustive", "members": 3}, "only a random or minimum-loss"),
    ],
)
def test_bad_options(toy, options, message):
    with pytest.raises(InputError, match=message):
        Codes(**options).grow(toy.task())


def test_more_columns_than_there_are_make_the_exhaustive_code(toy):
    with pytest.warns(InputWarning, match="only 7 columns"):
        assert len(splits(Codes(members=50).matrix(toy.task()))) == 7


def test_rows_are_matched_by_label(toy):
    rows = {"B-Y": "0011", "I-X": [1, 0, 0, 1], "unused": "1111", "B-X": CODE[1], "O": "1100"}
    assert (Codes(rows).matrix(toy.task()) == CODE).all()


@pytest.mark.parametrize("settings", [{}, {"c1": 0.3}, {"transition_classes": ["size"]}])
def test_on_two_labels_a_code_is_the_plain_crf(toy, settings):
    y = [["O" if label == "O" else "X" for label in labels] for labels in toy.y]
    plain, coded = (CRF(ensemble=e, **settings).fit(toy.X, y) for e in (None, Codes()))
    for ours, theirs in zip(*(crf.predict_marginals(toy.X) for crf in (coded, plain)), strict=True):
        assert [p["O"] for p in ours] == pytest.approx([p["O"] for p in theirs], abs=5e-3)


@pytest.mark.parametrize("decoding", DECODINGS)
def test_a_coded_estimator_is_saved_whole(toy, tmp_path, decoding):
    one, two = (
        CRF(ensemble=Codes("minimum-loss", 5, decoding), threads=threads).fit(toy.X, toy.y)
        for threads in (1, 2)
    )
    one.save(tmp_path / "model")
    loaded = polycrf.load_crf(tmp_path / "model")
    assert len(loaded.predictor_.members) == (1 if decoding == "product" else 5)
    assert loaded.predict_marginals(toy.X) == two.predict_marginals(toy.X)
    assert np.mean(np.concatenate(loaded.predict(toy.X)) == np.concatenate(toy.y)) > 0.7
    assert loaded.predict([[]]) == [[]]


@pytest.mark.parametrize(
    "text",
    [
        "O 1100\nB-X 0101\nI-X 1001\nB-Y 0011",
        '\ufeffMy code\r\nlabel;a;b;c;d\r\n"B-X";0;1;0;1\r\n;;;;\r\nO;1;1;0;0\r\n'
        "I-X;1;0;0;1\r\nB-Y;0;0;1;1\r\n",
        ",0,1,2,3\nO,1.0,1.0,0.0,0.0\nB-X,0.0,1.0,0.0,1.0\nI-X,1.0,0.0,0.0,1.0\nB-Y,0,0,1,1\n",
        "| O | 1 | 1 | -1 | -1 |\n| B-X | -1 | 1 | -1 | 1 |\n,I-X,1001,\n\tB-Y\t00 11\n",
    ],
)
def test_a_code_from_a_file(toy, tmp_path, text):
    (file := tmp_path / "code.csv").write_bytes(text.encode())
    assert (Codes(file).matrix(toy.task()) == CODE).all()
    file.write_text("O 10\nB-X 0x\n")
    with pytest.raises(InputError, match=r"code\.csv:2: expected a label"):
        Codes(str(file))


def test_a_label_in_a_file_may_be_several_words_a_number_or_a_comma(tmp_path):
    (file := tmp_path / "code.csv").write_text('street name,0,1\n1,1,0\n, 11\n"a, b","0","0"\n')
    expected = {"street name": "01", "1": "10", ",": "11", "a, b": "00"}
    assert code_matrices.read_code(file) == expected

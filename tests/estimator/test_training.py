"""Partial labels, weights, costs, warm starts, early stopping and callbacks."""

import numpy as np
import pytest

import polycrf
from polycrf import CRF, InputError, metrics
from polycrf.crf import warm_started
from polycrf.tagger import prepare
from sequence_samples import all_paths, flattened, sentences

(X, Y), (X_DEV, Y_DEV) = sentences(60), sentences(60, seed=1)
EVERY_WEIGHT = {"all_possible_states": True, "all_possible_transitions": True, "delta": 1e-9}


def expected_counts(tokens, paths):
    """Each state weight's value, averaged over `paths`."""
    counts = {}
    for at, token in enumerate(tokens):
        shares = {}
        for path, log in paths.items():
            shares[path[at]] = shares.get(path[at], 0) + np.exp(log)
        for name, value in flattened(token):
            for label, share in shares.items():
                counts[name, label] = counts.get((name, label), 0) + value * share
    return counts


def test_partial_labels_reach_the_optimum_of_the_listed_paths():
    short = [tokens[:3] for tokens in X[:20]]
    choices = [lambda y: y, lambda y: None, lambda y: {y, "O"}, lambda y: y]
    partial = [[choices[(i + j) % 4](y) for j, y in enumerate(Y[i][:3])] for i in range(20)]
    crf = CRF(c2=0.5, **EVERY_WEIGHT).fit(short, partial)
    gradient = dict(crf.state_features_)
    objective = sum(w * w for w in [*gradient.values(), *crf.transition_features_.values()]) / 2
    for tokens, labels in zip(short, partial, strict=True):

        def agrees(path, labels=labels):
            sets = [{own} if isinstance(own, str) else own for own in labels]
            return all(own is None or y in own for y, own in zip(path, sets, strict=True))

        every = all_paths(crf, tokens)
        objective -= np.logaddexp.reduce([log for path, log in every.items() if agrees(path)])
        for sign, paths in [(1, every), (-1, all_paths(crf, tokens, agrees))]:
            for key, count in expected_counts(tokens, paths).items():
                gradient[key] = gradient.get(key, 0) + sign * count
    assert crf.objective_ == pytest.approx(objective, rel=1e-5)
    assert max(map(abs, gradient.values())) < 0.02


def test_an_unknown_token_in_a_corpus_is_not_taken_for_outside(tmp_path):
    def found(label):
        path = tmp_path / "data.conll"
        path.write_text("ask O\ngreg B-PER\nnow O\n\n" * 3 + f"ask O\ngreg {label}\nnow O\n\n" * 20)
        tagger = polycrf.train(polycrf.read(path), features="report")
        return tagger.tag_tokens([["ask", "greg", "now"]])[0][1]

    assert (found("?"), found("O")) == ("B-PER", "O")


@pytest.mark.parametrize("label", [3, ("a", 3), {"a": 1}, float("nan")])
def test_what_cannot_be_a_label_is_refused(label):
    with pytest.raises(InputError, match=r"y, sequence 1, token 0|y must hold"):
        CRF().fit([[{}], [{}]], [["a"], [label]])


def test_a_weight_counts_as_repeats():
    weights = np.arange(len(X)) % 3
    repeats = np.repeat(np.arange(len(X)), weights)
    repeated = CRF().fit([X[at] for at in repeats], [Y[at] for at in repeats])
    weighted = CRF().fit(X, Y, sample_weight=weights)
    assert weighted.objective_ == pytest.approx(repeated.objective_, rel=1e-4)
    for bad in ([1], -weights, ["a"] * len(X), 2):
        with pytest.raises(InputError, match="weight"):
            CRF().fit(X, Y, sample_weight=bad)


def test_a_cost_is_a_margin_and_raises_recall():
    short, labels = [tokens[:3] for tokens in X[:15]], [own[:3] for own in Y[:15]]
    crf = CRF(label_costs={("B-PER", "O"): 3, "B-PER": 1}).fit(short, labels)
    objective = sum(
        w * w for w in [*crf.state_features_.values(), *crf.transition_features_.values()]
    )
    for tokens, true in zip(short, labels, strict=True):
        paths = all_paths(crf, tokens)
        costs = [
            sum(3 if y == "O" else y != t for t, y in zip(true, path, strict=True) if t == "B-PER")
            for path in paths
        ]
        objective += np.logaddexp.reduce(np.add(list(paths.values()), costs)) - paths[tuple(true)]
    assert crf.objective_ == pytest.approx(objective, rel=1e-4)
    plain, costly = (
        metrics.flat_recall_score(
            Y_DEV, c.fit(X, Y).predict(X_DEV), labels=["I-LOC"], average="micro"
        )
        for c in (CRF(), CRF(label_costs={"I-LOC": 5}))
    )
    assert costly > plain


def without_places(X, y):
    return zip(*(pair for pair in zip(X, y, strict=True) if "B-LOC" not in pair[1]), strict=True)


def test_a_warm_start_takes_new_features_and_labels_and_reaches_the_same_optimum():
    cold, warm = CRF().fit(X, Y), CRF(warm_start=True).fit(*without_places(X_DEV, Y_DEV))
    assert "B-LOC" not in warm.classes_
    assert warm.fit(X, Y).objective_ == pytest.approx(cold.objective_, rel=1e-4)
    assert warm.classes_ == cold.classes_
    assert warm.fit(X[::-1], Y[::-1]).training_log_.iterations[0]["loss"] < cold.objective_ * 1.001


def test_partial_fit_keeps_what_new_data_does_not_touch(tmp_path):
    CRF().fit(X, Y).save(tmp_path / "model")
    crf = polycrf.load_crf(tmp_path / "model")
    old_tagger, before = crf.tagger_, crf.state_features_
    crf.partial_fit([[{"word": "acme"}]] * 9, [["B-ORG"]] * 9)
    assert crf.predict_single([{"word": "acme"}]) == ["B-ORG"]
    assert crf.state_features_.items() > before.items()
    assert crf.classes_ == [*old_tagger.labels(), "B-ORG"]


def test_a_tagger_starts_from_another_by_name(tmp_path):
    def prepared(text):
        (tmp_path / "data.conll").write_text(text)
        corpus = polycrf.read(tmp_path / "data.conll")
        return prepare(corpus, features="report", transition_classes=["TOKEN"]).task

    old, new = prepared("ask O\ngreg B-PER\nnow O\n"), prepared("now O\nrome B-LOC\ngreg B-PER\n")
    model, names = old.fit().model, old.job.store.vocabulary
    start, vocabulary = (
        warm_started(new, model, names, old.labels).job.start,
        new.job.store.vocabulary,
    )
    here = [new.labels.index(label) for label in old.labels]
    own, other = vocabulary.find("TOKEN(greg)"), names.find("TOKEN(greg)")
    assert (start.state()[own, here] == model.state()[other]).all()
    assert not start.state()[vocabulary.find("TOKEN(rome)")].any()
    assert (start.transitions()[np.ix_(here, here)] == model.transitions()).all()
    edges = [m.edges()[list(m.edge_features()).index(f)] for m, f in [(start, own), (model, other)]]
    assert edges[1].any()
    assert (edges[0][np.ix_(here, here)] == edges[1]).all()


@pytest.mark.parametrize("rule", [True, metrics.entity_f1_score])
def test_early_stopping_keeps_the_best_iteration(rule):
    crf = CRF(c2=0, early_stopping=rule, n_iter_no_change=5).fit(X[:20], Y[:20], X_DEV, Y_DEV)
    scores = [iteration["dev_score"] for iteration in crf.training_log_.iterations]
    assert crf.n_iter_ == np.argmax(scores) + 1 == len(scores) - 5
    own = (
        sum(crf.log_probability(X_DEV, Y_DEV)) if rule is True else rule(Y_DEV, crf.predict(X_DEV))
    )
    assert own == pytest.approx(max(scores))
    overfitted = CRF(c2=0).fit(X[:20], Y[:20])
    assert sum(crf.log_probability(X_DEV, Y_DEV)) > sum(overfitted.log_probability(X_DEV, Y_DEV))


def test_dev_data_may_have_other_and_unknown_labels():
    crf = CRF().fit([[["a"], ["b"]]], ["xy"], [[["a"], ["b"], ["a"]]], [["x", "new", None]])
    assert crf.training_log_.last_iteration["item_accuracy_float"] == 0.5


def test_a_callback_sees_each_iteration_and_may_stop_or_fail(capsys):
    seen = []
    crf = CRF(verbose=True).fit(X, Y, callback=lambda step: seen.append(step) or step["num"] == 4)
    assert [step["num"] for step in seen] == [1, 2, 3, 4]
    assert (crf.objective_, crf.converged_) == (seen[-1]["loss"], False)
    assert capsys.readouterr().err.count("loss=") == 4
    with pytest.raises(ZeroDivisionError):
        crf.fit(X, Y, callback=lambda step: 1 / 0)
    assert crf.n_iter_ == 4


@pytest.mark.parametrize(
    ("settings", "dev", "message"),
    [
        ({"early_stopping": True}, (), "needs dev data"),
        ({}, (X_DEV,), "both X_dev and y_dev"),
        ({}, (X_DEV, Y_DEV[:2]), "X_dev has 60 sequences and y_dev has 2"),
        ({"ensemble": polycrf.Bagging(2)}, (X_DEV, Y_DEV), "follow one CRF"),
        ({"ensemble": "bagging"}, (), "must be a recipe"),
        ({"label_costs": {"PER": 1}}, (), "no label 'PER'"),
        ({"label_costs": {"O": float("nan")}}, (), "cost of 'O'"),
    ],
)
def test_options_that_cannot_work_are_refused(settings, dev, message):
    with pytest.raises(InputError, match=message):
        CRF(**settings).fit(X, Y, *dev)

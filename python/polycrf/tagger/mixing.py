"""New models from trained ones: with other weights, with another vote, or mixed (report A.1.3)."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from polycrf import _core
from polycrf.checks import check_count, check_type
from polycrf.crf import Predictor, Single
from polycrf.crf.model_file import bases_of, with_edits
from polycrf.ensemble import Ensemble, Vote, Weights
from polycrf.ensemble.clones import voters
from polycrf.ensemble.nbest import PathVoters
from polycrf.ensemble.votes import DEFAULT_VOTE, checked_vote
from polycrf.errors import InputError
from polycrf.estimator import CRF
from polycrf.features.description import describe
from polycrf.tagger.tagger import Tagger

Trained = TypeVar("Trained", Tagger, CRF)


def weights_of(model: Tagger | CRF, member: int = 0) -> Weights:
    """A copy of the weights of a model's CRF, or of one `member` of its ensemble."""
    vocabulary, labels, predictor = _parts(model)
    check_count("member", member, 0, len(predictor.members) - 1)
    if predictor.members[member].labels != len(labels):
        raise InputError("the members of this model do not have a weight for each of its labels")
    return Weights.of(predictor.members[member], vocabulary, labels)


def with_weights(model: Trained, *weights: Weights, vote: Vote | str = DEFAULT_VOTE) -> Trained:
    """A model like `model` that is one CRF with these weights, or an ensemble of several."""
    vocabulary, labels, _ = _parts(model)
    for one in weights:
        check_type(one, Weights, "Weights, as weights_of gives, each as an argument of its own")
    members = [one.aligned(vocabulary, labels).model() for one in weights]
    if len(members) == 1:
        return _rebuilt(model, vocabulary, Single(members[0]))
    return _rebuilt(model, vocabulary, Ensemble(members, labels, checked_vote(vote)))


def mix(model: Trained, *others: Trained, vote: Vote | str = DEFAULT_VOTE) -> Trained:
    """An ensemble of all these models' members. Given one model, it only changes the vote.

    They may have been trained on different data, but need the same labels and feature settings.
    """
    vocabulary, labels, predictor = _parts(model)
    vote = checked_vote(vote)
    if isinstance(predictor, Ensemble) and not others:
        return _rebuilt(model, vocabulary, _revoted(predictor, vote))
    if isinstance(predictor, PathVoters) and not others:
        paths = replace(predictor, ensemble=_revoted(predictor.ensemble, vote))
        return _rebuilt(model, vocabulary, paths)
    for other in others:
        vocabulary = _union(vocabulary, _parts(other)[0])
        if not _read_alike(model, other):
            raise InputError("only models with the same features and tokenizer can be mixed")
    members = _moved(model, vocabulary, labels)
    members += [member for other in others for member in _moved(other, vocabulary, labels)]
    return _rebuilt(model, vocabulary, Ensemble(members, labels, vote))


def _revoted(ensemble: Ensemble, vote: Vote) -> Ensemble:
    """The out-of-bag scores go, as they are those of the earlier vote."""
    facts = {name: fact for name, fact in ensemble.facts.items() if name != "out_of_bag"}
    return replace(ensemble, vote=vote, facts=facts)


def _parts(model: Tagger | CRF) -> tuple[_core.Vocabulary, tuple[str, ...], Predictor]:
    if isinstance(model, Tagger):
        return model.vocabulary, model.labels, model.predictor
    if not hasattr(model, "predictor_"):
        raise InputError("this needs a tagger, or a CRF that has been fitted")
    return model.vocabulary_, tuple(model.classes_ or ()), model.predictor_


def _rebuilt(model: Trained, vocabulary: _core.Vocabulary, predictor: Predictor) -> Trained:
    if isinstance(model, Tagger):
        return replace(model, vocabulary=vocabulary, predictor=predictor)
    return model.with_predictor(predictor, vocabulary)


def _read_alike(one: Tagger | CRF, other: Tagger | CRF) -> bool:
    """Whether both get the same features from the same input."""
    if not (isinstance(one, Tagger) and isinstance(other, Tagger)):
        return isinstance(one, CRF) and isinstance(other, CRF)
    (features, arrays), (their_features, theirs) = describe(one.features), describe(other.features)
    return (
        (one.tokenizer, one.sequence_type) == (other.tokenizer, other.sequence_type)
        and features == their_features
        and all(np.array_equal(array, theirs[name]) for name, array in arrays.items())
    )


def _union(first: _core.Vocabulary, second: _core.Vocabulary) -> _core.Vocabulary:
    """`first`, and after it the features that only `second` has."""
    new = second.take(np.flatnonzero(first.find_all(second) < 0))
    (text, *lengths), (more_text, *more) = first.parts(), new.parts()
    return _core.Vocabulary(text + more_text, *map(np.append, lengths, more))


def _moved(
    model: Tagger | CRF, vocabulary: _core.Vocabulary, labels: tuple[str, ...]
) -> list[_core.Model]:
    """A model's members, numbered by these features and labels."""
    own, own_labels, predictor = _parts(model)

    def moved(member: _core.Model) -> _core.Model:
        return Weights.of(member, own, own_labels).aligned(vocabulary, labels).model()

    members = voters(predictor)
    # A seeded edit chooses weights by number, so it can stay a seed only if no number changes.
    if own_labels != labels or (vocabulary.find_all(own) != np.arange(len(own))).any():
        _core.require_floats(float(len(members) * len(vocabulary) * len(labels)))
        return list(map(moved, members))
    bases = {key: moved(base) for key, base in bases_of(members).items()}
    return [with_edits(bases[member.base_id], member.edits) for member in members]

"""Teaching a trained tagger more, without its forgetting what the new data is silent on."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import permutations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.checks import check_type, checked_seed
from polycrf.corpus import Corpus, Labels, Scheme
from polycrf.corpus.columns import Integers, lengths_of, ranges_between, running_totals, tokens_in
from polycrf.corpus.schemes import OUTSIDE, parse_labels, split_label
from polycrf.crf import Job, Predictor, Settings, Single, Targets, Task, derive_seed
from polycrf.crf.model_file import bases_of, with_edits
from polycrf.crf.training import Mask
from polycrf.crf.warm_start import carried_over
from polycrf.ensemble import Ensemble
from polycrf.errors import InputError
from polycrf.evaluation import Counts, compare
from polycrf.features import extract
from polycrf.progress import Progress, silent
from polycrf.tagger.preparing import labels_to_learn, settings_of
from polycrf.tagger.tagger import Tagger

_WORD_CLASSES = ["TOKEN", "LOWER-CASE"]
_FIRM_C2, _WORD_FACTOR = 300.0, 32.0
"""The firm penalty. On a word's own features it is smaller by the factor squared."""
_CLEAR_GAIN = 0.01
"""The held-out F1 by which the usual penalty must beat the firm one."""

_SYNONYMS = {
    "person": "per",
    "people": "per",
    "organisation": "org",
    "organization": "org",
    "location": "loc",
    "place": "loc",
}


def adapt(
    tagger: Tagger,
    corpus: Corpus,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Tagger:
    """A copy of `tagger` that has also learnt from `corpus`, with its new words and types.

    The penalties pull each weight towards its old value, so a larger `c2` changes less. Without a
    `c2`, words are learnt freely, and all else only if held-out parts clearly gain by it. Where the
    corpus lacks one of the tagger's types, its O does not rule that type out, and the type's
    weights stay. A type that it only spells otherwise, as "person" for "PER", takes that spelling.
    Each member of an ensemble is adapted on all the data. The `settings` are the fields of
    `polycrf.crf.Settings`.
    """
    check_type(tagger, Tagger, "a tagger, as polycrf.load gives")
    if not isinstance(tagger.predictor, Single | Ensemble):
        raise InputError(
            "a model of output codes cannot be adapted: train it again on all the data"
        )
    check_type(corpus, Corpus, "a corpus, as polycrf.read gives")
    options: dict[str, Any] = {
        "chosen": settings_of(settings),
        "seed": checked_seed(seed),
        "threads": threads,
        "progress": progress,
    }
    firm = "c2" not in settings and not _needs_freedom(tagger, corpus, options)
    return _adapted(tagger, corpus, firm, **options)


def _needs_freedom(tagger: Tagger, corpus: Corpus, options: dict[str, Any]) -> bool:
    """Whether each half of the data tags the other clearly better without the firm penalty.

    That is so where the data has other conventions than the model's. Where it has not, the quirks
    of a few documents should not undo what was learnt from many.
    """
    first = replace(tagger, predictor=Single(tagger.predictor.members[0].unedited()))
    by = "document" if len(corpus.documents) > 1 else "sentence"
    halves = [corpus.take(slice(start, None, 2), by) for start in (0, 1)]
    if not all(half.labels is not None and half.labels.known.any() for half in halves):
        return False
    totals = {True: Counts(), False: Counts()}
    for firm, (taught, held_out) in product(totals, permutations(halves)):
        scores = compare(held_out, _adapted(first, taught, firm, **options).predict(held_out))
        by_type = [counts for counts in scores.entities.exact_by_type.values() if counts.gold]
        totals[firm] += scores.not_o if tagger.scheme is Scheme.PLAIN else sum(by_type, Counts())
    return totals[False].f1 > totals[True].f1 + _CLEAR_GAIN


def _adapted(
    tagger: Tagger,
    corpus: Corpus,
    firm: bool,
    chosen: Settings,
    seed: int,
    threads: int | None,
    progress: Progress,
) -> Tagger:
    members = tagger.predictor.members
    given = labels_to_learn(corpus, Scheme.IOB2 if tagger.scheme is Scheme.PLAIN else tagger.scheme)
    if (given.scheme is Scheme.PLAIN) != (tagger.scheme is Scheme.PLAIN):
        raise InputError(
            "of the model and the data, one has entity labels and the other plain tags, such as"
            " parts of speech: check the label column"
        )
    old = respelled(tagger, parse_labels(given.names, given.scheme)[2]).labels
    labels = _over(tuple(dict.fromkeys(old + given.names)), given)
    kind = tagger.sequence_type if tagger.sequence_type in corpus.sequences else "sentence"
    progress("Extracting features", 0, None)
    store = extract(
        corpus,
        tagger.features,
        vocabulary=tagger.vocabulary,
        grow=True,
        sequence_type=kind,
        progress=progress,
    )
    factors = np.ones(len(store.vocabulary), np.float32)
    # A new type has everything to learn, and so does a model that has no words to remember by.
    if firm and len(labels.names) == len(old):
        classes, class_of = store.vocabulary.classes()
        if (is_word := np.isin(classes, _WORD_CLASSES)[class_of]).any():
            chosen, factors[is_word] = replace(chosen, c2=_FIRM_C2), _WORD_FACTOR
            store = _with_values_times(store, factors)
    labels = _with_standing_answers(labels, corpus, tagger)
    # A sequence counts if it is of the model's type, and something is known of it.
    counted = np.zeros(corpus.token_count, bool)
    counted[tokens_in(corpus.ranges(kind))] = True
    counted &= ~_is_open(labels)
    # With O held still, the odds between O and the types that the data lacks stay as they were.
    free = np.isin(labels.names, given.names) & (np.array(labels.names) != OUTSIDE)
    whole = Job(
        store,
        Targets(len(labels.names), labels.ids, labels.sets),
        chosen,
        _counts(counted, ranges_between(store.offsets)) > 0,
        state_labels=free,
        label_pairs=free[:, None] | free,
    )

    # Members that are seeded edits of one CRF stay edits of one CRF.
    bases = list(bases_of(members).items())
    _core.require_floats(float(len(bases) * whole.model_floats()))

    def job(number: int) -> Job:
        model = bases[number][1]
        start = carried_over(model, (tagger.vocabulary, old), (store.vocabulary, labels.names))
        start = _with_weights_times(start, np.reciprocal(factors))
        edges = np.isin(np.arange(start.features), start.edge_features())
        own = derive_seed(seed, number)
        return replace(whole, start=start, anchored=True, edge_features=edges, seed=own)

    task = Task(whole, labels.names, threads=threads, progress=progress)
    fits = task.fit_all(len(bases), job)
    trained = {
        base: _with_weights_times(fit.model, factors)
        for (base, _), fit in zip(bases, fits, strict=True)
    }
    adapted = [with_edits(trained[member.base_id], member.edits) for member in members]
    # The old predictor's facts, such as scores out of bag, are not true of the new one.
    predictor: Predictor = Single(adapted[0])
    if isinstance(tagger.predictor, Ensemble):
        predictor = replace(tagger.predictor, members=adapted, labels=labels.names, facts={})
    step = {"settings": asdict(chosen), "seed": seed, "tokens": int(counted.sum())}
    return replace(
        tagger,
        labels=labels.names,
        vocabulary=store.vocabulary,
        predictor=predictor,
        training=tagger.training | {"adapted": [*tagger.training.get("adapted", []), step]},
    )


def _with_values_times(store: _core.Store, factors: NDArray[np.float32]) -> _core.Store:
    arrays = store.arrays()
    values = arrays["bundle_values"] if len(arrays["bundle_values"]) else 1
    scaled = {"bundle_values": values * factors[arrays["bundle_features"]]}
    return _core.Store(store.vocabulary, arrays | scaled)


def _with_weights_times(model: _core.Model, factors: NDArray[np.float32]) -> _core.Model:
    with_edges = model.edge_features()
    edges = model.edges() * factors[with_edges, None, None]
    return _core.Model(model.state() * factors[:, None], model.transitions(), with_edges, edges)


def respelled(tagger: Tagger, types: Iterable[str]) -> Tagger:
    """The tagger, with each of its types that `types` only spell otherwise in that spelling."""
    if tagger.scheme is Scheme.PLAIN:
        return tagger
    ours, theirs = set(parse_labels(tagger.labels, tagger.scheme)[2]), set(types)

    def meaning(name: str) -> str:
        return _SYNONYMS.get(name.casefold(), name.casefold())

    spellings = {meaning(name): name for name in sorted(theirs - ours)}
    renamed = {name: spellings.pop(meaning(name), name) for name in sorted(ours - theirs)}
    parts = ((name, split_label(name)[1]) for name in tagger.labels)
    labels = tuple(name.removesuffix(kind) + renamed.get(kind, kind) for name, kind in parts)
    return replace(tagger, labels=labels)


def _over(names: tuple[str, ...], data: Labels) -> Labels:
    """The data's labels among `names`, where its O may also be a type that it never speaks of."""
    if data.scheme is not Scheme.PLAIN:
        # The set of O alone, which `with_names` opens to the types that it adds.
        outside = np.arange(len(data.names)) == 0
        ids = np.where(data.ids == 0, len(data.names) + len(data.sets), data.ids).astype(np.int32)
        data = replace(data, ids=ids, sets=np.vstack([data.sets, outside]))
    return data.with_names(names).resolved()


def _with_standing_answers(labels: Labels, corpus: Corpus, tagger: Tagger) -> Labels:
    """Where words were picked out of unreviewed text, the tagger's own labels for the rest.

    Picked words alone would teach that most words are names. So in a document with a partly
    reviewed sentence, the open tokens keep what the tagger says of them, unless it may have
    erred: on a word that is a name elsewhere, or in an entity that was corrected.
    """
    is_open, sentences = _is_open(labels), corpus.sequences["sentence"]
    counts = _counts(is_open, sentences)
    partial = sentences[(counts > 0) & (counts < lengths_of(sentences))]
    if not len(partial):
        return labels
    documents = np.unique(corpus.document_of(partial[:, 0]))
    tokens = tokens_in(corpus.sequences["document"][documents])
    part = corpus.take(documents)
    answers = tagger.predict(part)
    named = np.isin(labels.ids, np.flatnonzero(np.array(labels.names) != OUTSIDE))
    stands = is_open[tokens] & ~np.isin(corpus.words.ids[tokens], corpus.words.ids[named])
    found = answers.spans(part.sequences["sentence"])
    entities = np.stack([found.starts, found.ends], axis=1)
    stands[tokens_in(entities[_counts(~stands, entities) > 0])] = False
    ids = labels.ids.copy()
    ids[tokens[stands]] = answers.ids[stands]  # the tagger's labels come first among `labels`
    return replace(labels, ids=ids)


def _is_open(labels: Labels) -> Mask:
    """For each token, whether nothing is known of its label."""
    return np.append(np.zeros(len(labels.names), bool), labels.sets.all(axis=1))[labels.ids]


def _counts(tokens: Mask, ranges: Integers) -> Integers:
    return np.diff(running_totals(tokens)[ranges]).ravel()

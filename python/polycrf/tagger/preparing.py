"""From a labelled corpus to a task that any recipe can train on."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from polycrf.checks import check_type, checked_seed
from polycrf.corpus import Corpus, Labels, Scheme
from polycrf.corpus.columns import tokens_in
from polycrf.crf import Job, Predictor, Settings, Targets, Task, derive_seed
from polycrf.errors import InputError
from polycrf.features import DEFAULT_FEATURES, Features, Strategy, extract, get_features
from polycrf.features.description import own_by_name
from polycrf.progress import Progress, silent
from polycrf.tagger.tagger import Tagger, scheme_constraints
from polycrf.text import DEFAULT_TOKENIZER


@dataclass(frozen=True, eq=False)
class Prepared:
    """A corpus made ready for any recipe, and what turns the result into a tagger."""

    task: Task
    corpus: Corpus
    labels: Labels
    """The corpus's labels in the model's scheme."""
    features: Strategy
    sequence_type: str
    seed: int

    def tagger(self, predictor: Predictor) -> Tagger:
        """The tagger around a predictor that was grown on this task."""
        job = self.task.job
        training = {
            "settings": asdict(job.settings),
            "seed": self.seed,
            "sequences": job.store.sequences,
            "tokens": job.store.tokens,
        }
        return Tagger(
            self.labels.names,
            self.labels.scheme,
            self.features,
            job.store.vocabulary,
            predictor,
            self.corpus.tokenizer or DEFAULT_TOKENIZER,
            self.sequence_type,
            self.task.constraints is not None,
            training,
            self.task.threads,
        )


def prepare(
    corpus: Corpus,
    *,
    features: Features = DEFAULT_FEATURES,
    scheme: Scheme | str = Scheme.IOB2,
    sequence_type: str = "sentence",
    constrained: bool = True,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Prepared:
    """Check a corpus and extract its features. The options are those of `train`."""
    chosen, strategy = settings_of(settings), get_features(features)
    own_by_name(strategy)  # Refuses now what could not be loaded again.
    labels, seed = labels_to_learn(corpus, scheme), checked_seed(seed)
    progress("Extracting features", 0, None)
    store = extract(corpus, strategy, sequence_type=sequence_type, progress=progress)
    # Text between the sequences of the chosen type is not trained on.
    inside = np.zeros(corpus.token_count + 1, bool)
    inside[tokens_in(corpus.ranges(sequence_type))] = True
    weights = None if inside[:-1].all() else inside[store.offsets[:-1]]
    targets = Targets(len(labels.names), labels.ids, labels.sets)
    job = Job(store, targets, chosen, weights, seed=derive_seed(seed))
    constraints = scheme_constraints(labels.names, labels.scheme) if constrained else None
    task = Task(job, labels.names, constraints, corpus, threads, progress)
    return Prepared(task, corpus, labels, strategy, sequence_type, seed)


def settings_of(keywords: dict[str, Any]) -> Settings:
    """The settings that a function's further keywords give."""
    if unknown := sorted(keywords.keys() - {field.name for field in fields(Settings)}):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    return Settings(**keywords)


def labels_to_learn(corpus: Corpus, scheme: Scheme | str) -> Labels:
    """The labels of a corpus in `scheme`, or an error that says why they cannot be trained on."""
    check_type(corpus, Corpus, "a corpus, as polycrf.read gives")
    # A message names the file only if all the data is from it.
    ends = {corpus.documents[at].source for at in (0, -1) if len(corpus.documents)}
    source = ends.pop() if len(ends) == 1 else None
    if not corpus.token_count:
        raise InputError("there is nothing to train on: the data has no token", source)
    if corpus.labels is None:
        raise InputError(
            "there is nothing to train on: the data has no labels. Add some with polycrf label or,"
            " if it has them, check the input format and the label column",
            source,
        )
    labels = corpus.labels
    if labels.scheme is not Scheme.PLAIN:
        entity_schemes = [name for name in Scheme if name is not Scheme.PLAIN]
        if str(scheme).upper() not in entity_schemes:
            raise InputError(f"the scheme must be one of {', '.join(entity_schemes)}, not {scheme}")
        labels = labels.to_scheme(Scheme(scheme.upper()), corpus.sequences["sentence"])
    if len(labels.names) < 2:
        raise InputError(
            f"there is nothing to learn: every token has the label {''.join(labels.names)};"
            " check the label column",
            source,
        )
    return labels

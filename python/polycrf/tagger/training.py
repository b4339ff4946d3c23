"""From a labelled corpus to a tagger."""

from typing import Any

from polycrf.corpus import Corpus
from polycrf.crf import Recipe, grow
from polycrf.errors import InputError
from polycrf.features import DEFAULT_FEATURES, Features, get_features
from polycrf.tagger.preparing import prepare
from polycrf.tagger.tagger import Tagger
from polycrf.tagger.tuning import is_tunable, tune


def train(
    corpus: Corpus,
    *,
    dev: Corpus | None = None,
    features: Features = DEFAULT_FEATURES,
    ensemble: Recipe | None = None,
    recall_bias: float | None = None,
    **options: Any,
) -> Tagger:
    """Train a tagger on a labelled corpus. Tokens whose label is unknown are summed over.

    One CRF on the informal features is made by the default recipe (docs/accuracy.md), which tunes
    the settings that are not given. Anything else is trained just as the settings say.

    Args:
        dev: the data to tune on; by default a part of `corpus`, which is then trained on whole.
        features: a set's name, a strategy of `polycrf.features`, or a list of those.
        ensemble: such as `Bagging(50)`; None is one CRF.
        recall_bias: what the default recipe takes from the score of O; more finds more entities.
        scheme: the entity labels inside the model, whatever those of the corpus.
        sequence_type: what counts as one sequence: "sentence", "document" or the corpus's own.
        constrained: False allows impossible label sequences in tagging, as the papers do.
        seed: the same seed gives the same model, on any number of `threads`.
        progress: see `polycrf.progress.Progress`.
        c1, c2, max_iterations and the other fields of `polycrf.crf.Settings`.
    """
    if isinstance(ensemble, type) or not isinstance(ensemble, Recipe | None):
        raise InputError(f"ensemble must be a recipe, such as Bagging(50), not {ensemble!r}")
    if not isinstance(dev, Corpus | None):
        raise InputError(f"dev must be a corpus, as polycrf.read gives, not {type(dev).__name__}")
    strategy = get_features(features)
    if ensemble is None and is_tunable(strategy):
        return tune(corpus, dev, recall_bias, options | {"features": strategy})
    if recall_bias is not None:
        raise InputError("a recall bias needs the informal features, and no ensemble")
    prepared = prepare(corpus, features=strategy, **options)
    return prepared.tagger(grow(prepared.task, ensemble))

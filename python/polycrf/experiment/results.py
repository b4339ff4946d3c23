"""A finished experiment: voted and scored from its folder, with no more training."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from polycrf import _core
from polycrf.checks import check_count, check_type
from polycrf.corpus import Corpus, Labels
from polycrf.corpus.columns import Integers, running_totals
from polycrf.crf import ModelFile, Predictor, Request
from polycrf.crf.model_file import checking
from polycrf.crf.training import Mask, check_threads
from polycrf.ensemble import Ensemble, restore_predictor
from polycrf.ensemble.growth import Growth
from polycrf.ensemble.registry import from_json, to_json
from polycrf.ensemble.tallies import MISSING, Agenda, Ballot, Vote
from polycrf.ensemble.votes import DEFAULT_VOTE, checked_vote
from polycrf.errors import InputError
from polycrf.evaluation import Contest, Diversity, Scorer, Scores, contest, pairwise_diversity
from polycrf.experiment.folder import Folder, Place
from polycrf.experiment.jobs import ballots_of, prepared_from
from polycrf.experiment.reports import GrowthReport, Report
from polycrf.features import Strategy
from polycrf.features.description import restore
from polycrf.files import StrPath
from polycrf.progress import Progress, silent
from polycrf.tagger import Tagger
from polycrf.tagger.preparing import Prepared
from polycrf.tagger.tagger import scheme_constraints

PARTS = ("test", "out-of-bag", "in-bag", "train")

Target: TypeAlias = str | Corpus | None
"""One of `PARTS`, or another labelled corpus. None is "test" or, without one, "out-of-bag"."""


@dataclass(frozen=True, eq=False)
class _Sitting:
    """One fold's members before some labelled text."""

    gold: Corpus
    agenda: Agenda
    ballots: Callable[[bool], Iterator[Any]]
    """Each member's labels or, if asked, marginals."""


class Experiment:
    """The experiment in a folder. Folds and members count from 0, and files and tables from 1.

    Where a method takes a `vote`, that is one of `polycrf.ensemble` or its name, by default the
    recipe's own. `on` is a `Target`. `features` gives again any strategies of your own, which only
    `tagger` and other corpora need.
    """

    def __init__(
        self,
        folder: StrPath | Folder,
        *,
        features: Strategy | Iterable[Strategy] = (),
        threads: int | None = None,
        progress: Progress = silent,
    ) -> None:
        check_threads(threads)
        self._folder = folder if isinstance(folder, Folder) else Folder(folder)
        self._own_features, self._threads, self._progress = features, threads, progress
        self._plan = self._folder.plan
        if pending := len(self._folder.pending()):
            raise InputError(
                f"{pending:,} of the experiment's {len(self._plan.places()):,} jobs are not"
                " finished: wait for them, or run it again to resume it",
                self._folder.path,
            )
        self.path = self._folder.path
        self.settings = self._folder.settings
        self.split = self._plan.split
        self.folds = len(self._plan.seeds)

    def __repr__(self) -> str:
        return f"<Experiment on {self.split.description} in {self.path}>"

    def report(
        self, vote: Vote | str | None = None, *, on: Target = None, members: bool = False
    ) -> Report:
        """The scores of each fold's vote and, with `members`, of each member alone."""
        chosen, folds, alone, sizes = self._vote(vote), list[Scores](), list[list[Scores]](), set()
        for sitting in self._sittings(on):
            scorer, (winners, size) = Scorer(sitting.gold), _count(sitting, chosen)
            folds.append(scorer.score(self._labels(winners)))
            sizes.add(size)
            if members:
                alone.append([scorer.score(self._labels(one)) for one in sitting.ballots(False)])
        return Report(self._title(vote, on, sizes), folds, alone if members else None)

    def growth(self, vote: Vote | str | None = None, *, on: Target = None) -> GrowthReport:
        """The scores of each fold's vote as one member after another joins it."""
        chosen, curves = self._vote(vote), []
        for sitting in self._sittings(on):
            growth = Growth(chosen.start(sitting.agenda), _gold(sitting), self._plan.scheme)
            for ballot in sitting.ballots(chosen.takes_marginals):
                growth.add(ballot)
            curves.append(growth.curve())
        return GrowthReport(self._title(vote, on, {curve.sizes[-1] for curve in curves}), curves)

    def against(self, other: "Experiment", vote: Vote | str | None = None) -> Contest:
        """Whether this differs by more than chance from `other`, over all test parts together.

        `other` keeps its own vote, so an experiment against itself compares two votes.
        """
        check_type(other, Experiment, "an Experiment")
        (gold, ours), (their_gold, theirs) = self._tested(vote), other._tested(None)
        if _words(gold) != _words(their_gold):
            raise InputError(
                f"this was tested on other text than {self.path}: compare experiments that have"
                " the same test data and tokenizer",
                other.path,
            )
        return contest(gold, ours, theirs)

    def _tested(self, vote: Vote | str | None) -> tuple[Corpus, Labels]:
        """All the text that is tested, each part with the labels that its fold voted for."""
        split, chosen = self.split, self._vote(vote)
        times = split.tests.sum(axis=0)
        if times.max() != 1:
            raise InputError(
                f"a comparison needs each text tested once, and this has {split.description}:"
                " use plain folds, or a test corpus",
                self.path,
            )
        winners = np.full(split.corpus.token_count, MISSING, np.int16)
        for units, sitting in zip(split.tests, self._sittings("test"), strict=True):
            winners[split.tokens(units)] = _count(sitting, chosen)[0]
        gold = split.corpus.take(times > 0, split.unit)
        return gold, self._labels(winners[split.tokens(times > 0)])

    def diversity(self, fold: int = 0, *, on: Target = None, sample: int | None = 100) -> Diversity:
        """How the pairs of a fold's members differ, among at most `sample` of them."""
        sitting, plan = next(self._sittings(on, fold)), self._plan
        gold = _gold(sitting)
        if gold.scheme != plan.scheme:
            gold = gold.to_scheme(plan.scheme, sitting.gold.ranges("sentence"))
        gold = gold.with_names(list(dict.fromkeys((*plan.labels, *gold.names))))
        ballots = list(sitting.ballots(False))
        if len(ballots) < 2:
            raise InputError("this has one member, and diversity is between pairs", self.path)
        return pairwise_diversity(gold.ids, ballots, scored=gold.known, sample=sample)

    def predictions(
        self, fold: int = 0, vote: Vote | str | None = None, *, on: Target = None
    ) -> tuple[Corpus, Labels]:
        """The text that a fold is scored on, and its vote's labels, with -1 where nobody voted."""
        sitting = next(self._sittings(on, fold))
        return sitting.gold, self._labels(_count(sitting, self._vote(vote))[0])

    def ballots(self, fold: int = 0, *, on: Target = None) -> Iterator[Labels]:
        """Each member's own labels for the text that `predictions` gives."""
        return map(self._labels, next(self._sittings(on, fold)).ballots(False))

    def tagger(self, fold: int = 0) -> Tagger:
        """A fold's ensemble, to use or to save."""
        predictors = [self._predictor(place) for place in self._plan.places(self._checked(fold))]
        if self._plan.members is None:
            return self._tagger(predictors[0])
        models = [predictor.members[0] for predictor in predictors]
        labels, seed = self._plan.labels, self._plan.seeds[fold]
        return self._tagger(Ensemble(models, labels, self._vote(None), seed))

    def _tagger(self, predictor: Predictor) -> Tagger:
        features = restore(*self._plan.features, self._own_features)
        return replace(self._prepared.tagger(predictor), features=features, threads=self._threads)

    @cached_property
    def _prepared(self) -> Prepared:
        return prepared_from(self._folder)

    @property
    def _store(self) -> _core.Store:
        return self._prepared.task.job.store

    def _predictor(self, place: Place) -> Predictor:
        path = self._folder.model_path(place)
        if not path.exists():
            raise InputError("this model was not kept: run the experiment again, with models", path)
        file = ModelFile.read(path, self._store.vocabulary)
        with checking(path):
            if (file.user["experiment"], *file.user["place"]) != (self._folder.identity, *place):
                raise InputError("this is another job's model: delete it, and run again")
            return restore_predictor(file)

    def _checked(self, fold: int) -> int:
        check_count("fold", fold, 0, self.folds - 1)
        return fold

    def _labels(self, ballot: Ballot) -> Labels:
        return Labels(self._plan.labels, ballot.astype(np.int32), self._plan.scheme)

    def _vote(self, vote: Vote | str | None) -> Vote:
        if vote is not None:
            if (self.settings["ensemble"] or {}).get("kind") == "nbest":
                raise InputError(
                    "the paths of nbest are not kept, so they cannot vote again: run another"
                    " experiment with this vote",
                    self.path,
                )
            return checked_vote(vote)
        own = self._plan.vote or self._folder.vote(self._plan.places(0)[0])
        return DEFAULT_VOTE if own is None else checked_vote(from_json(own))

    def _target(self, on: Target) -> str | Corpus:
        has_test = self.split.tests.any()
        if on is None:
            return "test" if has_test else "out-of-bag"
        if not isinstance(on, Corpus) and on not in PARTS:
            raise InputError(f"scores are on a corpus or on {', '.join(PARTS)}, not on {on!r}")
        if isinstance(on, str) and on == "test" and not has_test:
            raise InputError("the experiment has no test part: score out of bag, or on a corpus")
        return on

    def _title(self, vote: Vote | str | None, on: Target, sizes: set[int]) -> str:
        recipe, target = self.settings["ensemble"], self._target(on)
        model = recipe["kind"].capitalize() if recipe else "One CRF"
        if max(sizes) > 1:
            model += f" with {' to '.join(map(str, sorted({min(sizes), max(sizes)})))} members"
        if max(sizes) > 1 or vote is not None:
            model += f", {to_json(self._vote(vote))['kind']} vote"
        scored = "another corpus" if isinstance(target, Corpus) else f"the {target} part"
        return f"{model}; {self.split.description}; scored on {scored}"

    def _sittings(self, on: Target, only: int | None = None) -> Iterator[_Sitting]:
        target = self._target(on)
        sit = partial(self._on_part, target) if isinstance(target, str) else self._on_corpus(target)
        for fold in range(self.folds) if only is None else [self._checked(only)]:
            self._progress("Scoring folds", fold, self.folds)
            yield sit(fold)

    def _agenda(self, fold: int, corpus: Corpus, offsets: Integers) -> Agenda:
        plan, constrained = self._plan, self.settings["training"]["constrained"]
        constraints = scheme_constraints(plan.labels, plan.scheme) if constrained else None
        return Agenda(plan.labels, offsets, constraints, corpus, plan.seeds[fold], self._threads)

    def _on_corpus(self, corpus: Corpus) -> Callable[[int], _Sitting]:
        request = self._tagger(self._predictor(self._plan.places(0)[0])).request(corpus)

        def ballots(fold: int, marginals: bool) -> Iterator[Any]:
            for place in self._plan.places(fold):
                yield from ballots_of(self._predictor(place), request, marginals)

        return lambda fold: _Sitting(
            corpus, self._agenda(fold, corpus, request.store.offsets), partial(ballots, fold)
        )

    def _on_part(self, part: str, fold: int) -> _Sitting:
        split, offsets = self.split, self._plan.offsets
        units = split.tests[fold] if part == "test" else ~split.tests[fold]
        tokens = split.tokens(units)
        before = running_totals(tokens)[offsets]
        lengths, chosen = np.diff(before), np.flatnonzero(tokens)

        def ballots(marginals: bool) -> Iterator[Any]:
            anyone_voted = False
            for ballot, bag in self._stored(fold, lengths > 0 if marginals else None):
                own = ballot[chosen]
                if part.endswith("bag"):
                    own[np.repeat(bag != (part == "in-bag"), lengths)] = 0 if marginals else MISSING
                anyone_voted |= part != "out-of-bag" or bool(lengths[~bag].any())
                yield own
            if not anyone_voted:
                raise InputError(
                    "no member left anything out of its bag: score on a test part or a corpus"
                )

        gold = split.corpus.take(units, split.unit)
        agenda = self._agenda(fold, gold, np.unique(before))
        if split.unit != "document":
            agenda = replace(agenda, source=(split.corpus, chosen))
        return _Sitting(gold, agenda, ballots)

    def _stored(self, fold: int, marginals_on: Mask | None) -> Iterator[tuple[Any, Mask]]:
        """Each member's labels, or its marginals on some sequences, and its bag."""
        for place in self._plan.places(fold):
            stored = self._folder.predictions(place)
            if marginals_on is None:
                yield from stored
                continue
            task = self._prepared.task
            request = Request(self._store, task.constraints, task.corpus, self._threads)
            marginals = ballots_of(self._predictor(place), request, True, marginals_on)
            yield from zip(marginals, (bag for _, bag in stored), strict=True)


def _words(corpus: Corpus) -> list[str]:
    return list(np.array(list(corpus.words.values), object)[corpus.words.ids])


def _gold(sitting: _Sitting) -> Labels:
    Scorer(sitting.gold)  # which says what is wrong with a corpus that has no labels
    assert sitting.gold.labels is not None
    return sitting.gold.labels


def _count(sitting: _Sitting, vote: Vote) -> tuple[Ballot, int]:
    """The winners, and the number of members."""
    tally, members = vote.start(sitting.agenda), 0
    for ballot in sitting.ballots(vote.takes_marginals):
        tally.add(ballot)
        members += 1
    return tally.result(), members

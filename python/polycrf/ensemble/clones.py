"""Ensembles made of other models: edited clones (report 6.4.2) and mixtures (A.1.3)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import takewhile

from polycrf import _core
from polycrf.checks import check_count
from polycrf.crf import Predictor, Recipe, Task, derive_seed, grow
from polycrf.ensemble.edits import Drop, Edit, FixedEdit, RandomEdit
from polycrf.ensemble.out_of_bag import OutOfBag
from polycrf.ensemble.recipes import MAX_MEMBERS, Voted
from polycrf.ensemble.registry import register, strategies
from polycrf.ensemble.sampling import sequence_weights
from polycrf.ensemble.separable import check_separable, check_separable_recipe
from polycrf.ensemble.voting import Ensemble
from polycrf.ensemble.watching import Watched
from polycrf.errors import InputError

_USE = "edited, cloned or mixed"


def voters(predictor: Predictor) -> Sequence[_core.Model]:
    """The members of a predictor, if each can vote alone."""
    check_separable(predictor, _USE)
    if not isinstance(predictor, Ensemble) and len(predictor.members) > 1:
        raise InputError("only single CRFs and voting ensembles can be cloned or mixed")
    return predictor.members


def voting_recipe(given: Recipe | str) -> Recipe:
    """A recipe, or the one that a text names, if `voters` will take what it grows."""
    recipe: Recipe = strategies([given], "ensemble", Recipe)[0]
    check_separable_recipe(recipe, _USE)
    return recipe


@register("clones", "ensemble")
@dataclass(frozen=True)
class Clones(Voted):
    """So many edited copies of one CRF, or of each member `of` another recipe.

    By default there are 10, or 1 if every edit is a `FixedEdit`, whose copies would be the same.
    """

    members: int | None = None
    edits: Sequence[Edit] = (Drop(),)
    _: KW_ONLY
    of: Recipe | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.members is not None:
            check_count("members", self.members, 1, MAX_MEMBERS)
        object.__setattr__(self, "edits", strategies(self.edits, "edit", Edit))
        if self.of is not None:
            object.__setattr__(self, "of", voting_recipe(self.of))

    def grow(self, task: Task) -> Ensemble:
        self._check(task, 1)
        watched = Watched.of(task)
        source = grow(watched, self.of)
        clones = self.clone(watched, voters(source))
        if not (isinstance(source, Ensemble) and "out_of_bag" in source.facts and self._keeps_bags):
            return clones
        scores, used = OutOfBag(task, self.vote), sequence_weights(task.job) > 0
        for member in clones.members:
            scores.add(member, used & ~watched.bag_of(member))
        return replace(clones, facts=scores.facts())

    @property
    def _keeps_bags(self) -> bool:
        """Whether a clone has seen no more sequences than its source."""
        return not any(getattr(edit, "reads_labels", False) for edit in self.edits)

    def clone(self, task: Task, sources: Sequence[_core.Model]) -> Ensemble:
        """The clones of CRFs that were trained on `task`."""
        shared = list(takewhile(lambda edit: isinstance(edit, FixedEdit), self.edits))
        own, members = self.edits[len(shared) :], list[_core.Model]()
        copies = self.members or (10 if own else 1)
        check_count("the number of clones", copies * len(sources), 1, MAX_MEMBERS)
        if not all(isinstance(edit, RandomEdit) for edit in own):
            self._check(task, copies * len(sources))
        for original in sources:
            source = original
            for edit in shared:
                source = edit.apply(source, task, task.job.seed)
            for _ in range(copies):
                clone = source
                for step, edit in enumerate(own):
                    seed = derive_seed(task.job.seed, "clone", len(members), step)
                    clone = edit.apply(clone, task, seed)
                if isinstance(task, Watched) and self._keeps_bags:
                    task.inherit(clone, original)
                members.append(clone)
                task.progress("Editing CRFs", len(members), copies * len(sources))
        return self.combine(task, members)


@register("knockout", "ensemble")
@dataclass(frozen=True)
class Knockout(Voted):
    """`Clones` with the one edit `Drop(share, value, whole_features)`. A member is only a seed."""

    members: int = 10
    share: float = 0.05
    value: float = 0.0
    whole_features: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._clones()

    def _clones(self) -> Clones:
        edit = Drop(self.share, self.value, self.whole_features)
        return Clones(self.members, [edit], vote=self.vote)

    def grow(self, task: Task) -> Ensemble:
        return self._clones().grow(task)

    def clone(self, task: Task, sources: Sequence[_core.Model]) -> Ensemble:
        """The knockouts of CRFs that were trained on `task`."""
        return self._clones().clone(task, sources)


@register("mixture")
@dataclass(frozen=True)
class Mixture(Voted):
    """The members of several recipes in one vote. None stands for one plain CRF."""

    recipes: Sequence[Recipe | None]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.recipes, list | tuple) or not self.recipes:
            raise InputError("a mixture needs a list of recipes, such as [Bagging(), Knockout()]")
        recipes = (one and voting_recipe(one) for one in self.recipes)
        object.__setattr__(self, "recipes", tuple(recipes))

    def grow(self, task: Task) -> Ensemble:
        self._check(task, len(self.recipes))
        members: list[_core.Model] = []
        for place, recipe in enumerate(self.recipes):
            job = replace(task.job, seed=derive_seed(task.job.seed, "mixture", place))
            members += voters(grow(replace(task, job=job), recipe))
        return self.combine(task, members)

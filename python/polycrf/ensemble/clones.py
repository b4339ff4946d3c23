"""Ensembles made of other models: edited clones (report 6.4.2) and mixtures (A.1.3)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import takewhile

from polycrf import _core
from polycrf.checks import check_count
from polycrf.crf import Predictor, Recipe, Task, derive_seed, grow
from polycrf.ensemble.edits import Drop, Edit, FixedEdit, RandomEdit
from polycrf.ensemble.recipes import MAX_MEMBERS, Voted
from polycrf.ensemble.registry import register, strategies
from polycrf.ensemble.voting import Ensemble
from polycrf.errors import InputError


def voters(predictor: Predictor) -> Sequence[_core.Model]:
    """The members of a predictor, if each can vote alone."""
    if not isinstance(predictor, Ensemble) and len(predictor.members) > 1:
        raise InputError("only single CRFs and voting ensembles can be cloned or mixed")
    if isinstance(predictor, Ensemble) and predictor.specialties:
        raise InputError("selective specialists cannot be cloned or mixed: set selective=False")
    return predictor.members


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
            object.__setattr__(self, "of", strategies([self.of], "ensemble", Recipe)[0])

    def grow(self, task: Task) -> Ensemble:
        self._check(task, 1)
        return self.clone(task, voters(grow(task, self.of)))

    def clone(self, task: Task, sources: Sequence[_core.Model]) -> Ensemble:
        """The clones of CRFs that were trained on `task`."""
        shared = list(takewhile(lambda edit: isinstance(edit, FixedEdit), self.edits))
        own, members = self.edits[len(shared) :], list[_core.Model]()
        copies = self.members or (10 if own else 1)
        check_count("the number of clones", copies * len(sources), 1, MAX_MEMBERS)
        if not all(isinstance(edit, RandomEdit) for edit in own):
            self._check(task, copies * len(sources))
        for source in sources:
            for edit in shared:
                source = edit.apply(source, task, task.job.seed)
            for _ in range(copies):
                clone = source
                for step, edit in enumerate(own):
                    seed = derive_seed(task.job.seed, "clone", len(members), step)
                    clone = edit.apply(clone, task, seed)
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
        recipes = (one and strategies([one], "ensemble", Recipe)[0] for one in self.recipes)
        object.__setattr__(self, "recipes", tuple(recipes))

    def grow(self, task: Task) -> Ensemble:
        self._check(task, len(self.recipes))
        members: list[_core.Model] = []
        for place, recipe in enumerate(self.recipes):
            job = replace(task.job, seed=derive_seed(task.job.seed, "mixture", place))
            members += voters(grow(replace(task, job=job), recipe))
        return self.combine(task, members)

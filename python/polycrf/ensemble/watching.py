"""Which sequences each model has seen, whichever recipe trained or edited it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from polycrf import _core
from polycrf.crf import Fit, Job, Task
from polycrf.crf.training import Mask
from polycrf.ensemble.sampling import sequence_weights


@dataclass(frozen=True, eq=False)
class Watched(Task):
    """A task that notes each model's bag. Its copies by `replace` share the notes."""

    bags: dict[int, tuple[_core.Model, Mask]] = field(default_factory=dict)
    """By `base_id`, which is a model's own only while the model is kept."""

    @classmethod
    def of(cls, task: Task) -> "Watched":
        """`task`, watched from now on if it is not yet."""
        return task if isinstance(task, Watched) else cls(**vars(task))

    def fit_all(self, count: int, make: Callable[[int], Job]) -> list[Fit]:
        bags: dict[int, Mask] = {}

        def job(member: int) -> Job:
            made = make(member)
            bags[member] = sequence_weights(made) > 0
            return made

        fits = super().fit_all(count, job)
        self.bags.update({fit.model.base_id: (fit.model, bags[i]) for i, fit in enumerate(fits)})
        return fits

    def inherit(self, clone: _core.Model, source: _core.Model) -> None:
        """Note that `clone` has seen what `source` has."""
        if source.base_id in self.bags:
            self.bags.setdefault(clone.base_id, (clone, self.bag_of(source)))

    def bag_of(self, model: _core.Model) -> Mask:
        """A model that was computed from others, as a pool is, has seen everything."""
        noted = self.bags.get(model.base_id)
        return noted[1] if noted else sequence_weights(self.job) > 0

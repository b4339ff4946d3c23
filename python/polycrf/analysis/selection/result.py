"""What feature selection gives."""

from dataclasses import asdict, dataclass
from typing import Any

from polycrf.analysis.selection.methods import Step
from polycrf.analysis.selection.parts import Cost
from polycrf.analysis.usage import Usage
from polycrf.features import Only, save_features
from polycrf.files import StrPath
from polycrf.text.printing import aligned


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The chosen features and how they were found. Give `features` to `polycrf.train`."""

    method: str
    metric: str
    features: Only
    score: float
    """The held-out score of the chosen features."""
    score_with_all: float
    """That of every class together."""
    runs: list[list[Step]]
    chosen: list[str]
    toxic: list[str]
    usage: Usage
    costs: dict[str, Cost]
    """Empty unless they were asked for."""

    @property
    def steps(self) -> list[Step]:
        """The steps of the first run."""
        return self.runs[0]

    def save(self, path: StrPath) -> None:
        """Write the chosen features for `polycrf train --features`."""
        save_features(self.features, path)

    def to_dict(self) -> dict[str, Any]:
        classes = self.usage.to_dict()
        for name, cost in self.costs.items():
            classes[name]["cost"] = asdict(cost)
        runs = [list(map(asdict, run)) for run in self.runs]
        facts = ("method", "metric", "score", "score_with_all", "chosen", "toxic")
        return {name: getattr(self, name) for name in facts} | {
            "steps": runs[0],
            "further_runs": runs[1:],
            "classes": classes,
        }

    def __repr__(self) -> str:
        return f"<Selection of {len(self.chosen)} classes: {self.metric} {self.score:.4f}>"

    def __str__(self) -> str:
        timed = ("extract ms", "decode ms") if self.costs else ()
        rows = [("", "class", self.metric, "change", "instances", "tokens", "weight", *timed, "")]
        usage = self.usage.cells()
        for number, step in enumerate(self.steps, start=1):
            name, cost = step.name, self.costs.get(step.name)
            times = [f"{1000 * seconds:.0f}" for seconds in asdict(cost).values()] if cost else []
            note = "toxic" if name in self.toxic else "chosen" if name in self.chosen else ""
            if step.instances is not None:
                note = f"{note:6}  {len(step.instances)} for {step.transition}"
            scores = f"{100 * step.score:.2f}", f"{100 * step.change:+.2f}"
            rows.append((str(number), name, *scores, *usage[name], *times, note))
        summary = (
            f"{self.metric} is {100 * self.score:.2f} with the {len(self.chosen)} chosen, and"
            f" {100 * self.score_with_all:.2f} with all {len(self.usage.classes)} classes."
        )
        if self.costs:
            summary += " Times are for a million tokens."
        return f"{aligned(rows, '><>>>><' + '>' * len(timed) + '<')}\n\n{summary}"

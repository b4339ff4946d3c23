"""The parameters of `CRF`, and the protocol by which scikit-learn reads and sets them."""

import inspect
import math
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields, is_dataclass, replace
from numbers import Real
from typing import Any, Self

from polycrf.checks import check_count
from polycrf.crf import Recipe, Settings
from polycrf.crf.training import check_threads
from polycrf.errors import InputError, InputWarning
from polycrf.estimator.monitor import Metric
from polycrf.files import StrPath


@dataclass(eq=False, repr=False)
class Parameters:
    """Those of sklearn-crfsuite in its order, then our own. They are checked by `fit`."""

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    # These two have no effect: there is one line search.
    linesearch: str | None = None
    max_linesearch: int | None = None
    # These belong to CRFsuite's other algorithms, and are refused.
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None

    verbose: bool = False
    model_filename: StrPath | None = None
    """Where `fit` saves the model; before a fit, a model to open, ours or CRFsuite's."""
    keep_tempfiles: bool = False
    trainer_cls: type | None = None
    _: KW_ONLY
    transition_classes: Collection[str] | None = None
    random_start: float | None = None
    learning_rate: float | None = None
    label_costs: Mapping[str | tuple[str, str], float] | None = None
    """The margin by which a true label should beat every other, or `(true, other)` that one."""
    warm_start: bool = False
    """Whether `fit` starts from the weights of the fit before."""
    early_stopping: bool | Metric = False
    """Keep the iteration with the best likelihood of the dev data, or `metric(true, found)`."""
    n_iter_no_change: int = 10
    """Early stopping ends training after this many iterations that are no better."""
    ensemble: Recipe | None = None
    seed: int = 0
    threads: int | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name; if `deep`, also the ensemble's, as `ensemble__members`."""
        own = {name: getattr(self, name) for name in self._defaults()}
        if deep and is_dataclass(recipe := own.get("ensemble")):
            own |= {f"ensemble__{f.name}": getattr(recipe, f.name) for f in fields(recipe)}
        return own

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters for the next fit."""
        # Sorting puts an ensemble before its own parameters.
        for name, value in sorted(parameters.items(), key=lambda item: item[0]):
            if name not in (known := self.get_params()):
                raise InputError(f"CRF has no parameter {name!r}; it has {', '.join(known)}")
            if inner := name.partition("__")[2]:
                self.ensemble = replace(known["ensemble"], **{inner: value})
            else:
                setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        values = ((name, getattr(self, name), usual) for name, usual in self._defaults().items())
        given = (f"{name}={value!r}" for name, value, usual in values if repr(value) != repr(usual))
        return f"{type(self).__name__}({', '.join(given)})"

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        """What the constructor takes. A subclass's `**keywords` stand for our own parameters."""
        found: dict[str, Any] = {}
        for name, own in inspect.signature(cls).parameters.items():
            if own.kind is own.VAR_KEYWORD:
                found = Parameters._defaults() | found
            elif own.kind is not own.VAR_POSITIONAL:
                found[name] = own.default
        return found

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        # A classifier's folds would be stratified, which needs one label for each sequence.
        return Tags(None, TargetTags(required=True), input_tags=InputTags(two_d_array=False))

    def _settings(self) -> Settings:
        """The settings of training, with CRFsuite's defaults, once all parameters are checked."""
        given: dict[str, Any] = {"all_possible_states": False, "all_possible_transitions": False}
        for field in fields(Settings):
            if (value := getattr(self, field.name, None)) is not None:
                given[field.name] = _as_crfsuite_reads(field.name, value)
        settings, names = Settings(**given), [field.name for field in fields(Parameters)]
        for name in names[names.index("calibration_eta") : names.index("verbose")]:
            if getattr(self, name) is not None:
                raise InputError(
                    f"{name} belongs to an algorithm of CRFsuite's; ours are 'lbfgs' and 'adagrad'"
                )
        if not isinstance(self.ensemble, Recipe | None):
            raise InputError(
                f"ensemble must be a recipe, such as Bagging(50), not {self.ensemble!r}"
            )
        check_count("n_iter_no_change", self.n_iter_no_change)
        check_threads(self.threads)
        if self.trainer_cls is not None:
            message = "trainer_cls has no effect: follow training with fit(..., callback=...)"
            warnings.warn(message, InputWarning, stacklevel=4)
        return settings


def _as_crfsuite_reads(name: str, value: Any) -> Any:
    if isinstance(value, str) and name == "algorithm":
        return value.lower()
    if isinstance(value, str) and name != "transition_classes":
        with suppress(ValueError):  # `Settings` says what is wrong with any other text.
            value = float(value)
    if name == "min_freq" and isinstance(value, Real):
        return max(0.0, float(value))  # there, a negative one keeps features with negative sums
    if name in ("max_iterations", "num_memories", "period") and isinstance(value, Real):
        value = int(float(value)) if math.isfinite(value) else value
    return None if name == "max_iterations" and value == 0 else value

"""Models whose parameters differ between conditions, and many models as columns of values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.response_history import OF_HISTORY, HistoryValues, OfHistory, options_of
from chrest_sim.core.model.response_stage import (
    BIAS,
    LAPSE,
    OF_RATINGS,
    SCALING,
    SUPPLIED,
    StageValues,
    applied_names,
)
from chrest_sim.core.model.space import Space
from chrest_sim.core.model.theory import Model, require_model
from chrest_sim.core.names import as_spelt
from chrest_sim.core.types import Bools, Floats, Ints

SEPARATOR = "@"


@attrs.frozen
class PerCondition:
    """Values by name: ``sensitivity@size`` holds in the condition or experiment ``size``."""

    theory: type[Model]
    given: Mapping[str, Any] = attrs.field(hash=False)

    @property
    def name(self) -> str:
        return self.theory.name

    def parameter_name(self, name: str) -> str:
        return as_spelt(name, self.given, f"{self.name} parameter")

    def values(self) -> dict[str, Any]:
        return dict(self.given)

    def with_values(self, values: Mapping[str, Any]) -> "PerCondition":
        changes = {self.parameter_name(name): value for name, value in values.items()}
        return PerCondition(self.theory, {**self.given, **changes})

    def for_condition(self, experiment: str, condition: str) -> Model:
        return self.theory(**values_in(self.theory, self.given, experiment, condition))


def values_in(
    theory: type[Model], given: Mapping[str, Any], experiment: str, condition: str
) -> dict[str, Any]:
    parts = [(*key.partition(SEPARATOR), value) for key, value in given.items()]
    here = "", experiment, condition
    values = {name: value for name, _, where, value in parts if where in here}
    for name in {name for name, *_ in parts} - values.keys():
        raise InputError(f"This {theory.name} model has no {name} for condition {condition!r}.")
    return values


AnyModel = Model | PerCondition


def model_of(theory: type[Model], values: Mapping[str, Any]) -> AnyModel:
    if any(SEPARATOR in name for name in values):
        return PerCondition(theory, values)
    return theory(**values)


def theory_of(model: AnyModel) -> type[Model]:
    return model.theory if isinstance(model, PerCondition) else type(model)


def require_able_in(model: AnyModel, experiments: Sequence[Experiment]) -> None:
    """Refuse anything but a model that can do all these experiments."""
    places = [(each.name, condition) for each in experiments for condition in each.conditions]
    if not isinstance(model, PerCondition):
        return require_model(model, [condition.design for _, condition in places])
    for experiment, condition in places:
        require_model(model.for_condition(experiment, condition.group), [condition.design])
    return None


def values_used(model: AnyModel, designs: Iterable[Design]) -> dict[str, Any]:
    """Return a model's values, but for those that are idle in all these designs."""
    theory, designs = theory_of(model), list(designs)
    values = [(key, key.partition(SEPARATOR)[0], value) for key, value in model.values().items()]
    options = options_of(theory.parameters) if any(d.is_plain_choice for d in designs) else ()
    used = theory.used_in(designs, given=(name for _, name, v in values if name in options and v))
    return {key: value for key, name, value in values if name in used}


@cache
def _applied_names(theory: type[Model]) -> dict[str, str]:
    return applied_names(theory.parameters)


@attrs.frozen(eq=False)
class ModelSet:
    """The values that the models share are ``fixed``. Each of the others is an array.

    ``prepared`` is the engine's. It serves all of a person's sessions, so no set is copied idly.
    """

    theory: type[Model]
    size: int
    fixed: Mapping[str, Any]
    varied: Mapping[str, Any]
    prepared: dict[object, Any] = attrs.field(factory=dict, init=False, repr=False)

    @classmethod
    def at(cls, theory: type[Model], space: Space, points: Floats) -> "ModelSet":
        fixed = {
            name: theory.parameters[name.partition(SEPARATOR)[0]].check(value, name)
            for name, value in space.fixed.items()
        }
        return cls(theory, len(points), fixed, space.arrays(points))

    @classmethod
    def of(cls, models: "Sequence[AnyModel] | ModelSet") -> "ModelSet":
        if isinstance(models, ModelSet):
            return models
        theory, rows = theory_of(models[0]), [model.values() for model in models]
        varied = {}
        for name in rows[0]:
            check = theory.parameters[name.partition(SEPARATOR)[0]].check
            varied[name] = np.fromiter((check(row[name], name) for row in rows), object)
        return cls(theory, len(rows), {}, varied)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: slice | Ints) -> "ModelSet":
        every = np.arange(self.size)
        if np.array_equal(every[rows], every):
            return self
        varied = {name: values[rows] for name, values in self.varied.items()}
        return ModelSet(self.theory, len(every[rows]), self.fixed, varied)

    def __iter__(self) -> Iterator[Any]:
        columns = {name: values.tolist() for name, values in self.varied.items()}
        for row in range(self.size):
            own = {name: values[row] for name, values in columns.items()}
            yield model_of(self.theory, {**own, **self.fixed})

    def for_condition(self, experiment: str, condition: str) -> "ModelSet":
        if not any(SEPARATOR in name for name in (*self.varied, *self.fixed)):
            return self
        here = values_in(self.theory, {**self.varied, **self.fixed}, experiment, condition)
        varied = {name: v for name, v in here.items() if isinstance(v, np.ndarray)}
        return ModelSet(self.theory, self.size, {k: here[k] for k in here.keys() - varied}, varied)

    def value(self, name: str, row: int) -> Any:
        if name in self.varied:
            return self.varied[name][row : row + 1].tolist()[0]
        parameter = self.theory.parameters[name]
        return self.fixed[name] if name in self.fixed else parameter.check(parameter.default, name)

    @property
    def lapses(self) -> Floats:
        """Each model's chance of a lapse."""
        return np.full(self.size, self._applied(LAPSE), float)

    def rating_stages(self) -> Floats:
        """Return the intercept, slope and noise of each model's ratings: [3, model]."""
        return np.array([np.full(self.size, self._column(name), float) for name in OF_RATINGS])

    def stages(self, design: Design) -> StageValues:
        """Return the values of each model's response stage. Equal biases are 1."""
        scaling = np.full(self.size, self._applied(SCALING), float)
        bias, given = np.ones((self.size, len(design.categories))), self._applied(BIAS)
        declared: Any = self.theory.parameters.get(_applied_names(self.theory).get(BIAS, ""))
        if isinstance(given, np.ndarray) and given.dtype == object:
            for row, own in enumerate(given):
                bias[row] = declared.in_design(own, design) or 1
        elif isinstance(given, np.ndarray):
            bias[:] = given
        elif given is not None:
            bias[:] = declared.in_design(given, design) or 1
        lapse = self.lapses
        is_neutral = (scaling == 1) & (bias == 1).all(axis=1) & (lapse == 0)
        return StageValues(scaling, bias, lapse, is_neutral)

    def has_history_in(self, design: Design) -> bool:
        """Whether earlier responses may sway the next.

        An option that is searched or declared counts even at 0, so that one program serves all.
        """
        options = options_of(self.theory.parameters) if design.is_plain_choice else []
        if any(self.theory.parameters[name].free for name in options):
            return True
        fixed = (v for k, v in self.fixed.items() if k.partition(SEPARATOR)[0] in options)
        varied = (v for k, v in self.varied.items() if k.partition(SEPARATOR)[0] in options)
        return any(fixed) or any(column.dtype != object or column.any() for column in varied)

    def histories(self) -> Floats:
        """Return each model's :class:`HistoryValues`, as a row."""
        found = np.empty((self.size, len(HistoryValues._fields)))
        for column, (name, usual) in enumerate(OF_HISTORY.items()):
            is_of_stage = isinstance(self.theory.parameters.get(name), OfHistory)
            found[:, column] = self._column(name) if is_of_stage else usual.default
        return found

    def have(self, values: Mapping[str, Any]) -> Bools:
        """Mark the models that have all these values."""
        found = np.ones(self.size, bool)
        for name, value in values.items():
            column = self.varied.get(name)
            if column is None:
                found &= self.value(name, 0) == value
            elif column.ndim == 1 and column.dtype != object:
                found &= column == value
            else:
                found &= [self.value(name, row) == value for row in range(self.size)]
        return found

    def _column(self, name: str) -> Any:
        """Return a parameter's value in each model, or the one that they share."""
        return self.varied[name] if name in self.varied else self.value(name, 0)

    def _applied(self, usual: str) -> Any:
        """Do so for a parameter of the response stage, whatever the theory calls it."""
        name = _applied_names(self.theory).get(usual)
        return SUPPLIED[usual].default if name is None else self._column(name)

    def numbers(self, design: Design) -> dict[str, Any]:
        """Return each parameter as compiled code holds it, for every model or once for all."""
        found = {}
        for name, parameter in self.theory.parameters.items():
            if parameter.as_numbers(parameter.default, design) is None:
                continue
            column = self.varied.get(name)
            if column is None or column.dtype == object:
                values = [self.value(name, 0)] if column is None else column
                column = np.array([parameter.as_numbers(value, design) for value in values])
            found[name] = column
        return found

"""Many models of one theory as columns of values, so that a search need not make each one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.per_condition import (
    SEPARATOR,
    AnyModel,
    model_of,
    theory_of,
    values_in,
)
from chrest_sim.core.model.space import Space
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats, Ints


@attrs.frozen(eq=False)
class ModelSet:
    """The values that the models share are ``fixed``. Each of the others is an array."""

    theory: type[Model]
    size: int
    fixed: Mapping[str, Any]
    varied: Mapping[str, Any]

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
        varied = {name: values[rows] for name, values in self.varied.items()}
        return ModelSet(self.theory, len(np.arange(self.size)[rows]), self.fixed, varied)

    def __iter__(self) -> Iterator[Any]:
        columns = {name: values.tolist() for name, values in self.varied.items()}
        for row in range(self.size):
            own = {name: values[row] for name, values in columns.items()}
            yield model_of(self.theory, {**own, **self.fixed})

    def for_condition(self, experiment: str, condition: str) -> "ModelSet":
        here = values_in(self.theory, {**self.varied, **self.fixed}, experiment, condition)
        varied = {name: v for name, v in here.items() if isinstance(v, np.ndarray)}
        return ModelSet(self.theory, self.size, {k: here[k] for k in here.keys() - varied}, varied)

    def value(self, name: str, row: int) -> Any:
        if name in self.varied:
            return self.varied[name][row : row + 1].tolist()[0]
        parameter = self.theory.parameters[name]
        return self.fixed[name] if name in self.fixed else parameter.check(parameter.default, name)

    def numbers(self, design: Design) -> dict[str, Any]:
        """Return each parameter as compiled code holds it, for every model or once for all."""
        found = {}
        for name, parameter in self.theory.parameters.items():
            column = self.varied.get(name)
            if column is None or column.dtype == object:
                values = [self.value(name, 0)] if column is None else column
                column = np.array([parameter.as_numbers(value, design) for value in values])
            if parameter.as_numbers(parameter.default, design) is not None:
                found[name] = column
        return found

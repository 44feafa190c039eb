"""A theory as a study searches it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment import Condition
from chrest_sim.core.model import Model, require_model, require_same_labels, require_theory
from chrest_sim.core.parameters import Lapse, Parameter, Range
from chrest_sim.core.per_condition import SEPARATOR
from chrest_sim.core.space import Gene, Space
from chrest_sim.core.stimuli import Design


def as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@attrs.frozen
class Rival:
    """The parameters that the theory marks as free are searched, unless ``fixed``.

    So are those named in ``free``, those given ``ranges`` of their own, and those that have a
    value ``per_condition``. Variants of one theory need a ``name``.
    """

    theory: type[Model]
    free: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    fixed: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True)
    ranges: Mapping[str, Range] = attrs.field(factory=dict, kw_only=True)
    per_condition: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    name: str = attrs.field(default="", kw_only=True)

    def __attrs_post_init__(self) -> None:
        require_theory(self.theory)
        object.__setattr__(self, "name", self.name or self.theory.name)

    def with_fixed(self, values: Mapping[str, Any], name: str) -> "Rival":
        """Return a variant in which these parameters are fixed too."""
        named = self.theory.parameter_name
        fixed = {named(key): value for key, value in (*self.fixed.items(), *values.items())}
        return attrs.evolve(
            self,
            name=name,
            fixed=fixed,
            free=[key for key in self.free if named(key) not in fixed],
            ranges={key: ends for key, ends in self.ranges.items() if named(key) not in fixed},
            per_condition=[key for key in self.per_condition if named(key) not in fixed],
        )

    def space(self, conditions: Sequence[Condition], *, likelihood: bool = False) -> Space:
        """Return what is searched, or refuse conditions that the theory cannot do."""
        searched = self._searched(likelihood)
        base = self.theory().with_values(self.fixed)
        groups: dict[str, list[Design]] = {}
        for condition in conditions:
            groups.setdefault(condition.group, []).append(condition.design)
        designs = [condition.design for condition in conditions]
        require_model(base, designs)
        apart = set(map(self.theory.parameter_name, self.per_condition)) if len(groups) > 1 else ()
        genes: list[Gene] = []
        for name, parameter in searched.items():
            copies = {f"{name}{SEPARATOR}{group}": each for group, each in groups.items()}
            for label, shared in copies.items() if name in apart else [(name, designs)]:
                require_same_labels(f"{self.name}.{label}", parameter, shared)
                genes += parameter.genes(label, shared[0])
        return Space(tuple(genes), {k: v for k, v in base.values().items() if k not in searched})

    def _searched(self, likelihood: bool) -> dict[str, Parameter]:
        named = self.theory.parameter_name
        fixed = set(map(named, self.fixed))
        ranges = {named(name): bounds for name, bounds in self.ranges.items()}
        freed = {*map(named, (*self.free, *self.per_condition)), *ranges}
        for name in sorted(fixed & freed):
            raise InputError(f"{self.name}.{name} is both fixed and searched. Choose one.")
        return {
            name: each.within(ranges[name], f"{self.name}.{name}") if name in ranges else each
            for name, each in self.theory.parameters.items()
            if name in freed
            or (name not in fixed and (each.free or (likelihood and isinstance(each, Lapse))))
        }

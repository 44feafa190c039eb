"""A theory as a study searches it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment import Experiment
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
    value ``per_condition`` or ``per_experiment``. Variants of one theory need a ``name``.
    """

    theory: type[Model]
    free: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    fixed: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True)
    ranges: Mapping[str, Range] = attrs.field(factory=dict, kw_only=True)
    per_condition: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    per_experiment: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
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
            per_experiment=[key for key in self.per_experiment if named(key) not in fixed],
        )

    def space(self, experiments: Sequence[Experiment], *, likelihood: bool = False) -> Space:
        """Return what is searched, or refuse experiments that the theory cannot do."""
        base = self.theory().with_values(self.fixed)
        searched = self._searched(base, likelihood)
        designs = [condition.design for each in experiments for condition in each.conditions]
        require_model(base, designs)
        genes: list[Gene] = []
        for name, parameter in searched.items():
            for label, shared in self._copies(name, experiments).items():
                require_same_labels(f"{self.name}.{label}", parameter, shared)
                genes += parameter.genes(label, shared[0])
        return Space(tuple(genes), {k: v for k, v in base.values().items() if k not in searched})

    def _copies(self, name: str, experiments: Sequence[Experiment]) -> dict[str, list[Design]]:
        """Return the label of each value that a parameter has, and the designs that share it."""
        by_condition = name in map(self.theory.parameter_name, self.per_condition)
        by_experiment = name in map(self.theory.parameter_name, self.per_experiment)
        names, groups = {each.name for each in experiments}, dict[str, list[Design]]()
        for experiment in experiments:
            for condition in experiment.conditions:
                if (by_condition or by_experiment) and condition.group in names - {experiment.name}:
                    raise InputError(f"{condition.group!r} is an experiment too. Rename either.")
                where = condition.group if by_condition else experiment.name * by_experiment
                groups.setdefault(where, []).append(condition.design)
        return {f"{name}{SEPARATOR}{k}" if len(groups) > 1 else name: v for k, v in groups.items()}

    def _searched(self, base: Model, likelihood: bool) -> dict[str, Parameter]:
        named, declared = self.theory.parameter_name, self.theory.parameters
        fixed = set(map(named, self.fixed))
        ranges = {named(name): bounds for name, bounds in self.ranges.items()}
        freed = {*map(named, (*self.free, *self.per_condition, *self.per_experiment)), *ranges}
        for name in sorted(fixed & freed):
            raise InputError(f"{self.name}.{name} is both fixed and searched. Choose one.")
        usual = {k for k, v in declared.items() if v.free or (likelihood and isinstance(v, Lapse))}
        usual -= fixed
        for name, (choice, option) in self.theory.only_with.items():
            if choice not in usual | freed and getattr(base, choice) != option:
                usual.discard(name)
        return {
            name: each.within(ranges[name], f"{self.name}.{name}") if name in ranges else each
            for name, each in declared.items()
            if name in usual | freed
        }

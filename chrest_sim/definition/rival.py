"""A theory as a study searches it."""

from bisect import bisect
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.errors import InputError, require_distinct
from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.model_set import SEPARATOR
from chrest_sim.core.model.parameters import Choice, Parameter, Range, Real, Weights
from chrest_sim.core.model.response_history import OPTIONS, options_of
from chrest_sim.core.model.response_stage import (
    BIAS,
    LAPSE,
    OF_RATINGS,
    SCALING,
    SUPPLIED,
    SuppliedLapse,
    applied_names,
)
from chrest_sim.core.model.sizes import Sizes
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.core.model.theory import Model, require_model, require_same_labels, require_theory
from chrest_sim.core.names import look_up, plain
from chrest_sim.definition.probing import redundant, shortened
from chrest_sim.tasks.task import Task

LARGEST_COUNT = 1_000_000


def as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _refusal(model: Model, designs: Iterable[Design]) -> str:
    try:
        for design in designs:
            model.check(design)
    except InputError as error:
        return str(error)
    return ""


def _tied(
    genes: Sequence[Gene], parameter: Parameter, design: Design, groups: Sequence[Sequence[str]]
) -> list[Gene]:
    if not isinstance(parameter, Weights):
        raise InputError(f"{genes[0].name} is a single value, so it has nothing to tie.")
    labels = parameter.labels(design)
    known = {label: place for place, label in enumerate(labels)}
    sets = [sorted(look_up(n, known, parameter.per) for n in each) for each in groups or [labels]]
    require_distinct((labels[place] for each in sets for place in each), "tied names")
    sets += [[place] for place in known.values() if not any(place in each for each in sets)]
    return [
        attrs.evolve(
            max((genes[place] for place in each), key=lambda gene: gene.high),
            name=f"{genes[0].parameter}[{'='.join(labels[place] for place in each)}]",
            typical=sum(genes[place].typical for place in each) if genes[0].kind == "weight" else 1,
            places=tuple(each),
        )
        for each in sorted(filter(None, sets))
    ]


@attrs.frozen
class Rival:
    """The parameters that the theory marks as free are searched, unless ``fixed``.

    So are those named in ``free``, those given ``ranges`` of their own, and those that have a
    value ``per_condition`` or ``per_experiment``. ``tied`` lists, for a set of weights or amounts,
    groups of attributes that share a value; an empty list ties all. In a population, a
    parameter may vary ``by`` a column of the data. Variants need a ``name``. One that is
    ``optional`` is left out of a study in which it can do no task, and any other is refused.
    """

    theory: type[Model]
    free: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    fixed: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True)
    ranges: Mapping[str, Range] = attrs.field(factory=dict, kw_only=True)
    per_condition: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    per_experiment: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    tied: Mapping[str, Sequence[Sequence[str]]] = attrs.field(factory=dict, kw_only=True)
    by: Mapping[str, str] = attrs.field(factory=dict, kw_only=True)
    name: str = attrs.field(default="", kw_only=True)
    optional: bool = attrs.field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        require_theory(self.theory)
        named = self.theory.parameter_name
        object.__setattr__(self, "by", {named(key): column for key, column in self.by.items()})
        for name in self.by:
            if isinstance(self.theory.parameters[name], Choice):
                raise InputError(f"{name} is no number, so it has no contrast. Leave out by.")
            if name in map(named, (*self.per_condition, *self.per_experiment)):
                raise InputError(f"{name} has a value for each condition already. Leave out by.")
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
            tied={key: each for key, each in self.tied.items() if named(key) not in fixed},
            by={key: column for key, column in self.by.items() if key not in fixed},
            per_condition=[key for key in self.per_condition if named(key) not in fixed],
            per_experiment=[key for key in self.per_experiment if named(key) not in fixed],
        )

    def as_declared(self) -> "Rival":
        """Return the rival with the ranges that its theory declares, neither scaled nor widened."""
        searched = self._searched(self.theory().with_values(self.fixed))
        ranges = {k: v.search for k, v in searched.items() if isinstance(v, Real) and v.search}
        return attrs.evolve(self, ranges=ranges)

    def has_history(self, space: Space | None = None) -> bool:
        """Whether earlier responses may sway the next, in its own space or in this one."""
        base = self.theory().with_values(self.fixed)
        searched, fixed = (
            (space.columns, space.fixed) if space else (self._searched(base), base.values())
        )
        options = options_of(self.theory.parameters)
        named = (key for key in (*searched, *fixed) if key.partition(SEPARATOR)[0] in options)
        return any(key in searched or fixed[key] for key in named)

    def obstacle(self, task: Task) -> str:
        """Say why the theory cannot do a task, if so. A fault of a fixed value is not that."""
        theory, measure = self.theory, task.measure
        designs = {id(each.design): each.design for each in task.experiment.conditions}.values()
        refusal = _refusal(theory().with_values(self.fixed), designs)
        if refusal and _refusal(theory(), designs):
            return refusal
        given = {name for design in designs for name in theory.quantities_in(design)}
        is_absent = {*measure.quantities} - given or (
            measure.is_density and not theory.time_quantities
        )
        if is_absent and (lacking := measure.lacking(np.array([np.nan]))):
            return f"{self.name} cannot do the task {task.name!r}: {lacking}"
        return ""

    def space(
        self,
        experiments: Sequence[Experiment],
        *,
        likelihood: bool = False,
        response_stage: bool = False,
        response_ms: float = 0,
        probed: Condition | None = None,
    ) -> Space:
        """Return what is searched, or refuse experiments that the theory cannot do.

        Default ranges suit the stimuli, and people whose slowest mean time is ``response_ms``. What
        the response stage would add to the theory is found in the condition that is ``probed``.
        """
        base = self.theory().with_values(self.fixed)
        designs = [condition.design for each in experiments for condition in each.conditions]
        require_model(base, designs)
        given = (*self.fixed, *self.free, *self.per_condition, *self.per_experiment)
        given += tuple(key for key in (*self.ranges, *self.by) if plain(key) in OPTIONS)
        used = self.theory.used_in(designs, given=map(self.theory.parameter_name, given))
        stage = self._stage_offered(designs, likelihood, response_stage)
        if stage and (response_stage or not is_built_in(self.theory)):
            stage -= self._redundant(base, used, probed or experiments[0].conditions[0], likelihood)
        searched = {k: v for k, v in self._searched(base, stage).items() if k in used}
        genes: list[Gene] = []
        fixed = {name: getattr(base, name) for name in used if name not in searched}
        ties = {self.theory.parameter_name(name): groups for name, groups in self.tied.items()}
        for name, parameter in searched.items():
            for label, shared in self._copies(name, experiments).items():
                own = [condition.design for condition in shared]
                if self._is_held_equal(name, own[0]):
                    fixed[label] = None
                    continue
                require_same_labels(f"{self.name}.{label}", parameter, own)
                found = parameter.genes(label, own[0], base, Sizes.of(shared, response_ms))
                genes += _tied(found, parameter, own[0], ties[name]) if name in ties else found
        return Space(tuple(genes), fixed)

    def limits(self, space: Space, designs: Sequence[Design]) -> list[Range]:
        """Return how far each gene could legally go."""
        found = []
        for gene in space.genes:
            name = gene.parameter.partition(SEPARATOR)[0]
            low, high = self.theory.parameters[name].limits
            if gene.kind == "integer":
                # A count can make a model too large, which the theory's check then refuses.
                beyond = range(int(gene.high) + 1, int(min(high, LARGEST_COUNT)) + 1)
                high = gene.high + bisect(beyond, False, key=partial(self._refuses, designs, name))
            found.append((low, high))
        return found

    def _refuses(self, designs: Sequence[Design], name: str, value: int) -> bool:
        try:
            return bool(_refusal(self.theory().with_values({**self.fixed, name: value}), designs))
        except InputError:
            return True

    def _is_held_equal(self, name: str, design: Design) -> bool:
        """Whether these are weights of counterbalanced attributes, which the study did not free."""
        parameter, named = self.theory.parameters[name], self.theory.parameter_name
        freed = (*self.free, *self.per_condition, *self.per_experiment, *self.tied, *self.ranges)
        is_of_attributes = isinstance(parameter, Weights) and parameter.per == "attribute"
        return is_of_attributes and design.counterbalanced and name not in map(named, freed)

    def _cannot_share(self, name: str, conditions: Iterable[Condition]) -> bool:
        """Whether these are weights of things that the conditions do not have in common."""
        if not isinstance(parameter := self.theory.parameters[name], Weights):
            return False
        designs = {id(each.design): each.design for each in conditions}.values()
        kinds = {(frozenset(parameter.labels(d)), self._is_held_equal(name, d)) for d in designs}
        return len(kinds) > 1

    def _copies(self, name: str, experiments: Sequence[Experiment]) -> dict[str, list[Condition]]:
        """Return the label of each value that a parameter has, and the conditions that share it."""
        named = self.theory.parameter_name
        by_experiment = name in map(named, self.per_experiment) or self._cannot_share(
            name, (condition for each in experiments for condition in each.conditions)
        )
        names, groups = {each.name for each in experiments}, dict[str, list[Condition]]()
        for experiment in experiments:
            by_condition = name in map(named, self.per_condition) or self._cannot_share(
                name, experiment.conditions
            )
            for condition in experiment.conditions:
                if (by_condition or by_experiment) and condition.group in names - {experiment.name}:
                    raise InputError(f"{condition.group!r} is an experiment too. Rename either.")
                where = experiment.name if by_experiment else ""
                groups.setdefault(condition.group if by_condition else where, []).append(condition)
        return {f"{name}{SEPARATOR}{k}" if len(groups) > 1 else name: v for k, v in groups.items()}

    def _stage_offered(self, designs: Sequence[Design], likelihood: bool, whole: bool) -> set[str]:
        """Name the parameters of the response stage to search, unless they are redundant.

        A likelihood needs a lapse, or a sure and wrong answer would make it infinite.
        """
        declared = self.theory.parameters
        lapse = applied_names(declared).get(LAPSE)
        names = {lapse} if lapse and (likelihood or whole) else set()
        if whole:
            # A theory may apply one of these itself, and then perhaps it has no range.
            names |= {
                k
                for k in (SCALING, BIAS, LAPSE)
                if k in declared and getattr(declared[k], "search", True)
            }
        if len({design.categories for design in designs}) > 1:
            names.discard(BIAS)
        return names

    def _redundant(
        self, base: Model, used: Sequence[str], condition: Condition, likelihood: bool
    ) -> set[str]:
        """Name those that would add nothing to the parameters that are searched or fixed."""
        applied, named = applied_names(base.parameters), self.theory.parameter_name
        history = [k for option in options_of(base.parameters) for k in OPTIONS[option]]
        own = [name for name in used if name not in (*applied.values(), *OF_RATINGS, *history)]
        searched, fixed = self._searched(base), {*map(named, self.fixed), *SUPPLIED}
        neutral = base.with_values({name: SUPPLIED[k].default for k, name in applied.items()})
        neutral = neutral.with_values({name: SUPPLIED[name].default for name in history})
        jobs = redundant(
            neutral,
            tuple(name for name in own if name in searched),
            tuple(name for name in own if name in fixed and name not in searched),
            shortened(condition),
        )
        found = {applied.get(job, job) for job in jobs}
        # A lapse that a theory asked for is always searched in a likelihood.
        if likelihood and not isinstance(base.parameters.get(LAPSE), SuppliedLapse):
            found.discard(applied.get(LAPSE, ""))
        return found

    def _searched(self, base: Model, stage: Collection[str] = ()) -> dict[str, Parameter]:
        named, declared = self.theory.parameter_name, self.theory.parameters
        fixed = set(map(named, self.fixed))
        ranges = {named(name): bounds for name, bounds in self.ranges.items()}
        freed = {*map(named, (*self.free, *self.per_condition, *self.per_experiment)), *ranges}
        freed |= {*map(named, self.tied), *self.by}
        if both := fixed & freed:
            raise InputError(f"{self.name}.{min(both)} is both fixed and searched. Choose one.")
        usual = {k for k, v in declared.items() if v.free or k in stage}
        usual |= {k for option in freed.intersection(options_of(declared)) for k in OPTIONS[option]}
        usual -= fixed
        for name, (choice, option) in self.theory.only_with.items():
            if choice not in usual | freed and getattr(base, choice) != option:
                usual.discard(name)
        return {
            name: each.within(ranges[name], f"{self.name}.{name}") if name in ranges else each
            for name, each in declared.items()
            if name in usual | freed
        }

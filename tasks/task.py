"""A task: an experiment, a measure, human data and a fitness function."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import (
    MAX_PARTICIPANTS,
    InputError,
    counts,
    require_distinct,
    require_kind,
    within,
)
from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.text_files import Source
from chrest_sim.core.types import Floats, Ints
from chrest_sim.tasks.cells import Cell, Layout
from chrest_sim.tasks.fitness import Fitness
from chrest_sim.tasks.measure import Measure, TrialMeasure
from chrest_sim.tasks.responses import ResponseCounts, cells_in
from chrest_sim.tasks.sampling import Sample, numbered

_EACH = {"item": "for each item", "block": "for each block", "trial": "on each trial"}


def _cell(key: Any) -> Cell:
    """Cells are named by text, so 1 stands for "1"."""
    pair = isinstance(key, (tuple, list)) and len(key) == 2
    return (str(key[0]), str(key[1])) if pair else str(key)


def _human_data(human: Mapping[Any, float] | None) -> dict[Cell, float]:
    """Take a dict or a pandas Series."""
    if human is None:
        return {}
    if not hasattr(human, "items"):
        raise InputError("Human data need their cells' names. Give them like {'E1': 0.78}.")
    data = {_cell(key): value for key, value in human.items()}
    if len(data) < len(human):
        require_distinct((_cell(key) for key, _ in human.items()), "cells of the human data")
    return data


def _pools(pools: Mapping[Any, Sequence[Any]]) -> dict[Cell, tuple[Cell, ...]]:
    return {_cell(key): tuple(map(_cell, members)) for key, members in pools.items()}


@attrs.frozen(slots=False)
class Task:
    """One behavioural test. Cells that have no ``human`` value are not scored.

    A fitness that needs no data takes None, and scores every cell. A human value that is named in
    ``pools`` is predicted by the mean of the cells listed there. With ``relative_to``, both people
    and models are taken as a percentage of their value there. ``account`` says which rows of the
    human data were used, and ``participants`` how many people gave them, in each condition.
    That number is ``assumed`` if no source gives it.
    ``sources`` are the files that they and the experiment were read from. Where every task of a
    study has a ``target`` fitness, the compromise is the model whose worst ratio to one is lowest.
    ``sampler`` finds the task's sample in the rows that it was made of, and ``counter`` each
    person's responses. In a replay, ``blocks`` may hold each condition's block of each trial, both
    counted from 1.
    """

    name: str
    experiment: Experiment
    measure: Measure
    human: Mapping[Cell, float] = attrs.field(converter=_human_data, hash=False)
    fitness: Fitness
    source: str = ""
    references: tuple[str, ...] = ()
    pools: Mapping[Cell, tuple[Cell, ...]] = attrs.field(
        factory=dict, converter=_pools, hash=False, kw_only=True
    )
    relative_to: Cell | None = attrs.field(
        default=None, converter=attrs.converters.optional(_cell), kw_only=True
    )
    account: str = attrs.field(default="", kw_only=True)
    sources: tuple[Source, ...] = attrs.field(default=(), kw_only=True, eq=False, repr=False)
    participants: int | None = attrs.field(
        default=None, kw_only=True, validator=attrs.validators.optional(counts(1, MAX_PARTICIPANTS))
    )
    assumed: bool = attrs.field(default=False, kw_only=True)
    target: float | None = attrs.field(default=None, kw_only=True)

    blocks: Mapping[str, Ints] = attrs.field(factory=dict, kw_only=True, eq=False, repr=False)
    sampler: "Callable[[Task], Sample | None] | None" = attrs.field(
        default=None, kw_only=True, eq=False, repr=False
    )
    counter: "Callable[[Task, Sequence[str]], ResponseCounts | None] | None" = attrs.field(
        default=None, kw_only=True, eq=False, repr=False
    )

    def __attrs_post_init__(self) -> None:
        with within(f"Task {self.name!r}"):
            require_kind("The experiment", self.experiment, Experiment, "five_four()")
            require_kind("The measure", self.measure, Measure, "ResponseTime('test')")
            require_kind("The fitness", self.fitness, Fitness, "SSE()")
            if self.human and not self.fitness.needs_data:
                raise InputError(f"The fitness {self.fitness.name} takes no human data. Give None.")
            numbers = all(issubclass(kind, Real) for kind in set(map(type, self.human.values())))
            values = np.array(list(self.human.values()) if numbers else [], dtype=float)
            if self.fitness.needs_data and not (values.size and np.isfinite(values).all()):
                raise InputError("Give it human data, all of them finite numbers.")
            object.__setattr__(self, "measure", self.measure.suited_to(values))
            if self.target is not None and not 0 < self.target < np.inf:
                raise InputError("A target must be a number above 0.")
            if self.assumed and not self.participants:
                raise InputError(
                    "Give the number of participants that is assumed, or leave out assumed."
                )
            if self.measure.is_density and not self.fitness.is_likelihood:
                raise InputError(f"{self.measure.name} needs the fitness log-likelihood.")
            if len(set(self.labels)) < len(self.labels):
                require_distinct(self.labels, "cells")
            if self.human:
                self.fitness.check(self.observed, self.measure)
            if self.human and self.fitness.on_measures_scale and self.relative_to is None:
                self.measure.check_human(self.observed)

    @classmethod
    def blank(cls, name: str, experiment: Experiment, measure: Measure, fitness: Fitness) -> "Task":
        """Return a task of shares that has no data yet, with a mere filler in every cell."""
        cells: dict[Cell, float] = {
            (condition.name, cell): 1.0 if fitness.is_likelihood else 0.5
            for condition in experiment.conditions
            for group in measure.groups(condition)
            for cell in measure.cells_of(group, condition.design.categories)
        }
        return cls(name, experiment, measure, cells, fitness)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.experiment, self.measure, list(self.human), self.pools, self.relative_to)

    @property
    def _conditions(self) -> list[Condition]:
        return [self.experiment.conditions[index] for index in self.layout.conditions]

    @property
    def labels(self) -> tuple[tuple[str, str], ...]:
        """For each scored value, the name of its condition and its own."""
        return self.layout.labels

    @cached_property
    def groups(self) -> tuple[tuple[str, str], ...]:
        """The labels, but with the same one for all the categories of an item or a trial."""
        if not self.measure.by_category:
            return self.labels
        of_cells: list[tuple[str, str]] = []
        for condition in self._conditions:
            for group in self.measure.groups(condition):
                of_cells += [(condition.name, group)] * len(condition.design.categories)
        own = [of_cells[member] for member in self.layout.members.tolist()]
        if not self.pools:
            return tuple(own)
        # The values that pool the same groups are one group, which has the first one's label.
        first: dict[frozenset[tuple[str, str]], tuple[str, str]] = {}
        spans = pairwise([*self.layout.starts.tolist(), len(own)])
        return tuple(
            first.setdefault(frozenset(own[start:stop]), label)
            for label, (start, stop) in zip(self.labels, spans, strict=True)
        )

    @cached_property
    def sequences(self) -> dict[int, Ints]:
        """By condition, the category that its one person gave in each trial, or -1.

        It is empty unless this is a likelihood of single trials, met in a known order. Ratings have
        one cell for a trial, so there it is 0.
        """
        layout, found, first = self.layout, {}, 0
        single = self.measure.keeps_trials_apart and len(layout.members) == len(layout.starts)
        if not (self.fitness.is_likelihood and single and self.observed.max() == 1):
            return {}
        given = np.sort(layout.members[self.observed > 0])
        for index, size in zip(layout.conditions, layout.sizes, strict=True):
            condition = self.experiment.conditions[index]
            own = given[slice(*given.searchsorted([first, first + size]))] - first
            trials, said = np.divmod(own, len(self.measure.variants(condition.design.categories)))
            varies = any(
                each.is_shuffled(True) or each.criterion or each.draws_answers
                for each in condition.phases
            )
            if varies or condition.design.is_drawn or (np.diff(trials) == 0).any():
                return {}
            found[index], first = np.full(condition.trials, -1), first + size
            start = condition.positions(condition.phase(self.measure.phase)).start
            found[index][start + trials] = said
        return found

    @property
    def is_of_single_trials(self) -> bool:
        """Whether each value is of one trial of a replay."""
        by_trial = getattr(self.measure, "by", "") == "trial" and not self.pools
        return self.experiment.is_replay and bool(self.human) and by_trial

    @cached_property
    def trials_each(self) -> Floats:
        """How many trials one participant has behind each value of a measure that averages them."""
        measure, layout = self.measure, self.layout
        assert isinstance(measure, TrialMeasure)
        trials = np.hstack(list(map(measure.trials_in, self._conditions))).repeat(layout.variants)
        if not self.pools:
            return trials[layout.members].astype(float)
        pools = np.split(layout.members, layout.starts[1:])
        return np.array([trials[np.unique(each)].sum() for each in pools], float)

    @property
    def is_of_shares(self) -> bool:
        """Whether each value is a share of some trials, or for a likelihood a count of them."""
        measure = self.measure
        return measure.possible == (0, 1) and measure.averages_trials and self.relative_to is None

    def sample_of_responses(self, responses: Floats) -> Sample | None:
        """Return the sample of values that are each a share of so many responses."""
        if not (self.is_of_shares and self.fitness.on_measures_scale):
            return None
        groups = numbered(self.groups)
        count = round(responses[np.unique(groups, return_index=True)[1]].sum())
        return Sample(unit="responses", count=count, responses=responses, groups=groups)

    @cached_property
    def sample(self) -> Sample | None:
        """The people or responses behind the human values, if the data say how many those are."""
        if not self.human or self.fitness.power is None:
            return None
        if self.is_of_single_trials and self.fitness.is_likelihood:
            who = {each.name: each.participant for each in self.experiment.conditions}
            owners = numbered([who[condition] for condition, _ in self.labels])
            if owners.any():
                return Sample(unit="people", count=int(owners.max()) + 1, owners=owners)
        elif self.sampler and (found := self.sampler(self)):
            return found
        if self.fitness.is_likelihood:
            return Sample(unit="responses", count=int(self.observed.sum()))
        if self.participants and self.is_of_shares and not self.experiment.is_replay:
            found = self.sample_of_responses(self.participants * self.trials_each)
            return attrs.evolve(found, assumed=self.assumed) if found else None
        return None

    @cached_property
    def response_counts(self) -> ResponseCounts | None:
        """The responses behind a likelihood, by person where the data name them."""
        if not self.fitness.is_likelihood:
            return None
        if self.counter and (found := self.counter(self, ())):
            return found
        if self.pools:
            return None
        cells = cells_in(self.layout)
        people = np.array([each.participant for each in self.experiment.conditions], object)
        entries = cells.assign(person=people[cells["condition"]], count=self.observed)
        factors = pd.DataFrame(index=entries.index)
        return ResponseCounts.of(
            self.experiment, self.measure, entries, factors, cells, {}, self.blocks
        )

    def response_counts_by(self, columns: Sequence[str]) -> ResponseCounts:
        """Return them with each one's level in some columns of the data."""
        if not columns and self.response_counts:
            return self.response_counts
        if self.counter and (found := self.counter(self, columns)):
            return found
        raise InputError(f"Task {self.name!r} has no table, so nothing can vary by {columns[0]!r}.")

    @property
    def has_measurements(self) -> bool:
        """Whether the human data are values that a model could give, and not just ranks."""
        return bool(self.human) and (self.fitness.on_measures_scale or self.fitness.is_likelihood)

    @cached_property
    def observed(self) -> Floats:
        values, reference = np.array(list(self.human.values()), dtype=float), self.layout.reference
        if reference is None:
            return values
        if not (values[reference] > 0 and self.fitness.on_measures_scale):
            raise InputError("relative_to needs a value above 0, and a fitness such as sse.")
        return values if values[reference] == 100 else 100 * values / values[reference]

    @property
    def slowest_ms(self) -> float:
        """The longest of the human values if they are times, and else 0.

        Of single trials it is the mean: ranges that reach the one longest would hold few models
        that beat a guess.
        """
        if self.measure.is_density:
            return float(getattr(self.measure, "mean_ms", 0.0))
        timed = self.measure.unit == "ms" and self.has_measurements and self.relative_to is None
        return float(self.observed.max()) if timed else 0.0

    @property
    def unit(self) -> str:
        return self.fitness.unit(self.measure.unit if self.relative_to is None else "%")

    @property
    def measured(self) -> str:
        reference = self.layout.reference
        relative = "" if reference is None else f", % of {self.labels[reference][0]}"
        return self.measure.label + relative

    @property
    def in_words(self) -> list[str]:
        """What is fitted, as a paper names it: the measure, and phrases that say of what."""
        phrases, by = [self.measure.in_words], getattr(self.measure, "by", "all")
        conditions = self._conditions
        if self.pools:
            phrases.append(self._pools_in_words())
        elif self.experiment.is_replay and by == "trial":
            phrases.append(f"on each {self._kind_of_trial()}")
        else:
            is_of_exposures = by == "item" and conditions[0].design.viewing
            phrases.append("for each presentation time" if is_of_exposures else _EACH.get(by, ""))
            if len(conditions[0].phases) > 1:
                phrases.append(f"in the {self.measure.phase} phase")
            if len(conditions) > 1:
                phrases.append(f"in each of {len(conditions):,} conditions")
            elif len(self.experiment.conditions) > 1:
                phrases.append(f"in condition “{conditions[0].name}”")
        if (reference := self.layout.reference) is not None:
            phrases.append(f"as a percentage of that in “{self.labels[reference][0]}”")
        return list(filter(None, phrases))

    def _pools_in_words(self) -> str:
        names = [cell.partition(": ")[0] for _, cell in dict.fromkeys(self.groups)]
        if set(names) <= {name for each in self._conditions for name in each.design.positions}:
            return _EACH["item"]
        return f"in each of {len(names):,} sets of trials"

    def _kind_of_trial(self) -> str:
        """Say "test trial" or "training trial" if a replay has others, which are not scored."""
        phases = {each.name: each.phase(self.measure.phase) for each in self.experiment.conditions}
        shown = {i.kind or p.kind for p in phases.values() for i in p.distinct_items}
        scored = {
            phases[name].items[(int(trial) - 1) % len(phases[name].items)].kind or phases[name].kind
            for name, trial in (self.groups if len(shown) > 1 else ())
        }
        return f"{scored.pop()} trial" if len(scored) == 1 else "trial"

    def score(self, predicted: Floats) -> Floats:
        return self.fitness(predicted, self.observed)

    def chance_fitness(self) -> float | None:
        """Return the fitness of guessing, if that predicts anything."""
        guesses = [self.measure.chance(condition) for condition in self._conditions]
        if None in guesses:
            return None
        return float(self.score(self.layout.apply(np.repeat(np.array(guesses), self.layout.sizes))))

    def constant_fitness(self) -> float | None:
        """Return the fitness of the best single value for all cells, if that is a baseline."""
        constant = self.fitness.best_constant(self.observed)
        return None if constant is None else float(self.score(np.full(len(self.labels), constant)))

    def scale(self) -> float:
        """Return a poor fitness, by which this task is weighed against others."""
        if not self.fitness.needs_data:
            return max(map(self.measure.worst, self._conditions))
        return self.constant_fitness() or self.chance_fitness() or 1.0

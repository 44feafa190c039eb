"""A study: rival theories, tasks and search settings."""

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import permutations
from typing import Any, Protocol

import attrs

from chrest_sim.core.errors import (
    MAX_GENERATIONS,
    MAX_PARTICIPANTS,
    MAX_TASKS,
    InputError,
    counts,
    require_at_most,
    require_distinct,
    require_kind,
)
from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.space import Space
from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import look_up, plain
from chrest_sim.core.types import as_tuple
from chrest_sim.definition.rival import Rival, as_names
from chrest_sim.optimiser.evolution import find_algorithm
from chrest_sim.optimiser.evolution.ndsga import Ndsga
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.optimiser.search import Algorithm
from chrest_sim.tasks.measures.choices import ChoiceProportion, Choices
from chrest_sim.tasks.task import Task
from chrest_sim.theories import built_in_theories, find_theory

ALL = "all"
Theories = Iterable[Rival | type[Model] | str]
FRESH_PARTICIPANTS, FEWEST_FRESH_PARTICIPANTS = 20_000, 100
FEWEST_PEOPLE = 3
"""Fewer say nothing of a population, so they are pooled."""
FEWEST_PERSON_DRAWS, MOST_PERSON_DRAWS = 240, 100_000
GENERATIONS_FOR_A_START, GENERATIONS_FOR_TRADE_OFFS = 4, 50
SMALL_COHORTS = {"participants": 8, "refine_participants": 32}
FOR_A_START = {"population": 16, "refine": False}


def _algorithm(algorithm: Algorithm | str) -> Algorithm:
    if isinstance(algorithm, str):
        return find_algorithm(algorithm)()
    require_kind("The algorithm", algorithm, Algorithm, "Ndsga()")
    return algorithm


def _rivals(theories: Theories) -> tuple[Rival, ...]:
    """With "all", every built-in theory joins those that are named, and all are optional."""
    given = [theories] if isinstance(theories, str) else list(theories)
    named = [each for each in given if not (isinstance(each, str) and plain(each) == ALL)]
    found = (find_theory(each) if isinstance(each, str) else each for each in named)
    rivals = [each if isinstance(each, Rival) else Rival(each) for each in found]
    if len(named) == len(given):
        return tuple(rivals)
    usual = {name: Rival(theory) for name, theory in built_in_theories().items()}
    require_distinct((rival.name for rival in rivals), "theories")
    everyone = usual | {rival.name: rival for rival in rivals}
    return tuple(attrs.evolve(rival, optional=True) for rival in everyone.values())


def experiments_of(tasks: Iterable[Task]) -> tuple[Experiment, ...]:
    found: list[Experiment] = []
    for task in tasks:
        if task.experiment not in found:
            found.append(task.experiment)
    return tuple(found)


def fullest_condition(experiments: Iterable[Experiment]) -> Condition:
    """Return the condition that shows most of how a theory chooses."""
    conditions = (condition for each in experiments for condition in each.conditions)
    return max(conditions, key=lambda each: (each.design.response == "choice", each.trials))


class People(Protocol):
    """Data that can be divided by participant."""

    def participants(self, tasks: Iterable[str]) -> dict[str, str]:
        """Return the people of these tasks, each with a condition that they were in."""

    def task_among(self, task: str, participants: Collection[str]) -> Task:
        """Return a task with only these people's data, in the whole of its experiment."""


@attrs.frozen(slots=False)
class Study:
    """Theories to be searched against tasks. Results are scored on ``fresh_participants``.

    ``theories`` may be "all". Each is skipped for any task that it cannot do.
    Without ``generations`` the algorithm decides: the default runs until its stopping rule is met.
    With ``response_stage``, a study of choices searches each theory's response scaling, category
    bias and lapse, wherever they add to its own parameters. That is found in one of its
    conditions, unless another is named as ``probed``.

    A likelihood whose data name their people is fitted as a population, unless ``pooled``. Each
    person then gets at most ``person_draws`` parameter sets at the end; by default, fewer where
    they are slow to simulate.
    """

    name: str
    theories: tuple[Rival, ...] = attrs.field(converter=_rivals)
    tasks: tuple[Task, ...] = attrs.field(converter=as_tuple)
    algorithm: Algorithm = attrs.field(factory=Ndsga, converter=_algorithm, kw_only=True)
    generations: int | None = attrs.field(
        default=None, kw_only=True, validator=attrs.validators.optional(counts(1, MAX_GENERATIONS))
    )
    fresh_participants: int = attrs.field(
        default=FRESH_PARTICIPANTS,
        kw_only=True,
        validator=counts(FEWEST_FRESH_PARTICIPANTS, MAX_PARTICIPANTS),
    )
    response_stage: bool = attrs.field(default=True, kw_only=True)
    pooled: bool = attrs.field(default=False, kw_only=True)
    person_draws: int | None = attrs.field(
        default=None,
        kw_only=True,
        validator=attrs.validators.optional(counts(FEWEST_PERSON_DRAWS, MOST_PERSON_DRAWS)),
    )
    summary: str = attrs.field(default="", kw_only=True)
    probed: Condition | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)
    people: People | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)
    left_out: tuple[Rival, ...] = attrs.field(default=(), kw_only=True, repr=False)
    given_skipped: dict[str, dict[str, str]] | None = attrs.field(
        default=None, kw_only=True, eq=False, repr=False
    )
    given_spaces: dict[str, Space] | None = attrs.field(
        default=None, kw_only=True, eq=False, repr=False
    )

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "algorithm", self.algorithm.lasting(self.most_generations))
        require_kind("response_stage", self.response_stage, bool, "False")
        require_kind("pooled", self.pooled, bool, "True")
        require_at_most(MAX_TASKS, len(self.tasks), "tasks")
        if not self.theories or not self.tasks:
            raise InputError(f"Study {self.name!r} needs at least one theory and one task.")
        require_distinct((rival.name for rival in self.theories), "theories")
        require_distinct((task.name for task in self.tasks), "tasks")
        require_distinct((experiment.name for experiment in self.experiments), "experiments")
        if len({task.target is None for task in self.tasks}) > 1:
            raise InputError("Some tasks have a target, and some have none. Give all one, or none.")
        if any(task.name == COMPROMISE for task in self.tasks):
            raise InputError(
                f"{COMPROMISE!r} names the best model over all tasks. Rename the task."
            )
        unable = [r for r in self.theories if r.optional and all(map(r.obstacle, self.tasks))]
        if 0 < len(unable) < len(self.theories):
            able = tuple(rival for rival in self.theories if rival not in unable)
            object.__setattr__(self, "theories", able)
            object.__setattr__(self, "left_out", (*self.left_out, *unable))

    @property
    def targets(self) -> tuple[float, ...]:
        return tuple(task.target for task in self.tasks if task.target is not None)

    @property
    def parts(self) -> tuple[type, ...]:
        """Every class that it uses, of which some may be the user's own."""
        scoring = (type(part) for task in self.tasks for part in (task.measure, task.fitness))
        return type(self.algorithm), *(rival.theory for rival in self.theories), *scoring

    @property
    def most_generations(self) -> int:
        return self.generations or self.algorithm.usual_generations

    @property
    def has_stopping_rule(self) -> bool:
        return self.generations is None and self.algorithm.makes_restarts

    @cached_property
    def populations(self) -> tuple[Task, ...]:
        """The tasks on which each theory is fitted as a population."""
        known = ((task, task.response_counts) for task in self.tasks if not self.pooled)
        return tuple(task for task, own in known if own and len(own.people) >= FEWEST_PEOPLE)

    @property
    def factors(self) -> list[str]:
        """The columns of the data by which any parameter varies."""
        return sorted({column for rival in self.theories for column in rival.by.values()})

    def as_searched(self) -> "Study":
        """Return the study with only as much of a search as its fits need.

        Where every task is fitted as a population, the search on shared parameters gives only a
        start and the trade-offs among tasks. Settings that the study chose are kept.
        """
        if self.factors and not self.populations:
            raise InputError(
                f"A parameter varies by {self.factors[0]!r}, which needs a population: a "
                f"likelihood of {FEWEST_PEOPLE} or more named people, without --pooled or --each. "
                "Leave out by, or use per_condition."
            )
        if len(self.populations) < len(self.tasks):
            return self
        is_single, usual = len(self.tasks) == 1, attrs.asdict(type(self.algorithm)())
        small: dict[str, Any] = SMALL_COHORTS | (FOR_A_START if is_single else {})
        unset = {k for k, value in attrs.asdict(self.algorithm).items() if value == usual[k]}
        generations = GENERATIONS_FOR_A_START if is_single else GENERATIONS_FOR_TRADE_OFFS
        is_usual = self.fresh_participants == FRESH_PARTICIPANTS
        return attrs.evolve(
            self,
            algorithm=attrs.evolve(self.algorithm, **{k: small[k] for k in small if k in unset}),
            generations=self.generations or generations,
            fresh_participants=FEWEST_FRESH_PARTICIPANTS if is_usual else self.fresh_participants,
        )

    @cached_property
    def experiments(self) -> tuple[Experiment, ...]:
        return experiments_of(self.tasks)

    @cached_property
    def skipped(self) -> dict[str, dict[str, str]]:
        """By theory, each task that it cannot do, and why."""
        if self.given_skipped is not None:
            return self.given_skipped
        everyone = (*self.theories, *self.left_out)
        found = {r.name: {task.name: r.obstacle(task) for task in self.tasks} for r in everyone}
        reasons = {name: {k: why for k, why in own.items() if why} for name, own in found.items()}
        return {name: own for name, own in reasons.items() if own}

    def tasks_of(self, theory: str) -> list[Task]:
        """Return those that a theory can do."""
        return [task for task in self.tasks if task.name not in self.skipped.get(theory, ())]

    def rivals_on(self, task: Task) -> list[Rival]:
        """Return those that can do a task."""
        return [r for r in self.theories if task.name not in self.skipped.get(r.name, ())]

    def learns_from_people(self, experiment: Experiment) -> bool:
        """Whether any of its theories learns from the responses that people gave there."""
        replays = (each for each in experiment.conditions if each.responses)
        return any(self.reads_responses(r.theory, c.design) for c in replays for r in self.theories)

    def reads_responses(self, theory: type[Model], design: Design) -> bool:
        """Whether what a theory does, as it is searched here, depends on how it responded."""
        return theory.acts_in(design) or (design.is_plain_choice and theory in self._with_history)

    @cached_property
    def _with_history(self) -> set[type[Model]]:
        spaces = self.given_spaces or {}
        return {
            rival.theory for rival in self.theories if rival.has_history(spaces.get(rival.name))
        }

    @cached_property
    def spaces(self) -> dict[str, Space]:
        """What each theory searches. One that can do no task is refused, as is such a task."""
        for task in () if self.given_spaces else self.tasks:
            if not self.rivals_on(task):
                raise InputError(self.skipped[self.theories[0].name][task.name])
        for rival, other in () if self.given_spaces else permutations(self.theories, 2):
            own, others = (self.skipped.get(each.name, {}) for each in (rival, other))
            # Variants of one theory are simulated alike, so they must do the same tasks.
            if rival.theory is other.theory and (differing := own.keys() - others.keys()):
                raise InputError(own[min(differing)])
        return {r.name: self.space(r, self.tasks) for r in self.theories}

    def space(self, rival: Rival, seen: Iterable[Task]) -> Space:
        """Return what a rival searches, with ranges that know of no human data but those seen."""
        if self.given_spaces:
            return self.given_spaces[rival.name]
        if not (tasks := self.tasks_of(rival.name)):
            raise InputError(self.skipped[rival.name][self.tasks[0].name])
        of_choices = [t for t in tasks if isinstance(t.measure, ChoiceProportion | Choices)]
        return rival.space(
            experiments_of(tasks),
            likelihood=any(t.fitness.is_likelihood and t.measure.by_category for t in tasks),
            response_stage=self.response_stage and bool(of_choices),
            response_ms=max(task.slowest_ms for task in seen),
            probed=self.probed or fullest_condition(experiments_of(tasks)),
        )

    def with_tasks(self, names: Iterable[str] | None) -> "Study":
        """Return the study with only these of its tasks. None changes nothing."""
        known = {task.name: task for task in self.tasks}
        tasks = [look_up(name, known, "task") for name in as_names(names or ())]
        return attrs.evolve(self, tasks=tasks, given_skipped=None) if tasks else self

    def with_theories(self, theories: Theories) -> "Study":
        """Return the study with other theories. A name keeps the settings that it has here."""
        own = {rival.name: rival for rival in (*self.theories, *self.left_out)}
        known: dict[str, Rival | type[Model] | str] = {ALL: ALL, **built_in_theories(), **own}
        given = [theories] if isinstance(theories, str) else theories
        chosen = [look_up(t, known, "theory") if isinstance(t, str) else t for t in given]
        if ALL in chosen:
            named = {each.name for each in chosen if not isinstance(each, str)}
            chosen = [*(rival for name, rival in own.items() if name not in named), *chosen]
        return attrs.evolve(self, theories=chosen, left_out=(), given_skipped=None)

    def with_data(self, tasks: Iterable[Task]) -> "Study":
        """Return the study with other tasks, but with the very same parameters to search."""
        other = attrs.evolve(self, tasks=tasks, people=None, given_skipped=None)
        return other.with_spaces(self.spaces)

    def with_spaces(self, spaces: dict[str, Space]) -> "Study":
        """Return the study with these spaces, whatever its rivals would search."""
        return attrs.evolve(self, given_spaces=spaces, given_skipped=self.skipped)

    def with_search(
        self,
        algorithm: str | Algorithm | None = None,
        generations: int | None = None,
        **settings: Any,
    ) -> "Study":
        """Return the study with another algorithm, or other settings. None changes nothing.

        An algorithm given by name keeps those of its settings that the study chose for itself.
        """
        usual = type(self.algorithm)()
        if isinstance(algorithm, str):
            kind = find_algorithm(algorithm)
            chosen = attrs.asdict(self.algorithm).items() - attrs.asdict(usual).items()
            algorithm = kind(**{k: value for k, value in chosen if k in attrs.fields_dict(kind)})
        algorithm = _algorithm(algorithm or self.algorithm)
        # An algorithm that has a length among its settings keeps that.
        if (
            generations is None
            and algorithm.lasting(type(algorithm)().usual_generations) == algorithm
        ):
            generations = self.generations
        known = attrs.asdict(algorithm)
        for name, value in settings.items():
            # Switching off what an algorithm lacks asks for what it does anyway.
            is_off = name in ("bias", "refine") and value is False
            if name not in known and value is not None and not is_off:
                raise InputError(f"{algorithm.name} has no {name!r}. It has: {', '.join(known)}.")
        changes = {k: value for k, value in settings.items() if k in known and value is not None}
        algorithm = attrs.evolve(algorithm, **changes)
        return attrs.evolve(self, algorithm=algorithm, generations=generations)

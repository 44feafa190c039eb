"""What an experimenter can change in a design, as a space that the optimiser searches."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import compress

import attrs

from chrest_sim.core.experiment.experiment import Condition, Experiment, Item, Phase
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.core.names import as_spelt
from chrest_sim.core.types import Floats
from chrest_sim.studies.results.analyses import Role
from chrest_sim.tasks.measure import TrialMeasure
from chrest_sim.tasks.measures.choices import Choices
from chrest_sim.tasks.task import Task

ASPECTS = "trained", "categories", "frequencies", "tested"
MOST_STIMULI, HIGHEST_FREQUENCY = 100, 4
UNTRAINED = ""
Roles = tuple[Role, ...]


class UnsupportedError(Exception):
    """Says why no other design can be sought for a task."""


@attrs.frozen(eq=False, slots=False)
class Blueprint:
    """A training phase and any test, which other roles for the stimuli may fill.

    ``fixed`` names aspects or stimuli that keep their present ``roles``.
    """

    task: Task
    condition: Condition
    measure: TrialMeasure
    training: Phase
    test: Phase | None
    roles: Roles
    fixed: frozenset[str]
    balanced: bool

    @classmethod
    def of(cls, task: Task, fix: Collection[str], *, balanced: bool) -> "Blueprint":
        condition, measure = task.experiment.conditions[task.layout.conditions[0]], task.measure
        design = condition.design
        fixable = [*ASPECTS, *design.positions]
        fixed = frozenset(as_spelt(each, fixable, "thing to fix") for each in fix)
        if len(task.layout.conditions) > 1:
            raise UnsupportedError("the task has several conditions; choose one by --condition")
        if design.is_drawn or design.targets or not (design.attributes and design.categories):
            raise UnsupportedError("its stimuli are not listed with attributes and categories")
        if not design.shows_answers or design.offers or condition.has_false_feedback:
            raise UnsupportedError("its feedback is not the right answer, or its options vary")
        if len(design.stimuli) > MOST_STIMULI:
            raise UnsupportedError(f"it has more than {MOST_STIMULI} stimuli")
        assert isinstance(measure, TrialMeasure)
        measure = attrs.evolve(measure, without_items=(), without_blocks=())
        phases = condition.phases
        if condition.participant:
            phases, scored = _as_planned(task, condition)
            measure = attrs.evolve(measure, phase=scored, by="item")
        if [phase.kind == "test" for phase in phases] not in ([False], [False, True]):
            raise UnsupportedError("it is not one training phase with at most one test")
        if "correct" in measure.reads and (measure.by == "item" or measure.phase != phases[0].name):
            measure = Choices(measure.phase)
        training, test = phases[0], phases[1] if len(phases) > 1 else None
        lessons = Counter((item.stimulus, item.answer) for item in training.items if item.answer)
        taught = {name: (str(answer), count) for (name, answer), count in lessons.items()}
        if training.draws_answers or not 0 < len(taught) == len(lessons):
            raise UnsupportedError("its stimuli do not each have one right answer")
        common, tested = math.gcd(*lessons.values()), test.stimuli if test else ()
        everything = dict.fromkeys(design.positions, (UNTRAINED, 0)) | taught
        roles = tuple(
            Role(name, category, count // common, name in tested)
            for name, (category, count) in everything.items()
        )
        return cls(task, condition, measure, training, test, roles, fixed, balanced)

    @cached_property
    def space(self) -> Space:
        """A gene is named by its aspect and its stimulus's place. What is fixed has none."""
        genes, categories = [], self.condition.design.categories
        most = max(HIGHEST_FREQUENCY, *(role.frequency for role in self.roles))
        scores_test = self.test is not None and self.measure.phase == self.test.name
        for place, role in enumerate(self.roles):
            if role.stimulus in self.fixed:
                continue
            is_fixed = role.category and "categories" in self.fixed
            options = (role.category,) if is_fixed else categories
            if "trained" not in self.fixed:
                options = (UNTRAINED, *options)
            elif not role.category:
                options = ()
            if len(options) > 1:
                genes.append(_choice(f"category {place}", options))
            if options and "frequencies" not in self.fixed:
                genes.append(_choice(f"frequency {place}", tuple(map(str, range(1, most + 1)))))
            if scores_test and "tested" not in self.fixed:
                genes.append(_choice(f"tested {place}", ("", "yes")))
        return Space(tuple(genes))

    def roles_at(self, point: Floats) -> Roles:
        values, roles = self.space.values(point), []
        for place, role in enumerate(self.roles):
            category = values.get(f"category {place}", role.category)
            frequency = int(values.get(f"frequency {place}", role.frequency or 1))
            tested = bool(values.get(f"tested {place}", role.tested))
            roles.append(Role(role.stimulus, category, frequency if category else 0, tested))
        return self.mended(roles)

    def mended(self, given: Sequence[Role]) -> Roles:
        """Return the roles as balanced as is wanted and may be, in the shortest block."""
        roles = list(given)
        while self.balanced and (step := self._towards_balance(roles)):
            place, change = step
            frequency = roles[place].frequency + change
            category = roles[place].category if frequency else UNTRAINED
            roles[place] = attrs.evolve(roles[place], category=category, frequency=frequency)
        common = math.gcd(*(role.frequency for role in roles)) or 1
        return tuple(attrs.evolve(role, frequency=role.frequency // common) for role in roles)

    def _towards_balance(self, roles: Sequence[Role]) -> tuple[int, int] | None:
        """Which stimulus to train once more or once less, if any may be and that would help.

        Few points are balanced as they stand, and a search that has to find those gets nowhere.
        """
        trials = self._trials(roles)
        fewest, most = min(trials, key=trials.__getitem__), max(trials, key=trials.__getitem__)
        if trials[fewest] in (0, trials[most]):
            return None
        free = [(role, n) for n, role in enumerate(roles) if role.stimulus not in self.fixed]
        rare, common = (
            sorted((role.frequency, n) for role, n in free if role.category == category)
            for category in (fewest, most)
        )
        if "frequencies" not in self.fixed:
            if common and common[-1][0] > 1:
                return common[-1][1], -1
            if rare and rare[0][0] < HIGHEST_FREQUENCY:
                return rare[0][1], 1
        may_drop = "trained" not in self.fixed and common and common[0][0] == 1
        return (common[0][1], -1) if may_drop else None

    def _trials(self, roles: Sequence[Role]) -> dict[str, int]:
        return {
            category: sum(role.frequency for role in roles if role.category == category)
            for category in self.condition.design.categories
        }

    def faults(self, roles: Roles) -> float:
        """Return 0 for a design that is allowed, and else a measure of how far it is from one."""
        trials = list(self._trials(roles).values())
        tested = sum(role.tested for role in roles)
        faults = trials.count(0) + max(sum(trials) - self.training.trials, 0)
        faults += max(trials) - min(trials) if self.balanced else 0
        return faults + (max(tested - self.test.trials, 1 - tested, 0) if self.test else 0)

    def experiment(self, roles: Roles) -> Experiment:
        """Each phase has as many whole blocks as its present trials allow."""
        lessons = [Item(r.stimulus, r.category) for r in roles for _ in range(r.frequency)]
        probes = [Item(role.stimulus, role.category or None) for role in roles if role.tested]
        phases = [
            attrs.evolve(phase, items=items, blocks=phase.trials // len(items), shuffled=True)
            for phase, items in ((self.training, lessons), (self.test, probes))
            if phase
        ]
        is_same = [role.category for role in roles] == [role.category for role in self.roles]
        design = self.condition.design
        design = attrs.evolve(design, taught=None, prototypes=design.prototypes if is_same else {})
        return Experiment(self.task.experiment.name, [Condition("all", design, phases)])

    @property
    def is_exact(self) -> bool:
        """Whether the present roles give the very task back, and not a stand-in for it."""
        cells = len(self.task_with(self.roles).labels)
        is_whole = cells == len(self.task.labels) and not self.task.pools
        return is_whole and self.measure == self.task.measure and not self.condition.participant

    def task_with(self, roles: Roles) -> Task:
        return Task.blank(self.task.name, self.experiment(roles), self.measure, self.task.fitness)


def _choice(name: str, options: tuple[str, ...]) -> Gene:
    return Gene(name, name, "choice", 0, len(options) - 1, options=options)


def _as_planned(task: Task, replay: Condition) -> tuple[tuple[Phase, ...], str]:
    """Return a person's trials as shuffled training and a test, and which of them was scored."""
    (phase,) = replay.phases
    is_lesson = [bool(item.answer) and item.kind != "test" for item in phase.items]
    lessons = Counter(Item(item.stimulus, item.answer) for item in compress(phase.items, is_lesson))
    tests = [Item(item.stimulus) for n, item in enumerate(phase.items) if not is_lesson[n]]
    if not lessons:
        raise UnsupportedError("nothing is taught in it")
    block = [item for item, n in lessons.items() for _ in range(round(n / min(lessons.values())))]
    blocks = max(lessons.total() // len(block), 1)
    phases = [Phase("training", block, blocks=blocks, interval_ms=phase.interval_ms)]
    phases += [Phase("test", tests, kind="test", interval_ms=phase.interval_ms)] if tests else []
    scored = [is_lesson[trial] for trial in task.layout.members // task.layout.variants]
    is_tested = 2 * (len(scored) - sum(scored)) > min(len(scored), len(tests))
    return tuple(phases), "test" if is_tested else "training"

"""Finds how many people a study needs, and a design that needs fewer."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs
import numpy as np

from chrest_sim.core.compiler.digest import digest_of
from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.errors import MAX_DATA_SETS, MAX_GENERATIONS, require_count
from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Json
from chrest_sim.definition.rival import as_names
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.archive.archive import Archive, Header, sole_writer
from chrest_sim.studies.fitting.optimisation import Launch, Observer
from chrest_sim.studies.fitting.preflight import require_able
from chrest_sim.studies.planning.design_search import (
    ALGORITHM,
    DESIGN,
    GOAL,
    NOT_ALLOWED,
    DesignJudge,
    finalists,
)
from chrest_sim.studies.planning.designs import Blueprint, Roles, UnsupportedError
from chrest_sim.studies.planning.pair import Effort, TheoryPair
from chrest_sim.studies.planning.power import power_curve
from chrest_sim.studies.planning.question import Named, for_new_people, question_of, theory_pair
from chrest_sim.studies.results.analyses import Disagreement, ExperimentPlan, PowerAt, Prospect
from chrest_sim.studies.results.snapshot import header_of, package_versions
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.scoring.workers import Scheduler
from chrest_sim.tasks.measures.choices import Choices
from chrest_sim.tasks.task import Task

MOST_PARTICIPANTS = 100_000
FOR_DESIGN, FOR_POWER = slice(8_000), slice(8_000, None)
"""The power is that of other people than those who chose the design."""
SHOWN = slice(100)
SMALLEST_POOL = 40


@attrs.frozen
class Budget:
    """What a plan spends, and what on each design in the search, the selection and the power."""

    data_sets: int
    most_participants: int
    generations: int
    search: Effort
    selection: Effort
    power: Effort

    def with_settings(self, given: Json) -> "Budget":
        """Fewer data sets than usual make a rehearsal, which simulates fewer people throughout."""
        share = min(given.get("data_sets", self.data_sets) / self.data_sets, 1)
        search, selection, power = (
            attrs.evolve(each, people=max(round(share * each.people), SMALLEST_POOL))
            for each in (self.search, self.selection, self.power)
        )
        return attrs.evolve(self, search=search, selection=selection, power=power, **given)


DETERMINISTIC = Budget(
    400, 1_024, 30, Effort(400, 300, 1, 1), Effort(1_600, 1_000, 1, 1), Effort(4_000, 300, 1, 1)
)
STOCHASTIC = Budget(
    400, 1_024, 20, Effort(200, 100, 1, 30), Effort(800, 100, 3, 30), Effort(4_000, 250, 4, 300)
)
PLAIN_PYTHON = Budget(40, 64, 3, Effort(40, 40, 1, 5), Effort(80, 40, 3, 5), Effort(400, 60, 3, 30))


def plan(
    study: str | Path | Study,
    between: Sequence[Named],
    *,
    task: str | None = None,
    condition: str | None = None,
    archive: str | Path | None = None,
    fix: Iterable[str] = (),
    balanced: bool = True,
    learnable: bool = True,
    data_sets: int | None = None,
    most_participants: int | None = None,
    generations: int | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    scheduler: Scheduler = None,
    observer: Observer | None = None,
) -> ExperimentPlan:
    """Find how many people it takes to tell two theories apart, and seek a design that takes fewer.

    ``between`` names the two theories, and ``condition`` restricts the plan to one. The simulated
    people differ as do the fits in ``archive``, by default the study's own if it has one. The power
    is found from so many ``data_sets`` of each size, up to ``most_participants``.

    A new design is ``balanced``, with equally many trials of each category, and ``learnable``.
    ``fix`` names what stays as it is: "trained", "categories", "frequencies", "tested", or a
    stimulus. The search is kept in an archive of its own, so the same call again carries on.
    """
    given: Json = {}
    for name, value, least, most in (
        ("data_sets", data_sets, 10, 10 * MAX_DATA_SETS),
        ("most_participants", most_participants, 1, MOST_PARTICIPANTS),
        ("generations", generations, 1, MAX_GENERATIONS),
    ):
        if value is not None:
            require_count(name, value, least, most)
            given[name] = value
    asked, has_data = question_of(study, between, task)
    future, observer = for_new_people(asked, condition), observer or Observer()
    blueprint, unsought = None, ""
    try:
        blueprint = Blueprint.of(future, as_names(fix), balanced=balanced)
    except UnsupportedError as error:
        unsought = str(error)
    if blueprint and not blueprint.space.genes:
        blueprint, unsought = None, "everything is fixed"
    with Executor(seed, workers, scheduler) as executor:
        budget = _usual_budget(Scorer(asked, executor), blueprint).with_settings(given)
        observer.told("Drawing each theory's people.")
        pair, sources = theory_pair(
            asked, has_data, archive, FOR_POWER.start + budget.power.people, executor
        )
        stages = _Stages(pair.on(future), blueprint, budget, learnable, executor, observer)
        header = stages.header()
        path = Path(f"{asked.name}-plan-{digest_of([header.row()])[:8]}.sqlite")
        with sole_writer(path), Archive(path, create=header) as store:
            current = stages.prospect(store, None)
            roles = stages.best_design(store)
            other = stages.prospect(store, roles) if roles else current
        best = other if other.is_better_than(current) else current
        chosen = None
        if blueprint and (best is not current or blueprint.is_exact):
            chosen = pair.on(blueprint.task_with(best.design)).among(SHOWN)
        return ExperimentPlan(
            study=asked.name,
            task=future.name,
            seed=seed,
            theories=tuple(pair.truths),
            truths=sources,
            true_parameters={
                name: list(map(pair.study.spaces[name].values, points[SHOWN]))
                for name, points in pair.truths.items()
            },
            data_sets=budget.data_sets,
            as_populations=pair.as_populations,
            response_stage=asked.response_stage,
            balanced=balanced,
            learnable=learnable,
            current=current,
            proposed=best if blueprint else None,
            unsought=unsought,
            disagreements=_disagreements(chosen, budget.power, executor) if chosen else (),
            archive=path,
            next_study=chosen.study if chosen else None,
        )


def _usual_budget(scorer: Scorer, blueprint: Blueprint | None) -> Budget:
    for rival in scorer.study.theories:
        require_able(scorer, rival)
    if not all(map(scorer.is_compiled, scorer.study.spaces)):
        return PLAIN_PYTHON
    problem = (scorer.on(blueprint.task_with(blueprint.roles)) if blueprint else scorer).problem
    return DETERMINISTIC if problem.deterministic == problem.spaces.keys() else STOCHASTIC


@attrs.frozen(eq=False)
class _Stages:
    """The stages of a plan, each of which its archive keeps."""

    pair: TheoryPair
    blueprint: Blueprint | None
    budget: Budget
    learnable: bool
    executor: Executor
    observer: Observer

    def header(self) -> Header:
        blueprint, own = self.blueprint, header_of(self.pair.study, self.executor.seed)
        description = {
            "name": self.pair.study.name,
            "plans": own.description,
            "code": own.wording["code"],
            "theories": {name: attrs.asdict(space) for name, space in own.spaces.items()},
            "truths": {k: each.tolist() for k, each in self.pair.among(SHOWN).truths.items()},
            "pooled": self.pair.study.pooled,
            "wishes": [bool(blueprint and blueprint.balanced), self.learnable],
            "effort": attrs.asdict(self.budget.search),
        }
        space = blueprint.space if blueprint else Space(())
        return Header(own.seed, {DESIGN: space}, (GOAL,), description, {"sources": []})

    def prospect(self, store: Archive, roles: Roles | None) -> Prospect:
        """Return the power of a design, or else that of the present one."""
        blueprint, pair, budget = self.blueprint, self.pair.among(FOR_POWER), self.budget
        pair = pair.on(blueprint.task_with(roles)) if blueprint and roles else pair
        settings = budget.data_sets, budget.most_participants, budget.power
        key, which = f"power {digest_of([roles, settings])}", "proposed" if roles else "present"

        def tell(stage: str) -> None:
            self.observer.told(f"Power of the {which} design: {stage}")

        if not store.analysis(key):
            curve = power_curve(pair, *settings, self.executor, tell)
            store.add_analysis(key, {"curve": list(map(attrs.asdict, curve))})
        stored = converter.structure(store.analysis(key)["curve"], tuple[PowerAt, ...])
        return Prospect(stored, roles or (blueprint.roles if blueprint else ()))

    def best_design(self, store: Archive) -> Roles | None:
        """Search on some people, and select on others. Return None if no design is allowed."""
        if (blueprint := self.blueprint) is None:
            return None
        seed, done, generations = self.executor.seed, store.generations, self.budget.generations
        shown = attrs.evolve(self.pair.study, algorithm=ALGORITHM, generations=generations)
        self.observer.launched(Launch(shown, seed, store.path, done, done >= generations, {}))
        if done < generations:
            store.add_launch(generations, package_versions())
        key = f"design after {max(done, generations)}"
        if not store.analysis(key):
            best = self._searched(blueprint, store)
            store.add_analysis(key, {"design": list(map(attrs.asdict, best))})
        return converter.structure(store.analysis(key)["design"], Roles) or None

    def _searched(self, blueprint: Blueprint, store: Archive) -> Roles:
        budget, executor, pair = self.budget, self.executor, self.pair.among(FOR_DESIGN)
        learners = budget.search.few_people if self.learnable else 0
        judge = DesignJudge(pair, blueprint, budget.search, learners, executor.seed)
        found = finalists(judge, executor, store, budget.generations, self.observer.advanced)
        judge = attrs.evolve(judge, effort=budget.selection)
        scores = judge.shared_out(found, executor)
        best = min(found, key=scores.__getitem__)
        return best if scores[best] < NOT_ALLOWED and best != blueprint.roles else ()


def _disagreements(
    pair: TheoryPair, effort: Effort, executor: Executor
) -> tuple[Disagreement, ...]:
    """For each item, take the category on which the theories' mean predictions differ most."""
    experiment, phase = pair.task.experiment, pair.task.measure.phase
    pair = pair.on(Task.blank(pair.task.name, experiment, Choices(phase), pair.task.fitness))
    (condition,) = experiment.conditions
    categories, items = condition.design.categories, condition.phase(phase).stimuli
    expected = pair.expected(Scorer(pair.study, executor), effort.participants)
    means = np.array([np.nanmean(each, axis=0) for each in expected.values()])
    means = means.reshape(2, len(items), len(categories))
    gaps, found = abs(means[0] - means[1]), []
    for item in np.argsort(-gaps.max(axis=1), kind="stable"):
        category = gaps[item].argmax() if len(categories) > 2 else 0
        predictions = dict(zip(expected, means[:, item, category].tolist(), strict=True))
        found.append(Disagreement(items[item], categories[category], predictions))
    return tuple(found)

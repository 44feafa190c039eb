"""Finds how many people a study needs, and a design that needs fewer."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import attrs
import numpy as np

from chrest_sim.core.compiler.digest import digest_of
from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.engine.choice_of_engine import obstacle
from chrest_sim.core.errors import MAX_DATA_SETS, MAX_GENERATIONS, InputError, require_count
from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.model.space import Space
from chrest_sim.definition.rival import as_names
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.archive.archive import Archive, Header, sole_writer
from chrest_sim.studies.fitting.optimisation import Launch, Observer
from chrest_sim.studies.fitting.preflight import effective_parameters, require_able
from chrest_sim.studies.planning import question as truths
from chrest_sim.studies.planning.design_search import (
    ALGORITHM,
    DESIGN,
    GOAL,
    NOT_ALLOWED,
    Judge,
    Panel,
    finalists,
)
from chrest_sim.studies.planning.designs import Blueprint, Roles, UnsupportedError
from chrest_sim.studies.planning.power import Trials, power_curve
from chrest_sim.studies.planning.question import Duel, Effort, Named, for_new_people, question_of
from chrest_sim.studies.results.analyses import Disagreement, Plan, PowerAt, Prospect
from chrest_sim.studies.results.snapshot import header_of, package_versions
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.scoring.workers import Scheduler
from chrest_sim.tasks.measures.choices import Choices
from chrest_sim.tasks.task import Task

MOST_PARTICIPANTS = 100_000
TRUTHS_TO_SEARCH, TRUTHS_TO_PICK, MOST_TRUTHS = 20, 30, 100
CLEAR_GAIN = 0.95


@attrs.frozen
class Budget:
    """What is spent by default, and on the refits of the search and of the power."""

    data_sets: int
    most: int
    generations: int
    search: Effort
    power: Effort


EXACT = Budget(400, 1_024, 30, Effort(40, 1, 1), Effort(300, 1, 1))
NOISY = Budget(400, 1_024, 30, Effort(100, 1, 30), Effort(250, 4, 300))
PLAIN_PYTHON = Budget(40, 64, 3, Effort(40, 1, 5), Effort(60, 3, 30))


def plan(
    study: str | Path | Study,
    between: Sequence[Named],
    *,
    task: str | None = None,
    condition: str | None = None,
    archive: str | Path | None = None,
    fix: Iterable[str] = (),
    balanced: bool = False,
    learnable: bool = False,
    data_sets: int | None = None,
    most_participants: int | None = None,
    generations: int | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    scheduler: Scheduler = None,
    observer: Observer | None = None,
) -> Plan:
    """Find the power of a study's design to tell two theories apart, and seek a better design.

    The true models come from the fits in ``archive``, by default the study's own if it has one.
    ``fix`` names what stays as it is: "trained", "categories", "frequencies", "tested", or a
    stimulus. The search is kept in an archive of its own, so the same call again carries on.
    """
    for name, value, least, most in (
        ("data_sets", data_sets, 10, 10 * MAX_DATA_SETS),
        ("most_participants", most_participants, 1, MOST_PARTICIPANTS),
        ("generations", generations, 1, MAX_GENERATIONS),
    ):
        require_count(name, least if value is None else value, least, most)
    asked, has_data = question_of(study, between, task)
    future, observer = for_new_people(asked, condition), observer or Observer()
    blueprint, unsought = None, ""
    try:
        blueprint = Blueprint.of(future, as_names(fix), balanced=balanced)
    except UnsupportedError as error:
        unsought = str(error)
    if blueprint and not blueprint.space.genes:
        blueprint, unsought = None, "everything is fixed"
    with Executor(seed, workers, scheduler) as laboratory:
        budget = _budget(Scorer(asked, laboratory))
        count = min(data_sets or budget.data_sets, MOST_TRUTHS)
        repeats = -(-(data_sets or budget.data_sets) // count)
        observer.told("Drawing models that might be true.")
        duel, sources = _duel(asked, has_data, archive, count, budget.power, laboratory)
        trials = Trials(repeats, most_participants or budget.most, budget.power)
        work = _Work(duel.on(future), blueprint, budget, trials, learnable, laboratory, observer)
        header = work.header()
        path = Path(f"{asked.name}-plan-{digest_of([header.row()])[:8]}.sqlite")
        with sole_writer(path), Archive(path, create=header) as store:
            current = work.prospect(store, None)
            roles, may_stay = work.best_design(store, generations or budget.generations)
            proposed = work.prospect(store, roles) if roles else current if blueprint else None
        if proposed and may_stay and not proposed.is_better_than(current):
            proposed = current
        if blueprint and proposed is current:
            roles = blueprint.roles
        chosen = duel.on(blueprint.task_with(roles)) if blueprint and roles else None
        return Plan(
            study=asked.name,
            task=future.name,
            seed=seed,
            theories=tuple(duel.truths),
            truths=sources,
            true_parameters={
                name: list(map(duel.study.spaces[name].values, points[-count:]))
                for name, points in duel.truths.items()
            },
            data_sets=count * repeats,
            current=current,
            proposed=proposed,
            unsought=unsought,
            disagreements=_disagreements(chosen, budget.power, laboratory) if chosen else (),
            archive=path,
            next_study=chosen.study if chosen else None,
        )


def _budget(scorer: Scorer) -> Budget:
    for rival in scorer.study.theories:
        require_able(scorer, rival)
    plan = scorer.survey.sites[0].plan
    if any(obstacle(rival.theory, plan) is not None for rival in scorer.study.theories):
        return PLAIN_PYTHON
    return EXACT if scorer.problem.exact == scorer.problem.spaces.keys() else NOISY


def _duel(
    study: Study,
    has_data: bool,
    archive: str | Path | None,
    count: int,
    effort: Effort,
    laboratory: Executor,
) -> tuple[Duel, dict[str, str]]:
    """The last ``count`` models are for the power, and have no part in choosing the design."""
    path, fits = Path(archive or f"{study.name}.sqlite").expanduser(), {}
    for rival in study.theories if archive or (has_data and path.exists()) else ():
        # An archive that merely has the usual name may be of anything.
        with suppress(*[] if archive else [InputError]):
            fits[rival.name] = truths.fitted_in(path, study, rival)
    known = {name: each for name, each in fits.items() if each}
    study = study.with_spaces(study.spaces | {name: each.space for name, each in known.items()})
    scorer, count = Scorer(study, laboratory), count + TRUTHS_TO_SEARCH + TRUTHS_TO_PICK
    free = {name: effective_parameters(scorer, name)[0] for name in study.spaces}
    drawn = {
        name: truths.from_fit(scorer, name, known[name], free[name], count, effort)
        if name in known
        else (truths.from_data if has_data else truths.from_design)(scorer, name, count)
        for name in study.spaces
    }
    points = {name: each for name, (each, _) in drawn.items()}
    return Duel(study, points, free), {name: source for name, (_, source) in drawn.items()}


@attrs.frozen(eq=False)
class _Work:
    """The stages of a plan, each of which its archive keeps."""

    duel: Duel
    blueprint: Blueprint | None
    budget: Budget
    trials: Trials
    learnable: bool
    laboratory: Executor
    observer: Observer

    def header(self) -> Header:
        blueprint, own = self.blueprint, header_of(self.duel.study, self.laboratory.seed)
        description = {
            "name": self.duel.study.name,
            "plans": own.description,
            "code": own.wording["code"],
            "theories": {name: attrs.asdict(space) for name, space in own.spaces.items()},
            "truths": {name: each.tolist() for name, each in self.duel.truths.items()},
            "wishes": [bool(blueprint and blueprint.balanced), self.learnable],
        }
        space = blueprint.space if blueprint else Space(())
        return Header(own.seed, {DESIGN: space}, (GOAL,), description, {"sources": []})

    def prospect(self, store: Archive, roles: Roles | None) -> Prospect:
        """Return the power of a design, or else that of the present one."""
        blueprint, duel = (
            self.blueprint,
            self.duel.among(slice(TRUTHS_TO_SEARCH + TRUTHS_TO_PICK, None)),
        )
        duel = duel.on(blueprint.task_with(roles)) if blueprint and roles else duel
        key, which = f"power {digest_of([roles, self.trials])}", "proposed" if roles else "present"
        if key not in store.analyses():
            curve = power_curve(
                duel,
                self.trials,
                self.laboratory,
                lambda size: self.observer.told(f"Power of the {which} design with {size}"),
            )
            store.add_analysis(key, {"curve": list(map(attrs.asdict, curve))})
        stored = converter.structure(store.analyses()[key]["curve"], tuple[PowerAt, ...])
        return Prospect(stored, roles or (blueprint.roles if blueprint else ()))

    def best_design(self, store: Archive, generations: int) -> tuple[Roles | None, bool]:
        """Search on some true models, and pick on others. The present design is None.

        Also return whether that is as balanced and as learnable as was asked.
        """
        if (blueprint := self.blueprint) is None:
            return None, True
        seed, done = self.laboratory.seed, store.generations
        shown = attrs.evolve(self.duel.study, algorithm=ALGORITHM, generations=generations)
        self.observer.launched(Launch(shown, seed, store.path, done, done >= generations, {}))
        if done < generations:
            store.add_launch(generations, package_versions())
        key = f"design after {max(done, generations)}"
        if key not in store.analyses():
            best, may_stay = self._searched(blueprint, store, generations)
            design = list(map(attrs.asdict, best or ()))
            store.add_analysis(key, {"design": design, "may_stay": may_stay})
        stored = store.analyses()[key]
        return converter.structure(stored["design"], Roles) or None, stored["may_stay"]

    def _searched(
        self, blueprint: Blueprint, store: Archive, generations: int
    ) -> tuple[Roles | None, bool]:
        seed = self.laboratory.seed
        few = self.duel.among(slice(TRUTHS_TO_SEARCH))
        judge = Judge(few, blueprint, self.budget.search, self.learnable, seed)
        panel = Panel(judge, self.laboratory)
        designs = [blueprint.roles, *finalists(panel, store, generations, self.observer.advanced)]
        others = self.duel.among(slice(TRUTHS_TO_SEARCH, TRUTHS_TO_SEARCH + TRUTHS_TO_PICK))
        effort = (
            self.budget.power
            if self.budget is EXACT
            else attrs.evolve(self.budget.search, rounds=3)
        )
        judge = attrs.evolve(judge, duel=others, effort=effort)
        scores = np.array(Panel(judge, self.laboratory).scores(designs))
        if scores.min() >= NOT_ALLOWED:
            raise InputError(
                "No design was found that is as balanced or as learnable as was asked, and that "
                "both theories can do. Fix less, or give more --generations."
            )
        best = designs[scores.argmin()] if scores.min() < CLEAR_GAIN * scores[0] else None
        return best, bool(scores[0] < NOT_ALLOWED)


def _disagreements(duel: Duel, effort: Effort, laboratory: Executor) -> tuple[Disagreement, ...]:
    """For each item, take the category on which the theories' mean predictions differ most."""
    task = duel.task
    duel = duel.on(
        Task.blank(task.name, task.experiment, Choices(task.measure.phase), task.fitness)
    )
    (condition,) = task.experiment.conditions
    categories, items = condition.design.categories, condition.phase(task.measure.phase).stimuli
    expected = duel.expected(Scorer(duel.study, laboratory), effort.participants)
    means = np.array([np.nanmean(each, axis=0) for each in expected.values()])
    means = means.reshape(2, len(items), len(categories))
    gaps = abs(means[0] - means[1])
    places = gaps.argmax(axis=1) * (len(categories) > 2)
    return tuple(
        Disagreement(
            items[n],
            categories[places[n]],
            dict(zip(expected, means[:, n, places[n]].tolist(), strict=True)),
        )
        for n in np.argsort(-gaps.max(axis=1), kind="stable")
    )

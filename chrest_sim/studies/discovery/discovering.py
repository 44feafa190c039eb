"""Runs a discovery: starts it, resumes it, or returns what it found."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.digest import digest_of
from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.names import counted
from chrest_sim.core.output import Output, Sealed
from chrest_sim.core.types import Floats
from chrest_sim.data.study_file.load import find_study, with_theories
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study, Theories
from chrest_sim.optimiser.archive.archive import Archive, Header, sole_writer
from chrest_sim.optimiser.evolution.driver import Driver, unarchived
from chrest_sim.optimiser.search import Scored
from chrest_sim.studies.discovery import populations
from chrest_sim.studies.discovery.curves import learning_curves, what_is_measured
from chrest_sim.studies.discovery.mechanisms import (
    CLASSICS,
    MECHANISMS,
    Structure,
    classic_like,
    in_order,
    parameters_of,
)
from chrest_sim.studies.discovery.populations import Halves, TestedPopulation
from chrest_sim.studies.discovery.search import (
    MOST_GENERATIONS,
    SIZE,
    SharedFits,
    TheoryEvolution,
    TheorySpace,
)
from chrest_sim.studies.discovery.source import source_of
from chrest_sim.studies.discovery.verdict import error_of_sum, judged
from chrest_sim.studies.fitting.preflight import require_able
from chrest_sim.studies.fitting.reporting import Tell
from chrest_sim.studies.inference.ceiling import ceiling_of, require_enough_people
from chrest_sim.studies.inference.people_apart import (
    among,
    dealt,
    is_likelihood_of_choices,
    people_of,
    sampled,
)
from chrest_sim.studies.results.data_files import record_sources
from chrest_sim.studies.results.discoveries import (
    DISCOVERY,
    FOUND,
    MIXTURE,
    Discovery,
    OnFront,
    Worth,
)
from chrest_sim.studies.results.snapshot import header_of, package_versions, require_same_run
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Errand
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.scoring.workers import Scheduler
from chrest_sim.tasks.task import Task
from chrest_sim.theories import find_theory

THEORY_FILE = Sealed("discovered theory", (".py",))
DIGITS = 4
SAMPLED_TRIALS, USUAL_EXEMPLARS = 14_000, 100
"""Where more stimuli are taught, each trial costs more, so fewer are sampled."""
FAR_BEHIND = 0.05
"""In −ln L per trial. No classic theory that trails another by this wins as a population."""
STAGE = "stage: "
"""Each finished errand is kept among the archive's analyses under this, until all are done."""


def discover(
    study: str | Path | Study,
    output: str | Path | None = None,
    *,
    archive: str | Path | None = None,
    task: str | None = None,
    theories: Theories | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    scheduler: Scheduler = None,
    force: bool = False,
    tell: Tell = lambda news: None,
) -> Discovery:
    """Evolve a theory on half a replay's people, and test it against rivals on the other half.

    The rivals are the study's theories, or else these, and the classic ones that the search could
    itself have built. The theory is written to ``output``, a Python file, even if it is no
    discovery. The same call again carries on from its archive, by default STUDY-discovery.sqlite.
    """
    target = None if output is None else Output(output, THEORY_FILE, force)
    given = with_theories(find_study(study), theories)
    asked = _with_classics(given, task)
    path = Path(f"{asked.name}-discovery.sqlite" if archive is None else archive).expanduser()
    with sole_writer(path), Executor(seed, workers, scheduler) as executor:
        stages = _Discovering(asked, {each.name for each in given.theories}, executor, tell)
        for rival in () if path.exists() else asked.theories:
            if not is_built_in(rival.theory):
                require_able(Scorer(asked, executor), rival)
        with Archive(path, create=stages.header) as store:
            if DISCOVERY not in store.header.description:
                raise InputError(f"{path} holds another kind of search. Name another archive.")
            require_same_run(store, stages.header)
            record_sources(store, asked.tasks[0].sources)
            tell(f"Study {asked.name}, seed {seed}, archive {path}")
            if not store.analysis(DISCOVERY):
                store.add_launch(MOST_GENERATIONS, package_versions())
                store.add_analysis(DISCOVERY, attrs.asdict(stages.carry_out(store)))
                store.remove_analyses(STAGE)
            found = converter.structure(store.analysis(DISCOVERY), Discovery)
    if target:
        target.write(found.source.encode())
    return found


def _with_classics(study: Study, name: str | None) -> Study:
    """Return the study of one task, with all its rivals as populations with a response stage."""
    tasks = list(filter(is_likelihood_of_choices, study.with_tasks(name).tasks))
    if not tasks:
        raise InputError(
            "discover needs a replay of people's own trials, with a task that scores their choices "
            "by log-likelihood. 'chrest-sim init' drafts one from a table of trials."
        )
    task = attrs.evolve(tasks[0], target=None)
    require_enough_people(task, "to discover a theory")
    if not all(
        each.design.attributes and each.design.is_plain_choice
        for each in task.experiment.conditions
    ):
        raise InputError("discover needs stimuli with attributes. Name their features.")
    own = [attrs.evolve(each, by={}, optional=False) for each in study.rivals_on(tasks[0])]
    taken = {FOUND, MIXTURE, *CLASSICS}
    plain = {each: Rival(find_theory(each)) for each in CLASSICS}
    rivals = {name: each for name, each in plain.items() if not each.obstacle(task)}
    for each in own:
        # A variant that is restricted must not hide the whole theory.
        is_apart = each.name in taken and each != plain.get(each.name)
        own_name = f"{each.name} of the study" if is_apart else each.name
        rivals[own_name] = attrs.evolve(each, name=own_name)
    return Study(study.name, rivals.values(), [task], person_draws=study.person_draws)


def _sample_of(task: Task, rng: np.random.Generator) -> Task:
    exemplars = max(len(each.foreseen.exemplars) for each in task.experiment.conditions)
    return sampled(task, SAMPLED_TRIALS * USUAL_EXEMPLARS // max(exemplars, USUAL_EXEMPLARS), rng)


def _second_seed(theories: TheorySpace, searched: Task, seed: int) -> tuple[str, ...]:
    """Return what another search chooses, on a sample of its own."""
    sample = _sample_of(searched, np.random.default_rng([22, seed]))
    with Executor(seed, 1) as executor:
        fits = SharedFits(theories, sample, executor)
        searches = unarchived(TheoryEvolution(fits=fits), fits.problem, seed + 1, MOST_GENERATIONS)
        for generation, search in enumerate(searches, start=1):
            if fits.is_finished(known := search.history.of(FOUND), generation):
                break
        return in_order(theories.structure_at(fits.chosen(fits.front(known))))


class _Discovering:
    """The stages of a discovery. The search and each mechanism's worth use samples of trials."""

    def __init__(self, study: Study, named: set[str], executor: Executor, tell: Tell) -> None:
        """The rivals that are ``named`` are fitted, however far behind they are."""
        self.named = named
        self.study, self.executor, self.tell, self.seed = study, executor, tell, executor.seed
        (self.task,) = study.tasks
        self.theories = TheorySpace.of(self.task)

    @cached_property
    def header(self) -> Header:
        own = header_of(self.study, self.seed)
        rivals = {name: attrs.asdict(space) for name, space in own.spaces.items()}
        responses = digest_of([each.responses for each in self.task.experiment.conditions])
        description = own.description | {DISCOVERY: {"rivals": rivals, "responses": responses}}
        spaces = {FOUND: self.theories.space}
        return Header(self.seed, spaces, (self.task.name, SIZE), description, own.wording)

    def carry_out(self, store: Archive) -> Discovery:
        theories, seed, rng = self.theories, self.seed, np.random.default_rng([21, self.seed])
        halves = Halves(*(among(self.task, people) for people in dealt(self.task, 2)))
        samples = Halves(*(_sample_of(half, rng) for half in (halves.searched, halves.held_out)))
        fits = SharedFits(theories, samples.searched, self.executor)
        known = self._searched(store, fits)
        front = fits.front(known)
        chosen = theories.structure_at(fits.chosen(front))

        far_behind = self._far_behind(known, samples.searched)
        rivals = [each for each in self.study.theories if each.name not in far_behind]

        self.tell("Pruning the theory, searching with a second seed, and fitting the rivals")
        first = self._kept(
            store,
            {
                "pruned": partial(
                    populations.pruned, theories, chosen, known, samples.searched, seed
                ),
                "second seed": partial(_second_seed, theories, halves.searched, seed),
                "ceiling": partial(ceiling_of, halves.searched, halves.held_out, seed),
                **{f"rival {r.name}": self._fit_of(r, halves) for r in rivals},
            },
        )
        structure = frozenset(first["pruned"])

        self.tell("Testing it on the held-out people, with and without each mechanism")
        test = partial(
            populations.tested_structure, theories, known=known, sample=samples.searched, seed=seed
        )
        variants = {"nothing": structure, **theories.menu.without_each(structure)}
        second = self._kept(
            store,
            {
                FOUND: partial(test, structure, halves=halves, rough=False),
                **{
                    f"without {k}": partial(test, each, halves=samples, rough=True)
                    for k, each in variants.items()
                },
            },
        )

        stored = {FOUND: second[FOUND]} | {r.name: first[f"rival {r.name}"] for r in rivals}
        tested = converter.structure(stored, dict[str, TestedPopulation])
        wins, held_out = judged(halves.held_out, tested, np.array(first["ceiling"]))
        discovered = wins and classic_like(structure) is None
        values = self._rounded(structure, np.array(tested[FOUND].centre))
        without = {k: np.array(second[f"without {k}"]["held_out"]) for k in variants}
        accuracy = {name: tested[name].accuracy for name in (FOUND, held_out.rival)}
        return Discovery(
            study=self.study.name,
            task=self.task.name,
            seed=seed,
            discovered=discovered,
            mechanisms=in_order(structure),
            same_as=classic_like(structure),
            parameters={
                name: values[name] for name in parameters_of(structure) if values[name] is not None
            },
            held_out=held_out,
            worth=_worth(structure, without, samples.held_out, first["second seed"]),
            pruned=in_order(chosen - structure),
            second_seed=tuple(first["second seed"]),
            left_out=theories.menu.left_out,
            far_behind=far_behind,
            searched_people=len(people_of(halves.searched)),
            sampled_trials=int(samples.searched.observed.sum()),
            generations=store.generations,
            theories_tried=len(known),
            front=self._front(front, fits, halves.held_out),
            curves=tuple(learning_curves(halves.held_out, accuracy)),
            curves_measure=what_is_measured(halves.held_out),
            source=source_of(structure, values, _remark(discovered, len(held_out.people))),
        )

    def _searched(self, store: Archive, fits: SharedFits) -> Scored:
        driver = Driver(TheoryEvolution(fits=fits), fits.problem, store)
        if driver.generation:
            self.tell(f"Carrying on after generation {driver.generation}.")
        else:
            self.tell("Fitting the classic theories. A first run also compiles them.")
        while not (
            driver.generation and fits.is_finished(driver.history.of(FOUND), driver.generation)
        ):
            next(driver.run(MOST_GENERATIONS))
            known = driver.history.of(FOUND)
            best = self.theories.structure_at(known.points[fits.penalised(known.fitness).argmin()])
            self.tell(
                f"Generation {driver.generation}, best of {len(known)}: {', '.join(in_order(best))}"
            )
        return driver.history.of(FOUND)

    def _far_behind(self, known: Scored, sample: Task) -> tuple[str, ...]:
        tried = dict(
            zip(map(self.theories.structure_at, known.points), known.fitness[:, 0], strict=True)
        )
        fitness = {name: tried.get(self.theories.menu.legal(own)) for name, own in CLASSICS.items()}
        rivals = {
            name: value for name, value in fitness.items() if value and name in self.study.spaces
        }
        bar = min(rivals.values(), default=0) + FAR_BEHIND * sample.observed.sum()
        return tuple(
            name for name, value in rivals.items() if value > bar and name not in self.named
        )

    def _fit_of(self, rival: Rival, halves: Halves) -> Callable[[], TestedPopulation]:
        alone = attrs.evolve(self.study, theories=[rival], tasks=[halves.searched])
        alone = alone.with_spaces({rival.name: self.study.spaces[rival.name]})
        return partial(populations.tested, alone, halves.held_out, None, self.seed)

    def _kept(self, store: Archive, work: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
        """Have the workers do whatever the archive lacks, and return all of it as it is stored."""
        names = [name for name in work if not store.analysis(STAGE + name)]
        done = self.executor.run([Errand(work[name], self.study.parts) for name in names])
        for name, result in zip(names, done, strict=True):
            plain = (
                result.tolist() if isinstance(result, np.ndarray) else converter.unstructure(result)
            )
            store.add_analysis(STAGE + name, {"result": plain})
        return {name: store.analysis(STAGE + name)["result"] for name in work}

    def _rounded(self, structure: Structure, centre: Floats) -> dict[str, Any]:
        space = self.theories.own_space(structure)
        values, short = space.values(centre), np.vectorize(lambda n: float(f"{n:.{DIGITS}g}"))
        return values | {name: short(values[name]).tolist() for name in space.columns}

    def _front(self, points: Floats, fits: SharedFits, held_out: Task) -> tuple[OnFront, ...]:
        unseen = SharedFits(self.theories, held_out, self.executor)
        scores = zip(
            fits.rows(points)[:, 0].tolist(), unseen.rows(points)[:, 0].tolist(), strict=True
        )
        structures = map(self.theories.structure_at, points)
        return tuple(
            OnFront(in_order(each), self.theories.size_of(each), *own)
            for each, own in zip(structures, scores, strict=True)
            if np.isfinite(own).all()
        )


def _worth(
    structure: Structure, without: Mapping[str, Floats], sample: Task, second_seed: list[str]
) -> tuple[Worth, ...]:
    """Take each held-out person's evidence for the theory without each mechanism."""
    found, per = [], 100 / float(sample.observed.sum())
    for name in in_order(structure):
        cost = se = None
        if name in without:
            losses = per * (without["nothing"] - without[name])
            cost, se = float(losses.sum()), error_of_sum(losses)
        found.append(Worth(name, MECHANISMS[name].words, cost, se, name in second_seed))
    return tuple(found)


def _remark(discovered: bool, people: int) -> str:
    verdict = "predicted them better than every rival" if discovered else "is not a discovery"
    return (
        f"Written by chrest-sim discover, with the typical person's values. Tested on "
        f"{counted(people, 'participant')} who were held out, it {verdict}."
    )

"""The stages of a discovery, from the search to the verdict. Its archive keeps each."""

from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.names import counted
from chrest_sim.core.types import Floats, Json
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.evolution.driver import Driver, unarchived
from chrest_sim.optimiser.search import Scored
from chrest_sim.studies.discovery.curves import learning_curves, what_is_measured
from chrest_sim.studies.discovery.mechanisms import (
    CLASSICS,
    MECHANISMS,
    REPRESENTATIONS,
    Structure,
    classic_like,
    in_order,
    parameters_of,
)
from chrest_sim.studies.discovery.populations import (
    Halves,
    TestedPopulation,
    pruned,
    tested_by_session,
    tested_structure,
    tested_theory,
)
from chrest_sim.studies.discovery.search import MOST_GENERATIONS, SharedFits, TheoryEvolution
from chrest_sim.studies.discovery.source import source_of
from chrest_sim.studies.discovery.theory_space import TheorySpace
from chrest_sim.studies.discovery.verdict import judged
from chrest_sim.studies.fitting.reporting import Tell
from chrest_sim.studies.inference.ceiling import ceiling_of
from chrest_sim.studies.inference.people_apart import among, dealt, people_of, sampled, sessions_of
from chrest_sim.studies.populations.comparing import error_of_sum
from chrest_sim.studies.results.discoveries import DISCOVERY, FOUND, Discovery, OnFront, Worth
from chrest_sim.studies.results.snapshot import package_versions
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Errand
from chrest_sim.tasks.task import Task

DIGITS = 4
SAMPLED_TRIALS, USUAL_EXEMPLARS = 14_000, 100
"""Where more stimuli are taught, each trial costs more, so fewer are sampled."""
FAR_BEHIND = 0.05
"""How far a classic may trail the best one, in −ln L per trial with shared parameters."""
WHOLE, ANEW = "nothing", "by session"
STAGE = "stage: "
"""Each finished errand is kept among the archive's analyses, until all are done."""

Work = dict[str, Callable[[], Any]]


class Discovering:
    """The search, the pruning and each mechanism's worth use ``samples`` of the two ``halves``.

    The rivals that are ``named`` are fitted, however far behind they are.
    """

    def __init__(
        self, study: Study, named: set[str], store: Archive, executor: Executor, tell: Tell
    ) -> None:
        self.study, self.named, self.store, self.tell = study, named, store, tell
        self.executor, self.seed, (self.task,) = executor, executor.seed, study.tasks
        searched, held_out = (among(self.task, people) for people in dealt(self.task, 2))
        rng = np.random.default_rng([21, self.seed])
        self.halves = Halves(searched, held_out)
        self.samples = Halves(_sample_of(searched, rng), _sample_of(held_out, rng))
        self.theories = TheorySpace.of(self.task)
        self.fits = SharedFits(self.theories, self.samples.searched, executor)

    def carry_out(self) -> None:
        self.store.add_launch(MOST_GENERATIONS, package_versions())
        known = self._searched()
        front = self.fits.front(known)
        chosen = self.theories.structure_at(self.fits.chosen(front))
        far_behind = self._far_behind(known, chosen)
        rivals = [each for each in self.study.theories if each.name not in far_behind]

        self.tell("Pruning the theory, searching with a second seed, and fitting the rivals")
        done = self._kept(self._after_the_search(chosen, known, rivals))
        structure = frozenset(done["pruned"])
        self.tell("Testing it on the held-out people, with and without each mechanism")
        best = max(rivals, key=lambda each: sum(done[f"fit of {each.name}"]["searched"]))
        done |= self._kept(self._after_the_pruning(structure, known, best))

        stored = {name: done[f"fit of {name}"] for name in (FOUND, *(r.name for r in rivals))}
        tested = converter.structure(stored, dict[str, TestedPopulation])
        anew = {f"{best.name}, anew in each session": done[ANEW]} if ANEW in done else {}
        controls = converter.structure(anew, dict[str, TestedPopulation])
        wins, held_out = judged(self.halves.held_out, tested, controls, np.array(done["ceiling"]))
        discovered = wins and classic_like(structure) is None
        values = self._rounded(structure, np.array(tested[FOUND].centre))
        accuracy = {name: tested[name].accuracy for name in (FOUND, held_out.rival)}
        found = Discovery(
            study=self.study.name,
            task=self.task.name,
            seed=self.seed,
            discovered=discovered,
            mechanisms=in_order(structure),
            same_as=classic_like(structure),
            parameters={k: values[k] for k in parameters_of(structure) if values[k] is not None},
            held_out=held_out,
            worth=tuple(self._worth(name, values, done) for name in in_order(structure)),
            pruned=in_order(chosen - structure),
            second_seed=tuple(done["second seed"]),
            left_out=self.theories.menu.left_out,
            far_behind=far_behind,
            searched_people=len(people_of(self.halves.searched)),
            sampled_trials=int(self.samples.searched.observed.sum()),
            generations=self.store.generations,
            theories_tried=len(known),
            front=self._described(front),
            curves=tuple(learning_curves(self.halves.held_out, accuracy)),
            curves_measure=what_is_measured(self.halves.held_out),
            source=source_of(structure, values, _remark(discovered, len(held_out.people))),
        )
        self.store.add_analysis(DISCOVERY, attrs.asdict(found))
        self.store.remove_analyses(STAGE)

    def _searched(self) -> Scored:
        fits = self.fits
        driver = Driver(TheoryEvolution(fits=fits), fits.problem, self.store)
        if driver.generation:
            self.tell(f"Carrying on after generation {driver.generation}.")
        else:
            self.tell("Fitting the classic theories. A first run also compiles them.")
        while not fits.is_finished(driver.history.of(FOUND), driver.generation):
            next(driver.run(MOST_GENERATIONS))
            known = driver.history.of(FOUND)
            best = ", ".join(in_order(fits.best_of(known)))
            self.tell(f"Generation {driver.generation}, best of {len(known)}: {best}")
        return driver.history.of(FOUND)

    def _far_behind(self, known: Scored, chosen: Structure) -> tuple[str, ...]:
        """Name the classics that need not be fitted, as their representation fits so badly."""
        structures = map(self.theories.structure_at, known.points)
        tried = dict(zip(structures, known.fitness[:, 0], strict=True))
        classics = [
            each for each in map(self.theories.menu.legal, CLASSICS.values()) if each in tried
        ]
        margin = FAR_BEHIND * self.samples.searched.observed.sum()
        bar = min(tried[each] for each in classics) + margin
        near = chosen.union(*(each for each in classics if tried[each] <= bar))
        behind = (k for k, own in CLASSICS.items() if not own.intersection(near, REPRESENTATIONS))
        return tuple(name for name in behind if name in self.study.spaces.keys() - self.named)

    def _after_the_search(self, chosen: Structure, known: Scored, rivals: list[Rival]) -> Work:
        theories, halves, seed = self.theories, self.halves, self.seed
        work: Work = {
            "pruned": partial(pruned, theories, chosen, known, self.samples.searched, seed),
            "second seed": partial(_second_seed, theories, halves.searched, seed),
            "ceiling": partial(ceiling_of, halves.searched, halves.held_out, seed),
        }
        for rival in rivals:
            alone = self._study_of(rival, halves.searched)
            work[f"fit of {rival.name}"] = partial(
                tested_theory, alone, halves.held_out, None, seed
            )
        return work

    def _study_of(self, rival: Rival, task: Task) -> Study:
        alone = attrs.evolve(self.study, theories=[rival], tasks=[task])
        return alone.with_spaces({rival.name: self.study.spaces[rival.name]})

    def _after_the_pruning(self, structure: Structure, known: Scored, best: Rival) -> Work:
        test = partial(tested_structure, self.theories, known, self.samples.searched, self.seed)
        work: Work = {f"fit of {FOUND}": partial(test, structure, self.halves, rough=False)}
        if len(sessions_of(self.task)) > len(people_of(self.task)):
            # Confidence also imitates a person who does better on one problem than on the next.
            alone = self._study_of(best, self.samples.searched)
            work[ANEW] = partial(tested_by_session, alone, self.halves.held_out, self.seed)
        for name, each in {WHOLE: structure, **self.theories.menu.without_each(structure)}.items():
            work[f"without {name}"] = partial(test, each, self.samples, rough=True)
        return work

    def _kept(self, work: Work) -> Json:
        """Have the workers do whatever the archive lacks, and return all of it as it is stored."""
        names = [name for name in work if not self.store.analysis(STAGE + name)]
        done = self.executor.run([Errand(work[name], self.study.parts) for name in names])
        for name, result in zip(names, done, strict=True):
            plain = result.tolist() if isinstance(result, np.ndarray) else result
            self.store.add_analysis(STAGE + name, {"result": converter.unstructure(plain)})
        return {name: self.store.analysis(STAGE + name)["result"] for name in work}

    def _rounded(self, structure: Structure, centre: Floats) -> Json:
        space = self.theories.own_space(structure)
        values, short = space.values(centre), np.vectorize(lambda n: float(f"{n:.{DIGITS}g}"))
        return values | {name: short(values[name]).tolist() for name in space.columns}

    def _worth(self, mechanism: str, values: Json, done: Json) -> Worth:
        cost = se = None
        if without := done.get(f"without {mechanism}"):
            losses = np.subtract(done[f"without {WHOLE}"]["held_out"], without["held_out"])
            losses *= 100 / self.samples.held_out.observed.sum()
            cost, se = float(losses.sum()), error_of_sum(losses)
        words = MECHANISMS[mechanism].in_words(values)
        return Worth(mechanism, words, cost, se, mechanism in done["second seed"])

    def _described(self, front: Floats) -> tuple[OnFront, ...]:
        unseen = SharedFits(self.theories, self.halves.held_out, self.executor)
        scores = np.column_stack([each.rows(front)[:, 0] for each in (self.fits, unseen)])
        return tuple(
            OnFront(in_order(each), self.theories.size_of(each), *own.tolist())
            for each, own in zip(map(self.theories.structure_at, front), scores, strict=True)
            if np.isfinite(own).all()
        )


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


def _remark(discovered: bool, people: int) -> str:
    verdict = "predicted them better than every rival" if discovered else "is not a discovery"
    return (
        f"Written by chrest-sim discover, with the typical person's values. Tested on "
        f"{counted(people, 'participant')} who were held out, it {verdict}."
    )

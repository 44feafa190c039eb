"""Puts people from a known population through a study's own trials, and fits them."""

from collections.abc import Sequence
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.draws import FIRST_SIMULATED_DATA_COHORT
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.model_set import AnyModel
from chrest_sim.core.names import counted
from chrest_sim.core.types import Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.studies.fitting.optimisation import Order
from chrest_sim.studies.fitting.preflight import effective_parameters
from chrest_sim.studies.inference.simulated_data import (
    needs_stand_ins,
    require_simulable,
    with_every_category,
    with_stand_ins,
)
from chrest_sim.studies.populations.theory_on_task import TheoryOnTask
from chrest_sim.studies.results.analyses import SimulatedDataSet
from chrest_sim.studies.scoring.by_person import ModelsOf, PersonScorer
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.responses import NO_VALUE, ResponseCounts
from chrest_sim.tasks.task import Task

FIRST_CALL = 1_000


@attrs.frozen(eq=False)
class SimulatedStudy:
    """A study whose people came from a ``theory``, about a ``known`` centre."""

    study: Study
    theory: str
    known: dict[str, float | str]

    def judged(self, seed: int) -> SimulatedDataSet:
        """Run the whole of ``optimise``, so that the very analysis is put to the test."""
        with TemporaryDirectory() as folder:
            results = Order.of(self.study, Path(folder, "data.sqlite"), seed).carry_out(1)
        (task,), model = results.tasks, results.best(self.theory)
        penalised = {fit.theory: fit.penalised for fit in task.judged.ranking}
        penalised = {name: penalised[name] for name in self.study.spaces}
        known = {name: value for name, value in self.known.items() if name in model.estimates}
        return SimulatedDataSet(
            self.theory,
            known,
            {name: model.estimates[name] for name in known},
            penalised,
            tuple(name for name, own in penalised.items() if own == min(penalised.values())),
            sole_winner=task.winner if task.verdict == "decided" else None,
            covered={k: own.holds(float(known[k])) for k, own in model.intervals.items()},
        )


class PeopleMaker:
    """Makes data sets for a study's one task, of its own people or of so many ``participants``."""

    def __init__(self, scorer: Scorer, participants: int | None) -> None:
        study, self._calls = scorer.study, count(FIRST_CALL)
        require_simulable(study.tasks, participants)
        self._task = with_every_category(study.tasks[0])
        self._scorer, counts = scorer.on(self._task), self._task.response_counts_by(study.factors)
        self._counts = _resized(counts, participants) if participants else counts
        self._free = {
            name: effective_parameters(scorer, name)[study.tasks[0].name] for name in study.spaces
        }
        self.size = counted(len(self._counts.people), "participant")

    def data_set(self, rival: Rival, centre: Floats, sd: Sequence[float] | None) -> SimulatedStudy:
        """People differ about the centre by these SDs of their coordinates, or as is assumed."""
        scorer, counts, free = self._scorer, self._counts, self._free[rival.name]
        own = TheoryOnTask.of(scorer, rival, self._task, counts, free, centre)
        population = own.scales.assumed_about(centre[None])
        if sd is not None:
            population = attrs.evolve(population, sd=np.array(sd))
        call = next(self._calls)
        rng = np.random.default_rng([15, call, scorer.executor.seed])
        people = population.draw(len(counts.people), rng)[:, None]
        models_of = own.models_of(dict(enumerate(people)))
        if needs_stand_ins(self._task, scorer.study):
            task = self._acted(models_of, FIRST_SIMULATED_DATA_COHORT - call)
        else:
            task = self._drawn(own.people, models_of, call, rng)
        known = own.scales.space.named(own.scales.centre(population), free)
        return SimulatedStudy(scorer.study.with_data([task]), rival.name, known)

    def _drawn(
        self, people: PersonScorer, models_of: ModelsOf, call: int, rng: np.random.Generator
    ) -> Task:
        counts = self._counts
        # A stochastic learner's next response may depend on the very answer that it gave.
        simulated = people.chances(models_of, 1, call, answers_only=people.follows)
        given = np.zeros(counts.counts.shape)
        for session, chances in zip(counts.sessions, simulated, strict=True):
            trials, shares = counts.counts[session.rows].sum(axis=1).astype(int), chances[0, 0]
            given[session.rows] = rng.multinomial(trials, shares / shares.sum(axis=1)[:, None])
        return _with_counts(self._task, attrs.evolve(counts, counts=given))

    def _acted(self, models_of: ModelsOf, cohort: int) -> Task:
        counts, models = self._counts, dict[int, AnyModel]()
        for session in counts.sessions:
            (model,) = list(models_of(session) or [])
            if models.setdefault(session.condition, model) != model:
                raise InputError(
                    "Ratings, and responses that are learnt from, cannot be simulated while a "
                    "parameter changes within a run of trials. Leave out by."
                )
        task = with_stand_ins(self._task, models, self._scorer.executor.seed, cohort)
        given = counts.counts.copy()
        for session in counts.sessions if counts.ratings is None else ():
            condition = task.experiment.conditions[session.condition]
            said = np.array(condition.responses)[counts.places[session.rows, 0]]
            given[session.rows] = said[:, None] == np.array(condition.design.categories)
        own = attrs.evolve(counts, experiment=task.experiment, measure=task.measure, counts=given)
        return _with_counts(task, own)


def _resized(counts: ResponseCounts, participants: int) -> ResponseCounts:
    """Each new person has the trials of a real one, who began in the same condition."""
    rows_of = counts.rows.groupby(counts.owners).indices
    firsts = counts.rows["condition"].groupby(counts.owners).first()
    groups = firsts.groupby(firsts).groups.values()
    each = [rows_of[who] for group in groups for who in islice(cycle(group), participants)]
    rows, names = np.concatenate(each), [str(number + 1) for number in range(len(each))]
    people = pd.Categorical(np.repeat(names, list(map(len, each))), names)
    return attrs.evolve(
        counts,
        rows=counts.rows.iloc[rows].reset_index(drop=True).assign(person=people),
        counts=counts.counts[rows],
        values=counts.values[rows],
        factors=counts.factors.iloc[rows].reset_index(drop=True),
    )


def _with_counts(task: Task, counts: ResponseCounts) -> Task:
    scored = counts.values != NO_VALUE
    totals = np.bincount(counts.values[scored], counts.counts[scored], len(task.human))
    human = dict(zip(task.human, totals.tolist(), strict=True))
    return attrs.evolve(task, human=human, sampler=None, counter=lambda *_: counts)

"""Shows what was read from a study file."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.draws import DEFAULT_SEED, Cohort
from chrest_sim.core.engine.choice_of_engine import obstacle
from chrest_sim.data.study_file.load import open_study_file, with_classes_apart, with_theories
from chrest_sim.data.tidy.table import DataTable, is_nobody
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study, Theories
from chrest_sim.optimiser.problem import Batch
from chrest_sim.studies import USUAL_LENGTH
from chrest_sim.studies.fitting.preflight import require_all_able
from chrest_sim.studies.populations.theory_on_task import TheoryOnTask
from chrest_sim.studies.scoring.by_person import MODELS_PER_COHORT
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.validation.preview import Preview, previews_of

# About as many models are scored on fresh participants at the end.
FINALISTS = 30
LONGEST_TIMED, TIMED_DRAWS = 0.2, 120
DRAWS_IN_ALL = 4
"""The usual fit of a population draws about this many times the most of its final sample."""
TASKS_TOLD = 3


@attrs.frozen
class RowsUsed:
    """What a table, an experiment or a task made of the rows that were read."""

    name: str
    files: int
    rows: int
    used: int
    participants: int | None
    left_out: dict[str, int]

    @classmethod
    def of(cls, name: str, table: DataTable) -> "RowsUsed":
        who = table.spec.participant
        people = len(table.labels(who, missing=is_nobody).categories) if who else None
        files = len(table.files.categories)
        return cls(name, files, table.rows_read, len(table), people, table.left_out)


@attrs.frozen
class Workload:
    """How many trials a theory's fits take, without local search, and how long on one core here.

    ``obstacle`` says what keeps a theory from being compiled, where that can be changed.
    """

    theory: str
    compiled: bool
    exact: bool
    trials: int
    seconds: float
    obstacle: str


@attrs.frozen
class Inspection(Displayable):
    """A study, and how its tables were used."""

    study: Study = attrs.field(repr=False)
    tables: tuple[RowsUsed, ...]
    experiments: tuple[RowsUsed, ...]
    tasks: tuple[RowsUsed, ...]
    workloads: tuple[Workload, ...]
    previews: tuple[Preview, ...]

    def data(self) -> pd.DataFrame:
        """Return every human value that will be fitted."""
        rows = [
            (task.name, *label, value)
            for task in self.study.tasks
            for label, value in zip(task.labels, task.observed.tolist(), strict=False)
        ]
        return pd.DataFrame(rows, columns=["task", "condition", "cell", "value"])


def check(
    source: str | Path,
    *,
    tables: Mapping[str, pd.DataFrame] | None = None,
    theories: Theories = (),
    tell: Callable[[str], None] = lambda news: None,
) -> Inspection:
    """Read a study file, try each theory on it, and say what was read and how long a fit may take.

    ``tables`` and ``theories`` are as for :func:`load_study`. Pass ``tell=print`` to follow its
    progress. The result's ``data()`` has every human value that will be fitted.
    """
    classes, chosen = with_classes_apart(theories)
    file = open_study_file(source, tables, classes, strict=True)
    scored = file.scored()
    study = with_theories(file.study_of([task for task, _ in scored]), chosen)
    of_tasks = tuple(RowsUsed.of(task.name, table) for task, table in scored if table)
    # A theory may yet be refused, and what was read may be the cause.
    for each in of_tasks[:TASKS_TOLD]:
        whose = f" of {each.participants:,} participants" if each.participants else ""
        tell(f"Read {each.used:,} rows{whose} for {each.name}.")
    with Executor(DEFAULT_SEED) as executor:
        scorer = Scorer(study.as_searched(), executor)

        def trying(rival: Rival) -> None:
            tell(f"Trying {rival.name}.")
            if obstacle(rival.theory, scorer.plan_of(rival.theory).sites[0].plan) is not None:
                tell(f"{rival.name} runs as plain Python, so this takes longer.")

        require_all_able(scorer, trying)
        workloads = [_workload(scorer, rival) for rival in study.theories]
    return Inspection(
        study,
        tuple(RowsUsed.of(each.name, each) for each in file.tables()),
        tuple(RowsUsed.of(each.name, table) for each, table in file.experiments() if table),
        of_tasks,
        tuple(workloads),
        previews_of(file),
    )


def _workload(scorer: Scorer, rival: Rival) -> Workload:
    study, plan = scorer.study, scorer.plan_of(rival.theory)
    deterministic, space = scorer.is_deterministic(rival.theory), study.spaces[rival.name]
    people = 1 if deterministic else study.algorithm.participants
    generations = USUAL_LENGTH if study.has_stopping_rule else study.most_generations
    runs = generations * study.algorithm.population * people
    runs += 0 if deterministic else FINALISTS * scorer.fresh_participants(rival.name)
    # Ever larger shares of a generation are timed, so that a slow theory is not waited for.
    for share in (1 / 64, 1 / 16, 1 / 4, 1, 1):
        models, size = (math.ceil(share * each) for each in (study.algorithm.population, people))
        points, began = space.sample(models, np.random.default_rng(0)), time.perf_counter()
        list(scorer.problem.score([Batch(rival.name, points, Cohort(1, size))]))
        if (seconds := time.perf_counter() - began) > LONGEST_TIMED and share > 1 / 64:
            break
    found = [each for site in plan.sites if (each := obstacle(rival.theory, site.plan)) is not None]
    trials, whole = runs * plan.trials, seconds * runs / (models * size)
    for task in (each for each in study.populations if rival in study.rivals_on(each)):
        counts, free = task.response_counts_by(study.factors), tuple(space.columns)
        own = TheoryOnTask.of(scorer, rival, task, counts, free, points[0])
        more, longer = _population_work(own, seconds / (models * size * len(counts.people)))
        trials, whole = trials + more, whole + longer
    return Workload(rival.name, not found, deterministic, trials, whole, next(iter(found), ""))


def _population_work(own: TheoryOnTask, seconds_each: float) -> tuple[int, float]:
    """Return the trials and the seconds that a fit takes, by timing a few draws of one person."""
    people, participants = own.people, own.usual_participants
    tried = TIMED_DRAWS if people.is_deterministic and people.is_compiled else MODELS_PER_COHORT
    tried = min(tried, math.ceil(LONGEST_TIMED / seconds_each))
    models_of = own.models_of({0: np.random.default_rng(0).normal(size=(tried, own.scales.size))})
    for _ in range(2):  # The first time may compile.
        began = time.perf_counter()
        people.log_likelihoods(models_of, participants, 0)
    draws = DRAWS_IN_ALL * own.draws
    seconds = (time.perf_counter() - began) * len(people.counts.people) * draws / tried
    return draws * participants * people.trials, seconds

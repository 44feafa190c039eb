"""Shows what was read from a study file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import attrs
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.engine.draws import DEFAULT_SEED
from chrest_sim.core.model.theory import Model
from chrest_sim.studies import USUAL_LENGTH
from chrest_sim.studies.definition.load import open_study_file
from chrest_sim.studies.definition.study import Study
from chrest_sim.studies.fitting.preflight import require_able
from chrest_sim.studies.parallel.laboratory import Laboratory
from chrest_sim.studies.simulation.scoring import Scorer
from chrest_sim.studies.study_files.datasets import Dataset
from chrest_sim.tasks.data import columns
from chrest_sim.tasks.data.tidy import is_nobody

# About as many models are scored on fresh participants at the end.
FINALISTS = 30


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
    def of(cls, name: str, dataset: Dataset) -> "RowsUsed":
        table, who = dataset.table, dataset.spec.participant
        people = len(columns.labels(table, who, missing=is_nobody).categories) if who else None
        files = len(columns.files_of(table).categories)
        return cls(name, files, dataset.rows_read, len(dataset), people, dataset.left_out)


@attrs.frozen
class Workload:
    """How many trials a theory's part of the search takes, refinement apart."""

    theory: str
    compiled: bool
    exact: bool
    trials: int


@attrs.frozen
class Inspection(Displayable):
    """A study, and how its tables were used."""

    study: Study = attrs.field(repr=False)
    tables: tuple[RowsUsed, ...]
    experiments: tuple[RowsUsed, ...]
    tasks: tuple[RowsUsed, ...]
    workloads: tuple[Workload, ...]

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
    theories: Iterable[type[Model]] = (),
) -> Inspection:
    """Read a study file as ``load_study`` does, try each theory on it, and say what was read."""
    file = open_study_file(source, tables, theories)
    scored = file.scored()
    study = file.study_of([task for task, _ in scored])
    workloads = []
    with Laboratory(DEFAULT_SEED) as laboratory:
        scorer, search = Scorer(study, laboratory), study.algorithm
        conditions = [site.condition for site in scorer.sites]
        generations = USUAL_LENGTH if study.stops_when_settled else study.most_generations
        each_participant = sum(condition.trials for condition in conditions)
        for rival in study.theories:
            require_able(scorer, rival)
            exact = scorer.is_exact(rival.theory)
            runs = generations * search.population * (1 if exact else search.participants)
            runs += 0 if exact else FINALISTS * scorer.fresh_participants(rival.name)
            compiled = all(rival.theory.kernel(condition.design) for condition in conditions)
            workloads.append(Workload(rival.name, compiled, exact, runs * each_participant))
    return Inspection(
        study,
        tuple(RowsUsed.of(each.name, each) for each in file.datasets()),
        tuple(RowsUsed.of(each.experiment.name, each.dataset) for each in file.setups()),
        tuple(RowsUsed.of(task.name, dataset) for task, dataset in scored if dataset),
        tuple(workloads),
    )

"""A study file, read a part at a time as it is needed."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import attrs
import pandas as pd

from chrest_sim.core.errors import DataWarning, InputError, require_distinct, require_kind, within
from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.model.theory import Model, require_theory
from chrest_sim.core.names import as_spelt, listed, look_up, plain
from chrest_sim.core.text_files import Source, read_text
from chrest_sim.core.types import Json
from chrest_sim.data import toml_text
from chrest_sim.data.diagnosis import diagnose
from chrest_sim.data.entries import text_of
from chrest_sim.data.experiments.boards import board_conditions, files_of
from chrest_sim.data.experiments.options import with_feedback_type
from chrest_sim.data.experiments.planned import planned_conditions, with_copies
from chrest_sim.data.experiments.replayed import replay_of
from chrest_sim.data.formats.origins import source_of
from chrest_sim.data.formats.reading import read_table
from chrest_sim.data.human_data.tasks import Built, Subset, blank_task_of, name_of, task_of
from chrest_sim.data.spec import FORMAT_VERSION, ExperimentSpec, StudySpec, TaskSpec
from chrest_sim.data.spelling import is_missing, label_text
from chrest_sim.data.structuring import located, structured
from chrest_sim.data.study_file.rivals import rival_of, search_of
from chrest_sim.data.tidy.filters import filtered
from chrest_sim.data.tidy.long_form import in_long_form
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study, fullest_condition
from chrest_sim.tasks.task import Task

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("builtin/*.toml"))}
TaskMaker = Callable[[Subset, str | None], tuple[Task, DataTable | None]]
"""Takes the people whose data to use, and the one to whom to cut a replay. None is everyone."""


class StudyFile:
    """``tables`` stand in for the file's tables by name. ``theories`` join those that it names.

    If it is ``strict``, every issue stops it. A draft gives its ``text``, and the tables that it
    has ``read``.
    """

    def __init__(
        self,
        path: Path,
        tables: Mapping[str, pd.DataFrame] | None = None,
        theories: Iterable[type[Model]] = (),
        *,
        strict: bool = False,
        text: str | None = None,
        read: Mapping[str, DataTable] | None = None,
    ) -> None:
        self.path, self._strict, self._read = path, strict, read or {}
        self._text = text or read_text(self.path)
        data = toml_text.parsed(self._text, str(self.path))
        with self._errors():
            for version in (value for key, value in data.items() if plain(key) == "format"):
                if structured(version, int, ("format",)) > FORMAT_VERSION:
                    raise InputError(f"It has the newer format {version}. Upgrade chrest-sim.")
            self.spec: StudySpec = structured(data, StudySpec)
            self.name = self.spec.name or self.path.stem
            if set(self.name) & set("/\\"):
                raise InputError("Its name also names its archive, so leave out the slashes.")
            needs_tables = not (self.spec.include or any(e.boards for e in self.spec.experiment))
            for key in ("tables", "experiment"):
                if needs_tables and not getattr(self.spec, key):
                    raise InputError(f"It needs {key}. 'chrest-sim init' writes a file to adapt.")
            given = (tables or {}).items()
            self._frames = {as_spelt(name, self.spec.tables, "table"): each for name, each in given}
        for name, frame in self._frames.items():
            require_kind(f"The table {name}", frame, pd.DataFrame, "pandas.read_csv(...)")
        self._tables: dict[str, DataTable] = {}
        self._diagnosed: set[tuple[str, str]] = set()
        self._passed = {}
        for theory in theories:
            require_theory(theory)
            self._passed[theory.name] = theory

    @contextmanager
    def _errors(self, *keys: str | int) -> Iterator[None]:
        """Put this file, and the line and keys where they are known, before any message."""
        try:
            with located(*keys):
                yield
        except InputError as error:
            keys, error.keys = error.keys or (), None
            line = toml_text.line_of(self._text, keys)
            way = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in keys)
            where = f"{self.path}, line {line}" if line else str(self.path)
            where += f" ({way.lstrip('.')})" if way else ""
            error.args = (f"{where}: {error}",)
            raise

    @cached_property
    def _included(self) -> dict[str, "StudyFile"]:
        found = {}
        for name in self.spec.include:
            with self._errors("include", name):
                is_file = Path(name).suffix.lower() == ".toml"
                path = self.path.parent / name if is_file else look_up(name, BUILT_IN, "study")
                found[name] = StudyFile(path, strict=self._strict)
                if found[name].spec.include:
                    raise InputError("It includes other studies itself. Include those instead.")
        return found

    def _table(self, name: str | None, key: str = "table") -> DataTable:
        """Each is read when it is first needed, so an experiment runs before its data exist."""
        spec, folder = self.spec, self.path.parent
        name = _chosen(name, spec.tables, "table", key)
        if name not in self._tables:
            values = {each for task in spec.tasks for each in (*task.counts.values(), *task.values)}
            wheres = [task.where for task in spec.tasks]
            wheres += [where for experiment in spec.experiment for where in experiment.filters]
            filters = {column for where in wheres for column in where}
            table, frame = spec.tables[name], self._frames.get(name)
            with located("tables", name):
                if name in self._read:
                    saved = attrs.evolve(self._read[name], spec=table)
                else:
                    wanted = {*values, *filters, *table.columns_used}
                    saved = DataTable(name, read_table(table, name, folder, wanted, frame), table)
                self._tables[name] = in_long_form(saved, filters)
        return self._tables[name]

    def _diagnose(self, table: DataTable, name: str) -> None:
        """Raise the first issue that refuses the named experiment, or else warn of the first."""
        if (key := (name, table.name)) in self._diagnosed:
            return
        self._diagnosed.add(key)
        spec = next(each for each in self.spec.experiment if (each.name or self.name) == name)
        tasks = [t for t in self.spec.tasks if plain(t.experiment or name) == plain(name)]
        settings = (each for own in self._theories.values() for each in own.values())
        factors = [str(each["by"]) for each in settings if isinstance(each, dict) and "by" in each]
        doubts = []
        for issue in diagnose(table, spec, tasks, factors):
            if self._strict or issue.refuses:
                raise issue
            doubts.append(issue)
        if doubts:
            warnings.warn(f"{self.path}: {doubts[0]}", DataWarning, stacklevel=2)

    @cached_property
    def _sources(self) -> tuple[Source, ...]:
        if self.path in BUILT_IN.values():
            return ()
        read = (table for name, table in self.spec.tables.items() if name not in self._frames)
        files = [part.file or table.file for table in read for part in table.parts or [table]]
        files += [name for e in self.spec.experiment if e.boards for name in files_of(e.boards)]
        return tuple(
            source_of(self.path.parent, file or self.path.name, inline=not file)
            for file in dict.fromkeys(files)
        )

    @cached_property
    def _experiments(self) -> dict[str, Built]:
        names, found = [each.name or self.name for each in self.spec.experiment], {}
        with located("experiment"):
            require_distinct(names, "names of the experiments")
        for number, (name, spec) in enumerate(zip(names, self.spec.experiment, strict=True), 1):
            with located("experiment", *([number] if len(names) > 1 else [])):
                conditions, table = self._conditions(spec)
                found[name] = Experiment(name, conditions, spec.summary), table
        return found

    def _conditions(self, spec: ExperimentSpec) -> tuple[list[Condition], DataTable | None]:
        if spec.boards:
            return board_conditions(spec.boards, spec, self.path.parent), None
        if spec.replay and (spec.pools or spec.recognition or spec.patterns or spec.outcomes):
            raise InputError("A replay takes no pools, recognition, patterns or outcomes.")
        require_distinct(map(plain, spec.categories), "categories")
        table = self._table(spec.replay or spec.stimuli, "stimuli")
        table = filtered(table, spec.where, "experiment").well_formed()
        spec = with_feedback_type(spec, table.spec)
        if spec.replay:
            catalogue = self._table(spec.stimuli).well_formed() if spec.stimuli else table
            conditions, table = replay_of(spec, table, catalogue)
            for each in (table, catalogue):
                self._diagnose(each, spec.name or self.name)
            return conditions, table
        table = with_copies(table, spec.patterns) if spec.patterns else table
        conditions = planned_conditions(spec, table)
        if not table.spec.outcome:  # Trials are diagnosed when a task reads them.
            self._diagnose(table, spec.name or self.name)
        return conditions, table

    def _experiment(self, name: str | None) -> Built:
        return self._experiments[_chosen(name, self._experiments, "experiment", "experiment")]

    def experiments(self) -> list[Built]:
        included = [each for other in self._included.values() for each in other.experiments()]
        with self._errors():
            return [*included, *self._experiments.values()]

    def tables(self) -> list[DataTable]:
        with self._errors():
            return list(map(self._table, self.spec.tables))

    def scored(self, participant: str | None = None) -> list[tuple[Task, DataTable | None]]:
        """Return each task with the rows that it scores: everyone's, or one participant's."""
        people = None if participant is None else [participant]
        return [make(people, participant) for make in self._makers.values()]

    @cached_property
    def _makers(self) -> dict[str, TaskMaker]:
        """By name, the tasks that it takes from other studies, and then its own."""
        found = []
        for name, other in self._included.items():
            with self._errors("include", name):
                makers, wanted = other._makers, self.spec.include[name]
                everything = list(map(plain, wanted)) == ["all"] and "all" not in makers
                names = makers if everything else [as_spelt(n, makers, "task") for n in wanted]
                found += [(each, makers[each]) for each in names]
        for number, spec in enumerate(self.spec.tasks, start=1):
            with self._errors("tasks", number):
                found.append((name_of(spec), partial(self._task, number)))
        with self._errors():
            require_distinct((name for name, _ in found), "tasks")
        return dict(found)

    def _task(self, number: int, who: Subset, one: str | None) -> tuple[Task, DataTable | None]:
        """Make a task of some people's data. A replay may be cut to ``one`` person's trials."""
        spec = self.spec.tasks[number - 1]
        with self._errors("tasks", number):
            experiment, table = self._experiment(spec.experiment)
            if one is not None and experiment.is_replay:
                own = [each for each in experiment.conditions if each.participant == one]
                experiment = attrs.evolve(experiment, conditions=own)
            replayed = table if experiment.is_replay else None
            read = partial(self._rows_of, spec, experiment.name, replayed)
            cited = {"references": tuple(self.spec.references), "sources": self._sources}
            return task_of(spec, (experiment, table), read, who, **cited)

    def _rows_of(self, spec: TaskSpec, experiment: str, replayed: DataTable | None) -> DataTable:
        if replayed and spec.table and self._table(spec.table).name != replayed.name:
            raise InputError(f"A replay is fitted to its own table, {replayed.name!r}.")
        table = replayed or self._table(spec.table)
        if table.spec.outcome and not replayed:
            self._diagnose(table, experiment)
        return table

    def task_among(self, task: str, participants: Collection[str]) -> Task:
        return self._makers[task](participants, None)[0]

    def has_data(self) -> bool:
        """Whether it has tasks, and the files of their tables are there."""
        own = {plain(task.table) for task in self.spec.tasks if task.table}
        tables = (table for name, table in self.spec.tables.items() if plain(name) in own)
        there = (source_of(self.path.parent, each.file).digests for each in tables if each.file)
        return bool(self.spec.tasks or self.spec.include) and all(there)

    def tasks_without_data(self) -> list[Task]:
        """Return its tasks with blank data. Without any, the choices of the last phase are one."""
        found = []
        for number, spec in enumerate(self.spec.tasks or [None], start=1):
            with self._errors("tasks", number):
                experiment, _ = self._experiment(spec.experiment if spec else None)
                found.append(blank_task_of(spec, experiment))
        return found

    def participants(self, tasks: Iterable[str] = ()) -> dict[str, str]:
        """Return each person with their first condition. All must have data in all these tasks."""
        each = []
        for name in tasks or self._makers:
            if table := self._makers[name](None, None)[1]:
                with self._errors(), within(f"Task {name!r}"):
                    people, conditions = table.participants, table.conditions
                first = table.groups(people)[1]
                each.append(dict(zip(people[first], conditions[first], strict=True)))
        everyone = {person: condition for people in each for person, condition in people.items()}
        lacking = [person for person in everyone if not all(person in people for people in each)]
        if lacking or not everyone:
            raise InputError(
                f"{self.path}: Some task has no data for {listed(lacking) or 'any participant'}. "
                "Leave them out by the table's where."
            )
        return everyone

    def left_out(self, participants: Collection[str]) -> list[str]:
        """Return all but these participants whom a task's table names."""
        found: list[str] = []
        for table in (each for _, each in self.scored() if each):
            name = table.spec.named("participant")
            key = table.key_for(name)
            keys = set(map(key, [*participants, *found]))
            for text in map(text_of, table.column(name).categories):
                if not is_missing(text) and key(text) not in keys:
                    found.append(label_text(text))
                    keys.add(key(text))
        return found

    def study(self, participant: str | None = None) -> Study:
        tasks = [task for task, _ in self.scored(participant)]
        if participant is None:
            return attrs.evolve(self.study_of(tasks), people=self)
        # Probed in the same condition, every person's theories get the same parameters.
        names = {task.experiment.name for task in tasks}
        whole = (each for each, _ in self.experiments() if each.name in names)
        return self.study_of(tasks, fullest_condition(whole))

    def study_of(self, tasks: list[Task], probed: Condition | None = None) -> Study:
        with self._errors():
            with located("targets"):
                names = [task.name for task in tasks]
                aims = {as_spelt(k, names, "task"): aim for k, aim in self.spec.targets.items()}
                tasks = [
                    attrs.evolve(t, target=aims[t.name]) if t.name in aims else t for t in tasks
                ]
            rivals, search = self.rivals, search_of(self.spec.search)
            search |= {"response_stage": self.spec.response_stage, "probed": probed}
            search |= {"pooled": self.spec.pooled}
            study = Study(self.name, rivals, tasks, summary=self.spec.summary, **search)
            study.spaces  # noqa: B018  (refuses a theory that cannot do the experiments)
        return study

    @cached_property
    def _theories(self) -> dict[str, Json]:
        named = self.spec.theories
        return named if isinstance(named, dict) else {name: {} for name in named}

    @cached_property
    def rivals(self) -> list[Rival | str]:
        named = self._theories.items()
        rivals = [rival_of(name, each, self.path.parent, self._passed) for name, each in named]
        used = {rival.theory for rival in rivals if isinstance(rival, Rival)}
        return [*rivals, *(Rival(each) for each in self._passed.values() if each not in used)]


def _chosen(name: str | None, known: Collection[str], what: str, key: str) -> str:
    """The only one needs no name."""
    if name is None and len(known) != 1:
        raise InputError(f"Say which {what} by {key} = '...': {listed(known)}.")
    return as_spelt(name or next(iter(known)), known, what)

"""A study file, read a part at a time as it is needed."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import attrs
import pandas as pd

from chrest_sim.core.errors import InputError, require_distinct, require_kind, within
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.model.theory import Model, require_theory
from chrest_sim.core.names import as_spelt, listed, look_up, plain
from chrest_sim.core.text_files import Source, read_text
from chrest_sim.data import toml_text
from chrest_sim.data.entries import text_of
from chrest_sim.data.experiments.boards import board_conditions, files_of
from chrest_sim.data.experiments.designs import with_copies
from chrest_sim.data.experiments.planned import planned_conditions
from chrest_sim.data.experiments.replayed import replay_of
from chrest_sim.data.formats.origins import source_of
from chrest_sim.data.human_data.tasks import BuiltExperiment, Subset, blank_task_of, task_of
from chrest_sim.data.spec import FORMAT_VERSION, ExperimentSpec, StudySpec, TaskSpec
from chrest_sim.data.spelling import is_missing, label_text
from chrest_sim.data.structuring import LocatedError, located, require_answers, structured
from chrest_sim.data.study_file.rivals import rival_of, search_of
from chrest_sim.data.tidy.datasets import Dataset, read_dataset
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.tasks.task import Task

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("builtin/*.toml"))}
TasksWithRows = list[tuple[Task, Dataset | None]]
TaskMaker = Callable[[Subset, str | None], tuple[Task, Dataset | None]]
"""Takes the people whose data to use, and the one to whom to cut a replay. None is everyone."""


def participants_in(scored: TasksWithRows) -> dict[str, str]:
    """Return each person with their first condition. All must have data in every task."""
    each = []
    for task, dataset in scored:
        if dataset:
            with within(f"Task {task.name!r}"):
                people, conditions = dataset.participants, dataset.conditions
            first = dataset.groups(people)[1]
            each.append(dict(zip(people[first], conditions[first], strict=True)))
    everyone = {person: condition for people in each for person, condition in people.items()}
    lacking = [person for person in everyone if not all(person in people for people in each)]
    if lacking or not everyone:
        raise InputError(
            f"Some task has no data for {listed(lacking) or 'any participant'}. "
            "Leave them out by the table's where."
        )
    return everyone


def left_out_of(scored: TasksWithRows) -> list[str]:
    """Return those whom a task's table names, but of whom no task has any data."""
    seen, found = participants_in(scored), list[str]()
    for dataset in (each for _, each in scored if each):
        name = str(dataset.spec.participant)
        key = dataset.key_for(name)
        keys = set(map(key, [*seen, *found]))
        for text in map(text_of, dataset.column(name).categories):
            if not is_missing(text) and key(text) not in keys:
                found.append(label_text(text))
                keys.add(key(text))
    return found


@attrs.frozen(eq=False)
class FilePeople:
    makers: dict[str, TaskMaker]

    def participants(self, tasks: Iterable[str]) -> dict[str, str]:
        return participants_in([self.makers[name](None, None) for name in tasks])

    def task_among(self, task: str, participants: Collection[str]) -> Task:
        return self.makers[task](participants, None)[0]


class StudyFile:
    """``tables`` stand in for the file's tables by name. ``theories`` join those that it names."""

    def __init__(
        self,
        path: str | Path,
        *,
        tables: Mapping[str, pd.DataFrame] | None = None,
        theories: Iterable[type[Model]] = (),
    ) -> None:
        self.path = Path(path).expanduser()
        self._text = read_text(self.path)
        data = toml_text.parsed(self._text, str(self.path))
        with self._errors():
            for version in (value for key, value in data.items() if plain(key) == "format"):
                if structured(version, int, ("format",)) > FORMAT_VERSION:
                    raise InputError(f"It has the newer format {version}. Upgrade chrest-sim.")
            require_answers(data)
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
        self._datasets: dict[str, Dataset] = {}
        self._passed = {}
        for theory in theories:
            require_theory(theory)
            self._passed[theory.name] = theory

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """Put this file, and the line and keys where they are known, before any message."""
        try:
            with located():
                yield
        except LocatedError as error:
            line = toml_text.line_of(self._text, error.keys)
            keys = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in error.keys)
            where = f"{self.path}, line {line}" if line else str(self.path)
            where += f" ({keys.lstrip('.')})" if keys else ""
            raise InputError(f"{where}: {error}") from None

    @cached_property
    def _included(self) -> list[tuple["StudyFile", list[TaskMaker]]]:
        """Other studies, each with the tasks that this one takes from it."""
        found = []
        for name, wanted in self.spec.include.items():
            with located("include", name):
                is_file = Path(name).suffix.lower() == ".toml"
                path = self.path.parent / name if is_file else look_up(name, BUILT_IN, "study")
                other = StudyFile(path)
                if other.spec.include:
                    raise InputError("It includes other studies itself. Include those instead.")
                makers = {make(None, None)[0].name: make for make in other._makers}
                everything = list(map(plain, wanted)) == ["all"] and "all" not in makers
                names = list(makers) if everything else wanted
                found.append((other, [look_up(each, makers, "task") for each in names]))
        return found

    def _dataset(self, name: str | None, key: str = "table") -> Dataset:
        """Each is read when it is first needed, so an experiment runs before its data exist."""
        spec, folder = self.spec, self.path.parent
        name = _chosen(name, spec.tables, "table", key)
        if name not in self._datasets:
            wanted = {each for task in spec.tasks for each in (*task.counts.values(), *task.values)}
            filters = [task.where for task in spec.tasks]
            filters += [where for experiment in spec.experiment for where in experiment.filters]
            filtered = {column for where in filters for column in where}
            table, frame = spec.tables[name], self._frames.get(name)
            with located("tables", name):
                self._datasets[name] = read_dataset(name, table, folder, frame, wanted, filtered)
        return self._datasets[name]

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
    def _setups(self) -> dict[str, BuiltExperiment]:
        found = []
        for number, spec in enumerate(self.spec.experiment, start=1):
            with located("experiment", *([number] if len(self.spec.experiment) > 1 else [])):
                found.append(self._setup(spec))
        require_distinct((each.experiment.name for each in found), "names of the experiments")
        return {each.experiment.name: each for each in found}

    def _setup(self, spec: ExperimentSpec) -> BuiltExperiment:
        name = spec.name or self.name
        if spec.boards:
            conditions = board_conditions(spec.boards, spec, self.path.parent)
            return BuiltExperiment(Experiment(name, conditions, spec.summary), None)
        if spec.replay and (spec.pools or spec.recognition or spec.patterns or spec.outcomes):
            raise InputError("A replay takes no pools, recognition, patterns or outcomes.")
        require_distinct(map(plain, spec.categories), "categories")
        dataset = self._dataset(spec.replay or spec.stimuli, "stimuli")
        dataset = dataset.filtered(spec.where, "experiment").well_formed()
        if spec.replay:
            catalogue = self._dataset(spec.stimuli).well_formed() if spec.stimuli else None
            own = (t for t in self.spec.tasks if plain(t.experiment or name) == plain(name))
            conditions, dataset = replay_of(spec, dataset, catalogue, [task.where for task in own])
        else:
            dataset = with_copies(dataset, spec.patterns) if spec.patterns else dataset
            conditions = planned_conditions(spec, dataset)
        return BuiltExperiment(Experiment(name, conditions, spec.summary), dataset)

    def setups(self) -> list[BuiltExperiment]:
        with self._errors():
            included = [each for other, _ in self._included for each in other.setups()]
            return [*included, *self._setups.values()]

    def datasets(self) -> list[Dataset]:
        with self._errors():
            return list(map(self._dataset, self.spec.tables))

    def scored(self, participant: str | None = None) -> TasksWithRows:
        """Return each task with the rows that it scores: everyone's, or one participant's."""
        people = None if participant is None else [participant]
        return [make(people, participant) for make in self._makers]

    @cached_property
    def _makers(self) -> list[TaskMaker]:
        with self._errors():
            included = [make for _, makers in self._included for make in makers]
        return [*included, *(partial(self._task, n) for n in range(len(self.spec.tasks)))]

    def _task(self, index: int, who: Subset, replayed: str | None) -> tuple[Task, Dataset | None]:
        """Make a task of some people's data. A replay may be cut down to one person's trials."""
        spec, references = self.spec.tasks[index], tuple(self.spec.references)
        with self._errors():
            setups = self._setups
            with located("tasks", index + 1):
                setup = setups[_chosen(spec.experiment, setups, "experiment", "experiment")]
                if replayed is not None and setup.is_replay:
                    own = [c for c in setup.experiment.conditions if c.participant == replayed]
                    experiment = attrs.evolve(setup.experiment, conditions=own)
                    setup = BuiltExperiment(experiment, setup.dataset)
                rows = partial(self._rows_of, spec, setup)
                sources = self._sources
                return task_of(spec, setup, rows, who, references=references, sources=sources)

    def _rows_of(self, spec: TaskSpec, setup: BuiltExperiment) -> Dataset:
        if not (setup.is_replay and setup.dataset):
            return self._dataset(spec.table)
        if spec.table and self._dataset(spec.table).name != setup.dataset.name:
            raise InputError(f"A replay is fitted to its own table, {setup.dataset.name!r}.")
        return setup.dataset

    def has_data(self) -> bool:
        """Whether it has tasks, and the files of their tables are there."""
        own = {plain(task.table) for task in self.spec.tasks if task.table}
        tables = (table for name, table in self.spec.tables.items() if plain(name) in own)
        there = (source_of(self.path.parent, each.file).digests for each in tables if each.file)
        return bool(self.spec.tasks or self.spec.include) and all(there)

    def tasks_without_data(self) -> list[Task]:
        """Return its tasks with blank data. Without any, the choices of the last phase are one."""
        with self._errors():
            found = []
            for number, spec in enumerate(self.spec.tasks or [None], start=1):
                with located("tasks", number):
                    name = spec.experiment if spec else None
                    setup = self._setups[_chosen(name, self._setups, "experiment", "experiment")]
                    found.append(blank_task_of(spec, setup.experiment))
            return found

    def participants(self) -> list[str]:
        """Return those who have data in every task."""
        scored = self.scored()
        with self._errors():
            return list(participants_in(scored))

    def study(self, participant: str | None = None) -> Study:
        study = self.study_of([task for task, _ in self.scored(participant)])
        makers = dict(zip((task.name for task in study.tasks), self._makers, strict=True))
        return attrs.evolve(study, people=FilePeople(makers)) if participant is None else study

    def study_of(self, tasks: list[Task]) -> Study:
        with self._errors():
            with located("targets"):
                names = [task.name for task in tasks]
                aims = {as_spelt(k, names, "task"): aim for k, aim in self.spec.targets.items()}
                tasks = [
                    attrs.evolve(t, target=aims[t.name]) if t.name in aims else t for t in tasks
                ]
            rivals, search = self.rivals, search_of(self.spec.search)
            study = Study(self.name, rivals, tasks, summary=self.spec.summary, **search)
            study.spaces  # noqa: B018  (refuses a theory that cannot do the experiments)
        return study

    @cached_property
    def rivals(self) -> list[Rival]:
        named = self.spec.theories.items()
        rivals = [rival_of(name, each, self.path.parent, self._passed) for name, each in named]
        used = {rival.theory for rival in rivals}
        return [*rivals, *(Rival(each) for each in self._passed.values() if each not in used)]


def _chosen(name: str | None, known: Collection[str], what: str, key: str) -> str:
    """The only one needs no name."""
    if name is None and len(known) != 1:
        raise InputError(f"Say which {what} by {key} = '...': {listed(known)}.")
    return as_spelt(name or next(iter(known)), known, what)

"""Finds a study or an experiment: a built-in one by its name, or the user's in a file."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import attrs
import pandas as pd

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import as_spelt, listed, look_up, plain
from chrest_sim.data.study_file.rivals import theories_named
from chrest_sim.data.study_file.study_file import BUILT_IN, StudyFile
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study, Theories
from chrest_sim.tasks.experiments.java_files import read_java_task
from chrest_sim.tasks.task import Task


def _file(source: str | Path, what: str) -> Path:
    """A built-in name comes first. Anything else with an ending or a folder is a file."""
    path = Path(source).expanduser()
    is_path = isinstance(source, Path) or path.suffix or len(path.parts) > 1
    if is_path or (plain(str(source)) not in BUILT_IN and path.is_file()):
        return path
    return look_up(str(source), BUILT_IN, what)


def open_study_file(
    source: str | Path,
    tables: Mapping[str, pd.DataFrame] | None = None,
    theories: Iterable[type[Model]] = (),
    *,
    strict: bool = False,
) -> StudyFile:
    path = _file(source, "study")
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".sqlite", ".py"):
        raise InputError(f"{path} is not a study file. 'chrest-sim init' writes one to adapt.")
    return StudyFile(path, tables, theories, strict=strict)


def with_classes_apart(theories: Theories | None) -> tuple[list[type[Model]], Theories]:
    """Return the classes that a study file may name, and any choice of theories beyond those."""
    given = theories_named(theories)
    classes = [each for each in given if isinstance(each, type)]
    return classes, given if len(classes) < len(given) else ()


def load_study(
    source: str | Path,
    *,
    tables: Mapping[str, pd.DataFrame] | None = None,
    theories: Iterable[type[Model]] = (),
    participant: str | int | None = None,
) -> Study:
    """Read a study file with its data, and return the :class:`Study`.

    :param source: The path of a study file, or the name of a built-in study.
    :param tables: DataFrames to use in place of the file's tables, by the tables' names.
    :param theories: Theory classes of your own. The file may name them; if it does not, they are
        added to its theories.
    :param participant: The one person whose data are to be fitted. By default, everyone's are.
    """
    file = open_study_file(source, tables, theories)
    if participant is None:
        return file.study()
    return file.study(as_spelt(str(participant), file.participants(), "participant"))


@cache
def _built_in(path: Path) -> Study:
    return load_study(path)


def built_in_studies() -> dict[str, Study]:
    return {name: _built_in(path) for name, path in BUILT_IN.items()}


def find_study(study: str | Path | Study) -> Study:
    if isinstance(study, Study):
        return study
    path = _file(study, "study")
    return _built_in(path) if path in BUILT_IN.values() else load_study(path)


def with_theories(study: Study, theories: Theories | None) -> Study:
    """Return a study with only these theories or, if all are the user's own, with these too."""
    if not (found := theories_named(theories)):
        return study
    if not any(isinstance(each, str | Rival) or is_built_in(each) for each in found):
        names = {getattr(each, "name", "") for each in found}
        own = [rival for rival in (*study.theories, *study.left_out) if rival.name not in names]
        found = [*own, *found]
    return study.with_theories(found)


def find_experiment(experiment: str | Path | Experiment) -> Experiment:
    """Take a built-in study's experiment, a study file's, or a task file of the Java CHREST.

    Of a study file with several, ``FILE.toml:NAME`` chooses one.
    """
    if isinstance(experiment, Experiment):
        return experiment
    file, ending, name = str(experiment).partition(".toml:")
    path = _file(file + ending[:-1] if name else experiment, "experiment")
    if path in BUILT_IN.values():
        return _built_in(path).experiments[0]
    if path.suffix.lower() != ".toml":
        return read_java_task(path)
    found = {each.name: each for each, _ in StudyFile(path).experiments()}
    if not name and len(found) > 1:
        raise InputError(f"{path} has the experiments {listed(found)}. Add one, as {path}:NAME.")
    return look_up(name or next(iter(found)), found, "experiment")


def five_four(
    *, blocks: int = 16, interval_ms: float = 10_000, deadline_ms: float | None = None
) -> Experiment:
    """Return the 5-4 categorisation experiment (Medin & Schaffer, 1978): training, then a test.

    :param blocks: The number of training blocks, each of the nine training stimuli.
    :param interval_ms: The time from the start of one trial to the next, in both phases.
    :param deadline_ms: A response that would take longer than this becomes a guess.
    """
    experiment = find_experiment("five-four")
    (condition,) = experiment.conditions
    training, test = (
        attrs.evolve(phase, interval_ms=interval_ms, deadline_ms=deadline_ms)
        for phase in condition.phases
    )
    changed = attrs.evolve(condition, phases=[attrs.evolve(training, blocks=blocks), test])
    return attrs.evolve(experiment, conditions=[changed])


def five_four_tasks(experiment: Experiment | None = None) -> tuple[Task, ...]:
    """Return the eight tasks of the study ``five-four``, on its own experiment or on this one."""
    tasks = find_study("five-four").tasks
    return tuple(attrs.evolve(task, experiment=experiment or task.experiment) for task in tasks)

"""A study as plain data, which is also what makes two runs the same run."""

import json
import platform
import sys
from functools import cache
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zlib import crc32

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.experiment.serialise import converter, experiment_as_data, experiment_from_data
from chrest_sim.core.model.model_set import SEPARATOR, AnyModel, model_of
from chrest_sim.core.model.response_stage import LAPSE, SUPPLIED, SuppliedLapse
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.core.names import look_up
from chrest_sim.core.own_code import fingerprint
from chrest_sim.core.types import Json
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.archive.archive import Archive, Header
from chrest_sim.optimiser.evolution import built_in_algorithms
from chrest_sim.studies.results.results import FittedModel
from chrest_sim.studies.results.terms import terms_of
from chrest_sim.tasks.fitness import built_in_fitnesses
from chrest_sim.tasks.measures import built_in_measures
from chrest_sim.tasks.sampling import Sample, numbered
from chrest_sim.tasks.task import Task
from chrest_sim.theories import find_theory

MOST_PLOTTED = 400
_PACKAGES = ("chrest-sim", "numpy", "numba", "networkx", "moocore", "scipy")


@cache
def package_versions() -> dict[str, str]:
    """Return the versions of all that a search's numbers depend on."""
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def header_of(study: Study, seed: int) -> Header:
    """Describe a study in plain data. Generations and workers are no part of it."""
    own_code: list[Any] = [each for each in study.parts if not is_built_in(each)]
    is_stochastic = not all(rival.theory.deterministic for rival in study.theories)
    description = {
        "name": study.name,
        "rivals": {rival.name: rival.theory.name for rival in study.theories},
        "algorithm": _named(study.algorithm),
        "fresh_participants": study.fresh_participants,
        "own_code": sorted({each.name for each in own_code}),
        "experiments": {
            each.name: experiment_as_data(each, with_responses=study.learns_from_people(each))
            for each in study.experiments
        },
        "tasks": {task.name: _description(task, is_stochastic) for task in study.tasks},
        "response_stage": study.response_stage,
        "populations": _populations(study),
    }
    cited: list[Any] = [study.algorithm, *(rival.theory for rival in study.theories), *study.tasks]
    wording = {
        "tasks": {task.name: _wording(task) for task in study.tasks},
        "code": {sys.implementation.cache_tag: {each.name: fingerprint(each) for each in own_code}},
        "sources": [],
        "skipped": study.skipped,
        "cited": {"algorithm": {"": study.algorithm.references}},
        "references": sorted({text for each in cited for text in each.references}),
        "terms": attrs.asdict(terms_of(study)),
    }
    return Header(seed, study.spaces, tuple(t.name for t in study.tasks), description, wording)


def _populations(study: Study) -> Json | None:
    """A checksum stands for who gave which response, and at which levels."""
    if not study.populations:
        return None
    checksums = {}
    for task in study.populations:
        own = task.response_counts_by(study.factors)
        table = pd.concat([own.rows, pd.DataFrame(own.counts), own.factors], axis=1)
        checksums[task.name] = crc32(table.to_csv(lineterminator="\n").encode())
    by = {rival.name: dict(rival.by) for rival in study.theories}
    return {"people": checksums, "by": by, "person_draws": study.person_draws}


def populations_in(header: Header) -> list[str]:
    """Name the tasks that an archive's study fits as populations."""
    return list((header.description["populations"] or {}).get("people", ()))


def _description(task: Task, is_stochastic: bool) -> Json:
    labels, reference = dict(zip(task.human, task.labels, strict=False)), task.layout.reference
    return {
        "experiment": task.experiment.name,
        "measure": _named(task.measure),
        "fitness": _named(task.fitness),
        "human": [
            {"condition": condition, "cell": cell, "value": value}
            for (condition, cell), value in zip_longest(task.labels, task.observed)
        ],
        "pools": [[label, task.pools[key]] for key, label in labels.items() if key in task.pools],
        "relative_to": None if reference is None else task.labels[reference],
        "follows_people": is_stochastic and bool(task.sequences),
        **({} if task.target is None else {"target": task.target}),
    }


def _wording(task: Task) -> Json:
    sample = None if task.is_of_single_trials else task.sample
    return {
        "unit": task.unit,
        "measured": task.measured,
        "source": task.source,
        "account": task.account,
        "plotted": _plotted(task),
        "sample": sample.as_data() if sample else None,
    }


def _plotted(task: Task) -> list[float] | None:
    """Return the human data on the scale of the predictions, if they have one and are few."""
    if not task.human or len(task.labels) > MOST_PLOTTED:
        return None
    if task.fitness.on_measures_scale:
        return list(task.observed)
    if not task.fitness.is_likelihood or len(set(task.groups)) == len(task.groups):
        return None
    groups = numbered(task.groups)
    return list(task.observed / np.maximum(np.bincount(groups, task.observed), 1)[groups])


@attrs.frozen(kw_only=True)
class TaskSnapshot:
    """A task as an archive holds it.

    ``measure`` and ``fitness`` are settings with a ``name``. Each of ``human`` has a ``condition``,
    a ``cell`` and a ``value``, and ``plotted`` holds the values on the predictions' scale.
    ``measured`` says in words what those are, and ``account`` which rows they came from.
    """

    experiment: str
    measure: Json
    fitness: Json
    human: list[Json]
    pools: list[Any]
    relative_to: Any
    target: Any = None
    sample: Json | None = None
    unit: str
    measured: str
    source: str
    account: str
    plotted: tuple[float, ...] | None

    def task(self, name: str, experiment: Experiment) -> Task:
        return Task(
            name,
            experiment,
            _from_name(built_in_measures(), self.measure),
            {(h["condition"], h["cell"]): h["value"] for h in self.human if h["value"] is not None},
            _from_name(built_in_fitnesses(), self.fitness),
            pools={tuple(label): members for label, members in self.pools},
            relative_to=self.relative_to,
            target=self.target,
            sampler=self._sample,
        )

    def _sample(self, task: Task) -> Sample | None:
        return None if self.sample is None else Sample.from_data(self.sample)


@attrs.frozen(kw_only=True)
class Snapshot:
    """A study as an archive holds it, which can be read without any code of the user's own.

    ``rivals`` holds the theory behind each name, and ``own_code`` the classes that are not built
    in.
    """

    name: str
    rivals: dict[str, str]
    algorithm: Json
    fresh_participants: int
    response_stage: bool
    populations: Json | None
    own_code: list[str]
    experiments: Json
    tasks: dict[str, TaskSnapshot]
    sources: list[Json]
    references: list[str]
    skipped: dict[str, dict[str, str]] = attrs.field(factory=dict)
    cited: dict[str, dict[str, list[str]]] = attrs.field(factory=dict)

    @classmethod
    def of(cls, header: Header) -> "Snapshot":
        identity, wording = header.description, header.wording
        tasks = {name: identity["tasks"][name] | wording["tasks"][name] for name in header.tasks}
        return converter.structure(identity | wording | {"tasks": tasks}, cls)

    def experiment(self, name: str) -> Experiment:
        return experiment_from_data(name, self.experiments[name])

    def experiment_of(self, fitted: FittedModel) -> Experiment:
        """Return the experiment of a model's task or, for a compromise, of its first task."""
        task = fitted.goal if fitted.goal in fitted.fits else next(iter(fitted.fits))
        return self.experiment(self.tasks[task].experiment)

    def model(self, fitted: FittedModel) -> AnyModel | None:
        """Return a fitted model, unless its theory is the user's own."""
        theory = self.rivals[fitted.theory]
        return None if theory in self.own_code else model_of(find_theory(theory), fitted.parameters)

    def study(self, spaces: dict[str, Space]) -> Study | None:
        """Undo :func:`header_of` for shared parameters, unless the study used the user's code."""
        if self.own_code:
            return None
        experiments = {name: self.experiment(name) for name in self.experiments}
        return Study(
            self.name,
            [Rival(find_theory(theory), name=name) for name, theory in self.rivals.items()],
            [each.task(name, experiments[each.experiment]) for name, each in self.tasks.items()],
            algorithm=_from_name(built_in_algorithms(), self.algorithm),
            fresh_participants=self.fresh_participants,
            response_stage=self.response_stage,
            pooled=True,
            given_skipped=self.skipped,
        ).with_spaces(spaces)


def _from_name(known: dict[str, Any], settings: dict[str, Any]) -> Any:
    kind = look_up(settings["name"], known, "part of a study")
    return kind(**{key: value for key, value in settings.items() if key != "name"})


def _named(settings: Any) -> dict[str, Any]:
    return {"name": settings.name, **attrs.asdict(settings)}


def samples_differ(stored: Header, asked: Header) -> bool:
    """Whether a task's sample has changed, where the archive holds one."""
    then, now = (each.wording["tasks"].values() for each in (stored, asked))
    pairs = zip(then, now, strict=True)
    return any(old.get("sample", new["sample"]) != new["sample"] for old, new in pairs)


def as_defined_in(archive: Path, study: Study) -> Study:
    """Return a study with the defaults that held when its archive was made, if there is one."""
    if not (archive.is_file() and archive.stat().st_size):
        return study
    with Archive(archive) as store:
        stored = store.header
    if not stored.wording.get("earlier_defaults"):
        return study
    likelihood = any(task.fitness.is_likelihood for task in study.tasks)

    def with_earlier_lapse(rival: Rival) -> Rival:
        """A likelihood freed the lapse of any theory that had one, and not all had."""
        space, theory = stored.spaces.get(rival.name), rival.theory
        stated = map(theory.parameter_name, (*rival.fixed, *rival.free, *rival.ranges))
        is_supplied = isinstance(theory.parameters.get(LAPSE), SuppliedLapse)
        if space is None or not (likelihood and is_supplied) or LAPSE in stated:
            return rival
        if LAPSE in space.columns:
            return attrs.evolve(rival, free=(*rival.free, LAPSE))
        if any(name.startswith(f"{LAPSE}{SEPARATOR}") for name in space.columns):
            return rival
        return attrs.evolve(rival, fixed={**rival.fixed, LAPSE: 0})

    rivals = map(with_earlier_lapse, study.theories)
    return attrs.evolve(study, theories=rivals, response_stage=False, pooled=True)


def require_same_run(archive: Archive, header: Header, *, any_algorithm: bool = False) -> None:
    """Refuse an archive of another study or seed, naming the first difference."""
    if bool(were := populations_in(archive.header)) != bool(populations_in(header)):
        then = "fits populations" if were else "pools its people, as --pooled does"
        raise InputError(
            f"{archive.path} holds a different run, which {then}. Name another archive."
        )
    ignored = {"algorithm": None} if any_algorithm else {}
    header = attrs.evolve(header, spaces=_as_stored(archive.header, header))
    if archive.header.wording.get("keeps_ranges"):
        header = attrs.evolve(header, spaces=_in_ranges_of(archive.header, header))
    # A replay's description is large, so it is parsed again only to find a difference.
    rows = [each.row()[:4] for each in (archive.header, header)]
    stored, asked = ({} if rows[0] == rows[1] else _as_data(row) | ignored for row in rows)
    if difference := _changed_code(archive.header, header) or _difference(stored, asked, ""):
        raise InputError(
            f"{archive.path} holds a different run: {difference}. "
            "Name another archive, or repeat that run's settings."
        )


def _as_stored(stored: Header, asked: Header) -> dict[str, Space]:
    """Leave out what a theory has gained since, if that changes nothing, and keep the old order.

    Such are equal weights, and a neutral response stage.
    """
    neutral = {name: parameter.default for name, parameter in SUPPLIED.items()}

    def kept(name: str, space: Space) -> Space:
        known = stored.spaces.get(name, space)
        own = {*known.fixed, *known.columns}
        fixed = {k: v for k, v in space.fixed.items() if k in own or v != neutral.get(k)}
        if fixed.keys() == known.fixed.keys():
            fixed = {key: fixed[key] for key in known.fixed}
        genes = space.genes
        if space.columns.keys() == known.columns.keys():
            genes = tuple(genes[column] for key in known.columns for column in space.columns[key])
        return Space(genes, fixed)

    return {name: kept(name, space) for name, space in asked.spaces.items()}


def _in_ranges_of(stored: Header, asked: Header) -> dict[str, Space]:
    """Return the spaces with the stored ranges, wherever the study leaves those to the default."""
    known = {(name, g.name): g for name, space in stored.spaces.items() for g in space.genes}

    def kept(theory: str, gene: Gene) -> Gene:
        own = known.get((theory, gene.name), gene)
        ends = own if any(gene.widens) else gene
        return Gene(
            gene.name, gene.parameter, gene.kind, ends.low, ends.high, gene.unit, gene.options
        )

    return {
        name: attrs.evolve(space, genes=tuple(kept(name, gene) for gene in space.genes))
        for name, space in asked.spaces.items()
    }


def _changed_code(stored: Header, asked: Header) -> str | None:
    """Digests can be compared only within one version of Python."""
    for python, digests in asked.wording["code"].items():
        for name, digest in stored.wording["code"].get(python, {}).items():
            if digests.get(name, digest) != digest:
                return f"the code of {name} has changed since"
    return None


def _as_data(row: tuple[int | str, ...]) -> dict[str, Any]:
    seed, spaces, _, description = row
    return {"seed": seed, **json.loads(str(description)), "theories": json.loads(str(spaces))}


def _difference(stored: Any, asked: Any, path: str) -> str | None:
    if path.endswith(".follows_people") and asked and not stored:
        return "its likelihood took each person's responses as independent"
    if path.startswith("populations.people.") and stored != asked:
        return "its responses were those of other people, or at other levels of a factor"
    if isinstance(stored, list) and isinstance(asked, list):
        if len(stored) != len(asked):
            return f"its {path} has {len(stored)} entries, not {len(asked)}"
        stored, asked = dict(enumerate(stored)), dict(enumerate(asked))
    if not (isinstance(stored, dict) and isinstance(asked, dict)):
        return None if stored == asked else f"its {path} is {stored!r:.200}, not {asked!r:.200}"
    for key in stored:
        inner = key in asked and _difference(stored[key], asked[key], f"{path}.{key}".lstrip("."))
        if inner:
            return inner
    # Order counts, because it decides the archive's columns and the order of the draws.
    if list(stored) != list(asked):
        return f"its {path} has {', '.join(stored)}, not {', '.join(asked)}"
    return None

"""What makes two runs the same run, and the refusal to mix two different ones."""

import json
import platform
from importlib.metadata import version
from typing import Any

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.optimiser.archive import Archive, Header
from chrest_sim.studies.study import Study

_PACKAGES = ("chrest-sim", "numpy", "numba", "networkx", "moocore", "cmaes")


def package_versions() -> dict[str, str]:
    """Return the versions of all that a search's numbers depend on."""
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def header_of(study: Study, seed: int) -> Header:
    """Describe a study in plain data. Generations and workers are no part of it."""
    description = {
        "name": study.name,
        "algorithm": _named(study.algorithm),
        "fresh_participants": study.fresh_participants,
        "experiments": {
            experiment.name: [attrs.asdict(condition) for condition in experiment.conditions]
            for experiment in study.experiments
        },
        "tasks": {
            task.name: {
                "experiment": task.experiment.name,
                "measure": _named(task.measure),
                "fitness": _named(task.fitness),
                "human": [
                    {"condition": condition, "cell": cell, "value": value}
                    for (condition, cell), value in zip(task.labels, task.observed, strict=True)
                ],
                "source": task.source,
            }
            for task in study.tasks
        },
    }
    return Header(seed, study.spaces, tuple(task.name for task in study.tasks), description)


def _named(settings: Any) -> dict[str, Any]:
    return {"name": settings.name, **attrs.asdict(settings)}


def require_same_run(archive: Archive, header: Header) -> None:
    """Refuse an archive of another study or seed, naming the first difference."""
    difference = _difference(_as_data(archive.header), _as_data(header), "")
    if difference:
        raise InputError(
            f"{archive.path} holds a different run: {difference}. "
            "Name another archive, or repeat that run's settings."
        )


def _as_data(header: Header) -> dict[str, Any]:
    seed, spaces, _, description = header.row()
    return {"seed": seed, **json.loads(description), "theories": json.loads(spaces)}


def _difference(stored: Any, asked: Any, path: str) -> str | None:
    if isinstance(stored, list) and isinstance(asked, list):
        if len(stored) != len(asked):
            return f"its {path} has {len(stored)} entries, not {len(asked)}"
        stored, asked = dict(enumerate(stored)), dict(enumerate(asked))
    if not (isinstance(stored, dict) and isinstance(asked, dict)):
        return None if stored == asked else f"its {path} is {stored!r}, not {asked!r}"
    for key in stored:
        inner = key in asked and _difference(stored[key], asked[key], f"{path}.{key}".lstrip("."))
        if inner:
            return inner
    # Order counts, because it decides the archive's columns and the order of the draws.
    if list(stored) != list(asked):
        return f"its {path} has {', '.join(stored)}, not {', '.join(asked)}"
    return None

"""Writes a study file to start from: a draft for some data, or else an example that runs."""

from collections.abc import Iterable
from copy import copy
from pathlib import Path

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import gist, listed
from chrest_sim.core.output import Kind, Output
from chrest_sim.data.drafting import planned, replay, roles
from chrest_sim.data.drafting.evidence import GUESS, QUESTION, DraftSection, Evidence
from chrest_sim.data.drafting.sources import sources_in
from chrest_sim.data.spec import FORMAT_VERSION, UNANSWERED
from chrest_sim.theories import find_theory

EXAMPLE = Path(__file__).with_name("example.toml")


@attrs.frozen
class Draft:
    """A study file that was written. It cannot be read until its ``questions`` are answered."""

    path: Path
    guesses: int = 0
    questions: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()


def draft_study(
    data: str | Path | Iterable[str | Path] = (),
    output: str | Path = "study.toml",
    *,
    force: bool = False,
) -> Draft:
    """Draft a study file for these files or folders. Without ``force``, no file is replaced."""
    target = Output(output, Kind("new study file", (".toml",)), force)
    paths = [Path(each).expanduser() for each in ([data] if isinstance(data, str | Path) else data)]
    if not paths:
        target.write(EXAMPLE.read_bytes())
        return Draft(target.path)
    sources, faults = sources_in(paths, target.path.parent)
    if not sources or (faults and not any(map(Path.is_dir, paths))):
        raise faults[0] if faults else InputError(f"There is no data file in {listed(paths)}.")
    sections = _sections(sources)
    heading = f"# A draft for chrest-sim. Each line that rests on a guess is marked {GUESS!r}."
    top = DraftSection(heading)
    if any(each.questions for each in sections):
        top.remark(f"Answer each {QUESTION[:-1]} in place of its {UNANSWERED}.")
    top.remark("Then 'chrest-sim check' on this file shows what is read.")
    unused = tuple(_file(each).name for each in sources if each.section not in sections)
    if unused:
        top.remark(f"Not used: {listed(unused)}.")
    for fault in faults[:5]:
        top.remark(f"Not read: {fault}")
    top.state("format", FORMAT_VERSION)
    target.write("\n".join(each.text() for each in [top, *sections]).encode())
    questions = tuple(question for each in sections for question in each.questions)
    return Draft(target.path, sum(each.guesses for each in sections), questions, unused)


def _file(source: Evidence) -> Path:
    return Path(source.table.files.categories[0])


def _sections(sources: list[Evidence]) -> list[DraftSection]:
    """Take the largest table of trials or of values, and one that may list its stimuli."""
    sources = sorted(sources, key=lambda each: -len(each.table))
    of_trials = list(filter(roles.has_trials, sources))
    of_values = [each for each in sources if planned.take_values(copy(each))]
    main = (of_trials or of_values or sources)[0]
    others = [each for each in sources if each not in (main, *of_trials, *of_values)]
    catalogue = min(others, key=lambda each: _file(each).suffix != _file(main).suffix, default=None)
    if catalogue:
        catalogue.section.heading = "[tables.stimuli]"
    sections = (replay.replay_of if of_trials else planned.planned_of)(main, catalogue)
    theories = DraftSection("[theories]")
    theories.remark("'chrest-sim list' shows the others, and 'list NAME' a theory's parameters.")
    for name in ["chrest"] if main.roles.associate else ["context", "prototype"]:
        theories.remark(gist(find_theory(name)))
        theories.state(name, {})
    return [*sections, theories]

"""Writes a study file to start from: a draft for some data, or else an example that runs."""

from collections.abc import Iterable
from pathlib import Path

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed
from chrest_sim.core.output import Kind, Output
from chrest_sim.data.drafting.drafter import Ask, Drafter, comment
from chrest_sim.data.drafting.item_values import draft_values
from chrest_sim.data.drafting.single_trials import draft_replay, has_trials
from chrest_sim.data.drafting.sources import sources_in
from chrest_sim.data.spec import FORMAT_VERSION, UNANSWERED
from chrest_sim.data.study_file.study_file import StudyFile

EXAMPLE = Path(__file__).with_name("example.toml")


@attrs.frozen
class Draft:
    """A study file that was written. It cannot be read until its ``questions`` are answered.

    ``file`` is what it would be with the likely answers. ``fault`` is what else keeps it from
    being read.
    """

    path: Path
    questions: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    fault: str = ""
    file: StudyFile | None = attrs.field(default=None, repr=False)


def draft_study(
    data: str | Path | Iterable[str | Path] = (),
    output: str | Path = "study.toml",
    *,
    force: bool = False,
    ask: Ask | None = None,
) -> Draft:
    """Write a study file for your data, as ``chrest-sim init`` does.

    What the data do not settle is left in the file as questions, which must be answered before it
    can be used. The result has those ``questions``, the file's ``path``, the ``unused`` data files,
    and any other ``fault`` that keeps it from being read.

    :param data: Data files, or their folder. Without any, a commented example is written.
    :param output: The file to write, which must end in ``.toml``.
    :param force: Replace that file if it exists.
    :param ask: A function that puts each question to the user, as the command does at a terminal.
    """
    target = Output(output, Kind("new study file", (".toml",)), force)
    paths = [Path(each).expanduser() for each in ([data] if isinstance(data, str | Path) else data)]
    if not paths:
        target.write(EXAMPLE.read_bytes())
        return Draft(target.path)
    sources, faults = sources_in(paths, target.path.parent)
    if not sources or (faults and not any(map(Path.is_dir, paths))):
        raise faults[0] if faults else InputError(f"There is no data file in {listed(paths)}.")
    drafter, file, fault = Drafter(target.path, ask), None, ""
    drafter.state("", format=FORMAT_VERSION)
    drafter.state("theories", context={}, prototype={})
    draft = draft_replay if any(has_trials(each.table) for each in sources) else draft_values
    try:
        draft(drafter, sources)
        file = drafter.study(afresh=True)
    except InputError as error:
        if not drafter.saved:
            raise
        fault = str(error)
    questions = drafter.questions
    if any(each.support == "example" for each in questions):
        file, fault = None, ""
    used = {each.title for each in drafter.saved.values()}
    titles = (each.table.title for each in sources)
    unused = tuple(dict.fromkeys(Path(each).name for each in titles if each not in used))
    spare = _spare_columns(drafter, file)
    remarks = [
        "A draft for chrest-sim. 'chrest-sim check' on this file shows what is read.",
        *([f"Answer each QUESTION in place of its {UNANSWERED}."] if questions else []),
        *([f"Not used: {listed(unused)}."] if unused else []),
        *([f"Columns not used: {listed(spare)}."] if spare else []),
        *(f"Not read: {each}" for each in faults[:5]),
    ]
    top = [line for each in remarks for line in comment(each)]
    others = comment(
        "'chrest-sim list' shows other theories, and 'list NAME' their parameters. To try every "
        "one that can do the task, add the line all = {} here, or give optimise --theory all."
    )
    target.write("\n".join([*top, drafter.text() + "\n".join(others), ""]).encode())
    return Draft(target.path, tuple(each.cause for each in questions), unused, fault, file)


def _spare_columns(drafter: Drafter, file: StudyFile | None) -> list[str]:
    """Name the columns of a replay's trials to which the draft gives no meaning."""
    if file is None or not drafter.experiment.replay:
        return []
    experiment = drafter.experiment
    ordering = [*experiment.fresh_start, *experiment.order]
    return [name for name in drafter.sessions().unmentioned if name not in ordering]

"""The document of a check: whether a study can be run, and what was read."""

from collections import Counter

import attrs

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.experiment.experiment import Condition, Experiment, Phase
from chrest_sim.core.model.space import Space
from chrest_sim.core.names import counted, listed, shortened
from chrest_sim.data.study_file.study_file import StudyFile
from chrest_sim.studies.simulation.trial_table import in_words
from chrest_sim.studies.validation.check import Inspection, Workload
from chrest_sim.studies.validation.preview import Preview, previews_of
from chrest_sim.tasks.task import Task
from chrest_sim.views.documents import league
from chrest_sim.views.documents.blocks import Block, Heading, Paragraph, Priority, Table, paragraphs
from chrest_sim.views.documents.wording import (
    duration,
    feedback_in_words,
    flowing,
    grouped,
    naming,
    number,
    parameter,
    sentences,
    with_and,
)

MOST_CONDITIONS = 8
MOST_ROWS = 40


def document(found: Inspection) -> list[Block]:
    study = found.study.as_searched()
    algorithm, populations = study.algorithm, [task.name for task in study.populations]
    obstacles = (
        f"{each.theory} cannot be compiled, and will be far slower. {each.obstacle}."
        for each in found.workloads
        if each.obstacle
    )
    size = f"{algorithm.population:,} models of each theory"
    search = f"The search is {algorithm.name} ({algorithm.summary()}), with {size}."
    until = "until its stopping rule is met, or " if study.has_stopping_rule else ""
    return [
        Paragraph(f"The study {study.name!r} can be run.", Priority.ANSWER),
        *_rows_used(found),
        *paragraphs(obstacles, Priority.CAVEAT),
        Paragraph(league.skipped_in_brief(study.skipped, len(study.tasks)), Priority.CAVEAT),
        *league.skipped_in_full(study.skipped),
        Heading("What will be searched, and about how long a first search takes on one core"),
        *(block for each in found.workloads for block in _theory(each, study.spaces[each.theory])),
        f"{search} It runs {until}for {study.most_generations:,} generations.",
        Paragraph(
            naming(
                "Each theory is fitted to {} as a population of people who differ.", populations
            ),
            Priority.SUPPORT,
        ),
        Heading("Experiments"),
        *(block for each in study.experiments for block in _experiment(each)),
        Heading("Tasks"),
        *(block for each in study.tasks for block in _task(each)),
        *(block for each in found.previews for block in _preview(each)),
    ]


def of_draft(file: StudyFile) -> list[Block]:
    """Show what a draft reads, without trying any theory."""
    experiments, tasks = (e for e, _ in file.experiments()), [task for task, _ in file.scored()]
    return [
        *(block for each in experiments for block in _experiment(each)),
        *(block for each in tasks for block in _task(each)),
        *paragraphs((task.account for task in tasks), Priority.SUPPORT),
        *(block for each in previews_of(file) for block in _preview(each)),
    ]


def _preview(found: Preview) -> list[Block]:
    header = ["trial", "kind", "stimulus", "features", "response", "feedback"]
    rows = [[shortened(str(each)) for each in attrs.astuple(trial)] for trial in found.trials]
    shares = ["right", *(f"{each:.0%}" for each in found.accuracy.values())]
    return [
        Heading(f"The first and last trials of participant {found.participant}"),
        Table(header, rows, Priority.ANSWER, labels=len(header)),
        Heading("The group's accuracy") if found.accuracy else "",
        Table([found.by, *found.accuracy], [shares] if found.accuracy else [], Priority.ANSWER),
    ]


def _rows_used(found: Inspection) -> list[Block]:
    kinds = {"table": found.tables, "experiment": found.experiments, "task": found.tasks}
    rows = [
        [
            f"{kind} {each.name}",
            f"{each.used:,} of {each.rows:,}",
            f"{each.participants or ''}",
            "\n".join(f"{count:,} {reason}" for reason, count in each.left_out.items()),
        ]
        for kind, many in kinds.items()
        for each in many
    ]
    files = "; ".join(f"{t.name} has {t.files:,} files" for t in found.tables if t.files > 1)
    table = Table(["", "rows used", "participants", "left out"], rows, Priority.ANSWER, labels=4)
    return [Paragraph(files, Priority.CAVEAT), table]


def _theory(workload: Workload, space: Space) -> list[Block]:
    name, time = workload.theory, duration(workload.seconds)
    pace = time if workload.compiled else f"{time}, as plain Python"
    note = _searched(name, space)
    if any(any(gene.widens) for gene in space.genes):
        note += " A range that the study does not set is widened if need be."
    return [
        Paragraph(flowing(f"{name} ({pace}):", space.columns or ["nothing"]), Priority.SUPPORT),
        f"{note} That takes some {workload.trials:,} simulated trials.",
    ]


def _experiment(experiment: Experiment) -> list[Block]:
    """A summary describes the first condition. Of a replay, the details too show only that."""
    conditions = experiment.conditions
    first, shown, which = conditions[0], conditions[:MOST_CONDITIONS], ""
    if first.participant:
        shown, which = (
            conditions[:1],
            f", as replayed for the first of {len(conditions):,} sessions",
        )
    elif len(conditions) > 1:
        which = f", the first of conditions {listed(each.name for each in conditions)}"
    count = len(first.design.stimuli)
    parts = ["one stimulus" if count == 1 else f"{count:,} stimuli"]
    if first.design.attributes:
        parts.append(f"attributes {listed(each.name for each in first.design.attributes)}")
    if first.design.categories:
        parts.append(f"categories {listed(first.design.categories)}")
    text = f"{experiment.name}{which}: {'; '.join(parts)}; {_phases(first)}."
    details = (block for each in shown for block in _condition(each))
    return [Paragraph(sentences(text, feedback_in_words(conditions)), Priority.SUPPORT), *details]


def _condition(condition: Condition) -> list[Block]:
    design, phases = condition.design, condition.phases
    note = f"Condition {condition.name} has {_phases(condition)}."
    if design.viewing:
        return [note]
    answers = grouped((i.stimulus, in_words(i.answer)) for p in phases for i in p.distinct_items)
    counts = [Counter(item.stimulus for item in phase.items) for phase in phases]
    rows = []
    for each in design.stimuli:
        features = " ".join(map(str, each.features))
        if pool := design.pools.get(each.name):
            features = f"{len(pool):,}, like {features}"
        answer = " or ".join(filter(None, dict.fromkeys(answers.get(each.name, ()))))
        rows.append([each.name, features, answer, *(str(count[each.name]) for count in counts)])
    attributes = (
        f"{each.name} ({'continuous' if each.continuous else listed(each.values)})"
        for each in design.attributes
    )
    times = ("times" if condition.participant else f"per {phase.name}\nblock" for phase in phases)
    table = Table(["stimulus", "features", "answer", *times], rows, labels=3)
    return [sentences(note, naming("Attributes: {}.", attributes)), table.shortened(MOST_ROWS)]


def _task(task: Task) -> list[Block]:
    text = f"{task.name}: {task.fitness.name} of {task.measured} in {task.measure.phase}"
    if not task.human:
        return [Paragraph(f"{text}, without data.", Priority.SUPPORT)]
    values = task.observed
    size = f"{len(values):,} values from {number(values.min(), 3)} to {number(values.max(), 3)}"
    if task.fitness.is_likelihood:
        size = f"{values.sum():,.0f} responses"
    rows = [
        ["" if condition == "all" else condition, cell, f"{value:,.6g}"]
        for (condition, cell), value in zip(task.labels[:MOST_ROWS], values, strict=False)
    ]
    more = f"The first {MOST_ROWS} values are shown." if len(values) > MOST_ROWS else ""
    table = Table(["condition", "cell", "human"], rows, labels=2)
    return [Paragraph(f"{text}, {size}.", Priority.SUPPORT), table, more]


def _searched(name: str, space: Space) -> str:
    searched = []
    for free, columns in space.columns.items():
        gene = space.genes[columns[0]]
        values = {"weight": "summing to 1", "choice": " or ".join(gene.options)}.get(
            gene.kind, f"{parameter(gene.low)} to {parameter(gene.high)}"
        )
        searched.append(f"{free} ({values})")
    fixed = (f"{key} = {parameter(value)}" for key, value in space.fixed.items())
    return f"For {name} the search varies {with_and(searched)}{naming(', with {}', fixed)}."


def _phases(condition: Condition) -> str:
    if viewing := condition.design.viewing:
        size, times = viewing.board.size, (f"{t / 1000:g}" for t in condition.design.exposures_ms)
        return (
            f"practice on {len(viewing.practice) // size:,} positions up to {viewing.nodes:,} "
            f"nodes, then {viewing.arrangement} positions made from "
            f"{len(viewing.tests) // size:,} others, shown for {with_and(times)} s"
        )
    return ", then ".join(map(_phase, condition.phases))


def _phase(phase: Phase) -> str:
    rules = [f"one every {in_seconds(phase.interval_ms)}"]
    if phase.deadline_ms:
        rules.append(f"deadline {in_seconds(phase.deadline_ms)}")
    if phase.tolerance:
        limit = f"a summed squared error below {phase.tolerance:g}"
        rules.append(f"ending after {phase.criterion} in a row with {limit}")
    elif phase.criterion:
        rules.append(f"ending after {phase.criterion} perfect in a row")
    if phase.blocks == 1 and phase.kind == "training" and phase.shuffled is False:
        kinds = Counter(item.kind or phase.kind for item in phase.items)

        counts = with_and(f"{n:,} {kind}" for kind, n in kinds.items())
        return f"{counts} trials (simulated as {rules[0]})"
    block = f"shuffled {phase.kind} block" if phase.shuffled else f"{phase.kind} block"
    return f"{counted(phase.blocks, block)} of {len(phase.items)} trials ({', '.join(rules)})"

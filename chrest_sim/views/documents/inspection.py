"""The document of a check: whether a study can be run, and what was read."""

from collections import Counter

from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.model.space import Space
from chrest_sim.core.names import listed
from chrest_sim.studies.simulation.trial_table import in_words
from chrest_sim.studies.validation.check import Inspection, Workload
from chrest_sim.tasks.task import Task
from chrest_sim.views.documents.blocks import (
    ANSWER,
    CAVEAT,
    SUPPORT,
    Block,
    Heading,
    Paragraph,
    Table,
    paragraphs,
)
from chrest_sim.views.documents.wording import (
    duration,
    flowing,
    grouped,
    naming,
    number,
    parameter,
    phases_in_words,
    sentences,
    theory_in_words,
)

MOST_CONDITIONS = 8
MOST_ROWS = 40


def document(found: Inspection) -> list[Block]:
    study, algorithm = found.study, found.study.algorithm
    obstacles = (
        f"{each.theory} cannot be compiled, and will be far slower. {each.obstacle}."
        for each in found.workloads
        if each.obstacle
    )
    until = "until its stopping rule is met, or " if study.stops_when_settled else ""
    return [
        Paragraph(f"The study {study.name!r} can be run.", ANSWER),
        *_rows_used(found),
        *paragraphs(obstacles, CAVEAT),
        Heading("Experiments"),
        *paragraphs(map(_experiment_in_brief, study.experiments), SUPPORT),
        Heading("Tasks"),
        *paragraphs(map(_task_in_brief, study.tasks), SUPPORT),
        Heading("What will be searched, and about how long it takes before refinement"),
        *(block for each in found.workloads for block in _theory(each, study.spaces[each.theory])),
        (
            f"The search is {algorithm.name} ({algorithm.summary()}). It runs {until}for "
            f"{study.most_generations:,} generations of {algorithm.population}."
        ),
        *(block for each in study.experiments for block in _experiment(each)),
        *(block for each in study.tasks for block in _task(each)),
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
    table = Table(["", "rows used", "participants", "left out"], rows, ANSWER, labels=4)
    return [Paragraph(files, CAVEAT), table]


def _theory(workload: Workload, space: Space) -> list[Block]:
    name, time = workload.theory, duration(workload.seconds)
    pace = time if workload.compiled else f"{time}, as plain Python"
    note = theory_in_words(name, space, "varies")
    if any(any(gene.widens) for gene in space.genes):
        note += " A range that the study does not set is widened if need be."
    return [
        Paragraph(flowing(f"{name} ({pace}):", space.columns or ["nothing"]), SUPPORT),
        f"{note} That takes some {workload.trials:,} simulated trials.",
    ]


def _experiment_in_brief(experiment: Experiment) -> str:
    first, count = experiment.conditions[0], len(experiment.conditions)
    design, which = first.design, ""
    if first.participant or count > 1:
        which = f", the first of {count:,} {'replays' if first.participant else 'conditions'}"
    parts = [f"{len(design.stimuli):,} stimuli"]
    if design.attributes:
        parts.append(f"attributes {listed(each.name for each in design.attributes)}")
    if design.categories:
        parts.append(f"categories {listed(design.categories)}")
    return f"{experiment.name}{which}: {'; '.join(parts)}; {phases_in_words(first)}."


def _experiment(experiment: Experiment) -> list[Block]:
    conditions = experiment.conditions
    shown, note = conditions[:MOST_CONDITIONS], f"Conditions: {listed(c.name for c in conditions)}."
    if conditions[0].participant:
        shown, trials = conditions[:1], [each.trials for each in conditions]
        lengths = " to ".join(dict.fromkeys(f"{each:,}" for each in (min(trials), max(trials))))
        note = (
            f"It replays {sum(trials):,} trials of {len({c.participant for c in conditions}):,} "
            f"participants, in {len(trials):,} fresh starts of {lengths} trials. "
            "The first is shown."
        )
    tables = (block for each in shown for block in _condition(each))
    return [Heading(f"Experiment {experiment.name}"), note, *tables]


def _condition(condition: Condition) -> list[Block]:
    design, phases = condition.design, condition.phases
    title = Heading(f"{'Replay' if condition.participant else 'Condition'} {condition.name}")
    note = f"It has {phases_in_words(condition)}."
    if design.viewing:
        return [title, note]
    answers = grouped((i.stimulus, in_words(i.answer)) for p in phases for i in p.distinct_items)
    counts = [Counter(item.stimulus for item in phase.items) for phase in phases]
    rows = []
    for each in design.stimuli[:MOST_ROWS]:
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
    more = _first(len(design.stimuli), "stimuli")
    return [title, sentences(note, naming("Attributes: {}.", attributes), more), table]


def _first(count: int, what: str) -> str:
    return f"The first {MOST_ROWS} of {count:,} {what} are shown." if count > MOST_ROWS else ""


def _task_in_brief(task: Task) -> str:
    start = f"{task.name}: {task.fitness.name} of {task.measured}"
    if not task.human:
        return f"{start}, without data."
    if task.fitness.is_likelihood:
        return f"{start}, {task.observed.sum():,.0f} responses."
    ends = (number(each, 3) for each in (task.observed.min(), task.observed.max()))
    return f"{start}, {len(task.labels):,} values from {' to '.join(ends)}."


def _task(task: Task) -> list[Block]:
    title = Heading(
        f"Task {task.name}: {task.fitness.name} of {task.measured} in {task.measure.phase}"
    )
    if not task.human:
        return [title, "It needs no human data."]
    labels, values = task.labels[:MOST_ROWS], task.observed[:MOST_ROWS].tolist()
    has_conditions = any(condition != "all" for condition, _ in labels)
    rows = [
        [condition if has_conditions else "", cell, parameter(v) if round(v, 4) == v else number(v)]
        for (condition, cell), v in zip(labels, values, strict=True)
    ]
    table = Table(["condition", "cell", "human"], rows, labels=2)
    return [title, _first(len(task.labels), "values"), table]

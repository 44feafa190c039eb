"""What was read from a study file, as tables."""

import math
from collections import Counter

from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.experiment.stimuli import Attribute, Design, Stimulus
from chrest_sim.core.names import listed
from chrest_sim.studies.simulation.trial_table import in_words
from chrest_sim.studies.validation.check import Inspection, RowsUsed
from chrest_sim.tasks.task import Task
from chrest_sim.views.text.formatting import Column, Section, number, parameter
from chrest_sim.views.text.study_words import phases_in_words, theory_in_words

MOST_CONDITIONS = 8
MOST_ROWS = 40


def introduction(found: Inspection) -> list[str]:
    study = found.study
    return [
        f"The study {study.name!r} can be run.",
        *(
            f"{each.theory} cannot be compiled, and will be far slower. {each.obstacle}."
            for each in found.workloads
            if each.obstacle
        ),
        f"Search: {study.algorithm.name} ({study.algorithm.summary()}), "
        f"{'until it settles or for ' * study.stops_when_settled}{study.most_generations:,} "
        f"generations of {study.algorithm.population}.",
    ]


def sections(found: Inspection) -> list[Section]:
    study = found.study
    return [
        rows_used(found),
        *(section for each in study.experiments for section in _experiment(each)),
        *map(_task, study.tasks),
        *_theories(found),
    ]


def rows_used(found: Inspection) -> Section:
    kinds = {"table": found.tables, "experiment": found.experiments, "task": found.tasks}
    uses = [(f"{kind} {each.name}", each) for kind, many in kinds.items() for each in many]
    files = "; ".join(f"{t.name} has {t.files:,} files" for t in found.tables if t.files > 1)
    columns: list[Column] = [
        ("", [name for name, _ in uses]),
        ("rows used", [f"{each.used:,} of {each.rows:,}" for _, each in uses]),
        ("participants", [f"{each.participants or ''}" for _, each in uses]),
        ("left out", [_left_out(each) for _, each in uses]),
    ]
    return Section("Rows", files, [column for column in columns if any(column[1])], [])


def _left_out(used: RowsUsed) -> str:
    return "\n".join(f"{count:,} {reason}" for reason, count in used.left_out.items())


def _experiment(experiment: Experiment) -> list[Section]:
    conditions = experiment.conditions
    if conditions[0].participant:
        trials = [each.trials for each in conditions]
        lengths = " to ".join(dict.fromkeys(f"{each:,}" for each in (min(trials), max(trials))))
        note = (
            f"It replays {sum(trials):,} trials of {len({c.participant for c in conditions}):,} "
            f"participants, in {len(trials):,} fresh starts of {lengths} "
            "trials. The first is shown."
        )
        shown = conditions[:1]
    else:
        shown = conditions[:MOST_CONDITIONS]
        note = f"Conditions: {listed(each.name for each in conditions)}."
    return [Section(f"Experiment {experiment.name}", note, [], []), *map(_condition, shown)]


def _attribute(attribute: Attribute) -> str:
    return (
        f"{attribute.name} ({'continuous' if attribute.continuous else listed(attribute.values)})"
    )


def _condition(condition: Condition) -> Section:
    design = condition.design
    if design.viewing:
        return Section(
            f"Condition {condition.name}", f"It has {phases_in_words(condition)}.", [], []
        )
    stimuli = design.stimuli[:MOST_ROWS]
    answers: dict[str, dict[str, None]] = {}
    for item in (item for phase in condition.phases for item in phase.distinct_items):
        answers.setdefault(item.stimulus, {})[in_words(item.answer) or ""] = None
    counts = [Counter(item.stimulus for item in phase.items) for phase in condition.phases]
    attributes = ", ".join(map(_attribute, design.attributes))
    return Section(
        f"{'Replay' if condition.participant else 'Condition'} {condition.name}",
        f"It has {phases_in_words(condition)}."
        + f" Attributes: {attributes}." * bool(attributes)
        + _first(len(design.stimuli), "stimuli"),
        [
            ("stimulus", [each.name for each in stimuli]),
            ("features", [_features(each, design) for each in stimuli]),
            ("answer", [" or ".join(filter(None, answers.get(s.name, ()))) for s in stimuli]),
        ],
        [
            (
                "times" if condition.participant else f"per {phase.name}\nblock",
                [str(count[each.name]) for each in stimuli],
            )
            for phase, count in zip(condition.phases, counts, strict=True)
        ],
    )


def _features(stimulus: Stimulus, design: Design) -> str:
    pool = design.pools.get(stimulus.name, ())
    return f"{len(pool):,}, like " * bool(pool) + " ".join(map(str, stimulus.features))


def _first(count: int, what: str) -> str:
    return f" The first {MOST_ROWS} of {count:,} {what} are shown." * (count > MOST_ROWS)


def _task(task: Task) -> Section:
    title = f"Task {task.name}: {task.fitness.name} of {task.measured} in {task.measure.phase}"
    if not task.human:
        return Section(title, "It needs no human data.", [], [])
    labels, values = task.labels[:MOST_ROWS], task.observed[:MOST_ROWS].tolist()
    texts = [parameter(value) if round(value, 4) == value else number(value) for value in values]
    columns: list[Column] = [("cell", [cell for _, cell in labels])]
    if {condition for condition, _ in labels} != {"all"}:
        columns.insert(0, ("condition", [condition for condition, _ in labels]))
    return Section(title, _first(len(task.labels), "values").strip(), columns, [("human", texts)])


def duration(seconds: float) -> str:
    return f"{seconds / 60:,.0f} min" if seconds > 90 else f"{math.ceil(seconds)} s"


def _theories(found: Inspection) -> list[Section]:
    tables = []
    for each in found.workloads:
        note = theory_in_words(each.theory, found.study.spaces[each.theory], "varies")
        if any(any(gene.widens) for gene in found.study.spaces[each.theory].genes):
            note += " A range that the study does not set is widened if need be."
        time = duration(each.seconds)
        note += (
            f" That takes some {each.trials:,} simulated trials: {time} here, before refinement."
        )
        if not each.compiled:
            note += " It runs as plain Python."
        tables.append(Section(f"Theory {each.theory}", note, [], []))
    return tables

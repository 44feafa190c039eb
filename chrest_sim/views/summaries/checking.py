"""Whether a study can be run, and what was read."""

import attrs

from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.names import listed
from chrest_sim.studies.validation.check import Inspection
from chrest_sim.tasks.task import Task
from chrest_sim.views.summaries.screen import flowing, more, next_steps, words
from chrest_sim.views.tables import inspection
from chrest_sim.views.text.formatting import Section, number
from chrest_sim.views.text.study_words import phases_in_words


def summary(found: Inspection, rows: int, others: int, source: str = "") -> list[Section]:
    study, (title, *warnings, _) = found.study, inspection.introduction(found)
    table = inspection.rows_used(found)
    count = len(table.labels[0][1]) if table.labels else 0
    table = attrs.evolve(
        table,
        title=title,
        labels=[(name, cells[:rows]) for name, cells in table.labels],
        footnote="\n".join(filter(None, [more(count, rows, "rows"), *warnings[:others]])),
    )
    theories = [
        flowing(
            f"{each.theory} ({inspection.duration(each.seconds)}{pace}):",
            [*space.columns][: 6 * others] or ["nothing"],
        )
        for each in found.workloads
        for space, pace in [(study.spaces[each.theory], ", as plain Python" * (not each.compiled))]
    ]
    return [
        table,
        words(
            "What was read",
            *map(_experiment, study.experiments[:others]),
            *map(_task, study.tasks[:others]),
            more(len(study.tasks), others, "tasks"),
        ),
        words(
            "What will be searched, and about how long it takes before refinement",
            *theories[: 2 * others],
            more(len(theories), 2 * others, "theories"),
        ),
        *[
            next_steps(
                (["check", source, "--details"], "the stimuli, values and ranges"),
                (["optimise", source], "fit the theories"),
            )
        ]
        * bool(source),
    ]


def _experiment(experiment: Experiment) -> str:
    first, count = experiment.conditions[0], len(experiment.conditions)
    design, which = first.design, f", the first of {count:,} conditions" * (count > 1)
    if first.participant:
        which = f", the first of {count:,} replays"
    parts = [
        f"{len(design.stimuli):,} stimuli",
        f"attributes {listed(each.name for each in design.attributes)}" * bool(design.attributes),
        f"categories {listed(design.categories)}" * bool(design.categories),
        phases_in_words(first),
    ]
    return f"Experiment {experiment.name}{which}: {'; '.join(filter(None, parts))}."


def _task(task: Task) -> str:
    start = f"Task {task.name}: {task.fitness.name} of {task.measured}"
    if not task.human:
        return f"{start}, without data."
    if task.fitness.is_likelihood:
        return f"{start}, {task.observed.sum():,.0f} responses."
    ends = (number(each, 3) for each in (task.observed.min(), task.observed.max()))
    return f"{start}, {len(task.labels):,} values from {' to '.join(ends)}."

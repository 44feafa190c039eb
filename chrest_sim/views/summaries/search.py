"""Who wins each task, by how much and how surely; then the winners' parameters."""

import math
from collections.abc import Sequence
from pathlib import Path

from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.views.summaries.screen import flowing, more, next_steps, words
from chrest_sim.views.tables.estimates import (
    LIMITS_KEY,
    estimates_of,
    has_limits,
    without_intervals,
)
from chrest_sim.views.text import verdict_words
from chrest_sim.views.text.formatting import Column, Section, estimate, parameter
from chrest_sim.views.text.study_words import with_and

IMPORTANT = 0.25
FEW_VALUES_EACH = 2
MEANINGS = {
    "clear": "new participants are unlikely to reverse it",
    "fit only": "no sample size is known, so other people may differ",
    "undecided": "the lead could be chance",
    "unfinished": "undecided, as the search has not converged",
}


def summary(
    results: Results, rows: int, others: int, again: Sequence[str] = (), archive: str = ""
) -> list[Section]:
    """``again`` holds the words after ``optimise`` that name this run, beginning with its study."""
    tasks = results.tasks[:rows]
    found = [_verdict(results, tasks, others), _parameters(results, others)]
    found += [_predictive(results, others)]
    return [each for each in found if each.note or each.labels] + (
        [_next(results, again, archive)] if again else []
    )


def _verdict(results: Results, tasks: Sequence[TaskResult], most: int) -> Section:
    fits = [results.winner(task.name).fits[task.name] for task in tasks]
    leads = [lead for task in tasks if (lead := results.lead(task.name))]
    sureness = [verdict_words.sureness(results, task) for task in tasks]
    columns: list[Column] = [("misfit", [estimate(fit.fitness, fit.se) for fit in fits])]
    notes = ["Misfit is the best model's error, so lower is better."]
    if leads:
        columns += [
            ("ahead of", [lead.runners_up[0] for lead in leads]),
            ("by", [estimate(lead.margin, lead.error) for lead in leads]),
            ("how sure", list(map(_with_caveat, sureness, tasks))),
        ]
        notes += ["± is a standard error."]
        notes += ["Free parameters count against a lead."] * any(t.weighing for t in tasks)
        notes += [f"{k.capitalize()}: {v}." for k, v in MEANINGS.items() if k in sureness]
    notes += filter(None, [verdict_words.assumed(results.tasks)])
    remarks = [*_remarks(results, tasks), more(len(results.tasks), len(tasks), "tasks")]
    return Section(
        f"Which theory does best in study {results.study} (seed {results.seed})",
        "",
        [("task", [task.name for task in tasks]), ("best", [task.winner for task in tasks])],
        columns,
        footnote="\n".join([" ".join(notes), *[each for each in remarks if each][: most + 3]]),
    )


def _with_caveat(sureness: str, task: TaskResult) -> str:
    return f"{sureness}, n assumed" if task.is_sample_assumed else sureness


def _remarks(results: Results, tasks: Sequence[TaskResult]) -> list[str]:
    held = dict.fromkeys(each.theory for each in results.explanations if each.held_back)
    poor = [
        task.name
        for task in tasks
        for baseline in [min(b for b in (task.constant, task.chance, math.inf) if b is not None)]
        if results.winner(task.name).fits[task.name].fitness > baseline - task.allowance
    ]
    dearer = [
        task.name
        for task in tasks
        for closest in [min(results.entries(task.name), key=lambda entry: entry.fitness)]
        if closest.fitness < results.winner(task.name).fits[task.name].fitness - task.allowance
        if task.weighing and task.weighing.costs[closest.theory] > task.weighing.costs[task.winner]
    ]
    return [
        _targets(results),
        f"On {with_and(dearer)}, a rival's misfit is lower, but it has more freedom."
        * bool(dearer),
        f"No theory beats guessing or one constant on {with_and(poor)}." * bool(poor),
        f"Held back by a range that the study sets: {with_and(held)}." * bool(held),
        verdict_words.constant_rivals(results),
        _shuffles(results, tasks),
        *(
            flowing(
                f"Best on held-out {each.over}:",
                (f"{t} {b[0] if len(b) == 1 else 'undecided'}" for t, b in each.best.items()),
            )
            for each in results.cross_validations
            if each.sound
        ),
        f"{results.failures:,} models failed, and are left out." * bool(results.failures),
    ]


def _targets(results: Results) -> str:
    if len(results.tasks) < 2 or results.tasks[0].target is None:
        return ""

    def worst(theory: str) -> float:
        return max(
            results.best(theory).fits[t.name].fitness / (t.target or 1) for t in results.tasks
        )

    model = results.best(min(results.searched, key=worst))
    fits = (
        f"{estimate(fit.fitness, fit.se)} against {parameter(task.target)}"
        for task, fit in zip(results.tasks, model.fits.values(), strict=True)
    )
    how = "beats every target" if worst(model.theory) < 1 else "comes nearest to the targets"
    few = (
        f" But {task.name} has only {count} values for {free} free parameters, and --shuffles "
        "shows how often a wrong order of them fits as well."
        for task in results.tasks
        for count, free in [(len(model.fits[task.name].predictions), task.free[model.theory])]
        if count < FEW_VALUES_EACH * free
    )
    return f"One {model.theory} model {how}: {with_and(fits)}.{next(few, '')}"


def _shuffles(results: Results, tasks: Sequence[TaskResult]) -> str:
    winners = {task.name: task.winner for task in tasks}
    shares = [
        f"{each.task} {each.as_good} of {len(each.shuffled)}{' (rough)' * each.fall_short}"
        for each in results.shuffles
        if winners.get(each.task) == each.theory
    ]
    return flowing("Shuffled data that the best theory fits as well:", shares) * bool(shares)


def _parameters(results: Results, most: int) -> Section:
    """Each theory that wins anything comes first, by its surest win."""
    tasks = sorted(results.tasks, key=lambda task: (bool(task.level_with), _looseness(task)))
    firsts = {task.winner: task for task in reversed(tasks)}
    tasks.sort(key=lambda task: task is not firsts[task.winner])
    models = [model for task in tasks if (model := results.winner(task.name)).estimates]
    lines = [
        flowing(
            f"{model.theory} on {model.goal}:",
            [
                *[f"{gene} {text}" for gene, text in estimates_of(model).items()][: 8 * most],
                *["..."] * (len(model.estimates) > 8 * most),
            ],
        )
        for model in models[:most]
    ]
    notes = [LIMITS_KEY * has_limits(models[:most]), *without_intervals(models[:most])]
    notes.append(more(len(models), most, "tasks' winners"))
    title = "Their parameters" + " (95% intervals)" * any(each.intervals for each in models[:most])
    return words(title, *lines, " ".join(filter(None, notes)))


def _looseness(task: TaskResult) -> float:
    return -task.weighing.count if task.weighing else 0


def _predictive(results: Results, most: int) -> Section:
    """One says something if a designed sample bears it out, and its theory is no constant."""
    tasks: dict[str, list[str]] = {}
    for each in sorted(results.predictive, key=lambda variable: -variable.correlation):
        designed = results.explanation(each.theory, each.task).importance
        matters = designed is not None and designed.total[each.owner].share >= IMPORTANT
        if matters and not results.predicts_a_constant(each.theory, each.task):
            tasks.setdefault(f"{each.theory}'s {each.parameter}", []).append(each.task)
    items = [
        f"{name} ({own[0]}{f' and {len(own) - 1} more' * (len(own) > 1)})"
        for name, own in tasks.items()
    ]
    return words(
        "Predictive variables", flowing("Fit depends most on", items[: most + 1]) * bool(items)
    )


def _next(results: Results, again: Sequence[str], archive: str) -> Section:
    steps: list[tuple[Sequence[object], str]] = []
    same = [] if archive == f"{results.study}.sqlite" else ["--archive", archive]
    states = {verdict_words.sureness(results, task): task for task in reversed(results.tasks)}
    if "unfinished" in states and results.makes_attempts:
        longer = max(2 * results.generations, 50)
        steps.append((["optimise", *again, "--generations", longer], "search on"))
    elif (task := states.get("undecided")) and task.weighing and task.unit in ("", "−ln L"):
        lead = results.lead(task.name)
        rival = next((n for n in lead.runners_up if n in task.level_with), "") if lead else ""
        pair = ["--between", task.winner, "--between", rival or task.level_with[0]]
        is_usual = task is results.tasks[0] and "--task" not in again
        chosen = [] if is_usual else ["--task", task.name]
        steps.append((["plan", again[0], *pair, *chosen, *same], "what would decide it"))
    # Without the run's own length, this would carry on with the search.
    length = ["--generations", results.generations]
    steps.append((["optimise", *again, *length, "--details"], "every table"))
    return next_steps(*steps[:2], (["report", Path(archive)], "figures and methods"))

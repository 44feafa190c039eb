"""The grid of theories by tasks, and what each theory had to skip."""

from collections.abc import Mapping

from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.results.league import LeagueRow, baseline, league
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.views.documents.blocks import Block, Heading, Paragraph, Priority, Table
from chrest_sim.views.documents.wording import (
    fitness_name,
    flowing,
    grouped,
    naming,
    number,
    sentences,
    with_and,
)

Skipped = Mapping[str, Mapping[str, str]]
SKIPPED = "-"


def grid(results: Results) -> list[Block]:
    if not (rows := league(results)):
        return []
    tasks = results.tasks
    as_shares = all(task.constant or task.chance for task in tasks)
    cells = [
        [
            row.theory + ("" if row.dominated_by or len(rows) == 1 else "*"),
            *(_cell(row, task, as_shares) for task in tasks),
        ]
        for row in rows
    ]
    measure = f"its {fitness_name(*tasks)}, of which less is better"
    if all(task.fitness_function == "sse" and task.constant for task in tasks):
        measure = "the % of variance that a theory explains"
    elif as_shares:
        measure = f"the % by which a theory lowers the {fitness_name(*tasks)} of the best constant"
    marks = {
        "(*) that no other theory's one model dominates its own": len(rows) > 1,
        "(?) that a longer search may fit much better": any(row.unconverged for row in rows),
        f"({SKIPPED}) that it cannot do the task": bool(results.skipped),
    }
    key = sentences(
        f"A cell has {measure}: with its best model for that task → with one model for all.",
        naming("Marks show {}.", (text for text, is_used in marks.items() if is_used)),
        "Free parameters are not penalised.",
    )
    return [
        Heading(f"What each theory fits in study {results.study}, with seed {results.seed}"),
        Table(["theory", *(task.name for task in tasks)], cells, Priority.ANSWER),
        Paragraph(key, Priority.ANSWER),
    ]


def _cell(row: LeagueRow, task: TaskResult, as_shares: bool) -> str:
    def shown(fitness: float, goal: str) -> str:
        share = 100 * (1 - fitness / baseline(task))
        text = ("<0" if share < -0.5 else f"{share:z.0f}") if as_shares else number(fitness, 3)
        return f"{text}?" if goal in row.unconverged else text

    if task.name not in row.alone:
        return SKIPPED
    return f"{shown(row.alone[task.name], task.name)}→{shown(row.together[task.name], COMPROMISE)}"


def dominance(results: Results) -> list[Block]:
    rows = [
        [row.theory, ", ".join(row.dominated_by)] for row in league(results) if row.dominated_by
    ]
    rule = (
        "One compromise dominates another if it does all the other's tasks, fits none clearly "
        "worse, and either fits one clearly better or does more. A clear difference exceeds the "
        "tolerance and two standard errors of the simulation."
    )
    table = Table(["theory", "dominated by"], rows, labels=2)
    return [Heading("Which theories are dominated"), rule, table] if rows else []


def skipped_in_brief(skipped: Skipped, tasks: int) -> str:
    named = (
        theory if len(own) == tasks else f"{theory} (on {with_and(own)})"
        for theory, own in skipped.items()
    )
    return flowing("Skipped, as they cannot do the task:", named)


def skipped_in_full(skipped: Skipped) -> list[Block]:
    reasons = grouped(((t, why), task) for t, own in skipped.items() for task, why in own.items())
    lines = (f"{name} on {with_and(tasks)}: {why}" for (name, why), tasks in reasons.items())
    return [Heading("What is skipped"), *lines]

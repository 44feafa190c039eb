"""Whether the best theory is any good: its fit beside the baselines, and the cells it misses."""

from chrest_sim.core.names import counted
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.studies.results.verdicts import MEAN_RATING, CheckedCell, PredictiveCheck
from chrest_sim.views.documents.blocks import Block, Heading, Paragraph, Priority, Table
from chrest_sim.views.documents.wording import naming, number, sentences, with_and

MISSES_IN_PROSE = 3
CEILING = (
    "The ceiling is a flexible predictor without a theory, which was fitted to other people. It "
    "averages boosted trees and neural networks that see a person's earlier trials."
)
BASELINES = {
    "chance": "chance",
    "constant choice": "one constant choice",
    "constant accuracy": "one constant accuracy",
    "each person's constant choice": "a constant choice for each person",
    "constant rating": "one constant rating with noise",
    "each person's constant rating": "a constant rating with noise for each person",
    "cell proportions": "the other people's proportions in each cell",
}


def _cell(cell: CheckedCell) -> str:
    where = "" if cell.condition in ("", "all") else f" in condition {cell.condition}"
    return f"{cell.name}{where}"


def _measured(cell: CheckedCell) -> str:
    if not cell.responses:
        return ""
    if cell.response == MEAN_RATING:
        return MEAN_RATING
    return f"P({cell.response})" if cell.response else "accuracy"


def _value(cell: CheckedCell, value: float) -> str:
    return f"{value:.2f}" if cell.responses and cell.response != MEAN_RATING else number(value, 3)


def _misses(check: PredictiveCheck) -> str:
    worst = (
        f"{_cell(each)} ({sentences(_measured(each), _value(each, each.people))} observed, "
        f"{_value(each, each.model)} predicted)"
        for each in check.misses[:MISSES_IN_PROSE]
    )
    most = ", most of all" if check.missed > MISSES_IN_PROSE else ":"
    return f"{check.missed:,} of {counted(check.cells, 'cell')}{most} {with_and(worst)}"


def _p(check: PredictiveCheck) -> str:
    if not 0.01 <= check.p <= 0.99:
        return "p < .01" if check.p < 0.01 else "p > .99"
    return f"p = {check.p:.2f}".replace("0.", ".")


def _pseudo_r2(task: TaskResult) -> str:
    found = task.pseudo_r2(task.judged.best)
    return "" if found is None else f"{found:z.2f}"


def caveats(results: Results) -> list[Block]:
    """Say, for a summary, what each leader misses, or else how much a single one explains."""
    lines = []
    for task in results.tasks:
        check, where = task.judged.best.check, f" on {task.name}" if len(results.tasks) > 1 else ""
        parts = []
        if len(results.tasks) == 1 and task.baselines and task.constant is not None:
            parts.append(
                f"The best constant has {task.constant:,.1f}, and {task.winner}'s pseudo-R² is "
                f"{_pseudo_r2(task)}."
            )
        if check and not check.is_passed:
            parts.append(f"{'It' if parts else task.winner}{where} misses {_misses(check)}.")
        elif check and parts:
            parts.append("It misses no cell.")
        lines.append(Paragraph(sentences(*parts), Priority.CAVEAT))
    return [*lines, *(_ceiling(results, results.task(name)) for name in results.ceilings)]


def percentage(share: float | None) -> str:
    return "" if share is None else f"{share:z.0%}"


def _ceiling(results: Results, task: TaskResult) -> Paragraph:
    shares = ((fit.theory, results.share_of_ceiling(fit)) for fit in results.entries(task.name))
    each = [f"{theory} {percentage(share)}" for theory, share in shares if share is not None]
    ways = naming("Of the way from the best constant to it, each theory gets: {}.", each)
    return Paragraph(
        f"On {task.name} the ceiling, a flexible predictor of held-out people, has "
        f"{results.ceilings[task.name]:,.0f}. {ways or 'That hardly beats a constant.'}",
        Priority.ANSWER,
    )


def details(results: Results) -> list[Block]:
    return [block for task in results.tasks for block in _of_task(results, task)]


def _of_task(results: Results, task: TaskResult) -> list[Block]:
    baselines = [[BASELINES[name], f"{value:,.1f}"] for name, value in task.baselines.items()]
    fits, misses = [], []
    for fit in results.entries(task.name):
        share, check = task.pseudo_r2(fit), fit.check
        if not check:
            continue
        beats = {True: "yes", False: "no", None: ""}[fit.beats_constant]
        missed = f"{check.missed:,} of {check.cells:,}"
        fits.append(
            [fit.theory, "" if share is None else f"{share:z.3f}", beats, missed, _p(check)]
        )
    for each in task.judged.best.check.misses if task.judged.best.check else ():
        ends = f"{_value(each, each.low)} to {_value(each, each.high)}"
        values = _value(each, each.people), _value(each, each.model), ends
        misses.append([_cell(each), _measured(each), *values])
    if not fits:
        return []
    key = (
        "The check asks whether people lie further from a theory than its own data would, allowing "
        "for the number of cells."
    )
    if task.baselines:
        key += " Pseudo-R² is the share of the −ln L of chance that a theory removes."
    return [
        Heading(f"How good the fits to {task.name} are"),
        key,
        Table(["theory", "pseudo-R²", "beats every\nconstant", "cells missed", "check"], fits),
        Table(["baseline", "−ln L"], baselines),
        Table([f"{task.winner} misses", "", "people", "model", "its 95% range"], misses, labels=2),
    ]


def check_in_words(check: PredictiveCheck, *, is_simulated: bool) -> str:
    """Return a sentence for a paper."""
    subject = "In a predictive check, data simulated from it" if is_simulated else "Its predictions"
    means = counted(check.cells, "observed mean") + (" by item and block" if is_simulated else "")
    if check.is_passed:
        return f"{subject} did not differ reliably from the {means} ({_p(check)})."
    most = ", most of all for" if check.missed > MISSES_IN_PROSE else ":"
    worst = with_and(map(_miss_in_words, check.misses[:MISSES_IN_PROSE]))
    return f"{subject} differed ({_p(check)}) from {check.missed:,} of the {means}{most} {worst}."


def _miss_in_words(cell: CheckedCell) -> str:
    name = cell.name if cell.responses else f"“{cell.name}”"
    where = "" if cell.condition in ("", "all") else f" in condition “{cell.condition}”"
    is_share = cell.response not in ("", MEAN_RATING)
    what = f"proportion of “{cell.response}” responses" if is_share else _measured(cell)
    values = f"{_value(cell, cell.people)} observed, {_value(cell, cell.model)} predicted"
    return f"{name}{where} ({sentences(what, values)})"

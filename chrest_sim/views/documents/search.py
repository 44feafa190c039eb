"""The document of a search: the verdict and its caveats, the parameters, and what was run."""

from collections import Counter

from chrest_sim.core.names import counted
from chrest_sim.studies.fitting.record import Record
from chrest_sim.studies.results.analyses import CrossValidation
from chrest_sim.studies.results.results import FittedModel, Results, TaskResult
from chrest_sim.views.documents import adequacy, league, parameters, populations, recovery, verdict
from chrest_sim.views.documents.blocks import (
    Block,
    Heading,
    Paragraph,
    Priority,
    Table,
    demoted,
    paragraphs,
)
from chrest_sim.views.documents.wording import (
    estimate,
    flowing,
    grouped,
    naming,
    number,
    sentences,
    task_label,
    with_and,
)

FEW_VALUES_EACH = 2
MOST_BESIDE_A_GRID = 8
"""With more theories, the grid is the answer, and the verdicts follow where they fit."""


def document(results: Results) -> list[Block]:
    return [
        *comparison(results),
        *parameters.of_leaders(results),
        *populations.frequencies(results),
        *populations.details(results),
        *trade_offs(results),
        *parameters.estimates(results),
        Heading("Importance of parameters"),
        *parameters.explanations(results),
        Heading("Predictive variables"),
        *(parameters.predictive(results.predictive, results) if results.rests_on_search else ()),
        *(recovery.tables(results.recovery) if results.recovery else ()),
        Heading(f"The search of study {results.study}"),
        f"Algorithm: {results.algorithm}",
        *[_convergence(results), cohorts(results)],
    ]


def comparison(results: Results) -> list[Block]:
    """Return the verdict, and all that bears on it."""
    failures = (failure(name, e.count, e.first_reason) for name, e in results.failed.items())
    grid, answer = league.grid(results), verdict.answer(results)
    skipped = "" if grid else league.skipped_in_brief(results.skipped, len(results.tasks))
    if len(results.searched) > MOST_BESIDE_A_GRID and grid:
        answer = [demoted(each) for each in answer]
    return [
        *grid,
        *answer,
        Paragraph(skipped, Priority.ANSWER),
        *populations.contrasts_of_leaders(results),
        *paragraphs([*failures, _targets(results), *_caveats(results)], Priority.CAVEAT),
        *verdict.rankings(results),
        *adequacy.details(results),
        *league.dominance(results),
        *league.skipped_in_full(results.skipped),
    ]


def failure(theory: str, count: int, first_reason: str) -> str:
    models = counted(count, "model")
    return f"Left out: {models} of {theory} that failed, the first with this reason: {first_reason}"


def notice(record: Record) -> str:
    """Say if the data have changed, or the search is unfinished."""
    results, notes = record.results, [record.changed_data]
    if record.generations < record.planned_generations:
        notes.append(
            f"This search is unfinished: it has done {record.generations:,} of "
            f"{record.planned_generations:,} generations, so better models may still be found."
        )
    if results is None:
        notes.append("It uses code of its own, so fits on fresh participants come when it ends.")
    elif results.generations < record.generations:
        notes.append(f"The fits are those after generation {results.generations:,}.")
    return sentences(*notes)


def cohorts(results: Results) -> str:
    of_populations = "The ± of a marginal likelihood is its Monte Carlo error."
    if not results.rests_on_search:
        return of_populations
    sizes = grouped(
        (0 if m.exact else m.participants, m.theory) for m in map(results.best, results.searched)
    )
    shared = " ".join(
        f"The fits of {with_and(names)} are from {size:,} fresh simulated participants."
        if size
        else f"The fits of {with_and(names)} are deterministic, so they have no simulation error."
        for size, names in sizes.items()
    )
    if any(task.as_populations for task in results.tasks):
        return f"{of_populations} The rest have shared parameters. {shared}"
    return shared


def _convergence(results: Results) -> str:
    states = Counter[str](each.convergence.verdict for each in results.explanations)
    counts = with_and(f"{count} {state}" for state, count in sorted(states.items()))
    length = counted(results.generations, "generation")
    return f"It made {results.evaluations:,} evaluations in {length}. Fits: {counts}."


def _caveats(results: Results) -> list[str]:
    poor, simpler = [], []
    for task in results.tasks:
        best, *rivals = results.entries(task.name)
        baselines = (each for each in (task.constant, task.chance) if each is not None)
        is_poor = any(best.fitness > each - task.allowance for each in baselines)
        if is_poor and task.beats_constant is None:
            poor.append(task.name)
        if any(each.fitness < best.fitness - task.allowance for each in rivals):
            simpler.append(task.name)
    limited = (each.theory for each in results.explanations if each.held_back)
    flat = (task.name for task in results.tasks if results.has_constant_rivals(task.name))
    shuffles = (
        f"{each.task} {verdict.shuffles_fitted(each)}"
        for each in results.shuffles
        if each.theory == results.task(each.task).winner
    )
    has_rivals = len(results.searched) > 1
    leader = "the leader" if has_rivals else results.tasks[0].winner
    return [
        f"On {with_and(poor)}, {leader} fits no better than guessing or one constant."
        if poor
        else "",
        naming("On {}, a rival fits more closely, but has a larger complexity penalty.", simpler),
        naming("A bound that the study sets limits the fit of {}.", limited),
        naming("On {}, every rival predicts one constant, so the lead shows little.", flat),
        flowing(f"Shuffled data that {leader} fits as well:", shuffles),
        *(_held_out(results, each) for each in results.cross_validations if each.sound),
    ]


def _held_out(results: Results, found: CrossValidation) -> str:
    shared = ", with shared parameters" if any(t.as_populations for t in results.tasks) else ""
    if len(results.searched) > 1:
        best = (f"{' or '.join(leaders)} on {task}" for task, leaders in found.best.items())
        return flowing(f"Best on held-out {found.over}{shared}:", best)
    fits = (
        f"{'failed' if value is None else number(value)} on {task}"
        for task, own in found.fitness.items()
        for value in own.values()
    )
    return flowing(f"Fit to held-out {found.over}{shared}:", fits)


def _fit(model: FittedModel, task: TaskResult) -> str:
    fit = model.shared_fit(task.name)
    return estimate(fit.fitness, fit.se)


def _targets(results: Results) -> str:
    tasks = results.tasks
    if len(tasks) < 2 or tasks[0].target is None:
        return ""

    def worst(model: FittedModel) -> float:
        return max(model.fits[task.name].fitness / (task.target or 1) for task in tasks)

    models = [results.best(name) for name in results.searched if name not in results.skipped]
    if not models:
        return ""
    model = min(models, key=worst)
    fits = with_and(f"{_fit(model, task)} against {task.target:,.10g}" for task in tasks)
    how = "beats every target" if worst(model) < 1 else "comes nearest to the targets"
    text = f"One {model.theory} model {how}: {fits}."
    for task in tasks:
        count, free = len(model.fits[task.name].predictions), task.free[model.theory]
        if count < FEW_VALUES_EACH * free:
            return (
                f"{text} But {task.name} has only {count} values for {free} free parameters, and "
                "--shuffles shows how often a wrong order of them fits as well."
            )
    return text


def trade_offs(results: Results) -> list[Block]:
    def cell(model: FittedModel, task: TaskResult) -> str:
        if (fit := model.fits.get(task.name)) is None:
            return league.SKIPPED if model.theory not in task.free else "fails"
        if task.weighing is None or task.as_populations:
            return _fit(model, task)
        total = estimate(fit.fitness + task.weighing.costs[model.theory], fit.se)
        return f"{total}\n({_fit(model, task)})"

    def on_every_task(models: dict[str, FittedModel]) -> Table:
        rows = [[task_label(t), *(cell(m, t) for m in models.values())] for t in results.tasks]
        return Table(["task", *models], rows)

    if len(results.tasks) < 2:
        return []
    key = "A sum with the theory's penalty has the fitness alone below it, in brackets."
    return [
        Heading("Each task's best model, on every task"),
        key if any(task.weighing and not task.as_populations for task in results.tasks) else "",
        naming(
            "Here all people share a model, which for {} is the population's centre.",
            (task.name for task in results.tasks if task.as_populations),
        ),
        on_every_task({f"{t.winner} for\n{t.name}": results.winner(t.name) for t in results.tasks}),
        Heading("Each theory's best compromise: one model for all tasks"),
        f"It has the lowest {_compromise_rule(results)}.",
        on_every_task({theory: results.best(theory) for theory in results.searched}),
    ]


def _compromise_rule(results: Results) -> str:
    if results.tasks[0].target is None:
        return "mean over tasks of its fitness divided by a baseline's, such as the best constant's"
    return "worst ratio of fitness to target"

"""A study's results in the terminal."""

from collections.abc import Sequence

from rich.console import Console

from chrest_sim.optimiser.predictive import THRESHOLD
from chrest_sim.studies.results import FittedModel, Results, TaskResult
from chrest_sim.views.formatting import (
    Column,
    estimate,
    heading,
    number,
    parameter,
    print_columns,
    terminal,
)


def print_results(results: Results) -> None:
    """Print everything, with the verdict last, where it stays on the screen."""
    console = terminal()
    console.print(f"Study {results.study}, seed {results.seed}", style="bold")
    console.print(f"Algorithm: {results.algorithm}")
    failed = f", of which {results.failures:,} failed" if results.failures else ""
    console.print(
        f"{results.generations:,} generations, {results.evaluations:,} evaluations{failed}"
    )
    console.print(_cohorts(results))
    _print_parameters(console, results)
    _print_predictive(console, results)

    heading(
        console, "Each task's winner, on every task", "Winning one task says little of the rest."
    )
    winners = [results.winner(task.name) for task in results.tasks]
    columns = [(f"{m.theory} for\n{m.goal}", _fits(m, results.tasks)) for m in winners]
    _print_by_task(console, results, columns)

    heading(
        console,
        "Each theory's best compromise: one model for all tasks",
        "It has the lowest mean, over the tasks, of fitness / the best constant's fitness.",
    )
    columns = [(name, _fits(results.best(name), results.tasks)) for name in results.searched]
    _print_by_task(console, results, columns)

    heading(console, "Each theory's best model for each task")
    columns = [
        (theory, [_fit(results.best(theory, task.name), task) for task in results.tasks])
        for theory in results.searched
    ]
    _print_by_task(console, results, columns)
    _print_verdict(console, results)


def _cohorts(results: Results) -> str:
    sizes: dict[str, list[str]] = {}
    for model in map(results.best, results.searched):
        how = "exact, having no sampling noise"
        if not model.exact:
            how = f"from {model.participants:,} fresh participants, ± standard error"
        sizes.setdefault(how, []).append(model.theory)
    return " ".join(f"Fits of {', '.join(names)} are {how}." for how, names in sizes.items())


def _fit(model: FittedModel, task: TaskResult) -> str:
    return estimate(model.fits[task.name].fitness, model.fits[task.name].se)


def _fits(model: FittedModel, tasks: Sequence[TaskResult]) -> list[str]:
    return [_fit(model, task) for task in tasks]


def _task_names(results: Results) -> Column:
    return "task", [f"{t.name} ({t.unit})" if t.unit else t.name for t in results.tasks]


def _print_by_task(console: Console, results: Results, columns: Sequence[Column]) -> None:
    print_columns(console, [_task_names(results)], columns, if_room=_baselines(results.tasks))


def _baselines(tasks: Sequence[TaskResult]) -> list[Column]:
    return [
        ("best constant", [number(task.constant) for task in tasks]),
        ("chance", ["" if task.chance is None else number(task.chance) for task in tasks]),
    ]


def _print_parameters(console: Console, results: Results) -> None:
    heading(
        console,
        "Parameters of the best models",
        "A parameter that makes no difference to a task has the compromise's value.",
    )
    for theory, names in results.searched.items():
        models = [model for model in results.models if model.theory == theory]
        columns = [
            (name, [parameter(model.parameters[name]) for model in models]) for name in names
        ]
        console.print()
        print_columns(console, [(f"{theory} for", [model.goal for model in models])], columns)


def _print_predictive(console: Console, results: Results) -> None:
    found = results.predictive
    heading(
        console,
        "Predictive variables",
        f"Distance from the value correlates with the search's own scores at r > {THRESHOLD}."
        if found
        else f"None has r > {THRESHOLD}.",
    )
    if found:
        labels = [
            ("theory", [each.theory for each in found]),
            ("parameter", [each.parameter for each in found]),
            ("task", [each.task for each in found]),
        ]
        columns = [
            ("value", [parameter(each.value) for each in found]),
            ("r", [f"{each.correlation:.3f}" for each in found]),
        ]
        print_columns(console, labels, columns)


def _print_verdict(console: Console, results: Results) -> None:
    tasks = results.tasks
    heading(
        console,
        "Winners and baselines (lower is better)",
        "Theories joined by = are too close to call." if any(t.level_with for t in tasks) else "",
    )
    winners = ("winner", [" = ".join((task.winner, *task.level_with)) for task in tasks])
    fitness = ("fitness", [_fit(results.winner(task.name), task) for task in tasks])
    print_columns(console, [_task_names(results), winners], [fitness, *_baselines(tasks)])

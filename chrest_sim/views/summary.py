"""A study's results as tables, for the terminal, the report and notebooks alike."""

from collections.abc import Sequence

from chrest_sim.optimiser.predictive import THRESHOLD, PredictiveVariable
from chrest_sim.studies.results import FittedModel, Results, TaskResult
from chrest_sim.views.formatting import Column, Section, estimate, number, parameter


def introduction(results: Results) -> list[str]:
    failed = f", of which {results.failures:,} failed" if results.failures else ""
    return [
        f"Study {results.study}, seed {results.seed}",
        f"Algorithm: {results.algorithm}",
        f"{results.generations:,} generations, {results.evaluations:,} evaluations{failed}",
        cohorts(results),
    ]


def cohorts(results: Results) -> str:
    sizes: dict[str, list[str]] = {}
    for model in map(results.best, results.searched):
        how = "exact, having no sampling noise"
        if not model.exact:
            how = f"from {model.participants:,} fresh participants, ± standard error"
        sizes.setdefault(how, []).append(model.theory)
    return " ".join(f"Fits of {', '.join(names)} are {how}." for how, names in sizes.items())


def sections(results: Results) -> list[Section]:
    """Return every table, with the verdict last, where it stays on a terminal's screen."""
    return [
        *parameters(results),
        predictive(results.predictive),
        *trade_offs(results),
        best_by_theory(results),
        verdict(results),
    ]


def trade_offs(results: Results) -> list[Section]:
    return [_winners_everywhere(results), _compromises(results)] if len(results.tasks) > 1 else []


def task_label(task: TaskResult) -> str:
    return f"{task.name} ({task.unit})" if task.unit else task.name


def _task_names(results: Results) -> Column:
    return "task", [task_label(task) for task in results.tasks]


def _fit(model: FittedModel, task: TaskResult) -> str:
    return estimate(model.fits[task.name].fitness, model.fits[task.name].se)


def _fits(model: FittedModel, tasks: Sequence[TaskResult]) -> list[str]:
    return [_fit(model, task) for task in tasks]


def _baselines(tasks: Sequence[TaskResult]) -> list[Column]:
    both = {"best constant": [t.constant for t in tasks], "chance": [t.chance for t in tasks]}
    return [
        (name, ["" if value is None else number(value) for value in values])
        for name, values in both.items()
        if set(values) != {None}
    ]


def _by_task(results: Results, title: str, note: str, columns: list[Column]) -> Section:
    return Section(title, note, [_task_names(results)], columns, _baselines(results.tasks))


def _winners_everywhere(results: Results) -> Section:
    winners = [results.winner(task.name) for task in results.tasks]
    return Section(
        "Each task's winner, on every task",
        "Winning one task says little of the rest.",
        [_task_names(results)],
        [(f"{model.theory} for\n{model.goal}", _fits(model, results.tasks)) for model in winners],
    )


def _compromises(results: Results) -> Section:
    return _by_task(
        results,
        "Each theory's best compromise: one model for all tasks",
        "It has the lowest mean over tasks of fitness / a baseline's fitness.",
        [(name, _fits(results.best(name), results.tasks)) for name in results.searched],
    )


def best_by_theory(results: Results) -> Section:
    columns: list[Column] = [
        (theory, [_fit(results.best(theory, task.name), task) for task in results.tasks])
        for theory in results.searched
    ]
    return _by_task(results, "Each theory's best model for each task", "", columns)


def parameters(results: Results) -> list[Section]:
    found: list[Section] = []
    for theory, names in results.searched.items():
        models = [model for model in results.models if model.theory == theory]
        note = "A parameter that makes no difference to a task has the compromise's value."
        found.append(
            Section(
                f"Parameters of the best {theory} models",
                "" if found or len(results.tasks) == 1 else note,
                [("best for", [model.goal for model in models])],
                [(name, [parameter(m.parameters[name]) for m in models]) for name in names],
            )
        )
    return found


def predictive(found: Sequence[PredictiveVariable]) -> Section:
    if not found:
        return Section("Predictive variables", f"None has r > {THRESHOLD}.", [], [])
    return Section(
        "Predictive variables",
        f"Distance from the value correlates with the search's own scores at r > {THRESHOLD}.",
        [
            ("theory", [each.theory for each in found]),
            ("parameter", [each.parameter for each in found]),
            ("task", [each.task for each in found]),
        ],
        [
            ("value", [parameter(each.value) for each in found]),
            ("r", [f"{each.correlation:.3f}" for each in found]),
        ],
    )


def verdict(results: Results) -> Section:
    tasks = results.tasks
    leads = [results.lead(task.name) for task in tasks]
    margins: list[Column] = [
        ("runner-up", [" = ".join(lead.runners_up) if lead else "" for lead in leads]),
        ("behind by", [estimate(lead.margin, lead.se) if lead else "" for lead in leads]),
    ]
    return Section(
        "Winners and baselines (lower is better)",
        "Theories joined by = are too close to call. These are the best models found: "
        "no error shown covers a search that stopped short.",
        [_task_names(results), ("winner", [" = ".join((t.winner, *t.level_with)) for t in tasks])],
        [("fitness", [_fit(results.winner(t.name), t) for t in tasks]), *_baselines(tasks)],
        margins if all(leads) else [],
    )

"""A study's results as tables, for the terminal, the report and notebooks alike."""

from collections import Counter
from collections.abc import Sequence

from chrest_sim.studies.results import Entry, FittedModel, Results, TaskResult
from chrest_sim.views import explanations, recoveries
from chrest_sim.views.formatting import Column, Section, estimate, number, parameter


def introduction(results: Results) -> list[str]:
    failed = f", of which {results.failures:,} failed" if results.failures else ""
    return [
        f"Study {results.study}, seed {results.seed}",
        f"Algorithm: {results.algorithm}",
        f"{results.generations:,} generations, {results.evaluations:,} evaluations{failed}",
        *(
            f"Failures of {theory}: {each.count:,}, the first as {each.first_reason}"
            for theory, each in results.failed.items()
        ),
        cohorts(results),
        *(recoveries.introduction(results.recovery) if results.recovery else ()),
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
        *explanations.sections(results),
        explanations.predictive(results.predictive, results),
        *(recoveries.sections(results.recovery) if results.recovery else ()),
        *trade_offs(results),
        comparison(results),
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


def criteria(entries: Sequence[Entry]) -> list[Column]:
    """Return fitness, free parameters and, for any likelihood, AIC and BIC."""
    columns: list[Column] = [
        ("fitness", [estimate(each.fitness, each.se) for each in entries]),
        ("free", [str(each.free_parameters) for each in entries]),
    ]
    for name in ("aic", "bic") if any(each.aic is not None for each in entries) else ():
        cells = []
        for entry in entries:
            value = getattr(entry, name)
            rivals = (getattr(each, name) for each in entries if each.task == entry.task)
            cells.append("" if value is None else "* " * (value == min(rivals)) + f"{value:,.1f}")
        columns.append((name.upper(), cells))
    return columns


def comparison(results: Results) -> Section:
    entries = results.entries()
    labels = {task.name: task_label(task) for task in results.tasks}
    bounds = [
        "\n".join(f"{name} = {parameter(end)}" for name, end in each.at_bounds.items())
        for each in entries
    ]
    note = "'free' counts the searched numbers that change the task's predictions."
    if any(task.responses for task in results.tasks):
        note += " * marks the lowest AIC and BIC, whose error is twice the fitness's."
    if any(bounds):
        note += " An estimate at a bound may want a wider range."
    for each in results.cross_validations:
        folds = " or ".join(map(str, sorted(set(each.folds.values()))))
        note += (
            f" Held-out {each.over} were predicted by fits to the rest, in {folds} folds; "
            "small differences there may be the luck of the data."
        )
    first = next(iter(results.searched))
    held_out = [
        (f"held-out\n{each.over}", [_held_out(entry, each.over) for entry in entries])
        for each in results.cross_validations
    ]
    searches = [each.search for each in entries]
    return Section(
        "Each theory's best model for each task",
        note,
        [
            ("task", [labels[each.task] if each.theory == first else "" for each in entries]),
            ("theory", [each.theory for each in entries]),
        ],
        [
            *criteria(entries),
            *held_out,
            *([("search", searches)] if set(searches) != {"converged"} else []),
            *([("at a bound", bounds)] if any(bounds) else []),
        ],
    )


def _held_out(entry: Entry, over: str) -> str:
    if over not in entry.held_out:
        return ""
    value = entry.held_out[over]
    return "failed" if value is None else number(value, 3 if value < 100 else 4)


def _convergence(results: Results) -> str:
    verdicts = Counter[str](each.convergence.verdict for each in results.explanations)
    count = verdicts.total()
    words = {
        "improving": "Still improving, and in need of more generations",
        "stalled": "Stalled without being refined, and perhaps well short of the best",
    }
    if verdicts["converged"] == count:
        return "The search converged for every theory and task, which is no proof of the best."
    return " ".join(
        f"{text}: {verdicts[key]} of {count} fits." for key, text in words.items() if verdicts[key]
    )


def parameters(results: Results) -> list[Section]:
    found: list[Section] = []
    for theory, searched in results.searched.items():
        models = [model for model in results.models if model.theory == theory]
        names = [n for n in searched if any(n in task.effective[theory] for task in results.tasks)]
        notes = []
        if not found and len(results.tasks) > 1:
            notes.append(
                "A parameter that makes no difference to a task has the compromise's value."
            )
        if idle := [name for name in searched if name not in names]:
            notes.append(f"No task depends on {', '.join(idle)}.")
        found.append(
            Section(
                f"Parameters of the best {theory} models",
                " ".join(notes),
                [("best for", [model.goal for model in models])] if names else [],
                [(name, [parameter(m.parameters[name]) for m in models]) for name in names],
            )
        )
    return found


def verdict(results: Results) -> Section:
    tasks = results.tasks
    leads = [results.lead(task.name) for task in tasks]
    margins: list[Column] = [
        ("runner-up", [" = ".join(lead.runners_up) if lead else "" for lead in leads]),
        ("behind by", [estimate(lead.margin, lead.se) if lead else "" for lead in leads]),
    ]
    return Section(
        "Winners and baselines (lower is better)",
        "Winners are by fit alone, and theories joined by = are too close to call. No error "
        f"shown covers a search that stopped short. {_convergence(results)}",
        [_task_names(results), ("winner", [" = ".join((t.winner, *t.level_with)) for t in tasks])],
        [("fitness", [_fit(results.winner(t.name), t) for t in tasks]), *_baselines(tasks)],
        margins if all(leads) else [],
    )

"""A study's results as tables, for the terminal, the report and notebooks alike."""

from collections.abc import Sequence

from chrest_sim.studies.results.analyses import CrossValidation
from chrest_sim.studies.results.results import FittedModel, Results, TaskResult, lowest
from chrest_sim.studies.results.verdicts import TheoryFit
from chrest_sim.views.tables import estimates, explanations, recoveries
from chrest_sim.views.text import verdict_words
from chrest_sim.views.text.formatting import Column, Section, estimate, number, parameter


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
    return [
        verdict(results),
        comparison(results),
        *map(held_out, results.cross_validations),
        *shuffles(results),
        *trade_offs(results),
        *estimates.sections(results),
        *explanations.sections(results),
        explanations.predictive(results.predictive, results),
        *(recoveries.sections(results.recovery) if results.recovery else ()),
    ]


def shuffles(results: Results) -> list[Section]:
    known = {(each.task, each.theory): each for each in results.shuffles}
    tasks = list(dict.fromkeys(task for task, _ in known))
    columns: list[Column] = [
        (
            theory,
            [
                f"{each.share:.0%} of {len(each.shuffled)}{' (rough)' * each.fall_short}"
                if each
                else ""
                for each in (known.get((task, theory)) for task in tasks)
            ],
        )
        for theory in results.searched
    ]
    note = (
        "Each theory was refitted to the human values shuffled among the items. The more shuffles "
        "it fits as well as the real values, the less its fit shows."
    ) + " Rough: the refits seldom found a fit as good as the search's." * any(
        each.fall_short for each in known.values()
    )
    return [Section("Shuffled data fitted as well", note, [("task", tasks)], columns)] * bool(known)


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
    both = {"best\nconstant": [t.constant for t in tasks], "chance": [t.chance for t in tasks]}
    both["target"] = [task.target for task in tasks]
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
        "Each task's best model, on every task",
        "Winning one task says little of the rest.",
        [_task_names(results)],
        [(f"{model.theory} for\n{model.goal}", _fits(model, results.tasks)) for model in winners],
    )


def _compromises(results: Results) -> Section:
    return _by_task(
        results,
        "Each theory's best compromise: one model for all tasks",
        "It has the lowest mean over tasks of fitness / a baseline's fitness."
        if results.tasks[0].target is None
        else "Its worst ratio of fitness to target is the lowest.",
        [(name, _fits(results.best(name), results.tasks)) for name in results.searched],
    )


def criteria(entries: Sequence[TheoryFit]) -> list[Column]:
    """Return fitness, free parameters and, for any likelihood, AIC and BIC."""
    columns: list[Column] = [
        ("fitness", [estimate(each.fitness, each.se) for each in entries]),
        ("free", [str(each.free_parameters) for each in entries]),
    ]
    if any(each.cost for each in entries if each.bic is None):
        columns += [
            ("penalty", ["" if each.cost is None else number(each.cost, 2) for each in entries]),
            ("sum", [estimate(each.penalised, each.se) for each in entries]),
        ]
    for name in ("aic", "bic") if any(each.aic is not None for each in entries) else ():
        cells = []
        for entry in entries:
            value = getattr(entry, name)
            rivals = [each for each in entries if each.task == entry.task]
            low = value is not None and entry.theory in lowest(rivals, name)
            cells.append("" if value is None else "* " * low + f"{value:,.1f}")
        columns.append((name.upper(), cells))
    return columns


def likelihood_rule(results: Results) -> str:
    """Say how likelihoods were reckoned, where a theory has the chance that makes it matter."""
    words = ""
    for whole, rule in (
        (True, "is of each person's whole sequence of responses"),
        (False, "takes responses as independent, which can count against a theory with chance"),
    ):
        names = [t.name for t in results.tasks if t.responses and t.whole_sequence is whole]
        words += f" The likelihood of {', '.join(names)} {rule}." * bool(names)
    return "" if all(model.exact for model in results.models) else words


def _ranked(results: Results, task: TaskResult) -> list[TheoryFit]:
    return sorted(results.entries(task.name), key=lambda e: (e.penalised, e.theory != task.winner))


def comparison(results: Results) -> Section:
    entries = [entry for task in results.tasks for entry in _ranked(results, task)]
    labels = {task.name: task_label(task) for task in results.tasks}
    bounds = [
        f"{each.theory} on {each.task} ({ends})"
        for each in entries
        if (ends := ", ".join(f"{k} = {parameter(end)}" for k, end in each.at_bounds.items()))
    ]
    note = "The best comes first. 'free' counts the searched numbers that change the predictions."
    if any(task.responses for task in results.tasks):
        note += (
            " * marks the lowest AIC and BIC, and any about as low. Unlike the verdict, it "
            "does not ask whether other people or a longer search would give the same."
        )
        note += likelihood_rule(results)
    tested = [
        (
            f"held-out\n{each.over}" + "\n(unsound)" * (not each.sound),
            [_held_out(e, each) for e in entries],
        )
        for each in results.cross_validations
    ]
    searches = [each.search for each in entries]
    return Section(
        "Each theory's best model for each task",
        note,
        [
            ("task", [labels[each.task] for each in entries]),
            ("theory", [each.theory for each in entries]),
        ],
        [
            *criteria(entries),
            *tested,
            *([("search", searches)] if set(searches) != {"converged"} else []),
        ],
        footnote=f"At a bound: {'; '.join(bounds)}." * bool(bounds),
    )


def _held_out(entry: TheoryFit, found: CrossValidation) -> str:
    if entry.task not in found.fitness:
        return ""
    if (value := found.fitness[entry.task][entry.theory]) is None:
        return "failed"
    se = entry.held_out_se.get(found.over)
    return estimate(value, se) if se else number(value, 3 if value < 100 else 4)


def verdict(results: Results) -> Section:
    tasks = results.tasks
    leads = [results.lead(task.name) for task in tasks]
    margins: list[Column] = [
        ("runner-up", ["\n".join(lead.runners_up) if lead else "" for lead in leads]),
        (
            "behind by",
            [estimate(e.margin, e.error) if e else "" for e in leads],
        ),
        ("judged by", [_judge(task) for task in tasks]),
    ]
    winners = [winner(t.leaders) + f"\n({t.winner} leads)" * bool(t.level_with) for t in tasks]
    note = (
        "Fitness is the misfit. A winner is named only if neither a longer search nor chance could "
        "undo its lead. Where the sample size is known, free parameters count against a theory, "
        "and chance includes the choice of participants. "
        f"{verdict_words.convergence(results)}\n{verdict_words.undecided(results)}"
    ).strip()
    remarks = [note, verdict_words.assumed(tasks), verdict_words.constant_rivals(results)]
    return Section(
        "Winners and baselines (lower is better)",
        "",
        [_task_names(results), ("winner", winners)],
        [
            ("fitness", [_fit(results.winner(t.name), t) for t in tasks]),
            *(margins if all(leads) else []),
            *_baselines(tasks),
        ],
        footnote="\n".join(filter(None, remarks)),
    )


def _judge(task: TaskResult) -> str:
    judge = task.judged_by.replace("BIC", "BIC / 2")
    return f"{judge}\n(sample assumed)" if task.is_sample_assumed else judge


def winner(leaders: Sequence[str]) -> str:
    return leaders[0] if len(leaders) == 1 else "undecided"


def held_out(found: CrossValidation) -> Section:
    title = f"Winners on held-out {found.over}"
    if not found.sound:
        note = (
            "This archive's cross-validation is unsound: its folds shared a population, "
            f"so held-out data leaked into the fits. --cross-validate {found.over} does it again."
        )
        return Section(title, note, [], [])
    folds = " or ".join(map(str, sorted(set(found.folds.values()))))
    note = (
        f"They were predicted by fits to the rest, in {folds} folds. ± is the paired error of a "
        "theory's difference from the best. A theory is not ruled out within that error's 95% "
        "interval, or if its refits were cut short or held back by a range."
    )
    best = list(found.best.values())
    rivals = [", ".join(each) if len(each) > 1 else "" for each in best]
    return Section(
        title,
        note,
        [
            ("task", list(found.best)),
            ("winner", [winner(each) for each in best]),
            *([("not ruled out", rivals)] if any(rivals) else []),
        ],
        [],
    )

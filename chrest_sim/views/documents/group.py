"""The document of fits to each participant: which theory is commonest, and with what parameters."""

from chrest_sim.core.names import listed
from chrest_sim.studies.results.individual_fits import TABLE, IndividualFits
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.views.documents import search, verdict
from chrest_sim.views.documents.blocks import Block, Heading, Paragraph, Priority, Table, paragraphs
from chrest_sim.views.documents.parameters import estimate_cells, key_to_intervals
from chrest_sim.views.documents.wording import (
    chance_in_words,
    estimate,
    fitness_name,
    flowing,
    grouped,
    naming,
    number,
    sentences,
    task_label,
)

MOST_TABLES_OF_ESTIMATES = 4
"""Each has a row for every person, so only the commonest theories get one."""


def document(found: IndividualFits) -> list[Block]:
    first, *others = found.first.tasks
    ranking = [each.theory for each in found.totals(first.name)]
    where = f"{found.folder / TABLE} has each person's, with 95% intervals."
    return [
        *head_counts(found, first, Priority.ANSWER),
        *paragraphs(caveats(found), Priority.CAVEAT),
        *(block for task in others for block in head_counts(found, task, Priority.SUPPORT)),
        Heading(f"Typical estimates on {first.name}: median (quartiles)"),
        *paragraphs((_typical(found, first.name, name) for name in ranking), Priority.SUPPORT),
        Paragraph(where, Priority.CAVEAT),
        *participants(found),
        Heading(f"The search of study {found.study}"),
        f"Algorithm: {found.first.algorithm}",
        search.cohorts(found.first),
    ]


def caveats(found: IndividualFits) -> list[str]:
    caveats = []
    if found.left_out:
        caveats.append(f"Left out, as none of their rows is scored: {listed(found.left_out)}.")
    if unmet := [each for each in found.results.values() if not each.settled]:
        cure = verdict.cure(max(unmet, key=lambda each: each.generations))
        caveats.append(
            f"For {len(unmet)} of {len(found.results)} people, the search has not met its stopping "
            f"rule. {cure}"
        )
    failed = (pair for each in found.results.values() for pair in each.failed.items())
    for theory, own in grouped(failed).items():
        caveats.append(search.failure(theory, sum(e.count for e in own), own[0].first_reason))
    return caveats


def head_counts(found: IndividualFits, task: TaskResult, priority: Priority) -> list[Block]:
    """Rank the theories by how many people each fits best."""
    if len(task.free) == 1:
        return _only_theory(found, task, priority)
    selection, count = found.selections.get(task.name), len(found.results)
    heads = found.head_count(task.name, by_bic=selection is not None)
    columns = {"theory": [*heads.won], "best for": [f"{n} of {count}" for n in heads.won.values()]}
    note = f"'Best for' counts people by {'BIC' if selection else fitness_name(task)}"
    note += f", leaving out {heads.tied} all but tied." if heads.tied else "."
    if heads.unfinished:
        columns["ahead\nso far"] = list(map(str, heads.ahead_so_far.values()))
        note += (
            " 'Ahead so far' counts further people, for whom a rival's search may have missed a "
            "better fit."
        )
    if task.weighing:
        columns["clearly"] = list(map(str, found.clear_wins(task.name).values()))
        note += " 'Clearly' counts those whose lead another session is unlikely to reverse."
    if selection:
        columns["share of\npeople"] = [f"{each:.0%}" for each in selection.frequency]
        columns["P(commonest)"] = list(map(chance_in_words, selection.protected))
        note += (
            " The share is estimated for people like these. P(commonest) is the protected "
            "exceedance probability of random-effects model selection."
        )
    else:
        note += " Only a likelihood can say how common a theory is."
    order = [columns["theory"].index(theory) for theory in found.ranking(task.name)]
    if count > 1:
        first = columns["theory"][order[0]]
        columns[f"{verdict.judged(task)}\nabove the first"] = [
            "" if theory == first else estimate(*found.difference(task.name, theory, first))
            for theory in heads.won
        ]
        note += " The last column is summed over people, ± its standard error, paired over them."
    rows = [[cells[n] for cells in columns.values()] for n in order]
    return [
        Heading(f"Which theory fits each person best on {task.name}, with seed {found.first.seed}"),
        Table(list(columns), rows, priority),
        Paragraph(note, priority),
    ]


def _only_theory(found: IndividualFits, task: TaskResult, priority: Priority) -> list[Block]:
    (total,) = found.totals(task.name)
    cells = verdict.information_cells(total, [total], task.allowance)
    row = [total.theory, str(len(found.results)), estimate(total.fitness, total.se), *cells]
    return [
        Heading(
            f"How well {total.theory} fits each person on {task.name}, with seed {found.first.seed}"
        ),
        Table(["theory", "people", fitness_name(task), "free", "AIC", "BIC"], [row], priority),
        Paragraph("The fits and the free parameters are summed over people.", priority),
    ]


def _typical(found: IndividualFits, task: str, theory: str) -> str:
    items = []
    for gene, values in found.quartiles(theory, task).items():
        median, low, high = (number(each, 2) for each in values)
        items.append(f"{gene} {median} ({low} to {high})")
    return flowing(f"{theory}:", items)


def participants(found: IndividualFits) -> list[Block]:
    """Return each person's fits and estimates, and the sums of the fits."""
    parts = (_people, _estimates, _totals)
    return [block for task in found.first.tasks for part in parts for block in part(found, task)]


def _estimates(found: IndividualFits, task: TaskResult) -> list[Block]:
    blocks: list[Block] = []
    ranking = found.ranking(task.name)
    for theory in ranking[:MOST_TABLES_OF_ESTIMATES]:
        models = {name: each.best(theory, task.name) for name, each in found.results.items()}
        cells = {name: estimate_cells(model, "\n") for name, model in models.items()}
        genes = dict.fromkeys(gene for own in cells.values() for gene in own)
        rows = [[name, *(own.get(gene, "") for gene in genes)] for name, own in cells.items()]
        lacking = grouped((m.no_intervals, name) for name, m in models.items() if m.no_intervals)
        reasons = (
            f"There are no intervals for {listed(names)}, as {why}."
            for why, names in lacking.items()
        )
        with_intervals = [model for model in models.values() if model.intervals]
        if genes:
            blocks += [
                Heading(f"Each person's estimates of {theory} on {task.name}"),
                sentences(key_to_intervals(with_intervals), *reasons),
                Table(["participant", *genes], rows),
            ]
    others = ranking[MOST_TABLES_OF_ESTIMATES:]
    return [*blocks, naming(f"{TABLE} also has the estimates of {{}}.", others)]


def _people(found: IndividualFits, task: TaskResult) -> list[Block]:
    theories, rows = [each.theory for each in found.totals(task.name)], []
    for name, results in found.results.items():
        fits = (results.explanation(theory, task.name) for theory in theories)
        cells = (sentences("!" if e.at_bounds else "", estimate(e.penalised, e.se)) for e in fits)
        own = results.task(task.name)
        winner = "undecided" if own.level_with else own.winner
        rows.append(
            [name, winner if len(theories) > 1 else "", *cells, _search(results, task.name)]
        )
    note = (
        "! marks a model with an estimate at a bound. 'search' names the fits that have not "
        "converged, or that a bound limits."
    )
    if task.name in found.selections:
        note += " Each sum is half the BIC, so its negative is the person's log evidence."
    return [
        Heading(f"Each person's {verdict.judged(task)} on {task.name}"),
        note,
        Table(["participant", "clear winner", *theories, "search"], rows, labels=2),
    ]


def _search(results: Results, task: str) -> str:
    states = {
        each.theory: "limited by a bound" if each.held_back else each.convergence.verdict
        for each in results.explanations
        if each.task == task
    }
    if len(distinct := set(states.values())) == 1:
        return distinct.pop()
    return "\n".join(f"{name} {state}" for name, state in states.items() if state != "converged")


def _totals(found: IndividualFits, task: TaskResult) -> list[Block]:
    sums = found.totals(task.name)
    if len(sums) == 1:
        return []
    header = ["theory", fitness_name(task), "free", "AIC", "BIC"]
    rows = [
        [e.theory, estimate(e.fitness, e.se), *verdict.information_cells(e, sums, task.allowance)]
        for e in sums
    ]
    tied = ["tied", *("" for _ in header[1:])]
    for by_bic in (False, True) if task.responses else (False,):
        heads = found.head_count(task.name, by_bic=by_bic)
        header.append(f"people\nby {'BIC' if by_bic else fitness_name(task)}")
        tied.append(str(heads.tied))
        for row in rows:
            won, further = heads.won[row[0]], heads.ahead_so_far[row[0]]
            row.append(f"{won} (+{further})" if further else str(won))
    note = (
        "A person counts for a theory if it leads by more than the simulation's error and what "
        "the search may have missed. That asks less than a clear winner does. Any in brackets "
        "are further people, for whom it leads by less than that search may have missed."
    )
    title = Heading(f"Fits to {task_label(task)}, summed over participants")
    return [title, note, Table(header, [*rows, tied])]

"""Fits to each participant as tables."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from chrest_sim.studies.results.individual_fits import TABLE, IndividualFits
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.studies.results.verdicts import TheoryFit
from chrest_sim.views.tables.summary import cohorts, criteria, task_label, winner
from chrest_sim.views.text.formatting import Column, Section, estimate
from chrest_sim.views.text.verdict_words import chance, cure


def introduction(found: IndividualFits) -> list[str]:
    first = found.first
    left_out = f"Left out, as none of their rows is scored: {', '.join(found.left_out)}."
    return [
        f"Study {found.study}, seed {first.seed}: {len(found.results)} participants, fitted apart",
        *[left_out] * bool(found.left_out),
        f"Algorithm: {first.algorithm}",
        f"{cohorts(first)} The parameters are in {TABLE}.",
    ]


def sections(found: IndividualFits) -> list[Section]:
    tasks = found.first.tasks
    return [table(found, task) for task in tasks for table in (_by_person, _totals)]


def group_table(found: IndividualFits, task: str, remarks: str = "") -> Section:
    selection, count = found.selections.get(task), len(found.results)
    heads = found.head_count(task, by_bic=selection is not None)
    columns: list[Column] = [("best for", [f"{n} of {count}" for n in heads.won.values()])]
    judge = "fit" if selection is None else "BIC"
    note = f"'Best for' counts people by {judge}"
    note += f", leaving out {heads.tied} all but tied." if heads.tied else "."
    if heads.unfinished:
        columns.append(("ahead so far", list(map(str, heads.ahead_so_far.values()))))
        note += " 'Ahead so far' counts further people, for whom a rival's search is unfinished."
    if found.first.task(task).weighing and len(heads.won) > 1:
        columns.append(("clearly", list(map(str, found.clear_wins(task).values()))))
        note += " 'Clearly' counts those whose lead another session is unlikely to reverse."
    if selection is None:
        note += " Only a likelihood can say how common a theory is." * (len(heads.won) > 1)
    else:
        columns += [
            ("share of people", [f"{each:.0%}" for each in selection.frequency]),
            ("chance it is commonest", list(map(chance, selection.protected))),
        ]
        note += (
            " The share is estimated for people like these. The chance is the protected exceedance"
            " probability of random-effects model selection."
        )
    title = f"Which theory fits each person best on {task} (seed {found.first.seed})"
    support = np.array(list(heads.led.values())) if selection is None else selection.frequency
    order = np.argsort(-support, stable=True)
    columns = [("theory", list(heads.won)), *columns]
    columns = [(name, [cells[row] for row in order]) for name, cells in columns]
    return Section(title, "", columns[:1], columns[1:], footnote=f"{note}\n{remarks}".strip())


def _by_theory(found: IndividualFits, task: TaskResult) -> list[Sequence[TheoryFit]]:
    return list(zip(*(each.entries(task.name) for each in found.results.values()), strict=True))


def _by_person(found: IndividualFits, task: TaskResult) -> Section:
    everyone = found.results.values()
    return Section(
        task_label(task),
        "! marks a model with an estimate at a bound. 'search' names the fits that have not "
        "converged, or that a range holds back."
        + " Log evidence is −BIC/2, beside the person's best."
        * (task.name in found.selections),
        [
            ("participant", [*found.results]),
            ("clear winner", [winner(each.task(task.name).leaders) for each in everyone]),
        ],
        [
            *((each[0].theory, [*map(_fit, each)]) for each in _by_theory(found, task)),
            *_beliefs(found, task),
            ("search", [_search(each, task.name) for each in everyone]),
        ],
    )


def _beliefs(found: IndividualFits, task: TaskResult) -> list[Column]:
    if task.name not in found.selections:
        return []
    evidence = found.evidence(task.name)
    behind = evidence.sub(evidence.max(axis=1), axis=0)
    return [(f"log evidence\n{name}", [f"{each:z.1f}" for each in behind[name]]) for name in behind]


def _fit(entry: TheoryFit) -> str:
    return "! " * bool(entry.at_bounds) + estimate(entry.fitness, entry.se)


def _search(results: Results, task: str) -> str:
    states = {
        each.theory: "held back" if each.held_back else each.convergence.verdict
        for each in results.explanations
        if each.task == task
    }
    (commonest, count), *_ = Counter(states.values()).most_common()
    if count == len(states):
        return commonest
    return "\n".join(f"{name} {state}" for name, state in states.items() if state != "converged")


def _totals(found: IndividualFits, task: TaskResult) -> Section:
    sums = list(map(_summed, _by_theory(found, task)))
    columns: list[Column] = [(name, [*cells, ""]) for name, cells in criteria(sums)]
    for judge in ("fit", "BIC") if task.responses else ("fit",):
        heads = found.head_count(task.name, by_bic=judge == "BIC")
        counts = [
            f"{won} (+{further})" if further else str(won)
            for won, further in zip(heads.won.values(), heads.ahead_so_far.values(), strict=True)
        ]
        columns.append((f"people\nby {judge}", [*counts, str(heads.tied)]))
    note = (
        "A person counts for a theory if it leads by more than the simulation's error and what "
        "the search may have missed. That asks less than a clear winner does. Any in brackets "
        "are further people, for whom it leads while a rival's search is unfinished."
    )
    if not all(each.settled for each in found.results.values()):
        longest = max(found.results.values(), key=lambda each: each.generations)
        note += f" Some searches have not settled. {cure(longest)}"
    return Section(
        f"{task.name}, summed over participants",
        note,
        [("theory", [*(each.theory for each in sums), "tied"])],
        columns,
    )


def _summed(entries: Sequence[TheoryFit]) -> TheoryFit:
    def total(name: str) -> float | None:
        values = [getattr(entry, name) for entry in entries]
        return None if None in values else sum(values)

    return TheoryFit(
        entries[0].task,
        entries[0].theory,
        sum(entry.fitness for entry in entries),
        # All participants' fits come from the same draws, so this allows for errors that agree.
        sum(entry.se for entry in entries),
        sum(entry.free_parameters for entry in entries),
        total("aic"),
        total("bic"),
        {},
        lack=total("lack"),
    )

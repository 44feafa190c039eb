"""Fits to each participant as tables."""

import math
from collections.abc import Sequence

from chrest_sim.studies.individuals import TABLE, IndividualFits
from chrest_sim.studies.results import Entry
from chrest_sim.views.formatting import Column, Section, estimate
from chrest_sim.views.summary import cohorts, criteria, task_label


def introduction(found: IndividualFits) -> list[str]:
    first = next(iter(found.results.values()))
    return [
        f"Study {found.study}, seed {first.seed}: {len(found.results)} participants, fitted apart",
        f"Algorithm: {first.algorithm}",
        f"{cohorts(first)} The parameters are in {TABLE}.",
    ]


def sections(found: IndividualFits) -> list[Section]:
    first = next(iter(found.results.values()))
    entries = [each.entries() for each in found.results.values()]
    tables = []
    for task in first.tasks:
        own = [[entry for entry in each if entry.task == task.name] for each in entries]
        by_theory = list(zip(*own, strict=True))
        columns: list[Column] = [(each[0].theory, [*map(_fit, each)]) for each in by_theory]
        note = "! marks a model with an estimate at a bound."
        tables.append(Section(task_label(task), note, [("participant", [*found.results])], columns))
        tables.append(_totals(task.name, own, by_theory))
    return tables


def _fit(entry: Entry) -> str:
    return "! " * bool(entry.at_bounds) + estimate(entry.fitness, entry.se)


def _totals(
    task: str, by_person: Sequence[Sequence[Entry]], by_theory: Sequence[Sequence[Entry]]
) -> Section:
    sums = [
        Entry(
            task,
            each[0].theory,
            sum(entry.fitness for entry in each),
            # All participants' fits come from the same draws, so this allows for errors that agree.
            sum(entry.se for entry in each),
            sum(entry.free_parameters for entry in each),
            None if each[0].aic is None else sum(entry.aic or 0 for entry in each),
            None if each[0].bic is None else sum(entry.bic or 0 for entry in each),
            {},
        )
        for each in by_theory
    ]
    merits = [[e.fitness if e.bic is None else e.bic for e in each] for each in by_person]
    best = [
        sum(math.isclose(row[place], min(row), rel_tol=1e-6) for row in merits)
        for place in range(len(sums))
    ]
    judge = "fitness" if sums[0].bic is None else "BIC"
    return Section(
        f"{task}, summed over participants",
        "A tie for the lowest counts for each theory in it.",
        [("theory", [each.theory for each in sums])],
        [*criteria(sums), (f"people with\nlowest {judge}", list(map(str, best)))],
    )

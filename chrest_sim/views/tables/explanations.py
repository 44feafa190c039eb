"""What a search says of the parameters, as tables."""

from collections.abc import Sequence

from chrest_sim.optimiser.analysis.predictive import THRESHOLD, PredictiveVariable
from chrest_sim.optimiser.analysis.sensitivity import (
    NEAR_NATS,
    NEAR_SHARE,
    STRONG_CORRELATION,
    Importance,
    NearBest,
)
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.results.verdicts import TheoryFit
from chrest_sim.views.tables.estimates import alike
from chrest_sim.views.text.formatting import Column, Section, decimals, parameter

MOST_PLACES = 4


def sections(results: Results) -> list[Section]:
    """Return all but the predictive variables, which even an unfinished search has."""
    return [*ranges(results), *importance(results), together(results)]


def predictive(found: Sequence[PredictiveVariable], results: Results | None) -> Section:
    if not found:
        return Section("Predictive variables", f"None has r > {THRESHOLD}.", [], [])
    columns: list[Column] = [
        ("value of the\nbest score", [parameter(each.value) for each in found]),
        ("r", [f"{each.correlation:.3f}" for each in found]),
    ]
    note = f"Distance from the value correlates with the search's own scores at r > {THRESHOLD}."
    note += " That value is the search's luckiest, and so not quite the best model's."
    if results:
        designed = [results.explanation(each.theory, each.task).importance for each in found]
        shares = list(map(_share, designed, (each.owner for each in found)))
        if any(shares):
            columns.append(("importance", shares))
            note += " Trust it only where the importance, from a designed sample, is high too."
    labels = [
        (name, [getattr(each, name) for each in found]) for name in ("theory", "parameter", "task")
    ]
    return Section("Predictive variables", note, labels, columns)


def _share(found: Importance | None, name: str) -> str:
    if found is None:
        return ""
    index = found.total[name]
    return f"{min(index.share, 1):.2f} ± {index.se:.2f}" if index.share else "0"


def importance(results: Results) -> list[Section]:
    rows = [
        (each.theory, each.task, "\n".join(f"{name}  {_share(found, name)}" for name in names))
        for each in results.explanations
        if (found := each.importance)
        if (
            names := sorted(
                (n for n, i in found.total.items() if i.share), key=lambda n: -found.total[n].share
            )
        )
    ]
    note = (
        "Total Sobol indices: the share of the variance of fitness, over the whole search range, "
        "in which each has a hand. Interactions count for all who take part."
    )
    if not rows:
        short = "The search was too short to pay for a designed sample."
        return [Section("Importance", short, [], [])] * any(results.searched.values())
    theories, tasks, shares = zip(*rows, strict=True)
    labels = [("theory", theories), ("task", tasks)]
    return [Section("Importance of parameters", note, labels, [("importance", shares)])]


def near_best(each: TheoryFit) -> NearBest | None:
    """An archive of format 1 holds ranges of fits that were never shown to have converged."""
    return each.near_best if each.convergence.verdict == "converged" else None


def ranges(results: Results) -> list[Section]:
    """They are for the fits that have no intervals."""
    near = {(e.theory, e.task): known for e in results.explanations if (known := near_best(e))}
    wanted = (m for m in results.models if (m.theory, m.goal) in near and not m.intervals)
    note = (
        f"Among the models found within {NEAR_SHARE:.0%} of the best (for a likelihood, "
        f"{NEAR_NATS:g}). These are no confidence intervals, and may be too narrow. "
        "'any' means that the task leaves the parameter free, with the others held."
    )
    return [
        Section(
            f"Ranges of near-best {models[0].theory} models",
            "" if number else note,
            [("task", [model.goal for model in models])],
            [(gene, [_range(each, gene) for each in own]) for gene in models[0].estimates],
        )
        for number, models in enumerate(alike(wanted))
        for own in [[near[model.theory, model.goal] for model in models]]
    ] + [
        Section(
            f"What the data leave open in {theory}",
            f"No task constrains {', '.join(free)}.",
            [],
            [],
        )
        for theory in results.searched
        if all((theory, task.name) in near for task in results.tasks)
        if (free := results.free_parameters(theory))
    ]


def _range(near: NearBest, gene: str) -> str:
    ends = near.ranges[gene]
    if not ends:
        return "any"
    if isinstance(ends[0], str):
        return ", ".join(map(str, ends))
    low, high = ends
    if low == high or isinstance(low, int):
        return parameter(low) if low == high else f"{low:,} to {high:,}"
    low, high = float(low), float(high)
    places = min(decimals(high - low, 2), max(MOST_PLACES, decimals(max(-low, high), 2)))
    return f"{low:,.{places}f} to {high:,.{places}f}"


def together(results: Results) -> Section:
    tasks: dict[tuple[str, str, str], list[str]] = {}
    for each in results.explanations:
        groups = (each.importance and each.importance.groups) or ()
        findings = [(", ".join(group), "interact") for group in groups]
        near = near_best(each)
        for pair in near.trade_offs if near else ():
            how = "trade off" if pair.correlation < 0 else "rise together"
            findings.append((", ".join(pair.genes), how))
        for finding in findings:
            tasks.setdefault((each.theory, *finding), []).append(each.task)
    title = "Parameters that act together"
    note = (
        "Those that interact change each other's effect, in the designed sample. The others "
        f"correlate at {STRONG_CORRELATION} or more among near-best models. A set of weights "
        "always acts as one."
    )
    untried = dict.fromkeys(
        each.theory
        for each in results.explanations
        if len(results.searched[each.theory]) > 1
        and (each.importance is None or each.importance.groups is None)
    )
    if untried:
        note += f" The search was too short to test the interactions of {', '.join(untried)}."
    if not tasks:
        return Section(title, note if untried else f"{note} None was found.", [], [])
    rows = [
        (*key, _some(names, [task.name for task in results.tasks])) for key, names in tasks.items()
    ]
    headers = ("theory", "parameters", "how", "on tasks")
    return Section(title, note, list(zip(headers, zip(*rows, strict=True), strict=True)), [])


def _some(names: list[str], everything: list[str]) -> str:
    others = [name for name in everything if name not in names]
    if len(others) >= len(names):
        return ", ".join(names)
    return f"all but {', '.join(others)}" if others else "all"

"""What a search says of the parameters, as tables."""

from collections.abc import Sequence

from chrest_sim.optimiser.analysis.importance import Importance
from chrest_sim.optimiser.analysis.near_best import (
    NEAR_NATS,
    NEAR_SHARE,
    STRONG_CORRELATION,
    NearBest,
)
from chrest_sim.optimiser.analysis.predictive import THRESHOLD, PredictiveVariable
from chrest_sim.studies.results.results import Explanation, Results
from chrest_sim.views.text.formatting import Column, Section, decimals, parameter

MOST_PLACES = 4


def sections(results: Results) -> list[Section]:
    """Return all but the predictive variables, which even an unfinished search has."""
    return [*ranges(results), *importance(results), together(results)]


def _of(results: Results, theory: str) -> list[Explanation]:
    return [each for each in results.explanations if each.theory == theory]


def predictive(found: Sequence[PredictiveVariable], results: Results | None) -> Section:
    if not found:
        return Section("Predictive variables", f"None has r > {THRESHOLD}.", [], [])
    columns: list[Column] = [
        ("value", [parameter(each.value) for each in found]),
        ("r", [f"{each.correlation:.3f}" for each in found]),
    ]
    note = f"Distance from the value correlates with the search's own scores at r > {THRESHOLD}."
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
    return f"{index.share:.2f} ± {index.se:.2f}" if index.share else "0"


def importance(results: Results) -> list[Section]:
    found: list[Section] = []
    for theory, searched in results.searched.items():
        each, title = _of(results, theory), f"Importance of {theory}'s parameters"
        note = (
            "Total Sobol indices: the share of the variance of fitness, over the whole search "
            "range, in which each has a hand. Interactions count for all who take part."
        )
        if each[0].importance:
            columns = [(name, [_share(e.importance, name) for e in each]) for name in searched]
            tasks = [("task", [e.task for e in each])]
            found.append(Section(title, "" if found else note, tasks, columns))
    if found or not any(results.searched.values()):
        return found
    return [Section("Importance", "The search was too short to pay for a designed sample.", [], [])]


def near_best(each: Explanation) -> NearBest | None:
    """An archive of format 1 holds ranges of fits that were never shown to have converged."""
    return each.near_best if each.convergence.verdict == "converged" else None


def ranges(results: Results) -> list[Section]:
    found: list[Section] = []
    method = (
        f"Among the models found within {NEAR_SHARE:.0%} of the best (for a likelihood, "
        f"{NEAR_NATS:g}). These are no confidence intervals, and may be too narrow. "
        "'any' means that the task leaves the parameter free, with the others held. "
    )
    for theory in (theory for theory, searched in results.searched.items() if searched):
        title = f"Ranges of near-best {theory} models"
        near = {e.task: known for e in _of(results, theory) if (known := near_best(e))}
        if not near:
            found.append(Section(title, "None is shown until a fit has converged.", [], []))
            continue
        note, method = method, ""
        if others := [task.name for task in results.tasks if task.name not in near]:
            note += f"Left out, having not converged: {', '.join(others)}."
        elif free := results.free_parameters(theory):
            note += f"No task constrains {', '.join(free)}."
        genes = next(iter(near.values())).ranges
        columns = [(gene, [_range(each, gene) for each in near.values()]) for gene in genes]
        counts = ("models", [f"{each.models:,}" for each in near.values()])
        found.append(Section(title, note.strip(), [("task", list(near))], [*columns, counts]))
    return found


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

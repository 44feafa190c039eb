"""The best models' parameters: their estimates and intervals, and how much each matters."""

import math
from collections.abc import Sequence
from textwrap import fill

import attrs

from chrest_sim.core.names import counted
from chrest_sim.optimiser.analysis.predictive import THRESHOLD, PredictiveVariable
from chrest_sim.optimiser.analysis.sensitivity import NEAR_NATS, NEAR_SHARE, STRONG_CORRELATION
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.results.estimates import Interval
from chrest_sim.studies.results.results import FittedModel, Results
from chrest_sim.studies.results.verdicts import TheoryFit
from chrest_sim.views.documents import verdict
from chrest_sim.views.documents.blocks import Block, Heading, Paragraph, Priority, Table, paragraphs
from chrest_sim.views.documents.wording import (
    decimals,
    flowing,
    grouped,
    naming,
    number,
    parameter,
    sentences,
    with_and,
)

MOST_PLACES = 4
IMPORTANT = 0.25
NARROW = 22
RANGES_KEY = (
    f"Square brackets hold the range among the models found within {NEAR_SHARE:.0%} of the best "
    f"(for a likelihood, {NEAR_NATS:g}). That is no confidence interval, and may be too narrow. "
    "'any' means that the task leaves the parameter free, with the others held."
)
IMPORTANCE_KEY = (
    "Importance is the total Sobol index: the share of the variance of fitness, over the whole "
    "search range, that is due to a parameter or a set of weights, alone or with others. "
    "Parameters that interact change each other's effect. Those that trade off or rise together "
    f"correlate at {STRONG_CORRELATION} or more among near-best models."
)


def _places(spread: float, largest: float) -> int:
    """Show two digits of a spread, but not many more than the values themselves need."""
    return min(decimals(spread, 2), max(MOST_PLACES, decimals(largest, 2)))


def interval_parts(value: float | str, interval: Interval | None) -> tuple[str, str, str]:
    """Show a value and the ends of any interval, to the digits that the interval allows."""
    if isinstance(value, str) or interval is None:
        is_rounded = isinstance(value, float) and not 0 < abs(value) < 1e-4
        return number(float(value), 3) if is_rounded else parameter(value), "", ""
    ends = [each for each in (interval.low, interval.high, value) if each is not None]
    largest = max(map(abs, ends))
    spread = min(max(ends) - min(ends), 3 * max(abs(value), abs(ends[0]))) or largest
    places = 0 if isinstance(value, int) else _places(spread, largest)

    def shown(end: float | None, limit: str) -> str:
        if end is None:
            return "open"
        return f"{end:,.4g}*" if limit else f"{end:z,.{places}f}"

    low, high = map(shown, (interval.low, interval.high), interval.limits)
    return f"{value:z,.{places}f}", low, high


def with_interval(value: float | str, interval: Interval | None, between: str = " ") -> str:
    text, low, high = interval_parts(value, interval)
    return f"{text}{between}({low} to {high})" if low else text


def estimate_cells(model: FittedModel, between: str = " ") -> dict[str, str]:
    values = model.estimates.items()
    return {gene: with_interval(v, model.intervals.get(gene), between) for gene, v in values}


def without_complements(model: FittedModel) -> dict[str, str]:
    """The second of two weights says nothing more."""
    found = estimate_cells(model)
    for genes in grouped((gene.partition("[")[0], gene) for gene in found).values():
        values = [model.estimates[gene] for gene in genes]
        if model.population and len(genes) == 2 and math.isclose(sum(map(float, values)), 1):
            del found[genes[1]]
    return found


def with_typical_values(model: FittedModel) -> tuple[FittedModel, list[str]]:
    """Put means in place of weights whose centre is like hardly anyone's, and name those.

    Where people attend to different attributes, the centre can lie outside the quartiles.
    """
    if model.population is None or model.population.is_uniform:
        return model, []
    spread, names = model.population.spread, []
    weights = grouped((gene.partition("[")[0], gene) for gene in spread if "[" in gene)
    for name, genes in weights.items():
        ends = ((float(model.estimates[gene]), *spread[gene].quartiles) for gene in genes)
        if all(low <= centre <= high for centre, low, high in ends):
            continue
        names.append(name)
        model = attrs.evolve(
            model,
            estimates=model.estimates | {gene: spread[gene].mean for gene in genes},
            intervals=model.intervals | {gene: spread[gene].mean_interval for gene in genes},
        )
    return model, names


def _line(model: FittedModel) -> str:
    model, averaged = with_typical_values(model)
    values = (
        f"{gene} {value}*" if gene in _bounded(model) else f"{gene} {value}"
        for gene, value in without_complements(model).items()
    )
    note = naming(
        "\nPeople differ too much in {} for any to be typical, so those are means.", averaged
    )
    return flowing(f"{model.theory} on {model.goal}:", values) + note


def _bounded(model: FittedModel) -> list[str]:
    """Name the estimates that lie at a bound, unless they have an interval to show that."""
    return [gene for gene in model.at_bounds if gene not in model.intervals]


def _spread(model: FittedModel) -> str:
    if model.population is None:
        return ""
    if model.population.is_uniform:
        return "People are not shown to differ in these."
    spread = model.population.spread
    items = (f"{g} {number(spread[g].sd, 2)}" for g in without_complements(model) if g in spread)
    return flowing("People differ, with these SDs:", items)


def key_to_intervals(models: Sequence[FittedModel], *, marks_estimates: bool = False) -> str:
    intervals = [each for model in models for each in model.intervals.values()]
    parts = ["Round brackets hold 95% intervals."] if intervals else []
    limits = {limit for each in intervals for limit in each.limits}
    if "bound" in limits or (marks_estimates and any(map(_bounded, models))):
        parts.append("* marks a bound.")
    if "open" in limits:
        parts.append("An 'open' end is one that the data do not determine.")
    for why in dict.fromkeys(model.no_intervals for model in models if model.no_intervals):
        own = [f"{model.theory} on {model.goal}" for model in models if model.no_intervals == why]
        is_general = all(m.no_intervals == why for m in models if m.goal != COMPROMISE)
        which = "" if is_general else f" for {with_and(own)}"
        parts.append(f"There are no intervals{which}, as {why}.")
    return sentences(*parts)


def of_leaders(results: Results) -> list[Block]:
    """Each theory that leads anywhere comes first, by its surest lead."""
    tasks = sorted(results.tasks, key=lambda t: t.weighing.count if t.weighing else 0, reverse=True)
    tasks.sort(key=lambda task: bool(task.level_with))
    surest = {task.winner: task for task in reversed(tasks)}
    tasks.sort(key=lambda task: task is not surest[task.winner])
    models = [model for task in tasks if (model := results.winner(task.name)).estimates]
    lines = list(map(_line, models))
    if lines:  # The key goes with the first, so that no summary has one without the other.
        lines[0] = f"{key_to_intervals(models, marks_estimates=True)}\n{lines[0]}".lstrip()
    title = "The leaders' parameters" if len(tasks) > 1 else "The leader's parameters"
    if len(results.searched) == 1:
        title = "Its parameters"
    if any(model.population for model in models):
        title += ", for the typical person"
    spreads = [_spread(model) for model in models]
    both = (text for pair in zip(lines, spreads, strict=True) for text in pair)
    return [Heading(title), *paragraphs(both, Priority.SUPPORT)]


def estimates(results: Results) -> list[Block]:
    """Return a table for each theory. A fit that has no intervals shows its near-best ranges."""
    near = {(fit.theory, fit.task): fit.near_best for fit in results.explanations}
    tables: list[Block] = []
    ranges_key = ""
    shared = [model for model in results.models if not model.population]
    for theory, models in grouped((model.theory, model) for model in shared).items():
        columns = []
        for model in models:
            cells = estimate_cells(model, "\n")
            near_best = near.get((theory, model.goal))
            if near_best and not model.intervals:
                cells = {g: f"{cell}\n[{_range(near_best.ranges[g])}]" for g, cell in cells.items()}
                ranges_key = RANGES_KEY
            columns.append(cells)
        genes = dict.fromkeys(gene for column in columns for gene in column)
        rows = [[gene, *(column.get(gene, "") for column in columns)] for gene in genes]
        tables += [
            Heading(f"Parameters of {theory}"),
            Table(["best for", *(model.goal for model in models)], rows),
            naming("No task constrains {}.", results.free_parameters(theory)),
        ]
    if not shared:
        return []
    sampled = dict.fromkeys(model.goal for model in shared if model.intervals)
    key = sentences(
        key_to_intervals(shared), verdict.assumed(map(results.task, sampled)), ranges_key
    )
    return [Heading("The best parameters"), "One that changes nothing is left blank.", key, *tables]


def _range(ends: Sequence[float | str]) -> str:
    if not ends:
        return "any"
    if isinstance(ends[0], str):
        return ", ".join(map(str, ends))
    low, high = map(float, ends)
    places = 0 if isinstance(ends[0], int) else _places(high - low or high, max(-low, high))
    return f"{low:,.{places}f} to {high:,.{places}f}"


def _share(fit: TheoryFit, name: str) -> str:
    if fit.importance is None:
        return ""
    index = fit.importance.total[name]
    return f"{min(index.share, 1):.2f} ± {index.se:.2f}" if index.share else "0"


def explanations(results: Results) -> list[Block]:
    """Return, for each fit, how much its parameters matter and which of them act together."""
    if not results.complete:
        return []
    rows = []
    for fit in results.explanations:
        if results.task(fit.task).as_populations:
            continue
        indices = fit.importance.total if fit.importance else {}
        names = sorted((n for n in indices if indices[n].share), key=lambda n: -indices[n].share)
        shares = "\n".join(f"{name}  {_share(fit, name)}" for name in names)
        groups = fit.importance.groups if fit.importance else None
        findings = [f"{with_and(group)} interact" for group in groups or ()]
        if groups is None and len(results.searched[fit.theory]) > 1:
            findings = ["the search was too short to test interactions"]
        for pair in fit.near_best.trade_offs if fit.near_best else ():
            how = "trade off" if pair.correlation < 0 else "rise together"
            findings.append(f"{with_and(pair.genes)} {how}")
        together = "\n".join(fill(each, NARROW, break_long_words=False) for each in findings)
        if shares or together:
            rows.append([fit.theory, fit.task, shares, together])
    header = ["theory", "task", "importance", "acting together"]
    return [IMPORTANCE_KEY, Table(header, rows, labels=2)] if rows else []


def predictive(found: Sequence[PredictiveVariable], results: Results | None) -> list[Block]:
    """Even an unfinished search has these. A summary names those that are important too."""
    if not found:
        return [f"None has r > {THRESHOLD}."]
    rows, important = [], []
    for each in sorted(found, key=lambda variable: -variable.correlation):
        fit = results.explanation(each.theory, each.task) if results else None
        numbers = parameter(each.value), f"{each.correlation:.3f}"
        share = _share(fit, each.owner) if fit else ""
        rows.append([each.theory, each.parameter, each.task, *numbers, share])
        matters = fit and fit.importance and fit.importance.total[each.owner].share >= IMPORTANT
        if matters and results and not results.predicts_a_constant(each.theory, each.task):
            important.append((f"{each.theory}'s {each.parameter}", each.task))
    items = (
        f"{name} ({counted(len(tasks), 'task') if tasks[1:] else tasks[0]})"
        for name, tasks in grouped(important).items()
    )
    note = (
        f"Distance from the value correlates with the search's own scores at r > {THRESHOLD}. That "
        "value is the search's luckiest, and so not quite the best model's. Trust a variable only "
        "where its importance, a total Sobol index, is high too."
    )
    header = ["theory", "parameter", "task", "value of the\nbest score", "r", "importance"]
    gist = Paragraph(flowing("A theory's fit depends most on", items), Priority.SUPPORT)
    return [gist, note, Table(header, rows, labels=3)]

"""The best models' parameters: their estimates and intervals, and how much each matters."""

from collections.abc import Iterable, Sequence

from chrest_sim.optimiser.analysis.predictive import THRESHOLD, PredictiveVariable
from chrest_sim.optimiser.analysis.sensitivity import (
    NEAR_NATS,
    NEAR_SHARE,
    STRONG_CORRELATION,
    Importance,
    NearBest,
)
from chrest_sim.studies.results.results import FittedModel, Interval, Results, TaskResult
from chrest_sim.views.documents import verdict
from chrest_sim.views.documents.blocks import SUPPORT, Block, Heading, Paragraph, Table, paragraphs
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
MOST_IN_PROSE = 12
IMPORTANT = 0.25


def _places(spread: float, largest: float) -> int:
    """Show two digits of a spread, but not many more than the values themselves need."""
    return min(decimals(spread, 2), max(MOST_PLACES, decimals(largest, 2)))


def with_interval(value: float | str, interval: Interval | None, between: str = " ") -> str:
    if isinstance(value, str) or interval is None:
        is_rounded = isinstance(value, float) and not 0 < abs(value) < 1e-4
        return number(float(value), 3) if is_rounded else parameter(value)
    ends = [each for each in (interval.low, interval.high, value) if each is not None]
    largest = max(map(abs, ends))
    spread = min(max(ends) - min(ends), 3 * max(abs(value), abs(ends[0]))) or largest
    places = 0 if isinstance(value, int) else _places(spread, largest)
    low, high = (
        "open" if end is None else f"{end:,.4g}*" if limit else f"{end:z,.{places}f}"
        for end, limit in zip((interval.low, interval.high), interval.limits, strict=True)
    )
    return f"{value:z,.{places}f}{between}({low} to {high})"


def _estimates(model: FittedModel, between: str = " ") -> dict[str, str]:
    return {
        gene: with_interval(value, model.intervals.get(gene), between)
        for gene, value in model.estimates.items()
    }


def _key(models: Sequence[FittedModel]) -> str:
    intervals = [each for model in models for each in model.intervals.values()]
    parts = ["Brackets hold 95% intervals."] if intervals else []
    if any(any(each.limits) for each in intervals):
        parts.append("* is a bound, and 'open' an end that the data do not close.")
    reasons = grouped((model.no_intervals, model.goal) for model in models if model.no_intervals)
    for why, goals in reasons.items():
        which = "" if len(goals) == len(models) else f" for {with_and(goals)}"
        parts.append(f"There are no intervals{which}, as {why}.")
    return sentences(*parts)


def _alike(models: Iterable[FittedModel]) -> Iterable[list[FittedModel]]:
    """Group those that have the same genes, so that a table of them has no gaps."""
    return grouped(((m.theory, *m.estimates), m) for m in models if m.estimates).values()


def of_leaders(results: Results) -> list[Block]:
    """Each theory that leads anywhere comes first, by its surest lead."""
    tasks = sorted(
        results.tasks, key=lambda t: (bool(t.level_with), -t.weighing.count if t.weighing else 0)
    )
    surest = {task.winner: task for task in reversed(tasks)}
    tasks.sort(key=lambda task: task is not surest[task.winner])
    models = [model for task in tasks if (model := results.winner(task.name)).estimates]
    lines = [
        flowing(f"{model.theory} on {model.goal}:", map(" ".join, _estimates(model).items()))
        for model in models
    ]
    # The key goes with the first, so that no summary has one without the other.
    lines[:1] = ["\n".join(filter(None, [_key(models), *lines[:1]]))]
    title = "The leaders' parameters" if len(tasks) > 1 else "The leader's parameters"
    return [Heading(title), *paragraphs(lines, SUPPORT)]


def in_words(results: Results, task: TaskResult) -> str:
    """Return the estimates of a task's leader, for a paper."""
    model = results.winner(task.name)
    items = [
        f"{gene} = {text.replace('*)', ', a bound)').replace('* to', ', a bound, to')}"
        for gene, text in _estimates(model).items()
    ]
    how = "profile likelihood" if task.responses else "resampling"
    if task.weighing and task.weighing.assumed:
        how += f" {verdict.sample(task.weighing)}"
    intervals = f", with 95% intervals by {how}," if model.intervals else ""
    verb = "included" if len(items) > MOST_IN_PROSE else "were"
    parts = [
        naming(f"The estimates of {model.theory}{intervals} {verb} {{}}.", items[:MOST_IN_PROSE])
    ]
    for each in results.shuffles:
        if (each.task, each.theory) == (task.name, task.winner):
            rough = ", by refits that fell short of the search" if each.fall_short else ""
            count = f"{each.as_good} of {len(each.shuffled)}"
            parts.append(f"It fitted {count} shuffles of the data as well{rough}.")
    return sentences(*parts)


def estimates(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for models in _alike(results.models):
        sampled = (results.task(model.goal) for model in models if model.intervals)
        rows = [[model.goal, *_estimates(model, "\n").values()] for model in models]
        blocks += [
            Heading(f"The best parameters of {models[0].theory}"),
            sentences(_key(models), verdict.assumed(sampled)),
            Table(["best for", *models[0].estimates], rows),
        ]
    return blocks


def explanations(results: Results) -> list[Block]:
    if not results.complete:
        return []
    return [*_ranges(results), *_importance(results), *_together(results)]


def _ranges(results: Results) -> list[Block]:
    """They are for the fits that have no intervals."""
    near = {(e.theory, e.task): e.near_best for e in results.explanations if e.near_best}
    note = (
        f"Among the models found within {NEAR_SHARE:.0%} of the best (for a likelihood, "
        f"{NEAR_NATS:g}). These are not confidence intervals, and may be too narrow. "
        "'any' means that the task leaves the parameter free, with the others held."
    )
    blocks: list[Block] = []
    for models in _alike(
        m for m in results.models if (m.theory, m.goal) in near and not m.intervals
    ):
        theory, genes = models[0].theory, models[0].estimates
        rows = [[m.goal, *(_range(near[theory, m.goal], gene) for gene in genes)] for m in models]
        title = Heading(f"Ranges of near-best {theory} models")
        blocks += [title, "" if blocks else note, Table(["task", *genes], rows)]
    for theory in results.searched:
        if all((theory, task.name) in near for task in results.tasks):
            text = naming("No task constrains {}.", results.free_parameters(theory))
            blocks += [Heading(f"What the data leave open in {theory}"), text]
    return blocks


def _range(near: NearBest, gene: str) -> str:
    ends = near.ranges[gene]
    if not ends:
        return "any"
    if isinstance(ends[0], str):
        return ", ".join(map(str, ends))
    if ends[0] == ends[1]:
        return parameter(ends[0])
    low, high = map(float, ends)
    places = 0 if isinstance(ends[0], int) else _places(high - low, max(-low, high))
    return f"{low:,.{places}f} to {high:,.{places}f}"


def _share(found: Importance | None, name: str) -> str:
    if found is None:
        return ""
    index = found.total[name]
    return f"{min(index.share, 1):.2f} ± {index.se:.2f}" if index.share else "0"


def _importance(results: Results) -> list[Block]:
    rows = []
    for each in results.explanations:
        indices = each.importance.total if each.importance else {}
        names = sorted((n for n in indices if indices[n].share), key=lambda n: -indices[n].share)
        if shares := "\n".join(f"{name}  {_share(each.importance, name)}" for name in names):
            rows.append([each.theory, each.task, shares])
    note = (
        "These are total Sobol indices: the share of the variance of fitness, over the whole "
        "search range, that is due to each parameter, alone or in interaction with others."
    )
    if not rows:
        note = "The search was too short to estimate it." if any(results.searched.values()) else ""
    table = Table(["theory", "task", "importance"], rows, labels=2)
    return [Heading("Importance of parameters"), note, table]


def _together(results: Results) -> list[Block]:
    findings, untried = [], []
    for each in results.explanations:
        groups = each.importance.groups if each.importance else None
        if groups is None and len(results.searched[each.theory]) > 1:
            untried.append(each.theory)
        findings += [((each.theory, ", ".join(g), "interact"), each.task) for g in groups or ()]
        for pair in each.near_best.trade_offs if each.near_best else ():
            how = "trade off" if pair.correlation < 0 else "rise together"
            findings.append(((each.theory, ", ".join(pair.genes), how), each.task))
    note = sentences(
        "Those that interact change each other's effect, over the whole search range. The others "
        f"correlate at {STRONG_CORRELATION} or more among near-best models. A set of weights "
        "always acts as one.",
        naming("The search was too short to test the interactions of {}.", untried),
        "" if findings or untried else "None was found.",
    )
    tasks = [task.name for task in results.tasks]
    rows = [[*finding, _some(names, tasks)] for finding, names in grouped(findings).items()]
    table = Table(["theory", "parameters", "how", "on tasks"], rows, labels=4)
    return [Heading("Parameters that act together"), note, table]


def _some(names: list[str], everything: list[str]) -> str:
    others = [name for name in everything if name not in names]
    if len(others) >= len(names):
        return ", ".join(names)
    return f"all but {', '.join(others)}" if others else "all"


def predictive(found: Sequence[PredictiveVariable], results: Results | None) -> list[Block]:
    """Even an unfinished search has these. A summary names those that are important too."""
    title = Heading("Predictive variables")
    if not found:
        return [title, f"None has r > {THRESHOLD}."]
    rows, telling = [], []
    for each in sorted(found, key=lambda variable: -variable.correlation):
        importance = results.explanation(each.theory, each.task).importance if results else None
        cells = parameter(each.value), f"{each.correlation:.3f}", _share(importance, each.owner)
        rows.append([each.theory, each.parameter, each.task, *cells])
        matters = importance is not None and importance.total[each.owner].share >= IMPORTANT
        if matters and results and not results.predicts_a_constant(each.theory, each.task):
            telling.append((f"{each.theory}'s {each.parameter}", each.task))
    items = (
        f"{name} ({first} and {len(others)} more)" if others else f"{name} ({first})"
        for name, (first, *others) in grouped(telling).items()
    )
    note = (
        f"Distance from the value correlates with the search's own scores at r > {THRESHOLD}. That "
        "value is the search's luckiest, and so not quite the best model's."
    )
    if any(row[-1] for row in rows):
        note += " Trust it only where the importance, a total Sobol index, is high too."
    header = ["theory", "parameter", "task", "value of the\nbest score", "r", "importance"]
    gist = Paragraph(flowing("Fit depends most on", items), SUPPORT)
    return [title, gist, note, Table(header, rows, labels=3)]

"""The best models' parameters, with their intervals."""

from collections.abc import Iterable, Sequence

from chrest_sim.studies.results.results import FittedModel, Interval, Results
from chrest_sim.views.text.formatting import Section, decimals, number, parameter
from chrest_sim.views.text.study_words import with_and
from chrest_sim.views.text.verdict_words import assumed

MOST_PLACES = 4
LIMITS_KEY = "* is a bound, and 'open' an end that the data do not close."


def with_interval(value: float | str, interval: Interval | None, between: str = " ") -> str:
    if isinstance(value, str) or interval is None:
        is_rounded = isinstance(value, float) and not 0 < abs(value) < 1e-4
        return number(float(value), 3) if is_rounded else parameter(value)
    ends = [each for each in (interval.low, interval.high, value) if each is not None]
    size = min(max(ends) - min(ends), 3 * max(abs(value), *map(abs, ends[:1]))) or max(
        map(abs, ends)
    )
    places = min(decimals(size, 2), max(MOST_PLACES, decimals(max(map(abs, ends)), 2)))
    places = 0 if isinstance(value, int) else places
    low, high = (
        "open" if end is None else f"{end:,.4g}*" if limit else f"{end:z,.{places}f}"
        for end, limit in zip((interval.low, interval.high), interval.limits, strict=True)
    )
    return f"{value:z,.{places}f}{between}({low} to {high})"


def estimates_of(model: FittedModel, between: str = " ") -> dict[str, str]:
    return {
        gene: with_interval(value, model.intervals.get(gene), between)
        for gene, value in model.estimates.items()
    }


def has_limits(models: Iterable[FittedModel]) -> bool:
    return any(any(each.limits) for model in models for each in model.intervals.values())


def without_intervals(models: Iterable[FittedModel]) -> list[str]:
    """Give each reason once."""
    reasons: dict[str, list[str]] = {}
    for model in (each for each in models if each.no_intervals):
        reasons.setdefault(model.no_intervals, []).append(model.goal)
    return [f"No intervals for {with_and(goals)}, as {why}." for why, goals in reasons.items()]


def alike(models: Iterable[FittedModel]) -> list[list[FittedModel]]:
    """Group those that have the same genes, so that a table of them has no gaps."""
    groups: dict[tuple[str, ...], list[FittedModel]] = {}
    for model in (each for each in models if each.estimates):
        groups.setdefault((model.theory, *model.estimates), []).append(model)
    return list(groups.values())


def sections(results: Results) -> list[Section]:
    return [_table(results, models) for models in alike(results.models)]


def _table(results: Results, models: Sequence[FittedModel]) -> Section:
    notes = ["Brackets hold 95% intervals."] * any(model.intervals for model in models)
    notes += [LIMITS_KEY] * has_limits(models)
    notes += filter(None, [assumed(results.task(each.goal) for each in models if each.intervals)])
    notes += without_intervals(models)
    texts = [estimates_of(model, "\n") for model in models]
    return Section(
        f"Parameters of the best {models[0].theory} model{'s' * (len(models) > 1)}",
        " ".join(notes),
        [("best for", [model.goal for model in models])],
        [(gene, [each[gene] for each in texts]) for gene in models[0].estimates],
    )

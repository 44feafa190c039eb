"""Finds people's shares, counts or times in a table, and drafts the tasks that fit them."""

import re
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Floats
from chrest_sim.data.column_names import suggests, words_of
from chrest_sim.data.drafting.drafter import Drafter
from chrest_sim.data.drafting.sources import shared_start
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.times import likely_unit
from chrest_sim.data.toml_text import lone_or_list

_FEW_RESPONSES = 5
_NO_VALUES = ("stimulus", "participant", "block", "condition", "structure", "time", "total")
_BLOCK = re.compile(r"(?i)(block|blk|b|epoch)[-_. ]?\d+")


@attrs.frozen
class Values:
    """The columns that may hold people's values. A wide table has one for each of its ``items``."""

    shares: dict[str, Floats]
    counts: list[str]
    times: dict[str, Floats]
    items: list[str]

    @classmethod
    def of(cls, table: DataTable, items: list[str]) -> "Values":
        numbers = {}
        for name in table.free:
            with suppress(InputError):
                if not np.isnan(values := table.numbers(name, percentages=False)).all():
                    numbers[name] = values
        times = {name: numbers[name] for name in table.named("time")[:1] if name in numbers}
        known = {n: v[~np.isnan(v)] for n, v in numbers.items() if not suggests(n, *_NO_VALUES)}
        known = {name: values for name, values in known.items() if values.min() >= 0}
        named = [name for name in known if suggests(name, "share", "correct", "error")]
        named = items or list(filter(_BLOCK.fullmatch, known)) or named
        known = {n: v for n, v in known.items() if not suggests(n, "features") or n == "y"}
        counts = [n for n, v in known.items() if not (v % 1).any() and v.max() > _FEW_RESPONSES]
        counts = [] if named or len(counts) < 2 else counts
        # Mere 0s and 1s are more likely a feature.
        others = [n for n, v in known.items() if v.max() <= 1 and (v % 1).any() and not counts]
        return cls({n: numbers[n] for n in named or others if n in numbers}, counts, times, items)

    @property
    def names(self) -> list[str]:
        return [*self.shares, *self.counts, *self.times]

    @property
    def blocks(self) -> list[str]:
        return [name for name in self.shares if _BLOCK.fullmatch(name) and not self.items]

    def by_category(self) -> tuple[dict[str, str], list[str]]:
        """Find the categories, and any conditions, in the parts of the counts' names that vary."""
        pieces = [re.split(r"([\W_]+)", name) for name in self.counts]
        places = list(zip(*pieces, strict=True)) if len(set(map(len, pieces))) == 1 else []
        varying = [n for n, place in enumerate(places) if len(set(place)) > 1]
        if len(varying) == 1:
            place = places[varying[0]]
            categories = [each.removeprefix(shared_start(place)) for each in place]
            return dict(zip(categories, self.counts, strict=True)), []
        if len(varying) != 2:
            return {name: name for name in self.counts}, []
        # The category changes from one column to the next, and the condition more slowly.
        fast, slow = sorted(varying, key=lambda n: places[n][0] == places[n][1])
        patterns = {p[fast]: "".join([*p[:slow], "{condition}", *p[slow + 1 :]]) for p in pieces}
        return patterns, list(dict.fromkeys(places[slow]))


def _if(meaning: str, **lines: Any) -> Reply:
    return Reply(meaning, lines, "tasks")


def settle_response_column(drafter: Drafter, table: DataTable, values: Values) -> list[str]:
    """Look for a column that says which response a row is of, so that the shares sum to 1."""
    labels = [name for name in table.names if name not in values.names]
    for name in (n for n in reversed(table.free) if n in labels and len(values.shares) == 1):
        groups = table.groups(*(each for each in labels if each != name))[0]
        sums = np.bincount(groups, next(iter(values.shares.values())))
        is_whole = any(np.allclose(sums, whole, rtol=0.02) for whole in (1, 100))
        if is_whole and 1 < len(sums) == len(table) / table.distinct(name):
            drafter.state("tasks", "its shares sum to 1", measure="choices", of=name)
            return [name]
    return []


def _measure_named(column: str) -> str | None:
    if suggests(column, "errors", "error"):
        return "errors"
    return "accuracy" if suggests(column, "correct") else None


def _settle_shares(drafter: Drafter, table: DataTable, values: Values, *first: Reply) -> str:
    """Say which columns hold the shares, and in which unit. Return the name, if it is one."""
    wide = values.items or values.blocks
    names = [lone_or_list(wide)] if wide else list(values.shares)[:3]
    replies = [*first, *(_if(f"they are in {each}", values=each) for each in names or ["p_a"])]
    support = confirmed_if(len(replies) == 1) if names else "example"
    cause = "Which column holds people's values?"
    drafter.settle(Issue(cause, *replies, support=support, columns=table.free))
    numbers = np.concatenate([[0], *values.shares.values()])
    if (most := np.nanmax(numbers)) > 1:
        totals = table.named("total")
        counts = _if("they are counts", out_of=totals[0] if totals else int(most))
        percent = _if("they are percentages", unit="%")
        says_so = any(re.search("(?i)%|pct|percent", name) for name in values.shares)
        has_fractions, is_large = np.nansum(numbers % 1) > 0, most > 50
        is_percent = says_so or has_fractions or (is_large and not totals)
        replies = [percent, counts] if is_percent else [counts, percent]
        # Small fractions may be mean numbers of errors, or ratings.
        are_counts = totals and all(re.match("(?i)n|count", name) for name in values.shares)
        support = confirmed_if(says_so or (is_large if has_fractions else are_counts))
        drafter.settle(Issue("Some values are above 1. What are they?", *replies, support=support))
    return "" if wide else str(drafter.values("tasks").get("values", ""))


def settle_curve(drafter: Drafter, table: DataTable, values: Values) -> list[str]:
    """Return the conditions, if each has a column."""
    names, roles = list(values.shares), table.spec
    start = shared_start(names)
    are_conditions = len(names) > 1 and not (values.blocks or any(map(_measure_named, names)))
    pattern = _if("each column is a condition", values=f"{start}{{condition}}")
    column = _settle_shares(drafter, table, values, *([pattern] if are_conditions else []))
    course = [np.nanmean(values.shares[each]) for each in values.blocks]
    course = course or [each for shares in values.shares.values() for each in shares]
    named = _measure_named(column)
    are_errors = named == "errors" if named else course[:1] > course[-1:]
    measures = ["errors", "accuracy"] if are_errors else ["accuracy", "errors"]
    replies = [_if(f"the values are of {each}", measure=each) for each in measures]
    drafter.settle(Issue("What does the curve show?", *replies, support=confirmed_if(named)))
    drafter.state("tasks", by="block")
    count = len(values.blocks or (table.values(roles.block) if roles.block else []))
    if not count:
        count = len(table) // table.distinct(*filter(None, [roles.participant, roles.condition]))
        reply = _if("they are the blocks in their order", match="position")
        drafter.settle(Issue("Nothing names a block or a stimulus. What are the rows?", reply))
    phases = [{"kind": "training", "blocks": count, "frequency": 1}]
    once = Reply("each was shown once", {"phases": phases})
    drafter.settle(Issue("How often was each stimulus shown in a block?", once))
    has_pattern = column == pattern.lines["values"]
    return [name.removeprefix(start) for name in names] if has_pattern else []


def settle_test(drafter: Drafter, table: DataTable, values: Values, categories: list[str]) -> None:
    drafter.state("tasks", phase="test")
    if "stimuli" in drafter.saved and not (values.items or table.spec.stimulus_columns):
        reply = _if("both list the stimuli in one order", match="position")
        drafter.settle(Issue("No column joins the two tables. How do their rows match?", reply))
    task = drafter.values("tasks")
    for column, times in values.times.items():
        lines = {key: value for key, value in task.items() if key not in ("measure", "of")}
        lines |= {"values": column, "unit": likely_unit(float(np.nanmedian(times)))}
        section = "tasks.times" if values.shares or values.counts else "tasks"
        drafter.state(section, measure="response-time", **lines)
    if counts := values.by_category()[0]:
        drafter.state("tasks", measure="choices", fitness="log-likelihood")
        reply = _if("they count each category's responses", counts=counts)
        support = confirmed_if(table.spec.category or list(counts) != values.counts)
        drafter.settle(Issue(f"What do {listed(values.counts)} hold?", reply, support=support))
    elif values.shares or not values.times:
        name = _settle_shares(drafter, table, values)
        if measure := _measure_named(name):
            drafter.state("tasks", "by the name of the values", measure=measure)
        elif "of" not in task:
            drafter.state("tasks", measure="choice-proportion")
            _settle_category(drafter, table, values.shares.get(name), name, categories)


def _settle_category(
    drafter: Drafter, table: DataTable, shares: Floats | None, name: str, categories: list[str]
) -> None:
    named = [each for each in categories if plain(each) in words_of(name).split()]
    if table.spec.category and shares is not None:
        labels = table.loose(table.spec.category)
        categories = sorted(labels.categories, key=lambda each: -np.nanmean(shares[labels == each]))
    replies = [_if(f"they are the shares of {each}", category=each) for each in named or categories]
    # The question about members says of which category the shares are.
    support = confirmed_if(named or "members" in drafter.values("experiment"))
    drafter.settle(Issue("Of which response are these the shares?", *replies, support=support))

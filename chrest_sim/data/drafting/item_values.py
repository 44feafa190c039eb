"""Drafts a planned experiment from tables that have a row for each item or block."""

import re
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Floats
from chrest_sim.data.column_names import suggests, words_of
from chrest_sim.data.drafting import stimuli
from chrest_sim.data.drafting.drafter import Drafter
from chrest_sim.data.drafting.sources import SavedTable, shared_start
from chrest_sim.data.issues import Issue, Reply, Support, confirmed_if
from chrest_sim.data.tidy.stimuli import name_by_features
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import likely_unit
from chrest_sim.data.toml_text import lone_or_list

_FEW_RESPONSES, _USUAL_BLOCKS = 5, 10
_NO_VALUES = ("stimulus", "participant", "block", "condition", "structure", "time", "total")
_BLOCK = re.compile(r"(?i)(block|blk|b|epoch)[-_. ]?\d+")


@attrs.frozen
class Values:
    """The numbers of the columns that may hold people's shares, counts or times."""

    shares: dict[str, Floats]
    counts: list[str]
    times: dict[str, Floats]

    @property
    def names(self) -> list[str]:
        return [*self.shares, *self.counts, *self.times]

    @classmethod
    def of(cls, table: DataTable) -> "Values":
        numbers = {}
        for name in table.free:
            with suppress(InputError):
                if not np.isnan(values := table.numbers(name, percentages=False)).all():
                    numbers[name] = values
        times = {name: numbers[name] for name in table.named("time")[:1] if name in numbers}
        known = {n: v[~np.isnan(v)] for n, v in numbers.items() if not suggests(n, *_NO_VALUES)}
        known = {name: values for name, values in known.items() if values.min() >= 0}
        named = [
            n for n in known if suggests(n, "share", "correct", "error") or _BLOCK.fullmatch(n)
        ]
        known = {n: v for n, v in known.items() if not suggests(n, "features") or n == "y"}
        counts = [n for n, v in known.items() if not (v % 1).any() and v.max() > _FEW_RESPONSES]
        counts = [] if named or len(counts) < 2 else counts
        # Mere 0s and 1s are more likely a feature.
        others = [n for n, v in known.items() if v.max() <= 1 and (v % 1).any() and not counts]
        return cls({name: numbers[name] for name in named or others}, counts, times)


def draft_values(drafter: Drafter, sources: list[SavedTable]) -> None:
    """The largest table with values has the data, and the stimuli too unless another lists them."""
    sources = sorted(sources, key=lambda each: -len(each.table))
    of_values = [each for each in sources if Values.of(each.table).names]
    main = (of_values or sources)[0]
    others = [each for each in sources if each is not main and each not in of_values]
    table, items = main.add_to(drafter, "data"), []
    drafter.state("tasks", table="data")
    for source in sorted(others, key=lambda each: each.ending != main.ending)[:1]:
        listing = source.add_to(drafter, "stimuli")
        stimuli.settle_stimuli(drafter, _with_roles(drafter, listing, "condition"))
        known = list(map(plain, _names(drafter.rows("stimuli"))))
        items = [name for name in table.free if plain(name) in known]
    values = Values.of(table)
    blocks = list(filter(_BLOCK.fullmatch, values.shares))
    taken = [*values.names, *items]
    # A mere "id" that each row has for itself is an item's, unless the items are columns.
    if (
        items
        or blocks
        or not all(table.distinct(n) == len(table) for n in table.named("participant"))
    ):
        table = _with_roles(drafter, table, "participant")
    table = _with_roles(drafter, table, "condition", "block")
    responses = _settle_shares_of(drafter, table, values)
    taken += responses
    describing = [n for n in table.free if n not in taken and not suggests(n, "structure", "total")]
    is_curve = bool(blocks or table.spec.block or not (describing or others or values.counts))
    if others:
        stimuli.guess_name(drafter, table, taken)
    elif not is_curve or table.named("stimulus", "features"):
        stimuli.settle_stimuli(drafter, table, taken)
    table = _settle_what_parts_rows(drafter, drafter.rows("data"), taken, is_curve or bool(items))
    counts, conditions = _by_category(values.counts)
    conditions = table.values(table.spec.condition) if table.spec.condition else conditions
    if is_curve:
        conditions = _settle_curve(drafter, table, values, blocks) or conditions
    categories = _settle_design(
        drafter, table.values(responses[0]) if responses else list(counts), conditions
    )
    if not is_curve:
        _settle_test(drafter, table, values, items, counts, categories)


def _with_roles(drafter: Drafter, table: DataTable, *roles: str) -> DataTable:
    also = {"condition": ["structure"]}
    named = {r: names[0] for r in roles if (names := table.named(r, *also.get(r, ())))}
    return drafter.guess(table, "by its name", **named)


def _ask(
    drafter: Drafter, cause: str, support: Support, replies: dict[str, dict[str, Any]]
) -> None:
    """Settle some lines of the task."""
    drafter.settle(
        Issue(cause, *(Reply(*each, "tasks") for each in replies.items()), support=support)
    )


def _settle_shares_of(drafter: Drafter, table: DataTable, values: Values) -> list[str]:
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


def _settle_what_parts_rows(
    drafter: Drafter, table: DataTable, taken: list[str], has_cells: bool
) -> DataTable:
    """Where a cell has several rows, another column must tell them apart."""
    roles, task = table.spec, drafter.values("tasks")
    named = [
        *roles.stimulus_columns,
        roles.participant,
        roles.condition,
        roles.block,
        task.get("of"),
    ]
    keys = list(filter(None, named))
    if (keys or has_cells) and table.distinct(*keys) < len(table):
        for name in (n for n in table.free if n not in taken):
            if table.distinct(name, *keys) == len(table):
                own = [roles.condition, name] if roles.condition else name
                groups = table.reply(f"each {name} is a condition", condition=own)
                people = table.reply(f"each {name} is a person", participant=name)
                cause = f"In {table.title}, {name} tells rows apart. What does it name?"
                support = confirmed_if(suggests(name, "structure", "problem"))
                drafter.settle(Issue(cause, groups, people, support=support))
                break
    return drafter.rows("data")


def _by_category(names: list[str]) -> tuple[dict[str, str], list[str]]:
    """Find the categories, and any conditions, in the parts of these names that vary."""
    pieces = [re.split(r"([\W_]+)", name) for name in names]
    places = list(zip(*pieces, strict=True)) if len(set(map(len, pieces))) == 1 else []
    varying = [n for n, place in enumerate(places) if len(set(place)) > 1]
    if len(varying) == 1:
        place = places[varying[0]]
        categories = [each.removeprefix(shared_start(place)) for each in place]
        return dict(zip(categories, names, strict=True)), []
    if len(varying) != 2:
        return {name: name for name in names}, []
    # The category changes from one column to the next, and the condition more slowly.
    fast, slow = sorted(varying, key=lambda n: places[n][0] == places[n][1])
    patterns = {p[fast]: "".join([*p[:slow], "{condition}", *p[slow + 1 :]]) for p in pieces}
    return patterns, list(dict.fromkeys(places[slow]))


def _settle_values(drafter: Drafter, table: DataTable, values: Values, names: list[str]) -> None:
    """Say which columns hold the shares, unless their ``names`` are sure, and in which unit."""
    choices = [lone_or_list(names)] if names else [*values.shares] or ["p_a"]
    support = confirmed_if(len(choices) == 1) if names or values.shares else "example"
    cause = f"Which column holds people's values? There are: {listed(table.free)}."
    _ask(drafter, cause, support, {f"they are in {each}": {"values": each} for each in choices[:3]})
    numbers = np.concatenate([[0], *values.shares.values()])
    if (most := np.nanmax(numbers)) > 1:
        totals = table.named("total")
        counts = {"they are counts": {"out_of": totals[0] if totals else int(most)}}
        percent = {"they are percentages": {"unit": "%"}}
        says_so = any(re.search("(?i)%|pct|percent", name) for name in values.shares)
        is_percent = says_so or np.nansum(numbers % 1) > 0
        replies = percent | counts if is_percent or (most > 50 and not totals) else counts | percent
        _ask(
            drafter,
            "Some values are above 1. What are they?",
            confirmed_if(is_percent or totals),
            replies,
        )


def _settle_curve(
    drafter: Drafter, table: DataTable, values: Values, blocks: list[str]
) -> list[str]:
    """Return the conditions, if each has a column."""
    names, conditions, block = list(values.shares), [], table.spec.block
    falls = [np.nanmean(values.shares[each]) for each in blocks]
    falls = falls or [each for column in values.shares.values() for each in column]
    says = [n for n in names if "err" in plain(n) or suggests(n, "correct")]
    are_errors = "err" in plain(says[0]) if says else falls[:1] > falls[-1:]
    measures = ["errors", "accuracy"] if are_errors else ["accuracy", "errors"]
    replies = {f"the values are of {each}": {"measure": each} for each in measures}
    _ask(drafter, "What does the learning curve show?", confirmed_if(says), replies)
    drafter.state("tasks", by="block")
    _settle_values(
        drafter, table, values, blocks or (names[:1] if len(names) > 1 and not says else [])
    )
    if len(names) > 1 and not (blocks or says):
        start = shared_start(names)
        conditions = [name.removeprefix(start) for name in names]
        replies = {"each is a condition": {"values": f"{start}{{condition}}"}}
        _ask(drafter, f"What are the columns {listed(names)}?", "likely", replies)
    count = len(blocks) or (len(table.values(block)) if block else 0)
    if not count:
        count = len(table) // table.distinct(
            *filter(None, [table.spec.participant, table.spec.condition])
        )
        replies = {"they are the blocks in their order": {"match": "position"}}
        _ask(drafter, "Nothing names a block or a stimulus. What are the rows?", "likely", replies)
    phases = [{"kind": "training", "blocks": count}]
    drafter.state("experiment", "the data are a learning curve", phases=phases)
    return conditions


def _settle_test(
    drafter: Drafter,
    table: DataTable,
    values: Values,
    items: list[str],
    counts: dict[str, str],
    categories: list[str],
) -> None:
    phases = [{"kind": "training", "blocks": _USUAL_BLOCKS}, {"kind": "test"}]
    reply = Reply(f"the values are of a test after {_USUAL_BLOCKS} blocks", {"phases": phases})
    drafter.settle(Issue("How many blocks of training were there? The data do not say.", reply))
    drafter.state("tasks", phase="test")
    if "stimuli" in drafter.saved and not (items or table.spec.stimulus_columns):
        replies = {"both list the stimuli in one order": {"match": "position"}}
        _ask(drafter, "No column joins the two tables. How do their rows match?", "likely", replies)
    name, task = next(iter(values.shares), ""), drafter.values("tasks")
    for column, times in values.times.items():
        unit = likely_unit(float(np.nanmedian(times)))
        lines = {k: task[k] for k in ("table", "phase", "match") if k in task}
        section = "tasks.times" if name or counts or items else "tasks"
        drafter.state(section, **lines, measure="response-time", values=column, unit=unit)
    if counts:
        drafter.state("tasks", measure="choices", fitness="log-likelihood")
        is_sure = not set(counts) & set(counts.values()) or "category" in drafter.values(
            "tables.data"
        )
        meaning = "they count each category's responses"
        _ask(
            drafter,
            f"What do {listed(values.counts)} hold?",
            confirmed_if(is_sure),
            {meaning: {"counts": counts}},
        )
    elif name or items or not values.times:
        _settle_values(drafter, table, values, items)
        name = "" if items else drafter.values("tasks")["values"]
        if suggests(name, "correct", "error"):
            drafter.state(
                "tasks", "by the name", measure="errors" if "err" in plain(name) else "accuracy"
            )
        elif "of" not in task:
            drafter.state("tasks", measure="choice-proportion")
            _settle_category(drafter, table, values, name, categories)


def _settle_category(
    drafter: Drafter, table: DataTable, values: Values, name: str, categories: list[str]
) -> None:
    named = [each for each in categories if plain(each) in words_of(name).split()]
    if table.spec.category and name in values.shares and not named:
        means = (
            pd.Series(values.shares[name])
            .groupby(pd.Series(table.loose(table.spec.category)), observed=True)
            .mean()
        )
        categories = list(means.sort_values(ascending=False).index)
    replies = {f"they are the shares of {each}": {"category": each} for each in named or categories}
    # The question about members says of which category the shares are.
    is_sure = named or {"members", "conditions"} & set(drafter.values("experiment"))
    _ask(drafter, "Of which response are the values the shares?", confirmed_if(is_sure), replies)


def _names(table: DataTable) -> list[str]:
    """Name the stimuli as a study does: by their names, or else by their features."""
    if name := table.spec.stimulus:
        return table.values(name)
    columns = [map(str, table.loose(n)) for n in table.spec.stimulus_columns if n in table.names]
    return list(dict.fromkeys(map(name_by_features, zip(*columns, strict=True))))


def _settle_design(drafter: Drafter, responses: list[str], conditions: list[str]) -> list[str]:
    """Settle which stimuli were trained in which category. Return the categories."""
    name = "stimuli" if "stimuli" in drafter.saved else "data"
    table, categories = drafter.rows(name), responses or ["A", "B"]
    drafter.state("experiment", stimuli=name)
    if not table.spec.stimulus_columns:
        by = {"condition": "condition"} if conditions else {}
        rows = [
            f"{row}, {each}".strip(", ")
            for each in conditions or [""]
            for row in ("011, A", "100, B")
        ]
        text = "\n".join([", ".join(["features", "category", *by]), *rows])
        drafter.state("tables.stimuli", feature_string="features", category="category", **by)
        drafter.state("experiment", stimuli="stimuli", categories=categories)
        reply = Reply("they were these", {"text": text}, "tables.stimuli")
        drafter.settle(
            Issue("What were the stimuli, and which were A and B?", reply, support="example")
        )
        return categories
    if column := table.spec.category:
        drafter.state("experiment", "the values of that column", categories=table.values(column))
        if conditions and not table.spec.condition:
            reply = Reply("they learnt the same", {"conditions": {each: {} for each in conditions}})
            drafter.settle(Issue(f"How did the conditions {listed(conditions)} differ?", reply))
        return table.values(column)
    names = _names(table)
    by_letter = {c: [n for n in names if re.fullmatch(rf"(?i){c}[-_ ]?\d+", n)] for c in "ABCD"}
    members = {category: own for category, own in by_letter.items() if own}
    categories = responses or (list(members) if len(members) > 1 else categories)
    drafter.state("experiment", categories=categories)
    is_likely = list(map(plain, members)) == list(map(plain, categories)) and not conditions
    lines: dict[str, Any] = {
        "members": members
        if is_likely
        else dict(zip(categories, ([n] for n in names), strict=False))
    }
    cause = f"Which stimuli were trained in each category? They are: {listed(names)}."
    cause += "" if responses else f" Unless its name says otherwise, a share is of {categories[0]}."
    lines = {"conditions": dict.fromkeys(conditions, lines)} if conditions else lines
    drafter.settle(
        Issue(cause, Reply("it was these", lines), support="likely" if is_likely else "example")
    )
    return categories

"""Drafts a planned experiment from tables that have a row for each item or block."""

import re

from chrest_sim.core.names import listed, plain
from chrest_sim.data.column_names import suggests
from chrest_sim.data.drafting import stimuli, value_tasks
from chrest_sim.data.drafting.drafter import Drafter
from chrest_sim.data.drafting.sources import SavedTable
from chrest_sim.data.drafting.value_tasks import Values
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.tidy.stimuli import name_by_features
from chrest_sim.data.tidy.table import DataTable

_USUAL_BLOCKS = 10


def draft_values(drafter: Drafter, sources: list[SavedTable]) -> None:
    """The largest table with values has the data, and the stimuli too unless another lists them."""
    sources = sorted(sources, key=lambda each: -len(each.table))
    of_values = [each for each in sources if Values.of(each.table, []).names]
    main = (of_values or sources)[0]
    others = [each for each in sources if each is not main and each not in of_values]
    table, known = main.add_to(drafter, "data"), []
    drafter.state("tasks", table="data")
    if others:
        source = min(others, key=lambda each: each.ending != main.ending)
        listing = _with_roles(drafter, source.add_to(drafter, "stimuli"), "condition")
        stimuli.settle_stimuli(drafter, listing)
        known = list(map(plain, _names(drafter.table("stimuli"))))
    values = Values.of(table, [name for name in table.free if plain(name) in known])
    # A mere "id" that each row has for itself is an item's, unless the items are columns.
    repeats = any(table.distinct(name) < len(table) for name in table.named("participant"))
    if values.items or values.blocks or repeats:
        table = _with_roles(drafter, table, "participant")
    table = _with_roles(drafter, table, "condition", "block")
    of = value_tasks.settle_response_column(drafter, table, values)
    taken = [*values.names, *of]
    describing = [name for name in table.free if name not in taken and not suggests(name, "total")]
    is_curve = values.blocks or table.spec.block or not (describing or others or values.counts)
    if others:
        stimuli.guess_name(drafter, table, taken)
    elif not is_curve or table.named("stimulus", "features"):
        stimuli.settle_stimuli(drafter, table, taken)
    table = _settle_repeats(drafter, taken, of)
    counts, conditions = values.by_category()
    conditions = table.values(table.spec.condition) if table.spec.condition else conditions
    if is_curve:
        conditions = value_tasks.settle_curve(drafter, table, values) or conditions
    categories = _settle_design(drafter, table.values(of[0]) if of else list(counts), conditions)
    if not is_curve:
        phases = [{"kind": "training", "blocks": _USUAL_BLOCKS}, {"kind": "test"}]
        reply = Reply(f"the values are of a test after {_USUAL_BLOCKS} blocks", {"phases": phases})
        drafter.settle(Issue("How many blocks of training were there? The data do not say.", reply))
        value_tasks.settle_test(drafter, table, values, categories)


def _with_roles(drafter: Drafter, table: DataTable, *roles: str) -> DataTable:
    also = {"condition": table.named("structure")}
    found = {role: table.named(role) + also.get(role, []) for role in roles}
    lines = {role: names[0] for role, names in found.items() if names}
    return drafter.guess(table, "by its name", **lines)


def _settle_repeats(drafter: Drafter, taken: list[str], of: list[str]) -> DataTable:
    """Where a cell has several rows, another column must tell them apart."""
    table = drafter.table("data")
    keys = [*table.spec.named_columns, *of]
    names = [n for n in table.free if n not in taken and table.distinct(n, *keys) == len(table)]
    if names and table.spec.named_columns and table.distinct(*keys) < len(table):
        name, condition = names[0], table.spec.condition
        own = [condition, name] if condition else name
        groups = table.reply(f"each {name} is a condition", condition=own)
        people = table.reply(f"each {name} is a person", participant=name)
        cause = f"In {table.title}, {name} tells rows apart. What does it name?"
        support = confirmed_if(suggests(name, "structure", "problem"))
        drafter.settle(Issue(cause, groups, people, support=support))
    return drafter.table("data")


def _names(table: DataTable) -> list[str]:
    """Name the stimuli as a study does: by their names, or else by their features."""
    if name := table.spec.stimulus:
        return table.values(name)
    columns = [map(str, table.loose(name)) for name in table.spec.stimulus_columns]
    return list(dict.fromkeys(map(name_by_features, zip(*columns, strict=True))))


def _settle_design(drafter: Drafter, responses: list[str], conditions: list[str]) -> list[str]:
    """Settle which stimuli were trained in which category. Return the categories."""
    table = drafter.table("stimuli" if "stimuli" in drafter.saved else "data")
    drafter.state("experiment", stimuli=table.name)
    if column := table.spec.category:
        drafter.state("experiment", "the values of that column", categories=table.values(column))
        if conditions and not table.spec.condition:
            reply = Reply("they learnt the same", {"conditions": {each: {} for each in conditions}})
            drafter.settle(Issue(f"How did the conditions {listed(conditions)} differ?", reply))
        return table.values(column)
    names = _names(table)
    by_letter = {c: [n for n in names if re.fullmatch(rf"(?i){c}[-_ ]?\d+", n)] for c in "ABCD"}
    members = {category: own for category, own in by_letter.items() if own}
    categories = responses or (list(members) if len(members) > 1 else ["A", "B"])
    drafter.state("experiment", categories=categories)
    if not names:
        _ask_for_stimuli(drafter, categories, conditions)
        return categories
    is_likely = list(map(plain, members)) == list(map(plain, categories)) and not conditions
    example = {category: [name] for category, name in zip(categories, names, strict=False)}
    lines = {"members": members if is_likely else example}
    by_condition = {"conditions": dict.fromkeys(conditions, lines)}
    reply = Reply("it was these", by_condition if conditions else lines)
    cause = f"Which stimuli were trained in each category? They are: {listed(names)}."
    cause += "" if responses else f" Unless its name says otherwise, a share is of {categories[0]}."
    drafter.settle(Issue(cause, reply, support="likely" if is_likely else "example"))
    return categories


def _ask_for_stimuli(drafter: Drafter, categories: list[str], conditions: list[str]) -> None:
    roles = {"feature_string": "features", "category": "category"}
    rows = [f"{each}, {name}" for each, name in zip(("011", "100"), categories, strict=False)]
    if conditions:
        roles["condition"] = "condition"
        rows = [f"{row}, {each}" for each in conditions for row in rows]
    drafter.state("tables.stimuli", **roles)
    drafter.state("experiment", stimuli="stimuli")
    text = "\n".join([", ".join(roles.values()), *rows])
    cause = f"What were the stimuli, and which were {listed(categories)}?"
    reply = Reply("they were these", {"text": text}, "tables.stimuli")
    drafter.settle(Issue(cause, reply, support="example"))

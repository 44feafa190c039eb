"""Reads a study's table in long form, with a row for each trial or value.

A wide table, which has a column for each block, item or trial, gets a row for each of those cells.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import MAX_TABLE_ROWS, InputError, require_at_most, require_distinct
from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import WILD, fields_in, matched, natural
from chrest_sim.data.entries import Entry, categorised, holding, text_of
from chrest_sim.data.spelling import is_missing, ordinal, words_among
from chrest_sim.data.tidy.filters import filtered
from chrest_sim.data.tidy.table import DataTable

COLUMN = "column"
"""The field that holds the names of listed columns."""
_NUMBERED = ("block", "trial")
_ROLES = ("stimulus", "block", "condition", "participant")
Lists = Mapping[str, Sequence[str]]
"""Several columns, by the name that stands for them."""
Sources = dict[tuple[str, ...], str]
"""A column's name, by the values of the fields."""


def in_long_form(table: DataTable, filters: Collection[str] = ()) -> DataTable:
    """Take a table as it was saved. The rest of the study may have ``filters`` on its columns."""
    spec = table.spec
    for name, columns in spec.merged.items():
        parts = list(map(table.column, columns))
        codes, first = table.groups(*parts)
        names = [" ".join(text_of(each[row]) for each in parts).strip() for row in first]
        table = table.with_column(name, pd.Categorical(names)[codes])
    here = sorted(each for each in {*filters, *spec.where} if matched(table.names, [each]))
    lead = None if spec.associate else spec.outcome or spec.rating
    # The lists may be in one column, or in those of a pattern.
    table = exploded(lengthened(exploded(table, lead), here, spec.lists), lead)
    table.spec.require_no_idle_key()
    for column in (*table.spec.named_columns, *spec.letter_case):
        table.spelt(column)
    table = filtered(table, spec.where, "table")
    return table.keeping(_with_stimulus(table), "without a stimulus")


def _with_stimulus(table: DataTable) -> Bools:
    roles = table.spec
    if not roles.stimulus_columns:
        return np.ones(len(table), dtype=bool)
    lacking = [holding(table.column(name), is_missing) for name in roles.stimulus_columns]
    found: Bools = table.ragged | ~np.all(lacking, axis=0)
    if roles.feature_string and roles.answer and not found.all():
        # A word such as NULL is a stimulus if it has an answer.
        words = words_among(table.texts(roles.feature_string))
        is_word = holding(table.column(roles.feature_string), words.__contains__)
        found |= is_word & ~holding(table.column(roles.answer), is_missing)
    return found


def lengthened(
    table: DataTable, others: Collection[str], lists: Lists, numbered: str = "trial"
) -> DataTable:
    """Make one column of each name, of a role or among ``others``, that stands for several.

    A pattern's fields become columns. A key of ``lists`` gives ``COLUMN``, and its places as
    ``numbered``. A field named after a role takes that role.
    """
    names = [*table.spec.named_columns, *others]
    own = set(map(plain, table.names))
    several = [
        n for n in dict.fromkeys(names) if n in lists or (_fields(n) and plain(n) not in own)
    ]
    if not several:
        return table
    single = {plain(name) for name in names if name not in several}
    free = [name for name in table.names if plain(name) not in single]
    fields: tuple[str, ...]
    if all(name in lists for name in several):
        fields, groups = (numbered, COLUMN), _listed(table, {n: lists[n] for n in several})
    else:
        fields = _fields(several[0])
        if any(name in lists or set(_fields(name)) != set(fields) for name in several):
            raise InputError(f"Give {listed(several)} the same fields, or make all of them lists.")
        # A pattern with more fixed text chooses first, so that {item} leaves rt_{item} its own.
        groups = {}
        for name in sorted(several, key=lambda each: -len(WILD.sub("", each))):
            groups[name] = _matching(table, free, name, fields)
            free = [each for each in free if each not in groups[name].values()]
    return _melted(table, groups, fields)


def holds_lists(table: DataTable, name: str) -> bool:
    return all(isinstance(each, tuple) for each in table.column(name).categories)


def exploded(table: DataTable, lead: str | None) -> DataTable:
    """Give each trial a row where ``lead`` holds lists, as a matrix of people by trials does."""
    if lead is None or lead not in table.names or not holds_lists(table, lead):
        return table
    entries = table.column(lead)
    sizes = np.array([len(each) for each in entries.categories])[entries.codes].tolist()
    require_at_most(MAX_TABLE_ROWS, sum(sizes), f"values in {lead}")

    def pieces(entry: Entry, size: int) -> list[Entry]:
        if not isinstance(entry, tuple) or len(entry) % size:
            return [entry] * size
        step = len(entry) // size
        return [entry[n] if step == 1 else entry[n : n + step] for n in range(0, len(entry), step)]

    cells = {
        name: categorised(list(chain(*map(pieces, table.frame[name], sizes))))
        for name in table.frame
    }
    index = table.frame.index.repeat(sizes)
    places = {
        "row": index.get_level_values(1),
        "place": np.concatenate(list(map(np.arange, sizes))) + 1,
    }
    cells |= {k: categorised(v) for k, v in places.items() if k not in map(plain, table.names)}
    return attrs.evolve(table, frame=pd.DataFrame(cells, index))


def _fields(pattern: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each[1:-1] for each in WILD.findall(pattern) if each != "*"))


def _matching(table: DataTable, free: list[str], pattern: str, fields: Sequence[str]) -> Sources:
    pairs = []
    for name in free:
        if found := fields_in(name, pattern, _NUMBERED):
            key = [str(int(found[f])) if f.casefold() in _NUMBERED else found[f] for f in fields]
            pairs.append((tuple(key), name))
    if not pairs:
        raise InputError(f"{table.title}: no column fits {pattern!r}. It has: {listed(free)}.")
    require_distinct((" ".join(key) for key, _ in pairs), f"fields of the columns {pattern!r}")
    return dict(pairs)


def _listed(table: DataTable, lists: Lists) -> dict[str, Sources]:
    spelt = {name: [table.spelt(each) for each in own] for name, own in lists.items()}
    first = next(iter(spelt.values()))
    require_distinct(first, "listed columns")
    if any(len(each) != len(first) for each in spelt.values()):
        raise InputError(f"List as many columns in each of {listed(lists)}.")
    # block3 and block5 are blocks 3 and 5, but early and late are 1 and 2.
    numbers = [ordinal(name) for name in first]
    if None in numbers or len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(first) + 1))
    keys = list(zip(map(str, numbers), first, strict=True))
    return {name: dict(zip(keys, own, strict=True)) for name, own in spelt.items()}


def _melted(table: DataTable, groups: dict[str, Sources], fields: Sequence[str]) -> DataTable:
    keys = list(dict.fromkeys(key for group in groups.values() for key in group))
    if all(each.isdecimal() for key in keys for each in key):
        keys.sort(key=lambda key: natural(" ".join(key)))
    require_at_most(MAX_TABLE_ROWS, len(table) * len(keys), f"cells in {listed(groups)}")
    rest = table.frame.drop(columns=list({n for each in groups.values() for n in each.values()}))
    for field in fields:
        if plain(field) in map(plain, rest.columns):
            raise InputError(
                f"{table.title} has a column {field!r} already. Name the wide columns by "
                "a pattern with another field, like 'p_{place}'."
            )
    empty = np.full(len(table), "", object)
    long = rest.iloc[np.arange(len(table)).repeat(len(keys))].copy(deep=False)
    for name, own in groups.items():
        columns = [table.frame[own[key]].to_numpy(object) if key in own else empty for key in keys]
        long[name] = categorised(np.column_stack(columns).ravel())
    for field, values in zip(fields, zip(*keys, strict=True), strict=True):
        long[field] = categorised(values)[np.tile(np.arange(len(keys)), len(table))]
    spread = [COLUMN] if COLUMN in fields else fields
    roles = {"stimulus" if plain(each) == "item" else plain(each): each for each in fields}
    unset = {k: each for k, each in roles.items() if k in _ROLES and not getattr(table.spec, k)}
    left_out = {why: count * len(keys) for why, count in table.left_out.items()}
    longer = DataTable(table.name, long, table.spec, (*table.spread, *spread), left_out)
    return longer.with_roles(**unset)

"""Reads the columns of a table as labels or numbers, and names the place of what is wrong.

A table is a DataFrame of categorical entries, indexed by file and line. Its ``attrs`` hold the
study's :class:`Conventions`.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal, NoReturn, TypeVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.names import as_spelt
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data import spelling
from chrest_sim.data.spelling import Column, Entry, Fault, Labelled, coded, is_missing, text_of

T = TypeVar("T")
NONE = -1
"""The code of a missing label."""
MISFIT = ""
"""The column that marks each line that has too many or too few fields."""


@attrs.frozen
class Conventions:
    """``spread`` names the columns that say which of a wide table's columns a row came from."""

    decimal: str | None = None
    letter_case: dict[str, Literal["matters", "ignored"]] = attrs.field(factory=dict)
    participant: str | None = None
    spread: tuple[str, ...] = ()


def conventions(table: pd.DataFrame) -> Conventions:
    found: Conventions = table.attrs.get("conventions", Conventions())
    return found


def names_in(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if name != MISFIT]


def files_of(table: pd.DataFrame) -> Column:
    assert isinstance(table.index, pd.MultiIndex)
    return coded(table.index.codes[0], table.index.levels[0])


def title(table: pd.DataFrame) -> str:
    first, *others = files_of(table).categories
    return f"{first} and {len(others):,} more" if others else str(first)


def place(table: pd.DataFrame, row: int) -> str:
    file, line = table.index[row]
    spread = (f", {name} {text_of(table[name].iloc[row])}" for name in conventions(table).spread)
    return f"{file}, line {line}{''.join(spread)}"


def refuse(table: pd.DataFrame, rows: Bools, cause: Callable[[int], str]) -> None:
    """Refuse the first of these rows, if there is one."""
    for row in np.flatnonzero(rows)[:1]:
        refuse_row(table, int(row), cause(int(row)))


def refuse_row(table: pd.DataFrame, row: int, cause: str) -> NoReturn:
    people = conventions(table).participant
    who = table[people].iloc[row] if people and people in table else ""
    whose = f"participant {text_of(who):.40} in " * (who != "" and not isinstance(who, Fault))
    raise InputError(f"{whose}{place(table, row)}: {cause}")


def spelt(table: pd.DataFrame, name: str) -> str:
    """Return a column's name as the table has it."""
    with within(title(table)):
        return as_spelt(name, names_in(table), "column")


def column(table: pd.DataFrame, name: str) -> Column:
    """Its categories are the entries of the whole table, whichever rows are left."""
    return pd.Categorical(table[spelt(table, name)])


def text_at(table: pd.DataFrame, name: str, row: int) -> str:
    return text_of(table[spelt(table, name)].iloc[row])


def holding(values: Column, test: Callable[[str], bool]) -> Bools:
    found = [test(text_of(each)) for each in values.categories]
    return np.array([*found, False], dtype=bool).take(values.codes)


def converted(
    table: pd.DataFrame, name: str, convert: Callable[[Entry], T]
) -> tuple[Ints, list[T]]:
    """Convert each entry that occurs, once. Return each row's position among the results."""
    values = column(table, name)
    codes, used = pd.factorize(values.codes)
    results: list[T] = []
    try:
        for entry in values.categories.to_numpy()[used]:
            if isinstance(entry, Fault):
                raise InputError(entry.cause)
            results.append(convert(entry))
    except InputError as error:
        refuse_row(table, int(np.argmax(codes == len(results))), f"column {name!r}: {error}")
    return codes, results


def combinations(columns: Iterable[Ints], rows: int) -> tuple[Ints, Ints]:
    """Number distinct combinations as they occur. Return each row's, and each one's first row."""
    codes = np.zeros(rows, dtype=np.int64)
    for each in columns:
        codes = pd.factorize(codes * (int(each.max(initial=0)) + 2) + each + 1)[0]
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def constant(text: str, rows: int) -> Column:
    return coded(np.zeros(rows, dtype=np.int8), [text])


def key_for(table: pd.DataFrame, name: str) -> Callable[[str], str]:
    """Return the function that gives the same for all spellings of one of a column's labels."""
    matters = conventions(table).letter_case.get(spelt(table, name)) == "matters"
    return spelling.cased_key if matters else spelling.label_key


def labels(
    table: pd.DataFrame,
    name: str,
    *,
    cased: bool = False,
    missing: Callable[[str], bool] = is_missing,
) -> Column:
    """Return a column in which the spellings of a label are one, in the order of the rows."""
    stated = conventions(table).letter_case.get(spelt(table, name))
    key = spelling.cased_key if cased else key_for(table, name)
    spellings: dict[str, dict[str, str]] = {}
    for text in map(text_of, column(table, name).categories):
        if not missing(text):
            spellings.setdefault(key(text), {}).setdefault(spelling.cased_key(text), text)
    rows, keys = converted(table, name, lambda entry: key(text_of(entry)))
    used = {k: n for n, k in enumerate(dict.fromkeys(k for k in keys if k in spellings))}
    if stated is None:
        systematic = all(len(each) > 1 for each in spellings.values())
        for each in (k for k in used if len(spellings[k]) > 1 and not spelling.is_number(k)):
            if systematic or case_may_matter(table, name, each):
                refuse_letter_case(table, name, *spellings[each].values())
    texts = [spelling.label_text(next(iter(spellings[each].values()))) for each in used]
    return coded(np.array([used.get(each, NONE) for each in keys], dtype=int)[rows], texts)


def case_may_matter(table: pd.DataFrame, name: str, label: str) -> bool:
    """Two people, or the letters a and A, may well differ only so. One stray "Red" is a slip."""
    people = spelt(table, name) == conventions(table).participant
    return people or (sum(map(str.isalpha, label)) <= 2 and not is_missing(label))


def refuse_letter_case(table: pd.DataFrame, name: str, *spellings: str) -> NoReturn:
    raise InputError(
        f"{title(table)}: column {name!r} has both {spellings[0]!r} and {spellings[1]!r}. If they "
        f'differ, give the table letter_case = {{ {spelling.as_toml_key(name)} = "matters" }}, '
        'and if not, "ignored".'
    )


def refuse_crossed(table: pd.DataFrame, name: str, labelled: Labelled, other: Labelled) -> NoReturn:
    raise InputError(
        f"{title(table)}: in column {name!r}, {labelled.label} is the label of one value and the "
        f'code of another. Name each by its label and code: "{labelled.in_full}" and '
        f'"{other.in_full}".'
    )


def required_labels(
    table: pd.DataFrame, name: str, missing: Callable[[str], bool] = is_missing
) -> Column:
    found = labels(table, name, missing=missing)
    refuse(table, found.codes == NONE, lambda _: f"column {name!r} is empty. Fill it in.")
    return found


def is_summary(name: str) -> bool:
    return name.casefold() in {"total", "totals", "grand total", "sum", "mean", "means", "average"}


def refuse_summaries(table: pd.DataFrame, names: Column) -> None:
    """Refuse a row of totals or means, which would pass for one more stimulus or person."""
    summary = holding(names, is_summary)
    refuse(table, summary, lambda _: "this looks like a summary. Leave it out by where or range.")


def numbers(table: pd.DataFrame, name: str, *, percentages: bool | None = None) -> Floats:
    """Return a column with NaN where it is empty.

    Unless ``percentages`` is None, 78% is read as 0.78, and if it is True, so is 78.
    """
    mark = cache(lambda: _decimal_mark(table, name))

    def value(entry: Entry) -> float:
        entry = _code_of(entry) if isinstance(entry, Labelled) else entry
        if isinstance(entry, float | int) and math.isfinite(entry):
            return entry / 100 if percentages else entry
        text = text_of(entry)
        if is_missing(text) or text.casefold() in ("none", "-", "."):
            return math.nan
        if percentages or (percentages is not None and text.endswith("%")):
            return spelling.number(text.removesuffix("%").strip(), mark) / 100
        try:
            return spelling.number(text, mark)
        except spelling.AmbiguousNumberError as error:
            raise InputError(f"{error} Give the table's decimal: ',' or '.'.") from None
        except InputError as error:
            raise InputError(f"{error} Correct or empty it.") from None

    rows, values = converted(table, name, value)
    return np.array(values, dtype=float)[rows]


def _code_of(entry: Labelled) -> Entry:
    """Stata's encode numbers texts such as 0.2 from 1, and keeps the texts as labels."""
    code = text_of(entry.code)
    if spelling.is_number(entry.label) and spelling.number(entry.label, lambda: ".") != entry.code:
        raise InputError(
            f"the code {code} has the label {entry.label}, and either could be the number. "
            "Save the column as plain numbers, without labels."
        )
    return entry.code


def _decimal_mark(table: pd.DataFrame, name: str) -> str | None:
    """The study decides, or else the column's other numbers, or else the table's."""

    def shown_in(names: Iterable[str]) -> str | None:
        entries = (entry for each in names for entry in column(table, each).categories)
        return spelling.decimal_mark(each for each in entries if isinstance(each, str))

    return conventions(table).decimal or shown_in([name]) or shown_in(names_in(table))


def ordinals(table: pd.DataFrame, name: str) -> Floats:
    """Read numbers, or names that differ only in a number, such as ``run-01`` and ``run-02``."""
    rows, texts = converted(table, name, text_of)
    named = [text for text in texts if not is_missing(text)]
    forms = Counter(spelling.label_key("".join(filter(str.isalpha, text))) for text in named)
    if len(forms) != 1 or "" in forms or None in map(spelling.ordinal, named):
        return numbers(table, name)
    return np.array([spelling.ordinal(text) for text in texts], dtype=float)[rows]

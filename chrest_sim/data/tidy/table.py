"""Reads the columns of a table as labels or numbers, and names the place of what is wrong."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache, cached_property
from itertools import chain
from typing import Any, NoReturn, Self, TypeAlias, TypeVar, cast

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.names import as_spelt, plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data import spelling
from chrest_sim.data.column_names import natural, suggests, words_of
from chrest_sim.data.entries import RAGGED, Column, Entry, Fault, Labelled, coded, holding, text_of
from chrest_sim.data.issues import Issue, Reply
from chrest_sim.data.spec import TableSpec, as_written
from chrest_sim.data.spelling import BLANKS, NO_RESPONSE, is_missing

T = TypeVar("T")
Key: TypeAlias = "Column | Ints | str"
"""A label or a code for each row, or the name of a column."""
NONE = -1
"""The code of a missing label."""
ONE_CONDITION = "all"
_WITH_POINT = re.compile(r"[0-9]{1,15}\.[0-9]+")
_LARGEST_CODE = 2**60
_ALSO_NAMES = ("NA", "Na", "na", "Nan")


def combinations(keys: Iterable["Column | Ints"], rows: int) -> tuple[Ints, Ints]:
    """Number distinct combinations as they occur. Return each row's, and each one's first row."""
    found = np.zeros(rows, dtype=np.int64)
    for key in keys:
        codes = key.codes if isinstance(key, pd.Categorical) else key
        size = int(codes.max(initial=0)) + 2
        if int(found.max(initial=0)) * size > _LARGEST_CODE:
            found = pd.factorize(found)[0]
        found = found * size + codes + 1
    found = pd.factorize(found)[0]
    return found, np.flatnonzero(np.diff(np.maximum.accumulate(found), prepend=-1))


def joined(columns: Iterable[Column], row: int) -> str:
    return " ".join(str(each[row]) for each in columns)


def is_summary(name: str) -> bool:
    return name.casefold() in {"total", "totals", "grand total", "sum", "mean", "means", "average"}


def is_nobody(name: str) -> bool:
    return is_missing(name) and name not in _ALSO_NAMES


@attrs.frozen(eq=False, slots=False)
class DataTable:
    """A DataFrame of categorical entries, indexed by file and line, and what the study says of it.

    ``spread`` names the columns that say which of a wide table's columns a row came from.
    ``left_out`` counts the rows that are no longer in use, by the reason, and ``known`` holds the
    tidy columns that have been worked out for the others.
    """

    name: str
    frame: pd.DataFrame
    spec: TableSpec
    spread: tuple[str, ...] = ()
    left_out: dict[str, int] = attrs.field(factory=dict)
    known: dict[str, Any] = attrs.field(factory=dict)
    _loose: dict[str, Column] = attrs.field(factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.frame)

    def only(self, rows: Bools | Ints) -> Self:
        known = {name: values[rows] for name, values in self.known.items()}
        return attrs.evolve(self, frame=self.frame.iloc[rows], known=known)

    def keeping(self, rows: Bools, others: str) -> Self:
        """Leave out all but these rows, and count the rest as what ``others`` says they are."""
        if rows.all():
            return self
        kept = attrs.evolve(self.only(rows), left_out=self.left_out | {others: int((~rows).sum())})
        if not rows.any():
            raise InputError(f"No row of {self.title} is left: {kept.account()}")
        return kept

    @property
    def rows_read(self) -> int:
        return len(self) + sum(self.left_out.values())

    def account(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        used = f"{len(self):,} of {self.rows_read:,} rows used"
        return f"{used}; left out: {reasons}." if reasons else f"{used}."

    def knowing(self, **values: Any) -> Self:
        return attrs.evolve(self, known=self.known | values)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """What is known, as measures take it."""
        return pd.DataFrame(self.known, range(len(self)), copy=False)

    def with_roles(self, **roles: Any) -> Self:
        return attrs.evolve(self, spec=attrs.evolve(self.spec, **roles))

    def with_column(self, name: str, values: Column) -> Self:
        return attrs.evolve(self, frame=self.frame.assign(**{name: values}))

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self.frame.columns if name != RAGGED]

    @property
    def ragged(self) -> Bools:
        """Marks the lines that have too many or too few fields."""
        if RAGGED not in self.frame:
            return np.zeros(len(self), bool)
        return np.asarray(self.frame[RAGGED] != "")

    @cached_property
    def files(self) -> Column:
        assert isinstance(self.frame.index, pd.MultiIndex)
        return coded(self.frame.index.codes[0], self.frame.index.levels[0])

    @cached_property
    def title(self) -> str:
        first, *others = self.files.categories
        return f"{first} and {len(others):,} more" if others else str(first)

    def place(self, row: int) -> str:
        file, line = self.frame.index[row]
        spread = (f", {name} {self.text_at(name, row)}" for name in self.spread)
        return f"{file}, line {line}{''.join(spread)}"

    def in_column(self, name: str) -> AbstractContextManager[None]:
        return within(f"{self.title}, column {name!r}")

    def reply(self, meaning: str, **lines: Any) -> Reply:
        return Reply(meaning, lines, f"tables.{self.name}")

    def keeping_only(self, meaning: str, name: str, test: Any) -> Reply:
        """Return the reply that adds a filter to the table's."""
        return self.reply(meaning, where=as_written(self.spec.where) | {name: test})

    def refuse(self, rows: Bools, cause: str | Callable[[int], str], *replies: Reply) -> None:
        """Refuse the first of these rows, if there is one."""
        if rows.any():
            row = int(rows.argmax())
            self.refuse_row(row, cause if isinstance(cause, str) else cause(row), *replies)

    def refuse_row(self, row: int, cause: str, *replies: Reply) -> NoReturn:
        raise Issue(self.at(row, cause), *replies)

    def at(self, row: int, cause: str) -> str:
        people = next(filter(self._names_people, self.names), None)
        who = self.frame[people].iloc[row] if people else ""
        whose = "" if who == "" or isinstance(who, Fault) else f"participant {text_of(who):.40} in "
        return f"{whose}{self.place(row)}: {cause}"

    def refuse_empty(self, rows: Bools, name: str) -> None:
        self.refuse(rows, f"column {name!r} is empty. Fill it in.")

    def well_formed(self) -> Self:
        """Refuse a line with too many or too few fields, now that no filter has left it out."""
        self.refuse(self.ragged, lambda row: text_of(self.frame[RAGGED].iloc[row]))
        return self

    def refuse_summaries(self, names: Column) -> None:
        """Refuse a row of totals or means, which would pass for one more stimulus or person."""
        cause = "this looks like a summary. Leave it out by where or range."
        self.refuse(holding(names, is_summary), cause)

    def refuse_letter_case(self, name: str, *spellings: str) -> NoReturn:
        raise Issue(
            f"{self.title}: column {name!r} has both {spellings[0]!r} and {spellings[1]!r}.",
            self.reply("they differ", letter_case=self.spec.letter_case | {name: "matters"}),
            self.reply("they are one", letter_case=self.spec.letter_case | {name: "ignored"}),
        )

    def refuse_crossed(self, name: str, labelled: Labelled, other: Labelled) -> NoReturn:
        raise InputError(
            f"{self.title}: in column {name!r}, {labelled.label} is the label of one value and the "
            f'code of another. Name each by its label and code: "{labelled.in_full}" and '
            f'"{other.in_full}".'
        )

    def spelt(self, name: str) -> str:
        """Return a column's name as the table has it."""
        with within(self.title):
            return as_spelt(name, self.names, "column")

    def column(self, name: str) -> Column:
        """Its categories are the entries of the whole table, whichever rows are left."""
        return cast("Column", self.frame[self.spelt(name)].array)

    def constant(self, text: str) -> Column:
        return coded(np.zeros(len(self), dtype=np.int8), [text])

    def text_at(self, name: str, row: int) -> str:
        return text_of(self.frame[self.spelt(name)].iloc[row])

    def texts(self, name: str) -> list[str]:
        """Return what a column holds in these rows, each once."""
        return [text_of(each) for each in self.column(name).unique()]

    def converted(self, name: str, convert: Callable[[Entry], T]) -> tuple[Ints, list[T]]:
        """Convert each entry that occurs, once. Return each row's position among the results."""
        values = self.column(name)
        codes, used = pd.factorize(values.codes)
        results: list[T] = []
        try:
            for entry in values.categories.to_numpy()[used]:
                if isinstance(entry, Fault):
                    raise InputError(entry.cause)
                results.append(convert(entry))
        except InputError as error:
            self.refuse_row(int(np.argmax(codes == len(results))), f"column {name!r}: {error}")
        return codes, results

    def mapped(self, name: str, convert: Callable[[Entry], Any], kind: type) -> NDArray[Any]:
        rows, results = self.converted(name, convert)
        return np.array(results, dtype=kind)[rows]

    def groups(self, *keys: Key) -> tuple[Ints, Ints]:
        """Return the :func:`combinations` of these keys."""
        return combinations((self.loose(k) if isinstance(k, str) else k for k in keys), len(self))

    def distinct(self, *keys: Key) -> int:
        return len(self.groups(*keys)[1])

    def follows_from(self, key: Key, *others: Key) -> bool:
        """Whether rows that agree in the others agree in this too."""
        return self.distinct(key, *others) == self.distinct(*others)

    def are_alike(self, one: Key, other: Key, *within: Key) -> bool:
        return self.follows_from(one, other, *within) and self.follows_from(other, one, *within)

    def loose(self, name: str) -> Column:
        """Return labels to reason about: sorted, with spellings merged, and nothing refused."""
        if name not in self._loose:
            rows, used = pd.factorize(self.column(name).codes)
            entries = self.column(name).categories.to_numpy()[used]
            texts = ["" if isinstance(each, Fault) else text_of(each) for each in entries]
            keys = list(map(self.key_for(name), texts))
            spelt = {k: t for k, t in zip(keys, texts, strict=True) if k.lower() not in NO_RESPONSE}
            places = {key: n for n, key in enumerate(sorted(spelt, key=natural))}
            codes = np.array([places.get(key, NONE) for key in keys], dtype=int)[rows]
            self._loose[name] = coded(codes, [spelling.label_text(spelt[key]) for key in places])
        return self._loose[name]

    def values(self, name: str, rows: Bools | slice = slice(None)) -> list[str]:
        return list(self.loose(name)[rows].remove_unused_categories().categories)

    def given(self, name: str | None) -> Bools:
        """Mark the rows that have a value in a column, or all if there is no such column."""
        if name is None:
            return np.ones(len(self), bool)
        return np.take(~self.column(name).categories.isin(BLANKS), self.column(name).codes)

    def same(self, one: str, other: str) -> Bools:
        """Mark the rows that have the same label in both columns."""
        places = {spelling.label_key(text): n for n, text in enumerate(self.values(other))}
        theirs = [
            places.get(spelling.label_key(each), NONE - 1) for each in (*self.values(one), "")
        ]
        return np.asarray(np.take(theirs, self.loose(one).codes) == self.loose(other).codes)

    def has_at_most(self, most: int, name: str) -> bool:
        """Whether a column varies, with no more values than this."""
        return 1 < len(pd.unique(self.column(name).codes)) <= most

    @cached_property
    def free(self) -> list[str]:
        """The columns that have no role."""
        taken = set(map(plain, chain(self.spec.named_columns, *self.spec.merged.values())))
        return [name for name in self.names if plain(name) not in taken]

    def named(self, *meanings: str) -> list[str]:
        """Return the free columns whose names suggest these, the fullest and plainest first."""
        found = [name for name in self.free if suggests(name, *meanings) and self.given(name).any()]
        gaps = {name: round(1 - self.given(name).mean(), 1) for name in found}
        return sorted(found, key=lambda n: (gaps[n], plain(n) == "id", len(words_of(n).split())))

    def by_group(self, keys: Iterable[Key], find: Callable[[int], int]) -> Ints:
        """Return, for each row, what ``find`` gives for the first row of its group."""
        codes, first = self.groups(*keys)
        found = []
        for row in first:
            with within(self.place(row)):
                found.append(find(row))
        return np.take(found, codes)

    def _names_people(self, name: str) -> bool:
        return plain(name) == plain(self.spec.participant or "")

    def letter_case(self, name: str) -> str | None:
        """Return what the study says of letter case in a column, if anything."""
        return {plain(key): how for key, how in self.spec.letter_case.items()}.get(plain(name))

    def case_may_matter(self, name: str, label: str) -> bool:
        """Two people, or the letters a and A, may well differ only so. A stray "Red" is a slip."""
        is_short = sum(map(str.isalpha, label)) <= 2 and not is_missing(label)
        return is_short or self._names_people(name)

    def key_for(self, name: str) -> Callable[[str], str]:
        """Return the function that gives the same for all spellings of a column's label."""
        return spelling.cased_key if self.letter_case(name) == "matters" else spelling.label_key

    def labels(
        self, name: str, *, cased: bool = False, missing: Callable[[str], bool] = is_missing
    ) -> Column:
        """Return a column in which the spellings of a label are one, in the order of the rows."""
        key = spelling.cased_key if cased else self.key_for(name)
        spellings: dict[str, dict[str, str]] = {}
        for text in map(text_of, self.column(name).categories):
            if not missing(text):
                spellings.setdefault(key(text), {}).setdefault(spelling.cased_key(text), text)
        rows, keys = self.converted(name, lambda entry: key(text_of(entry)))
        used = {k: n for n, k in enumerate(dict.fromkeys(k for k in keys if k in spellings))}
        if self.letter_case(name) is None:
            systematic = all(len(each) > 1 for each in spellings.values())
            for each in (k for k in used if len(spellings[k]) > 1 and not spelling.is_number(k)):
                if systematic or self.case_may_matter(name, each):
                    self.refuse_letter_case(name, *spellings[each].values())
        texts = [spelling.label_text(next(iter(spellings[each].values()))) for each in used]
        return coded(np.array([used.get(each, NONE) for each in keys], dtype=int)[rows], texts)

    def required_labels(self, name: str, missing: Callable[[str], bool] = is_missing) -> Column:
        found = self.labels(name, missing=missing)
        self.refuse_empty(found.codes == NONE, name)
        return found

    @cached_property
    def participants(self) -> Column:
        """NA is a name, unless its rows lie as those do whose name was left out."""
        name = self.spec.named("participant")
        people = self.required_labels(name, is_nobody)
        self.refuse_summaries(people)
        doubtful = holding(people, is_missing)
        if doubtful.any() and not doubtful.all():
            others = np.bincount(people.codes[~doubtful])
            together = np.ptp(np.flatnonzero(doubtful)) < doubtful.sum()
            if not ((together and others.max() > 1) or doubtful.sum() in others):
                self.refuse_empty(doubtful, name)
        return people

    def groups_by_person(self, *keys: Key) -> tuple[Ints, Ints]:
        """Return the groups of these keys, and of the participant if a column names one."""
        people = [self.participants] if self.spec.participant else []
        return self.groups(*keys, *people)

    @cached_property
    def conditions(self) -> Column:
        name = self.spec.condition
        return self.constant(ONE_CONDITION) if name is None else self.required_labels(name)

    def numbers(self, name: str, *, percentages: bool | None = None) -> Floats:
        """Return a column with NaN where it is empty.

        Unless ``percentages`` is None, 78% is read as 0.78, and if it is True, so is 78.
        """
        mark = cache(lambda: self._decimal_mark(name))

        def value(entry: Entry) -> float:
            usual = isinstance(entry, str) and not percentages and _WITH_POINT.fullmatch(entry)
            if usual and mark() != ",":
                return float(usual[0])
            entry = entry.as_number() if isinstance(entry, Labelled) else entry
            if isinstance(entry, float | int) and math.isfinite(entry):
                return entry / 100 if percentages else entry
            text = text_of(entry)
            if is_missing(text) or text.casefold() in ("none", "-", "."):
                return math.nan
            if percentages or (percentages is not None and text.endswith("%")):
                return spelling.number(text.removesuffix("%").strip(), mark) / 100
            try:
                return spelling.number(text, mark)
            except InputError as error:
                if spelling.is_number(text):
                    raise InputError(f"{error} Give the table's decimal: ',' or '.'.") from None
                raise InputError(f"{error} Correct or empty it.") from None

        return self.mapped(name, value, float)

    def numbers_given(self, name: str) -> Floats:
        """Return them with NaN for any word in ``no_response``. A number there may be a key."""
        words = (each for each in self.spec.no_response if not spelling.is_number(each))
        absent = set(map(spelling.label_key, words))
        given = ~holding(self.column(name), lambda text: spelling.label_key(text) in absent)
        found = np.full(len(self), np.nan)
        found[given] = self.only(given).numbers(name)
        return found

    def _decimal_mark(self, name: str) -> str | None:
        """The study decides, or else the column's other numbers, or else the table's."""

        def shown_in(names: Iterable[str]) -> str | None:
            entries = (entry for each in names for entry in self.column(each).categories)
            return spelling.decimal_mark(each for each in entries if isinstance(each, str))

        return self.spec.decimal or shown_in([name]) or shown_in(self.names)

    def ordinals(self, name: str) -> Floats:
        """Read numbers, or names that differ only in a number, like ``run-01`` and ``run-02``."""
        rows, texts = self.converted(name, text_of)
        named = [text for text in texts if not is_missing(text)]
        forms = {spelling.label_key("".join(filter(str.isalpha, text))) for text in named}
        if len(forms) != 1 or "" in forms or None in map(spelling.ordinal, named):
            return self.numbers(name)
        return np.array([spelling.ordinal(text) for text in texts], dtype=float)[rows]

"""Each person's trials in their order, as the checks of a study look at them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import attrs
import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.column_names import suggests
from chrest_sim.data.issues import Issue, Reply, Support
from chrest_sim.data.spec import ExperimentSpec, Intended, TaskSpec
from chrest_sim.data.tidy.table import DataTable, combinations

MOST_PHASES, _FEWEST_COUNTED = 200, 4
SORTING = ("phase", "sort", "screen")
_COUNTING = ("run", "block", "trial", "onset")
_NO_COUNTERS = ("time", "log", "stimulus", "features")


@attrs.frozen(eq=False, slots=False)
class Sessions:
    """``session`` numbers each row's person and problem, and ``stimulus`` what it showed."""

    table: DataTable
    spec: ExperimentSpec
    tasks: Sequence[TaskSpec]
    session: Ints
    stimulus: Ints

    @classmethod
    def of(cls, table: DataTable, spec: ExperimentSpec, tasks: Sequence[TaskSpec]) -> "Sessions":
        if "session" in table.known:
            session, stimulus = (table.known[each].codes for each in ("session", "stimulus"))
            order = np.lexsort([table.known["trial"], session])
        else:
            session = table.groups(*filter(None, [table.spec.participant, table.spec.condition]))[0]
            stimulus = table.groups(*table.spec.stimulus_columns)[0]
            order = np.argsort(session, kind="stable")
        ordered = table if (np.diff(order) > 0).all() else table.only(order)
        return cls(ordered, spec, tasks, session[order].astype(int), stimulus[order].astype(int))

    def only(self, rows: Bools) -> "Sessions":
        if rows.all():
            return self
        table, session, stimulus = self.table.only(rows), self.session[rows], self.stimulus[rows]
        return Sessions(table, self.spec, self.tasks, session, stimulus)

    def asking(
        self,
        name: Intended,
        cause: str,
        *replies: Reply,
        support: Support | None = None,
        refuses: bool = False,
    ) -> Iterator[Issue]:
        """Give an issue, unless the study says that it is intended."""
        if name not in self.spec.intended:
            lines = {"intended": [*self.spec.intended, name]}
            intended = Reply("the study is right as it is", lines)
            support = support or ("likely" if replies else "example")
            yield Issue(cause, *replies, intended, support=support, refuses=refuses)

    def ignoring(self, name: str) -> Reply:
        return Reply(f"{name} does not matter", {"ignored": [*self.spec.ignored, name]})

    @cached_property
    def answered(self) -> Bools:
        known: Bools = self.table.known.get("answered", True)
        return known & self.table.given(self.table.spec.response or self.table.spec.score)

    @cached_property
    def times(self) -> list[str]:
        """The columns of response times, whether or not the study names them."""
        return list(filter(None, [self.table.spec.time, *self.table.named("time")]))

    @property
    def begins(self) -> Bools:
        return np.asarray(np.diff(self.session, prepend=-1) != 0)

    @cached_property
    def mentioned(self) -> list[str]:
        """The columns by which the study tells kinds of trial apart, and those that it ignores."""
        filters = [*self.spec.filters, *(t.where for t in self.tasks if not self.spec.replay)]
        names = [*self.spec.ignored, *(name for where in filters for name in where)]
        names += self.table.named("phase") if self.spec.feedback == "all" else []
        return [name for name in self.table.free if plain(name) in map(plain, names)]

    @cached_property
    def unmentioned(self) -> list[str]:
        return [name for name in self.table.free if name not in self.mentioned]

    @cached_property
    def course(self) -> list[str]:
        """The columns that may tell the course of a session, of which the block is one."""
        block = self.table.spec.block
        return [*self.table.free, *([self.table.spelt(block)] if block else [])]

    @cached_property
    def counters(self) -> dict[str, Floats]:
        """The columns that count runs, blocks, trials or time in a session, the slowest first."""
        names = [n for role in _COUNTING for n in self.course if self.counts(n) == role]
        return {n: values for n in names if (values := self._count_in(n)) is not None}

    def counts(self, name: str) -> str:
        """Say what a column would count. Where none is named for trials, any other may be."""
        if name not in self.table.free:
            return "block"
        unnamed = "" if self.table.named("trial") or suggests(name, *_NO_COUNTERS) else "trial"
        return next((role for role in _COUNTING if suggests(name, role)), unnamed)

    def _count_in(self, name: str) -> Floats | None:
        table = self.table
        if not varies(table.column(name).codes, self.session) or self._numbers_stimuli(name):
            return None
        with suppress(InputError):
            if suggests(name, *_COUNTING) or name not in table.free or self._runs_through(name):
                return table.ordinals(name)
        return None

    def _numbers_stimuli(self, name: str) -> bool:
        """A "trial id" may be the number of the stimulus."""
        own = self.only(self.table.given(name))
        keys = own.session, own.stimulus
        can_tell = own.table.distinct(*keys) < len(own.table) or suggests(name, "index")
        is_possible = can_tell and bool(self.table.spec.stimulus_columns)
        return is_possible and own.table.follows_from(own.table.column(name), *keys)

    def _runs_through(self, name: str) -> bool:
        """Whether it has the same whole numbers for everyone, without gaps, and few twice."""
        table, values = self.table, self.table.column(name)
        longest = table.loose(table.spec.named("participant")).value_counts().max()
        if not _FEWEST_COUNTED < len(values.categories) <= longest:
            return False
        numbers = table.numbers(name)
        steps = np.diff(numbers)[np.diff(self.session) == 0]
        is_unique = table.distinct(self.session, values) == len(table)
        is_unique &= table.distinct(self.session, self.stimulus) < len(table)
        has_no_gap = np.ptp(numbers) + 1 == len(np.unique(numbers))
        return bool(has_no_gap and (is_unique or np.mean(steps == 1) > 0.7))

    def dividing(self) -> list[str]:
        """Return the columns that may name parts of a session, the likeliest first."""
        table = self.table
        names = [n for n in self.unmentioned if not suggests(n, "trial", "onset", "log", "time")]
        names = [n for n in names if not (n in self.counters and self.counts(n) == "trial")]
        names = [n for n in names if table.has_at_most(MOST_PHASES, n) and table.given(n).all()]
        return sorted(names, key=lambda n: (not suggests(n, "problem"), table.distinct(n)))


def varies(codes: Ints | Bools, session: Ints) -> bool:
    return bool((codes[1:] != codes[:-1])[np.diff(session) == 0].any())


def in_stretches(codes: Ints | Bools, session: Ints) -> bool:
    """Whether values change within sessions, but far less often than shuffled ones would."""
    within = np.diff(session) == 0
    changes = np.bincount(session[1:][within & (np.diff(codes) != 0)], minlength=session.max() + 1)
    kinds, first = combinations([session, codes.astype(int)], len(codes))
    sizes, shares = np.bincount(session), np.bincount(kinds)
    by_chance = (shares * (1 - shares / sizes[session[first]])).sum()
    never_return = (changes < np.maximum(np.bincount(session[first]), 1)).all()
    return bool(changes.any() and (never_return or 2 * changes.sum() <= by_chance))

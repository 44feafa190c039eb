"""An experiment that replays each real participant's own trials, in their order.

No column that counts trials may contradict the order. Where the table hints at phases, the study
must say which had feedback. A draft takes its guesses from the same signs.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise, product

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, require_distinct
from chrest_sim.core.experiment.experiment import Condition, Item, Kind, Phase
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.names import look_up, plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.column_names import means_teaching, means_test, suggests
from chrest_sim.data.entries import Column, coded, holding, text_of
from chrest_sim.data.experiments import designs
from chrest_sim.data.spec import ExperimentSpec, PhaseSpec, Where
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.filters import chosen_rows, in_toml
from chrest_sim.data.tidy.stimuli import Shown
from chrest_sim.data.tidy.table import NONE, DataTable, combinations, joined
from chrest_sim.data.tidy.trials import NO_RESPONSE, RIGHT, WRONG, as_known
from chrest_sim.data.toml_text import as_toml, lone_or_list, toml_pair

_KINDS: tuple[Kind | None, ...] = (None, "test", "study")
_TEST, _STUDY = 1, 2
_COUNTING = ("run", "block", "trial", "onset")
_MOST_PHASES = 200
_SCORES = {*RIGHT, *WRONG, *NO_RESPONSE, "timeout", "too slow"}


def replay_of(
    spec: ExperimentSpec, table: DataTable, catalogue: DataTable | None, filters: Sequence[Where]
) -> tuple[list[Condition], DataTable]:
    """Make a condition of each person's each fresh start. A ``catalogue`` gives the features.

    ``filters`` are the tasks'. The table comes back knowing each row's ``session`` (its
    condition's name), ``trial`` (from 1), ``stimulus``, ``answer`` and whether it ``responds``.
    """
    if spec.phases or spec.members or any(c.phases or c.members for c in spec.conditions.values()):
        raise InputError("A replay takes its trials from the table. Leave out phases and members.")
    shown, stimulus, answers = _trials(spec, table, catalogue or table)
    right, kinds = answers.codes, _kinds(spec, table)
    responds = kinds != _STUDY
    table.refuse(~responds & (right == NONE), "a study trial has no category.")
    people, groups = table.participants, table.conditions
    starts = [people, *(table.required_labels(name) for name in spec.fresh_start)]
    session, first = table.groups(*starts)
    table.refuse(
        groups.codes != groups.codes[first][session],
        "the condition changes within a session. If that is a new problem, name its column in "
        "fresh_start.",
    )
    order = _trial_order(spec, table, session, stimulus)
    if not (spec.test_trials or spec.feedback):
        taught = order[right[order] != NONE]
        _refuse_signs_of_phases(table.only(taught), session[taught], responds[taught], filters)
    bounds = np.searchsorted(session[order], np.arange(len(first) + 1))
    trial = np.empty(len(table), dtype=int)
    trial[order] = np.arange(len(table)) - bounds[session[order]] + 1

    names, options = shown.names, [*answers.options, None]
    item, examples = table.groups(stimulus, right, kinds)
    items = [Item(names[stimulus[n]], options[right[n]], _KINDS[kinds[n]]) for n in examples]
    specs = designs.by_condition(spec, groups.categories)
    timings = {group: designs.timing(own, PhaseSpec()) for group, own in specs.items()}
    shared: dict[object, Design] = {}
    conditions = []
    for row, (start, stop) in zip(first, pairwise(bounds), strict=True):
        group, rows = groups[row], order[start:stop]
        seen = np.unique(stimulus[rows])
        key = group, seen.tobytes()
        if key not in shared:
            shared[key] = designs.design_of(shown, seen, answers, specs[group])
        trials = [items[each] for each in item[rows].tolist()]
        phase = Phase("trials", trials, shuffled=False, **timings[group])
        conditions.append(Condition(joined(starts, row), shared[key], [phase], group, people[row]))
    require_distinct((each.name for each in conditions), "conditions")
    return conditions, table.knowing(
        session=coded(session, [each.name for each in conditions]),
        trial=trial,
        stimulus=pd.Categorical(names)[stimulus],
        answer=as_known(options, spec.categories)[right],
        responds=responds,
    )


def _trials(
    spec: ExperimentSpec, table: DataTable, catalogue: DataTable
) -> tuple[Shown, Ints, designs.Answers]:
    """Return the stimuli, each row's position among them, and each row's right answer."""
    answering = table if table.spec.answer else catalogue
    if not answering.spec.associate:
        if not spec.categories:
            raise InputError("List its categories, or else name an associate column.")
        answering.spec.named("category")
    answers = designs.answers_in(answering, spec.categories)
    shown = designs.stimuli_in(catalogue, spec)
    if catalogue is table:
        return shown, shown.codes, answers
    listed = _rows_in(shown, table)
    if answering is catalogue:
        answers = attrs.evolve(answers, codes=answers.codes[listed])
    return shown, shown.codes[listed], answers


def _rows_in(shown: Shown, table: DataTable) -> Ints:
    """Find the catalogue's row for each trial."""
    catalogue, known = shown.table, dict[str, dict[str, int]]()
    for row, (group, code) in enumerate(zip(catalogue.conditions, shown.codes, strict=True)):
        if known.setdefault(group, {}).setdefault(shown.names[code], row) != row:
            catalogue.refuse_row(row, f"{shown.names[code]!r} is listed twice.")
    names, groups = table.required_labels(table.spec.named("stimulus")), table.conditions

    def listed(row: int) -> int:
        group = str(groups[row]) if catalogue.spec.condition else next(iter(known))
        return look_up(str(names[row]), look_up(group, known, "condition"), "stimulus")

    return table.by_group([names, groups], listed)


def _kinds(spec: ExperimentSpec, table: DataTable) -> Ints:
    """Return each trial's position in ``_KINDS``."""
    if spec.feedback and spec.test_trials:
        raise InputError("Give feedback or test_trials, not both.")
    test, study = (chosen_rows(table, w) & bool(w) for w in (spec.test_trials, spec.study_trials))
    if isinstance(spec.feedback, dict) and spec.feedback:
        test = ~(chosen_rows(table, spec.feedback) | study)
    table.refuse(test & study, "it is both a test and a study trial.")
    return np.asarray(_TEST * test + _STUDY * study)


def _trial_order(spec: ExperimentSpec, table: DataTable, session: Ints, stimulus: Ints) -> Ints:
    """Return the rows by session, then by run, then by the columns in ``order``, then as read."""
    keys = [session]
    as_saved = list(map(plain, spec.order)) == ["rows"] and "rows" not in map(plain, table.names)
    ordered_by = [] if as_saved else spec.order
    if spec.runs:
        runs = np.array([chosen_rows(table, where) for where in spec.runs])
        table.refuse(runs.sum(axis=0) != 1, "it must be in exactly one of the runs.")
        keys.append(runs.argmax(axis=0))
    for name in ordered_by:
        numbers = table.ordinals(name)
        table.refuse(np.isnan(numbers), "a column that gives the order is empty.")
        keys.append(np.unique(numbers, return_inverse=True)[1])
    place, earliest = table.groups(*keys)
    files, first = table.files, earliest[place]
    table.refuse(
        files.codes != files.codes[first],
        lambda row: (
            f"nothing says whether this comes before or after {files[first[row]]}. "
            "Give the experiment's order or runs."
        ),
    )
    table.refuse(
        (first != np.arange(len(table))) & (place != np.roll(place, 1)) & bool(ordered_by),
        lambda row: (
            f"it has the same participant and {', '.join(ordered_by)} as line "
            f"{table.frame.index[first[row]][1]}. Add a column to order or to fresh_start."
        ),
    )
    order = np.lexsort(keys[::-1])
    if not as_saved:
        _require_counted_order(table.only(order), ordered_by, place[order], stimulus[order])
    return order


def _require_counted_order(
    table: DataTable, ordered_by: list[str], place: Ints, stimulus: Ints
) -> None:
    if table.spec.stimulus in table.spread and not ordered_by:
        raise InputError(
            "A column for each item does not say in what order they came. Give the experiment's "
            'order or, if that was the order of the columns, order = "rows".'
        )
    counters = counters_in(table, place, stimulus)
    for name, wrong in disorder(table, counters, place, stimulus).items():
        row, values = int(np.argmax(wrong)), counters[name]
        before = values[:row][~np.isnan(values[:row])][-1]
        line = as_toml(lone_or_list(list(dict.fromkeys([*ordered_by, *counters]))))
        table.refuse_row(
            row,
            f"{name} {values[row]:.15g} comes after {before:.15g}. Give the experiment order = "
            f'{line} or, if the trials ran as the rows are, order = "rows".',
        )


def _without_role(table: DataTable) -> list[str]:
    """Return the columns that may tell the course of a session, of which the block is one."""
    taken = set(map(plain, table.spec.named_columns)) - {plain(table.spec.block or "")}
    return [name for name in table.names if plain(name) not in taken]


def counters_in(table: DataTable, place: Ints, stimulus: Ints) -> dict[str, Floats]:
    """Return the columns that count runs, blocks or trials in a ``place``, the slowest first."""
    places, shown = table.distinct(place), table.distinct(place, stimulus)
    block, found = plain(table.spec.block or ""), {}
    for role, name in product(_COUNTING, _without_role(table)):
        if suggests(name, role) or (role == "block" and plain(name) == block):
            values = table.column(name)
            # A "trial id" may be the number of the stimulus.
            own = table.distinct(place, stimulus, values) > shown or shown == len(table)
            if own and table.distinct(place, values) > places:
                with suppress(InputError):
                    found[name] = table.ordinals(name)
    return found


def disorder(
    table: DataTable, counters: dict[str, Floats], place: Ints, stimulus: Ints
) -> dict[str, Bools]:
    """Mark, for each counter that does so, where it falls back without starting a count afresh."""
    parts = [n for n in table.names if suggests(n, "run", "block", "phase", "sort")]
    stretches = 1 + np.count_nonzero(np.diff(place) | np.diff(stimulus))
    by_stimulus = stretches == table.distinct(place, stimulus) < len(table) / 2
    found = {}
    for name, values in counters.items():
        # A clock starts afresh in each run, and never shows the same times again.
        restarts = map(table.column, parts if suggests(name, "onset") else ())
        group = table.groups(place, *restarts)[0]
        known = ~np.isnan(values)
        wrong = np.zeros(len(values), dtype=bool)
        if known.any():
            wrong[known] = _falls(values[known], group[known], may_restart=not by_stimulus)
        if wrong.any():
            found[name] = wrong
    return found


def _falls(values: Floats, group: Ints, *, may_restart: bool) -> Bools:
    """A count that starts afresh comes to a number that it has had before."""
    begins = np.diff(group, prepend=-1) != 0
    falls = (np.diff(values, prepend=values[0]) < 0) & ~begins
    climb = np.cumsum(falls | begins) - 1
    same, first = combinations([group, pd.factorize(values)[0]], len(values))
    repeats = np.bincount(climb, climb[first[same]] < climb) > 0
    return np.asarray(falls & ~(repeats[climb] & may_restart))


def _refuse_signs_of_phases(
    table: DataTable, session: Ints, responds: Bools, filters: Sequence[Where]
) -> None:
    """Take the rows that have a right answer, in the replay's order, and the tasks' filters."""

    def refuse(sign: str, tests: str) -> None:
        raise InputError(
            f"In {table.title}, {sign}. Say which trials had no feedback, as by "
            f'test_trials = {{ {tests} }}, or else give feedback = "all".'
        )

    if not responds.any():
        return
    for name, tests in likely_tests(table, session, responds).items():
        refuse(f"column {name!r} tells phases apart", toml_pair(name, lone_or_list(tests)))
    for name, test in (each for where in filters for each in where.items()):
        try:
            chosen = chosen_rows(table, {name: test})
        except InputError:  # What is wrong with a filter is for its task to say.
            continue
        shown = map(text_of, table.column(name)[responds].unique())
        if table.spelt(name) not in _without_role(table) or all(map(means_teaching, shown)):
            continue
        begins = chosen & (np.diff(session, prepend=-1).astype(bool) | ~np.roll(chosen, 1))
        once = np.bincount(session, begins).max() == 1 and _varies(chosen, session)
        if once or in_stretches(chosen.astype(int), session):
            refuse(f"a task picks a stretch of trials by {name!r}", in_toml(name, test))


def _varies(codes: Ints | Bools, session: Ints) -> bool:
    return bool((codes[1:] != codes[:-1])[np.diff(session) == 0].any())


def likely_tests(table: DataTable, session: Ints, responds: Bools) -> dict[str, list[str]]:
    """Return each column that seems to tell phases apart, with the values that may mark tests."""
    found = {}
    for name in _without_role(table):
        values = table.column(name)
        if len(values.categories) > _MOST_PHASES:
            continue
        texts = [text_of(each) for each in values[responds].unique()]
        others = [text for text in texts if not means_teaching(text)]
        is_score = set(map(label_key, texts)) <= _SCORES
        if not others or (is_score and not _blank_stretch(values, session)):
            continue
        tests, varies = list(filter(means_test, texts)), _varies(values.codes, session)
        named = suggests(name, "phase", "feedback") or others != texts
        if tests and (varies or suggests(name, "phase", "sort")):
            found[name] = tests
        elif varies and (named or (suggests(name, "sort") and in_stretches(values.codes, session))):
            found[name] = others[-1:]
    return found


def _blank_stretch(values: Column, session: Ints) -> bool:
    blank = holding(values, lambda text: label_key(text) in NO_RESPONSE)
    return blank.sum() > len(set(session.tolist())) and in_stretches(blank.astype(int), session)


def in_stretches(codes: Ints, session: Ints) -> bool:
    """Whether values change within sessions, but far less often than shuffled ones would."""
    within = np.diff(session) == 0
    changes = np.bincount(session[1:][within & (np.diff(codes) != 0)], minlength=session.max() + 1)
    kinds, first = combinations([session, codes], len(codes))
    sizes, shares = np.bincount(session), np.bincount(kinds)
    by_chance = (shares * (1 - shares / sizes[session[first]])).sum()
    distinct = np.bincount(session[first])
    never_return = (changes < np.maximum(distinct, 1)).all()
    return bool(changes.any() and (never_return or 2 * changes.sum() <= by_chance))

"""An experiment that replays each real participant's own trials, in their order."""

import zlib

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, require_distinct
from chrest_sim.core.experiment.experiment import Condition, Item, Kind, Phase
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.names import listed, look_up, plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.column_names import means_teaching, suggests
from chrest_sim.data.entries import coded
from chrest_sim.data.experiments import designs
from chrest_sim.data.experiments.options import Payoffs, payoffs_in, with_offers
from chrest_sim.data.experiments.planned import ConditionBuilder
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spec import ExperimentSpec, PhaseSpec
from chrest_sim.data.spelling import is_number, label_key
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.ratings import scale_in
from chrest_sim.data.tidy.stimuli import Shown
from chrest_sim.data.tidy.table import NONE, DataTable, joined
from chrest_sim.data.tidy.trials import (
    RIGHT,
    WRONG,
    as_known,
    by_score,
    categories_in,
    rewards_in,
    scores_in_column,
    tidied,
    with_outcomes,
)

_KINDS: tuple[Kind | None, ...] = (None, "test", "study")
_TEST, _STUDY = 1, 2


@attrs.frozen(eq=False)
class _Received:
    """Whether each row ``had`` feedback, the answer that this ``called`` right, and any reward."""

    had: Bools
    called: Ints
    rewards: Floats | None = None


def replay_of(
    spec: ExperimentSpec, table: DataTable, catalogue: DataTable
) -> tuple[list[Condition], DataTable]:
    """Make a condition of each person's each fresh start. The ``catalogue`` gives the features.

    The table comes back with its tidy frame.
    """
    if catalogue is not table and (table.spec.options or table.spec.rewards):
        raise InputError("Beside a table of stimuli, options and rewards belong in that table.")
    shown = with_offers(designs.stimuli_in(catalogue, spec), spec)
    scale = scale_in(table, spec.scale)
    entry = np.arange(len(table)) if catalogue is table else _rows_in(shown, table)
    answers = _answers(spec, table, catalogue, entry)
    stimulus, right, kinds = shown.codes[entry], answers.codes, _kinds(spec, table)
    # With rewards, a study trial is a forced choice, of what the response column holds.
    is_forced = (kinds == _STUDY) & (spec.feedback_type == "reward")
    table.refuse((kinds == _STUDY) & (right == NONE) & ~is_forced, "a study trial has no category.")
    people, groups = table.participants, table.conditions
    starts = [people, *(table.required_labels(name) for name in spec.fresh_start)]
    session, first = table.groups(*starts)
    table.refuse(
        groups.codes != groups.codes[first][session],
        "the condition changes within a session.",
        *ways_to_split(table, spec, table.spec.condition or ""),
    )
    order = _trial_order(spec, table, session)
    sessions = np.split(order, np.bincount(session).cumsum()[:-1])

    names, options = shown.names, [*answers.options, None]
    table = table.knowing(answer=as_known(options, spec.categories)[right])
    table = with_outcomes(table, spec.categories)
    given = _responses_in(table, spec, (kinds != _STUDY) | is_forced) if spec.categories else None
    _require_on_offer(table, shown, stimulus, given, spec.categories)
    received = _received_in(table, spec, given, right, kinds != _TEST)
    kinds = np.where(received.had | ((kinds == _STUDY) & ~is_forced), kinds, _TEST)
    right, called = np.where(right == NONE, received.called, right), received.called
    paid = None if received.rewards is None else np.unique(received.rewards[received.had])
    payoffs = payoffs_in(catalogue, spec, paid)
    responds = (kinds != _STUDY) & ~is_forced
    if given is not None and received.rewards is not None:
        right = called = np.where(kinds == _STUDY, given, right)
        _require_possible(table, payoffs, entry, given, received)
    item, examples = table.groups(stimulus, right, kinds, called, payoffs.codes[entry])
    items = [
        Item(
            names[stimulus[n]],
            options[right[n]],
            _KINDS[kinds[n]],
            shown=None if called[n] == right[n] else spec.categories[called[n]],
            rewards=payoffs.rewards[payoffs.codes[entry[n]]],
        )
        for n in examples
    ]
    said = np.array([*spec.categories, None], object)
    specs = designs.by_condition(spec, groups.categories)
    timings = {group: designs.timing(own, PhaseSpec()) for group, own in specs.items()}
    described = {group: own for group, own in specs.items() if own.phases or own.members}
    if described:
        listed_answers = designs.answers_in(catalogue, spec)
        owners = catalogue.groups_by_person(catalogue.conditions)[0]
    shared: dict[object, Design] = {}
    conditions, trial = [], np.empty(len(table), dtype=int)
    for row, rows in zip(first, sessions, strict=True):
        group, name = groups[row], joined(starts, row)
        studied, entries = [], entry[rows]
        if group in described:
            if catalogue is not table:
                entries = np.flatnonzero(owners == owners[entry[row]])
            builder = ConditionBuilder(shown, listed_answers, described[group], scale)
            studied = _described_study(builder, entries, name)
        seen = np.unique(shown.codes[entries])
        key = group, seen.tobytes()
        if key not in shared:
            shared[key] = designs.design_of(shown, seen, answers, specs[group], scale)
        trial[rows] = len(studied) + 1 + np.arange(len(rows))
        trials = [*studied, *(items[each] for each in item[rows].tolist())]
        phase = Phase("trials", trials, shuffled=False, **timings[group])
        responses = () if given is None else [None] * len(studied) + said[given[rows]].tolist()
        rewards = () if received.rewards is None else received.rewards[rows].tolist()
        conditions.append(
            Condition(
                name, shared[key], [phase], group, people[row], responses=responses, rewards=rewards
            )
        )
    require_distinct((each.name for each in conditions), "conditions")
    table = table.knowing(
        session=coded(session, [each.name for each in conditions]),
        trial=trial,
        stimulus=pd.Categorical(names)[stimulus],
        responds=responds,
        teaches=(kinds != _TEST) & ((right != NONE) | (received.rewards is not None)),
    )
    return conditions, table


def _require_possible(
    table: DataTable, payoffs: Payoffs, entry: Ints, given: Ints, received: _Received
) -> None:
    """Simulated people are paid by the stated schedule, so it must be the one that paid these."""
    if payoffs.rewards == [()] or received.rewards is None:
        return
    paid, codes = received.rewards, payoffs.codes[entry]
    kinds, first = table.groups(codes, given, pd.factorize(paid)[0], received.had.astype(int))

    def is_possible(row: int) -> bool:
        stated = payoffs.rewards[codes[row]][given[row] :][:1]
        return any(np.isclose(paid[row], [each.amount, each.otherwise]).any() for each in stated)

    table.refuse(
        np.take([received.had[row] and not is_possible(row) for row in first], kinds),
        lambda row: (
            f"the table's probabilities and rewards cannot pay {paid[row]:g}. Give the "
            "amounts by rewards and unrewarded, or leave all of these out."
        ),
    )


def _require_on_offer(
    table: DataTable, shown: Shown, stimulus: Ints, given: Ints | None, categories: list[str]
) -> None:
    if shown.offers and given is not None:
        offered = np.array([[each in own for each in categories] for own in shown.offers])
        table.refuse(
            (given != NONE) & ~offered[stimulus, given],
            lambda row: f"the response is {categories[given[row]]}, which was not on offer.",
        )


def _answers(
    spec: ExperimentSpec, table: DataTable, catalogue: DataTable, entry: Ints
) -> designs.Answers:
    """Take each trial's right answer from its row, from its stimulus's, or from its score."""
    roles = table.spec
    if catalogue.spec.answer and not roles.answer:
        answers = designs.answers_in(catalogue, spec)
        return attrs.evolve(answers, codes=answers.codes[entry])
    answers = designs.answers_in(table, spec)
    if roles.answer or spec.describes_study:
        return answers
    if roles.shown and spec.feedback_type == "answer":
        return attrs.evolve(answers, codes=_shown_answers(table, spec.categories))
    if roles.response and (roles.score or roles.shown) and len(spec.categories) == 2:
        scored = table if roles.score else table.with_roles(correct=roles.shown)
        given = categories_in(table, "response", spec.categories)
        return attrs.evolve(answers, codes=by_score(scored, given))
    if not (roles.shown or spec.feedback_type == "reward"):
        roles.named("category")
    return answers


def ways_to_split(table: DataTable, spec: ExperimentSpec, name: str) -> list[Reply]:
    """Return the replies by which a column parts a person's trials, the likelier first."""
    who = table.spec.participant or ""
    people = table.reply(
        f"people are numbered anew in each {name}",
        participant=[name, *table.spec.merged.get(who, [who])],
    )
    problems = Reply(f"each {name} is a new problem", {"fresh_start": [*spec.fresh_start, name]})
    if suggests(name, "condition", "participant") and spec.replay:
        return [people, problems]
    return [problems, people] if spec.replay else [people]


def _described_study(builder: ConditionBuilder, rows: Ints, name: str) -> list[Item]:
    """Return trials that were not recorded. Each person has one shuffled order of their own."""
    if {each.kind for each in builder.spec.phases} != {"study"}:
        raise InputError("A replay takes its trials from the table. Its phases can only be study.")
    rng, found = np.random.default_rng(zlib.crc32(name.encode())), list[Item]()
    for phase in builder.condition(name, rows).phases:
        items = [attrs.evolve(each, kind="study") for each in phase.items]
        for _ in range(phase.blocks):
            found += [items[n] for n in rng.permutation(len(items))] if phase.shuffled else items
    return found


def _rows_in(shown: Shown, table: DataTable) -> Ints:
    """Find the catalogue's row for each trial. It may have rows for each person or condition."""
    catalogue, known = shown.table, dict[str, dict[str, int]]()
    roles = [role for role in ("participant", "condition") if getattr(catalogue.spec, role)]
    theirs, ours = ([getattr(each, f"{r}s") for r in roles] for each in (catalogue, table))
    owners, first = catalogue.groups(*theirs)
    lists = [known.setdefault(joined(theirs, row), {}) for row in first]
    for row, (owner, code) in enumerate(zip(owners, shown.codes, strict=True)):
        if lists[owner].setdefault(shown.names[code], row) != row:
            catalogue.refuse_row(row, f"{shown.names[code]!r} is listed twice.")
    names = table.required_labels(table.spec.named("stimulus"))

    def listed_for(row: int) -> int:
        own = look_up(joined(ours, row), known, " and ".join(roles))
        return look_up(str(names[row]), own, "stimulus")

    return table.by_group([names, *ours], listed_for)


def _kinds(spec: ExperimentSpec, table: DataTable) -> Ints:
    """Return each trial's position in ``_KINDS``."""
    if spec.feedback and spec.test_trials:
        raise InputError("Give feedback or test_trials, not both.")
    test, study = (chosen_rows(table, w) & bool(w) for w in (spec.test_trials, spec.study_trials))
    if isinstance(spec.feedback, dict) and spec.feedback:
        test = ~(chosen_rows(table, spec.feedback) | study)
    elif spec.describes_study and not (spec.feedback or spec.test_trials):
        test = ~study
    table.refuse(test & study, "it is both a test and a study trial.")
    return np.asarray(_TEST * test + _STUDY * study)


def is_as_saved(spec: ExperimentSpec, table: DataTable) -> bool:
    return list(map(plain, spec.order)) == ["rows"] and "rows" not in map(plain, table.names)


def _trial_order(spec: ExperimentSpec, table: DataTable, session: Ints) -> Ints:
    """Return the rows by session, then by run, then by the columns in ``order``, then as read."""
    keys, ordered_by = [session], [] if is_as_saved(spec, table) else spec.order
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
    apart = (first != np.arange(len(table))) & (place != np.roll(place, 1)) & bool(ordered_by)
    if (unclear := apart | (files.codes != files.codes[first])).any():
        row = int(unclear.argmax())
        cause = f"nothing says whether this comes before or after {table.place(first[row])}."
        raise _order_of_parts(table, spec, place, table.at(row, cause))
    return np.lexsort(keys[::-1])


def _order_of_parts(table: DataTable, spec: ExperimentSpec, place: Ints, cause: str) -> Issue:
    """Look for a column that tells apart the files or phases which share a ``place``."""
    of_files = [n for n in table.free if table.follows_from(n, table.files)]
    telling = [n for n in of_files + table.named("phase", "sort") if table.given(n).all()]
    telling = [name for name in telling if not table.follows_from(name, place)]
    if not telling:
        return Issue(f"{cause} Add a column to order or to fresh_start, or give runs.")
    numbered = [name for name in telling if all(map(is_number, table.values(name)))]
    name = (numbered or telling)[0]
    splits = ways_to_split(table, spec, name)
    if numbered:
        order = [*spec.order, name] if name in of_files else [name, *spec.order]
        support = confirmed_if(suggests(name, "run", "block", "phase"))
        counting = Reply(f"{name} counts them", {"order": order})
        return Issue(cause, counting, *splits, support=support)
    values = sorted(table.values(name), key=means_teaching, reverse=True)
    runs = Reply(f"they ran as {listed(values)}", {"runs": [{name: each} for each in values]})
    may_alternate = any(table.follows_from(each, table.files) for each in spec.order)
    if len(values) == 2 and means_teaching(values[0]) and not may_alternate:
        return Issue(cause, runs, support=confirmed_if(suggests(values[1], "test")))
    example = f"A run may name several columns, like {{ {name} = ..., run = [1, 2] }}."
    return Issue(f"{cause} {example}", runs, *splits, support="example")


def _responses_in(table: DataTable, spec: ExperimentSpec, responds: Bools) -> Ints | None:
    """Return each row's category. If they cannot be read, only feedback on them is refused."""
    given = np.full(len(table), NONE)
    try:
        own = tidied(table.only(responds), ["response"], spec.categories)
    except InputError:
        if spec.feedback_type == "answer":
            return None
        raise
    given[responds] = own.known["response"].codes
    return given


def _received_in(
    table: DataTable, spec: ExperimentSpec, given: Ints | None, right: Ints, taught: Bools
) -> _Received:
    """Only the ``taught`` rows are read. No reward, and no right or wrong, follows no response."""
    roles, called = table.spec, right.copy()
    if spec.feedback_type == "answer" or given is None:
        if not roles.shown:
            return _Received(taught, called)
        called[taught] = _shown_answers(table.only(taught), spec.categories)
        return _Received(taught & (called != NONE), np.where(called == NONE, right, called))
    rows, values = taught & (given != NONE), np.full(len(table), np.nan)
    if spec.feedback_type == "reward":
        values[rows] = rewards_in(table.only(rows))
        return _Received(~np.isnan(values), called, np.nan_to_num(values))
    if not roles.shown:
        return _Received(rows, called)
    values[rows] = scores_in_column(table.only(rows), roles.shown)
    count = len(spec.categories)
    table.refuse(
        (values == 0) & (right == NONE) & (count > 2),
        f"{roles.shown} says wrong, and no category says what was right. If that is unknown, name "
        "a column of 1 and 0 as the reward instead.",
    )
    # Which other answer a false "wrong" stands for does not matter, as only two can show it.
    other = np.where((right == given) | (right == NONE), (given + 1) % count, right)
    called = np.select([values == 1, values == 0], [given, other], right)
    return _Received(~np.isnan(values), called)


def _shown_answers(table: DataTable, categories: list[str]) -> Ints:
    name = table.spec.named("shown")
    words = set(map(label_key, table.values(name))) - set(map(label_key, categories))
    if words & {*RIGHT, *WRONG}:
        reply = Reply("it says right or wrong", {"feedback_type": "right-or-wrong"})
        raise Issue(f"{table.title}: {name} holds no categories.", reply, support="confirmed")
    return categories_in(table, "shown", categories)
